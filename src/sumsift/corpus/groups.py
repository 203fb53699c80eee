"""Rows that must share a split, such as those of one patient or one thread."""

from collections.abc import Sequence

import polars as pl

from sumsift.corpus.fields import label
from sumsift.corpus.names import plain
from sumsift.errors import InputError, suggest


def group_column(names: Sequence[str], wanted: str) -> str:
    """Its name among a record's columns. As in a header, case and spacing do not count."""
    alike = [name for name in names if plain(name) == plain(wanted)]
    if wanted not in names and len(alike) != 1:
        raise InputError(
            f"data.split.group_by: a file of the target has no column '{wanted}'. "
            f"{suggest(wanted, names)}"
        )
    return wanted if wanted in names else alike[0]


def groups_of(column: pl.Series) -> pl.Series:
    """Null for a row in no group. `P7 ` and `p7` are one patient, as are 7 and 7.0."""
    return label(column).str.strip_chars().str.to_lowercase()


class WholeGroups:
    """Refuses a group that the corpus's own labels divide, since no draw can mend that."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._split_of: dict[str, str] = {}

    def check(self, groups: pl.Series, splits: pl.Series) -> None:
        pairs = pl.DataFrame({"group": groups, "split": splits}).drop_nulls()
        for group, split in pairs.unique(maintain_order=True).iter_rows():
            if (first := self._split_of.setdefault(group, split)) != split:
                raise InputError(
                    f"the target's own splits put rows whose {self._column} is '{group[:40]}' in "
                    f"both {first} and {split}. Mend them, remove group_by, or give the rows "
                    "without splits (split: '' beside path: ignores a column of them)."
                )
