# The nine systems of Shirai and Wakabayashi, at a size for one CPU core.
name: cnn-transfer
seeds: [1, 2, 3]

data:
  target: data/cnn.parquet
  pool:
    - data/bbc.parquet
    - data/cnn_politics.parquet
    - data/cnndm.parquet
    - data/cochrane.parquet
    - data/headlines.parquet
    - data/legal_tos.parquet
    - data/mts_dialog.parquet
    - data/qmsum.parquet
    - data/samsum.parquet
    - data/scitldr.parquet
    - data/xsum.parquet

guards: {duplicates: false} # the paper takes the ranking as it is

selections:
  top: {scorer: kl, n: 2000}
  bottom: {scorer: kl, n: 2000, take: bottom}
  random: {scorer: random, n: 2000}
  by_ratio: {scorer: kl, n: 2000, match: ratio}
  by_length: {scorer: kl, n: 2000, match: length}

models:
  small:
    kind: pointer_generator
    steps: 600
    hidden: 32
    embedding: 32
    vocabulary: 5000
    source_tokens: 150
    optimiser: adam
    learning_rate: 0.01
    coverage_share: 0.7 # a long phase, so that the target alone can stop before it overfits
    decode: {no_repeat_ngram: 2}

systems:
  target_only: {model: small, train_on: [target]}
  target+top: {model: small, train_on: [target, top]}
  top_only: {model: small, train_on: [top]}
  target+random: {model: small, train_on: [target, random]}
  target+pool: {model: small, train_on: [target, pool]}
  target+by_length: {model: small, train_on: [target, by_length]}
  target+by_ratio: {model: small, train_on: [target, by_ratio]}
  target+bottom: {model: small, train_on: [target, bottom]}
  bottom_only: {model: small, train_on: [bottom]}

evaluation:
  baseline: target_only
