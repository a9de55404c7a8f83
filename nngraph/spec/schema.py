"""The JSON Schema of a spec, with which an editor completes and checks one."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from nngraph.files import replacing
from nngraph.spec.network import Spec

FILE_NAME = "nngraph.schema.json"

MODELINE = f"# yaml-language-server: $schema={FILE_NAME}\n"
"""The first line of a YAML spec that lies beside `FILE_NAME`."""


class _ForEditors(GenerateJsonSchema):
    """Draft 7, which editors carry with them, so that they have nothing to fetch."""

    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        # Not `oneOf`: a list of paths is also an array, and a value that fits twice would be refused.
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def field_title_should_be_set(self, schema: CoreSchema | Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    """The schema of a spec, with a description on every field."""
    schema = Spec.model_json_schema(schema_generator=_ForEditors, ref_template="#/definitions/{model}")
    schema["definitions"] = schema.pop("$defs")
    schema["properties"]["$schema"] = {"type": "string", "description": "Where an editor finds this schema."}
    return {"$schema": _ForEditors.schema_dialect} | schema


def schema_text() -> str:
    """The schema as the text of a JSON file."""
    return json.dumps(json_schema(), indent=2) + "\n"


def write_schema(path: Path) -> None:
    """Replace a file by the schema."""
    with replacing(path) as draft:
        draft.write_text(schema_text(), "utf-8")
