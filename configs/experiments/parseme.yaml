experiment:
  kind: parseme
  title: "Verbal expressions in running text"
  about: >-
    F1 on exact sets of tokens in the test files of PARSEME 1.1. Each model is trained on the other
    files of its language. The best published English figure that we know is .419.
  inputs:
    corpus: corpora/en
    parseme: gold/parseme
  options:
    parser: en_core_web_sm
  headline:
    task: Verbal expressions in English text
    measure: F1
    best: "f1 / EN / trained / all"
    baseline: "f1 / EN / the training set's list alone / all"
    baseline_name: the training set's list alone
    published: 0.419
    published_by: Rohanian and others (2019), same test set
  tolerance: 0.01
  expected:
    "f1 / DE / trained / all": 0.5777
    "f1 / EN / trained / all": 0.4737
    "f1 / FA / trained / all": 0.8128
    "f1 / FR / trained / all": 0.689
    "f1 / HI / trained / all": 0.7952
    "f1 / HR / trained / all": 0.7599
    "f1 / EN / trained with an index / all": 0.4844
    "f1 / EN / built in, on the file's trees / all": 0.4789
    "f1 / EN / built in, on the parser's / all": 0.4546
