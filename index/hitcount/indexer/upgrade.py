"""Upgrade an index to the current format and word rules, from its own stored text.

New shards are written beside the old ones and the manifest is replaced last, so an interruption at
any point leaves either the old or the new index intact.
"""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Container, Iterator
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hitcount import parallel
from hitcount.arrays import RaggedArray, compute_offsets, iter_batch_slices
from hitcount.errors import InputError, log
from hitcount.files import acquire_write_lock, is_writable
from hitcount.indexer import shard_builder
from hitcount.indexer.dedupe import PARAGRAPH_HASHES_FILE
from hitcount.readers.hyphenation import resolve_line_end_hyphens
from hitcount.readers.records import PayloadType, Record
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.staging import DOCUMENT_SCHEMA
from hitcount.storage.manifest import (
    FORMAT_VERSION,
    SHARDS_DIRECTORY,
    Manifest,
    ShardEntry,
    SourceGroupEntry,
)
from hitcount.storage.shard import Shard
from hitcount.tokenizer.dehyphenation import mark_soft_hyphens
from hitcount.tokenizer.normalization import WORD_RULES_VERSION, NormalizationOptions

type DehyphenatedWords = dict[int, str]  # `Record.dehyphenated_words`, by document id in a shard

# Remains after an interruption, so that the next run still deletes the old shards.
_UPGRADE_MARKER_FILE = ".upgrading"
_BATCH_TOKENS = 500_000
_DOCUMENT_NAME_SUFFIX = re.compile(r"(?::\d+)?(?:#\d+)?$")  # ":line#part"


def load_upgraded_manifest(index_directory: Path) -> Manifest:
    """Return the manifest of `index_directory`, upgrading the index first if it is outdated."""
    manifest = Manifest.read(index_directory)
    marker_path = index_directory / _UPGRADE_MARKER_FILE
    if manifest.is_current and not (marker_path.exists() and is_writable(index_directory)):
        return manifest
    if not (is_writable(index_directory) and is_writable(index_directory / SHARDS_DIRECTORY)):
        raise _build_read_only_error(index_directory)
    with acquire_write_lock(index_directory, wait=True), parallel.use_workers():
        manifest = Manifest.read(index_directory)  # another process may have upgraded it meanwhile
        _drop_unneeded_files(manifest).validate_shards(index_directory)
        marker_path.touch()
        manifest = upgrade_shards(manifest, index_directory)
        shard_builder.commit_manifest(manifest, index_directory)
        marker_path.unlink()
    return manifest


def upgrade_shards(manifest: Manifest, index_directory: Path) -> Manifest:
    """Write upgraded shards, and return their uncommitted manifest.

    A group whose stored text is corrupt is left without shards.
    """
    if manifest.is_current:
        return manifest
    log.warning(
        f"Upgrading {index_directory} to this release's format and words. This is done once."
    )
    manifest = _drop_unneeded_files(manifest)
    for group in manifest.groups:
        if any(entry.find_corrupt_file(index_directory) for entry in group.shards):
            group.shards = []
    index_directory = index_directory.resolve()
    normalization = manifest.normalization

    group_tasks = [(group, index_directory) for group in manifest.groups]
    words_by_group = parallel.run_tasks(_find_dehyphenated_words, group_tasks, "Reading")
    words_by_shard = list(chain.from_iterable(words_by_group))
    labels_by_shard = [
        [source.name for source in group.sources] for group in manifest.groups for _ in group.shards
    ]
    shard_tasks = [
        (*shard_arguments, index_directory, normalization)
        for shard_arguments in zip(manifest.shards, words_by_shard, labels_by_shard, strict=True)
    ]
    new_entries = iter(
        list(parallel.run_tasks(_upgrade_shard, shard_tasks, "Upgrading", use_threads=True))
    )
    for group in manifest.groups:
        group.shards = [next(new_entries) for _ in group.shards]
    manifest.format = FORMAT_VERSION
    manifest.word_rules = WORD_RULES_VERSION
    return manifest


def _build_read_only_error(index_directory: Path) -> InputError:
    # mkdir fails if COPY exists, so cp overwrites nothing.
    contents = shlex.quote(f"{index_directory}/.")
    copy_command = f"mkdir COPY && cp -R {contents} COPY && chmod -R u+w COPY"
    return InputError(
        f"{index_directory} is from an earlier release and is read-only, so upgrade a copy of it.",
        value=index_directory,
        hint=f"Run: {copy_command} && mwedist info --index COPY",
    )


def _drop_unneeded_files(manifest: Manifest) -> Manifest:
    """Return a copy that lists only the files an upgrade reads, so the rest may be corrupt."""
    manifest = manifest.model_copy(deep=True)
    if manifest.format < FORMAT_VERSION:
        for entry in manifest.shards:
            entry.file_fingerprints = {
                name: fingerprint
                for name, fingerprint in entry.file_fingerprints.items()
                if name.endswith((".parquet", PARAGRAPH_HASHES_FILE))
            }
    return manifest


