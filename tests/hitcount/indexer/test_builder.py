"""Building, extending and resuming an index."""

import json
import shutil

import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.files import acquire_write_lock
from hitcount.index import Index


def get_shard_mtimes(index_directory):
    return {path: path.stat().st_mtime_ns for path in (index_directory / "shards").rglob("*")}


@pytest.fixture
def corpus(tmp_path, write_jsonl):
    (tmp_path / "corpus").mkdir()
    write_jsonl(["red tape"], tmp_path / "corpus/a.jsonl")
    write_jsonl(["red tape", "blue tape"], tmp_path / "corpus/b.jsonl")
    return tmp_path / "corpus"


@pytest.fixture
def update_index(tmp_path):
    """A function that indexes sources into `tmp_path / "index"`, and opens the index."""

    def index_sources(sources, **options):
        mwedist.index(sources, tmp_path / "index", jobs=1, **options)
        return Index(tmp_path / "index")

    return index_sources


def test_index_unchanged_sources_rebuilds_nothing(corpus, update_index):
    expected_mtimes = get_shard_mtimes(update_index(corpus).directory)
    (corpus / "a.jsonl").touch()
    assert get_shard_mtimes(update_index(corpus).directory) == expected_mtimes


def test_index_changed_source_rebuilds_only_its_shard(
    corpus, update_index, write_jsonl, tiny_shards
):
    old_index = update_index(corpus)
    write_jsonl(["green tape"], corpus / "a.jsonl")
    index = update_index(corpus)
    assert (index.count_documents("red tape"), index.count_documents("green tape")) == (1, 1)
    assert index.shards[1] == old_index.shards[1]
    assert not old_index.shards[0].directory.exists()


def test_index_added_source_keeps_existing_shards(corpus, update_index):
    old_mtimes = get_shard_mtimes(update_index(corpus / "a.jsonl").directory)
    index = update_index(corpus / "b.jsonl")
    assert index.count_documents("red tape") == 2
    assert old_mtimes.items() <= get_shard_mtimes(index.directory).items()


def test_index_repeated_copied_or_moved_source_counts_once(corpus, update_index, tmp_path):
    update_index([corpus, corpus / "a.jsonl", str(corpus / "*.jsonl")])
    copy_path = shutil.copy(corpus / "b.jsonl", tmp_path / "copy.jsonl")
    assert update_index(copy_path).count_documents("red tape") == 2
    assert update_index(corpus.rename(tmp_path / "moved")).count_documents("red tape") == 2


def test_index_equal_short_texts_with_different_names_are_two_documents(tmp_path, update_index):
    for name in ("one.txt", "two.txt"):
        (tmp_path / name).write_text("red tape")
    assert update_index(tmp_path).count_documents("red tape") == 2
    assert update_index(tmp_path).document_count == 2  # the index in `tmp_path` is not a source


@pytest.mark.parametrize("pattern", ["", "*.jsonl", "**/*.jsonl"])
def test_index_file_deleted_from_requested_directory_is_dropped(corpus, update_index, pattern):
    update_index(corpus / pattern)
    (corpus / "b.jsonl").unlink()
    assert update_index(corpus / pattern).document_count == 1


def test_index_deleted_unrequested_source_is_retained(corpus, update_index):
    update_index(corpus / "a.jsonl")
    (corpus / "a.jsonl").unlink()
    assert update_index(corpus / "b.jsonl").document_count == 3


def test_index_changed_reader_options_rebuilds_source(write_jsonl, update_index):
    source = write_jsonl(["one\ntwo"])
    assert update_index(source).document_count == 1
    assert update_index(source, split="line").document_count == 2


def test_index_failed_addition_leaves_index_unchanged(corpus, update_index, tmp_path):
    old_index = update_index(corpus)
    (tmp_path / "bad.jsonl").write_text("{")
    with pytest.raises(InputError, match=r"bad\.jsonl, line 1"):
        update_index(tmp_path / "bad.jsonl")
    assert Index(old_index.directory).manifest == old_index.manifest


def test_index_manifest_keeps_released_keys_for_sources_and_stats(corpus, update_index):
    manifest = json.loads((update_index(corpus).directory / "manifest.json").read_text())
    group = manifest["groups"][0]
    assert list(group["sources"][0]) == [
        *("path", "stamp", "reading", "label", "is_kept", "opening", "sketch", "identity"),
        *("members", "repeated_members", "fields"),
    ]
    expected_stats = {"skipped": {}, "broken": [], "passages": 0, "repeated_paragraphs": 0}
    assert group["shards"][0]["tally"] == expected_stats


def test_fingerprint_depends_on_content_not_sharding(build_index, random_texts, request):
    unsharded_index = build_index(random_texts(200))
    request.getfixturevalue("tiny_shards")
    sharded_index = build_index(random_texts(200))
    other_index = build_index(random_texts(200, seed=1))
    assert len(sharded_index.shards) > len(unsharded_index.shards)
    assert sharded_index.manifest.fingerprint == unsharded_index.manifest.fingerprint
    assert other_index.manifest.fingerprint != unsharded_index.manifest.fingerprint


def test_index_file_divided_among_workers_gives_same_scores(
    write_jsonl, random_texts, tmp_path, tiny_shards
):
    source, phrases = write_jsonl(random_texts(300)), ["w0 w1", "w2 w0 w0"]
    scores = []
    for jobs in (1, 2):
        assert mwedist.index(source, tmp_path / str(jobs), jobs=jobs).shards[0] > 2
        scores.append(mwedist.score(phrases, tmp_path / str(jobs), contexts=True))
    assert scores[0].equals(scores[1])


def test_index_after_malformed_record_reuses_finished_shards(
    write_jsonl, random_texts, update_index, tmp_path, tiny_shards
):
    source = write_jsonl(random_texts(300))
    source.write_text(source.read_text() + "{")
    with pytest.raises(InputError, match="line 301"):
        update_index(source)
    old_mtimes = get_shard_mtimes(tmp_path / "index")
    assert old_mtimes
    assert update_index(source, skip_broken=True).document_count == 300
    assert old_mtimes.items() <= get_shard_mtimes(tmp_path / "index").items()


def test_index_non_empty_directory_is_rejected_and_unchanged(corpus):
    with pytest.raises(InputError, match="is not an index") as raised:
        mwedist.index(corpus / "a.jsonl", corpus)
    assert (raised.value.parameter, raised.value.value) == ("index", corpus)
    assert sorted(path.name for path in corpus.iterdir()) == ["a.jsonl", "b.jsonl"]


def test_index_corpus_without_words_is_rejected(write_jsonl, update_index):
    with pytest.raises(InputError, match=r"no text to index .* 2 empty"):
        update_index(write_jsonl(["", "..."]))


def test_index_second_writer_process_is_rejected(corpus, update_index, run_cli):
    index_directory = update_index(corpus).directory
    with acquire_write_lock(index_directory):
        result = run_cli("index", corpus, "--index", index_directory)
    assert result.returncode == 1
    assert "another mwedist is writing" in result.stderr
