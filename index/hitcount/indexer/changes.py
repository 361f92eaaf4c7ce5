"""Detect which indexed sources were edited, moved, renamed, archived, copied or deleted."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from hitcount.errors import InputError, Message, Option, log
from hitcount.readers.file_search import PathMatcher, format_truncated_list
from hitcount.readers.fingerprint import get_content_hashes, is_appended_version
from hitcount.readers.sources import Source
from hitcount.readers.streams import get_uncompressed_name

type DirectoryMove = tuple[Path, Path]  # old path, new path

_MIN_SHARED_SENTENCES = 2  # in their sketches, for two files to be possible versions of one text
_MAX_CANDIDATES = 20  # per lookup key, since the pages of one site share most names and sentences
_AMBIGUITY_HINT = Message(
    "Add ",
    Option("extend", False),
    " to keep only the sources named now, or ",
    Option("extend", True),
    " to keep the earlier ones too.",
)


def resolve_source_changes(
    old_sources: list[Source],
    requested_sources: list[Source],
    source_matcher: PathMatcher,
    index_move: DirectoryMove | None,
    last_build_ns: int,
    extend: bool | None,
) -> dict[Path, Source | None]:
    """Map the path of each old source to its successor, or to None if it leaves the index.

    An old source that no requested one succeeds is kept if `extend` is True and dropped if it is
    False. If it is None, the source is kept unless a requested file may have replaced it. Only the
    user can decide that, so `InputError` is raised.
    """
    detector = _ChangeDetector(old_sources, requested_sources, source_matcher, last_build_ns)
    detector.match_files()
    detector.match_directories(index_move)
    successors, missing_paths = detector.successors, detector.missing_paths
    unresolved_sources = detector.get_unresolved_sources()
    if extend is False:
        return successors | dict.fromkeys(source.path for source in unresolved_sources)
    if extend is None:
        if ambiguity := next(detector.iter_ambiguities(), None):
            raise InputError(f"{ambiguity}.", parameter="extend", hint=_AMBIGUITY_HINT)
        newly_missing_paths = [
            source.path
            for source in unresolved_sources
            if source.path in missing_paths and not source.is_retained
        ]
        if newly_missing_paths:
            problem = f"Missing, but still counted: {format_truncated_list(newly_missing_paths)}."
            log.warning(Message(problem, " To drop them, add ", Option("extend", False), "."))
    for source in unresolved_sources:
        successors[source.path] = replace(source, is_retained=source.path in missing_paths)
    return successors


class _ChangeDetector:
    """Matches old sources to the requested files that succeed them.

    Attributes:
        successors: By old path, the source that replaces it, or None if it is dropped.
        missing_paths: The old paths that no longer exist.
    """

    def __init__(
        self,
        old_sources: list[Source],
        requested_sources: list[Source],
        source_matcher: PathMatcher,
        last_build_ns: int,
    ) -> None:
        self._old_sources = old_sources
        self._source_matcher = source_matcher
        self._last_build_ns = last_build_ns
        self._requested = {source.path: source for source in requested_sources}
        self._requested_hashes = _collect_content_hashes(requested_sources)
        self.successors: dict[Path, Source | None] = {
            source.path: self._requested[source.path]
            for source in old_sources
            if source.path in self._requested
        }
        unresolved_sources = self.get_unresolved_sources()
        self.missing_paths = {
            source.path for source in unresolved_sources if not source.path.exists()
        }
        # The requested files that succeed no old source yet, and an inverted index of them.
        self._unmatched = {
            path: source for path, source in self._requested.items() if path not in self.successors
        }
        self._sources_by_key: dict[object, list[Source]] = defaultdict(list)
        if unresolved_sources:
            for source in self._unmatched.values():
                identity_keys = _get_identity_keys(source, is_missing=True)
                for key in (*identity_keys, *_get_file_names(source), *_get_sketch_hashes(source)):
                    self._sources_by_key[key].append(source)
        self._move_counts = Counter[DirectoryMove]()
        self._directory_ambiguities: list[str] = []

    def get_unresolved_sources(self) -> list[Source]:
        """Return the old sources that have no entry in `successors` yet."""
        return [source for source in self._old_sources if source.path not in self.successors]

    def match_files(self) -> None:
        """Resolve the sources that were renamed, copied, archived, appended to or deleted."""
        for source in self.get_unresolved_sources():
            identity_keys = _get_identity_keys(source, source.path in self.missing_paths)
            successor = next(self._iter_candidates(identity_keys), None)
            if successor or self._requested_hashes.issuperset(get_content_hashes(source)):
                self._set_successor(source, successor)
        for source in self.get_unresolved_sources():
            if source.path in self.missing_paths:
                successor = self._find_appended_version(source)
                if successor or self._source_matcher.matches(source.path):
                    self._set_successor(source, successor)

    def match_directories(self, index_move: DirectoryMove | None) -> None:
        """Resolve the sources in directories that moved with half of their files, or the index."""
        if not self.get_unresolved_sources():
            return
        file_counts = Counter(
            directory for source in self._old_sources for directory in source.path.parents
        )
        # Reversed, so that each directory maps to its most frequent move.
        moves = {move[0]: move for move, _ in reversed(self._move_counts.most_common())}
        project_move = index_move and _find_outermost_move(*index_move)
        if project_move and any(
            _apply_move(source.path, project_move) in self._requested
            for source in self._old_sources
        ):
            moves[project_move[0]] = project_move

        for source in self.get_unresolved_sources():
            move = next((moves[parent] for parent in source.path.parents if parent in moves), None)
            if not move:
                continue
            old_directory, new_directory = move
            new_path = _apply_move(source.path, move)
            is_missing = source.path in self.missing_paths
            is_requested = bool(new_path and self._source_matcher.matches(new_path))
            has_majority = 2 * self._move_counts[move] >= file_counts[old_directory]
            is_certain = move == project_move or (
                is_missing and has_majority and not old_directory.exists()
            )
            if new_path and is_requested and is_certain:
                self._set_successor(source, self._unmatched.get(new_path))
            elif has_majority or (is_missing and is_requested):
                self._directory_ambiguities.append(
                    _describe_possible_version(new_directory, old_directory)
                )

    def iter_ambiguities(self) -> Iterator[str]:
        """Yield a description of each change that only the user can resolve."""
        yield from self._directory_ambiguities
        old_hashes = _collect_content_hashes(self._old_sources)
        deleted_paths = []
        for source in self.get_unresolved_sources():
            is_missing = source.path in self.missing_paths
            is_partly_requested = not self._requested_hashes.isdisjoint(get_content_hashes(source))
            similar_sources = self._find_similar_sources(source)
            possible_versions = [
                candidate
                for candidate in self._iter_candidates(_get_file_names(source))
                if is_missing
                or is_partly_requested
                or candidate in similar_sources
                or (
                    candidate.member_hashes
                    and not old_hashes.isdisjoint(get_content_hashes(candidate))
                )
            ]
            if is_missing:
                possible_versions += similar_sources
            elif appended_version := self._find_appended_version(source):
                possible_versions.append(appended_version)
            for version in possible_versions:
                yield _describe_possible_version(version.path, source.path)
            if is_missing and not source.is_retained:
                deleted_paths.append(source.path)
        # A request that includes old sources may be meant as the full list, as dir/*.txt is.
        if deleted_paths and (
            any(self.successors.values()) or not old_hashes.isdisjoint(self._requested_hashes)
        ):
            yield f"indexed earlier, but missing now: {format_truncated_list(deleted_paths)}"

    def _set_successor(self, source: Source, successor: Source | None) -> None:
        self.successors[source.path] = successor
        if successor:
            del self._unmatched[successor.path]
            if get_uncompressed_name(source.path) == get_uncompressed_name(successor.path):
                move = _find_outermost_move(source.path.parent, successor.path.parent)
                self._move_counts[move] += 1

    def _iter_candidates(self, keys: Iterable[object]) -> Iterator[Source]:
        """Yield the unmatched files that have each of `keys`, once per key."""
        for key in keys:
            for source in self._sources_by_key.get(key, [])[:_MAX_CANDIDATES]:
                if source.path in self._unmatched:
                    yield source

    def _find_similar_sources(self, source: Source) -> list[Source]:
        """Return the unmatched files whose sketch overlaps that of `source`."""
        sketch_hashes = _get_sketch_hashes(source)
        overlaps = Counter(candidate.path for candidate in self._iter_candidates(sketch_hashes))
        min_overlap = min(_MIN_SHARED_SENTENCES, len(sketch_hashes))
        return [self._unmatched[path] for path, count in overlaps.items() if count >= min_overlap]

    def _find_appended_version(self, source: Source) -> Source | None:
        """Return an unmatched file that starts with the content of `source`, if there is one."""
        candidates = [
            *self._iter_candidates(_get_file_names(source)),
            *self._find_similar_sources(source),
        ]
        if len(self._unmatched) <= _MAX_CANDIDATES and source.path in self.missing_paths:
            for candidate in self._unmatched.values():
                _, changed_ns = candidate.fingerprint.times
                if changed_ns > self._last_build_ns:
                    candidates.append(candidate)
        for candidate in candidates:
            if is_appended_version(candidate.path, source):
                return candidate
        return None


def _describe_possible_version(new_path: Path, old_path: Path) -> str:
    return f"{new_path} may be a new version of {old_path}, which is indexed"


def _collect_content_hashes(sources: Iterable[Source]) -> set[str]:
    return {content_hash for source in sources for content_hash in get_content_hashes(source)}


def _get_identity_keys(source: Source, is_missing: bool) -> list[object]:
    """Return keys that prove two files to be one source. Two more apply if the old `is_missing`."""
    name, checksum = get_uncompressed_name(source.path), source.fingerprint.sha256
    keys: list[object] = [
        tuple(get_content_hashes(source)),
        (checksum, name),
        Path(os.path.realpath(source.path)),
    ]
    if is_missing:
        keys += [checksum, (source.path.parent, name)]
    return keys


def _get_file_names(source: Source) -> list[str]:
    """Return the uncompressed names of the file and of its readable archive members."""
    members = (
        PurePath(name) for name, content_hash in source.member_hashes.items() if content_hash
    )
    return list(map(get_uncompressed_name, [source.path, *members]))


def _get_sketch_hashes(source: Source) -> list[str]:
    return source.minhash_sketch.split()


def _find_outermost_move(old_path: Path, new_path: Path) -> DirectoryMove:
    """Return the outermost directory move that takes `old_path` to `new_path`."""
    while old_path.name and old_path.name == new_path.name:
        old_path, new_path = old_path.parent, new_path.parent
    return old_path, new_path


def _apply_move(path: Path, move: DirectoryMove) -> Path | None:
    """Return where `move` takes `path`, or None if `path` is outside the moved directory."""
    old_directory, new_directory = move
    if not path.is_relative_to(old_directory):
        return None
    return new_directory / path.relative_to(old_directory)
