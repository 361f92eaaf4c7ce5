"""Discovery in a dependency parse: constructions, pooled counts and canonical forms."""

import random

import numpy as np
import pandas as pd
import pytest

import mwedist

SHE = "She/she/PRON/2/nsubj"
# Parsed sentences, each with the number of count that it occurs.
ENGLISH = {
    f"{SHE} gave/give/VERB/0/root up//ADP/2/compound:prt": 4,
    f"{SHE} gives/give/VERB/0/root it//PRON/2/obj up//ADP/2/compound:prt": 3,
    f"{SHE} gave/give/VERB/0/root money//NOUN/2/obj up//ADP/5/case north//NOUN/2/obl": 2,
    f"{SHE} made/make/VERB/0/root a//DET/4/det decision//NOUN/2/obj": 3,
    f"{SHE} makes/make/VERB/0/root hard//ADJ/4/amod decisions/decision/NOUN/2/obj": 2,
    "The/the/DET/2/det decision//NOUN/4/nsubj:pass was/be/AUX/4/aux:pass made/make/VERB/0/root": 1,
    f"{SHE} made/make/VERB/0/root up//ADP/2/compound:prt her//PRON/5/nmod:poss mind//NOUN/2/obj": 2,
    "We/we/PRON/2/nsubj make//VERB/0/root our//PRON/4/nmod:poss minds/mind/NOUN/2/obj up//ADP/2/compound:prt": 1,
    f"{SHE} took/take/VERB/0/root it//PRON/2/obj into//ADP/5/case account//NOUN/2/obl": 2,
    f"{SHE} takes/take/VERB/0/root into//ADP/4/case account//NOUN/2/obl all//PRON/2/obj": 2,
    "Interest/interest/NOUN/2/compound rates/rate/NOUN/3/nsubj rose/rise/VERB/0/root": 3,
    "The/the/DET/3/det interest//NOUN/3/compound rate//NOUN/4/nsubj fell/fall/VERB/0/root": 2,
    f"{SHE} added/add/VERB/0/root insult//NOUN/2/obj to//ADP/5/case injury//NOUN/2/obl": 3,
    f"{SHE} won/win/VERB/0/root in//ADP/4/case spite//NOUN/2/obl of//ADP/6/case us//PRON/4/nmod": 3,
}
ZE = "Ze/ze/PRON/2/nsubj"
DUTCH = {
    f"{ZE} gaf/geven/VERB/0/root het//PRON/2/obj niet//ADV/2/advmod op//ADP/2/compound:prt": 3,
    "Ze/ze/PRON/4/nsubj wil/willen/AUX/4/aux niet//ADV/4/advmod opgeven//VERB/0/root": 2,
    f"{ZE} sloeg//VERB/0/root alarm//NOUN/2/obj": 2,
    f"{ZE} slaat/slaan/VERB/0/root alarm//NOUN/2/obj": 2,
    f"{ZE} nam/nemen/VERB/0/root een//DET/4/det besluit//NOUN/2/obj": 3,
    f"{ZE} houdt/houden/VERB/0/root hem//PRON/2/obj in//ADP/6/case de//DET/6/det gaten/gat/NOUN/2/obl": 3,
}


def get_dependency_frequencies(table):
    """Return the frequency by (kind, phrase) of the rows from the parse, which have examples."""
    parsed_rows = table[table.example.notna()]
    return {(row.kind, row.phrase): row.frequency for row in parsed_rows.itertuples()}


def expand_sentences(counts):
    return [sentence for sentence, count in counts.items() for _ in range(count)]


@pytest.fixture(scope="module")
def english_index(build_index, write_treebank):
    return build_index(write_treebank(expand_sentences(ENGLISH)))


