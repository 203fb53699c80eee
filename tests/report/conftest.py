import shutil

import polars as pl
import pytest
from private_experiment import CHANGES, HOSTILE, INVENTED, SIGN
from small_experiment import build_all, write_corpora, write_experiment


def signed(rows):
    """Every word of the corpus can be recognised, and every text begins with markup."""
    words = pl.all().cast(pl.String).str.replace_all(r"(\w+)", f"${{1}}{SIGN}")
    return rows.select(words.str.replace("^", HOSTILE))


@pytest.fixture(scope="package")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write_corpora(folder)
    target = signed(pl.read_csv(folder / "target.csv")).head(30)
    target = target.with_columns(pl.col("summary") + f"\n{INVENTED}")
    leak = target.head(1).with_columns(pl.col("id") + SIGN)
    splits = pl.Series("split", ["train"] * 18 + ["validation"] * 5 + ["test"] * 8)
    pl.concat([target, leak]).with_columns(splits).write_csv(folder / "target.csv")
    with_sources, *plain = sorted((folder / "pool").iterdir())
    signed(pl.read_ndjson(with_sources).with_columns(source=pl.lit("ward"))).write_ndjson(
        with_sources
    )
    for file in plain:
        signed(pl.read_ndjson(file)).write_ndjson(file)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUMSIFT_HOME", str(folder / "home"))
        build_all(write_experiment(folder, CHANGES))
    return folder


@pytest.fixture
def built(template, tmp_path):
    """A folder with the experiment, its corpora, and a home in which all is built."""
    return shutil.copytree(template, tmp_path, dirs_exist_ok=True)
