"""Exact counts against the oracle, and the checks made when an index is opened."""

import json
import random
import shutil
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError
from hitcount.index import Index
from hitcount.readers import find_files
from hitcount.readers.documents import read_documents
from hitcount.readers.sources import ReaderOptions
from hitcount.search import counts
from hitcount.storage import lucene
from hitcount.storage.manifest import is_index_directory
from oracle import Oracle, tokenize_text

LONG_TOKEN = "x" * 40_000
# Within the word and sentence rules that the oracle implements.
WEB_FRAGMENTS = [
    "of the",
    "Of The",
    "one of the best",
    "Home | About us | Contact",
    "https://example.org/a_b?q=1&r=2#top",
    "info@example.org",
    "© 2020 Example™, Inc.",
    "It works. Try it!",
    "Mr. Smith of the U.S. Army",
    "$1,299.00 (50% off)",
    "C++ and F# jobs",
    "red tape², 1½ cups",
    "don’t re-use &amp; <b>click</b>",
    "Größe STRASSE ﬁne",
    unicodedata.normalize("NFD", "café crème to go"),
    "Привет, мир",
    "Visit 北京欢迎你。",
    "ＦＵＬＬ width 👍",
]
WEB_SEPARATORS = [" ", " ", " ", ", ", ". ", " … ", "\u00a0", "\t", "\n", "\r\n", "\n\n"]


class CachingOracle(Oracle):
    """An oracle that searches the texts only once for each distinct phrase."""

    def __init__(self, texts):
        super().__init__(texts)
        self._matches_by_phrase = {}

    def count_documents(self, *phrases):
        return len(set.intersection(*map(self._find_text_ids, phrases)))

    def _find_text_ids(self, phrase):
        if phrase not in self._matches_by_phrase:
            substring = f" {' '.join(tokenize_text(phrase))} "
            text_ids = {text_id for text_id, text in enumerate(self.texts) if substring in text}
            self._matches_by_phrase[phrase] = text_ids
        return self._matches_by_phrase[phrase]


def compute_expected_counts(oracle, phrases, conditions):
    """Return the oracle's value of each count column, as a dict per phrase."""
    rows = []
    for phrase in phrases:
        row = {
            "df_phrase": oracle.count_documents(phrase),
            "df_words": oracle.count_documents_with_words(phrase),
            "frequency": oracle.count_occurrences(phrase),
            "df_given": oracle.count_documents(*conditions),
            "df_phrase_given": oracle.count_documents(phrase, *conditions),
            "df_words_given": oracle.count_documents_with_words(phrase, *conditions),
        }
        assert (
            row["df_phrase"]
            <= row["df_words"]
            <= min(map(oracle.count_documents, tokenize_text(phrase)))
        )
        rows.append(row)
    return rows


def assert_counts_equal(index, phrases, conditions, expected):
    actual = mwedist.score(phrases, index, given=conditions)
    assert actual[list(expected[0])].to_dict("records") == expected


def sample_phrases(texts, phrase_count, rng):
    phrases = []
    for text in rng.choices(texts, k=phrase_count):
        words = tokenize_text(text)
        start = rng.randrange(len(words))
        phrases.append(" ".join(words[start : start + rng.randint(1, 6)]))
    return phrases


@pytest.fixture(scope="module")
def edge_case_index(build_index):
    return build_index(
        [
            "To be, or not to be: that is it.",
            "not to be or to be",
            "He had had enough of The Who.",
            "who had the time",
            "AT&T spoke at re:invent about rock and roll",
            "rock or roll",
            "Barack Obama’s speech",
            unicodedata.normalize("NFD", "un café crème"),
            "die große Straße",
            "नमस्ते दुनिया",
            "我爱北京天安门",
            "blank\n \r\nline, single\r\nbreak, ends here",
            "there starts",
            f"before {LONG_TOKEN} after",
            f"before {LONG_TOKEN}y after",
            "red tape and red tape",
            *["many hits"] * 1500,
        ]
    )


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("to be or not to be", 1),
        ("had had", 1),
        ("The Who", 1),
        ("many hits", 1500),
        ("AT&T", 1),
        ("re:invent", 1),
        ("rock AND roll", 1),
        ("Barack Obama", 1),
        ("café crème", 1),
        ("GROSSE STRASSE", 1),
        ("नमस्ते दुनिया", 1),
        ("नमस", 0),
        ("北京", 1),
        ("京北", 0),
        ("blank line", 0),
        ("single break", 1),
        ("here there", 0),
        pytest.param(f"before {LONG_TOKEN} after", 1, id="long token"),
        ("before after", 0),
        ("red tape", 1),
        ("red zebra", 0),
        ("?!", 0),
    ],
)
def test_count_documents_edge_case_phrase_counts_each_document_once(
    edge_case_index, route, phrase, expected
):
    assert edge_case_index.count_documents(phrase) == expected


