"""Stream plain and POS-tagged text of any size, in chunks that end at document boundaries."""

import re
from collections.abc import Callable, Iterator

from hitcount.errors import MalformedRecordError, Message, Option
from hitcount.readers import streams
from hitcount.readers.records import PayloadType, Record, build_malformed_record
from hitcount.readers.sources import ReaderOptions, SplitMode
from hitcount.readers.streams import InputFile

FORMAT_DETECTION_PREFIX_LENGTH = 8000  # bytes from which a text file's format is detected
_CHUNK_CHARACTERS = 1_000_000
_PASSAGE_SPLIT_MODES = (None, SplitMode.PASSAGE)
# The tag in "tape_NN", "tape_NN_tape" or "tape/nn", by its separator.
_TAG_PATTERNS = {
    "_": r"(?<=\S)_(?:[A-Z][A-Z\d$+|@:-]{0,11}|[^\w\s]{1,3}|-[A-Z]+-)(?:_\S+)?(?!\S)",
    "/": r"(?<=\S)/(?:[A-Za-z][A-Za-z\d$+*|-]{0,15}|[^\w\s/]{1,3}(?:-[a-z]+)*|-[A-Z]+-)(?!\S)",
}
_TAGGED_PUNCTUATION = re.compile(r"(?<!\S)[.,][_/]\S")
_MIN_TAGGED_TOKENS = 4
_MIN_TAGGED_RATIO = 0.9


def read_text(
    file: InputFile, options: ReaderOptions, clean_text: Callable[[str], str] = str
) -> Iterator[Record]:
    """Yield `file` in chunks, each passed through `clean_text`, and a record per invalid line."""

    def build_record() -> Record:
        payload = clean_text("".join(lines)).encode()
        return Record(first_line, payload, payload_type=PayloadType.TEXT_CHUNK)

    lines: list[str] = []
    character_count, first_line = 0, 1
    has_passages = options.split in _PASSAGE_SPLIT_MODES
    max_line_bytes = streams.MAX_PLAIN_TEXT_LINE_BYTES if has_passages else None
    file_lines = streams.read_lines(file, options.encoding, max_line_bytes)
    for line_number, line in enumerate(file_lines, 1):
        try:
            lines.append(streams.validate_text_line(line, line_number))
        except MalformedRecordError as error:
            yield build_malformed_record(error)
            lines.append("\n\n")  # so that no phrase spans the skipped line
        character_count += len(line)
        if character_count >= _CHUNK_CHARACTERS and _can_end_chunk(
            line, character_count, options.split
        ):
            yield build_record()
            lines, character_count, first_line = [], 0, line_number + 1
        elif character_count > streams.MAX_RECORD_BYTES:
            raise MalformedRecordError(
                f"a document is over {streams.MAX_RECORD_BYTES // 10**6} MB",
                first_line,
                hint=Message("Use ", Option("split", "passage"), "."),
            )
    if lines or first_line == 1:
        yield build_record()


def read_tagged_text(file: InputFile, options: ReaderOptions) -> Iterator[Record]:
    """Yield `file` in chunks, with the part-of-speech tags removed."""
    prefix = streams.read_prefix(file, options.encoding, FORMAT_DETECTION_PREFIX_LENGTH)
    tag_pattern = detect_tag_pattern(prefix)
    return read_text(file, options, lambda text: tag_pattern.sub("", text) if tag_pattern else text)


def detect_tag_pattern(prefix: str) -> re.Pattern[str] | None:
    """Return the pattern of the part-of-speech tags, if nearly every token in `prefix` has one."""
    token_count = len(prefix.split())
    min_tag_count = _MIN_TAGGED_RATIO * token_count
    for separator, pattern in _TAG_PATTERNS.items():
        if prefix.count(separator) >= min_tag_count and token_count >= _MIN_TAGGED_TOKENS:
            tags = re.findall(pattern, prefix)
            # A list such as "km/h and/or" has neither uppercase tags nor tagged punctuation.
            has_uppercase_tags = "".join(tags).isupper() and " " in prefix
            is_tagged = _TAGGED_PUNCTUATION.search(prefix) or has_uppercase_tags
            if len(tags) >= min_tag_count and is_tagged:
                return re.compile(pattern)
    return None


def _can_end_chunk(line: str, character_count: int, split: SplitMode | None) -> bool:
    """Return whether a chunk of `character_count` characters may end after `line`."""
    if split in _PASSAGE_SPLIT_MODES:
        # Prefer a blank line, then a line that does not end in a hyphen, then any line.
        if line.isspace() or character_count >= 3 * _CHUNK_CHARACTERS:
            return True
        ends_in_hyphen = line.rstrip().endswith(("-", "‐", "\u00ad"))
        return character_count >= 2 * _CHUNK_CHARACTERS and not ends_in_hyphen
    return split == SplitMode.LINE or (split == SplitMode.PARAGRAPH and line.isspace())
