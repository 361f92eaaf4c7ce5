"""Concordance lines, example sentences and collocations."""
