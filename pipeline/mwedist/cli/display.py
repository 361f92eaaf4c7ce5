"""Show a result on a terminal, or write it to a pipe as TSV.

pandas and rich are imported late, since `--help` needs neither and a pipe does not need rich.
"""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mwedist.schema import (
    DISCOVERY_SCHEMA,
    EXAMPLES_SCHEMA,
    FIXEDNESS_COLUMNS,
    INFO_SCHEMA,
    SCORES_SCHEMA,
    find_field_column,
    get_result_schema,
    get_signature_options,
)

if TYPE_CHECKING:
    import pandas as pd

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MAX_TABLE_ROWS = 200
_MAX_LIST_ITEMS = 10
_MAX_EXTREME_ROWS = 8
_MAX_EXTREME_TABLES = 3
_DISCOVERY_ROW_BUDGET = 50  # divided among the kinds
_MIN_ROWS_PER_KIND = 10
# In terminal cells.
_MIN_TEXT_WIDTH = 28
_COLUMN_PADDING = 2
_PIPE_WIDTH = 200


def sanitize_text(text: object) -> str:
    """Return `text` on one line, with each run of control characters replaced by a space."""
    return _CONTROL_CHARACTERS.sub(" ", str(text))


def show_result(table: pd.DataFrame, out: Path | None = None, as_text: bool = False) -> None:
    """Print `table`, or with `as_text` only its texts, or a summary if it was written to `out`."""
    if out:
        _print_output_summary(table, out)
    elif not sys.stdout.isatty():
        from mwedist.io.writers import write_table

        write_table(table, sys.stdout.buffer, ".txt" if as_text else ".tsv")
    elif as_text:
        for text in table["text"]:
            print(*map(sanitize_text, text.splitlines()), sep="\n")
    else:
        from mwedist.io.display import order_display_columns

        if group_column := get_result_schema(table).group_column:
            group_ids = table.groupby(group_column, sort=False).ngroup()
            table = table.take(group_ids.to_numpy().argsort(kind="stable"))
        _print_table(table[order_display_columns(table)])


def show_expressions(expressions: pd.DataFrame, out: Path | None) -> None:
    """Show the result of `discover`. A terminal gets the best rows of each kind."""
    options = get_signature_options(expressions)
    if out or expressions.empty or options.get("by") or not sys.stdout.isatty():
        show_result(expressions, out)
        return
    summary = expressions.filter(DISCOVERY_SCHEMA.summary_columns)
    if options.get("terms"):
        rows_by_kind = {"term": summary.assign(kind=expressions["kind"])}
    else:
        rows_by_kind = _group_by_kind(summary, expressions["kind"])
    if options.get("top"):
        row_limit, scope = _MAX_TABLE_ROWS, " in the top"
    else:
        row_limit, scope = max(_MIN_ROWS_PER_KIND, _DISCOVERY_ROW_BUDGET // len(rows_by_kind)), ""
    for kind, rows in rows_by_kind.items():
        print(f"\n{kind}: {rows['selected'].sum():,} selected, of {len(rows):,}{scope}")
        best_rows = rows[:row_limit].drop(columns="selected").dropna(axis=1, how="all")
        _print_table(best_rows, report_truncation=False)
    print(
        "\nFor more of one kind, use --kind and --top; for every row and column, --out.",
        file=sys.stderr,
    )


def _group_by_kind(summary: pd.DataFrame, kinds: pd.Series) -> dict[str, pd.DataFrame]:
    """Return the rows of each kind that occurs, with phrases and names last."""
    from mwedist.discovery.constructions import ExpressionKind

    last_kinds = [ExpressionKind.PHRASE, ExpressionKind.NAME]
    ordered_kinds = [kind for kind in ExpressionKind if kind not in last_kinds] + last_kinds
    groups = {kind.value: summary[kinds == kind.value] for kind in ordered_kinds}
    return {kind: rows for kind, rows in groups.items() if len(rows)}


def show_concordance(lines: pd.DataFrame, out: Path | None) -> None:
    """Show the result of `examples`. A terminal gets one line per row."""
    if out or lines.empty or not sys.stdout.isatty():
        show_result(lines, out)
    elif get_signature_options(lines).get("sentences") or "quality" in lines:
        _print_sentences(lines)
    else:
        _print_aligned_lines(lines)


def _print_sentences(lines: pd.DataFrame) -> None:
    """Print each sentence in full, followed by its other columns."""
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False)
    for row in lines.to_dict("records"):
        left, match, right = (
            sanitize_text(row.pop(name)) for name in EXAMPLES_SCHEMA.summary_columns
        )
        label = "  " + ", ".join(filter(None, map(_format_terminal_cell, row.values())))
        console.print(Text.assemble(left, (match, "bold"), right, (label, "dim")), soft_wrap=True)


