"""How a served model's weights are stored: at the job's precision, or as in its checkpoint."""

from dataclasses import dataclass, replace

from designer.model.parts import Precision
from designer.model.workload import Inference, WeightKind
from designer.solver.workloads.choices import Choices, require
from designer.solver.workloads.device import GpuRoofline
from designer.solver.workloads.transformer import VALUE_BYTES, Transformer

_WHOLE_BITS = 16


@dataclass(frozen=True)
class Weights:
    """The bytes of one weight, with its scales, and the precisions that go with them."""

    common_bytes: float
    expert_bytes: float
    precision: Precision
    kv_precision: Precision
    whole_share: float = 0
    """Of a token's products: those left at 16 bits in a quantised checkpoint."""

    @property
    def is_fp8(self) -> bool:
        return self.precision == "fp8" and self.common_bytes == self.expert_bytes == 1

    def slow(self, device: GpuRoofline) -> GpuRoofline:
        """Return a device whose rate is the mean over quantised and whole products."""
        slowdown = 1 + self.whole_share * (device.flops / device.wide_flops - 1)
        return replace(device, flops=device.flops / slowdown)


def weights_of(job: Inference, model: Transformer, choices: Choices) -> Weights:
    """Return how the weights are stored. A stated precision wins over the checkpoint's."""
    stored = job.quantization
    if job.precision or not stored:
        precision: Precision = job.precision or "bf16"
        if stored:
            choices.notes.append(f"Precision {precision} replaces the {stored.method} weights.")
        size = VALUE_BYTES[precision]
        return Weights(size, size, precision, "fp8" if precision == "fp4" else precision)
    cause = f'the size of weights quantised by "{stored.method}" is not known.'
    fix = 'Set "precision", or give "quantization" its "bits" for each kind of weight.'
    require(bool(stored.bits), "quantization", cause, fix)
    common = [(sublayer.kind, sublayer.parameters) for sublayer in model.sublayers()]
    active: list[tuple[WeightKind, float]] = [*common, ("experts", model.visited_parameters)]
    bits = {kind: stored.bits.get(kind, _WHOLE_BITS) for kind, size in active if size}
    listed = ", ".join(f"{kind} {size:.3g}" for kind, size in bits.items())
    choices.notes.append(f"The {stored.method} weights take these bits each: {listed}.")
    common_bits = sum(bits[kind] * size for kind, size in common if size)
    common_bytes = common_bits / 8 / model.common_parameters()
    whole = sum(size for kind, size in active if size and bits[kind] >= _WHOLE_BITS)
    return Weights(
        common_bytes=common_bytes,
        expert_bytes=bits["experts"] / 8 if "experts" in bits else common_bytes,
        precision=stored.precision,
        kv_precision=stored.kv_precision,
        whole_share=whole / sum(size for _, size in active),
    )
