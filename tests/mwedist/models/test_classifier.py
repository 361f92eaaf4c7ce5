"""Loading, storing and applying a classifier."""

import json

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.models.classifier import Classifier


def test_write_uses_stored_keys_in_file_and_dump(tmp_path):
    model = Classifier.from_model_like({"typical": {"x": 1}, "bias": 0, "made_by": "a test"})
    model.write(tmp_path / "model.json")
    fields = json.loads((tmp_path / "model.json").read_text())
    expected_keys = ["mwedist_model", "made_by", "unit", "typical", "bias", "weights", "trees"]
    assert list(fields) == expected_keys
    assert fields == model.model_dump() and fields["made_by"] == "a test"


@pytest.mark.parametrize(
    "content", [b"\x80\x04pickle", b"{}", b'{"typical": {}, "bias": 0, "weights": {"x": 1}}']
)
def test_from_file_invalid_content_is_rejected(tmp_path, content):
    path = tmp_path / "model.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match="is not a model") as raised:
        Classifier.from_file(path)
    assert (raised.value.parameter, raised.value.value) == ("model", path)


def test_from_model_like_missing_file_is_reported(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json: no such file"):
        Classifier.from_model_like(tmp_path / "absent.json")


def test_from_model_like_invalid_dict_is_rejected(build_index):
    with pytest.raises(InputError, match="is not a model") as raised:
        mwedist.score(["red tape"], build_index(["red tape"]), model={"bias": 0})
    assert (raised.value.parameter, raised.value.value) == ("model", {"bias": 0})


def test_predict_missing_conditional_feature_suggests_condition(demo_index, tmp_path):
    model = Classifier.from_model_like({"typical": {"med_given": 0}, "bias": 0})
    model.write(tmp_path / "model.json")
    with pytest.raises(InputError, match="Give it a condition") as raised:
        mwedist.score(["red tape"], demo_index, model=tmp_path / "model.json")
    assert raised.value.value == "med_given"


@pytest.mark.parametrize("learner", ["logistic", "trees"])
def test_predict_first_release_model_reproduces_its_scores(released_directory, learner):
    model_path, index = released_directory / f"{learner}.json", released_directory / "index"
    expected = pd.read_csv(released_directory / "model-scores.csv")
    model = Classifier.from_file(model_path)
    released_features = pd.read_csv(released_directory / "scores.csv")
    assert model.predict(released_features) == pytest.approx(expected[learner])
    phrases = expected[["phrase"]]
    actual = mwedist.score(phrases, index, model=model_path)
    document_features = mwedist.score(phrases, index, contexts=True, unit="documents")
    assert list(actual.score) == pytest.approx(model.predict(document_features))
    assert actual.pmi.equals(mwedist.score(phrases, index).pmi)
