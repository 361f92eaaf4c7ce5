"""Lookups in a parsed index: the lemmas of a query word, and prepositional phrases."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hitcount.arrays import IntArray
from hitcount.index import Index
from hitcount.parser import DependencyTrees, ParseBlock
from hitcount.tokenizer import fold_case_and_apostrophes

DETERMINER_RELATIONS = ("det", "det:poss", "nmod:poss")
MODIFIER_RELATIONS = ("amod", "nmod", "nummod", "acl", "acl:relcl", "compound", "appos", "conj")
_COMPLEMENT_RELATIONS = ("obl", "nmod", "xcomp", "advmod", "compound:prt", "obj", "iobj")
_MAX_PREPOSITION_WORDS = 4
_LEMMA_SAMPLE_SIZE = 200  # occurrences of a form that suffice to determine its lemma
_MIN_SELF_LEMMA_RATIO = 0.1  # a form lemmatized as itself at least this often is a headword


class PrepositionalPhrases(NamedTuple):
    """Parallel arrays of parse rows, with one element per prepositional phrase."""

    verbs: IntArray  # -1 if the phrase is not attached to a verb
    prepositions: IntArray
    nouns: IntArray

    def filter_verb_attached(self) -> "PrepositionalPhrases":
        """Return the phrases that are attached to a verb."""
        return PrepositionalPhrases(*(rows[self.verbs >= 0] for rows in self))


def tokenize_with_index(text: str, index: Index) -> list[str]:
    """Return the words of `text` under the tokenization rules that `index` was built with."""
    tokens = index.tokenize([text])
    return list(tokens.vocabulary.take(tokens.to_phrases().values).to_pylist())


def count_parsed_lemmas(word: str, parses: list[ParseBlock]) -> Counter[str]:
    """Count the lemmas that the parser assigned to the form `word`, in a sample of `parses`."""
    form = fold_case_and_apostrophes(word)
    lemma_counts = Counter[str]()
    for trees in map(ParseBlock.load_trees, parses):
        lemma_counts.update(trees.lemma.take(trees.form.find_rows(form)).to_pylist())
        if lemma_counts.total() >= _LEMMA_SAMPLE_SIZE:
            break
    # In ascending order, so the largest count wins among lemmas that differ only in underscores.
    ascending_counts = lemma_counts.most_common()[::-1]
    return Counter({lemma.replace("_", ""): count for lemma, count in ascending_counts})


def resolve_headword(word: str, index: Index) -> str:
    """Return the lemma that `word` stands for in the parse of `index`."""
    form = fold_case_and_apostrophes(word)
    lemma_counts = count_parsed_lemmas(word, index.parses)
    if not lemma_counts:  # another inflection may have been parsed
        for inflection in index.find_inflections(form, index.language):
            lemma_counts += count_parsed_lemmas(inflection, index.parses)
    is_lemma = lemma_counts[form] >= _MIN_SELF_LEMMA_RATIO * lemma_counts.total()
    return form if is_lemma else lemma_counts.most_common(1)[0][0]


def extract_prepositional_phrases(trees: DependencyTrees) -> PrepositionalPhrases:
    """Return the rows of each preposition in `trees`, of its noun, and of the governing verb."""
    is_noun = trees.pos.is_in("noun")
    regular_nouns = np.flatnonzero(is_noun & (trees.preposition_rows >= 0))
    # Treebanks annotate the most idiomatic phrases as a preposition with `fixed` dependents.
    fixed_nouns = np.flatnonzero(
        is_noun & trees.relation.is_in("fixed") & trees.pos.is_in("adp")[trees.head]
    )
    nouns = np.append(regular_nouns, fixed_nouns)
    prepositions = np.append(trees.preposition_rows[regular_nouns], trees.head[fixed_nouns])
    phrase_roots = np.append(regular_nouns, trees.head[fixed_nouns])

    heads = trees.head[phrase_roots]
    is_oblique_subtype = trees.relation.matches_regex("^obl:")
    is_complement = trees.relation.is_in(*_COMPLEMENT_RELATIONS) | is_oblique_subtype
    is_verb_complement = is_complement[phrase_roots] & trees.pos.is_in("verb", "aux")[heads]
    copulas = trees.find_first_children(trees.relation.is_in("cop"))[phrase_roots]
    verbs = np.where(copulas >= 0, copulas, np.where(is_verb_complement, heads, -1))
    return PrepositionalPhrases(verbs, prepositions, nouns)


def compute_preposition_lengths(
    trees: DependencyTrees, prepositions: IntArray, nouns: IntArray
) -> IntArray:
    """Return the length in words of each preposition: 2 for "out of", 3 for "in front of".

    `prepositions` holds the row of each one's first word, and `nouns` the row of its noun.
    """
    is_fixed = trees.relation.is_in("fixed")
    is_case = trees.relation.is_in("case") & trees.pos.is_in("adp")
    lengths = np.ones(len(prepositions), int)
    is_continued = ~is_fixed[nouns]
    for offset in range(1, _MAX_PREPOSITION_WORDS):
        rows = np.minimum(prepositions + offset, len(is_case) - 1)
        heads = trees.head[rows]
        is_in_bounds = rows == prepositions + offset
        is_part = np.where(is_fixed[rows], heads == prepositions, is_case[rows] & (heads == nouns))
        is_continued &= is_in_bounds & is_part
        lengths += is_continued
    return lengths
