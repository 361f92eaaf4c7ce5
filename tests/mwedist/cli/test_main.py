"""The command line: its imports, its output and its errors."""

import os
import pty
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import yaml
from rich.cells import cell_len
from typer.testing import CliRunner

from hitcount.errors import InputError, Message, Option
from mwedist.cli.commands import app
from mwedist.cli.main import _format_error

ALWAYS_UNNEEDED_MODULES = {
    *("distributed", "flask", "httpx", "matplotlib"),
    *("numba.np.linalg", "rich", "sklearn"),
}


@pytest.fixture(scope="module")
def index_directory(build_index):
    return build_index(["red tape", "tape is red", "[bold]red[/] \x1b[2J tape"]).directory


@pytest.fixture(scope="module")
def large_corpus_path(write_jsonl, random_texts):
    return write_jsonl(random_texts(3000, length=100, vocabulary=2000))


def invoke_in_process(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def run_in_terminal(arguments, **environment):
    """Run the command line with a pseudo-terminal as standard output, and return that output."""
    master_fd, slave_fd = pty.openpty()
    try:
        command = [sys.executable, "-m", "mwedist", *arguments]
        subprocess.run(command, stdout=slave_fd, check=True, env=os.environ | environment)
        return os.read(master_fd, 10_000).decode()
    finally:
        os.close(master_fd)
        os.close(slave_fd)


def set_file_size_limit(max_bytes):
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))


def assert_one_line_error(result, expected_text):
    assert result.returncode == 1
    assert result.stderr.startswith("error: ") and result.stderr.count("\n") == 1, result.stderr
    assert expected_text in result.stderr


def test_help_imports_neither_java_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "mwedist", "score", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--given-any" in result.stdout
    assert "jnius" not in result.stderr and "pandas" not in result.stderr


@pytest.mark.parametrize(
    ("command", "unneeded_modules"),
    [
        (["info"], {"joblib", "jnius", "numba", "scipy"}),
        (["examples", "red tape"], {"joblib", "scipy.linalg", "scipy.special"}),
        (["count", "red tape"], {"joblib", "scipy.stats"}),
        (["index", "a.txt"], {"scipy.linalg", "scipy.special"}),
    ],
)
def test_command_on_small_input_skips_unneeded_imports(
    run_cli, index_directory, working_directory, command, unneeded_modules
):
    (working_directory / "a.txt").write_text("red tape")
    is_build = command[0] == "index"
    # The first run compiles the numba kernels into their cache on disk.
    invoke_in_process(*command, "--index", "first" if is_build else index_directory)
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run_cli(
        *command, "--index", "second" if is_build else index_directory, env=environment
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "pandas" in imported_modules
    assert not imported_modules & (unneeded_modules | ALWAYS_UNNEEDED_MODULES)


def test_version_matches_citation_file():
    citation = yaml.safe_load((Path(__file__).parents[3] / "CITATION.cff").read_text("utf-8"))
    assert invoke_in_process("--version").stdout.split() == ["mwedist", citation["version"]]


def test_count_to_pipe_writes_only_tsv(run_cli, index_directory):
    result = run_cli("count", "red tape", "--index", index_directory)
    assert result.stdout.splitlines()[1].split("\t")[:5] == ["red tape", "2", "ok", "1", "3"]
    assert result.stderr == ""


def test_help_lists_every_command_in_a_section():
    help_text = invoke_in_process("--help").stdout
    assert "Prepare a corpus:" in help_text
    for command in app.registered_commands:
        assert f"\n  {command.callback.__name__} " in help_text


@pytest.mark.parametrize("width", [40, 80, 120])
def test_count_on_terminal_fits_width_with_useful_columns_first(index_directory, width):
    arguments = ["count", "red tape", "北京大学" * 12, "--index", index_directory]
    lines = run_in_terminal(arguments, COLUMNS=str(width), TERM="dumb").splitlines()
    assert len(lines) == 3 and max(map(cell_len, lines)) <= width
    assert lines[0].split()[:2] == ["phrase", "med_smoothed"]


def test_count_on_terminal_interprets_no_markup_or_escape_sequence(index_directory):
    arguments = ["count", "[bold]red[/] \x1b[2J", "--index", index_directory]
    output = run_in_terminal(arguments, COLUMNS="160")
    assert "[bold]red[/]" in output and "\x1b[2J" not in output


def test_main_with_invalid_input_prints_one_line(run_cli, index_directory, tmp_path):
    (tmp_path / "empty.txt").touch()
    result = run_cli("index", tmp_path / "missing", "--index", tmp_path / "a")
    assert_one_line_error(result, "no such file")
    assert not (tmp_path / "a").exists()
    result = run_cli("index", tmp_path / "empty.txt", "--index", tmp_path / "b")
    assert_one_line_error(result, "no text")
    assert_one_line_error(run_cli("info", "--index", tmp_path), "is not an index")
    result = run_cli("score", tmp_path / "missing.txt", "--index", index_directory)
    assert_one_line_error(result, "no such file")


@pytest.mark.parametrize(
    ("command", "hint", "expected"),
    [
        ("run", Option("text_field"), "Use --text-field. In a config, each option is a key."),
        ("index", Option("text_field"), "Use --text-field."),
        ("run", Option("jobs"), "Use --jobs."),
        ("run", "the file --split", "Use the file --split."),
    ],
)
def test_format_error_mentions_config_only_for_config_option(monkeypatch, command, hint, expected):
    monkeypatch.setattr(sys, "argv", ["mwedist", command])
    assert _format_error(InputError(Message("Use ", hint, "."))) == expected


@pytest.mark.parametrize("max_bytes", [2_000, 150_000, 400_000])
def test_index_on_full_disk_prints_one_line_and_resumes(
    run_cli, large_corpus_path, tmp_path, max_bytes
):
    arguments = "index", large_corpus_path, "--index", tmp_path
    result = run_cli(*arguments, preexec_fn=partial(set_file_size_limit, max_bytes))
    assert_one_line_error(result, "File too large")
    assert "documents: 3,000" in invoke_in_process(*arguments).stdout


def test_score_on_full_disk_keeps_earlier_output(run_cli, index_directory, tmp_path):
    list_path, output_path = tmp_path / "list.txt", tmp_path / "out.csv"
    list_path.write_text("red tape\n" * 1000)
    output_path.write_text("earlier")
    arguments = "score", list_path, "--index", index_directory, "--out", output_path
    result = run_cli(*arguments, preexec_fn=partial(set_file_size_limit, 9000))
    assert_one_line_error(result, "File too large")
    assert output_path.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2
