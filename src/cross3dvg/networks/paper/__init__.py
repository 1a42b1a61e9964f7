"""The four models of the Cross3DVG paper, as torch modules that share their parts."""
