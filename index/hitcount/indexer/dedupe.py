"""Keep only the first copy, in source order, of each paragraph, and thus of each document.

Each partition stores its sorted paragraph hashes. Each range of hash values is then processed
independently across all partitions, so memory is bounded and the workers share no state.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash
from pydantic import TypeAdapter

from hitcount import parallel
from hitcount.arrays import BoolArray, IntArray
from hitcount.files import write_atomically
from hitcount.readers.documents import ReaderStats, split_text
from hitcount.readers.sources import SplitMode
from hitcount.readers.staging import COMPRESSED_IPC_OPTIONS, DOCUMENT_SCHEMA, StagedPartition
from hitcount.tokenizer.normalization import has_words

PARAGRAPH_HASHES_FILE = "paragraphs.npy"
HASH_BATCH_SIZE = 20_000_000
_HASH_BYTES = 8
# The other files in a partition's staging directory.
_FIRST_INDICES_FILE = "first.npy"  # for each hash, the index of its first paragraph
_DOCUMENTS_FILE = "documents"
_STATS_FILE = "tally"
_STATS_ADAPTER = TypeAdapter(ReaderStats)


def find_duplicate_paragraphs(segments: Sequence[StagedPartition | Path]) -> dict[str, IntArray]:
    """Return, by partition name, a bitset of the sorted hashes that occur in an earlier segment.

    `segments` are the new partitions and the directories of existing shards, in source order.
    """
    hash_tasks = [(segment,) for segment in segments if isinstance(segment, StagedPartition)]
    list(parallel.run_tasks(_hash_partition, hash_tasks, "Hashing"))
    hash_paths = [_get_segment_directory(segment) / PARAGRAPH_HASHES_FILE for segment in segments]
    total_bytes = sum(path.stat().st_size for path in hash_paths)
    range_count = total_bytes // (_HASH_BYTES * HASH_BATCH_SIZE) + 1
    bounds = [2**64 * index // range_count for index in range(range_count + 1)]
    tasks = [(hash_paths, bounds[index], bounds[index + 1] - 1) for index in range(range_count)]
    range_results = list(
        parallel.run_tasks(_find_duplicates_in_range, tasks, "Finding repeats", use_threads=True)
    )
    bitsets = {}
    for segment_index, segment in enumerate(segments):
        if isinstance(segment, StagedPartition):
            masks = [_unpack_bits(*result[segment_index]) for result in range_results]
            bitsets[segment.name] = np.packbits(np.concatenate(masks))
    return bitsets


def remove_duplicate_paragraphs(
    partition: StagedPartition, duplicate_bitset: IntArray, shard_directory: Path
) -> tuple[pa.Table, ReaderStats]:
    """Return the documents of `partition` without duplicate paragraphs, and their statistics.

    The remaining hashes are saved in `shard_directory`, to deduplicate later additions.
    """
    directory = _get_segment_directory(partition)
    hashes = np.load(directory / PARAGRAPH_HASHES_FILE)
    is_new = ~_unpack_bits(duplicate_bitset, len(hashes))
    np.save(shard_directory / PARAGRAPH_HASHES_FILE, hashes[is_new])
    retained_indices = set(np.load(directory / _FIRST_INDICES_FILE)[is_new].tolist())

    documents = pa.ipc.open_file(directory / _DOCUMENTS_FILE).read_all()
    stats = _STATS_ADAPTER.validate_json((directory / _STATS_FILE).read_bytes())
    texts, paragraph_offset = [], 0
    for paragraphs in _iter_document_paragraphs(documents):
        # A blank line replaces each duplicate, so that no phrase spans the removed text.
        parts = [
            paragraph if index in retained_indices else "\n"
            for index, paragraph in enumerate(paragraphs, paragraph_offset)
        ]
        paragraph_offset += len(paragraphs)
        if has_words(text := "".join(parts)):
            texts.append(text)
            stats.duplicate_paragraph_count += parts.count("\n")
        else:
            texts.append("")
            stats.skip_counts["duplicate"] += 1
    documents = documents.set_column(1, "text", pa.array(texts, pa.large_string()))
    return documents.filter(pa.array(map(bool, texts), pa.bool_())), stats


def _get_segment_directory(segment: StagedPartition | Path) -> Path:
    if isinstance(segment, StagedPartition):
        return segment.staging_directory / segment.name
    return segment


def _iter_document_paragraphs(documents: pa.Table) -> Iterator[list[str]]:
    for batch in documents.to_batches():
        texts, wrapped_flags = batch["text"].to_pylist(), batch["wrapped"].to_pylist()
        for text, is_wrapped in zip(texts, wrapped_flags, strict=True):
            yield split_text(text, SplitMode.PARAGRAPH, is_wrapped)


def _hash_partition(partition: StagedPartition) -> None:
    """Stage the parsed documents of `partition` and their paragraph hashes, unless already done."""
    directory = _get_segment_directory(partition)
    if directory.exists():
        return
    stats = ReaderStats()
    documents = pa.Table.from_batches(partition.iter_document_batches(stats), DOCUMENT_SCHEMA)
    hashes = np.fromiter(
        (
            xxhash.xxh3_64_intdigest(b" ".join(paragraph.encode().split()))
            for paragraphs in _iter_document_paragraphs(documents)
            for paragraph in paragraphs
        ),
        np.uint64,
    )
    distinct_hashes, first_indices = np.unique(hashes, return_index=True)
    with write_atomically(directory) as temp_directory:
        temp_directory.mkdir()
        np.save(temp_directory / PARAGRAPH_HASHES_FILE, distinct_hashes)
        np.save(temp_directory / _FIRST_INDICES_FILE, first_indices)
        (temp_directory / _STATS_FILE).write_bytes(_STATS_ADAPTER.dump_json(stats))
        with pa.ipc.new_file(
            temp_directory / _DOCUMENTS_FILE, documents.schema, options=COMPRESSED_IPC_OPTIONS
        ) as writer:
            writer.write_table(documents)


def _find_duplicates_in_range(
    hash_paths: Sequence[Path], min_hash: int, max_hash: int
) -> list[tuple[IntArray, int]]:
    """Return, per file, the duplicate bitset and the count of its hashes in the inclusive range."""
    hash_slices = []
    for path in hash_paths:
        hashes = np.load(path, mmap_mode="r")
        start = hashes.searchsorted(np.uint64(min_hash))
        stop = hashes.searchsorted(np.uint64(max_hash), "right")
        hash_slices.append(np.array(hashes[start:stop]))
    all_hashes = np.concatenate(hash_slices)
    is_duplicate = np.ones(len(all_hashes), bool)
    is_duplicate[np.unique(all_hashes, return_index=True)[1]] = False
    slice_ends = np.cumsum([len(hash_slice) for hash_slice in hash_slices])
    return [(np.packbits(mask), len(mask)) for mask in np.split(is_duplicate, slice_ends[:-1])]


def _unpack_bits(bitset: IntArray, bit_count: int) -> BoolArray:
    return np.unpackbits(bitset, count=bit_count).astype(bool)
