# The goldens build every experiment in this folder, beside the archive's files and its own two.
# Add here whatever those two do not reach, such as a new kind of stage.
name: rewards
data:
  target: target.csv
  split: {validation: 0.2, test: 0.2}
models:
  t5:
    {kind: seq2seq, pretrained: models/t5, steps: 6, batch_size: 2, accumulation: 2,
     learning_rate: 0.02, warmup_share: 0.3, weight_decay: 0.1, dropout: false, precision: fp32,
     decode: {beams: 1}}
systems:
  tuned: {model: t5, train_on: [target]}
  greedy:
    from: tuned
    scst: &short
      {steps: 2, batch_size: 4, accumulation: 1, learning_rate: 0.01, precision: fp32,
       baseline: greedy, reward: rouge}
  beam:
    from: tuned
    scst: {<<: *short, baseline: beam, renormalise: false, reward: {kind: important_coverage, n: 1}}
evaluation: {limit: 3}
