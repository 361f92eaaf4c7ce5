"""Find the syntactic constructions that can be multiword expressions in dependency trees."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from hitcount.arrays import BoolArray, IntArray, RaggedArray, compute_offsets
from hitcount.hashing import combine_hashes
from hitcount.parser import DependencyTrees
from mwedist.syntax import (
    DETERMINER_RELATIONS,
    compute_preposition_lengths,
    extract_prepositional_phrases,
)

MAX_CONSTRUCTION_TOKENS = 5  # in a compound, or from a preposition to its noun
_COMPOUND_RELATIONS = ("amod", "compound", "compound:nn")


class ExpressionKind(StrEnum):
    """The values of the `kind` column."""

    NAME = "name"
    PHRASE = "phrase"
    COMPOUND = "compound"
    PHRASAL_VERB = "phrasal_verb"
    VERB_OBJECT = "verb_object"
    VERB_PREPOSITION = "verb_preposition"
    PREPOSITIONAL = "prepositional"


class ConstructionOccurrences(NamedTuple):
    """Occurrences of one kind, as parallel arrays. Those of one expression share both hashes."""

    kind: ExpressionKind
    head_hash: IntArray
    dependent_hash: IntArray
    verb: IntArray  # a row of the trees, or -1
    core: IntArray  # the row of the noun, or of the particle
    start: IntArray  # of the contiguous span around the core
    stop: IntArray

    def select(self, selection: IntArray | BoolArray) -> "ConstructionOccurrences":
        """Return the occurrences that `selection`, indices or a mask, selects."""
        return ConstructionOccurrences(self.kind, *(column[selection] for column in self[1:]))


def iter_construction_occurrences(trees: DependencyTrees) -> Iterator[ConstructionOccurrences]:
    """Yield the occurrences of every construction in `trees`, in batches of one kind."""
    lemma_hashes, particle_rows = trees.lemma.get_hashes(), trees.particle_rows
    verb_hashes = trees.headword.get_hashes()
    if trees.headword is trees.lemma:
        particle_verb_hashes = combine_hashes(verb_hashes, lemma_hashes[particle_rows])
        verb_hashes = np.where(particle_rows < 0, verb_hashes, particle_verb_hashes)
    yield _find_phrasal_verbs(trees, verb_hashes)
    # A parser tags "$" as a noun, and may leave a period attached to a noun.
    is_word = trees.form.matches_regex(r"^[\pL\pM\pN'-]+$") & trees.form.matches_regex(r"\pL")
    for occurrences in (
        _find_verb_objects(trees, verb_hashes, lemma_hashes),
        *_iter_prepositional_constructions(trees, verb_hashes, lemma_hashes),
        *_iter_compounds(trees, lemma_hashes),
    ):
        yield occurrences.select(is_word[occurrences.core])


def hash_token_spans(token_hashes: IntArray, starts: IntArray, stops: IntArray) -> IntArray:
    """Return an order-dependent hash of `token_hashes[start:stop]` per span."""
    span_hashes = np.zeros(len(starts), np.uint64)
    for offset in range(int((stops - starts).max(initial=0))):
        spans = np.flatnonzero(starts + offset < stops)
        next_hashes = token_hashes[starts[spans] + offset]
        span_hashes[spans] = combine_hashes(span_hashes[spans], next_hashes)
    return span_hashes


def sum_over_spans(values: IntArray, starts: IntArray, stops: IntArray) -> IntArray:
    """Return the sum of `values[start:stop]` per span."""
    prefix_sums = compute_offsets(values)
    return np.asarray(prefix_sums[stops] - prefix_sums[starts])


def is_possessive(trees: DependencyTrees) -> BoolArray:
    """Flag the possessive determiners, such as "her" in "her mind"."""
    is_marked = trees.relation.matches_regex(":poss$") | trees.features.matches_regex("poss=yes")
    return is_marked & trees.pos.is_in("pron", "det") & trees.relation.is_in(*DETERMINER_RELATIONS)


def is_hyphen(trees: DependencyTrees) -> BoolArray:
    """Flag the hyphens that have no space on either side."""
    follows_space = np.roll(trees.surface_form.matches_regex(" $"), 1)
    return trees.surface_form.matches_regex("^[-‐‑]$") & ~follows_space


def find_span_roots(trees: DependencyTrees, starts: IntArray, stops: IntArray) -> RaggedArray:
    """Return the rows of each span that have no head inside it. A connected span has one."""
    lengths = stops - starts
    rows = RaggedArray.from_ranges(starts, lengths)
    heads = trees.head[rows.values]
    return rows.filter_values(
        (heads < starts.repeat(lengths)) | (heads >= stops.repeat(lengths)) | (heads == rows.values)
    )


def find_noun_phrase_starts(trees: DependencyTrees, nouns: IntArray) -> IntArray:
    """Return the first row of the determiners and modifiers that directly precede each noun."""
    starts, is_extending = nouns.copy(), np.ones(len(nouns), bool)
    premodifier_relations = (*DETERMINER_RELATIONS, *_COMPOUND_RELATIONS, "nummod")
    is_premodifier = trees.relation.is_in(*premodifier_relations) | is_hyphen(trees)
    for distance in range(1, MAX_CONSTRUCTION_TOKENS):
        rows = np.maximum(nouns - distance, 0)
        is_extending &= (
            (rows == nouns - distance)
            & is_premodifier[rows]
            & (trees.head[rows] > rows)
            & (trees.head[rows] <= nouns)
        )
        starts -= is_extending
    return starts


def _find_phrasal_verbs(trees: DependencyTrees, verb_hashes: IntArray) -> ConstructionOccurrences:
    """Return the verbs with a particle, or every verb if a particle can be joined to its verb."""
    has_particle = trees.particle_rows >= 0
    can_join_particles = trees.headword is not trees.lemma
    verbs = np.flatnonzero(trees.pos.is_in("verb") & (has_particle | can_join_particles))
    cores = np.where(has_particle[verbs], trees.particle_rows[verbs], verbs)
    return ConstructionOccurrences(
        ExpressionKind.PHRASAL_VERB,
        head_hash=verb_hashes[verbs],
        dependent_hash=np.zeros(len(verbs), np.uint64),
        verb=verbs,
        core=cores,
        start=cores,
        stop=cores + 1,
    )


def _find_verb_objects(
    trees: DependencyTrees, verb_hashes: IntArray, lemma_hashes: IntArray
) -> ConstructionOccurrences:
    is_object = trees.relation.is_in("obj", "nsubj:pass") & trees.pos.is_in("verb")[trees.head]
    nouns = np.flatnonzero(is_object & trees.pos.is_in("noun") & (trees.preposition_rows < 0))
    verbs = trees.head[nouns]
    return ConstructionOccurrences(
        ExpressionKind.VERB_OBJECT,
        head_hash=verb_hashes[verbs],
        dependent_hash=lemma_hashes[nouns],
        verb=verbs,
        core=nouns,
        start=find_noun_phrase_starts(trees, nouns),
        stop=nouns + 1,
    )


def _iter_prepositional_constructions(
    trees: DependencyTrees, verb_hashes: IntArray, lemma_hashes: IntArray
) -> Iterator[ConstructionOccurrences]:
    """Yield the prepositional phrases with their verbs, and then without."""
    verbs, prepositions, nouns = extract_prepositional_phrases(trees)
    starts, stops = np.minimum(prepositions, nouns), np.maximum(prepositions, nouns) + 1
    preposition_stops = prepositions + compute_preposition_lengths(trees, prepositions, nouns)
    preposition_hashes = hash_token_spans(lemma_hashes, prepositions, preposition_stops)
    yield ConstructionOccurrences(
        ExpressionKind.VERB_PREPOSITION,
        head_hash=verb_hashes[verbs],
        dependent_hash=combine_hashes(preposition_hashes, lemma_hashes[nouns]),
        verb=verbs,
        core=nouns,
        start=starts,
        stop=stops,
    ).select(np.flatnonzero((verbs >= 0) & (stops - starts <= 2 * MAX_CONSTRUCTION_TOKENS)))

    # "on hand" and "on the other hand" are different expressions, so every word is hashed.
    is_excluded = trees.pos.is_in("punct", "sym", "propn", "x") | trees.form.matches_regex(r"\d")
    is_short = stops - starts <= MAX_CONSTRUCTION_TOKENS
    rows = np.flatnonzero(is_short & (sum_over_spans(is_excluded, starts, stops) == 0))
    form_hashes = np.where(is_possessive(trees), 1, trees.form.get_hashes())
    nouns, starts, stops = nouns[rows], starts[rows], stops[rows]
    dependent_starts, dependent_stops = starts + (starts == nouns), stops - (starts != nouns)
    yield ConstructionOccurrences(
        ExpressionKind.PREPOSITIONAL,
        head_hash=form_hashes[nouns],
        dependent_hash=hash_token_spans(form_hashes, dependent_starts, dependent_stops),
        verb=np.full(len(rows), -1),
        core=nouns,
        start=starts,
        stop=stops,
    )


def _iter_compounds(
    trees: DependencyTrees, lemma_hashes: IntArray
) -> Iterator[ConstructionOccurrences]:
    """Yield nouns with their modifiers on one side: "red tape", "carte bleue", "rule of law"."""
    nouns, hyphen_mask = np.flatnonzero(trees.pos.is_in("noun")), is_hyphen(trees)
    has_modifier_pos = trees.pos.is_in("noun", "adj", "verb", "propn")
    is_modifier = trees.relation.is_in(*_COMPOUND_RELATIONS) & has_modifier_pos
    is_complement = (
        trees.relation.is_in("nmod") & trees.pos.is_in("noun") & (trees.preposition_rows >= 0)
    )
    is_preposition = trees.relation.is_in("case") & trees.pos.is_in("adp")
    is_valid_edge = is_modifier | is_complement
    # Neither a hyphen nor an adjective's agreement with its noun makes a different expression.
    is_comparative = trees.features.matches_regex("degree=(?:cmp|sup)")
    token_hashes = np.where(
        trees.pos.is_in("adj") & ~is_comparative, lemma_hashes, trees.form.get_hashes()
    )
    hash_sums = np.append(np.uint64(0), np.cumsum(np.where(hyphen_mask, 0, token_hashes)))
    for direction, is_allowed in ((-1, is_modifier), (1, is_valid_edge | is_preposition)):
        for distance in range(1, MAX_CONSTRUCTION_TOKENS - 1):
            offset = direction * distance
            cores = nouns[(nouns + offset >= 0) & (nouns + offset < len(lemma_hashes))]
            edges = cores + offset
            starts, stops = np.minimum(cores, edges), np.maximum(cores, edges) + 1
            modifier_spans = starts + (direction > 0), stops - (direction < 0)
            allowed_counts = sum_over_spans(is_allowed | hyphen_mask, *modifier_spans)
            is_valid = (allowed_counts == distance) & is_valid_edge[edges]
            cores, starts, stops, modifier_starts, modifier_stops = (
                rows[is_valid] for rows in (cores, starts, stops, *modifier_spans)
            )
            roots = find_span_roots(trees, starts, stops)
            modifier_hashes = hash_sums[modifier_stops] - hash_sums[modifier_starts]
            yield ConstructionOccurrences(
                ExpressionKind.COMPOUND,
                head_hash=lemma_hashes[cores],
                dependent_hash=modifier_hashes + np.uint64(direction > 0),
                verb=np.full(len(cores), -1),
                core=cores,
                start=starts,
                stop=stops,
            ).select(np.flatnonzero((roots.lengths == 1) & (roots.get_column(0) == cores)))
