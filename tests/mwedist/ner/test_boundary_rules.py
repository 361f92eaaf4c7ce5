import random

import numpy as np
import pytest

import mwedist
from hitcount.readers import Document
from mwedist.ner import boundary_rules
from mwedist.ner.sentences import build_sentence_batch

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
GIVEN_NAMES = ["Tim", "Jane", "Omar", "Nat"]
SURNAMES = [f"{first}{last}" for first in "BCDFGHKL" for last in ("ook", "ane", "ill", "ord")]
FILLER = ["we", "saw", "that", "it", "was", "on", "the", "of", "for", "then", "came", "left"]


@pytest.fixture(scope="module")
def news_index(build_index):
    """An index in which given names precede many surnames, and follow titles such as "CEO"."""
    rng = random.Random(0)
    phrases = [f"{given_name} {surname}" for given_name in GIVEN_NAMES for surname in SURNAMES]
    phrases += [
        f"{title} {given_name} {rng.choice(SURNAMES)}"
        for title in ("CEO", "vice president", "mayor", "king")
        for given_name in GIVEN_NAMES * 2
    ]
    phrases += [f"White House {weekday}" for weekday in WEEKDAYS]
    phrases += 8 * [
        *("Microsoft", "Apple", "London", "iPhone", "on eBay", "Ash Wednesday", "night"),
        *("Joan of Arc", "Catherine of London", "hospital", "college", "CEO"),
    ]
    return build_index(
        [
            " ".join(["So", *rng.sample(FILLER, 3), phrase, *rng.sample(FILLER, 3)])
            for phrase in phrases
        ]
    )


def build_sentence(index, text):
    return build_sentence_batch(index, [Document("", f"So we saw {text} then", True)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tuesday Microsoft", ["Tuesday"]),
        ("White House Tuesday", ["Tuesday"]),  # as frequent as with any other day
        ("March Microsoft", ["March"]),
        ("January Tim Cook", ["January"]),
        ("Fri Sept 17", ["Fri", "Sept"]),
        ("Ash Wednesday", []),
        ("Saturday Night", []),
        ("Jane May", []),
        ("June Cook", []),
    ],
)
def test_find_date_boundaries_returns_days_and_months_outside_names(news_index, text, expected):
    sentences = build_sentence(news_index, text)
    dates, _ = boundary_rules.find_date_boundaries(sentences)
    assert sentences.get_token_texts(dates) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Apple CEO Tim Cook", ["CEO"]),
        ("Qwertix CEO Zyx Wvut", ["CEO"]),
        ("Microsoft Vice President Jane Hill", ["Vice", "President"]),
        ("King Omar", []),
        ("Nat King Cook", []),
        ("Apple College Tim Cook", []),  # no given name follows "college" in the corpus
        ("London King Zyx Hospital", []),
    ],
)
def test_find_title_boundaries_returns_nouns_that_precede_given_names(news_index, text, expected):
    sentences = build_sentence(news_index, text)
    titles, _ = boundary_rules.find_title_boundaries(sentences)
    assert sentences.get_token_texts(titles) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("iPhone on eBay", ["on"]),
        ("Joan of Arc", []),
        ("Catherine of Qwertonia", []),
        ("College on London", []),
        ("Zyx upon Wvut", []),  # none of these words is in the corpus
    ],
)
def test_find_links_between_names_excludes_links_typical_of_names(news_index, text, expected):
    sentences = build_sentence(news_index, text)
    connectors = np.flatnonzero(sentences.is_connector)
    links = boundary_rules.find_links_between_names(sentences, connectors)
    assert sentences.get_token_texts(links) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Apple CEO Tim Cook left.", ["Apple", "Tim Cook"]),
        ("On Tuesday Microsoft left.", ["Microsoft"]),
        ("We saw an iPhone on eBay then.", ["iPhone", "eBay"]),
    ],
)
def test_names_adjacent_to_boundary_are_returned_separately(news_index, text, expected):
    assert list(mwedist.names([text], news_index).name) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Mayor of London Omar Ford", "Omar Ford"), ("Ash Wednesday Microsoft", "Microsoft")],
)
def test_names_after_office_or_named_day_start_new_name(news_index, text, expected):
    assert mwedist.names([f"We saw the {text} then."], news_index).name.iloc[-1] == expected
