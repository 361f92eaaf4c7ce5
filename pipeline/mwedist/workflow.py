"""`run`: execute a config, which builds an index and scores a list, or runs an experiment."""

import glob
import os
import shlex
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from hitcount.errors import InputError, Message, Option, log, require_path
from hitcount.files import compute_digest
from hitcount.index import Index
from hitcount.parallel import use_workers
from hitcount.readers import PathLike
from mwedist.api.corpus_config import (
    BUILD_DIRECTORY,
    PACKAGE_PREFIX,
    iter_corpus_inputs,
    update_index,
)
from mwedist.api.output import format_output_summary, prepare_output_path
from mwedist.api.score import score
from mwedist.config import CorpusConfig, RunConfig


def run(
    config: PathLike,
    *,
    corpus: str | None = None,
    candidates: PathLike | None = None,
    parser: str | None = None,
    index_only: bool = False,
    explore: bool = False,
    data: PathLike | None = None,
    on: PathLike | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Bring a config's index up to date and score its candidates, or run its experiment.

    Args:
        config: A YAML file, or a directory of experiment configs, all of which are run.
        corpus: A file, directory or glob, or several separated by spaces, to use instead of the
            config's sources. It gets an index of its own.
        candidates: A list or table to score instead of the config's.
        parser: A spaCy model's name or directory, to use instead of the config's.
        index_only: Stop after indexing.
        explore: Serve the page after indexing, instead of scoring.
        data: The directory of the experiments' inputs. By default `build/data`.
        on: An index directory, or a corpus's config, that replaces the experiments' corpus.
        out: The output file. For scores, by default the config's, or one in `build/scores`.
        jobs: The number of workers. By default, one per core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        The result of the last step: that of `score`, that of `info`, or the experiments' figures.

    Raises:
        InputError: The config is invalid, an input is missing, `corpus` is given for an
            experiment or `on` without one, or an experiment fails.
    """
    config_path = Path(config)
    run_config = None if config_path.is_dir() else RunConfig.from_yaml(config_path)
    if not run_config or run_config.experiment:
        if corpus:
            problem = Message("an experiment takes no ", Option("corpus"), ".")
            hint = Message("Pass its index to ", Option("on"), ".")
            raise InputError(problem, parameter="corpus", value=corpus, hint=hint)
        with use_workers(jobs, scheduler):
            return _run_experiments(config_path, run_config, data, out, on)
    if on:
        problem = Message(Option("on"), f" needs an experiment, and {config} has none.")
        raise InputError(problem, parameter="on", value=on)

    corpus_name = config_path.stem
    if corpus:
        sources = _split_sources(corpus)
        run_config.corpus = _replace_sources(run_config.corpus, sources)
        run_config.index = None
        corpus_name = _build_corpus_name(sources)
    run_config.corpus.parser = parser or run_config.corpus.parser
    candidates = candidates or run_config.score.candidates
    index_directory = _get_index_directory(run_config, corpus_name)
    # In the working directory and not beside the index, since the build directory is disposable.
    decisions_path = f"{index_directory.name}-decisions.csv"

    # Paths are checked before the index is built, which may take hours.
    check_output = partial(
        prepare_output_path, planned_indexes=[index_directory], create_parent=False
    )
    if explore:
        corpus_inputs = iter_corpus_inputs(run_config.corpus, index_directory, decisions_path)
        check_output(decisions_path, chain([config], corpus_inputs), option="working directory")
    elif candidates and not index_only:
        require_path(candidates, "candidates")
        if run_config.score.model:
            require_path(run_config.score.model, "model")
        default_out = BUILD_DIRECTORY / "scores" / corpus_name / f"{Path(candidates).stem}.parquet"
        out = out or run_config.score.out or default_out
        score_inputs = _iter_score_inputs(run_config, index_directory, out)
        check_output(out, chain([config, candidates], score_inputs))

    with use_workers(jobs, scheduler):
        index_info = _update_and_log_index(run_config.corpus, index_directory, candidates)
        if explore:
            from mwedist.web import server  # nothing else needs a web server

            server.explore(index_directory, decisions=decisions_path)
        if index_only or explore or not candidates:
            return index_info
        assert out
        score_options = run_config.score.model_dump(exclude={"candidates", "out"})
        scores = score(candidates, index_directory, out=out, **score_options)
    log.info(format_output_summary(scores, out))
    return scores


def _iter_score_inputs(
    run_config: RunConfig, index_directory: Path, out: PathLike
) -> Iterator[object]:
    """Yield the config's model, corpus and reference index, which `out` must not overwrite."""
    yield run_config.score.model
    yield from iter_corpus_inputs(run_config.corpus, index_directory, out)
    against = run_config.score.against
    # The config's own index may not be built yet, and its sources were yielded above.
    if against and against.expanduser().resolve() != index_directory.expanduser().resolve():
        yield Index(against, check_sources=False)


def _run_experiments(
    config_path: Path,
    run_config: RunConfig | None,
    data: PathLike | None,
    out: PathLike | None,
    on: PathLike | None,
) -> pd.DataFrame:
    """Run the experiment of `run_config`, or without one, all in the directory `config_path`."""
    from mwedist.experiments import runner  # it imports matplotlib

    inputs = runner.iter_suite_inputs(config_path, data)
    planned_indexes = [BUILD_DIRECTORY / "index"]  # experiments name their indexes by checksum
    if out and on and (on_path := Path(on).expanduser()).is_file():
        on_config = RunConfig.from_yaml(on_path)
        index_directory = _get_index_directory(on_config, on_path.stem)
        corpus_inputs = iter_corpus_inputs(on_config.corpus, index_directory, out)
        inputs = chain(inputs, [on_path], corpus_inputs)
        planned_indexes.append(index_directory)
    prepare_output_path(out, inputs, planned_indexes=planned_indexes, create_parent=False)
    user_index = _open_or_build_index(Path(on).expanduser()) if on else None
    if not (run_config and run_config.experiment):
        return runner.run_experiment_suite(config_path, data, out, user_index)
    return runner.run_experiment(
        config_path.stem, run_config.experiment, run_config.corpus, data, out, user_index
    )


def _open_or_build_index(path: Path) -> Index:
    """Open the index directory `path`, or update and open the index of the config `path`."""
    if not path.is_file():
        return Index(path)
    run_config = RunConfig.from_yaml(path)
    index_directory = _get_index_directory(run_config, path.stem)
    _update_and_log_index(run_config.corpus, index_directory, run_config.score.candidates)
    return Index(index_directory)


def _get_index_directory(run_config: RunConfig, corpus_name: str) -> Path:
    return run_config.index or BUILD_DIRECTORY / "index" / corpus_name


def _update_and_log_index(
    corpus: CorpusConfig, index_directory: Path, candidates: PathLike | None
) -> pd.DataFrame:
    """Bring the index up to date, with `candidates` excluded from it, and return its `info`."""
    info = update_index(corpus, index_directory, [Path(candidates)] if candidates else [])
    log.info(f"Index {index_directory}: {info.documents[0]:,} documents, {info.words[0]:,} words")
    return info


def _replace_sources(corpus: CorpusConfig, sources: list[str]) -> CorpusConfig:
    # Packaged metadata, such as the demo's, describes only the packaged corpus.
    has_packaged_metadata = (corpus.metadata or "").startswith(PACKAGE_PREFIX)
    metadata = None if has_packaged_metadata else corpus.metadata
    return corpus.model_copy(update={"sources": sources, "commoncrawl": None, "metadata": metadata})


def _build_corpus_name(sources: list[str]) -> str:
    """Return a readable name with a hash of `sources`, so that two corpora never share an index."""
    paths = [Path(source).resolve() for source in sources]
    stem = paths[0].name.split(".")[0].strip("*?") or "corpus"
    return f"{stem}-{compute_digest(paths)[:6]}"


def _split_sources(corpus: str) -> list[str]:
    """Split `corpus` at spaces, as make passes several sources, if only the parts exist."""
    if _matches_any_path(corpus):
        return [corpus]
    try:
        sources = shlex.split(corpus)
    except ValueError:
        return [corpus]
    return sources if sources and all(map(_matches_any_path, sources)) else [corpus]


def _matches_any_path(pattern: str) -> bool:
    return os.path.exists(pattern) or bool(glob.glob(pattern))
