"""Train the pretrained models of `names` on CrossNER's training and development sentences."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.files import write_atomically
from hitcount.index import Index
from hitcount.readers import Document
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    format_training_command,
    prepare_model_path,
)
from mwedist.experiments.gold_data import TaggedSentence, read_crossner, to_documents, to_lowercase
from mwedist.models.classifier import Classifier
from mwedist.models.train import FOLD_COUNT, cross_fit_sparse_logistic, fit_boosted_trees
from mwedist.ner import recognizer, span_features, truecase
from mwedist.ner.corpus_features import compute_name_features
from mwedist.ner.sentences import SentenceBatch, TokenSpans, build_sentence_batch

_MIN_SENTENCES_PER_FEATURE = 3
_MIN_ABSOLUTE_WEIGHT = 0.05
_FOLD_BLOCK_SIZE = 20  # sentences; adjacent ones are often similar, so they share a fold
_EXCERPT_COUNT = 6000
_EXCERPT_WORD_COUNT = 20


class _ScoredSpans(NamedTuple):
    """The candidate spans under one index, with their out-of-fold logits from the shape model."""

    sentences: SentenceBatch
    spans: TokenSpans
    logits: FloatArray
    labels: BoolArray


def train_name_models(context: ExperimentContext) -> ExperimentResult:
    """Train the span shape model, the reranker that adds corpus features, and the truecaser."""
    gold = read_crossner(context.get_input_path("crossner"), "train", "dev")
    indexes = [context.build_sampled_index(one_in) for one_in in context.options.one_in]
    shape_weights, scored_spans = _fit_shape_model(gold, indexes)
    tables, label_arrays = zip(*map(_build_reranker_examples, scored_spans), strict=True)
    labels = np.concatenate(label_arrays).astype(float)
    reranker = fit_boosted_trees(
        pd.concat(tables), labels, tree_count=200, max_leaves=16, learning_rate=0.06
    )
    command = format_training_command("names")
    for name, model in (("names", reranker), ("name-case", _fit_truecaser(gold, indexes))):
        model.made_by = command
        model.write(prepare_model_path(name))
    shape_model = {"made_by": command, "weights": shape_weights}
    with write_atomically(prepare_model_path("name-shapes")) as temp_path:
        temp_path.write_text(json.dumps(shape_model, indent=0, ensure_ascii=False), "utf-8")
    sizes = {"sentences": len(gold), "shape_features": len(shape_weights), "spans": len(labels)}
    return ExperimentResult({"training": pd.DataFrame([sizes])})


def _fit_shape_model(
    gold: list[TaggedSentence], indexes: list[Index]
) -> tuple[dict[str, float], list[_ScoredSpans]]:
    """Return the weights of a logistic regression on span shapes, and the spans per index."""
    batches = [build_sentence_batch(index, to_documents(gold)) for index in indexes]
    span_sets = [span_features.generate_candidate_spans(batch) for batch in batches]
    pairs = list(zip(batches, span_sets, strict=True))
    offset_tables = [batch.get_character_offsets(spans) for batch, spans in pairs]
    entities = {(row, *span) for row, sentence in enumerate(gold) for span in sentence.entities}
    labels = np.concatenate(
        [pd.MultiIndex.from_frame(table).isin(entities) for table in offset_tables]
    )
    sentence_ids = np.concatenate([table["document"] for table in offset_tables])
    matrix, feature_names = _stack_frequent_features(
        [span_features.build_design_matrix(batch, spans) for batch, spans in pairs], sentence_ids
    )
    folds = sentence_ids // _FOLD_BLOCK_SIZE % FOLD_COUNT
    estimator, logits = cross_fit_sparse_logistic(
        matrix, labels, folds, alpha=2.0 * len(indexes), max_iter=300
    )
    # Every span has one length feature, so those weights can absorb the intercept.
    intercepts = feature_names.str.startswith("length:") * estimator.intercept_[0]
    weights = pd.Series(estimator.coef_[0], feature_names) + intercepts
    weights = weights[weights.abs() >= _MIN_ABSOLUTE_WEIGHT].round(2).sort_index()
    bounds = np.cumsum([len(table) for table in offset_tables])[:-1]
    fields = zip(
        batches, span_sets, np.split(logits, bounds), np.split(labels, bounds), strict=True
    )
    return weights.to_dict(), list(map(_ScoredSpans._make, fields))


def _stack_frequent_features(
    designs: list[tuple[sparse.csr_array, pd.Index]], sentence_ids: IntArray
) -> tuple[sparse.csr_array, pd.Index]:
    """Stack matrices by column name, and keep the features that enough sentences have."""
    all_names = pd.Index(sorted({name for _, names in designs for name in names}))
    identity = sparse.eye_array(len(all_names), format="csr")
    aligned = [design @ identity[all_names.get_indexer(names)] for design, names in designs]
    matrix = sparse.vstack(aligned, format="csr")
    by_sentence = sparse.eye_array(sentence_ids.max() + 1, format="csr")[sentence_ids].T @ matrix
    columns = np.flatnonzero((by_sentence > 0).sum(axis=0) >= _MIN_SENTENCES_PER_FEATURE)
    return matrix[:, columns], all_names[columns]


def _build_reranker_examples(scored_spans: _ScoredSpans) -> tuple[pd.DataFrame, BoolArray]:
    """Return the features and labels of the spans that the recognizer would rerank."""
    sentences, spans, logits, labels = scored_spans
    mask = recognizer.compute_candidate_mask(sentences, spans, logits)
    return compute_name_features(sentences, spans.take(mask), logits[mask]), labels[mask]


def _fit_truecaser(gold: list[TaggedSentence], indexes: list[Index]) -> Classifier:
    """Return a model that restores the capitals of lowercase text."""
    by_size = sorted(indexes, key=lambda index: index.token_count)
    # CrossNER is dense in names, so ordinary text is added, mostly unseen by the smallest index.
    excerpts = by_size[-1].sample_excerpts(_EXCERPT_COUNT, [_EXCERPT_WORD_COUNT])
    excerpt_documents = [Document("", text, True) for text in excerpts]
    examples = [_build_truecase_examples(index, to_documents(gold)) for index in indexes]
    examples.append(_build_truecase_examples(by_size[0], excerpt_documents))
    tables, labels = zip(*examples, strict=True)
    return fit_boosted_trees(
        pd.concat(tables), np.concatenate(labels), tree_count=150, max_leaves=16, learning_rate=0.1
    )


def _build_truecase_examples(
    index: Index, documents: list[Document]
) -> tuple[pd.DataFrame, FloatArray]:
    """Return the features of each lowercased word, and whether the original is capitalized."""
    sentences = build_sentence_batch(index, list(map(to_lowercase, documents)))
    units = truecase.find_uncased_tokens(sentences)
    units = units[~sentences.is_sentence_start[units]]  # capitalized even if they are not names
    positions = zip(sentences.document_ids[units], sentences.offsets[units, 0], strict=True)
    labels = [documents[document_id].text[offset].isupper() for document_id, offset in positions]
    return truecase.compute_truecase_features(sentences, units), np.array(labels, float)
