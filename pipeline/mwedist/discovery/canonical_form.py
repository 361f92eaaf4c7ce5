"""Build the canonical form, the surface forms and an example of each dependency candidate."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.parser import VERB_FINAL_LANGUAGES, LabelColumn, ParseBlock
from mwedist.concordance.examples import MAX_EXAMPLE_WORDS, MIN_EXAMPLE_WORDS, select_best_examples
from mwedist.discovery.constructions import ExpressionKind, find_noun_phrase_starts
from mwedist.discovery.dependency_candidates import (
    DependencyCandidates,
    build_canonical_tokens,
    compute_group_modes,
)
from mwedist.discovery.ngram_miner import MAX_NGRAM_LENGTH
from mwedist.features.boundary import UNSPACED_SCRIPT_PATTERN
from mwedist.syntax import DETERMINER_RELATIONS

# Returns a string per row of a table of occurrences in one block.
type _TextReader = Callable[[ParseBlock, pd.DataFrame], pa.Array]

_BASE_FORM_WEIGHT = 3  # multiplies an occurrence's weight if uninflected, and again if unmodified
_MIN_FIXED_WORD_RATIO = 0.8  # a word in this ratio of occurrences belongs to the expression
_MAX_EXAMPLE_CANDIDATES = 3  # sentences scored per expression


def build_canonical_forms(
    candidates: DependencyCandidates, parses: list[ParseBlock]
) -> pd.DataFrame:
    """Return each candidate's canonical `phrase`, most frequent `form` and tab-joined `lemmas`."""
    table = candidates.table
    occurrences = candidates.occurrences[candidates.occurrences["row"].isin(table.index)]
    group_ids = table.index.get_indexer(pd.Index(occurrences["row"]))

    def select_modal_occurrences(column: str, weights: FloatArray) -> pd.DataFrame:
        modes = compute_group_modes(group_ids, occurrences[column].to_numpy(), weights)
        return occurrences.iloc[modes.member_indices].set_axis(table.index)

    def read_fixed_words(
        read_texts: _TextReader, column: str, mask: pd.Series, kinds: list[ExpressionKind]
    ) -> pd.Series:
        """Return the text of the `column` value that nearly all occurrences share, or ""."""
        modes = compute_group_modes(group_ids, occurrences[column].to_numpy(), mask.to_numpy(float))
        min_weights = _MIN_FIXED_WORD_RATIO * table["frequency"]
        is_fixed = (modes.weights >= min_weights) & table["kind"].isin(kinds)
        selected = occurrences.iloc[modes.member_indices].set_axis(table.index)[is_fixed]
        return _read_by_block(read_texts, selected, parses).reindex(table.index, fill_value="")

    is_multiword = (occurrences["verb"] != occurrences["core"]).to_numpy()  # "opgeven" is not
    is_unmodified = ~occurrences["modified_inside"].to_numpy()
    base_form_levels = occurrences["uninflected"].to_numpy(float) + is_unmodified
    base_forms = select_modal_occurrences(
        "shape", _BASE_FORM_WEIGHT**base_form_levels * is_multiword
    )
    verbs = _read_by_block(_read_verb_headwords, base_forms, parses)
    particles = _read_by_block(_read_particles, base_forms, parses)
    core_spans = _read_by_block(_read_core_spans, base_forms, parses)
    lemmas = _read_by_block(_read_fixed_lemmas, base_forms, parses)

    verb_noun_kinds = [ExpressionKind.VERB_OBJECT, ExpressionKind.VERB_PREPOSITION]
    # As in "ACCORDING to plan", "add INSULT to injury" and "in terms OF".
    participles = read_fixed_words(
        _read_verb_forms, "head_form", occurrences["participle"], verb_noun_kinds
    )
    objects = read_fixed_words(_read_objects, "object", occurrences["object"] > 0, verb_noun_kinds)
    final_prepositions = read_fixed_words(
        _read_next_words,
        "word_after",
        occurrences["preposition_after"],
        [ExpressionKind.PREPOSITIONAL],
    )
    if any(parse.language in VERB_FINAL_LANGUAGES for parse in parses):
        components = [objects, core_spans, final_prepositions, verbs]
    else:
        verbs = verbs.mask(participles != "", participles)
        components = [verbs, particles, objects, core_spans, final_prepositions]
    phrases = _join_words(components).str.replace(
        f"({UNSPACED_SCRIPT_PATTERN}) ({UNSPACED_SCRIPT_PATTERN})", r"\1\2", regex=True
    )

    span_lengths = (occurrences["last"] - occurrences["first"] + 1).to_numpy()
    top_occurrences = select_modal_occurrences("form", is_multiword / span_lengths)
    top_forms = _read_by_block(_read_surface_forms, top_occurrences, parses)
    forms = _join_words([top_forms, final_prepositions])
    return pd.DataFrame({"phrase": phrases, "form": forms}).assign(lemmas=lemmas)


def select_occurrence_examples(
    occurrences: pd.DataFrame, parses: list[ParseBlock], index: Index
) -> pd.Series:
    """Return the best example sentence per candidate, indexed by the `row` of `occurrences`."""
    ideal_length = (MIN_EXAMPLE_WORDS + MAX_EXAMPLE_WORDS) // 2
    length_penalties = (occurrences["sentence_length"] - ideal_length).abs()
    penalties = length_penalties + occurrences["last"] - occurrences["first"]
    order = np.lexsort((occurrences["context_hash"], penalties))
    # The sorted copy is as large as `occurrences`, so it is freed before the parses are loaded.
    distinct_contexts = occurrences.take(order).drop_duplicates(["row", "context_hash"])
    shortlist = distinct_contexts.groupby("row").head(_MAX_EXAMPLE_CANDIDATES)
    sentences = _read_by_block(_read_sentences, shortlist, parses)
    return select_best_examples(
        shortlist["row"].to_numpy(), pa.array(sentences.tolist(), pa.string()), index
    )


