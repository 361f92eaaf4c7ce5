"""Read the documents' metadata fields, and evaluate conditions on them."""

import difflib
import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.errors import Command, InputError, InputTypeError, Message, Option
from hitcount.readers import format_file_name, normalize_column_name
from hitcount.storage.manifest import Manifest
from hitcount.storage.shard import SOURCE_FILE_COLUMN, Shard

# Conditions such as "year>=2000", or a mapping from each field to its accepted value or values.
type WhereConditions = str | Iterable[str] | Mapping[str, Any]

_CONDITION_REGEX = re.compile(r"(?s)([^=!<>]+?)\s*(==?|!=|<=|>=|<|>)\s*(.*)")
_ORDER_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DATE_PATTERN = r"\d{4}(?:-\d\d(?:-\d\d(?:[t ].*)?)?)?"  # case-folded ISO 8601
_MAX_SUGGESTION_CANDIDATES = 20_000
_MAX_DISPLAYED_CANDIDATES = 12


class MetadataField(NamedTuple):
    """A dictionary-encoded field."""

    codes: IntArray  # per document, across all shards: an index into `values`
    values: pd.Series  # the first is "", for documents that lack the field


class DocumentMetadata:
    """The metadata of the documents of `shards`. Indexing by name loads a `MetadataField`."""

    def __init__(self, manifest: Manifest, shards: Sequence[Shard]) -> None:
        self._manifest, self._shards = manifest, shards
        self._loaded_fields: dict[str, MetadataField] = {}

    @cached_property
    def field_names(self) -> list[str]:
        """The names of the records' fields, followed by those of the source files' fields."""
        record_field_names = (name for shard in self._shards for name in shard.field_names)
        file_field_names = (name for fields in self._fields_by_file.values() for name in fields)
        names = dict.fromkeys([*record_field_names, *file_field_names])
        return [name for name in names if name != SOURCE_FILE_COLUMN]

    def resolve_field_name(self, requested_name: str) -> str:
        """Return the field with `requested_name`, or the only nested field that ends with it."""
        name = normalize_column_name(requested_name)
        if name in self.field_names:
            return name
        nested_names = [field for field in self.field_names if field.endswith(f".{name}")]
        if len(nested_names) == 1:
            return nested_names[0]
        hint = Message(_suggest_candidate(name, self.field_names))
        if any(entry.is_upgraded for entry in self._manifest.shards):
            hint = Message(
                hint,
                " It is from an earlier release, so run ",
                Command("index"),
                " again for its fields.",
            )
        problem = f'the index has no field "{requested_name}".'
        raise InputError(problem, value=requested_name, hint=hint)

    def __getitem__(self, requested_name: str) -> MetadataField:
        name = self.resolve_field_name(requested_name)
        if name not in self._loaded_fields:
            self._loaded_fields[name] = self._load_field(name)
        return self._loaded_fields[name]

    def evaluate_condition(self, condition: str) -> BoolArray:
        """Return whether each document meets `condition`.

        A document that lacks the field meets only `!=`, and `=` with an empty value.
        """
        match = _CONDITION_REGEX.fullmatch(condition.strip())
        if not match:
            raise InputError(
                f'"{condition}" is not a condition.',
                parameter="where",
                value=condition,
                hint='Write one as "year>=2000" or "a=b|c".',
            )
        field_name, operator_symbol, operand = match.groups()
        codes, values = self[field_name]
        operand = unicodedata.normalize("NFC", operand)
        if operator_symbol in _ORDER_OPERATORS:
            value_mask = _compare_values(field_name, values, operator_symbol, operand)
        elif operator_symbol == "!=":
            value_mask = ~_match_alternatives(field_name, values, operand)
        else:
            value_mask = _match_alternatives(field_name, values, operand)
        return np.asarray(value_mask[codes])

    @cached_property
    def _fields_by_file(self) -> dict[str, dict[str, str]]:
        """The fields that apply to all documents of a source file, by the file's label."""
        return {
            source.get_member_label(member): {
                **source.fields.get(member, {}),
                "file": format_file_name(path.name),
                "folder": format_file_name(path.parent.name),
            }
            for source in self._manifest.sources
            for member, path in source.files.items()
        }

    def _load_field(self, name: str) -> MetadataField:
        # The leading "" gives code 0 to the documents that lack the field.
        chunks = [pa.array([""]), *(self._read_shard_values(name, shard) for shard in self._shards)]
        raw_values = pa.concat_arrays(chunks).fill_null("").dictionary_encode()
        distinct_values = _normalize_values(raw_values.dictionary).dictionary_encode()
        values = distinct_values.take(raw_values.indices)
        return MetadataField(values.indices.to_numpy()[1:], values.dictionary.to_pandas())

    def _read_shard_values(self, name: str, shard: Shard) -> pa.Array:
        """Return each document's value of `name`. A record's value overrides its file's."""
        files = shard.get_field(SOURCE_FILE_COLUMN)
        labels = files.dictionary.to_pylist()
        values_by_file = (self._fields_by_file.get(label, {}).get(name) for label in labels)
        file_values = pa.array(values_by_file, pa.string()).take(files.indices)
        if name not in shard.field_names:
            return file_values
        return pc.coalesce(shard.get_field(name).dictionary_decode(), file_values)


