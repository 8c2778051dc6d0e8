"""Refuses a design that opens, but that would take minutes and many gigabytes to solve."""

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.arithmetic import ceil_div
from designer.model.block_index import ComponentRange
from designer.model.catalog import Catalog
from designer.model.design import Design, Scope, scope_path
from designer.model.errors import InputError, place_text
from designer.model.structure import check_structure, selections

MAX_MESH_GPUS = 2_048
# A report or a ranking of failures solves the design many times.
MAX_STUDIED_MESH_GPUS = 1_024


def expand_to_solve(design: Design) -> Fabric:
    """Expand a design, unless it is too heavy to solve: then the expansion is slow too."""
    check_meshes(design)
    return expand(design)


def check_meshes(design: Design, most_gpus: int = MAX_MESH_GPUS, work: str = "a solve") -> None:
    """Refuse too large a full mesh of GPUs, without expanding it."""
    meshes = [
        (scope, index, rule)
        for scope, block in design.scopes()
        for index, rule in enumerate(block.wiring)
        if rule.pattern == "mesh"
    ]
    shapes = check_structure(design) if meshes else {}
    for scope, index, rule in meshes:
        members = selections(shapes[scope], rule.sources)
        gpus = ceil_div(sum(m.size for m in members if _is_gpu(design, scope, m)), rule.groups)
        if gpus > most_gpus:
            raise InputError(
                f"this is a mesh of {gpus:,} GPUs, past the limit of {most_gpus:,} for {work}.",
                'Join them through switches, or set "groups" to make smaller meshes.',
                place_text((*scope_path(scope), "wiring", index)),
            )


def _is_gpu(design: Design, scope: Scope, selection: ComponentRange) -> bool:
    *outer, (member, _) = selection.steps
    holder = outer[-1][0].inner if outer else None
    components = design.block(holder.scope if holder else scope).components
    parts = (item.part for item in components if item.id == member.id and item.part)
    return any(Catalog(design).part(part).kind == "gpu" for part in parts)
