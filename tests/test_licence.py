"""The licence statements disclose the models that learned from non-commercial data."""

import json
from pathlib import Path

import pytest

from mwedist.config import RunConfig
from mwedist.datasets.catalog import find_datasets
from mwedist.models.classifier import PRETRAINED_DIRECTORY

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("page", ["README.md", "docs/experiments.md"])
@pytest.mark.parametrize(
    ("model_file", "feature", "training_data"),
    [("terms.json", "discover --terms", "ACTER"), ("verbal-en.json", "`mark`", "LinES")],
)
def test_page_lists_non_commercial_model_with_feature_and_data(
    page, model_file, feature, training_data
):
    text = (ROOT / page).read_text("utf-8")
    (row,) = [line for line in text.splitlines() if line.startswith(f"| `{model_file}`")]
    assert (PRETRAINED_DIRECTORY / model_file).is_file()
    assert feature in row and training_data in row and "non-commercial" in text


def test_verbal_model_metadata_matches_its_config_and_names_lines():
    config = RunConfig.from_yaml(ROOT / "configs/models/verbal.yaml")
    source = config.experiment.inputs["sentences"].source
    assert "LinES, which is for non-commercial use" in source
    assert json.loads((PRETRAINED_DIRECTORY / "verbal-en.json").read_bytes())["made_by"].endswith(
        source
    )
    assert "LinES, non-commercial" in find_datasets("gold/parseme")[0].licence
