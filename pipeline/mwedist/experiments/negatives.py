"""Sample negative examples from a corpus: misaligned names, and literal phrases like idioms."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hitcount.arrays import FloatArray, IntArray
from hitcount.index import Index, Shard
from hitcount.parser import DependencyTrees
from hitcount.search import PhraseTrie, compute_sample_rates, find_occurrences
from hitcount.tokenizer import BREAK_ID
from mwedist.discovery.constructions import find_span_roots
from mwedist.discovery.ranker import count_surface_forms

# The numbers of words added at the start and at the end. A negative number removes words.
_BOUNDARY_EDITS = [edit for shift in (1, 2, -1, -2) for edit in ((shift, 0), (0, shift))]
_OCCURRENCE_SAMPLE_SIZE = 20  # per frequent phrase, approximately

_MAX_LITERAL_WORDS = 7
_POOL_SIZE_PER_IDIOM = 40
_LITERALS_PER_IDIOM = 3
_LOG_FREQUENCY_JITTER = 0.7


class _OccurrenceSample(NamedTuple):
    """The examples from one occurrence. Of a phrase's occurrences, the lowest key is used."""

    random_key: float
    examples: list[tuple[object, ...]]  # phrase, label, document


def sample_boundary_examples(index: Index, phrases: Sequence[str], seed: int) -> pd.DataFrame:
    """Return each multiword phrase that occurs, and two negatives from one of its occurrences.

    A negative has words added or removed at one end (Bu, Zhu and Li 2010). The columns are row
    (the index in `phrases`), phrase, label and document (the position of its first token).
    """
    tokens = index.tokenize(phrases)
    unique_phrases, phrase_ids = tokens.to_phrases().deduplicate_rows()
    lengths = unique_phrases.lengths
    document_counts = index.count_phrases(tokens.vocabulary, unique_phrases).document_counts
    sample_rates = compute_sample_rates(document_counts, _OCCURRENCE_SAMPLE_SIZE) * (lengths > 1)
    positives = set(unique_phrases.join_strings(tokens.vocabulary, " ").to_pylist())
    trie = PhraseTrie(tokens.vocabulary, unique_phrases)
    samples: dict[int, _OccurrenceSample] = {}
    for shard_samples in index.map_shards(
        _sample_shard, trie, lengths, sample_rates, positives, seed
    ):
        for phrase_id, sample in shard_samples.items():
            samples[phrase_id] = min(samples.get(phrase_id, sample), sample)
    rows = [
        (row, *example)
        for row, phrase_id in enumerate(phrase_ids)
        if phrase_id in samples
        for example in samples[phrase_id].examples
    ]
    return pd.DataFrame(rows, columns=["row", "phrase", "label", "document"])


def _sample_shard(
    shard: Shard,
    trie: PhraseTrie,
    lengths: IntArray,
    sample_rates: FloatArray,
    positives: set[str],
    seed: int,
) -> dict[int, _OccurrenceSample]:
    """Return, by phrase id, the occurrence with the lowest key that yields two negatives."""
    tokens, word_ids = shard.tokens, shard.tokens.word_ids
    document_positions = shard.token_offset + tokens.starts[:-1]
    occurrences = find_occurrences(
        tokens, trie, shard.get_word_ids(trie.vocabulary), sample_rates, document_positions
    )
    words = tokens.vocabulary.to_numpy(zero_copy_only=False)

    def join_words(start: int, stop: int) -> str:
        return " ".join(words[word_ids[start:stop]])

    samples: dict[int, _OccurrenceSample] = {}
    phrase_ids, positions = occurrences.phrase_ids.tolist(), occurrences.positions.tolist()
    for phrase_id, start in zip(phrase_ids, positions, strict=True):
        # Seeded by corpus position, so the result does not depend on the sharding.
        rng = random.Random(f"{seed} {shard.token_offset + start}")
        random_key, stop = rng.random(), start + lengths[phrase_id]
        if phrase_id in samples and samples[phrase_id].random_key < random_key:
            continue
        negative_spans = [
            (start - before, stop + after)
            for before, after in _BOUNDARY_EDITS
            if lengths[phrase_id] + min(before + after, 0) >= 2
            and start - before >= 0
            and stop + after <= len(word_ids)
            and BREAK_ID not in word_ids[start - before : stop + after]
            and join_words(start - before, stop + after) not in positives
        ]
        if len(negative_spans) >= 2:
            document = shard.token_offset + tokens.starts[tokens.find_text_indices(np.array(start))]
            negatives = [(join_words(*span), 0, document) for span in rng.sample(negative_spans, 2)]
            positive = join_words(start, stop), 1, document
            samples[phrase_id] = _OccurrenceSample(random_key, [positive, *negatives])
    return samples


