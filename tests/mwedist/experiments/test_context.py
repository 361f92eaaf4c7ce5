"""Resolving an experiment's inputs, and indexing its corpus."""

from unittest.mock import Mock

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from loopback import serve_files
from mwedist.config import CorpusConfig, ExperimentConfig
from mwedist.datasets import catalog
from mwedist.datasets import catalog as origins
from mwedist.experiments.context import ExperimentContext, ExperimentSkippedError, ResolvedInput


def test_resolve_inputs_uppercase_checksum_is_accepted(experiment):
    experiment.inputs["lists"]["sha256"] = experiment.inputs["lists"]["sha256"].upper()
    results = experiment.run(expected={experiment.CHANCE_RESULT: 0.333})
    assert results.measured[0] == pytest.approx(1 / 3)


def test_resolve_inputs_modified_or_missing_file_is_reported(experiment, working_directory):
    (working_directory / "data/names.txt").write_text("other")
    with pytest.raises(InputError, match="is not the input") as raised:
        experiment.run()
    assert raised.value.value.name == "names.txt"
    (working_directory / "data/names.txt").unlink()
    with pytest.raises(InputError, match=r"missing .* names\.txt \(the test\)") as raised:
        experiment.run()
    assert raised.value.value == "names.txt"


def test_resolve_inputs_catalog_file_with_wrong_checksum_is_rejected(experiment, working_directory):
    (working_directory / "data/gold").mkdir()
    (working_directory / "data/gold/chip.tsv").write_text("phrase\nred tape\n")
    with pytest.raises(InputError, match="checksum differs") as raised:
        experiment.run(inputs={"lists": "gold/chip.tsv"})
    assert raised.value.value.name == "chip.tsv"


def test_resolve_inputs_shared_corpus_is_decompressed_once(experiment, monkeypatch):
    descriptions = dict.fromkeys(["about", "credit", "licence"], "")
    sha256 = experiment.inputs["corpus"]["sha256"]
    corpus = catalog.Dataset(path="corpus.jsonl", sha256=sha256, **descriptions)
    monkeypatch.setattr(catalog, "load_catalog", lambda: [corpus])
    open_stream = Mock(wraps=origins.pa.input_stream)
    monkeypatch.setattr(origins, "pa", Mock(input_stream=open_stream))
    inputs = experiment.inputs | {"corpus": corpus.path}
    for name in ("one", "two"):
        experiment.write_config(f"all/{name}.yaml", inputs=inputs)
    assert set(mwedist.run("all", data="data").experiment) == {"one", "two"}
    assert open_stream.call_count == 1


def test_resolve_inputs_url_is_downloaded_once(experiment, working_directory):
    names_path = working_directory / "data/names.txt"
    with serve_files({"names.txt": names_path.read_bytes()}) as server:
        names_path.unlink()
        experiment.inputs["lists"]["url"] = f"{server.url}/names.txt"
        expected = experiment.run()
    pd.testing.assert_frame_equal(experiment.run(), expected)


def test_build_sampled_index_uses_corpus_settings(working_directory):
    path = working_directory / "a.csv"
    records = [{"text": "a title", "body": f"café {row} walked"} for row in range(40)]
    pd.DataFrame(records).to_csv(path, index=False, encoding="windows-1252")
    context = ExperimentContext(
        ExperimentConfig(kind="a", title="a", inputs={}),
        CorpusConfig(text_field="body", encoding="windows-1252", lemmas="en"),
        {"corpus": ResolvedInput(path, "", [path])},
    )
    index = context.build_sampled_index(2)
    assert 0 < index.document_count < 40
    assert list(mwedist.count(["café", "walking"], index).df_phrase) == [index.document_count] * 2


def test_build_corpus_index_with_user_index_skips_experiment(experiment, build_index):
    inputs = {"corpus": "corpora/en", "gold": experiment.inputs["lists"]}
    with pytest.raises(ExperimentSkippedError, match="source files"):
        experiment.run(on=build_index(["red tape"]).directory, kind="idiom_coverage", inputs=inputs)
