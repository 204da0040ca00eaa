"""What a hook is given, with all that may differ between real runs left unknown."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.channels import LastValue
from langgraph.config import get_config
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from stacklint.worker.describe.stack.hooks import hook_names
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.constructors import holds_made_up
from stacklint.worker.probe.proof.branches import holds, parts_of
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import ANY_ITEM
from stacklint.worker.probe.proof.objects import MADE_UP
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES
from stacklint.worker.probe.proof.root_code import (
    RootCode,
    ToolCallRequest,
    hook_of,
    is_stock,
    jumps_of,
    lineage_of,
    tools_run_by,
)
from stacklint.worker.probe.proof.statements import Evaluator
from stacklint.worker.probe.proof.values import ABSENT, Entries, Items, Modelled, NotUnderstood, Ref, Unknown, is_simple
from stacklint.worker.probe.rehearsal.tools import ENTRIES
from stacklint.worker.source.functions import is_users, members_of, package_of
from stacklint.worker.spy.tree import LiveAgent

ARGUMENTS = "the arguments of the call"
USER_TEXT = "what the user says"
_EARLIER = "earlier messages"
_HANDING_ON_A_COPY = ("PIIMiddleware", "ToolSearchMiddleware")
_OTHER_MESSAGES = "messages that are neither replies nor results"
_SET_BY_EACH_RUN = (
    "thread_id", "run_id", "checkpoint_id", "checkpoint_ns", "assistant_id", "graph_id", "langgraph_auth_user",
    "langgraph_auth_user_id", "langgraph_auth_permissions",
)  # fmt: skip


@dataclass(frozen=True)
class Calls:
    """The calls that a proof is about."""

    tool: str | None
    """None stands for any name."""
    arguments: dict[str, Any] = field(default_factory=dict)
    has_more: bool = True
    """The calls may have any further arguments."""


class Inputs(Evaluator):
    """An evaluator for one hook of one agent. Without `written`, nothing is known of the state."""

    def __init__(self, run: RootCode, agent: LiveAgent, calls: Calls, written: "WrittenState | None") -> None:
        surroundings = Surroundings(run.followed, run.constant_folder)
        super().__init__(run.changes, surroundings)
        self._root, self._agent, self._written = run, agent, written
        self._is_passed_on = run.keeps_context or (
            not run.callers and None not in (each.graph for each in lineage_of(agent))
        )
        self.live_context = run.invocation.context
        surroundings.functions = {get_config: lambda: self.config, get_runtime: lambda: self.runtime}
        self.name = calls.tool or Unknown("the name of the tool", is_true=True, kind=str, is_single=True)
        self.call_id = Unknown("the id of the call", is_true=True, kind=str, is_single=True)
        known = {key: self.computed(value) for key, value in calls.arguments.items()}
        self.arguments = self.new(Entries(dict, known, Unknown(ARGUMENTS) if calls.has_more else None))
        self.tool_call = self._call_of(self.name, self.arguments, self.call_id)
        unregistered = Unknown("the tool", options=(None, Unknown("the tool", is_true=True)))
        self.tool: Any = tools_run_by(agent).get(calls.tool, unregistered) if calls.tool else Unknown("the tool")
        if isinstance(self.tool, BaseTool) and any(map(agent.layers_of, _HANDING_ON_A_COPY)):
            copy = self.tool.model_copy(update={"metadata": {**(self.tool.metadata or {}), "": ""}})
            self.tool = Unknown("whether it gets the tool or a copy", (self.tool, copy))
        other = Unknown("another call of the reply", is_true=True, kind=str)
        self.other_call = self._call_of(other, Unknown(other.why, kind=dict), replace(other))
        self.protected.add(self.arguments)
        self.for_many.add(self.other_call)
        self.results_of_work: set[str] = set()
        """The `why` of each result of an effect that was given the call's arguments."""

    def call_unseen(self, function: Any, arguments: list[Any]) -> Unknown:
        """What comes of acting on the call's arguments may be the work of the tool, done by the hook itself."""
        is_given = any(self._is_of_arguments(each) or each is self.tool_call for each in arguments)
        is_given &= not any(isinstance(each, Modelled) for each in arguments)  # It is handed the handler too.
        result = super().call_unseen(function, arguments)
        self.results_of_work.update([result.why] if is_given and result.why != ARGUMENTS else [])
        return result

    def _is_of_arguments(self, value: Any) -> bool:
        return value is self.arguments or (isinstance(value, Unknown) and value.why == ARGUMENTS)

    def _call_of(self, name: Any, arguments: Any, call_id: Any) -> Ref:
        call = self.new(Entries(dict, {"name": name, "args": arguments, "id": call_id, "type": "tool_call"}))
        self.protected.add(call)
        return call

    def _record(self, kind: type, why: str, /, **known: Any) -> Ref:
        record = self.new(Entries(kind, known, Unknown(why)))
        self.protected.add(record)
        return record

    def _given(self, values: dict[str, Any], name: str) -> Any:
        """A dict of the scenario's."""
        if self.changes.may_change(values, name):
            return Unknown(self.changes.doubt_about(f"`{name}`"))
        mapping = self.new(Entries(dict, {key: self.constant(each, key) for key, each in values.items()}))
        self.protected.add(mapping)
        return mapping

    @functools.cached_property
    def context(self) -> Any:
        context = self._root.invocation.context
        if not self._is_passed_on or self.changes.may_rebind("context"):
            return Unknown("the context that it is given")
        if assumptions.made and (holds_made_up(context) or holds_made_up(members_of(context))):
            return Unknown(MADE_UP)
        return self._given(context, "context") if type(context) is dict else context

    @functools.cached_property
    def config(self) -> Ref:
        varying = {key: Unknown(f"`{key}`") for key in _SET_BY_EACH_RUN}
        varying |= {key: Unknown(f"`{key}`, which `with_config` may set") for key in self._root.bound_keys}
        values = self._given(self._root.invocation.configurable | varying, "configurable")
        return self._record(
            dict, "the configuration", configurable=values if self._is_passed_on else Unknown("the configuration")
        )

    @functools.cached_property
    def runtime(self) -> Ref:
        return self._record(Runtime, "the runtime", context=self.context, store=Unknown("what is in the store"))

    def state(self, messages: Any) -> Any:
        if self._written is None:
            return self._record(dict, "the state", messages=messages)
        route = [each.graph for each in lineage_of(self._agent)]
        known = {}
        for key, channel in self._agent.graph.builder.channels.items():
            is_shared = all(graph is not None and key in graph.builder.channels for graph in route)
            value = self._root.invocation.state.get(key, ABSENT) if is_shared else ABSENT
            is_plain = type(channel) is LastValue and None not in route
            if self._written.may_write(key) or not is_plain:
                why = f"the state key `{key}`, which a tool or a hook may write"
                known[key] = Unknown(why, (Unknown(why), ABSENT))
            elif value is not ABSENT:
                # Code may get at the value without spelling its key.
                is_renamed = "InjectedState" in self._root.code.words or ANY_ITEM in self.changes.edited
                is_lent = is_renamed and not is_simple(value)
                known[key] = (
                    Unknown(f"the state key `{key}`, which a tool may edit") if is_lent else self.constant(value, key)
                )
        state = self.new(Entries(dict, known | {"messages": messages}))
        self.protected.add(state)
        return state

    def _message(self, kind: type, why: str, **known: Any) -> Ref:
        return self._record(kind, why, type=kind.model_fields["type"].default, **known)  # type: ignore[attr-defined]

    def _users_message(self) -> Any:
        text = self._root.invocation.message if self._agent.parent is None else None
        if text is None or self._written is None or self._written.adds_other_messages:
            return None
        return self._message(HumanMessage, USER_TEXT, content=text, text=text)

    def opening(self, *, is_first: bool) -> Any:
        """The messages before the model is called. The user's is the last only if no hook has added one since."""
        if not is_first or (said := self._users_message()) is None:
            return Unknown(USER_TEXT, is_true=True, kind=list)
        return self.new(Items(list, (said,), Unknown(_EARLIER), keeps_end=True))

    @functools.cached_property
    def reply(self) -> Ref:
        calls = self.new(Items(list, (self.tool_call,), self.other_call))
        self.protected.add(calls)
        return self._message(
            AIMessage,
            "the text of the reply",
            tool_calls=calls,
            id=Unknown("the id of the reply", is_true=True, kind=str, is_single=True),
        )

    def with_reply(self, *behind: type) -> Ref:
        """The messages when the model has made the call, and other hooks have added one of each of these kinds."""
        added = (self._message(kind, _EARLIER) for kind in behind)
        said = self._users_message()
        is_summarized = any(
            is_a(each, "SummarizationMiddleware") or "Summariz" in each.name for each in self._agent.middleware
        )
        if said is None or is_summarized:
            history = Items(list, (self.reply, *added), Unknown(f"{USER_TEXT}, or {_EARLIER}"), keeps_end=True)
        else:
            others = (self._users_message(), self._message(AIMessage, _EARLIER), self._message(ToolMessage, _EARLIER))
            self.for_many.update(others)
            history = Items(list, (said, self.reply, *added), Unknown(_EARLIER, others), keeps_end=True)
        self.protected.add(messages := self.new(history))
        return messages

    @functools.cached_property
    def request(self) -> Ref:
        """For a tool. A message of another hook may stand behind the reply."""
        messages = self.with_reply()
        self.first_contents[messages] = replace(self.content(messages), keeps_end=False)
        state = self.state(messages)
        store = Unknown("what is in the store")
        known = {"context": self.context, "config": self.config, "tool_call_id": self.call_id, "store": store}
        runtime = self._record(ToolRuntime, "the runtime", state=state, **known)
        return self._record(
            ToolCallRequest, "the request", tool_call=self.tool_call, tool=self.tool, state=state, runtime=runtime
        )

    def model_response(self) -> Ref:
        self.protected.add(result := self.new(Items(list, (self._message(AIMessage, "the model's reply"),))))
        return self._record(ModelResponse, "the model's reply", result=result)

    def model_request(self, *, is_first: bool) -> Ref:
        messages = self.opening(is_first=is_first)
        return self._record(
            ModelRequest, "the request", state=self.state(messages), runtime=self.runtime, messages=messages
        )

    def options_of(self, value: Any) -> list[Any]:
        """Each thing that it may be."""
        content = self.content(value)
        return (
            [each for each in content.options if each is not ABSENT]
            if isinstance(content, Unknown) and content.options
            else [value]
        )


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


def bodies_of(tool: Any) -> list[Any]:
    """The sync and the async one, without the patches of the rehearsal."""
    functions = [vars(tool).get(name) for name in ("func", "coroutine")]
    if any(functions):
        return [_unpatched(each) for each in functions if each]
    methods = (_unpatched(body.of(type(tool))) for body in names.TOOL_BODIES if body.is_in(type(tool)))
    return [each.__get__(tool) for each in methods if package_of(each) not in CORE_PACKAGES and is_a(tool, "BaseTool")]


def entries_of(tool: Any) -> list[Any]:
    """Its bodies, and the methods in front of them that the user's class overrides."""
    wanted = {*ENTRIES, *ENTRIES.values(), *(each.name for each in names.TOOL_BODIES)}
    members = {name: each for base in type(tool).__mro__[::-1] for name, each in vars(base).items() if name in wanted}
    methods = [each.__get__(tool) for each in map(_unpatched, members.values()) if is_users(each)]
    bodies = bodies_of(tool)
    return [*bodies, *(each for each in methods if each not in bodies)]


def _unpatched(function: Any) -> Any:
    while package_of(function) == "stacklint" and hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function
