# Every key and value that the first release's manual lists. It lies beside the archive's files.
name: every key
seeds: [1, 2]
log_text: false

data:
  target: {path: target.csv, document: document, summary: summary, id: id, split: "", encoding: utf-8}
  pool: [pool/towns.jsonl, "pool/*.csv"]
  split: {train: 0.5, validation: 0.2, test: 0.2, seed: 1, group_by: desk}

guards: {leaks: true, duplicates: false, overlap: true}

selections:
  usual: {n: 5}
  sizes: {n: [2, 4], scorer: random}
  pair: {n: 5, scorer: {kind: pair, sample: 10_000, penalty: 0.02}, take: top}
  classifier: {n: 5, scorer: {kind: classifier, sample: 20, penalty: 0.1}, take: bottom}
  kl: {n: 5, scorer: {kind: kl, alpha: 0.5, min_count: 2}, match: ratio}
  moore_lewis: {n: 5, scorer: {kind: moore_lewis, alpha: 0.5, min_count: 2}, match: length}
  dsir: {n: 5, scorer: {kind: dsir, buckets: 100, resample: true}, match: {by: length, edges: [2, 6, 12]}}
  own: {n: 5, scorer: {kind: "stored_plugins:Shortest", offset: 1}, match: {by: ratio, edges: [0, 0.2, 1]}}

models:
  paper: {kind: pointer_generator}
  adagrad: {kind: pointer_generator, epochs: 1, optimiser: adagrad}
  pointer:
    kind: pointer_generator
    steps: 2
    batch_size: 2
    hidden: 4
    embedding: 4
    vocabulary: 20
    source_tokens: 30
    summary_tokens: 10
    prefix: "summarize: "
    optimiser: adam
    learning_rate: 0.01
    clip: 1
    coverage_share: 0.5
    coverage_weight: 0.5
    validation_pairs: 4
    decode: &decode {beams: 1, min_tokens: 1, max_tokens: 8, no_repeat_ngram: 2}
  bart: {kind: seq2seq}
  bf16: {kind: seq2seq, pretrained: models/t5, epochs: 1, precision: bf16, schedule: linear}
  auto: {kind: seq2seq, pretrained: models/t5, precision: auto}
  t5:
    <<: &updates
      steps: 2
      batch_size: 2
      accumulation: 2
      learning_rate: 5e-5
      schedule: constant
      warmup_share: 0.5
      weight_decay: 0.01
      clip: 2
      precision: fp32
      validation_pairs: 4
    kind: seq2seq
    pretrained: models/t5
    dropout: false
    source_tokens: 30
    summary_tokens: 10
    prefix: "summarize: "
    decode: *decode

systems:
  tuned: {model: t5, train_on: [target]}
  together: {model: pointer, train_on: [target, pool, usual]}
  phased: {model: pointer, train_on: [[kl], [target]]}
  swept: {model: pointer, train_on: [target, sizes]}
  untrained: {model: t5, train_on: []}
  filtered:
    model: t5
    train_on: target
    keep: {metric: {kind: faithfulness, model: models/nli}, column: faithfulness_entailment, at_least: 0.2}
  outside: {predictions: outside.csv}
  column: {predictions: {path: target.csv, prediction: summary}}
  control: {from: tuned, scst: {reward: coverage, gamma: 0, epochs: 1}}
  beam:
    from: tuned
    from_seed: 1
    train_on: [target, usual]
    scst:
      <<: *updates
      reward: {kind: coverage, n: 2}
      gamma: 0.9
      baseline: beam
      baseline_beams: 2
      samples: 2
      top_k: 10
      top_p: 0.9
      renormalise: false
  greedy: {from: tuned, scst: {baseline: greedy, reward: {kind: "stored_plugins:KnownNumbers", penalty: 0.25}}}
  mixed:
    from: tuned
    scst:
      baseline: leave_one_out
      reward:
        kind: mix
        parts:
          - {reward: {kind: rouge, variant: rouge1}, weight: 0.5}
          - {reward: {kind: important_coverage, n: 2, importance: reference}}
          - {reward: {kind: important_coverage, importance: document}}

evaluation:
  metrics:
    - rouge
    - {kind: faithfulness, model: models/nli, temperature: 1, evidence_words: 20, precision: float32}
    - {kind: entailment, model: models/nli, max_tokens: 256, precision: bfloat16}
    - kind: feqa
      question_model: models/t5
      prompt: "{sentence} {answer}"
      answer_model: models/answers
      precision: float32
    - {kind: pll, model: models/masked, max_tokens: 64, precision: float32}
    - {kind: coverage, tokeniser: models/t5}
    - {kind: "stored_plugins:Fits", characters: 160}
  baseline: tuned
  primary: entailment
  choose_by: rouge1_f
  split: validation
  limit: 4
  limits: {feqa: 2}
  lead_sentences: 2

published:
  source: A paper
  systems: {tuned: {rouge1_f: 0.3}, references: {pll: -1.5}}
  data:
    target: {pairs: 40, document_words: 30, summary_words: 6, ratio: 0.2}
    pool: {pairs: 40}
