experiment:
  kind: factoid_answers
  title: "A real question-answering system's answers"
  about: >-
    The top five answers of YodaQA, judged by crowd workers. Blended methods give the system's own
    rank three quarters of the weight.
  seed: 0
  inputs:
    corpus: corpora/en
    gold: gold/qa/factoid_candidates.tsv
  headline:
    task: Choosing an answer
    measure: first is accepted
    best: "answers / second half / default, blended / first_is_accepted"
    baseline: "answers / second half / the system's own order / first_is_accepted"
    baseline_name: the system's own order
  expected:
    "answers / second half / the system's own order / keeps_an_accepted_answer": 1.0
    "answers / second half / the system's own order / first_is_accepted": 0.3813
    "answers / second half / default / keeps_an_accepted_answer": 0.9767
    "answers / second half / default / first_is_accepted": 0.2876
    "answers / second half / default, blended / keeps_an_accepted_answer": 0.9767
    "answers / second half / default, blended / first_is_accepted": 0.3813
    "answers / second half / paper / keeps_an_accepted_answer": 0.9845
    "answers / second half / paper / first_is_accepted": 0.2462
    "answers / second half / paper, blended / keeps_an_accepted_answer": 0.9845
    "answers / second half / paper, blended / first_is_accepted": 0.3813
