"""Labelled rooms that were altered, or never scanned at all."""
