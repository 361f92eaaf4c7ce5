"""Evaluations against gold data, one module per task."""
