"""Verb-preposition-noun expressions, after Van de Cruys and Villada Moirón (2007)."""
