"""YAML as nodes, which keep their lines and spellings. An alias is shared, and never expanded."""

import yaml

from designer.model.errors import InputError

# The parser reads about a megabyte in five seconds.
MAX_YAML_CHARACTERS = 1_500_000


def parse_yaml(text: str, fix: str) -> yaml.Node:
    if len(text) > MAX_YAML_CHARACTERS:
        cause = f"this YAML is past the limit of {MAX_YAML_CHARACTERS:,} characters."
        raise InputError(cause, "Split it, or give a cabling plan as CSV.", "line 1")
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        cause = f"this is not valid YAML: {problem or 'it cannot be parsed'}."
        raise InputError(cause, fix, f"line {mark.line + 1 if mark else 1}") from None
    if root is None:
        raise InputError("there is nothing in it.", fix, "line 1")
    return root


def place_of(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"


def error_at(node: yaml.Node, cause: str, fix: str) -> InputError:
    return InputError(cause, fix, place_of(node))


def is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def items_of(node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode):
        raise error_at(node, "a list is expected here.", "Start each item with a dash.")
    return list(node.value)


def pairs_of(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise error_at(node, "keys with values are expected here.", "Write them as key: value.")
    return list(node.value)
