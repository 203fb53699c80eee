"""Scorers, metrics, rewards and models are components: settings with behaviour."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from pydantic import (
    ModelWrapValidatorHandler,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from sumsift.core.errors import InputError, suggest
from sumsift.core.plugins import fingerprint_of, import_plugin, remember_source
from sumsift.core.settings import Settings


class AsIdentity:
    """Serialising with this context gives what decides a result, not what to load again."""

    def __init__(self) -> None:
        self.mistakes: list[InputError] = []  # pydantic would hide one that a serialiser raised


class Component(Settings):
    """Written as `name`, or as `{kind: name, setting: value}`. A name may be `module:Class`.

    A field that holds a component must be `SerializeAsAny`, or the settings of subclasses are lost.
    """

    built_in: ClassVar[Mapping[str, str]] = {}
    """Set by each interface: its short names, and the `module:Class` that each stands for."""

    version: ClassVar[int] = 1
    """Raise it when the same settings give another result."""

    version_note: ClassVar[str] = ""
    """What this version corrects, which `plan` gives as the reason to build again."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        remember_source(cls)

    @property
    def kind(self) -> str:
        path = f"{type(self).__module__}:{type(self).__qualname__}"
        return next((name for name, known in self.built_in.items() if known == path), path)

    def fingerprint(self) -> str:
        """Whatever decides the result besides the settings: here, the code."""
        if self.kind in self.built_in:
            return str(self.version)
        return f"{self.version}-{fingerprint_of(type(self))}"

    def components(self) -> Iterator["Component"]:
        """Itself, and every component in its settings."""
        return _components_in(self)

    def identity(self) -> dict[str, Any]:
        """What decides its results. Making it finds every pretrained model that it names."""
        for component in self.components():
            if component.kind not in component.built_in:
                fingerprint_of(type(component))  # here, since a serialiser would hide its error
        context = AsIdentity()
        identity = self.model_dump(mode="json", context=context)
        if context.mistakes:
            raise context.mistakes[0]
        return identity

    @model_validator(mode="wrap")
    @classmethod
    def _choose_class(
        cls, given: Any, build: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if "built_in" not in vars(cls) or isinstance(given, cls):
            return build(given)
        settings = dict(given) if isinstance(given, Mapping) else {"kind": given}
        kind = settings.pop("kind", None)
        if isinstance(kind, type) and issubclass(kind, cls) and not kind.__abstractmethods__:
            return kind.model_validate(settings, context=info.context)
        if not isinstance(kind, str):
            raise ValueError(f"give a name, or settings with a 'kind'. {suggest('', cls.built_in)}")
        return cls._class_named(kind).model_validate(settings, context=info.context)

    @classmethod
    def _class_named(cls, kind: str) -> type[Self]:
        interface = cls.__name__
        module, _, name = cls.built_in.get(kind, kind).partition(":")
        if not name:
            raise ValueError(f"unknown {interface.lower()} '{kind}'. {suggest(kind, cls.built_in)}")
        try:
            found = getattr(import_plugin(module), name)
        except Exception as error:  # importing runs the user's code, which may raise anything
            raise ValueError(f"cannot load '{kind}': {error}") from error
        if not (isinstance(found, type) and issubclass(found, cls)):
            raise ValueError(f"'{kind}' must be a subclass of sumsift.{interface}")
        if missing := sorted(found.__abstractmethods__):
            raise ValueError(f"'{kind}' must define {', '.join(missing)}")
        return found

    @model_serializer(mode="wrap")
    def _name_class(
        self, dump: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> dict[str, Any]:
        described = {"kind": self.kind, **dump(self)}
        if isinstance(info.context, AsIdentity):
            described["fingerprint"] = self.fingerprint()
        return described


def _components_in(value: Any) -> Iterator[Component]:
    if isinstance(value, Component):
        yield value
    if isinstance(value, Settings | Mapping):
        value = list(dict(value).values())
    for item in value if isinstance(value, list | tuple) else ():
        yield from _components_in(item)
