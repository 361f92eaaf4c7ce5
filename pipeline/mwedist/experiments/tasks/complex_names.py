"""Evaluate name recognition by exact span: mwedist, MWE++ (Bu, Zhu and Li 2010) and baselines.

A name is complex if it contains an uncapitalized word, as "Gone with the Wind" does.
"""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import FloatArray, RaggedArray
from hitcount.errors import build_missing_extra_error
from hitcount.index import Index
from hitcount.parser import load_parser
from mwedist.counts.gather import gather_tokenized_counts
from mwedist.experiments.context import ExperimentContext, ExperimentResult
from mwedist.experiments.gold_data import (
    CharacterSpan,
    TaggedSentence,
    read_crossner,
    to_documents,
    to_lowercase,
)
from mwedist.measures.association import compute_scp
from mwedist.models.metrics import compute_precision_recall_f1
from mwedist.ner import mwe_plus_plus
from mwedist.ner.recognizer import NameRecognizer, find_names_in_documents, recognize_names
from mwedist.ner.sentences import SentenceBatch, TokenSpans

type _Predictions = list[set[CharacterSpan]]  # per sentence

_NON_NAME_LABELS = ("DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL")
_MAX_ERRORS = 8


def run_complex_names(context: ExperimentContext) -> ExperimentResult:
    """Evaluate each method on CrossNER's test sentences, by difficulty and in lowercase."""
    if not find_spec("pycrfsuite"):
        raise build_missing_extra_error("the CRF baseline needs python-crfsuite", "baselines")
    nlp = load_parser(context.options.spacy)
    directory = context.get_input_path("crossner")
    train, test = read_crossner(directory, "train"), read_crossner(directory, "test")
    index = context.index

    def build_conditional_med(domain: str) -> mwe_plus_plus.DistanceFunction:
        return mwe_plus_plus.MinConditionalMed(context.options.conditions.get(domain, []))

    default_recognizer = partial(recognize_names, conditions=())
    predict_by_merging = partial(_predict_with_mwe_plus_plus, index, train, test)
    predictions = {
        "mwedist, default": _predict_spans(default_recognizer, index, test),
        "MWE++ (paper)": predict_by_merging(build_conditional_med),
        "MWE++, no conditions": predict_by_merging(lambda _: mwe_plus_plus.MinConditionalMed()),
        "LEX": predict_by_merging(lambda _: _compute_scp_distance),
        "capitalised runs": _predict_spans(_find_capitalized_runs, index, test),
        "CRF, on train": _predict_with_crf(train, test),
        "CRF, on train and dev": _predict_with_crf(read_crossner(directory, "train", "dev"), test),
        "spaCy": _predict_with_spacy(nlp, test),
    }
    is_difficult = np.array([sentence.is_difficult for sentence in test])
    masks = {"difficult": is_difficult, "easy": ~is_difficult, "all": np.ones_like(is_difficult)}
    rows = [
        {
            "sentences": subset,
            "method": method,
            **_compute_span_metrics(list(compress(test, mask)), list(compress(spans, mask))),
        }
        for subset, mask in masks.items()
        for method, spans in predictions.items()
    ]
    lowercase_predictions = {
        "mwedist, default": _predict_spans(default_recognizer, index, test, lowercase=True),
        "MWE++ (paper)": predict_by_merging(build_conditional_med, lowercase=True),
    }
    rows += [
        {"sentences": "lower-cased", "method": method, **_compute_span_metrics(test, spans)}
        for method, spans in lowercase_predictions.items()
    ]
    errors = _build_error_table(test, predictions["mwedist, default"])
    return ExperimentResult({"names": pd.DataFrame(rows)}, errors=errors)


def _compute_span_metrics(
    sentences: list[TaggedSentence], predictions: _Predictions
) -> dict[str, float]:
    pairs = zip(sentences, predictions, strict=True)
    correct_count = sum(len(sentence.entities & spans) for sentence, spans in pairs)
    gold_count = sum(len(sentence.entities) for sentence in sentences)
    metrics = compute_precision_recall_f1(correct_count, sum(map(len, predictions)), gold_count)
    return {"n": len(sentences), **metrics}


def _predict_spans(
    recognizer: NameRecognizer,
    index: Index,
    sentences: list[TaggedSentence],
    lowercase: bool = False,
) -> _Predictions:
    """Return the spans that `recognizer` finds in `sentences`, or in their lowercase text."""
    documents = to_documents(sentences)
    names = find_names_in_documents(
        index, map(to_lowercase, documents) if lowercase else documents, recognizer
    )
    spans_by_sentence: list[list[CharacterSpan]] = [[] for _ in sentences]
    for document_name, start, end in names[["doc", "start", "end"]].to_numpy():
        spans_by_sentence[int(document_name)].append((start, end))
    if lowercase:  # filtering by the original capitals would hide false positives
        return list(map(set, spans_by_sentence))
    pairs = zip(sentences, spans_by_sentence, strict=True)
    return [sentence.filter_eligible_spans(spans) for sentence, spans in pairs]


