# The nine systems of Shirai and Wakabayashi, on a small corpus that is generated from templates.
# To try your own data, copy this file and put paths in place of the two generated corpora.
name: demo
seeds: [1, 2, 3]

data:
  target: generated:target
  pool: generated:pool
  split: {validation: 0.15, test: 0.5}

# Texts from templates are near copies of each other. Remove this line for your own data.
guards: {leaks: false, duplicates: false, overlap: false}

selections:
  top: {scorer: kl, n: 400}
  bottom: {scorer: kl, n: 400, take: bottom}
  random: {scorer: random, n: 400}
  by_ratio: {scorer: kl, n: 400, match: ratio}
  by_length: {scorer: kl, n: 400, match: length}

models:
  tiny:
    kind: pointer_generator
    steps: 100
    hidden: 24
    embedding: 24
    vocabulary: 200
    optimiser: adam
    learning_rate: 0.02
    coverage_share: 0

systems:
  target_only: {model: tiny, train_on: [target]}
  target+top: {model: tiny, train_on: [target, top]}
  top_only: {model: tiny, train_on: [top]}
  target+random: {model: tiny, train_on: [target, random]}
  target+pool: {model: tiny, train_on: [target, pool]}
  target+by_length: {model: tiny, train_on: [target, by_length]}
  target+by_ratio: {model: tiny, train_on: [target, by_ratio]}
  target+bottom: {model: tiny, train_on: [target, bottom]}
  bottom_only: {model: tiny, train_on: [bottom]}

evaluation:
  baseline: target_only
