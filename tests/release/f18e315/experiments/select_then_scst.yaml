# Both papers joined: choose from a pool, fine-tune, then reward staying close to the document.
# Put your own pairs and a pool beside this file. It needs a GPU.
name: select-then-scst
seeds: [1, 2, 3]

data:
  target: data/target.csv
  pool: data/pool

selections:
  similar: {scorer: kl, n: 10000} # the paper's scorer; without the key, sumsift's own
  chance: {scorer: random, n: 10000}

models:
  bart: {kind: seq2seq, pretrained: facebook/bart-base, steps: 3000}

systems:
  target_only: {model: bart, train_on: [target]}
  with_chance: {model: bart, train_on: [[chance], [target]]}
  with_similar: {model: bart, train_on: [[similar], [target]]} # the selection, then the target
  control: {from: with_similar, scst: {gamma: 0, steps: 200}}
  faithful: {from: with_similar, scst: {reward: {kind: coverage, n: 4}, gamma: 0.5, steps: 200}}

evaluation:
  metrics: [rouge, entailment, faithfulness, coverage]
  baseline: target_only
  limit: 2000
