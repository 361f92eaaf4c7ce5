experiment:
  kind: names_model
  title: "Training the models for names"
  about: >-
    Writes names.json, name-shapes.json and name-case.json to build/models; they ship in
    pipeline/mwedist/models/shipped.
  seed: 0
  inputs:
    corpus: corpora/en
    crossner: gold/ner/crossner
  options:
    one_in: [64, 1]
