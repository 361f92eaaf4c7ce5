"""What every experiment works with: verified inputs, indexes, a test split and a result type."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from hitcount.arrays import BoolArray, FloatArray
from hitcount.download import download_file
from hitcount.errors import InputError, Message, Option
from hitcount.files import compute_digest, write_atomically
from hitcount.index import Index
from hitcount.readers import (
    PathLike,
    ReaderOptions,
    find_files,
    normalize_language_code,
    parse_split_mode,
    read_documents,
)
from mwedist.api.corpus_config import BUILD_DIRECTORY, resolve_package_source, update_index
from mwedist.config import CorpusConfig, ExperimentConfig, ExperimentOptions, InputConfig
from mwedist.datasets.catalog import DEFAULT_DATA_DIRECTORY, compute_checksum, find_datasets
from mwedist.models.classifier import Classifier
from mwedist.models.metrics import Ranking


class ExperimentSkippedError(InputError):
    """The experiment cannot run on these inputs, and no command would change that."""


@dataclass(frozen=True)
class ResolvedInput:
    """An input file or directory whose checksum has been verified."""

    path: Path
    sha256: str
    files: list[Path]  # what the checksum covers: `path` itself, or some of the files in it


@dataclass(frozen=True)
class Plot:
    """A line plot. `lines` maps each legend label to its x and y values."""

    title: str
    x_label: str
    y_label: str
    lines: dict[str, tuple[FloatArray, FloatArray]]
    log_x: bool = False


@dataclass(frozen=True)
class ExperimentResult:
    """Tables by title, plots, and examples of the worst errors."""

    tables: dict[str, pd.DataFrame]  # the non-numeric columns of a table identify its rows
    plots: list[Plot] = field(default_factory=list)
    errors: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass
class ExperimentContext:
    """An experiment's config and inputs. It builds indexes of the corpus on demand."""

    experiment: ExperimentConfig
    corpus: CorpusConfig
    inputs: dict[str, ResolvedInput]
    user_index: Index | None = None  # replaces the input named "corpus"
    opened_index: Index | None = field(default=None, init=False)  # None until `index` is read

    @property
    def options(self) -> ExperimentOptions:
        """The config's options."""
        return self.experiment.options

    @property
    def seed(self) -> int:
        """The config's random seed."""
        return self.experiment.seed

    @property
    def index(self) -> Index:
        """The user's index, or that of the full corpus, which experiments share on disk."""
        if self.opened_index is None:
            self.opened_index = self.user_index or self.build_corpus_index(self.corpus)
        return self.opened_index

    def get_input_path(self, name: str) -> Path:
        """Return the path of the input `name`."""
        return self._get_input(name).path

    def build_corpus_index(self, corpus: CorpusConfig) -> Index:
        """Return an index of the full corpus, built with the settings in `corpus`."""
        files = self._get_input("corpus").files
        return build_named_index(files, corpus, self._format_index_name(corpus))

    def build_sampled_index(
        self, one_in: int, files: Sequence[str] = (), parser: str | None = None
    ) -> Index:
        """Return an index of one document in `one_in`, from `files` of the corpus or all of it.

        Documents are selected by hash, so a sample is a subset of those for divisors of `one_in`.
        """
        if one_in == 1 and not files and not parser:
            return self.index
        files_digest = [compute_digest(files)[:6]] if files else []
        name = "-".join([self._format_index_name(self.corpus), *files_digest, f"1-in-{one_in}"])
        sample_path = BUILD_DIRECTORY / "samples" / f"{name}.parquet"
        if not sample_path.exists():
            self._write_sample(sample_path, one_in, files)
        config = CorpusConfig(dedupe=self.corpus.dedupe, lemmas=self.corpus.lemmas, parser=parser)
        return build_named_index(sample_path, config, name)

    def build_parsed_sample(self) -> Index:
        """Return the parsed index that the options `sample`, `files` and `parser` describe."""
        options = self.options
        index = self.build_sampled_index(options.sample, options.files, options.parser)
        return require_parses(index)

    def get_unlisted_odds(self, *required_kinds: str) -> dict[str, float]:
        """Return, by kind, the number of true expressions per dictionary entry."""
        odds = self.options.unlisted
        if missing_kinds := [kind for kind in required_kinds if odds.get(kind, 0) <= 0]:
            raise InputError(
                f'the option "unlisted" needs a number above 0 for {", ".join(missing_kinds)}.',
                value=missing_kinds,
            )
        return odds

    def _get_input(self, name: str) -> ResolvedInput:
        if name == "corpus" and self.user_index:
            raise ExperimentSkippedError(
                "it needs the reference corpus's source files, and not only an index."
            )
        if name not in self.inputs:
            raise InputError(f'the experiment needs an input named "{name}".', value=name)
        return self.inputs[name]

    def _format_index_name(self, corpus: CorpusConfig) -> str:
        corpus_input = self._get_input("corpus")
        digest = compute_digest(corpus_input.sha256, corpus.model_dump(exclude_defaults=True))
        return f"{corpus_input.path.name.split('.')[0]}-{digest[:6]}"

    def _write_sample(self, sample_path: Path, one_in: int, files: Sequence[str]) -> None:
        corpus_input = self._get_input("corpus")
        paths = [corpus_input.path / file for file in files] or corpus_input.files
        source_files = find_files(paths).readable_files
        texts = [
            document.dehyphenated_text
            for document in read_documents(source_files, _build_reader_options(self.corpus))
            if xxhash.xxh3_64_intdigest(document.text.encode()) % one_in == 0
        ]
        sample_path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(sample_path) as temp_path:
            pd.DataFrame({"text": texts}).to_parquet(temp_path)