def _predict_with_mwe_plus_plus(
    index: Index,
    train: list[TaggedSentence],
    test: list[TaggedSentence],
    build_distance: Callable[[str], mwe_plus_plus.DistanceFunction],
    lowercase: bool = False,
) -> _Predictions:
    """Fit and apply MWE++ per domain. `test` must be sorted by domain."""
    predictions: _Predictions = []
    for domain in sorted({sentence.domain for sentence in test}):
        train_names = [
            sentence.text[start:end]
            for sentence in train
            if sentence.domain == domain
            for start, end in sorted(sentence.entities)
        ]
        classifier = mwe_plus_plus.fit_confidence_classifier(
            index, build_distance(domain), train_names
        )
        recognizer = partial(mwe_plus_plus.recognize_names_by_med, classifier=classifier)
        sentences = [sentence for sentence in test if sentence.domain == domain]
        predictions += _predict_spans(recognizer, index, sentences, lowercase)
    return predictions


def _find_capitalized_runs(sentences: SentenceBatch) -> tuple[TokenSpans, FloatArray]:
    spans = mwe_plus_plus.find_capitalized_spans(sentences)
    return spans, np.ones(len(spans.starts))


def _compute_scp_distance(index: Index, vocabulary: pa.Array, phrases: RaggedArray) -> FloatArray:
    counts, _ = gather_tokenized_counts(index, vocabulary, phrases)
    return -np.log2(compute_scp(counts.by_document))


def _predict_with_spacy(nlp: Any, sentences: list[TaggedSentence]) -> _Predictions:
    docs = nlp.pipe(sentence.text for sentence in sentences)
    return [
        sentence.filter_eligible_spans(_extract_spacy_spans(doc))
        for sentence, doc in zip(sentences, docs, strict=True)
    ]


def _extract_spacy_spans(doc: Any) -> list[CharacterSpan]:
    """Return the names without the article or possessive that spaCy includes and CrossNER omits."""
    spans = []
    for entity in doc.ents:
        start = 1 if entity[0].text == "the" else 0
        stop = len(entity) - 1 if entity[-1].text == "'s" else len(entity)
        name = entity[start:stop]
        if entity.label_ not in _NON_NAME_LABELS and len(name):
            spans.append((name.start_char, name.end_char))
    return spans


def _predict_with_crf(train: list[TaggedSentence], test: list[TaggedSentence]) -> _Predictions:
    import pycrfsuite

    trainer = pycrfsuite.Trainer(
        params={"c1": 0.05, "c2": 0.1, "max_iterations": 100}, verbose=False
    )
    for sentence in train:
        trainer.append(_extract_crf_features(sentence.tokens), sentence.tags)
    with tempfile.TemporaryDirectory() as temp_directory:
        model_path = f"{temp_directory}/model"
        trainer.train(model_path)
        tagger = pycrfsuite.Tagger()
        with tagger.open(model_path):
            return [
                sentence.decode_tags(tagger.tag(_extract_crf_features(sentence.tokens)))
                for sentence in test
            ]


def _extract_crf_features(tokens: list[str]) -> list[list[str]]:
    """Return, per token, the words and shapes within two tokens of it, and its suffix."""
    words = ["", "", *tokens, "", ""]
    shapes = list(map(_compute_word_shape, words))
    return [
        [
            *(f"word{offset}={words[position + offset].lower()}" for offset in range(-2, 3)),
            *(f"shape{offset}={shapes[position + offset]}" for offset in range(-2, 3)),
            f"shapes={shapes[position - 1 : position + 2]}",
            f"ending={words[position][-3:]}",
        ]
        for position in range(2, len(words) - 2)
    ]


def _compute_word_shape(word: str) -> str:
    """Return the character classes with repeats collapsed, as in "Xx-0" for "Apollo-13"."""
    return re.sub(r"(.)\1+", r"\1", "".join(map(_classify_character, word)))


def _classify_character(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isalpha():
        return "x"
    return "0" if character.isdigit() else character


def _build_error_table(sentences: list[TaggedSentence], predictions: _Predictions) -> pd.DataFrame:
    """Return the sentences with the most missed and spurious spans."""
    pairs = zip(sentences, predictions, strict=True)
    ranked = sorted(pairs, key=lambda pair: -len(pair[0].entities ^ pair[1]))
    rows = [
        (
            _format_spans(sentence, sentence.entities - spans),
            _format_spans(sentence, spans - sentence.entities),
            sentence.text,
        )
        for sentence, spans in ranked[:_MAX_ERRORS]
    ]
    return pd.DataFrame(rows, columns=["missed", "found instead", "sentence"])


def _format_spans(sentence: TaggedSentence, spans: set[CharacterSpan]) -> str:
    return " | ".join(sentence.text[start:end] for start, end in sorted(spans))
