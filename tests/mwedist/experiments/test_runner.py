"""Running one experiment or a directory of them, and checking expected results."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import mwedist
from hitcount.errors import InputError
from loopback import serve_files
from mwedist.config import RunConfig
from mwedist.datasets.catalog import find_datasets
from mwedist.experiments.runner import EXPERIMENT_FUNCTIONS

ROOT = Path(__file__).parents[3]


@pytest.fixture
def chance_headline(experiment):
    """A headline whose best result is known to be 1/3."""
    return experiment.headline | {"best": experiment.CHANCE_RESULT}


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_run_experiment_rerun_writes_identical_files_and_rejects_drift(experiment):
    results = experiment.run(expected={experiment.CHANCE_RESULT: 0.333})
    assert results.measured[0] == pytest.approx(1 / 3)
    first_files = read_files(experiment.report_directory)
    with pytest.raises(InputError, match=r"drifted.* is 0\.3333, not 0\.34") as raised:
        experiment.run(expected={experiment.CHANCE_RESULT: 0.34})
    assert raised.value.value == experiment.CHANCE_RESULT
    assert read_files(experiment.report_directory) == first_files
    assert {"overall.parquet", "report.html"} <= first_files.keys()


def test_run_experiment_unknown_expected_result_is_reported(experiment):
    with pytest.raises(InputError, match="is expected") as raised:
        experiment.run(expected={"typo": 0.5})
    assert raised.value.value == "typo"


@pytest.mark.parametrize("on", ["index", "config"])
def test_run_experiment_on_user_corpus_reports_difference_beside_reference(
    experiment, working_directory, write_jsonl, on
):
    texts = [f"x{n} y{n} {name} z{n} w{n}" for name in experiment.names[:5] for n in range(3)]
    user_corpus = write_jsonl(texts, working_directory / "user.jsonl")
    (working_directory / "data/corpus.jsonl").unlink()
    (working_directory / "config").write_text(f"corpus: {{sources: {user_corpus}}}\nindex: index")
    if on == "index":
        mwedist.index(user_corpus, "index")
    expected = {experiment.CHANCE_RESULT: 0.9, experiment.BEST_RESULT: 0.12}
    results = experiment.run(on=on, expected=expected, headline=experiment.headline)
    assert results.measured[0] == pytest.approx(1 / 3) and results.reference[0] == 0.9
    assert results.attrs["signature"]["fingerprint"] == mwedist.Index("index").fingerprint
    (report_path,) = (working_directory / "build").glob("experiments-on-index-*/report.html")
    assert "mwedist, reference corpus 0.12" in report_path.read_text("utf-8")
    assert not experiment.report_directory.exists()


def test_run_suite_unbuildable_input_skips_experiment_by_name(experiment, chance_headline, caplog):
    experiment.write_config("all/a-dutch.yaml", inputs={"corpus": "corpora/nl"})
    experiment.write_config("all/small.yaml", headline=chance_headline)
    results = mwedist.run("all", data="data")
    assert "Skipped a-dutch: corpora/nl cannot be rebuilt" in caplog.text
    assert results.iloc[:, 0].tolist() == ["small"]
    assert results.measured[0] == pytest.approx(1 / 3)


def test_run_suite_headline_without_expected_value_is_listed(experiment, chance_headline):
    expected = {experiment.BEST_RESULT: 1}
    experiment.write_config("all/small.yaml", headline=chance_headline, expected=expected)
    (row,) = mwedist.run("all", data="data").itertuples()
    assert (row.experiment, row.result) == ("small", experiment.CHANCE_RESULT)
    assert row.measured == pytest.approx(1 / 3) and pd.isna(row.expected)


def test_run_suite_runs_visible_configs_with_any_yaml_suffix(experiment, working_directory):
    experiment.write_config("all/one.yml")
    experiment.write_config("all/two.YAML")
    (working_directory / "all/._two.yaml").write_bytes(b"\0\5\x16\7")
    assert set(mwedist.run("all", data="data").experiment) == {"one", "two"}
    experiment.write_config("all/one.yaml")
    with pytest.raises(InputError, match="2 configs named") as raised:
        mwedist.run("all", data="data")
    assert raised.value.value == "one"


def test_run_suite_on_crawl_downloads_it_once(experiment, chance_headline, working_directory):
    def encode_record(text):
        header = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {len(text)}"
        return f"{header}\r\n\r\n{text}\r\n\r\n".encode()

    texts = [f"x{n} y{n} {name} z{n} w{n}" for name in experiment.names for n in range(2)]
    files = {
        "crawl-data/CC/wet.paths.gz": gzip.compress(b"a.warc.wet.gz\n"),
        "a.warc.wet.gz": gzip.compress(b"".join(map(encode_record, texts))),
    }
    experiment.write_config("all/small.yaml", headline=chance_headline)
    with serve_files(files) as server:
        crawl = {"crawl": "CC", "files": 1, "url": server.url}
        (working_directory / "crawl.yaml").write_text(yaml.dump({"corpus": {"commoncrawl": crawl}}))
        for _ in range(2):
            results = mwedist.run("all", data="data", on="crawl.yaml")
    index = mwedist.Index("build/index/crawl")
    assert (index.document_count, len(server.requests)) == (24, 2)
    assert results.attrs["signature"]["fingerprint"] == index.fingerprint
    assert results.measured[0] == pytest.approx(1 / 3)


def test_run_suite_failure_does_not_stop_later_experiments(experiment, caplog):
    experiment.write_config("all/a-missing.yaml", inputs={"corpus": "corpora/en"})
    experiment.write_config("all/small.yaml")
    with pytest.raises(InputError, match="failed") as raised:
        mwedist.run("all", data="data")
    assert raised.value.value == ["a-missing"]
    assert "Failed a-missing: " in caplog.text and "make data" in caplog.text
    assert (experiment.report_directory / "report.html").exists()


def test_run_demo_experiment_needs_no_data_directory(working_directory):
    shutil.copytree(ROOT / "configs", working_directory / "configs")
    results = mwedist.run("configs/experiments/demo.yaml")
    assert list(results.measured) == pytest.approx(list(results.expected), abs=0.001)


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*/*.yaml")), ids=lambda path: path.stem)
def test_bundled_config_is_valid_and_has_expected_results(path):
    config = RunConfig.from_yaml(path).experiment
    assert config.kind in EXPERIMENT_FUNCTIONS
    assert all(
        source.sha256 or len(find_datasets(source.path)) == 1 for source in config.inputs.values()
    )
    assert not config.headline or config.headline.best in config.expected
    assert config.expected or path.parent.name == "models"
