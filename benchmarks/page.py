"""The page of `explore`, against the Python calls behind it and against new processes."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil

import mwedist
from benchmarks.timing import (
    WORK_DIRECTORY,
    measure_seconds,
    measure_warm_median,
    print_header,
    print_row,
    run_mwedist,
)
from benchmarks.workloads import sample_corpus_phrases
from hitcount.index import Index

PHRASES = ("red tape", "in fact", "of the")
CLIENT_COUNT = 8
LOAD_SECONDS = 60


def benchmark_views(client: httpx.Client, index: Index) -> None:
    """Print the latency of each view, one request at a time."""
    print_header(
        "Milliseconds", "Page", "Python", "Commands", "Page over Python", "Commands over page"
    )
    for phrase in PHRASES:
        count = "count", phrase
        views = {
            "the page": ("/", [count, ("examples", phrase, "--limit=1000", "--width=12")]),
            "its variants": ("/variants", [("variants", phrase, "--top=100")]),
            "its chart": ("/chart", [(*count, "--by=file")]),
        }
        for name, (path, commands) in views.items():
            calls = [_make_python_call(index, *command) for command in commands]
            get_view = partial(client.get, path, params={"q": phrase, "by": "file"})
            _print_latencies(
                f'"{phrase}", {name}',
                measure_warm_median(lambda get_view=get_view: get_view().raise_for_status(), 5),
                measure_warm_median(lambda calls=calls: [call() for call in calls], 5),
                # Of two commands, only the slower counts.
                max(
                    run_mwedist(*command, "--index", index.directory).seconds
                    for command in commands
                ),
            )


def benchmark_scores(client: httpx.Client, index: Index) -> None:
    """Print the latency of the view that computes `--contexts`."""
    list_path = WORK_DIRECTORY / "phrase.txt"
    for phrase in PHRASES:
        list_path.write_text(phrase)
        _print_latencies(
            f'"{phrase}", its scores',
            measure_warm_median(partial(client.get, "/scores", params={"q": phrase}), 3),
            measure_warm_median(partial(mwedist.score, [phrase], index, contexts=True), 3),
            run_mwedist("score", list_path, "--contexts", "--index", index.directory).seconds,
        )


def _print_latencies(title: str, page: float, python: float, command_line: float) -> None:
    milliseconds = (round(1000 * seconds) for seconds in (page, python, command_line))
    print_row(title, *milliseconds, page / python, command_line / page)


def _make_python_call(index: Index, command: str, phrase: str, *flags: str) -> partial:
    pairs = (flag.removeprefix("--").split("=") for flag in flags)
    options = {name: int(value) if value.isdigit() else value for name, value in pairs}
    return partial(getattr(mwedist, command), phrase, index, **options)


def benchmark_concurrent_clients(
    client: httpx.Client, index: Index, server: psutil.Process
) -> None:
    """Print how many responses are correct under load, and the server's memory over time."""
    phrases = sample_corpus_phrases(index, 2000, seed=1)
    expected = mwedist.count(phrases, index)["frequency"].tolist()
    deadline = time.monotonic() + LOAD_SECONDS

    def run_client(client_id: int) -> list[bool]:
        is_correct = []
        while time.monotonic() < deadline:
            row = (client_id + CLIENT_COUNT * len(is_correct)) % len(phrases)
            html = client.get("/", params={"q": phrases[row], "exact": 1}).text
            match = re.search(r'class="value">\s*(?:<a [^>]*>)?([\d,]+)', html)
            is_correct.append(bool(match) and match[1] == f"{expected[row]:,}")
        return is_correct

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        client_results = pool.map(run_client, range(CLIENT_COUNT))
        megabytes = []
        while time.monotonic() < deadline:
            time.sleep(LOAD_SECONDS / 6)
            usage = server.memory_info()
            megabytes.append(round((usage.rss - usage.shared) / 1e6))
        is_correct = [result for results in client_results for result in results]
    print(
        f"\n{CLIENT_COUNT} clients: {sum(is_correct):,} right of {len(is_correct):,}. "
        f"MB, over time: {megabytes}"
    )


def benchmark_slow_request(client: httpx.Client) -> None:
    """Print how much a slow request delays fast ones."""
    get_page = partial(client.get, "/", params={"q": PHRASES[0]})
    idle_seconds = measure_warm_median(get_page)
    with ThreadPoolExecutor(1) as pool:
        slow_request = pool.submit(measure_seconds, partial(client.get, "/variants?q=of+the"))
        latencies = []
        while not slow_request.done():
            latencies.append(measure_seconds(get_page))
    print(
        f"A page takes {idle_seconds:.3f} s alone. Beside a request of "
        f"{slow_request.result():.1f} s it takes {statistics.median(latencies):.3f} s, "
        f"and at most {max(latencies):.3f}."
    )


@contextmanager
def start_server(index_directory: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """Run `explore` on a free port, and yield a client and the server's process."""
    command = sys.executable, "-m", "mwedist", "explore", "--port=0", "--no-browser"
    with subprocess.Popen(
        [*command, "--index", index_directory], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            client = httpx.Client(base_url=url, timeout=600, trust_env=False)
            yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def main(data_directory: Path) -> None:
    """Serve the English corpus, and run every benchmark of the page."""
    index_directory = WORK_DIRECTORY / "mwedist"
    run_mwedist("index", data_directory / "corpora/en", "--index", index_directory)
    with start_server(index_directory) as (client, server):
        index = Index(index_directory)
        benchmark_views(client, index)
        benchmark_scores(client, index)
        benchmark_concurrent_clients(client, index, server)
        benchmark_slow_request(client)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
