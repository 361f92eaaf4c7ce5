"""Ranking metrics, bootstrap intervals and gold labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

import mwedist
from hitcount.errors import InputError
from mwedist.models.metrics import Ranking


def evaluate_by_measure(table, label="label", **options):
    return mwedist.evaluate(table, label, **options).set_index("measure")


def test_evaluate_null_score_ranks_last_in_hand_computed_metrics():
    table = pd.DataFrame(
        {"label": [1, 0, 1, 0, 1], "med": [1, 2, 3, 4, None], "pmi": [1, 2, 3, 4, 5]}
    )
    result = evaluate_by_measure(table, k=2)
    assert result["average_precision"].to_dict() == pytest.approx(
        {"med": (1 + 2 / 3 + 3 / 5) / 3, "pmi": (1 + 2 / 3 + 3 / 5) / 3, "chance": 0.6}
    )
    assert result.loc["med", ["precision_at_k", "coverage"]].tolist() == [0.5, 0.8]


def test_evaluate_selected_measures_are_in_signature():
    table = pd.DataFrame({"label": [1, 0, 1, 0], "med": [1, 2, 3, 4], "pmi": [1, 2, 3, 4]})
    signature = evaluate_by_measure(table, measures="pmi").attrs["signature"]
    assert signature["options"]["measures"] == ["pmi"]
    assert "measures" not in evaluate_by_measure(table).attrs["signature"]["options"]


def test_evaluate_tied_scores_ignore_row_order():
    table = pd.DataFrame({"label": [1] * 10 + [0] * 30, "constant": 0.0, "pmi": np.arange(40) % 7})
    metrics = evaluate_by_measure(table, k=10).loc["constant"]
    assert metrics[["average_precision", "precision_at_k"]].tolist() == [0.25, 0.25]
    pd.testing.assert_frame_equal(evaluate_by_measure(table), evaluate_by_measure(table[::-1]))


@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 3)), min_size=4, max_size=20
    )
)
def test_compute_metrics_weights_match_repeated_rows_in_scikit_learn_and_scipy(rows):
    scores, labels, weights = np.array([(0, False, 1), (1, True, 1), *rows], float).T
    repeated_scores = np.repeat(scores, weights.astype(int))
    repeated_labels = np.repeat(labels, weights.astype(int))
    precision, _, spearman = Ranking(scores, labels).compute_metrics(weights[None], k=1)[:, 0]
    assert precision == pytest.approx(average_precision_score(repeated_labels, repeated_scores))
    assert spearman == pytest.approx(spearmanr(repeated_scores, repeated_labels).statistic)


def test_evaluate_paired_bootstrap_separates_better_score_from_equal_score():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(2, size=300), rng.normal(size=300)
    columns = {"label": labels, "med": noise, "nmed": noise * 2, "score": labels + noise / 2}
    result = evaluate_by_measure(pd.DataFrame(columns))
    assert result.p_value["score"] < 0.01 and result.p_value["nmed"] == 1
    metrics = result.loc["score"]
    assert metrics.average_precision_low < metrics["average_precision"]
    assert metrics["average_precision"] < metrics.average_precision_high


def test_evaluate_ratings_with_decimal_commas_respect_column_directions(tmp_path):
    path = tmp_path / "rated.csv"
    path.write_text(
        "Ratings\nphrase;Compositionality;literalness;med;Mine\na;1,5;0,1;1;3\nb;2,25;0,2;2;2\nc;;9;9;9\nd;4;0,3;3;1\n"
    )
    expected = {"literalness": 1, "med": 1, "Mine": 1, "chance": 0}
    assert evaluate_by_measure(path, "compositionality").spearman.to_dict() == expected
    assert evaluate_by_measure(path, "compositionality", lower="mine").spearman["Mine"] == -1
    assert evaluate_by_measure(path, "compositionality", literal=False).spearman["med"] == -1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1", "maybe"], 'row 2: "maybe" is no'),
        (["1", "1"], "two different"),
        (["1,234", "2"], "decimal point"),
    ],
)
def test_evaluate_invalid_labels_raise_error_with_cause(labels, message):
    with pytest.raises(InputError, match=message):
        evaluate_by_measure(pd.DataFrame({"label": labels, "med": [1, 2]}))


def test_evaluate_total_row_is_rejected():
    with pytest.raises(InputError, match="ends in the total of its rows") as raised:
        evaluate_by_measure(pd.DataFrame({"label": [1, 0, 1, 0, 1, 3], "med": range(6)}))
    assert raised.value.value == "label"


def test_evaluate_krenn_data_reproduces_published_average_precision(data_directory):
    result = evaluate_by_measure(data_directory / "gold/krenn_ppv.tsv", measures="log_like")
    assert result.loc["log_like", "average_precision"] == pytest.approx(0.289, abs=0.0005)


def test_evaluate_sample_in_krenn_format_gives_hand_computed_average_precision(tmp_path):
    path = tmp_path / "ppv.tsv"
    path.write_text(
        "phrase\tlabel\tpp\tverb\tfreq\tlog_like\n"
        "in Haus sitzen\t0\tin:Haus\tsitzen\t50\t93.34\n"
        "zu Wort kommen\t1\tzu:Wort\tkommen\t44\t262.11\n"
        "auf Tisch legen\t0\tauf:Tisch\tlegen\t90\t7.5\n"
        "in Kraft treten\t1\tin:Kraft\ttreten\t31\t93.34\n"
        "auf Eis legen\t1\tauf:Eis\tlegen\t30\t2.25\n"
    )
    result = evaluate_by_measure(path, measures="log_like")
    # The tied rows are retrieved together, at rank 3.
    assert result.loc["log_like", "average_precision"] == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)
