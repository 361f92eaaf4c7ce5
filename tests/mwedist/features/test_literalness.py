import random

import mwedist
from mwedist.features import cooccurrence


def test_literalness_is_positive_only_if_phrase_shares_contexts_with_its_words(build_index):
    rng = random.Random(0)

    def generate_text(phrase, topic):
        topic_words = [f"{topic}{number}" for number in range(40)]
        return " ".join([*rng.choices(topic_words, k=8), phrase, *rng.choices(topic_words, k=8)])

    topics = {
        "olive": "food",
        "oil": "food",
        "olive oil": "food",
        "red": "craft",
        "tape": "craft",
        "red tape": "office",
    }
    index = build_index(
        [generate_text(phrase, topic) for phrase, topic in topics.items() for _ in range(20)]
    )
    literal, idiomatic = mwedist.score(["olive oil", "red tape"], index, contexts=True).literalness
    assert literal > 0 > idiomatic


def test_literalness_repeated_word_excludes_all_its_occurrences_in_phrase(build_index):
    rng = random.Random(0)
    topics = {"hand": "body", "hand in hand": "policy", "in": "place"}
    texts = [
        " ".join([*(f"{topic}{rng.randrange(40)}" for _ in range(8)), phrase])
        for phrase, topic in topics.items()
        for _ in range(40)
    ]
    assert mwedist.score(["hand in hand"], build_index(texts), contexts=True).literalness[0] < 0


def test_literalness_dense_and_sparse_counts_give_equal_scores(
    build_index, random_texts, monkeypatch
):
    index, phrases = build_index(random_texts(600)), ["w0 w1", "w9 w20", "w7 w0", "w8"]
    monkeypatch.setattr(cooccurrence, "_DENSE_ROW_THRESHOLD", 0)
    dense_scores = mwedist.score(phrases, index, contexts=True).literalness
    monkeypatch.setattr(cooccurrence, "_DENSE_ROW_THRESHOLD", 10**9)
    sparse_scores = mwedist.score(phrases, index, contexts=True).literalness
    assert dense_scores.equals(sparse_scores)
    assert dense_scores.count() >= 2
