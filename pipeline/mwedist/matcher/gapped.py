"""Match expressions without a parse: any form of each word, in order, with short gaps.

The word classes of the inserted words determine whether a match is still the same expression.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import (
    BoolArray,
    IntArray,
    RaggedArray,
    compute_offsets,
    concatenate_ranges,
    iter_batch_slices,
)
from hitcount.index import Index, Shard
from hitcount.parser import LabelColumn
from hitcount.search import PatternLocator
from hitcount.tokenizer import (
    BREAK_ID,
    SeparatorType,
    Tokens,
    classify_separators,
    is_capitalized,
    map_distinct_values,
    matches_regex,
)
from mwedist.concordance.kwic import normalize_whitespace
from mwedist.matcher.candidates import Alignments, ChoicePostings, ExpressionQuery, iter_alignments
from mwedist.matcher.variant_table import (
    build_empty_variant_table,
    build_variant_table,
    select_shortest_disjoint_matches,
)
from mwedist.notation import Expression, GapType, WordClass, get_word_classes
from mwedist.syntax import tokenize_with_index

MAX_INSERTED_WORDS = 3  # per gap
_TOKENS_PER_BATCH = 2_000_000
# A quotation mark or a hyphen does not interrupt an expression.
_NON_BREAKING_SEPARATOR_PATTERN = r"^[\pZ\s]*(?:['’‘\"“”‐‑-][\pZ\s]*)?$"

_CLASS_LETTERS = pa.array([word_class.value for word_class in WordClass])
_CLASS_CODES = {word_class: code for code, word_class in enumerate(WordClass)}
_CONTENT_CLASSES = (WordClass.CONTENT, WordClass.LIGHT_VERB)
_DETERMINER_CLASSES = (WordClass.ARTICLE, WordClass.DETERMINER, WordClass.POSSESSIVE)

# Patterns over `WordClass` letters: a article, c content word, d determiner, o pronoun,
# p possessive, r reflexive, s genitive, v light verb.
_POSSESSOR_PATTERN = "(?:p|[adp]?[cvdo]{1,2}s)"
_MODIFIERS_PATTERN = f"(?:[ad]{{0,2}}|{_POSSESSOR_PATTERN})[cd]{{0,2}}"
_NOUN_PHRASE_PATTERN = f"(?:[ord]|{_POSSESSOR_PATTERN}|{_MODIFIERS_PATTERN}[cv])"


class TokenClasses:
    """The word class, capitalization and separator type at each position of a text."""

    def __init__(self, tokens: Tokens, lemmas: pa.Array, language: str | None) -> None:
        word_classes = get_word_classes(language)
        light_verbs = {
            lemma: word_class
            for lemma, word_class in word_classes.items()
            if word_class == WordClass.LIGHT_VERB
        }
        class_codes = [
            _CLASS_CODES[word_classes.get(word) or light_verbs.get(lemma, WordClass.CONTENT)]
            for word, lemma in zip(tokens.vocabulary.to_pylist(), lemmas.to_pylist(), strict=True)
        ]
        class_codes[BREAK_ID] = _CLASS_CODES[WordClass.OTHER]
        stream, separators = tokens.stream[:], tokens.separators
        stream = np.append(stream, stream[:1])  # a sentinel break after the last token
        self.class_codes = np.array(class_codes, np.int8)[tokens.type_word_ids][stream]
        self.is_capitalized = is_capitalized(tokens.surface_forms)[stream]
        is_non_breaking = matches_regex(separators, _NON_BREAKING_SEPARATOR_PATTERN)
        self.has_non_breaking_separator = is_non_breaking[stream]
        self._is_unpunctuated = (classify_separators(separators) <= SeparatorType.LINE)[stream]

    def has_class(self, positions: IntArray, *word_classes: WordClass) -> BoolArray:
        """Return whether the word at each of `positions` is in one of `word_classes`."""
        codes = [_CLASS_CODES[word_class] for word_class in word_classes]
        return np.isin(self.class_codes[positions], codes)

    def is_followed_by_class(self, positions: IntArray, *word_classes: WordClass) -> BoolArray:
        """Return whether the next word is in one of `word_classes`, with no punctuation between."""
        is_next_in_class = self.has_class(positions + 1, *word_classes)
        return np.asarray(self._is_unpunctuated[positions] & is_next_in_class)


class InsertionValidator:
    """Checks whether the words inserted in a match leave its expression intact.

    Its arrays have one row per alignment, and one column per gap between two words.
    """

    def __init__(
        self, classes: TokenClasses, alignments: Alignments, optional_positions: IntArray
    ) -> None:
        positions = alignments.positions
        self._classes = classes
        self._positions = positions
        self._first_positions = positions[:, :1]
        self._last_positions = positions[:, -1:]
        self._next_positions = positions[:, 1:]  # of the word after each gap
        self._gap_types = alignments.constraints.gap_type
        self._has_optional_word = optional_positions[:, 1:] >= 0
        self._gap_lengths = np.diff(positions, axis=1) - 1
        self._is_first_gap = np.arange(self._gap_lengths.shape[1]) == 0
        self._is_content = classes.has_class(positions, *_CONTENT_CLASSES)
        self._precedes_content = classes.is_followed_by_class(
            self._last_positions, *_CONTENT_CLASSES
        )

        gap_lengths = self._gap_lengths.ravel()
        gap_positions = concatenate_ranges(positions[:, :-1].ravel() + 1, gap_lengths)
        gap_codes = RaggedArray(classes.class_codes[gap_positions], compute_offsets(gap_lengths))
        self._gap_letters = gap_codes.join_strings(_CLASS_LETTERS, "").dictionary_encode()

    def compute_valid_mask(self) -> BoolArray:
        """Return whether each alignment is an occurrence of its expression."""
        classes, gap_types = self._classes, self._gap_types[:, 1:]
        is_canonical = self._gap_lengths == self._has_optional_word
        is_canonical &= gap_types < GapType.POSSESSOR
        is_canonical &= (gap_types != GapType.ARTICLE) | self._has_optional_word

        is_empty_before_function_word = self._matches_gap("") & ~self._is_content[:, 1:]
        is_noun_phrase = self._matches_gap(f"{_NOUN_PHRASE_PATTERN}[adp]?")
        masks_by_type = {
            GapType.NONE: self._is_inserted_object() | self._is_inserted_modifier(),
            GapType.OPTIONAL: self._matches_gap(_MODIFIERS_PATTERN),
            GapType.ARTICLE: self._is_article_replacement(),
            GapType.POSSESSOR: self._matches_gap(f"{_POSSESSOR_PATTERN}[cd]?"),
            GapType.OPEN: is_noun_phrase | is_empty_before_function_word,
        }
        type_conditions = [gap_types == gap_type for gap_type in masks_by_type]
        is_valid_insertion = np.select(type_conditions, list(masks_by_type.values()), False)
        is_uninterrupted = classes.has_non_breaking_separator[self._positions[:, :-1]]
        is_valid_gap = (is_canonical | is_valid_insertion) & is_uninterrupted

        needs_possessor = self._gap_types[:, :1] == GapType.POSSESSOR
        follows_possessor = classes.has_class(
            self._first_positions - 1, WordClass.POSSESSIVE, WordClass.GENITIVE
        )
        has_valid_context = (~needs_possessor | follows_possessor) & ~self._is_fragment()
        return np.asarray(is_valid_gap.all(axis=1) & has_valid_context[:, 0])

    def _is_inserted_object(self) -> BoolArray:
        """Accept "gave it up" and "turned the lights on", but not "went to Paris on Monday"."""
        classes, next_positions = self._classes, self._next_positions
        is_last_gap = next_positions == self._last_positions
        precedes_determiner = classes.is_followed_by_class(
            next_positions, WordClass.ARTICLE, WordClass.DETERMINER
        )
        precedes_noun_phrase = classes.is_followed_by_class(
            next_positions, *_DETERMINER_CLASSES, WordClass.PRONOUN, *_CONTENT_CLASSES
        )
        is_preposition = is_last_gap & precedes_determiner & ~self._matches_gap("[or]")
        is_particle = classes.has_class(next_positions, WordClass.PARTICLE) & ~is_preposition
        is_function_word = classes.has_class(next_positions, WordClass.OTHER)
        is_particle |= is_function_word & ~(is_last_gap & precedes_noun_phrase)
        may_follow_verb = self._is_first_gap & self._is_content[:, :1]
        return np.asarray(may_follow_verb & is_particle & self._matches_gap("[orpd]|[adp]c{1,2}"))

    def _is_inserted_modifier(self) -> BoolArray:
        """Accept "pulled a few strings" and "took full advantage", but not "red sticky tape"."""
        classes, first_positions = self._classes, self._first_positions
        modifies_object = (
            self._is_content[:, :1] & self._matches_gap("[adp][cd]{0,2}") & ~self._precedes_content
        )
        starts_with_light_verb = classes.has_class(first_positions, WordClass.LIGHT_VERB)
        modifies_object |= starts_with_light_verb & self._matches_gap("c")
        is_added_article = (  # "in the light of" matches "in light of"
            classes.has_class(first_positions, WordClass.OTHER)
            & (self._next_positions < self._last_positions)
            & self._matches_gap("a")
        )
        return np.asarray(
            self._is_first_gap & self._is_content[:, 1:] & (modifies_object | is_added_article)
        )

    def _is_article_replacement(self) -> BoolArray:
        """Accept modifiers for an article; fewer if one content word is all the evidence."""
        is_minimal_replacement = (
            self._matches_gap("[adp]c?")
            & ~self._precedes_content
            & ~self._classes.is_capitalized[self._next_positions - 1]
        )
        has_several_content_words = self._is_content.sum(axis=1, keepdims=True) > 1
        return np.where(
            has_several_content_words, self._matches_gap(_MODIFIERS_PATTERN), is_minimal_replacement
        )

    def _is_fragment(self) -> BoolArray:
        """Detect "at that" in "at that time", and "go to" in "going to start"."""
        classes, last_positions = self._classes, self._last_positions
        precedes_noun = (
            classes.has_class(last_positions, *_DETERMINER_CLASSES)
            & self._precedes_content
            & ~self._is_content.any(axis=1, keepdims=True)
        )
        precedes_verb = (
            classes.has_class(last_positions, WordClass.OTHER)
            & classes.is_followed_by_class(last_positions, *_CONTENT_CLASSES, WordClass.OTHER)
            & ~classes.is_capitalized[last_positions + 1]
            & classes.has_class(self._first_positions, WordClass.LIGHT_VERB)
            & (self._positions.shape[1] == 2)
        )
        return np.asarray(precedes_noun | precedes_verb)

    def _matches_gap(self, pattern: str) -> BoolArray:
        """Return whether the class letters of each gap match `pattern` in full."""
        return matches_regex(self._gap_letters, f"^(?:{pattern})$").reshape(self._gap_lengths.shape)


def classify_token_separators(tokens: Tokens) -> IntArray:
    """Return the `SeparatorType` of each token type. Non-breaking separators count as spaces."""
    return map_distinct_values(
        lambda separators: np.where(
            matches_regex(separators, _NON_BREAKING_SEPARATOR_PATTERN),
            np.int8(SeparatorType.SPACE),
            classify_separators(separators),
        ),
        tokens.separators,
    )


def iter_gapped_matches(
    tokens: Tokens,
    word_ids: IntArray,
    separator_types: IntArray,
    query: ExpressionQuery,
    postings: ChoicePostings,
    max_gap: int,
) -> Iterator[Alignments]:
    """Yield in-order alignments with gaps of up to `max_gap` words, or as the notation allows.

    A gap that contains words may contain only non-breaking punctuation. `word_ids` is
    `tokens.word_ids`, and `separator_types` is `classify_token_separators(tokens)`.
    """
    break_positions = np.flatnonzero(word_ids == BREAK_ID)
    sentence_lengths = np.diff(break_positions, prepend=0, append=len(word_ids))
    sentence_ids = np.arange(len(sentence_lengths), dtype=np.int32).repeat(sentence_lengths)
    window_size = max_gap * (np.diff(query.expression_starts).max(initial=1) - 1)
    for alignments in iter_alignments(query, postings, sentence_ids, window_size, in_order=True):
        distances = np.diff(alignments.positions, axis=1)
        max_distances = 1 + np.maximum(alignments.constraints.max_gap[:, 1:], max_gap)
        is_within_limit = (distances <= max_distances).all(axis=1)
        rows, distances = np.flatnonzero(is_within_limit), distances[is_within_limit]

        inner_positions = concatenate_ranges(
            alignments.positions[rows, :-1].ravel(), distances.ravel()
        )
        max_types = np.where(distances == 1, SeparatorType.PUNCTUATION, SeparatorType.LINE)
        inner_types = separator_types[tokens.stream[inner_positions]]
        is_breaking = RaggedArray(
            inner_types > max_types.repeat(distances.ravel()),
            compute_offsets(distances.sum(axis=1)),
        )
        yield alignments.take(rows[~is_breaking.contains(True)])


def build_inflected_expression(index: Index, phrase: str, language: str | None) -> Expression:
    """Parse `phrase`, and expand each word to all its inflections in `index`."""
    expression = Expression.parse(
        phrase, language, lambda segment: tokenize_with_index(segment, index)
    )
    for word in expression.words:
        word.forms = [
            inflection
            for form in word.forms
            for inflection in index.find_inflections(form, language)
        ]
    return expression


def build_expression_locator(index: Index, expression: Expression) -> PatternLocator:
    """Return a locator for the documents that contain every word of `expression`."""
    # The first form is repeated so that a word with one form is still a valid alternation.
    alternations = ("|".join([*word.forms, word.forms[0]]) for word in expression.words)
    return PatternLocator(index.parse_patterns([f"({pattern})" for pattern in alternations]))


def find_gapped_variants(
    shard: Shard, expression: Expression, locator: PatternLocator, max_gap: int
) -> pa.Table:
    """Return the variant table of `expression` in `shard`, with shard positions."""
    document_ids = locator.find_documents(shard)
    query = ExpressionQuery.from_expressions([expression])
    # Any selection of documents, even an empty one, has all token types of the shard.
    separator_types = classify_token_separators(shard.get_document_tokens(document_ids[:0]))
    tables = [build_empty_variant_table(expression)]
    document_lengths = np.diff(shard.document_starts)[document_ids]
    for batch in iter_batch_slices(document_lengths, _TOKENS_PER_BATCH):
        tokens = shard.get_document_tokens(document_ids[batch])
        word_ids = tokens.word_ids
        postings = query.build_postings(LabelColumn(word_ids, tokens.vocabulary))
        matches = select_shortest_disjoint_matches(
            iter_gapped_matches(tokens, word_ids, separator_types, query, postings, max_gap),
            len(expression.words),
        )
        table = _build_batch_table(shard, tokens, word_ids, expression, matches)
        document_offsets = shard.document_starts[document_ids[batch]] - tokens.starts[:-1]
        offsets = document_offsets[tokens.find_text_indices(table["start"].to_numpy())]
        for column_index, name in enumerate(("start", "stop")):
            table = table.set_column(column_index, name, [table[name].to_numpy() + offsets])
        tables.append(table)
    return pa.concat_tables(tables)


def _build_batch_table(
    shard: Shard, tokens: Tokens, word_ids: IntArray, expression: Expression, matches: IntArray
) -> pa.Table:
    """Return the variant table of `matches`, with positions in `tokens`."""

    def get_word_ids(positions: IntArray) -> IntArray:
        return word_ids.take(positions, mode="wrap")  # wraps to the first token, which is a break

    def is_word(positions: IntArray) -> BoolArray:
        return np.asarray(get_word_ids(positions) != BREAK_ID)

    def is_word_in(positions: IntArray, words: list[str]) -> BoolArray:
        return np.isin(get_word_ids(positions), shard.get_word_ids(pa.array(words, pa.string())))

    def get_span_texts(starts: IntArray, stops: IntArray) -> pa.Array:
        texts = tokens.get_trimmed_span_texts(
            starts.clip(max=len(word_ids) - 1),
            np.maximum(stops, starts + 1).clip(max=len(word_ids)),
        )
        forms = pc.if_else(pa.array(stops > starts), texts, "").dictionary_encode()
        return normalize_whitespace(forms.dictionary).take(forms.indices)

    # A form may extend two words to the left and one to the right, but not across a break.
    firsts, lasts = matches[:, 0], matches[:, -1]
    left_margins = np.where(is_word(firsts - 1), 1 + is_word(firsts - 2), 0)
    return build_variant_table(
        expression,
        matches,
        display_positions=matches,
        min_starts=firsts - left_margins,
        max_stops=lasts + 1 + is_word(lasts + 1),
        get_span_texts=get_span_texts,
        is_word_in=is_word_in,
    )
