"""Generate the tagger's candidates from the lemmas and dependency patterns seen in training."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hitcount.parser import DependencyTrees
from mwedist.matcher.candidates import ExpressionQuery, iter_alignments
from mwedist.matcher.dependency import DEPENDENCY_WINDOW_SIZE
from mwedist.notation import Expression, ExpressionWord
from mwedist.syntax import DETERMINER_RELATIONS

type TokenIndices = tuple[int, ...]  # ascending rows of a parse

MAX_UNSEEN_CANDIDATE_WORDS = 3
_MAX_DEPENDENTS = 12  # per word; the nearest are used
_MAX_DISCONNECTED_GAP = 2  # words inserted in a candidate that the tree does not connect
_BRIDGE_PREFIX = "^"  # marks the arc from a preposition to the head of its noun, as in "rely on"


class TaggerCandidate(NamedTuple):
    """A set of words that may be an expression."""

    token_indices: TokenIndices
    lemma_key: str  # the sorted lemmas, which all occurrences of an expression share
    head_index: int  # the verb, if there is one, even in "decision taken"
    pos_pattern: str
    dependency_pattern: str
    component_count: int  # connected components in the tree

    @property
    def non_head_indices(self) -> list[int]:
        """The token indices other than `head_index`."""
        return [word for word in self.token_indices if word != self.head_index]


class ParsedWords:
    """The columns of a parse as Python lists, for fast access to single words by row."""

    def __init__(self, trees: DependencyTrees) -> None:
        self.trees = trees
        self.form, self.lemma, self.pos, self.relation, self.features = (
            np.array(column.values.to_pylist(), object)[column.codes].tolist()
            for column in (trees.form, trees.lemma, trees.pos, trees.relation, trees.features)
        )
        self.head: list[int] = trees.head.tolist()
        self.sentence_ids: list[int] = trees.sentence_ids.tolist()

    @cached_property
    def dependents(self) -> list[list[int]]:
        """The rows of each word's dependents."""
        dependents: list[list[int]] = [[] for _ in self.head]
        for word, head in enumerate(self.head):
            if word != head:
                dependents[head].append(word)
        return dependents

    def build_candidate(
        self, indices: TokenIndices, lemma_key: str | None = None
    ) -> TaggerCandidate:
        """Return the candidate made of `indices`. `lemma_key` overrides their parsed lemmas."""
        roots, pos = self.find_roots(indices), self.pos
        head = next((word for word in (*roots, *indices) if pos[word] == "verb"), roots[0])
        tags = [pos[head], *sorted(pos[word] for word in indices if word != head)]
        pos_pattern = "+".join(tags) if len(indices) <= MAX_UNSEEN_CANDIDATE_WORDS else "long"
        return TaggerCandidate(
            indices,
            lemma_key or self.build_lemma_key(indices),
            head,
            pos_pattern,
            self.build_dependency_pattern(indices),
            len(roots),
        )

    def remove_determiners(self, indices: TokenIndices) -> TokenIndices:
        """Return `indices` without determiners, which annotators omit unless they are fixed."""
        remaining = (word for word in indices if self.relation[word] not in DETERMINER_RELATIONS)
        return tuple(remaining) or indices

    def build_lemma_key(self, indices: TokenIndices) -> str:
        """Return the lemmas of `indices`, sorted and joined with tabs."""
        return "\t".join(sorted(self.lemma[word] for word in indices))

    def find_internal_arc(self, word: int, indices: TokenIndices) -> tuple[int, str] | None:
        """Return the head of `word` within `indices` and its relation, or None."""
        head = self.head[word]
        if head != word and head in indices:
            return head, self.relation[word]
        if self.is_attached_marker(word) and self.head[head] in indices:
            return self.head[head], _BRIDGE_PREFIX + self.relation[word]
        return None

    def is_attached_marker(self, word: int) -> bool:
        """Return whether `word` is a `case` or `mark` dependent and not its own grandparent."""
        return self.relation[word] in ("case", "mark") and self.head[self.head[word]] != word

    def find_roots(self, indices: TokenIndices) -> list[int]:
        """Return the words with no head within `indices`, or the first word if all have one."""
        roots = [word for word in indices if not self.find_internal_arc(word, indices)]
        return roots or [indices[0]]

    def build_dependency_pattern(self, indices: TokenIndices) -> str:
        """Return the arcs and the roots' tags of `indices`, sorted so word order is ignored."""
        arcs = ((word, self.find_internal_arc(word, indices)) for word in indices)
        parts = (self.format_arc(*arc, word) if arc else self.pos[word] for word, arc in arcs)
        return " ".join(sorted(parts))

    def format_arc(self, head: int, relation: str, word: int) -> str:
        """Return an arc such as "verb>obj>noun", without the relation's subtype."""
        return f"{self.pos[head]}>{relation.partition(':')[0]}>{self.pos[word]}"


