"""Store the gold parses of CoNLL-U sources, aligned with the documents indexed from them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hitcount import parallel
from hitcount.arrays import IntArray
from hitcount.errors import MalformedRecordError, Message, log, report_record_errors
from hitcount.parser import store
from hitcount.readers import archives, conllu
from hitcount.readers.documents import LONG_TEXT_WORDS
from hitcount.readers.formats import detect_format
from hitcount.readers.languages import identify_language
from hitcount.readers.sources import FileFormat, Source, get_format_by_suffix
from hitcount.readers.streams import InputFile
from hitcount.storage.manifest import (
    PARSES_DIRECTORY,
    SHARDS_DIRECTORY,
    ParseBlockEntry,
    SourceGroupEntry,
)
from hitcount.storage.shard import SOURCE_FILE_COLUMN, Shard

_CANDIDATE_FORMATS = (FileFormat.TREEBANK, FileFormat.TEXT)  # by suffix; the content decides
_DOCUMENT_BATCH_SIZE = 1000
_LANGUAGE_CHANGE_THRESHOLD_WORDS = 500


class _IndexedSentence(NamedTuple):
    shard_index: int
    document_id: int
    text: str


class _BlockWriter:
    """Buffers a source group's parsed words, and writes blocks of one shard and one language."""

    def __init__(self, group: SourceGroupEntry, index_directory: Path) -> None:
        self._entries = [entry for entry in group.shards if entry.document_count]
        self._shards = [
            Shard.from_entry(entry, index_directory / SHARDS_DIRECTORY) for entry in self._entries
        ]
        self._buffer: list[tuple[pa.RecordBatch, IntArray]] = []  # words, and their document ids
        self._shard_index = 0
        self._language: str | None = None
        # A document that spans several blocks counts toward the word count of only the first.
        self._counted_ids: list[set[int]] = [set() for _ in self._shards]

    def iter_indexed_sentences(self, file_label: str) -> Iterator[_IndexedSentence]:
        """Yield the sentences that were indexed from the file `file_label`, in order."""
        for shard_index, shard in enumerate(self._shards):
            file_labels = shard.get_field(SOURCE_FILE_COLUMN)
            label_code = file_labels.dictionary.index(file_label).as_py()
            document_ids = np.flatnonzero(file_labels.indices.to_numpy() == label_code)
            for start in range(0, len(document_ids), _DOCUMENT_BATCH_SIZE):
                batch_ids = document_ids[start : start + _DOCUMENT_BATCH_SIZE]
                texts = shard.get_document_texts(batch_ids).to_pylist()
                for document_id, text in zip(batch_ids.tolist(), texts, strict=True):
                    for line in filter(None, map(str.strip, text.split("\n"))):
                        yield _IndexedSentence(shard_index, document_id, line)

    def add(self, words: pa.RecordBatch, locations: IntArray, sentence_texts: list[str]) -> None:
        """Buffer `words`. `locations` has each sentence's shard index and document id, or -1."""
        shard_indices, document_ids = locations[np.cumsum(np.asarray(words["opens"])) - 1].T
        for shard_index in np.unique(shard_indices[shard_indices >= 0]).tolist():
            language = identify_language(" ".join(sentence_texts[:100]))
            # The language identified from a few sentences is too unreliable to start a block.
            is_new_language = (
                language != self._language and len(words) > _LANGUAGE_CHANGE_THRESHOLD_WORDS
            )
            is_full = sum(len(batch) for batch, _ in self._buffer) > store.MAX_BLOCK_WORDS
            if shard_index != self._shard_index or is_new_language or is_full:
                self.flush()
            if not self._buffer:
                self._shard_index, self._language = shard_index, language
            is_in_shard = shard_indices == shard_index
            self._buffer.append((words.filter(is_in_shard), document_ids[is_in_shard]))

    def flush(self) -> None:
        """Write the buffered words as one block, and add it to its shard's entry."""
        if not self._buffer:
            return
        entry, shard = self._entries[self._shard_index], self._shards[self._shard_index]
        batches, id_batches = zip(*self._buffer, strict=True)
        words, document_ids = pa.Table.from_batches(batches), np.concatenate(id_batches)
        path = shard.directory / PARSES_DIRECTORY / f"given-{len(entry.parses)}.parquet"
        if unknown_labels := store.write_parse_block(path, words, document_ids):
            examples = ", ".join(sorted(unknown_labels)[:8])
            log.warning(f"A treebank's labels are of an unknown scheme, not UD: {examples}.")
        new_ids = set(np.unique(document_ids).tolist()) - self._counted_ids[self._shard_index]
        self._counted_ids[self._shard_index] |= new_ids
        word_count = int(shard.document_word_counts[list(new_ids)].sum())
        block = ParseBlockEntry(
            file_name=path.name, word_count=word_count, language=self._language, is_gold=True
        )
        entry.parses.append(block)
        self._buffer = []


