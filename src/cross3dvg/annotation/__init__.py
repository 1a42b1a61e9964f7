"""The describe, verify and re-annotate workflow, and its database."""
