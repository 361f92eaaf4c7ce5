"""Every command, from the command line, Python and the page, against a baseline.

Arguments after the data directory select the rows whose labels contain one of them.
"""

import logging
import shutil
import statistics
import sys
from pathlib import Path

import mwedist
from benchmarks.cases import TEMPORARY_INDEX, Case, iter_cases
from benchmarks.corpora import CASE_DIRECTORY, Timer
from benchmarks.page import start_server
from benchmarks.timing import (
    measure_seconds,
    measure_warm_median,
    print_header,
    print_row,
    run_mwedist,
    run_process,
)

_TIME_BUDGET_SECONDS = 3
_MAX_RUNS = 9


def measure_median(timer: Timer) -> float:
    """Return the median seconds of as many runs as fit in the time budget."""
    seconds = [timer()]
    while sum(seconds) < _TIME_BUDGET_SECONDS and len(seconds) < _MAX_RUNS:
        seconds.append(timer())
    return statistics.median(seconds)


def benchmark_case(case: Case) -> None:
    """Time a case through each interface, and print its row."""
    options = dict(case.options)
    if case.command not in ("index", "parse", "count", "info", "examples"):
        file_name = "model.json" if case.command == "train" else "out.parquet"
        options["out"] = CASE_DIRECTORY / file_name
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]
    peak_gbs = []

    def reset_state() -> None:
        shutil.rmtree(TEMPORARY_INDEX, ignore_errors=True)
        case.reset_state()

    def time_command_line() -> float:
        reset_state()
        stats = run_mwedist(case.command, *case.arguments, *flags)
        peak_gbs.append(stats.peak_gb)
        return stats.seconds

    def time_python_call() -> float:
        reset_state()
        return measure_seconds(lambda: getattr(mwedist, case.command)(*case.arguments, **options))

    time_python_call()  # compiles the kernels and starts the JVM
    command_line, python, baseline = (
        _format_seconds(measure_median(timer))
        for timer in (time_command_line, time_python_call, case.time_baseline)
    )
    page = _format_seconds(_time_page(case)) if case.page_url else ""
    print_row(case.label, command_line, python, page, baseline, case.baseline_name, max(peak_gbs))


def _time_page(case: Case) -> float:
    with start_server(case.options["index"]) as (client, _):
        return measure_warm_median(lambda: client.get(case.page_url).raise_for_status())


def _format_seconds(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"


def main(data_directory: Path, label_filters: list[str]) -> None:
    """Print the table of commands."""
    logging.getLogger("mwedist").setLevel(logging.ERROR)
    print_header("Seconds", "Command line", "Python", "Page", "Peer or floor", "Which", "Peak GB")
    import_seconds = measure_median(
        lambda: run_process(sys.executable, "-c", "import pandas").seconds
    )
    help_seconds = measure_median(lambda: run_mwedist("--help").seconds)
    baseline = _format_seconds(import_seconds), "importing pandas"
    print_row("`--help`", _format_seconds(help_seconds), "", "", *baseline, "")
    for case in iter_cases(data_directory):
        if not label_filters or any(substring in case.label for substring in label_filters):
            benchmark_case(case)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
