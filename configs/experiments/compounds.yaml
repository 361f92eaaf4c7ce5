experiment:
  kind: ranking
  title: "How literal a compound is"
  about: >-
    Noun compounds with published human ratings of how literal they are. Spearman is over the
    compounds that have a score.
  seed: 0
  inputs:
    corpus: corpora/en
    gold: gold/en_comp.tsv
  headline:
    task: How literal a compound is
    measure: Spearman
    best: "ratings / second half / literalness / spearman"
    best_name: literalness
    baseline: "ratings / second half / med / spearman"
    baseline_name: med
  expected:
    "ratings / second half / idiomaticity / spearman": 0.6052
    "ratings / whole / idiomaticity / spearman": 0.6188
    "ratings / second half / idiomaticity / coverage": 0.9857
    "ratings / second half / literalness / spearman": 0.6455
    "ratings / second half / literalness / coverage": 0.9429
    "ratings / second half / med / spearman": 0.0889
    "ratings / second half / med / coverage": 0.9429
    "ratings / second half / med_smoothed / spearman": 0.0847
    "ratings / second half / med_smoothed / coverage": 0.9429
