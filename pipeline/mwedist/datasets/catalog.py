"""The datasets in this package's YAML files: their credits, pinned origins and checksums."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import pyarrow as pa
import yaml
from pydantic import BaseModel

from hitcount.download import download_file
from hitcount.errors import InputError, log
from hitcount.files import FileFingerprint, remove_path

type _ReadersByName = dict[str, Callable[[], bytes]]
DEFAULT_DATA_DIRECTORY = Path("build/data")


class Origin(BaseModel, extra="forbid"):
    """Files in a commit of a GitHub repository, or in the zip file at `url`."""

    repository: str = ""
    commit: str = ""
    url: str = ""
    files: list[str]  # a pattern with * requires the archive of the entire repository
    sha256: str  # of those files, because GitHub does not guarantee byte-identical archives
    prefix: str = ""  # prepended to their names, to distinguish them from another origin's

    @property
    def name(self) -> str:
        """The name to show in messages."""
        return self.url or f"github.com/{self.repository}"

    @property
    def archive_url(self) -> str:
        """The URL of the zip file, or "" if the files are downloaded individually."""
        if any("*" in pattern for pattern in self.files) and not self.url:
            return f"https://github.com/{self.repository}/archive/{self.commit}.zip"
        return self.url

    def get_file_url(self, path: str) -> str:
        """Return the URL of one file of the pinned commit."""
        return f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{quote(path)}"


class _LazyFiles(Mapping[str, bytes]):
    """File contents by name, read on access because a corpus's origins do not fit in memory."""

    def __init__(self, readers: _ReadersByName) -> None:
        self._readers = readers

    def __getitem__(self, name: str) -> bytes:
        return self._readers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)


def download_origins(
    origins: list[Origin], directory: Path, mirror: str | None, exit_stack: ExitStack
) -> Mapping[str, bytes]:
    """Download what `directory` lacks of `origins`, verify it, and return the contents by name.

    The result is readable until `exit_stack` closes the archives.
    """
    all_readers: _ReadersByName = {}
    for origin in origins:
        log.info(f"  Fetching from {origin.name}")
        origin_directory = directory / origin.sha256[:16]
        readers = dict(sorted(_open_origin(origin, origin_directory, mirror, exit_stack).items()))
        checksums = {name: hashlib.sha256(read()).hexdigest() for name, read in readers.items()}
        if hash_listing(checksums) != origin.sha256:
            remove_path(origin_directory)
            problem = f"the files from {origin.name} do not match their pinned checksum."
            raise InputError(problem, value=origin.name)
        all_readers |= {origin.prefix + name: read for name, read in readers.items()}
    return _LazyFiles(all_readers)


def hash_listing(checksums: Mapping[str, str]) -> str:
    """Return the SHA-256 of the lines that `sha256sum` prints for these `checksums` by name."""
    lines = "".join(f"{sha256}  {name}\n" for name, sha256 in checksums.items())
    return hashlib.sha256(lines.encode()).hexdigest()


def hash_decompressed_file(path: Path) -> str:
    """Return the SHA-256 of the decompressed `path`, since Zstandard's output varies by version."""
    return _hash_decompressed_cached(path, FileFingerprint.from_path(path))


def _hash_raw_file(path: Path) -> str:
    return FileFingerprint.from_path(path).sha256


def compute_checksum(path: Path, hash_file: Callable[[Path], str] = _hash_raw_file) -> str:
    """Return the SHA-256 of a file, or of the listing of a directory's non-hidden files."""
    if path.is_file():
        return hash_file(path)
    files = sorted(file for file in path.rglob("*") if file.is_file() and file.name[0] != ".")
    return hash_listing({file.relative_to(path).as_posix(): hash_file(file) for file in files})


@cache
def _hash_decompressed_cached(path: Path, fingerprint: FileFingerprint) -> str:
    """Hash `path` once per `fingerprint`, since every experiment of a suite verifies the corpus."""
    return hashlib.file_digest(pa.input_stream(path), "sha256").hexdigest()


def _open_origin(
    origin: Origin, directory: Path, mirror: str | None, exit_stack: ExitStack
) -> _ReadersByName:
    """Download `origin` into `directory`, and return a function that reads each of its files."""

    def download_once(url: str, name: str, is_valid: Callable[[Path], bool] = Path.exists) -> Path:
        target = directory / name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            if mirror:
                url = url.replace("https:/", mirror.rstrip("/"), 1)
            download_file(url, target, is_valid)
        return target

    if not origin.archive_url:
        return {
            name: download_once(origin.get_file_url(name), name).read_bytes for name in origin.files
        }
    archive_path = download_once(origin.archive_url, "all.zip", _is_valid_zip)
    archive = exit_stack.enter_context(zipfile.ZipFile(archive_path))
    # GitHub's archives have one top-level directory, which is not part of the names.
    members = {
        member if origin.url else member.partition("/")[2]: member for member in archive.namelist()
    }
    return {
        name: partial(archive.read, member)
        for name, member in members.items()
        if not name.endswith("/") and any(fnmatchcase(name, pattern) for pattern in origin.files)
    }


def _is_valid_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error):
        return False


class Dataset(BaseModel, extra="forbid"):
    """An entry of the catalog. The field names are its YAML keys."""

    path: str  # relative to the data directory
    about: str
    credit: str
    licence: str
    sha256: str  # of the decompressed content
    file_names: list[str] = []  # if set, other files in its directory are ignored
    converter: str = ""  # "module:function" in this package
    origins: list[Origin] = []
    not_rebuilt: str = ""  # the reason, if it has no converter

    def list_files(self, path: Path) -> list[Path]:
        """Return the paths that make up a copy of this dataset at `path`."""
        return [path / name for name in self.file_names] or [path]

    def matches_checksum(self, path: Path) -> bool:
        """Return whether `path` is a complete copy of this dataset, by its checksum."""
        files = self.list_files(path)
        if not all(file.exists() for file in files):
            return False
        if self.file_names:
            checksums = {file.name: hash_decompressed_file(file) for file in files}
            return hash_listing(checksums) == self.sha256
        return compute_checksum(path, hash_decompressed_file) == self.sha256


@cache
def load_catalog() -> list[Dataset]:
    """Return all datasets. The gold sets come first, because they are small."""
    catalog_files = (Path(__file__).with_name(name) for name in ("gold.yaml", "corpora.yaml"))
    return [
        Dataset(path=path, **entry)
        for catalog_file in catalog_files
        for path, entry in yaml.safe_load(catalog_file.read_bytes()).items()
    ]


def find_datasets(path: str) -> list[Dataset]:
    """Return the datasets under the relative `path`, or the one that contains it."""
    query = PurePosixPath(path)
    matches = [
        dataset
        for dataset in load_catalog()
        if query.is_relative_to(dataset.path) or PurePosixPath(dataset.path).is_relative_to(query)
    ]
    if not matches:
        hint = f"Use {', '.join(dataset.path for dataset in load_catalog())}."
        raise InputError(f'there is no data set "{path}".', parameter="sets", value=path, hint=hint)
    return matches
