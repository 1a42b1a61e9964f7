"""The models, one folder each, behind one protocol."""