def test_discover_parsed_index_pools_variants_under_canonical_form(english_index):
    table = mwedist.discover(english_index)
    assert get_dependency_frequencies(table) == {
        ("phrasal_verb", "give up"): 7,
        ("phrasal_verb", "make up"): 3,
        ("verb_object", "make a decision"): 6,
        ("verb_object", "make up one's mind"): 3,
        ("verb_preposition", "take into account"): 4,
        ("verb_preposition", "win in spite"): 3,
        ("verb_object", "add insult"): 3,
        ("verb_preposition", "add insult to injury"): 3,
        ("prepositional", "to injury"): 3,
        ("prepositional", "into account"): 4,
        ("prepositional", "in spite of"): 3,
        ("compound", "interest rate"): 5,
    }
    give_up = table.set_index("phrase").loc["give up"]
    assert (give_up.df_phrase, give_up.df_words, give_up.form) == (7, 9, "gave up")
    assert give_up.med == pytest.approx(np.log2(9 / 7))
    assert give_up.pmi == pytest.approx(np.log2(7 * english_index.word_count / (9 * 12)))
    assert give_up.example in ("She gave up", "She gives it up")
    assert table.idiomaticity[table.example.notna()].between(0, 1).all()
    assert not {"gave up", "gives it up", "Interest rates"} & set(table.phrase)


def test_discover_dutch_pools_separable_verbs_and_puts_verb_last(build_index, write_treebank):
    frequencies = get_dependency_frequencies(
        mwedist.discover(build_index(write_treebank(expand_sentences(DUTCH))))
    )
    assert frequencies[("phrasal_verb", "opgeven")] == 5
    assert frequencies[("verb_object", "alarm slaan")] == 4
    assert frequencies[("verb_object", "een besluit nemen")] == 3
    assert frequencies[("verb_preposition", "in de gaten houden")] == 3


def test_discover_containing_or_kind_filters_dependency_candidates(english_index):
    assert set(get_dependency_frequencies(mwedist.discover(english_index, containing="made"))) == {
        ("phrasal_verb", "make up"),
        ("verb_object", "make a decision"),
        ("verb_object", "make up one's mind"),
    }
    filtered = mwedist.discover(english_index, kind=["compound", "phrasal verbs"])
    assert set(filtered.phrase) == {"interest rate", "give up", "make up"}


def test_discover_given_reports_full_corpus_counts(english_index):
    table = mwedist.discover(english_index, given="it", kind="phrasal_verb", contexts=True)
    assert get_dependency_frequencies(table) == {("phrasal_verb", "give up"): 7}
    assert table.completeness.notna().all()


def test_discover_by_field_counts_in_each_subcorpus_parse(build_index, write_treebank, tmp_path):
    give_up, _, _, make_decision, *_ = ENGLISH
    write_treebank([give_up] * 30 + [make_decision], tmp_path / "a.conllu")
    write_treebank([make_decision] * 20 + [give_up] * 2, tmp_path / "b.conllu")
    table = mwedist.discover(build_index(tmp_path), by="file", kind=["phrasal_verb", "verb_object"])
    assert table[["file", "phrase", "frequency"]].to_numpy().tolist() == [
        ["a.conllu", "give up", 30],
        ["b.conllu", "make a decision", 20],
    ]


def test_discover_parse_without_frequent_candidates_returns_empty_table(
    build_index, write_treebank
):
    index = build_index(write_treebank(list(ENGLISH)[:1]))
    assert mwedist.discover(index).empty
    assert list(mwedist.discover(index, terms=True, kind="name").phrase) == []


@pytest.fixture(scope="module")
def reordered_indexes(demo_index, build_index, locate_spacy_model):
    """Two parsed indexes of the same speeches, in different document orders."""
    (shard,) = demo_index.where("year>=2012").where("year<2017").shards
    texts = [
        " ".join(text.split())
        for text in shard.get_document_texts(np.arange(shard.document_count)).to_pylist()
    ]
    shuffled_texts = random.Random(0).sample(texts, len(texts))
    indexes = [build_index(texts), build_index(shuffled_texts)]
    for index in indexes:
        mwedist.parse(index, locate_spacy_model("en_core_web_sm"), jobs=1)
    return [mwedist.Index(index.directory) for index in indexes]


def test_discover_real_parse_is_independent_of_document_order(reordered_indexes):
    columns = ["phrase", "kind", "score", "frequency", "idiomaticity", "form"]
    first, second = (mwedist.discover(index)[columns] for index in reordered_indexes)
    pd.testing.assert_frame_equal(first, second)
    selected_kinds = first[first.score > 0].set_index("phrase").kind
    assert list(selected_kinds[["minimum wage", "pay off", "in fact"]]) == [
        "compound",
        "phrasal_verb",
        "prepositional",
    ]
