"""A shard: one Lucene index, its documents' tokens with random access, and their metadata.

A shard's files are immutable. They are memory-mapped, and stay open for later calls.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray, compute_offsets
from hitcount.errors import InputError
from hitcount.files import compute_digest
from hitcount.jit import compile_kernel
from hitcount.packed import PackedIntArray
from hitcount.readers.headers import normalize_column_name
from hitcount.readers.jsonl import MAX_METADATA_FIELDS
from hitcount.storage import lucene
from hitcount.storage.manifest import ShardEntry
from hitcount.tokenizer.string_store import get_utf8_buffers, search_sorted_strings
from hitcount.tokenizer.tokens import BREAK_ID, UNKNOWN_ID, Tokens

LUCENE_DIRECTORY = "lucene"
STREAM_FILE = "stream.bin"
TYPES_FILE = "types.arrow"
VOCABULARY_FILE = "vocabulary.arrow"
DOCUMENTS_FILE = "documents.arrow"
FIELDS_FILE = "fields.arrow"
SOURCE_FILE_COLUMN = ""  # the column of FIELDS_FILE that holds each document's source file

_URL_HOST_PATTERN = r"^\w+://(?:[^/@]*@)?(?P<host>[^/:?#]+)"
_MAX_OPEN_SHARDS = 4000  # a shard maps about ten files, and Linux allows 65,530 maps per process
_MAX_CACHED_SELECTIONS = 16  # a selection may hold a copy of its tokens
_CACHED_LOOKUP_SIZES = range(20_000, 100_000)  # in words; several scans share such a vocabulary


@dataclass(frozen=True)
class Shard:
    """A reference to a shard, small enough to send to a worker.

    With a `selection_bitset`, it behaves as a shard of only the selected documents: document ids
    and positions are renumbered. Stored ids are those of the unfiltered shard.
    """

    directory: Path
    document_count: int
    word_count: int
    token_count: int  # words and breaks
    token_offset: int  # tokens in earlier shards, so corpus positions do not depend on sharding
    checksum: str  # distinguishes a rebuilt shard from one that a worker still has open
    selection_bitset: bytes | None = None  # one bit per stored document

    @classmethod
    def from_entry(
        cls, entry: ShardEntry, shards_directory: Path, token_offset: int = 0
    ) -> "Shard":
        """Return the shard that a manifest entry describes, without opening its files."""
        checksum = compute_digest(
            [fingerprint.sha256 for fingerprint in entry.file_fingerprints.values()]
        )
        directory = shards_directory / entry.name
        return cls(
            directory,
            entry.document_count,
            entry.word_count,
            entry.token_count,
            token_offset,
            checksum,
        )

    def select_documents(self, mask: BoolArray, token_offset: int) -> "Shard":
        """Return a shard of the documents in `mask`, which starts at `token_offset`."""
        if mask.all():
            return replace(self, token_offset=token_offset)
        files, stored_ids = self._files, self.stored_document_ids[mask]
        stored_mask = np.zeros(len(files.documents), bool)
        stored_mask[stored_ids] = True
        return Shard(
            directory=self.directory,
            document_count=len(stored_ids),
            word_count=int(files.document_word_counts[stored_ids].sum()),
            token_count=int(files.document_lengths[stored_ids].sum()),
            token_offset=token_offset,
            checksum=self.checksum,
            selection_bitset=np.packbits(stored_mask).tobytes(),
        )

    @property
    def tokens(self) -> Tokens:
        """All documents' tokens. Word ids after BREAK_ID are the stored shard's frequency ranks."""
        return self._contents.tokens

    @property
    def vocabulary(self) -> pa.Array:
        """The words of the stored shard, by word id."""
        return self._files.tokens.vocabulary

    @property
    def word_frequencies(self) -> IntArray:
        """The occurrence count of each word, by word id."""
        return self._contents.word_frequencies

    @property
    def document_starts(self) -> IntArray:
        """The position of each document in `tokens`, followed by the token count."""
        return self._contents.document_starts

    @property
    def stored_document_ids(self) -> IntArray:
        """The stored id of each document."""
        return self._contents.stored_document_ids

    @property
    def document_word_counts(self) -> IntArray:
        """The number of words in each document."""
        return np.asarray(self._files.document_word_counts[self.stored_document_ids])

    @property
    def is_wrapped(self) -> BoolArray:
        """Whether each document is plain text, in which a line break does not end a paragraph."""
        return np.asarray(self._files.is_wrapped[self.stored_document_ids])

    @property
    def max_document_length(self) -> int:
        """The token count of the longest stored document."""
        return self._files.max_document_length

    @property
    def selected_ratio(self) -> float:
        """The fraction of the stored tokens that is selected. Lucene reads them all."""
        return self.token_count / len(self._files.tokens.stream)

    @property
    def field_names(self) -> list[str]:
        """The names of the metadata columns, including SOURCE_FILE_COLUMN."""
        return list(self._files.fields.schema.names)

    def get_field(self, name: str) -> pa.DictionaryArray:
        """Return each document's value of the metadata field `name`."""
        column = self._files.fields[name]
        return column.take(self.stored_document_ids) if self.selection_bitset else column

    def get_document_names(self, document_ids: IntArray) -> pa.Array:
        """Return the name of each of `document_ids`."""
        return self._files.documents["name"].take(self.stored_document_ids[document_ids])

    def get_document_tokens(self, document_ids: IntArray) -> Tokens:
        """Return a copy of the tokens of `document_ids`."""
        return self._files.tokens.take(self.stored_document_ids[document_ids])

    def get_document_texts(self, document_ids: IntArray) -> pa.Array:
        """Return the text of each of `document_ids`, exactly as it was indexed."""
        stored_ids, tokens = self.stored_document_ids[document_ids], self._files.tokens
        return tokens.get_span_texts(tokens.starts[stored_ids], tokens.starts[stored_ids + 1])

    def find_document_ids(self, positions: IntArray) -> IntArray:
        """Return the document that contains each of the shard-relative `positions`."""
        return self.document_starts.searchsorted(positions, "right") - 1

    def find_position_slice(self, corpus_positions: IntArray) -> slice:
        """Return the slice of the ascending `corpus_positions` that lies in this shard."""
        bounds = [self.token_offset, self.token_offset + self.token_count]
        return slice(*corpus_positions.searchsorted(bounds))

    def get_word_ids(self, words: pa.Array) -> IntArray:
        """Return this shard's id for each of `words`, or UNKNOWN_ID."""
        files = self._files
        if last_lookup := files.last_lookup:
            last_words, last_word_ids = last_lookup
            if last_words is words:
                return last_word_ids.copy()
        word_ids = search_sorted_strings(*files.sorted_vocabulary, get_utf8_buffers(words))
        if len(words) in _CACHED_LOOKUP_SIZES:
            files.last_lookup = words, word_ids.copy()
        return word_ids

    def get_word_frequencies(self, word_ids: IntArray) -> IntArray:
        """Return the occurrence count of each of `word_ids`, which is 0 for UNKNOWN_ID."""
        return np.where(word_ids == UNKNOWN_ID, 0, self.word_frequencies[word_ids])

    def count_context_words(self, starts: IntArray, stops: IntArray, window_size: int) -> IntArray:
        """Count, by word id, the words within `window_size` of a span. A break ends a window."""
        tokens = self.tokens
        assert isinstance(tokens.stream, PackedIntArray)
        is_break = tokens.type_word_ids == BREAK_ID
        type_counts = tokens.stream.count_context_values(starts, stops, window_size, is_break)
        word_counts = np.bincount(tokens.type_word_ids, type_counts, len(tokens.vocabulary))
        return word_counts.astype(np.int64)

    def search_postings(
        self, phrases: RaggedArray, word_ids: IntArray
    ) -> tuple[RaggedArray, IntArray]:
        """Search Lucene, and return each phrase's documents and its total occurrence count.

        `word_ids` must map every value of `phrases` to a word id in this shard.
        """
        queries = _format_queries(phrases, word_ids)
        return self._files.reader.search_postings(queries, self._contents.document_id_map)

    def search_bitsets(self, phrases: RaggedArray, word_ids: IntArray) -> IntArray:
        """Return the documents that `search_postings` finds, as one bitset per phrase."""
        bitsets = self._files.reader.search_bitsets(_format_queries(phrases, word_ids))
        return _load_selection(self).compress_bitsets(bitsets) if self.selection_bitset else bitsets

    @property
    def _files(self) -> "_ShardFiles":
        return _open_shard_files(self.directory, self.checksum)

    @property
    def _contents(self) -> "_ShardFiles | _DocumentSelection":
        return _load_selection(self) if self.selection_bitset else self._files


