"""The leading apostrophe that makes a spreadsheet show a CSV cell instead of running it."""

import polars as pl

# A text that has such apostrophes of its own gets one more, so that reading can always take one.
_FORMULA = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def protected(column: pl.Series) -> pl.Series:
    """The column with an apostrophe before each text that could be taken for a formula."""
    if column.dtype != pl.String:
        return column
    risky = column.str.contains(f"^{_FORMULA}") & ~column.str.contains(_NUMBER)
    return ("'" + column).zip_with(risky.fill_null(False), column)


def unprotected(texts: pl.Series) -> pl.Series:
    """The texts as they were before `protected`."""
    return texts.str.replace(f"^'({_FORMULA})", "$1")
