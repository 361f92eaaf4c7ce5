"""Classifiers that combine scores: their training, storage and evaluation."""
