"""A supervised tagger of expressions, unseen ones included, for the PARSEME shared task."""
