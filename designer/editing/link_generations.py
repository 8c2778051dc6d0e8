"""Moves links to the generation that their ends share, after parts have been swapped."""

import numpy as np

from designer.editing.level import EditScope
from designer.editing.link_choice import LinkChooser
from designer.editing.links import with_links_set, with_types_declared
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.model.design import Design


def retype_links(before: Fabric, after: EditScope) -> Design:
    """Return the swapped design with its links retyped. One that fits no type stays as drawn."""
    fabric, links = after.fabric, after.fabric.links
    was = np.array(before.part_ids, object)[before.components.part]
    swapped = was != np.array(fabric.part_ids, object)[fabric.components.part]
    rows = np.flatnonzero(swapped[links.a] | swapped[links.b])
    columns = [
        side.components.part[end[rows]] for side in (before, fabric) for end in (links.a, links.b)
    ]
    kinds, inverse = np.unique(np.stack([links.spec[rows], *columns]), axis=1, return_inverse=True)
    choosers = LinkChooser(EditScope(before)), LinkChooser(after)
    wanted = np.full(len(links.a), "", object)
    for kind in range(kinds.shape[1]):
        alike = rows[inverse == kind]
        wanted[alike] = _better_type(fabric, *choosers, int(alike[0]))
    declared = fabric.netlist.links.declared[links.row]
    whole: dict[int, str] = {}
    singly: dict[int, dict[str, str]] = {}
    for spec in np.unique(declared[wanted != ""]).tolist():
        made = np.flatnonzero(declared == spec)
        if len(set(wanted[made])) == 1 and (links.spec[made] == spec).all():
            whole[spec] = wanted[made[0]]
            continue
        # The instance in view speaks for its siblings.
        in_view = [
            k for k in made.tolist() if after.holds(f"{fabric.instance_id(links.owner[k])}/")
        ]
        singly |= {
            link: {"type": wanted[link]} for link in in_view or made.tolist() if wanted[link]
        }
    after = after.after(with_types_declared(fabric, whole))
    ids = {
        after.fabric.link_ids.bundle_id(int(links.row[link])): keys for link, keys in singly.items()
    }
    return with_links_set(after, ids) if ids else after.design


def _better_type(fabric: Fabric, old: LinkChooser, new: LinkChooser, link: int) -> str:
    links, drawn = fabric.links, fabric.link_spec(link).type
    ends, drawn_type = (int(links.a[link]), int(links.b[link])), fabric.catalog.link_type(drawn)
    fits = NONE not in (links.pool_a[link], links.pool_b[link])
    fitting = [
        type_id
        for type_id, other in new.types(*ends).items()
        if other.tier == drawn_type.tier and (not fits or other.family == drawn_type.family)
    ]
    # A link that was drawn slower than its ends allowed was drawn so on purpose.
    moves = fitting and drawn not in fitting and (not fits or drawn in old.types(*ends))
    return fitting[0] if moves else ""
