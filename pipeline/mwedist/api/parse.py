"""`parse`: add a dependency parse to an index, and describe one for a signature."""

from pathlib import Path

import pandas as pd

from hitcount.errors import Command, InputError, Message, log, validate_range
from hitcount.index import Index, parse_index
from hitcount.parallel import use_workers
from hitcount.readers import PathLike
from mwedist.api.index import IndexLike, info


def parse(
    index: IndexLike,
    parser: PathLike | None = None,
    *,
    words: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Add lemmas, part-of-speech tags and dependencies to an index.

    Documents that are already parsed are kept, unless the parser differs.

    Args:
        index: An index directory, or an open `Index`, which must be reopened to see the parse.
        parser: A spaCy model's name or directory. By default, the one that the index was parsed
            with.
        words: Parse only an even sample of documents with about this many words. By default, all.
        jobs: The number of workers. By default, one per core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        The result of `info` for the index.

    Raises:
        InputError: `words` is below 1, or spaCy or the model is missing or unsupported.
    """
    validate_range("words", words, 1)
    index_directory = index.directory if isinstance(index, Index) else Path(index).expanduser()
    with use_workers(jobs, scheduler):
        parse_index(index_directory, str(parser) if parser else None, words)
    return info(index_directory)


def require_parse_signature(index: Index) -> dict[str, object]:
    """Return the parse's signature options. Raise if there is none, and warn if it is a sample."""
    if not index.parses:
        raise InputError(
            f"{index.directory} has no parse of these documents.",
            parameter="index",
            value=index.directory,
            hint=Message("Run ", Command("parse"), " first."),
        )
    if index.parsed_word_count < index.word_count:
        notice = (
            f"These results rest on a sample: the {index.parsed_word_count:,} words that are "
            f"parsed, of {index.word_count:,}. For all, run "
        )
        log.warning(Message(notice, Command("parse"), "."))
    parser = index.manifest.parser
    return {
        "parser": parser and format_parser_label(parser.name, parser.checksum),
        "parsed_words": index.parsed_word_count,
    }


def format_parser_label(name: str, checksum: str) -> str:
    """Return the parser's label for a signature, which must not contain the user's directories."""
    return f"{Path(name).name} {checksum[:8]}"
