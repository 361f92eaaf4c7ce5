import pytest

import mwedist
from mwedist.api.names import METHODS
from mwedist.ner.mwe_plus_plus import MinConditionalMed, fit_confidence_classifier


def find_names(text, index, **options):
    """Return the names in `text`, after checking them against their offsets."""
    table = mwedist.names([text], index, **options)
    slices = [text[start:end] for start, end in zip(table.start, table.end, strict=True)]
    assert slices == list(table.name)
    return slices


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We saw Gone with the Wind again.", ["Gone with the Wind"]),
        ("They wrote about Procter and Gamble today.", ["Procter and Gamble"]),
        ("People said that Apollo 13 was late.", ["Apollo 13"]),
        ("It was hard for France and Germany to work.", ["France", "Germany"]),
        ("They saw France. Germany was next.", ["France", "Germany"]),
        ("We heard Obama’s words, and I'm glad.", ["Obama"]),
        ("PEOPLE WROTE ABOUT FRANCE IN 13 TOWNS.", ["FRANCE"]),
        ("", []),
        ("nothing here ...", []),
    ],
)
def test_names_attested_in_corpus_have_exact_boundaries(names_index, method, text, expected):
    assert find_names(text, names_index, method=method) == expected


def test_names_unseen_name_is_recognized_by_shape(demo_index):
    text = "She studied at the University of Qwertonia last year."
    assert find_names(text, demo_index) == ["University of Qwertonia"]


def test_names_offsets_in_long_file_refer_to_original_text(names_index, tmp_path):
    text = (
        "😀 cafe\u0301 ½ …\r\n\r\n  We went to New\r\nYork.\r\n"
        + "It was in the wind. " * 30_000
        + "We saw France."
    )
    (tmp_path / "a.txt").write_bytes(text.encode())
    rows = mwedist.names(tmp_path / "a.txt", names_index)[["doc", "start", "end"]].to_numpy()
    actual = [(document_name, text[start:end]) for document_name, start, end in rows]
    assert actual == [("a.txt", "New\r\nYork"), ("a.txt", "France")]


@pytest.mark.parametrize("method", METHODS)
def test_names_in_tweet_exclude_markup(names_index, method):
    text = "RT @John_Adams: we saw New York https://t.co/AbC12 #France and wrote to Obama@Bank.org"
    assert find_names(text, names_index, method=method) == ["New York"]


@pytest.mark.parametrize("method", METHODS)
def test_names_lowercase_document_is_truecased(names_index, method, caplog):
    caplog.set_level("INFO")
    text = "we saw abraham lincoln in france. they wrote about the bank of england http://t.co/AB"
    expected = ["abraham lincoln", "france", "bank of england"]
    assert find_names(text, names_index, method=method) == expected
    assert "taken from the index: 1." in caplog.text


def test_names_short_document_with_one_capital_is_not_truecased(names_index):
    texts = ["We saw it. they wrote about france.", "they wrote about france."]
    table = mwedist.names(texts, names_index)
    assert table[["doc", "name"]].to_numpy().tolist() == [["1", "france"]]


@pytest.mark.parametrize("method", METHODS)
def test_names_uncased_index_warns_and_does_not_truecase(build_index, method, caplog):
    assert find_names("we saw new york", build_index(["we saw new york"]), method=method) == []
    assert "The index has no capitals" in caplog.text


def test_paper_method_strips_title_and_attaches_punctuation(names_index):
    text = "We saw President Obama at Yahoo! in town."
    assert find_names(text, names_index, method="paper") == ["Obama", "Yahoo!"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a Red of Tape", [2]),
        ("a Red, of Tape", [1]),
        ("a Red (of Tape", [1, 1]),
        ('a Red "of Tape', [1, 1]),
    ],
)
def test_paper_method_comma_lowers_confidence_and_unbalanced_bracket_splits_name(
    build_index, text, expected
):
    index = build_index(["red of tape"])
    table = mwedist.names([text], index, method="paper", known=["red of tape"])
    assert list(table.confidence) == expected


def test_paper_method_with_conditions_merges_by_minimum_med(build_index):
    index = build_index(["film: Catch me Now", "known name", *["now, me catch"] * 8])
    text, options = "we saw Catch me Now", {"method": "paper", "known": ["known name"]}
    assert find_names(text, index, **options) == ["Catch", "Now"]
    assert find_names(text, index, given_any=["film", "known"], **options) == ["Catch me Now"]


def test_fit_confidence_classifier_known_names_set_thresholds(build_index):
    index = build_index(["a b", *["c d", "d c"], *["e f", *["f e"] * 3]])  # MEDs of 0, 1 and 2
    known_names = ["a b", "c d", "e f", "unseen name", "a"]
    classifier = fit_confidence_classifier(index, MinConditionalMed(), known_names)
    assert (classifier.tau1, classifier.tau2) == pytest.approx((1, 1.8))
