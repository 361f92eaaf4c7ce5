"""Render matches as marked text, as a table of character offsets, or as joined token lists."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import IntArray, RaggedArray, compute_offsets, concatenate_ranges
from hitcount.readers import Document
from hitcount.tokenizer import BREAK_ID, SOFT_HYPHEN, Tokens, map_distinct_values, matches_regex
from mwedist.spans import ExpressionSpans, select_disjoint_sets_greedily

_WHITESPACE_REGEX = re.compile(r"\s+")
_LINE_BREAK_AFTER_HYPHEN_REGEX = re.compile(r"(?<=^[-‐‑])[ \t]*[\r\n]\s*$")
_SPAN_BRACKETS, _GAP_BRACKETS = "⟦⟧", "⟪⟫"

# How a token is rendered. Each distinct pair of a token type and a mode is rendered once.
_MODE_COUNT = 6
_UNCHANGED, _JOINED, _LAST, _LAST_WITH_SPACE, _WITH_SPACE, _BRACKETED = range(_MODE_COUNT)


class RenderOptions(NamedTuple):
    """How marked expressions are written. The field names are keys of the signature."""

    joiner: str
    lower: bool


def render_marked_texts(
    documents: list[Document], tokens: Tokens, spans: ExpressionSpans, options: RenderOptions
) -> pd.DataFrame:
    """Return the `doc` and `text` of each document, with its `spans` joined or bracketed."""
    texts = _render_texts(tokens, spans, options).to_pandas()
    for row, document in enumerate(documents):
        if document.dehyphenated_words:
            texts[row] = _restore_hyphens(texts[row], document)
    return pd.DataFrame({"doc": _get_document_names(documents), "text": texts})


def build_span_table(
    documents: list[Document], tokens: Tokens, spans: ExpressionSpans, include_parts: bool
) -> pd.DataFrame:
    """Return one row per span, with character offsets into its document.

    `include_parts` adds a column with the offsets of each contiguous part.
    """
    offsets = tokens.compute_character_offsets()
    document_ids = tokens.find_text_indices(spans.first_indices)
    part_firsts, part_lasts = spans.find_contiguous_parts()
    document_offsets = offsets[tokens.starts[document_ids]].repeat(part_firsts.lengths)
    word_lengths = map_distinct_values(pc.utf8_length, tokens.surface_forms)
    part_starts = offsets[part_firsts.values] - document_offsets
    part_ends = offsets[part_lasts] + word_lengths[tokens.stream[part_lasts]] - document_offsets
    starts, ends = part_starts[part_firsts.starts[:-1]], part_ends[part_firsts.starts[1:] - 1]

    locations = zip(document_ids.tolist(), starts.tolist(), ends.tolist(), strict=True)
    texts = [documents[document_id].text[start:end] for document_id, start, end in locations]
    columns = {
        "doc": _get_document_names(documents).take(document_ids),
        "start": starts,
        "end": ends,
        "text": pd.array(texts, "str"),
    }
    table = pd.concat([pd.DataFrame(columns), spans.attributes.to_pandas()], axis=1)
    if include_parts:
        flat_offsets = np.column_stack([part_starts, part_ends]).ravel()
        pairs = pa.ListArray.from_arrays(np.arange(0, len(flat_offsets) + 1, 2), flat_offsets)
        table["parts"] = pd.arrays.ArrowExtensionArray(
            pa.ListArray.from_arrays(part_firsts.starts, pairs)
        )
    return table


def join_expression_tokens(
    token_lists: Sequence[Sequence[str]], tokens: Tokens, spans: ExpressionSpans, joiner: str
) -> Iterator[list[str]]:
    """Yield `token_lists` with the items of each span joined. No item is split or changed.

    `tokens` is the tokenization of each list joined with spaces, and `spans` indexes it.
    """
    list_lengths = np.fromiter(map(len, token_lists), int)
    list_starts = compute_offsets(list_lengths)
    items = list(chain.from_iterable(token_lists))
    item_widths = np.fromiter(map(len, items), int, len(items)) + 1
    item_widths[list_starts[1:][list_lengths > 0] - 1] -= 1  # no space follows a list's last item
    item_offsets, token_offsets = compute_offsets(item_widths), tokens.compute_character_offsets()
    # An empty token, such as the 2 of a final ½, belongs to the character before it.
    token_offsets[:-1] = np.minimum(token_offsets[:-1], token_offsets[1:] - 1)
    is_word = np.append(tokens.word_ids != BREAK_ID, False)

    def find_item_indices(positions: IntArray) -> IntArray:
        item_indices = item_offsets.searchsorted(token_offsets[positions], "right") - 1
        return np.where(is_word[positions], item_indices, -1)

    firsts, lasts = find_item_indices(spans.first_indices), find_item_indices(spans.last_indices)
    starts_item = find_item_indices(spans.first_indices - 1) != firsts
    ends_item = find_item_indices(spans.last_indices + 1) != lasts
    is_joinable = starts_item & ends_item & (lasts > firsts)
    firsts, lasts = firsts[is_joinable], lasts[is_joinable]
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        items[first] = joiner.join(items[first : last + 1])

    is_output = np.ones(len(items), bool)
    is_output[concatenate_ranges(firsts + 1, lasts - firsts)] = False
    output_items = list(compress(items, is_output.tolist()))
    output_starts = compute_offsets(is_output)[list_starts].tolist()
    return (output_items[start:stop] for start, stop in pairwise(output_starts))


def _get_document_names(documents: list[Document]) -> pd.api.extensions.ExtensionArray:
    return pd.array([document.name for document in documents], "str")


def _render_texts(tokens: Tokens, spans: ExpressionSpans, options: RenderOptions) -> pa.Array:
    """Return each text of `tokens`, with contiguous spans joined and the others bracketed."""
    # Text can show only one of two spans that share a word.
    longest_first = np.argsort(-spans.token_indices.lengths, kind="stable")
    spans = spans.take(select_disjoint_sets_greedily(spans.token_indices, longest_first))
    lengths = spans.token_indices.lengths
    is_joined = (spans.last_indices - spans.first_indices + 1 == lengths) & (lengths > 1)
    stream = tokens.stream[:]
    modes = np.full(len(stream), _UNCHANGED, np.int8)
    modes[spans.token_indices.values] = np.where(is_joined, _JOINED, _BRACKETED).repeat(lengths)
    starts, stops = spans.first_indices[is_joined], spans.last_indices[is_joined] + 1
    modes[stops - 1] = _LAST

    # In a script without spaces, spaces are added around an expression.
    boundaries = np.append(starts, stops[stops < len(stream)])
    is_word = tokens.type_word_ids != BREAK_ID
    is_unspaced_word = is_word & matches_regex(tokens.separators, "^$")
    needs_space = is_unspaced_word[stream[boundaries - 1]] & is_word[stream[boundaries]]
    spaced_positions = boundaries[needs_space] - 1
    modes[spaced_positions] = np.where(
        modes[spaced_positions] == _LAST, _LAST_WITH_SPACE, _WITH_SPACE
    )

    changed_positions = np.flatnonzero(modes)
    keys = stream[changed_positions] * np.int64(_MODE_COUNT) + modes[changed_positions]
    distinct_keys, key_ids = np.unique(keys, return_inverse=True)
    changed_texts = _render_tokens(tokens, *np.divmod(distinct_keys, _MODE_COUNT), options)
    brackets = _compute_brackets(spans.take(np.flatnonzero(~is_joined)))
    bracket_positions = np.fromiter(brackets, int)
    bracket_texts = _render_tokens(
        tokens,
        stream[bracket_positions],
        modes[bracket_positions],
        options,
        *zip(*brackets.values(), strict=True),
    )

    # The rendered tokens are appended to the table of types, and the stream is pointed at them.
    type_count = len(tokens.type_word_ids)
    stream = stream.copy()
    stream[changed_positions] = type_count + key_ids
    stream[bracket_positions] = type_count + len(changed_texts) + np.arange(len(bracket_positions))
    type_texts = pa.concat_arrays([tokens.get_type_texts(), changed_texts, bracket_texts])
    return RaggedArray(stream, tokens.starts).join_strings(type_texts, "")


def _compute_brackets(spans: ExpressionSpans) -> dict[int, list[str]]:
    """Return the [prefix, suffix] of each position that has a bracket, as in ⟦gave ⟪it⟫ up⟧."""
    brackets = defaultdict[int, list[str]](lambda: ["", ""])

    def add_brackets(first: int, last: int, pair: str) -> None:
        brackets[first][0] += pair[0]
        brackets[last][1] = pair[1] + brackets[last][1]

    for positions in spans.sort_by_position().token_indices.to_tuples():
        add_brackets(positions[0], positions[-1], _SPAN_BRACKETS)
        for left, right in pairwise(positions):
            if right - left > 1:
                add_brackets(left + 1, right - 1, _GAP_BRACKETS)
    return brackets


def _render_tokens(
    tokens: Tokens,
    type_ids: IntArray,
    modes: IntArray,
    options: RenderOptions,
    *affixes: tuple[str, ...],
) -> pa.Array:
    """Render each of `type_ids` in its mode. `affixes` is empty, or prefixes and suffixes."""
    forms = tokens.surface_forms.take(type_ids).to_pylist()
    separators = tokens.separators.take(type_ids).to_pylist()
    texts = map(partial(_render_token, options), forms, separators, modes.tolist(), *affixes)
    return pa.array(texts, pa.string())


def _render_token(
    options: RenderOptions, form: str, separator: str, mode: int, prefix: str = "", suffix: str = ""
) -> str:
    if mode not in (_UNCHANGED, _WITH_SPACE):
        if options.lower:
            form = form.lower()
        if mode != _BRACKETED:
            form = _WHITESPACE_REGEX.sub("", form)
    if mode == _JOINED:
        unwrapped_separator = _LINE_BREAK_AFTER_HYPHEN_REGEX.sub("", separator)
        separator = options.joiner.join(_WHITESPACE_REGEX.split(unwrapped_separator))
    elif mode in (_WITH_SPACE, _LAST_WITH_SPACE):
        separator = " "
    return prefix + form + suffix + separator


def _restore_hyphens(text: str, document: Document) -> str:
    """Replace the soft hyphens of dehyphenation in `text` with the document's own characters."""
    soft_hyphens = re.finditer(SOFT_HYPHEN, document.dehyphenated_text)
    original_hyphens = (document.text[match.start()] for match in soft_hyphens)
    return re.sub(SOFT_HYPHEN, lambda _: next(original_hyphens, SOFT_HYPHEN), text)
