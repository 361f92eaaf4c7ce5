"""The subcommands. Each passes its arguments to the Python function of the same name.

A command's docstring is its help text. It must define no local before it calls `locals()`.
"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperGroup

import mwedist
from hitcount import prepare_lucene
from mwedist.cli import display, options

_HELP_SECTIONS = {
    "Prepare a corpus": ("index", "parse", "info"),
    "Study a word or a phrase": ("explore", "count", "examples", "collocates", "variants"),
    "Find and score expressions": ("discover", "score", "verbs", "answers"),
    "Find them in running text": ("mark", "names"),
    "Learn, check and repeat": ("train", "evaluate", "data", "run"),
}
_MAX_HELP_LENGTH = 85


class _SectionedGroup(TyperGroup):
    """A command group whose help lists the commands in sections."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        name_width = max(map(len, self.commands))
        for title, command_names in _HELP_SECTIONS.items():
            rows = [
                (name.ljust(name_width), self.commands[name].get_short_help_str(_MAX_HELP_LENGTH))
                for name in command_names
            ]
            with formatter.section(title):
                formatter.write_dl(rows)


app = Typer(
    cls=_SectionedGroup,
    help="Find and score multiword expressions in any corpus, offline.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _handle_global_options(version: options.Version = False) -> None:
    pass  # --version acts in its own callback


@app.command()
def index(
    sources: options.Sources,
    index: options.Index,
    split: options.Split = None,
    text_field: options.TextField = None,
    encoding: options.Encoding = None,
    language: Annotated[str | None, Option(metavar="CODE", help="Keep one language.")] = None,
    skip_broken: Annotated[
        bool | None, Option(help="Skip malformed records, and count them.")
    ] = None,
    dedupe: Annotated[
        bool | None, Option(help="Keep only the first copy of each document and paragraph.")
    ] = None,
    lemmas: Annotated[str | None, Option(metavar="LANG", help="Let inflected forms match.")] = None,
    metadata: Annotated[
        str | None, Option(metavar="TABLE", help="Fields, with a row for each file.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Repeated: files to leave out, from now on.")
    ] = None,
    extend: Annotated[
        bool | None,
        Option("--extend/--replace", help="Keep, or drop, the sources that are not named now."),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Build, resume or extend an index. It keeps its options until others are given."""
    prepare_lucene(for_writing=True)
    display.show_info(mwedist.index(**locals()))


@app.command()
def parse(
    index: options.Index,
    parser: options.Parser = None,
    words: Annotated[
        int | None, Option(metavar="N", help="Only an even sample of about N words.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Add lemmas, tags and dependencies to an index. It resumes."""
    display.show_info(mwedist.parse(**locals()))


@app.command()
def info(index: options.Index, where: options.Where = None, out: options.Out = None) -> None:
    """Show what an index holds, and what was skipped."""
    display.show_info(mwedist.info(**locals()), out)


@app.command()
def count(
    phrases: Annotated[list[str], Argument(metavar="PHRASE...")],
    index: options.Index,
    given: options.Given = None,
    given_any: options.GivenAny = None,
    where: options.Where = None,
    by: options.By = None,
    against: options.Against = None,
    patterns: options.Patterns = False,
    out: options.Out = None,
) -> None:
    """Show the counts and MED of a few phrases."""
    prepare_lucene()
    display.show_result(mwedist.count(**locals()), out)


@app.command()
def score(
    candidates: options.TableFile,
    index: options.Index,
    column: options.Column = "phrase",
    given: options.Given = None,
    given_any: options.GivenAny = None,
    where: options.Where = None,
    by: options.By = None,
    against: options.Against = None,
    patterns: options.Patterns = False,
    contexts: options.Contexts = False,
    unit: Annotated[
        str, Option(metavar="occurrences|documents", help="What pmi and the other baselines count.")
    ] = "occurrences",
    model: options.Model = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score each phrase of a list or table."""
    prepare_lucene()
    display.show_result(mwedist.score(**locals()), out)


@app.command()
def examples(
    phrase: str,
    index: options.Index,
    where: options.Where = None,
    given: options.Given = None,
    patterns: options.Patterns = False,
    variant: Annotated[
        str | None, Option(metavar="FORM", help="The lines of this row of variants.")
    ] = None,
    collocate: Annotated[
        str | None, Option(metavar="WORD", help="The lines of this row of collocates.")
    ] = None,
    relation: Annotated[str | None, Option(metavar="NAME", help="That row's relation.")] = None,
    limit: Annotated[int, Option(help="How many lines, evenly spread; 0 for all.")] = 20,
    width: Annotated[int, Option(help="Words on each side.")] = 8,
    sort: Annotated[
        str, Option(metavar="corpus|left|right|quality", help="quality picks the best examples.")
    ] = "corpus",
    sentences: Annotated[bool, Option("--sentences", help="Give whole sentences.")] = False,
    metadata: Annotated[bool, Option("--metadata", help="Add each document's fields.")] = False,
    out: options.Out = None,
) -> None:
    """Show the lines of the corpus behind a count."""
    prepare_lucene()
    display.show_concordance(mwedist.examples(**locals()), out)


@app.command()
def collocates(
    word: str,
    index: options.Index,
    where: options.Where = None,
    pos: Annotated[
        str | None, Option(metavar="noun|verb|adj|adv", help="Only as this part of speech.")
    ] = None,
    window: Annotated[
        int | None,
        Option(metavar="N", help="Words on each side, in place of the parse. By default 4."),
    ] = None,
    min_count: Annotated[int, Option(help="The minimum frequency of a row.")] = 1,
    top: Annotated[int, Option(metavar="N", help="Only the best N; 0 for all.")] = 100,
    out: options.Out = None,
    jobs: options.Jobs = None,
) -> None:
    """Show a word's collocates, by grammatical relation or by window."""
    display.show_result(mwedist.collocates(**locals()), out)


@app.command()
def variants(
    phrase: str,
    index: options.Index,
    where: options.Where = None,
    gap: Annotated[
        int | None, Option(metavar="N", help="Inserted words, in place of the parse. By default 3.")
    ] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="By default, detected.")] = None,
    top: options.Top = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
) -> None:
    """Show the forms that an expression takes."""
    display.show_result(mwedist.variants(**locals()), out)


@app.command()
def evaluate(
    table: Annotated[Path, Argument(help="A scored table, or a .cupt file from mark.")],
    label: options.Label = "label",
    gold: Annotated[Path | None, Option(metavar="FILE", help="The annotated .cupt file.")] = None,
    train: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Repeated: tells seen from unseen expressions."),
    ] = None,
    measures: Annotated[
        list[str] | None, Option("--measure", help="Repeated: only these columns.")
    ] = None,
    lower: Annotated[
        list[str] | None, Option(help="Repeated: a column of yours where lower is better.")
    ] = None,
    literal: options.Literal = None,
    group: options.Group = None,
    k: Annotated[int, Option("--k", help="The cutoff for precision at k.")] = 100,
    seed: options.Seed = 0,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    out: options.Out = None,
) -> None:
    """Show how well scores predict a gold column, or marks match annotations."""
    display.show_result(mwedist.evaluate(**locals()), out)


@app.command()
def train(
    table: Annotated[
        list[Path], Argument(metavar="FILE...", help="A labelled table, or .cupt files.")
    ],
    out: Annotated[Path | None, Option(metavar="MODEL", help="The JSON file to write.")] = None,
    label: options.Label = "label",
    where: options.Where = None,
    index: Annotated[
        Path | None, Option(metavar="DIR", help="The corpus that gives the scores.")
    ] = None,
    column: options.Column = "phrase",
    learner: Annotated[
        str | None, Option(metavar="logistic|trees", help="By default, the better.")
    ] = None,
    group: options.Group = None,
    literal: options.Literal = None,
    parser: options.Parser = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Learn a --model: for score from a table, or for mark from annotated sentences."""
    display.show_result(mwedist.train(**locals()))


@app.command()
def answers(
    table: options.TableFile,
    index: options.Index,
    where: options.Where = None,
    method: options.Method = "default",
    blend: Annotated[str | None, Option(metavar="COLUMN", help="Your own score or rank.")] = None,
    weight: Annotated[float, Option(help="The weight of your own score, from 0 to 1.")] = 0.75,
    column: options.Column = "phrase",
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
) -> None:
    """Merge and rank candidate answers to questions."""
    prepare_lucene()
    display.show_result(mwedist.answers(**locals()), out)


@app.command()
def names(
    texts: options.Texts,
    index: options.Index,
    where: options.Where = None,
    method: options.Method = "default",
    given_any: options.GivenAny = None,
    known: Annotated[Path | None, Option(help="For --method paper: known names.")] = None,
    language: Annotated[str, Option(metavar="CODE", help="For splitting sentences.")] = "en",
    text_field: options.TextField = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
) -> None:
    """Find names in text, complex ones too."""
    prepare_lucene()
    display.show_result(mwedist.names(**locals()), out)


@app.command()
def verbs(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="Without them, --index is read.")
    ] = None,
    parser: options.Parser = None,
    language: Annotated[str | None, Option(metavar="CODE", help="By default, detected.")] = None,
    min_count: Annotated[
        int | None, Option(help="By default 5, or less in a small corpus.")
    ] = None,
    max_verbs: Annotated[int, Option(help="Rows of the matrix: verb + preposition.")] = 5000,
    max_nouns: Annotated[int, Option(help="Columns of the matrix.")] = 10_000,
    max_relations: Annotated[int, Option(help="Syntactic relations in noun vectors.")] = 100_000,
    dimensions: Annotated[int, Option(help="Of a noun vector, after random indexing.")] = 1800,
    clusters: Annotated[int, Option(help="The number of noun clusters.")] = 1000,
    s_vn: options.Threshold = 0.1,
    r_vn: options.Threshold = 0.8,
    s_nv: options.Threshold = None,
    r_nv: options.Threshold = None,
    seed: options.Seed = 0,
    read_clusters: Annotated[Path | None, Option(help="A table of noun and cluster.")] = None,
    save_clusters: Annotated[Path | None, Option(help="Write such a table.")] = None,
    explain: Annotated[
        str | None, Option(metavar="TRIPLE", help="Show it with its cluster.")
    ] = None,
    model: options.Model = None,
    where: options.Where = None,
    index: Annotated[
        Path | None, Option(metavar="DIR", help="A parsed index. Beside sources, it gives MED.")
    ] = None,
    cache: Annotated[Path | None, Option(metavar="DIR", help="Where sources are indexed.")] = None,
    text_field: options.TextField = None,
    encoding: options.Encoding = None,
    skip_broken: options.SkipBroken = False,
    out: options.Out = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rank verb-preposition-noun expressions."""
    display.show_result(mwedist.verbs(**locals()), out)


@app.command()
def discover(
    index: options.Index,
    kind: Annotated[
        list[str] | None,
        Option(
            "--kind",
            metavar="KIND",
            help="Repeated: name or phrase; with a parse also compound, phrasal_verb, "
            "verb_object, verb_preposition or prepositional.",
        ),
    ] = None,
    containing: Annotated[
        str | None, Option(metavar="WORD", help="Only those with a form of this word.")
    ] = None,
    terms: Annotated[
        bool, Option("--terms", help="The terminology of a specialised corpus.")
    ] = False,
    min_documents: Annotated[
        int | None, Option(help="By default 5; fewer in a small corpus, and more in a huge one.")
    ] = None,
    given: options.Given = None,
    where: options.Where = None,
    by: options.By = None,
    against: options.Against = None,
    top: options.Top = None,
    contexts: options.Contexts = False,
    out: options.Out = None,
    jobs: options.Jobs = None,
) -> None:
    """Find the corpus's own expressions."""
    prepare_lucene()
    display.show_expressions(mwedist.discover(**locals()), out)


@app.command()
def mark(
    texts: Annotated[
        list[Path] | None,
        Argument(metavar="[SOURCE]...", help="Text or treebanks. Without them, --index is marked."),
    ] = None,
    phrases: Annotated[
        Path | None, Option(metavar="FILE", help="A list, or a scored table.")
    ] = None,
    lemmas: Annotated[
        str | None, Option(metavar="LANG", help="Also find inflection, slots and short gaps.")
    ] = None,
    patterns: options.Patterns = False,
    parser: options.Parser = None,
    model: Annotated[
        Path | None, Option(help="From train on a .cupt file. For English, one is built in.")
    ] = None,
    index: Annotated[
        Path | None,
        Option(metavar="DIR", help="The corpus that the model queries, or a parse to mark."),
    ] = None,
    where: options.Where = None,
    spans: Annotated[bool, Option("--spans", help="Give offsets, not the joined text.")] = False,
    joiner: Annotated[str, Option(help="Replaces the spaces in an expression.")] = "_",
    lower: Annotated[bool, Option("--lower", help="Write expressions in lower case.")] = False,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="The score that resolves overlaps.")
    ] = None,
    top: options.Top = None,
    column: options.Column = "phrase",
    text_field: options.TextField = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A table, .txt for text alone, or .cupt.")
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Write text again with its expressions marked."""
    display.show_result(mwedist.mark(**locals()), out, as_text=not spans)


@app.command()
def explore(
    index: options.Index,
    port: Annotated[int | None, Option(metavar="N", help="By default 8642, or a free one.")] = None,
    decisions: Annotated[
        Path | None,
        Option(metavar="FILE", help="For kept and rejected rows. By default, beside the index."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Serve a page on this machine to search an index and to review its expressions."""
    mwedist.explore(**locals())


@app.command()
def data(
    sets: Annotated[
        list[str] | None, Argument(help="Only these, such as gold or gold/chip.tsv.")
    ] = None,
    data: options.Data = None,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Fetch each https://HOST/PATH from URL/HOST/PATH.")
    ] = None,
) -> None:
    """Download the experiments' gold sets and corpus."""
    display.show_result(mwedist.data(**locals()))


@app.command()
def run(
    config: Annotated[Path, Argument(help="A YAML file, or a directory of experiments.")],
    corpus: Annotated[str | None, Option(help="Use this corpus, not the config's.")] = None,
    candidates: Annotated[Path | None, Option(help="Score this file, not the config's.")] = None,
    parser: options.Parser = None,
    index_only: Annotated[bool, Option("--index-only", help="Stop after indexing.")] = False,
    explore: Annotated[bool, Option("--explore", help="After indexing, serve the page.")] = False,
    data: options.Data = None,
    on: Annotated[
        Path | None,
        Option(metavar="INDEX", help="Run experiments on this index, or on this config's."),
    ] = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Do everything that a config describes."""
    prepare_lucene()
    result = mwedist.run(**locals())
    if not explore:
        display.show_run_result(result)
