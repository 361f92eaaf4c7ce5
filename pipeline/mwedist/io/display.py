"""Format a result for reading: rounded numbers, and the most useful columns first."""

import math

import pandas as pd

from mwedist.schema import (
    find_field_column,
    get_leading_columns,
    get_result_schema,
    get_signature_options,
)


def format_cell(value: object) -> str:
    """Return `value` as text: empty if missing, and with 3 decimals if a float below 1,000."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{value:.3f}" if abs(value) < 1000 else f"{value:.0f}"


def order_display_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns of `table`: its keys, its schema's display order, and then the rest."""
    schema, columns = get_result_schema(table), list(table.columns)
    preferred_columns = [
        name
        for name in schema.display_order
        if name in columns and schema.display_conditions.get(name, name) in columns
    ]
    return list(dict.fromkeys([*_find_key_columns(table), *preferred_columns, *columns]))


def _find_key_columns(table: pd.DataFrame) -> list[str]:
    """Return the phrase column, as the user spelled it, and the column of the `by` field."""
    key_names = set(get_result_schema(table).key_columns)
    if phrase_column := get_signature_options(table).get("column"):
        key_names.add(phrase_column.lower())
    field_column = find_field_column(table)
    return [
        name
        for name in get_leading_columns(table)
        if str(name).lower() in key_names or name == field_column
    ]


def format_signature_lines(table: pd.DataFrame) -> list[str]:
    """Return a "name: value" line for each entry and option that is set in the signature."""
    signature = table.attrs.get("signature") or {}
    entries = {name: value for name, value in signature.items() if name != "options"}
    entries |= signature.get("options", {})
    return [f"{name}: {value}" for name, value in entries.items() if value]
