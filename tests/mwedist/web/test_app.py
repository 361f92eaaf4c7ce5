import html
import io
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

import mwedist
from mwedist.web import state


def poll_url(client, url):
    """Return the first response that is not a progress page."""
    while (response := client.get(url)).status_code == 202:
        pass
    return response


def download_table(client, url):
    return pd.read_parquet(io.BytesIO(poll_url(client, url).data))


def find_link(page, link_text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{link_text}<', page)[1])


def download_linked_lines(client, url, link_text):
    """Return the concordance lines of the link with `link_text` on the page at `url`."""
    lines_url = find_link(client.get(url).text, link_text)
    return download_table(client, lines_url.replace("/lines", "/download/lines.parquet"))


@pytest.mark.parametrize(
    "url",
    [
        "counts?q=-red+*&where=year<2021",
        "scores?q=red+tape's",
        "scores?q=phrase",
        "scores?q=phrase,+%22red%22;+tap%C3%A9",
        "scores?q=$(touch+a)+`touch+b`+'+>c+%25s+%5Cn+!!",
        "chart?q=red+tape&by=year",
        "variants?q=red+tape",
        "collocates?q=tape",
        "lines?q=red+tape&sort=left&given=w1",
        "expressions?kind=phrase&q=tape&where=year<=2021",
    ],
)
def test_view_shell_command_reproduces_download_and_changes_no_file(client, tmp_path, url):
    page = poll_url(client, f"/{url}").text
    command = html.unescape(re.search(r"Command</summary><code>(.*?)</code>", page)[1])
    shell_directory = tmp_path / "shell"
    shell_directory.mkdir()
    (shell_directory / "phrases.txt").write_text("mine")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "TMPDIR": str(shell_directory),
    }
    output = subprocess.check_output(["bash", "-ec", command], env=environment, cwd=shell_directory)
    assert output == poll_url(client, "/download/" + url.replace("?", ".tsv?")).data
    assert output.count(b"\n") > 1
    contents = {path.name: path.read_text() for path in shell_directory.iterdir()}
    assert contents == {"phrases.txt": "mine"}


def test_count_link_returns_that_many_lines(client):
    assert len(download_linked_lines(client, "/?q=red+tape", "81")) == 81
    assert len(download_linked_lines(client, "/chart?q=red+tape&by=year", "20")) == 20
    variant_lines = download_linked_lines(client, "/variants?q=red+tape", "1")
    assert list(variant_lines.match) == ["red sticky tape"]
    collocates = download_table(client, "/download/collocates.parquet?q=tape")
    frequency = collocates.set_index("collocate").frequency["red"]
    assert len(download_linked_lines(client, "/collocates?q=tape", frequency)) == frequency


def test_lines_view_parsed_index_links_matches_to_documents(
    create_client, build_index, write_treebank
):
    sentences = [
        "He//PRON/2/nsubj pulled/pull/VERB/0/root long//ADJ/4/amod strings/string/NOUN/2/obj today//NOUN/2/obl",
        "strings/string/NOUN/3/nsubj:pass were/be/AUX/3/aux:pass pulled/pull/VERB/0/root",
    ]
    client = create_client(build_index(write_treebank(sentences)).directory)
    lines_url = "/download/lines.parquet?q=pull&collocate=string&relation=object"
    lines = download_table(client, lines_url)[["left", "match", "right"]]
    assert lines.to_numpy().tolist() == [["He ", "pulled long strings", " today "]]
    page = client.get("/lines?q=pull+strings&variant=strings+were+pulled").text
    document_url = html.unescape(re.search(r'href="(/document[^"#]*)', page)[1])
    assert "<mark id=here>strings were pulled</mark>" in client.get(document_url).text


def test_document_view_long_document_is_paginated(create_client, build_index):
    client = create_client(build_index(["first " + "word " * 8000 + "red tape last"]).directory)
    page = client.get("/document?q=red+tape&number=0&position=8002").text
    assert "<mark id=here>red tape</mark> last" in page and "first word" not in page
    assert "first word" in client.get(find_link(page, "← Earlier")).text


