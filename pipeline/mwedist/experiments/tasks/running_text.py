"""Evaluate `mark` on running text (PARSEME and MAGPIE), and train its pretrained tagger."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from hitcount.errors import InputError
from mwedist.api.evaluate import evaluate
from mwedist.api.mark import mark
from mwedist.api.train import train
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    build_split_masks,
    format_training_command,
    prepare_model_path,
)
from mwedist.experiments.gold_data import read_gold_table
from mwedist.tagger.model import TaggerModel

type _MarkOptions = dict[str, Any]

_F1_SUBSETS = ["all", "discontinuous", "unseen"]


def run_parseme(context: ExperimentContext) -> ExperimentResult:
    """Train and evaluate taggers on each language directory of the PARSEME input."""
    rows = []
    for directory in sorted(filter(Path.is_dir, context.get_input_path("parseme").iterdir())):
        test_path = directory / "test.cupt"
        train_paths = sorted(set(directory.glob("*.cupt")) - {test_path})
        if not (train_paths and test_path.exists()):
            raise InputError(
                f"{directory} must hold test.cupt, and another .cupt file to train on.",
                value=directory,
            )
        for name, options in _train_parseme_systems(context, directory.name, train_paths).items():
            with tempfile.TemporaryDirectory() as temp_directory:
                marked_path = Path(temp_directory) / "marked.cupt"
                mark(test_path, **options, out=marked_path)
                scores = evaluate(marked_path, gold=test_path, train=train_paths)
            scores = scores.set_index("subset")
            overall, f1 = scores.loc["all", ["precision", "recall"]], scores.loc[_F1_SUBSETS, "f1"]
            rows.append({"language": directory.name, "model": name, **overall, **f1})
    return ExperimentResult({"f1": pd.DataFrame(rows)})


def _train_parseme_systems(
    context: ExperimentContext, language: str, train_paths: list[Path]
) -> dict[str, _MarkOptions]:
    """Return the options of `mark` for each system. Only the corpus's language has all of them."""
    model = train(train_paths)
    lexicon = [
        entry.phrase for entry in TaggerModel.from_model_like(model).known_expressions.values()
    ]
    systems: dict[str, _MarkOptions] = {
        "trained": {"model": model},
        "the training set's list alone": {"phrases": lexicon},
    }
    if language.lower() == context.options.lemmas:
        index = context.index
        corpus_model = train(train_paths, index=index)
        systems["trained with an index"] = {"model": corpus_model, "index": index}
        systems["built in, on the file's trees"] = {}
        if parser := context.options.parser:
            systems["built in, on the parser's"] = {"parser": parser}
    return systems


def run_magpie(context: ExperimentContext) -> ExperimentResult:
    """Measure the recall of MAGPIE's idioms, given their dictionary forms.

    Every sentence is searched for every idiom, so an overlapping match may displace the gold one.
    """
    gold = read_gold_table(context.get_input_path("magpie"), "phrase", "variant", "sentence")
    texts, lexicon = gold[["sentence"]], gold["phrase"].unique().tolist()
    is_variant = gold["variant"] != "identical"
    systems: dict[str, _MarkOptions] = {
        "as written": {},
        "lemmas": {"lemmas": context.options.lemmas},
    }
    if parser := context.options.parser:
        systems["parser"] = {"parser": parser}
    rows = []
    for name, options in systems.items():
        matches = mark(texts, lexicon, text_field="sentence", spans=True, **options)
        is_correct = matches["phrase"].to_numpy() == gold["phrase"][matches.index].to_numpy()
        is_recalled = gold.index.isin(matches.index[is_correct])
        for split, mask in build_split_masks(gold["phrase"]).items():
            recalls = {
                "found": is_recalled[mask].mean(),
                "of_varied": is_recalled[mask & is_variant].mean(),
            }
            rows.append({"matching": name, "idioms": split, **recalls})
    errors = gold[~is_recalled].drop_duplicates("variant")  # of the last system
    return ExperimentResult({"magpie": pd.DataFrame(rows)}, errors=errors)


def train_verbal_model(context: ExperimentContext) -> ExperimentResult:
    """Train the pretrained tagger on both gold and predicted trees, since it may get either."""
    held_out_scores = train(context.get_input_path("sentences"), parser=context.options.parser)
    model = TaggerModel.from_model_like(held_out_scores)
    source = context.experiment.inputs["sentences"].source
    model.made_by = f"{format_training_command('verbal')}. Trained on {source}"
    model.write(prepare_model_path(f"verbal-{model.language}"))
    return ExperimentResult({"held out": held_out_scores})
