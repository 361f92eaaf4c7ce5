"""Read the text of XML and TEI files, without fetching resources or expanding entities."""

import re
from collections import ChainMap
from collections.abc import Iterator
from html.entities import html5
from itertools import chain
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from hitcount.errors import MalformedRecordError, Message, Option
from hitcount.readers import streams
from hitcount.readers.headers import TEXT_FIELD_HINT
from hitcount.readers.jsonl import extract_metadata_fields
from hitcount.readers.records import TEXT_FIELDS, PayloadType, Record
from hitcount.readers.sources import ReaderOptions
from hitcount.readers.streams import InputFile

type XmlAttributes = dict[str, str]

_PREFIX_BYTES = 1_000_000  # searched for the document tag
_MAX_DEPTH = 200
_DOCUMENT_TAGS = (
    *("text", *TEXT_FIELDS, "wtext", "stext"),
    *("doc", "document", "article", "page", "record", "item", "post", "entry", "row"),
)
_SKIPPED_TAGS = {
    *("teiheader", "header", "facsimile", "standoff", "metadata"),
    *("fw", "del", "figdesc", "rdg", "script", "style"),
}
_UNCORRECTED_TAGS = frozenset(("sic", "orig", "abbr"))  # skipped in a <choice>
_NOTE_TAGS = frozenset(("note", "footnote", "fn"))
# Markers in the collected text. XML allows none of these characters.
_NO_BREAK, _BLOCK_BREAK, _LINE_BREAK = "\0", "\f", "\v"
# What separates an element from its siblings. Any other tag is a block, except in mixed content.
_TAGS_BY_SEPARATOR = {
    _BLOCK_BREAK: "p s u ab div head item li list lg cell td row speaker stage para h1 h2 h3 h4",
    _LINE_BREAK: "l lb br",
    " ": "w pc c tok token word",
    "": """a add app b cb choice corr date em emph ex expan foreign gap hi i lem milestone mw name
        num orgname pb persname phr placename q ref reg rs said seg span strong subst supplied term
        unclear""",
}
_SEPARATORS_BY_TAG = {
    tag: separator for separator, tags in _TAGS_BY_SEPARATOR.items() for tag in tags.split()
}
# A break="no" marker, with the hyphen and the whitespace that split the word around it.
_WORD_INTERNAL_BREAK = re.compile(rf"(?:[-‐¬]|(?<!\s))\s*+{_NO_BREAK}[\s{_NO_BREAK}]*|{_NO_BREAK}")
_IRREGULAR_WHITESPACE = re.compile(r"\s{2,}|[^\S ]")
_ENCODING_DECLARATION = re.compile(r"""<\?xml[^>]*encoding=["']([\w.-]+)""")
_START_TAG = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)(?:\s[^<>]*)?(?<!/)>")
_SIZE_LIMIT_HINT = Message(
    "Divide it into shorter ones, or name their element by ", Option("text_field"), "."
)


