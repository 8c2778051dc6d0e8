"""Optics for runs that nothing in the catalog reaches. A design that needs one defines it."""

from designer.model.parts import Medium

MAX_CATALOG_REACH_M = 2000
_PORT_GBPS = (100, 200, 400, 800, 1600)


def _optics(
    name: str,
    source: str,
    reach_m: float,
    latency_ns: float,
    power_w: tuple[float, ...],
    price_usd: tuple[float, ...],
) -> Medium:
    estimated = {
        "latency_ns": latency_ns,
        "power_w_by_port_Gbps": tuple(zip(_PORT_GBPS, power_w, strict=True)),
        "price_usd_by_port_Gbps": tuple(zip(_PORT_GBPS, price_usd, strict=True)),
        "failure_rate_fit": 1000,
        "air_resistance_K_per_W": 0.9,
    }
    stated = {"name": name, "source": source, "form": "modules", "optical": True}
    limits = {"reach_m": reach_m, "ns_per_m": 5, "max_temperature_c": 70}
    return Medium.model_validate(stated | limits | estimated | {"estimates": tuple(estimated)})


_MEDIA = {
    "lr": _optics(
        "Single-mode optics, 10 km (LR)",
        "Power and price scaled from FR optics",
        reach_m=10_000,
        latency_ns=150,
        power_w=(4.5, 7, 12, 18, 32),
        price_usd=(900, 1400, 2200, 3600, 7200),
    ),
    "zr": _optics(
        "Coherent optics (ZR, ZR+)",
        "Typical 400ZR and 800ZR+ modules, on a line that is amplified beyond 40 km",
        reach_m=1_000_000,
        latency_ns=8000,
        power_w=(6, 12, 20, 30, 60),
        price_usd=(4000, 6000, 9000, 16_000, 32_000),
    ),
}


def long_haul_medium(length_m: float) -> tuple[str, Medium] | None:
    """Return the id and specs of the cheapest optics for a run, if the catalog has none."""
    if length_m <= MAX_CATALOG_REACH_M:
        return None
    return next(item for item in _MEDIA.items() if length_m <= (item[1].reach_m or 0))
