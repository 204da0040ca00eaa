"""The fields of the user's schema classes: Pydantic models, dataclasses and typed dicts."""

import linecache
import re
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from stacklint.snapshot import Place
from stacklint.snapshot.tool import Field
from stacklint.worker.runtime.frames import definition_of


def hints_of(owner: Any) -> dict[str, Any]:
    """The annotations of a class or function. They stay strings if one of them cannot be resolved."""
    if isinstance(owner, type) and isinstance(fields := getattr(owner, "model_fields", None), dict):
        return {name: field.rebuild_annotation() for name, field in fields.items()}
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except Exception:
        return dict(getattr(owner, "__annotations__", {}))


def parts_of(annotation: Any) -> Iterator[Any]:
    """Every type and marker in an annotation."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is not Annotated:
        yield origin or annotation
    for argument in arguments if origin is not Literal else ():
        yield from parts_of(argument)


def class_definition(schema: Any) -> Place | None:
    """None also for a class that the user made with a call, such as `create_model`."""
    definition = definition_of(schema) if isinstance(schema, type) else None
    if definition is None:
        return None
    text = "".join(linecache.getlines(definition.sites[0].path))
    return definition if re.search(rf"\bclass\s+{re.escape(schema.__name__)}\b", text) else None


def declaration_of(schema: Any, name: str) -> Place | None:
    """A field's line, in the class or the base that declares it."""
    # A typed dict copies the annotations of its bases, so the bases come first.
    bases = getattr(schema, "__orig_bases__", ()) if _is_typed_dict(schema) else getattr(schema, "__bases__", ())
    inherited = next(filter(None, (declaration_of(base, name) for base in bases)), None)
    definition = class_definition(schema)
    own = definition.member(name) if definition and name in getattr(schema, "__annotations__", {}) else None
    return (inherited or own) if _is_typed_dict(schema) else (own or inherited)


def mapping_fields(annotation: Any, place: Place, path: tuple[str, ...] = ()) -> Iterator[Field]:
    """The `dict` annotations in one that is written at `place`, and in the user's classes that it names."""
    opened: set[object] = set()

    def inside(annotation: Any, place: Place, path: tuple[str, ...], owners: tuple[type, ...]) -> Iterator[Field]:
        for part in parts_of(annotation):
            if not isinstance(part, type) or part in owners:
                continue
            if issubclass(part, Mapping) and not _is_typed_dict(part):
                yield Field(path, place)
            # A class is opened once for each field that names it, however many paths lead to that field.
            elif definition_of(part) and (key := (owners[-1:], path[-1:], part)) not in opened:
                opened.add(key)
                for name, inner in hints_of(part).items():
                    yield from inside(inner, declaration_of(part, name) or place, (*path, name), (*owners, part))

    return inside(annotation, place, path, ())


def _is_typed_dict(schema: Any) -> bool:
    return hasattr(schema, "__required_keys__")
