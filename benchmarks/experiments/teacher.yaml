# t5-small learns first from a teacher's summaries, or from as many pairs of a pool.
name: teacher
data:
  target:
    train: few/meqsum/train.parquet
    validation: few/meqsum/validation.parquet
    test: few/meqsum/test.parquet
  unlabelled: few/meqsum/unlabelled.parquet
  pool: data

selections:
  similar: {n: 600}

labels:
  taught: {by: teacher}

models:
  t5: &t5
    {kind: seq2seq, pretrained: google-t5/t5-small, prefix: "summarize: ", source_tokens: 256,
     epochs: 5, learning_rate: 5e-4, dropout: fast, keep_weights: last, decode: {beams: 1}}
  flan: {<<: *t5, pretrained: google/flan-t5-base, epochs: 3, learning_rate: 3e-4}

systems:
  target_only: {model: t5, train_on: [target]}
  teacher: {model: flan, train_on: [target]}
  student: {model: t5, first: [taught], train_on: [target]}
  two_passes:
    {model: t5, first: {train_on: [taught], epochs: 2, learning_rate: 1e-3}, train_on: [target]}
  adapted: {model: t5, first: [similar], train_on: [target]}
