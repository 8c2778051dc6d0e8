"""Flat designs for the bisection and latency tests, and answers worked out without the solver."""

import itertools
import random
from dataclasses import dataclass, field

import networkx as nx

from designer.fabric.expand import expand
from designer.model.design import Design

TIERS = ("scale-up", "host", "scale-out")


@dataclass
class Sketch:
    """A design in which every component and link may have figures of its own."""

    parts: dict = field(default_factory=dict)
    links: list = field(default_factory=list)

    def add(self, name, kind, through_ns=100.0, endpoint_ns=250.0, **more):
        self.parts[name] = {"kind": kind, "latency_ns": through_ns, "endpoint_ns": endpoint_ns}
        self.parts[name] |= more
        return name

    def join(self, a, b, tier, GBps, ns=100.0):
        self.links.append((a, b, tier, float(GBps), ns))

    def shuffled(self, seed=0):
        rng = random.Random(seed)
        parts = dict(rng.sample(list(self.parts.items()), len(self.parts)))
        return Sketch(parts, rng.sample(self.links, len(self.links)))

    def damaged(self, share, seed):
        cables = [i for i, link in enumerate(self.links) if link[2] == "scale-out"]
        lost = set(random.Random(seed).sample(cables, round(share * len(cables))))
        return Sketch(self.parts, [link for i, link in enumerate(self.links) if i not in lost])

    def design(self, **more):
        parts, types = {}, {}
        components = [
            {"id": name, "part": parts.setdefault(tuple(part.items()), f"p{len(parts)}")}
            for name, part in self.parts.items()
        ]
        links = [
            {"between": link[:2], "type": types.setdefault(link[2:], f"t{len(types)}")}
            for link in self.links
        ]
        link_types = {
            name: {"tier": tier, "bandwidth_GBps": GBps, "latency_ns": ns}
            for (tier, GBps, ns), name in types.items()
        }
        parts = {name: dict(part, ports={}) for part, name in parts.items()}
        data = {"parts": parts, "link_types": link_types, "components": components, "links": links}
        return Design.model_validate(data | more)

    def fabric(self, steps=100):
        return expand(self.design(effort={"bisection_steps": steps}))

    @property
    def gpus(self):
        return [name for name, part in self.parts.items() if part["kind"] == "gpu"]

    def carries(self, name):
        part = self.parts[name]
        joins = part.get("forwards", True) and part.get("role", "compute") == "compute"
        return joins or part["kind"] == "gpu"

    def links_up_to(self, tier):
        return [
            link
            for link in self.links
            if TIERS.index(link[2]) <= tier and self.carries(link[0]) and self.carries(link[1])
        ]

    def gpu_sets(self, tier):
        """The GPUs that links up to a tier join; tier -1 gives each GPU alone."""
        graph = nx.Graph([link[:2] for link in self.links_up_to(tier)])
        graph.add_nodes_from(self.gpus)
        sets = (joined & set(self.gpus) for joined in nx.connected_components(graph))
        return [gpus for gpus in sets if gpus]


def random_sketch(seed, gpus=None, others=None):
    """Any parts, joined anyhow by links of all three tiers with awkward figures."""
    rng, sketch = random.Random(seed), Sketch()
    for index in range(gpus or rng.randint(2, 8)):
        sketch.add(f"g{index}", "gpu", rng.uniform(0, 900), rng.uniform(0, 300))
    for index in range(rng.randint(0, 9) if others is None else others):
        idle = rng.choice([{}] * 10 + [{"role": "storage"}, {"forwards": False}])
        sketch.add(f"x{index}", rng.choice(["switch", "cpu", "nic"]), rng.uniform(0, 300), **idle)
    names, weights = list(sketch.parts), [rng.random() ** 2 for _ in TIERS]
    for _ in range(rng.randint(len(names), 3 * len(names))):
        GBps = rng.choice([rng.uniform(1, 100), 50, 10 ** rng.uniform(-4, 7)])
        ns = rng.choice([0.0, 100.0, rng.uniform(0, 500)])
        sketch.join(*rng.sample(names, 2), rng.choices(TIERS, weights)[0], GBps, ns)
    return sketch


def direct(graph, GBps=lambda a, b: 25):
    """GPUs joined to each other as the nodes of a networkx graph are."""
    sketch = Sketch()
    names = {node: sketch.add(f"g{index}", "gpu") for index, node in enumerate(graph)}
    for a, b in graph.edges():
        sketch.join(names[a], names[b], "scale-up", GBps(a, b))
    return sketch


