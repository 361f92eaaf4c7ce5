"""Concordance lines from `examples`."""

import json

import pytest

import mwedist


@pytest.fixture(scope="module")
def index(build_index, tmp_path_factory):
    texts = {"a": "They cut the RED-tape, and red tape again.", "b": "tape, red", "c": "Red tape!"}
    source = tmp_path_factory.mktemp("corpus") / "a.jsonl"
    source.write_text(
        "\n".join(json.dumps({"id": name, "text": text}) for name, text in texts.items())
    )
    return build_index(source)


def test_examples_returns_surface_text_of_each_occurrence(index):
    assert mwedist.examples("red tape", index, width=2).to_numpy().tolist() == [
        ["a", "cut the ", "RED-tape", ", and red "],
        ["a", "tape, and ", "red tape", " again."],
        ["c", "", "Red tape", "!"],
    ]


def test_examples_with_limit_or_given_returns_subset(index):
    assert list(mwedist.examples("red", index, limit=2).doc) == ["a", "c"]
    assert list(mwedist.examples("red", index, given="tape red").doc) == ["b"]
    assert mwedist.examples("blue", index).empty


def test_examples_in_large_shard_returns_every_occurrence(build_index):
    filler = "so it goes " * 1000
    texts = [f"{filler}{'Red tape' if row % 90 == 1 else 'blue'} n{row}" for row in range(800)]
    lines = mwedist.examples("red tape", build_index(texts), width=1, limit=0)
    assert list(lines.left + lines.match + lines.right) == [
        f"goes Red tape n{row}" for row in range(1, 800, 90)
    ]


def test_examples_across_shards_samples_evenly_and_matches_count(
    build_index, random_texts, tiny_shards
):
    index = build_index(random_texts(400))
    document_names = mwedist.examples("w0", index, limit=4).doc
    line_numbers = [int(name.split(":")[1]) for name in document_names]
    assert [line_number // 100 for line_number in line_numbers] == [0, 1, 2, 3]
    for pattern in ("w0", "w0 w0", "(w1|) w0 w2", "w1 ... w2", "w1*"):
        lines = mwedist.examples(pattern, index, patterns=True, limit=0)
        assert len(lines) == mwedist.count(pattern, index, patterns=True).frequency[0]
        assert not (lines.left + lines.match + lines.right).str.contains("\n").any()


def test_examples_with_sort_orders_by_nearest_word_or_quality(build_index):
    expected_best = "We all want to end the tape that is in the way."
    index = build_index(
        ["a Zoo tape b", "z ant tape c", f"Ask Mr. Li. {expected_best} Yes.", "tape, a"]
    )
    sorted_by_left = mwedist.examples("tape", index, sort="left", width=1)
    assert list(sorted_by_left.left) == ["", "ant ", "the ", "Zoo "]
    sorted_by_right = mwedist.examples("tape", index, sort="right", width=1)
    assert list(sorted_by_right.right) == [", a", " b", " c", " that "]
    best = mwedist.examples("tape", index, sort="quality", limit=1).iloc[0]
    assert best.left + best.match + best.right == expected_best
    assert mwedist.examples("Li", index, sentences=True).left[0] == "Ask Mr. "


@pytest.mark.parametrize(
    ("options", "parameter"),
    [
        ({"limit": -1}, "limit"),
        ({"width": -1}, "width"),
        ({"sort": "random"}, "sort"),
        ({"relation": "object"}, "relation"),
        ({"variant": "red", "patterns": True}, "variant"),
    ],
)
def test_examples_with_invalid_option_reports_parameter_and_value(index, options, parameter):
    with pytest.raises(mwedist.InputError) as raised:
        mwedist.examples("red", index, **options)
    assert (raised.value.parameter, raised.value.value) == (parameter, options[parameter])
