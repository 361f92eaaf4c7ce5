"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print("mwedist", version("mwedist"))
        raise Exit


Version = Annotated[
    bool,
    Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
]
Sources = Annotated[list[str], Argument(metavar="SOURCE...", help="Files, directories and globs.")]
TableFile = Annotated[Path, Argument(help="A list (txt), CSV, TSV, xlsx, JSON or Parquet file.")]
Index = Annotated[Path, Option("--index", metavar="DIR", help="The index directory.")]
Out = Annotated[
    Path | None,
    Option("--out", metavar="FILE", help="Write .parquet, .csv, .tsv, .jsonl, .xlsx or .html."),
]
Column = Annotated[str, Option("--column", help="The column that holds the phrases.")]
Sheet = Annotated[str | None, Option("--sheet", help="The worksheet, if several have the column.")]
Encoding = Annotated[
    str | None, Option("--encoding", help="The encoding of files that are not in UTF-8.")
]
Split = Annotated[
    str | None,
    Option(
        "--split",
        metavar="auto|none|passage|paragraph|line",
        help="What a document is. By default a record or file; long plain text becomes passages.",
    ),
]
TextField = Annotated[
    str | None, Option("--text-field", help="The field or column with the text, if it is unusual.")
]
SkipBroken = Annotated[
    bool, Option("--skip-broken", help="Skip malformed records, and count them.")
]
Given = Annotated[
    list[str] | None,
    Option("--given", metavar="PHRASE", help="Count among documents with this. Repeated: all."),
]
GivenAny = Annotated[
    list[str] | None,
    Option(
        "--given-any", metavar="PHRASE", help="Repeated: the condition with the lowest MED wins."
    ),
]
Where = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="FIELD=VALUE",
        help="Only these documents. Also != < <= > >= and A|B. Repeated: all.",
    ),
]
By = Annotated[
    str | None, Option("--by", metavar="FIELD", help="Each value of this, against the rest.")
]
Against = Annotated[
    Path | None, Option("--against", metavar="INDEX", help="Compare with this corpus.")
]
Parser = Annotated[
    str | None, Option("--parser", metavar="MODEL", help="A spaCy model's name or directory.")
]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", help="Workers. By default, all cores.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Texts = Annotated[list[Path], Argument(metavar="SOURCE...", help="Files, directories and globs.")]
Patterns = Annotated[
    bool, Option("--patterns", help="Read *, ..., word*, (his|her), one's and someone as slots.")
]
Contexts = Annotated[bool, Option("--contexts", help="Add idiomaticity, completeness and more.")]
Model = Annotated[Path | None, Option("--model", help="A model from train, for the score column.")]
Label = Annotated[str, Option("--label", metavar="COLUMN", help="Labels of 1 and 0, or ratings.")]
Literal = Annotated[
    bool | None,
    Option(
        "--literal/--no-literal",
        help="A higher label is more literal. By default, if its name says so.",
    ),
]
Group = Annotated[
    str | None, Option("--group", metavar="COLUMN", help="Rows with one value stay together.")
]
Method = Annotated[
    str, Option("--method", metavar="default|paper", help="Ours, or Bu, Zhu and Li's exactly.")
]
Top = Annotated[int | None, Option("--top", metavar="N", help="Only the best N phrases.")]
Seed = Annotated[int, Option("--seed", min=0, help="The random seed.")]
Threshold = Annotated[float | None, Option(help="Select the triples above this value.")]
Data = Annotated[
    Path | None, Option(metavar="DIR", help="The experiments' data. By default build/data.")
]
