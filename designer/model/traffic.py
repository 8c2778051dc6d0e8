"""Settings that change the route that GPU traffic takes."""

from typing import Literal

from designer.model.base import Flag, Record


class Traffic(Record):
    """Host and network settings that the collective library obeys."""

    peer_dma: Flag = True
    gpudirect_rdma: Flag = True
    through_root_complex: Flag = False
    pxn: Flag = True
    routing: Literal["adaptive", "ecmp"] = "adaptive"