def _print_aligned_lines(lines: pd.DataFrame) -> None:
    """Print a label and a keyword-in-context line per row, with the matches aligned."""
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False)
    lefts, matches, rights = (lines[name] for name in EXAMPLES_SCHEMA.summary_columns)
    label_table = lines.drop(columns=list(EXAMPLES_SCHEMA.summary_columns))
    labels = [" ".join(map(_format_terminal_cell, row)) for row in label_table.to_numpy()]
    has_fields = len(label_table.columns) > 1
    full_label_width = max(map(cell_len, labels))
    label_width = min(full_label_width, console.width // (2 if has_fields else 4))
    context_width = max((console.width - label_width - max(map(cell_len, matches))) // 2, 1)
    for label, left, match, right in zip(labels, lefts, matches, rights, strict=True):
        # Reversed, so that the start is cropped or padded.
        left_context = set_cell_size(sanitize_text(left)[::-1], context_width)[::-1]
        line = Text.assemble(
            (set_cell_size(label, label_width) + " ", "dim"),
            left_context,
            (sanitize_text(match), "bold"),
            sanitize_text(right),
        )
        console.print(line, no_wrap=True, overflow="crop")
    if has_fields and full_label_width > label_width:
        print("For every field in full, use --out.", file=sys.stderr)


def show_info(info: pd.DataFrame, out: Path | None = None) -> None:
    """Show the result of `info` as "label: value" lines, omitting empty values."""
    if out:
        _print_output_summary(info, out)
        return
    for name, value in info.to_dict("records")[0].items():
        default_label = str(name).replace("skipped_", "  ").replace("_", " ")
        label = INFO_SCHEMA.column_labels.get(str(name), default_label)
        if isinstance(value, list) and value:
            items = value if name == "fields" else value[:_MAX_LIST_ITEMS]
            if len(value) > len(items):
                items = [*items, f"and {len(value) - len(items):,} more"]
            print(f"{label}:", *map(sanitize_text, items), sep="\n  ")
        elif value or name == "skipped":
            print(f"{label}: {value:,}" if type(value) is int else f"{label}: {value}")


def show_run_result(result: pd.DataFrame) -> None:
    """Show the result of `run`: an index's info, the extreme scores, or experiments' figures."""
    schema = get_result_schema(result)
    if schema is INFO_SCHEMA:
        show_info(result)
    elif schema is SCORES_SCHEMA:
        _print_extreme_scores(result)
    else:
        _print_table(result)


def _print_extreme_scores(scores: pd.DataFrame) -> None:
    """Print the most and least idiomatic or fixed phrases, and count those without a score."""
    from mwedist.io.readers import get_column

    fixedness_column = next(name for name in FIXEDNESS_COLUMNS if name in scores)
    columns = [*SCORES_SCHEMA.summary_columns, fixedness_column, "idiomaticity"]
    if field_column := find_field_column(scores):
        columns.insert(0, field_column)
    summary = scores.filter(columns)
    summary.insert(0, "phrase", get_column(scores, get_signature_options(scores)["column"], scores))
    rankings = {}
    if "idiomaticity" in summary:
        rankings["idiomatic"] = summary.dropna(subset="idiomaticity").sort_values(
            "idiomaticity", ascending=False, kind="stable"
        )
    rankings["fixed"] = summary.dropna(subset=fixedness_column).sort_values(
        fixedness_column, kind="stable"
    )
    titled_tables = []
    for adjective, ranking in rankings.items():
        row_count = min(_MAX_EXTREME_ROWS, (len(ranking) + 1) // 2)
        titled_tables.append((f"Most {adjective}", ranking[:row_count]))
        titled_tables.append((f"Least {adjective}", ranking[row_count:].tail(row_count)))
    for title, rows in titled_tables[:_MAX_EXTREME_TABLES]:
        if len(rows):
            print(f"\n{title}")
            _print_table(rows)
    if unscored_count := len(scores) - max(map(len, rankings.values())):
        print(f"\n{unscored_count:,} without a score; the status column says why.")


def _print_output_summary(table: pd.DataFrame, out: Path) -> None:
    from mwedist.api.output import format_output_summary

    print(sanitize_text(format_output_summary(table, out)), file=sys.stderr)


def _print_table(table: pd.DataFrame, report_truncation: bool = True) -> None:
    """Print the first rows of `table`, with as many columns as fit the terminal."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    terminal_width, terminal_height = shutil.get_terminal_size()
    console_width = terminal_width if sys.stdout.isatty() else _PIPE_WIDTH
    console = Console(highlight=False, width=console_width, height=terminal_height)
    cells = {
        name: list(map(_format_terminal_cell, column))
        for name, column in table.head(_MAX_TABLE_ROWS).items()
    }
    full_widths = {name: max(map(cell_len, [str(name), *column])) for name, column in cells.items()}
    is_numeric = {name: table[name].dtype.kind in "iuf" for name in cells}
    dispensable_columns = get_result_schema(table).dispensable_columns
    widths = _fit_column_widths(full_widths, is_numeric, dispensable_columns, console.width)
    columns = [
        Column(
            Text(sanitize_text(name)),
            justify="right" if is_numeric[name] else "left",
            width=width,
            no_wrap=True,
        )
        for name, width in widths.items()
    ]
    rich_table = Table(*columns, box=None, pad_edge=False)
    for row in zip(*(cells[name] for name in widths), strict=True):
        rich_table.add_row(*map(Text, row))
    console.print(rich_table)
    if report_truncation and (widths != full_widths or len(table) > _MAX_TABLE_ROWS):
        rows_text = f"{len(table):,} rows and " if len(table) > 1 else ""
        print(f"For all {rows_text}{len(cells)} columns, use --out.", file=sys.stderr)


def _fit_column_widths(
    full_widths: dict[Hashable, int],
    is_numeric: dict[Hashable, bool],
    dispensable_columns: Sequence[str],
    total_width: int,
) -> dict[Hashable, int]:
    """Return the widths of the columns that fit. Text may be truncated, but a number never is.

    The dispensable columns are dropped first, and then the last ones.
    """
    widths = {
        name: width if is_numeric[name] else min(width, _MIN_TEXT_WIDTH, total_width // 2)
        for name, width in full_widths.items()
    }

    def compute_free_width() -> int:
        return total_width - sum(widths.values()) - _COLUMN_PADDING * (len(widths) - 1)

    for name in [*dispensable_columns, *reversed(list(full_widths)[1:])]:
        if compute_free_width() < 0:
            widths.pop(name, None)
    for name in widths:
        widths[name] = min(full_widths[name], widths[name] + compute_free_width())
    return widths


def _format_terminal_cell(value: object) -> str:
    from mwedist.io.display import format_cell

    return sanitize_text(format_cell(value))
