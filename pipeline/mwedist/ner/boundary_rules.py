"""Hand-written rules that find where adjacent capitalized tokens are not one name.

- Dates: "Tuesday Microsoft", but not "Black Friday" or "Theresa May".
- Titles between an organization and a person: "Apple CEO Tim Cook". No list is needed: a title is
  a common noun that the corpus often puts before a given name.
- Links, which are lowercase words between two names: "iPhone on eBay", but not "Joan of Arc".

A boundary is represented by the position of the token after it.
"""

import numpy as np

from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray, concatenate_ranges
from hitcount.index import Index
from mwedist.features.context_stats import gather_boundary_stats
from mwedist.ner.sentences import (
    PROPER_NOUN_THRESHOLD,
    SentenceBatch,
    TokenKind,
    TokenSpans,
    compute_capitalization_ratio,
)

# Thresholds on a word's capitalization ratio. NaN, for an unseen word, fails every comparison.
_LINKED_NAME_THRESHOLD = 0.75
_TITLE_MODIFIER_THRESHOLD = 0.6
_COMMON_WORD_THRESHOLD = 0.5
_AMBIGUOUS_WORD_THRESHOLD = 0.25
_LOWERCASE_WORD_THRESHOLD = 0.1

# Dates. Few languages besides English capitalize these. The corpus decides each case.
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_SHORT_WEEKDAYS = ("mon", "tues?", "wed", "thu(?:rs?)?", "fri")  # "Sat" and "Sun" are also words
_SHORT_MONTHS = ("jan", "feb", "mar", "apr", "jun", "jul", "aug", "sept?", "oct", "nov", "dec")
_MIN_DATE_PREFERENCE = 3  # a name's document count over the median for other days or months
_RARE_WORD_THRESHOLD = 5  # occurrences

# Titles.
_GIVEN_NAME_VOCABULARY_SIZE = 5000  # the most frequent words are searched for given names
_TITLE_RATIO_THRESHOLD = 0.01  # of a noun's occurrences, before given names: about twice chance
_MAX_PERSON_TOKENS = 4
_MAX_TITLE_MODIFIERS = 3

# Links.
_PARTICLE_THRESHOLD = 0.3  # fraction after a capital: "de" and "van" are above, prepositions below
_MIN_BIGRAM_FREQUENCY = 5
_FIXED_TRIGRAM_THRESHOLD = 0.01  # the trigram's frequency over that of its rarer bigram


def split_at_dates_and_titles(sentences: SentenceBatch) -> tuple[SentenceBatch, IntArray]:
    """Return `sentences` with dates and titles as lowercase, and the boundaries that they make."""
    dates, weekday_boundaries = find_date_boundaries(sentences)
    sentences = sentences.with_kind(dates, TokenKind.LOWERCASE)
    titles, person_boundaries = find_title_boundaries(sentences)
    boundaries = [
        _get_token_boundaries(dates),
        weekday_boundaries,
        _get_token_boundaries(titles),
        person_boundaries,
    ]
    return sentences.with_kind(titles, TokenKind.LOWERCASE), np.concatenate(boundaries)


def find_link_boundaries(sentences: SentenceBatch, spans: TokenSpans) -> IntArray:
    """Return the boundaries around links between names. Only links in `spans` are looked up."""
    positions = np.unique(concatenate_ranges(spans.starts, spans.lengths))
    links = positions[sentences.is_connector[positions]]
    return _get_token_boundaries(find_links_between_names(sentences, links))


def contains_boundary(
    sentences: SentenceBatch, boundaries: IntArray, spans: TokenSpans
) -> BoolArray:
    """Return whether each of `spans` has one of `boundaries` strictly inside it."""
    return _find_last_boundaries(sentences, boundaries, spans) > spans.starts


def find_names_at_boundaries(sentences: SentenceBatch, boundaries: IntArray) -> TokenSpans:
    """Return the capitalized runs that adjoin a boundary and have a usually capitalized word."""
    is_common_word = sentences.capitalization_ratio < _COMMON_WORD_THRESHOLD
    is_capitalized = sentences.kinds == TokenKind.CAPITALIZED
    is_capitalized &= ~(is_common_word & sentences.is_sentence_start)
    runs = sentences.find_runs(is_capitalized & ~sentences.is_letter)
    starts = np.maximum(runs.starts, _find_last_boundaries(sentences, boundaries, runs))
    stops = runs.stops
    runs = TokenSpans(starts, stops)
    follows_boundary = np.isin(starts, boundaries) & sentences.is_same_sentence(starts - 1, starts)
    precedes_boundary = np.isin(stops, boundaries) & sentences.is_same_sentence(starts, stops)
    is_proper_noun = ~is_common_word | sentences.has_inner_capital
    has_proper_noun = sentences.count_in_spans(runs, is_proper_noun) > 0
    return runs.take((follows_boundary | precedes_boundary) & has_proper_noun)


