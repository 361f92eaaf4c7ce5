"""Normalize language codes, and identify the language of a text."""

from functools import cache

from hitcount.errors import InputError

OTHER_LANGUAGE_REASON = "other language"
_SAMPLE_CHARACTERS = 1000


def normalize_language_code(language: str) -> str:
    """Return the shortest ISO 639 code for `language`: "eng" and "en-GB" give "en"."""
    if code := _parse_language_tag(language):
        return code
    raise InputError(
        f'unknown language "{language}".',
        value=language,
        hint="Use an ISO 639 code, such as en or nld.",
    )


def matches_language_label(label: str, language: str | None) -> bool:
    """Return whether a record's `label` denotes `language`. None matches every label."""
    return language is None or _parse_language_tag(label) == language


def is_in_language(language: str, text: str, label: str | None) -> bool:
    """Return whether a record is in `language`: by its `label` if valid, or else by its `text`."""
    return (_parse_language_tag(label or "") or identify_language(text)) == language


def identify_language(text: str) -> str | None:
    """Return the language code that a classifier predicts for `text`."""
    import py3langid  # loading its model takes half a second

    # Sample the middle, because web pages start and end with menus.
    start = max(len(text) - _SAMPLE_CHARACTERS, 0) // 2
    return _parse_language_tag(py3langid.classify(text[start : start + _SAMPLE_CHARACTERS])[0])


@cache
def _parse_language_tag(tag: str) -> str | None:
    """Return the macrolanguage code of a BCP 47 `tag`, or None if the tag is invalid."""
    import langcodes

    if not (tag and langcodes.tag_is_valid(tag)):
        return None
    code = langcodes.Language.get(tag).prefer_macrolanguage().language
    return "no" if code == "nb" else code
