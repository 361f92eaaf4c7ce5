"""The entry points of hitcount: open, build and parse an index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import xxhash

from hitcount import parallel
from hitcount.arrays import BoolArray, FloatArray, IntArray, RaggedArray
from hitcount.errors import Command, InputError, Message, Option
from hitcount.files import acquire_write_lock, compute_digest, is_writable
from hitcount.indexer.builder import build_index
from hitcount.indexer.plan import BuildOptions
from hitcount.indexer.upgrade import load_upgraded_manifest
from hitcount.metadata import DocumentMetadata, WhereConditions, normalize_conditions
from hitcount.parser import ParseBlock
from hitcount.parser.store import add_parses, read_block_document_ids
from hitcount.readers import Document, PathLike, identify_language
from hitcount.search import (
    OccurrenceSampler,
    PatternBatch,
    PatternLocator,
    PhraseTrie,
    QueryBatch,
    QueryCounts,
    vocabulary,
)
from hitcount.search.counts import execute_query
from hitcount.search.locator import execute_pattern_query, extract_excerpts
from hitcount.search.sampler import compute_document_seeds
from hitcount.storage.cache import JSON_CACHE, TABLE_CACHE, get_or_compute, is_cached
from hitcount.storage.manifest import (
    MANIFEST_FILE,
    PARSES_DIRECTORY,
    SHARDS_DIRECTORY,
    Manifest,
    is_index_directory,
)
from hitcount.storage.shard import Shard
from hitcount.tokenizer import Tokens, lemmatize_word_array, tokenize_texts

__all__ = [
    "BuildOptions",
    "Index",
    "Shard",
    "WhereConditions",
    "build_index",
    "is_index_directory",
    "parse_index",
]

_IRREGULAR_FORM_CANDIDATES = 10_000  # irregular inflections are sought in this many top words


class Index:
    """An open index, which gives exact counts over a corpus.

    Pass it as the `index` of any function in place of a directory, so that the directory is checked
    only once. Threads may share it. An index from an earlier release is upgraded when opened.

    Users may call `where` and read the attributes below. The other members serve `mwedist`
    itself, and may change in any release.

    Args:
        folder: A directory that `mwedist.index` wrote.
        check_sources: Whether to reject the index if a source file has changed since it was built.
            A missing source is always accepted, because an index does not need its sources.

    Attributes:
        directory: The index directory, as a `Path`.
        document_count: The number of documents.
        word_count: The number of words.
        conditions: The conditions passed to `where`, if this is a subcorpus.
        language: The language code, or None if it cannot be identified.
        fingerprint: A digest that is equal for equal contents.

    Raises:
        InputError: If `folder` is not a finished index, has a corrupt file or a newer format, or
            needs an upgrade but is read-only; or if `check_sources` finds a changed source.
    """

    def __init__(self, folder: PathLike, check_sources: bool = True) -> None:
        self.directory = Path(folder).expanduser()
        self._manifest_mtime = self._read_manifest_mtime()
        self.manifest = load_upgraded_manifest(self.directory)
        self.manifest.validate_shards(self.directory)
        if check_sources and (changed_paths := self.manifest.find_changed_sources()):
            raise InputError(
                f"{changed_paths[0]} has changed since it was indexed.",
                value=changed_paths[0],
                hint=Message("Run ", Command("index"), " again."),
            )
        self.normalization = self.manifest.normalization
        self._initialize_documents(_list_shards(self.manifest, self.directory), conditions=[])

    def _initialize_documents(self, shards: list[Shard], conditions: list[str]) -> None:
        """Set the attributes that differ between an index and its subcorpora."""
        self.shards = shards
        self.conditions = conditions
        self.document_count = sum(shard.document_count for shard in shards)
        self.word_count = sum(shard.word_count for shard in shards)
        self.token_count = sum(shard.token_count for shard in shards)
        self.metadata = DocumentMetadata(self.manifest, shards)
        self._last_subcorpus: Self | None = None

    def reopen_if_changed(self) -> "Index":
        """Return a new `Index` if the directory was built or parsed since opening, or else self."""
        is_unchanged = self._manifest_mtime == self._read_manifest_mtime()
        return self if is_unchanged else Index(self.directory)

    def _read_manifest_mtime(self) -> int | None:
        with suppress(OSError):
            return (self.directory / MANIFEST_FILE).stat().st_mtime_ns
        return None

    def where(self, conditions: WhereConditions) -> Self:
        """Return the subcorpus that meets all `conditions`, as an index of only those documents.

        Args:
            conditions: A string such as "year>=2000", a list of such strings, or a dict that maps
                each field to its required value or to a list of accepted values.

        Raises:
            InputError: If a condition is malformed, names an unknown field or value, or if no
                document meets them all.
        """
        new_conditions = normalize_conditions(conditions)
        if not new_conditions:
            return self
        cached = self._last_subcorpus  # calls in a loop request the same subcorpus repeatedly
        if cached and cached.conditions == [*self.conditions, *new_conditions]:
            return cached
        masks = [self.metadata.evaluate_condition(condition) for condition in new_conditions]
        mask = np.logical_and.reduce(masks)
        if not mask.any():
            problem = f"no document has {_format_conjunction(new_conditions)}."
            raise InputError(problem, parameter="where", value=new_conditions)
        subcorpus = self._last_subcorpus = self.select_documents(mask, new_conditions)
        return subcorpus

    def filter_by_phrases(self, phrases: list[str]) -> Self:
        """Return the subcorpus of the documents that contain all of `phrases`."""
        locator = PatternLocator(self.parse_patterns(phrases, literal=True))
        matches_by_shard = self.map_shards(locator.find_documents)
        shard_masks = [
            np.isin(np.arange(shard.document_count), document_ids)
            for shard, document_ids in zip(self.shards, matches_by_shard, strict=True)
        ]
        mask = np.concatenate(shard_masks)
        if not mask.any():
            raise InputError(
                f"no document holds {_format_conjunction(phrases)}.",
                parameter="given",
                value=phrases,
                hint=Message("Choose another ", Option("given"), "."),
            )
        return self.select_documents(mask)

    def select_documents(self, mask: BoolArray, conditions: Iterable[str] = ()) -> Self:
        """Return the subcorpus of a non-empty document `mask`, which `conditions` describe."""
        shards, token_offset = [], 0
        shard_stops = np.cumsum([shard.document_count for shard in self.shards])
        for shard, shard_mask in zip(self.shards, np.split(mask, shard_stops[:-1]), strict=True):
            if shard_mask.any():
                shards.append(shard.select_documents(shard_mask, token_offset))
                token_offset += shards[-1].token_count
        # A new object, not a copy, so that it inherits none of the cached properties.
        subcorpus = object.__new__(type(self))
        subcorpus.directory = self.directory
        subcorpus._manifest_mtime = self._manifest_mtime
        subcorpus.manifest = self.manifest
        subcorpus.normalization = self.normalization
        subcorpus._initialize_documents(shards, [*self.conditions, *conditions])
        return subcorpus

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the contents. That of a subcorpus also covers which documents it selects."""
        if self.document_count == self.manifest.document_count:
            return self.manifest.fingerprint
        entries = self.manifest.shards
        offsets = np.cumsum([0, *(entry.document_count for entry in entries)])
        shard_offsets = dict(zip((entry.name for entry in entries), offsets, strict=False))
        document_ids = [
            shard_offsets[shard.directory.name] + shard.stored_document_ids for shard in self.shards
        ]
        selection_hash = xxhash.xxh3_64_hexdigest(np.concatenate(document_ids).astype("<i8").data)
        return compute_digest(self.manifest.fingerprint, selection_hash)

    @cached_property
    def parses(self) -> list[ParseBlock]:
        """The blocks of stored parses, which may cover all, some or none of the documents."""
        entries_by_shard = {entry.name: entry.parses for entry in self.manifest.shards}
        blocks = []
        for shard in self.shards:
            for entry in entries_by_shard[shard.directory.name]:
                path, word_count = (
                    shard.directory / PARSES_DIRECTORY / entry.file_name,
                    entry.word_count,
                )
                if shard.selection_bitset:
                    is_parsed = np.isin(shard.stored_document_ids, read_block_document_ids(path))
                    word_count = int(shard.document_word_counts[is_parsed].sum())
                    if not word_count:
                        continue
                block = ParseBlock(
                    path,
                    word_count,
                    entry.language,
                    shard.checksum,
                    shard.selection_bitset,
                    entry.is_gold,
                )
                blocks.append(block)
        return blocks

    def get_parse_shard(self, block: ParseBlock) -> Shard:
        """Return the shard that `block` belongs to."""
        return next(shard for shard in self.shards if block.path.is_relative_to(shard.directory))

    def read_parsed_documents(self, block: ParseBlock) -> list[Document]:
        """Return the documents of `block`. From a treebank, only the sentences with a tree."""
        shard, trees = self.get_parse_shard(block), block.load_trees()
        stored_ids, first_sentence_ids = np.unique(trees.document_ids, return_index=True)
        document_ids = shard.stored_document_ids.searchsorted(stored_ids)
        if block.is_gold:
            sentence_ids = np.arange(len(trees.document_ids))
            sentences = RaggedArray(sentence_ids, np.append(first_sentence_ids, len(sentence_ids)))
            texts = sentences.join_strings(trees.get_sentence_texts(sentence_ids), "\n")
        else:
            texts = shard.get_document_texts(document_ids)
        columns = shard.get_document_names(document_ids), texts, shard.is_wrapped[document_ids]
        return list(map(Document, *(column.tolist() for column in columns)))

    @property
    def parsed_word_count(self) -> int:
        """The number of words that have a parse."""
        return min(sum(block.word_count for block in self.parses), self.word_count)

    @property
    def language(self) -> str | None:
        """The language declared for indexing or parsing, or else identified from the text."""
        declared_languages = [
            self.normalization.lemma_language,
            *(source.reader_options.language for source in self.manifest.sources),
            *(block.language for block in self.parses),
        ]
        if declared_language := next(filter(None, declared_languages), None):
            return declared_language
        language: str | None = self.get_or_compute_json("language", _identify_index_language)
        return language

    def get_or_compute_json(self, name: str, compute: Callable[["Index"], Any]) -> Any:
        """Return `compute(self)`, a JSON value that must depend only on the index's contents.

        It is cached under `name` in memory, and in the index directory if that is writable.
        """
        key = self._get_cache_key(name)
        return get_or_compute(self.directory, key, partial(compute, self), JSON_CACHE)

    def get_or_compute_table(self, name: str, compute: Callable[["Index"], pa.Table]) -> pa.Table:
        """Return `compute(self)`, an Arrow table, cached as in `get_or_compute_json`."""
        key = self._get_cache_key(name)
        return get_or_compute(self.directory, key, partial(compute, self), TABLE_CACHE)

    def has_cached_table(self, name: str) -> bool:
        """Return whether `get_or_compute_table` has the table `name` in memory or on disk."""
        return is_cached(self.directory, self._get_cache_key(name), TABLE_CACHE)

    def _get_cache_key(self, name: str) -> str:
        return f"{self.fingerprint}-{name}"

    def tokenize(self, texts: Iterable[str] | pa.Array) -> Tokens:
        """Tokenize `texts` with the normalization of this index."""
        return tokenize_texts(texts, self.normalization)

    def parse_patterns(self, texts: list[str], literal: bool = False) -> PatternBatch:
        """Parse `texts` as patterns over this index's words, or with `literal` as plain phrases."""
        find_words = partial(vocabulary.find_matching_words, self.shards)
        return PatternBatch.parse(texts, self.normalization, literal, find_words)

    def execute_query(self, words: pa.Array, query: QueryBatch) -> QueryCounts:
        """Return the counts of `query`, whose phrases are rows of indices of distinct `words`."""
        return execute_query(self.shards, words, query)

    def execute_pattern_query(self, patterns: PatternBatch, query: QueryBatch) -> QueryCounts:
        """Return the counts of `query`, whose phrases are rows of slots of `patterns`."""
        return execute_pattern_query(self.shards, patterns, query)

    def count_phrases(self, words: pa.Array, phrases: RaggedArray) -> QueryCounts:
        """Return the counts of `phrases`, which are rows of indices of distinct `words`."""
        query = QueryBatch()
        query.add_phrases(phrases)
        return self.execute_query(words, query)

    def count_documents(self, *phrases: str) -> int:
        """Return the number of documents that contain all of `phrases`."""
        tokens, query = self.tokenize(phrases), QueryBatch()
        phrase_indices = query.add_conditions(tokens.to_phrases())
        query.add_conjunctions(RaggedArray.from_rows([phrase_indices.tolist()]))
        return int(self.execute_query(tokens.vocabulary, query).joint_counts[0])

    def build_sampler(
        self, words: pa.Array, phrases: RaggedArray, sample_rates: FloatArray
    ) -> OccurrenceSampler:
        """Return a sampler of about `sample_rates` of the occurrences of distinct `phrases`."""
        return OccurrenceSampler(PhraseTrie(words, phrases), sample_rates, self._document_seeds)

    @cached_property
    def _document_seeds(self) -> dict[int, IntArray]:
        return compute_document_seeds(self.shards)

    def get_word_frequencies(self, words: pa.Array) -> IntArray:
        """Return the occurrence count of each of `words`."""
        return vocabulary.sum_word_frequencies(self.shards, words)

    def find_frequent_words(self, min_frequency: int) -> pa.Array:
        """Return the words that occur at least `min_frequency` times, in alphabetical order."""
        return vocabulary.find_frequent_words(self.shards, min_frequency)

    def get_most_frequent_words(self, limit: int) -> tuple[list[str], list[int]]:
        """Return the `limit` most frequent words, and their frequencies."""
        words, frequencies = self.get_or_compute_json(
            f"commonest-{limit}",  # a file name in existing indexes
            lambda index: vocabulary.find_most_frequent_words(index.shards, limit),
        )
        return words, frequencies

    def find_inflections(self, word: str, language: str | None) -> list[str]:
        """Return `word` and the indexed words that have the same lemma in `language`."""
        if self.normalization.lemma_language or not language:
            return [word]
        frequent_words, _ = self.get_most_frequent_words(_IRREGULAR_FORM_CANDIDATES)
        return vocabulary.find_inflections(self.shards, word, language, frequent_words)

    def lemmatize(self, words: list[str]) -> list[str]:
        """Return the lemmas of `words`. In an index of lemmas, they are returned unchanged."""
        language = None if self.normalization.lemma_language else self.language
        return list(lemmatize_word_array(pa.array(words, pa.string()), language).to_pylist())

    def sample_excerpts(self, position_count: int, lengths: Iterable[int]) -> list[str]:
        """Return excerpts of each of `lengths` words from `position_count` evenly spaced positions.

        Excerpts that contain a break are omitted.
        """
        positions = np.unique(np.linspace(0, self.token_count - 1, position_count).astype(int))
        lengths = list(lengths)
        return [
            text for shard in self.shards for text in extract_excerpts(shard, positions, lengths)
        ]

    def map_shards[Result](
        self, task: Callable[..., Result], *arguments: Any, label: str | None = None
    ) -> Iterator[Result]:
        """Run `task(shard, *arguments)` in parallel, and yield the results in corpus order."""
        task_arguments = [(shard, *arguments) for shard in self.shards]
        return parallel.run_tasks(task, task_arguments, label, use_threads=True)

    def map_shard_partitions[Result](
        self, task: Callable[..., Result], *arguments: Any
    ) -> Iterator[Result]:
        """Run `task(shards, *arguments)` on one balanced partition of the shards per worker."""
        partitions = parallel.partition_by_size(self.shards, lambda shard: shard.token_count)
        task_arguments = [(shards, *arguments) for shards in partitions]
        return parallel.run_tasks(task, task_arguments, use_threads=True)


