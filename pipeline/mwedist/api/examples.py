"""`examples`: concordance lines for a phrase."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import IntArray, RaggedArray
from hitcount.errors import InputError, Message, Option, validate_range
from hitcount.index import Index, WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike
from hitcount.search import PatternLocator
from hitcount.tokenizer import tokenize_texts, validate_phrase_lengths
from mwedist.api.index import IndexLike, open_index
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.concordance import kwic
from mwedist.concordance.examples import (
    compute_gdex_scores,
    sample_even_indices,
    sample_occurrences,
)
from mwedist.concordance.kwic import KWIC_COLUMNS, DocumentExcerpt, extract_document_excerpt
from mwedist.counts.gather import PhrasesLike, validate_and_estimate_costs, validate_conditions
from mwedist.notation import expand_slot_notation

SORT_ORDERS = ("corpus", "left", "right", "quality")
_QUALITY_OVERSAMPLING = 50  # sentences scored per sentence returned


def examples(
    phrase: str,
    index: IndexLike,
    *,
    given: PhrasesLike | None = None,
    where: WhereConditions | None = None,
    patterns: bool = False,
    variant: str | None = None,
    collocate: str | None = None,
    relation: str | None = None,
    limit: int = 20,
    width: int = 8,
    sort: str = "corpus",
    sentences: bool = False,
    metadata: bool = False,
    places: bool = False,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """Return concordance lines for an evenly spaced sample of a phrase's occurrences.

    Args:
        phrase: The phrase to find.
        index: An index directory, or an open `Index`.
        given: Phrases that must all occur in a line's document.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        patterns: Read slots such as `*`, `(his|her)` and "one's" in phrases and conditions.
        variant: A `form` in the result of `variants`. Only the lines of that row are returned.
        collocate: A `collocate` in the result of `collocates`. Only its lines are returned.
        relation: With `collocate`, the `relation` of its row.
        limit: The number of lines, or 0 for every occurrence.
        width: The number of words on each side of the match.
        sort: "corpus" for corpus order, "left" or "right" to sort by the nearest words on that
            side, or "quality" to select the sentences that best serve as dictionary examples.
        sentences: Return whole sentences, instead of `width` words on each side.
        metadata: Add a column for each metadata field of the documents.
        places: Add `document`, the document's number, and `position`, the match's token offset.
        out: A file to write the result to, in the format that its suffix names.

    Returns:
        A row per line, with `doc`, `left`, `match` and `right`, and `quality` if sorted by it.

    Raises:
        InputError: An argument is invalid, `phrase` has no words, `variant` or `collocate` is
            combined with the other, with `given` or with `patterns`, or `relation` is given
            without `collocate`.
    """
    index = open_index(index, where=where)
    sort = sort.lower()
    output_path = prepare_output_path(out, index=index)
    given = validate_conditions(given, patterns)
    validate_phrase_lengths(pa.array([phrase]))
    _validate_row_filter(variant, collocate, relation, has_query_options=bool(given or patterns))
    validate_range("limit", limit, 0)
    validate_range("width", width, 0)
    if sort not in SORT_ORDERS:
        hint = f"Use one of {', '.join(SORT_ORDERS)}."
        raise InputError(f'unknown sort "{sort}".', parameter="sort", value=sort, hint=hint)
    is_sorted_by_quality = sort == "quality"
    sample_size = limit * _QUALITY_OVERSAMPLING if is_sorted_by_quality else limit
    context_width = None if sentences or is_sorted_by_quality else width
    with use_workers():
        if variant or collocate:
            from mwedist.api import example_filters  # it imports both commands, and scipy

            if variant:
                spans, is_parsed = example_filters.find_variant_row_occurrences(
                    index, phrase, variant
                )
            else:
                spans, is_parsed = example_filters.find_collocate_row_occurrences(
                    index, phrase, collocate or "", relation
                )
            batches = list(_iter_span_batches(index, spans, is_parsed, sample_size, context_width))
        else:
            locator = _build_locator(index, phrase, given, patterns)
            batches = [
                batch
                for shard_sample in sample_occurrences(index, locator, sample_size)
                for batch in kwic.build_shard_kwic_batches(index, *shard_sample, context_width)
            ]
    lines = pa.Table.from_batches(batches, kwic.KWIC_SCHEMA)
    column_names = lines.column_names if places else ["doc", *KWIC_COLUMNS]
    columns = {name: lines[name].to_pandas() for name in column_names}
    if is_sorted_by_quality:
        texts = pc.binary_join_element_wise(*lines.select(KWIC_COLUMNS).columns, "")
        texts = texts.combine_chunks()  # frees the chunks before scoring
        columns["quality"] = compute_gdex_scores(texts, index)
    if metadata:
        document_ids = lines["document"].to_numpy()
        for field in index.metadata.field_names:
            codes, values = index.metadata[field]
            field_column = f"{field}_field" if field in columns else field
            columns[field_column] = values.array.take(codes[document_ids])
    table = pd.DataFrame(columns, copy=False)
    if is_sorted_by_quality:
        table = table.sort_values("quality", ascending=False, kind="stable")[: limit or None]
    elif sort != "corpus":
        table = table.take(_order_by_nearest_words(lines[sort].combine_chunks(), sort == "left"))
    signature = build_signature(
        "examples",
        index,
        phrase=phrase,
        given=given,
        patterns=patterns,
        limit=limit,
        width=width,
        sort=sort,
        variant=variant,
        collocate=collocate,
        relation=relation,
        sentences=sentences,
    )
    return write_result(table.reset_index(drop=True), signature, output_path)


def read_document_excerpt(
    document_id: int, position: int, index: Index, phrase: str, patterns: bool = False
) -> DocumentExcerpt:
    """Return the text around `position` in a document, with every match of `phrase` located."""
    if not 0 <= document_id < index.document_count:
        problem = f"there is no document {document_id}."
        raise InputError(problem, value=document_id, hint="Search again.")
    locator = _build_locator(index, phrase, [], patterns)
    return extract_document_excerpt(index, document_id, position, locator)


def _validate_row_filter(
    variant: str | None, collocate: str | None, relation: str | None, has_query_options: bool
) -> None:
    if sum(map(bool, (variant, collocate, has_query_options))) > 1:
        parameter, value = ("variant", variant) if variant else ("collocate", collocate)
        problem = Message(
            *(Option("variant"), " and ", Option("collocate"), " cannot be combined with each "),
            *("other, with ", Option("given"), " or with ", Option("patterns"), "."),
        )
        raise InputError(problem, parameter=parameter, value=value)
    if relation and not collocate:
        problem = Message(Option("relation"), " needs ", Option("collocate"), ".")
        raise InputError(problem, parameter="relation", value=relation)


def _build_locator(index: Index, phrase: str, given: list[str], patterns: bool) -> PatternLocator:
    validate_and_estimate_costs(pa.array([phrase]), patterns)
    queries = expand_slot_notation([phrase, *given]) if patterns else [phrase, *given]
    pattern_batch = index.parse_patterns(queries, literal=not patterns)
    if not pattern_batch.rows.lengths[0]:
        raise InputError("give a phrase with words.", parameter="phrase", value=phrase)
    return PatternLocator(pattern_batch)


def _iter_span_batches(
    index: Index, spans: pd.DataFrame, is_parsed: bool, limit: int, width: int | None
) -> Iterator[pa.RecordBatch]:
    """Yield the concordance lines of `limit` evenly spaced `spans`, or of all if it is 0."""
    spans = spans.sort_values(["part", "start"], kind="stable")
    sample = spans.iloc[sample_even_indices(len(spans), limit or len(spans))]
    for _, part_spans in sample.groupby("part"):
        part_id = part_spans["part"].iloc[0]
        starts, stops = part_spans[["start", "stop"]].to_numpy(int).T
        if is_parsed:
            block = index.parses[part_id]
            yield from kwic.build_parse_kwic_batches(index, block, starts, stops, width)
        else:
            shard = index.shards[part_id]
            yield from kwic.build_shard_kwic_batches(index, shard, starts, stops, width)


def _order_by_nearest_words(contexts: pa.Array, is_left: bool) -> IntArray:
    """Return the indices that sort `contexts` alphabetically, from the match outward."""
    tokens = tokenize_texts(contexts)
    words = tokens.to_phrases()
    if is_left:
        # Reverse each row: its item i moves to first + last - i.
        bound_sums = np.repeat(words.starts[:-1] + words.starts[1:] - 1, words.lengths)
        words = RaggedArray(words.values[bound_sums - np.arange(len(bound_sums))], words.starts)
    return np.asarray(pc.sort_indices(words.join_strings(tokens.vocabulary, " ")))
