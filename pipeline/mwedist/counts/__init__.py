"""Gather the counts of phrases from an index, and compute columns of scores from them."""
