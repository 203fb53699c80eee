# The same question as scorers.yaml, for a pretrained model.
name: scorers-t5-TARGET
seeds: [1]

data: {target: target.parquet, pool: pool}

selections:
  random: {scorer: random, n: 2000}
  pair: {n: 2000}

models:
  t5:
    kind: seq2seq
    pretrained: google-t5/t5-small
    prefix: "summarize: "
    source_tokens: 192
    steps: 150
    learning_rate: 5e-4
    dropout: false # a third of the time on a CPU
    validation_pairs: 32
    decode: {beams: 1}

systems:
  target_only: {model: t5, train_on: [target]}
  target+random: {model: t5, train_on: [target, random]}
  target+pair: {model: t5, train_on: [target, pair]}

evaluation:
  baseline: target_only
  limit: 200
