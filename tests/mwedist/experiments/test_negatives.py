"""Sampling negative examples from a corpus."""

from mwedist.experiments.negatives import sample_boundary_examples


def test_sample_boundary_examples_negatives_occur_in_text_and_share_two_words(build_index):
    index = build_index(["gone\n\nbefore Red Tape Act after", "alone here"])
    phrases = ["red tape act", "alone here", "absent name", "red"]
    samples = sample_boundary_examples(index, phrases, seed=0)
    assert list(samples.label) == [1, 0, 0] and samples.phrase[0] == "red tape act"
    possible_negatives = {"before red tape act", "red tape act after", "red tape", "tape act"}
    assert set(samples.phrase[1:]) < possible_negatives
