"""Open a file as bytes or as lines of text, handling compression and encodings."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import webencodings

from hitcount.errors import InputError, MalformedRecordError, Message, MessageLike, Option

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 64_000_000
# Applies to plain text that is split into passages. The text8 corpus is a single line.
MAX_PLAIN_TEXT_LINE_BYTES = 128_000_000
CORRUPT_FILE_ERRORS = (
    *(EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError, lzma.LZMAError),
    *(tarfile.TarError, zipfile.BadZipFile),
)
_CHUNK_BYTES = 131_072
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".zst": zstd.open,
    ".zstd": zstd.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_TAR_SUFFIX_ALIASES = {
    ".tgz": ".tar.gz",
    ".tbz2": ".tar.bz2",
    ".txz": ".tar.xz",
    ".tzst": ".tar.zst",
}
_ENCODING_HINT = Message(
    "Save it as UTF-8, or name its encoding, as in ",
    Option("encoding", "windows-1252"),
    ". Files in UTF-8 are still read as that.",
)
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")  # as the "surrogateescape" handler writes it
# A file whose line ends were converted twice has CR CR LF.
_LINE = re.compile(rb"[^\r\n]*(?:\r{0,3}\n|\r)|[^\r\n]+")


@dataclass(frozen=True)
class ArchiveMember:
    """A file inside an archive. Like a `Path`, it has `name` and `open`."""

    archive: Path
    name: str
    open: Callable[[str], Any]

    def __str__(self) -> str:
        return f"{self.archive}/{self.name}"


type InputFile = Path | ArchiveMember


def get_uncompressed_name(file: PurePath | ArchiveMember) -> str:
    """Return the base name of `file` without its compression suffix."""
    stem, suffix = _split_suffix(file)
    return stem if suffix in _DECOMPRESSORS else os.path.basename(file.name)


def get_uncompressed_suffix(file: PurePath | ArchiveMember) -> str:
    """Return the lowercase suffix of `file`, ignoring its compression suffix."""
    return os.path.splitext(get_uncompressed_name(file))[1].lower()


def is_compressed(file: InputFile) -> bool:
    """Return whether `file` has a compression suffix."""
    return _split_suffix(file)[1] in _DECOMPRESSORS


def format_file_name(name: object) -> str:
    """Return `name` as printable text, with backslash escapes for bytes that are not UTF-8."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextmanager
def open_bytes(file: InputFile) -> Iterator[Any]:
    """Open `file` as a binary stream of its decompressed content."""
    with file.open("rb") as raw_stream:
        if not is_compressed(file):
            yield raw_stream
            return
        try:
            with _DECOMPRESSORS[_split_suffix(file)[1]](raw_stream, "rb") as stream:
                yield stream
        except OSError as error:  # bz2 reports corruption as an OSError without an errno
            raise error if error.errno else EOFError(str(error)) from None


def read_prefix(file: InputFile, encoding: str | None, max_bytes: int) -> str:
    """Return the first `max_bytes` of `file`, measured in UTF-8, or as many as are readable."""
    prefix = bytearray()
    with suppress(*CORRUPT_FILE_ERRORS, UnicodeError):
        for chunk in read_utf8_chunks(file, encoding):
            prefix += chunk
            if len(prefix) >= max_bytes:
                break
    return prefix[:max_bytes].decode("utf-8-sig", errors="replace")


def split_lines(chunk: bytes) -> list[bytes]:
    """Split `chunk` into lines, keeping the line ends."""
    # The single-byte search is much faster, so it runs first.
    has_double_return = b"\r" in chunk and b"\r\r\n" in chunk
    return _LINE.findall(chunk) if has_double_return else chunk.splitlines(keepends=True)


def read_line_chunks(
    file: InputFile, encoding: str | None, max_line_bytes: int | None = None
) -> Iterator[tuple[int, bytes]]:
    """Yield (first line number, complete lines in UTF-8) per chunk. Invalid bytes are kept."""
    max_line_bytes = max_line_bytes or MAX_RECORD_BYTES
    line_number = 1
    partial_line = bytearray()
    try:
        for chunk in read_utf8_chunks(file, encoding):
            # Trailing carriage returns may belong to a line end that the next chunk completes.
            last_return = chunk.rfind(b"\r", 0, len(chunk.rstrip(b"\r")))
            end = max(chunk.rfind(b"\n"), last_return) + 1
            if end:
                lines = b"".join([partial_line, memoryview(chunk)[:end]])
                if line_number == 1:
                    lines = lines.removeprefix(codecs.BOM_UTF8)
                yield line_number, lines
                line_number += len(split_lines(lines)) if b"\r" in lines else lines.count(b"\n")
                partial_line.clear()
            partial_line += memoryview(chunk)[end:]
            if len(partial_line) > max_line_bytes:
                raise build_size_limit_error(line_number, max_line_bytes)
    except (*CORRUPT_FILE_ERRORS, UnicodeError) as error:
        raise build_corrupt_file_error(error, line_number) from None
    last_line = partial_line.removeprefix(codecs.BOM_UTF8) if line_number == 1 else partial_line
    if last_line:
        yield line_number, bytes(last_line)


