"""Recovery after real signals, sent to a whole command or to one worker of a cluster.

A gate blocks the command at the step where it is to be killed, whatever the machine's speed.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.readers import staging
from mwedist import scorer

GROUP_BYTES, BATCH_ROWS = 1, 500  # so that a small job has many steps
# The real command, with those sizes. It installs the SIGINT handler, because a background job
# inherits SIGINT as ignored.
COMMAND_SCRIPT = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from hitcount.readers import staging
from mwedist import scorer
from mwedist.cli.main import main
staging.MAX_GROUP_BYTES, scorer.MAX_BATCH_ROWS = {GROUP_BYTES}, {BATCH_ROWS}
main()
"""
EXIT_STATUS_BY_SIGNAL = {signal.SIGKILL: -signal.SIGKILL, signal.SIGINT: 130}
TIMEOUT_SECONDS = 300  # only a command that hangs takes this long
SHARD_GLOB = "shards/[!.]*/shard.json"
BATCH_GLOB = "*.partial/[!.]*.arrow"

parametrize_signals = pytest.mark.parametrize(
    "signal_number", EXIT_STATUS_BY_SIGNAL, ids=lambda signal_number: signal_number.name
)


class Job(NamedTuple):
    """A corpus and a phrase list, with the results of uninterrupted runs on them."""

    corpus_directory: Path
    phrases_path: Path
    index_directory: Path
    expected_path: Path


class Gate:
    """The test's side of gate/sitecustomize.py."""

    def __init__(self, directory):
        self.directory = directory

    def install(self, monkeypatch):
        """Make the Python processes that start from now on obey this gate."""
        monkeypatch.setenv("MWEDIST_TEST_GATE", str(self.directory))
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "gate"), prepend=os.pathsep)

    def close(self, event, path_glob, permit_count):
        shutil.rmtree(self.directory)
        self.directory.mkdir()
        temp_path = self.directory / "rule.tmp"
        temp_path.write_text(json.dumps([event, path_glob, permit_count]))
        temp_path.rename(self.directory / "rule.json")

    def open(self):
        (self.directory / "rule.json").unlink(missing_ok=True)

    def list_blocked_pids(self):
        paths = self.directory.glob("blocked-*")
        return [int(path.name.removeprefix("blocked-")) for path in paths]


@pytest.fixture(scope="module")
def job(tmp_path_factory, write_jsonl, random_texts, build_index):
    directory = tmp_path_factory.mktemp("job")
    corpus_directory, phrases_path = directory / "corpus", directory / "list.txt"
    corpus_directory.mkdir()
    for file_id in range(10):
        write_jsonl(random_texts(400, seed=file_id), corpus_directory / f"{file_id}.jsonl")
    phrases = [" ".join(text.split()) for text in random_texts(30_000, seed=99, length=5)]
    phrases_path.write_text("\n".join(phrases))
    index = build_index(corpus_directory, dedupe=True)
    expected_path = directory / "expected.parquet"
    mwedist.score(phrases_path, index, out=expected_path)
    return Job(corpus_directory, phrases_path, index.directory, expected_path)


@pytest.fixture(scope="module")
def module_gate(tmp_path_factory):
    return Gate(tmp_path_factory.mktemp("gate"))


@pytest.fixture
def gate(module_gate, monkeypatch):
    module_gate.install(monkeypatch)
    yield module_gate
    module_gate.open()


@pytest.fixture(scope="module")
def cluster(module_gate):
    """A local Dask cluster whose two workers obey the gate."""
    from distributed import LocalCluster

    with pytest.MonkeyPatch.context() as patch:
        module_gate.install(patch)
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
    with cluster:
        yield cluster


