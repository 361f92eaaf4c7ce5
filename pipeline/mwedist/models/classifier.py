"""Models stored as plain JSON: a logistic regression, or a sum of small decision trees."""

import json
import os
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError, model_validator
from scipy.special import expit

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray
from hitcount.errors import Command, InputError, InputTypeError, Message, MessageLike, Option
from hitcount.files import compute_digest, write_atomically
from hitcount.jit import compile_kernel
from hitcount.readers import PathLike

type ModelLike = PathLike | pd.DataFrame | dict[str, Any]
# A leaf value, or (input name, threshold, subtree for values <= threshold, subtree for the rest).
type DecisionTree = float | tuple[str, float, DecisionTree, DecisionTree]

PRETRAINED_DIRECTORY = Path(__file__).parent / "shipped"
_MISSING_SUFFIX = " is missing"  # of the indicator input that each feature gets
_LEAF_COLUMN = -1
_KERNEL_BATCH_SIZE = 64  # rows
_ROWS_PER_TASK = 20_000


class _FlatTrees(NamedTuple):
    """Trees as arrays, with nodes numbered breadth-first: node i is the root of tree i."""

    depths: IntArray  # per tree; the other arrays are per node
    columns: IntArray  # the input that the node tests, or _LEAF_COLUMN
    values: FloatArray  # the threshold, or a leaf's value
    left_children: IntArray  # the right child follows the left; a leaf is its own child


class StoredModel(BaseModel, serialize_by_alias=True, validate_by_name=True):
    """A model that loads from JSON. Field aliases are the keys of the file and of the checksum."""

    INVALID_MODEL_MESSAGE: ClassVar[MessageLike]  # follows the name of an invalid input

    @classmethod
    def from_model_like(cls, model: ModelLike) -> Self:
        """Return the model in a JSON file, in a result of `train` or in a dict of its fields."""
        if isinstance(model, str | os.PathLike):
            return cls.from_file(model)
        fields = model.attrs.get("model") if isinstance(model, pd.DataFrame) else model
        try:
            return cls.model_validate(fields)
        except ValidationError:
            problem = Message(Option("model"), " ", cls.INVALID_MODEL_MESSAGE)
            raise InputTypeError(problem, parameter="model", value=model) from None

    @classmethod
    def from_file(cls, path: PathLike) -> Self:
        """Return the model in the JSON file at `path`."""
        try:
            return cls.model_validate_json(Path(path).expanduser().read_text("utf-8-sig"))
        except (FileNotFoundError, IsADirectoryError):
            raise InputError(f"{path}: no such file.", parameter="model", value=path) from None
        except (ValidationError, UnicodeError):
            problem = Message(f"{path} ", cls.INVALID_MODEL_MESSAGE)
            raise InputError(problem, parameter="model", value=path) from None

    @property
    def checksum(self) -> str:
        """A digest of all fields, for signatures."""
        return compute_digest(self.model_dump())


class Classifier(StoredModel, allow_inf_nan=False):
    """A binary classifier whose logit is bias + weighted inputs + one leaf of each tree."""

    INVALID_MODEL_MESSAGE = Message(
        "is not a model for scoring. Pass a model file, or what ", Command("train"), " returned."
    )

    format_version: Annotated[Literal[1, 2], Field(alias="mwedist_model")] = 2
    made_by: str = ""  # the training command
    # The count unit of the baseline measures. Format 1 lacks the key.
    unit: Literal["occurrences", "documents"] = "documents"
    # Every feature, with the value that replaces a missing one.
    fill_values: Annotated[dict[str, float], Field(alias="typical")]
    bias: float
    weights: dict[str, float] = Field(default={})
    trees: list[DecisionTree] = Field(default=[])

    @model_validator(mode="after")
    def _validate_inputs(self) -> Self:
        input_names = {*self.weights, *_collect_input_names(self.trees)}
        feature_names = {name.removesuffix(_MISSING_SUFFIX) for name in input_names}
        if unknown_names := feature_names - self.fill_values.keys():
            raise ValueError(f"inputs are not among the features: {sorted(unknown_names)}")
        return self

    def write(self, path: Path) -> None:
        """Write the model to `path` as indented JSON, with one tree per line."""
        fields = json.dumps(self.model_dump(exclude={"trees"}), indent=1).removesuffix("\n}")
        trees = ",\n  ".join(json.dumps(tree) for tree in self.trees)
        with write_atomically(path) as temp_path:
            temp_path.write_text(f'{fields},\n "trees": [\n  {trees}\n ]\n}}\n', "utf-8")

    def predict(self, features: pd.DataFrame) -> FloatArray:
        """Return the probability of the positive class for each row of `features`."""
        return np.asarray(expit(self.predict_logit(features)))

    def predict_logit(self, features: pd.DataFrame) -> FloatArray:
        """Return the log-odds of the positive class for each row of `features`."""
        if missing_columns := self.fill_values.keys() - set(features.columns):
            name = min(missing_columns)
            hint = "Give it a condition, as in training." if "given" in name else None
            raise InputError(f'the model needs a column "{name}".', value=name, hint=hint)
        starts = range(0, max(len(features), 1), _ROWS_PER_TASK)
        tasks = [(features[start : start + _ROWS_PER_TASK],) for start in starts]
        logit_batches = parallel.run_tasks(self._compute_logits, tasks, use_threads=True)
        return np.concatenate(list(logit_batches))

    def _compute_logits(self, features: pd.DataFrame) -> FloatArray:
        inputs = transform_features(features, self.fill_values)
        logits = np.full(len(features), self.bias)
        for name, weight in self.weights.items():
            logits += weight * inputs[name]
        if self.trees:
            input_names, flat_trees = self._compiled_trees
            # The extra column keeps the matrix non-empty if every tree is a single leaf.
            matrix = np.column_stack([*(inputs[name] for name in input_names), logits])
            _add_leaf_values(matrix, *flat_trees, logits)
        return logits

    @cached_property
    def _compiled_trees(self) -> tuple[list[str], _FlatTrees]:
        """The input names in column order, and the trees as arrays that refer to those columns."""
        input_names = sorted(_collect_input_names(self.trees))
        return input_names, _flatten_trees(self.trees, input_names)


