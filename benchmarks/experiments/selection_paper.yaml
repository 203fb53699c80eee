# Shirai and Wakabayashi's study, with their target, N, updates and decoding, and a small network.
# The last five systems are not the paper's.
name: selection-paper

data:
  target: data/large/cnn_target.parquet
  pool: [data/corpora, data/more_corpora, data/large]

guards: {duplicates: false} # the paper takes the ranking as it is

selections:
  top: {scorer: kl, n: 10000}
  bottom: {scorer: kl, n: 10000, take: bottom}
  random: {scorer: random, n: 10000}
  by_ratio:
    scorer: kl
    n: 10000
    match:
      by: ratio
      edges: [0, 0.02, 0.04, 0.06, 0.08, 0.10, 0.12, 0.14, 0.16, 0.18, 0.20, 0.22, 0.24]
  by_length:
    scorer: kl
    n: 10000
    match: {by: length, edges: [17, 22, 27, 32, 37, 42, 47, 52, 57, 62]}
  dsir: {scorer: dsir, n: 10000}
  pair: {n: 10000}

models:
  small:
    kind: pointer_generator
    steps: 5000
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
  top_only: {model: small, train_on: [top]}
  target+random: {model: small, train_on: [target, random]}
  target+pool: {model: small, train_on: [target, pool]}
  target+by_length: {model: small, train_on: [target, by_length]}
  target+by_ratio: {model: small, train_on: [target, by_ratio]}
  target+bottom: {model: small, train_on: [target, bottom]}
  bottom_only: {model: small, train_on: [bottom]}
  random_only: {model: small, train_on: [random]}
  target+dsir: {model: small, train_on: [target, dsir]}
  dsir_only: {model: small, train_on: [dsir]}
  target+pair: {model: small, train_on: [target, pair]}
  pair_only: {model: small, train_on: [pair]}

evaluation:
  baseline: target_only
  limit: 1000
