"""Count the variants of a phrase in which one word is inflected, or replaced by a similar word.

Phrases here are rows of ids in a vocabulary that starts with the thesaurus's words.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount.arrays import BoolArray, IntArray, RaggedArray, concatenate_ranges
from hitcount.index import Index
from mwedist.features.thesaurus import MAX_FORMS_PER_LEMMA, Thesaurus

_MAX_SLOTS_PER_PHRASE = 8  # words that are varied, so that the cost is linear in a phrase's length
# The most frequent words are never inflected: "is" for "be" makes a different expression.
_UNINFLECTED_WORD_COUNT = 30


class FormCounts(NamedTuple):
    """Document and occurrence counts, by phrase."""

    document_counts: IntArray
    occurrence_counts: IntArray

    def take(self, rows: IntArray) -> "FormCounts":
        """Return the counts in `rows`."""
        return FormCounts(self.document_counts[rows], self.occurrence_counts[rows])


class InflectedForms(NamedTuple):
    """Each phrase's most frequent inflected form, and the counts of its forms."""

    top_forms: RaggedArray
    top_form_counts: FormCounts
    total_counts: FormCounts  # summed over all of a phrase's forms

    def take(self, rows: IntArray) -> "InflectedForms":
        """Return the phrases in `rows`."""
        return InflectedForms(
            self.top_forms.take(rows), self.top_form_counts.take(rows), self.total_counts.take(rows)
        )


def count_inflected_forms(
    index: Index, thesaurus: Thesaurus, vocabulary: pa.Array, phrases: RaggedArray
) -> InflectedForms:
    """Count each of `phrases` as it is, and with any one word in another form."""
    inflectable_ids = np.arange(min(_UNINFLECTED_WORD_COUNT, len(thesaurus) // 10), len(thesaurus))
    words_by_lemma = RaggedArray.from_row_ids(
        thesaurus.lemma_ids[inflectable_ids], inflectable_ids, len(thesaurus)
    )
    slots = _select_slots(phrases, np.isin(phrases.values, inflectable_ids))
    lemma_ids = thesaurus.lemma_ids[phrases.values[slots]]
    inflections = words_by_lemma.gather_spans(
        words_by_lemma.starts[lemma_ids],
        words_by_lemma.lengths[lemma_ids].clip(max=MAX_FORMS_PER_LEMMA),
    )
    slots = slots[inflections.row_ids]
    is_different = inflections.values != phrases.values[slots]
    slots, replacements = slots[is_different], inflections.values[is_different]

    forms = RaggedArray.concatenate([phrases, phrases.build_substituted_rows(slots, replacements)])
    phrase_rows = np.append(np.arange(phrases.row_count), phrases.row_ids[slots])
    document_counts, occurrence_counts, _ = index.count_phrases(vocabulary, forms)
    forms_by_phrase = RaggedArray.from_row_ids(
        phrase_rows, np.arange(forms.row_count), phrases.row_count
    )
    occurrences_by_phrase = forms_by_phrase.map_values(occurrence_counts)
    top_rows = forms_by_phrase.values[occurrences_by_phrase.argmax()]
    top_form_counts = FormCounts(document_counts[top_rows], occurrence_counts[top_rows])
    total_counts = FormCounts(
        forms_by_phrase.map_values(document_counts).sum_rows(), occurrences_by_phrase.sum_rows()
    )
    return InflectedForms(forms.take(top_rows), top_form_counts, total_counts)


def compute_substitution_features(
    index: Index,
    thesaurus: Thesaurus,
    vocabulary: pa.Array,
    phrases: RaggedArray,
    is_replaceable: BoolArray,
    frequencies: IntArray,
) -> pd.DataFrame:
    """Return a row per phrase, from replacing each flagged word by its nearest neighbors.

    `is_replaceable` is a mask over `phrases.values`. A row is NaN if the thesaurus lacks them all.
    """
    slots = _select_slots(phrases, is_replaceable & (phrases.values < len(thesaurus)))
    word_ids, phrase_rows = phrases.values[slots], phrases.row_ids[slots]
    neighbors = thesaurus.neighbors.take(word_ids)
    variants = phrases.build_substituted_rows(slots[neighbors.row_ids], neighbors.values)
    variant_counts = index.count_phrases(vocabulary, variants).occurrence_counts
    variant_totals = RaggedArray(variant_counts, neighbors.starts).sum_rows()

    # The odds of the original word against its neighbors: in the slot, and in the whole corpus.
    slot_log_odds = np.log2((frequencies[phrase_rows] + 0.5) / (variant_totals + 0.5))
    neighbor_totals = neighbors.map_values(thesaurus.frequencies).sum_rows()
    corpus_log_odds = np.log2(thesaurus.frequencies[word_ids] / (neighbor_totals + 1))
    slots_by_phrase = pd.DataFrame(
        {
            "variant_total": variant_totals,
            "variants_seen": RaggedArray(variant_counts > 0, neighbors.starts).sum_rows(),
            "preference": slot_log_odds - corpus_log_odds,
            "least_preference": slot_log_odds,
        }
    ).groupby(phrase_rows)
    features = slots_by_phrase.mean()
    features["least_preference"] = slots_by_phrase["least_preference"].min()
    features = features.reindex(np.arange(phrases.row_count))
    mean_totals = features.pop("variant_total")
    return features.assign(substitutability=(mean_totals + 0.5) / (mean_totals + frequencies + 1))


def _select_slots(phrases: RaggedArray, mask: BoolArray) -> IntArray:
    """Return the indices in `phrases.values` of each phrase's first few words in `mask`."""
    slots = RaggedArray.from_lengths(phrases.lengths).filter_values(mask)
    slot_counts = slots.lengths.clip(max=_MAX_SLOTS_PER_PHRASE)
    return slots.values[concatenate_ranges(slots.starts[:-1], slot_counts)]
