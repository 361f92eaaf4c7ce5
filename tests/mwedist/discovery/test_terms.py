import pytest

import mwedist

ABSTRACTS = [
    "Heart failure is a common cause of admission to hospital. We studied patients with heart "
    "failure and a reduced ejection fraction, and we followed them for two years.",
    "In patients with atrial fibrillation, the risk of heart failure is high. The ejection "
    "fraction was measured by echocardiography at the end of the study.",
    "We found that mitral regurgitation was more common in the first group. On the other hand, "
    "there was no change in the ejection fraction of the patients in the second group.",
    "The treatment of heart failure has changed in the last few years. Most of the patients in "
    "this study had atrial fibrillation, and some of them were given beta blockers.",
]
TERMS = {"heart failure", "ejection fraction", "atrial fibrillation", "mitral regurgitation"}
NON_TERMS = {
    "of the",
    "we found",
    "two years",
    "the other hand",
    "patients with",
    "of heart failure",
}


@pytest.mark.parametrize("parser", [None, "en_core_web_sm"])
def test_discover_terms_ranks_terms_first_even_at_frequency_one(
    build_index, locate_spacy_model, parser
):
    index = build_index(ABSTRACTS)
    if parser:
        mwedist.parse(index, locate_spacy_model(parser), jobs=1)
    table = mwedist.discover(index.directory, terms=True)
    phrases = table.phrase.str.lower()
    assert set(phrases[:10]) >= TERMS and not set(phrases[:20]) & NON_TERMS
    assert "ejection fraction" in set(phrases[table.selected])
    kind = table.set_index("phrase").kind["mitral regurgitation"]
    assert kind == ("compound" if parser else "phrase")


def test_discover_terms_frequent_in_reference_lowers_score(build_index):
    index = build_index(ABSTRACTS)
    reference = build_index(["mitral regurgitation"] + ["other words"] * 10)
    baseline = mwedist.discover(index, terms=True).set_index("phrase")
    contrasted = mwedist.discover(index, terms=True, against=reference).set_index("phrase")
    score_changes = contrasted.score - baseline.score
    assert score_changes["mitral regurgitation"] < min(score_changes["ejection fraction"], 0)


def test_discover_terms_without_wordfreq_language_scores_all_rows(build_index, random_texts):
    table = mwedist.discover(build_index(random_texts(50)), terms=True)
    assert len(table) > 100 and table.score.notna().all()
