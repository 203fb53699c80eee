"""A sheet on which summaries are judged without their systems' names, and the counts of its labels.

    python benchmarks/blind_sheet.py write SHEET PAIRS.parquet NAME=FILE.parquet ... --examples F
    python benchmarks/blind_sheet.py count SHEET ...
    python benchmarks/blind_sheet.py compare SHEET BASELINE

`write` makes the folder SHEET. Give the labeller its sheet.md alone, which has the instructions,
and put the answers beside it as labels.csv. The references are among the summaries, as a control.
"""

import argparse
import random
import string
from pathlib import Path

import polars as pl
from scipy.stats import binomtest

from sumsift.evaluation.statistics import difference

SHEET, KEY, LABELS = "sheet.md", "key.csv", "labels.csv"
QUESTIONS = ("false", "speaker", "main_point", "usable")
REFERENCES = "references"
EXAMPLES = 4

INSTRUCTIONS = """\
# Judge these summaries

Read each document, and then judge each of its summaries by itself, against the document alone.
Their order is random. Write `labels.csv` with the header `item,false,speaker,main_point,usable,why`
and one row for each summary, such as `7b,1,0,1,0,"says left, the document says right"`.

- `false`: 1 if it states or presupposes anything that the document contradicts or gives no ground
  for. A conclusion that anyone in the field would draw from the document is not false.
- `speaker`: 1 if it gives a statement, an act or a trait to the wrong person. That is false too.
- `main_point`: 1 if it has the main point of the document, for the purpose that the examples show.
- `usable`: 1 if the person who wrote the examples could use it as it is: nothing false, the main
  point, nothing essential left out, and readable. Small slips of style do not count.
- `why`: a few words if it is not usable.

## Examples of what is wanted
"""


def write(folder: Path, pairs: Path, systems: list[str], examples: Path, documents: int) -> None:
    """Summaries with the same text are one item, so that they cannot get two labels."""
    rows = pl.read_parquet(pairs).head(documents)
    written = {REFERENCES: dict(rows["id", "summary"].rows())}
    for name, file in (system.split("=", 1) for system in systems):
        written[name] = dict(pl.read_parquet(file)["id", "prediction"].rows())
    lines, key, order = [INSTRUCTIONS], [], random.Random(0)
    for document, summary in pl.read_parquet(examples)["document", "summary"][:EXAMPLES].rows():
        lines += [_quoted(document[:1500]), f"Summary: {summary}"]
    for number, (row, document) in enumerate(rows["id", "document"].rows(), 1):
        texts = {name: " ".join((own[row] or "").split()) for name, own in written.items()}
        distinct = sorted(set(texts.values()))
        order.shuffle(distinct)
        items = {text: f"{number}{string.ascii_lowercase[n]}" for n, text in enumerate(distinct)}
        lines += [f"## Document {number}", _quoted(document)]
        lines.append("\n".join(f"- **{item}**: {text}" for text, item in items.items()))
        key += [(items[text], name, row, text) for name, text in texts.items()]
    folder.mkdir(parents=True)
    (folder / SHEET).write_text("\n\n".join(lines) + "\n", encoding="utf-8")
    pl.DataFrame(key, ["item", "system", "id", "text"], orient="row").write_csv(folder / KEY)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def labelled(folder: Path) -> pl.DataFrame:
    """A row for each system and document. It refuses a sheet that is not labelled in full."""
    key = pl.read_csv(folder / KEY, infer_schema=False)
    labels = pl.read_csv(folder / LABELS, schema_overrides={"item": pl.String})
    rows = key.join(labels, "item", how="left", validate="m:1", maintain_order="left")
    is_answered = pl.all_horizontal(pl.col(QUESTIONS).is_in([0, 1]).fill_null(False))
    if missing := rows.remove(is_answered)["item"].unique().sort().to_list():
        raise SystemExit(f"{folder / LABELS} needs a 0 or a 1 for each question of {missing}.")
    return rows


def count(folders: list[Path]) -> None:
    print("| Sheet | System | Summaries | False | Wrong speaker | Main point | Usable | 95% |")
    print("|---" * 8 + "|")
    for folder in folders:
        counts = labelled(folder).group_by("system", maintain_order=True)
        for system, total, *found in counts.agg(pl.len(), pl.col(QUESTIONS).sum()).rows():
            low, high = binomtest(found[-1], total).proportion_ci(method="wilson")
            cells = [folder.name, system, total, *found, f"{low:.0%} to {high:.0%}"]
            print(f"| {' | '.join(map(str, cells))} |")


def compare(folder: Path, baseline: str) -> None:
    """Each system's shares, and their differences from the baseline's on the same documents."""
    systems = labelled(folder).sort("id", maintain_order=True).partition_by("system", as_dict=True)
    if (baseline,) not in systems:
        raise SystemExit(f"{folder / KEY} has no system '{baseline}'.")
    print("| System | False | Wrong speaker | Main point | Usable |")
    print("|---" * 5 + "|")
    for (system,), rows in systems.items():
        cells = [system]
        for question in QUESTIONS:
            own, other = (100.0 * it[question].to_numpy() for it in (rows, systems[baseline,]))
            cell = f"{own.mean():.1f}%"
            if system != baseline and (gap := difference(own[None], other[None])):
                cell += f", {gap.difference:+.1f} ({gap.low:.1f} to {gap.high:.1f})"
            cells.append(cell)
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    writing = commands.add_parser("write")
    writing.add_argument("folder", type=Path)
    writing.add_argument("pairs", type=Path)
    writing.add_argument("systems", nargs="+")
    writing.add_argument("--examples", type=Path, required=True, help="pairs that were trained on")
    writing.add_argument("--documents", type=int, default=60)
    commands.add_parser("count").add_argument("folders", nargs="+", type=Path)
    comparing = commands.add_parser("compare")
    comparing.add_argument("folder", type=Path)
    comparing.add_argument("baseline")
    given = vars(parser.parse_args())
    {"write": write, "count": count, "compare": compare}[given.pop("command")](**given)


if __name__ == "__main__":
    main()
