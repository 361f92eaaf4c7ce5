# English pages from ten WET files, picked at random but the same every time.
corpus:
  commoncrawl:
    crawl: CC-MAIN-2025-33
    files: 10
    seed: 0
  language: en
  dedupe: true
score:
  candidates: configs/demo-candidates.txt
