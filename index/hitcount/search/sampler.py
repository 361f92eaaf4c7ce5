"""Sample occurrences deterministically, independently of document order and sharding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray, iter_batch_slices
from hitcount.hashing import FNV_PRIME, hash_rows
from hitcount.search.scan import PhraseOccurrences, find_occurrences
from hitcount.search.trie import PhraseTrie
from hitcount.storage.shard import Shard
from hitcount.tokenizer.orthography import map_distinct_values
from hitcount.tokenizer.string_store import get_utf8_buffers

_TOKEN_BATCH_SIZE = 262_144


@dataclass(frozen=True)
class OccurrenceSampler:
    """Samples the occurrences of a trie's phrases, in any shard."""

    trie: PhraseTrie
    sample_rates: FloatArray  # per phrase
    seeds: dict[int, IntArray]  # per document, keyed by the shard's token offset

    def __call__(self, shard: Shard) -> PhraseOccurrences:
        """Return the sampled occurrences in `shard`."""
        word_ids = shard.get_word_ids(self.trie.vocabulary)
        document_seeds = self.seeds[shard.token_offset]
        return find_occurrences(
            shard.tokens, self.trie, word_ids, self.sample_rates, document_seeds
        )


def compute_sample_rates(counts: IntArray, sample_size: IntArray | int) -> FloatArray:
    """Return the rates, at most 1, that sample about `sample_size` from each of `counts`."""
    return np.asarray(sample_size / np.maximum(counts, sample_size))


def compute_document_seeds(shards: Sequence[Shard]) -> dict[int, IntArray]:
    """Return a seed per document, from a hash of its text, keyed by the shard's token offset."""
    task_arguments = [(shard,) for shard in shards]
    shard_hashes = parallel.run_tasks(_hash_documents, task_arguments, use_threads=True)
    hashes = pd.Series(np.concatenate(list(shard_hashes)))
    # Duplicates get different seeds. Otherwise either all of them would be sampled, or none.
    duplicate_indices = hashes.groupby(hashes, sort=False).cumcount().to_numpy()
    seeds = hashes.to_numpy() + (duplicate_indices << 32)
    shard_stops = np.cumsum([shard.document_count for shard in shards])
    return {
        shard.token_offset: shard_seeds
        for shard, shard_seeds in zip(shards, np.split(seeds, shard_stops[:-1]), strict=True)
    }


def _hash_documents(shard: Shard) -> IntArray:
    tokens = shard.tokens
    surface_form_hashes = map_distinct_values(_hash_strings, tokens.surface_forms)
    separator_hashes = map_distinct_values(_hash_strings, tokens.separators)
    type_hashes = surface_form_hashes * FNV_PRIME + separator_hashes
    hashes = []
    for batch_slice in iter_batch_slices(np.diff(tokens.starts), _TOKEN_BATCH_SIZE):
        starts = tokens.starts[batch_slice.start : batch_slice.stop + 1]
        type_ids = tokens.stream[starts[0] : starts[-1]]
        hashes.append(hash_rows(type_ids, starts - starts[0], type_hashes))
    return np.concatenate(hashes)


def _hash_strings(strings: pa.Array) -> IntArray:
    return hash_rows(*get_utf8_buffers(strings), np.arange(1, 257))
