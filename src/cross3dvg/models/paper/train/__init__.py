"""Training for the paper's models."""
