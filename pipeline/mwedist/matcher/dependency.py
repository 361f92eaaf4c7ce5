"""Match expressions in a dependency parse: their lemmas, in any order, connected in the tree."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray
from hitcount.index import Index
from hitcount.parser import DependencyTrees, LabelColumn, ParseBlock
from hitcount.tokenizer import fold_case_and_apostrophes
from mwedist.matcher.candidates import Alignments, ChoicePostings, ExpressionQuery, iter_alignments
from mwedist.matcher.variant_table import (
    build_empty_variant_table,
    build_variant_table,
    select_shortest_disjoint_matches,
)
from mwedist.notation import Expression, GapType
from mwedist.syntax import count_parsed_lemmas, resolve_headword

DEPENDENCY_WINDOW_SIZE = 25  # words
_MAX_SLOT_FILLER_WORDS = 3
_MAX_WEAK_ARC_LENGTH = 3  # words
_MIN_DISTINCTIVE_LENGTH = 4  # words, with each content word counted twice
_CONTENT_POS_TAGS = ("noun", "propn", "verb", "adj", "adv")
_CLAUSAL_RELATIONS = ("nsubj", "nsubj:pass", "obj", "iobj", "aux", "cop", "mark")
# These relations link words regardless of meaning, so they count only if short and in order.
_WEAK_RELATION_PATTERN = "^(?:conj|parataxis|appos|dep|ccomp|advcl|list|orphan)"
_PARSER_TOKEN_REGEX = re.compile(r"\w+?(?=n't)|n't|[^\s'.‐-]+(?:'(?=\w\w\w))?|'\w+")


class DependencyMatchValidator:
    """Checks whether aligned words form the syntactic construction of their expression.

    Its arrays have one row per alignment, and one column per word or per gap between two words.
    """

    def __init__(
        self, trees: DependencyTrees, alignments: Alignments, optional_positions: IntArray
    ) -> None:
        positions = alignments.positions
        self._trees = trees
        self._positions = positions
        self._gap_types = alignments.constraints.gap_type
        self._has_optional_word = optional_positions >= 0
        self._word_count = positions.shape[1]

        hyphen_rows, space_rows = trees.form.find_rows("-", "‐"), trees.pos.find_rows("space")
        self._hyphen_counts = np.diff(hyphen_rows.searchsorted(positions), axis=1)
        space_counts = np.diff(space_rows.searchsorted(positions), axis=1)
        gap_lengths = np.diff(positions, axis=1) - 1
        self._insertion_counts = (
            gap_lengths - self._hyphen_counts - space_counts - self._has_optional_word[:, 1:]
        )

        # In "take advantage of", the head of the preposition is outside the expression. Such a
        # word is bridged: its grandparent serves as its head.
        heads = trees.head[positions]
        self._is_bridged = self._has_relation("case", "mark") & (self._find_columns(heads) < 0)
        self._heads = np.where(self._is_bridged, trees.head[heads], heads)
        head_columns, columns = self._find_columns(self._heads), np.arange(self._word_count)
        self._has_internal_head = (head_columns >= 0) & (head_columns != columns)
        self._follows_head_in_lexicon = head_columns < columns
        self._is_in_order = (self._heads < positions) == self._follows_head_in_lexicon

    def compute_valid_mask(self) -> BoolArray:
        """Return whether each alignment is an occurrence of its expression."""
        is_canonical = self._is_canonical()
        is_variant = self._has_valid_order() & self._has_valid_roles()
        is_variant &= self._is_verbal() | self._has_valid_modifiers()
        is_construction = self._is_connected(is_canonical) & (is_canonical | is_variant)
        return self._has_possessors() & (is_construction | (is_canonical & self._is_distinctive()))

    def _is_canonical(self) -> BoolArray:
        """Return whether the words are in dictionary order, with insertions only in slots."""
        gap_types, insertion_counts = self._gap_types[:, 1:], self._insertion_counts
        lacks_optional_word = ~self._has_optional_word[:, 1:]
        needs_filler = np.isin(gap_types, (GapType.OPEN, GapType.POSSESSOR)) & lacks_optional_word
        has_filler = (insertion_counts > 0) & (insertion_counts <= _MAX_SLOT_FILLER_WORDS)
        is_canonical_gap = np.where(needs_filler, has_filler, insertion_counts == 0)
        is_canonical_gap &= ~((gap_types == GapType.ARTICLE) & lacks_optional_word)
        return np.asarray(is_canonical_gap.all(axis=1))

    def _is_distinctive(self) -> BoolArray:
        """Return whether the word sequence is unlikely by chance, and so outweighs parse errors."""
        heads = self._trees.head[self._positions]
        weights = 1 + self._has_pos(*_CONTENT_POS_TAGS) + self._has_optional_word
        filled_gap_counts = (self._insertion_counts > 0).sum(axis=1)
        is_long = weights.sum(axis=1) - filled_gap_counts >= _MIN_DISTINCTIVE_LENGTH
        is_hyphenated = self._hyphen_counts.all(axis=1)
        is_unparsed = (heads == self._positions).all(axis=1)
        # Accepts "all along" in "all along the coast", but not "at that" in "at that time".
        are_siblings = (heads == heads[:, :1]).all(axis=1)
        are_siblings &= ~self._has_relation(*_CLAUSAL_RELATIONS).any(axis=1)
        are_siblings &= (
            ~self._has_relation("case")[:, 0] | self._has_relation("case", "fixed")[:, -1]
        )
        # An entry that ends in an article is meant to be a fragment.
        is_fragment = self._trees.features.matches_regex("prontype=art", self._positions[:, -1])
        return np.asarray(is_long | is_fragment | is_hyphenated | is_unparsed | are_siblings)

    def _is_connected(self, is_canonical: BoolArray) -> BoolArray:
        """Return whether all words but one depend on another, by arcs that fit the construction."""
        trees, positions, word_count = self._trees, self._positions, self._word_count
        is_short_arc = self._is_in_order & (abs(self._heads - positions) <= _MAX_WEAK_ARC_LENGTH)
        # Rejects "strings pull".
        is_invalid_arc = self._has_relation("nsubj") & self._follows_head_in_lexicon
        is_invalid_arc |= (
            trees.relation.matches_regex(_WEAK_RELATION_PATTERN, positions) & ~is_short_arc
        )
        # Rejects "pull on the strings".
        is_invalid_arc |= self._has_external_dependent(trees.preposition_rows)
        # Rejects "come to" in "come to see".
        is_invalid_arc |= self._is_bridged & self._has_relation("mark") & (word_count == 2)
        has_valid_arcs = ~(is_invalid_arc & self._has_internal_head).any(axis=1)
        if not trees.has_separable_verbs:  # rejects "eat it" in "eat it up"
            has_valid_arcs &= ~self._has_external_dependent(trees.particle_rows).any(axis=1)
        can_omit_arc = self._is_bridged.any(axis=1) & is_canonical & (word_count > 2)
        arc_counts = self._has_internal_head.sum(axis=1)
        return np.asarray((arc_counts >= word_count - 1 - can_omit_arc) & has_valid_arcs)

    def _has_valid_order(self) -> BoolArray:
        """Return whether only a verb and its noun are swapped, unless the language moves verbs."""
        trees, follows_head = self._trees, self._follows_head_in_lexicon
        is_argument = self._has_relation("obj", "nsubj:pass", "obl") & self._has_pos("noun")
        has_noun_head = trees.pos.is_in("noun", rows=self._heads)
        is_relative_clause = self._has_relation("acl", "acl:relcl") & has_noun_head
        can_move = (is_argument & follows_head) | (is_relative_clause & ~follows_head)
        if trees.has_separable_verbs:
            has_verb_head = trees.pos.is_in("verb", "aux", rows=self._heads)
            can_move |= has_verb_head | self._has_relation("cop") | is_relative_clause
        return np.asarray((~self._has_internal_head | self._is_in_order | can_move).all(axis=1))

    def _has_valid_roles(self) -> BoolArray:
        """Return False for "go on" as "on the go", and for "had gone" as "have someone going"."""
        expects_noun = np.isin(self._gap_types, (GapType.ARTICLE, GapType.POSSESSOR))
        has_wrong_role = expects_noun & self._has_pos("verb", "aux", "propn")
        has_wrong_role[:, 0] |= self._has_relation("aux", "aux:pass")[:, 0]
        return np.asarray(~has_wrong_role.any(axis=1))

    def _is_verbal(self) -> BoolArray:
        """Return whether the match is built on a verb, which allows arbitrary insertions."""
        trees, is_verb = self._trees, self._has_pos("verb")
        if trees.has_separable_verbs:
            return np.asarray((is_verb | self._has_relation("cop")).any(axis=1))
        starts_clause = is_verb | (
            self._has_relation("nsubj", "mark", "aux") & self._has_internal_head
        )
        # Accepts the preposition in "spoke directly to", but not in "gave a sign in".
        needs_anchor = self._has_pos("adp") & ~self._has_relation("compound:prt")
        needs_anchor &= ~self._has_word_at_offset(1)
        follows_adverb = trees.pos.is_in("adv", rows=self._positions - 1)
        is_anchored = self._has_word_at_offset(-1) | (self._gap_types == GapType.OPEN)
        is_anchored |= self._has_word_at_offset(-2) & follows_adverb
        is_anchored |= self._has_internal_head & self._has_relation("case") & ~self._is_bridged
        has_valid_prepositions = (~needs_anchor | is_anchored).all(axis=1)
        has_conjunction = self._has_relation("cc").any(axis=1)
        return np.asarray(
            starts_clause[:, 0] & is_verb.any(axis=1) & has_valid_prepositions & ~has_conjunction
        )

    def _has_valid_modifiers(self) -> BoolArray:
        """Return whether all insertions are a few modifiers, as after a preposition or article."""
        trees, positions, insertion_counts = self._trees, self._positions, self._insertion_counts
        gap_types = self._gap_types[:, 1:]
        gap_firsts = np.minimum(positions[:, :-1] + 1, len(trees.head) - 1)
        gap_lasts = positions[:, 1:] - 1
        has_extra_determiner = (
            trees.pos.is_in("det", "pron", rows=gap_firsts) & ~self._has_optional_word[:, 1:]
        )
        # "in big trouble" matches "in trouble", but "on the paper" does not match "on paper".
        is_long = self._word_count > 2
        allows_modifier = self._has_relation("case")[:, :-1] & (is_long | ~has_extra_determiner)
        allows_modifier |= is_long & trees.pos.is_in("adj", rows=gap_lasts)
        max_insertions = np.select(
            [gap_types == GapType.NONE, gap_types <= GapType.ARTICLE],
            [allows_modifier, 2],
            _MAX_SLOT_FILLER_WORDS,
        )
        is_modifier = ~trees.pos.is_in("propn", "num", "punct", rows=gap_lasts)
        is_short_insertion = (insertion_counts > 0) & (insertion_counts <= max_insertions)
        is_valid_gap = (insertion_counts == 0) | (is_short_insertion & is_modifier)
        return np.asarray(is_valid_gap.all(axis=1))

    def _has_possessors(self) -> BoolArray:
        """Return whether every possessive slot is filled."""
        trees, positions = self._trees, self._positions
        needs_possessor = self._gap_types == GapType.POSSESSOR
        has_possessor = trees.possessor_rows[positions] >= 0
        has_possessor |= trees.possessor_rows[trees.head[positions]] >= 0  # "one's own way"
        return np.asarray((~needs_possessor | has_possessor | self._has_optional_word).all(axis=1))

    def _has_word_at_offset(self, offset: int) -> BoolArray:
        """Return whether the token `offset` positions from each word is part of the match."""
        return self._find_columns(self._positions + offset) >= 0

    def _has_external_dependent(self, dependent_rows: IntArray) -> BoolArray:
        """Return whether each word has a dependent in `dependent_rows` outside the match."""
        dependents = dependent_rows[self._positions]
        return np.asarray((dependents >= 0) & (self._find_columns(dependents) < 0))

    def _has_relation(self, *relations: str) -> BoolArray:
        return self._trees.relation.is_in(*relations, rows=self._positions)

    def _has_pos(self, *tags: str) -> BoolArray:
        return self._trees.pos.is_in(*tags, rows=self._positions)

    def _find_columns(self, rows: IntArray) -> IntArray:
        """Return the column of the alignment that holds each of the parse `rows`, or -1."""
        is_equal = rows[:, :, None] == self._positions[:, None, :]
        return np.where(is_equal.any(axis=2), is_equal.argmax(axis=2), -1)


def tokenize_like_parser(segment: str) -> list[str]:
    """Split `segment` as parsers do, separating clitics such as "n't" and "'s"."""
    return _PARSER_TOKEN_REGEX.findall(fold_case_and_apostrophes(segment).strip('!?:"“”'))


def build_lemmatized_expression(index: Index, phrase: str, language: str | None) -> Expression:
    """Parse `phrase`, and give each word its lemmas from the parse of `index`."""

    def tokenize_segment(segment: str) -> list[str]:
        words, unsplit = tokenize_like_parser(segment), [fold_case_and_apostrophes(segment)]
        is_single_parser_token = words != unsplit and count_parsed_lemmas(segment, index.parses)
        return unsplit if is_single_parser_token else words

    expression = Expression.parse(phrase, language, tokenize_segment)
    for word in expression.words:
        word.lemmas = [*word.forms, *(resolve_headword(form, index) for form in word.forms)]
    return expression


def build_tree_postings(trees: DependencyTrees, query: ExpressionQuery) -> ChoicePostings:
    """Return the rows of `trees` that match each choice of `query`."""
    forms = trees.form
    if trees.has_separable_verbs:  # "geben" must not match in "sie geben auf"
        forms = _mask_labels(forms.codes, forms.values, trees.particle_rows < 0)
    if not trees.surface_form.get_frequencies([""]).any():
        return query.build_postings(forms, lemmas=trees.headword)
    # A treebank may split "ins" into "in das", where the second word has no surface form.
    surface_forms = pc.utf8_lower(pc.utf8_rtrim(trees.surface_form.values, " "))
    is_contraction = np.roll(trees.surface_form.is_in(""), -1)
    contractions = _mask_labels(trees.surface_form.codes, surface_forms, is_contraction)
    return query.build_postings(forms, contractions, lemmas=trees.headword)


def _mask_labels(codes: IntArray, values: pa.Array, mask: BoolArray) -> LabelColumn:
    """Return a column whose label is the empty string wherever `mask` is False."""
    return LabelColumn(
        np.where(mask, codes, len(values)), pa.concat_arrays([values, pa.array([""])])
    )


def get_particle_rows(trees: DependencyTrees, rows: IntArray) -> IntArray:
    """Return the particle's row for each separable verb in `rows`, and -1 for other words."""
    return trees.particle_rows[rows] if trees.has_separable_verbs else np.full(rows.shape, -1)