def _find_dehyphenated_words(
    group: SourceGroupEntry, index_directory: Path
) -> list[DehyphenatedWords]:
    """Resolve line-end hyphens per source file, across shards, and return the words per shard."""
    labels = {source.name for source in group.sources}
    locations: list[tuple[int, int]] = []  # by `Record.line` - 1: shard index and document id

    def iter_records() -> Iterator[Record]:
        for shard_index, entry in enumerate(group.shards):
            batches = _read_stored_documents(entry, index_directory)
            rows = (row for batch in batches for row in batch.to_pylist())
            for document_id, row in enumerate(rows):
                label = _extract_file_label(row["name"], labels)
                payload_type = PayloadType.TEXT_CHUNK if row["wrapped"] else PayloadType.LINES
                locations.append((shard_index, document_id))
                yield Record(len(locations), row["text"].encode(), label, payload_type=payload_type)

    words_by_shard: list[DehyphenatedWords] = [{} for _ in group.shards]
    for _, file_records in groupby(iter_records(), lambda record: record.name):
        for record in resolve_line_end_hyphens(file_records, ReaderOptions()):
            if record.dehyphenated_words:
                shard_index, document_id = locations[record.line - 1]
                words_by_shard[shard_index][document_id] = record.dehyphenated_words
    return words_by_shard


def _extract_file_label(document_name: str, labels: Container[str]) -> str:
    """Return the one of `labels` that `document_name` derives from, or "" if it is an id."""
    label = _DOCUMENT_NAME_SUFFIX.sub("", document_name, 1)
    return label if label in labels else ""


def _upgrade_shard(
    old_entry: ShardEntry,
    dehyphenated_words: DehyphenatedWords,
    labels: list[str],
    index_directory: Path,
    normalization: NormalizationOptions,
) -> ShardEntry:
    """Rebuild a shard from its stored text. `labels` are those of its group's sources."""
    sole_label = labels[0] if len(labels) == 1 else None
    unique_labels = {label for label, count in Counter(labels).items() if count == 1}

    def iter_documents() -> Iterator[pa.RecordBatch]:
        first_document_id = 0
        for batch in _read_stored_documents(old_entry, index_directory):
            texts = [
                mark_soft_hyphens(text, dehyphenated_words[document_id].split())
                if document_id in dehyphenated_words
                else text
                for document_id, text in enumerate(batch["text"].to_pylist(), first_document_id)
            ]
            first_document_id += len(batch)
            names = batch["name"].to_pylist()
            files = [
                sole_label or _extract_file_label(name, unique_labels) or None for name in names
            ]
            columns = [names, texts, batch["wrapped"].to_pylist(), files, [()] * len(names)]
            yield pa.record_batch(columns, DOCUMENT_SCHEMA)

    def prepare_documents(shard_directory: Path) -> shard_builder.ShardInput:
        if PARAGRAPH_HASHES_FILE in old_entry.file_fingerprints:
            shutil.copyfile(
                index_directory / SHARDS_DIRECTORY / old_entry.name / PARAGRAPH_HASHES_FILE,
                shard_directory / PARAGRAPH_HASHES_FILE,
            )
        return iter_documents(), old_entry.stats

    return shard_builder.build_shard_if_missing(
        index_directory,
        f"{old_entry.name}-upgraded",
        normalization,
        prepare_documents,
        is_upgraded=True,
    )


def _read_stored_documents(entry: ShardEntry, index_directory: Path) -> Iterator[pa.RecordBatch]:
    """Yield a shard's documents, in batches with the columns "name", "wrapped" and "text"."""
    shards_directory = index_directory / SHARDS_DIRECTORY
    if "pieces.parquet" in entry.file_fingerprints:
        yield from _read_format_1_documents(shards_directory / entry.name)
    elif entry.document_count:
        shard = Shard.from_entry(entry, shards_directory)
        starts, ends = shard.tokens.starts[:-1], shard.tokens.starts[1:]
        for rows in iter_batch_slices(ends - starts, _BATCH_TOKENS):
            columns = {
                "name": shard.get_document_names(np.arange(rows.start, rows.stop)),
                "wrapped": shard.is_wrapped[rows],
                "text": shard.tokens.get_span_texts(starts[rows], ends[rows]),
            }
            yield pa.record_batch(columns)


def _read_format_1_documents(shard_directory: Path) -> Iterator[pa.RecordBatch]:
    """Decode format 1, which stores text as ids of "pieces": distinct words with separators."""
    pieces, stream, documents = (
        pq.ParquetFile(shard_directory / f"{name}.parquet").read(use_threads=False)
        for name in ("pieces", "stream", "documents")
    )
    piece_texts = pc.binary_join_element_wise(pieces["spelling"], pieces["gap"], "")
    piece_texts = piece_texts.combine_chunks()
    offsets = compute_offsets(documents["pieces"].to_numpy())
    piece_ids = RaggedArray(stream["piece"].to_numpy(), offsets)
    for rows in iter_batch_slices(piece_ids.lengths, _BATCH_TOKENS):
        texts = piece_ids.slice_rows(rows).join_strings(piece_texts, "")
        table = documents[rows].select(["name", "wrapped"]).append_column("text", texts)
        yield from table.to_batches()