def _get_token_boundaries(positions: IntArray) -> IntArray:
    """Return the boundaries on both sides of the tokens at `positions`."""
    return np.append(positions, positions + 1)


def _find_last_boundaries(
    sentences: SentenceBatch, boundaries: IntArray, spans: TokenSpans
) -> IntArray:
    """Return the last boundary before each span's stop, or 0."""
    boundary_by_position = np.zeros(len(sentences) + 1, int)
    boundary_by_position[boundaries] = boundaries
    return np.asarray(np.maximum.accumulate(boundary_by_position)[spans.stops - 1])


def find_date_boundaries(sentences: SentenceBatch) -> tuple[IntArray, IntArray]:
    """Return the positions of days and months that are dates, and the boundaries after weekdays."""
    is_weekday = _is_capitalized_match(sentences, _WEEKDAYS + _SHORT_WEEKDAYS)
    is_month = _is_capitalized_match(sentences, _MONTHS + _SHORT_MONTHS)
    is_date_word = is_weekday | is_month
    is_other_capital = (sentences.kinds == TokenKind.CAPITALIZED) & ~is_date_word
    after_capital = np.flatnonzero(is_date_word & sentences.shift_mask(is_other_capital, -1))
    before_capital = np.flatnonzero(is_date_word & sentences.shift_mask(is_other_capital, 1))
    positions = np.append(after_capital, before_capital)
    neighbors = np.append(after_capital - 1, before_capital + 1)
    is_name_pair = _is_name_pair(sentences, positions, neighbors, is_weekday[positions])
    is_date = is_date_word & ~(is_month & _can_month_be_name(sentences, is_other_capital))
    is_date[positions[is_name_pair]] = False
    # "Black Friday" is one name, but "Black Friday Walmart" is two.
    is_boundary = ~is_name_pair & (neighbors > positions) & is_weekday[positions]
    return np.flatnonzero(is_date), neighbors[is_boundary]


def _is_capitalized_match(sentences: SentenceBatch, word_patterns: tuple[str, ...]) -> BoolArray:
    is_match = sentences.matches_regex(rf"(?i)^(?:{'|'.join(word_patterns)})\.?$")
    return np.asarray(is_match & (sentences.kinds == TokenKind.CAPITALIZED))


def _can_month_be_name(sentences: SentenceBatch, is_other_capital: BoolArray) -> BoolArray:
    """Return where a month may be a person: "Brian May", "June Carter", or unabbreviated alone."""
    is_rare = sentences.get_token_stat("frequency") < _RARE_WORD_THRESHOLD
    often_follows_capital = sentences.get_token_stat("capital_before") > 0.25
    can_be_surname = is_other_capital & (is_rare | often_follows_capital)
    follows_capital = sentences.shift_mask(is_other_capital, -1)
    precedes_capital = sentences.shift_mask(is_other_capital, 1)
    return (
        (~follows_capital & ~precedes_capital & _is_capitalized_match(sentences, _MONTHS))
        | sentences.shift_mask(is_other_capital & sentences.is_given_name, -1)
        | sentences.shift_mask(can_be_surname, 1)
    )


