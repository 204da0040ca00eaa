"""A tool's JSON schema as a list of arguments that a reviewer can read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stacklint.wording import to_json

MAX_DEPTH = 4
MAX_CHOICES = 12


@dataclass(frozen=True)
class Argument:
    name: str
    """The name, after those of the objects around it, as in `items[].sku`."""
    type: str
    required: bool
    default: str | None
    description: str


def arguments_of(schema: dict[str, Any]) -> list[Argument]:
    return list(_fields(schema, schema, "", MAX_DEPTH))


def _fields(schema: Any, root: dict[str, Any], prefix: str, depth: int) -> Iterator[Argument]:
    for variant in _variants(schema, root) if depth else ():
        if "items" in variant:
            yield from _fields(variant["items"], root, f"{prefix}[]", depth - 1)
        properties, required = variant.get("properties"), variant.get("required")
        for key, written in properties.items() if isinstance(properties, dict) else ():
            field, name = _resolved(written, root), f"{prefix}.{key}" if prefix else key
            default = to_json(field["default"]) if "default" in field else None
            is_required = isinstance(required, list) and key in required
            yield Argument(name, _type(field, root, depth), is_required, default, str(field.get("description") or ""))
            yield from _fields(field, root, name, depth - 1)


def _type(schema: Any, root: dict[str, Any], depth: int) -> str:
    names = []
    for variant in _variants(schema, root):
        choices = [variant["const"]] if "const" in variant else variant.get("enum")
        if isinstance(choices, list):
            more = [f"{len(choices) - MAX_CHOICES} more"] if len(choices) > MAX_CHOICES else []
            names += [*map(to_json, choices[:MAX_CHOICES]), *more]
        elif "items" in variant and depth:
            names.append(f"list of {_type(variant['items'], root, depth - 1)}")
        else:
            kind = variant.get("type", "any")
            names += [str(each).lower() for each in (kind if isinstance(kind, list) else [kind])]
    return " | ".join(dict.fromkeys(names))


def _variants(schema: Any, root: dict[str, Any]) -> list[dict[str, Any]]:
    whole = _resolved(schema, root)
    options = next((whole[key] for key in ("anyOf", "any_of", "oneOf", "allOf") if whole.get(key)), None)
    variants = [_resolved(option, root) for option in options] if isinstance(options, list) else []
    return [whole, *variants] if "properties" in whole else variants or [whole]


def _resolved(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    target: Any = root if str(schema.get("$ref")).startswith("#") else None
    for step in str(schema.get("$ref")).split("/")[1:]:
        target = target.get(step) if isinstance(target, dict) else None
    return target | schema if isinstance(target, dict) else schema
