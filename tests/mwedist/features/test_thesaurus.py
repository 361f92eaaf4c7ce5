import pandas as pd
import pytest

import mwedist
from hitcount.storage import cache
from mwedist.features.thesaurus import load_thesaurus


@pytest.mark.parametrize(
    ("word", "expected"), [("france", "italy"), ("june", "july"), ("three", "four")]
)
def test_load_thesaurus_words_with_similar_contexts_are_neighbors(demo_index, word, expected):
    thesaurus = load_thesaurus(demo_index)
    words = thesaurus.words.to_pylist()
    neighbor_ids = thesaurus.neighbors.get_row(words.index(word))[:10]
    assert expected in {words[word_id] for word_id in neighbor_ids}


def test_load_thesaurus_corrupt_cache_file_gives_same_scores(build_index, random_texts):
    index = build_index(random_texts(300, seed=5))
    expected = mwedist.score(["w7 w8"], index, contexts=True)
    (cache_path,) = index.directory.glob("derived/*thesaurus*")
    cache_path.write_bytes(cache_path.read_bytes()[:100])
    cache.TABLE_CACHE.memory_cache.clear()
    pd.testing.assert_frame_equal(mwedist.score(["w7 w8"], index, contexts=True), expected)
