"""Time and memory measurements, targets, and Markdown tables of results."""

import contextlib
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import joblib
import psutil

CORE_COUNT = joblib.cpu_count()
WORK_DIRECTORY = Path("build/bench")


@dataclass(frozen=True)
class ProcessStats:
    """The wall time and peak memory of one command."""

    seconds: float
    peak_gb: float  # of the largest single process, excluding mapped files


class Target(NamedTuple):
    """A measured value and the bound that it should meet."""

    description: str
    measured: float
    minimum: float = 0
    maximum: float = math.inf


def time_call[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    """Return the seconds that one call of `function` takes, and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the seconds that one call of `function` takes."""
    return time_call(function)[0]


def measure_warm_median(function: Callable[[], object], run_count: int = 7) -> float:
    """Return the median seconds of `run_count` calls, after one warm-up call."""
    function()
    return median(measure_seconds(function) for _ in range(run_count))


def run_process(*arguments: object) -> ProcessStats:
    """Run a command and return its statistics. Exit with its stderr if it fails."""
    start, peak_bytes = time.perf_counter(), 0
    command = list(map(str, arguments))
    stderr = tempfile.TemporaryFile()  # noqa: SIM115
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            process_tree = [process, *process.children(recursive=True)]
            # Mapped index files count as resident, but the kernel can evict them at any time.
            usages = (member.memory_info() for member in process_tree)
            private_sizes = (usage.rss - getattr(usage, "shared", 0) for usage in usages)
            peak_bytes = max(peak_bytes, *private_sizes)
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.05)
    if process.returncode:
        stderr.seek(0)
        sys.exit(f"failed: {' '.join(command)}\n{stderr.read().decode()}")
    return ProcessStats(time.perf_counter() - start, peak_bytes / 1e9)


def run_mwedist(*arguments: object) -> ProcessStats:
    """Run a mwedist command in a new process."""
    return run_process(sys.executable, "-m", "mwedist", *arguments)


def get_directory_size(directory: Path) -> int:
    """Return the total bytes of the files under `directory`."""
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    texts = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*column_names: str) -> None:
    """Start a Markdown table whose columns after the first are right-aligned."""
    print()
    print_row(*column_names)
    print("|---" + "|--:" * (len(column_names) - 1) + "|")


def print_speedup(title: str, our_seconds: float, peer_seconds: float) -> None:
    """Print a row with both times, and the peer's over ours."""
    print_row(title, our_seconds, peer_seconds, peer_seconds / our_seconds)


def print_targets(targets: list[Target]) -> None:
    """Print a table that says whether each target is met."""
    print_header(f"On {CORE_COUNT} cores", "Measured", "Target", "")
    for target in targets:
        bound = f"{target.minimum} or more" if target.minimum else f"{target.maximum} or less"
        is_met = target.minimum <= target.measured <= target.maximum
        print_row(target.description, target.measured, bound, "met" if is_met else "MISSED")
