"""Torch modules, and the image-text encoder. The base install never imports torch."""