@pytest.fixture
def start_command():
    """A function that starts the command. Any process that a failed test leaves is killed."""
    processes = []

    def start_process(*arguments):
        process = subprocess.Popen(
            [sys.executable, "-c", COMMAND_SCRIPT, *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        process.kill()
        process.wait()


def read_mtimes(directory, path_glob):
    return {path: path.stat().st_mtime_ns for path in directory.glob(path_glob)}


def wait_until_blocked(process, gate, directory, path_glob, file_count):
    """Wait until the gate blocks a process and `file_count` files match `path_glob`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (gate.list_blocked_pids() and len(read_mtimes(directory, path_glob)) == file_count):
        assert process.poll() is None, f"exited before the gate: {process.stderr.read()}"
        assert time.monotonic() < deadline, "timed out before the gate"
        time.sleep(0.02)


def assert_exit_status(process, expected_status):
    """Wait for `process`, and for every worker to close the stderr that it inherited."""
    _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == expected_status, stderr


def kill_command(process, signal_number):
    """Send SIGINT to the process group, or SIGKILL only to the parent, whose workers must exit."""
    send_signal = os.killpg if signal_number == signal.SIGINT else os.kill
    send_signal(process.pid, signal_number)
    assert_exit_status(process, EXIT_STATUS_BY_SIGNAL[signal_number])


@parametrize_signals
def test_index_killed_at_every_stage_resumes_to_same_counts(
    job, tmp_path, gate, start_command, monkeypatch, signal_number
):
    arguments = "index", job.corpus_directory, "--index", tmp_path, "--dedupe", "--jobs", 2
    # The event and path at which it is killed, the earlier such events, and the finished shards.
    stages = [
        ("open", ".writer", 0, 0),  # the directory is marked as an index, and still empty
        ("os.rename", "staging/*.blocks", 3, 0),  # records are staged, but not their block sizes
        ("os.rename", "staging/*-*-*", 2, 0),  # worker processes are hashing paragraphs
        ("open", "shards/*/terms.txt", 0, 0),  # a shard is partly written
        ("os.rename", "shards/*", 3, 3),
        ("os.rename", "manifest.json", 0, 10),
    ]
    shard_mtimes = {}
    for event, path_glob, permit_count, shard_count in stages:
        gate.close(event, path_glob, permit_count)
        process = start_command(*arguments)
        wait_until_blocked(process, gate, tmp_path, SHARD_GLOB, shard_count)
        kill_command(process, signal_number)
        previous_mtimes, shard_mtimes = shard_mtimes, read_mtimes(tmp_path, SHARD_GLOB)
        assert len(shard_mtimes) == shard_count
        assert previous_mtimes.items() <= shard_mtimes.items()
        with pytest.raises(InputError, match="is not finished"):
            mwedist.Index(tmp_path)
    monkeypatch.setattr(staging, "MAX_GROUP_BYTES", GROUP_BYTES)
    mwedist.index(job.corpus_directory, tmp_path, dedupe=True, jobs=1)
    assert read_mtimes(tmp_path, SHARD_GLOB) == shard_mtimes
    assert not list(tmp_path.rglob("*.tmp"))
    actual = mwedist.score(job.phrases_path, tmp_path, jobs=1)
    pd.testing.assert_frame_equal(actual, pd.read_parquet(job.expected_path))


@parametrize_signals
def test_score_killed_keeps_finished_batches_and_writes_no_partial_output(
    job, tmp_path, gate, start_command, monkeypatch, signal_number
):
    output_path = tmp_path / "out.parquet"
    arguments = "score", job.phrases_path, "--index", job.index_directory, "--out", output_path
    batch_mtimes = {}
    for batch_count in (1, 10, 25):
        gate.close("os.rename", BATCH_GLOB, permit_count=batch_count - len(batch_mtimes))
        process = start_command(*arguments, "--jobs", 2)
        wait_until_blocked(process, gate, tmp_path, BATCH_GLOB, batch_count)
        kill_command(process, signal_number)
        assert not output_path.exists()
        previous_mtimes, batch_mtimes = batch_mtimes, read_mtimes(tmp_path, BATCH_GLOB)
        assert len(batch_mtimes) == batch_count
        assert previous_mtimes.items() < batch_mtimes.items()
    monkeypatch.setattr(scorer, "MAX_BATCH_ROWS", BATCH_ROWS)
    mwedist.score(job.phrases_path, job.index_directory, out=output_path, jobs=1)
    assert output_path.read_bytes() == job.expected_path.read_bytes()
    assert list(tmp_path.iterdir()) == [output_path]


def test_cluster_losing_worker_mid_job_writes_identical_output(
    job, tmp_path, cluster, gate, start_command
):
    index_directory, output_path = tmp_path / "index", tmp_path / "out.parquet"
    # The command, the path at which a worker is killed, and the files that show progress.
    steps = [
        (("index", job.corpus_directory, "--dedupe"), "shards/*", f"index/{SHARD_GLOB}"),
        (("score", job.phrases_path, "--out", output_path), BATCH_GLOB, BATCH_GLOB),
    ]
    for arguments, blocked_glob, progress_glob in steps:
        gate.close("os.rename", blocked_glob, permit_count=2)
        process = start_command(
            *arguments, "--index", index_directory, "--scheduler", cluster.scheduler_address
        )
        wait_until_blocked(process, gate, tmp_path, progress_glob, 2)
        worker_pid = gate.list_blocked_pids()[0]
        assert worker_pid in [nanny.pid for nanny in cluster.workers.values()]
        os.kill(worker_pid, signal.SIGKILL)
        gate.open()
        assert_exit_status(process, 0)
    assert output_path.read_bytes() == job.expected_path.read_bytes()


def test_parse_on_cluster_equals_local_parse(build_index, locate_spacy_model, cluster):
    texts = [f"The clerk number {clerk_id} cut the red tape. " * 30 for clerk_id in range(100)]

    def parse_and_find_collocates(**worker_options):
        directory = build_index(texts).directory
        mwedist.parse(directory, locate_spacy_model("en_core_web_sm"), **worker_options)
        return mwedist.collocates("tape", directory)

    expected = parse_and_find_collocates(jobs=1)
    assert expected.frequency[0] == 3000
    assert parse_and_find_collocates(scheduler=cluster.scheduler_address).equals(expected)