@cache
def load_pretrained(name: str) -> Classifier:
    """Return the bundled classifier `name`."""
    return Classifier.from_file(PRETRAINED_DIRECTORY / f"{name}.json")


def transform_features(
    features: pd.DataFrame, fill_values: dict[str, float]
) -> dict[str, FloatArray]:
    """Return two inputs per feature x: asinh(x), which compresses counts, and a missing flag."""
    inputs = {}
    for name, fill_value in fill_values.items():
        values = features[name].to_numpy(float, na_value=np.nan)
        is_missing = ~np.isfinite(values)
        inputs[name] = np.arcsinh(np.where(is_missing, fill_value, values))
        inputs[name + _MISSING_SUFFIX] = is_missing.astype(float)
    return inputs


def _collect_input_names(trees: list[DecisionTree]) -> set[str]:
    """Return the names of the inputs that any node of `trees` tests."""
    input_names, stack = set(), list(trees)
    while stack:
        if isinstance(node := stack.pop(), tuple):
            input_names.add(node[0])
            stack += node[2:]
    return input_names


def _flatten_trees(trees: list[DecisionTree], input_names: list[str]) -> _FlatTrees:
    column_by_name = {name: column for column, name in enumerate(input_names)}
    columns, values, left_children = [], [], []
    queue = list(trees)
    for node_id, node in enumerate(queue):  # the loop appends to the queue
        if isinstance(node, tuple):
            name, threshold, *children = node
            columns.append(column_by_name[name])
            values.append(threshold)
            left_children.append(len(queue))
            queue += children
        else:
            columns.append(_LEAF_COLUMN)
            values.append(node)
            left_children.append(node_id)
    depths = np.array([_compute_depth(tree) for tree in trees])
    return _FlatTrees(depths, np.array(columns), np.array(values, float), np.array(left_children))


def _compute_depth(tree: DecisionTree) -> int:
    if not isinstance(tree, tuple):
        return 0
    return 1 + max(_compute_depth(tree[2]), _compute_depth(tree[3]))


@compile_kernel
def _add_leaf_values(
    matrix: FloatArray,
    depths: IntArray,
    columns: IntArray,
    values: FloatArray,
    left_children: IntArray,
    logits: FloatArray,
) -> None:
    """Add to `logits` the leaf that each row of `matrix` reaches in each tree.

    A batch of rows descends in lockstep and branch-free, so their memory loads overlap.
    """
    nodes = np.empty(_KERNEL_BATCH_SIZE, np.uint32)
    thresholds = np.where(columns == _LEAF_COLUMN, np.inf, values)
    node_columns = np.maximum(columns, 0).astype(np.uint32)
    children = left_children.astype(np.uint32)
    for start in range(0, len(logits), _KERNEL_BATCH_SIZE):
        batch = matrix[start : start + _KERNEL_BATCH_SIZE]
        for root, depth in enumerate(depths):
            nodes[:] = root
            for _ in range(depth):
                for row in range(len(batch)):
                    node = nodes[row]
                    goes_right = batch[row, node_columns[node]] > thresholds[node]
                    nodes[row] = children[node] + goes_right
            for row in range(len(batch)):
                logits[start + row] += values[nodes[row]]
