"""Read gold data: tables of expressions, dictionaries, and CrossNER's tagged sentences."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray
from hitcount.errors import InputError
from hitcount.index import Index
from hitcount.readers import Document, read_lines
from mwedist.discovery.constructions import ExpressionKind
from mwedist.experiments.context import ExperimentContext
from mwedist.io.readers import get_column, read_table

type CharacterSpan = tuple[int, int]

_SLOT_PATTERN = r"(?i)\b(?:one|someone|somebody|something)['’]s\b|\[[^]]*\]|\([^)]*\)"
_IGNORED_WORDS = [
    *("a", "an", "the", "someone", "somebody", "something", "oneself"),
    *("my", "your", "his", "her", "its", "our", "their"),
]
_IGNORED_EDGE_PATTERN = "^(?:{0})[ -]|[ -](?:{0})$".format("|".join(_IGNORED_WORDS))


class GoldDictionary:
    """WordNet's lowercase entries, Wiktionary's idioms, and verb-object collocations."""

    def __init__(self, context: ExperimentContext) -> None:
        self._index = context.index
        wordnet = read_gold_phrases(context.get_input_path("wordnet"))
        idioms = read_gold_phrases(context.get_input_path("idioms"))
        entries = pd.concat([wordnet[wordnet == wordnet.str.lower()], idioms])
        pairs = read_gold_table(context.get_input_path("collocations"), "keyword", "collocate")
        collocations = (pairs["collocate"] + " " + pairs["keyword"]).dropna()
        self._surface_forms = entries.str.lower()
        self._entry_keys = compute_lemma_keys(entries, self._index)
        self._collocation_keys = compute_lemma_keys(collocations, self._index)

    def compute_keys(self, phrases: pd.Series) -> pd.Series:
        """Return the lemma key of each phrase, with the row labels of `phrases`."""
        return compute_lemma_keys(phrases, self._index).set_axis(phrases.index)

    def is_entry(self, table: pd.DataFrame) -> BoolArray:
        """Return whether each row of a `discover` table matches a multiword entry.

        An ignored word, such as an article, may start or end a phrase only if the entry has it.
        """
        keys, surface_forms = self.compute_keys(table["phrase"]), table["phrase"].str.lower()
        has_ignored_edge = surface_forms.str.contains(_IGNORED_EDGE_PATTERN)
        has_extra_word = has_ignored_edge & ~surface_forms.isin(self._surface_forms)
        is_verb_object = table["kind"] == ExpressionKind.VERB_OBJECT
        is_match = keys.isin(self._entry_keys) | keys.isin(self._collocation_keys) & is_verb_object
        return np.asarray(is_match & keys.str.contains(" ") & ~has_extra_word)

    def is_first_entry_match(self, ranked: pd.DataFrame) -> BoolArray:
        """Return whether each row is the first to match its entry, in any of the entry's forms."""
        is_entry = self.is_entry(ranked)
        is_repeat = self.compute_keys(ranked["phrase"]).where(is_entry).duplicated()
        return np.asarray(is_entry & ~is_repeat)


class TaggedSentence(NamedTuple):
    """A CrossNER sentence."""

    domain: str
    tokens: list[str]
    tags: list[str]  # B, I or O

    @property
    def text(self) -> str:
        """The tokens, joined by spaces."""
        return " ".join(self.tokens)

    @property
    def entities(self) -> set[CharacterSpan]:
        """The spans in `text` of the eligible gold entities."""
        return self.decode_tags(self.tags)

    @property
    def is_difficult(self) -> bool:
        """Whether an entity contains a token that is not capitalized."""
        return any(
            not token[0].isupper()
            for start, end in self.entities
            for token in self.text[start:end].split()
        )

    def decode_tags(self, tags: list[str]) -> set[CharacterSpan]:
        """Return the eligible spans that the BIO `tags` mark."""
        offsets = [0, *accumulate(len(token) + 1 for token in self.tokens)]
        spans: list[CharacterSpan] = []
        for position, tag in enumerate(tags):
            if tag != "O":
                is_continuation = tag == "I" and position > 0 and tags[position - 1] != "O"
                start = spans.pop()[0] if is_continuation else offsets[position]
                spans.append((start, offsets[position + 1] - 1))
        return self.filter_eligible_spans(spans)

    def filter_eligible_spans(self, spans: list[CharacterSpan]) -> set[CharacterSpan]:
        """Return the spans that are evaluated: those that start with a capital or a digit."""
        text = self.text
        return {
            (start, end) for start, end in spans if text[start].isupper() or text[start].isdigit()
        }


