"""Query the combined vocabulary of several shards."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray
from hitcount.storage.shard import Shard
from hitcount.tokenizer.orthography import matches_regex

# A word outside the top `limit * _CANDIDATE_FACTOR` of every shard is taken to be outside the
# overall top `limit`.
_CANDIDATE_FACTOR = 4


def sum_word_frequencies(shards: Sequence[Shard], words: pa.Array) -> IntArray:
    """Return the occurrence count of each of `words` over `shards`."""
    shard_frequencies = (shard.get_word_frequencies(shard.get_word_ids(words)) for shard in shards)
    return sum(shard_frequencies, np.zeros(len(words), int))


def find_matching_words(shards: Sequence[Shard], regex: str) -> list[str]:
    """Return the words that contain a match of `regex`, in alphabetical order."""
    words = _collect_words(shards, lambda shard: matches_regex(shard.vocabulary, regex))
    return list(words.sort().to_pylist())


def find_frequent_words(shards: Sequence[Shard], min_frequency: int) -> pa.Array:
    """Return the words that occur at least `min_frequency` times, in alphabetical order."""
    # By the pigeonhole principle, such a word reaches the per-shard mean in at least one shard.
    min_shard_frequency = min_frequency / len(shards)
    words = _collect_words(shards, lambda shard: shard.word_frequencies >= min_shard_frequency)
    return words.filter(sum_word_frequencies(shards, words) >= min_frequency).sort()


def find_most_frequent_words(shards: Sequence[Shard], limit: int) -> tuple[list[str], list[int]]:
    """Return the `limit` most frequent words and their frequencies, with ties alphabetical."""

    def mask_top_words(shard: Shard) -> BoolArray:
        threshold = _find_nth_largest(shard.word_frequencies, _CANDIDATE_FACTOR * limit)
        return shard.word_frequencies >= threshold

    words = _collect_words(shards, mask_top_words)
    table = pa.table({"word": words, "frequency": sum_word_frequencies(shards, words)})
    top_rows = table.sort_by([("frequency", "descending"), ("word", "ascending")])[:limit]
    return top_rows["word"].to_pylist(), top_rows["frequency"].to_pylist()


def find_inflections(
    shards: Sequence[Shard], word: str, language: str, frequent_words: list[str]
) -> list[str]:
    """Return `word` and the words with the same lemma, in alphabetical order.

    An irregular form, which lacks the stem, is found only if it is in `frequent_words`.
    """
    # Imported late, because its dictionaries are slow to load.
    from hitcount.tokenizer.lemmas import has_lemma_dictionary, lemmatize_words

    if not has_lemma_dictionary(language):
        return [word]
    (lemma,) = lemmatize_words([word], language)
    stems = (re.escape(form[: max(len(form) - 2, 3)]) for form in (word, lemma))
    candidates = [*find_matching_words(shards, "|".join(stems)), *frequent_words]
    pairs = zip(candidates, lemmatize_words(candidates, language), strict=True)
    return sorted({word, *(form for form, form_lemma in pairs if form_lemma == lemma)})


def _collect_words(shards: Sequence[Shard], get_mask: Callable[[Shard], BoolArray]) -> pa.Array:
    """Return the distinct words that `get_mask` selects in any shard, and that occur there."""
    shard_words = []
    for shard in shards:
        mask = get_mask(shard) & (shard.word_frequencies > 0)
        shard_words.append(shard.vocabulary[1:].filter(mask[1:]))  # word 0 is the break
    return pc.unique(pa.chunked_array(shard_words))


def _find_nth_largest(values: IntArray, rank: int) -> int:
    """Return the value at the 1-based `rank`, or 0 if there are no more values than that."""
    return int(np.partition(values, -rank)[-rank]) if rank < len(values) else 0
