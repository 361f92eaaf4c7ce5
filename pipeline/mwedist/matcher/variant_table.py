"""Tabulate the occurrences of one expression, with their surface forms and slot fillers."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray, compute_offsets
from mwedist.matcher.candidates import Alignments
from mwedist.notation import Expression, WordClass, get_words_in_class
from mwedist.spans import select_disjoint_sets_greedily

_MAX_DISPLAYED_GAP = 5  # words; a longer gap is replaced by an ellipsis


def select_shortest_disjoint_matches(batches: Iterable[Alignments], word_count: int) -> IntArray:
    """Return the positions of one expression's matches, in text order.

    Among matches that share a word, the shortest is selected.
    """
    no_matches = np.zeros((0, word_count), int)
    matches = np.concatenate([no_matches, *(alignments.positions for alignments in batches)])
    order = np.lexsort((matches.min(axis=1), np.ptp(matches, axis=1)))
    selected = matches[select_disjoint_sets_greedily(RaggedArray.from_matrix(matches), order)]
    return np.asarray(selected[np.argsort(selected.min(axis=1))])


def build_variant_table(
    expression: Expression,
    matches: IntArray,
    *,
    display_positions: IntArray,
    min_starts: IntArray,
    max_stops: IntArray,
    get_span_texts: Callable[[IntArray, IntArray], pa.Array],
    is_word_in: Callable[[IntArray, list[str]], BoolArray],
) -> pa.Table:
    """Return the `start`, `stop`, `form` and slot fillers of each row of `matches`.

    A form covers `display_positions`. To include a filler or an article, it may extend as far as
    `min_starts` and `max_stops`.
    """
    articles = get_words_in_class(WordClass.ARTICLE, expression.language)
    starts, stops = display_positions.min(axis=1), display_positions.max(axis=1) + 1

    fillers = {}
    for slot_number, (word_index, is_possessive) in enumerate(expression.slots, 1):
        if word_index == len(expression.words):
            filler_starts = matches[:, -1] + 1
            filler_stops = np.maximum(max_stops, filler_starts)
        else:
            filler_stops = matches[:, word_index]
            is_genitive = is_word_in(np.maximum(filler_stops - 1, min_starts), ["s", "'s"])
            filler_starts = np.maximum(filler_stops - 1 - is_genitive, min_starts)
            if word_index:
                previous_positions = matches[:, word_index - 1]
                # If the two words are swapped, only a possessive slot has a filler.
                swapped_starts = filler_starts if is_possessive else filler_stops
                filler_starts = np.where(
                    previous_positions < filler_stops, previous_positions + 1, swapped_starts
                )
        starts, stops = np.minimum(starts, filler_starts), np.maximum(stops, filler_stops)
        filler_texts = get_span_texts(filler_starts, filler_stops)
        fillers[f"slot_{slot_number}"] = _strip_trailing_article(filler_texts, articles)

    if expression.words[0].max_gap or articles:
        starts_with_noun = (matches[:, 0] > starts) | (expression.words[0].max_gap > 0)
        follows_article = is_word_in(np.maximum(starts - 1, min_starts), articles)
        starts = starts - (starts_with_noun & (starts > min_starts) & follows_article)

    positions = np.sort(display_positions, axis=1)
    is_elided = np.diff(positions, axis=1) > _MAX_DISPLAYED_GAP + 1
    all_true = np.ones((len(matches), 1), bool)
    part_starts = np.column_stack([starts, positions[:, 1:]])[np.hstack([all_true, is_elided])]
    part_stops = np.column_stack([positions[:, :-1] + 1, stops])[np.hstack([is_elided, all_true])]
    parts = RaggedArray.from_lengths(is_elided.sum(axis=1) + 1)
    forms = parts.join_strings(get_span_texts(part_starts, part_stops), " … ")
    return pa.table(
        {"start": starts, "stop": stops, "form": forms, **fillers},
        build_empty_variant_table(expression).schema,
    )


def build_empty_variant_table(expression: Expression) -> pa.Table:
    """Return a variant table with the columns for `expression` and no rows."""
    text_columns = ["form", *(f"slot_{index + 1}" for index in range(len(expression.slots)))]
    types = {"start": pa.int64(), "stop": pa.int64(), **dict.fromkeys(text_columns, pa.string())}
    return pa.Table.from_batches([], pa.schema(types))


def _strip_trailing_article(fillers: pa.Array, articles: list[str]) -> pa.Array:
    """Remove the article of the next word: in "gave John the slip", the filler is "John"."""
    article_pattern = "|".join(map(re.escape, articles)) or "$"
    return pc.replace_substring_regex(fillers, rf"(?i)(?:^|\s+)(?:{article_pattern})$", "")


def group_variants_by_form(occurrences: pa.Table) -> tuple[pd.DataFrame, IntArray]:
    """Return one row per case-folded form, most frequent first, and each occurrence's row."""
    surface_forms = occurrences["form"].combine_chunks().dictionary_encode()
    surface_ids = surface_forms.indices.to_numpy()
    lowercase_forms = pc.utf8_lower(surface_forms.dictionary)
    groups = lowercase_forms.dictionary_encode()
    group_ids = groups.indices.to_numpy()[surface_ids]
    frequencies = np.bincount(group_ids)
    alphabetical_order = pc.sort_indices(groups.dictionary).to_numpy()
    group_order = alphabetical_order[np.argsort(-frequencies[alphabetical_order], kind="stable")]

    # A group is represented by its most frequent surface form. Lowercase wins ties.
    has_uppercase = np.asarray(pc.not_equal(lowercase_forms, surface_forms.dictionary))
    surface_frequencies = np.bincount(surface_ids)[surface_ids]
    occurrence_order = np.lexsort((has_uppercase[surface_ids], -surface_frequencies, group_ids))
    table = occurrences.take(occurrence_order[compute_offsets(frequencies)[group_order]])
    table = table.append_column("frequency", [frequencies[group_order]])
    table = table.append_column("share", [frequencies[group_order] / max(len(occurrences), 1)])
    return table.to_pandas(use_threads=False), np.argsort(group_order)[group_ids]
