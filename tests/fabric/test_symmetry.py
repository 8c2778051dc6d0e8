import networkx as nx
import numpy as np

from designer.fabric.symmetry import equivalence_classes
from designer.graph.subgraphs import Subgraphs
from tests.solver.graphs import direct, fat_tree


def test_a_healthy_tree_has_one_class_for_each_layer():
    classes = equivalence_classes(fat_tree(16, 4, 3, rails=2).shuffled().fabric())
    assert sorted(np.bincount(classes.component)) == [3, 8, 16]
    assert sorted(np.bincount(classes.link)) == [24, 32]


def test_classes_are_the_orbits_of_a_tree():
    tree = nx.random_labeled_tree(14, seed=3)
    classes = equivalence_classes(direct(tree).fabric()).component
    orbits = {node: set() for node in tree}
    for mapping in nx.isomorphism.GraphMatcher(tree, tree).isomorphisms_iter():
        for node, image in mapping.items():
            orbits[node].add(image)
    nodes = np.array(list(tree))
    assert [set(nodes[classes == own]) for own in classes] == list(orbits.values())


def test_further_values_split_classes():
    fabric = direct(nx.cycle_graph(6)).fabric()
    assert equivalence_classes(fabric).link.max() == 0
    assert equivalence_classes(fabric, link_values=[np.arange(6) == 0]).link.max() == 3


def test_a_piece_with_one_slower_link_is_no_copy():
    rings = nx.disjoint_union_all([nx.cycle_graph(4)] * 3)
    fabric = direct(rings, lambda a, b: 24 if (a, b) == (4, 5) else 25).fabric()
    links = fabric.links
    pieces = Subgraphs.of(
        fabric.tiers.domain, links.a, links.b, links.carries, (), (links.capacity_GBps,)
    )
    assert pieces.original.tolist() == [0, 1, 0]
    assert pieces.counterparts.tolist() == [*range(8), *range(4)]
    assert [len(piece.edges) for piece in pieces.originals()] == [4, 4]
