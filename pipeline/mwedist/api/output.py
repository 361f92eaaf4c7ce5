"""Sign a result and write it atomically, never over an input or inside an index."""

import glob
import os
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hitcount.errors import InputError, Message, Option
from hitcount.files import remove_temp_paths, write_atomically
from hitcount.index import Index, is_index_directory
from hitcount.readers import PathLike
from hitcount.tokenizer import WORD_RULES_VERSION
from mwedist.io.display import format_signature_lines
from mwedist.io.html import ExampleLine, ExampleLoader
from mwedist.io.readers import get_column, to_string_array
from mwedist.io.writers import TABLE_SUFFIXES, write_table
from mwedist.schema import find_field_column, get_signature_options

_VERSION = version("mwedist")
_OUT_OPTION = Option("out")


def build_signature(command: str, index: Index | None, **options: Any) -> dict[str, Any]:
    """Return all that determines a result. Options that are unset or empty are omitted.

    Pass no option that leaves the result unchanged, such as the number of workers.
    """
    options["where"] = index and index.conditions
    return {
        "version": _VERSION,
        "command": command,
        "fingerprint": index and index.fingerprint,
        "word_rules": WORD_RULES_VERSION,
        "options": {
            name: value
            for name, value in options.items()
            if value is not None and value is not False and value not in ([], "", {})
        },
    }


def prepare_output_path(
    out: PathLike | None,
    inputs: Iterable[object] = (),
    index: Index | None = None,
    suffixes: tuple[str, ...] = TABLE_SUFFIXES,
    *,
    option: Option | str = _OUT_OPTION,
    planned_indexes: Iterable[Path] = (),
    create_parent: bool = True,
) -> Path | None:
    """Return `out` resolved. Raise `InputError` if it would replace an input or is in an index.

    `inputs` holds all that the command reads: a file, a directory (every file below it) or an
    `Index` (its sources and metadata table, as for `index`). Other values, such as DataFrames,
    are ignored. `planned_indexes` are directories that the command will build an index in.
    `option` is the argument, or the description of what else, that errors ask the user to change.
    Pass create_parent=False if another check follows.
    """
    if out is None:
        return None
    path = Path(out).expanduser().resolve()
    check_outside_indexes(out, option, planned_indexes)
    if path.suffix.lower() not in suffixes or path.is_dir():
        problem = f"{out}: choose an output file that ends in {', '.join(suffixes)}."
        raise InputError(problem, parameter=_get_parameter_name(option), value=out)
    if path.exists():
        for input_path in _iter_input_paths(chain(inputs, [index])):
            affected_paths = path.parents if input_path.is_dir() else [path]
            if any(map(input_path.samefile, affected_paths)):
                problem = f"{out} is an input, and would be overwritten."
                raise _build_output_error(problem, out, option)
    if create_parent:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def check_outside_indexes(
    out: PathLike, option: Option | str, planned_indexes: Iterable[Path] = ()
) -> None:
    """Raise `InputError` if an ancestor of the file or directory `out` is or will be an index."""
    path = Path(out).expanduser()
    planned_directories = {directory.expanduser().resolve() for directory in planned_indexes}
    # The unresolved ancestors matter where a subdirectory of an index is a symlink.
    for directory in (*path.resolve().parents, *Path(os.path.abspath(path)).parents):
        if directory in planned_directories or is_index_directory(directory):
            raise _build_output_error(f"{out} is inside the index {directory}.", out, option)


def _build_output_error(problem: str, out: PathLike, option: Option | str) -> InputError:
    hint = Message("Choose another ", option, ".")
    return InputError(problem, parameter=_get_parameter_name(option), value=out, hint=hint)


def _get_parameter_name(option: Option | str) -> str | None:
    return option.name if isinstance(option, Option) else None


def _iter_input_paths(inputs: Iterable[object]) -> Iterator[Path]:
    """Yield the existing paths among `inputs`, with each `Index` expanded to its source files."""
    for item in inputs:
        if isinstance(item, Index):
            manifest = item.manifest
            sources = (source.path for source in manifest.sources)
            yield from _iter_input_paths(
                [*sources, *manifest.duplicate_files, manifest.metadata_path]
            )
        elif isinstance(item, str | os.PathLike) and os.path.exists(os.path.expanduser(item)):
            yield Path(item).expanduser()


def write_result(
    table: pd.DataFrame,
    signature: dict[str, Any],
    output_path: Path | None,
    index: Index | None = None,
) -> pd.DataFrame:
    """Sign `table`, write it to `output_path` if there is one, and return it.

    HTML output takes its example lines from `index`.
    """
    table.attrs = {"signature": signature}
    if output_path:
        example_loader = make_example_loader(table, index) if index else None
        with write_atomically(output_path) as temp_path, temp_path.open("wb") as file:
            write_table(table, file, output_path.suffix.lower(), example_loader)
        remove_temp_paths(output_path.parent, glob.escape(output_path.name))
    return table


def make_example_loader(table: pd.DataFrame, index: Index) -> ExampleLoader:
    """Return a function that samples example lines from `index` for each row of `table`."""
    return partial(_sample_row_examples, table, index)


def _sample_row_examples(table: pd.DataFrame, index: Index) -> list[list[ExampleLine]]:
    # Only HTML output needs these, and they are slow to import.
    from mwedist.concordance.examples import sample_example_lines
    from mwedist.scorer import iter_subcorpora

    options = get_signature_options(table)
    phrases = to_string_array(get_column(table, options.get("column", "phrase"), table))
    patterns = "patterns" in options
    field_column = find_field_column(table)
    if field_column is None:
        return sample_example_lines(index, phrases, patterns)
    lines_by_row: dict[int, list[ExampleLine]] = {}
    for value, subcorpus in iter_subcorpora(index, options["by"]):
        rows = np.flatnonzero(table[field_column] == value)
        lines = sample_example_lines(subcorpus, phrases.take(rows), patterns)
        lines_by_row |= zip(rows.tolist(), lines, strict=True)
    return [lines_by_row[row] for row in range(len(table))]


def format_output_summary(table: pd.DataFrame, out: PathLike) -> str:
    """Return one citable line with the row count, the path `out` and the signature."""
    return f"Wrote {len(table):,} rows to {out} ({' | '.join(format_signature_lines(table))})"
