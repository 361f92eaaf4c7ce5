"""End-to-end tests of the server, the templates and the scripts in Chromium."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import mwedist

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=alert(1)>"


@contextmanager
def run_server(cache_directory, *options):
    """Run `mwedist explore` on a free port, yield its URL, and check that Ctrl-C stops it."""
    command = [sys.executable, "-m", "mwedist", "explore", "--port", "0", "--no-browser", *options]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache_directory)}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
            try:
                assert "Traceback" not in server.communicate(timeout=30)[1]
            finally:
                server.kill()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=90_000)  # the first request may compile kernels
    with sync_playwright() as playwright:
        executable_path = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A page that fails the test on a script error, a dialog or a request to another host."""
    new_page, failures = browser.new_page(), []

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1", "file:")):
            failures.append(request)

    new_page.on("pageerror", failures.append)
    new_page.on("dialog", failures.append)
    new_page.on("request", check_request)
    yield new_page
    new_page.close()
    assert failures == []


@pytest.fixture(scope="module")
def server_url(index_directory, tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("cache"), "--index", index_directory) as url:
        yield url


def test_search_navigates_to_lines_subcorpus_and_escaped_document(page, server_url):
    page.goto(server_url)
    expect(page.get_by_role("searchbox")).to_be_focused()  # autofocus follows the load event
    page.keyboard.type("red tape\n")
    for expected_text in ("Idiomaticity", "red sticky tape", "Frequency by year"):
        expect(page.locator("main")).to_contain_text(expected_text)
    page.get_by_role("link", name="81").first.click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".lines li")).to_have_count(31)
    page.get_by_label("Subcorpus").fill("year=2022")
    page.keyboard.press("Enter")
    expect(page.locator(".lines li")).to_have_count(1)
    page.locator(".lines a").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("article")).to_contain_text(f"{MARKUP} red tape </script>")
    assert page.locator("img").count() == 0
    assert page.locator("#here").inner_text() == "red  tape"


def test_search_single_word_in_narrow_viewport_shows_sections_without_overflow(page, server_url):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{server_url}?q=tape")
    expect(page.locator(".sketch")).to_contain_text("red")
    expect(page.locator(".holding")).to_contain_text("red tape")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_keyboard_decisions_on_pasted_list_persist_after_restart(page, index_directory, tmp_path):
    decisions_path = tmp_path / "decisions.csv"
    options = "--index", index_directory, "--decisions", decisions_path
    with run_server(tmp_path / "cache", *options) as url:
        page.goto(f"{url}scored")
        page.get_by_label("Paste phrases").fill(f"red tape\nw1 w2\n{MARKUP}\nice cream")
        page.get_by_label("Also judge").uncheck()
        page.get_by_role("button", name="Score").click()
        expect(page.locator("tr:focus")).to_contain_text("red tape")
        page.keyboard.type("ynykuj")
        page.locator("tr:focus").get_by_role("button", name="Keep").click()
        expect(page.locator("[data-verdict=keep]")).to_have_count(2)
        expect(page.locator("[data-verdict=keep]").last).to_contain_text("ice cream")
        relative_url = page.url.removeprefix(url)
    labels = pd.read_csv(decisions_path).set_index("phrase").label.to_dict()
    assert labels == {"red tape": 1, "w1 w2": 0, "ice cream": 1}
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_contain_text("was not saved")
    with run_server(tmp_path / "cache", *options) as url:
        page.goto(url + relative_url)
        expect(page.locator("[data-verdict=reject]")).to_contain_text("w1 w2")


def test_html_output_sort_moves_examples_with_their_rows(page, index_directory, tmp_path):
    path = tmp_path / "a.html"
    mwedist.score(["red tape", MARKUP, "ice cream", "no such"], index_directory, out=path)
    page.goto(path.as_uri())
    page.get_by_role("button", name="frequency").click()
    phrases = page.locator("tbody tr:first-child td:first-child").all_inner_texts()
    assert phrases == ["ice cream", "red tape", MARKUP, "no such"]
    assert page.locator("tbody").first.locator("b").all_inner_texts() == ["ice cream"] * 3
    assert page.locator("img").count() == 0
    assert mwedist.Index(index_directory).fingerprint in page.inner_text("footer")
