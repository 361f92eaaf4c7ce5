"""`mark` with inflection, slots and gaps, in plain text and in a parse."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError

PHRASES = ["make up one's mind", "give up", "take a decision", "pull strings", "on the go", "go on"]
PHRASES += ["give someone the slip", "red tape", "at that", "in turn", "more haste, less speed"]
PHRASES += ["hedge your bets", "beside oneself", "AC/DC", "cold (hard) cash", "break one's heart"]
BRACKET_DELETION_TABLE = str.maketrans("", "", "⟦⟧⟪⟫")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She made up her mind.", "She made_up_her_mind."),
        ("He gave it up. They gave the plan up.", "He ⟦gave ⟪it⟫ up⟧. They ⟦gave ⟪the plan⟫ up⟧."),
        ("took a decision, took a quick decision", "took_a_decision, ⟦took a ⟪quick⟫ decision⟧"),
        ("She pulled a few strings", "She ⟦pulled ⟪a few⟫ strings⟧"),
        ("They gave John the slip", "They ⟦gave ⟪John⟫ the slip⟧"),
        ("It broke Mary's heart", "It ⟦broke ⟪Mary's⟫ heart⟧"),
        ("He hedged his bets, beside himself", "He hedged_his_bets, beside_himself"),
        ("cold cash, cold hard cash", "cold_cash, cold_hard_cash"),
        ("More haste, less speed", "More_haste,_less_speed"),
        ("gave the red tape up", "⟦gave ⟪the red_tape⟫ up⟧"),
        *(
            (unchanged, unchanged)
            for unchanged in (
                "He went to Paris on Monday",
                "red sticky tape",
                "He gave. Up it went",
                "gave it, up",
                "at that time",
                "in turning",
                "broke the heart",
                "AC or DC",
                "see a.org/give-up",
                "",
            )
        ),
    ],
)
def test_mark_lemmas_matches_inflections_slots_and_short_gaps(text, expected):
    assert list(mwedist.mark(iter([text]), PHRASES, lemmas="en").text) == [expected]


def test_mark_patterns_matches_slots_but_not_inflections():
    texts = ["break your heart", "broke your heart", "bake a pie", "give it up"]
    result = mwedist.mark(
        texts, ["break one's heart", "bak* a (pie|cake)", "give up"], patterns=True
    )
    assert list(result.text) == ["break_your_heart", "broke your heart", "bake_a_pie", "give it up"]


def test_mark_spans_reports_parts_and_dictionary_form(tmp_path):
    spans = mwedist.mark(
        ["😀 He gave  it up."], PHRASES, lemmas="en", spans=True, out=tmp_path / "a.csv"
    )
    assert spans.to_dict("records") == [
        {
            "doc": "0",
            "start": 5,
            "end": 16,
            "text": "gave  it up",
            "phrase": "give up",
            "parts": [[5, 9], [14, 16]],
        }
    ]
    assert '"[[5, 9], [14, 16]]"' in (tmp_path / "a.csv").read_text()


FRAGMENTS = ["gave", "it", "up", "took", "a", "the", "decision", "her", "mind", "made"]
FRAGMENTS += ["½", "北", "ca-\nsh", *"\n.,-'\u00ad"]


@given(
    st.lists(
        st.lists(st.sampled_from(FRAGMENTS), max_size=14).map(" ".join), min_size=1, max_size=6
    )
)
def test_mark_lemmas_changes_only_brackets_and_whitespace(texts):
    result = mwedist.mark(pd.DataFrame({"text": texts}), PHRASES, lemmas="en", joiner=" ")
    actual = ["".join(text.split()) for text in result.text.str.translate(BRACKET_DELETION_TABLE)]
    assert actual == ["".join(text.split()) for text in texts]


def test_mark_repeated_word_covers_entire_text():
    spans = mwedist.mark(["ha " * 6000], ["ha " * 6], lemmas="en", spans=True)
    assert len(spans) == 1000


EXPECTED_BY_TREE = {
    "the//DET/2/det strings/string/NOUN/0/root he//PRON/4/nsubj pulled/pull/VERB/2/acl:relcl": "the ⟦strings ⟪he⟫ pulled⟧",
    "His/his/PRON/2/nmod:poss mind//NOUN/4/nsubj:pass is/be/AUX/4/aux:pass made/make/VERB/0/root up//ADP/4/compound:prt": "⟦His mind ⟪is⟫ made up⟧",
    "strings/string/NOUN/2/nsubj pull//VERB/0/root": "strings pull",
    "go//VERB/0/root home//NOUN/1/obl on//ADP/4/case Monday//PROPN/1/obl": "go home on Monday",
    "they//PRON/2/nsubj go//VERB/0/root on//ADP/2/compound:prt": "they go_on",
    "at//ADP/3/case that//DET/3/det time//NOUN/0/root": "at that time",
    "the//DET/2/det tape//NOUN/4/nsubj is/be/AUX/4/cop red//ADJ/0/root": "the tape is red",
    "gave/give/VERB/_/_ up//ADP/_/_": "gave_up",
}


def test_mark_treebank_matches_same_construction_in_any_order(write_treebank, build_index):
    path = write_treebank(EXPECTED_BY_TREE)
    assert list(mwedist.mark(path, PHRASES, lemmas="en").text) == list(EXPECTED_BY_TREE.values())
    stored_parse_spans = mwedist.mark(phrases=PHRASES, index=build_index(path), spans=True)
    assert list(stored_parse_spans.text) == ["strings he pulled", "His mind is made up", "go on"]


def test_mark_parser_matches_separable_verb_split_and_attached(locate_spacy_model):
    texts = ["Er stellte den Plan\nin Frage.", "", "Er gab schließlich auf. Er hat aufgegeben."]
    result = mwedist.mark(
        texts, ["in Frage stellen", "aufgeben"], parser=locate_spacy_model("de_core_news_sm")
    )
    assert list(result.text) == [
        "Er ⟦stellte ⟪den Plan⟫\nin Frage⟧.",
        "",
        "Er ⟦gab ⟪schließlich⟫ auf⟧. Er hat ⟦aufgegeben⟧.",
    ]


def test_mark_accepts_verbs_and_discover_tables_as_lexicons(tmp_path):
    verbs_row = {
        "verb": "take",
        "preposition": "into",
        "noun": "account",
        "form": "take into account",
    }
    pd.DataFrame([verbs_row]).to_csv(tmp_path / "verbs.csv", index=False)
    result = mwedist.mark("took it into account", tmp_path / "verbs.csv", lemmas="en")
    assert result.text[0] == "⟦took ⟪it⟫ into account⟧"

    discover_table = pd.DataFrame(
        {"phrase": ["White House", "red herring"], "kind": ["name", "compound"]}
    )
    result = mwedist.mark("white houses, red herrings", discover_table, lemmas="en")
    assert result.text[0] == "white houses, red_herrings"


@pytest.mark.parametrize(
    ("options", "expected_parameter"),
    [
        ({"texts": "a b"}, "phrases"),
        ({"texts": "a b", "phrases": PHRASES, "model": "m.json"}, "model"),
    ],
)
def test_mark_without_required_parse_reports_parameter(options, expected_parameter):
    with pytest.raises(InputError, match="needs a parse") as raised:
        mwedist.mark(**options)
    assert raised.value.parameter == expected_parameter


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"phrases": PHRASES}, "name the text"),
        ({"texts": "a b", "phrases": PHRASES, "out": "a.cupt"}, "from a treebank"),
        ({"texts": "a b", "phrases": PHRASES, "lemmas": "English!"}, "unknown language"),
    ],
)
def test_mark_invalid_options_raise_and_write_nothing(working_directory, options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        mwedist.mark(**options)
    assert not list(working_directory.glob("*.cupt"))
