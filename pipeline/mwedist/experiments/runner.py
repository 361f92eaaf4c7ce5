"""Run one experiment or a directory of them, write the reports, and check expected results."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from hitcount.errors import InputError, Message, log
from hitcount.files import compute_digest
from hitcount.index import Index
from hitcount.parser import find_parser_directory
from hitcount.readers import PathLike
from mwedist.api.corpus_config import BUILD_DIRECTORY, resolve_package_source
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.config import CorpusConfig, ExperimentConfig, RunConfig
from mwedist.experiments.context import (
    ExperimentContext,
    ExperimentResult,
    ExperimentSkippedError,
    list_input_paths,
    resolve_experiment_inputs,
)
from mwedist.experiments.report import build_task_summary, write_reports

# By a config's `kind`: a function in this package from ExperimentContext to ExperimentResult.
# It is imported on demand.
EXPERIMENT_FUNCTIONS = {
    "ranking": "tasks.idioms:run_idiom_ranking",
    "name_lists": "tasks.name_lists:run_name_lists",
    "corpus_size": "tasks.name_lists:run_corpus_size",
    "list_answers": "tasks.answers:run_list_answers",
    "factoid_answers": "tasks.answers:run_factoid_answers",
    "complex_names": "tasks.complex_names:run_complex_names",
    "verb_triples": "tasks.verb_triples:run_verb_triples",
    "idiom_coverage": "tasks.idioms:run_idiom_coverage",
    "lists_by_kind": "tasks.lists_by_kind:run_lists_by_kind",
    "term_extraction": "tasks.terms:run_term_extraction",
    "parseme": "tasks.running_text:run_parseme",
    "magpie": "tasks.running_text:run_magpie",
    "completeness_model": "trainers.phrase_scores:train_completeness_model",
    "names_model": "trainers.names:train_name_models",
    "idiomaticity_model": "trainers.phrase_scores:train_idiomaticity_model",
    "discovery_models": "trainers.discovery:train_discovery_models",
    "bare_model": "trainers.discovery:train_unpunctuated_model",
    "terms_model": "tasks.terms:train_terms_model",
    "verbal_model": "tasks.running_text:train_verbal_model",
}
_CONFIG_SUFFIXES = (".yaml", ".yml")


def run_experiment(
    name: str,
    experiment: ExperimentConfig,
    corpus: CorpusConfig,
    data: PathLike | None,
    out: PathLike | None,
    user_index: Index | None = None,
) -> pd.DataFrame:
    """Return the measured values of the expected and headline results; all, if none is expected.

    A difference from an expected value raises `InputError`, unless `user_index` replaces the
    config's corpus.
    """
    if experiment.kind not in EXPERIMENT_FUNCTIONS:
        raise InputError(
            f'unknown kind of experiment "{experiment.kind}".',
            value=experiment.kind,
            hint=f"Use {', '.join(EXPERIMENT_FUNCTIONS)}.",
        )
    report_directory = _get_report_root(user_index) / name
    protected_inputs = [*_list_experiment_inputs(experiment, corpus, data), user_index]
    for report_path in (report_directory / "report.html", *report_directory.glob("*.parquet")):
        prepare_output_path(
            report_path, protected_inputs, option="working directory", create_parent=False
        )
    output_path = prepare_output_path(out, protected_inputs)
    input_configs = dict(experiment.inputs)
    if user_index and not input_configs.pop("corpus", None):
        raise ExperimentSkippedError("it reads no corpus.")
    inputs = resolve_experiment_inputs(input_configs, data)
    context = ExperimentContext(experiment, corpus, inputs, user_index)
    experiment_function = resolve_name(f"{__package__}.{EXPERIMENT_FUNCTIONS[experiment.kind]}")
    result: ExperimentResult = experiment_function(context)

    signature = build_signature(
        "run",
        context.opened_index,
        kind=experiment.kind,
        seed=experiment.seed,
        inputs={input_configs[key].path: resolved.sha256[:16] for key, resolved in inputs.items()},
        options=experiment.options.model_dump(exclude_unset=True),
    )
    report_directory.mkdir(parents=True, exist_ok=True)
    for title, table in result.tables.items():
        write_result(table, signature, report_directory / f"{title.replace(' ', '-')}.parquet")
    measured = _flatten_tables(result.tables)
    summary = build_task_summary(experiment, measured, is_user_corpus=bool(user_index))
    log.info(f"Report: {write_reports(report_directory, experiment, result, summary, signature)}")

    comparison = _build_comparison_table(experiment, measured)
    if user_index:
        comparison = comparison.rename(columns={"expected": "reference"})
    else:
        if unknown_results := experiment.expected.keys() - measured.keys():
            result_name = min(unknown_results)
            raise InputError(f'"{result_name}" is expected, but is no result.', value=result_name)
        _check_drift(comparison.dropna(subset="expected"), experiment.tolerance)
    return write_result(comparison, signature, output_path)


def run_experiment_suite(
    directory: Path, data: PathLike | None, out: PathLike | None, user_index: Index | None
) -> pd.DataFrame:
    """Run every config in `directory`, and return its headline result, or all if it has none.

    An experiment that fails or is skipped does not stop the rest.
    """
    configs = {path.stem: RunConfig.from_yaml(path) for path in _list_config_paths(directory)}
    output_path = prepare_output_path(out, iter_suite_inputs(directory, data), user_index)
    tables, failed_names = [], []
    for name, config in configs.items():
        if not (experiment := config.experiment):
            continue
        log.info(f"Running {name}")
        try:
            table = run_experiment(name, experiment, config.corpus, data, None, user_index)
        except ExperimentSkippedError as error:
            log.warning(Message(f"Skipped {name}: ", error.message))
        except InputError as error:
            log.warning(Message(f"Failed {name}: ", error.message))
            failed_names.append(name)
        else:
            if experiment.headline:
                table = table[table["result"] == experiment.headline.best]
            tables.append(table.assign(experiment=name))
    if tables:
        log.info(f"All in one report: {_get_report_root(user_index) / 'report.html'}")
    if failed_names:
        raise InputError(
            f"these experiments failed: {', '.join(failed_names)}. The causes are above.",
            value=failed_names,
        )
    if not tables:
        raise InputError(f"{directory} has no experiment that can run.", value=directory)
    table = pd.concat(tables, ignore_index=True).set_index("experiment").reset_index()
    return write_result(table, build_signature("run", user_index), output_path)


def iter_suite_inputs(path: Path, data: PathLike | None) -> Iterator[object]:
    """Yield the config at `path`, or each one in that directory, and its experiment's inputs."""
    for config_path in _list_config_paths(path) if path.is_dir() else [path]:
        config = RunConfig.from_yaml(config_path)
        yield config_path
        if config.experiment:
            yield from _list_experiment_inputs(config.experiment, config.corpus, data)


