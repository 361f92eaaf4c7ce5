experiment:
  kind: idiomaticity_model
  title: "Training the idiomaticity model"
  about: >-
    Writes build/models/idiomaticity.json, which ships as
    pipeline/mwedist/models/shipped/idiomaticity.json.
  seed: 0
  inputs:
    corpus: corpora/en
    wordnet: gold/wordnet.tsv
    magpie: gold/magpie.tsv
    idioms: gold/idioms
    chip: gold/chip.tsv
    compounds: gold/en_comp.tsv
  options:
    one_in: [64, 16, 4, 1]
    files: [wikipedia-broad.jsonl.zst, wikipedia-major.jsonl.zst]
    sample: 7
    parser: en_core_web_sm
