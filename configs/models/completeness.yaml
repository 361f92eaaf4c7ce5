experiment:
  kind: completeness_model
  title: "Training the completeness model"
  about: >-
    Writes build/models/completeness.json, which ships as
    pipeline/mwedist/models/shipped/completeness.json.
  seed: 0
  inputs:
    corpus: corpora/en
    names: gold/names
    idioms: gold/idioms
    chip: gold/chip.tsv
    compounds: gold/en_comp.tsv
  options:
    one_in: [64, 16, 4, 1]
