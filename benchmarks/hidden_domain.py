"""How much of a domain each scorer finds when it is hidden among other corpora.

DATA_FOLDER holds a Parquet file for each corpus. Each domain in turn gives a target, and other
pairs of its own to hide. Case and punctuation are removed, because they would give a corpus away.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from ruamel.yaml import YAML

import sumsift

# The default scorer's settings are chosen on these domains.
DOMAINS = ["bbc", "cnn_politics", "headlines", "legal_tos", "qmsum"]
OTHERS = ["cochrane", "mts_dialog", "samsum", "scitldr", "xsum"]
HIDDEN, OF_EACH_OTHER = 200, 600


def pairs(folder: Path, name: str) -> pl.DataFrame:
    plain = pl.col("document", "summary").str.to_lowercase().str.extract_all(r"\w+").list.join(" ")
    rows = pl.read_parquet(folder / f"{name}.parquet").select(plain, source=pl.lit(name))
    return rows.unique("document", maintain_order=True).sample(fraction=1, shuffle=True, seed=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--scorers", nargs="+", default=["pair"], help="names, or inline YAML")
    parser.add_argument("--target-pairs", nargs="+", type=int, default=[50, 200])
    options = parser.parse_args()
    corpora = {name: pairs(options.data_folder, name) for name in [*DOMAINS, *OTHERS]}
    found = []
    with TemporaryDirectory() as folder:
        os.environ["SUMSIFT_HOME"] = folder
        pool, target = Path(folder, "pool.parquet"), Path(folder, "target.parquet")
        for domain in DOMAINS:
            parts = (r.head(HIDDEN if n == domain else OF_EACH_OTHER) for n, r in corpora.items())
            pl.concat(parts).write_parquet(pool)
            for size in options.target_pairs:
                corpora[domain].slice(HIDDEN, size).write_parquet(target)
                for scorer in options.scorers:
                    settings, guards = YAML(typ="safe").load(scorer), {"duplicates": False}
                    chosen = sumsift.select(pool, target, HIDDEN, scorer=settings, guards=guards)
                    found.append((scorer, size, domain, (chosen["source"] == domain).mean()))
    table = pl.DataFrame(found, ["scorer", "target pairs", "domain", "share"], orient="row")
    table = table.pivot("domain", values="share").with_columns(mean=pl.mean_horizontal(DOMAINS))
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=2, fmt_str_lengths=60):
        print(table)


if __name__ == "__main__":
    main()
