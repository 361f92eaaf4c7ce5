"""`variants`, on a parsed index and on an unparsed one."""

import pytest

import mwedist
from hitcount.errors import InputError

TREES = [
    "pulled/pull/VERB/0/root a//DET/4/det few//ADJ/4/amod strings/string/NOUN/1/obj",
    "the//DET/2/det strings/string/NOUN/0/root he//PRON/4/nsubj pulled/pull/VERB/2/acl:relcl",
    "Strings/string/NOUN/3/nsubj:pass were/be/AUX/3/aux:pass pulled/pull/VERB/0/root",
    "strings/string/NOUN/2/nsubj pull//VERB/0/root puppets/puppet/NOUN/2/obj",
    "pull//VERB/0/root on//ADP/3/case strings/string/NOUN/1/obl",
    "pull//VERB/0/root carts/cart/NOUN/1/obj and//CCONJ/4/cc cut//VERB/1/conj strings/string/NOUN/4/obj",
    "made/make/VERB/0/root up//ADP/1/compound:prt her//PRON/4/nmod:poss mind//NOUN/1/obj",
    "His/his/PRON/2/nmod:poss mind//NOUN/4/nsubj:pass is/be/AUX/4/aux:pass made/make/VERB/0/root up//ADP/4/compound:prt",
    "took/take/VERB/0/root full//ADJ/3/amod advantage//NOUN/1/obj of//ADP/6/case the//DET/6/det boy//NOUN/3/nmod",
]


@pytest.fixture(scope="module")
def parsed_index(build_index, write_treebank):
    return build_index(write_treebank(TREES))


def test_variants_with_parse_finds_same_construction_in_any_order(parsed_index):
    table = mwedist.variants("pull (the) strings", parsed_index, language="en")
    assert set(table.form) == {
        "pulled a few strings",
        "the strings he pulled",
        "Strings were pulled",
    }
    assert list(table.share) == [1 / 3] * 3


def test_variants_with_parse_reports_slot_fillers(parsed_index):
    table = mwedist.variants("make up one's mind", parsed_index, language="en")
    assert dict(zip(table.form, table.slot_1, strict=True)) == {
        "made up her mind": "her",
        "His mind is made up": "His",
    }
    table = mwedist.variants("take advantage of someone", parsed_index, language="en")
    assert table.slot_1[0] == "the boy"


@pytest.fixture(scope="module")
def unparsed_index(build_index):
    return build_index(
        [
            "She pulled a few strings. They pull strings, and Pull strings again.",
            "He pulled, and the strings broke. He pulled it. Strings broke.",
            "He pulls at all of the many strings.",
            "They gave John the slip, and broke Mary's heart.",
            "pull pull strings strings",
        ]
    )


def test_variants_without_parse_finds_inflections_across_short_gaps(unparsed_index):
    table = mwedist.variants("pull strings", unparsed_index, language="en")
    assert dict(zip(table.form, table.frequency, strict=True)) == {
        "pull strings": 3,
        "pull pull strings strings": 1,
        "pulled a few strings": 1,
    }
    assert table.example[2] == "She pulled a few strings."
    assert list(
        mwedist.variants("pull strings", unparsed_index, language="en", gap=0).frequency
    ) == [3]


@pytest.mark.parametrize(
    ("phrase", "expected"), [("give someone the slip", "John"), ("break someone's heart", "Mary's")]
)
def test_variants_without_parse_reports_slot_fillers(unparsed_index, phrase, expected):
    assert list(mwedist.variants(phrase, unparsed_index, language="en").slot_1) == [expected]


@pytest.mark.parametrize(
    "phrase", ["no such words", "someone pulls strings", "strings of something"]
)
def test_variants_edge_slot_or_no_match_returns_table(unparsed_index, parsed_index, phrase):
    for index in (unparsed_index, parsed_index):
        table = mwedist.variants(phrase, index, language="en")
        assert table.empty == (phrase != "someone pulls strings")


@pytest.mark.parametrize(
    ("phrase", "expected_value"),
    [
        ("someone", "someone"),
        ("...", "..."),
        ("word " * 17, "word " * 17),
        ("(a b|c) d", "(a b|c)"),
    ],
)
def test_variants_invalid_notation_raises(unparsed_index, phrase, expected_value):
    with pytest.raises(InputError) as raised:
        mwedist.variants(phrase, unparsed_index)
    assert (raised.value.parameter, raised.value.value) == ("phrase", expected_value)
