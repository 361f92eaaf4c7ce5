"""The JVM's class data archive."""

import os
import sys
from pathlib import Path

import pytest

from hitcount.storage.jvm import prepare_class_data_options

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")


@pytest.fixture(scope="module")
def index_directory(build_index):
    return build_index(["red tape", "tape is red"]).directory


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "mwedist" / "java"


def test_count_with_missing_valid_or_corrupt_archive_gives_same_counts(
    run_cli, index_directory, cache_directory
):
    def run_count(**variables):
        environment = os.environ | variables
        result = run_cli("count", "red tape", "--index", index_directory, env=environment)
        assert result.stdout.splitlines()[1].startswith("red tape\t2\tok\t1\t2\t"), result.stderr
        return result.stderr

    assert run_cli("count", "red tape", "--index", "mistyped").returncode == 1
    assert not list(cache_directory.iterdir())
    assert run_count() == ""
    assert not list(cache_directory.glob("*.jsa"))
    run_count(JAVA_TOOL_OPTIONS="-Xshare:on")  # with this option, Java requires a valid archive
    [archive_path] = cache_directory.glob("*.jsa")
    with archive_path.open("r+b") as file:
        file.seek(1_000_000)
        file.write(b"\xff" * 1_000_000)
    assert run_count() == ""


def test_prepare_class_data_options_failed_dump_is_not_retried(cache_directory, tmp_path):
    failing_java, call_log = tmp_path / "java", tmp_path / "calls"
    failing_java.write_text(f"#!/bin/sh\necho >> '{call_log}'\nexit 1\n")
    failing_java.chmod(0o755)
    [class_list_option] = prepare_class_data_options(failing_java, failing_java, [])
    temp_path = Path(class_list_option.partition("=")[2])
    class_list_name = temp_path.name[1:].rsplit(".", 2)[0]  # from ".NAME.RANDOM.tmp"
    (cache_directory / class_list_name).touch()
    first_options = prepare_class_data_options(failing_java, failing_java, [])
    assert prepare_class_data_options(failing_java, failing_java, []) == first_options
    assert call_log.read_text() == "\n"


def test_prepare_class_data_options_unusable_cache_directory_returns_no_options(cache_directory):
    cache_directory.parent.write_text("a file, not a directory")
    assert prepare_class_data_options(Path(sys.executable), Path(sys.executable), []) == []
