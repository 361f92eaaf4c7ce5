"""`collocates`: rank the words that co-occur with a word."""

import pandas as pd
import pyarrow as pa

from hitcount.errors import Command, InputError, Message, Option, log, validate_range
from hitcount.index import WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike
from hitcount.search import PatternLocator
from hitcount.tokenizer import has_words
from mwedist.api.index import IndexLike, open_index
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.api.parse import require_parse_signature
from mwedist.concordance import collocations
from mwedist.counts.gather import validate_and_estimate_costs
from mwedist.syntax import resolve_headword

DEFAULT_WINDOW_SIZE = 4
MAX_WINDOW_SIZE = 50
_PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv", "adp", "propn", "aux")


def collocates(
    word: str,
    index: IndexLike,
    *,
    where: WhereConditions | None = None,
    pos: str | None = None,
    window: int | None = None,
    min_count: int = 1,
    top: int = 100,
    out: PathLike | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Rank a word's collocates: by dependency relation if the index is parsed, or else by window.

    Args:
        word: The word. A phrase of several words is always searched by window.
        index: An index directory, or an open `Index`.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        pos: Count `word` only as this part of speech: noun, verb, adj, adv, adp, propn or aux.
        window: The number of words on each side, from 1 to 50; by default 4. If it is given, the
            parse is not used.
        min_count: The minimum frequency of a row.
        top: The number of rows to return, or 0 for all.
        out: A file to write the result to, in the format that its suffix names.
        jobs: The number of workers. By default, one per core.

    Returns:
        A row per collocate and relation, best first, with `relation`, `collocate`, `frequency`,
        `log_dice`, `score`, `form` and `example`.

    Raises:
        InputError: An argument is invalid, or `pos` is given for a search by window.
    """
    index = open_index(index, jobs, where)
    pos = pos and pos.lower()
    output_path = prepare_output_path(out, index=index)
    validate_and_estimate_costs(pa.array([word]))
    if not has_words(word):
        raise InputError(f'give a word, not "{word}".', parameter="word", value=word)
    validate_range("top", top, 0)
    validate_range("window", window, 1, MAX_WINDOW_SIZE)
    if pos and pos not in _PARTS_OF_SPEECH:
        hint = f"Use {', '.join(_PARTS_OF_SPEECH)}."
        raise InputError(f'unknown part of speech "{pos}".', parameter="pos", value=pos, hint=hint)
    options: dict[str, object] = {"word": word, "pos": pos, "min_count": min_count, "top": top}
    with use_workers(jobs):
        if index.parses and not window and len(word.split()) == 1:
            options |= require_parse_signature(index)
            headword = resolve_headword(word.strip(), index)
            if headword != word.strip().lower():
                log.info(f'These are the collocates of its lemma, "{headword}".')
            table = collocations.find_relation_collocates(index, headword, pos, min_count, top)
        elif pos:
            raise InputError(
                Message(Option("pos"), " needs one word and a parse."),
                parameter="pos",
                value=pos,
                hint=Message("Run ", Command("parse"), " first."),
            )
        else:
            options["window"] = window = window or DEFAULT_WINDOW_SIZE
            locator = PatternLocator(index.parse_patterns([word], literal=True))
            table = collocations.find_window_collocates(index, locator, window, min_count, top)
    if table.empty:
        log.warning(f'"{word}" does not occur, or has no collocate that is frequent enough.')
    return write_result(table, build_signature("collocates", index, **options), output_path)
