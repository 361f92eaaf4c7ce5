"""`Phraser`: `discover` and `mark` as one scikit-learn transformer that needs no index.

Pickles store this module's path, the class name and the instance attributes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hitcount import parallel
from hitcount.errors import InputError, InputTypeError, Message, Option, log, validate_range
from hitcount.readers import Document, create_document
from hitcount.tokenizer import Tokens, tokenize_texts
from mwedist.discovery.corpus import build_corpus_from_tokens, is_uncased_or_unpunctuated
from mwedist.discovery.ngram_miner import FrequencyThresholds
from mwedist.discovery.ranker import (
    compute_frequency_thresholds,
    rank_ngram_candidates,
    rank_unpunctuated_ngram_candidates,
    sort_candidates_by_score,
)
from mwedist.matcher.batches import DocumentBatch
from mwedist.matcher.phrase import ExactMatcher, find_disjoint_exact_matches
from mwedist.matcher.render import RenderOptions, join_expression_tokens, render_marked_texts

type TextOrTokens = str | Sequence[str]

_CHARACTERS_PER_BATCH = 8_000_000
_BATCH_GROWTH_FACTOR = 4


class Phraser(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learn a corpus's names and phrases of 2 to 6 words, and join them in texts or token lists.

    Args:
        min_count: The minimum number of occurrences of a phrase. The default is 5, or a value
            that suits the size of the corpus.
        threshold: The score, in log-odds, that a phrase must exceed.
        top: The maximum number of phrases to keep. The default is all.
        joiner: The string that joins the words of a phrase.
        n_jobs: The number of workers. The default is one per core.

    Attributes:
        phrases_: The learned phrases, by descending score.
        scores_: The score of each phrase, in log-odds.
    """

    def __init__(
        self,
        min_count: int | None = None,
        threshold: float = 0.0,
        top: int | None = None,
        joiner: str = "_",
        n_jobs: int | None = None,
    ) -> None:
        self.min_count = min_count
        self.threshold = threshold
        self.top = top
        self.joiner = joiner
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[TextOrTokens], y: object = None) -> Self:
        """Learn the phrases of a corpus, reading it once and keeping four bytes per word in memory.

        Args:
            X: An iterable of texts or token lists, or a DataFrame with one column of them.
            y: Ignored.

        Returns:
            This estimator, with `phrases_` and `scores_` set.

        Raises:
            InputError: If `X` is empty, or `min_count`, `top` or `n_jobs` is out of range.
            TypeError: If `X` is not a collection of texts or token lists. It is an `InputError`
                too.
        """
        validate_range("min_count", self.min_count, 1)
        validate_range("top", self.top, 1)
        with parallel.use_workers(self.n_jobs):
            batches = _iter_batches(_validate_documents(X), _CHARACTERS_PER_BATCH)
            tasks = ((texts,) for _, texts in batches)
            token_batches = list(parallel.run_tasks(tokenize_texts, tasks, use_threads=True))
            if not token_batches:
                raise InputError(
                    "there is no text to fit on.",
                    parameter="X",
                    hint="If it is a generator, check that it is not exhausted.",
                )
            candidates = self._rank_candidates(token_batches)
        is_above_threshold = candidates["score"] > self.threshold
        selected = sort_candidates_by_score(candidates[is_above_threshold])[: self.top]
        if selected.empty:
            hint = Message("Try a lower ", Option("threshold"), " or ", Option("min_count"), ".")
            log.warning(Message("No phrase was found. ", hint))
        self.phrases_: list[str] = selected["phrase"].tolist()
        self.scores_ = selected["score"].to_numpy(np.float32)
        return self

    def transform(self, X: Iterable[TextOrTokens]) -> Any:
        """Join the words of each learned phrase with `joiner`.

        Args:
            X: An iterable of texts or token lists, or a DataFrame with one column of them.

        Returns:
            A text for each text, and a token list for each token list. The container is a list
            for a sequence or an array, a Series for a Series or a DataFrame, and a lazy iterator
            for an iterator. Any other iterable gives a lazy iterable that rereads `X` each time
            that it is iterated.

        Raises:
            NotFittedError: If `fit` has not been called.
            TypeError: If `X` is not a collection of texts or token lists. It is an `InputError`
                too.
        """
        check_is_fitted(self)
        documents = _validate_documents(X)
        if isinstance(documents, Iterator):
            return self._transform_lazily(documents)
        if not isinstance(documents, Sequence | np.ndarray | pd.Series):
            return _TransformedCorpus(documents, self._transform_lazily)
        with parallel.use_workers(self.n_jobs):
            matcher = _compile_matcher(tuple(self.phrases_))
            tasks = ((*batch, matcher) for batch in _iter_batches(documents, _CHARACTERS_PER_BATCH))
            batch_results = parallel.run_tasks(self._transform_batch, tasks, use_threads=True)
            results = list(chain.from_iterable(batch_results))
        if isinstance(documents, pd.Series):
            return pd.Series(results, documents.index, name=documents.name)
        return results

    def fit_transform(self, X: Iterable[TextOrTokens], y: object = None) -> Any:
        """Learn the phrases of a corpus, and join them in that corpus.

        Args:
            X: As for `fit`. An iterator is first read into a list, since it is needed twice.
            y: Ignored.

        Returns:
            The result of `transform`, which is a list if `X` is an iterator.

        Raises:
            InputError: As for `fit`.
            TypeError: As for `fit`.
        """
        documents = list(X) if isinstance(X, Iterator) else X
        return self.fit(documents).transform(documents)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _rank_candidates(self, token_batches: list[Tokens]) -> pd.DataFrame:
        token_count = sum(len(tokens.stream) for tokens in token_batches)
        document_count = sum(map(len, token_batches))
        if self.min_count:
            thresholds = FrequencyThresholds(self.min_count, 1)
        else:
            thresholds = compute_frequency_thresholds(token_count, document_count)
        is_unpunctuated = is_uncased_or_unpunctuated(token_batches[0])
        rank = rank_unpunctuated_ngram_candidates if is_unpunctuated else rank_ngram_candidates
        return rank(build_corpus_from_tokens(token_batches, thresholds.min_frequency), thresholds)

    def _transform_lazily(self, documents: Iterable[TextOrTokens]) -> Iterator[TextOrTokens]:
        matcher = _compile_matcher(tuple(self.phrases_))
        for batch in _iter_batches(documents, initial_characters=1):
            yield from self._transform_batch(*batch, matcher)

    def _transform_batch(
        self, documents: list[TextOrTokens], texts: list[str], matcher: ExactMatcher
    ) -> list[TextOrTokens]:
        are_texts = isinstance(documents[0], str)
        if are_texts:
            batch = DocumentBatch([create_document("", text) for text in texts])
        else:
            batch = DocumentBatch([Document("", text, is_wrapped=True) for text in texts])
        spans = find_disjoint_exact_matches(batch.tokens, batch.is_wrapped, matcher)
        if not are_texts:
            return list(join_expression_tokens(documents, batch.tokens, spans, self.joiner))
        options = RenderOptions(self.joiner, lower=False)
        return render_marked_texts(batch.documents, batch.tokens, spans, options)["text"].tolist()


