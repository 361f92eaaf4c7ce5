# What `make index CORPUS=...` uses: every default. Copy it to describe a corpus of your own.
corpus:
  sources: []
score:
  candidates: configs/demo-candidates.txt
