"""Write a self-contained HTML report for each experiment, and one that combines them."""

import base64
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from pydantic import Field, TypeAdapter

from hitcount.arrays import FloatArray
from hitcount.errors import InputError
from hitcount.files import write_atomically
from hitcount.index import Index
from mwedist.api.columns import adjust_score_directions, get_score_direction
from mwedist.api.examples import examples
from mwedist.config import ExperimentConfig
from mwedist.experiments.context import ExperimentResult, Plot
from mwedist.models.metrics import Ranking

_ERRORS_PER_LABEL = 6
_BAR_HEIGHT_INCHES = 0.21
_RESULT_COLOR = "#1f5fa8"
_REFERENCE_COLOR = "#9dbfe3"
_BASELINE_COLOR = "#9a9a9a"
_PUBLISHED_COLOR = "#d98e2b"
# Kept in each experiment's directory, so that the combined report needs no rerun.
_SECTION_FILE = ".section.html"
_SUMMARY_FILE = ".task.json"


@dataclass(frozen=True)
class Bar:
    """One bar of the summary chart."""

    name: str
    value: float
    color: Annotated[str, Field(alias="colour")]  # the key in _SUMMARY_FILE


@dataclass(frozen=True)
class TaskSummary:
    """A task's best score, beside its baseline and the published figure."""

    name: str
    measure: str
    bars: list[Bar]


_SUMMARY_ADAPTER = TypeAdapter[TaskSummary | None](
    TaskSummary | None, config={"ser_json_inf_nan": "constants"}
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mwedist.experiments"), autoescape=True, trim_blocks=True
)


