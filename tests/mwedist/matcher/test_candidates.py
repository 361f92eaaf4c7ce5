from itertools import permutations

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from hitcount.parser import LabelColumn
from mwedist.matcher.candidates import ExpressionQuery, iter_alignments
from mwedist.notation import Expression, ExpressionWord


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=7),
    st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=2), min_size=1, max_size=3),
    st.booleans(),
)
def test_iter_alignments_matches_brute_force(tokens, phrases, in_order):
    word_ids = np.array([word_id for word_id, _ in tokens])
    sentence_ids = np.cumsum([is_sentence_start for _, is_sentence_start in tokens])
    if np.bincount(word_ids).max() > 4:  # only the 4 nearest positions of a word are tried
        word_ids = np.arange(len(word_ids)) % 4
    expressions = [
        Expression(None, [ExpressionWord([str(word_id)]) for word_id in phrase])
        for phrase in phrases
    ]
    query = ExpressionQuery.from_expressions(expressions)
    postings = query.build_postings(LabelColumn(word_ids, pa.array(list("0123"))))
    actual = [
        (expression_id, tuple(positions))
        for alignments in iter_alignments(query, postings, sentence_ids, 25, in_order)
        for expression_id, positions in zip(
            alignments.expression_ids.tolist(), alignments.positions.tolist(), strict=True
        )
    ]
    expected = [
        (expression_id, positions)
        for expression_id, phrase in enumerate(phrases)
        for positions in permutations(range(len(word_ids)), len(phrase))
        if list(word_ids[list(positions)]) == phrase
        and len(set(sentence_ids[list(positions)])) == 1
        and (not in_order or positions == tuple(sorted(positions)))
    ]
    assert sorted(actual) == expected
