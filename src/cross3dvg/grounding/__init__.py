"""The interface: a Grounder, its scenes and their answers."""
