experiment:
  kind: idiom_coverage
  title: "Idioms as they are used"
  about: >-
    The share of dictionary idioms that the corpus never has: as written, with slots read as
    patterns, and with lemmas.
  seed: 0
  inputs:
    corpus: corpora/en
    gold: gold/idioms/wiktionary.tsv
  options:
    lemmas: en
  expected:
    "coverage / words / unseen": 0.1052
    "coverage / words, with patterns / unseen": 0.0464
    "coverage / lemmas / unseen": 0.0853
    "coverage / lemmas, with patterns / unseen": 0.0272
