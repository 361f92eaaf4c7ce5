"""No command writes over a file that it reads, or inside an index."""

import json
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import mwedist
from hitcount.errors import InputError
from mwedist.cli.commands import app

CUPT = "# global.columns = ID FORM PARSEME:MWE\n1\tgive\t1:VPC\n2\tup\t1\n\n"
EXPERIMENT = """
experiment:
  kind: ranking
  title: Ranking
  inputs: {corpus: corpora/en, gold: {path: list.csv, sha256: ab}}
"""
FILES = {
    "corpus/a.csv": "text\nred tape\ntape is red\n",
    "corpus/b.json": '[{"text": "more red tape"}]',
    "reference.csv": "text\nred wine\n",
    "metadata.csv": "file,year\na.csv,2020\nb.json,2021\n",
    "texts/a.csv": "text\nred tape again\n",
    "list.csv": "phrase,label,question\nred tape,1,what\n",
    "list.json": '["red tape"]',
    "clusters.csv": "noun,cluster\ntape,1\n",
    "model.jsonl": "{}",
    "parser/meta.json": "{}",
    "parser/vocab/words.csv": "red",
    "a.cupt": CUPT,
    "gold.cupt": CUPT,
    "train.cupt": CUPT,
    "data/corpora/en/a.jsonl": '{"text": "red tape"}\n',
    "experiments/ranking.yaml": EXPERIMENT,
    "build.yaml": """
corpus: {sources: [corpus, "texts/*.csv"], metadata: metadata.csv}
index: new-index
score: {candidates: list.csv, model: model.jsonl, against: reference-index}
""",
    "reuse.yaml": "index: index\nscore: {candidates: list.csv}",
    "own-out.yaml": "corpus: {sources: corpus}\nscore: {candidates: list.csv, out: corpus/a.csv}",
    "nested.yaml": "corpus: {sources: corpus}\nindex: unused-index/new",
}
HARD_LINKS = {
    "archive-link.csv": "texts.zip",
    "config-link.csv": "build.yaml",
    "experiment-link.csv": "experiments/ranking.yaml",
    "marked-link.csv": "a.cupt",
    "gold-link.csv": "gold.cupt",
    "train-link.csv": "train.cupt",
    "train-link.json": "train.cupt",
}
INDEX_INPUTS = ["corpus/a.csv", "metadata.csv", "source-symlink.csv"]
EXPERIMENT_INPUTS = ["list.csv", "data/corpora/en/a.jsonl", "experiment-link.csv"]
BOTH_INDEXES = "--index index --against reference-index"
# Each command line ends with its output option, and maps to the files that it reads.
COMMAND_INPUTS = {
    "info --index index --out": INDEX_INPUTS,
    f"score list.csv {BOTH_INDEXES} --model model.jsonl --out": [
        *INDEX_INPUTS,
        *("list.csv", "model.jsonl", "reference.csv"),
    ],
    f"count tape {BOTH_INDEXES} --out": [*INDEX_INPUTS, "reference.csv"],
    f"discover {BOTH_INDEXES} --out": [*INDEX_INPUTS, "reference.csv"],
    "examples tape --index index --out": INDEX_INPUTS,
    "collocates tape --index index --out": INDEX_INPUTS,
    "variants tape --index index --out": INDEX_INPUTS,
    "answers list.csv --index index --out": [*INDEX_INPUTS, "list.csv"],
    "names 'texts/*' texts.zip --index index --method paper --known list.csv --out": [
        *INDEX_INPUTS,
        *("texts/a.csv", "archive-link.csv", "list.csv"),
    ],
    "mark texts --phrases list.csv --model model.jsonl --parser parser --index index --out": [
        *INDEX_INPUTS,
        *("texts/a.csv", "list.csv", "model.jsonl", "parser/vocab/words.csv"),
    ],
    "verbs texts --index index --read-clusters clusters.csv --model model.jsonl --out": [
        *INDEX_INPUTS,
        *("texts/a.csv", "clusters.csv", "model.jsonl"),
    ],
    "verbs texts --read-clusters clusters.csv --out new/out.csv --save-clusters": [
        "texts/a.csv",
        "clusters.csv",
    ],
    "evaluate list.csv --out": ["list.csv"],
    "evaluate a.cupt --gold gold.cupt --train train.cupt --out": [
        *("marked-link.csv", "gold-link.csv", "train-link.csv")
    ],
    "train list.json --index index --out": ["list.json", "corpus/b.json"],
    "train train.cupt --index index --parser parser --out": [
        *("train-link.json", "corpus/b.json", "parser/meta.json")
    ],
    "explore --index index --no-browser --decisions": INDEX_INPUTS,
    "run build.yaml --out": [
        *INDEX_INPUTS,
        *("texts/a.csv", "list.csv", "model.jsonl", "reference.csv", "config-link.csv"),
    ],
    "run reuse.yaml --out": [*INDEX_INPUTS, "list.csv"],
    "run experiments/ranking.yaml --data data --on index --out": INDEX_INPUTS + EXPERIMENT_INPUTS,
    "run experiments --data data --on index --out": INDEX_INPUTS + EXPERIMENT_INPUTS,
    "run experiments --data data --on build.yaml --out": [*INDEX_INPUTS, "config-link.csv"],
}
PATHS_IN_INDEXES = [
    "index/manifest.json",
    "unused-index/out.csv",
    "unused-index/a/b/c/d/out.csv",
    "index-symlink/new/out.csv",
    "index-without-marker/out.csv",
]
IS_INPUT, IS_IN_INDEX = "is an input", "is inside the index"
CASES = [
    *((f"{line} {path}", IS_INPUT) for line, paths in COMMAND_INPUTS.items() for path in paths),
    *((f"{line} {path}", IS_IN_INDEX) for line in COMMAND_INPUTS for path in PATHS_IN_INDEXES),
    ("run own-out.yaml", IS_INPUT),
    ("run build.yaml --out new-index/out.csv", IS_IN_INDEX),
    ("run experiments --on build.yaml --out new-index/out.csv", IS_IN_INDEX),
    ("run nested.yaml --index-only", IS_IN_INDEX),
    ("index corpus --index unused-index/new", IS_IN_INDEX),
    ("verbs texts --cache unused-index", IS_IN_INDEX),
    ("data gold/chip.tsv --mirror http://127.0.0.1:1 --data unused-index", IS_IN_INDEX),
    ("verbs texts --out new/out.csv --save-clusters new/out.csv", "must differ"),
]


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for name, content in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    with zipfile.ZipFile(root / "texts.zip", "w") as archive:
        archive.writestr("a.txt", "red tape")
    for link, target in HARD_LINKS.items():
        (root / link).hardlink_to(root / target)
    mwedist.index(root / "corpus", root / "index", metadata=root / "metadata.csv", jobs=1)
    mwedist.index(root / "reference.csv", root / "reference-index", jobs=1)
    for name in ("unused-index", "index-without-marker"):
        shutil.copytree(root / "reference-index", root / name)
    (root / "index-without-marker/mwedist.lock").unlink()
    (root / "index-symlink").symlink_to(root / "unused-index/shards")
    (root / "source-symlink.csv").symlink_to(root / "corpus/a.csv")
    return root


def read_tree(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.mark.parametrize(("command_line", "expected_error"), CASES)
def test_command_with_unsafe_output_raises_and_writes_nothing(
    project_directory, monkeypatch, command_line, expected_error
):
    monkeypatch.chdir(project_directory)
    expected_tree = read_tree(project_directory)
    with pytest.raises(InputError, match=expected_error):
        CliRunner().invoke(app, shlex.split(command_line), catch_exceptions=False)
    assert read_tree(project_directory) == expected_tree


def test_run_with_earlier_result_in_source_directory_replaces_it(working_directory):
    Path("corpus").mkdir()
    Path("corpus/a.txt").write_text("red tape")
    Path("a.yaml").write_text("corpus: {sources: corpus}\nscore: {contexts: false}")
    for phrase in ("red tape", "tape red"):
        Path("list.txt").write_text(phrase)
        mwedist.run("a.yaml", candidates="list.txt", out="corpus/scores.csv", jobs=1)
        assert phrase in Path("corpus/scores.csv").read_text()


def test_info_with_output_beside_unrelated_manifest_writes_it(project_directory, tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"name": "an application"}))
    mwedist.info(project_directory / "index", out=tmp_path / "new/info.csv")
    assert (tmp_path / "new/info.csv").is_file()
