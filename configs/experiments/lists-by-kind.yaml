experiment:
  kind: lists_by_kind
  title: "Dictionary entries among the best expressions of each kind"
  about: >-
    discover on five million words of news and film reviews, which its models never saw. Lemmas are
    compared, without articles and slots, and an entry counts once. Dictionaries are incomplete, so
    each share is a lower bound.
  seed: 0
  inputs:
    corpus: corpora/en
    wordnet: gold/wordnet.tsv
    idioms: gold/idioms/wiktionary.tsv
    collocations: gold/collocations.tsv
  options:
    files: [allsides-news.jsonl.zst, imdb-reviews.jsonl.zst]
    sample: 7
    parser: en_core_web_sm
    one_in: [700, 70, 7, 1]
  headline:
    task: Discovery without a parse
    measure: entries in the top 500
    best: "entries / no parse / score / top_500"
    baseline: "entries / no parse / salience / top_500"
    baseline_name: PMI × log documents
  expected:
    "entries / no parse / score / top_100": 0.78
    "entries / no parse / score / top_500": 0.578
    "entries / compound / score / top_100": 0.76
    "entries / compound / score / top_500": 0.614
    "entries / phrasal_verb / score / top_100": 0.98
    "entries / phrasal_verb / score / top_500": 0.918
    "entries / verb_object / score / top_100": 0.78
    "entries / verb_object / score / top_500": 0.546
    "entries / prepositional / score / top_100": 0.61
    "entries / prepositional / score / top_500": 0.322
    "entries / verb_preposition / score / top_100": 0.34
    "entries / verb_preposition / score / top_500": 0.122
