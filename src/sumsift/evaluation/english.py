"""Saying so when a metric's model is given text in a language that it may not know."""

from collections.abc import Iterator

import chardet
import polars as pl

from sumsift.evaluation.metric import Metric

# The settings that name a built-in metric's models. Each default knows only English.
_MODELS = ("model", "question_model", "answer_model", "tokeniser")
_SAMPLE_ROWS = 200
_STRETCH = 400  # characters that are judged at a time
_LEAST_ASCII = 150  # on fewer plain letters, the guess of their language is often wrong
_OTHER_SHARE = 0.25


def language_warning(metric: Metric, rows: pl.DataFrame) -> str | None:
    fields = type(metric).model_fields
    names = {key: getattr(metric, key) for key in _MODELS if key in fields}
    if not names or metric.kind not in metric.built_in:
        return None
    if not _is_other_language(rows["document" if "document" in rows.columns else "prediction"]):
        return None
    start = f"'{metric.kind}' was given text that does not look like English"
    for key, name in names.items():
        if name == fields[key].default:
            return (
                f"{start}, and {name} knows only English, so its scores mean little. Name a "
                f"model for your language: {{kind: {metric.kind}, {key}: NAME}}."
            )
    return f"{start}. If {' or '.join(names.values())} knows only English, its scores mean little."


def _is_other_language(texts: pl.Series) -> bool:
    sample = texts.drop_nulls().gather_every(len(texts) // _SAMPLE_ROWS + 1)
    languages = list(_languages(" ".join(text[:_STRETCH] for text in sample)))
    return sum(language != "en" for language in languages) > _OTHER_SHARE * len(languages)


def _languages(text: str) -> Iterator[str | None]:
    for start in range(0, len(text), _STRETCH):
        stretch = text[start : start + _STRETCH]
        if len(stretch) >= _LEAST_ASCII or any(c.isalpha() and not c.isascii() for c in stretch):
            yield chardet.detect(stretch.encode(), include_encodings=["utf-8"])["language"]
