"""Reading an experiment file. A mistake is reported with its line."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from sumsift.errors import InputError
from sumsift.experiment.schema import Experiment
from sumsift.plugins import find_plugins_in
from sumsift.settings import first_problem

_SPECIAL_SPACE = re.compile("^ *[\t\xa0\u3000]|:[\xa0\u3000]")


def load_experiment(path: Path) -> Experiment:
    yaml = YAML(typ="safe", pure=True)  # YAML 1.2: 5e-5 is a number, and a repeated key is refused
    try:
        content = path.read_bytes()
        given = yaml.load(content)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem).split(" with value")[0]
        hint = _space_hint(content)
        raise InputError(f"{path}{line}: this is not valid YAML: {problem}.{hint}") from None
    except (YAMLError, ValueError, RecursionError) as error:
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
        keys, line_number = _locate(yaml.compose(content), place)
        where = f" ({'.'.join(keys)})" if keys else ""
        raise InputError(f"{path}, line {line_number}{where}: {message}") from None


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
