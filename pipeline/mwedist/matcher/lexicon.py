"""Match a lexicon's expressions when they are inflected, discontinuous or have filled slots."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from hitcount.arrays import BoolArray, IntArray, RaggedArray
from hitcount.errors import InputError
from hitcount.parser import DependencyTrees, LabelColumn
from hitcount.tokenizer import (
    Tokens,
    lemmatize_word_array,
    matches_regex,
    normalize_text,
    tokenize_texts,
)
from mwedist.features.boundary import UNSPACED_SCRIPT_PATTERN
from mwedist.matcher import dependency, gapped
from mwedist.matcher.candidates import ExpressionQuery
from mwedist.matcher.phrase import (
    ExactMatcher,
    Lexicon,
    find_all_exact_matches,
    has_valid_boundaries,
)
from mwedist.notation import (
    Expression,
    GapType,
    WordTokenizer,
    is_content_word,
    split_alternatives,
    split_notation_segments,
)
from mwedist.spans import (
    ExpressionSpans,
    collect_token_indices,
    compute_nonspace_offsets,
    select_disjoint_sets_greedily,
)

type LexiconMatches = tuple[IntArray, RaggedArray]  # each match's lexicon row and token indices

# Phrases with punctuation are also matched exactly, and some of them only exactly.
_ALSO_EXACT_PATTERN = rf"[^\pL\pM ]|{UNSPACED_SCRIPT_PATTERN}"
_ONLY_EXACT_PATTERN = rf"[&+#@%_]|\d[^\pL\pN ]\d|\p{{Lu}}/\p{{Lu}}|^{UNSPACED_SCRIPT_PATTERN}+$"


@dataclass(frozen=True)
class VariantMatcher:
    """Finds the variants of a lexicon's phrases, in plain text or in a parse."""

    phrases: pa.Array  # by descending priority
    query: ExpressionQuery
    exact_matcher: ExactMatcher
    exact_rows: IntArray  # the row in `phrases` of each phrase of `exact_matcher`
    language: str | None
    matches_inflections: bool

    @classmethod
    def from_lexicon(
        cls, lexicon: Lexicon, language: str | None, match_inflections: bool, is_parsed: bool
    ) -> Self:
        """Compile `lexicon`. A matcher for parsed text always matches inflections."""
        match_inflections = match_inflections or is_parsed
        language = language if match_inflections else "en"  # slot words are English
        is_exact_only = lexicon.is_name | matches_regex(lexicon.phrases, _ONLY_EXACT_PATTERN)
        phrases = lexicon.phrases.to_pylist()
        tokenize = dependency.tokenize_like_parser if is_parsed else _build_tokenizer(phrases)
        expressions = [Expression(language) for _ in phrases]
        for row in np.flatnonzero(~is_exact_only):
            with suppress(InputError):  # a phrase in invalid notation is matched exactly
                expressions[row] = Expression.parse(phrases[row], language, tokenize)
        if match_inflections:
            _assign_lemmas(expressions, language)
        query = ExpressionQuery.from_expressions(expressions)

        has_no_words = np.diff(query.expression_starts) == 0
        exact_rows = np.flatnonzero(
            has_no_words | matches_regex(lexicon.phrases, _ALSO_EXACT_PATTERN)
        )
        exact_matcher = ExactMatcher.from_phrases(
            lexicon.phrases.take(exact_rows), lexicon.priorities[exact_rows]
        )
        return cls(lexicon.phrases, query, exact_matcher, exact_rows, language, match_inflections)

    def find_in_text(self, tokens: Tokens, is_wrapped: BoolArray) -> ExpressionSpans:
        """Return disjoint matches, as positions in `tokens`."""
        rows, token_indices = _concatenate_matches(list(self._iter_gapped_matches(tokens)))
        starts, stops = token_indices.get_column(0), token_indices.get_column(-1) + 1
        valid_indices = np.flatnonzero(has_valid_boundaries(tokens, is_wrapped, starts, stops))
        gapped_matches = rows[valid_indices], token_indices.take(valid_indices)
        exact_matches = self._find_exact_matches(tokens, is_wrapped)
        return self._resolve_overlaps([exact_matches, gapped_matches])

    def find_in_trees(
        self, trees: DependencyTrees, tokens: Tokens, is_wrapped: BoolArray
    ) -> ExpressionSpans:
        """Return disjoint matches, as rows of `trees`. `tokens` covers the same text."""
        rows, token_indices = self._find_exact_matches(tokens, is_wrapped)
        spans = ExpressionSpans(token_indices, pa.table({"row": rows}))
        if len(rows):
            spans = spans.realign(compute_nonspace_offsets(tokens), compute_nonspace_offsets(trees))
        exact_matches = spans.attributes["row"].to_numpy(), spans.token_indices
        return self._resolve_overlaps([exact_matches, *self._iter_dependency_matches(trees)])

    def _find_exact_matches(self, tokens: Tokens, is_wrapped: BoolArray) -> LexiconMatches:
        rows, starts, stops = find_all_exact_matches(tokens, is_wrapped, self.exact_matcher)
        return self.exact_rows[rows], RaggedArray.from_ranges(starts, stops - starts)

    def _iter_gapped_matches(self, tokens: Tokens) -> Iterator[LexiconMatches]:
        word_ids = tokens.word_ids
        lemma_language = self.language if self.matches_inflections else None
        lemmas = lemmatize_word_array(tokens.vocabulary, lemma_language)
        postings = self.query.build_postings(
            LabelColumn(word_ids, tokens.vocabulary), lemmas=LabelColumn(word_ids, lemmas)
        )
        token_classes = gapped.TokenClasses(tokens, lemmas, self.language)
        separator_types = gapped.classify_token_separators(tokens)
        max_gap = gapped.MAX_INSERTED_WORDS if self.matches_inflections else 0
        for alignments in gapped.iter_gapped_matches(
            tokens, word_ids, separator_types, self.query, postings, max_gap
        ):
            optional_positions = alignments.find_optional_word_positions(postings)
            token_indices = collect_token_indices(
                np.hstack([alignments.positions, optional_positions])
            )
            is_valid = gapped.InsertionValidator(
                token_classes, alignments, optional_positions
            ).compute_valid_mask()
            selected = np.flatnonzero(is_valid & (token_indices.lengths > 1))
            yield alignments.expression_ids[selected], token_indices.take(selected)

    def _iter_dependency_matches(self, trees: DependencyTrees) -> Iterator[LexiconMatches]:
        postings = dependency.build_tree_postings(trees, self.query)
        for alignments in dependency.iter_dependency_matches(trees, self.query, postings):
            positions = alignments.positions
            optional_positions = alignments.find_optional_word_positions(postings)
            particles = dependency.get_particle_rows(trees, positions)
            token_indices = collect_token_indices(
                np.hstack([positions, optional_positions, particles])
            )
            # A verb with its particle attached, such as "aufgeben", is a one-token expression.
            allows_one_token = (
                trees.pos.is_in("verb", rows=positions[:, 0]) & trees.has_separable_verbs
            )
            selected = np.flatnonzero((token_indices.lengths > 1) | allows_one_token)
            yield alignments.expression_ids[selected], token_indices.take(selected)

    def _resolve_overlaps(self, batches: list[LexiconMatches]) -> ExpressionSpans:
        """Select disjoint matches, by most words, then shortest extent, then highest priority."""
        rows, token_indices = _concatenate_matches(batches)
        starts = token_indices.get_column(0)
        extents = token_indices.get_column(-1) - starts
        order = np.lexsort((starts, rows, extents, -token_indices.lengths))
        selected = select_disjoint_sets_greedily(token_indices, order)
        attributes = pa.table({"phrase": self.phrases.take(rows[selected])})
        return ExpressionSpans(token_indices.take(selected), attributes).sort_by_position()


