"""Read JSON Lines and JSON files, and find a document's text, id and metadata in a JSON object."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

from pydantic_core import from_json

from hitcount.errors import MalformedRecordError
from hitcount.readers import streams
from hitcount.readers.headers import TEXT_FIELD_HINT, find_column
from hitcount.readers.records import (
    ID_FIELDS,
    LANGUAGE_FIELDS,
    MetadataFields,
    PayloadType,
    Record,
    get_text_field_names,
)
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import InputFile

# The name, the text, the language label (if documents are filtered by language) and the metadata.
type ParsedRecord = tuple[str | None, str, str | None, MetadataFields]

MAX_METADATA_FIELDS = 100
MAX_METADATA_VALUE_LENGTH = 200
_MAX_URL_LENGTH = 2000
_MAX_METADATA_DEPTH = 2
_SURROGATE = re.compile("[\ud800-\udfff]")
_JSON_LINES_HINT = "Write one object a line."


def read_json_lines(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield records of many unparsed lines each, which `iter_record_entries` splits."""
    for line_number, chunk in streams.read_line_chunks(file, options.encoding):
        yield Record(line_number, chunk, payload_type=PayloadType.JSON)


def read_json(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield a record per item of an array of objects or strings, or per indented object."""
    text_field = get_text_field_names(options)[0]
    record_count = 0
    try:
        for value in iter_json_values(file, options.encoding):
            for item in _unwrap_records(value, options):
                record_count += 1
                fields = {text_field: item} if isinstance(item, str | None) else item
                payload = json.dumps(fields, default=str).encode()
                yield Record(record_count, payload, payload_type=PayloadType.JSON)
    except MalformedRecordError as error:
        error.line = record_count + 1
        raise
    except RecursionError:
        raise MalformedRecordError("it is nested too deeply", record_count + 1) from None


def iter_json_values(file: InputFile, encoding: str | None) -> Iterator[Any]:
    """Stream the items of a top-level array in `file`, or else its top-level values."""
    import ijson  # slow to import, and JSON Lines does not need it

    is_array = streams.read_prefix(file, encoding, 1000).lstrip().startswith("[")
    values = ijson.sendable_list()
    parser = ijson.items_coro(values, "item" if is_array else "", multiple_values=True)
    pending_bytes = 0  # read since the last complete value
    try:
        chunks = filter(None, streams.read_utf8_chunks(file, encoding))
        first_chunk = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        for chunk in chain([first_chunk], chunks):
            pending_bytes += len(chunk)
            if pending_bytes > streams.MAX_RECORD_BYTES:
                raise streams.build_size_limit_error(1)
            try:
                parser.send(chunk or b" ")
            finally:
                yield from values  # including those that precede a syntax error
            if values:
                pending_bytes = 0
            values.clear()
        parser.close()
        yield from values
    except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
        cause = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        # ijson has no error type or code for invalid UTF-8.
        if isinstance(error, UnicodeError) or "UTF8" in str(cause):
            raise streams.build_decoding_error(1) from None
        raise MalformedRecordError(f"not valid JSON ({str(cause).splitlines()[0]})", 1) from None
    except streams.CORRUPT_FILE_ERRORS as error:
        raise streams.build_corrupt_file_error(error, 1) from None


def parse_json_record(line: bytes, options: ReaderOptions) -> ParsedRecord:
    """Parse one JSON `line`, or raise `MalformedRecordError`."""
    try:
        fields = from_json(line, cache_strings="keys")
    except ValueError:
        fields = _parse_json_leniently(line)
    if not isinstance(fields, dict):
        raise MalformedRecordError("not a JSON object", hint=_JSON_LINES_HINT)
    language = _get_first_field(fields, LANGUAGE_FIELDS) if options.language else None
    text = _get_text_field(fields, options)
    return (
        _get_first_field(fields, ID_FIELDS),
        text,
        language,
        extract_metadata_fields(fields, text),
    )


def extract_record_text(record: Record, options: ReaderOptions) -> str:
    """Return the text of a single-entry `record`, or "" if it is skipped or malformed."""
    if record.skip_reason:
        return ""
    if record.payload_type != PayloadType.JSON:
        return record.payload.decode()
    try:
        return parse_json_record(record.payload, options)[1]
    except MalformedRecordError:  # reported later, when the documents are extracted
        return ""


def extract_metadata_fields(
    fields: Mapping[str, Any], text: str | None = None, name_prefix: str = ""
) -> MetadataFields:
    """Return the short scalar `fields` other than `text`. Nested fields get dotted names."""
    metadata: list[tuple[str, str]] = []
    for name, value in fields.items():
        if type(value) is str:
            if value is not text and (
                0 < len(value) <= MAX_METADATA_VALUE_LENGTH or _is_url_field(name, value)
            ):
                metadata.append((name_prefix + name, value))
        elif type(value) is dict:
            if name_prefix.count(".") < _MAX_METADATA_DEPTH and len(value) <= MAX_METADATA_FIELDS:
                metadata += extract_metadata_fields(value, text, f"{name_prefix}{name}.")
        elif type(value) is float:
            if value == value:  # false for NaN
                metadata.append((name_prefix + name, repr(value).removesuffix(".0")))
        elif type(value) is bool:
            metadata.append((name_prefix + name, str(value).lower()))
        elif not isinstance(value, list | bytes | None):
            metadata.append((name_prefix + name, str(value)))
    return metadata


def _is_url_field(name: str, value: str) -> bool:
    return name[-3:].lower() in ("url", "uri") and 0 < len(value) <= _MAX_URL_LENGTH


def _parse_json_leniently(line: bytes) -> Any:
    """Accept what real files contain: raw tabs, and lone surrogates, which UTF-8 cannot encode."""
    try:
        unescaped_json = json.dumps(json.loads(line.decode(), strict=False), ensure_ascii=False)
        return json.loads(_SURROGATE.sub("\ufffd", unescaped_json))
    except UnicodeDecodeError:
        raise streams.build_decoding_error(0) from None
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep")
        raise MalformedRecordError(f"not a line of JSON ({cause})", hint=_JSON_LINES_HINT) from None


def _get_text_field(fields: dict[str, Any], options: ReaderOptions) -> str:
    """Return the document text in `fields`, or raise `MalformedRecordError`."""
    text_field_names = get_text_field_names(options)
    for name in _filter_possible_names(tuple(fields), text_field_names):
        if isinstance(text := _get_nested_field(fields, name), str):
            return text
    field_index = find_column(fields, text_field_names)
    if field_index is None:
        field_list = ", ".join(list(fields)[:12]) or "nothing"
        cause = f'no "{options.text_field or "text"}" field (found: {field_list})'
        raise MalformedRecordError(cause, hint=TEXT_FIELD_HINT)
    name, text = list(fields.items())[field_index]
    if not isinstance(text, str | None):
        raise MalformedRecordError(f'"{name}" holds no string')
    return text or ""


def _get_first_field(fields: dict[str, Any], names: tuple[str, ...]) -> str | None:
    """Return the value of the first of `names` that is set. A list gives its first item."""
    for name in _filter_possible_names(tuple(fields), names):
        if (value := _get_nested_field(fields, name)) not in (None, []):
            return str(value[0] if isinstance(value, list) else value)
    return None


@lru_cache(maxsize=256)  # the records of one file mostly have the same keys
def _filter_possible_names(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    """Return the `names` that an object with these top-level `keys` can contain."""
    return [name for name in names if name in keys or name.split(".")[0] in keys]


def _get_nested_field(fields: Any, name: str) -> Any:
    """Return the value for `name`, which is a key or a dotted path, or None."""
    if not isinstance(fields, dict):
        return None
    if name in fields or "." not in name:
        return fields.get(name)
    outer_name, inner_name = name.split(".", 1)
    return _get_nested_field(fields.get(outer_name), inner_name)


def _unwrap_records(value: Any, options: ReaderOptions) -> list[Any]:
    """Return the only list of records in a wrapper such as {"data": [...]}, or else `[value]`."""
    if not isinstance(value, dict) or _has_text_field(value, options):
        return [value]
    record_lists = [
        items
        for items in value.values()
        if isinstance(items, list) and items and _has_text_field(items[0], options)
    ]
    return record_lists[0] if len(record_lists) == 1 else [value]


def _has_text_field(fields: Any, options: ReaderOptions) -> bool:
    try:
        return isinstance(fields, dict) and _get_text_field(fields, options) is not None
    except MalformedRecordError:
        return False
