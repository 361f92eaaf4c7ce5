"""A distributional thesaurus: each frequent word's nearest neighbors in the corpus.

Word vectors are positive PMI with nearby words, reduced by SVD. They are computed once per index,
from a sample of each word's occurrences, and only the neighbor lists are cached.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from hitcount.arrays import FloatArray, IntArray, RaggedArray
from hitcount.errors import log
from hitcount.index import Index
from hitcount.search import compute_sample_rates
from mwedist.features.cooccurrence import count_cooccurrences, to_csr_matrix
from mwedist.measures.similarity import compute_ppmi, find_nearest_neighbors

MAX_FORMS_PER_LEMMA = 6
_NEIGHBOR_COUNT = 30
_MAX_NEIGHBOR_RANK = 20_000  # substituting a rarer word would give no phrase that occurs
_VOCABULARY_SIZE = 40_000
_MIN_WORD_FREQUENCY = 5
_CONTEXT_VOCABULARY_SIZE = 10_000
_CONTEXT_SMOOTHING_EXPONENT = 0.75  # without it, rare contexts would dominate PMI
_WINDOW_SIZE = 3  # words on each side
_WORD_SAMPLE_SIZE = 800  # the expected number of occurrences that are read
_DIMENSION_COUNT = 128
_MAX_SVD_ROWS = 8000
_SVD_ITERATION_COUNT = 2
_QUANTIZED_NORM = 127  # vectors are rounded to integers, so dot products are exact on any machine
_LOG_NOTICE_THRESHOLD = 20_000_000  # corpus words


@dataclass(frozen=True)
class Thesaurus:
    """Arrays by word id. Id 0 is the break, and the words follow in descending frequency."""

    words: pa.Array
    frequencies: IntArray
    lemma_ids: IntArray  # shared by the forms of one word
    neighbors: RaggedArray  # nearest first, excluding the word's own forms

    def __len__(self) -> int:
        return len(self.words)

    def merge_vocabulary(self, vocabulary: pa.Array) -> tuple[pa.Array, IntArray]:
        """Return `words` extended by `vocabulary`, and the new id of each word of `vocabulary`."""
        words = pa.concat_arrays([self.words, vocabulary.cast(self.words.type)]).dictionary_encode()
        return words.dictionary, words.indices.to_numpy()[len(self) :]


def load_thesaurus(index: Index) -> Thesaurus:
    """Return the thesaurus of `index`, computing and caching it on first use."""
    table = index.get_or_compute_table("thesaurus-1", _build_thesaurus_table)
    words, frequencies, lemma_ids, neighbor_lists = (
        column.combine_chunks() for column in table.columns
    )
    neighbors = RaggedArray(neighbor_lists.values.to_numpy(), neighbor_lists.offsets.to_numpy())
    return Thesaurus(words, frequencies.to_numpy(), lemma_ids.to_numpy(), neighbors)


def _build_thesaurus_table(index: Index) -> pa.Table:
    if index.word_count >= _LOG_NOTICE_THRESHOLD:
        log.info("Learning word vectors, which is done once for an index.")
    top_words, top_frequencies = index.get_most_frequent_words(_VOCABULARY_SIZE)
    frequencies = np.array(
        [0, *(count for count in top_frequencies if count >= _MIN_WORD_FREQUENCY)], np.int64
    )
    word_list = ["", *top_words][: len(frequencies)]
    words = pa.array(word_list, pa.string())
    lemmas = pa.array(index.lemmatize(word_list), pa.string())
    lemma_ids = lemmas.dictionary_encode().indices.to_numpy()

    # The break has no vector, so row i of `candidates` belongs to word id i + 1.
    candidates = np.zeros((len(words) - 1, 0), np.int32)
    if len(words) > 2:
        vectors = _reduce_dimensions(_build_ppmi_matrix(index, words, frequencies[1:]))
        quantized_vectors = np.rint(vectors * _QUANTIZED_NORM).astype(np.float32)
        candidates = 1 + find_nearest_neighbors(
            quantized_vectors, _NEIGHBOR_COUNT + MAX_FORMS_PER_LEMMA, _MAX_NEIGHBOR_RANK
        )
    has_other_lemma = lemma_ids[candidates] != lemma_ids[1:, None]
    is_neighbor = has_other_lemma & (has_other_lemma.cumsum(axis=1) <= _NEIGHBOR_COUNT)
    neighbors = RaggedArray.from_matrix(candidates).filter_values(is_neighbor.ravel())
    neighbor_lists = pa.LargeListArray.from_arrays(np.append(0, neighbors.starts), neighbors.values)
    return pa.table(
        {"word": words, "frequency": frequencies, "lemma": lemma_ids, "neighbours": neighbor_lists}
    )


def _build_ppmi_matrix(index: Index, words: pa.Array, frequencies: IntArray) -> sparse.csr_array:
    """Return positive PMI, by word and context word. `frequencies` and the rows omit the break."""
    single_words = RaggedArray.from_matrix(np.arange(1, len(words))[:, None])
    context_words = words[1 : 1 + _CONTEXT_VOCABULARY_SIZE]
    sample_rates = compute_sample_rates(frequencies, _WORD_SAMPLE_SIZE)
    cooccurrences = count_cooccurrences(
        index, words, single_words, frequencies, sample_rates, context_words, _WINDOW_SIZE
    )
    context_weights = frequencies[:_CONTEXT_VOCABULARY_SIZE] ** _CONTEXT_SMOOTHING_EXPONENT
    matrix = compute_ppmi(
        to_csr_matrix(cooccurrences, len(context_words)), context_weights / context_weights.sum()
    )
    matrix.eliminate_zeros()
    return matrix


def _reduce_dimensions(matrix: sparse.csr_array) -> FloatArray:
    """Return unit vectors, projected by a randomized SVD of an even sample of the rows."""
    from sklearn.utils.extmath import randomized_svd  # slow to import, and seldom needed

    stride = -(-matrix.shape[0] // _MAX_SVD_ROWS)  # ceiling division
    sample = matrix[::stride]
    row_norms = np.sqrt(sample.power(2).sum(axis=1)).clip(1e-6)
    sample = sparse.diags_array(1 / row_norms) @ sample
    component_count = min(_DIMENSION_COUNT + 1, *sample.shape)
    _, singular_values, components = randomized_svd(
        sample, component_count, n_iter=_SVD_ITERATION_COUNT, random_state=0
    )
    # The first component only separates frequent words from rare ones.
    vectors = matrix @ (components[1:].T / np.sqrt(singular_values[1:].clip(1e-3)))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6))
