"""Split UTF-8 text into tokens, each a surface form followed by its separator."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from hitcount.arrays import IntArray, RaggedArray
from hitcount.jit import compile_kernel, inline_kernel
from hitcount.tokenizer.normalization import (
    FOOTNOTE_MARK_PATTERN,
    SINGLE_CHARACTER_WORD_PATTERN,
    SOFT_HYPHEN,
    SUPERSCRIPT_CHARACTERS,
    WORD_PATTERN,
    normalize_text,
)
from hitcount.tokenizer.string_store import StringInterner, build_string_array, get_utf8_buffers

# Character classes. The kernels depend on their order.
_UNCLASSIFIED = 0
_LETTER = 1
_STANDALONE = 2  # a word of one character
_SPACE = 3
_PUNCTUATION = 4
_MARK = 5
_SOFT_HYPHEN = 6
_CR = 7
_LF = 8
_PARAGRAPH = 9
_SPECIAL_CLASSES = {
    SOFT_HYPHEN: _SOFT_HYPHEN,
    "\r": _CR,
    **dict.fromkeys("\n\x85\u2028", _LF),
    "\u2029": _PARAGRAPH,
}

# Symbols that can belong to the preceding word: C++, F#, HER2+, m², 10⁶.
_TRAILING_SYMBOLS = frozenset(f"+＋#＃♯♭{SUPERSCRIPT_CHARACTERS}")
_WORD_WITH_SYMBOLS_PATTERN = regex.compile(
    r"""(?ix)
      \p{LC}[\p{LC}\p{Nd}]* (?: [+＋]{1,3} | [²³⁴]?[⁺⁻] )
    | \p{LC} [\#＃♯♭]
    | (?: [b-hj-z] | [kcdmnµμ]m | ft | mi | yd | mc ) [²³] (?![⁰¹²³⁴-⁹])  # else it is a footnote
    | \d{1,2} ⁻? [⁰¹²³⁴-⁹]+
    """
)
# These are separators if a word follows immediately, as in "salt+pepper".
_CONNECTORS = frozenset("+＋#＃")


def _classify_character(character: str) -> int:
    if character in _SPECIAL_CLASSES:
        return _SPECIAL_CLASSES[character]
    if FOOTNOTE_MARK_PATTERN.match(character):
        return _PUNCTUATION
    normalized = normalize_text(character)
    if WORD_PATTERN.search(normalized):
        # A fraction is standalone too, or 1½ would become 11/2.
        is_standalone = "⁄" in normalized or regex.fullmatch(
            SINGLE_CHARACTER_WORD_PATTERN + r"\p{M}*", normalized, regex.V1
        )
        return _STANDALONE if is_standalone else _LETTER
    if regex.fullmatch(r"\p{M}*", normalized):
        return _MARK
    return _SPACE if normalized.isspace() else _PUNCTUATION


# By code point. Beyond ASCII it is filled on demand: classifying all of Unicode takes seconds.
_character_classes = np.zeros(0x110000, np.uint8)
_character_classes[:128] = [_classify_character(chr(code_point)) for code_point in range(128)]


def scan_token_types(batches: Iterable[pa.Array]) -> tuple[pa.Array, list[RaggedArray]]:
    """Return the text of each token type, and per batch one row of type ids per text."""
    interner, streams = StringInterner(), []
    for batch in batches:
        data, offsets = _get_zero_based_buffers(batch)
        unclassified = _find_unclassified(data, _character_classes)
        for code_point in np.unique(unclassified) if len(unclassified) else ():
            _character_classes[code_point] = _classify_character(chr(code_point))
        # Only the pages written use memory.
        token_offsets = np.empty(len(data) + len(offsets), np.int32)
        text_starts = _scan_tokens(data, offsets, _character_classes, token_offsets)
        type_ids = interner.add(data, token_offsets[: text_starts[-1] + 1])
        streams.append(RaggedArray(type_ids, text_starts))
    return interner.get_strings(), streams or [RaggedArray.from_rows([])]


def split_token_types(types: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the surface form and the separator of each type from `scan_token_types`."""
    data, offsets = _get_zero_based_buffers(types)
    form_data, form_offsets, separator_data, separator_offsets = _split_at_separators(
        data, offsets, _character_classes
    )
    surface_forms = build_string_array(form_data, form_offsets)
    return surface_forms, build_string_array(separator_data, separator_offsets)


def attach_trailing_symbols(
    surface_forms: pa.Array, separators: pa.DictionaryArray, streams: list[RaggedArray]
) -> tuple[pa.Array, pa.DictionaryArray]:
    """Return both type tables with symbols, as in "C++", moved from separator to surface form.

    A separator that is only a connector belongs to its word only at the end of a text. Such tokens
    get a new type, and `streams` is updated in place.
    """
    has_symbol = [
        separator[:1] in _TRAILING_SYMBOLS for separator in separators.dictionary.to_pylist()
    ]
    if not any(has_symbol):
        return surface_forms, separators
    candidate_ids = np.flatnonzero(np.array(has_symbol)[separators.indices.to_numpy()])
    candidates = zip(
        candidate_ids.tolist(),
        surface_forms.take(candidate_ids).to_pylist(),
        separators.take(candidate_ids).to_pylist(),
        strict=True,
    )
    type_count = len(surface_forms)
    final_type_ids = np.arange(type_count, dtype=np.int32)  # by type: its id at the end of a text
    # Each type's row in the input tables, extended by `new_forms` and `new_separators`.
    existing_type_rows, added_type_rows = final_type_ids.copy(), list[int]()
    new_forms, new_separators = list[str](), list[str]()
    for type_id, surface_form, separator in candidates:
        match = _WORD_WITH_SYMBOLS_PATTERN.match(surface_form + separator)
        if not match or match.end() <= len(surface_form):
            continue
        new_row = type_count + len(new_forms)
        if separator in _CONNECTORS:
            final_type_ids[type_id] = type_count + len(added_type_rows)
            added_type_rows.append(new_row)
        else:
            existing_type_rows[type_id] = new_row
        new_forms.append(match[0])
        new_separators.append((surface_form + separator)[match.end() :])
    for stream in streams:
        final_positions = stream.starts[1:] - 1
        stream.values[final_positions] = final_type_ids[stream.values[final_positions]]
    rows = np.append(existing_type_rows, np.array(added_type_rows, np.int32))
    all_forms = pa.concat_arrays([surface_forms, pa.array(new_forms, pa.string())])
    all_separators = pa.concat_arrays(
        [separators.dictionary_decode(), pa.array(new_separators, pa.string())]
    )
    return all_forms.take(rows), pc.dictionary_encode(all_separators.take(rows))


def _get_zero_based_buffers(strings: pa.Array) -> tuple[IntArray, IntArray]:
    """Return the UTF-8 bytes of `strings`, and int64 offsets that start at 0 even for a slice."""
    data, offsets = get_utf8_buffers(strings)
    return data[offsets[0] : offsets[-1]], np.subtract(offsets, offsets[0], dtype=np.int64)


@inline_kernel
def _decode_utf8(data: IntArray, offset: int) -> tuple[np.int64, int]:
    """Return the code point at the byte `offset`, and the offset of the next one."""
    code_point = np.int64(data[np.uint64(offset)])
    if code_point < 0x80:
        return code_point, offset + 1
    width = 2 if code_point < 0xE0 else 3 if code_point < 0xF0 else 4
    code_point &= 0x7F >> width
    for continuation_offset in range(offset + 1, offset + width):
        code_point = code_point << 6 | data[continuation_offset] & 0x3F
    return code_point, offset + width


@inline_kernel
def _is_lf_next(data: IntArray, offset: int, end: int) -> bool:
    """Return whether an LF is at `offset`, after at most two CRs.

    A file whose line ends were converted twice has CR CR LF.
    """
    max_offset = min(offset + 2, end - 1)
    while offset < max_offset and data[offset] == 13:
        offset += 1
    return bool(offset < end and data[offset] == 10)


@inline_kernel
def _find_word_continuation(data: IntArray, start: int, end: int, classes: IntArray) -> int:
    """Return the offset where a soft-hyphenated word continues on the next line, or `start`."""
    offset, line_end_count = start, 0
    while offset < end:
        code_point, next_offset = _decode_utf8(data, offset)
        char_class = classes[np.uint64(code_point)]
        if char_class in (_LF, _CR):
            line_end_count += char_class == _LF or not _is_lf_next(data, next_offset, end)
        elif char_class != _SPACE:
            return offset if char_class == _LETTER and line_end_count == 1 else start
        offset = next_offset
    return start


@compile_kernel
def _find_unclassified(data: IntArray, classes: IntArray) -> IntArray:
    """Return the code points in `data` that have no class yet, with duplicates."""
    code_points, count = np.empty(len(data) // 2, np.int32), 0
    for offset in range(len(data)):
        if data[offset] >= 0xC0:  # the lead byte of a non-ASCII character
            code_points[count] = _decode_utf8(data, offset)[0]
            count += classes[code_points[count]] == _UNCLASSIFIED
    return code_points[:count]


@compile_kernel
def _scan_tokens(
    data: IntArray, text_offsets: IntArray, classes: IntArray, token_offsets: IntArray
) -> IntArray:
    """Write each token's byte offset to `token_offsets`, and return each text's first position."""
    text_starts = np.empty(len(text_offsets), np.int64)
    token_count = 0
    for text_index in range(len(text_offsets) - 1):
        offset, end = text_offsets[text_index], text_offsets[text_index + 1]
        text_starts[text_index] = token_count
        token_offsets[token_count] = offset
        token_count += 1
        count_at_last_break, previous_class, line_end_count = token_count, _SPACE, 0
        while offset < end:
            code_point, next_offset = _decode_utf8(data, offset)
            char_class = classes[np.uint64(code_point)]
            if char_class <= _PUNCTUATION:
                # Branch-free, because the CPU cannot predict where a word starts.
                token_offsets[np.uint64(token_count)] = offset
                is_first_letter = (char_class == _LETTER) & (previous_class != _LETTER)
                token_count += is_first_letter | (char_class == _STANDALONE)
                previous_class, line_end_count = char_class, line_end_count * (char_class == _SPACE)
            elif char_class == _SOFT_HYPHEN:
                if previous_class == _LETTER:
                    next_offset = _find_word_continuation(data, next_offset, end, classes)
            elif char_class == _CR and _is_lf_next(data, next_offset, end):
                previous_class = _SPACE
            elif char_class != _MARK:
                line_end_count += 2 if char_class == _PARAGRAPH else 1
                if line_end_count >= 2 and token_count > count_at_last_break:
                    token_offsets[token_count] = offset
                    token_count += 1
                    count_at_last_break = token_count
                previous_class = char_class
            offset = next_offset
    text_starts[-1] = token_count
    token_offsets[token_count] = len(data)
    return text_starts


@compile_kernel
def _split_at_separators(
    data: IntArray, type_offsets: IntArray, classes: IntArray
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Return the bytes and offsets of the surface forms, then those of the separators."""
    part_data = np.empty((2, len(data)), np.uint8)
    part_offsets = np.zeros((2, len(type_offsets)), np.int32)
    for type_id in range(len(type_offsets) - 1):
        start, stop = type_offsets[type_id], type_offsets[type_id + 1]
        offset = word_end = start
        while offset < stop:
            code_point, next_offset = _decode_utf8(data, offset)
            is_attached = (
                classes[code_point] in (_MARK, _SOFT_HYPHEN) and offset == word_end > start
            )
            if classes[code_point] <= _STANDALONE or is_attached:
                word_end = next_offset
            offset = next_offset
        for part, (part_start, part_stop) in enumerate(((start, word_end), (word_end, stop))):
            output_start = part_offsets[part, type_id]
            for byte_offset in range(part_start, part_stop):
                part_data[part, output_start + byte_offset - part_start] = data[byte_offset]
            part_offsets[part, type_id + 1] = output_start + part_stop - part_start
    return part_data[0], part_offsets[0], part_data[1], part_offsets[1]
