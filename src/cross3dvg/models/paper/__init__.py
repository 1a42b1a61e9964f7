"""The four models of the Cross3DVG paper."""
