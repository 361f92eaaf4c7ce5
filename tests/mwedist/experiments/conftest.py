from pathlib import Path

import pytest
import yaml

import mwedist
from mwedist.datasets.catalog import compute_checksum


class SmallExperiment:
    """A name-list experiment in the working directory. Keyword arguments override its config."""

    HTML_IN_CORPUS = "<img src=x onerror=\"document.title='ran'\">"
    CHANCE_RESULT = "overall / with the document / whole / chance / average_precision"
    BEST_RESULT = "overall / with the document / whole / completeness / average_precision"

    def __init__(self, write_jsonl):
        self.names = [f"first{name_id} last{name_id}" for name_id in range(12)]
        self.report_directory = Path("build/experiments/small").resolve()
        self.headline = {
            "task": "$5 <b>",
            "measure": "AP",
            "best": self.BEST_RESULT,
            "baseline": self.CHANCE_RESULT,
            "published": 0.7,
        }
        texts = [
            f"a{n} b{n} {name} c{n} d{n} {self.HTML_IN_CORPUS}"
            for name in self.names
            for n in range(3)
        ]
        Path("data").mkdir()
        write_jsonl(texts, Path("data/corpus.jsonl"))
        Path("data/names.txt").write_text("\n".join(self.names))
        self.inputs = {
            name: {
                "path": file,
                "sha256": compute_checksum(Path("data", file).resolve()),
                "source": "the test",
            }
            for name, file in (("corpus", "corpus.jsonl"), ("lists", "names.txt"))
        }

    def write_config(self, path, **overrides):
        config = {"kind": "name_lists", "title": "A <test>", "inputs": self.inputs} | overrides
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(yaml.dump({"experiment": config}))

    def run(self, on=None, **overrides):
        self.write_config("small.yaml", **overrides)
        return mwedist.run("small.yaml", data="data", on=on)


@pytest.fixture
def experiment(working_directory, write_jsonl):
    return SmallExperiment(write_jsonl)
