"""Hash files, so that their text is recognized after renaming, compression, archiving or edits."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import xxhash

from hitcount import parallel
from hitcount.arrays import iter_batch_slices
from hitcount.errors import InputError, MalformedRecordError
from hitcount.files import FileFingerprint
from hitcount.readers import archives, streams
from hitcount.readers.formats import read_records
from hitcount.readers.jsonl import extract_record_text
from hitcount.readers.records import split_json_records
from hitcount.readers.sources import FileFormat, ReaderOptions, Source, get_format_by_suffix

_PREFIX_BYTES = 16_384
# Unrelated files this short may have equal text, so their content hash includes the file name.
_SHORT_FILE_BYTES = 256
_SINGLE_TEXT_FORMATS = (FileFormat.TEXT, FileFormat.HTML, FileFormat.XML)
_SKETCH_SIZE = 8
_SENTENCE = re.compile(rb'[^.\r\n"<>\t]+')
_TASK_BYTES = 32_000_000
_FILE_OVERHEAD_BYTES = 100_000  # the cost of opening a file, for sizing tasks
_READ_BYTES = 100_000


def fingerprint_sources(
    paths: Sequence[Path], options: ReaderOptions, previous_sources: Iterable[Source]
) -> list[Source]:
    """Return a hashed `Source` per path. A file unchanged since `previous_sources` is not read."""
    previous_by_path = {source.path: source for source in previous_sources}
    costs = np.array([path.stat().st_size + _FILE_OVERHEAD_BYTES for path in paths], int)
    tasks = [
        ([(path, previous_by_path.get(path)) for path in paths[batch]], options)
        for batch in iter_batch_slices(costs, _TASK_BYTES)
    ]
    batches = parallel.run_tasks(_fingerprint_batch, tasks, "Checking", use_threads=True)
    sources = list(chain.from_iterable(batches))

    # Decompress an entire file only if another file may have the same content.
    all_sources = [*sources, *previous_by_path.values()]
    checksums_by_prefix = defaultdict(set)
    for source in all_sources:
        checksums_by_prefix[source.prefix_hash].add(source.fingerprint.sha256)
    has_archives = any(source.member_hashes for source in all_sources)
    for index, source in enumerate(sources):
        may_be_duplicate = has_archives or len(checksums_by_prefix[source.prefix_hash]) > 1
        if may_be_duplicate and not (source.content_hash or source.member_hashes):
            sources[index] = replace(source, content_hash=_hash_content(source.path))
    return sources


def get_content_hashes(source: Source) -> list[str]:
    """Return the content hash of each readable member of `source`, or else of `source` itself."""
    member_hashes = list(filter(None, source.member_hashes.values()))
    return member_hashes or [source.content_hash or source.fingerprint.sha256]


def deduplicate_sources(sources: Iterable[Source], seen_hashes: set[str]) -> Iterator[Source]:
    """Yield the sources with new content, marking duplicate members. Updates `seen_hashes`."""
    for source in sources:
        if seen_hashes.issuperset(get_content_hashes(source)):
            continue
        duplicate_members = []
        for name, content_hash in source.member_hashes.items():
            if content_hash and content_hash in seen_hashes:
                duplicate_members.append(name)
            seen_hashes.add(content_hash)
        seen_hashes.update(get_content_hashes(source))
        yield replace(source, duplicate_members=duplicate_members)


def is_appended_version(path: Path, previous: Source) -> bool:
    """Return whether the content of `path` starts with all the bytes of `previous`."""
    checksum, remaining_bytes = hashlib.sha256(), previous.fingerprint.size
    with suppress(*streams.CORRUPT_FILE_ERRORS), streams.open_bytes(path) as stream:
        while chunk := stream.read(min(remaining_bytes, _READ_BYTES)):
            checksum.update(chunk)
            remaining_bytes -= len(chunk)
    return previous.fingerprint.size > 0 and checksum.hexdigest() == previous.fingerprint.sha256


def _fingerprint_batch(
    files: list[tuple[Path, Source | None]], options: ReaderOptions
) -> list[Source]:
    return [_fingerprint_file(path, previous, options) for path, previous in files]


def _fingerprint_file(path: Path, previous: Source | None, options: ReaderOptions) -> Source:
    fingerprint = FileFingerprint.from_path(path, previous.fingerprint if previous else None)
    if previous and previous.prefix_hash and previous.fingerprint.sha256 == fingerprint.sha256:
        return replace(previous, fingerprint=fingerprint, is_retained=False)
    source_options = previous.reader_options if previous else options
    file_format = get_format_by_suffix(path)
    if file_format == FileFormat.ARCHIVE:
        member_hashes, prefix = _hash_archive_members(path)
        return Source(
            path,
            fingerprint,
            source_options,
            prefix_hash=fingerprint.sha256[:16],
            minhash_sketch=_compute_minhash_sketch(prefix),
            member_hashes=member_hashes,
        )

    prefix = _read_prefix_bytes(path)
    if len(prefix) < _PREFIX_BYTES:
        content_hash = _hash_content(path)
    else:
        content_hash = "" if streams.is_compressed(path) else fingerprint.sha256
    text = _read_leading_texts(path, options) if file_format == FileFormat.PARQUET else prefix
    return Source(
        path,
        fingerprint,
        source_options,
        prefix_hash=xxhash.xxh3_64_hexdigest(prefix),
        minhash_sketch=_compute_minhash_sketch(text),
        content_hash=content_hash,
    )


def _hash_archive_members(archive: Path) -> tuple[dict[str, str], bytes]:
    """Return each member's content hash (empty if unreadable), and the first members' prefixes."""
    member_hashes, prefix = {}, b""
    with suppress(MalformedRecordError):  # reported later, when the records are read
        for member in archives.iter_archive_members(archive):
            is_readable = archives.is_readable_member(member)
            member_hashes[member.name] = _hash_content(member) if is_readable else ""
            if is_readable and len(prefix) < _PREFIX_BYTES:
                prefix += _read_prefix_bytes(member) + b"\n"
    return member_hashes, prefix


def _read_prefix_bytes(file: streams.InputFile) -> bytes:
    """Return the first decompressed bytes of `file`, or none if it is corrupt."""
    with (
        suppress(*streams.CORRUPT_FILE_ERRORS, MalformedRecordError),
        streams.open_bytes(file) as stream,
    ):
        return bytes(stream.read(_PREFIX_BYTES))
    return b""


def _read_leading_texts(path: Path, options: ReaderOptions) -> bytes:
    """Return the text of the first records of `path`, up to `_PREFIX_BYTES`."""
    with suppress(InputError):
        records = islice(split_json_records(read_records(path, options, dehyphenate=False)), 100)
        texts = (
            extract_record_text(record, options).encode()[:_PREFIX_BYTES] for record in records
        )
        return b"\n".join(texts)[:_PREFIX_BYTES]
    return b""


def _hash_content(file: streams.InputFile) -> str:
    """Return the SHA-256 of the decompressed `file`, followed by its name if it is a short text."""
    checksum, byte_count = hashlib.sha256(), 0
    try:
        with streams.open_bytes(file) as stream:
            while chunk := stream.read(_READ_BYTES):
                checksum.update(chunk)
                byte_count += len(chunk)
    except (*streams.CORRUPT_FILE_ERRORS, MalformedRecordError):
        checksum.update(streams.format_file_name(file).encode())  # so that it equals no other file
    if get_format_by_suffix(file) in _SINGLE_TEXT_FORMATS and byte_count < _SHORT_FILE_BYTES:
        return checksum.hexdigest() + streams.format_file_name(streams.get_uncompressed_name(file))
    return checksum.hexdigest()


def _compute_minhash_sketch(text: bytes) -> str:
    """Return the smallest sentence hashes of `text`, most of which survive an edit."""
    sentences = {sentence.strip() for sentence in _SENTENCE.findall(text)}
    long_sentences = (
        sentence for sentence in sentences if sentence.count(b" ") >= 2 or len(sentence) > 40
    )
    return " ".join(sorted(map(xxhash.xxh32_hexdigest, long_sentences))[:_SKETCH_SIZE])