def test_score_several_shards_equals_oracle(build_index, random_texts, tiny_shards, route):
    texts = random_texts(300)
    index, oracle = build_index(texts), CachingOracle(texts)
    assert len(index.shards) > 2
    word = st.sampled_from(["w0", "w1", "w2", "w3", "w9", "w40", "no"])
    phrase = st.lists(word, min_size=1, max_size=5).map(" ".join)

    @settings(max_examples=40)
    @given(st.lists(phrase, min_size=1, max_size=8), st.lists(phrase, min_size=1, max_size=2))
    def check_counts(phrases, conditions):
        expected = compute_expected_counts(oracle, phrases, conditions)
        assert_counts_equal(index, phrases, conditions, expected)

    check_counts()


@pytest.fixture(scope="module")
def rare_word_case(build_index, random_texts):
    """An index with a large vocabulary, phrases, conditions and their expected counts."""
    rng = random.Random(1)
    texts = random_texts(1500, length=200, vocabulary=130_000)
    phrases = sample_phrases(texts, 80, rng)
    phrases += [" ".join(rng.sample(phrase.split(), len(phrase.split()))) for phrase in phrases]
    conditions = ["w0 w1", "w5"]
    expected = compute_expected_counts(CachingOracle(texts), phrases, conditions)
    return build_index(texts), phrases, conditions, expected


def test_score_rare_words_equals_oracle(rare_word_case, route):
    index, phrases, conditions, expected = rare_word_case
    assert len(index.shards[0].vocabulary) > 30_000
    assert_counts_equal(index, phrases, conditions, expected)


@pytest.fixture(scope="module", params=["synthetic", "common crawl"])
def web_text_case(request, build_index, write_jsonl):
    """An index of web text, phrases, conditions and their expected counts."""
    if request.param == "synthetic":
        rng = random.Random(0)
        source = write_jsonl(
            "".join(
                fragment + rng.choice(WEB_SEPARATORS)
                for fragment in rng.choices(WEB_FRAGMENTS, k=rng.randint(1, 12))
            )
            for _ in range(150)
        )
    else:
        source = request.getfixturevalue("data_directory") / "corpora/en/web-commoncrawl.jsonl.zst"
    documents = read_documents(find_files(source).readable_files, ReaderOptions())
    texts = [document.text for document in documents]
    phrases, conditions = sample_phrases(texts, 200, random.Random(2)), ["of the"]
    expected = compute_expected_counts(CachingOracle(texts), phrases, conditions)
    return build_index(source), phrases, conditions, expected


def test_score_web_text_equals_oracle(web_text_case, route):
    assert_counts_equal(*web_text_case)


def test_index_with_merged_lucene_segments_keeps_document_order(
    build_index, random_texts, monkeypatch
):
    create_writer_config = lucene._create_writer_config

    def create_small_buffer_config():
        """Flush segments as often as a shard that is too large for Java's heap does."""
        config = create_writer_config()
        config.setMaxBufferedDocs(7)
        return config

    monkeypatch.setattr(lucene, "_create_writer_config", create_small_buffer_config)
    texts = [f"{text} n{text_id}" for text_id, text in enumerate(random_texts(200))]
    index, phrases, conditions = build_index(texts), ["w0 w1", "w2 w0 w0"], ["w3"]
    expected = compute_expected_counts(Oracle(texts), phrases, conditions)
    assert_counts_equal(index, phrases, conditions, expected)
    assert list(mwedist.examples("n150", index).doc) == ["corpus.jsonl:151"]