def build_literal_pool(
    idioms: pd.Series, parsed_index: Index, seed: int
) -> tuple[pd.Series, pd.DataFrame]:
    """Return each idiom's POS pattern, and corpus phrases with those patterns and a single root.

    A pattern is an integer with one digit per word, for the word's most frequent part of speech.
    """
    blocks = [parse.load_trees() for parse in parsed_index.parses]
    words = pd.concat(map(_build_word_table, blocks))
    most_frequent_tags = words.value_counts().reset_index().drop_duplicates("form")
    tag_ids, tags = pd.factorize(most_frequent_tags["pos"], sort=True)
    digit_by_form = dict(zip(most_frequent_tags["form"], tag_ids + 1, strict=True))
    base = len(tags) + 1
    noun_digit = list(tags).index("noun") + 1

    def encode_pattern(idiom_words: list[str]) -> int:
        # One word over the limit already gives a pattern that no phrase of the pool has.
        return sum(
            digit_by_form.get(word, noun_digit) * base**position
            for position, word in enumerate(idiom_words[: _MAX_LITERAL_WORDS + 1])
        )

    patterns = idioms.str.lower().str.split().map(encode_pattern)
    quotas = patterns.value_counts() * _POOL_SIZE_PER_IDIOM
    forms, digits = words["form"].to_numpy(), words["form"].map(digit_by_form).to_numpy()
    pools = []
    for length in range(2, _MAX_LITERAL_WORDS + 1):
        starts = _find_connected_spans(blocks, length)
        span_patterns = sum(digits[starts + offset] * base**offset for offset in range(length))
        spans = pd.DataFrame({"start": starts, "pattern": span_patterns})
        spans = spans[spans["pattern"].isin(patterns)].sample(frac=1, random_state=seed)
        spans = spans[spans.groupby("pattern").cumcount() < spans["pattern"].map(quotas)]
        phrases = [" ".join(forms[start : start + length]) for start in spans["start"]]
        pools.append(spans.assign(phrase=phrases))
    pool = pd.concat(pools).drop_duplicates("phrase")
    is_alphabetic = pool["phrase"].astype("str").str.fullmatch("[a-z ]+")
    return patterns, pool[is_alphabetic].reset_index(drop=True)


def _build_word_table(trees: DependencyTrees) -> pd.DataFrame:
    rows = np.arange(len(trees.head))
    columns = {"form": trees.form.take(rows), "pos": trees.pos.take(rows)}
    return pd.DataFrame({name: column.to_pandas() for name, column in columns.items()})


def _find_connected_spans(blocks: list[DependencyTrees], length: int) -> IntArray:
    """Return the start of each single-rooted span of `length` words, counted across `blocks`."""
    block_starts, offset = [], 0
    for trees in blocks:
        starts = np.arange(len(trees.head) - length + 1)
        has_one_root = find_span_roots(trees, starts, starts + length).lengths == 1
        block_starts.append(offset + starts[has_one_root])
        offset += len(trees.head)
    return np.concatenate(block_starts)


def sample_matched_literals(
    idioms: pd.Series, patterns: pd.Series, pool: pd.DataFrame, index: Index, seed: int
) -> list[str]:
    """Return, for each idiom in `index`, `pool` phrases of its pattern and a similar frequency."""
    rng, literals = np.random.default_rng(seed), []
    pool = pool.assign(frequency=_compute_log_frequencies(pool["phrase"], index)).dropna()
    targets = pd.Series(_compute_log_frequencies(idioms, index), patterns.to_numpy()).dropna()
    for pattern, candidates in pool.groupby("pattern"):
        frequencies = candidates["frequency"].to_numpy().copy()
        for target in targets[targets.index == pattern]:
            jitter = _LOG_FREQUENCY_JITTER * rng.random(len(frequencies))
            nearest = np.argsort(abs(frequencies - target) + jitter)[:_LITERALS_PER_IDIOM]
            unused = nearest[np.isfinite(frequencies[nearest])]
            literals += candidates["phrase"].iloc[unused].tolist()
            frequencies[nearest] = np.inf  # sample without replacement
    return literals


def _compute_log_frequencies(phrases: pd.Series, index: Index) -> FloatArray:
    """Return the log of each phrase's occurrence count, or NaN if it does not occur."""
    counts = count_surface_forms(index, index.tokenize(phrases.tolist())).occurrence_counts
    return np.log(np.where(counts > 0, counts, np.nan))
