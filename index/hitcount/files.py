"""File integrity: atomic writes, write locks, and fingerprints that detect changes."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import filelock
import platformdirs

from hitcount.errors import InputError

_VERIFIED_MARKER_MIN_BYTES = 1_000_000


@dataclass(frozen=True)
class FileFingerprint:
    """A file's size, hash and timestamps. The field names are keys in manifests and checksums."""

    size: int
    sha256: str
    times: tuple[int, int]  # mtime and ctime in ns; a copy that preserves dates keeps only mtime

    @classmethod
    def from_path(cls, path: Path, previous: Self | None = None) -> Self:
        """Return the fingerprint of `path`, reusing `previous` if its size and times match."""
        size, times = _read_size_and_times(path)
        if previous and (previous.size, previous.times) == (size, times):
            return previous
        return cls(size, _compute_sha256(path, size, times), times)

    def matches(self, path: Path | str) -> bool:
        """Return whether `path` has this content. It is read only if its times differ."""
        try:
            size, times = _read_size_and_times(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        if (size, times) == (self.size, self.times):
            return True
        return size == self.size and _verify_sha256(self.sha256, Path(path).resolve(), size, times)


def make_temp_path(target: Path) -> Path:
    """Return a unique hidden path in the directory of `target`."""
    return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, then sync it and rename it to `target`."""
    temp_path = make_temp_path(target)
    try:
        yield temp_path
        for path in temp_path.rglob("*") if temp_path.is_dir() else [temp_path]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        # A task that a cluster ran twice has already created an identical directory.
        if not (temp_path.is_dir() and target.is_dir()):
            temp_path.replace(target)
    finally:
        remove_path(temp_path)


@contextmanager
def acquire_write_lock(directory: Path, wait: bool = False) -> Iterator[None]:
    """Hold the lock of `directory`. If it is taken, block if `wait`, or else raise `InputError`.

    The operating system releases the lock however the process ends.
    """
    try:
        with filelock.FileLock(directory / ".writer", blocking=wait):
            yield
    except filelock.Timeout:
        problem = f"another mwedist is writing to {directory}."
        raise InputError(problem, value=directory, hint="Wait until it ends.") from None


def is_writable(directory: Path) -> bool:
    """Return whether `directory` is writable, respecting a read-only mode even for root."""
    return os.access(directory, os.W_OK) and bool(directory.stat().st_mode & stat.S_IWUSR)


def remove_temp_paths(directory: Path, name: str = "*") -> None:
    """Delete the temporary paths that killed runs left for targets matching the glob `name`."""
    for temp_path in directory.glob(f".{name}.{'[0-9a-f]' * 8}.tmp"):
        remove_path(temp_path)


def remove_path(path: Path) -> None:
    """Delete a file or a directory tree, if it exists."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def get_cache_directory() -> Path:
    """Return mwedist's directory in the user's cache."""
    return platformdirs.user_cache_path("mwedist")


def compute_digest(*values: object) -> str:
    """Return the first 16 hex digits of the SHA-256 of `values` as JSON."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _read_size_and_times(path: Path | str) -> tuple[int, tuple[int, int]]:
    status = os.stat(path)
    return status.st_size, (status.st_mtime_ns, status.st_ctime_ns)


def _verify_sha256(expected: str, path: Path, size: int, times: tuple[int, int]) -> bool:
    """Return whether the SHA-256 of `path` is `expected`.

    A large file that matches leaves a marker in the cache, so a copied index is hashed only once.
    """
    marker = get_cache_directory() / "verified" / compute_digest(expected, path, size, times)
    if os.path.exists(marker):
        return True
    is_match = _compute_sha256(path, size, times) == expected
    if is_match and size >= _VERIFIED_MARKER_MIN_BYTES:
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    return is_match


@lru_cache(maxsize=100_000)
def _compute_sha256(path: Path, size: int, times: tuple[int, int]) -> str:
    """Return the SHA-256 of `path`. `size` and `times` only extend the cache key."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
