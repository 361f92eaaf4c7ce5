"""PARSEME's metrics: a prediction is correct if it has exactly the tokens of a gold occurrence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from itertools import groupby

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from hitcount.arrays import IntArray
from mwedist.models.metrics import compute_precision_recall_f1
from mwedist.tagger.candidates import TokenIndices
from mwedist.tagger.cupt import AnnotatedOccurrences


def compute_parseme_metrics(
    predicted: AnnotatedOccurrences,
    gold: AnnotatedOccurrences,
    sentence_ids: IntArray,
    is_seen: Callable[[TokenIndices], bool] | None,
) -> pd.DataFrame:
    """Return precision, recall and F1 for each subset of occurrences, each category, and tokens.

    `is_seen` tells whether an expression occurred in training, and adds "seen" and "unseen".
    """
    predicates: dict[str, Callable[[TokenIndices], bool]] = {
        "all": lambda _: True,
        "continuous": lambda indices: not _is_discontinuous(indices),
        "discontinuous": _is_discontinuous,
    }
    if is_seen:
        predicates["seen"] = is_seen
        predicates["unseen"] = lambda indices: not is_seen(indices)

    counts = {}  # by subset: correct, predicted, gold
    for subset, is_in_subset in predicates.items():
        predicted_subset = set(filter(is_in_subset, predicted))
        gold_subset = set(filter(is_in_subset, gold))
        correct_count = len(predicted_subset & gold_subset)
        counts[subset] = correct_count, len(predicted_subset), len(gold_subset)

    correct_counts = Counter(
        category for indices, category in predicted.items() if gold.get(indices) == category
    )
    predicted_counts, gold_counts = Counter(predicted.values()), Counter(gold.values())
    for name in sorted({*predicted_counts, *gold_counts} - {""}):
        counts[name] = correct_counts[name], predicted_counts[name], gold_counts[name]

    counts["tokens"] = (
        _count_shared_tokens(predicted, gold, sentence_ids),
        sum(map(len, predicted)),
        sum(map(len, gold)),
    )
    return pd.DataFrame(
        {
            "subset": subset,
            "gold": gold_count,
            "found": predicted_count,
            "right": correct_count,
            **compute_precision_recall_f1(correct_count, predicted_count, gold_count),
        }
        for subset, (correct_count, predicted_count, gold_count) in counts.items()
    ).rename(columns={"f": "f1"})


def _is_discontinuous(indices: TokenIndices) -> bool:
    return indices[-1] - indices[0] >= len(indices)


def _count_shared_tokens(
    predicted: Collection[TokenIndices], gold: Collection[TokenIndices], sentence_ids: IntArray
) -> int:
    """Return the token overlap under the best one-to-one assignment within each sentence."""

    def get_sentence_id(indices: TokenIndices) -> int:
        return int(sentence_ids[indices[0]])

    predicted_by_sentence = defaultdict[int, list[set[int]]](list)
    for indices in predicted:
        predicted_by_sentence[get_sentence_id(indices)].append(set(indices))
    total = 0
    for sentence_id, sentence_gold in groupby(sorted(gold), get_sentence_id):
        predictions = predicted_by_sentence[sentence_id]
        overlap_rows = [
            [len(prediction.intersection(indices)) for prediction in predictions]
            for indices in sentence_gold
        ]
        overlaps = np.array(overlap_rows, int)
        total += int(overlaps[linear_sum_assignment(overlaps, maximize=True)].sum())
    return total
