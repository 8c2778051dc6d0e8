"""The base class and field types shared by everything in a design file."""

from collections.abc import Iterator
from functools import cached_property
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler, GetPydanticSchema, TypeAdapter
from pydantic_core import CoreSchema, core_schema

# Far beyond any real value, and small enough that sums and products stay finite.
LARGEST_NUMBER = 1e15


def _checked_by(schema: CoreSchema) -> GetPydanticSchema:
    """Give a type its finished schema. pydantic would work out a `Field`'s at each of its uses."""
    return GetPydanticSchema(lambda *_: dict(schema))


def _floats(least: float, most: float = LARGEST_NUMBER) -> GetPydanticSchema:
    return _checked_by(core_schema.float_schema(strict=True, ge=least, le=most))


def _ints(least: int, most: int = 10**15) -> GetPydanticSchema:
    return _checked_by(core_schema.int_schema(strict=True, ge=least, le=most))


_NAME = core_schema.str_schema(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]+$")

Number = Annotated[float, _floats(-LARGEST_NUMBER)]
NonNegative = Annotated[float, _floats(0)]
Positive = Annotated[float, _floats(1e-9)]
Fraction = Annotated[float, _floats(0, 1)]
Whole = Annotated[int, _ints(0)]
Count = Annotated[int, _ints(1)]
SmallCount = Annotated[int, _ints(1, 1_000_000)]
Flag = Annotated[bool, _checked_by(core_schema.bool_schema(strict=True))]
Id = Annotated[str, _checked_by(_NAME)]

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
    def model_rebuild(cls, **options: Any) -> bool | None:
        """Build the records inside first, or pydantic builds them anew at every mention."""
        if not cls.__pydantic_complete__:
            for field in cls.model_fields.values():
                for record in _records_in(field.annotation):
                    record.model_rebuild()
        return super().model_rebuild(**options)


class BuiltWhenUsed:
    """Marks a large field that most designs leave out. Its type is imported for the first value."""

    def __init__(self, name: str) -> None:
        """Take the type's name, as MODULE:NAME."""
        self.name = name

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(resolve_name(self.name), config=Record.model_config)

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: self._adapter.validate_python(value)
        )

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> object:
        return handler(self._adapter.core_schema)


def annotation_of(model: type[BaseModel], key: str) -> Any:
    """Return the type of a record's field."""
    field = model.model_fields[key]
    named = (resolve_name(own.name) for own in field.metadata if isinstance(own, BuiltWhenUsed))
    return next(named, field.annotation)


def _records_in(annotation: object) -> Iterator[type[Record]]:
    if isinstance(annotation, type) and issubclass(annotation, Record):
        yield annotation
    for inner in get_args(annotation):
        yield from _records_in(inner)
