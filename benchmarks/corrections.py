"""What 50 corrections give: of the most doubtful rows, of random rows, or none.

    python benchmarks/corrections.py DATA WORK [--targets NAME ...] [--model NAME]

The references stand in for the person who corrects. The splits are those of true_summaries.py,
with 150 further documents as the week's work. Every step keeps its result in WORK. Have each sheet
in WORK/sheets labelled, and count the labels with blind_sheet.py.
"""

import argparse
from pathlib import Path

import blind_sheet
import polars as pl
from true_summaries import LABELLED, interval, scored_rows, shuffled, split

import sumsift
from sumsift.corpus.output import write_rows

TARGETS = ("meqsum", "xrays")
WEEK, CORRECTED = 150, 50
ARMS = ("none", "doubtful", "random")


def fill_sheets(corpus: Path, work: Path) -> None:
    """The first rows of the first model's own sheet, and as many at random."""
    used = pl.read_parquet([work / "given.parquet", work / "test.parquet"])
    week = shuffled(corpus).join(used, "id", how="anti", maintain_order="left").head(WEEK)
    week = week["id", "document", "summary"]
    sumsift.summarize(work / "none", week.drop("summary"), output=work / "check.xlsx", check=True)
    sheet = pl.read_excel(work / "check.xlsx", engine="openpyxl", drop_empty_cols=False)
    right = pl.col("id").replace_strict(week["id"], week["summary"])
    for arm, ids in {"doubtful": sheet["id"], "random": week["id"]}.items():
        correction = pl.when(pl.col("id").is_in(ids.head(CORRECTED).implode())).then(right)
        write_rows([sheet.with_columns(correction=correction)], work / f"{arm}.xlsx")


def run(corpus: Path, work: Path, model: str | None) -> None:
    """Each arm has a folder of its own, so that a worse model is measured too."""
    split(corpus, work)
    for arm in ARMS:
        if (work / f"{arm}.parquet").exists():
            continue
        sheet = None if arm == "none" else work / f"{arm}.xlsx"
        if sheet and not sheet.exists():
            fill_sheets(corpus, work)
        given = work / "given.parquet"
        sumsift.train(given, work / arm, corrections=sheet, model=model, style="rewrite")
        sumsift.summarize(work / arm, work / "test.parquet", output=work / f"{arm}.parquet")
    if not (folder := work.parent / "sheets" / work.name).exists():
        systems = [f"{arm}={work / arm}.parquet" for arm in ARMS]
        blind_sheet.write(folder, work / "test.parquet", systems, work / "given.parquet", LABELLED)


def table(folders: list[Path]) -> None:
    print("| Target | ROUGE-1 with none | Doubtful rows add | Random rows add | The difference |")
    print("|---" * 5 + "|")
    for work in folders:
        test = pl.read_parquet(work / "test.parquet")
        none, doubtful, random = (
            scored_rows(test, work / f"{arm}.parquet")["rouge1"].to_numpy() for arm in ARMS
        )
        gains = (interval([it]) for it in (doubtful - none, random - none, doubtful - random))
        print(f"| {' | '.join([work.name, f'{none.mean():.1f}', *gains])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--model")
    given = parser.parse_args()
    corpora = {file.stem: file for file in given.data.resolve().glob("*/*.parquet")}
    folders = [given.work.resolve() / target for target in given.targets]
    for work in folders:
        run(corpora[work.name], work, given.model)
    table(folders)


if __name__ == "__main__":
    main()
