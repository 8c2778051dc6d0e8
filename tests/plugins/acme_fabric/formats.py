import re

from designer.plugins import End, Exported, Network, NetworkCable, Node, Reader, Writer


def read_cables(text):
    """Read a line "# acme cables", then a line "HOST SWITCH GBPS" for each cable."""
    network = Network()
    for number, line in enumerate(text.splitlines()[1:], start=2):
        host, switch, Gbps = line.split()
        network.nodes |= {host: Node(host, "host"), switch: Node(switch, "switch")}
        network.cables.append(NetworkCable(End(host), End(switch), f"line {number}", float(Gbps)))
    return network


def write_gpus(fabric):
    return Exported("\n".join(fabric.component_ids(fabric.gpus)), losses=("Links are left out.",))


CABLES = Reader("Acme cable list", re.compile("^# acme cables"), read_cables)
GPUS = Writer("acme-gpus", "Acme GPU list", ".txt", write_gpus)
