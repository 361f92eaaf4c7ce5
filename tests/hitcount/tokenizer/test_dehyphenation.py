import mwedist


def test_dehyphenation_any_shard_count_uses_evidence_of_entire_file(
    build_index, random_texts, request
):
    texts = ["capi-\ntal gains, a well-\nknown fact", *random_texts(300), "capital, well-known"]
    phrases = ["capital gains", "well known fact", "capi tal"]
    single_shard_index = build_index(texts)
    request.getfixturevalue("tiny_shards")
    sharded_index = build_index(texts)
    assert len(sharded_index.shards) > 1
    for index in (single_shard_index, sharded_index):
        assert list(mwedist.count(phrases, index).frequency) == [1, 1, 0]
