name: choices
data:
  target: target.csv
  pool: pool
  split: {validation: 0.2, test: 0.2}
guards: {leaks: false, duplicates: false}
selections:
  similar: {scorer: kl, n: 4}
models:
  t5:
    {kind: seq2seq, pretrained: models/t5, steps: 5, batch_size: 2, learning_rate: [0.02, 0.01],
     dropout: false, precision: fp32, decode: {beams: 1, max_tokens: [2, 6]}}
systems:
  adapted: {model: t5, first: [similar], train_on: [target]}
  careful: {from: adapted, rerank: {candidates: 3}}
evaluation: {limit: 3}
