name: with_corrections
data:
  target: target.csv
  corrections: pool/others.csv
models:
  quotes: {kind: extract}
systems:
  extract: {model: quotes, train_on: [target]}
evaluation: {limit: 3}
