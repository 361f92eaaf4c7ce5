"""The `data` command: build the data directory that the experiments read."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from hitcount.errors import InputError, Message, Option, log
from hitcount.files import acquire_write_lock, remove_path, write_atomically
from hitcount.readers import PathLike
from mwedist.api.output import check_outside_indexes
from mwedist.datasets import catalog
from mwedist.datasets.catalog import Dataset, download_origins


def data(
    sets: Iterable[str] | str | None = None,
    *,
    data: PathLike | None = None,
    mirror: str | None = None,
) -> pd.DataFrame:
    """Download, verify and convert the experiments' gold sets and English corpus.

    Downloads resume, and no existing file is replaced.

    Args:
        sets: Paths that select some of the datasets, such as "gold". By default, all.
        data: The directory to write them to. By default, build/data.
        mirror: The URL of a server that has each https://HOST/PATH as HOST/PATH.

    Returns:
        One row per dataset, with the columns `set`, `state` and `licence`.

    Raises:
        InputError: A path selects no dataset, `data` is inside an index, or a dataset could not
            be downloaded or failed its checksum.
    """
    paths = [sets] if isinstance(sets, str) else list(sets or [])
    datasets = [
        dataset for path in paths for dataset in catalog.find_datasets(path)
    ] or catalog.load_catalog()
    data_directory = Path(data or catalog.DEFAULT_DATA_DIRECTORY).expanduser()
    for dataset in datasets:
        check_outside_indexes(data_directory / dataset.path, Option("data"))
    data_directory.mkdir(parents=True, exist_ok=True)
    rows, failed_paths = [], []
    with acquire_write_lock(data_directory):
        for dataset in datasets:
            terms = f"Credit: {dataset.credit}. Licence: {dataset.licence}."
            log.info(f"{dataset.path}: {dataset.about}. {terms}")
            try:
                state = _build_dataset(dataset, data_directory, mirror)
                rows.append((dataset.path, state, dataset.licence))
            except InputError as error:  # one unavailable origin must not block the other sets
                log.warning(Message("  Failed: ", error.message))
                failed_paths.append(dataset.path)
    if failed_paths:
        problem = f"could not make {', '.join(failed_paths)}."
        raise InputError(problem, value=failed_paths, hint="The causes are above.")
    return pd.DataFrame(rows, columns=["set", "state", "licence"])


def _build_dataset(dataset: Dataset, data_directory: Path, mirror: str | None) -> str:
    """Build `dataset` unless it exists or has no converter, and return its `state` value."""
    target = data_directory / dataset.path
    if dataset.matches_checksum(target):
        return "already there"
    if not dataset.converter:
        log.info(f"  It cannot be rebuilt: {dataset.not_rebuilt}.")
        return "cannot be rebuilt"
    if target.exists():
        problem = f"{target} exists, but does not match the dataset's checksum."
        raise InputError(problem, value=target, hint="Move it away, and run this again.")
    download_directory = data_directory / ".downloads" / target.name
    with ExitStack() as exit_stack:
        files = download_origins(dataset.origins, download_directory, mirror, exit_stack)
        converted = resolve_name(f"{__package__}.{dataset.converter}")(files)
    target.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(target) as temp_path:
        _write_converted(converted, temp_path)
        if not dataset.matches_checksum(temp_path):
            problem = f"the converted {dataset.path} does not match its reference checksum."
            raise InputError(problem, value=dataset.path)
    remove_path(download_directory)
    return "made"


def _write_converted(converted: bytes | dict[str, bytes], target: Path) -> None:
    """Write bytes as the file `target`, or contents by relative path into that directory."""
    contents = {"": converted} if isinstance(converted, bytes) else converted
    for relative_path, content in contents.items():
        path = target / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
