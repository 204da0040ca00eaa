"""What the LangGraph server looks at when it loads a graph."""

import contextlib
import inspect
import typing
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from stacklint.job import Job, Listing
from stacklint.snapshot import Place, Site
from stacklint.snapshot.served import FactoryParameter, ListedGraph
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.frames import definition_of

_PERSISTENCE = {"checkpointer": "BaseCheckpointSaver", "store": "BaseStore"}
_STARS: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
_RUNTIME_MODULE = "langgraph_sdk.runtime"


def describe_listed(job: Job, path: str, namespace: Mapping[str, Any]) -> Iterator[ListedGraph]:
    for listing in (Listing(**each) for each in job.listings):
        if job.only_named and listing.name != job.name:
            continue
        graph = ListedGraph(listing.location, listing.name, Place("exact", (Site(listing.file, listing.line),)), path)
        value = namespace.get(listing.name)
        if callable(value):
            with contextlib.suppress(TypeError, ValueError):  # It has no signature.
                graph = replace(graph, parameters=parameters_of(value), definition=definition_of(inspect.unwrap(value)))
        elif is_a(value, "Pregel"):
            own = tuple(name for name, base in _PERSISTENCE.items() if is_a(getattr(value, name), base))
            graph = replace(graph, persistence=own)
        elif is_a(value, "Runnable"):
            graph = replace(graph, other_runnable=type(value).__name__)
        yield graph


def parameters_of(factory: Any) -> tuple[FactoryParameter, ...]:
    hints = {}
    # The server resolves these names by itself, so they may be imported for type checkers only.
    names = {"ServerRuntime": _ServerRuntime, "RunnableConfig": dict, "Config": dict}
    with contextlib.suppress(Exception):
        hints = typing.get_type_hints(factory, localns=names)
    return tuple(
        FactoryParameter(
            _STARS.get(each.kind, "") + each.name,
            _is_runtime(hints.get(each.name, each.annotation)),
            each.kind not in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL),
        )
        for each in inspect.signature(factory).parameters.values()
    )


class _ServerRuntime(list[Any]):
    """Stands for the SDK's in an annotation, and takes a subscript as that does."""


def _is_runtime(annotation: Any) -> bool:
    bases = annotation.__mro__ if inspect.isclass(annotation) else ()
    return any(name in str(each) for each in (annotation, *bases) for name in ("ServerRuntime", _RUNTIME_MODULE))
