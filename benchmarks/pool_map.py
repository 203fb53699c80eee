"""When a pool pays: target pairs × model × pool, with an experiment for each cell.

DATA_FOLDER has the folders `corpora`, `more_corpora` and `large`. The experiment files and their
data are written to FOLDER, and so is a CSV file for each cell, with its differences in ROUGE-1.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from ruamel.yaml import YAML

import sumsift

MODELS = Path(__file__).parent / "pool_map.yaml"

OF_CNN = {"cnn", "cnn_others", "cnn_politics", "cnndm"}
NEWS = {"bbc", "headlines", "more_headlines", "reuters", "wikinews_ja", "xsum"}
SCIENCE = {"acl_titles", "cochrane", "meqsum", "scitldr"}
TALK = {"aci_bench", "crd3", "dialogsum", "legal_tos", "mts_dialog", "qmsum", "samsum"}
POOLS = {
    "titles": {
        "own": {"other_titles", *OF_CNN, *NEWS, *SCIENCE, *TALK} - {"acl_titles"},
        "related": (OF_CNN | NEWS | SCIENCE | TALK) - {"acl_titles"},
        "unlike": TALK,
    },
    "cnn": {
        "own": OF_CNN | NEWS | SCIENCE | TALK,
        "related": NEWS | SCIENCE | TALK,
        "unlike": SCIENCE | TALK,
    },
}
VALIDATION_PAIRS, OTHER_TITLES = 100, 6000


class Cell(NamedTuple):
    target: str
    model: str
    pairs: str
    pool: str


def cells() -> Iterator[Cell]:
    """Where a better pool or a smaller target gives nothing, the others are left out."""
    for pool in ("own", "related", "unlike"):
        yield Cell("titles", "pretrained", "50", pool)
        yield Cell("cnn", "scratch", "500", pool)
        yield from (Cell("titles", "scratch", pairs, pool) for pairs in ("50", "500"))
    yield Cell("titles", "pretrained", "500", "own")
    yield Cell("titles", "scratch", "all", "own")


def lay_out(data: Path, folder: Path) -> dict[str, Path]:
    """Writes the targets' splits, and returns each corpus of a pool by its name."""
    corpora = {file.stem: file for file in data.resolve().glob("*/*.parquet")}
    cnn = pl.read_parquet(corpora["cnn_target"]).partition_by("split", as_dict=True)
    titles = pl.read_parquet(corpora["acl_titles"])
    titles = shuffled(titles.unique("document", keep="first", maintain_order=True))
    targets = {
        "cnn": (shuffled(cnn["train",]), cnn["validation",], cnn["test",]),
        "titles": (titles[1500:-OTHER_TITLES], titles[1000:1500], titles[:1000]),
    }
    files = {"other_titles": titles[-OTHER_TITLES:]}
    for name, (train, validation, test) in targets.items():
        parts = {"50": train[:50], "500": train[:500], "all": train, "test": test}
        parts["validation"] = validation[:VALIDATION_PAIRS]
        files |= {f"{name}-{part}": rows for part, rows in parts.items()}
    for name, rows in files.items():
        rows.select("id", "document", "summary").write_parquet(folder / f"{name}.parquet")
    return corpora | {"other_titles": folder.resolve() / "other_titles.parquet"}


def shuffled(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sample(fraction=1, shuffle=True, seed=0)


def experiment(cell: Cell, scorers: Sequence[str], corpora: dict[str, Path]) -> dict[str, Any]:
    """Every system has the same updates on the target, and all but one learn from a pool first."""
    own = YAML(typ="safe").load(MODELS)[cell.model]
    parts = {"train": cell.pairs, "validation": "validation", "test": "test"}
    alone = {"model": "model", "train_on": "target"}
    return {
        "name": "-".join(["map", *cell]),
        "seeds": own["seeds"],
        "data": {
            "target": {split: f"{cell.target}-{part}.parquet" for split, part in parts.items()},
            "pool": [str(corpora[name]) for name in sorted(POOLS[cell.target][cell.pool])],
        },
        "selections": {name: {"scorer": name, "n": own["rows"]} for name in scorers},
        "models": {"model": own["model"] | {"steps": own["steps"][cell.pairs]}},
        "systems": {"no_pool": alone}
        | {name: alone | {"first": {"train_on": name, **own["first"]}} for name in scorers},
        "evaluation": {"baseline": "no_pool", "limit": own["test_documents"]},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scorers", nargs="+", default=["random", "kl", "pair"])
    parser.add_argument("--only", nargs="+", default=[], help="such as: titles scratch 500")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    corpora = lay_out(options.data_folder, options.folder)
    for cell in (cell for cell in cells() if set(options.only) <= set(cell)):
        file = options.folder / f"{'-'.join(cell)}.yaml"
        YAML(typ="safe").dump(experiment(cell, options.scorers, corpora), file)
        result = sumsift.run(file)
        rows = result.differences.join(result.means, on=["system", "metric"])
        rows = rows.filter(metric="rouge1_f")
        rows = rows.select("system", "mean", "baseline", "difference", "low", "high")
        rows.write_csv(file.with_suffix(".csv"))
        print(file.stem, rows.write_csv(float_precision=3), sep="\n", flush=True)


if __name__ == "__main__":
    main()
