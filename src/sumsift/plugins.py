"""The fingerprint of a user's own code, which is part of the keys of the stages that run it."""

import dis
import hashlib
import pickle
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from sumsift.errors import InputError

# What Python and pydantic put into a class. The settings are hashed apart from the code.
_GENERATED = re.compile(
    "_abc_|__(abstract|annotat|class_vars|dataclass|dict|doc|firstline|pydantic|signature|weakref)"
)


def is_interactive(code: Any) -> bool:
    """Whether a class or function is in `__main__`, which no other process can import."""
    return bool(getattr(code, "__module__", None) == "__main__")


def fingerprint_of(plugin: type) -> str:
    """A digest of the class's file or, as in a notebook, of its code and all that it refers to."""
    file = _file_of(plugin)
    return hashlib.sha256(file.read_bytes()).hexdigest() if file else _digest_of_code(plugin)


def forget_fingerprints() -> None:
    _digest_of_code.cache_clear()


@cache  # for one call of the interface, during which the class may change its own variables
def _digest_of_code(plugin: type) -> str:
    try:
        return hashlib.sha256(repr(_described(plugin, set())).encode()).hexdigest()
    except Exception as error:
        raise InputError(
            f"{plugin.__name__} uses a variable that cannot be hashed, such as a connection or a "
            "lock. Create it inside a method, or put the class into a file."
        ) from error


def _file_of(code: Any) -> Path | None:
    name = getattr(sys.modules.get(code.__module__), "__file__", None)
    return Path(name) if name and Path(name).is_file() else None


def _described(value: Any, seen: set[int]) -> Any:
    """The value with its interactive code spelt out, since pickle writes only the name of code."""
    describe = partial(_described, seen=seen)
    match value:
        case type() | FunctionType() if not is_interactive(value) or id(value) in seen:
            return f"{value.__module__}:{value.__qualname__}"
        case type():
            seen.add(id(value))
            own = {n: v for n, v in sorted(vars(value).items()) if not _GENERATED.match(n)}
            return describe([value.__bases__, own])
        case _ if hasattr(type(value), "cache_info") or isinstance(value, staticmethod):
            return describe(value.__wrapped__)
        case FunctionType():
            seen.add(id(value))
            names = set(_global_names(value.__code__)) & value.__globals__.keys()
            used = {name: value.__globals__[name] for name in sorted(names)}
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            defaults = value.__defaults__, value.__kwdefaults__
            return describe([value.__code__, defaults, closure, used])
        case CodeType():  # without its file and line numbers, which name the cell
            return [value.co_code.hex(), value.co_names, describe(value.co_consts)]
        case classmethod() | MethodType():
            return describe([value.__func__, getattr(value, "__self__", None)])
        case property():
            return describe(value.fget)
        case cached_property():
            return describe(value.func)
        case partial():
            return describe([value.func, value.args, value.keywords])
        case ModuleType():
            return value.__name__
        case list() | tuple():
            return [describe(item) for item in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case Mapping():
            return describe(list(value.items()))
        case _ if is_interactive(type(value)):
            return describe([type(value), getattr(value, "__dict__", None)])
    return hashlib.sha256(pickle.dumps(value, protocol=5)).hexdigest()


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)
