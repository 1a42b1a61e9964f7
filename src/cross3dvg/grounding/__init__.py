"""Grounder and Scene, and the models behind them at inference."""
