"""Resolve line-end hyphens while a file is read in order, so that sharding cannot affect them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from hitcount.readers.jsonl import extract_record_text
from hitcount.readers.records import PayloadType, Record, split_json_records
from hitcount.readers.sources import ReaderOptions
from hitcount.tokenizer.dehyphenation import (
    HyphenationStats,
    find_line_end_hyphens,
    should_dehyphenate,
)

# A hyphen is resolved from its own record and a prefix of its file, which covers an entire book.
_PLAIN_TEXT_PREFIX_BYTES = 32_000_000
_RECORDS_PREFIX_BYTES = 2_000_000
# As integers, because `int in bytes` is several times as fast as `bytes in bytes`.
_LINE_FEED, _CARRIAGE_RETURN = b"\n\r"
_JSON_HYPHEN_OR_TAB = (rb"[-\x90]", b"u2010", rb"\\t")
_JSON_LINE_END_CONTEXTS = [
    b"   ",
    *(mark + b" " * space_count for mark in _JSON_HYPHEN_OR_TAB for space_count in range(3)),
]
# Looks behind from the escaped line end, because a pattern that starts with a literal is fastest.
_JSON_LINE_END_HYPHEN = re.compile(
    rb"\\(?:%b)[rn]" % b"|".join(rb"(?<=%b\\)" % context for context in _JSON_LINE_END_CONTEXTS)
)


def resolve_line_end_hyphens(records: Iterable[Record], options: ReaderOptions) -> Iterator[Record]:
    """Yield the `records` of one file, with `dehyphenated_words` set."""
    remaining_records = iter(records)
    prefix_records: list[Record] = []
    buffered_bytes = 0
    for record in remaining_records:
        prefix_records.append(record)
        buffered_bytes += len(record.payload) + 1
        # The margin is needed because a chunk of JSON lines may end anywhere.
        if buffered_bytes >= 1.1 * _get_prefix_bytes(record):
            break

    @cache
    def compute_prefix_stats() -> tuple[HyphenationStats, int]:
        """Return the statistics of the file's prefix, and the line number of its last record."""
        texts, byte_count = [], 0
        for record in split_json_records(prefix_records):
            texts.append(_extract_wrappable_text(record, options))
            byte_count += len(record.payload) + 1
            if byte_count >= _get_prefix_bytes(record):
                break
        return HyphenationStats(texts), record.line

    def resolve_record(record: Record) -> Record:
        text = _extract_wrappable_text(record, options)
        candidates = set(find_line_end_hyphens(text).values())
        if not candidates:
            return record
        prefix_stats, last_prefix_line = compute_prefix_stats()
        stats = [prefix_stats]
        if record.line > last_prefix_line:
            stats.append(HyphenationStats([text]))
        words = sorted(
            "-".join(halves) for halves in candidates if should_dehyphenate(halves, *stats)
        )
        return record._replace(dehyphenated_words=" ".join(words))

    for record in chain(prefix_records, remaining_records):
        if _can_have_line_end_hyphen(record):
            yield from map(resolve_record, split_json_records([record]))
        else:
            yield record


def _can_have_line_end_hyphen(record: Record) -> bool:
    """Test the raw payload, so that most records need not be parsed here."""
    if record.payload_type == PayloadType.JSON:
        return bool(_JSON_LINE_END_HYPHEN.search(record.payload))
    return _LINE_FEED in record.payload or _CARRIAGE_RETURN in record.payload


def _get_prefix_bytes(record: Record) -> int:
    is_plain_text = record.payload_type == PayloadType.TEXT_CHUNK
    return _PLAIN_TEXT_PREFIX_BYTES if is_plain_text else _RECORDS_PREFIX_BYTES


def _extract_wrappable_text(record: Record, options: ReaderOptions) -> str:
    """Return the text of `record`, or "" for a web page, whose line ends never split a word."""
    if record.payload_type in (PayloadType.PAGE, PayloadType.HTML):
        return ""
    return extract_record_text(record, options)