def import_treebank_parses(groups: list[SourceGroupEntry], index_directory: Path) -> None:
    """Write blocks for the treebanks among the sources of `groups`, and update their entries."""
    tasks = [(group, index_directory) for group in groups]
    list(parallel.run_tasks(_import_group, tasks, use_threads=True))


def _import_group(group: SourceGroupEntry, index_directory: Path) -> None:
    writer = _BlockWriter(group, index_directory)
    for source in group.sources:
        for member_name, file in _iter_treebanks(source):
            with report_record_errors(file):
                try:
                    sentences = writer.iter_indexed_sentences(source.get_member_label(member_name))
                    _import_treebank(file, source.reader_options.encoding, sentences, writer)
                except MalformedRecordError as error:
                    if not source.reader_options.skip_broken:
                        raise
                    location = f"{file}, line {error.line}: "
                    hint = Message(" ", error.hint) if error.hint else ""
                    log.warning(Message(location, error.cause, ". Its parse ends early.", hint))
    writer.flush()


def _iter_treebanks(source: Source) -> Iterator[tuple[str, InputFile]]:
    """Yield each treebank in `source`, after its archive member name or "" for a plain file."""
    if not source.member_hashes:
        is_candidate = get_format_by_suffix(source.path) in _CANDIDATE_FORMATS
        if (
            is_candidate
            and detect_format(source.path, source.reader_options) == FileFormat.TREEBANK
        ):
            yield "", source.path
    elif any(get_format_by_suffix(path) == FileFormat.TREEBANK for path in source.files.values()):
        with suppress(MalformedRecordError):  # it was reported when the text was indexed
            for member in archives.iter_archive_members(source.path):
                is_treebank = get_format_by_suffix(member) == FileFormat.TREEBANK
                if is_treebank and member.name not in source.duplicate_members:
                    yield member.name, member


def _import_treebank(
    file: InputFile,
    encoding: str | None,
    indexed_sentences: Iterator[_IndexedSentence],
    writer: _BlockWriter,
) -> None:
    """Align the sentences of `file` with `indexed_sentences`, and pass their parses to `writer`.

    `indexed_sentences` is a subsequence of the file's sentences, since the build may drop some.
    """
    indexed, unparsed_count = next(indexed_sentences, None), 0
    for chunk in conllu.read_conllu_chunks(file, encoding):
        texts, is_sentence_parsed = chunk.sentence_texts, chunk.is_parsed[chunk.sentence_starts]
        locations = np.full((len(texts), 2), -1)
        for sentence_index, text in enumerate(map(str.strip, texts)):
            if indexed and indexed.text == text:
                locations[sentence_index] = indexed.shard_index, indexed.document_id
                indexed = next(indexed_sentences, None)
            while indexed and _is_passage(indexed.text, text):
                locations[sentence_index] = indexed.shard_index, indexed.document_id
                indexed = next(indexed_sentences, None)
        unparsed_count += int((~is_sentence_parsed).sum())
        parsed_words = chunk.to_parse_batch().filter(chunk.is_parsed)
        writer.add(parsed_words, locations[is_sentence_parsed], texts)
    if unparsed_count:
        log.warning(f"{file}: sentences skipped for having no parse: {unparsed_count:,}.")


def _is_passage(indexed_text: str, sentence: str) -> bool:
    """Return whether `indexed_text` is part of a `sentence` so long that the build split it."""
    return len(sentence) > LONG_TEXT_WORDS and len(indexed_text) > 100 and indexed_text in sentence
