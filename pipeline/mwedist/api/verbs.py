"""`verbs`: rank verb-preposition-noun triples (Van de Cruys and Villada Moirón 2007)."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hitcount.errors import Command, InputError, Message, Option, validate_range
from hitcount.files import compute_digest, get_cache_directory
from hitcount.index import BuildOptions, Index, WhereConditions, build_index
from hitcount.parallel import use_workers
from hitcount.parser import VERB_FINAL_LANGUAGES, find_parser_directory, resolve_parser
from hitcount.readers import (
    FileFormat,
    PathLike,
    ReaderOptions,
    detect_format,
    normalize_language_code,
    normalize_source_names,
    to_absolute_path,
)
from mwedist.api.index import IndexLike, open_index
from mwedist.api.inputs import find_corpus_files
from mwedist.api.output import (
    build_signature,
    check_outside_indexes,
    prepare_output_path,
    write_result,
)
from mwedist.api.parse import parse, require_parse_signature
from mwedist.api.score import score
from mwedist.discovery.verb_triples.triples import (
    TRIPLE_COLUMNS,
    TripleMatrixSizes,
    add_triple_descriptions,
    build_triple_explanation,
    compute_default_min_count,
    compute_triple_measures,
    is_above_thresholds,
)
from mwedist.io.readers import get_column, read_string_table, read_table
from mwedist.models.classifier import Classifier, ModelLike

_FORM_SCORE_COLUMNS = ["df_phrase", "df_words", "med", "med_smoothed"]


def verbs(
    sources: PathLike | Iterable[PathLike] | None = None,
    *,
    parser: str | None = None,
    language: str | None = None,
    min_count: int | None = None,
    max_verbs: int = 5000,
    max_nouns: int = 10_000,
    max_relations: int = 100_000,
    dimensions: int = 1800,
    clusters: int = 1000,
    s_vn: float | None = 0.1,
    r_vn: float | None = 0.8,
    s_nv: float | None = None,
    r_nv: float | None = None,
    seed: int = 0,
    read_clusters: PathLike | None = None,
    save_clusters: PathLike | None = None,
    explain: str | None = None,
    model: ModelLike | None = None,
    index: IndexLike | None = None,
    where: WhereConditions | None = None,
    cache: PathLike | None = None,
    text_field: str | None = None,
    encoding: str | None = None,
    skip_broken: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Rank verb-preposition-noun triples by how poorly similar nouns substitute for the noun.

    The default sizes are those of Van de Cruys and Villada Moirón, and are reduced for a small
    corpus. A threshold of None is not applied.

    Args:
        sources: CoNLL-U files, or any corpus with a `parser`. They are first indexed and parsed in
            `cache`. By default, the parse of `index` is read.
        parser: A spaCy model's name or directory, to parse `sources` with.
        language: The language code, which decides the word order of `form`. By default, it is
            detected.
        min_count: The minimum count of a triple. By default 5, or less in a small corpus.
        max_verbs: The number of verb-preposition pairs, which are the rows of the matrix.
        max_nouns: The number of nouns, which are its columns.
        max_relations: The number of syntactic relations in the noun vectors.
        dimensions: The length of a noun vector after random indexing.
        clusters: The number of noun clusters.
        s_vn: The threshold on the verb's preference for the noun.
        r_vn: The threshold on that preference relative to the noun's cluster.
        s_nv: The threshold on the noun's preference for the verb.
        r_nv: The threshold on that preference relative to the noun's cluster.
        seed: The seed of random indexing and clustering.
        read_clusters: A table of `noun` and `cluster`, to use instead of clustering.
        save_clusters: A file to write such a table to.
        explain: A triple, such as "vallen in smaak". The result then holds only that triple, and
            the same verb with each other noun of the cluster.
        model: The result of `train`, or its file, which then computes `score`.
        index: A parsed index. With `sources` it needs no parse, and only gives each form its MED.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        cache: The directory in which `sources` are indexed. By default, in the user's cache.
        text_field: The field or column that holds the text, if its name is not a standard one.
        encoding: The encoding of input files that are not in UTF-8.
        skip_broken: Skip and count malformed records, instead of failing at the first.
        out: A file to write the result to, in the format that its suffix names.
        jobs: The number of workers. By default, one per core.
        scheduler: The address of a Dask scheduler to run on.

    Returns:
        A row per triple, best first: `verb`, `preposition`, `noun`, `count`, `cluster`, the
        measures, `score`, `selected` (above all thresholds), `form`, `example` and
        `cluster_mates`; with `index`, also the counts and MED of `form`. With `explain`, the
        columns are only the triple, `count`, the preference measures and `selected`.

    Raises:
        InputError: An argument is invalid, there is no parse, or the corpus is too small to
            cluster.
    """
    validate_range("max_verbs", max_verbs, 1)
    validate_range("max_nouns", max_nouns, 1)
    validate_range("max_relations", max_relations, 1)
    validate_range("dimensions", dimensions, 1)
    validate_range("clusters", clusters, 1)
    sizes = TripleMatrixSizes(max_verbs, max_nouns, max_relations, dimensions, clusters)
    if not sources and (parser or not index):
        problem = Message(
            "name an ", Option("index"), " that ", Command("parse"), " has parsed, or some sources."
        )
        raise InputError(problem, parameter="sources")
    index = None if index is None else open_index(index, jobs, None if sources else where)
    files, cached_index_directory = [], None
    if sources:
        files = find_corpus_files(sources, text_field, [read_clusters] if read_clusters else [])
        cached_index_directory = _locate_cached_index(sources, parser, cache)
        check_outside_indexes(cached_index_directory, Option("cache"))
    output_path, clusters_path = _prepare_output_paths(
        out,
        save_clusters,
        [*files, model, read_clusters, find_parser_directory(parser)],
        index,
        cached_index_directory,
    )
    known_clusters = None if read_clusters is None else _read_clusters(read_clusters)
    classifier = None if model is None else Classifier.from_model_like(model)
    language = language and normalize_language_code(language)
    thresholds = (s_vn, r_vn, s_nv, r_nv)
    with use_workers(jobs, scheduler):
        if cached_index_directory:
            reader_options = {
                "text_field": text_field,
                "encoding": encoding,
                "skip_broken": skip_broken,
            }
            corpus = _update_cached_index(files, cached_index_directory, reader_options, parser)
            corpus = corpus.where(where or ())
        else:
            assert index
            corpus = index
        parse_options = require_parse_signature(corpus)
        is_verb_final = (language or corpus.language) in VERB_FINAL_LANGUAGES
        table, cluster_by_noun, occurrences = compute_triple_measures(
            corpus.parses, sizes, is_verb_final, known_clusters, seed
        )
        if classifier:
            table["score"] = classifier.predict(table)
        table["selected"] = is_above_thresholds(table, thresholds)
        if explain:
            table = build_triple_explanation(table, cluster_by_noun, explain)
        else:
            count_threshold = min_count or compute_default_min_count(table["count"])
            table = table[table["count"] >= count_threshold]
            table = add_triple_descriptions(
                table, cluster_by_noun, occurrences, corpus.parses, is_verb_final
            )
            table = table.sort_values(TRIPLE_COLUMNS)  # breaks ties in the score
            table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
            if index:
                table = table.join(score(table["form"], index)[_FORM_SCORE_COLUMNS])
    signature = build_signature(
        "verbs",
        index,
        parses=corpus.fingerprint,
        **parse_options,
        language=language,
        verbs=max_verbs,
        nouns=max_nouns,
        relations=max_relations,
        dimensions=dimensions,
        clusters=clusters,
        thresholds=thresholds,
        min_count=min_count,
        seed=seed,
        model=classifier and classifier.checksum,
        read_clusters=None if known_clusters is None else compute_digest(known_clusters.to_dict()),
    )
    cluster_table = cluster_by_noun.rename_axis("noun").rename("cluster").sort_values(kind="stable")
    write_result(cluster_table.reset_index(), signature, clusters_path)
    return write_result(table, signature, output_path)