class _ShardFiles:
    """The memory-mapped files of a shard."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        types = _map_record_batch(directory / TYPES_FILE)
        vocabulary = _map_record_batch(directory / VOCABULARY_FILE)
        self.documents = _map_record_batch(directory / DOCUMENTS_FILE)
        stream_bytes = np.frombuffer(_map_file(directory / STREAM_FILE), np.uint8)
        stream = PackedIntArray(stream_bytes, len(types))
        starts = np.append(self.documents["start"], len(stream))
        type_word_ids, words = types["word"].to_numpy(), vocabulary["word"]
        self.tokens = Tokens(stream, starts, types["spelling"], types["gap"], type_word_ids, words)
        self.word_frequencies = np.asarray(vocabulary["frequency"])
        self.sorted_vocabulary = get_utf8_buffers(words), vocabulary["alphabetical"].to_numpy()
        self.last_lookup: tuple[pa.Array, IntArray] | None = None
        self.document_starts = starts
        self.document_lengths = np.diff(starts)
        self.max_document_length = int(self.document_lengths.max())
        self.is_wrapped = np.asarray(self.documents["wrapped"])
        # Identity maps, for the same interface as _DocumentSelection.
        self.stored_document_ids = np.arange(len(self.documents), dtype=np.int32)
        self.document_id_map = self.stored_document_ids

    @cached_property
    def document_word_counts(self) -> IntArray:
        return np.asarray(self.documents["words"])

    @cached_property
    def fields(self) -> pa.RecordBatch:
        return _map_record_batch(self._directory / FIELDS_FILE)

    @cached_property
    def reader(self) -> lucene.LuceneReader:
        return lucene.LuceneReader(self._directory / LUCENE_DIRECTORY)


class _DocumentSelection:
    """A subset of a shard's stored documents, renumbered from 0."""

    def __init__(self, stored_tokens: Tokens, mask: BoolArray) -> None:
        self._stored_tokens, self._mask = stored_tokens, mask
        self.stored_document_ids = np.flatnonzero(mask)
        self.document_id_map = np.where(mask, np.cumsum(mask) - 1, -1).astype(np.int32)
        self.document_starts = compute_offsets(np.diff(stored_tokens.starts)[mask])
        # The start and stop positions of each run of selected documents, interleaved.
        mask_changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        self._range_bounds = stored_tokens.starts[mask_changes]

    @cached_property
    def tokens(self) -> Tokens:
        assert isinstance(self._stored_tokens.stream, PackedIntArray)
        stream = self._stored_tokens.stream.gather_ranges(self._range_bounds)
        return replace(self._stored_tokens, stream=stream, starts=self.document_starts)

    @cached_property
    def word_frequencies(self) -> IntArray:
        tokens = self._stored_tokens
        assert isinstance(tokens.stream, PackedIntArray)
        type_counts = tokens.stream.count_values(self._range_bounds)
        word_counts = np.bincount(tokens.type_word_ids, type_counts, len(tokens.vocabulary))
        return word_counts.astype(np.int32)

    def compress_bitsets(self, stored_bitsets: IntArray) -> IntArray:
        """Convert bitsets over the stored documents to bitsets over the selected ones."""
        mask_bytes = np.zeros(stored_bitsets.shape[1] * 8, np.uint8)
        packed_mask = np.packbits(self._mask, bitorder="little")
        mask_bytes[: len(packed_mask)] = packed_mask
        block_count = (len(self.stored_document_ids) + 63) // 64
        bitsets = np.zeros((len(stored_bitsets), block_count), np.uint64)
        _extract_masked_bits(stored_bitsets, mask_bytes.view("<u8"), bitsets)
        return bitsets


