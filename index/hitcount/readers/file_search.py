"""Expand files, directories and globs into readable files, and report those that are skipped."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from hitcount.errors import InputError, InputTypeError, log
from hitcount.readers.sources import (
    FORMATS_BY_SUFFIX,
    INDEX_MARKER_FILE,
    PathLike,
    get_format_by_suffix,
)
from hitcount.readers.streams import format_file_name, get_uncompressed_suffix

# With set -C, the shell does not overwrite an existing FILE.txt.
_CONVERSION = "as with: (set -C; {} > FILE.txt)"
_CONVERSION_HINTS = {
    ".wat": "a WAT file holds metadata and no text. Use the crawl's WET or WARC files",
    ".paths": "this is a list of a crawl's files. Name the crawl in a config to download them",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save this workbook as CSV UTF-8 to read its text"),
    ".pdf": f"convert a PDF to plain text first, {_CONVERSION.format('pdftotext FILE.pdf -')}",
    ".doc": f"save a Word file as plain text first, {_CONVERSION.format('antiword FILE.doc')}",
    **{
        suffix: "save it as plain text first, "
        + _CONVERSION.format(f"pandoc FILE{suffix} -t plain")
        for suffix in (".docx", ".odt", ".rtf", ".epub")
    },
}
_GLOB_CHARACTER = re.compile(r"[*?[]")


class PathMatcher:
    """Tests whether any of several files, directories and globs covers a path, existing or not.

    A pattern without a directory matches files in any directory.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(dict.fromkeys(patterns))
        self._literal_paths = set(map(Path, self.patterns))
        self._globs = [
            path
            for path in self._literal_paths
            if not path.is_absolute() or (_GLOB_CHARACTER.search(str(path)) and not path.exists())
        ]

    def matches(self, path: Path) -> bool:
        """Return whether a pattern matches `path`, or an absolute pattern one of its parents."""
        if not self.patterns:
            return False
        path_and_parents = (path, *path.parents)
        if not self._literal_paths.isdisjoint(path_and_parents):
            return True
        for pattern in self._globs:
            candidates = path_and_parents if pattern.is_absolute() else (path,)
            if any(candidate.match(str(pattern)) for candidate in candidates):
                return True
            if "**" in pattern.parts and _matches_recursive_glob(path, pattern):
                return True
        return False


@dataclass
class FileSearchResult:
    """The files that `find_files` found, and the patterns that it applied."""

    source_matcher: PathMatcher
    exclude_matcher: PathMatcher
    readable_files: list[Path] = field(default_factory=list)  # in order, without duplicates
    unsupported_files: list[Path] = field(default_factory=list)
    excluded_files: list[Path] = field(default_factory=list)  # by a pattern, or as not corpus text

    def warn_unread_files(self) -> None:
        """Log a warning for the unsupported files, and another for the excluded files."""
        warn_unsupported_files(self.unsupported_files)
        if self.excluded_files:
            log.warning(_describe_exclusion(format_truncated_list(self.excluded_files)))


def find_files(
    sources: PathLike | Iterable[PathLike],
    exclude_patterns: Iterable[PathLike] = (),
    is_non_corpus_file: Callable[[Path], bool] = lambda path: False,
    previous_exclude_patterns: Iterable[str] = (),
) -> FileSearchResult:
    """Find the files in `sources`, or raise `InputError` if none is readable.

    A file is explicit if `sources` names it and no other file in its directory, which rules out a
    shell's glob expansion. It overrides `is_non_corpus_file` and `previous_exclude_patterns`.
    """
    names = normalize_source_names(sources)
    exclude_names = normalize_source_names(exclude_patterns)
    file_paths = {name: to_absolute_path(name) for name in names if os.path.isfile(name)}
    sibling_counts = Counter(path.parent for path in set(file_paths.values()))
    explicit_files = {path for path in file_paths.values() if sibling_counts[path.parent] == 1}
    source_matcher = PathMatcher(
        str(file_paths.get(name) or to_absolute_path(name)) for name in names
    )
    exclude_matcher = _build_exclude_matcher(
        exclude_names, previous_exclude_patterns, explicit_files
    )
    for name, path in file_paths.items():
        if path in explicit_files and not (
            get_format_by_suffix(path) or exclude_matcher.matches(path)
        ):
            raise InputError(f"{format_file_name(name)}: {_get_format_hint(path)}.", value=name)

    result = FileSearchResult(source_matcher, exclude_matcher)
    paths_by_inode: dict[tuple[int, int], Path] = {}
    for path in dict.fromkeys(path for name in names for path in _expand_source(name)):
        if exclude_matcher.matches(path):
            result.excluded_files.append(path)
        elif not (get_format_by_suffix(path) and path.is_file()):
            result.unsupported_files.append(path)
        elif path not in explicit_files and is_non_corpus_file(path):
            result.excluded_files.append(path)
        else:
            status = path.stat()
            inode = status.st_dev, status.st_ino or id(path)
            first_path = paths_by_inode.setdefault(inode, path)
            # Among the links to one file, prefer a name whose extension gives the format.
            if not get_uncompressed_suffix(first_path) and get_uncompressed_suffix(path):
                paths_by_inode[inode] = path
    result.readable_files = list(paths_by_inode.values())
    if not result.readable_files:
        raise _build_no_files_error(names, result)
    return result


def normalize_source_names(sources: PathLike | Iterable[PathLike]) -> list[str]:
    """Return one path or several as a list of strings, with `~` expanded."""
    source_list = (
        list(sources) if isinstance(sources, Iterable) and type(sources) is not str else [sources]
    )
    for source in source_list:
        if not isinstance(source, str | os.PathLike):
            raise InputTypeError(
                f"expected the name of a file or directory, not a {type(source).__name__}."
            )
    return [os.path.expanduser(source) for source in source_list]


