"""The collective library's constants, as a part or a link type carries them.

A constant that is left out comes from the built-in entry whose figures are nearest.
"""

from typing import Annotated

from pydantic import Field

from designer.model.base import Flag, Id, NonNegative, Positive, Record

# Never above 1, which is what keeps every projection above its floor.
Efficiency = Annotated[float, Field(strict=True, ge=1e-3, le=1)]


class _Tuning(Record):
    generation: Id | None = Field(None, description="Entries of one generation are fitted as one.")
    measured: Flag | None = Field(None, description="The constants were fitted to real runs.")


class PartTuning(_Tuning):
    """How the collective library behaves on one generation of GPU, or through one CPU."""

    launch_us: NonNegative | None = Field(None, description="To start and end one collective.")
    step_us: NonNegative | None = Field(None, description="A GPU-to-GPU step, without the wire.")
    ramp_us: NonNegative | None = Field(
        None, description="The transfer time at which a ring on 450 GB/s gets half its rate."
    )
    link_efficiency: Efficiency | None = Field(
        None, description="The share of its scale-up links' rate that a ring gets."
    )
    own_copy_loss: NonNegative | None = Field(
        None, description="How much an all-to-all is slowed by the part that stays in the GPU."
    )
    ll_GBps: Positive | None = Field(None, description="The most that it sends with LL.")
    tree_GBps: Positive | None = Field(
        None, description="The most that it sends to the network in a tree."
    )
    nvls_us: NonNegative | None = Field(None, description="To reduce in a switch, for 8 GPUs.")
    nvls_ramp_us: NonNegative | None = Field(None, description="As ramp_us, for NVLS.")
    nvls_efficiency: Efficiency | None = Field(
        None, description="What NVLS gets, as a share of what a ring gets."
    )
    nvls_tree_efficiency: Efficiency | None = Field(
        None, description="What NVLS tree gets in a node, as a share of what NVLS gets."
    )
    ll128: Flag | None = Field(None, description="False if its library does not use LL128 on it.")
    direct_schedules: Flag | None = Field(
        None, description="Its library has direct schedules for a full mesh."
    )
    root_complex_efficiency: Efficiency | None = Field(
        None, description="A CPU: the share of a PCIe link's rate that traffic through it gets."
    )


class LinkTuning(_Tuning):
    """How much of a link's nominal rate collectives get, and at what software delay."""

    efficiency: Efficiency | None = Field(
        None, description="The usable share of its rate. For scale-up, else the GPU's figure."
    )
    step_us: NonNegative | None = Field(
        None, description="A small message across the network, without the wire."
    )
    long_step_us: NonNegative | None = Field(
        None, description="What a step takes more once messages are too long to send eagerly."
    )
    older_host_factor: Positive | None = Field(
        None, description="How much longer a step takes with NICs from before PCIe 5."
    )
    message_us: NonNegative | None = Field(
        None, description="What each peer across the network adds to an all-to-all."
    )