def _prepare_output_paths(
    out: PathLike | None,
    save_clusters: PathLike | None,
    inputs: list[object],
    index: Index | None,
    cached_index_directory: Path | None,
) -> tuple[Path | None, Path | None]:
    """Return `out` and `save_clusters` resolved. No directory is created until both are valid."""
    check_output = partial(
        prepare_output_path,
        inputs=inputs,
        index=index,
        planned_indexes=[cached_index_directory] if cached_index_directory else [],
        create_parent=False,
    )
    output_path = check_output(out)
    clusters_path = check_output(save_clusters, option=Option("save_clusters"))
    if output_path and output_path == clusters_path:
        problem = Message(
            Option("out"), " and ", Option("save_clusters"), f" must differ, got {out} for both."
        )
        raise InputError(problem, parameter="save_clusters", value=save_clusters)
    for path in filter(None, (output_path, clusters_path)):
        path.parent.mkdir(parents=True, exist_ok=True)
    return output_path, clusters_path


def _locate_cached_index(
    sources: PathLike | Iterable[PathLike], parser: str | None, cache: PathLike | None
) -> Path:
    """Return the index directory under `cache` for this combination of `sources` and `parser`."""
    source_paths = list(map(to_absolute_path, normalize_source_names(sources)))
    parser_checksum = parser and resolve_parser(parser)[1]
    cache_directory = Path(cache or get_cache_directory() / "indexes").expanduser()
    return cache_directory / compute_digest(source_paths, parser_checksum)


def _update_cached_index(
    files: list[Path], index_directory: Path, reader_options: dict[str, Any], parser: str | None
) -> Index:
    """Bring the index of `files` and its parse up to date, and open it."""
    if not any(file.stat().st_size for file in files):
        raise InputError("the corpus is too small to cluster: it is empty.", parameter="sources")
    file_formats = {detect_format(file, ReaderOptions(**reader_options)) for file in files}
    hint = Message("Name a spaCy model, as in ", Option("parser", "en_core_web_sm"), ".")
    if not parser and file_formats.isdisjoint((FileFormat.TREEBANK, FileFormat.ARCHIVE)):
        raise InputError(f"{files[0]} must be parsed.", parameter="parser", hint=hint)
    build_index(
        list(map(str, files)),
        index_directory,
        BuildOptions(reader_options, extend=False),
        lambda *_: False,  # results and phrase lists are already excluded from the files
        read_string_table,
    )
    if parser:
        parse(index_directory, parser)
    elif not Index(index_directory).parses:
        raise InputError(f"{files[0]} has no parsed sentence.", parameter="parser", hint=hint)
    return Index(index_directory)


def _read_clusters(path: PathLike) -> pd.Series:
    """Return the cluster labels in the table at `path`, indexed by lowercase noun."""
    table = read_table(path, "noun")
    hint = Message("Write it with ", Option("save_clusters"), ".")
    nouns = get_column(table, "noun", path, hint).astype("str").str.strip().str.lower()
    labels = get_column(table, "cluster", path, hint).astype("str").str.strip()
    cluster_ids = labels.astype(int) if labels.str.isdecimal().all() else labels
    clusters = pd.Series(cluster_ids.to_numpy(), nouns)
    if clusters.index.has_duplicates:
        duplicate = clusters.index[clusters.index.duplicated()][0]
        problem = f'{path} lists "{duplicate}" twice.'
        raise InputError(problem, parameter="read_clusters", value=path)
    return clusters
