"""Write a positional Lucene index, and search it for many phrases in one call.

A term is a word's id within its shard, in base 64. Ids are frequency ranks, so most terms have one
or two characters. Lucene indexes those a quarter faster than words, and no word exceeds its limit
on term length.
"""

import weakref
from functools import cache
from pathlib import Path

import numpy as np

from hitcount.arrays import IntArray, RaggedArray
from hitcount.jit import compile_kernel
from hitcount.storage import jvm
from hitcount.storage.jvm import JavaObject
from hitcount.storage.method_handles import (
    HandleExpression,
    HandleVariable,
    JavaMethod,
    JavaRoutine,
    build_iterator_loop,
    build_not_equal,
    build_while_loop,
    create_variables,
)

# Lucene counts a phrase's occurrences in a document in a float, which is exact up to this value.
MAX_EXACT_TERM_FREQUENCY = 2**24
_MAX_TERM_DIGITS = 5
_FIELD_NAME = "words"
_NO_MORE_DOCS = 2**31 - 1  # DocIdSetIterator.NO_MORE_DOCS

_INDEX_PACKAGE = "org.apache.lucene.index"
_SEARCH_PACKAGE = "org.apache.lucene.search"
_WRITER_CLASS = f"{_INDEX_PACKAGE}.IndexWriter"
_READER_CLASS = f"{_INDEX_PACKAGE}.IndexReader"
_DIRECTORY_READER_CLASS = f"{_INDEX_PACKAGE}.DirectoryReader"
_SEARCHER_CLASS = f"{_SEARCH_PACKAGE}.IndexSearcher"
_QUERY_CLASS = f"{_SEARCH_PACKAGE}.Query"
_SCORER_CLASS = f"{_SEARCH_PACKAGE}.Scorer"
_SCORE_MODE_CLASS = f"{_SEARCH_PACKAGE}.ScoreMode"
_DOC_ITERATOR_CLASS = f"{_SEARCH_PACKAGE}.DocIdSetIterator"
_BITSET_CLASS = "org.apache.lucene.util.FixedBitSet"
_DATA_OUTPUT_CLASS = "org.apache.lucene.store.ByteBuffersDataOutput"
_STRING_CLASS = "java.lang.String"
_BYTE_BUFFER_CLASS = "java.nio.ByteBuffer"
_BYTE_ORDER_CLASS = "java.nio.ByteOrder"


class LuceneReader:
    """An open Lucene index with one segment.

    `queries` has one phrase query per line, as `encode_terms` writes it. Every term must be in the
    index.
    """

    def __init__(self, directory: Path) -> None:
        with jvm.use_jvm():
            reader = jvm.load_java_class(_DIRECTORY_READER_CLASS).open(_open_directory(directory))
            searcher_class = jvm.load_java_class(_SEARCHER_CLASS)
            self._searcher = searcher_class(jvm.cast_java_object(_READER_CLASS, reader))
            self._searcher.setQueryCache(None)
            # With this similarity, a document's score is the query's occurrence count in it.
            similarity = jvm.load_java_class(f"{_SEARCH_PACKAGE}.similarities.RawTFSimilarity")()
            self._searcher.setSimilarity(similarity)
            self._segment = reader.leaves().get(0)
            self._block_count = (reader.maxDoc() + 63) // 64  # 64-bit blocks per bitset
            weakref.finalize(self, _close_reader, reader).atexit = False

    def search_postings(
        self, queries: str, document_id_map: IntArray
    ) -> tuple[RaggedArray, IntArray]:
        """Return the matching documents of each query, and its total occurrence count.

        `document_id_map` maps a Lucene document id to the id to return, or to -1 to exclude it.
        """
        with jvm.use_jvm():
            output = _build_postings_routine()(self._searcher, self._segment, queries).tostring()
        document_ids, starts, occurrence_counts = _decode_postings(
            np.frombuffer(output, "<i4"), queries.count("\n"), document_id_map
        )
        return RaggedArray(document_ids, starts), occurrence_counts

    def search_bitsets(self, queries: str) -> IntArray:
        """Return a document bitset per query. With many matches, this is faster than postings."""
        byte_count = queries.count("\n") * self._block_count * 8
        with jvm.use_jvm():
            fill_bitsets = _build_bitsets_routine()
            output = fill_bitsets(self._searcher, self._segment, queries, byte_count).tostring()
        return np.frombuffer(output, "<u8").reshape(-1, self._block_count)


