"""Every template, by name."""

import os
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name

from designer.model.design import Design, TemplateUse
from designer.model.errors import InputError, suggest
from designer.model.registry import Registry
from designer.model.storage import design_from_data, read_design
from designer.model.structure import check_structure
from designer.topologies.listings import drawn_system
from designer.topologies.parameters import Template, build_or_advise, read_values

# By name, so that a design that is a file does not wait for every generator to be imported.
_BUILT_IN = "designer.topologies.built_in:built_in_templates"
TEMPLATES = Registry("templates", Template, lambda: resolve_name(_BUILT_IN)())


def template_names() -> list[str]:
    """Return the name of every template."""
    return list(TEMPLATES)


def template(name: str, within: Design | None = None) -> Template:
    """Return a template's description. It sees the catalog entries of the design `within`."""
    if name not in TEMPLATES:
        raise InputError(f'no template is named "{name}".', suggest(name, template_names()))
    return TEMPLATES[name] if within is None else TEMPLATES[name].within(within)


def templates() -> list[Template]:
    """Return every template's description."""
    return list(TEMPLATES.values())


def build_template(
    name: str, parameters: Mapping[str, object] | None = None, within: Design | None = None
) -> Design:
    """Return a template's design. Values may be text, as typed on a command line."""
    return build_or_advise(partial(_build, template(name, within)), parameters or {})


def build_node(name: str) -> Design:
    """Return what a cluster copies of a template."""
    own = template(name).build_node
    return own() if own else build_template(name)


def load_design(source: str | PathLike[str], /, **parameters: object) -> Design:
    """Return the design in a file, or else the template of that name with `parameters` set."""
    path = Path(source)
    if parameters or not os.path.isfile(path):  # noqa: PTH113 - Path raises on too long a name.
        if drawn := drawn_system(str(source)):
            return build_or_advise(partial(_build, drawn), parameters)
        if str(source) in TEMPLATES:
            return build_template(str(source), parameters)
    if not path.suffix and len(path.parts) == 1 and not path.exists():
        fix = suggest(str(source), template_names(), "give the path of a design file")
        raise InputError("there is no such file or template.", fix, file=str(source))
    if parameters:
        raise InputError("only a template takes parameters.", "Leave them out.", file=str(source))
    return read_design(path)


def _build(chosen: Template, parameters: Mapping[str, object]) -> Design:
    values = read_values(chosen.parameters, parameters)
    stated = {k: v for k, v in values.items() if v is not None and not isinstance(v, Design)}
    with TEMPLATES.blaming(chosen.name, expected=(InputError,)):
        built = chosen.build(**values)
        design = design_from_data(built) if isinstance(built, dict) else built
        node = design.template.node if design.template else None
        use = TemplateUse(
            name=chosen.name, parameters=stated, node=node if "node" in values else None
        )
        design = design.model_copy(update={"template": use})
    if chosen.parameters:
        check_structure(design)  # Some values are fine alone, and past a limit together.
    return design
