"""The base class and field types shared by everything in a design file."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

# Far beyond any real value, and small enough that sums and products stay finite.
LARGEST_NUMBER = 1e15

Number = Annotated[float, Field(strict=True, ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
NonNegative = Annotated[float, Field(strict=True, ge=0, le=LARGEST_NUMBER)]
Positive = Annotated[float, Field(strict=True, ge=1e-9, le=LARGEST_NUMBER)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Whole = Annotated[int, Field(strict=True, ge=0, le=10**15)]
Count = Annotated[int, Field(strict=True, ge=1, le=10**15)]
SmallCount = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
Flag = Annotated[bool, Field(strict=True)]
Id = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]+$")]

Kind = Literal["gpu", "switch", "cpu", "nic", "memory", "other"]
Tier = Literal["scale-up", "host", "scale-out"]
Role = Literal["compute", "storage", "management", "in-band", "out-of-band", "converged"]
NetworkName = Literal["compute", "storage", "in-band", "out-of-band"]
Severity = Literal["error", "warning", "info"]

KINDS: tuple[Kind, ...] = ("gpu", "switch", "cpu", "nic", "memory", "other")
TIERS: tuple[Tier, ...] = ("scale-up", "host", "scale-out")
NETWORKS: tuple[NetworkName, ...] = ("compute", "storage", "in-band", "out-of-band")
# The networks that each role serves. What serves two is counted and bought under the first.
ROLE_NETWORKS: dict[Role, tuple[NetworkName, ...]] = {
    "compute": ("compute",),
    "storage": ("storage",),
    "management": ("out-of-band",),
    "in-band": ("in-band",),
    "out-of-band": ("out-of-band",),
    "converged": ("storage", "in-band"),
}
ROLES: tuple[Role, ...] = tuple(ROLE_NETWORKS)
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Record(BaseModel):
    """An immutable piece of a design file that refuses keys it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        # Measuring text also refuses half of a surrogate pair, which could not be saved again.
        str_max_length=10**7,
    )

    @classmethod
    def model_rebuild(cls, **options: Any) -> bool | None:  # type: ignore[override]
        """Build the records inside first, or pydantic builds them anew at every mention."""
        if not cls.__pydantic_complete__:
            for field in cls.model_fields.values():
                if BuiltWhenUsed not in field.metadata:
                    for record in _records_in(field.annotation):
                        record.model_rebuild()
        return super().model_rebuild(**options)


class BuiltWhenUsed:
    """Marks a large field that most designs leave out: its validator waits for a value."""

    @staticmethod
    def __get_pydantic_core_schema__(annotation: Any, _: object) -> CoreSchema:
        adapter = cache(lambda: TypeAdapter(annotation, config=Record.model_config))
        return core_schema.no_info_plain_validator_function(
            lambda value: adapter().validate_python(value), metadata={"annotation": annotation}
        )

    @staticmethod
    def __get_pydantic_json_schema__(schema: CoreSchema, handler: GetJsonSchemaHandler) -> object:
        return handler(TypeAdapter(schema["metadata"]["annotation"]).core_schema)


def _records_in(annotation: object) -> Iterator[type[Record]]:
    if isinstance(annotation, type) and issubclass(annotation, Record):
        yield annotation
    for inner in get_args(annotation):
        yield from _records_in(inner)
