from designer.plugins import Metric, Reading, measured_in

CARBON = Metric(
    "co2_kg_per_hour",
    "Carbon",
    measured_in("kg/h"),
    analysis="carbon",
    read=lambda kg_per_hour: Reading(kg_per_hour, estimated=True),
)
