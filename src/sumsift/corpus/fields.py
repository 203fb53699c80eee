"""Turn a file's columns into the fields of the record. No row is dropped here."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from sumsift.core.errors import InputError
from sumsift.corpus import nested
from sumsift.corpus.names import DIALOGUE_NAMES, plain
from sumsift.corpus.readers.base import TEXTS, as_flat, as_text
from sumsift.corpus.schema import SummaryList
from sumsift.text.markup import SIGN_OF_HTML, as_shown

# A list of such a name holds the sentences of one summary, not alternatives to each other.
_IN_SENTENCES = ("highlights", "abstract", "abstracttext")
_PLURAL = ("references", "summaries")
_SPEAKER = r"^\s*(\[[^\]\n]{1,40}\]:?\s|[^\s:]+( [^\s:]+){0,2} ?(:\s|：))"


class AmbiguousListError(InputError):
    """A list of texts may be one summary or several, and nothing says which."""


@dataclass(frozen=True)
class Fields:
    """How the columns of one file become fields."""

    columns: dict[str, str]  # role -> column or dotted path. Chat messages have two roles.
    place: str
    has_text_cells: bool  # as in CSV, where a list can only be spelt out
    summary_list: SummaryList | None

    def of(self, frame: pl.DataFrame, reserved: Collection[str]) -> pl.DataFrame:
        """A column for each role, then the extra ones, which avoid `reserved` names."""
        fields = {
            role: self.field(frame, role)
            for role in self.columns
            if not role.startswith(("summary", "references"))
        }
        if "summary" in self.columns:
            fields["summary"], fields["references"] = self.summaries(frame)
        extras = [name for name in frame.columns if name not in self.columns.values()]
        for name in extras:
            free = name.replace("\0", "") or "unnamed"  # Arrow cannot hold a NUL in a name
            while free in reserved or free in fields or (free != name and free in extras):
                free = f"original_{free}"
            fields[free] = as_flat(frame[name])
        return pl.DataFrame(fields)

    def field(self, frame: pl.DataFrame, role: str) -> pl.Series:
        if role in ("id", "source", "split"):
            return label(column_at(frame, self.columns[role]))
        column = self.texts(frame, role)
        if column.dtype != TEXTS:
            return column
        # Sentences run on. The turns of a dialogue take a line each.
        if plain(column.name.rpartition(".")[2]) in DIALOGUE_NAMES:
            return column.list.join("\n")
        speakers = column.list.eval(pl.element().str.contains(_SPEAKER)).list.sum()
        is_dialogue = (speakers > 1) & (2 * speakers >= column.list.len())
        return column.list.join("\n").zip_with(is_dialogue.fill_null(False), column.list.join(" "))

    def summaries(self, frame: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """The first summary of each row, and its others."""
        first, *further = (
            self._summaries_in(frame, role)
            for role in self.columns
            if role.startswith(("summary", "references"))
        )
        if first.dtype != TEXTS and not further:
            return first, no_references(frame.height)
        every = _alternatives(first)
        for column in further:
            every = every.list.concat(_alternatives(column))
        return every.list.first(), every.list.slice(1)

    def _summaries_in(self, frame: pl.DataFrame, role: str) -> pl.Series:
        """The role's column, with a list only where it holds alternative summaries."""
        column = self.texts(frame, role)
        if column.dtype != TEXTS or role == "references":
            return column
        name = plain(column.name.rpartition(".")[2])
        if self.summary_list == "sentences" or (not self.summary_list and name in _IN_SENTENCES):
            return column.list.join("\n")
        is_told = self.summary_list == "references" or name in _PLURAL
        if not is_told and (_alternatives(column).list.len() > 1).any():
            raise AmbiguousListError(
                f"{self.place}: a list in '{column.name}' could be the sentences of one summary, "
                "or several summaries. Say which with --summary-list sentences or --summary-list "
                "references (`summary_list:` beside `path:` in an experiment)."
            )
        return column

    def texts(self, frame: pl.DataFrame, role: str) -> pl.Series:
        """The role's column, as texts or as lists of texts. HTML becomes its text."""
        return _without_markup(self._as_written(frame, role))

    def _as_written(self, frame: pl.DataFrame, role: str) -> pl.Series:
        name = self.columns[role]
        column = column_at(frame, name)
        is_chat = name == self.columns.get("document") == self.columns.get("summary")
        if is_chat or self._may_spell_lists(role):
            column = nested.with_lists(column)
        if holds_lists_of_texts(column):
            return column.cast(TEXTS)
        if column.dtype.is_nested():
            return self._flattened(column, role, is_chat).alias(name)
        if column.dtype == pl.Binary:
            try:
                return column.cast(pl.String)
            except pl.exceptions.PolarsError:
                raise InputError(
                    f"{self.place}: the column '{name}' holds bytes that are not UTF-8 text. "
                    "Decode them, and write the file again."
                ) from None
        return as_text(column.fill_nan(None) if column.dtype.is_float() else column).alias(name)

    def _may_spell_lists(self, role: str) -> bool:
        if self.summary_list == "text":
            return False
        is_listed = role == "references" or role.startswith("summary ")
        is_asked = role == "summary" and bool(self.summary_list)
        is_plural = role == "summary" and plain(self.columns[role]) in _PLURAL
        return self.has_text_cells or is_listed or is_asked or is_plural

    def _flattened(self, column: pl.Series, role: str, is_chat: bool) -> pl.Series:
        values = nested.values_of(column)
        for row, value in enumerate(values):
            if turns := nested.turns_of(value):
                turns = [(speaker, as_shown(text) or "") for speaker, text in turns]
                turns = nested.split_chat(turns)[role == "summary"] if is_chat else turns
                values[row] = nested.dialogue(turns)
            elif turns is not None:
                values[row] = None
            elif not nested.is_flat(value):
                path = next(nested.text_paths(value, column.name), f"{column.name}.FIELD")
                role = role.split()[0].replace("references", "summary")
                raise InputError(
                    f"{self.place}: the column '{column.name}' holds nested values that are "
                    f"neither texts nor turns. Name the {role} within them by its path, as in "
                    f"--{role}-column '{path[:80]}' (`{role}:` beside `path:` in an experiment)."
                )
        return nested.column_of(values)


