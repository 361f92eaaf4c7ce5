"""`mark`: find expressions in running text, and return the marked text or the spans."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, starmap
from pathlib import Path

import pandas as pd

from hitcount import parallel
from hitcount.errors import InputError, InputTypeError, Message, Option, log
from hitcount.files import compute_digest, write_atomically
from hitcount.index import Index, WhereConditions
from hitcount.parser import (
    convert_to_ud,
    find_parser_directory,
    read_parser_language,
    resolve_parser,
)
from hitcount.readers import PathLike, identify_language, normalize_language_code
from mwedist.api.index import IndexLike, open_index
from mwedist.api.inputs import InputTextReader, TextsLike, is_treebank, write_result_marker
from mwedist.api.lexicon_input import load_lexicon
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.api.parse import format_parser_label, require_parse_signature
from mwedist.io.readers import TableLike
from mwedist.io.writers import TABLE_SUFFIXES
from mwedist.matcher.batches import (
    DocumentBatch,
    iter_parsed_index_batches,
    iter_text_batches,
    iter_treebank_batches,
)
from mwedist.matcher.render import RenderOptions, build_span_table, render_marked_texts
from mwedist.models.classifier import ModelLike
from mwedist.spans import ExpressionSpans, compute_nonspace_offsets
from mwedist.tagger import cupt
from mwedist.tagger.dispatch import ExpressionFinder

_CUPT_SUFFIX = ".cupt"
_LANGUAGE_SAMPLE_SIZE = 20  # documents


@dataclass(frozen=True)
class _BatchSource:
    """The documents to mark, and what is known of them before they are read."""

    batches: Iterable[DocumentBatch]
    is_parsed: bool
    language: str | None
    signature_options: dict[str, object]


def mark(
    texts: TextsLike | None = None,
    phrases: TableLike | None = None,
    *,
    lemmas: str | None = None,
    patterns: bool = False,
    parser: PathLike | None = None,
    model: ModelLike | None = None,
    index: IndexLike | None = None,
    where: WhereConditions | None = None,
    spans: bool = False,
    joiner: str = "_",
    lower: bool = False,
    by: str | None = None,
    top: int | None = None,
    column: str = "phrase",
    text_field: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Mark the expressions of a list, or those that a model finds, in texts.

    The whitespace in an expression becomes `joiner`, and a discontinuous one is written as
    ⟦set ⟪it⟫ off⟧. Overlaps are resolved in favor of more words and better scores: by the largest
    total weight over the text for exact matches, and otherwise greedily.

    Args:
        texts: Files, directories and globs, or in-memory texts. A treebank is matched in its
            trees. By default, the stored parse of `index` is marked.
        phrases: A list or table of expressions, such as the result of `discover` or `verbs`.
            Without it, the model finds expressions itself.
        lemmas: A language code. Inflected forms, slots and short gaps also match.
        patterns: Read slots such as `*`, `his/her` and "one's" in `phrases`.
        parser: A spaCy model's name or directory. Words then match in the tree, in any order.
        model: A model from `train` on .cupt files, which accepts or rejects each match. For
            English without `phrases`, one is built in.
        index: The corpus that `model` takes its evidence from, or without `texts`, the one to mark.
        where: Conditions on metadata fields that select a subcorpus of `index`.
        spans: Return the offsets of the expressions, instead of the marked text.
        joiner: The replacement for the whitespace in an expression.
        lower: Write the expressions in lower case.
        by: The column of `phrases` that ranks them. By default `score`, or else smoothed MED.
        top: Use only this many of the best `phrases`. By default, the rows that are `selected`
            are used, or all if there is no such column.
        column: The column that holds the phrases.
        text_field: The field or column that holds the text, if its name is not a standard one.
        encoding: The encoding of input files that are not in UTF-8.
        sheet: The worksheet to read, if several in a workbook have the column.
        out: A file to write: a table, or without `spans` also .txt (the text alone) or .cupt.
        jobs: The number of workers. By default, one per core.

    Returns:
        A row per text, with `doc` and `text`. With `spans` or a .cupt output, a row per
        expression, with `doc`, the character offsets `start` and `end`, `text` and `phrase`.
        Unless matching is exact, `parts` has the offsets of each contiguous part.

    Raises:
        InputError: An input is missing or malformed, or the model or a .cupt output needs a parse
            and there is none.
        TypeError: Neither `texts` nor `index` is given, or `texts` holds neither paths nor texts.
    """
    corpus = None if index is None else open_index(index, jobs, where)
    if corpus is None and texts is None:
        problem = Message("name the text to mark, or a parsed ", Option("index"), ".")
        raise InputTypeError(problem, parameter="texts")
    if corpus is None and where:
        problem = Message(Option("where"), " needs ", Option("index"), ".")
        raise InputError(problem, parameter="where", value=where)
    reader = InputTextReader([] if texts is None else texts, text_field, encoding, phrases)
    suffixes = TABLE_SUFFIXES if spans else (*TABLE_SUFFIXES, ".txt", _CUPT_SUFFIX)
    inputs = [phrases, model, find_parser_directory(parser), *reader.files]
    output_path = prepare_output_path(out, inputs, corpus, suffixes)
    lexicon = None if phrases is None else load_lexicon(phrases, column, by, top, encoding, sheet)
    with parallel.use_workers(jobs):
        lemma_language = normalize_language_code(lemmas) if lemmas else None
        if corpus and texts is None:
            source = _open_stored_parse(corpus)
        else:
            source = _open_texts(reader, parser, lemma_language)
        finder = ExpressionFinder.from_options(
            lexicon, model, corpus, source.language, source.is_parsed, bool(lemmas), patterns
        )
        if corpus and texts is not None and not (finder.model and finder.model.uses_corpus):
            notice = " is not used: only a model that was trained with one queries it."
            log.warning(Message(Option("index"), notice))
        if lexicon and finder.is_exact and lexicon.has_dictionary_forms:
            notice = "The list is matched as written. For inflection, add "
            log.warning(Message(notice, Option("lemmas"), " or ", Option("parser"), "."))
        is_cupt = output_path is not None and output_path.suffix.lower() == _CUPT_SUFFIX
        render_options = None if spans or is_cupt else RenderOptions(joiner, lower)
        signature = build_signature(
            "mark",
            corpus,
            phrases=lexicon and compute_digest(lexicon.phrases.to_pylist()),
            by=by,
            top=top,
            lemmas=lemma_language,
            patterns=patterns,
            **source.signature_options,
            model=finder.model and finder.model.checksum,
            **({"joiner": joiner, "lower": lower} if render_options else {}),
        )
        if output_path and is_cupt:
            table = _write_cupt(source, finder, output_path)
        else:
            tasks = ((batch, finder, render_options) for batch in source.batches)
            if parser or finder.model:  # both start workers of their own
                tables: Iterable[pd.DataFrame] = starmap(_mark_batch, tasks)
            else:
                tables = parallel.run_tasks(_mark_batch, tasks, "Marking", use_threads=True)
            table = pd.concat(tables, ignore_index=True)
        table_path = None if is_cupt else output_path
        result = write_result(reader.restore_row_labels(table), signature, table_path)
    if output_path and not spans:
        write_result_marker(output_path)
    return result


