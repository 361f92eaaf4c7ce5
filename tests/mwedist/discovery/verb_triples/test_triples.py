import shutil

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.parser import spacy_parser


def format_sentence(words):
    """Return CoNLL-U for "form/lemma/POS/head/relation ..."."""
    rows = (word.split("/") for word in words.split())
    lines = [
        f"{word_id}\t{form}\t{lemma}\t{pos}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for word_id, (form, lemma, pos, head, relation) in enumerate(rows, 1)
    ]
    return "".join(lines) + "\n"


def format_triple(verb, preposition, noun, adjective):
    """Return a sentence with the triple, and one in which `adjective` modifies its noun."""
    return format_sentence(
        f"Het/het/PRON/2/nsubj {verb}/{verb}/VERB/0/root {preposition}/{preposition}/ADP/5/case "
        f"de/de/DET/5/det {noun}/{noun}/NOUN/2/obl"
    ) + format_sentence(f"{adjective}/{adjective}/ADJ/2/amod {noun}/{noun}/NOUN/0/root")


def build_corpus():
    """Return two clusters of nouns. "vallen in" takes all of one, and only "smaak" of the other."""
    holes, styles = ["put", "kuil", "gat"], ["smaak", "stijl", "aard"]
    hole_sentences = "".join(
        format_triple("vallen", "in", noun, "diep") + format_triple("kijken", "in", noun, "donker")
        for noun in holes
    )
    style_sentences = "".join(
        format_triple("houden", "van", noun, "eigen")
        + format_triple("vragen", "naar", noun, "fijn")
        for noun in styles
    )
    kijken_sentences = "".join(format_triple("kijken", "in", noun, "diep") for noun in holes)
    idiom_sentences = format_triple("vallen", "in", "smaak", "eigen")
    return hole_sentences * 2 + style_sentences * 8 + kijken_sentences * 14 + idiom_sentences * 6


CORPUS = build_corpus()


@pytest.fixture
def run_verbs(tmp_path):
    """A function that writes a corpus file, and runs `verbs` on it."""

    def run_on_text(text, file_name="a.conllu", **options):
        (tmp_path / file_name).write_text(text)
        defaults = {"clusters": 2, "language": "nl", "cache": tmp_path / "cache", "jobs": 1}
        return mwedist.verbs(tmp_path / file_name, **defaults | options)

    return run_on_text


@pytest.fixture(scope="module")
def tiny_parser(tmp_path_factory):
    """The directory of a spaCy pipeline that is trained on the test's own sentences."""
    import spacy

    nlp = spacy.blank("en")
    words_by_pos = {
        "VERB": ["falls", "looks"],
        "ADP": ["in"],
        "NOUN": ["love", "line", "holes", "pits"],
    }
    ruler = nlp.add_pipe("attribute_ruler")
    for pos, words in words_by_pos.items():
        for word in words:
            ruler.add([[{"ORTH": word}]], {"POS": pos, "LEMMA": word.removesuffix("s")})
    texts = [f"{verb} in {noun}" for verb in words_by_pos["VERB"] for noun in words_by_pos["NOUN"]]
    gold = {"heads": [0, 0, 1], "deps": ["ROOT", "prep", "pobj"]}
    examples = [spacy.training.Example.from_dict(nlp.make_doc(text), gold) for text in texts]
    spacy.util.fix_random_seed(0)
    nlp.add_pipe("parser", config={"min_action_freq": 1}).initialize(lambda: examples, nlp=nlp)
    for _ in range(25):
        nlp.update(examples)
    directory = tmp_path_factory.mktemp("parser")
    nlp.to_disk(directory)
    return str(directory)


def test_verbs_non_substitutable_noun_ranks_first_for_its_verb(run_verbs):
    table = run_verbs(CORPUS)
    best = table[table.verb == "vallen"].iloc[0]
    assert (best.form, best["count"], best.r_vn) == ("in de smaak vallen", 6, 1)
    assert best.selected
    assert (best.example, best.cluster_mates) == ("Het vallen in de smaak", "aard, stijl")
    assert not table.selected[table.noun == "put"].any()
    pd.testing.assert_frame_equal(table, run_verbs(CORPUS))