def column_at(frame: pl.DataFrame, name: str) -> pl.Series:
    """The column of that name, or else the values at that dotted path."""
    found = frame[name] if name in frame.columns else nested.at_path(frame, name)
    assert found is not None  # all batches of a file have the columns of the first
    return found


def holds_lists_of_texts(column: pl.Series) -> bool:
    dtype = column.dtype
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner in (pl.String, pl.Null)


def has_text(text: pl.Expr) -> pl.Expr:
    return text.str.contains(r"\S").fill_null(False)


def label(column: pl.Series) -> pl.Series:
    """Text, or null where it is blank."""
    text = as_text(column.fill_nan(None) if column.dtype.is_float() else column)
    if column.dtype.is_float():  # pandas turns whole numbers into floats once one is missing
        text = text.str.strip_suffix(".0")
    return pl.select(pl.when(has_text(pl.lit(text))).then(text)).to_series()


def no_references(rows: int) -> pl.Series:
    return pl.Series("references", [[]], TEXTS).new_from_index(0, rows)


def _without_markup(column: pl.Series) -> pl.Series:
    texts = column.list.join(" ") if column.dtype == TEXTS else column
    if not texts.str.contains(SIGN_OF_HTML).any():
        return column
    if column.dtype == TEXTS:
        cells = [cell and list(map(as_shown, cell)) for cell in column.to_list()]
        return pl.Series(column.name, cells, TEXTS)
    return pl.Series(column.name, map(as_shown, column), pl.String)


def _alternatives(column: pl.Series) -> pl.Series:
    if column.dtype != TEXTS:
        column = pl.Series([[cell] for cell in column], dtype=TEXTS)
    return column.fill_null(no_references(len(column))).list.filter(has_text(pl.element()))
