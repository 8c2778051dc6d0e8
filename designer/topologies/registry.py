"""Every template, by name."""

from collections.abc import Mapping

from designer.model.design import Design, TemplateUse
from designer.model.errors import InputError, suggest
from designer.topologies.parameters import Template, read_values
from designer.topologies.systems import SYSTEMS, system_template

_GENERATORS: dict[str, Template] = {}


def template_names() -> list[str]:
    """Return the name of every template."""
    return [*SYSTEMS, *_GENERATORS]


def template(name: str) -> Template:
    """Return a template's description."""
    if name not in template_names():
        raise InputError(f'no template is named "{name}".', suggest(name, template_names()))
    return _GENERATORS.get(name) or system_template(name)


def templates() -> list[Template]:
    """Return every template's description."""
    return [template(name) for name in template_names()]


def build_template(name: str, parameters: Mapping[str, object] | None = None) -> Design:
    """Return a template's design. Values may be text, as typed on a command line."""
    chosen = template(name)
    values = read_values(chosen.parameters, parameters or {})
    stated = {key: value for key, value in values.items() if value is not None}
    use = TemplateUse(name=name, parameters=stated)
    return chosen.build(**values).model_copy(update={"template": use})
