"""Extract and rank the multiword expressions of a corpus, with no input list of candidates."""
