"""Find a word's collocates, by grammatical relation in the parse or within a window.

Both methods yield a table of collocates and a table of *pairs*, one per co-occurrence. A pair has:

- `row`: its row in the table of collocates;
- `part`: the index of its shard or parse block;
- `start` and `stop`: the span that covers the word and the collocate;
- `length_penalty`: lower where its sentence is a more promising example.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.index import Index, Shard
from hitcount.parser import DependencyTrees, ParseBlock
from hitcount.search import PatternLocator
from hitcount.tokenizer import BREAK_ID, UNKNOWN_ID
from mwedist.concordance.examples import (
    MAX_EXAMPLE_WORDS,
    MIN_EXAMPLE_WORDS,
    sample_even_indices,
    select_best_examples,
)
from mwedist.concordance.kwic import (
    SpanTextReader,
    read_enclosing_sentences,
    read_kwic_lines,
    read_spans,
)
from mwedist.measures.association import compute_log_dice_from_counts

# Per dependency label: the dependent's relation to its head, and the head's to its dependent.
RELATIONS_BY_DEPENDENCY = {
    "obj": ("object", "object_of"),
    "iobj": ("indirect_object", "indirect_object_of"),
    "nsubj": ("subject", "subject_of"),
    "nsubj:pass": ("passive_subject", "passive_subject_of"),
    **dict.fromkeys(("amod", "advmod", "compound"), ("modifier", "modifies")),
    "compound:prt": ("particle", "particle_of"),
    "xcomp": ("complement", "complement_of"),
    "conj": ("and_or", "and_or"),
    "case": ("preposition", "preposition_of"),
    **dict.fromkeys(("obl", "nmod"), ("prepositional_object", "prepositional_object_of")),
}
_RELATION_NAMES = list(
    dict.fromkeys(name for names in RELATIONS_BY_DEPENDENCY.values() for name in names)
)
_PREPOSITIONAL_DEPENDENCIES = {"obl", "nmod"}  # counted only if the dependent has a preposition
_EXCLUDED_COLLOCATE_POS = ("punct", "sym", "pron", "det", "num", "x", "space")

# The weights of the score by relation are hand-set, with no trainer. They were chosen on the first
# half of the keywords of a published collocation list (docs/results.md, "Collocates").
# docs/formulas.md ("Keyness and collocates") gives the formula. Bonuses and penalties are in bits.
_RELATION_BONUSES = {
    "object": 4.5,
    "object_of": 4,
    "particle": 3,
    "subject_of": 2,
    "modifier": 1.5,
    **dict.fromkeys(("passive_subject_of", "prepositional_object_of"), 1),
    **dict.fromkeys(("modifies", "and_or", "complement", "complement_of"), -1),
    **dict.fromkeys(("preposition", "prepositional_object"), -1),
}
_PAIR_FREQUENCY_DIVISOR = 1.5
_COLLOCATE_FREQUENCY_WEIGHT = 0.15
_PREDICATE_BONUS = 3  # for a verb, an adjective or an adverb
_PROPER_NOUN_PENALTY = 1
_SECONDARY_RELATION_PENALTY = 5  # for a collocate in any relation but its best
_RELATION_RANK_WEIGHT = 0.5  # of the log rank of a row within its relation

_OUTPUT_COLUMNS = ["relation", "collocate", "frequency", "log_dice", "score", "form", "example"]
_FORM_SAMPLE_SIZE = 300  # pairs per row that are read to find its most frequent form
_EXAMPLE_SAMPLE_SIZE = 8  # sentences per row that are scored as examples
_SHARD_SAMPLE_SIZE = 30_000  # occurrences per shard that are retained for forms and examples


class _WindowCounts(NamedTuple):
    """The occurrences of the query in one shard, and the words within their windows."""

    occurrence_count: int
    joint_counts: IntArray  # by the shard's word id
    sample_starts: IntArray
    sample_stops: IntArray


def find_relation_collocates(
    index: Index, word: str, pos: str | None, min_count: int, top: int
) -> pd.DataFrame:
    """Return the `top` collocates of `word` by grammatical relation, or all if `top` is 0."""
    parses = index.parses
    table, pairs = extract_relation_candidates(parses, word, pos)
    table["score"] = _compute_relation_scores(table)
    table = table[table["frequency"] >= min_count]
    table = table.sort_values(["score", "collocate", "relation"], ascending=[False, True, True])
    table = table[: top or None]
    pairs["row"] = table.index.get_indexer(pd.Index(pairs["row"]))
    return _add_forms_and_examples(
        table.reset_index(drop=True),
        pairs[pairs["row"] >= 0],
        lambda part, starts, stops: parses[part].load_trees().get_span_texts(starts, stops),
        lambda part, starts, _: parses[part].load_trees().get_enclosing_sentence_texts(starts),
        index,
    )


def extract_relation_candidates(
    parses: list[ParseBlock], word: str, pos: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table with a row per relation and collocate, and the pairs.

    A pair's `row` is a label in the table's index.
    """
    pair_tables, word_frequencies = zip(
        *(
            _extract_relation_pairs(parse.load_trees(), word, pos, part)
            for part, parse in enumerate(parses)
        ),
        strict=True,
    )
    pair_table = pa.concat_tables(pair_tables)
    encoded = pair_table["collocate"].combine_chunks().dictionary_encode()
    pairs = pair_table.drop_columns("collocate").to_pandas()
    pairs["row"] = encoded.indices.to_numpy().astype(int) * len(_RELATION_NAMES) + pairs["relation"]
    table = pairs.groupby("row").agg(
        frequency=("row", "size"),
        proper_noun_ratio=("is_proper_noun", "mean"),
        predicate_ratio=("is_predicate", "mean"),
    )
    collocate_ids, relation_ids = np.divmod(table.index.to_numpy(), len(_RELATION_NAMES))
    collocates = encoded.dictionary.take(collocate_ids).to_pylist()
    table["relation"] = pd.array(_RELATION_NAMES, "str").take(relation_ids)
    table["collocate"] = pd.array(collocates, "str")
    table["collocate_frequency"] = sum(
        parse.load_trees().headword.get_frequencies(collocates) for parse in parses
    )
    table["log_dice"] = compute_log_dice_from_counts(
        table["frequency"], sum(word_frequencies), table["collocate_frequency"]
    )
    return table, pairs


