"""Training for the models of the paper."""
