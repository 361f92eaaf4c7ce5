"""Read, write and add the stored parses of an index.

A *block* is a Parquet file, written atomically, with the parses of some documents of one shard.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray, iter_batch_slices
from hitcount.errors import Command, InputError, Message, Option, log
from hitcount.files import compute_digest, remove_path, write_atomically
from hitcount.parser import spacy_parser
from hitcount.parser.trees import DependencyTrees, LabelColumn
from hitcount.parser.ud_conversion import convert_to_ud
from hitcount.storage.manifest import (
    PARSES_DIRECTORY,
    Manifest,
    ParseBlockEntry,
    ParserEntry,
    ShardEntry,
)
from hitcount.storage.shard import Shard

# Languages in which a particle is prefixed to its verb, and the verb ends its phrase.
VERB_FINAL_LANGUAGES = ("nl", "de", "af", "fy", "lb", "li", "hu")

# The "word" column joins these fields and the surface form, since few combinations occur.
_WORD_FIELDS = ("form", "lemma", "pos", "features")
_FIELD_DELIMITER = "\t"
_MAX_CACHED_BLOCKS = 100  # about 10 MB each

MAX_BLOCK_WORDS = 250_000
_MIN_BLOCK_WORDS = 20_000
_TARGET_BLOCK_COUNT = 8  # so that a small job is also divided among the workers

_WORDS_PER_SECOND = 12_000  # per worker, with a small spaCy model
_LONG_JOB_THRESHOLD_SECONDS = 1200
_PROGRESS_INTERVAL_SECONDS = 60


@dataclass(frozen=True)
class ParseBlock:
    """A reference to a block, small enough to send to a worker."""

    path: Path
    word_count: int
    language: str | None
    checksum: str  # of its inputs, so that the cache does not return it for a rebuilt block
    selection_bitset: bytes | None = None  # the shard's selected documents, in a subcorpus
    is_gold: bool = False  # imported from a treebank
    should_correct_verb_lemmas: bool = False  # against a dictionary, which is slow to load

    def with_verb_lemma_correction(self) -> "ParseBlock":
        """Return a copy that corrects verb lemmas if its language is verb-final.

        Separable verbs are those that parsers most often leave inflected or give a false lemma.
        """
        return replace(self, should_correct_verb_lemmas=self.language in VERB_FINAL_LANGUAGES)

    def load_trees(self) -> DependencyTrees:
        """Return the trees of the selected documents, cached per process."""
        try:
            return _read_trees(self)
        except (OSError, pa.ArrowException):
            problem = f"{self.path} is missing or damaged."
            hint = Message("Run ", Command("index"), " again, then ", Command("parse"), ".")
            raise InputError(problem, value=self.path, hint=hint) from None


class _BlockPlan(NamedTuple):
    """A block to add to `shard_entry`. Its file exists already if an interrupted run wrote it."""

    shard_entry: ShardEntry
    shard: Shard
    document_ids: IntArray
    word_count: int
    path: Path


def add_parses(
    manifest: Manifest,
    shards: list[Shard],
    index_directory: Path,
    parser: str,
    sample_words: int | None,
) -> None:
    """Parse all documents, or a uniform sample of about `sample_words` words, with spaCy.

    Gold parses and those of the same `parser` are retained. The manifest is written last, and
    the next run reuses the blocks that an interrupted one finished.
    """
    model, checksum = spacy_parser.resolve_parser(parser)
    is_same_parser = manifest.parser is not None and manifest.parser.checksum == checksum
    shard_entries = [entry for entry in manifest.shards if entry.document_count]
    unparsed_ids = []
    for entry, shard, sampled_ids in zip(
        shard_entries, shards, _sample_documents(shards, sample_words), strict=True
    ):
        _drop_stale_blocks(entry, shard, is_same_parser)
        paths = [shard.directory / PARSES_DIRECTORY / block.file_name for block in entry.parses]
        parsed_ids = np.concatenate([[], *map(read_block_document_ids, paths)])
        unparsed_ids.append(np.setdiff1d(sampled_ids, parsed_ids))

    plans = list(_plan_blocks(shard_entries, shards, unparsed_ids, checksum))
    pending_word_counts = [0 if plan.path.exists() else plan.word_count for plan in plans]
    if sample_words is None:
        _warn_if_long_job(sum(pending_word_counts))
    tasks = [(plan.shard, plan.document_ids, plan.path, model) for plan in plans]
    results = parallel.run_tasks(_parse_block, tasks, "Parsing")
    languages = list(_log_progress(results, pending_word_counts))

    for plan, language in zip(plans, languages, strict=True):
        block = ParseBlockEntry(
            file_name=plan.path.name, word_count=plan.word_count, language=language
        )
        plan.shard_entry.parses.append(block)
    manifest.parser = ParserEntry(name=model, checksum=checksum)
    manifest.write(index_directory)
    for entry, shard in zip(shard_entries, shards, strict=True):
        _remove_unreferenced_blocks(entry, shard)


def write_parse_block(path: Path, words: pa.Table, document_ids: IntArray) -> set[str]:
    """Write `words`, with each word's document id in its shard, as the block `path`.

    Return the unknown relation labels, as `convert_to_ud` does.
    """
    table, unknown_labels = _encode_block(words, document_ids)
    path.parent.mkdir(exist_ok=True)
    with write_atomically(path) as temp_path:
        options = {"row_group_size": 2**30, "dictionary_pagesize_limit": 2**30}
        pq.write_table(table, temp_path, compression="zstd", write_statistics=False, **options)
    return unknown_labels


def is_valid_parse_block(path: Path) -> bool:
    """Return whether `path` has readable Parquet metadata."""
    try:
        return bool(pq.read_metadata(path).num_columns)
    except (OSError, pa.ArrowException):
        return False


def read_block_document_ids(path: Path) -> IntArray:
    """Return the distinct document ids in the block `path`."""
    return np.asarray(pc.unique(pq.read_table(path, columns=["document"])["document"]))


def build_trees(
    words: pa.Table, language: str | None, should_correct_verb_lemmas: bool = False
) -> DependencyTrees:
    """Return the trees of `words` as one document, without storing them."""
    table, _ = _encode_block(words, np.zeros(len(words), int))
    return _decode_block(
        table,
        table["word"].combine_chunks().dictionary_encode(),
        table["relation"].combine_chunks().dictionary_encode(),
        language,
        should_correct_verb_lemmas and language in VERB_FINAL_LANGUAGES,
    )


def attach_particle(particle: str, verb: str) -> str:
    """Return a separable verb as one word. Some parsers' lemmas include the particle already."""
    has_particle = verb.startswith(particle) and len(verb) > len(particle) + 2
    return verb if has_particle else particle + verb


