import pytest

import mwedist


@pytest.mark.parametrize(
    ("complete", "truncated", "overlong"),
    [
        (
            "Interstate Commerce Commission",
            "Commerce Commission",
            "Interstate Commerce Commission has",
        ),
        ("weapons of mass destruction", "weapons of mass", "of weapons of mass destruction"),
        ("from time to time", "from time to", "from time to time the"),
    ],
)
def test_completeness_full_phrase_exceeds_truncated_and_overlong(
    demo_index, complete, truncated, overlong
):
    scores = mwedist.score([complete, truncated, overlong], demo_index, contexts=True).completeness
    assert scores[0] > 2 * max(scores[1:])