def build_metadata_table(source_files: pa.Array, fields: pa.MapArray) -> pa.Table:
    """Return a row per document, and a dictionary-encoded column per field.

    Only the MAX_METADATA_FIELDS most frequent fields are kept, under normalized names.
    """
    item_document_ids = np.repeat(np.arange(len(fields)), np.diff(fields.offsets))
    raw_keys = fields.keys.dictionary_encode()
    names = pa.array(map(normalize_column_name, raw_keys.dictionary.to_pylist()), pa.string())
    keys = names.dictionary_encode()
    item_key_ids = keys.indices.to_numpy()[raw_keys.indices.to_numpy()]
    columns = {}
    for key_id in np.argsort(-np.bincount(item_key_ids), kind="stable")[:MAX_METADATA_FIELDS]:
        item_indices = np.flatnonzero(item_key_ids == key_id)
        document_items = np.full(len(fields), -1)
        document_items[item_document_ids[item_indices]] = item_indices
        column = fields.items.take(pa.array(document_items, mask=document_items < 0))
        columns[keys.dictionary[key_id].as_py()] = column
    url_columns = [columns[name] for name in columns if name.endswith(("url", "target-uri"))]
    if url_columns and "host" not in columns:
        hosts = pc.struct_field(pc.extract_regex(url_columns[0], _URL_HOST_PATTERN), 0)
        columns["host"] = pc.utf8_lower(hosts)
    columns[SOURCE_FILE_COLUMN] = source_files
    return pa.table({name: column.dictionary_encode() for name, column in columns.items()})


