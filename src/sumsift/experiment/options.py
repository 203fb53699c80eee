"""An entry of the `models` section, in which a list holds options to choose from on validation."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any, Self, cast

from pydantic import (
    BaseModel,
    ModelWrapValidatorHandler,
    SerializeAsAny,
    ValidationInfo,
    model_validator,
)

from sumsift.core.settings import SettingError, Settings
from sumsift.models.base import Model
from sumsift.models.decoding import Decode

MOST_OPTIONS = 32
_MAY_BE_LISTS = (
    "pretrained",
    "learning_rate",
    "epochs",
    "steps",
    "source_tokens",
    "long_documents",
    "prompt",
    "examples",
)


class ModelOptions(Settings):
    """The ways to train a model and the ways to decode with it. The first of each is preferred."""

    settings: tuple[SerializeAsAny[Model], ...]  # all with the default `decode`
    decodings: tuple[Decode, ...]

    @property
    def needs_device(self) -> bool:
        return any(model.needs_device for model in self.settings)

    @model_validator(mode="wrap")
    @classmethod
    def _expand(
        cls, given: Any, build: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if isinstance(given, cls):
            return given
        models, decodings = [], []
        for option in _combinations(given, _MAY_BE_LISTS):
            own = option.get("decode", {}) if isinstance(option, Mapping) else {}
            for decode in _combinations(own, Decode.model_fields, "decode"):
                fields = {**option, "decode": decode} if own != {} else option
                model = Model.model_validate(fields, context=info.context)
                decodings.append(model.decode)
                # Training never sees `decode`, so changing that retrains nothing.
                models.append(model.model_copy(update={"decode": Decode()}))
        made = cls.model_construct(settings=_distinct(models), decodings=_distinct(decodings))
        return cast(Self, made)


def differences(options: Sequence[BaseModel]) -> list[str]:
    """For each option, the settings in which the options differ, as `key: value`."""
    fields = [dict(option) for option in options]
    keys = dict.fromkeys(key for own in fields for key in own)
    varied = [key for key in keys if any(own.get(key) != fields[0].get(key) for own in fields)]
    return [", ".join(f"{key}: {own[key]}" for key in varied if key in own) for own in fields]


def _combinations(given: Any, keys: Collection[str], *place: str) -> list[Any]:
    """Each item of a list, with each combination of the values of those keys that hold a list."""
    found: list[Any] = []
    for item in given if isinstance(given, list | tuple) else [given]:
        fields = item.items() if isinstance(item, Mapping) else ()
        lists = {key: it for key, it in fields if key in keys and isinstance(it, list | tuple)}
        for key in (key for key, values in lists.items() if not values):
            raise SettingError((*place, key), "the list is empty. Give at least one value.")
        if len(found) + math.prod(map(len, lists.values())) > MOST_OPTIONS:
            raise SettingError(place, f"the lists make over {MOST_OPTIONS} options. Shorten one.")
        for values in product(*lists.values()):
            found.append({**item, **dict(zip(lists, values, strict=True))} if lists else item)
    if not found:
        raise SettingError(place, "the list is empty. Give at least one option.")
    return found


def _distinct(options: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(option for place, option in enumerate(options) if option not in options[:place])
