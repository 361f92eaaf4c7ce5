"""Read vertical files, which have one token per line, as in CWB, Sketch Engine and TreeTagger."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hitcount.readers import streams
from hitcount.readers.jsonl import extract_metadata_fields
from hitcount.readers.records import PayloadType, Record
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import InputFile

# Its groups are the closing slash, the tag name and the attributes.
_MARKUP_LINE = re.compile(r"<(/?)([A-Za-z][\w:.-]*)(\s[^\t]*?)?/?>\s*$|<[?!].*>\s*$")
_ATTRIBUTE = re.compile(r"""\s(?:xml:)?([\w.-]+)=(["'])(.*?)\2""")
_DOCUMENT_TAGS = ("doc", "text", "document", "article")
_BLOCK_TAGS = ("s", "p", "u", "sentence", "paragraph", "head", "div", "seg", "item")
_TAGGED_LINE = re.compile(r"[^\t ]+(?:\t[^\t ]+)?\t(?:[A-Z][^\t ]*|[^\w\s]+)(?:\t.*)?")
_MIN_TOKEN_LINES = 4
_MIN_TAGGED_RATIO = 0.9


class SentenceRecord(NamedTuple):
    """A sentence of a vertical or CoNLL-U file."""

    line: int
    text: str
    # The first line number and the attributes of its document; None outside any document.
    document: tuple[int, dict[str, str]] | None


def read_vertical(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield the text of `file`, without annotations, as one record per document."""
    lines = streams.read_validated_lines(file, options.encoding)
    return group_sentences_by_document(_iter_sentences(lines))


def is_vertical(lines: list[str]) -> bool:
    """Return whether the first `lines` of a file are tagged tokens, with markup or punctuation."""
    token_lines = [line for line in lines if line.strip() and not _MARKUP_LINE.match(line)]
    has_markup = len(token_lines) < len(lines) and any(map(_MARKUP_LINE.match, lines))
    if not (has_markup or any(line.startswith((".\t", ",\t")) for line in token_lines)):
        return False
    token_count = len(token_lines)
    tagged_count = sum(bool(_TAGGED_LINE.fullmatch(line)) for line in token_lines)
    return token_count >= _MIN_TOKEN_LINES and tagged_count >= _MIN_TAGGED_RATIO * token_count


def group_sentences_by_document(sentences: Iterable[SentenceRecord]) -> Iterator[Record]:
    """Yield one record per document. A sentence outside any document becomes its own record."""
    current_document = None
    texts: list[str] = []
    character_count = 0
    for line_number, text, document in sentences:
        if current_document and current_document != document:
            yield _build_record(*current_document, texts)
            texts, character_count = [], 0
        current_document = document or (line_number, {})
        texts.append(text)
        character_count += len(text)
        if character_count > streams.MAX_RECORD_BYTES:
            raise streams.build_size_limit_error(current_document[0])
    if current_document:
        yield _build_record(*current_document, texts)


def _build_record(line_number: int, attributes: dict[str, str], sentences: list[str]) -> Record:
    return Record(
        line_number,
        "\n\n".join(sentences).encode(),
        attributes.get("id"),
        payload_type=PayloadType.BLOCKS,
        fields=extract_metadata_fields(attributes),
    )


def _iter_sentences(lines: Iterable[str]) -> Iterator[SentenceRecord]:
    """Yield sentences, split at punctuation only until the first sentence tag is seen."""
    document, document_tag = None, None
    words: list[str] = []
    first_line, character_count = 1, 0
    has_sentence_tags = False
    for line_number, line in enumerate(lines, 1):
        markup = _MARKUP_LINE.match(line) if line.startswith("<") else None
        tag = markup and (markup[2] or "").lower()
        if markup or line.isspace():
            ends_sentence = not markup or tag in _BLOCK_TAGS or tag in _DOCUMENT_TAGS
            has_sentence_tags |= tag in ("s", "sentence")
            if tag == "g" and words:  # the glue tag: no space between two tokens
                words[-1] = words[-1].rstrip(" ")
        else:
            word = line.partition("\t")[0].strip()
            if not words:
                first_line = line_number
            words.append((html.unescape(word) if ";" in word else word) + " ")
            ends_sentence = word in (".", "!", "?", "。") and not has_sentence_tags
            character_count += len(word) + 1
            if character_count > streams.MAX_RECORD_BYTES:
                raise streams.build_size_limit_error(first_line)
        if ends_sentence and words:
            yield SentenceRecord(first_line, "".join(words).rstrip(), document)
            words, character_count = [], 0
        if markup and tag in _DOCUMENT_TAGS and document_tag in (None, tag):
            if markup[1]:  # a closing tag
                document, document_tag = None, None
            else:
                document, document_tag = (line_number, _parse_attributes(markup[3] or "")), tag
    if words:
        yield SentenceRecord(first_line, "".join(words).rstrip(), document)


def _parse_attributes(text: str) -> dict[str, str]:
    return {name: html.unescape(value) for name, _, value in _ATTRIBUTE.findall(text)}
