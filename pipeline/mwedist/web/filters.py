"""The filters, functions and constants that the templates use."""

import shlex
from typing import Any
from urllib.parse import urlencode

import jinja2
from flask import g, request

from mwedist.io.display import format_cell
from mwedist.web.views import LINE_LIMITS, ROW_FILTERS, paginate_table

# The label and the explanation of each column.
_MEASURE_DESCRIPTIONS = {
    "frequency": ("Occurrences", "How often it is used."),
    "per_million": ("Per million words", "The same, to compare with another corpus."),
    "df_phrase": ("Documents", "Those that have it."),
    "df_words": ("Documents with all its words", "In any order, and however far apart."),
    "med_smoothed": (
        "Fixedness (smoothed MED)",
        "In bits. Near 0, its words hardly meet except as this phrase.",
    ),
    "med": ("Raw MED", "The same as published, which flatters a rare phrase."),
    "idiomaticity": ("Idiomaticity", "The probability that it is an idiom. About .2 is usual."),
    "completeness": (
        "Completeness",
        "The probability that it is a whole unit, neither cut short nor overlong.",
    ),
    "literalness": ("Literalness", "Higher if it is used in the same company as its words are."),
    "substitutability": ("Substitutability", "Near 1 if similar words can replace its own."),
    "log_dice": ("logDice", "How typical the words are of each other. The most is 14."),
    "pmi": ("PMI", "In bits, how much commoner it is than chance would make it."),
}


def configure_environment(environment: jinja2.Environment) -> None:
    """Register this module's names in `environment`, and make undefined names errors."""
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.undefined = jinja2.StrictUndefined
    environment.filters |= {"format_value": _format_value, "quote_for_shell": _quote_for_shell}
    environment.globals |= {
        "build_url": build_url,
        "update_url": _update_url,
        "paginate_table": paginate_table,
        "MEASURE_DESCRIPTIONS": _MEASURE_DESCRIPTIONS,
        "LINE_LIMITS": LINE_LIMITS,
        "ROW_FILTERS": ROW_FILTERS,
    }


def build_url(view: str | None, extra_condition: str | None = None, **parameters: Any) -> str:
    """Return the URL of `view`, or of the search page if None, for the current subcorpus."""
    conditions = g.view_request.get_values("where")
    if extra_condition:
        conditions.append(extra_condition)
    return _format_url(view, {"where": conditions} | parameters)


def _update_url(view: str | None = "", **changes: Any) -> str:
    """Return the current URL at its first page, with `changes`. A `view` of "" keeps the path."""
    parameters = request.args.to_dict(flat=False) | {"page": None, "part": None} | changes
    return _format_url(request.path[1:] if view == "" else view, parameters)


def _format_url(view: str | None, parameters: dict[str, Any]) -> str:
    nonempty = {name: value for name, value in parameters.items() if value not in (None, "", [])}
    path, query_string = f"/{view or ''}", urlencode(nonempty, doseq=True)
    return f"{path}?{query_string}" if query_string else path


def _format_value(value: object) -> str:
    """Return `value` as a table cell, with thousands separators in an integer."""
    return f"{value:,}" if type(value) is int else format_cell(value)


def _quote_for_shell(value: object) -> str:
    return shlex.quote(str(value))
