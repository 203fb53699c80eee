"""The record that every corpus becomes, and the options that say how to read a file into it."""

import os
from typing import Annotated, Any, Literal

import pyarrow as pa
from pydantic import ConfigDict, field_validator

from sumsift.core.settings import OneOrMore, Settings

SummaryList = Literal["references", "sentences", "text"]

SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("document", pa.string()),
        ("summary", pa.string()),  # null in a corpus without summaries
        ("source", pa.string()),
        ("split", pa.string()),  # null where the corpus gives none
        ("references", pa.list_(pa.string())),  # summaries beyond the first
    ]
)


class ReadOptions(Settings):
    """Column names and the encoding. None recognises the usual ones; "" takes no column."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column may be called 2024

    document: str | None = None
    summary: str | None = None
    id: str | None = None
    split: str | None = None
    encoding: str | None = None
    summary_list: SummaryList | None = None  # what a list of summaries is; None goes by name

    def named_columns(self) -> dict[str, str]:
        """Role -> the name that was given for it."""
        names = self.model_dump(include={"prediction", "document", "summary", "id", "split"})
        return {role: name for role, name in names.items() if name is not None}


class PredictionReadOptions(ReadOptions):
    prediction: str | None = None
    # With these, the file of predictions is plain text too, and the files' lines go together.
    references_file: Annotated[tuple[str, ...], OneOrMore] = ()
    documents_file: str | None = None

    @field_validator("references_file", "documents_file", mode="before")
    @classmethod
    def _paths_as_text(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return list(map(cls._paths_as_text, given))
        return os.fspath(given) if isinstance(given, os.PathLike) else given
