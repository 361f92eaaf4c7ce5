"""`answers`: merge and rank candidate answers to questions."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import FloatArray
from hitcount.errors import InputError, suggest_option, validate_range
from hitcount.index import WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike
from hitcount.tokenizer import validate_phrase_lengths
from mwedist.api.columns import get_score_direction
from mwedist.api.index import IndexLike, open_index
from mwedist.api.names import is_paper_method
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.io.cells import parse_numbers
from mwedist.io.readers import TableLike, get_column, read_table, to_string_array
from mwedist.io.writers import join_result_columns
from mwedist.qa import USER_SCORE_COLUMN, compute_answer_features, merge_and_rank_answers

MAX_CANDIDATES_PER_QUESTION = 5000


def answers(
    table: TableLike,
    index: IndexLike,
    *,
    where: WhereConditions | None = None,
    method: str = "default",
    blend: str | None = None,
    weight: float = 0.75,
    column: str = "phrase",
    encoding: str | None = None,
    sheet: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Merge the equivalent candidate answers to each question, and rank the remaining ones.

    Args:
        table: A file or in-memory table with the candidates and a `question` column. A blank
            question repeats the one above it.
        index: An index directory, or an open `Index`.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        method: "default", or "paper" for exactly the method of Bu, Zhu and Li (2010).
        blend: A column with your own scores, to combine with the computed ones. Higher is better
            in it, unless its name contains "rank".
        weight: The weight of the `blend` column, from 0 to 1.
        column: The column that holds the phrases.
        encoding: The encoding of input files that are not in UTF-8.
        sheet: The worksheet to read, if several in a workbook have the column.
        out: A file to write the result to, in the format that its suffix names.
        jobs: The number of workers. By default, one per core.

    Returns:
        Every input row with `score` (higher is better), `rank`, `merged_into` and `given_used`.
        A merged row has no `rank`, and `merged_into` names the candidate that represents it.

    Raises:
        InputError: An argument is invalid, a column is missing, or a question has over 5,000
            candidates.
    """
    validate_range("weight", weight, 0, 1)
    index = open_index(index, jobs, where)
    use_paper_method = is_paper_method(method)
    output_path = prepare_output_path(out, [table], index)
    rows = read_table(table, column, encoding, sheet)
    candidates = to_string_array(get_column(rows, column, table))
    validate_phrase_lengths(candidates)
    questions = _encode_questions(get_column(rows, "question", table, "Add one."))
    question_ids = questions.indices.to_numpy()
    if np.bincount(question_ids, minlength=1).max() > MAX_CANDIDATES_PER_QUESTION:
        problem = f"a question has over {MAX_CANDIDATES_PER_QUESTION:,} candidates."
        raise InputError(problem, parameter="table", hint="Keep its best ones.")
    user_scores = None
    if blend:
        user_scores = _parse_user_scores(get_column(rows, blend, table, suggest_option("blend")))
    with use_workers(jobs):
        features = compute_answer_features(
            index, questions.dictionary, question_ids, candidates, use_paper_method
        )
    if user_scores is not None:
        features[USER_SCORE_COLUMN] = user_scores
    ranking = merge_and_rank_answers(features, use_paper_method, weight)
    ranking["merged_into"] = candidates.take(pa.array(ranking["merged_into"])).to_pandas()
    ranking["given_used"] = features["given_used"]
    signature = build_signature(
        "answers", index, method=method, blend=blend, weight=weight if blend else None
    )
    return write_result(join_result_columns(rows, ranking), signature, output_path)


def _encode_questions(column: pd.Series) -> pa.DictionaryArray:
    """Dictionary-encode the questions, filling each blank from the row above."""
    questions = pc.utf8_trim_whitespace(to_string_array(column))
    questions = pc.fill_null_forward(pc.if_else(pc.equal(questions, ""), None, questions))
    return questions.fill_null("").dictionary_encode()


def _parse_user_scores(column: pd.Series) -> FloatArray:
    """Return the scores or ranks in `column`, transformed so that higher is better."""
    values, name = parse_numbers(column), str(column.name).lower()
    if "rank" in name:
        return np.asarray(-np.log2(1 + values - np.nanmin(values, initial=np.inf)))
    return values * get_score_direction(name)