def iter_dependency_matches(
    trees: DependencyTrees, query: ExpressionQuery, postings: ChoicePostings
) -> Iterator[Alignments]:
    """Yield the valid alignments of `query` in `trees`, overlapping ones included."""
    for alignments in iter_alignments(
        query, postings, trees.sentence_ids, DEPENDENCY_WINDOW_SIZE, in_order=False
    ):
        optional_positions = alignments.find_optional_word_positions(postings)
        validator = DependencyMatchValidator(trees, alignments, optional_positions)
        yield alignments.take(np.flatnonzero(validator.compute_valid_mask()))


def find_dependency_variants(
    block: ParseBlock, expression: Expression, query: ExpressionQuery
) -> pa.Table:
    """Return the variant table of `expression` in `block`. `query` is its compiled form."""
    trees = block.load_trees()
    matches = select_shortest_disjoint_matches(
        iter_dependency_matches(trees, query, build_tree_postings(trees, query)),
        len(expression.words),
    )
    if not len(matches):
        return build_empty_variant_table(expression)
    sentence_ids, last_words = trees.sentence_ids[matches[:, 0]], matches[:, -1]
    # A slot after a preposition extends to that preposition's noun.
    ends_in_preposition = trees.relation.is_in("case", rows=last_words)
    filler_stops = np.where(ends_in_preposition, trees.head[last_words], last_words + 1) + 1
    max_stops = np.minimum(filler_stops, trees.sentence_starts[sentence_ids + 1])
    particles = get_particle_rows(trees, matches)
    return build_variant_table(
        expression,
        matches,
        display_positions=np.hstack([matches, np.where(particles < 0, matches, particles)]),
        min_starts=trees.sentence_starts[sentence_ids],
        max_stops=max_stops,
        get_span_texts=trees.get_span_texts,
        is_word_in=lambda rows, words: trees.form.is_in(*words, rows=rows),
    )
