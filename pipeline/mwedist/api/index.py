"""`index` and `info`: build an index, open one, and describe it."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from hitcount.errors import InputTypeError, Message, Option, log
from hitcount.index import BuildOptions, WhereConditions, build_index
from hitcount.index import Index as Index  # exported as mwedist.Index
from hitcount.parallel import use_workers
from hitcount.readers import (
    PathLike,
    format_file_name,
    normalize_language_code,
    normalize_source_names,
    parse_split_mode,
)
from mwedist.api.inputs import TextsLike, is_result_or_phrase_list, resolve_index_sources
from mwedist.api.output import (
    build_signature,
    check_outside_indexes,
    prepare_output_path,
    write_result,
)
from mwedist.io.readers import read_string_table

type IndexLike = Index | PathLike

_MAX_LISTED_VALUES = 4  # per field
_MAX_LISTED_RECORDS = 10
_FEW_DOCUMENTS_THRESHOLD = 10
_LONG_DOCUMENT_THRESHOLD = 100  # words


def index(
    sources: TextsLike,
    index: PathLike,
    *,
    split: str | None = None,
    text_field: str | None = None,
    encoding: str | None = None,
    language: str | None = None,
    skip_broken: bool | None = None,
    dedupe: bool | None = None,
    lemmas: str | None = None,
    metadata: PathLike | None = None,
    exclude: PathLike | Iterable[PathLike] | None = None,
    extend: bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Build, resume or extend an index.

    The index stores its options. One that is None keeps its stored value, and "" resets it.

    Args:
        sources: Files, directories and globs, or in-memory texts. The other scalar columns of an
            in-memory table become metadata fields.
        index: The index directory.
        split: The unit of a document: "auto", "none", "passage", "paragraph" or "line". By
            default it is a record or a file, and long plain text is split into passages.
        text_field: The field or column that holds the text, if its name is not a standard one.
        encoding: The encoding of input files that are not in UTF-8.
        language: A language code. Documents in other languages are skipped.
        skip_broken: Skip and count malformed records, instead of failing at the first.
        dedupe: Keep only the first copy of each document and paragraph.
        lemmas: A language code. Words are lemmatized, so that inflected forms match.
        metadata: A table of metadata fields, with a row per source file.
        exclude: Paths or globs to leave out, in later calls too.
        extend: Whether to keep (True) or drop (False) the indexed sources that `sources` omits.
            By default they are kept, unless the named ones may be new versions of them.
        jobs: The number of workers. By default, one per core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        The result of `info` for the index.

    Raises:
        InputError: A source is missing or malformed, there is no text, an option is invalid, or
            the sources are ambiguous without `extend`.
        TypeError: `sources` holds neither paths nor texts.
    """
    from mwedist.counts.prior import load_prior  # `info` does not need it

    check_outside_indexes(index, Option("index"))
    reader_arguments = {
        "split": split and (parse_split_mode(split) or ""),
        "text_field": text_field,
        "encoding": encoding,
        "language": language and normalize_language_code(language),
        "skip_broken": skip_broken,
    }
    lemmas = lemmas and normalize_language_code(lemmas)
    reader_options = {
        name: None if value == "" else value
        for name, value in reader_arguments.items()
        if value is not None
    }
    index_sources = resolve_index_sources(sources, text_field)
    if not isinstance(index_sources, list):  # in-memory texts never use the stored text field
        reader_options["text_field"] = text_field or None
    build_options = BuildOptions(
        reader_options,
        dedupe,
        lemmas,
        extend,
        tuple(normalize_source_names(exclude or ())),
        None if metadata is None else normalize_source_names(metadata)[0],
    )
    with use_workers(jobs, scheduler):
        build_index(
            index_sources,
            Path(index).expanduser(),
            build_options,
            is_result_or_phrase_list,
            read_string_table,
        )
        built_index = Index(index)
        load_prior(built_index)  # fitted and cached now, while the directory is writable
    warn_if_few_documents(built_index)
    return info(index)


