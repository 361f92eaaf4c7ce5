corpora/en:
  about: 139,019 English documents from Wikipedia, news, film reviews and the web
  credit: >-
    Wikipedia's contributors; Baly, Da San Martino, Glass and Nakov (2020) and the articles'
    publishers; Maas and others (2011) and IMDb's reviewers; Raffel and others (2020), the Allen
    Institute for AI and Common Crawl
  licence: >-
    Wikipedia CC BY-SA 3.0 and GFDL; C4 ODC-By 1.0 and Common Crawl's terms of use; none stated
    for the news and reviews. The texts are their authors' copyright
  converter: english:convert_corpus
  sha256: cf6c5eb119d537ed5bcdfb67e94415f0f9126276ab5b860d87b1978fdd89c1b0
  file_names:
    - allsides-news.jsonl.zst
    - imdb-reviews.jsonl.zst
    - web-c4.jsonl.zst
    - wikipedia-broad.jsonl.zst
    - wikipedia-major.jsonl.zst
  origins:
    - repository: ag-gipp/wikiextractor
      commit: 6b6a412dda77cbbda4af9614ebecf30950ae0553
      files: ["text/*/wiki_*", "text-excellent/*/wiki_*"]
      sha256: ebdb7a8eb2cbb2b5a1b36ed3e936a79f0533ef9263761ae1a1f600a935564110
      prefix: major/1/
    - repository: JohanMadsen/02807_Project
      commit: acb54d6bfce26289b151b0b1a91ed74acbaf6774
      files: ["Data/Dataset1/*/wiki_*"]
      sha256: 2262e670f68dacbfc6733f8102dc956b4ed66bde8e202e18f85951c7f65504f8
      prefix: major/2/
    - repository: jason-feng/wikiVisual
      commit: 1c0fac92f29f17c1603bfffbe864e0dfdff66897
      files: ["text/*/wiki_*"]
      sha256: fa307fa47e18f6a1af3fc14423d6a4c429d07b8e582c356af272273cdcd00ccb
      prefix: major/3/
    - repository: ZhouYii/PatchedDistro
      commit: 961716d8a5a0df1a6373a4d61e360a0b5d1b85cd
      files: ["data/*/wiki_*"]
      sha256: 1611e14e3a6c1f729eca1b9f7b50b33cc241f886a1cf1c2e0a36d3e03f78f0c5
      prefix: broad/
    - repository: ramybaly/Article-Bias-Prediction
      commit: ced8111a720948e6a410e52031ace99c4e53f096
      files: ["data/jsons/*.json"]
      sha256: 7fc352b30b650f36cdc049c92b3fb7ea4833fc297a90e7411ebc26ecf6241170
      prefix: news/
    - repository: arvindsankar/Group-labels-to-individual-labels
      commit: 5e499e525d155c94d35c6e414aed62ef6efc7fb4
      files: ["aclImdb/*/*/*.txt"]
      sha256: e32c39e2996a895e3c2d5dea5f467065384b2c2c02fe038f35f5a768073623a8
      prefix: reviews/
    - repository: allenai/wimbd
      commit: 72695d60c349c02d96899207ada9fabf7e4d0c4b
      files: [test_fixtures/c4-sample.00000-of-00001.json.gz]
      sha256: 6f11d14d48dc45c9c62833149f3846c5e92db685100b2e9557c65bed3c5c7df2
      prefix: web/
    - repository: Diffusion-bachelor/diffusion-data-constraint-rare-events
      commit: 3305ae85ae51f4882f291ff894d49946af655a11
      files: [data/c4_sample.jsonl]
      sha256: dd38ff380b27d02f4229c3a175a868dbefbc090252fc80afb7e63636243e6251
      prefix: web/

corpora/nl:
  about: 112,199 Dutch documents from news and the Belgian parliament
  credit: the publishers, and the Belgian Chamber of Representatives
  licence: none stated for most of it
  sha256: 27456dd78bb2f92dde7f7e1336186a0cf1ff6c2f90a19dc17abc7ac0fe2c439e
  not_rebuilt: its news was gathered from two repositories' whole histories, which no archive holds

gold/nl_ducame.tsv:
  about: Dutch triples of verb, preposition and noun, from DUCAME 4.01
  credit: Jan Odijk, Utrecht University
  licence: its repository is BSD 3-Clause; the list states none
  sha256: 5d57eb1f7c9dc72c9a8b3ed450d78b0a9147a04bb24564565923ced875373052
  not_rebuilt: its doubtful triples were model-labelled one by one, which no rule repeats
