"""The default model: the finder and the localiser together, and their bundled weights."""
