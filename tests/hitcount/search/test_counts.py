"""The planner's choice between Lucene and the scan, and both routes against the oracle."""

import os
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mwedist
from hitcount.errors import InputError
from hitcount.readers import staging
from hitcount.search import counts, scan
from hitcount.storage import lucene
from hitcount.storage.shard import Shard
from oracle import Oracle

BIGRAMS = [f"w{first} w{second}" for first in range(20) for second in range(20)]


@pytest.fixture(scope="module")
def index(build_index, random_texts):
    return build_index(random_texts(300))


@pytest.fixture
def route_log(monkeypatch):
    """The multiword phrases that Lucene receives, and the number of scans."""
    log = {"lucene_phrases": set(), "scan_count": 0}
    search_postings, count_by_scan = Shard.search_postings, scan.count_by_scan

    def record_search(shard, phrases, word_ids):
        multiword_phrases = phrases.take((phrases.lengths > 1).nonzero()[0])
        texts = multiword_phrases.map_values(word_ids).join_strings(shard.vocabulary, " ")
        log["lucene_phrases"].update(texts.to_pylist())
        return search_postings(shard, phrases, word_ids)

    def record_scan(*arguments):
        log["scan_count"] += 1
        return count_by_scan(*arguments)

    monkeypatch.setattr(Shard, "search_postings", record_search)
    monkeypatch.setattr(scan, "count_by_scan", record_scan)
    return log


def test_planner_short_list_uses_lucene(index, route_log):
    mwedist.score(["w0 w1 w2"], index)
    assert route_log == {"lucene_phrases": {"w0 w1 w2", "w0 w1", "w1 w2"}, "scan_count": 0}


def test_planner_large_batch_scans_once_and_sends_condition_to_lucene(index, route_log):
    mwedist.score(BIGRAMS, index, given="w0 w0 w1")
    assert route_log == {"lucene_phrases": {"w0 w0 w1"}, "scan_count": 1}


def test_planner_document_over_exact_frequency_limit_uses_scan(index, route_log, monkeypatch):
    monkeypatch.setattr(counts, "MAX_EXACT_TERM_FREQUENCY", 10)
    mwedist.count("w0 w1", index)
    assert route_log == {"lucene_phrases": set(), "scan_count": 1}


def test_score_either_route_returns_same_table_with_oracle_counts(build_index):
    word = st.sampled_from(["a", "b", "c", "é", "½"])
    text = st.lists(word | st.sampled_from(["\n\n", ","]), max_size=25).map(" ".join)
    phrase = st.lists(word, min_size=1, max_size=5).map(" ".join)

    def score_in_both_units(table, index, scan_cost):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(counts, "ALWAYS_LUCENE_MAX_PHRASES", 0)
            patch.setattr(counts, "_SCAN_COST_PER_TOKEN", scan_cost)
            return [mwedist.score(table, index, unit=unit) for unit in ("occurrences", "documents")]

    @settings(max_examples=25)
    @given(
        st.lists(text, max_size=12), st.lists(st.tuples(phrase, phrase), min_size=1, max_size=12)
    )
    def check_routes(texts, rows):
        index, oracle = build_index(["a", *texts]), Oracle(["a", *texts])
        table = pd.DataFrame(rows, columns=["phrase", "given"])
        lucene_results = score_in_both_units(table, index, scan_cost=10**12)
        scan_results = score_in_both_units(table, index, scan_cost=-1)
        for lucene_result, scan_result in zip(lucene_results, scan_results, strict=True):
            pd.testing.assert_frame_equal(lucene_result, scan_result)
        for row in lucene_results[0].itertuples():
            assert row.df_phrase == oracle.count_documents(row.phrase)
            assert row.frequency == oracle.count_occurrences(row.phrase)
            assert row.df_phrase_given == oracle.count_documents(row.phrase, row.given)
            assert row.df_words_given == oracle.count_documents_with_words(row.phrase, row.given)

    check_routes()


def test_index_shared_by_threads_returns_each_its_own_counts(
    build_index, random_texts, tiny_shards
):
    texts = random_texts(400)
    index, oracle = build_index(texts), Oracle(texts)

    def query_bigrams(start):
        phrases = BIGRAMS[start:] if start % 8 == 0 else BIGRAMS[start : start + 2]
        lines = mwedist.examples(phrases[0], index, limit=0)
        return list(mwedist.score(phrases, index).df_phrase[:2]), lines.doc.nunique()

    with ThreadPoolExecutor(8) as pool:
        actual = list(pool.map(query_bigrams, range(120)))
    expected = list(map(oracle.count_documents, BIGRAMS[:121]))
    assert actual == [(expected[start : start + 2], expected[start]) for start in range(120)]


def test_index_with_200_shards_opens_each_once_and_leaks_no_descriptors(
    build_index, tmp_path, monkeypatch
):
    monkeypatch.setattr(staging, "MAX_GROUP_BYTES", 1)
    for file_id in range(200):
        (tmp_path / f"{file_id}.txt").write_text(f"red tape {file_id}")
    descriptor_count = len(os.listdir("/dev/fd"))
    index = build_index(tmp_path)
    assert (len(index.shards), index.count_documents("red tape")) == (200, 200)
    assert len(os.listdir("/dev/fd")) < descriptor_count + 20
    monkeypatch.setattr(lucene, "LuceneReader", None)
    assert list(mwedist.score(["red tape", "tape 7"], index.directory).df_phrase) == [200, 1]


def test_count_documents_after_rebuild_of_open_index_raises_input_error(build_index, write_jsonl):
    source = write_jsonl(["red tape"])
    index = build_index(source)
    mwedist.index(write_jsonl(["blue tape"], source), index.directory)
    with pytest.raises(InputError, match="has changed since it was opened") as raised:
        index.count_documents("red tape")
    assert raised.value.value == index.directory.resolve()
