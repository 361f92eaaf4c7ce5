"""The on-disk format of an index: the manifest, the shards and the cache of derived values."""
