"""Idiomaticity: the probability that a phrase is an idiom.

An idiom is fixed, resists substitution by similar words, and is not compositional. No feature
names a word, so that the model transfers to other languages.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from hitcount.arrays import FloatArray, IntArray, RaggedArray
from hitcount.index import Index
from hitcount.search import QueryBatch
from mwedist.features.literalness import is_content_word
from mwedist.features.substitution import InflectedForms, compute_substitution_features
from mwedist.features.thesaurus import Thesaurus
from mwedist.models.classifier import load_pretrained

# The sign of each feature's effect in training. The other features are unconstrained.
MONOTONIC_CONSTRAINTS = {
    **dict.fromkeys(("preference", "least_preference", "quoted"), 1),
    **dict.fromkeys(("med", "variants_seen", "literalness", "capital_last"), -1),
}
# A phrase with 2 occurrences in 2 documents is shrunk halfway to the base rate.
_SHRINKAGE_PSEUDO_COUNT = 4


def predict_idiomaticity(features: pd.DataFrame) -> FloatArray:
    """Return the model's probability per row, shrunk toward its base rate for rare phrases."""
    model = load_pretrained("idiomaticity")
    base_rate = expit(model.bias)
    # This equals the document count times the occurrence count.
    support = features["documents"].to_numpy() ** 2 * features["repetition"].to_numpy()
    deviation = model.predict(features) - base_rate
    return np.asarray(base_rate + deviation * support / (support + _SHRINKAGE_PSEUDO_COUNT))


def compute_idiomaticity_features(
    index: Index,
    thesaurus: Thesaurus,
    vocabulary: pa.Array,
    forms: InflectedForms,
    boundary_stats: pd.DataFrame,
    literalness: FloatArray,
) -> pd.DataFrame:
    """Return the idiomaticity model's inputs for phrases that occur in some form.

    `boundary_stats` and `literalness` are those of `forms.top_forms`.
    """
    phrases = forms.top_forms
    df_phrase, frequencies = forms.top_form_counts
    is_content = is_content_word(index, index.get_word_frequencies(vocabulary), phrases)
    substitution_features = compute_substitution_features(
        index, thesaurus, vocabulary, phrases, is_content, frequencies
    )
    df_words = _count_documents_with_all_words(index, vocabulary, phrases)
    return substitution_features.assign(
        med=np.log2((df_words + 2) / (df_phrase + 0.3)),
        documents=forms.total_counts.document_counts,
        repetition=forms.total_counts.occurrence_counts / forms.total_counts.document_counts,
        words=phrases.lengths,
        parts=RaggedArray(is_content, phrases.starts).sum_rows(),
        literalness=literalness,
        quoted=boundary_stats["quoted"].to_numpy(),
        capital_last=boundary_stats["capital_last"].to_numpy(),
    )


def _count_documents_with_all_words(
    index: Index, vocabulary: pa.Array, phrases: RaggedArray
) -> IntArray:
    query = QueryBatch()
    word_rows = query.add_phrases(RaggedArray.from_matrix(phrases.values[:, None]))
    query.add_conjunctions(RaggedArray(word_rows, phrases.starts))
    return index.execute_query(vocabulary, query).joint_counts
