"""Settings that change the route that GPU traffic takes."""

from typing import Literal

from pydantic import Field

from designer.model.base import Flag, Record, SmallCount


class Traffic(Record):
    """Host and network settings that NCCL obeys."""

    peer_dma: Flag = Field(True, description="Off: PCIe traffic between GPUs is staged in a CPU.")
    gpudirect_rdma: Flag = Field(True, description="Off: network traffic is staged in a CPU.")
    through_root_complex: Flag = Field(
        False, description="ACS or an IOMMU turns all PCIe traffic round at the CPU."
    )
    pxn: Flag = Field(True, description="A GPU may send by the NIC of a scale-up neighbour.")
    routing: Literal["adaptive", "ecmp"] = Field(
        "adaptive", description="Spread over all shortest paths, or hash each flow to one."
    )
    queue_pairs: SmallCount = Field(1, description="Flows per connection, for ECMP to hash.")
    sharp: Flag = Field(False, description="NCCL may choose to reduce in the network.")
