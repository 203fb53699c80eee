# Japanese headlines from few pairs: does a pool of the same kind help, and does choosing from it?
name: wikinews-ja
seeds: [1, 2, 3]

data:
  target: japanese/target.parquet
  pool: japanese/pool.parquet
  split: {validation: 0.15, test: 0.5}

selections:
  similar: {n: 300}
  random: {scorer: random, n: 300}

models:
  small:
    kind: pointer_generator
    steps: 300
    hidden: 32
    embedding: 32
    vocabulary: 2000
    source_tokens: 80
    optimiser: adam
    learning_rate: 0.01
    coverage_share: 0.7 # a long phase, so that the target alone can stop before it overfits
    decode: {no_repeat_ngram: 2}

systems:
  target_only: {model: small, train_on: [target]}
  target+random: {model: small, train_on: [target, random]}
  target+similar: {model: small, train_on: [target, similar]}
  target+pool: {model: small, train_on: [target, pool]}

evaluation:
  baseline: target_only
