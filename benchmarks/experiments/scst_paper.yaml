# Hoshino, Kamigaito and Watanabe's study on their model, with the control that it lacks.
name: scst-paper

data: {target: data/corpora/xsum.parquet}

models:
  bart:
    kind: seq2seq
    pretrained: facebook/bart-base
    source_tokens: 256
    epochs: 1
    batch_size: 8
    learning_rate: 5e-5
    dropout: fast
    keep_weights: last
    validation_pairs: 48
    decode: {beams: 4}

systems:
  baseline: {model: bart, train_on: [target]}
  control:
    from: baseline
    scst: &short
      gamma: 0
      baseline: beam
      steps: 120
      accumulation: 1
      # Updates of 8 pairs are noisy, so the paper's rate is only the peak.
      schedule: linear
      warmup_share: 0.1
      validation_pairs: 8
  # The paper has γ = 0.5 for 200 times as many pairs. So short a run needs more to move the reward.
  1-gram: {from: baseline, scst: {<<: *short, gamma: 0.9, reward: {kind: coverage, n: 1}}}
  2-gram: {from: baseline, scst: {<<: *short, gamma: 0.9, reward: {kind: coverage, n: 2}}}
  4-gram: {from: baseline, scst: {<<: *short, gamma: 0.9, reward: {kind: coverage, n: 4}}}
  # sumsift's default baseline, which is not the paper's.
  4-gram-leave-one-out:
    from: baseline
    scst: {<<: *short, gamma: 0.9, reward: {kind: coverage, n: 4}, baseline: leave_one_out}

evaluation:
  metrics: [entailment, feqa, pll, rouge, coverage]
  choose_by: rouge1_f
  baseline: control
  limit: 200
  limits: {feqa: 50, pll: 50}
