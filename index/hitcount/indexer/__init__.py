"""Build an index: plan the work, stage the sources, deduplicate, and write the shards."""
