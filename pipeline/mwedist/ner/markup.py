"""Exclude markup from names: URLs, email addresses, handles, hashtags and retweet markers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hitcount.index import Index
from hitcount.readers import Document
from hitcount.tokenizer import matches_regex
from mwedist.ner.sentences import SentenceBatch, build_sentence_batch

# A bare "Amazon.com" is a name, and so is "RT" in the middle of prose.
_MARKUP_PATTERN = re.compile(
    r"""
      (?i: https?:// | ftp:// | \bwww\. ) [!-~]*
    | (?<![\w.-]) (?:[\w-]+\.)+ [a-z]{2,} / [!-~]*                    # t.co/x, with no scheme
    | (?<![\w.+-]) (?:mailto:)? [\w.+-]+ @ [\w-]+ (?:\.[\w-]+)+       # e-mail
    | (?: \b(?:[RM]T|rt)[ :]{0,3} | (?<!\w) ) (?: @\w+ | \#\d*[^\W\d]\w* )   # "#1" is a number
    | ^ RT\b | \bRT\b (?= [ :!]{0,3}$ | .{0,280}? (?:\s@\w|\s\#[^\W\d]|https?:) )
    | &(?:lt|gt|quot)\b;?
    """,
    re.VERBOSE | re.MULTILINE,
)
# Selects the documents that may have markup, and is much faster than _MARKUP_PATTERN.
_PREFILTER_PATTERN = r"[@#]|:/|(?i:www\.)|\.[a-z]{2,}/|\bRT\b|&(?:lt|gt|quot)"


def read_sentences_without_markup(
    index: Index, documents: Sequence[Document], language: str
) -> SentenceBatch:
    """Return the sentences, with markup as whitespace that ends a sentence so no name spans it."""
    masked_documents = list(documents)
    texts = pa.array([document.text for document in documents], pa.large_string())
    # document_id * stride + offset is a sort key for a character of any document.
    stride = max((len(document.text) for document in documents), default=0) + 1
    markup_keys: list[int] = []
    for document_id in np.flatnonzero(matches_regex(texts, _PREFILTER_PATTERN)).tolist():
        text, markup_offsets = _mask_markup(documents[document_id].text)
        masked_documents[document_id] = documents[document_id]._replace(text=text)
        markup_keys += [document_id * stride + offset for offset in markup_offsets]
    sentences = build_sentence_batch(index, masked_documents, language)
    token_keys = sentences.document_ids * stride + sentences.offsets[:, 0]
    preceding_markup_counts = np.searchsorted(markup_keys, token_keys)
    starts_sentence = np.diff(sentences.sentence_ids + preceding_markup_counts, prepend=-1) > 0
    return replace(sentences, sentence_ids=np.cumsum(starts_sentence) - 1)


def _mask_markup(text: str) -> tuple[str, list[int]]:
    """Return `text` with a space for each markup character, and the start offset of each match."""
    offsets = []

    def replace_with_spaces(match: re.Match[str]) -> str:
        offsets.append(match.start())
        return " " * len(match[0])

    return _MARKUP_PATTERN.sub(replace_with_spaces, text), offsets
