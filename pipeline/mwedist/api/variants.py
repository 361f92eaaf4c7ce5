"""`variants`: list the surface forms of an expression."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import IntArray, RaggedArray
from hitcount.errors import log, validate_range
from hitcount.index import Index, WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike, normalize_language_code
from hitcount.tokenizer import validate_phrase_lengths
from mwedist.api.index import IndexLike, open_index
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.api.parse import require_parse_signature
from mwedist.concordance.examples import select_best_examples
from mwedist.concordance.kwic import SpanTextReader, read_enclosing_sentences, read_spans
from mwedist.matcher import dependency, gapped
from mwedist.matcher.candidates import ExpressionQuery
from mwedist.matcher.variant_table import group_variants_by_form

DEFAULT_MAX_GAP = 3
MAX_GAP_LIMIT = 10
_MAX_EXAMPLE_CANDIDATES = 8  # sentences scored per form


def variants(
    phrase: str,
    index: IndexLike,
    *,
    where: WhereConditions | None = None,
    gap: int | None = None,
    language: str | None = None,
    top: int | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """List the forms that an expression takes, with the fillers of its slots.

    With a parse, its words match in the tree, in any order. Otherwise they match in order.

    Args:
        phrase: The dictionary form. "one's", "someone", "something" and `*` are slots, `his/her`
            is a choice, and articles and words in parentheses are optional.
        index: An index directory, or an open `Index`.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        gap: The maximum number of words between two of its words, from 0 to 10; by default 3. If
            it is given, the parse is not used.
        language: The language code for inflection. By default, it is detected.
        top: The number of forms to return. By default, all.
        out: A file to write the result to, in the format that its suffix names.
        jobs: The number of workers. By default, one per core.

    Returns:
        A row per form, most frequent first: `form`, `frequency`, `share`, a `slot_<n>` per slot,
        and `example`.

    Raises:
        InputError: An argument is invalid, or `phrase` has no words, or over 16 words or slots.
    """
    index = open_index(index, jobs, where)
    output_path = prepare_output_path(out, index=index)
    validate_phrase_lengths(pa.array([phrase]))
    validate_range("top", top, 1)
    validate_range("gap", gap, 0, MAX_GAP_LIMIT)
    language = normalize_language_code(language) if language else index.language
    options: dict[str, object] = {"phrase": phrase, "language": language, "top": top}
    with use_workers(jobs):
        if index.parses and gap is None:
            options |= require_parse_signature(index)
            part_tables, read_sentences = find_variants_by_parse(index, phrase, language)
        else:
            options["gap"] = gap = DEFAULT_MAX_GAP if gap is None else gap
            part_tables, read_sentences = find_variants_by_gaps(index, phrase, language, gap)
    occurrences = pa.concat_tables(part_tables)
    all_forms, form_ids = group_variants_by_form(occurrences)
    table = all_forms[:top]

    sample = _sample_example_candidates(form_ids, len(all_forms), len(table))
    spans = {name: occurrences[name].to_numpy()[sample] for name in ("start", "stop")}
    part_ids = np.repeat(np.arange(len(part_tables)), list(map(len, part_tables)))
    spans["part"] = part_ids[sample]
    sentences = read_spans(spans, read_sentences)
    table["example"] = select_best_examples(form_ids[sample], sentences, index)
    if table.empty:
        log.warning(f'No occurrence of "{phrase}" was found.')
    slot_columns = occurrences.column_names[3:]  # they follow start, stop and form
    table = table[["form", "frequency", "share", *slot_columns, "example"]]
    return write_result(table, build_signature("variants", index, **options), output_path)


def find_variants_by_parse(
    index: Index, phrase: str, language: str | None
) -> tuple[list[pa.Table], SpanTextReader]:
    """Return the occurrences of `phrase` per parse block, and a reader of their sentences."""
    expression = dependency.build_lemmatized_expression(index, phrase, language)
    query = ExpressionQuery.from_expressions([expression])
    tables = [
        dependency.find_dependency_variants(block, expression, query) for block in index.parses
    ]

    def read_sentences(block_id: int, starts: IntArray, stops: IntArray) -> pa.Array:
        return index.parses[block_id].load_trees().get_enclosing_sentence_texts(starts)

    return tables, read_sentences


def find_variants_by_gaps(
    index: Index, phrase: str, language: str | None, max_gap: int
) -> tuple[list[pa.Table], SpanTextReader]:
    """Return the gapped occurrences of `phrase` per shard, and a reader of their sentences."""
    expression = gapped.build_inflected_expression(index, phrase, language)
    locator = gapped.build_expression_locator(index, expression)
    tables = list(index.map_shards(gapped.find_gapped_variants, expression, locator, max_gap))

    def read_sentences(shard_id: int, starts: IntArray, stops: IntArray) -> pa.Array:
        return read_enclosing_sentences(index.shards[shard_id], starts, stops, language)

    return tables, read_sentences


def _sample_example_candidates(form_ids: IntArray, form_count: int, top: int) -> IntArray:
    """Return the sorted indices of the first few occurrences of each of the first `top` forms."""
    occurrences_by_form = RaggedArray.from_row_ids(form_ids, np.arange(len(form_ids)), form_count)
    starts = occurrences_by_form.starts[:top]
    lengths = occurrences_by_form.lengths[:top].clip(max=_MAX_EXAMPLE_CANDIDATES)
    return np.sort(occurrences_by_form.gather_spans(starts, lengths).values)