def _encode_block(words: pa.Table, document_ids: IntArray) -> tuple[pa.Table, set[str]]:
    """Return `words` in UD and in the columns of a block, and the unknown relation labels."""
    words, unknown_labels = convert_to_ud(words.combine_chunks())
    # A surface form is stored after "=". Nearly always it equals the form, and "+" replaces both.
    surface_forms = words["written"]
    equals_form = pc.equal(pc.utf8_rtrim(surface_forms, " "), words["form"])
    encoded_surface_forms = pc.if_else(
        equals_form,
        pc.if_else(pc.ends_with(surface_forms, " "), "+ ", "+"),
        pc.binary_join_element_wise("=", surface_forms, ""),
    )
    word_column = pc.binary_join_element_wise(
        *(words[name] for name in _WORD_FIELDS), encoded_surface_forms, _FIELD_DELIMITER
    )
    table = words.select(["relation", "to_head", "opens"]).append_column("word", word_column)
    return table.append_column("document", [document_ids.astype(np.int32)]), unknown_labels


@lru_cache(maxsize=_MAX_CACHED_BLOCKS)
def _read_trees(block: ParseBlock) -> DependencyTrees:
    file = pq.ParquetFile(block.path, read_dictionary=["word", "relation"])
    table = file.read(use_threads=False).combine_chunks()
    if block.selection_bitset:
        is_selected = np.unpackbits(np.frombuffer(block.selection_bitset, np.uint8)).view(bool)
        table = table.filter(is_selected[table["document"].to_numpy()])
    words, relations = table["word"].combine_chunks(), table["relation"].combine_chunks()
    return _decode_block(table, words, relations, block.language, block.should_correct_verb_lemmas)


