# Shirai and Wakabayashi's study at full size. It needs a GPU, and two corpora beside this file:
#   data/cnn/stories              the CNN half of CNN/DailyMail, as .story files
#   data/newsroom/train.jsonl.gz  Newsroom's training set
name: cnn-newsroom
seeds: [1, 2, 3]

data:
  target: data/cnn/stories
  pool: data/newsroom/train.jsonl.gz
  # The paper has 18,516 training and 18,515 test pairs, a fifth of the stories each. It does not
  # say which, and names no validation split.
  split: {train: 0.2, validation: 0.02, test: 0.2}

# The paper has no guard. The one against leaks stays on, because Newsroom has articles from CNN.
guards: {duplicates: false}

selections:
  top: {scorer: kl, n: 10000}
  bottom: {scorer: kl, n: 10000, take: bottom}
  random: {scorer: random, n: 10000}
  by_ratio:
    scorer: kl
    n: 10000
    match:
      by: ratio
      edges: [0, 0.02, 0.04, 0.06, 0.08, 0.10, 0.12, 0.14, 0.16, 0.18, 0.20, 0.22, 0.24]
  by_length:
    scorer: kl
    n: 10000
    match: {by: length, edges: [17, 22, 27, 32, 37, 42, 47, 52, 57, 62]}

models:
  paper: # the other settings are the paper's by default
    kind: pointer_generator
    summary_tokens: 100
    decode: {min_tokens: 35, max_tokens: 100}

systems:
  target_only: {model: paper, train_on: [target]}
  target+top: {model: paper, train_on: [target, top]}
  top_only: {model: paper, train_on: [top]}
  target+random: {model: paper, train_on: [target, random]}
  target+pool: {model: paper, train_on: [target, pool]}
  target+by_length: {model: paper, train_on: [target, by_length]}
  target+by_ratio: {model: paper, train_on: [target, by_ratio]}
  target+bottom: {model: paper, train_on: [target, bottom]}
  bottom_only: {model: paper, train_on: [bottom]}

evaluation:
  baseline: target_only

published:
  source: Shirai and Wakabayashi
  # Its ROUGE-L is so near its ROUGE-1 that it is probably ROUGE-Lsum, so it stands beside both.
  systems:
    target_only: {rouge1_f: .292, rouge2_f: .079, rougeL_f: .268, rougeLsum_f: .268}
    target+top: {rouge1_f: .325, rouge2_f: .116, rougeL_f: .288, rougeLsum_f: .288}
    top_only: {rouge1_f: .317, rouge2_f: .109, rougeL_f: .279, rougeLsum_f: .279}
    target+random: {rouge1_f: .315, rouge2_f: .107, rougeL_f: .277, rougeLsum_f: .277}
    target+pool: {rouge1_f: .297, rouge2_f: .100, rougeL_f: .261, rougeLsum_f: .261}
    target+by_length: {rouge1_f: .290, rouge2_f: .072, rougeL_f: .261, rougeLsum_f: .261}
    target+by_ratio: {rouge1_f: .288, rouge2_f: .069, rougeL_f: .261, rougeLsum_f: .261}
    target+bottom: {rouge1_f: .233, rouge2_f: .047, rougeL_f: .197, rougeLsum_f: .197}
    bottom_only: {rouge1_f: .054, rouge2_f: .003, rougeL_f: .052, rougeLsum_f: .052}
  data:
    target: {pairs: 18516, document_words: 653, summary_words: 41.9, ratio: 0.085}
    pool: {pairs: 995040, document_words: 673, summary_words: 27.1, ratio: 0.076}
