"""Boxes, poses, levelling, superpoints and point operations."""
