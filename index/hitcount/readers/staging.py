"""Read sources as blocks of records, and stage the blocks on disk for random access.

Staging lets all workers share one large compressed file.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hitcount.arrays import iter_batch_slices
from hitcount.errors import InputError
from hitcount.files import write_atomically
from hitcount.readers.documents import Document, ReaderStats, extract_documents
from hitcount.readers.formats import read_records
from hitcount.readers.records import MALFORMED_REASON, Record
from hitcount.readers.sources import Source

type StagedRow = tuple[Any, ...]  # the source's index in its group, then the fields of a `Record`
type RecordBlock = tuple[list[StagedRow], int]  # rows, and their size in bytes

MAX_GROUP_BYTES = 32_000_000
_BLOCK_BYTES = 2_000_000
_RECORD_OVERHEAD_BYTES = 40  # bounds the number of tiny records in a block
_METADATA_TYPE = pa.map_(pa.string(), pa.string())
# Increment when `_RECORD_SCHEMA` changes: a later release may resume an interrupted build.
_RECORD_SCHEMA_VERSION = 4
_RECORD_SCHEMA = pa.schema(
    {
        "source_index": pa.int32(),
        "line": pa.int64(),
        "payload": pa.large_binary(),
        "name": pa.string(),
        "language": pa.string(),
        "payload_type": pa.string(),
        "skip_reason": pa.string(),
        "member": pa.string(),
        "dehyphenated_words": pa.string(),
        "fields": _METADATA_TYPE,
        "error_json": pa.binary(),
    }
)
DOCUMENT_SCHEMA = pa.schema(
    {
        "name": pa.string(),
        "text": pa.large_string(),
        "wrapped": pa.bool_(),
        "file": pa.string(),
        "fields": _METADATA_TYPE,
    }
)
COMPRESSED_IPC_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_SINGLE_THREAD_READ_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)


class SourceGroup(BaseModel):
    """Sources that are staged together."""

    sources: list[Source]
    key: str  # a digest of everything that the group's shards depend on


@dataclass(frozen=True)
class StagedPartition:
    """A range of a group's staged blocks, which becomes one shard."""

    group: SourceGroup
    blocks: range
    byte_count: int
    staging_directory: Path

    @property
    def name(self) -> str:
        """A file name that identifies the group and the block range."""
        return f"{self.group.key}-{self.blocks.start}-{self.blocks.stop}"

    def iter_document_batches(self, stats: ReaderStats) -> Iterator[pa.RecordBatch]:
        """Yield the documents of each block in `DOCUMENT_SCHEMA`, and update `stats`."""
        with pa.memory_map(str(_get_records_path(self.staging_directory, self.group))) as file:
            reader = pa.ipc.open_file(file, options=_SINGLE_THREAD_READ_OPTIONS)
            for block in map(reader.get_batch, self.blocks):
                rows = zip(*(column.to_pylist() for column in block.columns), strict=True)
                yield build_document_batch(rows, self.group, stats)


def group_sources(sources: list[Source]) -> list[list[Source]]:
    """Group consecutive small files up to `MAX_GROUP_BYTES`. A large file forms its own group."""
    sizes = np.array([source.fingerprint.size for source in sources], np.int64)
    return [sources[batch] for batch in iter_batch_slices(sizes, MAX_GROUP_BYTES)]


def iter_record_blocks(group: SourceGroup) -> Iterator[RecordBlock]:
    """Yield the records of `group` in blocks of about `_BLOCK_BYTES`."""
    rows: list[StagedRow] = []
    byte_count = 0
    for source_index, source in enumerate(group.sources):
        for record in read_records(
            source.path, source.reader_options, set(source.duplicate_members)
        ):
            if byte_count >= _BLOCK_BYTES:
                _require_unchanged(source)
                yield rows, byte_count
                rows, byte_count = [], 0
            if record.skip_reason == MALFORMED_REASON:
                # Unless `skip_broken` is set, this raises now instead of after all staging.
                list(_extract_source_documents([record], source, ReaderStats()))
            rows.append((source_index, *record))
            byte_count += len(record.payload) + _RECORD_OVERHEAD_BYTES
        _require_unchanged(source)
    yield rows, byte_count


def stage_group(group: SourceGroup, staging_directory: Path, compress: bool = True) -> list[int]:
    """Stage the records of `group` unless already done, and return each block's size in bytes."""
    records_path = _get_records_path(staging_directory, group)
    sizes_path = records_path.with_suffix(".blocks")
    if not (records_path.exists() and sizes_path.exists()):
        block_sizes = []
        ipc_options = COMPRESSED_IPC_OPTIONS if compress else None
        with (
            write_atomically(records_path) as temp_path,
            pa.ipc.new_file(temp_path, _RECORD_SCHEMA, options=ipc_options) as writer,
        ):
            for rows, byte_count in iter_record_blocks(group):
                writer.write_batch(_build_record_batch(rows))
                block_sizes.append(byte_count)
        with write_atomically(sizes_path) as temp_path:
            temp_path.write_text(json.dumps(block_sizes))
    return list(json.loads(sizes_path.read_text()))


def build_document_batch(
    block: Iterable[StagedRow], group: SourceGroup, stats: ReaderStats
) -> pa.RecordBatch:
    """Return the documents of `block` in `DOCUMENT_SCHEMA`, and update `stats`."""
    # Fill columns directly: the garbage collector would rescan a long list of documents often.
    names, texts, wrapped_flags, files, fields = columns = [list[Any]() for _ in DOCUMENT_SCHEMA]
    for source_index, rows in groupby(block, key=lambda row: row[0]):
        records = (Record(*row[1:]) for row in rows)
        for document in _extract_source_documents(records, group.sources[source_index], stats):
            names.append(document.name)
            texts.append(document.dehyphenated_text)
            wrapped_flags.append(document.is_wrapped)
            files.append(document.file)
            fields.append(document.fields or ())  # the collector does not track an empty tuple
    return pa.record_batch(columns, schema=DOCUMENT_SCHEMA)


def _extract_source_documents(
    records: Iterable[Record], source: Source, stats: ReaderStats
) -> Iterator[Document]:
    return extract_documents(records, source.path, source.name, source.reader_options, stats)


def _get_records_path(staging_directory: Path, group: SourceGroup) -> Path:
    return staging_directory / f"{group.key}.records-{_RECORD_SCHEMA_VERSION}"


def _require_unchanged(source: Source) -> None:
    if not source.fingerprint.matches(source.path):
        raise InputError(
            f"{source.path} changed while it was being read.",
            value=source.path,
            hint="Run this again.",
        )


def _build_record_batch(rows: Sequence[StagedRow]) -> pa.RecordBatch:
    columns = list(zip(*rows, strict=True)) or [()] * len(_RECORD_SCHEMA)
    return pa.record_batch([list(column) for column in columns], schema=_RECORD_SCHEMA)
