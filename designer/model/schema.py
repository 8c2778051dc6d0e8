"""The JSON Schema of a design file, for editors and other tools."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from designer.model.design import Design


class _WithoutTitles(GenerateJsonSchema):
    """A title made from a key's name says nothing that the key does not."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def design_schema() -> dict[str, Any]:
    """Return the schema. It checks keys, types and ranges, but not that names resolve."""
    schema = Design.model_json_schema(schema_generator=_WithoutTitles)
    schema["properties"]["$schema"] = {"type": "string", "description": "Ignored when read."}
    return {"$schema": _WithoutTitles.schema_dialect} | schema | {"title": "Fabric Designer design"}
