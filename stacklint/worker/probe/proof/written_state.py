"""What the tools and hooks of a run may write to its state."""

import functools
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import Command

from stacklint.worker.describe.stack.hooks import hook_names
from stacklint.worker.probe.proof.branches import holds, parts_of
from stacklint.worker.probe.proof.call_inputs import Calls
from stacklint.worker.probe.proof.inputs import Inputs
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES
from stacklint.worker.probe.proof.root_code import (
    RootCode,
    hook_of,
    is_stock,
    jumps_of,
)
from stacklint.worker.probe.proof.tool_functions import entries_of
from stacklint.worker.probe.proof.values import ABSENT, Entries, Items, NotUnderstood, Unknown, is_simple
from stacklint.worker.source.functions import package_of
from stacklint.worker.spy.tree import LiveAgent

_OTHER_MESSAGES = "messages that are neither replies nor results"


class WrittenState:
    """The keys of the state that a tool or a hook of the run may write."""

    def __init__(self, run: RootCode) -> None:
        self._run = run

    def may_write(self, key: str) -> bool:
        changes = self._run.changes
        is_edited = key in changes.stored_keys or (... in changes.stored_keys and "state" in changes.touched)
        return is_edited or key in self._keys or None in self._keys

    @functools.cached_property
    def adds_other_messages(self) -> bool:
        """Whether a conversation may hold more than what the user says, the model's replies and the tools' results."""
        sends_back = any(is_stock(each) and "model" in jumps_of(each, "after_agent") for each in self._run.layers)
        is_edited = "content" in self._run.changes.rebound or "ModelResponse" in self._run.code.words
        return sends_back or is_edited or not self._own_keys.isdisjoint((_OTHER_MESSAGES, None))

    def may_add_messages(self, agent: LiveAgent, hook: Any) -> bool:
        return not {"messages", None}.isdisjoint(self._returned_by(agent, hook, is_wrapper=False))

    @functools.cached_property
    def _keys(self) -> set[str | None]:
        """None stands for any."""
        classes = (
            base for layer in self._run.layers for base in type(layer).__mro__ if package_of(base) in CORE_PACKAGES
        )
        schemas = (vars(base).get("state_schema") for base in classes)
        own = (each for each in schemas if each and package_of(each) in CORE_PACKAGES)
        return {key for schema in own for key in schema.__annotations__} | self._own_keys

    @functools.cached_property
    def _own_keys(self) -> set[str | None]:
        run = self._run
        if run.callers or any(agent.graph is None and agent.kind != "remote" for agent in run.agents):
            return {None}
        # Any tool in reach may be supplied later, registered or not.
        tools = filter(self._may_command, run.code.tools)
        by_tools = (
            self._returned_by(run.agents[0], body, is_wrapper=True) for tool in tools for body in entries_of(tool)
        )
        return {key for keys in (*by_tools, *map(self._written_by, run.agents)) for key in keys}

    def _written_by(self, agent: LiveAgent) -> Iterator[str | None]:
        for layer in (layer for layer in agent.middleware if not is_stock(layer)):
            for name in hook_names(layer):
                is_wrapper = "wrap" in name
                if not is_wrapper or self._may_command(layer):
                    yield from self._returned_by(agent, hook_of(layer, name), is_wrapper=is_wrapper)

    def _may_command(self, first: Any) -> bool:
        """Itself, or through another tool whose result it hands on."""
        owners = [first]
        for code in map(self._run.code_of, owners):
            held = code.objects.values()
            has_one = "Command" in code.words or any(each is Command or type(each) is Command for each in held)
            if has_one or code.unread or code.agent_packages:
                return True
            owners += [each for each in code.tools if code.names_of(each) and not holds(owners, each)]
        return False

    def _returned_by(self, agent: LiveAgent, function: Any, *, is_wrapper: bool) -> Iterator[str | None]:
        inputs = Inputs(self._run, agent, Calls(None), None)
        try:
            ends = inputs.endings(function, [], {"**": Unknown("an argument")})
        except NotUnderstood:
            yield None
            return
        for end in ends:
            inputs.resume(end)
            for value in inputs.options_of(end.value):
                yield from _keys_in(inputs, value, is_update=not is_wrapper)


def _keys_in(inputs: Inputs, value: Any, *, is_update: bool) -> Iterator[str | None]:
    content, kind = inputs.content(value), inputs.kind_of(value)
    if isinstance(content, Entries) and kind is Command:
        yield from (
            key for each in inputs.options_of(content.known["update"]) for key in _keys_in(inputs, each, is_update=True)
        )
    elif isinstance(content, Entries) and kind is dict and is_update:
        yield from (*content.known, *([None] if content.rest else []))
        added = inputs.content(content.known.get("messages", Items(list)))
        parts = [each for each in parts_of(added) if each is not ABSENT] if isinstance(added, Items) else [None]
        kinds = {inputs.kind_of(option) for part in parts for option in inputs.options_of(part)}
        yield from [] if kinds <= {AIMessage, ToolMessage} else [_OTHER_MESSAGES]
    elif not (
        is_simple(content)
        or kind is str
        or (kind is dict and not is_update)
        or (kind and issubclass(kind, BaseMessage))
    ):
        yield None
