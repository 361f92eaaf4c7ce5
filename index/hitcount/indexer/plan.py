"""Plan a build: group the sources, reuse the valid shards, and attach the files' metadata."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from hitcount.errors import InputError, Message, Option, log
from hitcount.files import compute_digest
from hitcount.indexer.changes import resolve_source_changes
from hitcount.indexer.in_memory import TEXTS_DIRECTORY
from hitcount.parser import store
from hitcount.readers.file_search import FileSearchResult, build_file_labels, format_truncated_list
from hitcount.readers.fingerprint import deduplicate_sources, fingerprint_sources
from hitcount.readers.headers import normalize_column_name
from hitcount.readers.sources import ReaderOptions, Source
from hitcount.readers.staging import group_sources
from hitcount.readers.streams import get_uncompressed_name
from hitcount.storage.manifest import (
    MANIFEST_FILE,
    PARSES_DIRECTORY,
    SHARDS_DIRECTORY,
    Manifest,
    ShardEntry,
    SourceGroupEntry,
)

# The metadata table is limited because it is stored in the manifest, which every command reads.
MAX_METADATA_COLUMNS = 1000
MAX_METADATA_MEGABYTES = 100
_MAX_KEY_DIRECTORIES = 6  # before the file name, in a relative path in the metadata table


@dataclass(frozen=True)
class BuildOptions:
    """The options of one build. An option that is None or absent keeps the index's setting."""

    reader_options: Mapping[str, Any] = field(default_factory=dict)  # fields of `ReaderOptions`
    dedupe: bool | None = None
    lemma_language: str | None = None  # "" disables lemmatization
    extend: bool | None = None
    exclude_patterns: tuple[str, ...] = ()
    metadata_path: str | None = None  # "" removes the metadata


def plan_build(
    old_manifest: Manifest,
    manifest: Manifest,
    search_result: FileSearchResult,
    options: BuildOptions,
    index_directory: Path,
) -> None:
    """Fill `manifest` with source groups. A group that must be built is left without shards."""
    seen_hashes: set[str] = set()
    *updated_groups, added_sources = [
        list(deduplicate_sources(sources, seen_hashes))
        for sources in _resolve_group_sources(old_manifest, search_result, options, index_directory)
    ]
    manifest.groups = [
        SourceGroupEntry(sources=sources, key="")
        for sources in [*updated_groups, *group_sources(added_sources)]
        if sources
    ]
    indexed_paths = {source.path for source in manifest.sources}
    manifest.duplicate_files = [
        path for path in search_result.readable_files if path not in indexed_paths
    ]
    manifest.unread_files = search_result.unsupported_files + [
        source.path / name
        for source in manifest.sources
        for name, content_hash in source.member_hashes.items()
        if not content_hash
    ]
    _assign_labels(old_manifest, manifest)
    _assign_keys_and_shards(old_manifest, manifest, index_directory)

    missing_paths = [
        source.path
        for group in manifest.groups
        if not group.shards
        for source in group.sources
        if source.is_retained
    ]
    if missing_paths:
        raise InputError(
            f"missing, but must be indexed again: {format_truncated_list(missing_paths)}.",
            value=missing_paths,
            hint=Message(
                "Restore them, or add ",
                Option("extend", False),
                " to keep only the sources named now.",
            ),
        )


