"""Divide a build into balanced shards, and write each shard and the manifest atomically."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hitcount import parallel
from hitcount.files import FileFingerprint, compute_digest, remove_path, write_atomically
from hitcount.readers.documents import ReaderStats
from hitcount.readers.staging import StagedPartition
from hitcount.storage import shard, writer
from hitcount.storage.manifest import (
    FORMAT_VERSION,
    SHARDS_DIRECTORY,
    Manifest,
    ShardEntry,
    SourceGroupEntry,
)
from hitcount.tokenizer.normalization import WORD_RULES_VERSION, NormalizationOptions

# Batches of documents, and statistics that are complete once the batches have been consumed.
type ShardInput = tuple[Iterable[pa.RecordBatch], ReaderStats]

MIN_SHARD_BYTES = 24_000_000  # below this, starting a worker costs more than it saves
MAX_SHARD_BYTES = 140_000_000  # larger shards search faster; this keeps a worker under 1.5 GB
_MAX_LOAD_IMBALANCE = 1.15  # below this ratio to the mean load, staging costs more than it saves
_SHARD_ENTRY_FILE = "shard.json"  # lets an interrupted build skip the shards that it finished


def is_load_balanced(groups: list[SourceGroupEntry]) -> bool:
    """Return whether `groups` load the workers evenly without any group being divided."""
    loads = [
        sum(map(sum_source_bytes, worker_groups))
        for worker_groups in parallel.partition_by_size(groups, sum_source_bytes)
    ]
    mean_load = sum(loads) / parallel.get_worker_count()
    return max(loads, default=0) <= mean_load * _MAX_LOAD_IMBALANCE


def sum_source_bytes(group: SourceGroupEntry) -> int:
    """Return the total size on disk of the sources in `group`."""
    return sum(source.fingerprint.size for source in group.sources)


def partition_staged_groups(
    staged_groups: list[tuple[SourceGroupEntry, list[int]]], staging_directory: Path
) -> list[StagedPartition]:
    """Divide groups, each paired with its block sizes, into partitions that balance the workers."""
    total_bytes = sum(sum(block_sizes) for _, block_sizes in staged_groups)
    worker_count = parallel.get_worker_count()
    target_count = math.ceil(total_bytes / MAX_SHARD_BYTES / worker_count) * worker_count
    target_bytes = max(total_bytes / max(target_count, 1), MIN_SHARD_BYTES)
    partitions = []
    for group, block_sizes in staged_groups:
        block_ends = np.cumsum(block_sizes)
        group_bytes, block_count = block_ends[-1], len(block_sizes)
        partition_count = max(
            math.ceil(group_bytes / MAX_SHARD_BYTES), round(group_bytes / target_bytes), 1
        )
        # Partitions of the target size leave a short one, which pairs with another group's.
        partition_bytes = max(target_bytes, group_bytes / partition_count)
        split_offsets = np.arange(1, partition_count) * partition_bytes
        split_indices = np.minimum(np.searchsorted(block_ends, split_offsets) + 1, block_count)
        for start, stop in pairwise(sorted({0, *split_indices.tolist(), block_count})):
            byte_count = sum(block_sizes[start:stop])
            partitions.append(
                StagedPartition(group, range(start, stop), byte_count, staging_directory)
            )
    return partitions


def build_shard_if_missing(
    index_directory: Path,
    name: str,
    normalization: NormalizationOptions,
    prepare_documents: Callable[[Path], ShardInput],
    is_upgraded: bool = False,
) -> ShardEntry:
    """Return the entry of the shard `name`, building the shard unless a valid one exists.

    `prepare_documents` is called only to build, and may add files to the directory it receives.
    """
    version_digest = compute_digest(FORMAT_VERSION, WORD_RULES_VERSION, normalization)[:6]
    shard_directory = index_directory / SHARDS_DIRECTORY / f"{name}-{version_digest}"
    if entry := _read_valid_entry(shard_directory, index_directory):
        return entry
    remove_path(shard_directory)
    with write_atomically(shard_directory) as temp_directory:
        temp_directory.mkdir()
        documents, stats = prepare_documents(temp_directory)
        entry_fields: dict[str, Any] = writer.write_shard(temp_directory, documents, normalization)
        entry = ShardEntry(
            name=shard_directory.name,
            stats=stats,
            file_fingerprints=_fingerprint_files(temp_directory, {}),
            is_upgraded=is_upgraded,
            **entry_fields,
        )
        (temp_directory / _SHARD_ENTRY_FILE).write_text(entry.model_dump_json(), "utf-8")
    return _read_valid_entry(shard_directory, index_directory) or entry


def commit_manifest(manifest: Manifest, index_directory: Path) -> None:
    """Make `manifest` visible to readers, and delete the shards that it does not list."""
    shards_directory = index_directory / SHARDS_DIRECTORY
    for entry in manifest.shards:
        entry.file_fingerprints = _fingerprint_files(
            shards_directory / entry.name, entry.file_fingerprints
        )
    manifest.write(index_directory)
    shard_names = {entry.name for entry in manifest.shards}
    for directory in list(shards_directory.iterdir()):
        if directory.name not in shard_names:
            remove_path(directory)
            shard.close_all_shards()


def _read_valid_entry(shard_directory: Path, index_directory: Path) -> ShardEntry | None:
    """Return the entry stored in `shard_directory`, or None if the shard is missing or corrupt."""
    try:
        entry = ShardEntry.model_validate_json((shard_directory / _SHARD_ENTRY_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return None if entry.find_corrupt_file(index_directory) else entry


def _fingerprint_files(
    directory: Path, previous: dict[str, FileFingerprint]
) -> dict[str, FileFingerprint]:
    """Refresh the `previous` fingerprints or, without any, fingerprint all of `directory`."""
    names = previous or [
        path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()
    ]
    return {
        name: FileFingerprint.from_path(directory / name, previous.get(name))
        for name in sorted(names)
    }
