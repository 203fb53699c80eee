# The paper's reward, and the design that xsum_designs.yaml chose, on the test split.
name: xsum-test
seeds: [1]

data:
  target: data/xsum.parquet

models:
  t5:
    kind: seq2seq
    pretrained: google-t5/t5-small
    prefix: "summarize: "
    source_tokens: 192
    steps: 120
    learning_rate: 5e-4
    validation_pairs: 48
    decode: {beams: 1}

systems:
  tuned: {model: t5, train_on: [target]}
  greedy:
    from: tuned
    scst: &short {gamma: 0.9, baseline: greedy, steps: 60, accumulation: 1, validation_pairs: 48}
  control: {from: tuned, scst: {<<: *short, gamma: 0}}
  with_rouge:
    from: tuned
    scst:
      <<: *short
      baseline: leave_one_out
      reward: {kind: mix, parts: [{reward: coverage}, {reward: rouge, weight: 2}]}

evaluation:
  metrics:
    - kind: entailment
      model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
      max_tokens: 256
      precision: bfloat16
    - rouge
    - coverage
    - {kind: feqa, question_model: google/flan-t5-small, precision: bfloat16}
    - {kind: pll, precision: bfloat16}
  choose_by: rouge1_f
  baseline: control
  limit: 200
  limits: {feqa: 50, pll: 50}
