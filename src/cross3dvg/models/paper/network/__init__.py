"""The paper's models as torch modules that share their parts."""
