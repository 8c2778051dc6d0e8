"""Refuses a design that opens, but that would take minutes and many gigabytes to solve."""

from math import comb, prod

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.arithmetic import ceil_div
from designer.model.block_index import ComponentRange
from designer.model.catalog import Catalog
from designer.model.design import Design, Scope, scope_path
from designer.model.errors import InputError, place_text
from designer.model.structure import MAX_GPUS, Shapes, check_structure, selections

MAX_MESH_GPUS = 2_048
# A report or a ranking of failures solves the design many times.
MAX_STUDIED_MESH_GPUS = 512
# Of parts of any kind that one rule joins each to each. No real part has ports for so many.
MAX_SOLVED_PAIRS = 2_100_000
MAX_LISTED_PAIRS = 5_000_000


def expand_to_solve(design: Design) -> Fabric:
    """Expand a design, unless it is too heavy to solve: then the expansion is slow too."""
    return expand(design, vet=_vet_to_solve)


def expand_to_list(design: Design) -> Fabric:
    """Expand a design for work that only walks its parts and links, such as the bill."""
    return expand(design, vet=_vet_to_list)


def _vet_to_solve(design: Design, shapes: Shapes) -> None:
    check_meshes(design, shapes=shapes)


def _vet_to_list(design: Design, shapes: Shapes) -> None:
    check_meshes(design, MAX_GPUS, "a listing", MAX_LISTED_PAIRS, shapes)


def check_meshes(
    design: Design,
    max_gpus: int = MAX_MESH_GPUS,
    work: str = "a solve",
    max_pairs: int = MAX_SOLVED_PAIRS,
    shapes: Shapes | None = None,
) -> None:
    """Refuse too large a full mesh or each-to-each rule, without expanding it."""
    dense = [
        (scope, index, rule)
        for scope, block in design.scopes()
        for index, rule in enumerate(block.wiring)
        if rule.pattern in ("mesh", "each-to-each")
    ]
    if shapes is None:
        # Written links take the longest to check, and do not bear on a rule's size.
        shapes = check_structure(design.model_copy(update={"links": ()})) if dense else {}
    for scope, index, rule in dense:
        ends = [selections(shapes[scope], end) for end in (rule.sources, rule.targets) if end]
        sizes = [ceil_div(sum(m.size for m in end), rule.groups) for end in ends]
        pairs = comb(sizes[0], 2) if rule.pattern == "mesh" else prod(sizes)
        if pairs <= max_gpus:
            continue
        fewest = min(sum(m.size for m in end if _is_gpu(design, scope, m)) for end in ends)
        gpus = ceil_div(fewest, rule.groups)
        for count, limit, what in (
            (gpus, max_gpus, f"is a mesh of {gpus:,} GPUs")
            if rule.pattern == "mesh"
            # The GPUs of one side reach each other through the other side's, which is slower work.
            else (gpus, max_gpus // 4, f"has {gpus:,} GPUs on each side"),
            (pairs, max_pairs, f"joins {pairs:,} pairs of parts"),
        ):
            if count > limit:
                raise InputError(
                    f"this {what}, past the limit of {limit:,} for {work}.",
                    'Join them through switches, or set "groups" to wire fewer pairs.',
                    place_text((*scope_path(scope), "wiring", index)),
                )


def _is_gpu(design: Design, scope: Scope, selection: ComponentRange) -> bool:
    *outer, (member, _) = selection.steps
    holder = outer[-1][0].inner if outer else None
    components = design.block(holder.scope if holder else scope).components
    parts = (item.part for item in components if item.id == member.id and item.part)
    return any(Catalog(design).part(part).kind == "gpu" for part in parts)