def _is_name_pair(
    sentences: SentenceBatch, positions: IntArray, neighbors: IntArray, is_weekday: BoolArray
) -> BoolArray:
    """Return whether each day or month at `positions` forms a name with its neighbor.

    In a date, any other day or month can be substituted. In "Ash Wednesday" none can.
    """
    if not len(positions):
        return np.zeros(0, bool)
    is_date_first = positions < neighbors
    bigrams = sentences.index.tokenize(
        [
            f"{date_word} {neighbor}" if is_first else f"{neighbor} {date_word}"
            for original_word, neighbor, is_first in zip(
                sentences.get_token_texts(positions),
                sentences.get_token_texts(neighbors),
                is_date_first,
                strict=True,
            )
            for date_word in (original_word, *_WEEKDAYS, *_MONTHS)
        ]
    )
    counts = sentences.index.count_phrases(bigrams.vocabulary, bigrams.to_phrases())
    df_original, df_weekdays, df_months = np.hsplit(
        counts.document_counts.reshape(len(positions), -1), [1, 1 + len(_WEEKDAYS)]
    )
    df_median = np.where(is_weekday, np.median(df_weekdays, axis=1), np.median(df_months, axis=1))
    is_preferred = df_original[:, 0] >= _MIN_DATE_PREFERENCE * (df_median + 1)
    # A common word is capitalized only within a name: "Saturday Night Live". But that name may
    # end before the date: "Supreme Court Tuesday".
    is_common_word = sentences.capitalization_ratio[neighbors] < _COMMON_WORD_THRESHOLD
    is_common_word &= ~sentences.is_sentence_start[neighbors]
    return np.asarray(is_preferred | (is_common_word & (is_date_first | (df_median == 0))))


def find_title_boundaries(sentences: SentenceBatch) -> tuple[IntArray, IntArray]:
    """Return the positions of titles, and boundaries as in "Mayor of London | Boris Johnson"."""
    heads, persons = _find_candidate_title_heads(sentences)
    offices, office_holder_starts = _find_candidate_offices(sentences)
    ratios = _compute_ratio_before_given_names(sentences, np.append(heads, offices))
    head_ratios, office_ratios = np.split(ratios, [len(heads)])
    # The stronger the evidence that a person follows, the lower the threshold for the title.
    threshold_factors = np.select(
        [persons.lengths == 1, sentences.is_given_name[persons.starts]], [2, 0.5], 1
    )
    rows = np.flatnonzero(head_ratios > threshold_factors * _TITLE_RATIO_THRESHOLD)
    rows = rows[np.diff(persons.stops[rows], append=-1) != 0]  # the last head of each run
    titles = _select_title_positions(sentences, heads[rows], persons.take(rows))
    return titles, office_holder_starts[office_ratios > _TITLE_RATIO_THRESHOLD]


def _find_candidate_title_heads(sentences: SentenceBatch) -> tuple[IntArray, TokenSpans]:
    """Return the common nouns strictly inside capitalized runs, and the rest of each run.

    A noun that starts its run, as in "King Lear", is excluded.
    """
    positions, runs = _find_capitalized_tokens(sentences)
    person_lengths = runs.stops - positions - 1
    is_inside = (runs.starts < positions) & (person_lengths > 0)
    is_inside &= person_lengths <= _MAX_PERSON_TOKENS
    rows = np.flatnonzero(is_inside & _is_common_noun(sentences)[positions])
    return positions[rows], TokenSpans(positions[rows] + 1, runs.stops[rows])


def _find_candidate_offices(sentences: SentenceBatch) -> tuple[IntArray, IntArray]:
    """Return common nouns that are linked to a capitalized run, and given names inside that run."""
    positions, runs = _find_capitalized_tokens(sentences)
    is_given_name = sentences.is_given_name
    starts_person = (is_given_name & ~sentences.shift_mask(is_given_name, -1))[positions]
    starts_person &= (runs.starts < positions) & (positions + 1 < runs.stops)
    follows_linked_noun = sentences.shift_mask(_is_common_noun(sentences), -2)
    follows_linked_noun &= sentences.shift_mask(sentences.is_connector, -1)
    rows = np.flatnonzero(starts_person & follows_linked_noun[runs.starts])
    return runs.starts[rows] - 2, positions[rows]


def _find_capitalized_tokens(sentences: SentenceBatch) -> tuple[IntArray, TokenSpans]:
    """Return the position of each capitalized token, and the run that contains it."""
    is_capitalized = sentences.kinds == TokenKind.CAPITALIZED
    runs = sentences.find_runs(is_capitalized)
    run_ids = np.repeat(np.arange(len(runs.starts)), runs.lengths)
    return np.flatnonzero(is_capitalized), runs.take(run_ids)