def list_table_paths(path: Path) -> list[Path]:
    """Return the file `path`, or that directory's files. No checksum covers hidden ones."""
    return sorted(path.glob("[!.]*")) if path.is_dir() else [path]


def read_gold_table(path: Path, *columns: str) -> pd.DataFrame:
    """Return the table at `path`, with the required `columns` renamed to the case passed here."""
    table = read_table(path, columns[0])
    renames = {get_column(table, name, path, "Add it.").name: name for name in columns}
    return table.rename(columns=renames)


def read_gold_phrases(*paths: Path) -> pd.Series:
    """Return the "phrase" column of every table in `paths`, which are files or directories."""
    files = [file for path in paths for file in list_table_paths(path)]
    columns = [read_gold_table(file, "phrase")["phrase"] for file in files]
    return pd.concat(columns, ignore_index=True).dropna()


def compute_lemma_keys(phrases: Iterable[str], index: Index) -> pd.Series:
    """Return each phrase's English lemmas, without articles and slots, joined by spaces."""
    texts = pd.Series(list(phrases), dtype="str").str.replace(_SLOT_PATTERN, " ", regex=True)
    tokens = index.tokenize(texts.tolist())
    lemmas = pa.array(index.lemmatize(tokens.vocabulary.to_pylist()), pa.string())
    is_ignored = np.asarray(pc.is_in(tokens.vocabulary, pa.array(_IGNORED_WORDS)))
    word_ids = tokens.to_phrases()
    key_word_ids = word_ids.filter_values(~is_ignored[word_ids.values])
    return pd.Series(key_word_ids.join_strings(lemmas, " "), dtype="str")


def read_crossner(directory: Path, *splits: str) -> list[TaggedSentence]:
    """Return the sentences of each <domain>/<split>.txt, with domains in alphabetical order."""
    domain_directories = sorted(path for path in directory.glob("[!.]*") if path.is_dir())
    file_names = [f"{split}.txt" for split in splits]
    files = [domain / name for domain in domain_directories for name in file_names]
    if not (files and all(file.is_file() for file in files)):
        raise InputError(
            f"{directory} must hold a directory per domain, each with {' and '.join(file_names)}.",
            value=directory,
        )
    return [sentence for file in files for sentence in _iter_tagged_sentences(file)]


def _iter_tagged_sentences(file: Path) -> Iterator[TaggedSentence]:
    """Parse one token and its tag per line, with a blank line after each sentence."""
    for is_blank, lines in groupby(read_lines(file, None), str.isspace):
        if is_blank:
            continue
        rows = [line.rstrip("\r\n").partition("\t") for line in lines]
        tokens = [token for token, _, _ in rows]
        tags = [tag[:1] for _, _, tag in rows]
        if not (all(tokens) and all(tags)):
            raise InputError(
                f'{file}: a line of "{" ".join(tokens)}" is not a token, a tab and a tag.',
                value=file,
            )
        yield TaggedSentence(file.parent.name, tokens, tags)


def to_documents(sentences: list[TaggedSentence]) -> list[Document]:
    """Return one document per sentence, named by its index in `sentences`."""
    return [Document(str(row), sentence.text, True) for row, sentence in enumerate(sentences)]


def to_lowercase(document: Document) -> Document:
    """Return `document` in lowercase with the same offsets, which "İ".lower() would shift."""
    return document._replace(text="".join(character.lower()[0] for character in document.text))
