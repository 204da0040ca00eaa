"""The dearest parts of the user's schemas: long enums, titles, and objects that are spelt out again."""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from stacklint.snapshot import Request, SentTool
from stacklint.tokens.counter import Schema, compact_json
from stacklint.tokens.edits import Reduction
from stacklint.tokens.schemas import MAX_DEPTH

LONG_ENUM = 10
MAX_TRIED = 4
"""Only this many changes of each kind, the longest, are counted again."""
MAX_NAMED = 4
_RESPONSE = "response_format"
_BY_NAME = ("properties", "$defs", "definitions")
_BY_POSITION = ("anyOf", "oneOf", "allOf", "prefixItems")

_SchemaPath = tuple[str | int, ...]


@dataclass(frozen=True)
class _Subschema:
    """A schema within a schema."""

    tool: SentTool | None
    """None for the response schema."""
    path: _SchemaPath
    name: str
    schema: Schema


def schema_edits(request: Request, tools: Iterable[SentTool]) -> Iterator[Reduction]:
    """`tools` are those of the request that the user can change."""
    roots = [_Subschema(tool, (), tool.name, tool.parameters) for tool in tools]
    roots += [_Subschema(None, (), _RESPONSE, request.response_schema)] if request.response_schema else []
    trees = [list(_walk(root)) for root in roots]
    spots = [spot for tree in trees for spot in tree]

    for same in heapq.nlargest(MAX_TRIED, _long_enums(spots), lambda same: len(same) * len(str(same[0].schema))):
        where = f"{len(same[0].schema['enum']):,} values" + (f", also at {_names(same[1:])}" if same[1:] else "")
        yield Reduction("drop-enum", same[0].name, "", _changed(request, same, _drop_enum), where)
    if titled := list(filter(_has_spare_title, spots)):
        owners = [root for root, tree in zip(roots, trees, strict=True) if any(map(_has_spare_title, tree))]
        yield Reduction("drop-titles", "title", "", _changed(request, titled, _drop_title), f"in {_names(owners)}")
    repeated = [found for tree in trees if (found := max(_repeated_objects(tree), key=itemgetter(0), default=None))]
    for _, (kept, *copies) in heapq.nlargest(MAX_TRIED, repeated, itemgetter(0)):
        where = f"it is repeated at {_names(copies)}, which could take any object and refer to it in words"
        yield Reduction("merge-objects", kept.name, "", _changed(request, copies, _make_opaque), where)


def _walk(spot: _Subschema) -> Iterator[_Subschema]:
    yield spot
    for key, value in spot.schema.items() if len(spot.path) < 2 * MAX_DEPTH else ():
        inner: list[tuple[_SchemaPath, str, object]] = []
        if key in _BY_NAME and isinstance(value, dict):
            inner = [((key, name), f".{name}", each) for name, each in value.items()]
        elif key in _BY_POSITION and isinstance(value, list):
            inner = [((key, index), "", each) for index, each in enumerate(value)]
        elif key in ("items", "additionalProperties"):
            inner = [((key,), "", value)]
        for steps, suffix, schema in inner:
            if isinstance(schema, dict):
                yield from _walk(_Subschema(spot.tool, (*spot.path, *steps), spot.name + suffix, schema))


def _long_enums(spots: Iterable[_Subschema]) -> Iterable[list[_Subschema]]:
    alike: dict[str, list[_Subschema]] = {}
    for spot in spots:
        if isinstance(values := spot.schema.get("enum"), list) and len(values) >= LONG_ENUM:
            alike.setdefault(compact_json(values), []).append(spot)
    return alike.values()


def _has_spare_title(spot: _Subschema) -> bool:
    """LangChain names a response schema after its title."""
    return isinstance(spot.schema.get("title"), str) and bool(spot.tool or spot.path)


def _repeated_objects(tree: Sequence[_Subschema]) -> Iterator[tuple[int, list[_Subschema]]]:
    """Each repeated object, with the length of its copies. LangChain and some providers write out a `$ref`."""
    targets = {"/".join(map(str, ("#", *spot.path))): spot.schema for spot in tree}
    alike: dict[str, list[_Subschema]] = {}
    for spot in tree:
        is_definition = not spot.path or (len(spot.path) == 2 and spot.path[0] in ("$defs", "definitions"))
        properties = targets.get(str(spot.schema.get("$ref")), spot.schema).get("properties")
        if properties and not is_definition:
            alike.setdefault(compact_json(properties), []).append(spot)
    return ((len(text) * (len(same) - 1), same) for text, same in alike.items() if len(same) > 1)


def _drop_enum(schema: Schema) -> None:
    if all(isinstance(value, str) for value in schema.pop("enum")):
        schema.setdefault("type", "string")


def _drop_title(schema: Schema) -> None:
    del schema["title"]


def _make_opaque(schema: Schema) -> None:
    for key in set(schema) - {"description", "default"}:
        del schema[key]
    schema["type"] = "object"


def _changed(request: Request, spots: Sequence[_Subschema], change: Callable[[Schema], None]) -> Request:
    """The tools that do not change stay the same objects, so that they need no counting."""
    originals = {id(spot.tool): spot.tool.parameters if spot.tool else request.response_schema for spot in spots}
    copies = {key: json.loads(json.dumps(schema)) for key, schema in originals.items()}
    for spot in reversed(spots):  # The inner ones first, while they are still there.
        schema: Any = copies[id(spot.tool)]
        for step in spot.path:
            schema = schema[step]
        change(schema)
    tools = tuple(replace(tool, parameters=copies[id(tool)]) if id(tool) in copies else tool for tool in request.tools)
    return replace(request, tools=tools, response_schema=copies.get(id(None), request.response_schema))


def _names(spots: Sequence[_Subschema]) -> str:
    more = f" and {len(spots) - MAX_NAMED} more" if len(spots) > MAX_NAMED else ""
    return ", ".join(spot.name for spot in spots[:MAX_NAMED]) + more