def _select_title_positions(
    sentences: SentenceBatch, heads: IntArray, persons: TokenSpans
) -> IntArray:
    """Return the token positions of the titles that do lie between a name and a person."""
    is_person = _is_person(sentences, persons)
    heads, persons = heads[is_person], persons.take(is_person)
    starts = _find_title_starts(sentences, heads)
    # In "Nat King Cole" the previous word is a given name, and in "The Young Duke" not a name.
    is_lowercase_word = sentences.capitalization_ratio < _LOWERCASE_WORD_THRESHOLD
    can_end_name = sentences.kinds == TokenKind.CAPITALIZED
    can_end_name &= ~sentences.is_given_name & ~is_lowercase_word
    follows_name = sentences.shift_mask(can_end_name, -1)[starts]
    is_long = (starts < heads) & (persons.lengths > 1)  # "Vice President Joe Biden"
    titles = TokenSpans(starts, heads + 1).take(follows_name | is_long)
    return concatenate_ranges(titles.starts, titles.lengths)


def _is_common_noun(sentences: SentenceBatch) -> BoolArray:
    """Return which tokens also occur in lowercase, or are abbreviations like "CEO" and "Gov."."""
    is_abbreviation = sentences.matches_regex(r"^(?:\p{Lu}{3}|\p{Ll}{3}|\pL{2,5}\.)$")
    occurs_in_lowercase = sentences.capitalization_ratio < PROPER_NOUN_THRESHOLD
    return np.asarray(occurs_in_lowercase | (is_abbreviation & ~sentences.is_given_name))


def _compute_ratio_before_given_names(sentences: SentenceBatch, positions: IntArray) -> FloatArray:
    """Return the fraction of each token's corpus occurrences that precede a given name."""
    if not len(positions):
        return np.zeros(0)
    index = sentences.index
    given_names = index.get_or_compute_json("given-names", _find_given_names)
    if not given_names:
        return np.zeros(len(positions))
    _, first_indices, inverse = np.unique(
        sentences.type_ids[positions], return_index=True, return_inverse=True
    )
    words = sentences.get_token_texts(positions[first_indices])
    bigrams = index.tokenize([f"{word} {name}" for word in words for name in given_names])
    counts = index.count_phrases(bigrams.vocabulary, bigrams.to_phrases()).occurrence_counts
    counts = counts.reshape(len(words), -1)
    # One frequent bigram, such as "South African", does not make a title.
    trimmed_totals = counts.sum(axis=1) - counts.max(axis=1)
    frequencies = sentences.get_token_stat("frequency")[positions]
    return np.asarray(trimmed_totals[inverse] / np.maximum(frequencies, 1))


def _find_given_names(index: Index) -> list[str]:
    """Return the frequent proper nouns that precede many different capitalized words."""
    words, _ = index.get_most_frequent_words(_GIVEN_NAME_VOCABULARY_SIZE)
    tokens = index.tokenize(words)
    stats = gather_boundary_stats(index, tokens.vocabulary, tokens.to_phrases())
    is_given_name = (
        (compute_capitalization_ratio(stats) > PROPER_NOUN_THRESHOLD)
        & (stats["capital_after"] > 0.6)
        & (stats["variety_after"] > 0.55)
    )
    return [words[row] for row in np.flatnonzero(is_given_name)]


def _is_person(sentences: SentenceBatch, spans: TokenSpans) -> BoolArray:
    """Return whether each span after a title is a person, and not the end of a longer name.

    "Royal Prince Alfred Hospital" and "Port St. Lucie" end in no person.
    """
    titled_spans = TokenSpans(spans.starts - 1, spans.stops)
    phrases = RaggedArray.concatenate(
        [sentences.get_span_word_ids(spans), sentences.get_span_word_ids(titled_spans)]
    )
    df_name, df_with_title = np.split(sentences.count_documents(phrases), 2)
    ratios = np.nan_to_num(sentences.capitalization_ratio, nan=1)
    ends_in_proper_noun = ratios[spans.stops - 1] >= PROPER_NOUN_THRESHOLD
    ends_in_common_word = ratios[spans.stops - 1] < _COMMON_WORD_THRESHOLD
    is_bigram = spans.lengths == 2
    # Both words of "Bill Gates" are also common words, but are often capitalized.
    lowercase_word_counts = sentences.count_in_spans(spans, ratios < _AMBIGUOUS_WORD_THRESHOLD)
    can_be_proper = is_bigram & (lowercase_word_counts == 0)
    title_follows_common_noun = ratios[spans.starts - 2] < PROPER_NOUN_THRESHOLD
    is_ambiguous = ends_in_common_word & title_follows_common_noun
    occurs_without_title = df_name > np.where(is_ambiguous, 2, 1) * df_with_title

    is_known_name = (ends_in_proper_noun | can_be_proper) & occurs_without_title
    is_full_name = is_bigram & sentences.is_given_name[spans.starts]
    is_full_name &= ~ends_in_common_word | (df_with_title == 0) | occurs_without_title
    is_unseen_name = ends_in_proper_noun & (df_name == 0)
    return np.asarray(is_known_name | is_full_name | is_unseen_name)


