"""Context-free lemmatization with simplemma.

A query and a document must agree without context, so words that share a form get one lemma:
"left" is merged with "leave", and "founded" with "found" and "find". Indexes store these lemmas,
so the corrections to simplemma here cannot change unless `WORD_RULES_VERSION` does.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import simplemma
from simplemma.strategies import DictionaryLookupStrategy
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from hitcount.errors import InputError
from hitcount.tokenizer.normalization import normalize_text

# Language codes that simplemma knows under another code.
_LANGUAGE_ALIASES = {
    "no": "nb",
    "fil": "tl",
    **dict.fromkeys(("bs", "cnr", "hr", "sh", "sr"), "hbs"),
}
# Irregular forms that simplemma treats as lemmas, or lemmatizes incorrectly.
_ENGLISH_FORMS_BY_LEMMA = {
    "bear": "bore born",
    "beat": "beating",
    "bid": "bade",
    "bind": "bound",
    "bite": "bit",
    "break": "broke",
    "build": "building",
    "cut": "cutting",
    "dive": "dove",
    "drink": "drunk",
    "feel": "felt feeling",
    "go": "gone",
    "grind": "ground",
    "halve": "half",
    "leave": "left leaf",
    "live": "living life",
    "ring": "rung",
    "rise": "rose",
    "shake": "shook",
    "shoot": "shot",
    "slay": "slew",
    "smell": "smelt",
    "spell": "spelt",
    "swear": "swore",
    "thief": "thieves",
    "think": "thought",
    "wife": "wives",
    "wind": "wound",
    "bad": "worse",
}
_LEMMA_OVERRIDES = {
    "en": {
        form: lemma for lemma, forms in _ENGLISH_FORMS_BY_LEMMA.items() for form in forms.split()
    }
}
_MAX_CHAIN_LENGTH = 8
_dictionary = DictionaryLookupStrategy()


def has_lemma_dictionary(language: str) -> bool:
    """Return whether simplemma has a dictionary for the code `language`."""
    return _LANGUAGE_ALIASES.get(language, language) in SUPPORTED_LANGUAGES


def resolve_lemma_language(language: str) -> str:
    """Return simplemma's code for `language`, or raise `InputError` if it has no dictionary."""
    if not has_lemma_dictionary(language):
        raise InputError(
            f'no lemmas for the language "{language}".',
            parameter="lemmas",
            value=language,
            hint=f"Use one of {', '.join(sorted(SUPPORTED_LANGUAGES))}.",
        )
    return _LANGUAGE_ALIASES.get(language, language)


def lemmatize_words(words: list[str], language: str) -> list[str]:
    """Return the lemma of each normalized word.

    A lemma that is itself a form of another word is lemmatized again. If that leads to a cycle,
    the result is the cycle's first member in code point order.
    """
    language = resolve_lemma_language(language)
    next_lemmas = {"": ""}

    def resolve_lemma(word: str) -> str:
        chain = [word]
        while len(chain) < _MAX_CHAIN_LENGTH:
            if chain[-1] not in next_lemmas:
                next_lemmas[chain[-1]] = _lemmatize_once(chain[-1], language)
            if (lemma := next_lemmas[chain[-1]]) in chain:
                return min(chain[chain.index(lemma) :])
            chain.append(lemma)
        return chain[-1]

    return list(map(resolve_lemma, words))


@lru_cache(maxsize=100_000)
def correct_verb_lemma(form: str, lemma: str, language: str) -> str:
    """Return a parser's `lemma`, or the dictionary's if `lemma` is unknown or equals `form`."""
    if not has_lemma_dictionary(language) or "_" in lemma:
        return lemma
    if lemma == form or not _dictionary.get_lemma(lemma, language):
        lemma = _dictionary.get_lemma(form, language) or lemma
    return lemma.lower()


@lru_cache(maxsize=100_000)
def _lemmatize_once(word: str, language: str) -> str:
    if lemma := _LEMMA_OVERRIDES.get(language, {}).get(word):
        return lemma
    if word.endswith("σ"):  # case folding removed the final sigma
        word = word[:-1] + "ς"
    if language in ("de", "lb"):
        return _lemmatize_german(word, language)
    return normalize_text(simplemma.lemmatize(word, language)) or word


def _lemmatize_german(word: str, language: str) -> str:
    """Lemmatize `word` with the ß and the noun's capital that case folding removed."""
    known_spellings = (
        spelling
        for spelling in _iter_sharp_s_spellings(word)
        if _dictionary.get_lemma(spelling, language)
    )
    restored = next(known_spellings, word) if "ss" in word else word
    lemma = normalize_text(simplemma.lemmatize(restored, language))
    if lemma == word:
        lemma = normalize_text(_dictionary.get_lemma(restored.capitalize(), language) or word)
    # The dictionary adds a separable verb's prefix to some stems: "arbeit" gives "abarbeiten".
    return lemma[max(lemma.find(word), 0) :]


def _iter_sharp_s_spellings(word: str) -> Iterator[str]:
    """Yield `word` with every combination of "ß" and "ss" for its first three "ss"."""
    first, *rest = word.split("ss", 3)
    for infixes in product(("ß", "ss"), repeat=len(rest)):
        yield first + "".join(infix + part for infix, part in zip(infixes, rest, strict=True))
