import pytest

import mwedist

IDIOMS = ["red tape", "bear in mind", "on the other hand", "sooner or later", "iron curtain"]
FIXED_AND_LITERAL = ["minimum wage", "Panama Canal", "Supreme Court", "per capita", "new law"]


def test_idiomaticity_idioms_rank_above_fixed_literal_phrases(demo_index):
    scores = mwedist.score(IDIOMS + FIXED_AND_LITERAL, demo_index, contexts=True).idiomaticity
    assert scores[: len(IDIOMS)].min() > scores[len(IDIOMS) :].max()


def test_idiomaticity_phrase_in_two_documents_is_not_top_ranked(demo_index):
    candidates = mwedist.discover(
        demo_index.where("year>=1945"), min_documents=2, kind="phrase", top=3000
    )
    scores = mwedist.score(candidates.phrase, demo_index, contexts=True)
    assert (scores.df_phrase == 2).sum() > 100
    assert scores.nlargest(30, "idiomaticity").df_phrase.min() > 2


def test_idiomaticity_unseen_form_is_scored_by_its_inflections(demo_index):
    phrases = ["paving the stones", "pave the way", "paved the way", "kick the bucket", "way"]
    scores = mwedist.score(phrases, demo_index, contexts=True)
    assert list(scores.idiomaticity.notna()) == [False, True, True, False, False]
    seen, unseen = mwedist.score(["cold war", "cold wars"], demo_index, contexts=True).itertuples()
    assert unseen.frequency == 0
    assert unseen.idiomaticity == seen.idiomaticity


def test_substitutability_equals_smoothed_fraction_of_variants(build_index):
    # With fewer than 30 other words, every word is a neighbor.
    texts = ["red tape"] * 12 + ["blue tape"] * 6 + ["red car"] * 8 + ["blue car"] * 5
    scores = mwedist.score(["red tape", "blue car"], build_index(texts), contexts=True)
    variant_count = (6 + 8) / 2
    expected = [(variant_count + 0.5) / (variant_count + frequency + 1) for frequency in (12, 5)]
    assert list(scores.substitutability) == pytest.approx(expected)
