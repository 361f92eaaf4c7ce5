"""Resumable HTTP downloads, and samples of Common Crawl's WET files.

Requests follow Common Crawl's policy: one at a time, at least a second between retries, and none
after a 403.
"""

import gzip
import hashlib
import os
import time
import zlib
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from pathlib import Path, PurePosixPath

import httpx
import tenacity
from pydantic import TypeAdapter

from hitcount.errors import InputError
from hitcount.files import FileFingerprint, acquire_write_lock, write_atomically
from hitcount.parallel import track_progress

INITIAL_BACKOFF_SECONDS = 1
MAX_BACKOFF_SECONDS = 30
MAX_ATTEMPTS = 100
_MAX_PERSISTENT_ERROR_ATTEMPTS = 5  # for an unreachable server or a corrupt file
_MAX_RETRY_AFTER_SECONDS = 3600
_FINGERPRINT_ADAPTER = TypeAdapter(FileFingerprint)


class _ServerBusyError(Exception):
    def __init__(self, status: int, retry_after_seconds: float) -> None:
        super().__init__(f"the server is busy ({status})")
        self.retry_after_seconds = retry_after_seconds


class _CorruptDownloadError(Exception):
    pass


def download_file(url: str, target: Path, is_valid: Callable[[Path], bool]) -> None:
    """Download `url` to `target`, resuming after dropped connections.

    `target` appears only once `is_valid` accepts the file, because a body can be truncated with
    no HTTP error.
    """
    partial_path = target.with_name(f".{target.name}.part")
    retried_errors = (_ServerBusyError, _CorruptDownloadError, httpx.TransportError)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(retried_errors),
        wait=_compute_backoff,
        stop=_should_stop_retrying,
        reraise=True,
    )
    try:
        retrying(_resume_download, url, partial_path, is_valid)
    except (_ServerBusyError, _CorruptDownloadError, httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"{url}: {error}.", value=url, hint="Run this again to resume.") from None
    partial_path.replace(target)


def download_wet_files(crawl: str, files: int, seed: int, folder: Path, url: str) -> list[Path]:
    """Download a sample of `files` WET files of `crawl` into `folder`, and return their paths.

    Unaltered local copies need no network. The parameter names are config keys.
    """
    crawl_directory = folder.expanduser() / crawl
    crawl_directory.mkdir(parents=True, exist_ok=True)
    with acquire_write_lock(crawl_directory):
        listing = _ensure_downloaded(url, f"crawl-data/{crawl}/wet.paths.gz", crawl_directory)
        paths = gzip.decompress(listing.read_bytes()).decode().split()
        if files > len(paths):
            problem = f"{crawl} has {len(paths):,} WET files, fewer than {files:,}."
            raise InputError(problem, parameter="files", value=files)
        sampled_paths = track_progress(sample_wet_paths(paths, files, seed), "Downloading", files)
        return [_ensure_downloaded(url, path, crawl_directory) for path in sampled_paths]


def sample_wet_paths(paths: list[str], sample_size: int, seed: int) -> list[str]:
    """Return `sample_size` of `paths`, the same on every machine. A larger sample extends it."""
    shuffled = sorted(paths, key=lambda path: hashlib.sha256(f"{seed} {path}".encode()).digest())
    return shuffled[:sample_size]


def _resume_download(url: str, partial_path: Path, is_valid: Callable[[Path], bool]) -> None:
    """Make one request for the bytes that `partial_path` lacks, then validate the file."""
    headers = {"User-Agent": f"mwedist/{version('mwedist')}", "Accept-Encoding": "identity"}
    if partial_path.exists():
        headers["Range"] = f"bytes={partial_path.stat().st_size}-"
    with httpx.stream("GET", url, headers=headers, timeout=60, follow_redirects=True) as response:
        status = response.status_code
        if status == 429 or status >= 500:
            error = _ServerBusyError(status, _parse_retry_after(response))
            if error.retry_after_seconds > _MAX_RETRY_AFTER_SECONDS:
                hint = f"Run this again in {error.retry_after_seconds / 60:,.0f} minutes."
                raise InputError(f"{url}: {error}.", value=url, hint=hint)
            raise error
        if status == 403:
            problem = f"{url}: 403, the server asks you to stop."
            raise InputError(problem, value=url, hint="Try again in a day.")
        if status in (200, 206):
            with partial_path.open("ab" if status == 206 else "wb") as file:
                file.writelines(response.iter_raw())
        elif status != 416:  # Range Not Satisfiable: no bytes remain
            problem = f"{url}: {status} {response.reason_phrase}."
            raise InputError(problem, value=url, hint="Check the name.")
    if not is_valid(partial_path):
        partial_path.unlink()
        raise _CorruptDownloadError("the downloaded file is truncated or corrupt")


def _compute_backoff(state: tenacity.RetryCallState) -> float:
    """Return the seconds to wait: exponential backoff, or Retry-After if that is longer."""
    error = state.outcome and state.outcome.exception()
    backoff = tenacity.wait_exponential(INITIAL_BACKOFF_SECONDS, max=MAX_BACKOFF_SECONDS)(state)
    return max(backoff, error.retry_after_seconds if isinstance(error, _ServerBusyError) else 0)


def _parse_retry_after(response: httpx.Response) -> float:
    """Return the Retry-After header, which is a duration or a date, in seconds; 0 if absent."""
    header = response.headers.get("Retry-After", "").strip()
    if header.isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return mktime_tz(date) - time.time() if date else 0


def _should_stop_retrying(state: tenacity.RetryCallState) -> bool:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, httpx.UnsupportedProtocol):
        return True
    is_persistent = isinstance(
        error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError | _CorruptDownloadError
    )
    max_attempts = _MAX_PERSISTENT_ERROR_ATTEMPTS if is_persistent else MAX_ATTEMPTS
    return state.attempt_number >= max_attempts


def _ensure_downloaded(base_url: str, remote_path: str, directory: Path) -> Path:
    """Return the local copy of a gzip file, downloading it unless it matches its checksum file."""
    target = directory / PurePosixPath(remote_path).name
    checksum_path = target.with_name(f"{target.name}.checksum")
    if checksum_path.exists():
        fingerprint = _FINGERPRINT_ADAPTER.validate_json(checksum_path.read_bytes())
        if fingerprint.matches(target):
            return target
    download_file(f"{base_url.rstrip('/')}/{remote_path}", target, _is_valid_gzip)
    with write_atomically(checksum_path) as temp_path:
        temp_path.write_bytes(_FINGERPRINT_ADAPTER.dump_json(FileFingerprint.from_path(target)))
    return target


def _is_valid_gzip(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return file.seek(0, os.SEEK_END) > 0
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return False
