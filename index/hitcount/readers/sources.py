"""File formats, reader options, and what an index records about each source file."""

import os
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path, PurePath
from typing import Annotated

from pydantic import ConfigDict, Field, with_config

from hitcount.errors import InputError
from hitcount.files import FileFingerprint, compute_digest
from hitcount.readers.streams import ArchiveMember, format_file_name, get_uncompressed_suffix

type PathLike = str | os.PathLike[str]

# A directory that contains this file is an index, and is never read as a source.
INDEX_MARKER_FILE = "mwedist.lock"


class FileFormat(StrEnum):
    """A supported corpus format."""

    ARCHIVE = "zip or tar"
    HTML = "HTML"
    JSON = "JSON"
    JSON_LINES = "JSON Lines"
    PARQUET = "Parquet"
    TABLE = "CSV or TSV"
    TAGGED = "tagged text"
    TEXT = "plain text"
    TREEBANK = "CoNLL-U"
    VERTICAL = "vertical"
    WARC = "WET or WARC"
    XML = "XML"


FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson"), FileFormat.JSON_LINES),
    ".json": FileFormat.JSON,
    **dict.fromkeys((".parquet", ".pq"), FileFormat.PARQUET),
    **dict.fromkeys((".csv", ".tsv"), FileFormat.TABLE),
    **dict.fromkeys((".txt", ".text", ".md", ""), FileFormat.TEXT),
    **dict.fromkeys((".wet", ".warc"), FileFormat.WARC),
    **dict.fromkeys((".html", ".htm", ".xhtml"), FileFormat.HTML),
    **dict.fromkeys((".xml", ".tei"), FileFormat.XML),
    **dict.fromkeys((".conllu", ".conllup", ".conll", ".cupt"), FileFormat.TREEBANK),
    **dict.fromkeys((".vert", ".vrt", ".vertical"), FileFormat.VERTICAL),
    **dict.fromkeys((".zip", ".tar"), FileFormat.ARCHIVE),
}


class SplitMode(StrEnum):
    """The unit of text that becomes one document."""

    NONE = "none"
    PASSAGE = "passage"
    PARAGRAPH = "paragraph"
    LINE = "line"


@dataclass(frozen=True)
class ReaderOptions:
    """The options that determine a file's documents. Fingerprints depend on the field names."""

    split: SplitMode | None = None
    text_field: str | None = None
    encoding: str | None = None
    language: str | None = None
    skip_broken: bool = False


@with_config(ConfigDict(serialize_by_alias=True))
@dataclass(frozen=True)
class Source:
    """A file of an index, hashed by `fingerprint.py`. The aliases are the manifest's keys."""

    path: Path
    fingerprint: Annotated[FileFingerprint, Field(alias="stamp")]
    reader_options: Annotated[ReaderOptions, Field(alias="reading")]
    # Replaces the file name in document names, if another source has the same file name.
    label: str | None = None
    # Whether the file no longer exists, while its documents remain indexed.
    is_retained: Annotated[bool, Field(alias="is_kept")] = False
    # A hash of the first decompressed bytes.
    prefix_hash: Annotated[str, Field(alias="opening")] = ""
    # Space-separated hashes of a few of the first sentences.
    minhash_sketch: Annotated[str, Field(alias="sketch")] = ""
    # A hash of all decompressed bytes; empty until it is needed.
    content_hash: Annotated[str, Field(alias="identity")] = ""
    # The content hash of each archive member; empty for an unsupported one.
    member_hashes: Annotated[dict[str, str], Field(alias="members")] = field(default_factory=dict)
    # Archive members that duplicate an earlier file.
    duplicate_members: Annotated[list[str], Field(alias="repeated_members")] = field(
        default_factory=list
    )
    # Fields from a metadata table, by member name. The key is "" outside an archive.
    fields: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The name that identifies the file in document names."""
        return self.label or format_file_name(self.path.name)

    @property
    def files(self) -> dict[str, PurePath]:
        """The path of each readable archive member by name, or else the file's path under ""."""
        member_names = (name for name, content_hash in self.member_hashes.items() if content_hash)
        return {name: self.path / name for name in member_names} or {"": self.path}

    @property
    def content_digest(self) -> str:
        """A digest of everything that determines the documents, independent of the path."""
        options = asdict(self.reader_options) | {"skip_broken": None}
        return compute_digest(self.fingerprint.sha256, options, *self.duplicate_members)

    def get_member_label(self, member: str) -> str:
        """Return the label of an archive `member`, or of the file itself if `member` is empty."""
        return f"{self.name}/{member}" if member else self.name


def get_format_by_suffix(file: PurePath | ArchiveMember) -> FileFormat | None:
    """Return the format that the suffix of `file` denotes, or None if it is unsupported."""
    return FORMATS_BY_SUFFIX.get(get_uncompressed_suffix(file))


def parse_split_mode(split: str | None) -> SplitMode | None:
    """Return the mode that `split` names, or None for the default, "auto"."""
    name = (split or "auto").lower()
    if name not in (*SplitMode, "auto"):
        raise InputError(
            f'unknown split "{name}".',
            parameter="split",
            value=split,
            hint=f"Use one of auto, {', '.join(SplitMode)}.",
        )
    return None if name == "auto" else SplitMode(name)