def parse_index(directory: Path, parser: str | None, max_words: int | None) -> None:
    """Store parses of about `max_words` words, or of all. `parser` defaults to the index's own."""
    Index(directory)  # validates and upgrades, which takes the write lock itself
    if not is_writable(directory):
        problem = f"{directory} is read-only, so it cannot store a parse."
        raise InputError(problem, value=directory, hint="Parse a copy of it.")
    with acquire_write_lock(directory):
        index = Index(directory)
        if not parser and index.manifest.parser:
            parser = index.manifest.parser.name
        if not parser:
            example = Option("parser", "en_core_web_sm")
            raise InputError(
                Message("name a spaCy model, as in ", example, "."), parameter="parser"
            )
        add_parses(index.manifest, index.shards, directory, parser, max_words)


def _list_shards(manifest: Manifest, index_directory: Path) -> list[Shard]:
    """Return the shards that have documents."""
    shards_directory, entries = index_directory.resolve() / SHARDS_DIRECTORY, manifest.shards
    token_offsets = np.cumsum([0, *(entry.token_count for entry in entries)]).tolist()
    return [
        Shard.from_entry(entry, shards_directory, token_offset)
        for entry, token_offset in zip(entries, token_offsets, strict=False)
        if entry.document_count
    ]


def _identify_index_language(index: Index) -> str | None:
    return identify_language(" ".join(index.sample_excerpts(100, [3, 8])))


def _format_conjunction(texts: list[str]) -> str:
    return " and ".join(f'"{text}"' for text in texts)
