"""The default name recognizer, and the driver that runs any recognizer over documents.

A linear model of words and shapes proposes spans, and boosted trees rerank them by corpus features.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from hitcount import parallel
from hitcount.arrays import BoolArray, FloatArray, concatenate_ranges
from hitcount.errors import log
from hitcount.index import Index
from hitcount.readers import Document, SplitMode, iter_document_batches, split_text
from mwedist.models.classifier import PRETRAINED_DIRECTORY, Classifier, load_pretrained
from mwedist.ner import boundary_rules, span_features, truecase
from mwedist.ner.corpus_features import compute_name_features
from mwedist.ner.markup import read_sentences_without_markup
from mwedist.ner.sentences import SentenceBatch, TokenKind, TokenSpans
from mwedist.spans import select_max_weight_disjoint_spans

# Returns the names in a batch, and the confidence of each.
type NameRecognizer = Callable[[SentenceBatch], tuple[TokenSpans, FloatArray]]

_MIN_CANDIDATE_LOGIT = -3.5  # a span above it is passed to the second stage
_MIN_NAME_PROBABILITY = 0.35
_MIN_ATTESTED_DOCUMENTS = 3
_RULE_CONFIDENCE = 0.5  # reported for a name that a rule accepts against the model
_CHARACTER_BATCH_SIZE = 4_000_000
_LONG_DOCUMENT_THRESHOLD = _CHARACTER_BATCH_SIZE // 10  # characters
_NAME_DTYPES = {"doc": "str", "start": "int64", "end": "int64", "name": "str"}


def recognize_names(
    sentences: SentenceBatch, conditions: Sequence[str]
) -> tuple[TokenSpans, FloatArray]:
    """Return the names in `sentences` and their confidences. MED is minimized over `conditions`."""
    sentences, boundaries = boundary_rules.split_at_dates_and_titles(sentences)
    spans = span_features.generate_candidate_spans(sentences)
    logits = span_features.compute_span_logits(sentences, spans, _load_shape_weights())
    is_candidate = compute_candidate_mask(sentences, spans, logits)
    link_boundaries = boundary_rules.find_link_boundaries(sentences, spans.take(is_candidate))
    boundaries = np.append(boundaries, link_boundaries)
    is_candidate &= ~boundary_rules.contains_boundary(sentences, boundaries, spans)
    candidates = spans.take(is_candidate)
    features = compute_name_features(sentences, candidates, logits[is_candidate], conditions)
    names, confidences = _select_name_spans(candidates, features, load_pretrained("names"))
    rule_names = boundary_rules.find_names_at_boundaries(sentences, boundaries)
    return _add_rule_names(sentences, names, confidences, rule_names)


def compute_candidate_mask(
    sentences: SentenceBatch, spans: TokenSpans, logits: FloatArray
) -> BoolArray:
    """Return which spans have a high logit, or join capitalized runs as the corpus often does."""
    kinds = sentences.kinds
    is_capitalized = np.append(kinds == TokenKind.CAPITALIZED, False)
    is_sentence_start = np.append(sentences.is_sentence_start, True)
    starts_run = is_capitalized[spans.starts] & (
        ~is_capitalized[spans.starts - 1]
        | is_sentence_start[spans.starts - 1]
        | is_sentence_start[spans.starts]
    )
    ends_in_run = kinds[spans.stops - 1] >= TokenKind.NUMBER
    has_gap = sentences.count_in_spans(spans, kinds != TokenKind.CAPITALIZED) > 0
    has_punctuation = sentences.count_in_spans(spans, kinds == TokenKind.PUNCTUATION) > 0
    lookup_rows = np.flatnonzero(
        (logits <= _MIN_CANDIDATE_LOGIT) & starts_run & ends_in_run & has_gap & ~has_punctuation
    )
    phrases = sentences.get_span_word_ids(spans.take(lookup_rows))
    is_candidate = logits > _MIN_CANDIDATE_LOGIT
    is_candidate[lookup_rows] = sentences.count_documents(phrases) >= _MIN_ATTESTED_DOCUMENTS
    return is_candidate & ~sentences.is_pronoun(spans)


def _select_name_spans(
    spans: TokenSpans, features: pd.DataFrame, model: Classifier
) -> tuple[TokenSpans, FloatArray]:
    """Return the best set of disjoint spans, and their confidences."""
    probabilities = model.predict(features)
    is_attested = _is_attested(features)
    weights = probabilities - _MIN_NAME_PROBABILITY + is_attested * spans.lengths
    selected = select_max_weight_disjoint_spans(spans.starts, spans.stops, weights)
    confidences = np.where(is_attested, np.maximum(probabilities, _RULE_CONFIDENCE), probabilities)
    return spans.take(selected), confidences[selected]


def _add_rule_names(
    sentences: SentenceBatch, names: TokenSpans, confidences: FloatArray, rule_names: TokenSpans
) -> tuple[TokenSpans, FloatArray]:
    """Add the `rule_names` that overlap no name. The model tends to miss "Apple" on its own."""
    is_in_name = np.zeros(len(sentences), bool)
    is_in_name[concatenate_ranges(names.starts, names.lengths)] = True
    rule_names = rule_names.take(sentences.count_in_spans(rule_names, is_in_name) == 0)
    all_names = TokenSpans(
        np.append(names.starts, rule_names.starts), np.append(names.stops, rule_names.stops)
    )
    all_confidences = np.append(confidences, np.full(len(rule_names.starts), _RULE_CONFIDENCE))
    order = np.argsort(all_names.starts)
    return all_names.take(order), all_confidences[order]


def _is_attested(features: pd.DataFrame) -> BoolArray:
    """Return which spans are names whatever their shape, since one end seldom occurs alone."""
    has_gap = (features["lower_words"] > 0) | features["ends_in_number"]
    is_well_formed = ~features["ends_in_lower"] & (features["marks"] == 0)

    document_counts = features["together"]
    is_seen = (document_counts >= _MIN_ATTESTED_DOCUMENTS) & (features["unseen"] == 0)
    is_frequent = document_counts >= 3 * _MIN_ATTESTED_DOCUMENTS
    binds_both_ends = features["run_share_least"] >= -3  # 1/8 of each end's documents
    binds_one_end = features["run_share_most"] >= -1  # 1/2 of one end's documents
    is_maximal = features[["capital_before", "capital_after"]].max(axis=1) < 0.5
    is_cohesive = is_seen & (is_frequent | binds_both_ends) & binds_one_end & is_maximal

    starts_capitalized = features["capital_first"] + features["opens_sentence"] > 0.5
    ends_capitalized = (features["capital_last"] > 0.5) | features["ends_in_number"]
    # At the start of a sentence, the capital must also occur in mid-sentence in the corpus.
    is_capital_informative = (
        ~features["is_first"]
        | (features["first_capital_share"] > 0.5)
        | (features["capital_first"] > 0.25)
    )
    is_capitalized = starts_capitalized & ends_capitalized & is_capital_informative
    return np.asarray(has_gap & is_well_formed & is_cohesive & is_capitalized)


@cache
def _load_shape_weights() -> dict[str, float]:
    return dict(json.loads((PRETRAINED_DIRECTORY / "name-shapes.json").read_bytes())["weights"])


def find_names_in_documents(
    index: Index, documents: Iterable[Document], recognizer: NameRecognizer, language: str = "en"
) -> pd.DataFrame:
    """Return a row per name, with its `doc`, `start` and `end` in characters, and `confidence`."""
    can_truecase = truecase.is_index_cased(index)
    if not can_truecase:
        log.warning(
            "The index has no capitals, so names in lower case cannot be found. "
            "Use an index of text with its capitals."
        )
    tasks = (
        (index, batch, recognizer, language, can_truecase)
        for batch in iter_document_batches(_CHARACTER_BATCH_SIZE, _split_long_documents(documents))
    )
    results = parallel.run_tasks(_find_names_in_batch, tasks, "Finding names", use_threads=True)
    tables, truecased_documents = zip(*results, strict=True)
    if truecased_count := len(set().union(*truecased_documents)):
        log.info(
            f"Documents without capitals, whose case was taken from the index: {truecased_count:,}."
        )
    names: pd.DataFrame = pd.concat(tables, ignore_index=True)
    return names


def _split_long_documents(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield `documents`, with the long ones as passages so that a batch stays small."""
    for document in documents:
        offset = 0
        is_long = len(document.text) > _LONG_DOCUMENT_THRESHOLD
        split_mode = SplitMode.PASSAGE if is_long else SplitMode.NONE
        for text in split_text(document.text, split_mode, document.is_wrapped):
            yield document._replace(text=text, offset=offset)
            offset += len(text)


def _find_names_in_batch(
    index: Index,
    documents: list[Document],
    recognizer: NameRecognizer,
    language: str,
    can_truecase: bool,
) -> tuple[pd.DataFrame, set[str]]:
    """Return the table of names, and the names of the documents that were truecased."""
    sentences = read_sentences_without_markup(index, documents, language)
    truecased_documents: set[str] = set()
    if can_truecase and len(uncased_positions := truecase.find_uncased_tokens(sentences)):
        sentences = truecase.restore_case(
            sentences, uncased_positions, load_pretrained("name-case")
        )
        truecased_ids = np.unique(sentences.document_ids[uncased_positions])
        truecased_documents = {documents[document_id].name for document_id in truecased_ids}
    spans, confidences = recognizer(sentences)
    rows = []
    for document_id, start, end in sentences.get_character_offsets(spans).to_numpy().tolist():
        document = documents[document_id]
        offset = document.offset
        rows.append((document.name, offset + start, offset + end, document.text[start:end]))
    names = pd.DataFrame(rows, columns=list(_NAME_DTYPES)).astype(_NAME_DTYPES)
    return names.assign(confidence=confidences), truecased_documents
