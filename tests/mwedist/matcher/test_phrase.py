"""`mark` with exact matching."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mwedist

PHRASES = ["New York", "New York Times", "St. Louis", "I don", "one's mind", "red"]
PHRASES += ["Union européenne", "Johnson & Johnson", "3.5 percent", "a 1", "C++ developer"]
PHRASES += ["grosse_strasse", "北京大学", "人民日报", "well-known fact", "capital gains"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The NEW YORK Times, in New\nYork.", "The NEW_YORK_Times, in New_York."),
        ("something new. York is red", "something new. York is red"),
        ("new\n\nyork", "new\n\nyork"),
        ("In St. Louis I don't", "In St._Louis I don't"),
        ("make up one’s mind", "make up one’s_mind"),
        ("anti-New York", "anti-New_York"),
        ("", ""),
        ("l'Union européenne, New York's", "l'Union_européenne, New_York's"),
        ("St Louis; New-York; New, York", "St_Louis; New-York; New, York"),
        ("Johnson. Johnson, Johnson & Johnson", "Johnson. Johnson, Johnson_&_Johnson"),
        ("3-5 percent, 3.5 percent, 13.3.5 percent", "3-5 percent, 3.5_percent, 13.3.5 percent"),
        ("a ½ cup or a 1", "a ½ cup or a_1"),
        ("C# developer, C++ developer", "C# developer, C++_developer"),
        ("Große Straße", "Große_Straße"),
        ("https://a.org/New York me@New York", "https://a.org/New York me@New York"),
        ("see a.org/New York or www.a.b/c New York", "see a.org/New York or www.a.b/c New_York"),
        ("我在北京大学人民日报。", "我在 北京大学 人民日报。"),
        ("a well-\nknown fact, a well known fact", "a well-known_fact, a well_known_fact"),
        ("capi-\ntal gains, capital, capi-\ntal", "capi-tal_gains, capital, capi-\ntal"),
    ],
)
def test_mark_exact_joins_only_valid_matches(text, expected):
    assert list(mwedist.mark(iter([text]), PHRASES).text) == [expected]


FRAGMENTS = [
    *PHRASES,
    *" \n\r\t-'’.,/@+²½ßİ\u00ad\u0301",
    " ",
    " ",
    "-\n",
    "capi",
    "tal",
    "http://",
]


@given(
    st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join), min_size=1, max_size=9)
)
def test_mark_exact_changes_only_whitespace(texts):
    frame = pd.DataFrame({"text": texts})
    marked_texts = mwedist.mark(frame, PHRASES, joiner="\u2003").text
    assert list(map(remove_whitespace, marked_texts)) == list(map(remove_whitespace, texts))
    spans = mwedist.mark(frame, PHRASES, spans=True)
    expected = [texts[int(span.doc)][span.start : span.end] for span in spans.itertuples()]
    assert list(spans.text) == expected


def remove_whitespace(text):
    return "".join(text.split())


def test_mark_joiner_and_lower_apply_only_to_expressions():
    result = mwedist.mark("The Große Straße", PHRASES, joiner="\\1", lower=True)
    assert result.text[0] == "The große\\1straße"


def test_mark_blank_selected_cell_is_skipped_unless_top_is_given():
    phrases = pd.DataFrame({"phrase": ["cut the", "red tape"], "selected": ["", "yes"]})
    assert mwedist.mark("cut the red tape", phrases).text[0] == "cut the red_tape"
    assert mwedist.mark("cut the red tape", phrases, top=2).text[0] == "cut_the red_tape"


def test_mark_directory_uses_relative_names_and_skips_lexicon_and_output(working_directory):
    for year in ("2019", "2020"):
        (working_directory / year).mkdir()
        (working_directory / year / "a.txt").write_text("red tape")
    (working_directory / "list.txt").write_text("red tape")
    for _ in range(2):  # in the second run, out.txt exists
        result = mwedist.mark(working_directory, "list.txt", out="out.txt")
        assert list(result.doc) == ["2019/a.txt", "2020/a.txt"]


def test_mark_spans_are_offsets_into_original_text():
    spans = mwedist.mark(["none", "😀 ½ café: New  York!"], PHRASES, spans=True)
    assert spans.to_numpy().tolist() == [["1", 10, 19, "New  York", "New York"]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"score": [0.2, 0.9]}, "red tape_measure"),
        ({"med_smoothed": [0.2, 0.9]}, "red_tape measure"),
        ({"score": [0.2, 0.9], "selected": ["true", "false"]}, "red_tape measure"),
    ],
)
def test_mark_overlap_selects_better_score(columns, expected):
    phrases = pd.DataFrame({"phrase": ["red tape", "tape measure"], **columns})
    assert mwedist.mark(["red tape measure"], phrases).text[0] == expected


def test_mark_cli_prints_marked_documents(run_cli, write_jsonl, tmp_path):
    (tmp_path / "list.txt").write_text("red tape")
    corpus_path = write_jsonl(["Red tape.", "...", "red\ntape"])
    process = run_cli("mark", corpus_path, "--phrases", tmp_path / "list.txt")
    assert process.stdout == "Red_tape.\n...\nred\ntape\n"


def test_mark_url_followed_by_katakana_matches_katakana():
    spans = mwedist.mark(["www.example.com/コーヒー"], ["コーヒー"], spans=True)
    assert list(spans.text) == ["コーヒー"]
