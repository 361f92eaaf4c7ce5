experiment:
  kind: complex_names
  title: "Complex names in running text"
  about: >-
    Exact spans, without types, on CrossNER's literature, music and politics test sentences. A
    sentence is difficult if one of its names holds a token with no capital. The default method was
    trained on the training and development sentences; spaCy was not trained on CrossNER. Bu, Zhu
    and Li (2010) report .83 on their own difficult sentences. "lower-cased" is all the sentences
    with their capitals removed, where every span that is found counts.
  seed: 0
  inputs:
    corpus: corpora/en
    crossner: gold/ner/crossner
  options:
    spacy: en_core_web_sm
    conditions:
      literature: [novel, poet, published]
      music: [album, band, award]
      politics: [party, election, president]
  headline:
    task: Complex names
    measure: F1
    best: "names / difficult / mwedist, default / f"
    baseline: "names / difficult / CRF, on train and dev / f"
    baseline_name: a CRF on the same data
    published: 0.83
    published_by: Bu, Zhu and Li (2010)
  tolerance: 0.005
  expected:
    "names / difficult / mwedist, default / f": 0.8477
    "names / difficult / MWE++ (paper) / f": 0.5881
    "names / difficult / MWE++, no conditions / f": 0.5919
    "names / difficult / LEX / f": 0.6028
    "names / difficult / capitalised runs / f": 0.5333
    "names / difficult / CRF, on train / f": 0.7885
    "names / difficult / CRF, on train and dev / f": 0.8315
    "names / difficult / spaCy / f": 0.6005
    "names / all / mwedist, default / f": 0.8751
    "names / all / MWE++ (paper) / f": 0.6526
    "names / all / MWE++, no conditions / f": 0.6525
    "names / all / LEX / f": 0.6553
    "names / all / capitalised runs / f": 0.6355
    "names / all / CRF, on train / f": 0.8198
    "names / all / CRF, on train and dev / f": 0.8528
    "names / all / spaCy / f": 0.676
    "names / lower-cased / mwedist, default / f": 0.8016
    "names / lower-cased / MWE++ (paper) / f": 0.6055
