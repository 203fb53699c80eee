# Hoshino, Kamigaito and Watanabe's study at full size, with the control that it lacks.
# It needs a GPU, and XSum beside this file: a folder of .summary files for each split.
name: xsum-scst
seeds: [1, 2, 3]

data:
  target: {train: data/xsum/train, validation: data/xsum/validation, test: data/xsum/test}

models:
  bart:
    kind: seq2seq
    pretrained: facebook/bart-base
    epochs: 3
    batch_size: 8
    learning_rate: 5e-5
    decode: {beams: 4}

systems:
  baseline: {model: bart, train_on: [target]}
  # As in the paper, every seed of the second stage continues the same baseline.
  1-gram:
    from: baseline
    from_seed: 1
    scst: &paper
      reward: {kind: coverage, n: 1}
      gamma: 0.5
      baseline: beam # as in its appendix; its text says greedy
      baseline_beams: 4
      top_k: 50
      top_p: 0.8
      epochs: 1
      batch_size: 8
      accumulation: 8
      learning_rate: 1e-4
  2-gram: {from: baseline, from_seed: 1, scst: {<<: *paper, reward: {kind: coverage, n: 2}}}
  3-gram: {from: baseline, from_seed: 1, scst: {<<: *paper, reward: {kind: coverage, n: 3}}}
  4-gram: {from: baseline, from_seed: 1, scst: {<<: *paper, reward: {kind: coverage, n: 4}}}
  5-gram: {from: baseline, from_seed: 1, scst: {<<: *paper, reward: {kind: coverage, n: 5}}}
  6-gram: {from: baseline, from_seed: 1, scst: {<<: *paper, reward: {kind: coverage, n: 6}}}
  control: {from: baseline, from_seed: 1, scst: {<<: *paper, gamma: 0}}

evaluation:
  metrics: [entailment, faithfulness, feqa, pll, rouge, coverage]
  primary: entailment
  choose_by: rouge1_f
  baseline: control

published:
  source: Hoshino et al.
  # Its figures are of the best seed, ours the mean of all. Its FEQA used another question model.
  systems:
    references:
      {feqa: 0.2636, entailed: 0.1147, pll: -1.585,
       coverage_1: 0.725, coverage_2: 0.298, coverage_3: 0.143,
       coverage_4: 0.075, coverage_5: 0.041, coverage_6: 0.024}
    baseline:
      {feqa: 0.2679, entailed: 0.1571, pll: -1.233, rouge1_f: 0.4099, rouge2_f: 0.1812, rougeL_f: 0.3311,
       coverage_1: 0.713, coverage_2: 0.286, coverage_3: 0.137,
       coverage_4: 0.072, coverage_5: 0.04, coverage_6: 0.023}
    1-gram:
      {feqa: 0.2579, entailed: 0.1697, pll: -1.677, rouge1_f: 0.3755, rouge2_f: 0.1505, rougeL_f: 0.2934,
       coverage_1: 0.752}
    2-gram:
      {feqa: 0.2739, entailed: 0.1757, pll: -1.639, rouge1_f: 0.3733, rouge2_f: 0.1506, rougeL_f: 0.2937,
       coverage_2: 0.34}
    3-gram:
      {feqa: 0.2525, entailed: 0.1833, pll: -1.548, rouge1_f: 0.3562, rouge2_f: 0.1323, rougeL_f: 0.2688,
       coverage_3: 0.166}
    4-gram:
      {feqa: 0.2823, entailed: 0.1809, pll: -1.992, rouge1_f: 0.3525, rouge2_f: 0.1357, rougeL_f: 0.2727,
       coverage_4: 0.153}
    5-gram:
      {feqa: 0.2668, entailed: 0.1808, pll: -1.654, rouge1_f: 0.3705, rouge2_f: 0.149, rougeL_f: 0.2923,
       coverage_5: 0.062}
    6-gram:
      {feqa: 0.2654, entailed: 0.1689, pll: -1.64, rouge1_f: 0.3769, rouge2_f: 0.1527, rougeL_f: 0.2977,
       coverage_6: 0.036}
