"""The schema of a YAML config. Its paths are relative to the working directory."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from hitcount.errors import InputError, report_record_errors
from hitcount.readers import normalize_column_name, read_validated_lines

type StringList = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]

_NULL_VALUES = ("", "~", "null")
_STRUCTURAL_WHITESPACE = re.compile(r"(?m)(?:^|[:-])[ \xa0]+")


def _replace_no_break_spaces(text: str) -> str:
    """Fix the indentation of text copied from a web page: YAML reads U+00A0 as content."""
    return _STRUCTURAL_WHITESPACE.sub(lambda match: match[0].replace("\xa0", " "), text)


def _normalize_key(key: str) -> str:
    """Return the field name for `key`, which may be spelled like its command-line option."""
    return normalize_column_name(key.strip("-").replace("-", " "))


class _StringLoader(yaml.BaseLoader):
    """A loader that reads every scalar as a string, so that Norwegian ("no") is not False."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Reject duplicate keys, of which PyYAML would silently keep the last."""
        seen_keys = set()
        for key_node, _ in node.value:
            key = _normalize_key(str(key_node.value))
            if key in seen_keys:
                problem = f'"{key}" is given twice'
                raise yaml.MarkedYAMLError(None, None, problem, key_node.start_mark)
            seen_keys.add(key)
        return super().construct_mapping(node, deep)


class ConfigSection(BaseModel):
    """A mapping that rejects unknown keys, and in which an empty value means the default."""

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            raise ValueError("expected lines of the form key: value")
        fields = {_normalize_key(key): value for key, value in fields.items()}
        if unknown_keys := fields.keys() - cls.model_fields.keys():
            key = min(unknown_keys)
            raise ValueError(f'unknown key "{key}". {cls._suggest_key(key)}')
        return {key: value for key, value in fields.items() if value not in _NULL_VALUES}

    @classmethod
    def _suggest_key(cls, unknown_key: str) -> str:
        for name, field in cls.model_fields.items():
            section = field.default
            if isinstance(section, ConfigSection) and unknown_key in type(section).model_fields:
                return f'Indent it under "{name}:".'
        if close_matches := difflib.get_close_matches(unknown_key, list(cls.model_fields), 1):
            return f'Did you mean "{close_matches[0]}"?'
        return f"Use {', '.join(cls.model_fields)}."


class CommonCrawlConfig(ConfigSection):
    """A seeded sample of the WET files of one Common Crawl snapshot."""

    crawl: str = Field(pattern=r"^[\w-]+$")
    files: int = Field(gt=0)
    seed: int = 0
    folder: Path = Path("build/downloads")
    url: str = "https://data.commoncrawl.org"


class CorpusConfig(ConfigSection):
    """The sources of a corpus, and the options of `index` and `parse`."""

    sources: StringList = []
    commoncrawl: CommonCrawlConfig | None = None
    split: str | None = None
    text_field: str | None = None
    encoding: str | None = None
    language: str | None = None
    skip_broken: bool = False
    dedupe: bool = False
    lemmas: str | None = None
    metadata: str | None = None
    parser: str | None = None
    parse_words: int | None = None


class ScoreConfig(ConfigSection):
    """The arguments of `score`."""

    candidates: Path | None = None
    out: Path | None = None
    column: str = "phrase"
    given: StringList = []
    given_any: StringList = []
    where: StringList = []
    by: str | None = None
    against: Path | None = None
    contexts: bool = True
    unit: str = "occurrences"
    patterns: bool = False
    model: Path | None = None
    encoding: str | None = None
    sheet: str | None = None


class InputConfig(ConfigSection):
    """One input of an experiment, identified by its checksum."""

    path: str  # a file or directory, relative to the data directory
    # If empty, `path` names a data set of `data`. PowerShell prints checksums in upper case.
    sha256: Annotated[str, AfterValidator(str.lower)] = ""
    source: str = ""  # its origin, reported if the input is missing
    url: str | None = None  # a public copy that needs no conversion


type InputConfigOrPath = Annotated[
    InputConfig, BeforeValidator(lambda value: {"path": value} if isinstance(value, str) else value)
]


class HeadlineConfig(ConfigSection):
    """An experiment's entry in the report's summary. `best` and `baseline` name results."""

    task: str
    measure: str
    best: str
    best_name: str = "mwedist"
    baseline: str | None = None
    baseline_name: str = "baseline"
    published: float | None = None
    published_by: str = "published"


class ExperimentOptions(ConfigSection):
    """Options that only some kinds of experiment read."""

    group: str = "phrase"  # the column whose values group the rows
    one_in: list[PositiveInt] = Field(default=[64, 16, 4, 1], min_length=1)  # corpus fractions
    files: StringList = []  # the corpus files to sample
    sample: PositiveInt = 1  # keep one in this many of their documents
    conditions: dict[str, StringList] = {}  # by list or domain
    unlisted: dict[str, float] = {}  # by kind: the odds of an expression over those of an entry
    lemmas: str = "en"
    parser: str | None = None
    parsers: dict[str, str] = {}  # by language
    spacy: str = "en_core_web_sm"  # the baseline recognizer


class ExperimentConfig(ConfigSection):
    """An experiment: its kind, its inputs and its expected results."""

    kind: str
    title: str
    about: str = ""
    seed: NonNegativeInt = 0
    inputs: dict[str, InputConfigOrPath]
    options: ExperimentOptions = ExperimentOptions()
    headline: HeadlineConfig | None = None
    expected: dict[str, float] = {}
    tolerance: NonNegativeFloat = 0.001


class RunConfig(ConfigSection):
    """A complete config file."""

    corpus: CorpusConfig = CorpusConfig()
    index: Path | None = None
    score: ScoreConfig = ScoreConfig()
    experiment: ExperimentConfig | None = None

    @classmethod
    def from_yaml(cls, path: Path) -> Self:
        """Read and validate the config at `path`, or raise `InputError` for its first error."""
        with report_record_errors(path):
            text = "".join(read_validated_lines(path, None, "Save it as UTF-8."))
        try:
            return cls.model_validate(yaml.load(_replace_no_break_spaces(text), _StringLoader))
        except yaml.MarkedYAMLError as error:
            line_number = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = f"{path}, line {line_number}: not valid YAML ({error.problem})."
        except yaml.YAMLError as error:
            problem = f"{path}: not valid YAML ({error})."
        except ValidationError as error:
            details = error.errors()[0]
            key_path = ".".join(map(str, details["loc"]))
            location = f"{path}, {key_path}" if key_path else path
            # For a validator's own ValueError, "msg" has a prefix that says nothing.
            cause = details["ctx"]["error"] if details["type"] == "value_error" else details["msg"]
            problem = f"{location}: {cause}"
        raise InputError(problem, value=path)
