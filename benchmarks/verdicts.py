"""How often simulated experiments get a false verdict, and how often a true one.

Beside sumsift's verdicts stands Welch's test with Holm's correction, on the same scores.
"""

import argparse

import numpy as np
import polars as pl

from sumsift.evaluation.statistics import ALPHA, difference, holm
from sumsift.evaluation.verdicts import HARMS, HELPS, compare

DOCUMENTS, LOW, HIGH = 200, 0.002, 0.04

# The standard deviation between each system's seeds. The first system is the baseline.
NOISES = {
    "nine systems, equal noise": [0.02] * 9,
    "the baseline 20 times as noisy": [HIGH] + [LOW] * 8,
    "one system 20 times as noisy": [LOW] * 8 + [HIGH],
    "two systems": [LOW] * 7 + [HIGH] * 2,
    "four systems": [LOW] * 5 + [HIGH] * 4,
    "all but the baseline": [LOW] + [HIGH] * 8,
    "only two systems, equal noise": [0.02] * 2,
    "only two, one 20 times as noisy": [LOW, HIGH],
    "only three, two 20 times as noisy": [LOW, HIGH, HIGH],
}


def simulated(
    rng: np.random.Generator, noises: list[float], seeds: int, gain: float
) -> dict[str, np.ndarray]:
    """Scores with a document's difficulty, a seed's luck, a system's taste and plain noise."""
    difficulty = rng.normal(0.3, 0.1, DOCUMENTS)
    return {
        str(system): difficulty
        + gain * (system == 1)
        + rng.normal(0, noise, (seeds, 1))
        + rng.normal(0, 0.03, DOCUMENTS)
        + rng.normal(0, 0.05, (seeds, DOCUMENTS))
        for system, noise in enumerate(noises)
    }


def verdicts(scores: dict[str, np.ndarray]) -> pl.DataFrame:
    columns = {name: {"score": own} for name, own in scores.items()}
    return compare(columns, [(name, "0") for name in list(scores)[1:]], "score")


def found(scores: dict[str, np.ndarray]) -> np.ndarray:
    """Whether each system differs from the baseline: by Welch's test, and by sumsift's."""
    others = list(scores)[1:]
    welch = holm({name: difference(scores[name], scores["0"]).p for name in others})
    ours = verdicts(scores)["finding"].is_in([HELPS, HARMS])
    return np.array([[welch[name] < ALPHA for name in others], ours])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=3)
    given, rng = parser.parse_args(), np.random.default_rng(0)

    def outcomes(noises: list[float], gain: float) -> np.ndarray:
        draws = (simulated(rng, noises, given.seeds, gain) for _ in range(given.experiments))
        return np.array(list(map(found, draws)))

    print("| Any false verdict | Welch and Holm | sumsift |\n|---|---|---|")
    for name, noises in NOISES.items():
        print(
            "| {} | {:.1%} | {:.1%} |".format(name, *outcomes(noises, 0).any(axis=2).mean(axis=0))
        )
    print("\n| A gain is found | Welch and Holm | sumsift |\n|---|---|---|")
    for gain in (0.06, 0.08, 0.1):
        power = outcomes([0.02] * 9, gain)[:, :, 0].mean(axis=0)
        print("| {} | {:.0%} | {:.0%} |".format(gain, *power))


if __name__ == "__main__":
    main()
