experiment:
  kind: corpus_size
  title: "Quality against corpus size"
  about: >-
    The name lists again, on nested samples of the corpus. Each size has the names that occur in it.
  seed: 0
  inputs:
    corpus: corpora/en
    lists: gold/names
  options:
    one_in: [64, 16, 4, 1]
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
  expected:
    "by size / 1 in 64 / second half / completeness / average_precision": 0.8986
    "by size / 1 in 64 / second half / med / average_precision": 0.2957
    "by size / 1 in 16 / second half / completeness / average_precision": 0.9061
    "by size / 1 in 16 / second half / med / average_precision": 0.3217
    "by size / 1 in 4 / second half / completeness / average_precision": 0.9404
    "by size / 1 in 4 / second half / med / average_precision": 0.3395
    "by size / 1 in 1 / second half / completeness / average_precision": 0.9354
    "by size / 1 in 1 / second half / med / average_precision": 0.3835
