"""Write the tables of fields in spec.md from the models: ``python docs/make_spec.py``."""

import re
from pathlib import Path
from typing import Any

import yaml

from nngraph.spec import Spec

TABLE = re.compile(r"(<!-- fields: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
WORDS = {
    "integer": "whole number",
    "string": "text",
    "boolean": "true or false",
    "array": "list",
    "object": "mapping",
}


def forms(schema: dict[str, Any], models: dict[str, Any]) -> list[str]:
    """The forms that a field may take, in words."""
    if "$ref" in schema:
        required = models[schema["$ref"].rpartition("/")[2]].get("required", [])
        return [f"`{{{', '.join(f'{key}:' for key in required)}}}`" if required else "mapping"]
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return list(dict.fromkeys(form for member in members for form in forms(member, models)))
    if "enum" in schema or "const" in schema:
        return [f"`{word}`" for word in schema.get("enum") or [schema["const"]]]
    return [] if schema.get("type", "null") == "null" else [WORDS.get(schema["type"], schema["type"])]


def table(model: dict[str, Any], models: dict[str, Any], shown: set[str]) -> str:
    """A row for each field of a model. Fields that the section has `shown` before are only named."""
    rows, again = ["| field | takes | default | meaning |", "|---|---|---|---|"], []
    for name, field in model["properties"].items():
        default = "required" if name in model.get("required", ()) else ""
        if field.get("default") is not None:
            default = f"`{yaml.safe_dump(field['default']).splitlines()[0].removesuffix('.0')}`"
        row = f"| `{name}` | {', '.join(forms(field, models))} | {default} | {field['description']} |"
        if row in shown:
            again.append(f"`{name}`")
        else:
            rows.append(row)
            shown.add(row)
    return "\n".join(rows) + "\n" + (f"\nAs above: {', '.join(again)}.\n" if again else "")


def page(text: str) -> str:
    """The page with each ``<!-- fields: Model Model -->`` section written afresh."""
    schema = Spec.model_json_schema()
    models = schema["$defs"] | {"Spec": schema}

    def section(match: re.Match[str]) -> str:
        names, shown = match[2].split(), set[str]()
        about = {name: f"{models[name]['description']}\n\n" * (len(names) > 1) for name in names}
        return match[1] + "\n".join(about[n] + table(models[n], models, shown) for n in names) + match[3]

    return TABLE.sub(section, text)


if __name__ == "__main__":
    path = Path(__file__).with_name("spec.md")
    path.write_text(page(path.read_text(encoding="utf-8")), encoding="utf-8")
