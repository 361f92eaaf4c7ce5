import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from hitcount.readers import Document
from mwedist.ner.segmentation import segment_documents


def segment_texts(*texts):
    return segment_documents([Document("", text, True) for text in texts], "en")


def get_token_texts(*texts):
    tokens = segment_texts(*texts)
    spans = zip(tokens.document_ids, tokens.offsets, strict=True)
    return [texts[document_id][start:end] for document_id, (start, end) in spans]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. O'Neil's well-known AT&T deal.", "Mr.|O'Neil|'s|well-known|AT&T|deal|."),
        ("(3,000 men, at 9:30) left the U.S.", "(|3,000|men|,|at|9:30|)|left|the|U.S."),
        ("“Wait...” a ½ said", "“|Wait|.|.|.|”|a|½|said"),
        ("a-b-c-d-e-f-g-h-i-j-k", "a-b-c-d-e-f-g-h-i-|j-k"),
    ],
)
def test_segment_documents_groups_words_and_punctuation_into_tokens(text, expected):
    assert "|".join(get_token_texts(text)) == expected


def test_segment_documents_numbers_sentences_across_documents():
    tokens = segment_texts("We won. They lost.", "", "Fine")
    assert list(tokens.sentence_ids) == [0, 0, 0, 1, 1, 1, 2]
    assert list(tokens.document_ids) == [0, 0, 0, 0, 0, 0, 2]


@given(st.lists(st.text("aAs1 \n.,'-&é½北", max_size=25), max_size=3))
def test_segment_documents_any_text_preserves_characters_and_index_words(texts):
    token_texts = get_token_texts(*texts)
    assert "".join("".join(token_texts).split()) == "".join("".join(texts).split())
    actual_words = [word for text in token_texts for word in oracle.tokenize_text(text)]
    assert actual_words == oracle.tokenize_text(" ".join(texts))
