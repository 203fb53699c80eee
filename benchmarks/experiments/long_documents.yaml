# Meetings of about 900 words, cut or shortened to their passages at the same limit.
name: long_documents
data:
  target:
    train: few/qmsum/train.parquet
    validation: few/qmsum/validation.parquet
    test: few/qmsum/test.parquet

models:
  cutting: &t5
    {kind: seq2seq, pretrained: google-t5/t5-small, prefix: "summarize: ", source_tokens: 256,
     epochs: 3, learning_rate: 5e-4, dropout: fast, keep_weights: last,
     decode: {beams: 1, no_repeat_ngram: 3}}
  choosing: {<<: *t5, long_documents: passages}

systems:
  cut: {model: cutting, train_on: [target]}
  passages: {model: choosing, train_on: [target]}
