# The main rows of selection_paper.yaml with no CNN corpus in the pool, for three shorter seeds.
name: selection-without-cnn
seeds: [1, 2, 3]

data:
  target: data/large/cnn_target.parquet
  pool:
    - data/corpora/bbc.parquet
    - data/corpora/cochrane.parquet
    - data/corpora/headlines.parquet
    - data/corpora/legal_tos.parquet
    - data/corpora/mts_dialog.parquet
    - data/corpora/qmsum.parquet
    - data/corpora/samsum.parquet
    - data/corpora/scitldr.parquet
    - data/corpora/wikinews_ja.parquet
    - data/corpora/xsum.parquet
    - data/more_corpora
    - data/large/acl_titles.parquet
    - data/large/crd3.parquet
    - data/large/more_headlines.parquet
    - data/large/reuters.parquet

guards: {duplicates: false}

selections:
  top: {scorer: kl, n: 10000}
  random: {scorer: random, n: 10000}
  pair: {n: 10000}

models:
  small:
    kind: pointer_generator
    steps: 1800
    hidden: 32
    embedding: 32
    vocabulary: 4000
    source_tokens: 128
    summary_tokens: 100
    optimiser: adam
    learning_rate: 0.005
    precision: auto
    validation_pairs: 200
    decode: {beams: 4, min_tokens: 35, max_tokens: 100}

systems:
  target_only: {model: small, train_on: [target]}
  target+top: {model: small, train_on: [target, top]}
  target+random: {model: small, train_on: [target, random]}
  target+pair: {model: small, train_on: [target, pair]}
  top_only: {model: small, train_on: [top]}
  random_only: {model: small, train_on: [random]}
  pair_only: {model: small, train_on: [pair]}

evaluation:
  baseline: target_only
  limit: 400
