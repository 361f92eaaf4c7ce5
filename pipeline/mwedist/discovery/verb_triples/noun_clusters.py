"""Embed nouns by their syntactic relations, and cluster them."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.random_projection import SparseRandomProjection

from hitcount.arrays import FloatArray, IntArray
from mwedist.discovery.verb_triples.extraction import TripleExtraction

_NONZEROS_PER_RELATION = 8  # the mean, in a relation's random index vector
_MAX_KMEANS_ITERATIONS = 12
# Nouns times clusters. Beyond it, k-means++ would take longer than all the iterations together.
_RANDOM_INIT_THRESHOLD = 200_000


def build_noun_relation_matrix(
    extractions: Sequence[TripleExtraction], nouns: pd.Index, max_relations: int
) -> sparse.csr_array:
    """Return the counts of `nouns` (rows) with the `max_relations` most frequent relations."""
    rows = np.concatenate(
        [
            nouns.get_indexer(extraction.nouns.to_pandas())[extraction.relations["noun"]]
            for extraction in extractions
        ]
    )
    is_selected = rows >= 0
    relation_hashes, counts = (
        np.concatenate([extraction.relations[name] for extraction in extractions])[is_selected]
        for name in ("relation", "count")
    )
    columns, _ = pd.factorize(relation_hashes, sort=True)
    shape = len(nouns), columns.max(initial=0) + 1
    matrix = sparse.csr_array((counts.astype(np.float32), (rows[is_selected], columns)), shape)
    return matrix[:, np.argsort(-matrix.sum(axis=0), kind="stable")[:max_relations]]


def compute_random_index_vectors(
    matrix: sparse.csr_array, dimension_count: int, seed: int
) -> FloatArray:
    """Return a unit vector per row: the weighted sum of its relations' sparse random vectors."""
    if dimension_count >= matrix.shape[1]:
        return np.asarray(normalize(matrix.toarray()))
    density = min(_NONZEROS_PER_RELATION / dimension_count, 1)
    projection = SparseRandomProjection(
        dimension_count, density=density, dense_output=True, random_state=seed
    )
    return np.asarray(normalize(projection.fit_transform(matrix)))


def cluster_nouns(vectors: FloatArray, cluster_count: int, seed: int) -> IntArray:
    """Return the k-means cluster id of each of `vectors`."""
    is_small = len(vectors) * cluster_count < _RANDOM_INIT_THRESHOLD
    kmeans = KMeans(
        cluster_count,
        init="k-means++" if is_small else "random",
        n_init=5 if is_small else 1,
        max_iter=_MAX_KMEANS_ITERATIONS,
        random_state=seed,
    )
    # Duplicate vectors can leave fewer distinct clusters than requested, which is harmless.
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        return np.asarray(kmeans.fit_predict(vectors), np.int64)