def test_verbs_explain_lists_verb_with_each_cluster_mate(run_verbs):
    table = run_verbs(CORPUS, explain="vallen in smaak")
    expected = [["smaak", 6, 1], ["aard", 0, 0], ["stijl", 0, 0]]
    assert table[["noun", "count", "r_vn"]].to_numpy().tolist() == expected


@pytest.mark.parametrize("triple", ["vallen in", "vallen in huis"], ids=["incomplete", "absent"])
def test_verbs_explain_invalid_triple_raises_input_error(run_verbs, triple):
    with pytest.raises(InputError) as raised:
        run_verbs(CORPUS, explain=triple)
    assert (raised.value.parameter, raised.value.value) == ("explain", triple)


def test_verbs_saved_clusters_reproduce_result(run_verbs, tmp_path):
    expected = run_verbs(CORPUS, save_clusters=tmp_path / "clusters.tsv")
    actual = run_verbs(CORPUS, read_clusters=tmp_path / "clusters.tsv", clusters=3)
    pd.testing.assert_frame_equal(actual, expected)


def test_verbs_with_index_adds_med_of_form(run_verbs, build_index):
    table = run_verbs(CORPUS, index=build_index(["in de smaak vallen", "vallen in de smaak"]))
    assert table.set_index("form").med["in de smaak vallen"] == 1


@pytest.mark.parametrize(
    ("words", "language", "expected_form"),
    [
        (
            "neemt/nemen/VERB/0/root op/op/ADP/1/compound:prt in/in/ADP/4/case huis/huis/NOUN/1/obl",
            "nl",
            "in huis opnemen",
        ),
        (
            "neemt/op_nemen/VERB/0/root op/op/ADP/1/compound:prt in/in/ADP/4/case huis/huis/NOUN/1/obl",
            "nl",
            "in huis opnemen",
        ),
        (
            "komt/komen/VERB/0/root tot/tot/ADP/1/compound:prt stand/stand/NOUN/2/fixed",
            "nl",
            "tot stand komen",
        ),
        (
            "tut/auftun/VERB/0/root auf/auf/ADP/1/compound:prt in/in/ADP/4/case not/not/NOUN/1/obl",
            "de",
            "in not auftun",
        ),
        ("is/zijn/AUX/3/cop in/in/ADP/3/case orde/orde/NOUN/0/root", "nl", "in orde zijn"),
        (
            "gave/give/VERB/0/root up/up/ADP/1/compound:prt on/on/ADP/4/case hope/hope/NOUN/1/obl",
            "en",
            "give up on hope",
        ),
        (
            "gave/give/VERB/0/ROOT up/up/ADP/1/prt on/on/ADP/1/prep hope/hope/NOUN/3/pobj",
            "en",
            "give up on hope",
        ),
    ],
)
def test_verbs_particles_fixed_phrases_copulas_and_spacy_labels_give_expected_form(
    run_verbs, words, language, expected_form
):
    table = run_verbs(CORPUS + format_sentence(words), language=language, min_count=1)
    assert list(table.form[table["count"] == 1]) == [expected_form]


def test_verbs_multiword_prepositions_and_oblique_subtypes_are_extracted(run_verbs):
    text = format_sentence(
        "ran/run/VERB/0/root out/out/ADP/4/case of/of/ADP/4/case gat/gat/NOUN/1/obl"
    ) + format_sentence(
        "sat/sit/VERB/0/root in/in/ADP/5/case front/front/NOUN/2/fixed of/of/ADP/2/fixed put/put/NOUN/1/obl:agent"
    )
    table = run_verbs(CORPUS + text, min_count=1)
    assert {"run out of", "sit in front of"} <= set(table.verb + " " + table.preposition)
    assert run_verbs(CORPUS + text, explain="run out of gat")["count"][0] == 1


