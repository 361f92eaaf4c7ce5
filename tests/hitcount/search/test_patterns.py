"""Parsing, counting and locating patterns."""

import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError
from oracle import Oracle

TEXTS = [
    "She made up her mind.",
    "Make up your mind!",
    "make up the mind",
    "up, my mind: make it",
    "make up\n\nhis mind",
    "They gave John the slip",
]
PATTERN_FRAGMENTS = [*"()|*/' ", "up", "one's", "someone", "'s", "..."]


@pytest.fixture(scope="module")
def index(build_index):
    return build_index(TEXTS)


@pytest.mark.parametrize(
    ("pattern", "df_phrase", "df_words"),
    [
        ("make up * mind", 2, 4),
        ("(make|made) up (her|your) mind", 2, 2),
        ("make up one’s mind", 1, 3),
        ("gave someone the slip", 1, 1),
        ("up (the|) mind", 1, 5),
        ("slip *", 0, 1),
        ("make ... mind", 2, 4),
        ("mak* up", 3, 4),
        ("*ade up", 1, 1),
        ("nothing* up", 0, 0),
        ("up (the) mind", 1, 5),
        ("up her/your mind", 2, 2),
        ("the slip(s)", 1, 1),
        ("gave (someone) the slip", 1, 1),
    ],
)
def test_count_pattern_returns_hand_computed_counts(index, pattern, df_phrase, df_words):
    row = mwedist.count(pattern, index, patterns=True).iloc[0]
    assert (row.df_phrase, row.df_words) == (df_phrase, df_words)


@pytest.mark.parametrize(
    ("pattern", "frequency"),
    [
        ("(the|) mind", 5),
        ("up (the|) *", 4),
        ("(make|make up) (up|the)", 3),
        ("* mind", 5),
        ("*", 27),
    ],
)
def test_count_nested_match_is_not_an_occurrence(index, pattern, frequency):
    assert mwedist.count(pattern, index, patterns=True).frequency[0] == frequency


def test_examples_nested_match_returns_only_outermost(index):
    lines = mwedist.examples("(the|) mind", index, patterns=True, limit=0)
    assert sorted(lines.match) == ["mind"] * 4 + ["the mind"]


def test_count_possessive_slot_matches_each_possessor_once(build_index):
    index = build_index(
        ["break Mary's heart", "break her heart", "break one's heart", "break a heart"]
    )
    counts = mwedist.count(["break someone's heart", "(one's|*'s) heart"], index, patterns=True)
    assert list(counts.frequency) == [3, 2]


def test_count_asterisk_without_patterns_logs_warning(index, caplog):
    mwedist.count("* mind", index)
    assert 'The * in "* mind"' in caplog.text
    assert "patterns=True" in caplog.text


def test_score_pattern_contexts_are_weighted_mean_of_its_phrases(demo_index):
    columns = ["completeness", "literalness"]
    patterns = ["(civil|cold) war", "Secretary of *", "New York", "no such * here"]
    actual = mwedist.score(patterns, demo_index, patterns=True, contexts=True)[columns]
    phrases = mwedist.score(["civil war", "cold war", "New York"], demo_index, contexts=True)
    expected_mean = phrases.frequency[:2] @ phrases[columns][:2] / phrases.frequency[:2].sum()
    assert list(actual.iloc[0]) == pytest.approx(list(expected_mean))
    assert list(actual.iloc[2]) == pytest.approx(list(phrases[columns].iloc[2]))
    assert list(actual.literalness.notna()) == [True, True, True, False]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PATTERN_FRAGMENTS), max_size=9).map("".join))
def test_count_arbitrary_pattern_succeeds_or_raises_input_error(index, pattern):
    try:
        frequency = mwedist.count(pattern, index, patterns=True).frequency[0]
        assert len(mwedist.examples(pattern, index, patterns=True, limit=0)) <= frequency
    except InputError as error:
        assert "pattern" in str(error) or "with words" in str(error)


def test_count_without_patterns_treats_operators_as_punctuation(index):
    assert list(mwedist.count(["up * mind", "(make|up) the"], index).df_phrase) == [0, 1]


def test_count_pattern_in_lemma_index_matches_inflections(build_index):
    index = build_index(TEXTS, lemmas="en")
    assert mwedist.count("make up one's mind", index, patterns=True).df_phrase[0] == 2
    lines = mwedist.examples("give someone the slip", index, patterns=True)
    assert list(lines.match) == ["gave John the slip"]


@pytest.mark.parametrize(
    "pattern", ["his|her", "(a|*)", "(a|b|c|d) " * 7, "(a|b|c|d) " * 6 + "e " * 30, "* " * 11]
)
def test_count_malformed_or_oversized_pattern_raises_input_error(index, pattern):
    with pytest.raises(InputError, match="the pattern") as raised:
        mwedist.count(pattern, index, patterns=True)
    assert raised.value.value.split() == pattern.split()


def matches_slots(slots, text):
    return bool(re.search(f" {' '.join(slots).replace('*', r'\w+')} ", text))


def count_outermost_matches(slots, text):
    alternatives = [slot.strip("()").replace("*", r"\w+").split("|") for slot in slots]
    regexes = [re.compile(f"(?=( {' '.join(words)} ))") for words in product(*alternatives)]
    spans = {match.span(1) for regex in regexes for match in regex.finditer(text)}
    enclosing_counts = [
        sum(outer_start <= start and stop <= outer_stop for outer_start, outer_stop in spans)
        for start, stop in spans
    ]
    return enclosing_counts.count(1)  # every span encloses itself


def test_score_random_patterns_equal_regex_counts(build_index, random_texts, tiny_shards, route):
    texts = random_texts(200)
    index, normalized_texts = build_index(texts), Oracle(texts).texts
    slot_strategy = st.sampled_from(
        ["w0", "w1", "w2", "*", "(w0|w3)", "(w1|w2 w0|nothing)", "(w0|w0 w0)"]
    )

    @settings(max_examples=40)
    @given(st.lists(slot_strategy, min_size=2, max_size=4))
    def check_pattern(slots):
        row = mwedist.score([" ".join(slots)], index, patterns=True, given="w4").iloc[0]
        matching_texts = [text for text in normalized_texts if matches_slots(slots, text)]
        assert row.df_phrase == len(matching_texts)
        assert row.frequency == sum(
            count_outermost_matches(slots, text) for text in normalized_texts
        )
        assert row.df_words == sum(
            all(matches_slots([slot], text) for slot in slots) for text in normalized_texts
        )
        assert row.df_phrase_given == sum(" w4 " in text for text in matching_texts)

    check_pattern()
