"""`score` and `count`: compute the measures of listed phrases."""

import os

import numpy as np
import pandas as pd

from hitcount.errors import Command, InputError, Message, Option
from hitcount.files import compute_digest, remove_path
from hitcount.index import Index, WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike, normalize_source_names, to_absolute_path
from mwedist.api.index import IndexLike, open_index, warn_if_few_documents
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.counts.columns import Columns
from mwedist.counts.gather import (
    PhrasesLike,
    to_phrase_list,
    validate_and_estimate_costs,
    validate_conditions,
)
from mwedist.counts.prior import load_prior
from mwedist.features import columns
from mwedist.features.thesaurus import load_thesaurus
from mwedist.io.readers import (
    TableLike,
    get_column,
    get_optional_column,
    is_list_file,
    read_table,
    to_string_array,
)
from mwedist.io.writers import join_result_columns
from mwedist.measures.counts import CountUnit
from mwedist.models.classifier import Classifier, ModelLike
from mwedist.scorer import CorpusComparison, PhraseScorer, get_checkpoint_directory


def score(
    candidates: TableLike,
    index: IndexLike,
    *,
    column: str = "phrase",
    given: PhrasesLike | None = None,
    given_any: PhrasesLike | None = None,
    where: WhereConditions | None = None,
    by: str | None = None,
    against: IndexLike | None = None,
    patterns: bool = False,
    contexts: bool = False,
    unit: str = "occurrences",
    model: ModelLike | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Compute every measure for each phrase of a list or table.

    Args:
        candidates: A file, or an in-memory list or table, of phrases. A column named "given" adds
            a condition for each row.
        index: An index directory, or an open `Index`.
        column: The column that holds the phrases.
        given: Phrases that must all occur in a document for the conditional counts.
        given_any: Alternative conditions, of which the one with the lowest MED is used.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        by: A metadata field. Each of its values gets a row, compared with all other documents.
        against: A reference index for `log_ratio` and `keyness`.
        patterns: Read slots such as `*`, `(his|her)` and "one's" in phrases and conditions.
        contexts: Add idiomaticity, completeness and the other scores that read the text. It is
            implied if `model` needs them.
        unit: What the baselines such as `pmi` count: "occurrences", or "documents" as in Bu, Zhu
            and Li (2010). MED always counts documents.
        model: The result of `train`, or its file. It adds the column `score`.
        encoding: The encoding of input files that are not in UTF-8.
        sheet: The worksheet to read, if several in a workbook have the column.
        out: A file to write the result to, in the format that its suffix names. Finished batches
            are kept beside it, so that an interrupted call resumes.
        jobs: The number of workers. By default, one per core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        Every input row in order, followed by `words`, `status`, the counts and the scores. An
        undefined score is null, and `status` says why. An input column with the name of a
        computed one gets the suffix `_input`. With `by`, each row is repeated per field value.

    Raises:
        InputError: An input is missing or malformed, an argument is invalid, a phrase exceeds a
            limit, or the list was indexed as part of the corpus.
        TypeError: `candidates` is neither a path nor a collection of phrases.
    """
    if unit.lower() not in CountUnit:
        hint = f"Use {' or '.join(CountUnit)}."
        raise InputError(f'unknown unit "{unit}".', parameter="unit", value=unit, hint=hint)
    count_unit = CountUnit(unit.lower())
    index = open_index(index, jobs, where)
    reference = None if against is None else open_index(against, jobs)
    output_path = prepare_output_path(out, [candidates, model, reference], index)
    table = read_table(candidates, column, encoding, sheet)
    _reject_indexed_list(candidates, index)
    given = validate_conditions(given, patterns)
    given_any = validate_conditions(given_any, patterns)
    rows = {"phrase": to_string_array(get_column(table, column, candidates))}
    if (row_conditions := get_optional_column(table, "given")) is not None:
        rows["given"] = to_string_array(row_conditions)
    row_costs = np.maximum.reduce(
        [validate_and_estimate_costs(texts, patterns) for texts in rows.values()]
    )
    classifier = None if model is None else Classifier.from_model_like(model)
    if classifier and _needs_contexts(classifier):
        contexts = True
    comparison = CorpusComparison(index, by, reference, patterns)
    signature = build_signature(
        "score",
        index,
        column=column,
        unit=count_unit.value,
        model=classifier and classifier.checksum,
        given=given,
        given_any=given_any,
        patterns=patterns,
        contexts=contexts,
        **comparison.signature_options,
    )
    checkpoint_directory = output_path and get_checkpoint_directory(output_path)
    with use_workers(jobs, scheduler):
        thesaurus = load_thesaurus(index) if contexts else None
        scorer = PhraseScorer(
            index, load_prior(index), given, given_any, patterns, thesaurus, count_unit, classifier
        )

        def score_corpus(corpus: Index) -> Columns:
            checkpoint_key = compute_digest(signature, corpus.fingerprint)
            return scorer.with_index(corpus).score_in_batches(
                rows, row_costs, checkpoint_directory, checkpoint_key
            )

        scores, phrase_indices = comparison.compute_rows(rows["phrase"], score_corpus)
    input_rows = table.take(phrase_indices) if by else table
    result = write_result(join_result_columns(input_rows, scores), signature, output_path, index)
    if checkpoint_directory:
        remove_path(checkpoint_directory)
    warn_if_few_documents(index)
    return result


def count(
    phrases: PhrasesLike,
    index: IndexLike,
    *,
    given: PhrasesLike | None = None,
    given_any: PhrasesLike | None = None,
    where: WhereConditions | None = None,
    by: str | None = None,
    against: IndexLike | None = None,
    patterns: bool = False,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """Count a few phrases, and compute their Multiword Expression Distance (MED).

    Args:
        phrases: A phrase, or an in-memory collection of them. A pandas index is kept.
        index: An index directory, or an open `Index`.
        given: Phrases that must all occur in a document for the conditional counts.
        given_any: Alternative conditions, of which the one with the lowest MED is used.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        by: A metadata field. Each of its values gets a row, compared with all other documents.
        against: A reference index for `log_ratio` and `keyness`.
        patterns: Read slots such as `*`, `(his|her)` and "one's" in phrases and conditions.
        out: A file to write the result to, in the format that its suffix names.

    Returns:
        A row per phrase: `phrase`, and the columns of `score` other than the baselines.

    Raises:
        InputError: An argument is invalid, or a phrase exceeds a limit.
        TypeError: `phrases` is neither a string nor a collection of them.
    """
    index = open_index(index, where=where)
    reference = None if against is None else open_index(against)
    output_path = prepare_output_path(out, [reference], index)
    texts = to_string_array(to_phrase_list(phrases))
    given = validate_conditions(given, patterns)
    given_any = validate_conditions(given_any, patterns)
    comparison = CorpusComparison(index, by, reference, patterns)
    row_costs = validate_and_estimate_costs(texts, patterns)
    with use_workers():
        scorer = PhraseScorer(index, load_prior(index), given, given_any, patterns)

        def score_corpus(corpus: Index) -> Columns:
            return scorer.with_index(corpus).score_in_batches({"phrase": texts}, row_costs)

        table, phrase_indices = comparison.compute_rows(texts, score_corpus)
    row_phrases = texts.take(phrase_indices) if by else texts
    table.insert(0, "phrase", pd.Series(pd.array(row_phrases, "str")))
    if isinstance(phrases, pd.Series | pd.DataFrame):
        table.index = phrases.index[phrase_indices]
    signature = build_signature(
        "count",
        index,
        given=given,
        given_any=given_any,
        patterns=patterns,
        **comparison.signature_options,
    )
    return write_result(table, signature, output_path, index)


def _needs_contexts(classifier: Classifier) -> bool:
    return any(measure.name in classifier.fill_values for measure in columns.MEASURES)


def _reject_indexed_list(candidates: TableLike, index: Index) -> None:
    """Raise if the list is one of several sources: `index` cannot tell it from plain text."""
    if not isinstance(candidates, str | os.PathLike):
        return
    path = to_absolute_path(normalize_source_names(candidates)[0])
    sources = index.manifest.sources
    if is_list_file(path) and len(sources) > 1 and any(source.path == path for source in sources):
        raise InputError(
            f"{candidates} was indexed as part of the corpus, so each phrase would count itself.",
            parameter="candidates",
            value=candidates,
            hint=Message(
                "Run ", Command("index"), " again with ", Option("exclude", str(candidates)), "."
            ),
        )
