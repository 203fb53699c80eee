# Which scorer's selection makes the best summariser, at a size for one CPU core.
name: scorers-TARGET
seeds: [1, 2, 3]

data: {target: target.parquet, pool: pool}

selections:
  random: {scorer: random, n: 2000}
  kl: {scorer: kl, n: 2000}
  dsir: {scorer: dsir, n: 2000}
  pair: {n: 2000}
  sized: {n: [500, 2000, 8000]}

models:
  small:
    kind: pointer_generator
    steps: 400
    hidden: 32
    embedding: 32
    vocabulary: 5000
    source_tokens: 150
    optimiser: adam
    learning_rate: 0.01
    coverage_share: 0.7 # a long phase, so that the target alone can stop before it overfits
    validation_pairs: 128
    decode: {no_repeat_ngram: 2}

systems:
  target_only: {model: small, train_on: [target]}
  target+random: {model: small, train_on: [target, random]}
  target+kl: {model: small, train_on: [target, kl]}
  target+dsir: {model: small, train_on: [target, dsir]}
  target+pair: {model: small, train_on: [target, pair]}
  recommended: {model: small, train_on: [target, sized]}

evaluation:
  baseline: target_only
  limit: 400