def _decode_block(
    table: pa.Table,
    words: pa.DictionaryArray,
    relations: pa.DictionaryArray,
    language: str | None,
    should_correct_verb_lemmas: bool,
) -> DependencyTrees:
    """Return the trees of a block. `words` and `relations` are its columns, dictionary-encoded."""
    fields = pc.split_pattern(words.dictionary, _FIELD_DELIMITER)
    *label_fields, encoded_surface_forms = (
        pc.list_element(fields, index) for index in range(len(_WORD_FIELDS) + 1)
    )
    prefixes = pc.if_else(pc.starts_with(encoded_surface_forms, "+"), label_fields[0], "")
    suffixes = pc.utf8_slice_codeunits(encoded_surface_forms, 1)
    surface_forms = pc.binary_join_element_wise(prefixes, suffixes, "")
    forms, lemmas, pos_tags, features = (
        pc.replace_substring(pc.utf8_lower(field), "’", "'") for field in label_fields
    )
    if should_correct_verb_lemmas and language:
        lemmas = _correct_verb_lemmas(forms, lemmas, pos_tags, language)

    word_ids = words.indices.to_numpy()
    lemma_column = _build_label_column(lemmas, word_ids)
    is_sentence_start = table["opens"].to_numpy()
    trees = DependencyTrees(
        form=_build_label_column(forms, word_ids),
        lemma=lemma_column,
        headword=lemma_column,
        pos=_build_label_column(pos_tags, word_ids),
        features=_build_label_column(features, word_ids),
        surface_form=_build_label_column(surface_forms, word_ids),
        relation=_build_label_column(relations.dictionary, relations.indices.to_numpy()),
        head=np.arange(len(table), dtype=np.int32) + table["to_head"].to_numpy(),
        sentence_ids=np.cumsum(is_sentence_start, dtype=np.int32) - 1,
        sentence_starts=np.append(np.flatnonzero(is_sentence_start), len(table)),
        document_ids=table["document"].to_numpy()[is_sentence_start],
    )
    if language in VERB_FINAL_LANGUAGES:
        return replace(trees, headword=_build_headwords(trees))
    return trees


def _correct_verb_lemmas(
    forms: pa.Array, lemmas: pa.Array, pos_tags: pa.Array, language: str
) -> pa.Array:
    from hitcount.tokenizer.lemmas import correct_verb_lemma  # simplemma is slow to import

    is_verb = pc.equal(pos_tags, "verb")
    verbs = zip(forms.filter(is_verb).to_pylist(), lemmas.filter(is_verb).to_pylist(), strict=True)
    corrected = [correct_verb_lemma(form, lemma, language) for form, lemma in verbs]
    return pc.replace_with_mask(lemmas, is_verb, pa.array(corrected, pa.string()))


def _build_label_column(strings: pa.Array, indices: IntArray) -> LabelColumn:
    """Return `strings[indices]` as a column with the narrowest signed codes that fit."""
    encoded = strings.dictionary_encode()
    codes = encoded.indices.to_numpy().astype(np.min_scalar_type(-len(encoded.dictionary) - 1))
    return LabelColumn(codes[indices], encoded.dictionary)


def _build_headwords(trees: DependencyTrees) -> LabelColumn:
    """Return the lemmas with each detached particle prefixed to its verb."""
    lemmas = pc.replace_substring(trees.lemma.values, "_", "")  # a treebank may have "op_gaan"
    verb_rows = np.flatnonzero(trees.particle_rows >= 0)
    particles = trees.form.take(trees.particle_rows[verb_rows]).to_pylist()
    verbs = lemmas.take(trees.lemma.codes[verb_rows]).to_pylist()
    separable_verbs = pa.array(list(map(attach_particle, particles, verbs)), pa.string())
    indices = trees.lemma.codes.astype(np.int32)
    indices[verb_rows] = len(lemmas) + np.arange(len(verb_rows))
    return _build_label_column(pa.concat_arrays([lemmas, separable_verbs]), indices)


def _sample_documents(shards: list[Shard], sample_words: int | None) -> list[IntArray]:
    """Return each shard's document ids in a sample of about `sample_words` words, or all ids."""
    keys_by_shard = list(map(_compute_sampling_keys, shards))
    keys = np.concatenate(keys_by_shard)
    word_counts = np.concatenate([shard.document_word_counts for shard in shards])
    max_key = 1.0
    if sample_words is not None and sample_words < word_counts.sum():
        order = np.argsort(keys)
        size_errors = np.abs(np.cumsum(word_counts[order]) - sample_words)
        max_key = float(keys[order[size_errors.argmin()]])
    return [np.flatnonzero(shard_keys <= max_key) for shard_keys in keys_by_shard]


