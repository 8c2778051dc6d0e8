"""The edits that people make to a large design, drawn at random."""

import random

import numpy as np

from designer.fabric.expand import expand
from designer.fabric.tiers import SCALE_OUT
from designer.model.base import ROLES
from designer.model.edits import Drop, Edit, Extend, Put, apply_edit
from designer.model.wiring import Patch

SETTINGS = {
    ("site", "inlet_air_c"): (20, 38),
    ("site", "cable_slack_m"): (0.5, 4),
    ("traffic", "routing"): ("adaptive", "ecmp"),
    ("traffic", "pxn"): (True, False),
}


def random_patch(fabric, rng):
    links = fabric.links
    in_network = np.flatnonzero(links.tier == SCALE_OUT).tolist()
    link = rng.choice(in_network if in_network and rng.random() < 0.6 else range(len(links.a)))
    cable = rng.choice([fabric.link_id(link), rng.choice(fabric.cable_ids(link))])
    part = int(rng.choice([links.a[link], links.b[link]]))
    name, instance = fabric.component_id(part), fabric.instance_id(fabric.components.instance[part])
    state = {rng.choice(["fail", "fail", "remove", "spare"]): True}
    change = rng.choice([{"lanes": 1}, {"length_m": rng.choice([1, 70])}, {"count": 3}])
    choices = [
        *[{"target": cable, **state}] * 4,
        *[{"target": cable, "set": change}] * 2,
        {"target": name, **state},
        {"target": name, "set": {"forwards": not fabric.components.forwards[part]}},
    ]
    kind = fabric.part_of(part).kind
    swaps = [
        own for own, spec in zip(fabric.part_ids, fabric.parts, strict=True) if spec.kind == kind
    ]
    swap = rng.choice([{"part": rng.choice(swaps)}, {"role": rng.choice(ROLES)}])
    choices.append({"target": name, "set": swap})
    if instance:
        added, inside = f"added{rng.getrandbits(32)}", name.removeprefix(f"{instance}/")
        addition = {
            "add_components": [{"id": added, "part": fabric.component_spec(part).part}],
            "add_links": [{"between": [added, inside], "type": fabric.link_spec(link).type}],
        }
        choices += [{"target": instance, **state}, {"target": instance, **addition}]
    return Patch.model_validate(rng.choice(choices))


def random_step(design, rng):
    fabric, draw = expand(design), rng.random()
    if design.patches and (draw < 0.25 or len(fabric.gpus) < 2 or len(fabric.links.a) == 0):
        return Drop(("patches", rng.randrange(len(design.patches))))
    if draw < 0.35:
        path = rng.choice(list(SETTINGS))
        return Put(path, rng.choice(SETTINGS[path]))
    if draw < 0.42:
        rules = [spec for spec in fabric.netlist.specs.link_origins if "patches" not in spec.keys]
        key, value = rng.choice([("count", rng.randint(1, 3)), ("length_m", rng.randint(1, 9))])
        return Put((*rng.choice(rules).path, key), value)
    return Extend(("patches",), (random_patch(fabric, rng),))


def random_walk(design, seed, steps):
    """Yield a design, and then what each of some random edits makes of the one before."""
    rng = random.Random(seed)
    yield design
    for _ in range(steps):
        design = apply_edit(design, Edit("Change", (random_step(design, rng),)))
        yield design
