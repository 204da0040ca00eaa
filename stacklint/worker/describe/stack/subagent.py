"""How a parent declares a subagent, and what passes between the two."""

import dataclasses
import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from stacklint.snapshot import Delegation, Fact, Place
from stacklint.snapshot.subagent import Barrier, ChainStep, SharedKey, UnsharedKey
from stacklint.worker.describe.tools.fields import declaration_of
from stacklint.worker.library import detect
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.unknowns import reading
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.tree import LiveAgent


def describe_delegation(agent: LiveAgent) -> Delegation | None:
    if agent.spec is None or agent.spec_place is None:
        return None
    name, description = agent.spec.get("name"), agent.spec.get("description")
    runnable = _unbound(agent.spec.get("runnable"))
    shared: tuple[SharedKey, ...] = ()
    unshared: tuple[UnsharedKey, ...] = ()
    nodes = list(_node_definitions(runnable))
    with reading(agent, Fact.SHARED_STATE):
        unshared = tuple(_unshared_keys(agent, runnable))
        shared = tuple(_shared_keys(agent.parent, runnable or agent.graph)) if agent.parent else ()
    return Delegation(
        agent.spec_place,
        tuple(map(str, agent.spec)),
        None if description is None else str(description),
        agent.automatic,
        None if name is None else str(name),
        _known_keys(agent.spec),
        shared_keys=shared,
        nodes=tuple(filter(None, nodes)),
        steps=_steps(runnable),
        unshared_keys=unshared,
        has_other_nodes=None in nodes,
    )


def _known_keys(spec: Mapping[str, Any]) -> tuple[str, ...]:
    kind = "AsyncSubAgent" if "graph_id" in spec else "CompiledSubAgent" if "runnable" in spec else "SubAgent"
    return tuple(getattr(getattr(sys.modules.get("deepagents"), kind, None), "__annotations__", ()))


def _unbound(runnable: Any) -> Any:
    """Without the wrappers of `bind`, `with_config` and `with_retry`."""
    while is_a(runnable, "RunnableBindingBase"):
        runnable = runnable.bound
    return runnable


def _steps(runnable: Any) -> tuple[ChainStep, ...]:
    steps = runnable.steps if is_a(runnable, "RunnableSequence") else [] if runnable is None else [runnable]
    return tuple(_step(_unbound(step)) for step in steps)


def _step(runnable: Any) -> ChainStep:
    if is_a(runnable, "CompiledStateGraph"):
        return ChainStep("graph", _fixed_keys(runnable, "input_schema"), _fixed_keys(runnable, "output_schema"))
    if is_a(runnable, "BaseChatModel"):
        return ChainStep("chat model")
    return ChainStep("text parser" if is_a(runnable, "StrOutputParser") else "other")


def _fixed_keys(graph: Any, schema: str) -> tuple[str, ...] | None:
    keys = _keys(graph, schema)
    return None if detect.whole_state_channel() in keys else tuple(keys)


def _keys(graph: Any, schema: str) -> list[str]:
    return list(graph.builder.schemas[getattr(graph.builder, schema)])


def _shared_keys(parent: LiveAgent, graph: Any) -> Iterator[SharedKey]:
    if parent.build is None or parent.graph is None or not is_a(graph, "CompiledStateGraph"):
        return
    private, channels = _private_keys(parent), parent.graph.builder.channels
    keys = [key for key in _keys(graph, "output_schema") if key not in private and is_a(channels.get(key), "LastValue")]
    written, passed_on = detect.keys_handed_back(keys) if keys else (set(), set())
    for key in keys:
        if key in written:
            declaration = _declaration(key, _state_classes(parent))
            yield SharedKey(key, declaration, echoed=key in passed_on and key in _keys(graph, "input_schema"))


def _unshared_keys(agent: LiveAgent, graph: Any) -> Iterator[UnsharedKey]:
    parent = agent.parent
    if parent is None or parent.build is None or parent.graph is None or not is_a(graph, "CompiledStateGraph"):
        return
    own, parents = graph.builder.channels, parent.graph.builder.channels
    if detect.whole_state_channel() in own:
        return
    classes = [*_state_classes(agent), *graph.builder.schemas, *_state_classes(parent)]
    private = _private_keys(parent)

    def barrier(key: str, schema: str) -> Barrier | None:
        if key not in parents:
            return "parent"
        return "private" if key in private else None if key in _keys(graph, schema) else "subagent"

    for key in dict.fromkeys([*own, *parents]):
        barriers = barrier(key, "input_schema"), barrier(key, "output_schema")
        if key != "messages" and any(barriers) and (declaration := _declaration(key, classes)):
            is_filled = key in own and (own[key].is_available() or _has_default(graph.builder.state_schema, key))
            yield UnsharedKey(key, declaration, *barriers, has_default=is_filled)


def _has_default(schema: Any, key: str) -> bool:
    if field := getattr(schema, "model_fields", {}).get(key):
        return not field.is_required()
    fields = dataclasses.fields(schema) if dataclasses.is_dataclass(schema) else ()
    return any(
        each.name == key and (each.default, each.default_factory) != (dataclasses.MISSING,) * 2 for each in fields
    )


def _private_keys(parent: LiveAgent) -> set[str]:
    return {key for layer in parent.layers_of("SubAgentMiddleware") for key in getattr(layer, "private_state_keys", ())}


def _state_classes(agent: LiveAgent) -> list[Any]:
    if agent.build is None:
        return []
    return [agent.build.arguments.get("state_schema"), *(layer.state_schema for layer in reversed(agent.middleware))]


def _declaration(key: str, classes: list[Any]) -> Place | None:
    return next(filter(None, (declaration_of(schema, key) for schema in classes)), None)


def _node_definitions(graph: Any) -> Iterator[Place | None]:
    for node in graph.builder.nodes.values() if is_a(graph, "CompiledStateGraph") else ():
        function = getattr(node.runnable, "func", None) or getattr(node.runnable, "afunc", None)
        yield definition_of(inspect.unwrap(function)) if function else None
