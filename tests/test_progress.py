from collections import defaultdict
from contextlib import contextmanager

from sumsift.core import progress


def test_no_count_runs_backwards():
    counts = defaultdict(list)

    @contextmanager
    def display(label, total):
        own = [0]

        def advance(done):
            own[0] += done
            counts[label].append(own[0])

        yield advance

    def work(unit):
        with progress.bar(unit, 2) as advance:
            advance(1)
            advance(1)

    with progress.shown_by(display):
        with progress.bar("summaries", 3) as advance:
            for _ in range(3):  # batches
                work("documents")
                advance(1)
            with progress.labelled("stage"):
                work("rows")
        work("sentences")  # for each of two judges
        work("sentences")
    assert counts == {
        "documents": [1, 2],
        "summaries": [1, 2, 3],
        "stage rows": [1, 2],
        "sentences": [1, 2],
        "sentences, pass 2": [1, 2],
    }
