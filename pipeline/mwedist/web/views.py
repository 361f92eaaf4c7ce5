"""Compute each view's table from the URL parameters, and filter, sort and paginate it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from werkzeug.datastructures import MultiDict

from hitcount.errors import InputError
from hitcount.index import Index
from mwedist.api.collocates import collocates
from mwedist.api.discover import discover, filter_discovery_result
from mwedist.api.examples import examples
from mwedist.api.index import info
from mwedist.api.score import count, score
from mwedist.api.variants import variants
from mwedist.io.readers import get_column
from mwedist.notation import SLOT_PATTERN
from mwedist.syntax import tokenize_with_index
from mwedist.web.command import CommandCall, CommandResult
from mwedist.web.state import ServerState

LINE_LIMITS = (1000, 10_000, 100_000)
ROW_FILTERS = ("all", "selected", "undecided", "kept", "rejected")  # the values of "show"
_DEFAULT_PAGE_SIZE = 50
_PATTERN_SYNTAX = re.compile(rf"{SLOT_PATTERN}|[*|…]|\.\.\.|\(.+\)")
_BUILT_IN_FIELDS = ("folder", "file")
_MAX_DEFAULT_CHART_VALUES = 300


@dataclass(frozen=True)
class ViewRequest:
    """The URL parameters of one request, interpreted against the server's index."""

    state: ServerState
    parameters: MultiDict[str, str]

    @cached_property
    def index(self) -> Index:
        """The subcorpus that the "where" parameters select."""
        return self.state.get_subcorpus(self.get_values("where"))

    @property
    def query(self) -> str:
        """The search text, with normalized whitespace."""
        return " ".join(self.parameters.get("q", "").split())

    @property
    def is_pattern(self) -> bool:
        """Whether the query has slots or wildcards. A link to a literal form sets "exact"."""
        return "exact" not in self.parameters and bool(_PATTERN_SYNTAX.search(self.query))

    @cached_property
    def query_words(self) -> list[str]:
        """The query, tokenized as the index is."""
        return tokenize_with_index(self.query, self.index)

    @cached_property
    def chart_field(self) -> str | None:
        """The field that "by" names, or else one with few values, preferably user-defined."""
        metadata = self.index.metadata
        if requested_name := self.parameters.get("by"):
            return metadata.resolve_field_name(requested_name)
        for name in sorted(metadata.field_names, key=lambda name: name in _BUILT_IN_FIELDS):
            if 2 < len(metadata[name].values) <= _MAX_DEFAULT_CHART_VALUES:
                return name
        return None

    def get_values(self, name: str) -> list[str]:
        """Return the distinct, non-empty values of the repeatable parameter `name`."""
        return list(dict.fromkeys(filter(None, map(str.strip, self.parameters.getlist(name)))))

    def get_integer(self, name: str, default: int) -> int:
        """Return the parameter `name` as an integer, or `default` if it is empty or absent."""
        text = self.parameters.get(name) or str(default)
        if not re.fullmatch(r"-?[0-9]{1,12}", text):
            problem = f'"{name}" must be an integer, got "{text[:40]}".'
            raise InputError(problem, parameter=name, value=text)
        return int(text)


@dataclass(frozen=True)
class TablePage:
    """One page of a table."""

    rows: list[dict[Any, Any]]
    total_row_count: int
    number: int  # from 1
    page_count: int


def compute_info(request: ViewRequest) -> CommandResult:
    """Return the summary of the subcorpus."""
    return CommandCall(info).run(request.index)


def compute_counts(request: ViewRequest) -> CommandResult:
    """Return the counts of the query."""
    return CommandCall(count, request.query, {"patterns": request.is_pattern}).run(request.index)


def compute_scores(request: ViewRequest) -> CommandResult:
    """Return the scores of the query, including those computed from its contexts."""
    options = {"patterns": request.is_pattern, "contexts": True}
    return CommandCall(score, [request.query], options).run(request.index)


def compute_chart(request: ViewRequest) -> CommandResult:
    """Return the counts of the query per value of the chart's field, or an empty result."""
    if not request.chart_field:
        return CommandResult("", pd.DataFrame(), [])
    options = {"patterns": request.is_pattern, "by": request.chart_field}
    return CommandCall(count, request.query, options).run(request.index)


def compute_variants(request: ViewRequest) -> CommandResult:
    """Return the most frequent variants of the query."""
    options = {"top": request.get_integer("top", 100)}
    return CommandCall(variants, request.query, options).run(request.index)


def compute_collocates(request: ViewRequest) -> CommandResult:
    """Return the collocates of the query."""
    return CommandCall(collocates, request.query).run(request.index)


