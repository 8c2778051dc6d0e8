from designer.plugins import Analysis


def estimate_co2_kg_per_hour(fabric, power):
    return 0.4 * power.wall_w / 1000


CARBON = Analysis("carbon", estimate_co2_kg_per_hour, inputs=(), uses=("power",))
