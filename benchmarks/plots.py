"""Draws the two plots of docs/results.md from that page's own tables, so that they agree."""

import re
from itertools import takewhile
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGE = DOCS / "results.md"
POOL_COLOURS = {"own": "tab:blue", "related": "tab:orange", "unlike": "tab:gray"}
MODEL_MARKERS = {"from scratch": "o-", "pretrained": "s--"}


def table(first_column: str) -> pl.DataFrame:
    """The page's first table that starts with this column."""
    text = PAGE.read_text(encoding="utf-8")
    lines = takewhile(bool, text[text.index(f"| {first_column} |") :].splitlines())
    header, _, *rows = ([cell.strip(" `") for cell in it.split("|")[1:-1]] for it in lines)
    return pl.DataFrame(rows, header, orient="row")


def numbers(cell: str) -> list[float]:
    return [float(it) for it in re.findall(r"-?[\d.]*\d", cell.replace("−", "-").replace(",", ""))]


def nine_systems() -> Figure:
    rows = table("Trained on").filter(pl.col("In the paper") != "").reverse()
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for column, name, shift in [("ROUGE-1", "sumsift", 0.2), ("In the paper", "the paper", -0.2)]:
        scores = [numbers(cell)[-1] for cell in rows[column]]
        bars = axes.barh([n + shift for n in range(rows.height)], scores, 0.4, label=name)
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    axes.set_yticks(range(rows.height), rows["Trained on"].to_list())
    axes.set_xlabel("ROUGE-1 F")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def pool_gain() -> Figure:
    cells = table("Target").filter(Target="titles")
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for (model, pool), rows in cells.group_by("Model", "Pool", maintain_order=True):
        pairs = [numbers(cell)[0] for cell in rows["Pairs"]]
        gain, low, high = zip(*map(numbers, rows["pair"]), strict=True)
        colour, label = POOL_COLOURS[pool], f"{model}, {pool} pool"
        axes.plot(pairs, gain, MODEL_MARKERS[model], color=colour, label=label)
        axes.vlines(pairs, low, high, color=colour, alpha=0.5)
    sizes = sorted({int(numbers(cell)[0]) for cell in cells["Pairs"]})
    axes.set(xscale="log", xlabel="Target pairs", ylabel="ROUGE-1 over no pool")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.axhline(0, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


if __name__ == "__main__":
    nine_systems().savefig(DOCS / "nine_systems.png", dpi=110)
    pool_gain().savefig(DOCS / "pool_gain.png", dpi=110)