def _resolve_group_sources(
    old_manifest: Manifest,
    search_result: FileSearchResult,
    options: BuildOptions,
    index_directory: Path,
) -> list[list[Source]]:
    """Return the current sources of each old group, followed by one list of the added sources."""
    requested_paths = set(search_result.readable_files)
    excluded_paths = set(search_result.excluded_files)
    old_directory = old_manifest.build_directory
    relocated_sources = {
        source.path: _relocate_stored_texts(source, old_directory, index_directory)
        for source in old_manifest.sources
    }
    old_sources = [
        source
        for source in relocated_sources.values()
        if source.path in requested_paths
        or not (source.path in excluded_paths or search_result.exclude_matcher.matches(source.path))
    ]
    unrequested_paths = [
        source.path
        for source in old_sources
        if source.path not in requested_paths and source.path.is_file()
    ]
    current_sources = fingerprint_sources(
        [*search_result.readable_files, *unrequested_paths],
        ReaderOptions(**options.reader_options),
        old_sources,
    )
    current_by_path = {source.path: source for source in current_sources}
    refreshed_old_sources = [
        source if source.path in requested_paths else current_by_path.get(source.path, source)
        for source in old_sources
    ]
    index_move = None
    if old_directory and old_directory != index_directory:
        index_move = old_directory, index_directory
    manifest_path = index_directory / MANIFEST_FILE
    successors = resolve_source_changes(
        refreshed_old_sources,
        current_sources[: len(requested_paths)],
        search_result.source_matcher,
        index_move,
        manifest_path.stat().st_mtime_ns if old_manifest.groups else 0,
        options.extend,
    )

    def merge_reader_options(source: Source, template: Source | None) -> ReaderOptions:
        """Return the options of `template`, with this build's overrides for a requested file."""
        overrides = options.reader_options if source.path in requested_paths else {}
        return replace(template.reader_options if template else ReaderOptions(), **overrides)

    def update_successor(source: Source, predecessor: Source) -> Source:
        return replace(
            source,
            reader_options=merge_reader_options(source, predecessor),
            label=predecessor.label if predecessor.path.name == source.path.name else None,
            fields=predecessor.fields if options.metadata_path is None else {},
        )

    groups = [
        [
            update_successor(successor, predecessor)
            for predecessor in group.sources
            if (successor := successors.get(relocated_sources[predecessor.path].path))
        ]
        for group in old_manifest.groups
    ]

    # An added file inherits the options of an old one in its directory, or else of the last one.
    grouped_paths = {source.path for sources in groups for source in sources}
    templates_by_directory = {source.path.parent: source for source in old_manifest.sources}
    default_template = old_manifest.sources[-1] if old_manifest.sources else None
    added_sources = []
    for path in search_result.readable_files:
        if path not in grouped_paths:
            source = current_by_path[path]
            template = templates_by_directory.get(path.parent, default_template)
            reader_options = merge_reader_options(source, template)
            added_sources.append(
                replace(source, reader_options=reader_options, label=None, fields={})
            )
    return [*groups, added_sources]


def _relocate_stored_texts(
    source: Source, old_directory: Path | None, index_directory: Path
) -> Source:
    """Update the path of a `source` that is stored inside the index, and so has moved with it."""
    if (
        old_directory
        and old_directory != index_directory
        and source.path.is_relative_to(old_directory / TEXTS_DIRECTORY)
    ):
        return replace(source, path=index_directory / source.path.relative_to(old_directory))
    return source


def _assign_labels(old_manifest: Manifest, manifest: Manifest) -> None:
    """Label the sources that share a file name, without renaming documents already indexed."""
    old_name_counts = Counter(source.name for source in old_manifest.sources)
    fixed_paths = {
        source.path for source in old_manifest.sources if old_name_counts[source.name] == 1
    }
    fixed_paths |= {
        source.path for source in manifest.sources if source.is_retained or source.label
    }
    paths = [source.path for source in manifest.sources if source.path not in fixed_paths]
    reserved_labels = [source.name for source in manifest.sources if source.path in fixed_paths]
    labels = dict(zip(paths, build_file_labels(paths, reserved_labels), strict=True))
    for group in manifest.groups:
        for index, source in enumerate(group.sources):
            if labels.get(source.path, source.name) != source.name:
                group.sources[index] = replace(source, label=labels[source.path])


def _assign_keys_and_shards(
    old_manifest: Manifest, manifest: Manifest, index_directory: Path
) -> None:
    """Compute each group's key, and give it the old shards with that key if all are reusable."""
    old_shards_by_key: dict[str, list[ShardEntry]] = {}
    if old_manifest.normalization == manifest.normalization:
        old_shards_by_key = {group.key: group.shards for group in old_manifest.groups}
    previous_key = ""
    for group in manifest.groups:
        contents = [(source.content_digest, source.name) for source in group.sources]
        # With deduplication, a group's documents depend on all preceding groups.
        group.key = compute_digest(
            contents, manifest.lemma_language, manifest.dedupe and [previous_key]
        )
        previous_key = group.key
        old_shards = old_shards_by_key.get(group.key, [])
        if all(_can_reuse_shard(entry, group, index_directory) for entry in old_shards):
            group.shards = old_shards


