"""Group the index's words, and the punctuation between them, into tokens and sentences.

A token is an orthographic word ("well-known", "U.S.", "3,000"), a possessive, or a punctuation
mark. It is made of *atoms*: the index's words, and single punctuation characters.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray, RaggedArray, compute_offsets
from hitcount.readers import Document, iter_text_blocks
from hitcount.tokenizer import Tokens, matches_regex, tokenize_texts
from mwedist.concordance.kwic import find_sentence_spans

_MAX_SENTENCE_TOKENS = 300  # a longer sentence is split, which keeps the running time linear
_MAX_WORDS_PER_TOKEN = 9
_MAX_TRAILING_CHARACTERS = 3  # after a sentence's final period, such as closing brackets


class SegmentedTokens(NamedTuple):
    """The tokens of several documents. All arrays but `types` are by token."""

    types: pa.Array  # the distinct token texts
    type_ids: IntArray
    offsets: IntArray  # each token's start and end in its document, in characters
    document_ids: IntArray
    sentence_ids: IntArray


class _Atoms(NamedTuple):
    """Words and punctuation characters, with character offsets in the concatenated documents."""

    texts: pa.DictionaryArray
    is_word: BoolArray
    starts: IntArray
    ends: IntArray


def segment_documents(documents: Sequence[Document], language: str) -> SegmentedTokens:
    """Return the tokens of `documents`, with sentence ids that run through all of them."""
    document_offsets = compute_offsets(
        np.array([len(document.text) for document in documents], int)
    )
    sentence_ends = [
        document_offset + end
        for document_offset, document in zip(document_offsets.tolist(), documents, strict=False)
        for end in _iter_sentence_ends(document, language)
    ]
    atoms = _split_atoms(tokenize_texts([document.dehyphenated_text for document in documents]))
    atom_sentence_ids = np.searchsorted(sentence_ends, atoms.starts, "right")
    first_atoms = np.flatnonzero(~_is_token_continuation(atoms, atom_sentence_ids))
    tokens = RaggedArray(atoms.texts.indices.to_numpy(), np.append(first_atoms, len(atoms.starts)))
    types, type_ids = tokens.deduplicate_rows()
    starts, ends = atoms.starts[first_atoms], atoms.ends[tokens.starts[1:] - 1]
    document_ids = document_offsets.searchsorted(starts, "right") - 1
    sentence_ids = atom_sentence_ids[first_atoms]
    positions_in_sentence = np.arange(len(sentence_ids)) - sentence_ids.searchsorted(sentence_ids)
    return SegmentedTokens(
        types=types.join_strings(atoms.texts.dictionary, ""),
        type_ids=type_ids,
        offsets=np.column_stack([starts, ends]) - document_offsets[document_ids, None],
        document_ids=document_ids,
        sentence_ids=np.cumsum(positions_in_sentence % _MAX_SENTENCE_TOKENS == 0) - 1,
    )


def _iter_sentence_ends(document: Document, language: str) -> Iterator[int]:
    """Yield the character offset after each sentence and after each block.

    A sentence starts at the previous end, so no text is lost whatever the splitter omits.
    """
    block_offset = 0
    for block in iter_text_blocks(document.text, document.is_wrapped):
        for start, stop in find_sentence_spans(block, language):
            yield block_offset + start + len(block[start:stop].rstrip())
        block_offset += len(block)
        yield block_offset


def _split_atoms(tokens: Tokens) -> _Atoms:
    """Split each of the index's tokens into its word and its separator's punctuation."""
    separators = tokens.separators.dictionary.to_pylist()
    punctuation_offsets = RaggedArray.from_rows(
        [offset for offset, character in enumerate(separator) if not character.isspace()]
        for separator in separators
    )
    punctuation = pa.array(
        [character for character in "".join(separators) if not character.isspace()], pa.string()
    )
    forms = tokens.surface_forms.dictionary
    form_lengths = pc.utf8_length(forms).to_numpy()

    # An atom id indexes `forms` followed by `punctuation`. Each token has one row of them.
    form_ids = tokens.surface_forms.indices.to_numpy()[tokens.stream[:]]
    separator_ids = tokens.separators.indices.to_numpy()[tokens.stream[:]]
    word_atoms = RaggedArray.from_matrix(form_ids[:, None]).filter_values(
        form_lengths[form_ids] > 0
    )
    punctuation_ids = RaggedArray.from_lengths(punctuation_offsets.lengths).take(separator_ids)
    punctuation_atoms = RaggedArray(len(forms) + punctuation_ids.values, punctuation_ids.starts)
    atoms = word_atoms.concatenate_rowwise(punctuation_atoms)

    atom_ids, positions = atoms.values, atoms.row_ids
    is_word = atom_ids < len(forms)
    separator_offsets = np.append(np.zeros(len(forms), int), punctuation_offsets.values)[atom_ids]
    offsets_in_token = np.where(is_word, 0, form_lengths[form_ids[positions]] + separator_offsets)
    starts = tokens.compute_character_offsets()[positions] + offsets_in_token
    lengths = np.append(form_lengths, np.ones(len(punctuation), int))[atom_ids]
    texts = pa.concat_arrays([forms, punctuation]).dictionary_encode().take(atom_ids)
    return _Atoms(texts, is_word, starts, starts + lengths)


def _is_token_continuation(atoms: _Atoms, sentence_ids: IntArray) -> BoolArray:
    """Return whether each atom belongs to the same token as the previous atom."""
    texts, is_word = atoms.texts, atoms.is_word
    space_counts = atoms.starts - np.roll(atoms.ends, 1)
    continues_sentence = np.diff(sentence_ids, prepend=-1) == 0
    is_attached = continues_sentence & (space_counts == 0)
    is_period = matches_regex(texts, r"^\.$")
    is_apostrophe = matches_regex(texts, "^['’]$")
    is_s = matches_regex(texts, "^[sS]$")
    is_possessive = is_s & _look_behind(is_apostrophe) & continues_sentence & (space_counts <= 1)
    is_attached_to_word = is_attached & _look_behind(is_word) & ~_look_behind(is_possessive)

    # A joiner is punctuation inside a token.
    is_digit_separator = (
        matches_regex(texts, "^[,:]$")
        & _look_behind(matches_regex(texts, r"\p{Nd}$"))
        & _look_ahead(matches_regex(texts, r"^\p{Nd}"))
    )
    can_join = (
        matches_regex(texts, "^[-‐&.]$") | (is_apostrophe & ~_look_ahead(is_s)) | is_digit_separator
    )
    is_joiner = can_join & is_attached_to_word & _look_ahead(is_attached & is_word)

    # A period ends an abbreviation unless it ends the sentence. In "U.S." it may do both.
    last_atoms = sentence_ids.searchsorted(sentence_ids, "right") - 1
    cumulative_words = np.cumsum(is_word)
    is_sentence_final = cumulative_words[last_atoms] == cumulative_words
    is_sentence_final &= atoms.ends[last_atoms] - atoms.ends <= _MAX_TRAILING_CHARACTERS
    is_letter = matches_regex(texts, r"^\pL$")
    ends_initials = (
        _look_behind(is_letter)
        & _look_behind(is_joiner & is_period, 2)
        & _look_behind(is_letter, 3)
    )
    starts_ellipsis = _look_ahead(is_period & is_attached)
    ends_abbreviation = (
        is_period & is_attached_to_word & (ends_initials | ~(is_sentence_final | starts_ellipsis))
    )

    is_continuation = is_joiner | _look_behind(is_joiner) | ends_abbreviation | is_possessive
    is_continuation |= is_attached_to_word & is_word
    words_before_token = np.maximum.accumulate(
        np.where(is_continuation, 0, cumulative_words - is_word)
    )
    exceeds_limit = is_word & ((cumulative_words - words_before_token) % _MAX_WORDS_PER_TOKEN == 1)
    return np.asarray(is_continuation & ~(exceeds_limit & ~is_possessive))


def _look_behind(mask: BoolArray, distance: int = 1) -> BoolArray:
    """Return `mask[i - distance]` for each i, or false before the start."""
    return np.roll(mask, distance) & (np.arange(len(mask)) >= distance)


def _look_ahead(mask: BoolArray) -> BoolArray:
    """Return `mask[i + 1]` for each i, or false past the end."""
    return np.append(mask[1:], False)[: len(mask)]
