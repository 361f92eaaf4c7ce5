import random

import numpy as np
import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError


@pytest.fixture(scope="module")
def demo_expressions(demo_index):
    return mwedist.discover(demo_index)


@pytest.fixture(scope="module")
def recent_paragraphs(demo_index):
    """About 50,000 words of speeches."""
    (shard,) = demo_index.where("year>=2010").where("year<2017").shards
    texts = shard.get_document_texts(np.arange(shard.document_count)).to_pylist()
    return [" ".join(text.split()) for text in texts]


def test_discover_real_corpus_ranks_complete_expressions_first(demo_expressions):
    table = demo_expressions
    assert {"Soviet Union", "Great Britain"} <= set(table.phrase[:100])
    assert {"red tape", "health care", "give up"} <= set(table.phrase[table.selected])
    non_expressions = ["I am", "the room", "of the", "District of", "of Representatives", "we have"]
    assert not table.selected[table.phrase.isin(non_expressions)].any()
    assert not table.phrase[:2000].isin(non_expressions).any()
    kinds = table.set_index("phrase").kind
    assert list(kinds[["Soviet Union", "District of Columbia"]]) == ["name", "name"]
    assert list(kinds[["cold war", "I am"]]) == ["phrase", "phrase"]


def test_discover_kind_or_containing_filters_rows_without_changing_them(
    demo_index, demo_expressions
):
    names = mwedist.discover(demo_index, kind="Names", top=50)
    expected_names = demo_expressions[demo_expressions.kind == "name"][:50]
    pd.testing.assert_frame_equal(names, expected_names.reset_index(drop=True))
    tax_rows = mwedist.discover(demo_index, containing="Tax")
    assert {"income tax", "internal taxes", "tax cuts"} <= set(tax_rows.phrase)
    assert tax_rows.phrase.str.contains(r"(?i)\btax(?:es|ed|ing)?\b").all()
    expected_scores = demo_expressions.score[demo_expressions.phrase.isin(tax_rows.phrase)]
    assert list(tax_rows.score) == list(expected_scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "idiom"}, 'unknown kind "idiom". Use name, phrase, compound'),
        ({"kind": "phrasal-verb"}, "has no parse"),
        ({"given": "no such words"}, "no document holds"),
    ],
)
def test_discover_unsatisfiable_options_raises_with_cause(names_index, options, message):
    with pytest.raises(InputError, match=message):
        mwedist.discover(names_index, **options)


def test_discover_containing_without_words_raises(names_index):
    with pytest.raises(InputError) as error:
        mwedist.discover(names_index, containing="?")
    assert (error.value.parameter, error.value.value) == ("containing", "?")


def test_discover_reordered_or_merged_documents_keeps_ranking(
    build_index, recent_paragraphs, request
):
    def rank_expressions(texts):
        return mwedist.discover(build_index(texts))[["phrase", "kind", "score", "frequency"]]

    baseline = rank_expressions(recent_paragraphs)
    single_document = rank_expressions(["\n\n".join(recent_paragraphs)])
    request.getfixturevalue("tiny_shards")
    shuffled_paragraphs = random.Random(0).sample(recent_paragraphs, len(recent_paragraphs))
    pd.testing.assert_frame_equal(rank_expressions(shuffled_paragraphs), baseline)
    selected_phrases = set(baseline.phrase[baseline.score > 0])
    assert {"health care", "middle class", "minimum wage"} <= selected_phrases
    joined = baseline.merge(single_document, on="phrase")
    assert len(joined) == len(baseline)
    assert ((joined.score_x > 0) == (joined.score_y > 0)).mean() > 0.99


def test_discover_boilerplate_is_not_selected(build_index, recent_paragraphs):
    texts = [
        f"{text}\nEnlarge this image toggle caption\n{text[:40]}\nHide Caption\n{text[-40:]}"
        for text in recent_paragraphs[::2]
    ] + recent_paragraphs[1::2]
    table = mwedist.discover(build_index(texts))
    assert not table.selected[table.phrase.str.contains("toggle|Enlarge|Hide Caption")].any()


def test_discover_given_or_against_ranks_distinctive_phrases_first(build_index):
    rng = random.Random(0)

    def generate_texts(phrase, topic):
        return [f"{topic}, x{rng.randrange(999)} {phrase} y{rng.randrange(999)}" for _ in range(30)]

    shared_texts = generate_texts("red tape", "sport") * 2 + generate_texts("red tape", "law") * 6
    index = build_index(generate_texts("penalty kick", "sport") + shared_texts)
    assert list(mwedist.discover(index, min_documents=20, given="law").phrase) == ["red tape"]
    top_row = mwedist.discover(index, min_documents=20, given="sport", contexts=True).iloc[0]
    assert (top_row.phrase, top_row.df_phrase_given, top_row.frequency) == ("penalty kick", 30, 30)
    contrasted = mwedist.discover(index, min_documents=20, against=build_index(shared_texts))
    assert contrasted[["phrase", "df_against"]].to_numpy().tolist() == [
        ["penalty kick", 0],
        ["red tape", 240],
    ]