def _can_reuse_shard(entry: ShardEntry, group: SourceGroupEntry, index_directory: Path) -> bool:
    """Return whether the shard is valid, and not an upgraded one that can be rebuilt cheaply.

    An upgraded shard lacks its records' fields. It is reused only if it has parses, which a rebuild
    would lose, or if one of its sources no longer exists.
    """
    parses_directory = index_directory / SHARDS_DIRECTORY / entry.name / PARSES_DIRECTORY
    gold_parse_paths = (
        parses_directory / block.file_name for block in entry.parses if block.is_gold
    )
    is_valid = not entry.find_corrupt_file(index_directory) and all(
        map(store.is_valid_parse_block, gold_parse_paths)
    )
    can_rebuild = not (entry.parses or any(source.is_retained for source in group.sources))
    return is_valid and not (entry.is_upgraded and can_rebuild)


def join_metadata(table: pa.Table, table_path: Path, manifest: Manifest) -> None:
    """Set each source's `fields` from `table`, joining on the column that names the most files."""
    if table.num_columns > MAX_METADATA_COLUMNS or table.nbytes > MAX_METADATA_MEGABYTES * 10**6:
        raise InputError(
            f"{table_path} has over {MAX_METADATA_COLUMNS:,} columns "
            f"or {MAX_METADATA_MEGABYTES} MB.",
            parameter="metadata",
            value=table_path,
            hint="Keep only the fields that you will select by.",
        )
    paths = [path for source in manifest.sources for path in source.files.values()]
    keys_by_path = {path: _build_join_keys(path) for path in paths}
    keys_by_column = {
        name: list(map(_normalize_join_key, table[name].to_pylist())) for name in table.column_names
    }

    def count_matched_files(column_name: str) -> int:
        column_keys = set(keys_by_column[column_name])
        return sum(not column_keys.isdisjoint(keys) for keys in keys_by_path.values())

    key_column = max(keys_by_column, key=count_matched_files, default=None)
    if key_column is None or not count_matched_files(key_column):
        raise InputError(
            f'no column of {table_path} holds the names of files, such as "{paths[0].name}".',
            parameter="metadata",
            value=table_path,
        )
    row_keys = keys_by_column[key_column]
    rows_by_key = dict(zip(row_keys, table.drop_columns(key_column).to_pylist(), strict=True))
    row_counts = Counter(row_keys)

    fields_by_path, unmatched_names = {}, []
    for path in paths:
        key = next((key for key in keys_by_path[path] if key in rows_by_key), None)
        if key is None:
            unmatched_names.append(path.name)
        elif row_counts[key] > 1:
            raise InputError(
                f'{table_path} has several rows for "{key}".',
                parameter="metadata",
                value=table_path,
                hint="Keep one for each file.",
            )
        row = rows_by_key[key] if key else {}
        fields_by_path[path] = {
            normalize_column_name(name): cell.strip() for name, cell in row.items() if cell.strip()
        }
    for group in manifest.groups:
        for index, source in enumerate(group.sources):
            fields = {member: fields_by_path[path] for member, path in source.files.items()}
            group.sources[index] = replace(source, fields=fields)
    if unmatched_names:
        log.warning(f"{table_path} has no row for {format_truncated_list(unmatched_names)}.")


def _build_join_keys(path: PurePath) -> list[str]:
    """Return the keys by which a metadata table may refer to `path`, the most specific first."""
    uncompressed_name = get_uncompressed_name(path)
    names = path.name, uncompressed_name, PurePath(uncompressed_name).stem
    directories = path.parent.parts[-_MAX_KEY_DIRECTORIES:]
    relative_paths = [
        "/".join((*directories[start:], name))
        for start in range(len(directories) + 1)
        for name in names
    ]
    return list(map(_normalize_join_key, [str(path), *relative_paths]))


def _normalize_join_key(name: str) -> str:
    posix_name = name.strip().replace("\\", "/").removeprefix("./")
    return unicodedata.normalize("NFC", posix_name.casefold())
