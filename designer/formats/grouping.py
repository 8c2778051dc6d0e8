"""Finds the connected groups among named things."""

from collections.abc import Iterable, Mapping


def joined_groups(keys: Iterable[str], pairs: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Return the connected groups of `keys`, each in their order."""
    leader = {key: key for key in keys}

    def find(key: str) -> str:
        while leader[key] != key:
            leader[key] = leader[leader[key]]
            key = leader[key]
        return key

    for a, b in pairs:
        if a in leader and b in leader:
            leader[find(b)] = find(a)
    groups: dict[str, list[str]] = {}
    for key in leader:
        groups.setdefault(find(key), []).append(key)
    return list(groups.values())


def leaf_groups(served: Mapping[str, Mapping[str, float]]) -> tuple[list[list[str]], list[str]]:
    """Group the switches that serve the same hosts, as rails do; and list those that span groups.

    `served` has what each switch gives each of its hosts. Switches that give a host most are
    grouped first, and of equals the narrowest. So one that would join two groups, as a storage
    switch does, is the lesser network.
    """
    alike: dict[frozenset[str], list[str]] = {}
    for switch, given in served.items():
        if given:
            alike.setdefault(frozenset(given), []).append(switch)

    def rank(hosts: frozenset[str]) -> tuple[float, int]:
        total = sum(sum(served[switch].values()) for switch in alike[hosts])
        return -round(total / len(hosts), 6), len(hosts)

    groups: list[list[str]] = []
    spanning: list[str] = []
    group_of: dict[str, int] = {}
    for hosts in sorted(alike, key=rank):
        met = {group_of[host] for host in hosts if host in group_of}
        if len(met) > 1:
            spanning += alike[hosts]
            continue
        if not met:
            groups.append([])
        number = min(met, default=len(groups) - 1)
        groups[number] += alike[hosts]
        group_of |= dict.fromkeys(hosts, number)
    return groups, spanning