def select_worst_errors(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the negatives that `measure` ranks highest, then the positives it ranks lowest."""
    labeled = table.dropna(subset=[measure, "label"])
    ranked = labeled.sort_values(measure, ascending=get_score_direction(measure) < 0, kind="stable")
    negatives, positives = ranked[ranked["label"] == 0], ranked[ranked["label"] == 1]
    return pd.concat([negatives.head(_ERRORS_PER_LABEL), positives.tail(_ERRORS_PER_LABEL)])


def build_error_table(index: Index, scored: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the worst errors among phrases that occur in `index`, with an example of each."""
    errors = select_worst_errors(scored[scored["df_phrase"] > 0], measure)
    lines = [examples(phrase, index, limit=1).iloc[0] for phrase in errors["phrase"]]
    table = errors[["phrase", "label", measure, "df_phrase"]].astype({"label": int})
    return table.assign(example=[f"{line.left}[{line.match}]{line.right}" for line in lines])


def build_precision_recall_plot(title: str, scores: pd.DataFrame, labels: FloatArray) -> Plot:
    """Return a curve for each column of `scores`, over the rows whose label is not NaN."""
    is_labeled = ~np.isnan(labels)
    lines = {}
    for name, column in adjust_score_directions(scores[is_labeled]).assign(chance=0.0).items():
        ranking = Ranking(column.to_numpy(float), labels[is_labeled])
        precision, recall = ranking.compute_precision_recall_curve()
        # A step function, whose area is the average precision.
        lines[str(name)] = np.append(0, np.repeat(recall, 2)[:-1]), np.repeat(precision, 2)
    return Plot(title, "Recall", "Precision", lines)


def build_task_summary(
    experiment: ExperimentConfig, measured: dict[str, float], is_user_corpus: bool
) -> TaskSummary | None:
    """Return the bars for the experiment's headline, or None if it has no headline."""
    if not (headline := experiment.headline):
        return None
    result_names = [headline.best, headline.baseline] if headline.baseline else [headline.best]
    for name in result_names:
        if name not in measured:
            raise InputError(f'the headline names "{name}", which is no result.', value=name)
    suffix = ", your corpus" if is_user_corpus else ""
    bars = [Bar(headline.best_name + suffix, measured[headline.best], _RESULT_COLOR)]
    if is_user_corpus and headline.best in experiment.expected:
        reference = experiment.expected[headline.best]
        bars.append(Bar(f"{headline.best_name}, reference corpus", reference, _REFERENCE_COLOR))
    if headline.baseline:
        baseline = measured[headline.baseline]
        bars.append(Bar(headline.baseline_name + suffix, baseline, _BASELINE_COLOR))
    if headline.published is not None:
        bars.append(Bar(headline.published_by, headline.published, _PUBLISHED_COLOR))
    return TaskSummary(headline.task, headline.measure, bars)


def write_reports(
    directory: Path,
    experiment: ExperimentConfig,
    result: ExperimentResult,
    summary: TaskSummary | None,
    signature: dict[str, Any],
) -> Path:
    """Write the report in `directory` and return its path. Update the parent's combined report."""
    plots = []
    for plot_number, plot in enumerate(result.plots, 1):
        svg = _render_svg(_draw_plot(plot))
        _write_text(directory / f"plot-{plot_number}.svg", svg)
        plots.append((plot.title, _encode_data_url(svg)))
    tables = {title: _format_table(table) for title, table in result.tables.items()}
    if len(result.errors):
        tables["worst errors"] = _format_table(result.errors)
    section = _TEMPLATES.get_template("section.html").render(
        experiment=experiment,
        plots=plots,
        tables=tables,
        signature=json.dumps(signature, ensure_ascii=False),
    )
    _write_text(directory / _SECTION_FILE, section)
    summary_json = _SUMMARY_ADAPTER.dump_json(summary, by_alias=True).decode()
    _write_text(directory / _SUMMARY_FILE, summary_json)
    _write_page(directory, [directory])
    root = directory.parent
    _write_page(root, sorted(path.parent for path in root.glob(f"*/{_SUMMARY_FILE}")))
    return directory / "report.html"


def _write_page(output_directory: Path, experiment_directories: list[Path]) -> None:
    """Write a report from the stored summary and section of each experiment."""
    summaries, sections = [], []
    for directory in experiment_directories:
        if summary := _SUMMARY_ADAPTER.validate_json((directory / _SUMMARY_FILE).read_bytes()):
            summaries.append(summary)
        sections.append(Markup((directory / _SECTION_FILE).read_text("utf-8")))
    chart_svg = ""
    if summaries:
        chart_svg = _render_svg(_draw_summary_chart(summaries))
        _write_text(output_directory / "summary.svg", chart_svg)
    page = _TEMPLATES.get_template("page.html").render(
        summaries=summaries, chart_url=_encode_data_url(chart_svg), sections=sections
    )
    _write_text(output_directory / "report.html", page)


def _draw_summary_chart(summaries: list[TaskSummary]) -> Figure:
    row_count = sum(len(summary.bars) + 1 for summary in summaries)
    height = 0.6 + row_count * _BAR_HEIGHT_INCHES
    figure = Figure(figsize=(9, height), layout="constrained", facecolor="white")
    axes = figure.subplots()
    row, tick_positions = 0, []
    for summary in summaries:
        tick_positions.append(row + (len(summary.bars) - 1) / 2)
        for bar in summary.bars:
            length = 0 if math.isnan(bar.value) else max(bar.value, 0)
            axes.barh(row, length, 0.85, color=bar.color)
            label = f"{bar.value:.2f}  {bar.name}"
            axes.text(length + 0.01, row, label, va="center", size=9, parse_math=False)
            row += 1
        row += 1
    tick_labels = [f"{summary.name}\n({summary.measure})" for summary in summaries]
    axes.set_yticks(tick_positions, tick_labels, parse_math=False)
    # The x axis extends past 1 to fit the bar labels.
    axes.set(xlim=(0, 1.5), xticks=[0, 0.25, 0.5, 0.75, 1], ylim=(row - 1, -1))
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines["bottom"].set_bounds(0, 1)
    return figure


def _draw_plot(plot: Plot) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained", facecolor="white")
    axes = figure.subplots()
    for name, (x, y) in plot.lines.items():
        style: dict[str, Any] = {"color": "grey", "linestyle": "--"} if name == "chance" else {}
        axes.plot(x, y, label=name, marker="o" if plot.log_x else "", **style)
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label, ylim=(0, 1.02))
    axes.set_xscale("log" if plot.log_x else "linear")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _render_svg(figure: Figure) -> str:
    """Return reproducible SVG: its ids have a fixed salt, and it has no date."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "mwedist", "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def _encode_data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _format_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` as text, with the columns x, x_low and x_high merged as "x [low, high]"."""
    formatted = table.map(_format_cell)
    for name in table.columns:
        if f"{name}_low" in table:
            low, high = formatted.pop(f"{name}_low"), formatted.pop(f"{name}_high")
            intervals = " [" + low + ", " + high + "]"
            formatted[name] += intervals.where(formatted[name] != "", "")
    return formatted


def _format_cell(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)


def _write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temp_path:
        temp_path.write_text(text, "utf-8")
