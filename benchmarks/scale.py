"""How the commands scale from the corpus to ten times the corpus, in one large file."""

import gzip
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.timing import (
    WORK_DIRECTORY,
    ProcessStats,
    get_directory_size,
    print_header,
    print_row,
    run_mwedist,
)
from benchmarks.workloads import read_corpus_texts, sample_corpus_phrases
from hitcount.index import Index

SCALE_FACTOR = 10
SOURCES = "1x.jsonl.zst", "1x.wet.gz", f"{SCALE_FACTOR}x.jsonl.zst"
DIRECTORY = WORK_DIRECTORY / "scale"


def write_shuffled_copies(texts: list[str], copy_count: int, path: Path) -> None:
    """Write the corpus, then copies in which its paragraphs are shuffled among the documents."""
    paragraphs = np.array([line for text in texts for line in text.split("\n")], object)
    document_ends = np.cumsum([text.count("\n") + 1 for text in texts])[:-1]
    rng = np.random.default_rng(0)
    with pa.output_stream(path) as file:
        for copy in range(copy_count):
            documents = np.split(rng.permutation(paragraphs) if copy else paragraphs, document_ends)
            lines = (json.dumps({"text": "\n".join(document)}) + "\n" for document in documents)
            file.write("".join(lines).encode())


def write_wet(texts: list[str], path: Path) -> None:
    """Write one gzip member per record, as Common Crawl does."""
    with path.open("wb") as file:
        for body in map(str.encode, texts):
            header = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {len(body)}\r\n\r\n"
            file.write(gzip.compress(header.encode() + body + b"\r\n\r\n", 1))


def main(data_directory: Path) -> None:
    """Write the three sources, and print each command's time and memory on them."""
    shutil.rmtree(DIRECTORY, ignore_errors=True)
    DIRECTORY.mkdir(parents=True)
    texts = read_corpus_texts(data_directory / "corpora/en")
    write_shuffled_copies(texts, 1, DIRECTORY / SOURCES[0])
    write_wet(texts, DIRECTORY / SOURCES[1])
    write_shuffled_copies(texts, SCALE_FACTOR, DIRECTORY / SOURCES[2])
    del texts

    indexes = {name: DIRECTORY / f"{name}-index" for name in SOURCES}
    builds = [run_mwedist("index", DIRECTORY / name, "--index", indexes[name]) for name in SOURCES]
    print_header("Seconds, and peak GB", *SOURCES)
    print_row("Words", *(f"{Index(directory).word_count:,}" for directory in indexes.values()))
    print_row("Index, GB", *(get_directory_size(directory) / 1e9 for directory in indexes.values()))
    print_row("`index`", *map(_format_stats, builds))

    phrases = sample_corpus_phrases(Index(indexes[SOURCES[0]]), 100_000, seed=4)
    long_list, short_list = DIRECTORY / "many.txt", DIRECTORY / "fewer.txt"
    long_list.write_text("\n".join(phrases), "utf-8")
    short_list.write_text("\n".join(phrases[:10_000]), "utf-8")
    commands = {
        "`score`, 100,000 phrases": ("score", long_list),
        "`score --contexts`, 10,000, with the word vectors": ("score", short_list, "--contexts"),
        "`discover`": ("discover",),
        "`collocates` of *take*": ("collocates", "take"),
        "`examples` of *red tape*": ("examples", "red tape"),
        "`examples` of *of the*": ("examples", "of the"),
    }
    for title, command in commands.items():
        original, scaled = (
            run_mwedist(*command, "--index", indexes[name], "--out", DIRECTORY / "out.parquet")
            for name in (SOURCES[0], SOURCES[-1])
        )
        print_row(title, _format_stats(original), "", _format_stats(scaled))


def _format_stats(stats: ProcessStats) -> str:
    return f"{stats.seconds:.1f} ({stats.peak_gb:.1f})"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
