"""A brute-force tokenizer and counter that share no logic with the code under test."""

import re
import unicodedata
from functools import cache

from hitcount.tokenizer.orthography import _ABBREVIATIONS  # data, not logic

INVISIBLE_CODE_POINTS = {0xAD, *range(0x200C, 0x2010), 0x2060, 0xFEFF, *range(0xFE00, 0xFE10)}
LINE_END = r"(?:\r{0,3}\n|\r)"


@cache
def classify_character(character):
    """Return "mark", "separator", "letter", or "standalone" for a one-character word."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "M" or ord(character) in INVISIBLE_CODE_POINTS or character in "ﾞﾟ":
        return "mark"
    if character in "™℠" or (category == "No" and name.startswith(("SUPERSCRIPT", "CIRCLED"))):
        return "separator"
    if "FRACTION" in name and category == "No":
        return "standalone"
    normalized = unicodedata.normalize("NFKC", character)[-1]
    if unicodedata.category(normalized)[0] not in "LN":
        return "separator"
    is_standalone = unicodedata.name(normalized, "").startswith(("CJK", "HIRAGANA", "KATAKANA"))
    return "standalone" if is_standalone else "letter"


def split_surface_words(text):
    """Return [surface form, following separator] for each word of `text`."""
    tokens, state = [["", ""]], "separator"
    offset = 0
    while offset < len(text):
        character, character_class = text[offset], classify_character(text[offset])
        offset += 1
        line_break = re.match(
            rf"[^\S\r\n]*{LINE_END}[^\S\r\n]*(?=(\S))", text[offset : offset + 200]
        )
        if (
            character == "\u00ad"
            and state == "letter"
            and line_break
            and classify_character(line_break[1]) == "letter"
        ):
            offset += line_break.end()
        elif (character_class == "mark" and state != "separator") or (
            character_class == state == "letter"
        ):
            tokens[-1][0] += character
        elif character_class in ("letter", "standalone"):
            tokens.append([character, ""])
            state = character_class
        else:
            tokens[-1][1] += character
            state = "separator"
    for token in tokens:
        surface_form, separator = token
        is_connector = separator in ("+", "#") and token is not tokens[-1]
        if surface_form[:1].isalpha() and surface_form.isalnum() and not is_connector:
            symbols = re.match(r"\+{0,3}" if len(surface_form) > 1 else r"#|\+{0,3}", separator)[0]
            token[:] = surface_form + symbols, separator[len(symbols) :]
    return tokens[1:]


def normalize_word(surface_form):
    """Return the normalized words of `surface_form`: one, or two for a fraction."""
    visible = "".join(
        character for character in surface_form if ord(character) not in INVISIBLE_CODE_POINTS
    )
    normalized = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    return re.split("⁄", re.sub("(?<=i)\u0307", "", normalized))


def tokenize_text(text):
    """Return the normalized words of `text`."""
    return [
        word
        for surface_form, _ in split_surface_words(text)
        for word in normalize_word(surface_form)
    ]


def ends_sentence(surface_form, separator, next_form):
    """Return whether a sentence boundary lies between `surface_form` and `next_form`."""
    if re.search(r"\n[^\S\n]*\n|[。！？]", re.sub(LINE_END, "\n", separator)):
        return True
    if not (surface_form.isalpha() and surface_form.islower() and next_form[:1].isupper()):
        return False
    is_abbreviation = (
        len(surface_form) == 1
        or re.fullmatch("[b-df-hj-np-tv-xz]+", surface_form)
        or surface_form in _ABBREVIATIONS.split()
    )
    has_period = re.match(r"[^.]{0,8}\.(?!\s?\.)[^\s,;:]{0,8}\s", separator)
    has_exclamation = re.match(r"(?s).{0,8}[!?][^\s,;:]{0,8}\s", separator)
    return bool((has_period and not is_abbreviation) or has_exclamation)


class Oracle:
    """Counts by substring search. `texts` has space-delimited words, with "|" after a sentence."""

    def __init__(self, texts):
        self.texts = []
        for text in texts:
            tokens, words = split_surface_words(text), [""]
            next_tokens = [*tokens[1:], ("", "")]
            for (surface_form, separator), (next_form, _) in zip(tokens, next_tokens, strict=False):
                words += normalize_word(surface_form)
                if ends_sentence(surface_form, separator, next_form):
                    words.append("|")
            self.texts.append(" ".join([*words, ""]))

    def count_documents(self, *phrases):
        """Return the number of texts that contain all of `phrases`."""
        substrings = [f" {' '.join(tokenize_text(phrase))} " for phrase in phrases]
        return sum(all(substring in text for substring in substrings) for text in self.texts)

    def count_occurrences(self, phrase):
        """Return the number of occurrences of `phrase`, including overlapping ones."""
        pattern = re.compile(f"(?= {re.escape(' '.join(tokenize_text(phrase)))} )")
        return sum(len(pattern.findall(text)) for text in self.texts)

    def count_documents_with_words(self, phrase, *conditions):
        """Return the number of texts that contain every word of `phrase` and all `conditions`."""
        return self.count_documents(*tokenize_text(phrase), *conditions)
