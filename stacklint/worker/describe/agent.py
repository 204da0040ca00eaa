"""One agent's declared and assembled views."""

from typing import Any

from stacklint.snapshot import Agent, Declared, Probe, Problem
from stacklint.worker.describe.backends.backend import describe_backend, file_backend
from stacklint.worker.describe.context.gathering import describe_context
from stacklint.worker.describe.stack.conversation import refuses_late_system_message
from stacklint.worker.describe.stack.middleware import describe_declared_middleware, describe_stack
from stacklint.worker.describe.stack.model import describe_model
from stacklint.worker.describe.stack.profiles import describe_profile
from stacklint.worker.describe.stack.safety import describe_safety
from stacklint.worker.describe.stack.subagent import describe_delegation
from stacklint.worker.describe.taps import text_of
from stacklint.worker.describe.tools.registered import describe_declared_tools, describe_supplied_tools
from stacklint.worker.spy.tree import LiveAgent


def describe_agent(agent: LiveAgent) -> Agent:
    prompt = agent.declared.get("system_prompt")
    facts: dict[str, Any] = {
        "declared": Declared(
            tuple(map(str, agent.declared)),
            None if prompt is None else prompt_text(prompt),
            describe_declared_middleware(agent),
            describe_declared_tools(agent),
        ),
        "delegation": describe_delegation(agent),
        "model": describe_model(agent),
    }
    if agent.resolved:
        facts |= {"profile": describe_profile(agent.resolved.profile), "profile_lookup": agent.resolved.lookup}
    if agent.build:
        facts["middleware"] = describe_stack(agent)
    if agent.build and agent.graph is not None:
        facts |= {
            "assembled": True,
            "supplied_tools": describe_supplied_tools(agent),
            "system_prompt": prompt_text(agent.build.arguments.get("system_prompt")),
            "state_keys": tuple(agent.graph.builder.channels),
            "backend": describe_backend(file_backend(agent), agent.argument("backend")),
            "context": describe_context(agent),
            "refuses_late_system_message": refuses_late_system_message(agent),
            "safety": describe_safety(agent),
        }
    elif agent.kind == "opaque":
        message = f"the subagent `{agent.name}` is no `create_agent` graph, so what it sends is unknown"
        facts["probe"] = Probe(reason=Problem(message, place=agent.place, kind="subagent", subject=agent.name))
    return Agent(agent.route, agent.kind, agent.place, agent.call.order, **facts)


def prompt_text(prompt: Any) -> str:
    return text_of(getattr(prompt, "content", prompt))
