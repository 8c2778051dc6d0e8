"""Runs a design's recipe, on the node as the design has it."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from designer.model.block_index import NODE
from designer.model.design import Block, Budgets, Design, NodeUse, Scope, TemplateUse
from designer.model.errors import InputError
from designer.topologies.cluster.node import unfit
from designer.topologies.parameters import Parameter
from designer.topologies.registry import build_template, template, template_names

_MADE_UP_SWITCH = re.compile(r"switch-\d+x[\d.]+g(-\d+)?")


def recipe_of(design: Design) -> TemplateUse | None:
    """Return a design's recipe, if its template is installed and has parameters."""
    use = design.template
    if use is None or use.name not in template_names():
        return None
    if not template(use.name).parameters and template(use.name).category == "Cluster":
        use = build_template(use.name).template  # A preset has the recipe of its generator.
    return use if use and template(use.name).parameters else None


def parameters_of(design: Design) -> tuple[Parameter, ...]:
    """Return the parameters that a design can be regenerated with."""
    use = recipe_of(design)
    return template(use.name).parameters if use else ()


def find_node(design: Design, use: TemplateUse) -> NodeUse | None:
    """Return the recipe's node. A recipe that does not state it is matched against the design."""
    if use.node and use.node.block in design.blocks:
        return use.node
    block = _node_block(design, None)
    if block is None or all(p.name != NODE for p in template(use.name).parameters):
        return None
    known = use.node
    if known is None:
        with suppress(InputError):
            fresh = build_template(use.name, use.parameters)
            known = fresh.template.node if fresh.template else None
    if known is None:
        name = re.sub(r"^[\d,]+ × ", "", design.name)
        known = NodeUse(
            block=block, name=name, defined=tuple(filter(_MADE_UP_SWITCH.fullmatch, design.parts))
        )
    levels = (n for n in design.blocks if n != block and block in design.only(n).blocks)
    return known.model_copy(update={"block": block, "levels": tuple(levels)})


def _node_block(design: Design, scope: Scope) -> str | None:
    for item in design.block(scope).components:
        if item.block and (
            found := item.block if item.id == NODE else _node_block(design, item.block)
        ):
            return found
    return None


def extract_node(design: Design, use: TemplateUse, node: NodeUse) -> Design:
    """Return the node's block as a design of its own, as it was before it was fitted."""
    source = str(use.parameters.get(NODE))
    # A template brings settings with it, which go when the node is changed for another.
    settings = build_template(source) if source in template_names() else Design()
    block, inside = design.blocks[node.block], design.only(node.block).blocks
    blocks = {
        # The user's other blocks only reserve their names.
        name: inside.get(name, Block())
        for name in design.blocks
        if name not in (node.block, *node.levels)
    }
    own = dict(block) | {
        "name": node.name,
        "template": TemplateUse(name=node.block),
        "budgets": Budgets(**dict(block.budgets)),
        "blocks": blocks,
        "media": design.media,
        "catalog": design.catalog,
    }
    bare = unfit(settings.model_copy(update=own), node)
    made_up = set(node.defined) - named_entries(b for _, b in bare.scopes())
    own_parts = {i: part for i, part in design.parts.items() if i not in made_up}
    for part in own_parts.values():
        made_up -= {part.like, *(getattr(p, "type", i) for i, p in (part.ports or {}).items())}
    return bare.model_copy(
        update={
            "parts": {i: part for i, part in design.parts.items() if i not in made_up},
            "link_types": {i: own for i, own in design.link_types.items() if i not in made_up},
        }
    )


def named_entries(blocks: Iterable[Block]) -> set[str]:
    """Return the ids of the parts, link types, media and blocks that some blocks name."""
    records: list[object] = []
    for block in blocks:
        records += (*block.components, *block.wiring, *block.links)
        for patch in block.patches:
            records += (patch.set, *patch.add_components, *patch.add_links)
    keys = ("part", "block", "type", "medium")
    return {name for record in records for key in keys if (name := getattr(record, key, None))}


def generate(use: TemplateUse, node: Design | None, changes: Mapping[str, object]) -> Design:
    """Run a recipe with some changes. With `node`, the recipe only says where that came from."""
    if node is None:
        return build_template(use.name, {**use.parameters, **changes})
    design = build_template(use.name, {**use.parameters, **changes, NODE: node})
    assert design.template is not None
    source = {NODE: use.parameters[NODE]} if NODE in use.parameters else {}
    stated = design.template.model_copy(update={"parameters": source | design.template.parameters})
    return design.model_copy(update={"template": stated})
