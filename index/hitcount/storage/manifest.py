"""The manifest, which lists an index's sources and shards. An index exists once it has one."""

import json
import os
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from hitcount.errors import Command, InputError, Message
from hitcount.files import FileFingerprint, compute_digest, write_atomically
from hitcount.readers.documents import ReaderStats
from hitcount.readers.sources import INDEX_MARKER_FILE, Source
from hitcount.readers.staging import SourceGroup
from hitcount.tokenizer.normalization import (
    UPGRADABLE_WORD_RULES_VERSIONS,
    WORD_RULES_VERSION,
    NormalizationOptions,
)

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
SHARDS_DIRECTORY = "shards"
PARSES_DIRECTORY = "parses"  # inside a shard's directory
CACHE_DIRECTORY = "derived"
_FINGERPRINT_VERSION = 1
_MANIFEST_HEAD_BYTES = 200
_READABLE_WORD_RULES_VERSIONS = (*UPGRADABLE_WORD_RULES_VERSIONS, WORD_RULES_VERSION)
_DOTLESS_I_LANGUAGES = {"tr", "az"}


class _StoredModel(BaseModel):
    """A part of manifest.json or shard.json. A field's alias is its key in those files."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class ParseBlockEntry(_StoredModel):
    """A file with the parses of some documents of a shard."""

    file_name: Annotated[str, Field(alias="file")]
    word_count: Annotated[int, Field(alias="words")]
    language: str | None
    is_gold: Annotated[bool, Field(alias="is_given")] = False  # imported from a treebank


class ParserEntry(_StoredModel):
    """The spaCy model that parsed the index."""

    name: str
    checksum: str


class ShardEntry(_StoredModel):
    """A shard's counts and file fingerprints."""

    name: str
    document_count: Annotated[int, Field(alias="documents")]
    word_count: Annotated[int, Field(alias="words")]
    # Format 1 stored the token count under "pieces".
    token_count: Annotated[
        int, Field(validation_alias=AliasChoices("tokens", "pieces"), serialization_alias="tokens")
    ]
    stats: Annotated[ReaderStats, Field(alias="tally")]
    lucene_version: Annotated[str, Field(alias="lucene")]
    file_fingerprints: Annotated[dict[str, FileFingerprint], Field(alias="files")]
    is_upgraded: bool = False  # rebuilt from stored text, so it lacks its records' fields
    parses: list[ParseBlockEntry] = []

    def find_corrupt_file(self, index_directory: Path) -> str | None:
        """Return the name of the shard's first missing or modified file, if there is one."""
        # Strings, because building Path objects would take longer than the checks.
        shard_directory = f"{index_directory}/{SHARDS_DIRECTORY}/{self.name}"
        for file_name, fingerprint in self.file_fingerprints.items():
            if not fingerprint.matches(f"{shard_directory}/{file_name}"):
                return file_name
        return None


class SourceGroupEntry(SourceGroup):
    """Sources that share shards, and are therefore rebuilt together."""

    shards: list[ShardEntry] = Field(default_factory=list)


