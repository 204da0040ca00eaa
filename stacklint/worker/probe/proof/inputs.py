"""What a hook is given, with all that may differ between real runs left unknown."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.channels import LastValue
from langgraph.config import get_config
from langgraph.runtime import Runtime, get_runtime

from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.constructors import holds_made_up
from stacklint.worker.probe.proof.call_inputs import ARGUMENTS, CallInputs, Calls
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import ANY_ITEM
from stacklint.worker.probe.proof.objects import MADE_UP
from stacklint.worker.probe.proof.root_code import (
    RootCode,
    ToolCallRequest,
    lineage_of,
    tools_run_by,
)
from stacklint.worker.probe.proof.values import ABSENT, Entries, Items, Modelled, Ref, Unknown, is_simple
from stacklint.worker.source.functions import members_of
from stacklint.worker.spy.tree import LiveAgent

if TYPE_CHECKING:
    from stacklint.worker.probe.proof.written_state import WrittenState

USER_TEXT = "what the user says"
_EARLIER = "earlier messages"
_HANDING_ON_A_COPY = ("PIIMiddleware", "ToolSearchMiddleware")
_SET_BY_EACH_RUN = (
    "thread_id", "run_id", "checkpoint_id", "checkpoint_ns", "assistant_id", "graph_id", "langgraph_auth_user",
    "langgraph_auth_user_id", "langgraph_auth_permissions",
)  # fmt: skip


class Inputs(CallInputs):
    """An evaluator for one hook of one agent. Without `written`, nothing is known of the state."""

    def __init__(self, run: RootCode, agent: LiveAgent, calls: Calls, written: "WrittenState | None") -> None:
        surroundings = Surroundings(run.followed, run.constant_folder)
        super().__init__(run.changes, surroundings, calls)
        self._root, self._agent, self._written = run, agent, written
        self._is_passed_on = run.keeps_context or (
            not run.callers and None not in (each.graph for each in lineage_of(agent))
        )
        self.live_context = run.invocation.context
        surroundings.functions = {get_config: lambda: self.config, get_runtime: lambda: self.runtime}
        unregistered = Unknown("the tool", options=(None, Unknown("the tool", is_true=True)))
        self.tool: Any = tools_run_by(agent).get(calls.tool, unregistered) if calls.tool else Unknown("the tool")
        if isinstance(self.tool, BaseTool) and any(map(agent.layers_of, _HANDING_ON_A_COPY)):
            copy = self.tool.model_copy(update={"metadata": {**(self.tool.metadata or {}), "": ""}})
            self.tool = Unknown("whether it gets the tool or a copy", (self.tool, copy))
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