def resolve_experiment_inputs(
    inputs: dict[str, InputConfig], data: PathLike | None
) -> dict[str, ResolvedInput]:
    """Find each input in the directory `data` or download it, and verify its checksum."""
    data_directory = Path(data or DEFAULT_DATA_DIRECTORY).expanduser()
    return {
        name: _resolve_pinned_input(config, data_directory)
        if config.sha256
        else _resolve_catalog_input(config.path, data_directory)
        for name, config in inputs.items()
    }


def list_input_paths(inputs: dict[str, InputConfig], data: PathLike | None) -> list[Path]:
    """Return every path at which an input may be resolved, without checksums or downloads."""
    data_directory = Path(data or DEFAULT_DATA_DIRECTORY).expanduser()
    paths = [data_directory / config.path for config in inputs.values()]
    for config in inputs.values():
        if config.sha256:
            paths += [Path(resolve_package_source(config.path)), _get_download_path(config)]
    return paths


def _resolve_catalog_input(relative_path: str, data_directory: Path) -> ResolvedInput:
    """Resolve an input whose checksum is in the catalog of data sets."""
    dataset, *other_datasets = find_datasets(relative_path)
    if other_datasets:
        raise InputError(
            f'"{relative_path}" holds several data sets.',
            value=relative_path,
            hint="Name one, or give its sha256.",
        )
    dataset_path = data_directory / dataset.path
    if not dataset_path.exists():
        if dataset.not_rebuilt:
            problem = f"{dataset.path} cannot be rebuilt: {dataset.not_rebuilt}."
            raise ExperimentSkippedError(problem, value=dataset.path)
        hint = Message("Run `make data`, or name the data directory with ", Option("data"), ".")
        raise InputError(f"{dataset_path} is missing.", value=dataset_path, hint=hint)
    if not dataset.matches_checksum(dataset_path):
        raise InputError(
            f"{dataset_path} is not the data set of that name: its checksum differs.",
            value=dataset_path,
        )
    path = data_directory / relative_path
    files = dataset.list_files(dataset_path) if relative_path == dataset.path else [path]
    return ResolvedInput(path, dataset.sha256, files)


