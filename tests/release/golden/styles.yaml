name: styles
data:
  target: target.csv
  split: {validation: 0.25, test: 0}
models:
  quotes: {kind: extract}
  t5:
    {kind: seq2seq, pretrained: models/t5, steps: 4, batch_size: 2, learning_rate: 0.02, lora: true,
     freeze: encoder, dropout: false, precision: fp32, source_tokens: 24, long_documents: passages,
     decode: {beams: 2, max_tokens: 4, end_penalty: 1, grounded: true}}
systems:
  extract: {model: quotes, train_on: [target]}
  rewrite: {model: t5, train_on: [target], repair: true}
evaluation: {metrics: {kind: supported_rouge, judge: null}, split: validation, limit: 3}
