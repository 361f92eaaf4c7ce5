"""Read the members of a zip or tar archive without extracting them to disk."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

from hitcount.errors import MalformedRecordError
from hitcount.readers import streams
from hitcount.readers.file_search import is_hidden_name
from hitcount.readers.sources import FileFormat, get_format_by_suffix
from hitcount.readers.streams import ArchiveMember

_MAX_CACHED_MEMBER_BYTES = 8_000_000
_SYMLINK_FILE_TYPE = 0o12  # the top four bits of a Unix file mode


def iter_archive_members(archive: Path) -> Iterator[ArchiveMember]:
    """Yield the non-hidden files in archive order. Each can be opened until the next is yielded."""
    is_zip = streams.get_uncompressed_suffix(archive) == ".zip"
    members = _iter_zip_members(archive) if is_zip else _iter_tar_members(archive)
    try:
        for member in members:
            if not any(map(is_hidden_name, PurePosixPath(member.name).parts)):
                yield member
    except (*streams.CORRUPT_FILE_ERRORS, NotImplementedError, UnicodeError) as error:
        raise streams.build_corrupt_file_error(error, 0) from None


def is_readable_member(member: ArchiveMember) -> bool:
    """Return whether `member` has a supported format. Nested archives are not supported."""
    return get_format_by_suffix(member) not in (None, FileFormat.ARCHIVE)


def _iter_zip_members(archive: Path) -> Iterator[ArchiveMember]:
    def open_member(entry: zipfile.ZipInfo, mode: str) -> Any:
        try:
            return zip_file.open(entry)
        except RuntimeError as error:  # encrypted, or compressed by an unsupported method
            raise MalformedRecordError(
                f"it cannot be unpacked ({error})", hint="Unzip it first."
            ) from None

    with streams.open_bytes(archive) as stream, zipfile.ZipFile(stream) as zip_file:
        for entry in zip_file.infolist():
            is_symlink = entry.external_attr >> 28 == _SYMLINK_FILE_TYPE
            if not (entry.is_dir() or is_symlink):
                member_name = _sanitize_member_name(entry.filename)
                yield ArchiveMember(archive, member_name, partial(open_member, entry))


def _iter_tar_members(archive: Path) -> Iterator[ArchiveMember]:
    """Yield the regular files of a tar archive.

    A compressed tar cannot seek backward cheaply. A small member is therefore cached, and each
    read of a large one uses a cursor (an open archive) that has not passed the member yet.
    """
    with ExitStack() as stack:

        def open_cursor() -> Any:
            stream = stack.enter_context(streams.open_bytes(archive))
            return stack.enter_context(tarfile.open(fileobj=stream))

        @cache
        def read_member(entry: tarfile.TarInfo) -> bytes:
            return bytes(main_cursor.extractfile(entry).read())

        def open_member(entry: tarfile.TarInfo, mode: str) -> Any:
            if entry.size <= _MAX_CACHED_MEMBER_BYTES:
                return io.BufferedReader(io.BytesIO(read_member(entry)))
            for cursor in cursors:
                if cursor.fileobj.tell() <= entry.offset_data:
                    return cursor.extractfile(entry)
            cursors.append(open_cursor())
            return cursors[-1].extractfile(entry)

        main_cursor = open_cursor()
        cursors = [main_cursor]
        while entry := main_cursor.next():
            if entry.isfile():
                member_name = _sanitize_member_name(entry.name)
                yield ArchiveMember(archive, member_name, partial(open_member, entry))
                read_member.cache_clear()
        # tarfile treats truncation between two members as the end of the archive.
        if main_cursor.fileobj.tell() < main_cursor.offset + tarfile.BLOCKSIZE:
            raise EOFError("its end is missing")


def _sanitize_member_name(name: str) -> str:
    """Return `name` as a printable relative path without ".." components."""
    parts = PurePosixPath(streams.format_file_name(name)).parts
    return "/".join(part for part in parts if part not in ("/", ".."))
