"""The import options: one for each thing that a file may leave unsaid."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field, ValidationError

from designer.formats.description import Technology
from designer.model.base import Record, Role
from designer.model.errors import InputError, suggest


class ImportOptions(Record):
    """What to take where the files are silent. Whatever is left as None is inferred."""

    gpu: str | None = Field(None, description="The GPUs' catalog part.")
    cpu: str | None = Field(None, description="The CPUs' catalog part.")
    nic: str | None = Field(None, description="The compute NICs' catalog part.")
    switch: str | None = Field(None, description="The compute network's catalog switch.")
    pcie_switch: str | None = Field(None, description="The PCIe switches' catalog part.")
    node: str | None = Field(None, description="A template or design file for every GPU host.")
    gpus_per_host: int | None = Field(
        None, ge=1, le=64, description="GPUs in a host that no file describes."
    )
    scale_up: Literal["switched", "mesh", "none"] | None = Field(
        None, description="How a host's GPUs are joined, where the file leaves it open."
    )
    gpu_switches: int | None = Field(
        None, ge=1, le=72, description="The NVSwitch chips that the file does not show."
    )
    sockets: int | None = Field(None, ge=1, le=16, description="CPUs that the NUMA nodes lie in.")
    pcie_generation: int | None = Field(
        None, ge=1, le=7, description="For PCIe links of no stated speed."
    )
    network: Technology | None = Field(None, description="The technology, where none is stated.")
    link_gbps: float | None = Field(
        None, ge=0.001, le=1e5, description="Gb/s of network links of no stated rate."
    )
    rate_unit: Literal["mbps", "gbps"] | None = Field(
        None, description="The unit of rates that are bare numbers."
    )
    medium: str | None = Field(None, description="The catalog medium of cables that name none.")
    oversubscription: float | None = Field(
        None, ge=1, le=1000, description="Of a leaf's uplinks in a Slurm tree."
    )
    slurm_blocks: Literal["nvlink", "leaf"] | None = Field(
        None, description="What the hosts of a Slurm block share."
    )
    slurm_topology: str | None = Field(None, description="Which one of a topology.yaml to read.")
    hosts: str | None = Field(None, description="Names that are hosts, such as gpu*,dgx*.")
    switches: str | None = Field(None, description="Names that are switches.")
    compute: str | None = Field(None, description="Switches, hosts and NICs for GPU traffic.")
    storage: str | None = Field(None, description="Switches, hosts and NICs for storage.")
    management: str | None = Field(None, description="Switches, hosts and NICs for management.")
    adapters: str | None = Field(
        None,
        description="Which NIC each of the network's adapters is, as in eth1=mlx5_3,eth2=mlx5_0.",
    )
    gpus: str | None = Field(None, description="Bus ids of unidentified devices that are GPUs.")
    nics: str | None = Field(None, description="Bus ids of unidentified devices that are NICs.")

    def adapter_pairs(self) -> dict[str, str]:
        """Return the NIC that the user gave to each adapter, both in lower case."""
        pairs = [pair.lower().split("=") for pair in (self.adapters or "").split(",") if pair]
        if any(len(pair) != 2 for pair in pairs):
            fix = "Write ADAPTER=NIC pairs, as in eth1=mlx5_3,eth2=mlx5_0."
            raise InputError(f'"{self.adapters}" will not do.', fix, "adapters")
        return {adapter.strip(): nic.strip() for adapter, nic in pairs}

    def role_of(self, *names: str) -> Role | None:
        """Return the role that the user gave to any of these names."""
        if not (self.compute or self.storage or self.management):
            return None
        roles: dict[Role, str | None] = {
            "compute": self.compute,
            "storage": self.storage,
            "management": self.management,
        }
        return next((role for role, patterns in roles.items() if matches(patterns, *names)), None)


def matches(patterns: str | None, *names: str) -> bool:
    """Say whether a name fits one of some comma-separated patterns with * and ?, in any case."""
    return patterns is not None and any(
        name.lower() == pattern or fnmatchcase(name.lower(), pattern)
        for pattern in map(str.strip, patterns.lower().split(","))
        for name in names
    )


def parse_options(settings: Mapping[str, object]) -> ImportOptions:
    """Make options of keys and values as typed; an empty value or `auto` is inferred."""
    values = {
        key.strip().lower().replace("-", "_"): value
        for key, value in settings.items()
        if value not in (None, "", "auto")
    }
    for key in values.keys() - ImportOptions.model_fields.keys():
        fix = suggest(key, ImportOptions.model_fields)
        raise InputError(f'there is no import option "{key}".', fix)
    try:
        return ImportOptions.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        raise InputError(f'"{values[key]}" will not do.', f"{fault['msg']}.", key) from None
