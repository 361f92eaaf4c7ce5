"""Parse dictionary notation, such as "make up one's mind", "his/her", "(a)" and "string(s)".

`expand_slot_notation` rewrites it as a search pattern, for counting. `Expression.parse` converts it
to required words and the gaps between them, for matching. Every count imports this module, so it
imports no other module of mwedist.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cache
from typing import NamedTuple, Self

from hitcount.errors import InputError
from hitcount.tokenizer import fold_case_and_apostrophes, has_words

type WordTokenizer = Callable[[str], list[str]]

MAX_EXPRESSION_WORDS = 16
MAX_EXPRESSION_SLOTS = 16
_MAX_SLOT_FILLER_WORDS = 2

_POSSESSIVE_SLOT_WORDS = ("one's", "someone's", "somebody's", "something's", "sb's")
_OPEN_SLOT_WORDS = ("someone", "somebody", "something", "sb", "sth")
_WILDCARD_SEGMENTS = ("*", "...", "…")
_ANY_SLOT_WORD = "|".join([*_POSSESSIVE_SLOT_WORDS, *_OPEN_SLOT_WORDS, "oneself"])
SLOT_PATTERN = f"(?i)(?:^| )(?:{_ANY_SLOT_WORD})(?: |$)".replace("'", "['’]")
_SEGMENT_REGEX = re.compile(r"\([^()]*\)|\.\.\.|[^\s(),;]+")

_POSSESSIVE_ALTERNATIVES = "my|your|his|her|its|our|their"
_SLOT_EXPANSIONS = {
    "one's": f"{_POSSESSIVE_ALTERNATIVES}|one's",
    **dict.fromkeys(("someone's", "somebody's"), f"{_POSSESSIVE_ALTERNATIVES}|*'s"),
    "oneself": "myself|yourself|himself|herself|itself|ourselves|yourselves|themselves|oneself",
    **dict.fromkeys(("someone", "somebody", "something"), "*"),
}
_WORD = r"[^\W\d_]+(?:['’-][^\W\d_]+)*"
_NOTATION_REGEX = re.compile(
    rf"""\([^()|]*\|[^()]*\)  # slot words inside alternatives are literal
    | \((?P<optional>[^()|*]+|\*)\)
    | (?<![\w'’*-]) (?P<words>{_WORD}(?:/{_WORD})*) (?:\((?P<suffix>[^\W\d_]+)\))? (?![\w'’*-])""",
    re.VERBOSE,
)


class WordClass(StrEnum):
    """A coarse part of speech. Values are single letters, so a regex can match a word sequence."""

    ARTICLE = "a"
    DETERMINER = "d"
    POSSESSIVE = "p"
    GENITIVE = "s"
    PRONOUN = "o"
    REFLEXIVE = "r"
    PARTICLE = "t"
    OTHER = "f"  # prepositions, conjunctions, auxiliaries and subject pronouns
    LIGHT_VERB = "v"
    CONTENT = "c"


_CLOSED_CLASS_WORDS = {
    "de": {
        WordClass.ARTICLE: "der die das den dem des ein eine einen einem einer",
        WordClass.DETERMINER: """kein keine keinen keinem keiner diese dieser dieses diesen diesem
            alle viele jede""",
        WordClass.POSSESSIVE: """mein meine meinen meinem meiner dein deine deinen deinem deiner
            seine seinen seinem seiner ihr ihre ihren ihrem ihrer unser unsere unseren unserem
            unserer""",
        WordClass.PRONOUN: "mich mir dich dir ihn ihm es sie uns euch ihnen",
        WordClass.REFLEXIVE: "sich",
        WordClass.OTHER: """ab an auf aus bei bis durch für gegen in im mit nach ohne seit über um
            unter von vom vor zu zum zur am und oder aber dass wenn weil als wie ich du er wir ist
            sind war""",
    },
    "en": {
        WordClass.ARTICLE: "a an the",
        WordClass.DETERMINER: """this that these those some any no every each all both another such
            much many few several more most""",
        WordClass.POSSESSIVE: "my your his her its our their whose",
        WordClass.GENITIVE: "s 's '",
        WordClass.PRONOUN: "me you him it us them everything anything nothing everyone anyone",
        WordClass.REFLEXIVE: """myself yourself himself herself itself ourselves yourselves
            themselves oneself""",
        WordClass.PARTICLE: "up down out off away back aside apart together forward",
        WordClass.OTHER: """about above across after against along among around as at before behind
            below between beyond by during for from in into like near of on onto over past round
            since than through to toward towards under until upon with within without and but or nor
            so if because while when where which who whom what how why i he she we they there am
            is are was were be been being has had will would can could shall should may might must
            not""",
        WordClass.LIGHT_VERB: "take make give have get do pay keep put go come set",
    },
    "es": {
        WordClass.ARTICLE: "el la los las un una",
        WordClass.POSSESSIVE: "mi mis tu tus su sus nuestro nuestra",
        WordClass.OTHER: "a al con de del en entre para por sin sobre y o pero que como si se es",
    },
    "fr": {
        WordClass.ARTICLE: "le la les l un une",
        WordClass.DETERMINER: "ce cet cette ces quelques plusieurs aucun aucune chaque",
        WordClass.POSSESSIVE: "mon ma mes ton ta tes son sa ses notre nos votre vos leur leurs",
        WordClass.OTHER: """à au aux avec chez contre dans de d du des en entre par pour sans sous
            sur vers et ou mais que qu qui si je il elle nous vous ils elles on est sont""",
    },
    "it": {
        WordClass.ARTICLE: "il lo la i gli le l un uno una",
        WordClass.OTHER: "a al alla con da del della di in nel per su tra e o ma che se si è",
    },
    "nl": {
        WordClass.ARTICLE: "de het een",
        WordClass.DETERMINER: "deze die dit dat geen elke alle veel",
        WordClass.POSSESSIVE: "mijn jouw uw zijn haar ons onze hun",
        WordClass.PRONOUN: "me mij je jou hem hen",
        WordClass.REFLEXIVE: "zich",
        WordClass.OTHER: """aan bij door in met naar om onder op over te tegen tot uit van voor
            zonder en of maar als omdat ik hij zij ze wij we er is was""",
    },
}


class GapType(IntEnum):
    """What the notation allows before a word. If several types apply, the highest wins."""

    NONE = 0
    OPTIONAL = 1  # words in parentheses
    ARTICLE = 2
    POSSESSOR = 3
    OPEN = 4


class Slot(NamedTuple):
    """A placeholder in an expression, such as "someone" or "one's"."""

    next_word_index: int
    is_possessive: bool


@dataclass
class ExpressionWord:
    """A required word of an expression, with the gap that precedes it."""

    forms: list[str] = field(default_factory=list)  # alternative surface forms
    lemmas: list[str] = field(default_factory=list)  # any inflection of these also matches
    gap_type: GapType = GapType.NONE
    max_gap: int = 0  # in words
    optional_forms: list[str] = field(default_factory=list)  # part of the match, if in the gap

    def extend_gap(self, gap_type: GapType, word_count: int, optional_forms: list[str]) -> None:
        """Allow `word_count` more words in the preceding gap."""
        self.gap_type = max(self.gap_type, gap_type)
        self.max_gap += word_count
        self.optional_forms += optional_forms


@dataclass
class Expression:
    """A dictionary form: the words that every occurrence has, and the slots between them."""

    language: str | None
    words: list[ExpressionWord] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    _next_word: ExpressionWord = field(default_factory=ExpressionWord)

    @classmethod
    def parse(cls, phrase: str, language: str | None, tokenize: WordTokenizer) -> Self:
        """Parse `phrase`, splitting each of its segments into words with `tokenize`.

        Articles and open slots become gaps, unless too little of the phrase would remain.
        """
        expression = cls(language)._fill(phrase, tokenize, open_slots=True, optional_articles=True)
        has_content = any(is_content_word(word.forms[0], language) for word in expression.words)
        if expression.words and not has_content:  # "up to something" must not match every "up to"
            expression = cls(language)._fill(
                phrase, tokenize, open_slots=False, optional_articles=False
            )
        elif len(expression.words) < 2:  # "the end" must not match every "end"
            expression = cls(language)._fill(
                phrase, tokenize, open_slots=True, optional_articles=False
            )

        word_count, slot_count = len(expression.words), len(expression.slots)
        if not 0 < word_count <= MAX_EXPRESSION_WORDS:
            raise InputError(
                f"the phrase must have 1 to {MAX_EXPRESSION_WORDS} words besides its slots, "
                f"got {word_count}.",
                parameter="phrase",
                value=phrase,
            )
        if slot_count > MAX_EXPRESSION_SLOTS:
            raise InputError(
                f"the phrase must have at most {MAX_EXPRESSION_SLOTS} slots, got {slot_count}.",
                parameter="phrase",
                value=phrase,
            )
        return expression

    def _fill(
        self, phrase: str, tokenize: WordTokenizer, *, open_slots: bool, optional_articles: bool
    ) -> Self:
        """Add every segment of `phrase`, and return this expression."""
        for segment in split_notation_segments(phrase):
            self._add_segment(segment, tokenize, open_slots, optional_articles)
        return self

    def _add_segment(
        self, segment: str, tokenize: WordTokenizer, open_slots: bool, optional_articles: bool
    ) -> None:
        """Add one segment of the notation as a slot, an optional gap or required words."""
        possessives = get_words_in_class(WordClass.POSSESSIVE, self.language)
        text = fold_case_and_apostrophes(segment).strip("()")
        alternatives = [words for words in map(tokenize, split_alternatives(segment)) if words]
        all_words = [word for words in alternatives for word in words]
        if text in _POSSESSIVE_SLOT_WORDS or (text == "your" and self.words and possessives):
            self.slots.append(Slot(len(self.words), is_possessive=True))
            self._next_word.extend_gap(GapType.POSSESSOR, _MAX_SLOT_FILLER_WORDS, possessives)
        elif text in _WILDCARD_SEGMENTS or (open_slots and text in _OPEN_SLOT_WORDS):
            self.slots.append(Slot(len(self.words), is_possessive=False))
            self._next_word.extend_gap(GapType.OPEN, _MAX_SLOT_FILLER_WORDS, [])
        elif text == "oneself":
            self._add_word([text, *get_words_in_class(WordClass.REFLEXIVE, self.language)])
        elif segment.startswith("(") and ("|" not in segment or text.strip("|") != text):
            max_length = max(map(len, alternatives), default=0)
            self._next_word.extend_gap(GapType.OPTIONAL, max_length, all_words)
        elif len(alternatives) > 1:
            if len(all_words) > len(alternatives):
                raise InputError(
                    f'each alternative in "{segment}" must be one word.',
                    parameter="phrase",
                    value=segment,
                )
            self._add_word(all_words, optional_articles)
        else:
            for word in all_words:
                self._add_word([word], optional_articles)

    def _add_word(self, forms: list[str], optional_articles: bool = False) -> None:
        """Add a required word with alternative `forms`, or a gap if it is an optional article."""
        articles = get_words_in_class(WordClass.ARTICLE, self.language)
        if optional_articles and all(form.rstrip("'") in articles for form in forms):
            allomorphs = ["a", "an"] if forms[0] in ("a", "an") else []
            self._next_word.extend_gap(GapType.ARTICLE, 1, [*forms, *allomorphs])
        else:
            self._next_word.forms = forms
            self.words.append(self._next_word)
            self._next_word = ExpressionWord()


def split_notation_segments(phrase: str) -> list[str]:
    """Split `phrase` at spaces, commas and semicolons, keeping parenthesized groups intact."""
    return _SEGMENT_REGEX.findall(phrase)


def split_alternatives(segment: str) -> list[str]:
    """Return the alternatives of a segment such as "his/her" or "(pie|cake)"."""
    return [text for text in re.split("[|/]", segment.strip("()")) if has_words(text)]


def expand_slot_notation(texts: Iterable[str]) -> list[str]:
    """Return `texts` with their dictionary notation rewritten as search patterns."""
    return [_NOTATION_REGEX.sub(_expand_notation_match, text) for text in texts]


def _expand_notation_match(match: re.Match[str]) -> str:
    if suffix := match["suffix"]:
        forms = "|".join(f"{word}|{word}{suffix}" for word in match["words"].split("/"))
        return f"({forms})"
    if not (text := match["optional"] or match["words"]):
        return match[0]
    expansions = [
        _SLOT_EXPANSIONS.get(fold_case_and_apostrophes(word), word) for word in text.split("/")
    ]
    pattern = "*" if "*" in expansions else "|".join(expansions)
    if match["optional"]:
        return f"({pattern}|)"
    return f"({pattern})" if "|" in pattern else pattern


@cache
def get_word_classes(language: str | None) -> dict[str, WordClass]:
    """Return the class of each closed-class word of `language`. Other words are content words."""
    words_by_class = _CLOSED_CLASS_WORDS.get(language or "", {})
    return {
        word: word_class for word_class, words in words_by_class.items() for word in words.split()
    }


@cache
def get_words_in_class(word_class: WordClass, language: str | None) -> list[str]:
    """Return the words of `language` that belong to `word_class`."""
    word_classes = get_word_classes(language)
    return [word for word in word_classes if word_classes[word] == word_class]


def is_content_word(word: str, language: str | None) -> bool:
    """Return whether `word` is an open-class word or a light verb in `language`."""
    word_class = get_word_classes(language).get(word.rstrip("'"), WordClass.CONTENT)
    return word_class in (WordClass.CONTENT, WordClass.LIGHT_VERB)