def _list_config_paths(directory: Path) -> list[Path]:
    """Return the YAML files, except hidden ones such as the "._" files that macOS adds."""
    visible_paths = directory.glob("[!.]*")
    paths = sorted(path for path in visible_paths if path.suffix.lower() in _CONFIG_SUFFIXES)
    for name, count in Counter(path.stem for path in paths).items():
        if count > 1:
            raise InputError(
                f'{directory} has {count} configs named "{name}".',
                value=name,
                hint="Keep one by that name.",
            )
    return paths


def _list_experiment_inputs(
    experiment: ExperimentConfig, corpus: CorpusConfig, data: PathLike | None
) -> list[object]:
    """Return the files and directories that an experiment reads, for `prepare_output_path`."""
    options = experiment.options
    parsers = [corpus.parser, options.parser, options.spacy, *options.parsers.values()]
    return [
        *list_input_paths(experiment.inputs, data),
        *map(find_parser_directory, parsers),
        corpus.metadata and resolve_package_source(corpus.metadata),
    ]


def _get_report_root(user_index: Index | None) -> Path:
    """Return a separate directory per index, so that no report mixes two corpora."""
    if not user_index:
        return BUILD_DIRECTORY / "experiments"
    directory = user_index.directory.resolve()
    return BUILD_DIRECTORY / f"experiments-on-{directory.name}-{compute_digest(directory)[:6]}"


def _flatten_tables(tables: dict[str, pd.DataFrame]) -> dict[str, float]:
    """Return every numeric cell under the name "table title / row labels / column"."""
    measured: dict[str, float] = {}
    for title, table in tables.items():
        numeric_table = table.select_dtypes("number")
        row_labels = table.drop(columns=numeric_table.columns).astype(str).to_numpy()
        for labels, row in zip(row_labels, numeric_table.to_dict("records"), strict=True):
            for column, value in row.items():
                measured[" / ".join([title, *labels, str(column)])] = value
    return measured


def _build_comparison_table(
    experiment: ExperimentConfig, measured: dict[str, float]
) -> pd.DataFrame:
    """Return the columns "result", "measured" and "expected"."""
    result_names = list(experiment.expected or measured)
    if experiment.headline and experiment.headline.best not in result_names:
        result_names.append(experiment.headline.best)
    comparison = pd.DataFrame({"result": result_names})
    comparison["measured"] = comparison["result"].map(measured).astype(float)
    comparison["expected"] = comparison["result"].map(experiment.expected).astype(float)
    return comparison


def _check_drift(comparison: pd.DataFrame, tolerance: float) -> None:
    """Raise `InputError` if a measured value is NaN, or over `tolerance` from the expected one."""
    is_close = (comparison["measured"] - comparison["expected"]).abs() <= tolerance
    drifted = comparison[~is_close]
    if len(drifted):
        first = drifted.iloc[0]
        raise InputError(
            f"{len(drifted)} of {len(comparison)} results drifted. "
            f'"{first.result}" is {first.measured:.4f}, not {first.expected}.',
            value=first.result,
        )
