"""Fit a scikit-learn estimator, and export its parameters as a `Classifier`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from hitcount.arrays import BoolArray, FloatArray, IntArray
from hitcount.errors import InputError
from mwedist.models.classifier import Classifier, DecisionTree, transform_features
from mwedist.models.metrics import factorize_column

type FitFunction = Callable[[pd.DataFrame, FloatArray], Classifier]

FOLD_COUNT = 5
_DECIMALS = 5  # of exported parameters


def fit_logistic_regression(features: pd.DataFrame, labels: FloatArray) -> Classifier:
    """Return a logistic regression fitted on standardized inputs. `labels` may be fractional."""
    fill_values, inputs = _build_design_matrix(features)
    means, deviations = inputs.mean(), inputs.std()
    estimator = LogisticRegression(alpha=10, max_iter=2000)
    _fit_with_soft_labels(estimator, (inputs - means) / deviations, labels)
    weights = estimator.coef_[0] / deviations
    bias = round(float(estimator.intercept_[0] - weights @ means), _DECIMALS)
    return Classifier(
        fill_values=fill_values, bias=bias, weights=weights.round(_DECIMALS).to_dict()
    )


def fit_boosted_trees(
    features: pd.DataFrame,
    labels: FloatArray,
    tree_count: int = 120,
    max_leaves: int = 6,
    learning_rate: float = 0.05,
    monotonic_constraints: dict[str, int] | None = None,
    sample_weights: FloatArray | float = 1,
) -> Classifier:
    """Return gradient-boosted trees. A feature's constraint is 1 (increasing) or -1."""
    fill_values, inputs = _build_design_matrix(features)
    input_names = list(inputs.columns)
    constraints = None
    if monotonic_constraints:
        constraints = [monotonic_constraints.get(name, 0) for name in input_names]
    estimator = HistGradientBoostingClassifier(
        learning_rate=learning_rate,
        max_iter=tree_count,
        max_leaf_nodes=max_leaves,
        min_samples_leaf=min(20, max(len(inputs) // 10, 1)),
        l2_regularization=5,
        max_features=0.4,
        monotonic_cst=constraints,
        early_stopping=False,
        random_state=0,
    )
    _fit_with_soft_labels(estimator, inputs, labels, sample_weights)
    # scikit-learn has no public access to the trees. A test compares the two predictions.
    trees = [_export_tree(stage[0].nodes, 0, input_names) for stage in estimator._predictors]
    bias = round(estimator._baseline_prediction.item(), _DECIMALS)
    return Classifier(fill_values=fill_values, bias=bias, trees=trees)


FIT_FUNCTIONS: dict[str, FitFunction] = {
    "logistic": fit_logistic_regression,
    "trees": fit_boosted_trees,
}


def predict_out_of_fold(
    fit: FitFunction, features: pd.DataFrame, labels: FloatArray, groups: pd.Series, seed: int = 0
) -> FloatArray:
    """Return each row's probability from a model that was fitted without the row's group."""
    group_ids = factorize_column(groups)
    if not group_ids.any():
        raise InputError("cross-validation needs rows in at least two groups.")
    splitter = GroupKFold(min(FOLD_COUNT, group_ids.max() + 1), shuffle=True, random_state=seed)
    folds = np.empty(len(labels), int)
    for fold, (_, test_rows) in enumerate(splitter.split(features, groups=group_ids)):
        folds[test_rows] = fold

    def predict_fold(is_test: BoolArray) -> FloatArray:
        train_labels = labels[~is_test]
        if not np.ptp(train_labels):
            return np.full(is_test.sum(), train_labels[0])
        return fit(features[~is_test], train_labels).predict(features[is_test])

    return predict_by_fold(folds, predict_fold)


def predict_by_fold(folds: IntArray, predict_fold: Callable[[BoolArray], FloatArray]) -> FloatArray:
    """Return out-of-fold predictions. `predict_fold(is_test)` fits on the other rows."""
    predictions = np.empty(len(folds))
    for fold in np.unique(folds):
        is_test = folds == fold
        predictions[is_test] = predict_fold(is_test)
    return predictions


def fit_sparse_logistic(matrix: Any, labels: BoolArray, **options: Any) -> LogisticRegression:
    """Return scikit-learn's logistic regression with `options`, fitted on a sparse `matrix`."""
    with threadpool_limits(1):  # a fixed summation order gives the same model on any machine
        return LogisticRegression(**options).fit(matrix, labels)


def cross_fit_sparse_logistic(
    matrix: Any, labels: BoolArray, folds: IntArray, **options: Any
) -> tuple[LogisticRegression, FloatArray]:
    """Return a logistic regression fitted on all rows, and each row's out-of-fold logit."""

    def predict_fold(is_test: BoolArray) -> FloatArray:
        estimator = fit_sparse_logistic(matrix[~is_test], labels[~is_test], **options)
        return np.asarray(estimator.decision_function(matrix[is_test]))

    return fit_sparse_logistic(matrix, labels, **options), predict_by_fold(folds, predict_fold)


def _build_design_matrix(features: pd.DataFrame) -> tuple[dict[str, float], pd.DataFrame]:
    """Return each feature's median as its fill value, and the inputs that are not constant."""
    finite_features = features.astype(float).replace([np.inf, -np.inf], np.nan)
    medians = finite_features.dropna(axis=1, how="all").median()
    fill_values = {str(name): round(float(median), _DECIMALS) for name, median in medians.items()}
    inputs = pd.DataFrame(transform_features(features, fill_values))
    return fill_values, inputs.loc[:, inputs.max() > inputs.min()]


def _fit_with_soft_labels(
    estimator: Any, inputs: pd.DataFrame, labels: FloatArray, sample_weights: FloatArray | float = 1
) -> None:
    """Fit with each row as a positive of weight `label`, and a negative of weight 1 - `label`."""
    if inputs.empty:
        raise InputError("no score differs between the rows, so there is nothing to learn.")
    if labels.min() == 1 or labels.max() == 0:  # boosting would predict 0 for every row
        raise InputError("every row has the same label, so there is nothing to learn.")
    weights = np.append(labels * sample_weights, (1 - labels) * sample_weights)
    rows = np.tile(np.arange(len(labels)), 2)
    is_positive = np.repeat([True, False], len(labels))
    nonzero = np.flatnonzero(weights)
    with threadpool_limits(1):  # a fixed summation order gives the same model on any machine
        examples = inputs.to_numpy()[rows[nonzero]]
        estimator.fit(examples, is_positive[nonzero], sample_weight=weights[nonzero])


def _export_tree(nodes: Any, node_id: int, input_names: list[str]) -> DecisionTree:
    """Return the subtree at `node_id` of scikit-learn's node array as nested tuples."""
    node = nodes[node_id]
    if node["is_leaf"]:
        return round(float(node["value"]), _DECIMALS)
    # Rounded up, so that a value equal to the threshold still goes left.
    threshold = float(np.ceil(node["num_threshold"] * 1e7) / 1e7)
    left = _export_tree(nodes, node["left"], input_names)
    right = _export_tree(nodes, node["right"], input_names)
    return input_names[node["feature_idx"]], threshold, left, right
