experiment:
  kind: verb_triples
  title: "Verb, preposition, noun: Dutch"
  about: >-
    Triples seen five times or more, against the DUCAME dictionary, which is incomplete, so
    precision is a lower bound. Rows of four numbers are the thresholds of Van de Cruys and Villada
    Moirón (2007) on S_vn, R_vn, S_nv and R_nv. Other cuts were chosen on the first half of the
    verbs, and the learned rows hold out whole verbs.
  seed: 0
  inputs:
    corpus: corpora/nl
    gold: gold/nl_ducame.tsv
  options:
    parser: nl_core_news_md
  headline:
    task: Dutch verb, preposition, noun
    measure: F1
    best: "triples / second half / score / f"
    baseline: "triples / second half / log_likelihood / f"
    baseline_name: log-likelihood
    published: 0.199
    published_by: Van de Cruys and Villada Moirón (2007)
  tolerance: 0.01
  expected:
    "triples / second half / 0.1, 0.8, –, – / f": 0.1703
    "triples / second half / 0.1, 0.9, –, – / f": 0.182
    "triples / second half / 0.1, 0.8, –, 0.8 / f": 0.1754
    "triples / second half / 0.1, 0.9, –, 0.9 / f": 0.1823
    "triples / second half / 0.1, 0.8, 0.01, 0.8 / f": 0.191
    "triples / second half / 0.2, 0.99, 0.05, 0.99 / f": 0.2005
    "triples / second half / MI 3.0, 0.9 / f": 0.1529
    "triples / second half / MI 4.0, 0.8 / f": 0.1655
    "triples / second half / random / f": 0.0451
    "triples / second half / count / f": 0.2981
    "triples / second half / mi / f": 0.1494
    "triples / second half / log_likelihood / f": 0.3226
    "triples / second half / salience / f": 0.2906
    "triples / second half / score / f": 0.4553
    "triples / second half / logistic / f": 0.4974
    "triples / second half / trees / f": 0.4988
