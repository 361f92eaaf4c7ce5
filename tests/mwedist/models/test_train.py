"""Fitting and exporting classifiers, and cross-validation."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import mwedist
from hitcount.errors import InputError
from mwedist.models import train
from mwedist.models.classifier import Classifier

POSITIVES = [
    *("Supreme Court", "Soviet Union", "Great Britain", "Social Security"),
    *("White House", "Middle East", "civil service", "middle class"),
]
NEGATIVES = ["of the", "Court of", "and we", "that is", "Union and", "to a", "in our", "House has"]


@pytest.mark.parametrize("learner", ["logistic", "trees"])
def test_train_writes_json_model_that_ranks_unseen_phrases(demo_index, tmp_path, learner):
    model_path = tmp_path / "model.json"
    table = pd.DataFrame({"phrase": POSITIVES + NEGATIVES, "label": ["yes"] * 8 + ["no"] * 8})
    report = mwedist.train(table, out=model_path, index=demo_index, learner=learner)
    assert report.set_index("measure").loc[learner, "average_precision"] > 0.8
    assert "completeness" in json.loads(model_path.read_text())["typical"]
    phrases = ["Latin America", "with the", "qq zz"]
    scores = mwedist.score(phrases, demo_index, model=model_path).score
    assert scores[0] > 0.5 > scores[1] and scores.between(0, 1).all()


def test_fit_boosted_trees_exported_model_matches_scikit_learn(monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    features = pd.DataFrame({"a": rng.normal(size=500), "b": rng.integers(5, size=500)})
    labels = (features.a * (features.b - 2) > 0).to_numpy(float)
    estimators = []

    def create_estimator(**options):
        estimators.append(HistGradientBoostingClassifier(**options))
        return estimators[-1]

    monkeypatch.setattr(train, "HistGradientBoostingClassifier", create_estimator)
    train.fit_boosted_trees(features, labels).write(tmp_path / "model.json")
    expected = estimators[0].predict_proba(np.arcsinh(features.to_numpy()))[:, 1]
    actual = Classifier.from_file(tmp_path / "model.json").predict(features)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_predict_out_of_fold_never_trains_on_test_group():
    groups = pd.Series(np.repeat(np.arange(10), 3))

    def fit_leak_detector(features, labels):
        return SimpleNamespace(predict=lambda test: test.group.isin(features.group).to_numpy(float))

    features, labels = groups.to_frame("group"), np.arange(30) % 2
    assert not train.predict_out_of_fold(fit_leak_detector, features, labels, groups).any()


def test_predict_out_of_fold_single_group_is_rejected():
    features, labels = pd.DataFrame({"a": [1, 2]}), np.array([0, 1.0])
    groups = pd.Series(["x", "x"])
    with pytest.raises(InputError, match="two groups"):
        train.predict_out_of_fold(train.fit_logistic_regression, features, labels, groups)


def test_train_table_without_scores_is_rejected(tmp_path):
    table = pd.DataFrame({"phrase": POSITIVES + NEGATIVES, "label": [0, 1] * 8})
    with pytest.raises(InputError, match="has no scores"):
        mwedist.train(table, out=tmp_path / "model.json")


@pytest.mark.parametrize("unit", ["occurrences", "documents"])
@pytest.mark.parametrize("dropped_columns", [[], ["frequency", "per_million"]])
def test_train_model_is_applied_in_its_training_unit(demo_index, tmp_path, unit, dropped_columns):
    model_path = tmp_path / "model.json"
    table = pd.DataFrame({"phrase": POSITIVES + NEGATIVES, "label": [1] * 8 + [0] * 8})
    scored = mwedist.score(table, demo_index, unit=unit).drop(columns=dropped_columns)
    scored.to_csv(tmp_path / "scores.csv", index=False, float_format="%.4f")
    mwedist.train(tmp_path / "scores.csv", out=model_path, learner="logistic")
    expected = Classifier.from_file(model_path).predict(scored)
    for output_unit in ("occurrences", "documents"):
        actual = mwedist.score(table, demo_index, unit=output_unit, model=model_path).score
        assert list(actual) == pytest.approx(list(expected))


def test_train_first_release_table_reproduces_its_model(released_directory):
    scores_path, model_path = released_directory / "scores.csv", released_directory / "new.json"
    mwedist.train(scores_path, out=model_path, learner="logistic")
    expected = pd.read_csv(released_directory / "model-scores.csv")["logistic"]
    model = Classifier.from_file(model_path)
    assert model.unit == "documents"
    assert model.predict(pd.read_csv(scores_path)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("learner", ["logistic", "trees"])
@pytest.mark.parametrize("label", [0.0, 1.0])
def test_fit_with_one_class_raises_input_error(learner, label):
    with pytest.raises(InputError, match="same label"):
        train.FIT_FUNCTIONS[learner](pd.DataFrame({"med": np.arange(30.0)}), np.full(30, label))
