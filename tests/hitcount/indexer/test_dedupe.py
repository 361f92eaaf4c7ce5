"""Removing duplicate paragraphs and documents."""

import mwedist
from hitcount.index import Index
from hitcount.indexer import dedupe


def split_nonblank_lines(texts):
    return [line.strip() for text in texts for line in text.split("\n") if line.strip()]


def test_dedupe_keeps_first_copy_of_paragraph_and_document(build_index, read_stored_texts):
    index = build_index(
        ["Home About\nred", "tape\nHome  About\nmeasure", "Home About\nred"], dedupe=True
    )
    assert read_stored_texts(index) == ["Home About\nred", "tape\n\nmeasure"]
    assert index.count_documents("tape measure") == 0
    info = mwedist.info(index).iloc[0]
    assert (info.read, info.indexed) == (3, 2)
    assert (info.skipped_duplicate, info.repeated_paragraphs) == (1, 1)


def test_index_without_dedupe_keeps_duplicates(build_index):
    assert build_index(["red tape", "red tape"]).count_documents("red tape") == 2


def test_dedupe_finds_duplicates_across_shards_and_hash_ranges(
    build_index, random_texts, read_stored_texts, tiny_shards, monkeypatch
):
    monkeypatch.setattr(dedupe, "HASH_BATCH_SIZE", 100)
    texts = random_texts(600, length=8, vocabulary=5)
    index = build_index(texts, dedupe=True)
    assert len(index.shards) > 2
    expected = list(dict.fromkeys(split_nonblank_lines(texts)))
    assert split_nonblank_lines(read_stored_texts(index)) == expected


def test_dedupe_applies_to_additions_and_restores_text_when_first_copy_changes(
    build_index, write_jsonl, read_stored_texts
):
    first_source = write_jsonl(["menu\none"])
    index_directory = build_index(first_source, dedupe=True).directory
    mwedist.index(write_jsonl(["menu\ntwo"]), index_directory)
    assert read_stored_texts(Index(index_directory)) == ["menu\none", "\ntwo"]
    mwedist.index(write_jsonl(["one"], first_source), index_directory)
    assert read_stored_texts(Index(index_directory)) == ["one", "menu\ntwo"]
