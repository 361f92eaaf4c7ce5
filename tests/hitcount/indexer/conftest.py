import pytest


@pytest.fixture(scope="session")
def read_stored_texts():
    """A function that returns the text of every document in an index, in corpus order."""

    def read_texts(index):
        texts = []
        for shard in index.shards:
            offsets = shard.tokens.starts
            texts += shard.tokens.get_span_texts(offsets[:-1], offsets[1:]).to_pylist()
        return texts

    return read_texts
