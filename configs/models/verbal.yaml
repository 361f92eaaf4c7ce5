experiment:
  kind: verbal_model
  title: "Training the English model for marking"
  about: >-
    Writes build/models/verbal-en.json, which ships as
    pipeline/mwedist/models/shipped/verbal-en.json.
  inputs:
    sentences:
      path: gold/parseme/EN/train.cupt
      source: >-
        the English training set of PARSEME 1.1, by Walsh, Bonial, Geeraert, McCrae, Schneider and
        Somers (2018), CC BY 4.0, over Universal Dependencies treebanks: about 1,200 sentences
        from LinES, which is for non-commercial use, and the rest CC BY-SA
  options:
    parser: en_core_web_sm
