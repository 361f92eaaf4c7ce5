"""Write the files of a shard."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray, accumulate_counts, compute_offsets
from hitcount.jit import compile_kernel
from hitcount.packed import PackedIntArray
from hitcount.readers.staging import DOCUMENT_SCHEMA
from hitcount.storage import lucene, shard
from hitcount.tokenizer.normalization import NormalizationOptions
from hitcount.tokenizer.tokens import BREAK_ID, Tokens, tokenize_batches

_TERMS_FILE = "terms.txt"  # Lucene's input, deleted once it is indexed
_ATTRIBUTE_SCHEMA = DOCUMENT_SCHEMA.remove(DOCUMENT_SCHEMA.get_field_index("text"))


def write_shard(
    directory: Path, documents: Iterable[pa.RecordBatch], normalization: NormalizationOptions
) -> dict[str, object]:
    """Write a shard, and return its counts and Lucene's version under their manifest keys."""
    counts = _write_token_files(directory, documents, normalization)
    terms_path = directory / _TERMS_FILE
    lucene_version = lucene.write_lucene_index(terms_path, directory / shard.LUCENE_DIRECTORY)
    terms_path.unlink()
    return {**counts, "lucene": lucene_version}


def _write_token_files(
    directory: Path, documents: Iterable[pa.RecordBatch], normalization: NormalizationOptions
) -> dict[str, int]:
    """Write everything but the Lucene index, including the terms file that it is built from."""
    attribute_tables = [_ATTRIBUTE_SCHEMA.empty_table()]

    def iter_texts() -> Iterator[pa.Array]:
        for batch in documents:
            attribute_tables.append(pa.table(batch.select(_ATTRIBUTE_SCHEMA.names)))
            yield batch["text"]

    token_batches = tokenize_batches(iter_texts(), normalization)
    streams = [RaggedArray(batch.stream[:], batch.starts) for batch in token_batches]
    tokens = token_batches[0]  # all batches share its types and vocabulary
    type_word_ids = _write_vocabulary(directory, tokens, streams)
    types = {"spelling": tokens.surface_forms, "gap": tokens.separators, "word": type_word_ids}
    _write_table(directory / shard.TYPES_FILE, pa.table(types))

    starts = compute_offsets(np.concatenate([stream.lengths for stream in streams]))
    is_word = type_word_ids != BREAK_ID
    word_counts = np.concatenate([_count_row_words(*stream, is_word) for stream in streams])
    attributes = pa.concat_tables(attribute_tables)
    document_table = attributes.select(["name", "wrapped"])
    document_table = document_table.append_column("start", [starts[:-1]])
    document_table = document_table.append_column("words", [word_counts])
    _write_table(directory / shard.DOCUMENTS_FILE, document_table)

    source_files, fields = (attributes[name].combine_chunks() for name in ("file", "fields"))
    _write_table(directory / shard.FIELDS_FILE, shard.build_metadata_table(source_files, fields))
    _write_streams(directory, streams, type_word_ids)
    return {
        "documents": len(starts) - 1,
        "words": int(word_counts.sum()),
        "tokens": int(starts[-1]),
    }


def _write_vocabulary(directory: Path, tokens: Tokens, streams: list[RaggedArray]) -> IntArray:
    """Write the words in order of frequency, and return each type's new word id."""
    type_counts = np.zeros(len(tokens.type_word_ids), np.int32)
    for stream in streams:
        accumulate_counts(stream.values, type_counts)
    word_counts = np.bincount(tokens.type_word_ids, type_counts, len(tokens.vocabulary))
    frequencies = word_counts.astype(np.int32)
    order = np.append(BREAK_ID, 1 + np.argsort(-frequencies[1:], kind="stable"))
    words = tokens.vocabulary.take(order)
    columns = {
        "word": words,
        "frequency": frequencies[order],
        "alphabetical": pc.sort_indices(words).cast(pa.int32()),
    }
    _write_table(directory / shard.VOCABULARY_FILE, pa.table(columns))
    return np.argsort(order).astype(np.int32)[tokens.type_word_ids]


def _write_streams(directory: Path, streams: list[RaggedArray], type_word_ids: IntArray) -> None:
    """Write the tokens twice: as packed type ids, and as Lucene terms."""
    with (
        (directory / shard.STREAM_FILE).open("wb") as stream_file,
        (directory / _TERMS_FILE).open("wb") as terms_file,
    ):
        for stream in streams:
            stream_file.write(PackedIntArray.pack_values(stream.values, len(type_word_ids)).data)
            terms_file.write(lucene.encode_terms(stream, type_word_ids).data)
        stream_file.write(bytes(PackedIntArray.PADDING))


def _write_table(path: Path, table: pa.Table) -> None:
    """Write `table` as one uncompressed record batch, so that it can be memory-mapped."""
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table.combine_chunks())


@compile_kernel
def _count_row_words(type_ids: IntArray, starts: IntArray, is_word: BoolArray) -> IntArray:
    counts = np.zeros(len(starts) - 1, np.int32)
    for row in range(len(counts)):
        count = 0
        for type_id in type_ids[starts[row] : starts[row + 1]]:
            count += is_word[np.uint64(type_id)]
        counts[row] = count
    return counts
