"""Write a table as one self-contained, sortable HTML file."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files
from typing import BinaryIO

import pandas as pd

from hitcount.errors import InputError, Message, Option
from mwedist.io.display import format_cell, format_signature_lines, order_display_columns

type ExampleLine = tuple[str, str, str]  # left context, match, right context
type ExampleLoader = Callable[[], list[list[ExampleLine]]]  # returns the lines of each row

GENERATOR_META_TAG = '<meta name="generator" content="mwedist">'
MAX_HTML_ROWS = 50_000


def write_html_table(
    table: pd.DataFrame, file: BinaryIO, load_examples: ExampleLoader | None
) -> None:
    """Write `table` to `file`. Under each row is its `example`, or else its loaded lines."""
    import jinja2

    if len(table) > MAX_HTML_ROWS:
        raise InputError(
            f"a page holds {MAX_HTML_ROWS:,} rows, and there are {len(table):,}.",
            hint=Message("Ask for fewer, as with ", Option("top"), ", or write .xlsx."),
        )
    lines_by_row = load_examples() if load_examples else [[] for _ in range(len(table))]
    for row, example in enumerate(table.get("example", ())):
        if isinstance(example, str) and example:
            lines_by_row[row] = [(example, "", "")]
    column_names = [name for name in order_display_columns(table) if name != "example"]
    cells_by_row = zip(*(map(format_cell, table[name]) for name in column_names), strict=True)
    script = (files(__package__) / "templates/sort.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    chunks = environment.get_template("table.html").generate(
        generator_tag=GENERATOR_META_TAG,
        command=table.attrs.get("signature", {}).get("command", "table"),
        columns=[(name, table[name].dtype.kind in "iuf") for name in column_names],
        rows=zip(cells_by_row, lines_by_row, strict=True),
        row_count=len(table),
        signature_lines=format_signature_lines(table),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    file.writelines(chunk.encode() for chunk in chunks)