def fat_tree(nodes, per_leaf, spines, rails=8, leaves_per_pod=None, cores=0, cables=1):
    """One-GPU servers with a 50 GB/s port for each rail; `cores` is for each spine of a pod."""
    sketch = Sketch()
    for node in range(nodes):
        sketch.add(f"n{node}", "gpu")
        for rail in range(rails):
            leaf = sketch.add(f"leaf{node // per_leaf}.{rail}", "switch")
            sketch.join(f"n{node}", leaf, "scale-out", 50)
    rows = -(-nodes // per_leaf)
    for row, rail, spine in itertools.product(range(rows), range(rails), range(spines)):
        pod = (row * rails + rail) // leaves_per_pod if leaves_per_pod else 0
        sketch.add(f"spine{pod}.{spine}", "switch")
        for _ in range(cables):
            sketch.join(f"leaf{row}.{rail}", f"spine{pod}.{spine}", "scale-out", 50)
    for name in [name for name in sketch.parts if name.startswith("spine")]:
        for core in range(cores):
            top = sketch.add(f"core{name.split('.')[1]}.{core}", "switch")
            sketch.join(name, top, "scale-out", 50)
    return sketch


def random_cluster(seed, pods=4, racks=4, servers=4):
    """Pods of racks of like servers on two rails, with some unequal cables, faults and oddities."""
    rng, sketch = random.Random(seed), Sketch()
    uneven = [rng.random() < 0.4 for _ in range(3)]
    relay_ns, forwards = rng.choice([1.0, 100.0, 2000.0]), rng.random() < 0.8
    pcie_GBps, has_planes = rng.choice([30, 64]), rng.random() < 0.3

    def cable(a, b, level, ns):
        sketch.join(a, b, "scale-out", 50, ns + uneven[level] * rng.choice([0, 1]))

    for pod, rail in itertools.product(range(pods), range(2)):
        spine, pod_ns = sketch.add(f"spine{pod}.{rail}", "switch"), rng.choice([10, 900])
        for core in [rail] if has_planes else range(2):
            cable(spine, sketch.add(f"core{core}", "switch"), 2, 100 + uneven[2] * pod_ns)
    for pod, rack in itertools.product(range(pods), range(racks)):
        rack_ns = 100 + uneven[1] * rng.choice([10, 20, 900])
        leaves = [sketch.add(f"leaf{pod}.{rack}.{rail}", "switch") for rail in range(2)]
        for rail, spine in itertools.product(range(2), range(2)):
            if rail == spine or not has_planes:
                cable(leaves[rail], f"spine{pod}.{spine}", 1, rack_ns)
        for server in range(servers):
            name, ns = f"n{pod}.{rack}.{server}", 20 + uneven[0] * rng.choice([0, 10, 20, 500])
            cpu = sketch.add(f"{name}.cpu", "cpu", relay_ns)
            for rail in range(2):
                gpu = sketch.add(f"{name}.g{rail}", "gpu", relay_ns, forwards=forwards)
                nic = sketch.add(f"{name}.nic{rail}", "nic", 1.0)
                sketch.join(gpu, cpu, "host", 64, 1.0)
                sketch.join(nic, cpu, "host", pcie_GBps, 1.0)
                cable(nic, leaves[rail], 0, ns)
    for _ in range(seed % 4):
        link = sketch.links.pop(rng.randrange(len(sketch.links)))
        if rng.random() < 0.5:
            sketch.join(*link[:3], link[3] / 4, link[4] + 700)
        if rng.random() < 0.5:
            ends = [name for name, part in sketch.parts.items() if part["kind"] != "cpu"]
            sketch.join(*rng.sample(ends, 2), "scale-out", 50, 1.0)
    return sketch


def least_cut(sketch, tier, side, rest):
    """The least capacity between two sets of GPUs, in whole numbers so that nothing is rounded."""
    graph, scale = nx.Graph(), 2**80
    graph.add_edges_from([*(("+", gpu) for gpu in side), *(("-", gpu) for gpu in rest)])
    links = sketch.links_up_to(tier)
    nics = {name for name, part in sketch.parts.items() if part["kind"] == "nic"}
    on_host = [link for link in links if link[2] != "scale-out"]
    for a, b, own_tier, GBps, _ in links:
        if own_tier == "scale-out":
            # All that passes a NIC's port passes its host links too.
            hosts = (sum(link[3] for link in on_host if end in link[:2]) for end in nics & {a, b})
            GBps = min([GBps, *hosts])
        before = graph.get_edge_data(a, b, {"capacity": 0})["capacity"]
        graph.add_edge(a, b, capacity=before + int(GBps * scale))
    return nx.maximum_flow_value(graph, "+", "-") / scale


def brute_force_bisection(sketch, tier):
    """The cut of the piece with the least cut per GPU, or None where the tier is absent."""
    found = []
    for piece in [set(sketch.gpus)] if tier == 2 else sketch.gpu_sets(tier):
        units = [unit for unit in sketch.gpu_sets(tier - 1) if unit <= piece]
        sides = [
            set().union(*chosen)
            for count in range(1, len(units))
            for chosen in itertools.combinations(units, count)
        ]
        if sides:
            half = max(len(side) for side in sides if 2 * len(side) <= len(piece))
            cut = min(least_cut(sketch, tier, s, piece - s) for s in sides if len(s) == half)
            found.append((cut / half, cut))
    return min(found)[1] if found else None


def brute_force_latencies(sketch):
    """The tier and latency of each ordered pair of GPUs, by networkx; infinite with no path."""
    found, parts = {}, sketch.parts
    for tier in range(3):
        # A state is a component, and whether it was reached over the network.
        graph = nx.MultiDiGraph()
        for *ends, link_tier, _, ns in sketch.links_up_to(tier):
            network = link_tier == "scale-out"
            for a, b in (ends, ends[::-1]):
                graph.add_edge((a, "start"), (b, network), ns=ns)
                for came in (False, True) if parts[a].get("forwards", True) else ():
                    if not (came and network and parts[a]["kind"] == "nic"):
                        graph.add_edge((a, came), (b, network), ns=ns + parts[a]["latency_ns"])
        for piece in [set(sketch.gpus)] if tier == 2 else sketch.gpu_sets(tier):
            for a in piece:
                graph.add_node((a, "start"))
                reach = nx.single_source_dijkstra_path_length(graph, (a, "start"), weight="ns")
                for b in piece - {a}:
                    ns = min(reach.get((b, came), float("inf")) for came in (False, True))
                    ends_ns = parts[a]["endpoint_ns"] + parts[b]["endpoint_ns"]
                    found.setdefault((a, b), (TIERS[tier], ns + ends_ns))
    return found