def test_verbs_cupt_with_multiword_token_and_empty_node_gives_triple(run_verbs):
    lines = format_sentence(
        "wohnt/wohnen/VERB/0/root in/in/ADP/4/case dem/der/DET/4/det Haus/Haus/NOUN/1/obl"
    ).splitlines(keepends=True)
    multiword_token = "2-3\tim" + "\t_" * 8 + "\n"
    empty_node = "3.1\tleer\tleer\tNOUN" + "\t_" * 6 + "\n"
    lines = [lines[0], multiword_token, *lines[1:3], empty_node, *lines[3:]]
    cupt = "".join(line.replace("\n", "\t*\n") if line.strip() else line for line in lines)
    table = run_verbs(CORPUS + "# text = ignored\n" + cupt, "a.cupt")
    row = table.query("verb == 'wohnen'").iloc[0]
    assert (row.preposition, row.noun, row.example) == ("in", "haus", "wohnt im Haus")


@pytest.mark.parametrize(
    ("valid", "malformed"),
    [
        ("\tVERB\t", " VERB "),
        ("\t0\troot", "\tx\troot"),
        ("\t0\troot", "\t9\troot"),
        ("2\tvallen", "7\tvallen"),
    ],
)
def test_verbs_malformed_line_reports_line_number(run_verbs, valid, malformed):
    with pytest.raises(InputError, match=r"a\.conllu, line 2: "):
        run_verbs(CORPUS.replace(valid, malformed, 1))


@pytest.mark.parametrize("text", [CORPUS, ""], ids=["small", "empty"])
def test_verbs_too_few_nouns_raises_input_error(run_verbs, text):
    with pytest.raises(InputError, match="too small to cluster"):
        run_verbs(text, clusters=1000)


def test_verbs_plain_text_without_parser_suggests_parser(run_verbs):
    with pytest.raises(InputError, match="parser="):
        run_verbs("Some text.", "a.txt")


def test_verbs_uninstalled_parser_suggests_download_command(run_verbs):
    with pytest.raises(InputError, match="python -m spacy download xx_absent_sm"):
        run_verbs("Some text.", "a.txt", parser="xx_absent_sm")


def test_verbs_plain_text_is_parsed_once_and_cached(run_verbs, tiny_parser, monkeypatch):
    text = "falls in love\n\n" * 3 + "falls in line\n\nlooks in holes\n\nlooks in pits"
    table = run_verbs(text, "a.txt", parser=tiny_parser, language="en")
    expected = {"fall in love": 3, "fall in line": 1, "look in holes": 1, "look in pits": 1}
    assert dict(zip(table.form, table["count"], strict=True)) == expected
    monkeypatch.setattr(spacy_parser, "parse_texts", lambda *_: pytest.fail("parsed again"))
    assert len(run_verbs(text, "a.txt", parser=tiny_parser, language="en", min_count=2)) == 1


def test_verbs_treebank_and_its_zipped_copy_count_once(run_verbs, tmp_path):
    expected = run_verbs(CORPUS)
    shutil.make_archive(tmp_path / "copy", "zip", tmp_path, "a.conllu")
    options = {"clusters": 2, "language": "nl", "cache": tmp_path / "cache"}
    for names in (["a.conllu", "copy.zip"], ["copy.zip"]):
        assert mwedist.verbs([tmp_path / name for name in names], **options).equals(expected)


def test_verbs_index_without_sources_uses_its_parse(run_verbs, build_index, tmp_path):
    expected = run_verbs(CORPUS)
    actual = mwedist.verbs(index=build_index(tmp_path / "a.conllu"), clusters=2, language="nl")
    assert actual[expected.columns].equals(expected)
    assert "med" in actual
    with pytest.raises(InputError, match="has no parse"):
        mwedist.verbs(index=build_index(["bare text"]))
