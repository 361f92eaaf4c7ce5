experiment:
  kind: name_lists
  title: "Whole names against broken ones"
  about: >-
    The first 300 names of each list, where they occur, each with two negatives made from one
    occurrence. The overall figure is the mean over lists, weighted by size. The completeness model
    was trained on names of the first half. Bu, Zhu and Li (2010) report .700 for MED and .726 with
    a condition, on their own lists and with web counts.
  seed: 0
  inputs:
    corpus: corpora/en
    lists: gold/names
  options:
    conditions:
      fairy_tale: tale
      science_fiction: science fiction
      action_movie: action
      animation: animated
      horror_movie: horror
      documentary: documentary
      hip_hop: hip hop
      jazz: jazz
      rock_and_roll: rock
      company: company
      soccer_player: football
      novelist: novel
      ps3_game: game
  headline:
    task: Whole names against broken ones
    measure: average precision
    best: "overall / without it / second half / completeness / average_precision"
    best_name: completeness
    baseline: "overall / without it / second half / med / average_precision"
    baseline_name: med
    published: 0.726
    published_by: Bu, Zhu and Li (2010)
  expected:
    "overall / with the document / second half / completeness / average_precision": 0.9354
    "overall / with the document / second half / med_bounded / average_precision": 0.7957
    "overall / with the document / second half / med_smoothed / average_precision": 0.5944
    "overall / with the document / second half / med_given / average_precision": 0.4376
    "overall / with the document / second half / med / average_precision": 0.3835
    "overall / without it / second half / completeness / average_precision": 0.8817
    "overall / without it / second half / med_bounded / average_precision": 0.7154
    "overall / without it / second half / med_smoothed / average_precision": 0.5938
    "overall / without it / second half / med / average_precision": 0.5973
    "overall / without it / second half / med_given / average_precision": 0.5623
