import pickle
import random
import subprocess
import sys
from itertools import count

import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from mwedist import InputError, Phraser

WORDS = [
    f"{consonant}{vowel}ing" for consonant in "bcdfghklm" for vowel in ("a", "e", "o", "oa", "ee")
]


@pytest.fixture(scope="module")
def token_lists():
    """Random words, with one of two phrases inserted in about half of the documents."""
    rng = random.Random(0)
    return [
        [
            *rng.choices(WORDS, k=12),
            *rng.choice([["new", "york"], ["ice", "cream"], [], []]),
            *rng.choices(WORDS, k=12),
        ]
        for _ in range(300)
    ]


@pytest.fixture(scope="module")
def phraser(token_lists):
    return Phraser(top=2).fit(iter(token_lists))


def test_fit_on_token_lists_transforms_texts_and_token_lists(phraser):
    assert sorted(phraser.phrases_) == ["ice cream", "new york"]
    documents = [
        ["I", "", "like New", "York", "!"],
        [],
        ("New", "York", "ice", "cream"),
        "To New York!",
        ["new", ".", "york"],
    ]
    assert phraser.transform(documents) == [
        ["I", "", "like New", "York", "!"],
        [],
        ["New_York", "ice_cream"],
        "To New_York!",
        ["new", ".", "york"],
    ]
    series = phraser.transform(pd.Series(["ice cream"], ["a"]))
    assert series.to_dict() == {"a": "ice_cream"}


def test_transform_token_list_ending_in_fraction_joins_within_list():
    phraser = Phraser()
    phraser.phrases_ = ["add ½"]
    documents = [["add", "½"], ["next", "one"], ["add", "½"]]
    assert phraser.transform(documents) == [["add_½"], ["next", "one"], ["add_½"]]


def test_fit_on_texts_learns_names(token_lists):
    texts = [
        " ".join(tokens).capitalize().replace("new york", "New York") + "."
        for tokens in token_lists
    ]
    assert "New York" in Phraser().fit(texts).phrases_


def test_transform_iterator_is_lazy_and_iterable_is_reusable(phraser, token_lists):
    counter = count()
    assert next(phraser.transform(["ice", "cream"] for _ in counter)) == ["ice_cream"]
    assert next(counter) == 1

    class Corpus:
        def __iter__(self):
            return iter([["new", "york"]])

    transformed = phraser.transform(Corpus())
    assert list(transformed) == list(transformed) == [["new_york"]]
    assert len(Phraser().fit_transform(iter(token_lists))) == len(token_lists)


def test_phraser_pickle_is_small_and_loads_without_java(phraser, tmp_path):
    pickle_bytes = pickle.dumps(phraser)
    assert len(pickle_bytes) < 1000
    (tmp_path / "p").write_bytes(pickle_bytes)
    script = "import pickle, sys; print(pickle.load(open('p', 'rb')).transform(['ice cream']), 'jnius' in sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert process.stdout == "['ice_cream'] False\n"


@pytest.mark.parametrize(
    "check_name",
    [
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
        "transformers_unfitted",
    ],
)
def test_phraser_passes_non_numeric_sklearn_checks(check_name):
    getattr(estimator_checks, f"check_{check_name}")("Phraser", Phraser())


def test_phraser_in_sklearn_pipeline_adds_phrases_to_vocabulary(token_lists):
    pipeline = make_pipeline(Phraser(top=2), CountVectorizer()).fit(
        [" ".join(tokens) for tokens in token_lists]
    )
    assert {"new_york", "ice_cream"} <= pipeline[-1].vocabulary_.keys()


@pytest.mark.parametrize(
    "documents", ["one text", [[1, 2]], [None], pd.DataFrame({"a": ["x"], "b": ["y"]})]
)
def test_transform_invalid_documents_raises_type_error(phraser, documents):
    with pytest.raises(TypeError) as raised:
        phraser.transform(documents)
    assert raised.value.parameter == "X"


@pytest.mark.parametrize(
    "documents", [[(word for word in WORDS)], {"a": (word for word in WORDS)}], ids=["item", "X"]
)
def test_fit_unpicklable_documents_raises_picklable_error(documents):
    with pytest.raises(TypeError) as raised:
        Phraser().fit(documents)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_fit_empty_corpus_raises():
    with pytest.raises(InputError) as raised:
        Phraser().fit([])
    assert raised.value.parameter == "X"


@pytest.mark.parametrize("parameter", ["min_count", "top"])
def test_fit_zero_limit_reports_parameter(parameter):
    with pytest.raises(InputError) as raised:
        Phraser(**{parameter: 0}).fit(["red tape"])
    assert (raised.value.parameter, raised.value.value) == (parameter, 0)


def test_transform_before_fit_raises():
    with pytest.raises(NotFittedError):
        Phraser().transform(["a"])


def test_fit_transform_texts_without_words_returns_them_unchanged():
    assert Phraser().fit_transform(["", "..."]) == ["", "..."]
