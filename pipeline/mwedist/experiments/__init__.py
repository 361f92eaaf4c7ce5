"""Reproducible experiments: one function per kind, and one YAML config per run."""