def iter_known_candidates(
    words: ParsedWords, forms_by_key: dict[str, list[str]]
) -> Iterator[TaggerCandidate]:
    """Yield occurrences of known expressions. `forms_by_key` has one form per lemma of a key."""
    lemma_keys, trees = list(forms_by_key), words.trees
    query = ExpressionQuery.from_expressions(
        [_build_expression(lemma_key, forms) for lemma_key, forms in forms_by_key.items()]
    )
    postings = query.build_postings(trees.form, lemmas=trees.lemma)
    for alignments in iter_alignments(
        query, postings, trees.sentence_ids, DEPENDENCY_WINDOW_SIZE, in_order=False
    ):
        expression_ids = alignments.expression_ids.tolist()
        sorted_positions = map(tuple, np.sort(alignments.positions).tolist())
        for expression_id, indices in zip(expression_ids, sorted_positions, strict=True):
            if _is_connected_or_close(words, indices):
                yield words.build_candidate(indices, lemma_keys[expression_id])


def iter_pattern_candidates(
    words: ParsedWords, dependency_patterns: Collection[str]
) -> Iterator[TaggerCandidate]:
    """Yield the small subtrees that match one of `dependency_patterns`."""
    pattern_parts = {part for pattern in dependency_patterns for part in pattern.split()}
    for root in (word for word, pos in enumerate(words.pos) if pos in pattern_parts):
        subtrees = _enumerate_subtrees(words, root, pattern_parts, MAX_UNSEEN_CANDIDATE_WORDS)
        for indices in set(map(tuple, map(sorted, subtrees))):
            if words.build_dependency_pattern(indices) in dependency_patterns:
                yield words.build_candidate(indices)


def deduplicate_candidates(*sources: Iterable[TaggerCandidate]) -> list[TaggerCandidate]:
    """Return the candidates in text order. Among those with the same tokens, the last wins."""
    by_indices = {candidate.token_indices: candidate for source in sources for candidate in source}
    return sorted(by_indices.values())


def _build_expression(lemma_key: str, forms: list[str]) -> Expression:
    # A form with an asterisk would be read as a wildcard, so only its lemma is matched.
    words = [
        ExpressionWord([] if "*" in form else [form], [lemma])
        for form, lemma in zip(forms, lemma_key.split("\t"), strict=True)
    ]
    return Expression(None, words)


def _is_connected_or_close(words: ParsedWords, indices: TokenIndices) -> bool:
    """Return whether `indices` are connected via at most one other word, or close in the text."""
    roots = words.find_roots(indices)
    if len(roots) == 1 or indices[-1] - indices[0] < len(indices) + _MAX_DISCONNECTED_GAP:
        return True
    heads = [words.head[root] for root in roots]
    return len(roots) == 2 and (
        heads[0] == heads[1]
        or any(words.head[head] in indices for head in heads if head not in indices)
    )


def _enumerate_subtrees(
    words: ParsedWords, root: int, allowed_arcs: set[str], max_words: int
) -> list[TokenIndices]:
    """Return the unsorted subtrees at `root` of up to `max_words` words and only `allowed_arcs`."""
    subtrees: list[TokenIndices] = [(root,)]
    if max_words == 1:
        return subtrees
    nearest_first = sorted(words.dependents[root], key=lambda word: abs(word - root))
    for dependent in nearest_first[:_MAX_DEPENDENTS]:
        branches = []
        if words.format_arc(root, words.relation[dependent], dependent) in allowed_arcs:
            branches = _enumerate_subtrees(words, dependent, allowed_arcs, max_words - 1)
        for marker in filter(words.is_attached_marker, words.dependents[dependent]):
            bridged_relation = _BRIDGE_PREFIX + words.relation[marker]
            if words.format_arc(root, bridged_relation, marker) in allowed_arcs:
                branches.append((marker,))
        subtrees += [
            (*subtree, *branch)
            for subtree in subtrees
            for branch in branches
            if len(subtree) + len(branch) <= max_words
        ]
    return subtrees
