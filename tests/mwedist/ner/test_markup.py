from collections import defaultdict

import pytest

from hitcount.readers import Document
from mwedist.ner.markup import read_sentences_without_markup


def read_sentence_texts(index, *texts):
    """Return each sentence as its tokens joined by spaces."""
    batch = read_sentences_without_markup(index, [Document("", text, True) for text in texts], "en")
    tokens_by_sentence = defaultdict(list)
    for sentence_id, document_id, (start, end) in zip(
        batch.sentence_ids, batch.document_ids, batch.offsets, strict=True
    ):
        tokens_by_sentence[sentence_id].append(texts[document_id][start:end])
    return [" ".join(tokens) for tokens in tokens_by_sentence.values()]


@pytest.mark.parametrize(
    "markup",
    [
        "https://t.co/AbC123xY",
        "HTTP://EXAMPLE.COM/A?b=C#D",
        "www.Example.com",
        "bit.ly/9duvYG",
        "Tim.Cook+x@Example.co.uk",
        "@Queen_UK",
        "#AppleEvent",
        "#2024Élysée",
        "RT @Queen_UK",
        "RT: @a @b #c",
        "&lt;",
    ],
)
def test_read_sentences_markup_is_removed_and_ends_sentence(names_index, markup):
    texts = ["No signs", f"see France {markup} Germany", "None here"]
    expected = ["No signs", "see France", "Germany", "None here"]
    assert read_sentence_texts(names_index, *texts) == expected


def test_read_sentences_word_attached_to_url_is_retained(names_index):
    assert read_sentence_texts(names_index, "France:http://t.co/X") == ["France :"]


@pytest.mark.parametrize("text", ["RT see France", "see France RT", "RT see France #x"])
def test_read_sentences_rt_at_either_end_is_removed(names_index, text):
    assert read_sentence_texts(names_index, text) == ["see France"]


def test_read_sentences_prose_resembling_markup_is_retained(names_index):
    actual = read_sentence_texts(names_index, "Amazon.com told RT that C# is #1 on AC/DC")
    assert actual == ["Amazon.com told RT that C# is # 1 on AC / DC"]
