# The two models of pool_map.py. `rows` of a pool come first, then `steps` updates on the target.
scratch:
  seeds: [1, 2, 3]
  rows: 3000
  first: {epochs: 2}
  steps: {"50": 100, "500": 200, all: 1600}
  test_documents: 400
  model:
    kind: pointer_generator
    hidden: 32
    embedding: 32
    vocabulary: 3000
    source_tokens: 128
    optimiser: adam
    learning_rate: 0.01
    coverage_share: 0 # so that the weights that are best on validation are kept
    precision: auto
    decode: {beams: 2, no_repeat_ngram: 2}

pretrained: # tuned as `sumsift train` tunes it
  seeds: [1]
  rows: 600
  first: {epochs: 1}
  steps: {"50": 38, "500": 250}
  test_documents: 400
  model:
    kind: seq2seq
    pretrained: google/flan-t5-small
    freeze: encoder
    lora: {rank: 16}
    dropout: false
    batch_size: 4
    learning_rate: 1e-3
    keep_weights: last
    validation_pairs: 8
    source_tokens: 128
    decode: {beams: 1}