def encode_terms(rows: RaggedArray, word_ids: IntArray) -> IntArray:
    """Return one ASCII line of space-separated terms per row. No row may be empty.

    `word_ids` maps the values of `rows` to word ids in the shard.
    """
    buffer = np.empty((len(rows.values) + 1) * (_MAX_TERM_DIGITS + 1), np.uint8)
    return buffer[: _write_terms(rows.values, rows.starts, word_ids, buffer)]


def write_lucene_index(terms_path: Path, directory: Path) -> str:
    """Index each line of `terms_path` as a document, and return Lucene's version."""
    with jvm.use_jvm():
        writer_class = jvm.load_java_class(_WRITER_CLASS)
        writer = writer_class(_open_directory(directory), _create_writer_config())
        try:
            lines = jvm.load_java_class("java.nio.file.Files").lines(jvm.to_java_path(terms_path))
            _build_indexing_routine()(writer, lines.iterator())
            lines.close()
        finally:
            writer.close()
        return str(jvm.load_java_class("org.apache.lucene.util.Version").LATEST.toString())


def warm_up_lucene(for_writing: bool) -> None:
    """Start the JVM, load Lucene's classes and build the routines ahead of their first use."""
    with jvm.use_jvm():
        _open_directory(Path()).close()
        jvm.load_java_class("org.apache.lucene.codecs.Codec").getDefault()
        if for_writing:
            jvm.load_java_class(_WRITER_CLASS)
            _create_writer_config()
            _build_indexing_routine()
        jvm.load_java_class(_DIRECTORY_READER_CLASS)
        jvm.load_java_class(_SEARCHER_CLASS)
        _build_bitsets_routine()
        _build_postings_routine()


def _open_directory(directory: Path) -> JavaObject:
    lock_factory = jvm.load_java_class("org.apache.lucene.store.NoLockFactory").INSTANCE
    directory_class = jvm.load_java_class("org.apache.lucene.store.MMapDirectory")
    return directory_class(jvm.to_java_path(directory), lock_factory)


def _close_reader(reader: JavaObject) -> None:
    with jvm.use_jvm():
        reader.close()


def _create_writer_config() -> JavaObject:
    analyzer = jvm.load_java_class("org.apache.lucene.analysis.core.WhitespaceAnalyzer")()
    config = jvm.load_java_class(f"{_INDEX_PACKAGE}.IndexWriterConfig")(analyzer)
    # Unless the heap is small, a shard fits in one buffer, which avoids a merge.
    heap_megabytes = jvm.load_java_class("java.lang.Runtime").getRuntime().maxMemory() / 2**20
    config.setRAMBufferSizeMB(min(1024.0, heap_megabytes / 8))
    config.setUseCompoundFile(False)
    config.setCommitOnClose(False)
    # Merging only adjacent segments keeps Lucene's document ids equal to the line numbers.
    config.setMergePolicy(jvm.load_java_class(f"{_INDEX_PACKAGE}.LogDocMergePolicy")())
    return config


@cache
def _build_indexing_routine() -> JavaRoutine:
    """Return a routine that indexes lines of terms. In Java:

    long run(IndexWriter writer, Iterator<String> lines) {
        while (lines.hasNext()) {
            String line = lines.next();
            writer.addDocument(List.of(new Field("words", line, fieldType)));
        }
        writer.forceMerge(1);
        return writer.commit();
    }
    """
    field_type = jvm.load_java_class("org.apache.lucene.document.FieldType")()
    index_options = jvm.load_java_class(f"{_INDEX_PACKAGE}.IndexOptions")
    field_type.setIndexOptions(index_options.DOCS_AND_FREQS_AND_POSITIONS)
    field_type.setOmitNorms(True)
    create_field = JavaMethod(
        "org.apache.lucene.document.Field.new",
        _STRING_CLASS,
        "java.lang.CharSequence",
        f"{_INDEX_PACKAGE}.IndexableFieldType",
    )
    create_list = JavaMethod("java.util.List.of", "java.lang.Object")
    add_document = JavaMethod(f"{_WRITER_CLASS}.addDocument", "java.lang.Iterable")
    force_merge = JavaMethod(f"{_WRITER_CLASS}.forceMerge", "int")
    commit = JavaMethod(f"{_WRITER_CLASS}.commit")

    variables = create_variables(3)
    writer, lines, line = variables
    document = create_list(create_field(_FIELD_NAME, line, field_type))
    return JavaRoutine(
        len(variables),
        build_iterator_loop(line, lines, add_document(writer, document)),
        force_merge(writer, 1),
        commit(writer),
    )


