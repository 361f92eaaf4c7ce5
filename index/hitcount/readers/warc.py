"""Read web pages from HTML, WET and WARC files."""

import re
from collections.abc import Iterator
from contextlib import suppress

import webencodings
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import detect_encoding

from hitcount.errors import MalformedRecordError
from hitcount.readers import languages, streams
from hitcount.readers.jsonl import extract_metadata_fields
from hitcount.readers.records import PayloadType, Record
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import InputFile

_HTML_MEDIA_TYPES = ("text/html", "application/xhtml+xml")
_ENCODING_DECLARATION = re.compile(
    r"""<(?:meta|\?xml)\s[^>]*?(?:charset|encoding)\s*=\s*["']?([\w.:-]+)""", re.I
)
_CHARSET_PARAMETER = re.compile(r"""charset\s*=\s*["']?([^\s;,"']+)""", re.I)
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")
_GZIP_MAGIC = b"\x1f\x8b"
_PREFIX_BYTES = 4096  # searched for an encoding declaration or for binary data
_READ_BYTES = 4096
_TOO_LARGE_REASON = "too large"
_UNDECODABLE_REASON = "undecodable"


def read_html(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield the visible text of an HTML `file` as one record."""
    declared_encoding = _find_declared_encoding(streams.read_prefix(file, None, _PREFIX_BYTES))
    encoding = options.encoding if declared_encoding in (None, "utf-8") else declared_encoding
    lines, character_count = [], 0
    for line in streams.read_validated_lines(file, encoding):
        lines.append(line)
        character_count += len(line)
        if character_count > streams.MAX_RECORD_BYTES:
            raise streams.build_size_limit_error(1)
    yield Record(1, extract_html_text("".join(lines)).encode(), payload_type=PayloadType.BLOCKS)


def read_warc(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield a record per WET or WARC entry. An unreadable page gets a skip reason, not an error."""
    record_number = 1
    try:
        with streams.open_bytes(file) as stream:
            # FastWARC would read a file that starts with "WARC/1.0\n" as one empty record.
            if stream.peek(10)[8:9] == b"\n":
                raise MalformedRecordError(
                    "its line ends were changed to LF, which breaks WARC's lengths", 1
                )
            for entry in ArchiveIterator(stream, parse_http=False):
                date = entry.headers.get("WARC-Date")
                record = _convert_warc_entry(entry, record_number)
                record = record._replace(
                    fields=extract_metadata_fields({"url": record.name, "date": date})
                )
                if record.language and not languages.matches_language_label(
                    record.language, options.language
                ):
                    record = Record(record_number, b"", skip_reason=languages.OTHER_LANGUAGE_REASON)
                yield record
                record_number += 1
    except (*streams.CORRUPT_FILE_ERRORS, OSError) as error:
        raise streams.build_corrupt_file_error(error, record_number) from None


def extract_html_text(html: str) -> str:
    """Return the visible text of `html`, with a blank line between blocks."""
    return extract_plain_text(html, alt_texts=False, list_bullets=False).replace("\n", "\n\n")


def _convert_warc_entry(entry: WarcRecord, record_number: int) -> Record:
    headers = entry.headers
    if entry.content_length > streams.MAX_RECORD_BYTES:
        return Record(record_number, b"", skip_reason=_TOO_LARGE_REASON)
    entry.freeze()
    content = entry.reader.read()
    if "Content-Length" not in headers or len(content) < int(headers["Content-Length"]):
        raise MalformedRecordError("the file is cut short inside this record", record_number)
    url = (headers.get("WARC-Target-URI") or "").strip("<>")
    if entry.record_type == WarcRecordType.conversion:
        language = (headers.get("WARC-Identified-Content-Language") or "").split(",")[0]
        payload = content.decode(errors="replace").encode()
        return Record(record_number, payload, url, language, PayloadType.PAGE)
    if entry.record_type != WarcRecordType.response or not entry.is_http:
        return Record(record_number, b"", skip_reason="not a page")
    entry.reader.seek(0)
    try:
        return _convert_http_response(entry, content, record_number, url)
    except (OSError, ValueError):
        return Record(record_number, b"", skip_reason=_UNDECODABLE_REASON)


def _convert_http_response(
    entry: WarcRecord, raw_response: bytes, record_number: int, url: str
) -> Record:
    body = _read_http_body(entry)
    if entry.http_headers is None or entry.http_headers.status_code != 200:
        return Record(record_number, b"", skip_reason="error or redirect")
    media_type = (entry.http_content_type or "text/html").lower()
    if media_type not in (*_HTML_MEDIA_TYPES, "text/plain"):
        return Record(record_number, b"", skip_reason="not text")
    if not body:  # some crawlers store the decoded body under the original encoding headers
        body = _END_OF_HEADERS.split(raw_response, 1)[-1]
        if b"\0" in body[:_PREFIX_BYTES] or body.startswith(_GZIP_MAGIC):
            return Record(record_number, b"", skip_reason=_UNDECODABLE_REASON)
    if len(body) > streams.MAX_RECORD_BYTES:
        return Record(record_number, b"", skip_reason=_TOO_LARGE_REASON)
    charset_match = _CHARSET_PARAMETER.search(entry.http_headers.get("Content-Type") or "")
    text = _decode_page(body, charset_match[1] if charset_match else "")
    payload_type = PayloadType.HTML if media_type in _HTML_MEDIA_TYPES else PayloadType.PAGE
    return Record(record_number, text.encode(), url, payload_type=payload_type)


def _read_http_body(entry: WarcRecord) -> bytes:
    """Undo the transfer and content encodings as far as possible: crawlers truncate long pages."""
    body = bytearray()
    with suppress(OSError):
        entry.parse_http(auto_decode="all")
        while len(body) <= streams.MAX_RECORD_BYTES and (chunk := entry.reader.read(_READ_BYTES)):
            body += chunk
    return bytes(body)


def _decode_page(body: bytes, http_charset: str) -> str:
    """Decode as browsers do: by byte-order mark, `http_charset`, declaration, then detection."""
    prefix = body[:_PREFIX_BYTES].decode("latin-1")
    encoding = webencodings.lookup(http_charset) or _find_declared_encoding(prefix)
    if not encoding:  # UTF-8 is tested first, since the detector may miss it if accents are rare
        encoding = "utf-8" if streams.is_valid_utf8(body) else detect_encoding(body)
    return str(webencodings.decode(body, encoding, "replace")[0])


def _find_declared_encoding(prefix: str) -> str | None:
    """Return the name of the known encoding that `prefix` declares, if any."""
    declaration = _ENCODING_DECLARATION.search(prefix)
    encoding = declaration and webencodings.lookup(declaration[1])
    if not encoding:
        return None
    # A declaration that is readable as ASCII cannot be in UTF-16, whatever it states.
    return "utf-8" if encoding.name.startswith("utf") else str(encoding.name)