def _compute_sampling_keys(shard: Shard) -> FloatArray:
    """Return a hash in [0, 1] per document, independent of its shard and position."""
    names = shard.get_document_names(np.arange(shard.document_count)).to_pandas()
    documents = pd.DataFrame({"name": names, "words": shard.document_word_counts})
    return np.asarray(pd.util.hash_pandas_object(documents, index=False).to_numpy() / 2.0**64)


def _drop_stale_blocks(entry: ShardEntry, shard: Shard, is_same_parser: bool) -> None:
    """Drop another parser's blocks and corrupt ones from `entry`, and delete the corrupt files."""
    retained = []
    for block in entry.parses:
        path = shard.directory / PARSES_DIRECTORY / block.file_name
        if block.is_gold or (is_same_parser and is_valid_parse_block(path)):
            retained.append(block)
        elif is_same_parser:
            remove_path(path)
    entry.parses = retained


def _remove_unreferenced_blocks(entry: ShardEntry, shard: Shard) -> None:
    referenced_names = {block.file_name for block in entry.parses}
    for path in list(shard.directory.glob(f"{PARSES_DIRECTORY}/*")):
        if path.name not in referenced_names:
            remove_path(path)


def _plan_blocks(
    entries: list[ShardEntry],
    shards: list[Shard],
    ids_by_shard: list[IntArray],
    parser_checksum: str,
) -> Iterator[_BlockPlan]:
    """Divide each shard's documents into blocks, named by their parser and their documents."""
    word_counts_by_shard = [
        shard.document_word_counts[ids] for shard, ids in zip(shards, ids_by_shard, strict=True)
    ]
    total_words = sum(int(word_counts.sum()) for word_counts in word_counts_by_shard)
    block_words = min(max(total_words / _TARGET_BLOCK_COUNT, _MIN_BLOCK_WORDS), MAX_BLOCK_WORDS)
    for entry, shard, ids, word_counts in zip(
        entries, shards, ids_by_shard, word_counts_by_shard, strict=True
    ):
        for rows in iter_batch_slices(word_counts, block_words):
            file_name = f"{compute_digest(parser_checksum, ids[rows].tolist())}.parquet"
            path = shard.directory / PARSES_DIRECTORY / file_name
            yield _BlockPlan(entry, shard, ids[rows], int(word_counts[rows].sum()), path)


def _parse_block(shard: Shard, document_ids: IntArray, path: Path, parser: str) -> str:
    """Parse `document_ids` into the block `path` unless it exists, and return its language."""
    if not path.exists():
        texts = shard.get_document_texts(document_ids).to_pylist()
        documents = zip(texts, shard.is_wrapped[document_ids], strict=True)
        words, document_indices = spacy_parser.parse_texts(documents, parser)
        if unknown_labels := write_parse_block(path, words, document_ids[document_indices]):
            remove_path(path)
            examples = ", ".join(sorted(unknown_labels)[:8])
            problem = f'"{parser}" labels its trees by an unknown scheme ({examples}).'
            raise InputError(problem, parameter="parser", value=parser)
    return spacy_parser.read_parser_language(parser)


def _warn_if_long_job(word_count: int) -> None:
    worker_count = parallel.get_worker_count()
    seconds = word_count / _WORDS_PER_SECOND / worker_count
    if seconds > _LONG_JOB_THRESHOLD_SECONDS:
        estimate = (
            f"Parsing {word_count:,} words will take about {_format_duration(seconds)} "
            f"on {worker_count} workers. It resumes if it is stopped."
        )
        log.warning(Message(estimate, " For an even sample, give ", Option("words"), "."))


def _log_progress[Item](results: Iterator[Item], word_counts: list[int]) -> Iterator[Item]:
    """Yield `results`, and log progress periodically if stderr cannot show a progress bar."""
    total_words = sum(word_counts)
    start_time = last_log_time = time.monotonic()
    for result, parsed_words in zip(results, np.cumsum(word_counts), strict=True):
        now = time.monotonic()
        is_due = now - last_log_time > _PROGRESS_INTERVAL_SECONDS
        if is_due and 0 < parsed_words < total_words and not sys.stderr.isatty():
            last_log_time = now
            remaining = _format_duration((now - start_time) * (total_words / parsed_words - 1))
            log.info(f"Parsed {parsed_words:,} of {total_words:,} words, {remaining} left.")
        yield result


def _format_duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds > 5400 else f"{max(seconds / 60, 1):.0f} min"
