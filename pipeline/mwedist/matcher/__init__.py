"""Match the expressions of a lexicon in running text: exactly, with gaps, or in a parse."""
