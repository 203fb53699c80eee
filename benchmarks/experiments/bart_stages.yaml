# A few steps of every stage with the second paper's own model. Its figures mean nothing.
name: bart-stages

data:
  target: data/xsum.parquet
  pool: data/cnndm.parquet

selections:
  similar: {n: 16}

models:
  bart:
    kind: seq2seq
    pretrained: facebook/bart-base
    source_tokens: 128
    steps: 4
    batch_size: 4
    validation_pairs: 4

systems:
  tuned: {model: bart, train_on: [[similar], [target]]}
  faithful:
    from: tuned
    scst: &few {baseline: beam, steps: 2, batch_size: 2, accumulation: 2, validation_pairs: 4}
  control: {from: tuned, scst: {<<: *few, gamma: 0}}

evaluation:
  metrics: [rouge, coverage, faithfulness, entailment, feqa, pll]
  limit: 4
  limits: {entailment: 2, feqa: 1}
