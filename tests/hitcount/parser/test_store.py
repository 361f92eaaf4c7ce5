"""Parsing an index with real spaCy models."""

import signal
import subprocess
import sys
import time

import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.index import Index
from hitcount.parser import spacy_parser, store
from mwedist.discovery.verb_triples.extraction import extract_triples

TEXTS = [f"The clerk number {index} cut the red tape." for index in range(300)]  # 8 words each


def read_parsed_sentences(index_directory):
    sentences = []
    for block in Index(index_directory).parses:
        trees = block.load_trees()
        starts = trees.sentence_starts
        sentences += trees.get_span_texts(starts[:-1], starts[1:]).to_pylist()
    return sentences


@pytest.mark.parametrize(
    ("model", "texts", "word", "collocate", "phrase", "frequency", "triple"),
    [
        (
            "en_core_web_sm",
            [
                "She pulled a few strings.",
                "The strings he pulled were long.",
                "The strings were pulled by John.",
                "We ran out of steam.",
            ],
            "pull",
            "string",
            "pull strings",
            3,
            "run out of steam",
        ),
        (
            "nl_core_news_md",
            [
                "De regering nam gisteren een beslissing.",
                "Hij heeft een moeilijke beslissing genomen.",
                "Het viel in de smaak.",
            ],
            "nemen",
            "beslissing",
            "een beslissing nemen",
            2,
            "vallen in smaak",
        ),
        (
            "de_core_news_sm",
            [
                "Sie hat eine Entscheidung getroffen.",
                "Sie traf eine Entscheidung.",
                "Er stellte den Plan in Frage.",
            ],
            "treffen",
            "entscheidung",
            "eine Entscheidung treffen",
            2,
            "stellen in frage",
        ),
        (
            "fr_core_news_md",
            [
                "Il a pris une décision importante.",
                "La décision a été prise hier.",
                "Elle est tombée dans le piège.",
            ],
            "prendre",
            "décision",
            "prendre une décision",
            2,
            "tomber dans piège",
        ),
    ],
    ids=["en", "nl", "de", "fr"],
)
def test_parse_each_language_supports_collocates_variants_and_triples(
    build_index, locate_spacy_model, model, texts, word, collocate, phrase, frequency, triple
):
    directory = build_index(texts).directory
    info = mwedist.parse(directory, locate_spacy_model(model), jobs=1)
    assert info.parsed_words[0] == Index(directory).word_count
    assert read_parsed_sentences(directory) == texts
    collocates = mwedist.collocates(word, directory)
    assert collocate in set(collocates.collocate[collocates.relation == "object"])
    assert mwedist.variants(phrase, directory).frequency.sum() == frequency
    occurrences = extract_triples(Index(directory).parses[0]).occurrences.to_pandas()
    assert triple in set(occurrences.verb + " " + occurrences.preposition + " " + occurrences.noun)


def test_parse_separable_verb_has_one_headword(build_index, locate_spacy_model):
    texts = [
        "Er gab schließlich auf.",
        "Er hat aufgegeben.",
        "Sie gab ihm das Buch.",
        "Er stellte den Plan in Frage.",
    ]
    directory = build_index(texts).directory
    mwedist.parse(directory, locate_spacy_model("de_core_news_sm"), jobs=1)

    def find_forms(phrase):
        return list(mwedist.variants(phrase, directory).form)

    assert set(find_forms("aufgeben")) == {"gab schließlich auf", "aufgegeben"}
    assert find_forms("geben") == ["gab"]
    assert find_forms("in Frage stellen") == ["stellte den Plan in Frage"]


def test_parse_sample_is_uniform_reported_and_extended_without_reparsing(
    build_index, locate_spacy_model, monkeypatch, caplog, request, write_jsonl
):
    model = locate_spacy_model("en_core_web_sm")
    parsed_texts, original_parse_texts = [], spacy_parser.parse_texts

    def record_and_parse(documents, parser):
        documents = list(documents)
        parsed_texts.extend(text for text, _ in documents)
        return original_parse_texts(documents, parser)

    monkeypatch.setattr(spacy_parser, "parse_texts", record_and_parse)
    unsharded = build_index(TEXTS).directory
    assert mwedist.parse(unsharded, model, words=400, jobs=1).parsed_words[0] == 400
    sampled_indices = [int(sentence.split()[3]) for sentence in read_parsed_sentences(unsharded)]
    assert min(sampled_indices) < 50 and max(sampled_indices) > 250
    signature = mwedist.collocates("tape", unsharded).attrs["signature"]
    assert signature["options"]["parsed_words"] == 400
    assert "rest on a sample" in caplog.text

    request.getfixturevalue("tiny_shards")
    sharded = build_index(TEXTS).directory
    parsed_texts.clear()
    mwedist.parse(sharded, model, words=400, jobs=1)
    assert read_parsed_sentences(sharded) == read_parsed_sentences(unsharded)
    mwedist.parse(sharded, jobs=1)
    mwedist.index(write_jsonl(["One more sentence."]), sharded, jobs=1)
    assert mwedist.parse(sharded, words=10, jobs=1).parsed_words[0] >= 2400
    mwedist.parse(sharded, jobs=1)
    assert sorted(parsed_texts) == sorted([*TEXTS, "One more sentence."])


def test_parse_after_kill_reuses_finished_blocks(build_index, locate_spacy_model, monkeypatch):
    # Both runs divide the corpus into three small blocks, to save parsing time.
    monkeypatch.setattr(store, "_MIN_BLOCK_WORDS", 4000)
    script = """
import sys, mwedist
from hitcount.parser import store
store._MIN_BLOCK_WORDS = 4000
mwedist.parse(*sys.argv[1:], jobs=1)
"""
    directory, model = build_index(TEXTS * 5).directory, locate_spacy_model("en_core_web_sm")
    finished_blocks = []
    with subprocess.Popen([sys.executable, "-c", script, directory, model]) as process:
        while process.poll() is None and not finished_blocks:
            time.sleep(0.02)
            finished_blocks = list(directory.glob("shards/*/parses/*.parquet"))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not Index(directory).parses
    expected_mtime = finished_blocks[0].stat().st_mtime_ns
    assert mwedist.parse(directory, model, jobs=2).parsed_words[0] == 12_000
    assert finished_blocks[0].stat().st_mtime_ns == expected_mtime


def test_run_config_with_parser_parses_and_warns_of_long_job(
    working_directory, locate_spacy_model, monkeypatch, caplog, write_jsonl
):
    monkeypatch.setattr(store, "_WORDS_PER_SECOND", 0.001)
    write_jsonl(TEXTS[:3], working_directory / "a.jsonl")
    (working_directory / "c.yaml").write_text(
        f"corpus:\n  sources: a.jsonl\n  parser: {locate_spacy_model('en_core_web_sm')}\n"
    )
    assert mwedist.run("c.yaml", jobs=1).parsed_words[0] == 24
    assert "24 words will take about 6.7 hours" in caplog.text
    with pytest.raises(InputError, match="python -m spacy download xx_absent"):
        mwedist.run("c.yaml", parser="xx_absent")