def read_xml(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield a record per outermost document element, or one for the root if there is none."""
    declaration = _ENCODING_DECLARATION.match(streams.read_prefix(file, None, 200))
    encoding = options.encoding
    if declaration and not declaration[1].lower().startswith("utf"):
        encoding = declaration[1]
    prefix = streams.read_prefix(file, encoding, _PREFIX_BYTES)
    parser = _DocumentParser(_detect_document_tag(prefix, options))
    document_count = 0
    try:
        for attributes, element in parser.parse(streams.read_utf8_chunks(file, encoding)):
            document_count += 1
            yield Record(
                document_count,
                _extract_text(element).encode(),
                attributes.get("xml:id") or attributes.get("id"),
                payload_type=PayloadType.BLOCKS,
                fields=extract_metadata_fields(attributes),
            )
    except MalformedRecordError as error:
        error.cause = Message(f"in line {parser.line_number}, ", error.cause)
        error.line = document_count + 1
        raise
    except (*streams.CORRUPT_FILE_ERRORS, UnicodeError) as error:
        raise streams.build_corrupt_file_error(error, document_count + 1) from None
    if not document_count:
        cause = f"no <{options.text_field or 'text'}> element"
        raise MalformedRecordError(cause, 1, hint=TEXT_FIELD_HINT)


def _detect_document_tag(prefix: str, options: ReaderOptions) -> str | None:
    tags = [tag.lower() for tag in _START_TAG.findall(prefix)]
    is_tei = bool(tags) and tags[0] in ("tei", "teicorpus", "tei.2")
    if options.text_field or is_tei:
        return (options.text_field or "text").lower()
    distinct_tags = set(tags)
    return next((tag for tag in _DOCUMENT_TAGS if tag in distinct_tags), None)


class _DocumentParser:
    """A streaming parser that builds the tree of one `document_tag` element at a time."""

    def __init__(self, document_tag: str | None) -> None:
        self._document_tag = document_tag
        self._attribute_stack: list[XmlAttributes] = []  # one entry per open element
        self._tree_builder: TreeBuilder | None = None
        self._document_depth = 0
        self._completed_documents: list[tuple[XmlAttributes, Element]] = []
        parser = self._parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = self._add_text
        parser.EntityDeclHandler = self._validate_entity_declaration
        parser.SkippedEntityHandler = self._add_html_entity
        parser.ExternalEntityRefHandler = self._reject_external_entity
        parser.UseForeignDTD(True)  # no DTD is read, but &eacute; is then not a syntax error

    @property
    def line_number(self) -> int:
        """The line that the parser has reached."""
        return self._parser.CurrentLineNumber

    def parse(self, chunks: Iterator[bytes]) -> Iterator[tuple[XmlAttributes, Element]]:
        """Yield the attributes and the tree of each document in the UTF-8 `chunks`."""
        pending_bytes = 0  # read since the last complete document
        for chunk in chain(filter(None, chunks), [b""]):
            pending_bytes += len(chunk)
            if pending_bytes > streams.MAX_RECORD_BYTES:
                raise streams.build_size_limit_error(hint=_SIZE_LIMIT_HINT)
            try:
                self._parser.Parse(chunk, not chunk)
            except expat.ExpatError as error:
                cause = f"not well-formed XML ({expat.ErrorString(error.code)})"
                raise MalformedRecordError(cause) from None
            finally:
                yield from self._completed_documents  # including those that precede an error
            if self._completed_documents:
                pending_bytes = 0
            self._completed_documents.clear()

    def _start_element(self, name: str, attributes: XmlAttributes) -> None:
        tag = name.rpartition(":")[2].lower()
        self._attribute_stack.append(
            {key: value for key, value in attributes.items() if "xmlns" not in key}
        )
        if len(self._attribute_stack) > _MAX_DEPTH:
            raise MalformedRecordError(f"elements are nested over {_MAX_DEPTH} deep")
        if not self._tree_builder and self._document_tag in (None, tag):
            self._tree_builder = TreeBuilder()
            self._document_depth = len(self._attribute_stack)
        if self._tree_builder:
            self._tree_builder.start(tag, attributes)

    def _end_element(self, name: str) -> None:
        if self._tree_builder:
            element = self._tree_builder.end(name.rpartition(":")[2].lower())
            if len(self._attribute_stack) == self._document_depth:
                # Inherit from the parent, which is often the record that has the metadata.
                attributes = dict(ChainMap(*reversed(self._attribute_stack[-2:])))
                self._completed_documents.append((attributes, element))
                self._tree_builder = None
        self._attribute_stack.pop()

    def _add_text(self, text: str) -> None:
        if self._tree_builder:
            self._tree_builder.data(text)

    def _validate_entity_declaration(
        self, name: str, is_parameter: bool, value: str | None, *_: object
    ) -> None:
        """Reject internal entities, except single characters, which cannot enlarge the text."""
        if value is not None and not is_parameter and len(value) > 1:
            raise _build_entity_error(name)

    def _add_html_entity(self, name: str, is_parameter: bool) -> None:
        if f"{name};" not in html5:
            raise _build_entity_error(name)
        self._add_text(html5[f"{name};"])

    def _reject_external_entity(self, *_: object) -> int:
        raise MalformedRecordError("it refers to another file, which is not fetched")


def _build_entity_error(entity_name: str) -> MalformedRecordError:
    return MalformedRecordError(
        f"entities such as &{entity_name}; are not expanded",
        hint="Expand them first.",
        shell_command="xmllint --noent --dropdtd FILE",
    )


def _extract_text(document: Element) -> str:
    """Return the blocks between blank lines, with notes last so that they split no sentence."""
    parts: list[str] = []
    queue = [document]
    for element in queue:  # grows as notes are found
        _collect_text(element, parts, queue)
        parts.append(_BLOCK_BREAK)
    text = _WORD_INTERNAL_BREAK.sub("", "".join(parts))
    return _IRREGULAR_WHITESPACE.sub(_normalize_whitespace, text).strip()


def _normalize_whitespace(match: re.Match[str]) -> str:
    """Return the replacement for `match`. A source line break survives only after a hyphen."""
    whitespace = match[0]
    if _BLOCK_BREAK in whitespace:
        return "\n\n"
    follows_hyphen = match.string[match.start() - 1] in "-‐\u00ad"
    return "\n" if _LINE_BREAK in whitespace or (follows_hyphen and "\n" in whitespace) else " "


def _collect_text(element: Element, parts: list[str], notes: list[Element]) -> None:
    """Append the text of `element` to `parts`, and its note elements to `notes`."""
    direct_texts = [element.text, *(child.tail for child in element)]
    has_mixed_content = any(text and not text.isspace() for text in direct_texts)
    is_choice = element.tag in ("choice", "app", "subst") and not has_mixed_content
    parts.append("" if is_choice else element.text or "")
    for child in element:
        if child.tag in _NOTE_TAGS:
            notes.append(child)
        elif child.get("break") == "no":
            parts.append(_NO_BREAK)
        elif not (child.tag in _SKIPPED_TAGS or (is_choice and child.tag in _UNCORRECTED_TAGS)):
            separator = _SEPARATORS_BY_TAG.get(child.tag, "" if has_mixed_content else _BLOCK_BREAK)
            parts.append(separator)
            _collect_text(child, parts, notes)
            parts.append(separator)
        parts.append("" if is_choice else child.tail or "")
