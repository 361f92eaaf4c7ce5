"""The shell commands that error messages suggest overwrite nothing, and quote file names."""

import re
import subprocess
from pathlib import Path

import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.shell import format_for_shell


def run_bash(script):
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("suffix", [".pdf", ".doc", ".docx"])
def test_conversion_command_keeps_existing_text_file(working_directory, suffix):
    Path(f"a{suffix}").write_text("content")
    with pytest.raises(InputError) as raised:
        mwedist.index(Path(f"a{suffix}"), "index")
    command = re.search(r"as with: (.*)\.$", format_for_shell(raised.value.message))[1]
    stubs = "".join(
        f"{name}() {{ printf text; }}; " for name in ("pdftotext", "antiword", "pandoc")
    )
    assert run_bash(stubs + command).returncode == 0
    assert Path("FILE.txt").read_text() == "text"
    Path("FILE.txt").write_text("mine")
    assert run_bash(stubs + command).returncode != 0
    assert Path("FILE.txt").read_text() == "mine"


def test_index_copy_command_keeps_existing_directory(working_directory, released_directory):
    (released_directory / "index").chmod(0o555)
    with pytest.raises(InputError) as raised:
        mwedist.info(released_directory / "index")
    script = "mwedist() { test -f COPY/manifest.json; }; " + str(raised.value).split("Run: ")[1]
    assert run_bash(script).returncode == 0
    Path("COPY/manifest.json").write_text("mine")
    assert run_bash(script).returncode != 0
    assert Path("COPY/manifest.json").read_text() == "mine"


def test_exclude_hint_quotes_file_name(working_directory):
    file_name = "$(touch a) list.txt"
    Path(file_name).write_text("red tape")
    Path("corpus.txt").write_text("more red tape")
    mwedist.index(working_directory, "index", jobs=1)
    with pytest.raises(InputError) as raised:
        mwedist.score(Path(file_name), "index")
    argument = re.search(r"--exclude (.*)\.$", format_for_shell(raised.value.message))[1]
    assert run_bash(f"printf %s {argument}").stdout == file_name
