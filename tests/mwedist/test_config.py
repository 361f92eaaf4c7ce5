"""Reading and validating YAML configs."""

import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.config import RunConfig

EXPERIMENT = "experiment:\n  kind: a\n  title: a\n  inputs: {}\n"


@pytest.mark.parametrize(
    ("content", "expected_pattern"),
    [
        ("corpus:\n  spilt: line", 'corpus: unknown key "spilt". Did you mean "split"'),
        ("corpus:\n  dedupe: maybe", r"corpus\.dedupe: .*boolean"),
        ("split: line", 'unknown key "split". Indent it under "corpus:"'),
        ("corpus:\n  dedup:", 'Did you mean "dedupe"'),
        (
            "experiment:\n  options: {grup: a}\n  kind: a\n  title: a\n  inputs: {}",
            'Did you mean "group"',
        ),
        ("score:\n  given: a\n  Given: b", 'line 3: .*"given" is given twice'),
        ("score:\n  given: café", r"line 2: not valid text.* Save it as UTF-8\.$"),
        (f"{EXPERIMENT}  options: {{one_in: [4, 0]}}", r"one_in\.1: .*greater than 0"),
        (f"{EXPERIMENT}  options: {{one_in: []}}", "one_in: .*at least 1 item"),
        (f"{EXPERIMENT}  seed: -1", "seed: .*greater than or equal to 0"),
        ("corpus: [", "line 1: not valid YAML"),
        ("", "expected lines of the form"),
    ],
)
def test_run_with_invalid_config_reports_location_and_cause(
    working_directory, content, expected_pattern
):
    (working_directory / "a.yaml").write_text(content, "windows-1252")
    with pytest.raises(InputError, match=expected_pattern):
        mwedist.run("a.yaml")


def test_from_yaml_with_no_break_space_indentation_keeps_values(working_directory):
    config = "corpus: \n  split: line\n  sources:\n    - my corpus\n".replace(" ", "\xa0")
    (working_directory / "a.yaml").write_text(config, "utf-8")
    corpus = RunConfig.from_yaml(working_directory / "a.yaml").corpus
    assert (corpus.split, corpus.sources) == ("line", ["my\xa0corpus"])
