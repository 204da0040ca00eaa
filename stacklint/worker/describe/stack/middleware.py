"""The stack, with the origin of each layer."""

import sys
from collections import Counter
from dataclasses import replace
from typing import Any, Literal

from langchain.agents.middleware import AgentMiddleware

from stacklint.snapshot import Fact, Middleware, Options, Place, Replaced
from stacklint.snapshot.middleware import LayerSettings, Origin
from stacklint.worker import spy
from stacklint.worker.describe.backends.backend import describe_backend
from stacklint.worker.describe.stack.hooks import describe_hooks, describe_members
from stacklint.worker.describe.stack.options import describe_options
from stacklint.worker.describe.stack.referents import describe_referents
from stacklint.worker.describe.values import identity, strings
from stacklint.worker.library import detect, names
from stacklint.worker.library.classes import library_base, public_name
from stacklint.worker.library.unknowns import reading
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.creations import creation_of, place_of
from stacklint.worker.spy.tree import LiveAgent, as_list

_SHORTEST_PROMPT = 80


def replaces_by_name() -> bool:
    return names.APPLY_CUSTOM.is_loaded or (bool(spy.deep_calls) and detect.replaces_by_name())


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
    if agent.deep and (passed or agent.deep.from_profile):
        with reading(agent, Fact.REPLACEMENTS):
            if replaces_by_name():
                names.APPLY_CUSTOM.get()  # Without it, the spy saw no replacement.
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


def describe_refused_stack(agent: LiveAgent) -> tuple[Middleware, ...]:
    """deepagents builds a subagent first, so a profile's middleware whose name is taken stops it there."""
    refused = next((each for each in spy.builds if each.graph is None and each.order > agent.call.order), None)
    stack = describe_stack(replace(agent, build=refused)) if agent.kind == "deep" and refused else ()
    taken = Counter(layer.name for layer in stack)
    return stack if any(layer.origin == "profile" and taken[layer.name] > 1 for layer in stack) else ()


def _describe(
    layer: Any, own: Any, origin: Origin, argument: Place | None, agent: LiveAgent, default: Any = None
) -> Middleware:
    """`own` is the object that the user passed. deepagents may put a copy of it in the stack."""
    hooks = describe_hooks(layer, agent)
    decorated = next((hook for hook in hooks if hook.decorator and hook.function), None)
    definition = decorated.function.definition if decorated and decorated.function else definition_of(type(layer))
    options, referents = Options(), {}
    with reading(agent, Fact.MIDDLEWARE_OPTIONS):
        options = options if decorated or origin == "default" else describe_options(layer)
    with reading(agent, Fact.HOOK_CLIENTS):
        referents = describe_referents(layer) if definition else {}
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
        None if default is None else _replaced(layer, default, agent),
        _task_text(own),
        describe_members(layer),
        options,
        referents,
        None if decorated else _prompt_author(layer, origin),
    )


def _prompt_author(layer: Any, origin: Origin) -> Literal["library", "user", "both"] | None:
    """A library's own text is a constant of the module that defines the class."""
    modules = [sys.modules.get(base.__module__) for base in _bases(layer) if not definition_of(base)]
    held = [text for name, text in vars(layer).items() if name.endswith("system_prompt") and isinstance(text, str)]
    if not modules or not any(held):
        return None
    constants = [text for module in filter(None, modules) for text in vars(module).values() if isinstance(text, str)]
    if origin == "default" or all(text in constants for text in held):
        return "library"
    is_extended = any(len(each) > _SHORTEST_PROMPT and each in text for each in constants for text in held)
    return "both" if is_extended else "user"


def _task_text(layer: Any) -> str | None:
    source = spy.task_setup_of(layer) or creation_of(layer)
    text = source.arguments.get("task_description") if source else None
    return text if isinstance(text, str) else None


def _bases(layer: Any) -> list[type]:
    return [base for base in type(layer).__mro__ if issubclass(base, AgentMiddleware) and base is not AgentMiddleware]


def _library_lineage(layer: Any) -> tuple[str, ...]:
    return tuple(public_name(base, layer) for base in _bases(layer) if not definition_of(base))


def _replaced(layer: Any, default: Any, agent: LiveAgent) -> Replaced:
    related = isinstance(layer, type(default)) or not set(_library_lineage(layer)).isdisjoint(_library_lineage(default))
    with reading(agent, Fact.REPLACED_SETTINGS):
        if related:
            return Replaced(related, own=_settings(layer, agent.place), default=_settings(default, agent.place))
    return Replaced(related)


def _settings(layer: Any, place: Place) -> LayerSettings:
    """Skills and memory are left out: their backend is always chosen."""
    if library_base(layer, "FilesystemMiddleware"):
        return LayerSettings(
            describe_backend(layer.backend, place),
            has_permissions=bool(names.PERMISSIONS.of(layer)),
            tools=tuple(str(tool.name) for tool in layer.tools),
            described_tools=tuple(map(str, names.TOOL_DESCRIPTIONS.of(layer) or ())),
        )
    if library_base(layer, "SummarizationMiddleware", "deepagents."):
        return LayerSettings(describe_backend(names.SUMMARIZER_BACKEND.of(layer), place))
    if setup := spy.task_setup_of(layer):
        return LayerSettings(
            describe_backend(setup.arguments["backend"], place),
            has_task_description=bool(_task_text(layer)),
            subagents=strings(layer.subagent_names),
        )
    return LayerSettings()
