"""`names`: recognize names in running text."""

from functools import partial

import pandas as pd

from hitcount.errors import InputError, Message, Option
from hitcount.index import WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike, normalize_language_code
from mwedist.api.index import IndexLike, open_index
from mwedist.api.inputs import InputTextReader, TextsLike
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.counts.gather import PhrasesLike, validate_conditions
from mwedist.io.readers import TableLike, get_column, read_table, to_string_array
from mwedist.ner import mwe_plus_plus
from mwedist.ner.recognizer import NameRecognizer, find_names_in_documents, recognize_names

METHODS = ("default", "paper")


def names(
    texts: TextsLike,
    index: IndexLike,
    *,
    where: WhereConditions | None = None,
    method: str = "default",
    given_any: PhrasesLike | None = None,
    known: TableLike | None = None,
    language: str = "en",
    text_field: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Find the names in texts, including complex ones such as titles, with corpus evidence.

    A document without capitals is truecased from the index. URLs, e-mail addresses, handles and
    hashtags are never part of a name.

    Args:
        texts: Files, directories and globs, or in-memory texts.
        index: An index directory, or an open `Index`.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        method: "default", or "paper" for exactly the method of Bu, Zhu and Li (2010).
        given_any: Alternative conditions, of which the one with the lowest MED is used.
        known: A list or table of names, from which the "paper" method sets its thresholds. By
            default it sets them from the corpus's own names.
        language: The language code for sentence segmentation.
        text_field: The field or column that holds the text, if its name is not a standard one.
        encoding: The encoding of input files that are not in UTF-8.
        sheet: The worksheet to read, if several in a workbook have the column.
        out: A file to write the result to, in the format that its suffix names.
        jobs: The number of workers. By default, one per core.

    Returns:
        A row per name: `doc`, the character offsets `start` and `end`, `name` and `confidence`.
        The confidence is a probability, or with the "paper" method its level 1 or 2.

    Raises:
        InputError: An input is missing or malformed, an argument is invalid, or `known` is given
            without the "paper" method.
        TypeError: `texts` holds neither paths nor texts.
    """
    index = open_index(index, jobs, where)
    given_any = validate_conditions(given_any)
    reader = InputTextReader(texts, text_field, encoding, known)
    output_path = prepare_output_path(out, [known, *reader.files], index)
    use_paper_method = is_paper_method(method)
    if known is not None and not use_paper_method:
        problem = Message(Option("known"), " needs ", Option("method", "paper"), ".")
        raise InputError(problem, parameter="known", value=known)
    options: dict[str, object] = {"method": method, "given_any": given_any, "language": language}
    with use_workers(jobs):
        recognizer: NameRecognizer
        if use_paper_method:
            known_names = None if known is None else _read_phrases(known, encoding, sheet)
            classifier = mwe_plus_plus.fit_confidence_classifier(
                index, mwe_plus_plus.MinConditionalMed(given_any), known_names
            )
            recognizer = partial(mwe_plus_plus.recognize_names_by_med, classifier=classifier)
            options |= {"tau1": float(classifier.tau1), "tau2": float(classifier.tau2)}
        else:
            recognizer = partial(recognize_names, conditions=given_any)
        table = find_names_in_documents(
            index, reader.iter_documents(), recognizer, normalize_language_code(language)
        )
    signature = build_signature("names", index, **options)
    return write_result(reader.restore_row_labels(table), signature, output_path)


def is_paper_method(method: str) -> bool:
    """Return whether `method` is "paper". Raise `InputError` if it is not one of `METHODS`."""
    if method not in METHODS:
        hint = f"Use {' or '.join(METHODS)}."
        raise InputError(f'unknown method "{method}".', parameter="method", value=method, hint=hint)
    return method == "paper"


def _read_phrases(source: TableLike, encoding: str | None, sheet: str | None) -> list[str]:
    phrases = get_column(read_table(source, "phrase", encoding, sheet), "phrase", source)
    return list(to_string_array(phrases).to_pylist())
