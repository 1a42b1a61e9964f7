"""Posed photographs: one reader a layout, and the fusion of their depth into points."""
