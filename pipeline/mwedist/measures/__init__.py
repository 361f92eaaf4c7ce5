"""Formulas over counts, independent of Lucene, files and workers."""