def read_lines(
    file: InputFile, encoding: str | None, max_line_bytes: int | None = None
) -> Iterator[str]:
    """Yield each line with its line end. Undecodable bytes become surrogates."""
    for _, chunk in read_line_chunks(file, encoding, max_line_bytes):
        for line in split_lines(chunk):
            yield line.decode(errors="surrogateescape")


def read_validated_lines(
    file: InputFile, encoding: str | None, hint: MessageLike = _ENCODING_HINT
) -> Iterator[str]:
    """Yield each line, raising `MalformedRecordError` with `hint` at the first that is not text."""
    for line_number, line in enumerate(read_lines(file, encoding), 1):
        yield validate_text_line(line, line_number, hint)


def validate_text_line(line: str, line_number: int, hint: MessageLike = _ENCODING_HINT) -> str:
    """Return `line`, or raise `MalformedRecordError` if it has a NUL or an undecodable byte."""
    if "\0" in line:
        cause = "a NUL character, as in UTF-16 or in binary data"
        raise MalformedRecordError(cause, line_number, hint=hint)
    if not line.isascii() and _ESCAPED_BYTE.search(line):
        raise build_decoding_error(line_number, hint)
    return line


def build_size_limit_error(
    line_number: int = 0,
    max_bytes: int = MAX_RECORD_BYTES,
    hint: MessageLike = "Divide it into shorter ones.",
) -> MalformedRecordError:
    """Return the error for a record larger than `max_bytes`."""
    cause = f"the record is over {max_bytes // 10**6} MB"
    return MalformedRecordError(cause, line_number, hint=hint)


def build_decoding_error(
    line_number: int, hint: MessageLike = _ENCODING_HINT
) -> MalformedRecordError:
    """Return the error for a line with undecodable bytes."""
    cause = "not valid text in the expected encoding"
    return MalformedRecordError(cause, line_number, hint=hint, is_encoding_error=True)


def build_corrupt_file_error(error: BaseException, line_number: int) -> MalformedRecordError:
    """Return the error for a file whose decompressor or parser raised `error`."""
    return MalformedRecordError(f"the file is cut short or damaged ({error})", line_number)


def read_utf8_chunks(file: InputFile, encoding: str | None) -> Iterator[bytes]:
    """Yield `file` transcoded to UTF-8. A byte-order mark or valid UTF-8 overrides `encoding`."""
    fallback_encoding = _resolve_encoding(encoding)
    if fallback_encoding.name != "utf-8" and is_utf8_file(file):
        fallback_encoding = webencodings.UTF8
    with open_bytes(file) as stream:
        _, file_encoding = webencodings.decode(stream.peek(3)[:3], fallback_encoding)
        chunks = iter(partial(stream.read1, _CHUNK_BYTES), b"")
        if file_encoding.name == "utf-8":
            yield from chunks
        else:
            for text in codecs.iterdecode(chunks, file_encoding.codec_info.name, "surrogateescape"):
                yield text.encode(errors="surrogateescape")


def is_utf8_file(file: InputFile) -> bool | None:
    """Return whether the first non-ASCII chunk of `file` is UTF-8, or None if all is ASCII."""
    with open_bytes(file) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            if not chunk.isascii():
                sample = chunk + stream.read(_CHUNK_BYTES)
                return is_valid_utf8(sample, is_final=not stream.peek(1))
    return None


def is_valid_utf8(data: bytes, is_final: bool = False) -> bool:
    """Return whether `data` is UTF-8. Unless `is_final`, it may end within a character."""
    return not _ESCAPED_BYTE.search(codecs.utf_8_decode(data, "surrogateescape", is_final)[0])


def _resolve_encoding(encoding: str | None) -> Any:
    """Return the WHATWG encoding for `encoding`, which may also use Python's spelling."""
    label = (encoding or "utf-8").lower().replace("_", "-").removesuffix("-sig")
    if web_encoding := webencodings.lookup(label) or webencodings.lookup(label.replace("-", "")):
        return web_encoding
    raise InputError(
        f'unknown encoding "{encoding}".',
        parameter="encoding",
        value=encoding,
        hint="Try utf-8, utf-16 or windows-1252.",
    )


def _split_suffix(file: PurePath | ArchiveMember) -> tuple[str, str]:
    """Return the stem and the lowercase last suffix, reading "a.tgz" as "a.tar.gz"."""
    stem, suffix = os.path.splitext(os.path.basename(file.name))
    stem, suffix = os.path.splitext(stem + _TAR_SUFFIX_ALIASES.get(suffix.lower(), suffix))
    return stem, suffix.lower()
