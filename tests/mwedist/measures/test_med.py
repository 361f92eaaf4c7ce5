import mwedist


def test_smoothed_med_more_documents_give_lower_score_and_narrower_interval(
    build_index, random_texts
):
    index = build_index(["hapax legomenon", *["red tape"] * 40, *random_texts(300)])
    rare, frequent = mwedist.score(["hapax legomenon", "red tape"], index).itertuples()
    assert rare.med == frequent.med == 0
    assert frequent.med_low < frequent.med_smoothed < frequent.med_high
    assert frequent.med_smoothed < rare.med_smoothed
    assert frequent.med_high - frequent.med_low < rare.med_high - rare.med_low
