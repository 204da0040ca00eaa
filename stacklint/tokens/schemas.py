"""A JSON schema as a finite tree of well-formed nodes, for the providers that render it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stacklint.tokens.counter import Schema

MAX_DEPTH = 32
MAX_REFERENCES = 2_000
"""Definitions that each use the next twice would otherwise double in size at every level."""


@dataclass(frozen=True)
class Node:
    keywords: Mapping[str, Any] = field(default_factory=dict)
    properties: Mapping[str, "Node"] = field(default_factory=dict)
    items: "Node | None" = None
    variants: tuple["Node", ...] = ()

    @property
    def description(self) -> str:
        return str(self.keywords.get("description") or "")

    @property
    def types(self) -> list[str]:
        declared = self.keywords.get("type")
        return [str(kind).lower() for kind in ([declared] if isinstance(declared, str) else self._listed("type"))]

    @property
    def required(self) -> list[str]:
        return list(map(str, self._listed("required")))

    @property
    def values(self) -> list[Any]:
        return [self.keywords["const"]] if "const" in self.keywords else self._listed("enum")

    def _listed(self, keyword: str) -> list[Any]:
        value = self.keywords.get(keyword)
        return list(value) if isinstance(value, list | tuple) else []


def schema_tree(schema: Schema) -> Node:
    """Each `$ref` is inlined. One that leads back into itself, or to nothing, is a node of any type."""
    return _Inliner(schema).node(schema, frozenset(), MAX_DEPTH)


class _Inliner:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._references_left = MAX_REFERENCES

    def node(self, schema: object, inside: frozenset[str], depth: int) -> Node:
        if not isinstance(schema, Mapping) or not depth:
            return Node()
        if isinstance(reference := schema.get("$ref"), str):
            siblings = {key: value for key, value in schema.items() if key != "$ref"}
            target = {} if reference in inside else self._follow(reference)
            return self.node({**target, **siblings}, inside | {reference}, depth - 1)
        properties = schema.get("properties")
        named = properties.items() if isinstance(properties, Mapping) else ()
        unions = (schema.get(keyword) for keyword in ("anyOf", "oneOf", "allOf"))
        variants = [variant for union in unions if isinstance(union, list) for variant in union]
        return Node(
            schema,
            {str(name): self.node(inner, inside, depth - 1) for name, inner in named},
            self.node(schema["items"], inside, depth - 1) if "items" in schema else None,
            tuple(self.node(variant, inside, depth - 1) for variant in variants),
        )

    def _follow(self, reference: str) -> Mapping[str, Any]:
        self._references_left -= 1
        if self._references_left < 0 or not reference.startswith("#"):
            return {}
        target: object = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, Mapping) else None
        return target if isinstance(target, Mapping) else {}
