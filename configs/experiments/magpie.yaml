experiment:
  kind: magpie
  title: "Idioms from their dictionary forms"
  about: >-
    The share of MAGPIE's sentences in which mark finds the idiom, given the list of all 1,727.
    Literal uses count as found. The rules were chosen on the first half of the idioms.
  inputs:
    magpie: gold/magpie.tsv
  options:
    parser: en_core_web_sm
  headline:
    task: Idioms in running text
    measure: share found
    best: "magpie / parser / second half / found"
    baseline: "magpie / as written / second half / found"
    baseline_name: matching as written
  tolerance: 0.005
  expected:
    "magpie / as written / second half / found": 0.5505
    "magpie / lemmas / second half / found": 0.892
    "magpie / parser / second half / found": 0.9367
