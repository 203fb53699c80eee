"""The warning that a metric's English model was given text in another language."""

import polars as pl
import py3langid

from sumsift.core.components import Component

# The settings that name a built-in metric's models. Each default knows only English.
_MODEL_SETTINGS = ("model", "second_model", "question_model", "answer_model", "tokeniser")
_SAMPLE_ROWS, _CHUNK_CHARACTERS = 200, 400
_MIN_ASCII_LETTERS = 120  # with fewer, the identified language is often wrong
_MAX_OTHER_SHARE = 0.25


def language_warning(metric: Component, rows: pl.DataFrame) -> str | None:
    if metric.kind == "supported_rouge":
        metric = getattr(metric, "judge", None) or metric
    fields = type(metric).model_fields
    names = {key: getattr(metric, key) for key in _MODEL_SETTINGS if key in fields}
    names = {key: name for key, name in names.items() if name}  # none where a judge is set
    texts = rows["document" if "document" in rows.columns else "prediction"]
    if not names or metric.kind not in metric.built_in or not is_other_language(texts):
        return None
    start = f"'{metric.kind}' was given text that does not look like English"
    for key, name in names.items():
        if name == fields[key].default:
            return (
                f"{start}, and {name} knows only English, so its scores mean little. Name a "
                f"model for your language: {{kind: {metric.kind}, {key}: NAME}}."
            )
    return f"{start}. If {' or '.join(names.values())} knows only English, its scores mean little."


def is_other_language(texts: pl.Series) -> bool:
    sample = texts.drop_nulls().gather_every(len(texts) // _SAMPLE_ROWS + 1)
    joined = " ".join(text[:_CHUNK_CHARACTERS] for text in sample)
    languages = []
    for start in range(0, len(joined), _CHUNK_CHARACTERS):
        chunk = joined[start : start + _CHUNK_CHARACTERS]
        letters = "".join(filter(str.isalpha, chunk))
        if len(letters) >= _MIN_ASCII_LETTERS or not letters.isascii():
            languages.append(py3langid.classify(chunk)[0])
    other = sum(code not in ("en", "zxx") for code in languages)  # zxx is codes and numbers
    return other > _MAX_OTHER_SHARE * len(languages)
