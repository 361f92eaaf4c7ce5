import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from hitcount.tokenizer.tokens import tokenize_texts

EDGE_CASE_CHARACTERS = "abAB19 \n\r\t.,'’-_&ßİéΣς½™ﬁ´\u0301\u00ad\u00a0नमस्ते中文かカｶﾞ한😀"


def extract_words(text):
    tokens = tokenize_texts([text])
    return tokens.vocabulary.take(tokens.to_phrases().values).to_pylist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Barack Obama’s", ["barack", "obama", "s"]),
        ("l'Union européenne", ["l", "union", "européenne"]),
        (unicodedata.normalize("NFD", "Café"), ["café"]),
        ("Straße STRASSE", ["strasse", "strasse"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("我爱NLP课", ["我", "爱", "nlp", "课"]),
        ("snake_case well-known", ["snake", "case", "well", "known"]),
        ("ﬁne ½ ＡＢＣ", ["fine", "1", "2", "abc"]),
        ("hy\u00adphen", ["hyphen"]),
        ("… !? ❤️", []),
    ],
)
def test_tokenize_texts_sample_text_gives_expected_words(text, expected):
    assert extract_words(text) == expected


@given(st.text(EDGE_CASE_CHARACTERS, max_size=30))
def test_tokenize_texts_edge_case_characters_match_oracle(text):
    assert extract_words(text) == oracle.tokenize_text(text)


@given(st.lists(st.text(EDGE_CASE_CHARACTERS, max_size=20) | st.text(max_size=20), max_size=5))
def test_tokenize_texts_any_text_round_trips(texts):
    tokens = tokenize_texts(texts)
    assert tokens.get_span_texts(tokens.starts[:-1], tokens.starts[1:]).to_pylist() == texts