@pytest.mark.parametrize(
    "url",
    [
        "/info",
        "/?q=absent+words",
        "/?q=red+*",
        "/?q=red+tape&exact=1",
        "/scores?q=tape",
        "/scores?q=red+*",
        "/scores?q=absent+words",
        "/chart?q=absent",
        "/variants?q=absent+words",
        "/collocates?q=absent",
        "/lines?q=red+tape&sort=quality",
        "/lines?q=tape&collocate=red&relation=window&limit=5",
        "/expressions?order=-frequency&show=undecided&page=2",
        "/expressions?q=absent&part=1",
    ],
)
def test_view_with_optional_values_renders_without_undefined_names(client, url):
    assert poll_url(client, url).status_code == 200


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("/?q=red&where=yaer=1", 'Did you mean "year"?'),
        ("/?q=%2B%2B", "phrase with words"),
        ("/?q=" + "red+" * 300, "the limit is 200"),
        ("/lines?q=red&sort=up", "Unknown sort"),
        ("/lines?q=red&page=x", '"page" must be an integer, got "x"'),
        ("/lines?q=red&limit=0", "download them"),
        ("/document?q=red&number=999", "no document 999"),
        ("/expressions?kind=poem", "Unknown kind"),
        ("/expressions?order=nothing", '"order" must name a column'),
        ("/expressions?show=nothing", '"show" must be one of'),
        ("/scored?list=../../etc/passwd", "no longer here"),
    ],
)
def test_view_invalid_parameter_renders_error_page(client, url, message):
    response = poll_url(client, url)
    assert response.status_code == 400
    assert message in html.unescape(response.text) and 'role="search"' in response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Referer": "http://localhost.example.org/"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_request_with_foreign_host_or_origin_is_forbidden(client, tmp_path, headers):
    assert client.get("/?q=red", headers=headers).status_code == 403
    form = {"phrase": "a b", "verdict": "keep"}
    assert client.post("/decisions", data=form, headers=headers).status_code == 403
    assert not (tmp_path / "decisions.csv").exists()


def test_decisions_file_keeps_extra_columns_and_is_valid_for_mark_and_train(
    client, index_directory, tmp_path
):
    def submit_decision(phrase, verdict):
        response = client.post("/decisions?part=1", data={"phrase": phrase, "verdict": verdict})
        assert response.status_code == 204

    path = tmp_path / "decisions.csv"
    path.write_text("Phrase;Label;selected;note\nred tape;0;0;ask Ann\n")
    for phrase in ("red tape", "ice cream", "=café au lait", "NA 1", "w0 w9"):
        submit_decision(phrase, "keep")
    for rank in range(9):
        submit_decision(f"w{rank} w{rank + 1}", "reject")
    submit_decision("w0 w9", "undo")
    table = mwedist.read_table(path).set_index("phrase")
    assert len(table) == 13
    assert table.note["red tape"] == "ask Ann"
    assert table.label["=café au lait"] == "1"
    assert mwedist.mark("red tape w0 w1", path).text[0] == "red_tape w0 w1"
    assert mwedist.train(path, index=index_directory).attrs["model"]
    accepted_rows = download_table(client, "/download/expressions.parquet?show=kept")
    assert sorted(accepted_rows.phrase) == ["ice cream", "red tape"]


def test_upload_with_unsafe_file_name_is_scored(client):
    def upload_table(**fields):
        file = io.BytesIO("idiom;x\nred tape;é\n".encode()), "../../a b.CSV"
        return client.post("/scored", data={"file": file, **fields}).location

    assert 'no "phrase" column' in html.unescape(poll_url(client, upload_table()).text)
    url = upload_table(column="idiom")
    assert ">81</a>" in poll_url(client, url).text
    table = download_table(client, url.replace("/scored", "/download/scored.parquet"))
    assert list(table.x) == ["é"]


def test_slow_job_shows_progress_without_blocking_and_is_cached(
    create_client, index_directory, monkeypatch
):
    release_event, calls = threading.Event(), []

    def discover(index):
        calls.append(release_event.wait(60))
        return mwedist.discover(index)

    monkeypatch.setattr(state, "discover", discover)
    monkeypatch.setattr(state, "_RESULT_TIMEOUT_SECONDS", 0.05)
    # No other test requests this subcorpus, so its expressions are not cached yet.
    client, url = create_client(index_directory), "/expressions?where=year=2020"
    assert "<progress" in client.get(url).text
    assert client.get("/?q=red+tape").status_code == 200
    release_event.set()
    assert ">red tape</a>" in poll_url(client, url).text
    assert ">red tape</a>" in poll_url(create_client(index_directory), url).text
    assert calls == [True]


def test_info_view_metadata_command_runs_and_index_is_reopened(
    create_client, run_cli, working_directory
):
    (working_directory / "corpus").mkdir()
    for name in "ab":
        (working_directory / f"corpus/{name}.txt").write_text(f"red tape {name}")
    mwedist.index("corpus", "index")
    client = create_client(working_directory / "index")
    page = html.unescape(client.get("/").text)
    assert "mwedist parse --index" in page
    (working_directory / "TABLE.csv").write_text("file,party\na.txt,left\nb.txt,right\n")
    arguments = re.search(r"<code>mwedist (index .*?)</code>", page)[1].split()
    assert run_cli(*arguments).returncode == 0
    chart = download_table(client, "/download/chart.parquet?q=red+tape")
    assert list(chart.party) == ["left", "right"]
