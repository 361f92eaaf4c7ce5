"""`train`, `mark` and `evaluate` on CUPT files."""

import json
import random

import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.models.classifier import PRETRAINED_DIRECTORY
from mwedist.tagger.model import load_pretrained_tagger

HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"
VERBS = ["give", "turn", "hold", "break", "pick", "set", "carry", "bring", "work", "look"]
NOUNS = ["box", "cup", "pen", "hat", "key", "map", "bag", "car"]


def format_sentence(*words):
    """Return a CUPT sentence from words given as "form/POS/head/relation/code"."""
    rows = enumerate((word.split("/") for word in words), 1)
    lines = (
        f"{word_id}\t{form}\t{form}\t{pos}\tX\t_\t{head}\t{relation}\t_\tK=V\t{code}\n"
        for word_id, (form, pos, head, relation, code) in rows
    )
    return "# note = kept\n" + "".join(lines) + "\n"


def format_verb_particle(verb, codes=("1:VPC.full", "1")):
    return format_sentence(
        "we/PRON/2/nsubj/*",
        f"{verb}/VERB/0/root/{codes[0]}",
        "it/PRON/2/obj/*",
        f"up/ADP/2/compound:prt/{codes[1]}",
    )


def format_verb_object(verb, noun, codes=("*", "*")):
    return format_sentence(
        f"{verb}/VERB/0/root/{codes[0]}", "a/DET/3/det/*", f"{noun}/NOUN/1/obj/{codes[1]}"
    )


GOLD = (
    HEADER
    + format_verb_particle("mess")
    + format_verb_object("take", "decision", ("1:LVC.full", "1"))
    + format_verb_object("take", "cup")
)


@pytest.fixture(scope="module")
def training_path(tmp_path_factory):
    """A CUPT file whose expressions are all particle verbs, and "take a decision"."""
    rng = random.Random(0)
    sentences = [format_verb_particle(rng.choice(VERBS)) for _ in range(40)]
    sentences += [format_verb_object("take", "decision", ("1:LVC.full", "1"))] * 30
    sentences += [
        format_verb_object(rng.choice([*VERBS, "take"]), rng.choice(NOUNS)) for _ in range(120)
    ]
    sentences += [format_verb_object("take", "cup")] * 5
    rng.shuffle(sentences)
    path = tmp_path_factory.mktemp("cupt") / "train.cupt"
    path.write_text(HEADER + "".join(sentences))
    return path


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    """The path to which the `model` fixture writes."""
    return tmp_path_factory.mktemp("model") / "model.json"


@pytest.fixture(scope="module")
def model(training_path, model_path):
    return mwedist.train(training_path, out=model_path)


@pytest.mark.usefixtures("model")
def test_mark_model_finds_seen_and_unseen_and_changes_only_mwe_column(
    run_cli, training_path, model_path, working_directory
):
    unannotated_text = "".join(
        line.rpartition("\t")[0] + "\t_\n" if "\t" in line else line
        for line in GOLD.splitlines(keepends=True)
    )
    (working_directory / "blind.cupt").write_text(unannotated_text)
    (working_directory / "gold.cupt").write_text(GOLD)
    run_cli("mark", "blind.cupt", "--model", model_path, "--out", "marked.cupt")
    assert (working_directory / "marked.cupt").read_text() == GOLD
    table = mwedist.evaluate("marked.cupt", gold="gold.cupt", train=training_path)
    correct_counts = table.set_index("subset")["right"]
    assert correct_counts[["all", "seen", "unseen", "discontinuous"]].tolist() == [2, 1, 1, 2]


def test_mark_model_with_lexicon_drops_rejected_matches(model, working_directory):
    (working_directory / "a.cupt").write_text(GOLD)
    spans = mwedist.mark(
        "a.cupt", ["take a cup", "take a decision"], lemmas="en", model=model, spans=True
    )
    assert list(zip(spans.phrase, spans.category, strict=True)) == [("take a decision", "LVC.full")]


def test_mark_model_trained_with_index_requires_index(
    training_path, build_index, working_directory
):
    index = build_index(["we give it up and take a decision", "take a cup", "they give up"] * 3)
    model = mwedist.train(training_path, index=index)
    (working_directory / "a.cupt").write_text(GOLD)
    spans = mwedist.mark("a.cupt", model=model, index=index, spans=True)
    assert list(spans.phrase) == ["mess up", "take decision"]
    with pytest.raises(InputError) as raised:
        mwedist.mark("a.cupt", model=model)
    assert raised.value.parameter == "index"