@cache
def _build_postings_routine() -> JavaRoutine:
    """Return a routine that lists each query's documents and occurrence counts. In Java:

    byte[] run(IndexSearcher searcher, LeafReaderContext segment, String queries) {
        var output = new ByteBuffersDataOutput();
        for (var lines = queries.lines().iterator(); lines.hasNext(); ) {
            Scorer scorer = phraseScorer(lines.next(), searcher, segment, ScoreMode.COMPLETE);
            DocIdSetIterator documents = scorer.iterator();
            while (documents.nextDoc() != NO_MORE_DOCS) {
                output.writeInt(documents.docID());
                output.writeInt(Math.round(scorer.score()));
            }
            output.writeInt(NO_MORE_DOCS);
        }
        return output.toArrayCopy();
    }
    """
    create_output = JavaMethod(f"{_DATA_OUTPUT_CLASS}.new")
    write_int = JavaMethod(f"{_DATA_OUTPUT_CLASS}.writeInt", "int")
    to_array = JavaMethod(f"{_DATA_OUTPUT_CLASS}.toArrayCopy")
    get_iterator = JavaMethod(f"{_SCORER_CLASS}.iterator")
    get_score = JavaMethod(f"{_SCORER_CLASS}.score")
    advance = JavaMethod(f"{_DOC_ITERATOR_CLASS}.nextDoc")
    get_document_id = JavaMethod(f"{_DOC_ITERATOR_CLASS}.docID")
    round_float = JavaMethod("java.lang.Math.round", "float")

    variables = create_variables(7)
    searcher, segment, queries, query, scorer, documents, output = variables
    return JavaRoutine(
        len(variables),
        output.assign(create_output()),
        queries.assign(_build_line_iterator(queries)),
        build_iterator_loop(
            query,
            queries,
            scorer.assign(_build_phrase_scorer(query, searcher, segment, "COMPLETE")),
            documents.assign(get_iterator(scorer)),
            build_while_loop(
                build_not_equal(advance(documents), _NO_MORE_DOCS),
                write_int(output, get_document_id(documents)),
                write_int(output, round_float(get_score(scorer))),
            ),
            write_int(output, _NO_MORE_DOCS),
        ),
        to_array(output),
    )


@cache
def _build_bitsets_routine() -> JavaRoutine:
    """Return a routine that writes a bitset of each query's documents. In Java:

    byte[] run(IndexSearcher searcher, LeafReaderContext segment, String queries, int byteCount) {
        ByteBuffer output = ByteBuffer.allocate(byteCount).order(ByteOrder.LITTLE_ENDIAN);
        LongBuffer longs = output.asLongBuffer();
        for (var lines = queries.lines().iterator(); lines.hasNext(); ) {
            String query = lines.next();
            var bitset = new FixedBitSet(searcher.getIndexReader().maxDoc());
            Scorer scorer = phraseScorer(query, searcher, segment, ScoreMode.COMPLETE_NO_SCORES);
            bitset.or(scorer.iterator());
            longs.put(bitset.getBits());
        }
        return output.array();
    }
    """
    little_endian = jvm.load_java_class(_BYTE_ORDER_CLASS).LITTLE_ENDIAN
    allocate = JavaMethod(f"{_BYTE_BUFFER_CLASS}.allocate", "int")
    set_order = JavaMethod(f"{_BYTE_BUFFER_CLASS}.order", _BYTE_ORDER_CLASS)
    to_long_buffer = JavaMethod(f"{_BYTE_BUFFER_CLASS}.asLongBuffer")
    to_array = JavaMethod(f"{_BYTE_BUFFER_CLASS}.array")
    put_longs = JavaMethod("java.nio.LongBuffer.put", "[J")
    to_int = JavaMethod("java.lang.Number.intValue")
    get_reader = JavaMethod(f"{_SEARCHER_CLASS}.getIndexReader")
    get_document_count = JavaMethod(f"{_READER_CLASS}.maxDoc")
    get_iterator = JavaMethod(f"{_SCORER_CLASS}.iterator")
    create_bitset = JavaMethod(f"{_BITSET_CLASS}.new", "int")
    add_documents = JavaMethod(f"{_BITSET_CLASS}.or", _DOC_ITERATOR_CLASS)
    get_bits = JavaMethod(f"{_BITSET_CLASS}.getBits")

    variables = create_variables(8)
    searcher, segment, queries, byte_count, query, bitset, output, longs = variables
    scorer = _build_phrase_scorer(query, searcher, segment, "COMPLETE_NO_SCORES")
    return JavaRoutine(
        len(variables),
        output.assign(set_order(allocate(to_int(byte_count)), little_endian)),
        longs.assign(to_long_buffer(output)),
        queries.assign(_build_line_iterator(queries)),
        build_iterator_loop(
            query,
            queries,
            bitset.assign(create_bitset(get_document_count(get_reader(searcher)))),
            add_documents(bitset, get_iterator(scorer)),
            put_longs(longs, get_bits(bitset)),
        ),
        to_array(output),
    )


