"""The HTML report of an experiment."""

import os
import re
import shutil
import subprocess

import pytest

from hitcount.errors import InputError


def test_write_reports_puts_chart_before_collapsed_tables(experiment):
    experiment.run(headline=experiment.headline)
    page = (experiment.report_directory.parent / "report.html").read_text("utf-8")
    summary, tables = page.split("<details>")
    assert "$5 &lt;b&gt;, AP: mwedist" in summary and "baseline 0.33, published 0.70." in summary
    assert "<table>" in tables and "<table>" not in summary
    assert "$5 &lt;b&gt;" in (experiment.report_directory / "summary.svg").read_text("utf-8")
    with pytest.raises(InputError, match="the headline names") as raised:
        experiment.run(headline=experiment.headline | {"best": "typo"})
    assert raised.value.value == "typo"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_write_reports_html_in_corpus_is_text_in_browser(experiment, working_directory):
    experiment.run(headline=experiment.headline | {"task": experiment.HTML_IN_CORPUS})
    command = [
        "chromium",
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={working_directory / 'profile'}",
        "--dump-dom",
        (experiment.report_directory / "report.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, timeout=100).stdout
    assert "<title>mwedist experiments</title>" in page and "A &lt;test&gt;" in page
    assert "&lt;img src=x" in page
    assert len(re.findall(r"^<img", page, re.M)) == page.count('src="data:image/svg+xml') == 2
