"""Building an agent's graph again, with our own layers in its stack. The user's graph itself is never run."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langgraph.store.memory import InMemoryStore

from stacklint.snapshot import HOOKS
from stacklint.worker.describe.stack.hooks import hook_names
from stacklint.worker.library.classes import is_a
from stacklint.worker.spy.tree import LiveAgent

_CARRIED_OVER = ("name", "tools", "state_schema", "trace_policy", "transformers")


@dataclass(frozen=True)
class Invocation:
    """What a run of the agent is given, apart from its messages."""

    is_async: bool = False
    configurable: dict[str, Any] = field(default_factory=dict)
    context: Any = None
    state: dict[str, Any] = field(default_factory=dict)
    store: Any = None
    message: str | None = None
    """What the user says, if a scenario gives that."""
    recursion_limit: int | None = None

    def safe_store(self) -> Any:
        """Never one outside this process."""
        return self.store if is_a(self.store, "InMemoryStore") else InMemoryStore()

    def needs_async(self, layers: Iterable[Any], events: Collection[str] = HOOKS) -> bool:
        """Run the way the target does, unless only the other way suits the layers' hooks for these events."""
        twins = [(event, event in names, f"a{event}" in names) for names in map(hook_names, layers) for event in events]
        is_async_only = any(has_async and not has_sync for _, has_sync, has_async in twins)
        is_sync_only = any("wrap" in event and has_sync and not has_async for event, has_sync, has_async in twins)
        return is_async_only or (self.is_async and not is_sync_only)


def with_default_context(invocation: Invocation, schema: Any) -> Invocation:
    """The server builds a context from the schema's defaults, so a hook may count on having one.

    A run turns a dict into the root's schema, and hands that instance to each subagent.
    """
    given = {} if invocation.context is None else invocation.context
    if schema is None or not isinstance(given, dict):
        return invocation
    with contextlib.suppress(Exception):
        return replace(invocation, context=schema(**given))
    return invocation


def rebuilt(agent: LiveAgent, middleware: list[Any], **changed: Any) -> Any:
    """The graph has none of the user's checkpointer, store and cache, which a run would write to."""
    assert agent.build
    ours = {"model": agent.build.model, "middleware": middleware, "debug": False}
    arguments: dict[str, Any] = agent.build.arguments | ours | dict.fromkeys(("checkpointer", "store", "cache"))
    return create_agent(**arguments | changed)


def harmless_hooks(layer: Any) -> list[str]:
    """The names of all its hooks but those that open a shell and run its start-up commands."""
    return [name for name in hook_names(layer) if not (is_a(layer, "ShellToolMiddleware") and name.endswith("_agent"))]


def with_hooks(layer: Any, hooks: Mapping[str, Callable[..., Any]]) -> Any:
    """A layer with the same name, tools and state, and these hooks in place of its own."""
    members = {name: getattr(layer, name) for name in _CARRIED_OVER if hasattr(layer, name)}
    members |= {name: staticmethod(hook) for name, hook in hooks.items()}
    return type(type(layer).__name__, (AgentMiddleware,), members)()


@dataclass(frozen=True)
class RootAgent:
    """A root agent, and what a run of it is given."""

    agent: LiveAgent
    invocation: Invocation
    checkpointer: Any = None
    served: bool = False
    results: dict[str, Any] = field(default_factory=dict)
    """The `tool-results` setting."""

    @property
    def agents(self) -> list[LiveAgent]:
        """The root and its subagents, as far as they were built."""
        return [each for each in self.agent.walk() if each.graph is not None]
