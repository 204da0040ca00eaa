"""The stack, with the origin of each layer."""

from collections.abc import Iterator
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from stacklint.snapshot import Middleware, Place, Replaced
from stacklint.snapshot.middleware import Origin
from stacklint.worker.describe.backends.backend import same_files
from stacklint.worker.describe.stack.hooks import describe_hooks, describe_members
from stacklint.worker.describe.values import identity
from stacklint.worker.spy.creations import creation_of, place_of
from stacklint.worker.spy.tree import LiveAgent, as_list
from stacklint.worker.tracing.frames import definition_of

_PUBLIC_NAMES = {
    "_DeepAgentsSummarizationMiddleware": "SummarizationMiddleware",
    "_LazyAnthropicPromptCachingMiddleware": "AnthropicPromptCachingMiddleware",
}


def describe_declared_middleware(agent: LiveAgent) -> tuple[Middleware, ...]:
    listed = agent.place.argument("middleware")
    return tuple(
        _describe(layer, layer, "user", listed.item(index, type(layer).__name__), agent)
        for index, layer in enumerate(as_list(agent.declared.get("middleware")))
        if isinstance(layer, AgentMiddleware)
    )


def describe_stack(agent: LiveAgent) -> tuple[Middleware, ...]:
    owners = [agent.parent, agent] if agent.kind == "declarative" and agent.parent else [agent]
    passed = {
        id(layer): owner.place.argument("middleware").item(index, type(layer).__name__)
        for owner in owners
        for index, layer in enumerate(as_list(owner.declared.get("middleware")))
    }
    replacements = {id(layer): (own, default) for layer, own, default in agent.deep.replaced} if agent.deep else {}
    from_profile = {id(layer) for layer in agent.deep.from_profile} if agent.deep else set()
    stack = []
    for layer in agent.middleware:
        if not isinstance(layer, AgentMiddleware):
            continue
        own, default = replacements.get(id(layer), (layer, None))
        origin: Origin = "default"
        if default is not None:
            origin = "replacement"
        elif id(own) in passed or agent.kind == "plain":
            origin = "user"
        elif id(own) in from_profile:
            origin = "profile"
        stack.append(_describe(layer, own, origin, passed.get(id(own)), agent, default))
    return tuple(stack)


def _describe(
    layer: Any, own: Any, origin: Origin, argument: Place | None, agent: LiveAgent, default: Any = None
) -> Middleware:
    """`own` is the object that the user passed. deepagents may put a copy of it in the stack."""
    hooks = describe_hooks(layer)
    decorated = next((hook for hook in hooks if hook.decorator and hook.function), None)
    definition = decorated.function.definition if decorated and decorated.function else definition_of(type(layer))
    return Middleware(
        str(layer.name),
        tuple(base.__name__ for base in _bases(layer)),
        () if decorated else _library_lineage(layer),
        "project" if definition else type(layer).__module__.partition(".")[0],
        origin,
        identity(own),
        agent.place if origin == "default" else place_of(own, argument or agent.place),
        argument,
        definition,
        hooks,
        None if default is None else _replaced(layer, default),
        _task_description(own),
        describe_members(layer),
    )


def _task_description(layer: Any) -> str | None:
    creation = creation_of(layer)
    text = getattr(layer, "_task_description", creation.arguments.get("task_description") if creation else None)
    return text if isinstance(text, str) else None


def _bases(layer: Any) -> list[type]:
    return [base for base in type(layer).__mro__ if issubclass(base, AgentMiddleware) and base is not AgentMiddleware]


def _library_lineage(layer: Any) -> tuple[str, ...]:
    return tuple(_PUBLIC_NAMES.get(base.__name__, base.__name__) for base in _bases(layer) if not definition_of(base))


def _replaced(layer: Any, default: Any) -> Replaced:
    related = isinstance(layer, type(default)) or not set(_library_lineage(layer)).isdisjoint(_library_lineage(default))
    return Replaced(related, tuple(_lost_arguments(layer, default)) if related else ())


def _lost_arguments(layer: Any, default: Any) -> Iterator[str]:
    def both(*attributes: str) -> list[Any]:
        return [
            next((getattr(side, name) for name in attributes if hasattr(side, name)), None) for side in (layer, default)
        ]

    kept, given = both("backend", "_backend")
    is_source = not {"SkillsMiddleware", "MemoryMiddleware"}.isdisjoint(_library_lineage(layer))  # Always chosen.
    if kept is not None and given is not None and not is_source and not same_files(kept, given):
        yield "backend"
    kept, given = both("_permissions")
    if given and not kept:
        yield "permissions"
    kept, given = both("_custom_tool_descriptions")
    if any(tool.name in (given or {}) and tool.name not in (kept or {}) for tool in getattr(layer, "tools", ())):
        yield "custom_tool_descriptions"
    kept, given = both("_task_description")
    if given and not kept:
        yield "task_description"
    kept, given = both("subagent_names")
    if set(given or ()) - set(kept or ()) - {"general-purpose"}:
        yield "subagents"