class Manifest(_StoredModel):
    """The contents of manifest.json."""

    # These two must stay first: `is_index_directory` reads only the head of the file.
    format: int = FORMAT_VERSION
    word_rules: str = WORD_RULES_VERSION
    dedupe: bool = False
    lemma_language: Annotated[str | None, Field(alias="lemmas")] = None
    # The directory in which the index was built, to detect that it has moved.
    build_directory: Annotated[Path | None, Field(alias="home")] = None
    exclude_patterns: Annotated[list[str], Field(alias="excluded")] = []
    # The table from which the sources' fields were joined.
    metadata_path: Annotated[Path | None, Field(alias="metadata")] = None
    parser: ParserEntry | None = None
    groups: list[SourceGroupEntry] = []
    duplicate_files: Annotated[list[Path], Field(alias="repeated_files")] = []
    unread_files: Annotated[list[Path], Field(alias="other_files")] = []

    @classmethod
    def read(cls, index_directory: Path) -> Self:
        """Return the manifest, or raise `InputError` if it is missing, corrupt or too new."""
        path = index_directory / MANIFEST_FILE
        if not path.is_file():
            raise _build_missing_manifest_error(index_directory)
        try:
            fields = json.loads(path.read_bytes())
            if (
                fields["format"] > FORMAT_VERSION
                or fields["word_rules"] not in _READABLE_WORD_RULES_VERSIONS
            ):
                raise InputError(
                    f"{index_directory} has a newer format.",
                    value=index_directory,
                    hint="Upgrade mwedist to read it.",
                )
            return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            problem = f"{index_directory} is not an index, or its {MANIFEST_FILE} is damaged."
            raise InputError(problem, value=index_directory) from None

    def write(self, index_directory: Path) -> None:
        """Replace the manifest of `index_directory` atomically."""
        with write_atomically(index_directory / MANIFEST_FILE) as temp_path:
            # Unlike pydantic, json can serialize a file name that is not valid UTF-8.
            temp_path.write_text(json.dumps(self.model_dump(by_alias=True), default=str), "ascii")

    def validate_shards(self, index_directory: Path) -> None:
        """Raise `InputError` if any shard has a missing or modified file."""
        for entry in self.shards:
            if file_name := entry.find_corrupt_file(index_directory):
                shard_directory = index_directory / SHARDS_DIRECTORY / entry.name
                raise InputError(
                    f"shard {shard_directory} is damaged: {file_name} is missing or altered.",
                    value=shard_directory,
                    hint=Message("Run ", Command("index"), " again to rebuild it."),
                )

    def find_changed_sources(self) -> list[Path]:
        """Return the modified sources. Missing ones are ignored: an index does not need them."""
        readable_sources = (source for source in self.sources if os.access(source.path, os.R_OK))
        return [
            source.path
            for source in readable_sources
            if not source.fingerprint.matches(source.path)
        ]

    @property
    def is_current(self) -> bool:
        """Whether the format and the word rules are those of this release."""
        return (self.format, self.word_rules) == (FORMAT_VERSION, WORD_RULES_VERSION)

    @property
    def normalization(self) -> NormalizationOptions:
        """The options with which the indexed words were normalized."""
        languages = {
            self.lemma_language or source.reader_options.language for source in self.sources
        }
        has_dotless_i = bool(languages) and languages <= _DOTLESS_I_LANGUAGES
        return NormalizationOptions(self.lemma_language, has_dotless_i)

    @property
    def sources(self) -> list[Source]:
        """The sources of all groups, in corpus order."""
        return [source for group in self.groups for source in group.sources]

    @property
    def shards(self) -> list[ShardEntry]:
        """The shards of all groups, in corpus order."""
        return [shard for group in self.groups for shard in group.shards]

    @property
    def document_count(self) -> int:
        """The number of documents in all shards."""
        return sum(shard.document_count for shard in self.shards)

    @property
    def word_count(self) -> int:
        """The number of words in all shards."""
        return sum(shard.word_count for shard in self.shards)

    @property
    def skip_counts(self) -> Counter[str]:
        """The number of skipped records, by reason."""
        return sum((shard.stats.skip_counts for shard in self.shards), Counter())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the contents, independent of the paths, the format and the sharding."""
        content_digests = [source.content_digest for source in self.sources]
        settings = _FINGERPRINT_VERSION, self.word_rules, self.dedupe, self.lemma_language
        return compute_digest(settings, content_digests, self.document_count, self.word_count)


def is_index_directory(directory: Path) -> bool:
    """Return whether `directory` has the marker file or, as a partial copy may, only a manifest."""
    if os.path.exists(directory / INDEX_MARKER_FILE):
        return True
    if not os.path.isfile(directory / MANIFEST_FILE):
        return False
    # Other programs also write a manifest.json. Ours starts with "format" and "word_rules".
    with suppress(OSError), (directory / MANIFEST_FILE).open("rb") as file:
        return b'"word_rules"' in file.read(_MANIFEST_HEAD_BYTES)
    return False


def _build_missing_manifest_error(directory: Path) -> InputError:
    if (directory / INDEX_MARKER_FILE).exists():
        hint = Message("Run ", Command("index"), " again to resume it.")
        return InputError(f"{directory} is not finished.", value=directory, hint=hint)
    cause = "is not an index" if directory.exists() else "does not exist"
    hint = Message("Build one with ", Command("index"), ".")
    return InputError(f"{directory} {cause}.", value=directory, hint=hint)
