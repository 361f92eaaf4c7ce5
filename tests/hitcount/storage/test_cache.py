"""The cache of derived values."""

from dataclasses import replace

import pytest
from cachetools import LRUCache

from hitcount.storage.cache import JSON_CACHE, get_or_compute, is_cached


@pytest.fixture
def store():
    return replace(JSON_CACHE, memory_cache=LRUCache(maxsize=2))


def test_get_or_compute_full_memory_cache_evicts_least_recently_used(store, tmp_path):
    tmp_path.chmod(0o555)  # nothing is written, so only the memory cache can hold a value
    for key in "abac":
        get_or_compute(tmp_path, key, key.upper, store)
    assert [is_cached(tmp_path, key, store) for key in "abc"] == [True, False, True]


def test_get_or_compute_evicted_value_is_read_from_disk(store, tmp_path):
    for key in "abc":
        get_or_compute(tmp_path, key, key.upper, store)
    assert get_or_compute(tmp_path, "a", lambda: "recomputed", store) == "A"


def test_get_or_compute_nested_call_does_not_deadlock(store, tmp_path):
    def compute_outer():
        return get_or_compute(tmp_path, "inner", lambda: 1, store) + 1

    assert get_or_compute(tmp_path, "outer", compute_outer, store) == 2
