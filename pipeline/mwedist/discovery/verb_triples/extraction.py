"""Extract verb-preposition-noun triples, and each noun's syntactic relations, from parses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.parser import DependencyTrees, ParseBlock
from mwedist.syntax import (
    DETERMINER_RELATIONS,
    MODIFIER_RELATIONS,
    compute_preposition_lengths,
    extract_prepositional_phrases,
)

# These say nothing about a noun's meaning.
_IGNORED_RELATIONS = ("det", "case", "punct", "cc", "cop", "aux", "mark", "fixed", "root", "dep")
_NUMBER_FEATURE_PATTERN = r"(?:^|\|)number=(?P<number>[^|]+)"
_MAX_PHRASE_WORDS = 8  # from the preposition to the noun


@dataclass(frozen=True)
class TripleExtraction:
    """The triples and noun relations of one parse block."""

    occurrences: pa.Table  # one row per occurrence of a triple
    nouns: pa.Array
    relations: pd.DataFrame  # columns: noun (an index into `nouns`), relation (a hash), count


def extract_triples(block: ParseBlock) -> TripleExtraction:
    """Return the occurrences of triples in `block`, and the counts of its nouns' relations."""
    trees = block.load_trees()
    nouns = pc.replace_substring(trees.lemma.values, "_", "")
    return TripleExtraction(_extract_occurrences(trees), nouns, _count_noun_relations(trees))


def _extract_occurrences(trees: DependencyTrees) -> pa.Table:
    verbs, prepositions, nouns = extract_prepositional_phrases(trees).filter_verb_attached()
    particles = trees.particle_rows[verbs]
    modifiers = trees.find_first_children(trees.relation.is_in(*MODIFIER_RELATIONS))[nouns]
    determiners = trees.find_first_children(trees.relation.is_in(*DETERMINER_RELATIONS))[nouns]
    # In a `fixed` phrase, every word depends on the preposition.
    is_fixed = trees.relation.is_in("fixed")
    fixed_determiners = trees.find_first_children(is_fixed & trees.pos.is_in("det"))[prepositions]
    determiners = np.where(is_fixed[nouns], fixed_determiners, determiners)

    first_rows, last_rows = np.minimum(prepositions, nouns), np.maximum(prepositions, nouns)
    phrase_stops = np.minimum(last_rows + 1, first_rows + _MAX_PHRASE_WORDS)
    preposition_stops = prepositions + compute_preposition_lengths(trees, prepositions, nouns)
    number_matches = pc.extract_regex(trees.features.take(nouns), _NUMBER_FEATURE_PATTERN)
    sentence_ids = trees.sentence_ids[nouns]
    return pa.table(
        {
            "verb": trees.lemma.take(verbs),
            "particle": pc.if_else(pa.array(particles < 0), "", trees.form.take(particles)),
            "preposition": trees.lemma.join_spans(prepositions, preposition_stops, " "),
            "noun": pc.replace_substring(trees.lemma.take(nouns), "_", ""),
            "phrase": trees.form.join_spans(first_rows, phrase_stops, " "),
            "determiner": pc.if_else(pa.array(determiners < 0), "", trees.lemma.take(determiners)),
            "number": pc.struct_field(number_matches, 0).fill_null(""),
            "is_modified": modifiers >= 0,
            "is_adjacent": (verbs == last_rows + 1) | (verbs == first_rows - 1),
            "is_fixed": is_fixed[nouns] | trees.relation.is_in("xcomp", "compound:prt")[nouns],
            "sentence_id": sentence_ids,
            "sentence_length": np.bincount(trees.sentence_ids)[sentence_ids],
        }
    )


def _count_noun_relations(trees: DependencyTrees) -> pd.DataFrame:
    """Count (noun, relation) pairs.

    A relation is the hash of an arc's label, its preposition if any, the lemma at its other end,
    and its direction, which the multipliers 5 and 7 encode.
    """
    lemma_hashes, prepositions = trees.lemma.get_hashes(), trees.preposition_rows
    preposition_hashes = np.where(prepositions < 0, 0, lemma_hashes[prepositions])
    arc_hashes = trees.relation.get_hashes() + preposition_hashes * 3
    is_informative, is_noun = ~trees.relation.is_in(*_IGNORED_RELATIONS), trees.pos.is_in("noun")
    nouns = np.flatnonzero(is_informative & is_noun)
    noun_dependents = np.flatnonzero(is_informative & is_noun[trees.head])
    head_relations = arc_hashes[nouns] + lemma_hashes[trees.head[nouns]] * 5
    dependent_relations = arc_hashes[noun_dependents] + lemma_hashes[noun_dependents] * 7
    pairs = {
        "noun": trees.lemma.codes[np.append(nouns, trees.head[noun_dependents])],
        "relation": np.append(head_relations, dependent_relations),
    }
    return pd.DataFrame(pairs).value_counts(sort=False).reset_index()
