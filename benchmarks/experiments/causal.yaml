# A small decoder-only model, prompted and tuned, beside t5-small.
name: causal
data:
  target:
    train: few/meqsum/train.parquet
    validation: few/meqsum/validation.parquet
    test: few/meqsum/test.parquet

models:
  t5:
    {kind: seq2seq, pretrained: google-t5/t5-small, prefix: "summarize: ", source_tokens: 256,
     epochs: 5, learning_rate: 5e-4, dropout: fast, keep_weights: last, decode: {beams: 1}}
  lm: &lm
    kind: causal
    pretrained: HuggingFaceTB/SmolLM2-135M-Instruct
    prompt: "{document}\n\nRewrite the message above as one short medical question."
    source_tokens: 300
    decode: {beams: 1}
  lm_with_examples: {<<: *lm, examples: 4, source_tokens: 1024}
  lm_with_lora: {<<: *lm, lora: {rank: 16}, epochs: 2, learning_rate: 5e-4, keep_weights: last}

systems:
  prompted: {model: lm, train_on: []}
  prompted_4: {model: lm_with_examples, train_on: []}
  tuned: {model: lm_with_lora, train_on: [target]}
  t5: {model: t5, train_on: [target]}

evaluation: {baseline: prompted}
