"""Groups leaf switches by the hosts that they serve."""

from collections.abc import Mapping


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
