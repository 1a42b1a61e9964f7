"""Torch modules. Imported only for training and for the paper's models."""
