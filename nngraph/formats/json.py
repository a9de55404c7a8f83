"""Specs as JSON."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from nngraph import limits
from nngraph.errors import Error, Field, Problem
from nngraph.formats.documents import as_spec, origin_of, saved
from nngraph.formats.text import array_text, arrays, check_numbers, read_spec_text, too_deep, write_spec_text
from nngraph.graph.model import Graph
from nngraph.spec import Spec
from nngraph.spec.mistakes import UnknownKey

WIDTH = 100


def read(path: Path) -> Spec:
    """The spec in a JSON file, or the network that neat-python has exported to it."""
    text = read_spec_text(path)
    fields = parse(text, path)
    if isinstance(fields, dict) and {"network_type", "format_version"} <= fields.keys():
        from nngraph.formats import neat

        return neat.spec_of(fields, path, text)
    if isinstance(fields, dict):
        fields.pop("$schema", None)  # It is for the editor.
    return as_spec(fields, origin_of(path, text))


class _Repeating(dict[str, Any]):
    """A mapping in which a key was written twice."""

    key: str


def parse(text: str, path: Path) -> Any:
    """The document in the JSON `text` of a file. A key written twice is an error."""
    repeating = []

    def mapping(items: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(items)) < len(items):
            repeating.append(result := _Repeating(items))
            [(result.key, _)] = Counter(key for key, _ in items).most_common(1)
        return result

    if too_nested(text):
        raise too_deep(str(path))
    try:
        fields = json.loads(text, object_pairs_hook=mapping) if text.strip() else None
    except json.JSONDecodeError as error:
        raise Error(_not_json(error), place=f"{path}:{error.lineno}:{error.colno}") from None
    except ValueError:
        raise Error("a number in this file has thousands of digits. Shorten it.", place=str(path)) from None
    if repeating:
        raise Error(origin_of(path, text).locate(_repeats(fields, ())))
    return fields


def too_nested(text: str) -> bool:
    """Whether the brackets outside strings go deeper than the limit."""
    letters = np.frombuffer(text.encode().replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    marks = letters[np.isin(letters, list(b'"[]{}'), kind="table")]
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    quoted = np.logical_xor.accumulate(marks == ord('"'))
    return bool(steps[~quoted].cumsum(dtype=np.int32).max(initial=0) > limits.NESTING)


def _not_json(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "the file ends too soon. Close its brackets and quotes, or restore a whole copy."
    if rest[0] in "]},":
        remedy = "Check the commas and brackets before this: JSON has no comma after a last entry."
    elif rest[0] in "/#":
        remedy = "JSON has no comments. Remove this one, or write the spec as YAML."
    else:
        remedy = 'Check the commas, and put names in plain "double quotes".'
    return f"not valid JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}. {remedy}"


def _repeats(value: Any, at: Field) -> list[Problem]:
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    problems = [problem for key, item in items for problem in _repeats(item, (*at, key))]
    if isinstance(value, _Repeating):
        problems.append(
            UnknownKey(f"{value.key!r} is written twice. Remove or rename one.", (*at, value.key))
        )
    return problems


def write(graph: Graph, path: Path) -> None:
    """Save a network as JSON."""
    fields = saved(graph, path)
    check_numbers(fields)
    write_spec_text(path, _text(fields, "") + "\n")


def _text(value: Any, indent: str) -> str:
    """JSON with each short part on one line."""
    if isinstance(value, np.ndarray):
        return array_text(value, indent)
    if next(arrays(value), None) is None:
        line = json.dumps(value, ensure_ascii=False)
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if indent and (len(line) < WIDTH or not any(isinstance(item, dict | list) for item in items)):
            return line
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{_text(key, inner)}: {_text(item, inner)}" for key, item in value.items()]
    else:
        lines = [_text(item, inner) for item in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"
