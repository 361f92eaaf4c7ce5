"""The scan, against a brute-force search of every position."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitcount.arrays import RaggedArray
from hitcount.search import PhraseTrie, find_occurrences, scan
from hitcount.tokenizer.tokens import UNKNOWN_ID, WILDCARD_ID, tokenize_texts

VOCABULARY = tokenize_texts(["a b c absent"]).vocabulary  # ids 1 to 4, after the break
TEXT = st.lists(st.sampled_from(["a", "b", "c", "other", "\n\n"]), max_size=15).map(" ".join)
PHRASE = st.lists(st.sampled_from([1, 2, 3, 4, WILDCARD_ID]), min_size=1, max_size=4).map(tuple)


def build_scan_arguments(texts, phrases):
    tokens = tokenize_texts(texts)
    ids_by_word = {word: word_id for word_id, word in enumerate(tokens.vocabulary.to_pylist())}
    word_ids = np.array([ids_by_word.get(word, UNKNOWN_ID) for word in VOCABULARY.to_pylist()])
    return tokens, PhraseTrie(VOCABULARY, RaggedArray.from_rows(phrases)), word_ids


def matches_phrase(words, phrase):
    return len(words) == len(phrase) and all(
        word and (word_id == WILDCARD_ID or VOCABULARY[word_id].as_py() == word)
        for word, word_id in zip(words, phrase, strict=True)
    )


@pytest.mark.parametrize("chunk_size", [3, 1000])
@given(st.lists(TEXT, min_size=1, max_size=4), st.lists(PHRASE, max_size=8, unique=True))
def test_scan_random_texts_equals_brute_force(chunk_size, texts, phrases):
    tokens, trie, word_ids = build_scan_arguments(texts, phrases)
    words = tokens.vocabulary.take(tokens.word_ids).to_pylist()
    expected = [
        (position, phrase_id)
        for position in range(len(words))
        for phrase_id, phrase in enumerate(phrases)
        if matches_phrase(words[position : position + len(phrase)], phrase)
    ]
    multiword_ids = np.flatnonzero([len(phrase) > 1 for phrase in phrases])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "SCAN_CHUNK_SIZE", chunk_size)
        occurrences = find_occurrences(tokens, trie, word_ids)
        document_counts, occurrence_counts, postings = scan.count_by_scan(
            tokens,
            trie,
            word_ids,
            trie.phrase_nodes[multiword_ids],
            needs_postings=np.ones(len(multiword_ids), bool),
        )
    assert sorted(zip(occurrences.positions, occurrences.phrase_ids, strict=True)) == expected
    for row, multiword_id in enumerate(multiword_ids):
        expected_documents = [
            tokens.find_text_indices(position)
            for position, phrase_id in expected
            if phrase_id == multiword_id
        ]
        assert occurrence_counts[row] == len(expected_documents)
        assert document_counts[row] == len(set(expected_documents))
        assert list(postings.get_row(row)) == sorted(set(expected_documents))


def test_find_occurrences_with_sample_rates_returns_that_fraction():
    arguments = build_scan_arguments(["a " * 2_500_000], [[1], [1, 1]])
    occurrences = find_occurrences(*arguments, sample_rates=np.array([0.01, 1]))
    assert 24_000 < np.sum(occurrences.phrase_ids == 0) < 26_000
    assert np.sum(occurrences.phrase_ids == 1) == 2_499_999


def test_find_occurrences_every_phrase_at_every_position_returns_all():
    phrases = [[1] * length for length in range(1, 41)]
    phrases += [[WILDCARD_ID, 1, WILDCARD_ID, WILDCARD_ID], [1, WILDCARD_ID, 1]]
    occurrences = find_occurrences(*build_scan_arguments(["a " * 5000], phrases))
    assert list(np.bincount(occurrences.phrase_ids)) == [5001 - len(phrase) for phrase in phrases]
