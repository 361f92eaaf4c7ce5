"""Build or update the index that a config's corpus section describes."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from hitcount.errors import InputError
from hitcount.index import Index
from hitcount.parser import find_parser_directory, resolve_parser
from hitcount.readers import PathLike, PathMatcher, find_files
from mwedist.api.index import index, info
from mwedist.api.inputs import is_result_or_phrase_list
from mwedist.api.output import check_outside_indexes
from mwedist.api.parse import parse
from mwedist.config import CorpusConfig

BUILD_DIRECTORY = Path("build")
PACKAGE_PREFIX = "package:"


def update_index(
    corpus: CorpusConfig, index_directory: Path, phrase_lists: Iterable[Path] = ()
) -> pd.DataFrame:
    """Download, index and parse `corpus`, excluding `phrase_lists`, and return its `info`."""
    sources: list[PathLike] = [resolve_package_source(source) for source in corpus.sources]
    if sources or corpus.commoncrawl:
        check_outside_indexes(index_directory, '"index" in the config')
    if corpus.commoncrawl:
        download_directory = corpus.commoncrawl.folder / corpus.commoncrawl.crawl
        check_outside_indexes(download_directory, '"folder" in the config', [index_directory])
        from hitcount.download import download_wet_files  # nothing else needs an HTTP client

        crawl = corpus.commoncrawl
        sources += download_wet_files(crawl.crawl, crawl.files, crawl.seed, crawl.folder, crawl.url)
    if corpus.parser:
        resolve_parser(corpus.parser)  # reports a missing model before the build
    if sources:
        index_info = _index_sources(corpus, sources, index_directory, phrase_lists)
    else:
        index_info = info(index_directory)
    if corpus.parser:
        return parse(index_directory, corpus.parser, words=corpus.parse_words)
    return index_info


def iter_corpus_inputs(
    corpus: CorpusConfig, index_directory: Path, out: PathLike
) -> Iterator[object]:
    """Yield what `update_index` would read, as `prepare_output_path` needs it if `out` exists."""
    yield corpus.metadata and resolve_package_source(corpus.metadata)
    yield find_parser_directory(corpus.parser)
    if corpus.sources:
        output_path = Path(out).expanduser()
        text_fields = {corpus.text_field} if corpus.text_field else set()

        # An earlier result among the sources is not indexed, so it may be replaced. Only `out` is
        # classified, since that opens the file.
        def is_earlier_result(path: Path) -> bool:
            return path.samefile(output_path) and is_result_or_phrase_list(path, text_fields)

        sources = list(map(resolve_package_source, corpus.sources))
        yield from find_files(sources, (), is_earlier_result).readable_files
    elif not corpus.commoncrawl:
        yield Index(index_directory, check_sources=False)


def resolve_package_source(source: str) -> str:
    """Return the installed path for "package:NAME/PATH", and any other `source` unchanged."""
    if not source.startswith(PACKAGE_PREFIX):
        return source
    package, _, relative_path = source.removeprefix(PACKAGE_PREFIX).partition("/")
    spec = find_spec(package) if package.isidentifier() else None
    if not (spec and spec.origin):
        problem = f'{source} needs the "{package}" package.'
        raise InputError(problem, value=source, hint=f"Run: pip install {package}")
    return str(Path(spec.origin).parent / relative_path)


def _index_sources(
    corpus: CorpusConfig,
    sources: list[PathLike],
    index_directory: Path,
    phrase_lists: Iterable[Path],
) -> pd.DataFrame:
    fields = corpus.model_dump(exclude={"sources", "commoncrawl", "parser", "parse_words"})
    # A config is complete, so an omitted key resets its option ("") instead of keeping it (None).
    options: dict[str, Any] = {key: "" if value is None else value for key, value in fields.items()}
    options["metadata"] = resolve_package_source(options["metadata"])
    source_paths = [Path(source).expanduser().resolve() for source in sources]
    list_paths = (path.expanduser().resolve() for path in phrase_lists)
    excluded_paths = [
        path
        for path in list_paths
        if path not in source_paths and PathMatcher(map(str, source_paths)).matches(path)
    ]
    return index(
        list(map(Path, sources)), index_directory, exclude=excluded_paths, extend=False, **options
    )