def test_tagger_model_write_preserves_json_keys_and_order(tmp_path):
    load_pretrained_tagger("en").write(tmp_path / "model.json")
    actual = json.loads((tmp_path / "model.json").read_text("utf-8"))
    expected = json.loads((PRETRAINED_DIRECTORY / "verbal-en.json").read_text("utf-8"))
    assert list(actual.items()) == list(expected.items())


def test_evaluate_cupt_matches_hand_computed_metrics(working_directory):
    (working_directory / "gold.cupt").write_text(GOLD)
    with_extra_determiner = format_verb_object("take", "decision", ("1:VID", "1")).replace(
        "det\t_\tK=V\t*", "det\t_\tK=V\t1"
    )
    (working_directory / "predicted.cupt").write_text(
        HEADER
        + format_verb_particle("mess", ("1:VID", "1"))
        + with_extra_determiner
        + format_verb_object("take", "cup", ("1:VID", "1"))
    )
    table = mwedist.evaluate("predicted.cupt", gold="gold.cupt").set_index("subset")
    assert table.loc["all"].tolist() == pytest.approx([2, 3, 1, 1 / 3, 1 / 2, 2 / 5])
    assert table.loc["tokens", ["gold", "found", "right"]].tolist() == [4, 7, 4]
    assert table.loc["VPC.full", ["gold", "found"]].tolist() == [1, 0]


def test_mark_conllu_adds_column_and_preserves_line_endings_and_contractions(working_directory):
    lines = [
        "# sent_id = 1",
        "1-2\tins\t_\t_\t_\t_\t_\t_\t_\t_",
        "1\tin\tin\tADP\t_\t_\t3\tcase\t_\t_",
        "2\tdas\tder\tDET\t_\t_\t3\tdet\t_\t_",
        "3\tAuge\tAuge\tNOUN\t_\t_\t4\tobl\t_\t_",
        "4\tgefasst\tfassen\tVERB\t_\t_\t0\troot\t_\t_",
        "",
    ]
    (working_directory / "a.conllu").write_bytes("".join(line + "\r\n" for line in lines).encode())
    mwedist.mark("a.conllu", ["ins Auge fassen"], lemmas="de", out="a.cupt")
    codes = ["", "\t*", "\t1:LS.MWE", "\t*", "\t1", "\t1", ""]
    expected = HEADER + "".join(
        line + code + "\r\n" for line, code in zip(lines, codes, strict=True)
    )
    assert (working_directory / "a.cupt").read_bytes().decode() == expected


def test_mark_without_lexicon_or_model_supports_only_english(locate_spacy_model, working_directory):
    parser = locate_spacy_model("en_core_web_sm")
    spans = mwedist.mark(
        ["He gave it up. They took a decision. We ate a pear."], parser=parser, out="a.cupt"
    )
    assert list(zip(spans.text, spans.category, strict=True)) == [
        ("gave it up", "VPC.full"),
        ("took a decision", "LVC.full"),
    ]
    assert mwedist.evaluate("a.cupt", gold="a.cupt").gold[0] == 2
    with pytest.raises(InputError, match="only English") as raised:
        mwedist.mark(["Er gab auf."], parser=locate_spacy_model("de_core_news_sm"))
    assert raised.value.parameter == "model"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (GOLD, "at least 20 annotated expressions, got 2"),
        (GOLD.replace("1:LVC.full", "LVC"), "line 9: its PARSEME:MWE"),
        (HEADER + format_verb_particle("give", "__").replace("*", "_"), "no annotations"),
        (HEADER + format_verb_particle("give") * 30, "too little to learn"),
    ],
    ids=["too-few-expressions", "malformed-code", "unannotated", "no-negatives"],
)
def test_train_unusable_cupt_reports_cause(working_directory, text, expected_message):
    (working_directory / "a.cupt").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        mwedist.train("a.cupt")


def test_evaluate_different_sentences_reports_first_difference(working_directory):
    (working_directory / "a.cupt").write_text(GOLD)
    (working_directory / "b.cupt").write_text(GOLD.replace("cup", "mug"))
    with pytest.raises(InputError, match='from sentence 3 on: "take a mug"'):
        mwedist.evaluate("a.cupt", gold="b.cupt")


def test_train_and_mark_missing_file_raise_input_error(training_path, tmp_path):
    with pytest.raises(InputError, match=r"absent\.cupt: no such file"):
        mwedist.train(tmp_path / "absent.cupt")
    with pytest.raises(InputError, match=r"absent\.json: no such file"):
        mwedist.mark(training_path, model=tmp_path / "absent.json")
