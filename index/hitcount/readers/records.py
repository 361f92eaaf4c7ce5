"""Records: the raw entries of a file, before they are parsed into documents."""

import json
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from hitcount.errors import (
    Command,
    MalformedRecordError,
    Message,
    MessageLike,
    Option,
    join_sentences,
)
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import split_lines

TEXT_FIELDS = ("contents", "text", "content", "body", "raw_content")
# A dotted name is a path to a nested field.
ID_FIELDS = ("id", "docid", "doc_id", "_id", "url", "warc_headers.warc-target-uri")
LANGUAGE_FIELDS = (
    *("language", "lang", "metadata.language", "metadata.lang", "meta.language", "meta.lang"),
    *("metadata.identification.label", "meta.identification.label"),
)
MALFORMED_REASON = "broken"

type MetadataFields = Sequence[tuple[str, str]]  # names and values


class PayloadType(StrEnum):
    """How to interpret a record's payload."""

    LINES = "lines"  # text with one paragraph per line
    BLOCKS = "blocks"  # text with a blank line between paragraphs
    TEXT_CHUNK = "run"  # like BLOCKS, but the next record may continue the text
    JSON = "json"  # one or more JSON lines
    PAGE = "page"  # the text of a crawled page, with one block per line
    HTML = "html"  # the markup of a crawled page


class Record(NamedTuple):
    """One raw entry of a file. Its fields are plain values, so it can be staged on disk."""

    line: int  # a line, row or record number, depending on the format
    payload: bytes
    name: str | None = None
    language: str | None = None
    payload_type: str = PayloadType.LINES
    skip_reason: str | None = None
    member: str | None = None  # the file's name within an archive
    dehyphenated_words: str = ""  # words split by a line-end hyphen, as "capi-tal", space-separated
    fields: MetadataFields = ()
    error_json: bytes | None = None  # a malformed record's serialized `MalformedRecordError`


def get_text_field_names(options: ReaderOptions) -> tuple[str, ...]:
    """Return the names that the text field may have, in order of preference."""
    return (options.text_field,) if options.text_field else TEXT_FIELDS


def iter_record_entries(record: Record) -> Iterable[tuple[int, bytes]]:
    """Return the line number and payload of `record`, or of each non-blank line if it is JSON."""
    if record.payload_type != PayloadType.JSON or record.skip_reason:
        return [(record.line, record.payload)]
    return (
        (line_number, line)
        for line_number, line in enumerate(split_lines(record.payload), record.line)
        if line.startswith(b"{") or line.decode(errors="replace").strip()
    )


def split_json_records(records: Iterable[Record]) -> Iterator[Record]:
    """Yield `records`, with each JSON line as a separate record."""
    for record in records:
        other_fields = record[2:]
        for line_number, payload in iter_record_entries(record):
            yield Record(line_number, payload, *other_fields)


def build_malformed_record(error: MalformedRecordError) -> Record:
    """Return a record that carries `error`, and has its description as the payload."""
    error_fields = {
        "cause": _serialize_message(error.cause),
        "hint": _serialize_message(error.hint) if error.hint else None,
        "shell_command": error.shell_command,
        "is_encoding_error": error.is_encoding_error,
    }
    return Record(
        error.line,
        describe_record_error(error).encode(errors="replace"),
        skip_reason=MALFORMED_REASON,
        error_json=json.dumps(error_fields, ensure_ascii=False).encode(errors="replace"),
    )


def deserialize_record_error(error_json: bytes, line_number: int) -> MalformedRecordError:
    """Return the error that `build_malformed_record` serialized."""
    error_fields = json.loads(error_json)
    return MalformedRecordError(
        _deserialize_message(error_fields["cause"]),
        line_number,
        hint=_deserialize_message(error_fields["hint"]) if error_fields["hint"] else None,
        shell_command=error_fields["shell_command"],
        is_encoding_error=error_fields["is_encoding_error"],
    )


def describe_record_error(error: MalformedRecordError) -> str:
    """Return `error` as the manifest stores it: options as flags, and no final period."""
    message = join_sentences(Message(error.cause, "."), error.hint)
    text = "".join(
        part.to_flag() if isinstance(part, Option) else str(part) for part in message.parts
    )
    return f"{text} Run: {error.shell_command}" if error.shell_command else text.removesuffix(".")


def _serialize_message(message: MessageLike) -> list[Any]:
    """Return the parts of `message` as JSON values."""
    values: list[Any] = []
    for part in Message(message).parts:
        if isinstance(part, Option):
            values.append({"option": part.name, "value": part.value})
        elif isinstance(part, Command):
            values.append({"command": part.name})
        else:
            values.append(part)
    return values


def _deserialize_message(values: list[Any]) -> Message:
    parts: list[str | Option | Command] = []
    for value in values:
        if isinstance(value, str):
            parts.append(value)
        elif "option" in value:
            parts.append(Option(value["option"], value["value"]))
        else:
            parts.append(Command(value["command"]))
    return Message(*parts)