def close_all_shards() -> None:
    """Unmap every open shard. A deleted shard occupies disk space for as long as it is mapped."""
    _open_shard_files.cache_clear()
    _load_selection.cache_clear()


@lru_cache(maxsize=_MAX_OPEN_SHARDS)
def _open_shard_files(directory: Path, checksum: str) -> _ShardFiles:
    """Map the files in `directory`. `checksum` is only part of the cache key."""
    try:
        return _ShardFiles(directory)
    except FileNotFoundError:
        index_directory = directory.parent.parent
        problem = f"{index_directory} has changed since it was opened."
        raise InputError(problem, value=index_directory, hint="Open it again.") from None


@lru_cache(maxsize=_MAX_CACHED_SELECTIONS)
def _load_selection(shard: Shard) -> _DocumentSelection:
    files = _open_shard_files(shard.directory, shard.checksum)
    packed_mask = np.frombuffer(shard.selection_bitset or b"", np.uint8)
    mask = np.unpackbits(packed_mask, count=len(files.documents)).view(bool)
    return _DocumentSelection(files.tokens, mask)


def _map_file(path: Path) -> pa.Buffer:
    with pa.memory_map(str(path)) as file:  # the map outlives the file descriptor
        return file.read_buffer()


def _map_record_batch(path: Path) -> pa.RecordBatch:
    return pa.ipc.open_file(_map_file(path)).get_batch(0)


def _format_queries(phrases: RaggedArray, word_ids: IntArray) -> str:
    return lucene.encode_terms(phrases, word_ids).tobytes().decode("ascii")


@compile_kernel
def _extract_masked_bits(source: IntArray, mask: IntArray, target: IntArray) -> None:
    """Pack the bits of each `source` row that `mask` selects into `target`, a run at a time."""
    bit_count = 0
    for block in range(len(mask)):
        start = 0
        while start < 64:
            length = 0
            while start + length < 64 and mask[block] >> np.uint64(start + length) & np.uint64(1):
                length += 1
            if length:
                run_mask, shift = ~np.uint64(0) >> np.uint64(64 - length), bit_count & 63
                for row in range(len(target)):
                    run_bits = source[row, block] >> np.uint64(start) & run_mask
                    target[row, bit_count >> 6] |= run_bits << np.uint64(shift)
                    if shift + length > 64:
                        target[row, (bit_count >> 6) + 1] |= run_bits >> np.uint64(64 - shift)
            start, bit_count = start + length + 1, bit_count + length
