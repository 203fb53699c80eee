"""An experiment whose systems are files of summaries, so that it trains nothing."""

import json

import polars as pl

NORMAL = "No acute cardiopulmonary abnormality."
FINDINGS = ["pneumonia", "effusion", "nodule", "fracture", "oedema", "atelectasis", "scarring"]
PLACES = ["left base", "right apex", "lingula", "hilum", "pleura"]


def reports():
    """Chest reports, of which a quarter are normal. The last one copies a training document."""
    rows = []
    for n in range(120):
        finding = f"{FINDINGS[n % 7].title()} of {n + 3} mm at the {PLACES[n % 5]}."
        seen = "The lungs are clear." if n % 4 == 0 else finding
        filler = " ".join(f"view{n}x{k}" for k in range(8 + n % 9))
        rows.append(
            {
                "id": f"r{n}",
                "document": f"Study {filler}. {seen}",
                "summary": NORMAL if n % 4 == 0 else finding,
                "Ward": ["Icu", "icu ", "day case", None][n % 4],
                "age": 20 + n // 2,
                "split": "train" if n < 60 else "validation" if n < 70 else "test",
            }
        )
    rows[-1] |= {key: rows[1][key] for key in ("document", "summary")}
    return pl.DataFrame(rows)


def write_rivals(folder, systems, **sections):
    """`systems` maps a name to a function from a row and its number to the summary."""
    reports().write_csv(folder / "reports.csv")
    rows = reports().filter(split="test")
    for name, write in systems.items():
        written = pl.Series([write(row, n) for n, row in enumerate(rows.to_dicts())])
        rows.select("id", prediction=written).write_parquet(folder / f"{name}.parquet")
    experiment = {
        "name": "rivals",
        "data": {"target": "reports.csv"},
        "systems": {name: {"predictions": f"{name}.parquet"} for name in systems},
    }
    file = folder / "rivals.yaml"
    file.write_text(json.dumps(experiment | sections), encoding="utf-8")
    return file


def good(row, n):
    return row["summary"]


def fair(row, n):
    return row["summary"].replace(" mm", "")


def lazy(row, n):
    return NORMAL if n % 5 else row["summary"]