def compute_lines(request: ViewRequest, for_display: bool = False) -> CommandResult:
    """Return concordance lines. `for_display` caps "limit", and adds each line's position."""
    parameters = request.parameters
    sort = parameters.get("sort") or "corpus"
    row_options = {name: parameters.get(name) for name in ("variant", "collocate", "relation")}
    limit = request.get_integer("limit", 50 if sort == "quality" else LINE_LIMITS[0])
    # Sorting by quality scores dozens of sentences for each line that it returns.
    max_limit = LINE_LIMITS[0] if sort == "quality" else LINE_LIMITS[-1]
    if for_display and not 0 < limit <= max_limit:
        raise InputError(
            f"the page takes up to {max_limit:,} lines.",
            parameter="limit",
            value=limit,
            hint="For more, download them.",
        )
    options = {
        **row_options,
        "patterns": request.is_pattern and not any(row_options.values()),
        "given": request.get_values("given"),
        "limit": limit,
        "width": 12,
        "sort": sort,
    }
    return CommandCall(examples, request.query, options).run(request.index, places=for_display)


def compute_expressions(request: ViewRequest) -> CommandResult:
    """Return the discovered expressions of the requested kind that contain the query."""
    kind, containing = request.parameters.get("kind"), request.query or None
    unfiltered = request.state.poll_expressions(request.index)
    table = filter_discovery_result(unfiltered.table, request.index, kind, containing)
    call = CommandCall(discover, None, {"kind": kind, "containing": containing})
    return CommandResult(call.format_shell_command(request.index), table, unfiltered.notices)


def compute_upload_scores(request: ViewRequest) -> CommandResult:
    """Return the scores of the uploaded file that "list" names."""
    parameters = request.parameters
    options: dict[str, object] = {
        **{name: parameters.get(name) for name in ("column", "sheet", "encoding")},
        **{name: name in parameters for name in ("patterns", "contexts")},
    }
    path = request.state.get_upload_path(parameters.get("list", ""))
    return request.state.poll_command(CommandCall(score, str(path), options), request.index)


# The keys are URL paths.
VIEWS: dict[str, Callable[[ViewRequest], CommandResult]] = {
    "info": compute_info,
    "counts": compute_counts,
    "scores": compute_scores,
    "chart": compute_chart,
    "variants": compute_variants,
    "collocates": compute_collocates,
    "lines": compute_lines,
    "expressions": compute_expressions,
    "scored": compute_upload_scores,
}


def paginate_table(
    table: pd.DataFrame, request: ViewRequest, page_size: int = _DEFAULT_PAGE_SIZE
) -> TablePage:
    """Return the existing page of `table` that is nearest to the parameter "page"."""
    page_count = max(math.ceil(len(table) / page_size), 1)
    page_number = min(max(request.get_integer("page", 1), 1), page_count)
    rows = table[(page_number - 1) * page_size : page_number * page_size].to_dict("records")
    return TablePage(rows, len(table), page_number, page_count)


def get_phrase_column(table: pd.DataFrame, request: ViewRequest) -> pd.Series:
    """Return the column that the parameter "column" names, by default "phrase"."""
    return get_column(table, request.parameters.get("column") or "phrase", table)


def filter_and_sort_table(table: pd.DataFrame, request: ViewRequest) -> pd.DataFrame:
    """Return `table` filtered by "show" and sorted by "order", descending if it starts with "-"."""
    row_filter, order = request.parameters.get("show") or "all", request.parameters.get("order", "")
    sort_column = order.removeprefix("-")
    if row_filter not in ROW_FILTERS:
        problem = f'"show" must be one of {", ".join(ROW_FILTERS)}, got "{row_filter[:40]}".'
        raise InputError(problem, parameter="show", value=row_filter)
    if order and sort_column not in table:
        problem = f'"order" must name a column of this table, got "{order[:40]}".'
        raise InputError(problem, parameter="order", value=order)
    if row_filter == "selected" and "selected" in table:
        table = table[table["selected"].astype(bool)]
    elif row_filter in ("undecided", "kept", "rejected"):
        labels = get_phrase_column(table, request).map(request.state.decisions.read())
        mask = labels.isna() if row_filter == "undecided" else labels.eq(row_filter == "kept")
        table = table[mask]
    if not order:
        return table
    is_ascending = not order.startswith("-")
    return table.sort_values(sort_column, ascending=is_ascending, kind="stable", key=_fold_case)


def _fold_case(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "biuf" else column.astype("string").str.lower()