def info(
    index: IndexLike, *, where: WhereConditions | None = None, out: PathLike | None = None
) -> pd.DataFrame:
    """Describe the contents of an index, even if its sources have changed.

    Args:
        index: An index directory, or an open `Index`.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        out: A file to write the result to, in the format that its suffix names.

    Returns:
        One row, with `documents`, `words`, `fields`, `parsed_words`, `read`, `indexed`, `skipped`,
        a `skipped_<reason>` per reason, `sources`, the build options and `fingerprint`.

    Raises:
        InputError: `index` is not a complete index, or `where` or `out` is invalid.
    """
    if not isinstance(index, Index):
        index = Index(index, check_sources=False)
    index = open_index(index, where=where)
    output_path = prepare_output_path(out, index=index)
    manifest = index.manifest
    shard_stats = [shard.stats for shard in manifest.shards]
    malformed_records = [location for stats in shard_stats for location in stats.malformed_examples]
    row = {
        "documents": index.document_count,
        "words": index.word_count,
        "fields": [_summarize_field(index, field) for field in index.metadata.field_names],
        "parser": manifest.parser and manifest.parser.name,
        "parsed_words": index.parsed_word_count,
        "read": manifest.document_count + manifest.skip_counts.total(),
        "indexed": manifest.document_count,
        "skipped": manifest.skip_counts.total(),
        **{
            f"skipped_{reason.replace(' ', '_')}": skip_count
            for reason, skip_count in sorted(manifest.skip_counts.items())
        },
        "broken_records": malformed_records[:_MAX_LISTED_RECORDS],
        "repeated_paragraphs": sum(stats.duplicate_paragraph_count for stats in shard_stats),
        "passages": sum(stats.passage_count for stats in shard_stats),
        "sources": [format_file_name(source.path) for source in manifest.sources],
        "changed_sources": list(map(format_file_name, manifest.find_changed_sources())),
        "repeated_files": list(map(format_file_name, manifest.duplicate_files)),
        "other_files": list(map(format_file_name, manifest.unread_files)),
        "excluded": list(map(format_file_name, manifest.exclude_patterns)),
        "shards": len(manifest.shards),
        "dedupe": manifest.dedupe,
        "lemmas": manifest.lemma_language,
        "format": manifest.format,
        "word_rules": manifest.word_rules,
        "lucene": ", ".join(sorted({shard.lucene_version for shard in manifest.shards})),
        "fingerprint": index.fingerprint,
    }
    return write_result(pd.DataFrame([row]), build_signature("info", index), output_path)


def open_index(
    index: IndexLike, jobs: int | None = None, where: WhereConditions | None = None
) -> Index:
    """Return `index` opened and restricted to `where`. `jobs` applies if it needs an upgrade."""
    if not isinstance(index, Index | str | os.PathLike):
        problem = f"expected an Index or its directory, not a {type(index).__name__}."
        raise InputTypeError(problem, parameter="index", value=index)
    if not isinstance(index, Index):
        with use_workers(jobs) if jobs else nullcontext():
            index = Index(index)
    return index if where is None else index.where(where)


def warn_if_few_documents(index: Index) -> None:
    """Warn if `index` has a few long, unsplit documents, on which MED is uninformative."""
    document_count = index.document_count
    has_long_documents = (
        document_count == 1 or index.word_count > _LONG_DOCUMENT_THRESHOLD * document_count
    )
    is_split = all(source.reader_options.split for source in index.manifest.sources)
    if is_split or index.conditions:
        return
    if document_count < _FEW_DOCUMENTS_THRESHOLD and has_long_documents:
        log.warning(
            Message(
                f"MED compares documents, and the index has only {document_count}. To make one of "
                "each line or paragraph, index it with ",
                Option("split", "line"),
                " or ",
                Option("split", "paragraph"),
                ".",
            )
        )


def _summarize_field(index: Index, field: str) -> str:
    """Return the name of `field`, and its most frequent values with their document counts."""
    codes, values = index.metadata[field]
    document_counts = np.bincount(codes, minlength=len(values))[1:]  # code 0 means missing
    most_frequent = np.argsort(-document_counts, kind="stable")[:_MAX_LISTED_VALUES]
    items = [
        f"{values[value_index + 1][:40]} ({document_counts[value_index]:,})"
        for value_index in most_frequent
    ]
    if len(document_counts) > _MAX_LISTED_VALUES:
        items.append(f"and {len(document_counts) - _MAX_LISTED_VALUES:,} more")
    return f"{field}: {', '.join(items)}"
