"""`mark` against spaCy's matchers, and `Phraser` against gensim's Phrases."""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import spacy
from spacy.matcher import DependencyMatcher, Matcher
from spacy.tokens import Doc

import mwedist
from benchmarks.discovery import fit_gensim_twice
from benchmarks.timing import (
    CORE_COUNT,
    WORK_DIRECTORY,
    measure_seconds,
    print_header,
    print_speedup,
    run_mwedist,
)
from benchmarks.workloads import iter_word_lists
from hitcount.index import Index
from hitcount.parser import load_parser
from mwedist.matcher.dependency import tokenize_like_parser
from mwedist.notation import Expression
from mwedist.tagger.candidates import ParsedWords

PARSER = "en_core_web_sm"
PARSED_WORD_COUNT = 1_000_000
MAX_GAP = 3


def build_spacy_docs(index: Index, vocab: spacy.Vocab) -> list[Doc]:
    """Return the stored parse as one Doc per document."""
    docs = []
    for trees in (block.load_trees() for block in index.parses):
        words = ParsedWords(trees)
        columns = {"words": words.form, "lemmas": words.lemma, "deps": words.relation}
        boundaries = trees.sentence_starts[
            np.flatnonzero(np.diff(trees.document_ids, prepend=-1, append=-1))
        ]
        for start, stop in pairwise(boundaries):
            attributes = {name: column[start:stop] for name, column in columns.items()}
            docs.append(Doc(vocab, **attributes, heads=(trees.head[start:stop] - start).tolist()))
    return docs


def build_token_matcher(phrases: list[str], vocab: spacy.Vocab) -> Matcher:
    """Match lemmas in order, with a gap after the first and at each slot or article."""
    matcher = Matcher(vocab)
    for phrase in phrases:
        pattern = []
        for position, word in enumerate(Expression.parse(phrase, "en", tokenize_like_parser).words):
            if position == 1 or (position and word.max_gap):
                pattern += [{"OP": "?"}] * MAX_GAP
            pattern.append({"LEMMA": word.forms[0]})
        matcher.add(phrase, [pattern])
    return matcher


def build_dependency_matcher(phrases: list[str], vocab: spacy.Vocab) -> DependencyMatcher:
    """Match lemmas linked as in the parse of the dictionary form, one structure of many."""
    matcher = DependencyMatcher(vocab)
    for phrase in load_parser(PARSER, "ner").pipe(phrases):
        queue, pattern = [phrase[:].root], []
        for word in queue:  # breadth-first: the queue grows during the loop
            link = {"LEFT_ID": str(word.head.i), "REL_OP": ">"} if pattern else {}
            node = {"RIGHT_ID": str(word.i), "RIGHT_ATTRS": {"LEMMA": word.lemma_.lower()}}
            pattern.append(link | node)
            queue += [child for child in word.children if child.pos_ not in ("DET", "PUNCT")]
        if len(pattern) > 1:
            matcher.add(phrase.text, [pattern])
    return matcher


def benchmark_matchers(data_directory: Path) -> None:
    """Print the times of `mark` and of spaCy's two matchers, on Wiktionary's idioms."""
    index_directory = WORK_DIRECTORY / "news"
    source = data_directory / "corpora/en/allsides-news.jsonl.zst"
    run_mwedist("index", source, "--index", index_directory)
    run_mwedist(
        "parse", "--index", index_directory, "--parser", PARSER, "--words", PARSED_WORD_COUNT
    )
    index, vocab = Index(index_directory), spacy.blank("en").vocab
    idioms = mwedist.read_table(data_directory / "gold/idioms/wiktionary.tsv")["phrase"]
    phrases, docs = idioms[idioms.str.contains(" ")].tolist(), build_spacy_docs(index, vocab)
    texts = [
        document.text for block in index.parses for document in index.read_parsed_documents(block)
    ]
    mwedist.mark(texts[:10], phrases, lemmas="en")  # compiles the kernels and loads the lemmas

    token_matcher = build_token_matcher(phrases, vocab)
    print_speedup(
        "mark with lemmas and gaps, from raw text; Matcher, one core each",
        measure_seconds(lambda: mwedist.mark(texts, phrases, lemmas="en", spans=True, jobs=1)),
        measure_seconds(lambda: [token_matcher(doc) for doc in docs]),
    )

    # DependencyMatcher would take many minutes on all documents.
    sample = index.select_documents(np.arange(index.document_count) % 20 == 0)
    sample_docs = build_spacy_docs(sample, vocab)
    dependency_matcher = build_dependency_matcher(phrases, vocab)
    print_speedup(
        "mark on a stored parse; DependencyMatcher, one core each",
        measure_seconds(lambda: mwedist.mark(None, phrases, index=sample, spans=True, jobs=1)),
        measure_seconds(lambda: [dependency_matcher(doc) for doc in sample_docs]),
    )


def benchmark_phraser(data_directory: Path) -> None:
    """Print the times of `Phraser` and of two rounds of gensim's Phrases, on the reviews."""
    index_directory = WORK_DIRECTORY / "imdb"
    source = data_directory / "corpora/en/imdb-reviews.jsonl.zst"
    run_mwedist("index", source, "--index", index_directory)
    paragraphs = list(iter_word_lists(Index(index_directory)))
    mwedist.Phraser().fit_transform(paragraphs[:10_000])

    def run_gensim() -> list[list[str]]:
        first, second = (model.freeze() for model in fit_gensim_twice(paragraphs))
        return [second[first[paragraph]] for paragraph in paragraphs]

    print_speedup(
        "Phraser, fit and transform on token lists; Phrases twice",
        measure_seconds(lambda: mwedist.Phraser().fit_transform(paragraphs)),
        measure_seconds(run_gensim),
    )


if __name__ == "__main__":
    print_header(f"Seconds on {CORE_COUNT} cores", "mwedist", "Peer", "Peer over mwedist")
    for part in sys.argv[2:] or ("matchers", "phraser"):
        {"matchers": benchmark_matchers, "phraser": benchmark_phraser}[part](Path(sys.argv[1]))