def read_occurrence_surface_forms(occurrences: pd.DataFrame, parses: list[ParseBlock]) -> pd.Series:
    """Return each candidate's distinct surface forms that are short enough to be mined n-grams."""
    is_short = occurrences["last"] - occurrences["first"] < MAX_NGRAM_LENGTH
    distinct_forms = occurrences[is_short].drop_duplicates(["row", "form"])
    return _read_by_block(_read_surface_forms, distinct_forms, parses)


def _join_words(columns: list[pd.Series]) -> pd.Series:
    """Join the non-empty strings of `columns` row by row, with single spaces."""
    joined = reduce(lambda left, right: left + " " + right, columns)
    return joined.str.replace(" +", " ", regex=True).str.strip()


def _read_by_block(
    read_texts: _TextReader, occurrences: pd.DataFrame, parses: list[ParseBlock]
) -> pd.Series:
    """Apply `read_texts` to each block's occurrences, and return the texts in input order."""
    groups = [group for _, group in occurrences.groupby("block_id")]
    tasks = [(parses[group["block_id"].iloc[0]], group) for group in groups]
    block_texts = parallel.run_tasks(read_texts, tasks, use_threads=True)
    columns = [
        pd.Series(texts, group.index, "str")
        for texts, group in zip(block_texts, groups, strict=True)
    ]
    combined: pd.Series = pd.concat([pd.Series(dtype="str"), *columns])
    return combined.reindex(occurrences.index)


def _join_token_spans(tokens: LabelColumn, starts: IntArray, stops: IntArray) -> pa.Array:
    return pc.utf8_trim_whitespace(tokens.join_spans(starts, stops))


def _take_or_empty(tokens: LabelColumn, rows: IntArray) -> pa.Array:
    """Return the token at each row, or "" where the row is negative."""
    return pc.if_else(pa.array(rows >= 0), tokens.take(rows), "")


def _get_particle_rows(parse: ParseBlock, occurrences: pd.DataFrame) -> IntArray:
    verbs = occurrences["verb"]
    return np.where(verbs < 0, -1, parse.load_trees().particle_rows[verbs])


def _read_sentences(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    return parse.load_trees().get_enclosing_sentence_texts(occurrences["core"].to_numpy())


def _read_surface_forms(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    tokens = build_canonical_tokens(parse.load_trees(), parse.language, replace_possessives=False)
    starts, stops = occurrences["first"].to_numpy(), occurrences["last"].to_numpy() + 1
    return _join_token_spans(tokens, starts, stops)


def _read_verb_headwords(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    return _take_or_empty(parse.load_trees().headword, occurrences["verb"].to_numpy())


def _read_verb_forms(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    return parse.load_trees().form.take(occurrences["verb"].to_numpy())


def _read_particles(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    return _take_or_empty(parse.load_trees().form, _get_particle_rows(parse, occurrences))


def _read_next_words(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    return parse.load_trees().form.take(occurrences["stop"].to_numpy())


def _read_core_spans(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    """Return the span around each core noun, or "" where the core is a particle."""
    is_particle = _get_particle_rows(parse, occurrences) == occurrences["core"]
    stops = np.where(is_particle, occurrences["start"], occurrences["stop"])
    tokens = build_canonical_tokens(parse.load_trees(), parse.language)
    return _join_token_spans(tokens, occurrences["start"].to_numpy(), stops)


def _read_objects(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    trees = parse.load_trees()
    nouns = trees.find_first_children(trees.relation.is_in("obj"))[occurrences["verb"]]
    tokens = build_canonical_tokens(trees, parse.language)
    return _join_token_spans(tokens, find_noun_phrase_starts(trees, nouns), nouns + 1)


def _read_fixed_lemmas(parse: ParseBlock, occurrences: pd.DataFrame) -> pa.Array:
    """Return the tab-joined lemmas that every occurrence of the same candidate has.

    A determiner can always vary, and so can the modifiers of a verb's noun.
    """
    trees, particles = parse.load_trees(), _get_particle_rows(parse, occurrences)
    verbs, cores, starts, stops = occurrences[["verb", "core", "start", "stop"]].to_numpy().T
    spans = RaggedArray.from_ranges(starts, stops - starts)
    is_determiner = trees.relation.is_in(*DETERMINER_RELATIONS, rows=spans.values)
    is_variable = is_determiner | trees.pos.is_in("det", "punct", rows=spans.values)
    can_be_fixed = (verbs < 0)[spans.row_ids] | trees.pos.is_in("adp", rows=spans.values)
    is_core = spans.values == cores[spans.row_ids]
    span_rows = spans.filter_values((can_be_fixed & ~is_variable) | is_core)
    verb_matrix = np.column_stack([verbs, np.where(particles == cores, -1, particles)])
    verb_rows = RaggedArray.from_matrix(verb_matrix).filter_values(verb_matrix.ravel() >= 0)
    fixed_rows = verb_rows.concatenate_rowwise(span_rows)
    return fixed_rows.map_values(trees.lemma.codes).join_strings(trees.lemma.values, "\t")
