"""Plays one script through a root agent, in one manner."""

import asyncio
import contextlib
import contextvars
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.errors import InvalidUpdateError
from langgraph.types import Command

from stacklint.snapshot import Site
from stacklint.snapshot.rehearsal import Fault
from stacklint.snapshot.script import QUESTION, Turn
from stacklint.wording import listed
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ModelCalled
from stacklint.worker.load.factories import THREAD_ID
from stacklint.worker.probe.rebuild import Invocation, with_default_context
from stacklint.worker.probe.rehearsal import models, tools
from stacklint.worker.probe.rehearsal.inventions import answer_to, question
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.saving import saver_with, serializer_of
from stacklint.worker.probe.rehearsal.sight import state_declaration
from stacklint.worker.probe.rehearsal.stage import Ended, ScriptedFailure, Stage, current_part, theatre
from stacklint.worker.probe.rehearsal.summaries import make_forceable
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.conversions import as_json
from stacklint.worker.spy.tree import LiveAgent

MAX_PAUSES = 60
RECURSION_LIMIT = 9_999
VALUES_ADVICE = "if it needs run-time values, give them in the `context` or `tool-results` setting"
_CONFLICT = re.compile(r"At key '(.+?)': .*only one value per step")


@dataclass(frozen=True)
class Cast:
    """A root agent, and what a run of it is given."""

    root: LiveAgent
    invocation: Invocation
    checkpointer: Any = None
    served: bool = False
    results: dict[str, Any] = field(default_factory=dict)
    """The `tool-results` setting."""

    @property
    def agents(self) -> list[LiveAgent]:
        return [agent for agent in self.root.walk() if agent.graph is not None]


def prepare(casts: list[Cast]) -> None:
    """Put the seams in place. This cannot be undone."""
    agents = [agent for cast in casts for agent in cast.agents]
    models.install()
    tools.install(agents)
    for agent in agents:
        make_forceable(agent)


def play(cast: Cast, stage: Stage) -> None:
    theatre.stage = stage
    with contextlib.suppress(Ended), _watching(stage.manner.watched, stage):
        try:
            _Play(cast, stage).all_turns()
        except Ended:
            raise
        except BaseException as error:
            _explain(failures.first_cause(error), stage)
        if not stage.replies and stage.script.decision == "approve":
            stage.give_up("a hook ends each turn before the model is called", VALUES_ADVICE, cast.root.place)


class _Play:
    def __init__(self, cast: Cast, stage: Stage) -> None:
        self._cast, self._stage, self._script = cast, stage, stage.script
        invocation = cast.invocation
        if (context := self._script.context) is not None:
            invocation = replace(invocation, context=context, configurable=invocation.configurable | context)
        self._invocation = with_default_context(invocation, cast.root.declared.get("context_schema"))
        self._state = invocation.state | (self._script.state or {})
        stage.given = [self._invocation.context, self._invocation.configurable, *self._state.values()]
        stage.serializer = serializer_of(cast.checkpointer)
        store = invocation.safe_store()
        self._graph = observed_graph(cast.root).copy({"checkpointer": saver_with(stage.serializer), "store": store})
        is_async = invocation.needs_async(layer for agent in cast.agents for layer in agent.middleware)
        self._runner = asyncio.Runner() if is_async != stage.manner.other_way else None
        self._thread = THREAD_ID

    def all_turns(self) -> None:
        history: list[Any] = []
        for number, turn in enumerate(self._script.turns):
            if (result := self._turn(turn, history)) is None:
                return
            if not (self._cast.checkpointer or self._cast.served):  # The caller keeps the conversation.
                history, self._thread = list(result.get("messages", ())), f"{THREAD_ID}-{number}"

    def _turn(self, turn: Turn, history: list[Any]) -> dict[str, Any] | None:
        stage = self._stage
        if turn.message == QUESTION and self._invocation.message is not None:
            turn = replace(turn, message=self._invocation.message)
        part = stage.root_part = stage.part_of(self._cast.root, turn.replies)
        current_part.set(part)
        stage.summarized = set() if turn.summarized and not stage.manner.plain else None
        stage.record("user", part, text=turn.message)
        result = self._invoke(
            {**self._state, "messages": [*history, HumanMessage(question(turn.message, stage.manner))]}
        )
        for _ in range(MAX_PAUSES):
            pauses = result.get("__interrupt__") or ()
            if not pauses and not self._is_at_breakpoint():
                return result
            if not pauses:
                stage.record("pause", part, text="a breakpoint")
            if self._script.decision == "wait":
                return None
            answers = {pause.id: answer_to(pause, self._script.decision, stage.manner) for pause in pauses}
            stage.has_paused = True
            stage.record("resume", part, text=", ".join(map(as_json, answers.values())))
            result = self._invoke(Command(resume=answers) if answers else None)
        return stage.give_up("it keeps pausing, whatever the made-up answer", place=self._cast.root.place)

    def _config(self) -> dict[str, Any]:
        configurable = {**self._invocation.configurable, "thread_id": self._thread}
        configurable.pop("checkpoint_id", None)
        # One task at a time, so that every play of a script has the same steps.
        return {"configurable": configurable, "recursion_limit": RECURSION_LIMIT, "max_concurrency": 1}

    def _invoke(self, given: Any) -> dict[str, Any]:
        arguments = {"config": self._config(), "context": self._invocation.context, "durability": "exit"}
        if self._runner:
            return dict(self._runner.run(self._graph.ainvoke(given, **arguments), context=contextvars.copy_context()))
        return dict(self._graph.invoke(given, **arguments))

    def _is_at_breakpoint(self) -> bool:
        has_any = any(
            agent.graph.interrupt_before_nodes or agent.graph.interrupt_after_nodes for agent in self._cast.agents
        )
        return has_any and bool(self._graph.get_state(self._config()).next)


def _explain(error: BaseException, stage: Stage) -> None:
    """Of what leaves the graph, only a tool's own failure is as it should be."""
    if isinstance(error, Ended) or any(isinstance(cause, ScriptedFailure) for cause in (error, error.__cause__)):
        return
    if isinstance(error, InvalidUpdateError) and (match := _CONFLICT.search(str(error))):
        _conflict(match[1], stage)
    crash = failures.crash_of(error)
    if isinstance(error, ModelCalled):
        stage.give_up("a hook waits for input, exits, or calls a model that is no chat model", place=crash.place)
    stage.give_up(f"it raised {crash}", VALUES_ADVICE if crash.place else "", crash.place)


def _conflict(key: str, stage: Stage) -> None:
    if len(writers := stage.writers.get(key, [])) < 2:
        return
    agent, names = writers[-1][0], list(dict.fromkeys(name for _, name, _ in writers))
    places = list(dict.fromkeys(place.labelled("it is written here") for _, _, place in writers if place))
    place = state_declaration(agent, key) or (places.pop(0) if places else agent.place)
    stage.find(Fault("conflict", agent.route, listed(names), place, subject=key, related=tuple(places[:3])))


@contextlib.contextmanager
def _watching(site: Site | None, stage: Stage) -> Iterator[None]:
    """Notes whether one expression is evaluated."""
    if site is None:
        yield
        return

    def in_frame(frame: FrameType, event: str, _argument: object) -> Any:
        if event == "opcode" and frames.site_at(frame.f_code, frame.f_lasti) == site:
            stage.passed_watched = True
        return in_frame

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        if frame.f_code.co_filename != site.path:
            return None
        frame.f_trace, frame.f_trace_opcodes = in_frame, True
        return in_frame

    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports no opcodes unless some frame has asked before.
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)