def _concatenate_matches(batches: list[LexiconMatches]) -> LexiconMatches:
    no_matches = np.zeros(0, int), RaggedArray.from_rows([])
    rows, token_indices = zip(no_matches, *batches, strict=True)
    return np.concatenate(rows), RaggedArray.concatenate(token_indices)


def _build_tokenizer(phrases: list[str]) -> WordTokenizer:
    """Return a lookup of the words of each segment of `phrases`, tokenized in one batch."""
    alternatives = {
        alternative
        for phrase in phrases
        for segment in split_notation_segments(phrase)
        for alternative in split_alternatives(segment)
    }
    tokens = tokenize_texts(list(alternatives))
    vocabulary = tokens.vocabulary.to_pylist()
    words_by_text = {
        text: [normalize_text(text)] if "*" in text else [vocabulary[word_id] for word_id in row]
        for text, row in zip(alternatives, tokens.to_phrases().to_tuples(), strict=True)
    }
    return words_by_text.__getitem__


def _assign_lemmas(expressions: list[Expression], language: str | None) -> None:
    """Set `lemmas` on the words of `expressions` that may be inflected.

    With only one content word, the form may be what is idiomatic ("hands down", "in turn"), so
    that word is not reduced to its lemma.
    """
    forms = list(
        {form for expression in expressions for word in expression.words for form in word.forms}
    )
    lemmas = lemmatize_word_array(pa.array(forms, pa.string()), language).to_pylist()
    lemma_by_form = dict(zip(forms, lemmas, strict=True))
    for expression in expressions:
        is_content = [is_content_word(word.forms[0], language) for word in expression.words]
        for word_index, word in enumerate(expression.words):
            if sum(is_content) > 1:
                word.lemmas = [*word.forms, *(lemma_by_form[form] for form in word.forms)]
            elif word_index == 0 or is_content[0] or word.gap_type != GapType.NONE:
                word.lemmas = word.forms
