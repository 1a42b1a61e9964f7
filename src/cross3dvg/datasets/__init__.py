"""Prepared sets, the official datasets, description files and class sets."""
