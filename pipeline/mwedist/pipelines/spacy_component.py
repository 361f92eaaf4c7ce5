"""`mark` as a component of a spaCy pipeline."""

from collections.abc import Iterable, Iterator
from itertools import batched

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span

from hitcount.arrays import IntArray, compute_offsets
from hitcount.parser import build_trees, convert_spacy_docs
from hitcount.readers import Document
from mwedist.api.lexicon_input import load_lexicon
from mwedist.matcher.batches import DocumentBatch
from mwedist.spans import ExpressionSpans, compute_nonspace_offsets
from mwedist.tagger.dispatch import ExpressionFinder


class Component:
    """Stores each expression in `doc.spans[spans_key]`, labeled with its dictionary form.

    `doc.spans[spans_key + "_parts"]` holds the contiguous parts, each with the `id_` of its span.
    """

    def __init__(
        self,
        nlp: Language,
        phrases: list[str] | str | None,
        model: str | None,
        exact: bool,
        spans_key: str,
    ) -> None:
        self._nlp = nlp
        self._lexicon = None if phrases is None else load_lexicon(phrases)
        self._model = model
        self._exact = exact
        self._spans_key = spans_key
        self._finders: dict[bool, ExpressionFinder] = {}  # by whether the docs are parsed

    def __call__(self, doc: Doc) -> Doc:
        """Annotate `doc` in place, and return it."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Annotate `docs` in batches of `batch_size`, and yield them."""
        for batch in batched(docs, batch_size):
            self._set_spans(batch, *self._find_spans(batch))
            yield from batch

    def _find_spans(self, docs: tuple[Doc, ...]) -> tuple[ExpressionSpans, IntArray]:
        """Return spans over the concatenated tokens of `docs`, and each token's index in `docs`."""
        language = self._nlp.lang
        is_parsed = not self._exact and all(doc.has_annotation("DEP") for doc in docs)
        if is_parsed not in self._finders:
            self._finders[is_parsed] = ExpressionFinder.from_options(
                self._lexicon,
                self._model,
                index=None,
                language=language,
                is_parsed=is_parsed,
                match_inflections=not self._exact,
            )
        words, doc_indices = convert_spacy_docs(docs, self._nlp)
        trees = build_trees(words, language, should_correct_verb_lemmas=is_parsed)
        documents = [Document("", doc.text, is_wrapped=True) for doc in docs]
        batch = DocumentBatch(documents, trees if is_parsed else None)
        spans = self._finders[is_parsed](batch)
        if not is_parsed:
            spans = spans.realign(
                compute_nonspace_offsets(batch.tokens), compute_nonspace_offsets(trees)
            )
        return spans, doc_indices

    def _set_spans(
        self, docs: tuple[Doc, ...], spans: ExpressionSpans, doc_indices: IntArray
    ) -> None:
        spans_key, parts_key = self._spans_key, f"{self._spans_key}_parts"
        for doc in docs:
            doc.spans[spans_key], doc.spans[parts_key] = [], []
        doc_starts = compute_offsets(np.array(list(map(len, docs))))
        part_firsts, part_lasts = spans.find_contiguous_parts()
        for row, phrase in enumerate(spans.attributes["phrase"].to_pylist()):
            parts = slice(*part_firsts.starts[row : row + 2])
            doc_index = doc_indices[part_firsts.get_row(row)[0]]
            doc = docs[doc_index]
            starts = part_firsts.values[parts] - doc_starts[doc_index]
            stops = part_lasts[parts] + 1 - doc_starts[doc_index]
            labels = {"label": phrase, "span_id": str(len(doc.spans[spans_key]))}
            doc.spans[spans_key].append(Span(doc, starts[0], stops[-1], **labels))
            doc.spans[parts_key].extend(
                [Span(doc, *bounds, **labels) for bounds in zip(starts, stops, strict=True)]
            )