def normalize_conditions(conditions: WhereConditions) -> list[str]:
    """Return `conditions` as a list of strings such as "party=Tory|Whig"."""
    if isinstance(conditions, Mapping):
        return [_format_equality(name, values) for name, values in conditions.items()]
    if isinstance(conditions, str) or not isinstance(conditions, Iterable):
        condition_list = [conditions]
    else:
        condition_list = list(conditions)
    if not all(isinstance(condition, str) for condition in condition_list):
        problem = Message(
            Option("where"), ' takes conditions such as "year>=2000", or a dict of values.'
        )
        raise InputTypeError(problem, parameter="where", value=conditions)
    return condition_list


def _format_equality(field_name: str, values: Any) -> str:
    alternatives = values if isinstance(values, list | tuple | set) else [values]
    return f"{field_name}={'|'.join(sorted(map(str, alternatives)))}"


def _normalize_values(values: pa.Array) -> pa.Array:
    """Trim whitespace, apply NFC, and remove the ".0" of integers."""
    values = pc.utf8_trim_whitespace(values)
    is_non_ascii = pc.invert(pc.string_is_ascii(values))
    non_ascii_values = values.filter(is_non_ascii).to_pylist()
    nfc_values = [unicodedata.normalize("NFC", value) for value in non_ascii_values]
    values = pc.replace_with_mask(values, is_non_ascii, pa.array(nfc_values, pa.string()))
    return pc.replace_substring_regex(values, r"^(-?\d+)\.0$", r"\1")


def _match_alternatives(field_name: str, values: pd.Series, operand: str) -> BoolArray:
    """Return which `values` equal any `|`-separated alternative of `operand`, ignoring case."""
    folded_values = values.str.casefold()
    is_literal = (folded_values == operand.casefold()).any()  # a value may itself contain "|"
    mask = np.zeros(len(values), bool)
    for alternative in [operand] if is_literal else operand.split("|"):
        is_equal = _match_value(folded_values, alternative.strip().casefold())
        if not is_equal.any():
            raise InputError(
                f'no document has "{alternative}" as its "{field_name}".',
                parameter="where",
                value=alternative,
                hint=_suggest_candidate(alternative, list(values[1:_MAX_SUGGESTION_CANDIDATES])),
            )
        mask |= is_equal
    return mask


def _match_value(values: pd.Series, target: str) -> BoolArray:
    """Return which `values` equal `target` as text, or else as a number.

    A year or a month matches every date within it.
    """
    is_equal = values == target
    if re.fullmatch(_DATE_PATTERN, target):
        is_equal |= values.str.fullmatch(_DATE_PATTERN) & values.str.startswith(target)
    if not is_equal.any():
        target_number = _parse_number(target)
        if not np.isnan(target_number):
            return np.asarray(_parse_numbers(values) == target_number)
    return np.asarray(is_equal)


def _compare_values(
    field_name: str, values: pd.Series, operator_symbol: str, bound: str
) -> BoolArray:
    """Return which `values` satisfy an order comparison with `bound`, as dates or as numbers."""
    values, bound = values.str.casefold(), bound.casefold()
    compare = _ORDER_OPERATORS[operator_symbol]
    is_date, numbers = values.str.fullmatch(_DATE_PATTERN), _parse_numbers(values)
    has_dates = (is_date & np.isnan(numbers)).any()  # a year alone is also a number
    is_comparable = np.asarray(is_date) if has_dates else ~np.isnan(numbers)
    # At least half of the values must be comparable. The first value, "", does not count.
    if 2 * is_comparable.sum() < len(values) - 1:
        example = values[~is_comparable].iloc[1]
        raise InputError(
            f"{operator_symbol} needs numbers, or dates as in 2020-12-31. "
            f'"{field_name}" has "{example}".',
            parameter="where",
            value=field_name,
        )
    if has_dates:
        if not re.fullmatch(_DATE_PATTERN, bound):
            problem = f'"{bound}" is not a date such as 2020-12-31.'
            raise InputError(problem, parameter="where", value=bound)
        return np.asarray(is_comparable & compare(values.str[: len(bound)], bound))
    bound_number = _parse_number(bound)
    if np.isnan(bound_number):
        raise InputError(f'"{bound}" is not a number.', parameter="where", value=bound)
    return np.asarray(compare(numbers, bound_number))


def _parse_numbers(values: pd.Series) -> FloatArray:
    """Return `values` as floats, with NaN for any that is not a number."""
    return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)


def _parse_number(text: str) -> float:
    return float(_parse_numbers(pd.Series([text]))[0])


def _suggest_candidate(text: str, candidates: list[str]) -> str:
    """Return a hint that names the candidate closest to `text`, or else lists the first ones."""
    folded_text = text.casefold()
    candidates_by_key = {candidate.casefold(): candidate for candidate in candidates}
    close_keys = difflib.get_close_matches(folded_text, candidates_by_key, 1)
    close_keys += [key for key in candidates_by_key if folded_text in key]
    if close_keys:
        return f'Did you mean "{candidates_by_key[close_keys[0]]}"?'
    ellipsis = ", …" if len(candidates) > _MAX_DISPLAYED_CANDIDATES else ""
    return f"There are {', '.join(candidates[:_MAX_DISPLAYED_CANDIDATES])}{ellipsis}."
