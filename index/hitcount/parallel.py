"""Run tasks through joblib, on local cores or on a Dask cluster, and report their progress.

joblib is imported late, because a small job does not need it.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any

from hitcount.errors import InputError, Message, Option, build_missing_extra_error, validate_range

_ALL_CORES = -1
_current_jobs = ContextVar[int | None]("jobs", default=None)
# If set, it replaces the progress bar. Its arguments are the label, the number of completed
# tasks, and the total or None.
progress_callback = ContextVar[Callable[[str, int, int | None], None] | None](
    "progress_callback", default=None
)


@contextmanager
def use_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Make `run_tasks` use `jobs` local workers, or the Dask cluster at the address `scheduler`.

    `jobs` defaults to the value of an enclosing call, or else to all cores.
    """
    if jobs != _ALL_CORES:
        validate_range("jobs", jobs, 1)
    with ExitStack() as stack:
        if scheduler:
            import joblib

            stack.enter_context(_connect_to_scheduler(scheduler))
            stack.enter_context(joblib.parallel_config("dask"))
            jobs = _ALL_CORES
        reset_token = _current_jobs.set(jobs or _current_jobs.get() or _ALL_CORES)
        stack.callback(_current_jobs.reset, reset_token)
        yield


def get_worker_count() -> int:
    """Return the number of workers that `run_tasks` would use."""
    import joblib

    return int(joblib.effective_n_jobs(_current_jobs.get()))


def partition_by_size[Item](
    items: Sequence[Item], get_size: Callable[[Item], int]
) -> list[list[Item]]:
    """Return one partition per worker, assigning the largest items first, to the least loaded."""
    partitions: list[list[Item]] = [[] for _ in items[: get_worker_count()]]
    loads = [0] * len(partitions)
    for item in sorted(items, key=get_size, reverse=True):
        least_loaded = loads.index(min(loads))
        partitions[least_loaded].append(item)
        loads[least_loaded] += get_size(item)
    return partitions


def run_tasks[Result](
    task: Callable[..., Result],
    argument_lists: Iterable[Sequence[Any]],
    label: str | None = None,
    *,
    use_threads: bool = False,
) -> Iterator[Result]:
    """Yield `task(*arguments)` for each of `argument_lists`, in order.

    A `label` enables progress reports. `use_threads` suits tasks that release the GIL.
    """
    total = len(argument_lists) if isinstance(argument_lists, Sequence) else None
    remaining = iter(argument_lists)
    first_two = list(islice(remaining, 2))
    pending = chain(first_two, remaining)
    if len(first_two) < 2:  # a single task runs in this thread, so it can start its own workers
        results: Iterable[Result] = (task(*arguments) for arguments in pending)
    else:
        import joblib

        pool = joblib.Parallel(
            n_jobs=get_worker_count(),
            return_as="generator",
            batch_size=1,
            prefer="threads" if use_threads else "processes",
            max_nbytes=None,
            initializer=_initialize_worker,
            initargs=(os.getpid(),),
        )
        results = pool(joblib.delayed(_call_task)((task, *arguments)) for arguments in pending)
    return track_progress(results, label, total)


def track_progress[Item](
    items: Iterable[Item], label: str | None, total: int | None
) -> Iterator[Item]:
    """Yield `items`, reporting to `progress_callback`, or else to a bar if stderr is a terminal."""
    if label and (callback := progress_callback.get()):
        return _report_progress(items, partial(callback, label), total)
    if not (label and total != 0 and sys.stderr.isatty()):
        return iter(items)
    import rich.console
    import rich.markup
    import rich.progress

    console = rich.console.Console(stderr=True)
    description = rich.markup.escape(label)
    return iter(rich.progress.track(items, description, total, console=console, transient=True))


def set_high_gc_threshold() -> None:
    """Make garbage collection rare. Call it only in a process that mwedist owns.

    Imports allocate many objects and no garbage, so collections during them only cost time.
    """
    gc.set_threshold(500_000)


def _call_task(call: tuple[Any, ...]) -> Any:
    """Call `call[0]` with the remaining items.

    One tuple keeps the arguments with their task. Dask would otherwise store them on a worker,
    and lose them if it died.
    """
    task, *arguments = call
    return task(*arguments)


def _initialize_worker(parent_pid: int) -> None:
    """Leave SIGINT to the parent, and exit when it does, so that no orphan keeps writing."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        os._exit(1)

    set_high_gc_threshold()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _connect_to_scheduler(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        requirement = Message(Option("scheduler"), " needs Dask")
        raise build_missing_extra_error(requirement, "cluster", "scheduler") from None
    try:
        return Client(scheduler, timeout=10)
    except (OSError, ValueError):
        problem = f"no Dask scheduler answers at {scheduler}."
        raise InputError(problem, parameter="scheduler", value=scheduler) from None


def _report_progress[Item](
    items: Iterable[Item], callback: Callable[[int, int | None], None], total: int | None
) -> Iterator[Item]:
    callback(0, total)
    for completed_count, item in enumerate(items, 1):
        callback(completed_count, total)
        yield item
