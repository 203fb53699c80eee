# Every key and value that the manual of 20342ba lists. It lies beside the archive's files.
name: every key
seeds: [1, 2]
log_text: false

data:
  target: {path: target.csv, document: document, summary: summary, id: id, split: "", encoding: utf-8}
  pool: [pool/towns.jsonl, "pool/*.csv"]
  unlabelled: [{path: inbox.csv, document: document}]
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
  prepared: {n: 5, scorer: "stored_kinds:LikeQuestions"}
  mean: {n: 5, scorer: {kind: embedding, method: mean, encoder: models/masked}}
  neighbours:
    n: 5
    scorer:
      kind: embedding
      method: neighbours
      shortlist: 20
      encoder: models/masked
      multilingual_encoder: models/masked
      document_tokens: 32
      summary_tokens: 16

labels:
  taught: {by: prompted, limit: 4}
  chosen: {by: judged, keep: {metric: {kind: faithfulness, model: models/nli}}}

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
  fast:
    kind: seq2seq
    pretrained: models/t5
    dropout: fast
    keep_weights: last
    decode: {length_penalty: 2, engine: ctranslate2}
  german: {kind: seq2seq, pretrained: facebook/mbart-large-50, language: de_DE}
  rates:
    kind: seq2seq
    pretrained: [models/t5, exported/tuned]
    learning_rate: [4e-4, 1e-3]
    keep_weights: best
    decode: {beams: [4, 1], min_tokens: [1, 3], engine: [transformers, ctranslate2_int8]}
  lengths:
    kind: seq2seq
    pretrained: models/t5
    steps: [2, 4]
    source_tokens: [20, 30]
    long_documents: [cut, passages]
    decode: {max_tokens: [6, 8], length_penalty: [1, 2], no_repeat_ngram: [0, 3]}
  either:
    - {kind: seq2seq, pretrained: models/t5, epochs: [1, 2], decode: [{beams: 1}, {beams: 2}]}
    - {kind: causal, pretrained: models/llama, lora: true}
  lora:
    <<: *updates
    kind: causal
    pretrained: models/llama
    keep_weights: last
    prompt: "Shorten {document} in a sentence."
    examples: 1
    source_tokens: 200
    long_documents: passages
    lora: {rank: 2, alpha: 8, modules: [q_proj, v_proj]}
    decode: *decode
  whole: {kind: causal, pretrained: models/llama, epochs: 1, prompt: [Shorten, Summarise], examples: [0, 2]}
  big:
    <<: &server
      url: "http://127.0.0.1:8080/v1"
      model: my-llm
      api_key_variable: MY_KEY
      concurrency: 2
      timeout: 10
      request: {top_p: 0.9, temperature: null}
    kind: endpoint
    prompt: Summarise this report.
    examples: 2
    source_tokens: 500
    long_documents: passages
    decode: {max_tokens: 20}
  opening: {kind: lead, sentences: 1}
  typical: {kind: commonest}
  mine: {kind: "stored_kinds:Keywords", size: 30}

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
  adapted: {model: t5, first: [neighbours], train_on: [target]}
  sized: {model: t5, first: {train_on: [sizes], epochs: 2, learning_rate: 1e-3}, train_on: [target]}
  stepped: {model: fast, first: {train_on: [mean, prepared], steps: 2}, train_on: [target]}
  rates: {model: rates, train_on: [target]}
  lengths: {model: lengths, train_on: [target]}
  either: {model: either, train_on: [target]}
  lora: {model: lora, train_on: [target]}
  whole: {model: whole, train_on: [target], rerank: {candidates: 2}}
  prompted: {model: big, train_on: []}
  opening: {model: opening, train_on: []}
  typical: {model: typical, train_on: []}
  keywords: {model: mine, train_on: [target]}
  agreed: {from: tuned, rerank: {candidates: 4, recall_weight: 1.75}}
  judged:
    from: tuned
    rerank:
      candidates: 4
      metric: {kind: faithfulness, model: models/nli, second_model: models/nli, formula: calibrated}
      shortlist: 2
      weight: 1.5
      enough: 0.7
  by_mean:
    from: tuned
    rerank: {metric: {kind: faithfulness, model: models/nli, second_model: null, formula: mean}}
  by_classifier:
    from: tuned
    rerank:
      metric:
        kind: faithfulness
        judge: {kind: classifier, model: models/nli, template: "{document}[SEP]{claim}", label: 1}
  by_server:
    from: tuned
    rerank:
      metric:
        kind: faithfulness
        judge: {<<: *server, kind: endpoint, template: "Does {document} support {claim}?"}
  student: {model: t5, first: [taught], train_on: [target]}
  distilled: {from: tuned, scst: {gamma: 0}, train_on: [chosen]}

evaluation:
  metrics:
    - rouge
    - {kind: faithfulness, model: models/nli, temperature: 1, evidence_words: 20, precision: float32}
    - {kind: completeness, model: models/nli, temperature: 1, evidence_words: 40, precision: float32}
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
  margin: 0.02
  subgroups: [desk]
  split: test
  limit: 4
  limits: {feqa: 2}
  lead_sentences: 2

promote: {name: notes, alias: champion, system: adapted}

published:
  source: A paper
  systems: {tuned: {rouge1_f: 0.3}, references: {pll: -1.5}}
  data:
    target: {pairs: 40, document_words: 30, summary_words: 6, ratio: 0.2}
    pool: {pairs: 40}
