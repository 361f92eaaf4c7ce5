"""Batches of documents to match in, read from plain text, a treebank or a parsed index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from hitcount import parallel
from hitcount.arrays import BoolArray
from hitcount.errors import report_record_errors
from hitcount.index import Index
from hitcount.parser import DependencyTrees, build_trees, parse_texts, read_parser_language
from hitcount.readers import (
    ConlluChunk,
    Document,
    build_file_labels,
    iter_document_batches,
    iter_text_blocks,
    read_conllu_chunks,
)
from hitcount.tokenizer import Tokens, tokenize_texts
from mwedist.spans import ExpressionSpans, compute_nonspace_offsets

_CHARACTERS_PER_BATCH = 8_000_000
_CHARACTERS_PER_PARSE_TASK = 200_000


@dataclass(frozen=True)
class DocumentBatch:
    """Documents, with their tokens and optionally their parse."""

    documents: list[Document]
    trees: DependencyTrees | None = None  # covers all text of `documents`
    parser_output: pa.Table | None = None  # the unconverted word table, if a parser ran
    treebank_chunk: ConlluChunk | None = None  # the source lines, if read from a treebank

    @cached_property
    def tokens(self) -> Tokens:
        """The tokens of all documents."""
        return tokenize_texts([document.dehyphenated_text for document in self.documents])

    @cached_property
    def is_wrapped(self) -> BoolArray:
        """Per document, whether a single line break continues the paragraph."""
        return np.array([document.is_wrapped for document in self.documents], bool)

    def align_spans_to_tokens(self, spans: ExpressionSpans) -> ExpressionSpans:
        """Return `spans` as indices into `tokens`. In a parsed batch they index `trees`."""
        if self.trees is None:
            return spans
        return spans.realign(
            compute_nonspace_offsets(self.trees), compute_nonspace_offsets(self.tokens)
        )

    def parse(self, parser: str) -> "DocumentBatch":
        """Return a copy of the batch with the trees from the spaCy model `parser`."""
        blocks = (
            document._replace(text=text)
            for document in self.documents
            for text in iter_text_blocks(document.dehyphenated_text, document.is_wrapped)
        )
        tasks = [
            ([(block.text, block.is_wrapped) for block in task_blocks], parser)
            for task_blocks in iter_document_batches(_CHARACTERS_PER_PARSE_TASK, blocks)
        ]
        results = parallel.run_tasks(parse_texts, tasks, "Parsing")
        words = pa.concat_tables(task_words for task_words, _ in results)
        trees = build_trees(words, read_parser_language(parser), should_correct_verb_lemmas=True)
        return replace(self, trees=trees, parser_output=words)


def iter_text_batches(documents: Iterable[Document]) -> Iterator[DocumentBatch]:
    """Yield `documents` in unparsed batches."""
    return map(DocumentBatch, iter_document_batches(_CHARACTERS_PER_BATCH, documents))


def iter_treebank_batches(
    files: Sequence[Path], encoding: str | None, language: str | None
) -> Iterator[DocumentBatch]:
    """Yield parsed batches of CoNLL-U `files`. Each sentence is a document named "file:line"."""
    for file, label in zip(files, build_file_labels(files), strict=True):
        with report_record_errors(file):
            for chunk in read_conllu_chunks(file, encoding):
                line_numbers = chunk.words["line"].take(chunk.sentence_starts).to_pylist()
                documents = [
                    Document(f"{label}:{line_number}", text, is_wrapped=True)
                    for line_number, text in zip(line_numbers, chunk.sentence_texts, strict=True)
                ]
                trees = build_trees(pa.table(chunk.to_parse_batch()), language)
                yield DocumentBatch(documents, trees, treebank_chunk=chunk)


def iter_parsed_index_batches(index: Index) -> Iterator[DocumentBatch]:
    """Yield one parsed batch per parse block of `index`."""
    return (
        DocumentBatch(index.read_parsed_documents(block), block.load_trees())
        for block in index.parses
    )
