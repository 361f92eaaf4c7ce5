"""`train` and `evaluate` for CUPT files, whose sentences have annotated expressions."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from hitcount.arrays import RaggedArray
from hitcount.errors import InputError, require_path
from hitcount.files import FileFingerprint
from hitcount.index import Index
from hitcount.parser import DependencyTrees, find_parser_directory
from hitcount.readers import PathLike
from mwedist.api.inputs import is_treebank
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.tagger.candidates import ParsedWords, TokenIndices
from mwedist.tagger.cupt import AnnotatedCorpus
from mwedist.tagger.evaluation import compute_parseme_metrics


def train_tagger(
    files: Sequence[PathLike],
    out: PathLike | None,
    index: Index | None,
    parser: str | None,
    encoding: str | None,
) -> pd.DataFrame:
    """Fit a tagger on `files`, and return its held-out metrics with the model in `attrs`."""
    from mwedist.tagger.train import fit_tagger  # scikit-learn is slow to import

    inputs = [*files, find_parser_directory(parser)]
    output_path = prepare_output_path(out, inputs, index, suffixes=(".json",))
    gold = _read_annotated_corpus(files, encoding, parser)
    model, out_of_fold_predictions = fit_tagger(gold, index)
    model.made_by = (
        f"mwedist train, on {len(gold.occurrences):,} expressions "
        f"in {len(gold.trees.document_ids):,} sentences"
    )
    if output_path:
        model.write(output_path)
    metrics = compute_parseme_metrics(
        dict.fromkeys(out_of_fold_predictions, ""),
        dict.fromkeys(gold.occurrences, ""),
        gold.trees.sentence_ids,
        None,
    )
    checksums = _compute_checksums(files)
    signature = build_signature("train", index, annotations=checksums, parser=parser)
    result = write_result(metrics, signature, None)
    result.attrs["model"] = model.model_dump()
    return result


def evaluate_tagging(
    predicted_path: PathLike,
    gold_path: PathLike,
    train_paths: Sequence[PathLike],
    out: PathLike | None,
    encoding: str | None,
) -> pd.DataFrame:
    """Return PARSEME's metrics, for seen and unseen expressions too if there are `train_paths`."""
    output_path = prepare_output_path(out, [predicted_path, gold_path, *train_paths])
    predicted = _read_annotated_corpus([predicted_path], encoding)
    gold = _read_annotated_corpus([gold_path], encoding)
    _require_equal_sentences(predicted.trees, gold.trees, predicted_path, gold_path)
    is_seen = None
    if train_paths:
        training = _read_annotated_corpus(train_paths, encoding)
        gold_words = ParsedWords(gold.trees)
        seen_keys = set(map(ParsedWords(training.trees).build_lemma_key, training.occurrences))

        def is_seen(token_indices: TokenIndices) -> bool:
            return gold_words.build_lemma_key(token_indices) in seen_keys

    metrics = compute_parseme_metrics(
        predicted.occurrences, gold.occurrences, gold.trees.sentence_ids, is_seen
    )
    signature = build_signature(
        "evaluate",
        None,
        gold=_compute_checksums([gold_path]),
        train=_compute_checksums(train_paths),
    )
    return write_result(metrics, signature, output_path)


def _read_annotated_corpus(
    files: Sequence[PathLike], encoding: str | None, parser: str | None = None
) -> AnnotatedCorpus:
    paths = list(map(require_path, files))
    for path in paths:
        if not is_treebank(path, encoding):
            raise InputError(f"{path} is not a .cupt file.", value=path)
    return AnnotatedCorpus.from_files(paths, encoding, parser)


def _require_equal_sentences(
    predicted: DependencyTrees, gold: DependencyTrees, predicted_path: PathLike, gold_path: PathLike
) -> None:
    sentence_pairs = zip_longest(_join_sentence_words(predicted), _join_sentence_words(gold))
    for sentence_number, (predicted_text, gold_text) in enumerate(sentence_pairs, 1):
        if predicted_text != gold_text:
            problem = (
                f"{predicted_path} and {gold_path} differ from sentence {sentence_number:,} on: "
                f'"{(gold_text or predicted_text)[:60]}".'
            )
            raise InputError(problem, parameter="gold", value=gold_path)


def _join_sentence_words(trees: DependencyTrees) -> list[str]:
    sentences = RaggedArray(trees.form.codes, trees.sentence_starts)
    return list(sentences.join_strings(trees.form.values, " ").to_pylist())


def _compute_checksums(files: Sequence[PathLike]) -> list[str]:
    return [FileFingerprint.from_path(Path(file).expanduser()).sha256[:16] for file in files]
