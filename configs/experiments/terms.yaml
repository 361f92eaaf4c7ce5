experiment:
  kind: term_extraction
  title: "Terms of two words or more, in four domains"
  about: >-
    Each domain is ranked by a model that learned from the other three in English. Terms are
    compared in lower case, with hyphens as spaces. The reference is the English corpus.
  seed: 0
  inputs:
    corpus: corpora/en
    acter: gold/acter
  options:
    parsers: {en: en_core_web_sm, fr: fr_core_news_md}
    unlisted: {term: 4.5}
  headline:
    task: English terms
    measure: F1
    best: "mean / en / parse / alone / f"
    baseline: "by frequency / parse / f"
    baseline_name: the same candidates by frequency
  expected:
    "mean / en / parse / alone / f": 0.4298
    "mean / en / no parse / alone / f": 0.387
    "mean / en / parse / against / f": 0.4301
    "mean / en / no parse / against / f": 0.3883
    "mean / fr / parse / alone / f": 0.3664
    "mean / fr / no parse / alone / f": 0.3113
