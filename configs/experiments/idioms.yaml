experiment:
  kind: ranking
  title: "Idioms against literal phrases"
  about: >-
    Idioms, each with literal phrases matched for syntax and frequency. The learned score is a
    logistic regression over all the others, cross-validated with each idiom's group held out. Bu,
    Zhu and Li (2010) report .75 for MED on their own set, with web counts.
  seed: 0
  inputs:
    corpus: corpora/en
    gold: gold/chip.tsv
  options:
    group: matched_idiom
  headline:
    task: Idioms against literal phrases
    measure: average precision
    best: "labels / second half / idiomaticity / average_precision"
    best_name: idiomaticity
    baseline: "labels / second half / med / average_precision"
    baseline_name: med
    published: 0.75
    published_by: Bu, Zhu and Li (2010)
  expected:
    "labels / second half / idiomaticity / average_precision": 0.7011
    "labels / whole / idiomaticity / average_precision": 0.7175
    "labels / second half / substitutability / average_precision": 0.657
    "labels / whole / substitutability / average_precision": 0.6606
    "labels / second half / learned / average_precision": 0.7309
    "labels / second half / literalness / average_precision": 0.6603
    "labels / second half / med / average_precision": 0.5982
    "labels / second half / med_smoothed / average_precision": 0.5765
    "labels / second half / chance / average_precision": 0.2539