def _open_stored_parse(index: Index) -> _BatchSource:
    signature_options = require_parse_signature(index)
    return _BatchSource(iter_parsed_index_batches(index), True, index.language, signature_options)


def _open_texts(
    reader: InputTextReader, parser: PathLike | None, language: str | None
) -> _BatchSource:
    """Return the texts of `reader`, with trees from `parser`, or if all are treebanks their own."""
    treebank_flags = [is_treebank(path, reader.encoding) for path in reader.files]
    is_parsed = any(treebank_flags) and all(treebank_flags)
    if is_parsed:
        sample_documents = islice(reader.iter_documents(), _LANGUAGE_SAMPLE_SIZE)
        sample_text = " ".join(document.text for document in sample_documents)
        language = language or (identify_language(sample_text) if sample_text else "en")
        batches = iter_treebank_batches(reader.files, reader.encoding, language)
    else:
        batches = iter_text_batches(reader.iter_documents())
    if not parser:
        return _BatchSource(batches, is_parsed, language, {})
    parser_name, checksum = resolve_parser(str(parser))
    return _BatchSource(
        (batch.parse(parser_name) for batch in batches),
        is_parsed=True,
        language=read_parser_language(parser_name),
        signature_options={"parser": format_parser_label(parser_name, checksum)},
    )


def _mark_batch(
    batch: DocumentBatch,
    finder: ExpressionFinder,
    render_options: RenderOptions | None,
    spans: ExpressionSpans | None = None,
) -> pd.DataFrame:
    """Return the marked texts, or without `render_options` the span table. `spans` are reused."""
    spans = batch.align_spans_to_tokens(spans or finder(batch))
    if render_options:
        return render_marked_texts(batch.documents, batch.tokens, spans, render_options)
    return build_span_table(batch.documents, batch.tokens, spans, not finder.is_exact)


def _write_cupt(source: _BatchSource, finder: ExpressionFinder, output_path: Path) -> pd.DataFrame:
    """Write the marked sentences to `output_path`, and return the span table."""
    tables, line_count = [], 0
    with (
        write_atomically(output_path) as temp_path,
        temp_path.open("w", encoding="utf-8", newline="") as file,
    ):
        for batch in source.batches:
            has_cupt_columns = batch.treebank_chunk is not None or batch.parser_output is not None
            if batch.trees is None or not has_cupt_columns:
                problem = Message(
                    "a .cupt file is made from a treebank, or from text with ",
                    Option("parser"),
                    ".",
                )
                raise InputError(problem, parameter="out", value=output_path)
            spans = finder(batch)
            tables.append(_mark_batch(batch, finder, None, spans))
            chunk = batch.treebank_chunk or cupt.convert_parse_to_treebank(
                convert_to_ud(batch.parser_output)[0], line_count + 1
            )
            if batch.treebank_chunk and batch.parser_output is not None:
                # The spans index the parser's words, and the file has the treebank's.
                spans = spans.realign(
                    compute_nonspace_offsets(batch.trees), compute_nonspace_offsets(chunk)
                )
            file.write(cupt.format_cupt(chunk, spans))
            line_count += len(chunk.lines)
    return pd.concat(tables, ignore_index=True)
