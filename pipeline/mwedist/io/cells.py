"""Convert the text of table cells: parse numbers, and escape spreadsheet formulas reversibly."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import FloatArray
from hitcount.errors import InputError

_BOOLEAN_WORDS = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
_MISSING_VALUES = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?")
_THOUSANDS_SEPARATOR_PATTERN = r"[+-]?[1-9]\d{0,2},\d{3}"
# Both patterns allow leading apostrophes, so that escaping is reversible for any text.
_FORMULA_PREFIX_PATTERN = r"'*(?:[\t\r]|\s*[=+\-@])"
_NUMBER_PATTERN = r"^'*[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?$"


def parse_numbers(column: pd.Series) -> FloatArray:
    """Return `column` as floats, with NaN for missing values.

    Boolean words and unambiguous decimal commas are accepted. Other text raises `InputError`.
    """
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    texts = column.astype("string").fillna("").str.strip().str.lower().replace(_BOOLEAN_WORDS)
    texts = texts.mask(texts.isin(_MISSING_VALUES), "").str.replace("−", "-")
    comma_texts = texts[texts.str.contains(",")]
    if len(comma_texts) and (
        comma_texts.str.fullmatch(_THOUSANDS_SEPARATOR_PATTERN).all()
        or texts.str.contains(r"\.").any()
    ):
        ambiguous_text = comma_texts.iloc[0]
        raise InputError(
            f'column "{column.name}": is the comma in "{ambiguous_text[:30]}" a decimal point?',
            value=ambiguous_text,
            hint="Write numbers with a point and no thousands separator.",
        )
    parsed = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    values = parsed.to_numpy(float, na_value=np.nan)
    invalid_rows = np.flatnonzero(np.isnan(values) & (texts != "").to_numpy())
    if len(invalid_rows):
        row = invalid_rows[0]
        invalid_text = texts.iloc[row]
        problem = f'column "{column.name}", row {row + 1}: "{invalid_text[:30]}" is not a number.'
        raise InputError(problem, value=invalid_text)
    return values


def escape_formulas(texts: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each text that a spreadsheet would evaluate as a formula."""
    return _replace_unless_numeric(texts, f"^({_FORMULA_PREFIX_PATTERN})", r"'\1")


def unescape_formulas(texts: pa.Array) -> pa.Array:
    """Remove the apostrophes that `escape_formulas` adds."""
    return _replace_unless_numeric(texts, f"^'({_FORMULA_PREFIX_PATTERN})", r"\1")


def _replace_unless_numeric(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    replaced = pc.replace_substring_regex(texts, pattern, replacement, max_replacements=1)
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER_PATTERN), texts, replaced)
