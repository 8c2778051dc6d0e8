"""The rule that `check --baseline` applies."""

from designer.rules.registry import declare

WORSE_THAN_BASELINE = declare(
    "worse-than-baseline",
    "error",
    "With `check --baseline`, a metric is worse than the baseline's by more than the tolerance. "
    "The finding's place is the metric's key, so a waiver can accept one metric alone.",
)