def _extract_relation_pairs(
    trees: DependencyTrees, word: str, pos: str | None, part: int
) -> tuple[pa.Table, int]:
    """Return the pairs of `word` in one parse block, and its frequency there."""
    nodes = trees.headword.find_rows(word)
    if pos:
        nodes = nodes[trees.pos.is_in(pos, rows=nodes)]
    is_node = np.zeros(len(trees.head), bool)
    is_node[nodes] = True
    children = np.flatnonzero(is_node[trees.head])

    # An arc is identified by its dependent. The collocate is its dependent (0) or its head (1).
    dependents = np.append(children, nodes)
    directions = np.repeat([0, 1], [len(children), len(nodes)])
    label_ids, heads = trees.relation.codes[dependents], trees.head[dependents]
    relation_table, is_prepositional = _map_labels_to_relations(
        tuple(trees.relation.values.to_pylist())
    )
    collocates = np.where(directions, heads, dependents)
    relation_ids = relation_table[label_ids, directions]
    needs_preposition = is_prepositional[label_ids]
    has_preposition = trees.preposition_rows[dependents] >= 0
    mask = (relation_ids >= 0) & (has_preposition | ~needs_preposition)
    mask &= (heads != dependents) & ~trees.pos.is_in(*_EXCLUDED_COLLOCATE_POS, rows=collocates)
    dependents, heads, collocates = dependents[mask], heads[mask], collocates[mask]

    # Where there is no preposition, repeating the head leaves the span unchanged.
    prepositions = np.where(needs_preposition[mask], trees.preposition_rows[dependents], heads)
    span_tokens = np.array([dependents, heads, prepositions])
    sentence_ids = trees.sentence_ids[heads]
    sentence_lengths = trees.sentence_starts[sentence_ids + 1] - trees.sentence_starts[sentence_ids]
    columns = {
        "relation": relation_ids[mask],
        "collocate": trees.headword.take(collocates),
        "is_proper_noun": trees.pos.is_in("propn", rows=collocates),
        "is_predicate": trees.pos.is_in("verb", "adj", "adv", rows=collocates),
        "part": np.full(len(heads), part),
        "start": span_tokens.min(axis=0),
        "stop": span_tokens.max(axis=0) + 1,
        "length_penalty": np.abs(sentence_lengths - (MIN_EXAMPLE_WORDS + MAX_EXAMPLE_WORDS) // 2),
    }
    return pa.table(columns), len(nodes)


@cache
def _map_labels_to_relations(labels: tuple[str, ...]) -> tuple[IntArray, BoolArray]:
    """Return, per dependency label, its two relation ids or -1, and whether it is prepositional."""
    relation_ids = np.full((len(labels), 2), -1)
    is_prepositional = np.zeros(len(labels), bool)
    for label_id, label in enumerate(labels):
        dependency = label if label in RELATIONS_BY_DEPENDENCY else label.partition(":")[0]
        if names := RELATIONS_BY_DEPENDENCY.get(dependency):
            relation_ids[label_id] = [_RELATION_NAMES.index(name) for name in names]
        is_prepositional[label_id] = dependency in _PREPOSITIONAL_DEPENDENCIES
    return relation_ids, is_prepositional


def _compute_relation_scores(table: pd.DataFrame) -> FloatArray:
    """Return scores in bits that favor frequent, associated pairs of the kinds in dictionaries."""
    frequency_in_any_relation = table["frequency"].groupby(table["collocate"]).transform("sum")
    scores = np.log2(table["frequency"] * frequency_in_any_relation) / _PAIR_FREQUENCY_DIVISOR
    scores -= _COLLOCATE_FREQUENCY_WEIGHT * np.log2(table["collocate_frequency"])
    scores += (
        table["relation"].map(_RELATION_BONUSES).fillna(0).to_numpy(float)
        + _PREDICATE_BONUS * table["predicate_ratio"]
        - _PROPER_NOUN_PENALTY * table["proper_noun_ratio"]
    )
    # Diversify the top rows, so that no collocate repeats and no relation dominates.
    is_secondary = scores < scores.groupby(table["collocate"]).transform("max")
    scores -= _SECONDARY_RELATION_PENALTY * is_secondary
    ranks = scores.groupby(table["relation"]).rank(ascending=False)
    return np.asarray(scores - _RELATION_RANK_WEIGHT * np.log2(ranks))


def find_window_collocates(
    index: Index, locator: PatternLocator, window_size: int, min_count: int, top: int
) -> pd.DataFrame:
    """Return the `top` collocates by logDice, or all if `top` is 0. This needs no parse.

    The window has `window_size` words on each side, and does not cross a sentence boundary.
    """
    shard_counts = list(index.map_shards(_count_window_words, locator, window_size))
    occurrence_count = sum(counts.occurrence_count for counts in shard_counts)
    candidates = _select_top_candidates(index, shard_counts, min_count, top)
    joint_counts, frequencies = _sum_shard_counts(index, shard_counts, candidates)
    table = pd.DataFrame(
        {"relation": "window", "collocate": candidates.to_pandas(), "frequency": joint_counts}
    )
    table["log_dice"] = compute_log_dice_from_counts(joint_counts, occurrence_count, frequencies)
    table["score"] = table["log_dice"]
    table = table[joint_counts >= min_count]
    table = table.sort_values(["score", "collocate"], ascending=[False, True])
    table = table[: top or None].reset_index(drop=True)
    collocates = pa.array(table["collocate"], pa.string())
    pair_tables = [
        _extract_window_pairs(
            shard, counts.sample_starts, counts.sample_stops, window_size, collocates
        ).assign(part=part)
        for part, (shard, counts) in enumerate(zip(index.shards, shard_counts, strict=True))
    ]
    return _add_forms_and_examples(
        table,
        pd.concat(pair_tables, ignore_index=True),
        lambda part, starts, stops: read_kwic_lines(index.shards[part], starts, stops, 0)[1],
        lambda part, starts, stops: read_enclosing_sentences(
            index.shards[part], starts, stops, index.language
        ),
        index,
    )


def find_collocate_pairs(
    shard: Shard, locator: PatternLocator, window_size: int, collocate: str
) -> pd.DataFrame:
    """Return the `start` and `stop` of every pair in `shard` that is counted for `collocate`."""
    starts, stops = locator.find_spans(shard)
    return _extract_window_pairs(shard, starts, stops, window_size, pa.array([collocate]))


def _count_window_words(shard: Shard, locator: PatternLocator, window_size: int) -> _WindowCounts:
    starts, stops = locator.find_spans(shard)
    joint_counts = shard.count_context_words(starts, stops, window_size)
    sample = sample_even_indices(len(starts), _SHARD_SAMPLE_SIZE)
    return _WindowCounts(len(starts), joint_counts, starts[sample], stops[sample])


def _select_top_candidates(
    index: Index, shard_counts: list[_WindowCounts], min_count: int, top: int
) -> pa.Array:
    """Return a superset of the `top` collocates, without merging all the shards' vocabularies.

    A word whose Dice ratio reaches a threshold in the corpus must reach it in some shard.
    """
    shard_ratios = [
        np.where(
            counts.joint_counts >= 1,
            counts.joint_counts / (counts.occurrence_count + shard.word_frequencies + 1e-9),
            0,
        )
        for shard, counts in zip(index.shards, shard_counts, strict=True)
    ]

    def select_words(thresholds: list[float]) -> pa.Array:
        words = [
            shard.vocabulary.filter((ratios >= threshold) & (ratios > 0))
            for shard, ratios, threshold in zip(index.shards, shard_ratios, thresholds, strict=True)
        ]
        return pa.chunked_array(words, pa.string()).unique()

    corpus_threshold = 0.0
    if top and all(len(ratios) > 2 * top for ratios in shard_ratios):
        # The best words of each shard give a lower bound on the ratio at rank `top`.
        seed_words = select_words(
            [np.partition(ratios, -2 * top)[-2 * top] for ratios in shard_ratios]
        )
        joint_counts, frequencies = _sum_shard_counts(index, shard_counts, seed_words)
        occurrence_count = sum(counts.occurrence_count for counts in shard_counts)
        seed_ratios = joint_counts / (occurrence_count + frequencies) * (joint_counts >= min_count)
        if len(seed_ratios) >= top:
            corpus_threshold = 0.999 * np.sort(seed_ratios)[-top]  # with a margin for rounding
    return select_words([corpus_threshold] * len(shard_ratios))


def _sum_shard_counts(
    index: Index, shard_counts: list[_WindowCounts], words: pa.Array
) -> tuple[IntArray, IntArray]:
    """Return the count of each of `words` within the windows, and its corpus frequency."""
    joint_counts, frequencies = np.zeros((2, len(words)), int)
    for shard, counts in zip(index.shards, shard_counts, strict=True):
        word_ids = shard.get_word_ids(words)
        joint_counts += np.where(word_ids == UNKNOWN_ID, 0, counts.joint_counts[word_ids])
        frequencies += shard.get_word_frequencies(word_ids)
    return joint_counts, frequencies


def _extract_window_pairs(
    shard: Shard, starts: IntArray, stops: IntArray, window_size: int, collocates: pa.Array
) -> pd.DataFrame:
    """Return the pairs of the given spans with `collocates`, which `row` indexes."""
    collocate_ids = shard.get_word_ids(collocates)
    is_known = collocate_ids != UNKNOWN_ID
    row_by_word_id = np.full(len(shard.vocabulary), -1, np.int32)
    row_by_word_id[collocate_ids[is_known]] = np.flatnonzero(is_known)
    positions, word_ids = _read_window_words(shard, starts, stops, window_size)
    rows = row_by_word_id[word_ids]
    matches = np.nonzero(rows >= 0)
    occurrences = matches[0]
    return pd.DataFrame(
        {
            "row": rows[matches],
            "start": np.minimum(starts[occurrences], positions[matches]),
            "stop": np.maximum(stops[occurrences], positions[matches] + 1),
            "length_penalty": 0,
        }
    )


def _read_window_words(
    shard: Shard, starts: IntArray, stops: IntArray, window_size: int
) -> tuple[IntArray, IntArray]:
    """Return the positions and word ids around the spans, by occurrence, distance and side.

    Every word beyond a break is `BREAK_ID`.
    """
    distances = np.arange(window_size, dtype=np.int32)[:, None]
    positions = np.array([starts - 1 - distances, stops + distances])
    positions[(positions < 0) | (positions >= shard.token_count)] = 0  # position 0 is a break
    word_ids = shard.tokens.type_word_ids[shard.tokens.stream[positions]]
    for distance in range(1, window_size):
        word_ids[:, distance] *= word_ids[:, distance - 1] != BREAK_ID  # BREAK_ID is 0
    return positions.T, word_ids.T


def _add_forms_and_examples(
    table: pd.DataFrame,
    pairs: pd.DataFrame,
    span_reader: SpanTextReader,
    sentence_reader: SpanTextReader,
    index: Index,
) -> pd.DataFrame:
    """Return `table` with each row's most frequent surface form, and an example of that form."""
    pairs = pairs[_sample_evenly_by_group(pairs["row"], _FORM_SAMPLE_SIZE)].reset_index(drop=True)
    forms = pd.Series(pd.array(read_spans(pairs, span_reader), "str"))
    # Ignore case, so that a sentence-initial capital does not make a separate form.
    form_ids = pd.factorize(forms.str.lower())[0] * len(table) + pairs["row"]
    pairs = pairs.assign(
        form=forms,
        form_id=form_ids,
        form_count=form_ids.map(form_ids.value_counts()),
        cased_form_count=forms.groupby([form_ids, forms]).transform("size"),
        length=pairs["stop"] - pairs["start"],
    )
    ranked_pairs = pairs.sort_values(
        ["form_count", "length", "form_id", "cased_form_count", "length_penalty"],
        ascending=[False, True, True, False, True],
        kind="stable",
    )
    top_pairs = ranked_pairs.drop_duplicates("row").set_index("row")
    top_form_pairs = ranked_pairs[ranked_pairs["form_id"].isin(top_pairs["form_id"])]
    example_pairs = top_form_pairs.groupby("row").head(_EXAMPLE_SAMPLE_SIZE).sort_index()
    examples = select_best_examples(
        example_pairs["row"].to_numpy(), read_spans(example_pairs, sentence_reader), index
    )
    return table.assign(form=top_pairs["form"], example=examples)[_OUTPUT_COLUMNS]


def _sample_evenly_by_group(group_ids: pd.Series, max_size: int) -> pd.Series:
    """Return a mask that selects up to `max_size` evenly spaced members of each group."""
    groups = group_ids.groupby(group_ids)
    strides = -(-groups.transform("size") // max_size)  # ceiling division
    return groups.cumcount() % strides == 0
