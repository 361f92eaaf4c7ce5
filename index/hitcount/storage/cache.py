"""Cache values derived from an index's contents, in memory and in the index directory."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from cachetools import LRUCache
from pyarrow import feather

from hitcount.files import is_writable, write_atomically
from hitcount.storage.manifest import CACHE_DIRECTORY

_MISSING = object()  # None is a valid cached value


@dataclass(frozen=True)
class CacheStore:
    """A file format for cached values, with a process-wide LRU cache in front of the files."""

    suffix: str
    read: Callable[[Path], Any]
    write: Callable[[Any, Path], object]
    memory_cache: LRUCache[str, Any]
    # LRUCache is not thread-safe, and even a read reorders it.
    lock: threading.Lock = field(default_factory=threading.Lock)

    def get_path(self, index_directory: Path, key: str) -> Path:
        """Return the file that stores the value of `key`."""
        return index_directory / CACHE_DIRECTORY / f"{key}{self.suffix}"


JSON_CACHE = CacheStore(
    suffix=".json",
    read=lambda path: json.loads(path.read_bytes()),
    write=lambda value, path: path.write_text(json.dumps(value)),
    memory_cache=LRUCache(maxsize=1000),
)
TABLE_CACHE = CacheStore(
    suffix=".arrow",
    read=feather.read_table,
    write=feather.write_feather,
    memory_cache=LRUCache(maxsize=8),
)


def is_cached(index_directory: Path, key: str, store: CacheStore) -> bool:
    """Return whether the value of `key` is in memory or on disk."""
    with store.lock:
        is_in_memory = key in store.memory_cache
    return is_in_memory or store.get_path(index_directory, key).exists()


def get_or_compute(
    index_directory: Path, key: str, compute: Callable[[], Any], store: CacheStore
) -> Any:
    """Return the value of `key` from memory, from disk or from `compute`, in that order.

    The value is also written to `index_directory`, unless that is read-only.
    """
    path = store.get_path(index_directory, key)
    with store.lock:
        value = store.memory_cache.get(key, _MISSING)
    if value is _MISSING:
        # Outside the lock: `compute` can be slow, and can itself use the cache.
        try:
            value = store.read(path)
        except (OSError, ValueError, pa.ArrowException):
            value = compute()
        with store.lock:
            store.memory_cache[key] = value
    with suppress(OSError):
        if not path.exists() and is_writable(index_directory):
            path.parent.mkdir(exist_ok=True)
            with write_atomically(path) as temp_path:
                store.write(value, temp_path)
    return value
