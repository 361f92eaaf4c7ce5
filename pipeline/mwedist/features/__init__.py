"""Phrase features and scores that need the stored text as well as counts."""
