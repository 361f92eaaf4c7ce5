experiment:
  kind: terms_model
  title: "Training the model of terms"
  about: >-
    Writes build/models/terms.json, which ships as pipeline/mwedist/models/shipped/terms.json.
  seed: 0
  inputs:
    corpus: corpora/en
    acter: gold/acter
  options:
    parsers: {en: en_core_web_sm}
    unlisted: {term: 4.5}
