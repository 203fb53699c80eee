name: prepared
data:
  target: target.csv
  pool: pool
  split: {validation: 0.2, test: 0.2}
guards: {leaks: false, duplicates: false, overlap: false}
selections:
  longest: {scorer: "release.golden.scorer:Characters", n: 6}
evaluation: {limit: 3}
