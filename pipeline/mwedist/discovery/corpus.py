"""The corpus to mine, in chunks: an index's shards, or Chinese and Japanese text cut into words.

The index tokenizes those scripts by character. Mining uses the parser's words instead, or the
space-separated words of a pre-segmented document.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import BoolArray, IntArray, RaggedArray, compute_offsets
from hitcount.index import Index, Shard
from hitcount.parser import ParseBlock
from hitcount.tokenizer import (
    SeparatorType,
    Tokens,
    classify_separators,
    map_distinct_values,
    matches_regex,
    tokenize_texts,
)
from mwedist.features.boundary import UNSPACED_SCRIPT_PATTERN

# A document is pre-segmented if this ratio of its adjacent characters have a space between them.
_MIN_SEGMENTED_SPACE_RATIO = 0.15
_PARSED_WORD_SEPARATOR = "\u200a"  # a hair space, which is removed from surface forms
_STRIPPED_RATIO_THRESHOLD = 0.01  # of words with a capital, or with punctuation
_SCRIPT_DETECTION_WORD_COUNT = 50  # the most frequent words


@dataclass(frozen=True)
class CorpusChunk:
    """The tokens of some documents."""

    tokens: Tokens
    is_wrapped: BoolArray  # per document


type CorpusChunkLoader = partial[CorpusChunk]


class MiningCorpus(NamedTuple):
    """A corpus whose chunks are loaded on demand."""

    chunk_loaders: list[CorpusChunkLoader]
    frequent_words: pa.Array  # those that meet the threshold, in descending frequency order
    word_count: int


def is_character_tokenized(index: Index) -> bool:
    """Return whether any of the most frequent words of `index` is in an unspaced script."""
    top_words = index.get_most_frequent_words(_SCRIPT_DETECTION_WORD_COUNT)[0]
    return _has_unspaced_script(pa.array(top_words, pa.string()))


def is_uncased_or_unpunctuated(text: Tokens) -> bool:
    """Return whether the capitals or the punctuation of `text` have been removed."""
    type_counts = np.bincount(text.stream[:], minlength=len(text.type_word_ids))
    uppercase_count = type_counts[matches_regex(text.surface_forms, r"\p{Lu}")].sum()
    lowercase_count = type_counts[matches_regex(text.surface_forms, r"\p{Ll}")].sum()
    is_punctuated = classify_separators(text.separators) >= SeparatorType.PUNCTUATION
    punctuation_count = type_counts[is_punctuated].sum()
    return bool(
        uppercase_count < _STRIPPED_RATIO_THRESHOLD * lowercase_count
        or punctuation_count < _STRIPPED_RATIO_THRESHOLD * len(text.stream)
    )


def build_corpus_from_index(index: Index, min_frequency: int) -> MiningCorpus:
    """Return the corpus of `index`, with the words that occur at least `min_frequency` times."""
    shard_loaders = [partial(_load_shard_chunk, shard) for shard in index.shards]
    if not is_character_tokenized(index):
        words = index.find_frequent_words(min_frequency)
        order = np.argsort(-index.get_word_frequencies(words), kind="stable")
        return MiningCorpus(shard_loaders, words.take(order), index.word_count)
    if index.parses:
        loaders = [partial(_load_parsed_chunk, parse) for parse in index.parses]
    else:
        loaders = [partial(_load_segmented_chunk, loader) for loader in shard_loaders]
    return _build_corpus_from_chunks(loaders, min_frequency)


def build_corpus_from_tokens(texts: Sequence[Tokens], min_frequency: int) -> MiningCorpus:
    """Return a corpus with a chunk per item of `texts`, as `build_corpus_from_index` does."""
    loaders = [partial(CorpusChunk, tokens, np.ones(len(tokens), bool)) for tokens in texts]
    corpus = _build_corpus_from_chunks(loaders, min_frequency)
    if not _has_unspaced_script(corpus.frequent_words[:_SCRIPT_DETECTION_WORD_COUNT]):
        return corpus
    segmented_loaders = [partial(_load_segmented_chunk, loader) for loader in loaders]
    return _build_corpus_from_chunks(segmented_loaders, min_frequency)


def read_ngram_surface_forms(
    chunk_loaders: Sequence[CorpusChunkLoader], positions: IntArray, lengths: IntArray
) -> pa.Array:
    """Return the text of `lengths` tokens at each position, whose high 32 bits are a chunk id."""
    chunk_ids, starts = positions >> 32, positions & 0xFFFFFFFF
    chunk_rows = RaggedArray.from_row_ids(chunk_ids, np.arange(len(positions)), len(chunk_loaders))
    tasks = []
    for chunk_id, load_chunk in enumerate(chunk_loaders):
        rows = chunk_rows.get_row(chunk_id)
        tasks.append((load_chunk, starts[rows], lengths[rows]))
    chunk_forms = parallel.run_tasks(_read_span_texts, tasks, use_threads=True)
    forms = pa.chunked_array(chunk_forms, pa.string()).combine_chunks()
    return forms.take(np.argsort(chunk_rows.values))


def _read_span_texts(
    load_chunk: CorpusChunkLoader, starts: IntArray, lengths: IntArray
) -> pa.Array:
    texts = load_chunk().tokens.get_trimmed_span_texts(starts, starts + lengths)
    if load_chunk.func is _load_parsed_chunk:
        return pc.replace_substring(texts, _PARSED_WORD_SEPARATOR, "")
    return texts


def _has_unspaced_script(words: pa.Array) -> bool:
    return bool(matches_regex(words, UNSPACED_SCRIPT_PATTERN).any())


def _build_corpus_from_chunks(
    chunk_loaders: list[CorpusChunkLoader], min_frequency: int
) -> MiningCorpus:
    """Return a corpus whose word frequencies are counted from the chunks themselves."""
    tasks = [(load_chunk,) for load_chunk in chunk_loaders]
    chunk_counts = pa.concat_tables(parallel.run_tasks(_count_words, tasks, use_threads=True))
    counts = chunk_counts.group_by("word").aggregate([("count", "sum")])
    counts = counts.filter(pc.field("word") != "")
    frequent = counts.filter(pc.field("count_sum") >= min_frequency)
    frequent = frequent.sort_by([("count_sum", "descending"), ("word", "ascending")])
    word_count = pc.sum(counts["count_sum"]).as_py() or 0
    return MiningCorpus(chunk_loaders, frequent["word"].combine_chunks(), word_count)


def _count_words(load_chunk: CorpusChunkLoader) -> pa.Table:
    tokens = load_chunk().tokens
    counts = np.bincount(tokens.word_ids, minlength=len(tokens.vocabulary))
    return pa.table({"word": tokens.vocabulary, "count": counts})


def _load_shard_chunk(shard: Shard) -> CorpusChunk:
    return CorpusChunk(shard.tokens, shard.is_wrapped)


def _load_segmented_chunk(load_chunk: CorpusChunkLoader) -> CorpusChunk:
    """Load a chunk, and merge characters into words in its pre-segmented documents."""
    chunk = load_chunk()
    text = chunk.tokens
    is_adjacent, is_spaced = _classify_character_separators(text)
    adjacent_counts = RaggedArray(is_adjacent, text.starts).sum_rows()
    spaced_counts = RaggedArray(is_spaced, text.starts).sum_rows()
    is_segmented = spaced_counts >= _MIN_SEGMENTED_SPACE_RATIO * (adjacent_counts + spaced_counts)
    should_merge = is_adjacent & np.repeat(is_segmented, np.diff(text.starts))
    return CorpusChunk(_merge_tokens(text, should_merge), chunk.is_wrapped)


def _load_parsed_chunk(parse: ParseBlock) -> CorpusChunk:
    """Load the text of `parse`, and merge characters into the parser's words."""
    trees = parse.load_trees()
    sentence_words = RaggedArray(trees.surface_form.codes, trees.sentence_starts)
    sentences = sentence_words.join_strings(trees.surface_form.values, _PARSED_WORD_SEPARATOR)
    document_starts = np.flatnonzero(np.diff(trees.document_ids, prepend=-1, append=-1))
    document_sentences = RaggedArray(np.arange(len(sentences)), document_starts)
    text = tokenize_texts(document_sentences.join_strings(sentences, "\n\n"))
    is_adjacent, _ = _classify_character_separators(text)
    return CorpusChunk(_merge_tokens(text, is_adjacent), np.zeros(len(text), bool))


