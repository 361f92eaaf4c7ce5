from collections import Counter
from math import log2

import conllu
import pytest

import mwedist
from mwedist.concordance.collocations import RELATIONS_BY_DEPENDENCY
from oracle import Oracle

EXCLUDED_POS = ("PUNCT", "SYM", "PRON", "DET", "NUM", "X")


@pytest.fixture(scope="module")
def treebank(data_directory, build_index):
    """The sentences of a real treebank as the conllu package reads them, and its index."""
    path = data_directory / "corpora/ud/en_ewt-ud-dev.conllu"
    return conllu.parse(path.read_text("utf-8")), build_index(path)


def iter_relation_pairs(sentence):
    """Yield (relation, token, collocate) for both directions of each arc that is counted."""
    tokens = {token["id"]: token for token in sentence if isinstance(token["id"], int)}
    ids_with_preposition = {
        token["head"]
        for token in tokens.values()
        if (token["deprel"], token["upos"]) == ("case", "ADP")
    }
    for dependent in tokens.values():
        label = dependent["deprel"]
        if label not in RELATIONS_BY_DEPENDENCY:
            label = label.split(":")[0]
        if not dependent["head"] or label not in RELATIONS_BY_DEPENDENCY:
            continue
        if label in ("obl", "nmod") and dependent["id"] not in ids_with_preposition:
            continue
        head = tokens[dependent["head"]]
        dependent_relation, head_relation = RELATIONS_BY_DEPENDENCY[label]
        yield dependent_relation, head, dependent
        yield head_relation, dependent, head


@pytest.mark.parametrize(("phrase", "window"), [("w0", 4), ("w7", 1), ("w1 w0", 3)])
def test_collocates_by_window_match_brute_force_counts(
    build_index, random_texts, tiny_shards, phrase, window
):
    texts, phrase_words = random_texts(400, vocabulary=300), phrase.split()
    sentences = [sentence.split() for text in Oracle(texts).texts for sentence in text.split("|")]
    joint_counts, frequencies, phrase_frequency = Counter(), Counter(), 0
    for words in sentences:
        frequencies.update(words)
        for start in range(len(words)):
            stop = start + len(phrase_words)
            if words[start:stop] == phrase_words:
                joint_counts.update(words[max(start - window, 0) : start] + words[stop:][:window])
                phrase_frequency += 1
    index = build_index(texts)

    table = mwedist.collocates(phrase, index, window=window, top=0)
    assert dict(zip(table.collocate, table.frequency, strict=True)) == joint_counts
    expected_log_dice = [
        14 + log2(2 * joint_counts[word] / (phrase_frequency + frequencies[word]))
        for word in table.collocate
    ]
    assert list(table.log_dice) == pytest.approx(expected_log_dice)
    assert mwedist.collocates(phrase, index, window=window, top=7).equals(table[:7])


def test_collocates_row_has_most_frequent_form_and_best_example(build_index):
    best_example = "The minister promised to cut red tape for the people."
    texts = [
        "cut red tape",
        f"Well. {best_example} So there.",
        "Cut the tape (see 12/3).",
        best_example.replace("cut", "end"),
    ]
    row = mwedist.collocates("tape", build_index(texts)).set_index("collocate").loc["cut"]
    assert (row.relation, row.frequency) == ("window", 3)
    assert (row.form, row.example) == ("cut red tape", best_example)


def test_collocates_by_relation_match_hand_computed_rows(build_index, write_treebank):
    sentences = [
        "Men/man/NOUN/2/nsubj took/take/VERB/0/root it//PRON/2/obj into//ADP/5/case account//NOUN/2/obl",
        "took/take/VERB/0/root up//ADP/1/compound:prt the//DET/4/det take//NOUN/1/obj",
        "steps/step/NOUN/3/nsubj:pass are/be/AUX/3/aux:pass taken/take/VERB/0/root",
    ]
    index = build_index(write_treebank(sentences))
    table = mwedist.collocates("took", index, pos="verb")
    assert set(zip(table.relation, table.collocate, table.form, strict=True)) == {
        ("subject", "man", "Men took"),
        ("prepositional_object", "account", "took it into account"),
        ("particle", "up", "took up"),
        ("object", "take", "took up the take"),
        ("passive_subject", "step", "steps are taken"),
    }
    assert list(mwedist.collocates("take", index, pos="noun").relation) == ["object_of"]


@pytest.mark.parametrize("word", ["take", "time", "good"])
def test_collocates_by_relation_match_brute_force_counts(treebank, word):
    sentences, index = treebank
    expected = Counter()
    for sentence in sentences:
        for relation, token, collocate in iter_relation_pairs(sentence):
            if token["lemma"].lower() == word and collocate["upos"] not in EXCLUDED_POS:
                headword = collocate["form"] if collocate["lemma"] == "_" else collocate["lemma"]
                expected[relation, headword.lower()] += 1
    table = mwedist.collocates(word, index, top=0)
    assert table.set_index(["relation", "collocate"]).frequency.to_dict() == expected