def _find_title_starts(sentences: SentenceBatch, heads: IntArray) -> IntArray:
    """Return where each title starts, including modifiers such as "Vice" and "Secretary of"."""
    starts, active_rows = heads.copy(), np.arange(len(heads))
    is_connector = sentences.is_connector
    can_modify = sentences.kinds == TokenKind.CAPITALIZED
    can_modify &= sentences.capitalization_ratio < PROPER_NOUN_THRESHOLD
    frequencies = sentences.get_token_stat("frequency")
    for _ in range(_MAX_TITLE_MODIFIERS):
        previous_positions = starts[active_rows] - 1
        modifiers = previous_positions - is_connector[previous_positions]
        has_modifier = sentences.is_same_sentence(modifiers, heads[active_rows])
        has_modifier &= can_modify.take(modifiers, mode="clip")
        active_rows, modifiers = active_rows[has_modifier], modifiers[has_modifier]
        extended_titles = TokenSpans(modifiers, heads[active_rows] + 1)
        df_titles = sentences.count_documents(sentences.get_span_word_ids(extended_titles))
        # "Vice" is usually capitalized, but unlike "Apple" it seldom occurs without the title.
        is_common_word = sentences.capitalization_ratio[modifiers] < _TITLE_MODIFIER_THRESHOLD
        is_bound_to_title = df_titles > 0.2 * frequencies[modifiers]
        should_extend = (is_common_word | is_bound_to_title) & (df_titles > 1)
        active_rows = active_rows[should_extend]
        starts[active_rows] = modifiers[should_extend]
    return starts


def find_links_between_names(sentences: SentenceBatch, links: IntArray) -> IntArray:
    """Return the `links` that join two proper nouns in a way that the corpus's names do not."""
    ratios = np.where(sentences.has_inner_capital, 1, sentences.capitalization_ratio)
    ratios = np.nan_to_num(ratios, nan=1)
    is_particle = sentences.get_token_stat("capital_before") > _PARTICLE_THRESHOLD
    links = links[
        (ratios[links - 1] > _COMMON_WORD_THRESHOLD)
        & (ratios[links + 1] >= _LINKED_NAME_THRESHOLD)
        & ~is_particle[links]
    ]
    if not len(links):  # avoids a scan of the corpus
        return np.zeros(0, int)
    # Each link's left bigram, right bigram and trigram.
    ngrams = TokenSpans(np.r_[links - 1, links, links - 1], np.r_[links + 1, links + 2, links + 2])
    stats = sentences.gather_span_boundary_stats(ngrams)
    left_stats, right_stats, trigram_stats = (
        stats.iloc[rows].reset_index(drop=True) for rows in np.arange(len(stats)).reshape(3, -1)
    )
    is_left_frequent = left_stats["frequency"] >= _MIN_BIGRAM_FREQUENCY
    is_right_frequent = right_stats["frequency"] >= _MIN_BIGRAM_FREQUENCY
    # "Catherine of" usually precedes a capital, and "of Aragon" usually follows one.
    is_name_pattern = is_left_frequent & (left_stats["capital_after"] > 0.5)
    is_name_pattern |= is_right_frequent & (right_stats["capital_before"] > 0.5)
    # A common noun, as in "Union for", also starts names that the corpus lacks.
    is_name_pattern |= is_left_frequent & (ratios[links - 1] < _LINKED_NAME_THRESHOLD)
    min_bigram_frequencies = np.minimum(left_stats["frequency"], right_stats["frequency"])
    is_fixed = trigram_stats["frequency"] > 1
    is_fixed &= trigram_stats["frequency"] > _FIXED_TRIGRAM_THRESHOLD * min_bigram_frequencies
    separates_names = (is_left_frequent | is_right_frequent) & ~is_name_pattern & ~is_fixed
    return np.asarray(links[np.asarray(separates_names)])
