"""The Scan type, one reader a format, and posed frames."""