@dataclass(frozen=True)
class _TransformedCorpus:
    """A lazy iterable that can be iterated repeatedly, as gensim's models require."""

    documents: Iterable[TextOrTokens]
    transform: Callable[[Iterable[TextOrTokens]], Iterator[TextOrTokens]]

    def __iter__(self) -> Iterator[TextOrTokens]:
        return self.transform(self.documents)


@lru_cache(maxsize=4)
def _compile_matcher(phrases: tuple[str, ...]) -> ExactMatcher:
    """Return the matcher for `phrases`, cached outside the estimator to keep its pickle small."""
    priorities = np.linspace(1, 0, len(phrases))
    return ExactMatcher.from_phrases(pa.array(phrases, pa.string()), priorities)


def _validate_documents(X: Any) -> Iterable[TextOrTokens]:
    """Return `X` as an iterable of documents, or raise `InputTypeError`."""
    if isinstance(X, pd.DataFrame) and X.shape[1] == 1:
        return X.iloc[:, 0]
    if isinstance(X, str | bytes | pd.DataFrame | Mapping) or not isinstance(X, Iterable):
        problem = Message(Option("X"), f" must be texts or token lists, got {type(X).__name__}.")
        raise InputTypeError(problem, parameter="X", value=X)
    return X


def _iter_batches(
    documents: Iterable[TextOrTokens], initial_characters: int
) -> Iterator[tuple[list[TextOrTokens], list[str]]]:
    """Yield batches of only texts or only token lists, each with its documents as texts.

    The batch size grows geometrically from `initial_characters`.
    """
    character_limit = initial_characters
    for _, group in groupby(documents, lambda document: isinstance(document, str)):
        batch, texts, character_count = list[TextOrTokens](), list[str](), 0
        for document in group:
            batch.append(document)
            texts.append(document if isinstance(document, str) else _join_tokens(document))
            character_count += len(texts[-1]) + 1
            if character_count >= character_limit:
                yield batch, texts
                character_limit = min(_BATCH_GROWTH_FACTOR * character_count, _CHARACTERS_PER_BATCH)
                batch, texts, character_count = [], [], 0
        if batch:
            yield batch, texts


def _join_tokens(tokens: Sequence[str]) -> str:
    try:
        return " ".join(tokens[:])  # slicing rejects sets and iterators
    except TypeError:
        problem = Message(
            "each item of ", Option("X"), f" must be a text or a token list, got {tokens!r:.60}."
        )
        raise InputTypeError(problem, parameter="X", value=tokens) from None
