"""Reading a JSON schema as it is sent."""

from collections.abc import Iterator, Mapping
from typing import Any

Path = tuple[str, ...]


def empty_objects(schema: Mapping[str, Any]) -> list[Path]:
    """The property names that lead to each object for which only `{}` is valid."""
    return list(dict.fromkeys(_walk(schema, (), schema, set())))


def _walk(node: Any, path: Path, root: Mapping[str, Any], followed: set[str]) -> Iterator[Path]:
    if not isinstance(node, Mapping):
        return
    if node.get("additionalProperties") is False and not (node.get("properties") or node.get("patternProperties")):
        yield path
    if isinstance(reference := node.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        yield from _walk(_resolve(reference, root), path, root, followed)
    if isinstance(properties := node.get("properties"), Mapping):
        for name, inner in properties.items():
            yield from _walk(inner, (*path, name), root, followed)
    for keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
        value = node.get(keyword)
        for inner in value if isinstance(value, list) else [value]:
            yield from _walk(inner, path, root, followed)


def _resolve(reference: str, root: Mapping[str, Any]) -> Any:
    node: Any = root
    for key in reference.split("/")[1:]:
        node = node.get(key) if isinstance(node, Mapping) else None
    return node