def _classify_character_separators(text: Tokens) -> tuple[BoolArray, BoolArray]:
    """Flag the characters that another follows directly, and those that it follows after spaces."""
    type_ids = text.stream[:]
    is_character_word = matches_regex(text.vocabulary, UNSPACED_SCRIPT_PATTERN)
    is_character = is_character_word[text.type_word_ids][type_ids]
    is_character_pair = is_character & np.append(is_character[1:], False)
    has_no_separator = (map_distinct_values(pc.binary_length, text.separators) == 0)[type_ids]
    has_space_separator = matches_regex(text.separators, r"^[\pZ\t]+$")[type_ids]
    return is_character_pair & has_no_separator, is_character_pair & has_space_separator


def _merge_tokens(text: Tokens, should_merge: BoolArray) -> Tokens:
    """Return `text` with each token that `should_merge` flags joined to the next."""
    groups = RaggedArray(text.stream[:], np.append(0, np.flatnonzero(~should_merge) + 1))
    merged_types, stream = groups.deduplicate_rows()
    words = merged_types.map_values(text.type_word_ids).join_strings(text.vocabulary, "")
    # The empty word comes first, so that it gets BREAK_ID.
    encoded_words = pa.concat_arrays([pa.array([""]), words]).dictionary_encode()
    surface_forms = merged_types.join_strings(text.surface_forms.dictionary_decode(), "")
    return replace(
        text,
        stream=stream,
        starts=compute_offsets(~should_merge)[text.starts],
        surface_forms=surface_forms.dictionary_encode(),
        separators=text.separators.take(merged_types.get_column(-1)),
        type_word_ids=encoded_words.indices.to_numpy()[1:],
        vocabulary=encoded_words.dictionary,
    )
