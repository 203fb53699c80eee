name: taught
data:
  target: target.csv
  unlabelled: pool
  split: {validation: 0.2, test: 0.2}
guards: {leaks: false, duplicates: false, overlap: false}
labels:
  taught: {by: teacher, limit: 6}
models:
  t5:
    {kind: seq2seq, pretrained: models/t5, steps: 2, batch_size: 2, dropout: false, precision: fp32,
     source_tokens: 12, long_documents: passages, decode: {beams: 1, max_tokens: 4}}
  opening: {kind: lead}
systems:
  teacher: {model: opening, train_on: []}
  student: {model: t5, first: [taught], train_on: [target]}
evaluation: {limit: 3}
