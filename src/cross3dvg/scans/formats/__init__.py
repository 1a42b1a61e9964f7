"""One reader a file format. Each takes a location and returns a Surface, or raises ValueError with the cause."""