def _resolve_pinned_input(config: InputConfig, data_directory: Path) -> ResolvedInput:
    """Resolve an input whose checksum is in the experiment's config."""
    local_paths = data_directory / config.path, Path(resolve_package_source(config.path))
    path = next(filter(Path.exists, local_paths), None) or _download_input(config)
    if (actual := compute_checksum(path)) != config.sha256:
        raise InputError(
            f"{path} is not the input that the config names: its checksum is {actual}.", value=path
        )
    return ResolvedInput(path, actual, [path])


def _download_input(config: InputConfig) -> Path:
    if not config.url:
        raise InputError(
            f"missing from the data directory: {config.path} ({config.source}).",
            value=config.path,
            hint=Message("Name the directory with ", Option("data"), "."),
        )
    download_path = _get_download_path(config)
    if not download_path.exists():
        download_path.parent.mkdir(parents=True, exist_ok=True)
        download_file(
            config.url, download_path, lambda path: compute_checksum(path) == config.sha256
        )
    return download_path


def _get_download_path(config: InputConfig) -> Path:
    return BUILD_DIRECTORY / "downloads" / f"{config.sha256[:16]}-{Path(config.path).name}"


def build_named_index(sources: Path | list[Path], corpus: CorpusConfig, name: str) -> Index:
    """Build or update the index `name` in the build directory. A parsed one is kept separately."""
    directory = BUILD_DIRECTORY / "index" / (f"{name}-parsed" if corpus.parser else name)
    paths = [sources] if isinstance(sources, Path) else sources
    update_index(corpus.model_copy(update={"sources": list(map(str, paths))}), directory)
    return Index(directory)


def require_parses(index: Index) -> Index:
    """Return `index`, or raise `InputError` if it has no parse."""
    if not index.parses:
        raise InputError(
            "the experiment needs a parse.",
            hint='Under "options", add "parser: en_core_web_sm" or another spaCy model.',
        )
    return index


def _build_reader_options(corpus: CorpusConfig) -> ReaderOptions:
    language = corpus.language and normalize_language_code(corpus.language)
    split = parse_split_mode(corpus.split)
    return ReaderOptions(split, corpus.text_field, corpus.encoding, language, corpus.skip_broken)


def is_in_test_split(groups: Iterable[object]) -> BoolArray:
    """Return whether each group hashes into the reported half. The other half is for tuning."""
    keys = (" ".join(str(group).casefold().split()).encode() for group in groups)
    return np.array([hashlib.sha256(key).digest()[0] & 1 for key in keys], bool)


def build_split_masks(groups: Iterable[object]) -> dict[str, BoolArray]:
    """Return row masks for the test split and the full gold set, by their names in results."""
    is_test = is_in_test_split(groups)
    if not is_test.any():
        raise InputError("the gold set is too small: none of its rows is in the test split.")
    return {"second half": is_test, "whole": np.ones_like(is_test)}


def stack_tables(tables: dict[str, pd.DataFrame], key_column: str) -> pd.DataFrame:
    """Concatenate `tables`, with their keys in a new first column."""
    return pd.concat(tables, names=[key_column]).reset_index(level=0).reset_index(drop=True)


def export_classifier(
    name: str, model: Classifier, features: pd.DataFrame, labels: FloatArray
) -> pd.DataFrame:
    """Write `model` as the pretrained model `name`, and return its fit to its training data."""
    model.made_by = format_training_command(name.partition("-")[0])
    model.write(prepare_model_path(name))
    precision = Ranking(model.predict(features), labels).compute_average_precision()
    return pd.DataFrame(
        [{"examples": len(labels), "base_rate": labels.mean(), "average_precision": precision}]
    )


def format_training_command(config_name: str) -> str:
    """Return the shell command that a pretrained model stores as its provenance."""
    return f"mwedist run configs/models/{config_name}.yaml --data DATA"


def prepare_model_path(name: str) -> Path:
    """Return the output path of the model `name`, and create its directory."""
    directory = BUILD_DIRECTORY / "models"
    directory.mkdir(parents=True, exist_ok=True)
    return directory / f"{name}.json"
