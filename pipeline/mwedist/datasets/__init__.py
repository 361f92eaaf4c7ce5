"""The public datasets of the experiments: their origins, and their converters."""
