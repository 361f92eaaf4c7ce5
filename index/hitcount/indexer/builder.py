"""Build, resume or extend an index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from hitcount import parallel
from hitcount.arrays import IntArray
from hitcount.errors import InputEncodingError, InputError, join_sentences
from hitcount.files import acquire_write_lock, remove_path, remove_temp_paths
from hitcount.indexer import dedupe, in_memory, plan, shard_builder, upgrade
from hitcount.indexer.plan import BuildOptions
from hitcount.indexer.shard_builder import ShardInput
from hitcount.parser.treebank_import import import_treebank_parses
from hitcount.readers import staging, streams
from hitcount.readers.documents import ReaderStats
from hitcount.readers.file_search import find_files, format_truncated_list, to_absolute_path
from hitcount.readers.sources import INDEX_MARKER_FILE, FileFormat, get_format_by_suffix
from hitcount.storage.manifest import (
    CACHE_DIRECTORY,
    MANIFEST_FILE,
    SHARDS_DIRECTORY,
    Manifest,
    ShardEntry,
    SourceGroupEntry,
)
from hitcount.tokenizer.normalization import NormalizationOptions

_STAGING_DIRECTORY = "staging"
_MAX_THREADS = 4
# Source sizes from which worker processes repay their start-up: if threads scale badly, and always.
_CONTENDED_PROCESS_THRESHOLD_BYTES = 16_000_000
_PROCESS_THRESHOLD_BYTES = 500_000_000
_BINARY_FORMATS = (FileFormat.ARCHIVE, FileFormat.PARQUET, FileFormat.WARC)


def build_index(
    sources: list[str] | pa.RecordBatchReader,
    index_directory: Path,
    options: BuildOptions,
    is_non_corpus_file: Callable[[Path, set[str]], bool],
    read_metadata: Callable[[Path, str | None], pa.Table],
) -> None:
    """Update the index to contain `sources` (paths or texts), rebuilding only what has changed.

    `is_non_corpus_file(path, text_fields)` excludes files such as phrase lists and results.
    `read_metadata(path, encoding)` returns a table of strings.
    """
    index_directory = index_directory.resolve()
    if options.lemma_language:
        from hitcount.tokenizer.lemmas import resolve_lemma_language  # simplemma is slow to import

        resolve_lemma_language(options.lemma_language)
    if isinstance(sources, list) and not index_directory.exists():
        find_files(sources, options.exclude_patterns)  # reject a typo before creating the directory
    with _lock_index_directory(index_directory):
        old_manifest = Manifest()
        if (index_directory / MANIFEST_FILE).exists():
            old_manifest = upgrade.upgrade_shards(Manifest.read(index_directory), index_directory)
        if not isinstance(sources, list):
            sources = [str(in_memory.store_texts(sources, index_directory))]
        manifest = _plan_manifest(
            sources, old_manifest, index_directory, options, is_non_corpus_file, read_metadata
        )

        pending_groups = [group for group in manifest.groups if not group.shards]
        with _report_non_utf8_files(manifest):
            _build_groups(manifest, pending_groups, index_directory)
        import_treebank_parses(pending_groups, index_directory)
        if not manifest.document_count:
            raise _build_empty_corpus_error(sources, manifest)

        shard_builder.commit_manifest(manifest, index_directory)
        remove_path(index_directory / _STAGING_DIRECTORY)
        in_memory.remove_unused_texts((source.path for source in manifest.sources), index_directory)
        if manifest.fingerprint != old_manifest.fingerprint:
            remove_path(index_directory / CACHE_DIRECTORY)


def _plan_manifest(
    source_names: list[str],
    old_manifest: Manifest,
    index_directory: Path,
    options: BuildOptions,
    is_non_corpus_file: Callable[[Path, set[str]], bool],
    read_metadata: Callable[[Path, str | None], pa.Table],
) -> Manifest:
    """Return the new manifest, in which the groups that must be built have no shards."""
    if options.metadata_path is None:
        metadata_path = old_manifest.metadata_path
    else:
        metadata_path = to_absolute_path(options.metadata_path) if options.metadata_path else None
    old_text_fields = [source.reader_options.text_field for source in old_manifest.sources]
    text_fields = set(filter(None, [options.reader_options.get("text_field"), *old_text_fields]))
    search_result = find_files(
        source_names,
        options.exclude_patterns,
        lambda path: path == metadata_path or is_non_corpus_file(path, text_fields),
        old_manifest.exclude_patterns,
    )
    lemma_language = old_manifest.lemma_language
    if options.lemma_language is not None:
        lemma_language = options.lemma_language or None
    manifest = Manifest(
        dedupe=old_manifest.dedupe if options.dedupe is None else options.dedupe,
        lemma_language=lemma_language,
        build_directory=index_directory,
        exclude_patterns=search_result.exclude_matcher.patterns,
        metadata_path=metadata_path,
        parser=old_manifest.parser,
    )
    plan.plan_build(old_manifest, manifest, search_result, options, index_directory)
    if metadata_path and (options.metadata_path or metadata_path.exists()):
        encodings = (source.reader_options.encoding for source in manifest.sources)
        metadata_table = read_metadata(metadata_path, next(filter(None, encodings), None))
        plan.join_metadata(metadata_table, metadata_path, manifest)
    search_result.unsupported_files = manifest.unread_files  # includes archive members
    search_result.warn_unread_files()
    return manifest


def _build_empty_corpus_error(source_names: list[str], manifest: Manifest) -> InputError:
    reasons = ", ".join(f"{count} {reason}" for reason, count in manifest.skip_counts.items())
    return InputError(
        f"no text to index in {format_truncated_list(source_names)} (skipped: {reasons or 0}).",
        value=source_names,
    )


@contextmanager
def _report_non_utf8_files(manifest: Manifest) -> Iterator[None]:
    """Extend the hint of an encoding error with the non-UTF-8 sources, if there are several."""
    try:
        yield
    except InputEncodingError as error:
        paths = [
            source.path
            for source in manifest.sources
            if not source.is_retained
            and get_format_by_suffix(source.path) not in _BINARY_FORMATS
            and streams.is_utf8_file(source.path) is False
        ]
        if len(paths) > 1:
            path_list = format_truncated_list(paths, 10)
            error.hint = join_sentences(error.hint, f"Not in UTF-8: {path_list}.")
        raise


@contextmanager
def _lock_index_directory(directory: Path) -> Iterator[None]:
    """Create and lock `directory`, and clear temporary files. Reject one with other content."""
    if directory.exists() and not (directory / INDEX_MARKER_FILE).exists():
        if (directory / MANIFEST_FILE).exists():
            Manifest.read(directory)  # raises for another program's manifest
        elif directory.is_file() or any(
            not path.name.startswith(".") for path in directory.iterdir()
        ):
            raise InputError(
                f"{directory} exists and is not an index.",
                parameter="index",
                value=directory,
                hint="Choose a new or empty directory.",
            )
    directory.mkdir(parents=True, exist_ok=True)
    (directory / INDEX_MARKER_FILE).touch()
    with acquire_write_lock(directory):
        for path in (directory, directory / SHARDS_DIRECTORY, directory / _STAGING_DIRECTORY):
            path.mkdir(exist_ok=True)
            remove_temp_paths(path)
        yield


def _build_groups(
    manifest: Manifest, groups: list[SourceGroupEntry], index_directory: Path
) -> None:
    """Build the shards of `groups`, staging them only to deduplicate or to balance the load."""
    use_threads = _should_use_threads(groups)
    if manifest.dedupe or not shard_builder.is_load_balanced(groups):
        _build_staged_groups(manifest, groups, index_directory, use_threads)
        return
    groups.sort(key=shard_builder.sum_source_bytes, reverse=True)
    normalization = manifest.normalization
    tasks = [(group, index_directory, normalization) for group in groups]
    results = parallel.run_tasks(_build_group_shards, tasks, "Indexing", use_threads=use_threads)
    for group, entries in zip(groups, results, strict=True):
        group.shards = entries


def _build_staged_groups(
    manifest: Manifest, groups: list[SourceGroupEntry], index_directory: Path, use_threads: bool
) -> None:
    """Stage `groups` on disk, partition them among the workers, and build a shard per partition."""
    staging_directory = index_directory / _STAGING_DIRECTORY
    # Compression costs 5% of the time, and a build small enough for threads has the disk space.
    compress = not use_threads
    staging_tasks = [(group, staging_directory, compress) for group in groups]
    block_sizes = parallel.run_tasks(
        staging.stage_group, staging_tasks, "Reading", use_threads=use_threads
    )
    partitions = shard_builder.partition_staged_groups(
        list(zip(groups, block_sizes, strict=True)), staging_directory
    )
    partitions_by_key = {
        group.key: list(group_partitions)
        for group, group_partitions in groupby(partitions, lambda partition: partition.group)
    }

    duplicate_bitsets: dict[str, IntArray] = {}
    if manifest.dedupe and partitions:
        shards_directory = index_directory / SHARDS_DIRECTORY
        segments: list[staging.StagedPartition | Path] = []
        for group in manifest.groups:
            shard_directories = [shards_directory / entry.name for entry in group.shards]
            segments += partitions_by_key.get(group.key) or shard_directories
        duplicate_bitsets = dedupe.find_duplicate_paragraphs(segments)

    largest_first = sorted(partitions, key=lambda partition: -partition.byte_count)
    normalization = manifest.normalization
    tasks = [
        (partition, index_directory, normalization, duplicate_bitsets.get(partition.name))
        for partition in largest_first
    ]
    entries = parallel.run_tasks(_build_partition_shard, tasks, "Indexing", use_threads=use_threads)
    entries_by_name = {
        partition.name: entry for partition, entry in zip(largest_first, entries, strict=True)
    }
    for group in groups:
        group.shards = [
            entries_by_name[partition.name] for partition in partitions_by_key[group.key]
        ]


def _should_use_threads(groups: list[SourceGroupEntry]) -> bool:
    """Return whether threads will build `groups` faster than processes.

    Threads share one JVM and its warm-up, but the GIL serializes the fifth of a build that runs in
    Python, and all language identification.
    """
    byte_count = sum(map(shard_builder.sum_source_bytes, groups))
    has_language_filter = any(
        source.reader_options.language for group in groups for source in group.sources
    )
    if parallel.get_worker_count() > _MAX_THREADS or has_language_filter:
        return byte_count < _CONTENDED_PROCESS_THRESHOLD_BYTES
    return byte_count < _PROCESS_THRESHOLD_BYTES


def _build_group_shards(
    group: SourceGroupEntry, index_directory: Path, normalization: NormalizationOptions
) -> list[ShardEntry]:
    """Read `group` sequentially, starting a new shard whenever one is full."""
    total_bytes = 0

    def assign_shard_number(block: staging.RecordBlock) -> int:
        nonlocal total_bytes
        total_bytes += block[1]
        return total_bytes // shard_builder.MAX_SHARD_BYTES

    def prepare_documents(
        blocks: Iterable[staging.RecordBlock], shard_directory: Path
    ) -> ShardInput:
        stats = ReaderStats()
        return (staging.build_document_batch(rows, group, stats) for rows, _ in blocks), stats

    return [
        shard_builder.build_shard_if_missing(
            index_directory,
            f"{group.key}-{shard_number}",
            normalization,
            partial(prepare_documents, blocks),
        )
        for shard_number, blocks in groupby(staging.iter_record_blocks(group), assign_shard_number)
    ]


def _build_partition_shard(
    partition: staging.StagedPartition,
    index_directory: Path,
    normalization: NormalizationOptions,
    duplicate_bitset: IntArray | None,
) -> ShardEntry:
    def prepare_documents(shard_directory: Path) -> ShardInput:
        if duplicate_bitset is None:
            stats = ReaderStats()
            return partition.iter_document_batches(stats), stats
        documents, stats = dedupe.remove_duplicate_paragraphs(
            partition, duplicate_bitset, shard_directory
        )
        return documents.to_batches(), stats

    return shard_builder.build_shard_if_missing(
        index_directory, partition.name, normalization, prepare_documents
    )
