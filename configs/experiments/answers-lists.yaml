experiment:
  kind: list_answers
  title: "Merging noisy answers"
  about: >-
    Every true answer to a list question, and two noisy versions of each multiword one that occurs
    in the corpus.
  seed: 0
  inputs:
    corpus: corpora/en
    gold: gold/qa/trec_list.tsv
  headline:
    task: Merging noisy answers
    measure: the whole one survives
    best: "merging / second half / default / whole_is_sole_survivor"
    baseline: "merging / second half / paper / whole_is_sole_survivor"
    baseline_name: the paper's method
  expected:
    "merging / second half / default / whole_is_sole_survivor": 0.9093
    "merging / second half / default / true_answers_merged": 0.0056
    "merging / second half / paper / whole_is_sole_survivor": 0.6298
    "merging / second half / paper / true_answers_merged": 0.0073
