"""The documents that went into a model, as digests, so that a later run can leave them out."""

from hashlib import blake2b

import polars as pl

from sumsift.corpus.shards import read_column, shards_in
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.runs import Run


def seen_documents(run: Run, graph: Graph, artifacts: Artifacts, refit: bool) -> pl.Series:
    """Those that it or its teachers were trained on, and those that it was chosen on."""
    rows = {stage for split, stage in graph.splits.items() if refit or split != "test"}
    behind = {str(run.model)}
    for name, stage in reversed(list(graph.stages.items())):  # each comes after what it needs
        if name in behind:
            behind.update(stage.needs)
            rows.update(source for phase in stage.phases for source in phase)
    shards = shards_in(artifacts[name].folder for name in rows)
    return pl.concat(digests(read_column(shard, "document")) for shard in shards).unique().sort()


def digests(documents: pl.Series) -> pl.Series:
    """Without case, spacing and punctuation. Registered models hold these, so they are a format."""
    bare = documents.str.to_lowercase().str.replace_all(r"[^\pL\pM\pN]", "")
    hashed = [blake2b(text.encode(), digest_size=8).digest() for text in bare]
    return pl.Series("digest", hashed, pl.Binary)