def to_absolute_path(name: PathLike) -> Path:
    """Resolve `name`, except for a symlink to a file, whose own suffix determines the format."""
    path = Path(name)
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def is_hidden_name(name: str) -> bool:
    """Return whether `name` is a dotfile or the resource directory of a macOS zip."""
    return name.startswith((".", "__MACOSX"))


def build_file_labels(paths: Sequence[Path], reserved_labels: Iterable[str] = ()) -> list[str]:
    """Return each path's shortest tail that is unique and not among `reserved_labels`."""
    labels = [path.name for path in paths]
    reserved = set(reserved_labels)
    ambiguous_indices = list(range(len(paths)))
    depth = 1
    while ambiguous_indices:
        indices_by_label = defaultdict(list)
        for index in ambiguous_indices:
            labels[index] = format_file_name(PurePath(*paths[index].parts[-depth:]).as_posix())
            indices_by_label[labels[index]].append(index)
        ambiguous_indices = [
            index
            for label, indices in indices_by_label.items()
            if len(indices) > 1 or label in reserved
            for index in indices
            if len(paths[index].parts) > depth
        ]
        depth += 1
    return labels


def warn_unsupported_files(files: Sequence[PurePath]) -> None:
    """Log a warning that lists `files`, with a hint for the first that can be converted."""
    if files:
        hints = (
            f" {file.name}: {_get_format_hint(file)}." for file in files if is_convertible(file)
        )
        log.warning(
            f"Not read, having unsupported formats: {format_truncated_list(files)}."
            + next(hints, "")
        )


def format_truncated_list(files: Sequence[object], max_count: int = 3) -> str:
    """Return the first `max_count` of `files`, followed by the number omitted."""
    names = ", ".join(map(format_file_name, files[:max_count]))
    omitted_count = len(files) - max_count
    return f"{names} and {omitted_count:,} more" if omitted_count > 0 else names


def is_convertible(path: PurePath) -> bool:
    """Return whether `path` has an unsupported format for which there is a conversion hint."""
    return get_uncompressed_suffix(path) in _CONVERSION_HINTS


def _build_exclude_matcher(
    names: list[str], previous_patterns: Iterable[str], explicit_files: set[Path]
) -> PathMatcher:
    """Return a matcher for `names` and the `previous_patterns` that match no explicit file."""
    retained_patterns = [
        pattern
        for pattern in previous_patterns
        if not any(map(PathMatcher([pattern]).matches, explicit_files))
    ]
    base_names = [name for name in names if Path(name).name == name]
    absolute_names = [str(to_absolute_path(name)) for name in names]
    return PathMatcher([*retained_patterns, *base_names, *absolute_names])


def _build_no_files_error(names: list[str], result: FileSearchResult) -> InputError:
    hints = [f"{path.name}: {_get_format_hint(path)}." for path in result.unsupported_files[:1]]
    hints += [_describe_exclusion(path.name) for path in result.excluded_files[:1]]
    return InputError(
        f"no readable file in {format_truncated_list(names) or 'the sources'}.",
        value=names,
        hint=" ".join(hints) or None,
    )


def _describe_exclusion(file_names: str) -> str:
    return (
        f"Left out, as a list, a result or an excluded file: {file_names}. "
        "To read such a file, name it by itself."
    )


def _get_format_hint(path: PurePath) -> str:
    suffixes = ", ".join(sorted(filter(None, FORMATS_BY_SUFFIX)))
    return _CONVERSION_HINTS.get(
        get_uncompressed_suffix(path), f"unknown kind of file. Use one of {suffixes}"
    )


def _matches_recursive_glob(path: Path, pattern: Path) -> bool:
    root = Path(*pattern.parts[: pattern.parts.index("**")])
    return path.is_relative_to(root) and path.match(pattern.name)


def _expand_source(name: str) -> Iterator[Path]:
    """Yield the absolute paths of the files that a file name, directory or glob covers."""
    if os.path.isdir(name):
        yield from _walk_directory(to_absolute_path(name))
    elif os.path.isfile(name):
        yield to_absolute_path(name)
    elif os.path.exists(name):
        raise InputError(
            f"{name}: not a regular file.", value=name, hint="Save the text to a file first."
        )
    else:
        yield from _expand_glob(name)


def _expand_glob(pattern: str) -> Iterator[Path]:
    # Only the literal prefix is resolved. Symlinks below it are kept, as in a directory walk.
    parts = Path(pattern).parts
    prefix_length = next(
        (index for index, part in enumerate(parts) if _GLOB_CHARACTER.search(part)), len(parts)
    )
    root = Path(*parts[:prefix_length]).resolve()
    matches = sorted(glob.glob("/".join(parts[prefix_length:]), root_dir=root, recursive=True))
    if not matches:
        raise InputError(f"{pattern}: no such file or directory.", value=pattern)
    for path in (root / match for match in matches):
        if not any((parent / INDEX_MARKER_FILE).exists() for parent in path.parents):
            yield from _walk_directory(path) if path.is_dir() else [path]


def _walk_directory(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the non-hidden files below `directory`, skipping indexes and symlink cycles."""
    real_path = directory.resolve()
    is_cycle = any(ancestor.is_relative_to(real_path) for ancestor in ancestors)
    if (directory / INDEX_MARKER_FILE).exists() or is_cycle:
        return
    for path in sorted(directory.iterdir()):
        if not is_hidden_name(path.name):
            yield from _walk_directory(path, ancestors | {real_path}) if path.is_dir() else [path]
