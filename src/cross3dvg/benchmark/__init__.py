"""Metrics, diagnostics, the cross-dataset table and reports."""
