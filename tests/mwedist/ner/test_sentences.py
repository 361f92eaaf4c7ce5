import numpy as np

from hitcount.readers import Document
from mwedist.ner.sentences import TokenKind, build_sentence_batch


def test_with_kind_changes_only_the_copy_and_shares_corpus_stats(names_index):
    original = build_sentence_batch(names_index, [Document("", "we saw France", True)])
    updated = original.with_kind(np.array([2]), TokenKind.LOWERCASE)
    assert list(updated.kinds) == [TokenKind.LOWERCASE] * 3
    assert original.kinds[2] == TokenKind.CAPITALIZED
    assert updated.boundary_stats is original.boundary_stats
