"""The examples in the README and the manual run, and print what the docs show."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mwedist
from mwedist.config import RunConfig

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def read_shell_examples(*pages):
    return "".join(block for page in pages for block in read_code_blocks(page, "sh"))


def run_shell(script):
    """Run `script` in the working directory, with the checkout's Makefile and environment."""
    make_function = f'make() {{ command make -f "{ROOT}/Makefile" -o install "$@"; }}\n'
    Path(".venv").symlink_to(sys.prefix)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["bash", "-e", "-c", make_function + script]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def demo_run(tmp_path_factory, run_cli):
    """A directory in which the demo's config has been run, and what that printed."""
    directory = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "configs", directory / "configs")
    return directory, run_cli("run", "configs/demo.yaml", cwd=directory).stdout


@pytest.fixture
def demo_project(demo_run, working_directory):
    """A working directory with the configs and a copy of the demo's index."""
    shutil.copytree(demo_run[0], working_directory, dirs_exist_ok=True)


def test_python_example_gives_documented_counts(working_directory):
    (example,) = read_code_blocks("docs/commands.md", "python")
    namespace = {}
    exec(example, namespace)
    assert list(namespace["scores"].df_words) == [3, 2]


def test_readme_make_commands_write_scores(working_directory):
    shutil.copytree(ROOT / "configs", "configs")
    Path("my-corpus").mkdir()
    Path("my-corpus/one.txt").write_text("red tape")
    Path("my-corpus/two.txt").write_text("tape is red")
    Path("phrases.txt").write_text("red tape")
    run_shell(read_code_blocks("README.md", "sh")[0])
    scores = pd.read_parquet(next(working_directory.glob("build/scores/*/*.parquet")))
    assert list(scores.med) == [1]


def test_corpus_and_list_examples_print_counts_and_scores(
    working_directory, write_jsonl, random_texts, locate_spacy_model
):
    Path("corpus").mkdir()
    Path("more").mkdir()
    contexts = zip(random_texts(200), random_texts(200, seed=1), strict=True)
    write_jsonl([f"{left} red tape {right}" for left, right in contexts], Path("corpus/a.jsonl"))
    Path("more/b.jsonl.gz").write_bytes(gzip.compress(b'{"text": "a red car"}'))
    rows = [f"w{rank} w{rank % 3},{rank % 2}\n" for rank in range(20)]
    Path("candidates.csv").write_text("phrase,label\n" + "".join(rows))
    script = read_shell_examples("docs/corpus.md", "docs/lists.md")
    output = run_shell(script.replace("en_core_web_sm", locate_spacy_model("en_core_web_sm")))
    assert "documents: 201" in output and "red tape\t2\tok\t200\t200\t" in output
    assert output.splitlines()[-21].endswith("\tscore")


def test_word_and_subcorpus_examples_print_documented_rows(demo_project, locate_spacy_model):
    script = "make index\n" + read_shell_examples("docs/subcorpora.md", "docs/words.md")
    output = run_shell(script.replace("en_core_web_sm", locate_spacy_model("en_core_web_sm")))
    for expected in (
        "party: Democratic",
        "health care\tRepublican",
        "object\tplace",
        "make up our minds\t3",
    ):
        assert expected in output


def test_marking_examples_print_documented_text(working_directory, locate_spacy_model, demo_index):
    script = read_shell_examples("docs/marking.md")
    output = run_shell(script.replace("en_core_web_sm", locate_spacy_model("en_core_web_sm")))
    assert output.startswith(read_code_blocks("docs/marking.md", "text")[0])
    assert "\tLVC.full\t" in output
    texts = [
        text
        for shard in demo_index.shards
        for text in shard.get_document_texts(np.arange(shard.document_count)).to_pylist()
    ]
    for example in read_code_blocks("docs/marking.md", "python"):
        exec(example, {"texts": texts})


@pytest.mark.parametrize("page", ["docs/configs.md", "docs/experiments.md", "docs/scale.md"])
def test_yaml_examples_are_valid_configs(tmp_path, page):
    for example in read_code_blocks(page, "yaml"):
        (tmp_path / "a.yaml").write_text(example)
        assert RunConfig.from_yaml(tmp_path / "a.yaml") != RunConfig()


def test_readme_demo_output_matches_actual_output(demo_run):
    actual = [line.split() for line in demo_run[1].splitlines()]
    readme_lines = read_code_blocks("README.md", "text")[0].splitlines()
    expected = [line.split() for line in readme_lines if line != "..."]
    assert len(expected) > 5
    assert [line for line in expected if line not in actual] == []


def test_documented_top_expressions_match_discover(demo_index):
    (expected,) = read_code_blocks("docs/expressions.md", "text")
    assert expected.strip() == ", ".join(mwedist.discover(demo_index, kind="phrase", top=10).phrase)
    names = ", ".join(mwedist.discover(demo_index, kind="name", top=10).phrase)
    assert names in (ROOT / "docs/expressions.md").read_text("utf-8")


def test_expression_and_term_examples_print_documented_rows(demo_project):
    output = run_shell(read_shell_examples("docs/expressions.md", "docs/terms.md"))
    assert "Soviet Union\t2\tok" in output
    assert len(output.split("phrase\twords")[-1].splitlines()) == 21
    assert "income tax" in set(pd.read_csv("tax.csv").phrase)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_relative_links_resolve_to_file_and_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors
