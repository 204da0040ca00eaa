"""One agent's declared and assembled views."""

from collections.abc import Callable
from functools import partial
from typing import Any

from langgraph.types import interrupt

from stacklint.snapshot import Agent, Declared, Fact, Probe, Problem
from stacklint.worker.describe.backends.backend import backends_in, describe_backend, file_backend
from stacklint.worker.describe.context.gathering import describe_context
from stacklint.worker.describe.stack.middleware import (
    describe_declared_middleware,
    describe_refused_stack,
    describe_stack,
)
from stacklint.worker.describe.stack.model import describe_model, refuses_late_system_message
from stacklint.worker.describe.stack.profiles import describe_profile
from stacklint.worker.describe.stack.safety import describe_safety
from stacklint.worker.describe.stack.subagent import describe_delegation
from stacklint.worker.describe.tools.registered import describe_declared_tools, describe_supplied_tools
from stacklint.worker.library.classes import is_a, require_known
from stacklint.worker.library.unknowns import reading
from stacklint.worker.runtime.conversions import text_of
from stacklint.worker.spy.tree import LiveAgent

_BY_CLASS = (
    Fact.MIDDLEWARE, Fact.MIDDLEWARE_OPTIONS, Fact.SUBAGENTS, Fact.GATES, Fact.GUARDS, Fact.PERMISSIONS, Fact.BACKEND,
    Fact.HOST_SHELLS, Fact.SKILLS, Fact.MEMORY, Fact.SUMMARIZERS,
)  # fmt: skip
"""The facts that are found by the class of a layer or of a backend."""


def describe_agent(agent: LiveAgent) -> Agent:
    """Each topic is read by itself. One that fails keeps its default, and its fact is unknown."""
    declared: dict[str, Any] = {"keys": tuple(map(str, agent.declared))}
    facts: dict[str, Any] = {}

    def read(into: dict[str, Any], field: str, fact: Fact, describe: Callable[[LiveAgent], object]) -> None:
        with reading(agent, fact):
            into[field] = describe(agent)

    with reading(agent, *_BY_CLASS):
        for each in (*agent.middleware, *backends_in(file_backend(agent))):
            require_known(each)
    declare, add = partial(read, declared), partial(read, facts)
    declare("system_prompt", Fact.SYSTEM_PROMPT, _declared_prompt)
    declare("middleware", Fact.MIDDLEWARE, describe_declared_middleware)
    declare("tools", Fact.REGISTERED_TOOLS, describe_declared_tools)
    add("delegation", Fact.SUBAGENTS, describe_delegation)
    add("model", Fact.MODEL, describe_model)
    if resolved := agent.resolved:
        facts["profile_lookup"] = resolved.lookup
        add("profile", Fact.PROFILES, lambda _: describe_profile(resolved.profile))
    add("middleware", Fact.MIDDLEWARE, describe_stack if agent.build else describe_refused_stack)
    if (build := agent.build) and agent.graph is not None:
        add("supplied_tools", Fact.REGISTERED_TOOLS, describe_supplied_tools)
        add("system_prompt", Fact.SYSTEM_PROMPT, lambda _: prompt_text(build.arguments.get("system_prompt")))
        add("state_keys", Fact.STATE_KEYS, lambda _: tuple(agent.graph.builder.channels))
        add("backend", Fact.BACKEND, lambda _: describe_backend(file_backend(agent), agent.argument("backend")))
        add("refuses_late_system_message", Fact.PAYLOAD, refuses_late_system_message)
        facts |= {"assembled": True, "context": describe_context(agent), "safety": describe_safety(agent)}
    elif _only_hosts(agent):
        facts["only_hosts"] = True
    elif agent.kind == "opaque":
        message = f"the subagent `{agent.name}` is no `create_agent` graph, so what it sends is unknown"
        facts["probe"] = Probe(reason=Problem(message, place=agent.place, kind="subagent", subject=agent.name))
    return Agent(agent.route, agent.kind, agent.place, agent.call.order, Declared(**declared), **facts)


def _only_hosts(agent: LiveAgent) -> bool:
    pauses = any(part is interrupt or (is_a(part, "Pregel") and part.interrupt_before_nodes) for part in agent.parts)
    return bool(agent.children) and not (pauses or agent.holds("BaseTool") or agent.holds("BaseLanguageModel"))


def _declared_prompt(agent: LiveAgent) -> str | None:
    prompt = agent.declared.get("system_prompt")
    return None if prompt is None else prompt_text(prompt)


def prompt_text(prompt: Any) -> str:
    return text_of(getattr(prompt, "content", prompt))
