"""The base of every group of settings."""

import reprlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from sumsift.core.errors import InputError, suggest

_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxstring = 2, 80

# Limits far above any real use, which turn a typing mistake into a message and not an endless run.
SmallCount = Annotated[int, Field(gt=0, le=256)]  # of beams, samples, or tokens in an n-gram
Size = Annotated[int, Field(gt=0, le=100_000)]  # of a layer, a batch or a summary
Count = Annotated[int, Field(gt=0, le=10**9)]  # of rows or updates


class SettingError(ValueError):
    """A wrong setting below the one being checked. `place` is the path of keys to it."""

    def __init__(self, place: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.place = place


class Settings(BaseModel):
    """Frozen and strict about keys, because settings are hashed into the keys of stages."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise SettingError((key,), f"unknown key '{key}'. {suggest(str(key), known)}")
        return given


def _as_list(given: Any) -> Any:
    if given is None:  # a key whose entries are all commented out
        return []
    return given if isinstance(given, list | tuple) else [given]


OneOrMore = BeforeValidator(_as_list)

Group = TypeVar("Group", bound=Settings)


def checked(group: type[Group], given: Any) -> Group:
    """Settings that a caller gave as plain values. A mistake is an `InputError`."""
    try:
        return group.model_validate(given)
    except ValidationError as error:
        place, message = first_problem(error)
        raise InputError(f"{place[-1]}: {message}" if place else message) from None


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings, under dotted keys."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def first_problem(error: ValidationError) -> tuple[tuple[str | int, ...], str]:
    """The path of keys to the first mistake, and a sentence about it."""
    problem = error.errors()[0]
    place, context = problem["loc"], problem.get("ctx", {})
    given = _SHORT.repr(problem["input"])
    match problem["type"]:
        case "value_error":
            cause = context["error"]
            return place + (cause.place if isinstance(cause, SettingError) else ()), str(cause)
        case "missing":
            return place, f"the key '{place[-1]}' is missing. Add it."
        case "model_type" | "dict_type" | "model_attributes_type":
            return place, f"expected keys with values, not {given}."
        case "tuple_type":
            return place, f"expected a list, not {given}."
        case "too_short":
            return place, f"expected a list of at least {context['min_length']}."
        case "too_long":
            return (
                place,
                f"the limit is {context['max_length']:,}, not {context['actual_length']:,}.",
            )
        case "less_than_equal":
            return place, f"the limit is {context['le']:,}, not {given}."
        case _:
            return place, f"{problem['msg'].replace('Input should be', 'expected')}, not {given}."
