"""Reading an experiment file. A mistake is reported with its line."""

import re
from collections.abc import Sequence
from copy import copy
from pathlib import Path

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sumsift.core.errors import InputError
from sumsift.core.plugins import find_plugins_in
from sumsift.core.settings import first_problem
from sumsift.experiment.schema import Experiment

_MAX_BYTES = 2**20
_MAX_VALUES = 100_000  # with aliases expanded. A text counts once more for each 100 characters
_MAX_DEPTH = 30
_MAX_MESSAGE = 2000  # characters

# The places of names, which are text even where YAML sees a number, as in 1.10 or 007.
_NAME_KEYS = re.compile(r"/(selections|labels|models|systems|published/systems)")
_NAME_VALUES = re.compile(
    r"/(name|evaluation/baseline|labels/[^/]*/by|systems/[^/]*/(model|from|first|train_on))"
)
_TEXT, _NULL, _MERGE = (f"tag:yaml.org,2002:{name}" for name in ("str", "null", "merge"))

_SPECIAL_SPACE = re.compile("^ *[\t\xa0\u3000]|:[\xa0\u3000]")


def load_experiment(path: Path) -> Experiment:
    yaml = YAML(typ="safe", pure=True)  # YAML 1.2: 5e-5 is a number, and a repeated key is refused
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise InputError(f"{path} is above 1 MB, the limit for an experiment. Check the path.")
        root = yaml.compose(content)
        given = root and yaml.constructor.construct_document(_expanded(root, path))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path} is nested more than {_MAX_DEPTH} levels deep.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem).split(" with value")[0]
        hint = _space_hint(content)
        raise InputError(f"{path}{line}: this is not valid YAML: {problem}.{hint}") from None
    except (YAMLError, ValueError) as error:
        problem = str(error).splitlines()[0]
        raise InputError(f"{path} is not YAML in UTF-8: {problem}. Save it so.") from None
    if not isinstance(given, dict):
        raise InputError(f"{path} is not an experiment. It needs the keys 'name' and 'data'.")

    folder = path.absolute().parent
    find_plugins_in(folder)
    try:
        return Experiment.model_validate(given, context={"folder": folder, "is_file": True})
    except UnicodeError:
        raise InputError(f"{path}: a \\u escape is half a character. Type the character.") from None
    except ValidationError as error:
        place, message = first_problem(error)
        keys, line_number = _locate(root, place)
        where = f" ({'.'.join(keys)})" if keys else ""
        raise InputError(f"{path}, line {line_number}{where}: {message[:_MAX_MESSAGE]}") from None


def _expanded(root: Node, path: Path) -> Node:
    """A copy of the YAML tree with aliases expanded, within limits, and names marked as text."""
    values = 0

    def expand(node: Node, place: str, depth: int, is_name: bool = False) -> Node:
        nonlocal values
        values += 1 + len(node.value) // 100
        if values > _MAX_VALUES or depth > _MAX_DEPTH:
            raise InputError(
                f"{path}, line {node.start_mark.line + 1}: with its aliases (*name) expanded, the "
                f"file is above the limit of {_MAX_VALUES:,} values or {_MAX_DEPTH} levels."
            )
        node = copy(node)
        if isinstance(node, ScalarNode):
            if (is_name or _NAME_VALUES.fullmatch(place)) and node.tag not in (_NULL, _MERGE):
                node.tag = _TEXT
        elif isinstance(node, SequenceNode):
            node.value = [expand(item, place, depth + 1) for item in node.value]
        else:
            pairs, node.value = node.value, []
            for key, value in pairs:
                key = expand(key, "", depth + 1, is_name=bool(_NAME_KEYS.fullmatch(place)))
                if not isinstance(key, ScalarNode):
                    line = key.start_mark.line + 1
                    raise InputError(f"{path}, line {line}: a key must be a name, not a list.")
                below = place if key.tag == _MERGE else f"{place}/{key.value}"
                node.value.append((key, expand(value, below, depth + 1)))
        return node

    return expand(root, "", 0)


def _space_hint(content: bytes) -> str:
    """A hint about tabs and special spaces, for which the parser's own message is unclear."""
    for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
        if _SPECIAL_SPACE.search(line):
            return f" Line {number} has a tab or a special space where a plain space must be."
    return ""


def _locate(node: Node, place: Sequence[str | int]) -> tuple[list[str], int]:
    """The keys of `place` that the file has, and the line of the last."""
    keys, line = [], node.start_mark.line
    for step in place:
        if isinstance(node, MappingNode):
            for key, value in node.value:
                if key.value == str(step):
                    node, line = value, key.start_mark.line
                    keys.append(key.value)
                    break
        elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return keys, line + 1
