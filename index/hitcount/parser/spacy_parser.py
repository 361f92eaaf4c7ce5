"""Locate spaCy models, and parse documents with them."""

import json
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from hitcount.arrays import IntArray
from hitcount.errors import InputError, Message, Option, build_missing_extra_error
from hitcount.files import FileFingerprint, compute_digest
from hitcount.readers.conllu import PARSE_SCHEMA
from hitcount.readers.documents import iter_text_blocks
from hitcount.tokenizer.normalization import SOFT_HYPHEN

PARSER_BATCH_SIZE = 64
_MAX_PARAGRAPH_CHARACTERS = 20_000  # far below spaCy's limit, to bound memory use
_TOKEN_ATTRIBUTES = ["ORTH", "LEMMA", "POS", "DEP", "MORPH", "SPACY", "HEAD", "SENT_START"]


def resolve_parser(parser: str) -> tuple[str, str]:
    """Return the name to load and a checksum, for a spaCy model's package name or directory."""
    if not find_spec("spacy"):
        requirement = Message(Option("parser"), " needs spaCy")
        raise build_missing_extra_error(requirement, "parse", "parser")
    directory = Path(parser).expanduser().resolve()
    if configs := sorted(directory.glob("config.cfg")) or sorted(directory.glob("*/config.cfg")):
        model_directory = configs[0].parent
        model_files = model_directory / "meta.json", configs[0]
        checksums = [FileFingerprint.from_path(path).sha256 for path in model_files]
        return str(model_directory), compute_digest(checksums)
    if _locate_model_metadata(parser).exists():
        with suppress(PackageNotFoundError):
            return parser, compute_digest(parser, version(parser))
    python = Path(sys.executable)
    if python.with_name("python").exists():
        python = python.with_name("python")
    hint = f"Run: {shlex.quote(str(python))} -m spacy download {shlex.quote(parser)}"
    raise InputError(f'no spaCy model "{parser}".', parameter="parser", value=parser, hint=hint)


def read_parser_language(parser: str) -> str:
    """Return a model's language code without loading the model, which takes seconds."""
    model, _ = resolve_parser(parser)
    return str(json.loads(_locate_model_metadata(model).read_bytes())["lang"])


def find_parser_directory(parser: str | PathLike[str] | None) -> Path | None:
    """Return the directory of a spaCy model given by path or package name, without loading it."""
    if not parser:
        return None
    directory = Path(parser).expanduser()
    return directory if directory.is_dir() else _locate_model_metadata(str(parser)).parent


@cache
def load_parser(parser: str, *excluded_components: str) -> Any:
    """Return the spaCy pipeline `parser` without `excluded_components`, cached per process."""
    model, _ = resolve_parser(parser)
    import spacy

    return spacy.load(model, exclude=list(excluded_components))


def parse_texts(documents: Iterable[tuple[str, bool]], parser: str) -> tuple[pa.Table, IntArray]:
    """Parse (text, is_wrapped) pairs. Return the words, and each word's index in `documents`."""
    nlp = load_parser(parser, "ner")
    if not any("token.dep" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
        problem = f'the spaCy model "{parser}" has no dependency parser.'
        raise InputError(problem, parameter="parser", value=parser)
    paragraphs, document_indices = [], []
    for document_index, (text, is_wrapped) in enumerate(documents):
        for paragraph in iter_parser_paragraphs(text, is_wrapped):
            paragraphs.append(paragraph)
            document_indices.append(document_index)
    with threadpool_limits(1):
        docs = nlp.pipe(paragraphs, batch_size=PARSER_BATCH_SIZE)
        words, paragraph_indices = convert_spacy_docs(docs, nlp)
    return words, np.array(document_indices, int)[paragraph_indices]


def convert_spacy_docs(docs: Iterable[Any], nlp: Any) -> tuple[pa.Table, IntArray]:
    """Return the words of spaCy's `docs` in `PARSE_SCHEMA`, and each word's index in `docs`."""
    doc_arrays = [doc.to_array(_TOKEN_ATTRIBUTES) for doc in docs]
    doc_indices = np.repeat(np.arange(len(doc_arrays)), [len(array) for array in doc_arrays])
    attributes = np.vstack([np.empty((0, len(_TOKEN_ATTRIBUTES)), np.uint64), *doc_arrays])
    orth, lemma, pos, dep, morph, has_space, head_offsets, sent_start = attributes.T

    def decode_hashes(hashes: Any) -> pa.Array:
        distinct_hashes, inverse = np.unique(hashes, return_inverse=True)
        strings = [nlp.vocab.strings[int(key)].replace("\t", " ") for key in distinct_hashes]
        return pa.array(strings, pa.string()).take(inverse)

    forms, lemmas = decode_hashes(orth), decode_hashes(lemma)
    lemmas = pc.if_else(pc.is_in(lemmas, pa.array(["", "--"])), forms, lemmas)
    spaces = pc.if_else(pa.array(has_space > 0), " ", "")
    surface_forms = pc.binary_join_element_wise(forms, spaces, "")
    is_sentence_start = (sent_start == 1) | (np.diff(doc_indices, prepend=-1) > 0)
    string_columns = [forms, lemmas, *map(decode_hashes, (pos, dep, morph)), surface_forms]
    columns = [*string_columns, head_offsets.astype(np.int32), is_sentence_start]
    return pa.table(columns, schema=PARSE_SCHEMA), doc_indices


def iter_parser_paragraphs(text: str, is_wrapped: bool) -> Iterator[str]:
    """Yield each paragraph as one line, in chunks if it is long. No sentence spans two of them."""
    for block in iter_text_blocks(text, is_wrapped):
        line = " ".join(block.split()).replace(f"{SOFT_HYPHEN} ", "").replace(SOFT_HYPHEN, "")
        for start in range(0, len(line), _MAX_PARAGRAPH_CHARACTERS):
            yield line[start : start + _MAX_PARAGRAPH_CHARACTERS]


def _locate_model_metadata(model: str) -> Path:
    """Return the path of meta.json for a package name or a directory."""
    package = find_spec(model) if model.isidentifier() else None
    return Path(Path(package.origin).parent if package and package.origin else model, "meta.json")
