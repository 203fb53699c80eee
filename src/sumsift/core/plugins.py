"""A user's own code: importing it, and its fingerprint, which is part of its stages' keys.

A fingerprint describes the code that is loaded, which may be older than the file on disk.
"""

import ast
import dis
import hashlib
import pickle
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from sumsift.core.errors import InputError

# What Python and pydantic put into a class. The settings are hashed apart from the code.
_GENERATED = re.compile(
    "_abc_|__(abstract|annotat|class_vars|dataclass|dict|doc|firstline|pydantic|signature|weakref)"
)

_loaded: dict[str, tuple[object, Path, bytes]] = {}  # module → its spec, file and source
_imported: set[str] = set()  # the modules that sumsift imported, and so may import again


def find_plugins_in(folder: Path) -> None:
    """Put it last on the path, so that a user's file cannot stand in for a library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    _unload_changed()


def import_plugin(name: str) -> ModuleType:
    if name in sys.modules or name.startswith("sumsift."):
        return import_module(name)
    before, setting = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # a .pyc misses an edit of equal size within one second
    try:
        return import_module(name)
    finally:
        sys.dont_write_bytecode = setting
        _imported.update(_sources(name).keys() - before)


def refresh() -> None:
    """Take in what the user has changed since the last call of the interface."""
    _digest_of_code.cache_clear()
    _unload_changed()


def is_interactive(code: Any) -> bool:
    """Whether a class or function is in `__main__`, which no other process can import."""
    return bool(getattr(code, "__module__", None) == "__main__")


def remember_source(plugin: Any) -> None:
    """Call it when the class is defined, before its file can be edited."""
    if not plugin.__module__.startswith("sumsift.") and _file_of(plugin.__module__):
        plugin.__source_digest__ = _digest_of_module(plugin.__module__)


def fingerprint_of(plugin: type) -> str:
    """A digest of the class's files or, as in a notebook, of its code and all that it refers to."""
    if not (defined := vars(plugin).get("__source_digest__")):
        return _digest_of_code(plugin)
    now = _digest_of_module(plugin.__module__)  # another, if a module was reloaded since
    return now if now == defined else f"{defined}-{now}"


def source_of(module: str) -> bytes | None:
    """The content of a module's file, as sumsift first saw it after the module was loaded."""
    if not (file := _file_of(module)):
        return None
    if module not in sys.modules:
        return file.read_bytes()
    version = sys.modules[module].__spec__, file  # a reload makes a new spec
    if not ((known := _loaded.get(module)) and known[0] is version[0] and known[1] == file):
        _loaded[module] = *version, file.read_bytes()
    return _loaded[module][2]


def _unload_changed() -> None:
    """All go if one was edited, or has another file on the path, since they may use each other."""
    invalidate_caches()
    for name in _imported & sys.modules.keys():
        file = _on_path(name) or _file_of(name)
        if file and (file != _file_of(name) or file.read_bytes() != source_of(name)):
            while _imported:
                sys.modules.pop(_imported.pop(), None)
            return


def _digest_of_module(module: str) -> str:
    """For a module that imports none of the user's others, it is the digest of its file."""
    sources = _sources(module).values()
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def _sources(module: str) -> dict[str, bytes]:
    """The module, and the user's modules that it imports. Libraries are left out."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    for name in waiting:
        is_own = name.partition(".")[0] == module.partition(".")[0] or _is_users(name)
        if name not in sources and is_own and (source := source_of(name)) is not None:
            sources[name] = source
            is_package = str(_file_of(name)).endswith("__init__.py")
            waiting += imports_in(source, name if is_package else name.rpartition(".")[0])
    return sources


@cache
def imports_in(source: bytes, package: str) -> list[str]:
    """The names that may be modules, also of imports inside functions."""
    names = []
    with suppress(SyntaxError, ValueError, ImportError):  # a compiled module, or a broken one
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    return names


def _is_users(module: str) -> bool:
    if module.partition(".")[0] in {"sumsift", *sys.stdlib_module_names}:
        return False
    file, libraries = _file_of(module), {"site-packages", "dist-packages"}
    return bool(file and not libraries & set(file.parts))


def _file_of(module: str) -> Path | None:
    if module not in sys.modules:
        return _on_path(module)
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    was_read = module in _loaded and _loaded[module][1] == file  # it may be deleted by now
    return file if was_read or file.is_file() else None


def _on_path(module: str) -> Path | None:
    """The file that importing the module would run. Nothing is imported."""
    folders, spec = sys.path, None
    for name in module.split("."):
        if not (spec := PathFinder.find_spec(name, folders)):
            return None
        folders = list(spec.submodule_search_locations or [])
    return Path(spec.origin) if spec and spec.origin and Path(spec.origin).is_file() else None


@cache  # for one call of the interface, during which the class may change its own variables
def _digest_of_code(plugin: type) -> str:
    try:
        return hashlib.sha256(repr(_described(plugin, set())).encode()).hexdigest()
    except Exception as error:
        raise InputError(
            f"{plugin.__name__} uses a variable that cannot be hashed, such as a connection or a "
            "lock. Create it inside a method, or put the class into a file."
        ) from error


def _described(value: Any, seen: set[int]) -> Any:
    """The value with its interactive code spelt out, since pickle writes only the name of code.

    cloudpickle gives a class other bytes in every process, and a cell's source leaves out the
    variables that the class reads.
    """
    describe = partial(_described, seen=seen)
    match value:
        case type() | FunctionType() if id(value) in seen:
            return value.__qualname__
        case type() | FunctionType() if not is_interactive(value):
            return [value.__qualname__, _named(value.__module__ or "")]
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
            return _named(value.__name__)
        case list() | tuple():
            return [describe(item) for item in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case Mapping():
            return describe(list(value.items()))
        case _ if is_interactive(type(value)):
            return describe([type(value), getattr(value, "__dict__", None)])
    return hashlib.sha256(pickle.dumps(value, protocol=5)).hexdigest()


def _named(module: str) -> str:
    return f"{module} {_digest_of_module(module)}" if _is_users(module) else module


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)
