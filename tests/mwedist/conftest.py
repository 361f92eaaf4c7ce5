import random

import pytest

NAMES = [
    "Gone with the Wind",
    "Procter and Gamble",
    "Apollo 13",
    "Apollo 11",
    "Yahoo!",
    "John Adams",
    "John Quincy Adams",
    "Abraham Lincoln",
    "Obama",
    "France",
    "Germany",
    "New York",
    "Bank of England",
]
FILLER = [
    "people",
    "said",
    "that",
    "it",
    "was",
    "with",
    "the",
    "help",
    "of",
    "a",
    "president",
    "and",
    "we",
    "had",
    "gone",
    "to",
    "see",
    "wind",
    "in",
    "13",
    "towns",
    "before",
    "they",
    "wrote",
    "about",
    "money",
    "or",
    "work",
]


@pytest.fixture(scope="session")
def names_index(build_index):
    """An index in which a few names occur in varying contexts."""
    rng = random.Random(0)

    def make_sentence(name):
        left, right = (" ".join(rng.sample(FILLER, 4)) for _ in range(2))
        return f"{left.capitalize()} {name} {right}."

    texts = [make_sentence(name) for name in NAMES for _ in range(30)]
    texts += [
        f"{make_sentence('France')} {make_sentence('Germany')} One and all." for _ in range(60)
    ]
    texts += [
        make_sentence(name) for name in ("France and Germany", "President Obama") for _ in range(3)
    ]
    return build_index(texts)
