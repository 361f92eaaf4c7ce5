"""Run the current code, or release 0.1.0 from this repository's history."""

import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.timing import WORK_DIRECTORY, ProcessStats, run_process

FIRST_RELEASE_COMMIT = "1098330"


@dataclass(frozen=True)
class Version:
    """A version of mwedist, with an index of its own."""

    name: str
    python_command: list[object]  # runs Python with this version's packages

    @property
    def index_directory(self) -> Path:
        """Where this version builds its index."""
        return WORK_DIRECTORY / self.name

    def run(self, *arguments: object) -> ProcessStats:
        """Run a command on this version's index."""
        index_option = "--index", self.index_directory
        return run_process(*self.python_command, "-m", "mwedist", *arguments, *index_option)

    def score(self, phrases: list[str], *options: object) -> ProcessStats:
        """Run `score` on `phrases`, writing Parquet."""
        output_path = WORK_DIRECTORY / f"{self.name}.parquet"
        return self.run("score", _write_list("candidates", phrases), "--out", output_path, *options)

    def time_counts(self, warm_up_phrases: list[str], phrases: list[str]) -> np.ndarray:
        """Return the seconds of a warm `count` of each phrase."""
        paths = _write_list("warm-up", warm_up_phrases), _write_list("candidates", phrases)
        script = Path(__file__).with_name("one_count.py")
        command = [*self.python_command, script, self.index_directory, *paths]
        return np.array(json.loads(subprocess.check_output(command)))


CURRENT_VERSION = Version("mwedist", [sys.executable])


def extract_first_release() -> Version:
    """Extract the source of release 0.1.0 into the work directory."""
    root = WORK_DIRECTORY.resolve() / "release"
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE_COMMIT, "index", "pipeline"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(root, filter="data")
    python_path = os.pathsep.join([str(root / "index"), str(root / "pipeline")])
    return Version("release-index", ["env", f"PYTHONPATH={python_path}", sys.executable])


def _write_list(name: str, phrases: list[str]) -> Path:
    path = WORK_DIRECTORY / f"{name}.txt"
    path.write_text("\n".join(phrases), "utf-8")
    return path