def test_score_totals_over_int32_do_not_overflow(build_index, monkeypatch):
    index = build_index(["red tape"])
    max_documents = 2_147_483_519  # the limit of one Lucene index
    index.shards, index.document_count = index.shards * 3, 4 * max_documents

    def count_in_full_shard(shard, batch, conjunctions):
        sizes = len(batch.nodes), len(batch.nodes), conjunctions.row_count
        return counts.QueryCounts(*(np.full(size, max_documents, np.int32) for size in sizes))

    mwedist.count("red tape", index)  # caches the prior, which needs real counts
    monkeypatch.setattr(counts, "count_in_shard", count_in_full_shard)
    row = mwedist.score(["red tape"], index, unit="documents").iloc[0]
    assert (row.df_phrase, row.df_words, row.med) == (3 * max_documents, 3 * max_documents, 0)
    assert row.pmi == pytest.approx(np.log2(4 / 3))


def test_select_documents_after_caching_recomputes_fingerprint(build_index):
    index = build_index(["red tape", "blue tape"])
    fingerprint = index.fingerprint
    assert index.select_documents(np.array([True, False])).fingerprint != fingerprint


def test_score_moved_read_only_index_without_sources_writes_nothing(
    build_index, write_jsonl, tmp_path
):
    source = write_jsonl(["red tape", "red tape again"])
    directory = shutil.copytree(
        build_index(source).directory, tmp_path / "één map", copy_function=shutil.copy
    )

    def read_mtimes():
        return {path: path.stat().st_mtime_ns for path in [directory, *directory.rglob("*")]}

    source.unlink()
    for path in [directory, *directory.rglob("*")]:
        path.chmod(0o555)
    original_mtimes = read_mtimes()
    assert mwedist.score(["red tape"], directory).df_phrase[0] == 2
    assert read_mtimes() == original_mtimes


@pytest.mark.parametrize("corruption", ["delete", "truncate", "flip"])
def test_index_corrupt_shard_is_reported_then_rebuilt(build_index, write_jsonl, corruption):
    source = write_jsonl(["red tape"])
    index = build_index(source)
    shard_directory = index.shards[0].directory
    terms_path = next(shard_directory.glob("lucene/*.tim"))
    if corruption == "delete":
        shutil.rmtree(shard_directory)
    else:
        last_byte = b"!" if corruption == "flip" else b""
        terms_path.write_bytes(terms_path.read_bytes()[:-1] + last_byte)
    with pytest.raises(InputError, match="is damaged") as raised:
        Index(index.directory)
    assert raised.value.value.name == shard_directory.name
    mwedist.index(source, index.directory)
    assert Index(index.directory).count_documents("red tape") == 1


def test_count_changed_source_raises_input_error(build_index, write_jsonl):
    source = write_jsonl(["red tape"])
    directory = build_index(source).directory
    source.touch()
    assert Index(directory).count_documents("red tape") == 1
    write_jsonl(["red tale"], source)
    with pytest.raises(InputError, match="has changed") as raised:
        mwedist.count("red tape", directory)
    assert raised.value.value == source


def test_index_newer_format_is_rejected_and_not_modified(build_index, write_jsonl):
    directory = build_index(["red tape"]).directory
    manifest_path = directory / "manifest.json"
    newer_manifest = json.dumps(json.loads(manifest_path.read_text()) | {"format": 99})
    manifest_path.write_text(newer_manifest)
    with pytest.raises(InputError, match="newer format"):
        Index(directory)
    with pytest.raises(InputError, match="newer format"):
        mwedist.index(write_jsonl(["more"]), directory)
    assert manifest_path.read_text() == newer_manifest


def test_index_writes_stored_keys_of_format_2(build_index):
    index = build_index(["red tape"])
    manifest = json.loads((index.directory / "manifest.json").read_text())
    shard_entry = json.loads((index.shards[0].directory / "shard.json").read_text())
    assert " ".join(manifest) == (
        "format word_rules dedupe lemmas home excluded metadata parser groups "
        "repeated_files other_files"
    )
    for entry in (shard_entry, manifest["groups"][0]["shards"][0]):
        assert (
            " ".join(entry) == "name documents words tokens tally lucene files is_upgraded parses"
        )


def test_is_index_directory_without_marker_recognizes_manifest(build_index):
    directory = build_index(["red tape"]).directory
    (directory / "mwedist.lock").unlink()
    assert is_index_directory(directory)
