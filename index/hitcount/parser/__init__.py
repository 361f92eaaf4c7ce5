"""Dependency parses stored beside the shards, imported from treebanks or made by spaCy."""

from hitcount.parser.spacy_parser import (
    convert_spacy_docs,
    find_parser_directory,
    load_parser,
    parse_texts,
    read_parser_language,
    resolve_parser,
)
from hitcount.parser.store import VERB_FINAL_LANGUAGES, ParseBlock, attach_particle, build_trees
from hitcount.parser.trees import DependencyTrees, LabelColumn
from hitcount.parser.ud_conversion import convert_to_ud

__all__ = [
    "VERB_FINAL_LANGUAGES",
    "DependencyTrees",
    "LabelColumn",
    "ParseBlock",
    "attach_particle",
    "build_trees",
    "convert_spacy_docs",
    "convert_to_ud",
    "find_parser_directory",
    "load_parser",
    "parse_texts",
    "read_parser_language",
    "resolve_parser",
]
