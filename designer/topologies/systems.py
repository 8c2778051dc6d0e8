"""The systems that ship as data: a design file, or a recipe for another template."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, cast

from designer.bundled import resource_root
from designer.editing.values import with_value
from designer.fabric.expand import expand
from designer.model.base import Record
from designer.model.block_index import NODE
from designer.model.design import Assumption, Design, TemplateUse
from designer.model.edits import apply_edit
from designer.model.storage import design_from_data
from designer.solver.placement.racks import place_racks
from designer.topologies.listings import drawn_system, listings
from designer.topologies.parameters import (
    Headline,
    Template,
    UnwirableError,
    Value,
    read_values,
)

Find = Callable[[str], Template]

_YIELDED = "{}={} cannot be wired here, so it is {}."


class Variant(Record):
    """What another template builds, with some changes."""

    base: str
    set: dict[str, Any] = {}  # noqa: RUF012 - Each record gets a copy.
    """Values by path, as `--set` takes them."""
    assumptions: tuple[str, ...] = ()

    def changed(self, design: Design) -> Design:
        for path, value in self.set.items():
            design = with_value(design, path, value, may_add=True)
        stated = (Assumption(text=text) for text in self.assumptions)
        return design.model_copy(update={"assumptions": (*stated, *design.assumptions)})


class Recipe(Variant):
    """A file of resources/recipes. The system takes every parameter of its base."""

    name: str
    description: str
    parameters: dict[str, Value] = {}  # noqa: RUF012
    """Its defaults."""
    node: Variant | dict[str, Any] | None = None
    """What the base copies, where that is no template: a variant, or the data of a design."""
    is_placed: bool = False
    """Its boxes are put in racks, as `place` does it."""


def system_templates(generators: Mapping[str, Template]) -> list[Template]:
    """Describe every shipped system. A recipe's base is a generator, or is listed before it."""
    found: dict[str, Template] = {}
    headlines = json.loads((resource_root() / "headlines.json").read_bytes())
    for name, listing in listings().items():
        path = resource_root() / "recipes" / f"{name}.json"
        if (own := drawn_system(name)) is None:
            recipe = Recipe.model_validate_json(path.read_bytes())
            own = _Maker(name, recipe, {**generators, **found}.__getitem__).template()
        headline = Headline(**headlines[name]) if name in headlines else None
        found[name] = replace(own, headline=headline, is_system=True, **dict(listing))
    return list(found.values())


def _known_as(name: str, node: Design) -> Design:
    """A node's block is named for its template."""
    return node.model_copy(update={"template": TemplateUse(name=name)})


@dataclass(frozen=True)
class _Maker:
    name: str
    recipe: Recipe
    find: Find

    @property
    def defaults(self) -> dict[str, Value]:
        """A node of the recipe's own goes by the system's name."""
        return self.recipe.parameters | ({NODE: self.name} if self.recipe.node else {})

    def template(self) -> Template:
        base, defaults = self.find(self.recipe.base), self.defaults
        return replace(
            base,
            name=self.name,
            title=self.recipe.name,
            summary=self.recipe.description,
            build=self.build,
            generator=base.generator or base.name,
            parameters=tuple(
                replace(own, default=defaults.get(own.name, own.default)) for own in base.parameters
            ),
            build_node=self.node if self.recipe.node else None,
        )

    def node(self) -> Design:
        node = self.recipe.node
        if not isinstance(node, Variant):
            return _known_as(self.name, design_from_data(node))
        design = node.changed(self._run(node.base, {}))
        # A network's node is of another make; a server's is the server itself.
        if listings()[self.name].is_networked:
            return _known_as(node.base, design)
        return _known_as(self.name, self._titled(design))

    def build(self, **values: Any) -> Design:
        recipe = self.recipe
        design = recipe.changed(self._run(recipe.base, values))
        if self._is_as_sold(values):
            design = self._titled(design)
        return apply_edit(design, place_racks(expand(design))) if recipe.is_placed else design

    def _titled(self, design: Design) -> Design:
        texts = {"name": self.recipe.name, "description": self.recipe.description}
        return design.model_copy(update=texts)

    def _run(self, base: str, values: Mapping[str, Any]) -> Design:
        """What the recipe fixes for its own size gives way, where another size cannot have it."""
        build = cast("Callable[..., Design]", self.find(base).build)
        try:
            return build(**values)
        except UnwirableError as error:
            for freed in self._ways_to_yield(error, values):
                with suppress(UnwirableError):
                    design = build(**{**values, **freed})
                    notes = (
                        Assumption(text=_YIELDED.format(key, values[key], value or "auto"))
                        for key, value in freed.items()
                    )
                    return design.model_copy(update={"assumptions": (*design.assumptions, *notes)})
            raise

    def _ways_to_yield(
        self, error: UnwirableError, values: Mapping[str, Any]
    ) -> Iterator[dict[str, Value | None]]:
        """Yield sets of the recipe's defaults to give up, the smallest first.

        They are those that the error would make auto, counts that the generator can choose, and
        tapers. None is given up if the error blames only what the user set.
        """
        kept = {key for key, value in self.defaults.items() if values.get(key) == value}
        blamed = {key: None for key in kept if error.nearest.get(key) == "auto"}
        if not blamed and not error.nearest.keys() <= kept:
            return
        loose = dict(sorted(blamed.items())) | {
            own.name: own.default
            for own in reversed(self.find(self.recipe.base).parameters)
            if own.name in kept
            and (own.type == "float" or (own.type, own.default) == ("int", None))
        }
        for count in range(1, len(loose) + 1):
            yield from map(dict, combinations(loose.items(), count))

    def _is_as_sold(self, values: Mapping[str, Any]) -> bool:
        usual = read_values(self.template().parameters, {})
        if isinstance(node := values.get(NODE), Design):
            # A design that is regenerated brings its own node.
            stock = self.node() if self.recipe.node else self._run(usual[NODE], {})
            values = {**values, NODE: usual[NODE] if node.name == stock.name else None}
        return all(values[key] == value for key, value in usual.items())
