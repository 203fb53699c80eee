name: joined
data:
  target: target.csv
  pool: many
  split: {validation: 0.2, test: 0.2}
guards: {overlap: false}
selections:
  some: {scorer: random, n: 6}
evaluation: {limit: 3}
