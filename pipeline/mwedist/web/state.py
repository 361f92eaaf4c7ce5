"""The state that the server keeps between requests: the index, uploads and background jobs."""

import hashlib
import json
import re
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

import pyarrow as pa

from hitcount import parallel
from hitcount.errors import InputError
from hitcount.files import compute_digest, get_cache_directory, write_atomically
from hitcount.index import Index
from mwedist.api.discover import discover
from mwedist.api.output import build_signature
from mwedist.web.command import CommandCall, CommandResult
from mwedist.web.decisions import DecisionStore

_RESULT_TIMEOUT_SECONDS = 1.0  # after this, a request gets a progress page
_MAX_FINISHED_JOBS = 3
_MAX_QUICK_DISCOVERY_WORDS = 20_000_000
_UPLOAD_SUFFIX_PATTERN = re.compile(r"(?:\.[a-z0-9]{1,8})(?:\.(?:gz|zst|bz2|xz))?$")
_UPLOAD_NAME_PATTERN = re.compile(r"[0-9a-f]{16}(?:\.[a-z0-9]{1,8}){1,2}")
# The Arrow metadata key of a cached result's attrs and notices. Existing caches use this value.
_RESULT_METADATA_KEY = b"said"


class BackgroundJob:
    """A computation that runs in a thread of its own, with its progress."""

    def __init__(self, compute_result: Callable[[], CommandResult]) -> None:
        self.future = Future[CommandResult]()
        self.stage, self.completed_count, self.total_count = "Starting", 0, 0
        self._start_time = time.monotonic()
        # Ctrl-C does not wait for a daemon thread.
        threading.Thread(target=self._run, args=(compute_result,), daemon=True).start()

    @property
    def elapsed_seconds(self) -> int:
        """The time since the job started."""
        return int(time.monotonic() - self._start_time)

    def _run(self, compute_result: Callable[[], CommandResult]) -> None:
        parallel.progress_callback.set(self._update_progress)
        try:
            self.future.set_result(compute_result())
        except Exception as error:
            self.future.set_exception(error)

    def _update_progress(self, stage: str, completed_count: int, total_count: int | None) -> None:
        self.stage = stage
        self.completed_count, self.total_count = completed_count, total_count or 0


class JobPendingError(Exception):
    """Raised when `job` has not finished in time, so that the view shows its progress."""

    def __init__(self, job: BackgroundJob) -> None:
        self.job = job


class _JobCache:
    """The running jobs, and the most recently requested finished ones."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, BackgroundJob] = {}
        self._lock = threading.Lock()

    def poll_result(
        self, key: Hashable, compute_result: Callable[[], CommandResult]
    ) -> CommandResult:
        """Return the result for `key`, or raise `JobPendingError`. A failed job is not cached."""
        with self._lock:
            job = self._jobs.pop(key) if key in self._jobs else BackgroundJob(compute_result)
            self._jobs[key] = job  # insertion order is the order of last use
            finished_keys = [job_key for job_key in self._jobs if self._jobs[job_key].future.done()]
            for evicted_key in finished_keys[:-_MAX_FINISHED_JOBS]:
                del self._jobs[evicted_key]
        if wait([job.future], _RESULT_TIMEOUT_SECONDS).not_done:
            raise JobPendingError(job)
        if job.future.exception():
            with self._lock:
                self._jobs.pop(key, None)
        return job.future.result()


class ServerState:
    """What all requests to one server share."""

    def __init__(self, index: Index, decisions: DecisionStore) -> None:
        self._index, self.decisions = index, decisions
        self._jobs, self._discovery_lock = _JobCache(), threading.Lock()
        self._upload_directory = get_cache_directory() / "lists"

    def get_subcorpus(self, conditions: list[str]) -> Index:
        """Return the subcorpus that meets `conditions`, reopening the index if it has changed."""
        self._index = self._index.reopen_if_changed()
        return self._index.where(conditions)

    def poll_command(self, call: CommandCall, index: Index) -> CommandResult:
        """Run `call` in the background, and return its result or raise `JobPendingError`."""
        key = call.format_shell_command(index), index.fingerprint
        return self._jobs.poll_result(key, partial(call.run, index))

    def poll_expressions(self, index: Index) -> CommandResult:
        """Like `poll_command` for the unfiltered `discover`, which is also cached in the index."""
        key = _build_expressions_cache_name(index), index.fingerprint
        return self._jobs.poll_result(key, partial(self._load_expressions, index))

    def can_load_expressions_quickly(self, index: Index) -> bool:
        """Return whether `index` is small, or already has its expressions cached."""
        is_small = index.word_count <= _MAX_QUICK_DISCOVERY_WORDS
        return is_small or index.has_cached_table(_build_expressions_cache_name(index))

    def save_upload(self, content: bytes, file_name: str) -> str:
        """Store a list under its hash and return that name, so its URL outlasts the server."""
        suffix_match = _UPLOAD_SUFFIX_PATTERN.search(file_name.lower())
        suffix = suffix_match[0] if suffix_match else ".txt"
        upload_name = hashlib.sha256(content).hexdigest()[:16] + suffix
        self._upload_directory.mkdir(parents=True, exist_ok=True)
        with write_atomically(self._upload_directory / upload_name) as temp_path:
            temp_path.write_bytes(content)
        return upload_name

    def get_upload_path(self, upload_name: str) -> Path:
        """Return the path for a name from `save_upload`, or raise `InputError`."""
        path = self._upload_directory / upload_name
        if not (_UPLOAD_NAME_PATTERN.fullmatch(upload_name) and path.is_file()):
            raise InputError(
                "that list is no longer here.",
                parameter="list",
                value=upload_name,
                hint="Paste or upload it again.",
            )
        return path

    def _load_expressions(self, index: Index) -> CommandResult:
        call = CommandCall(discover)

        def compute_table(_: Index) -> pa.Table:
            with self._discovery_lock:  # each run may need gigabytes of memory
                result = call.run(index)
            metadata = {_RESULT_METADATA_KEY: json.dumps([result.table.attrs, result.notices])}
            return pa.Table.from_pandas(result.table).replace_schema_metadata(metadata)

        cached = index.get_or_compute_table(_build_expressions_cache_name(index), compute_table)
        table = cached.to_pandas()
        table.attrs, notices = json.loads(cached.schema.metadata[_RESULT_METADATA_KEY])
        return CommandResult(call.format_shell_command(index), table, notices)


def _build_expressions_cache_name(index: Index) -> str:
    """Return a name that depends on the release and the parse, since both affect the result."""
    parser = index.manifest.parser
    version = build_signature("discover", None)["version"]
    digest = compute_digest(version, parser and parser.checksum, index.parsed_word_count)
    return f"expressions-{digest[:8]}"