def _build_phrase_scorer(
    line: HandleVariable, searcher: HandleVariable, segment: HandleVariable, score_mode_name: str
) -> HandleExpression:
    """Return the expression that the routines call `phraseScorer`. In Java:

        Query query = searcher.rewrite(new PhraseQuery("words", line.split(" ")));
        return searcher.createWeight(query, scoreMode, 1f).scorer(segment);

    Queries are built as objects, so no query parser sees the user's text.
    """
    split = JavaMethod(f"{_STRING_CLASS}.split", _STRING_CLASS)
    create_phrase_query = JavaMethod(
        f"{_SEARCH_PACKAGE}.PhraseQuery.new", _STRING_CLASS, f"[L{_STRING_CLASS};"
    )
    rewrite = JavaMethod(f"{_SEARCHER_CLASS}.rewrite", _QUERY_CLASS)
    create_weight = JavaMethod(
        f"{_SEARCHER_CLASS}.createWeight", _QUERY_CLASS, _SCORE_MODE_CLASS, "float"
    )
    create_scorer = JavaMethod(
        f"{_SEARCH_PACKAGE}.Weight.scorer", f"{_INDEX_PACKAGE}.LeafReaderContext"
    )
    score_mode = getattr(jvm.load_java_class(_SCORE_MODE_CLASS), score_mode_name)
    query = rewrite(searcher, create_phrase_query(_FIELD_NAME, split(line, " ")))
    return create_scorer(create_weight(searcher, query, score_mode, 1.0), segment)


def _build_line_iterator(text: HandleVariable) -> HandleExpression:
    """Return the expression `text.lines().iterator()`."""
    get_lines = JavaMethod(f"{_STRING_CLASS}.lines")
    get_iterator = JavaMethod("java.util.stream.BaseStream.iterator")
    return get_iterator(get_lines(text))


@compile_kernel
def _write_terms(values: IntArray, starts: IntArray, word_ids: IntArray, buffer: IntArray) -> int:
    """Write each row as a line of terms into `buffer`, and return the byte count."""
    end = 0
    for row in range(len(starts) - 1):
        for value in values[starts[row] : starts[row + 1]]:
            word_id, digit_count = word_ids[value], 0
            # Branchless: write every digit, then advance past only the significant ones.
            for digit in range(_MAX_TERM_DIGITS):
                buffer[np.uint64(end + digit)] = ord("0") + (word_id >> 6 * digit & 63)
                digit_count += (word_id >> 6 * digit > 0) | (digit == 0)
            buffer[np.uint64(end + digit_count)] = ord(" ")
            end += digit_count + 1
        buffer[end - 1] = ord("\n")
    return end


@compile_kernel
def _decode_postings(
    output: IntArray, query_count: int, document_id_map: IntArray
) -> tuple[IntArray, IntArray, IntArray]:
    """Split the postings routine's `output` into document ids, row starts and occurrence counts."""
    document_ids = np.empty((len(output) - query_count) // 2, np.int32)
    starts, occurrence_counts = np.zeros(query_count + 1, np.int64), np.zeros(query_count, np.int64)
    cursor = posting_count = 0
    for query in range(query_count):
        while output[cursor] != _NO_MORE_DOCS:
            document_ids[posting_count] = document_id_map[output[cursor]]
            is_selected = document_ids[posting_count] >= 0
            occurrence_counts[query] += output[cursor + 1] * is_selected
            cursor, posting_count = cursor + 2, posting_count + is_selected
        starts[query + 1] = posting_count
        cursor += 1
    return document_ids[:posting_count], starts, occurrence_counts
