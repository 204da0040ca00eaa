"""Plays one script through a root agent, in one mode."""

import asyncio
import contextlib
import contextvars
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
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
from stacklint.worker.guard.stops import ProbeStopped
from stacklint.worker.library.releases import durability_with_one_worker
from stacklint.worker.load.factories import THREAD_ID
from stacklint.worker.probe.rebuild import RootAgent, with_default_context
from stacklint.worker.probe.rehearsal.decision_inputs import state_declaration
from stacklint.worker.probe.rehearsal.made_up import answer_to, question
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.play import Play, PlayEnded, ScriptedFailure, current_turn
from stacklint.worker.probe.rehearsal.priced import clock_for
from stacklint.worker.probe.rehearsal.saving import saver_with, serializer_of
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.conversions import as_json

MAX_PAUSES = 60
RECURSION_LIMIT = 9_999
VALUES_ADVICE = "if it needs run-time values, give them in the `context` or `tool-results` setting"
_CONFLICT = re.compile(r"At key '(.+?)': .*only one value per step")


def run_script(root: RootAgent, play: Play) -> None:
    play.begin()
    with contextlib.suppress(PlayEnded), _watching(play.mode.watched, play), clock_for(play):
        try:
            _ScriptRun(root, play).all_turns()
        except PlayEnded:
            raise
        except BaseException as error:
            _explain(failures.first_cause(error), play)
        if not play.replies and play.script.decision == "approve":
            play.give_up("a hook ends each turn before the model is called", VALUES_ADVICE, root.agent.place)


class _ScriptRun:
    def __init__(self, root: RootAgent, play: Play) -> None:
        self._root, self._play, self._script = root, play, play.script
        invocation = root.invocation
        if (context := self._script.context) is not None:
            invocation = replace(invocation, context=context, configurable=invocation.configurable | context)
        self._invocation = with_default_context(invocation, root.agent.declared.get("context_schema"))
        self._state = invocation.state | (self._script.state or {})
        play.given = [self._invocation.context, self._invocation.configurable, *self._state.values()]
        play.serializer = serializer_of(root.checkpointer)
        store = invocation.safe_store()
        self._graph = observed_graph(root.agent).copy({"checkpointer": saver_with(play.serializer), "store": store})
        is_async = invocation.needs_async(layer for agent in root.agents for layer in agent.middleware)
        self._runner = asyncio.Runner() if is_async != play.mode.other_way else None
        self._thread = THREAD_ID

    def all_turns(self) -> None:
        history: list[Any] = []
        for number, turn in enumerate(self._script.turns):
            if (result := self._turn(turn, history)) is None:
                return
            if not (self._root.checkpointer or self._root.served):  # The caller keeps the conversation.
                history, self._thread = list(result.get("messages", ())), f"{THREAD_ID}-{number}"

    def _turn(self, turn: Turn, history: list[Any]) -> dict[str, Any] | None:
        play = self._play
        if turn.message == QUESTION and self._invocation.message is not None:
            turn = replace(turn, message=self._invocation.message)
        agent_turn = play.root_turn = play.begin_turn(self._root.agent, turn.replies)
        current_turn.set(agent_turn)
        play.summarized = set() if turn.summarized and not play.mode.plain else None
        play.record("user", agent_turn, text=turn.message)
        result = self._invoke({**self._state, "messages": [*history, HumanMessage(question(turn.message, play.mode))]})
        for _ in range(MAX_PAUSES):
            pauses = result.get("__interrupt__") or ()
            if not pauses and not self._is_at_breakpoint():
                return result
            if not pauses:
                play.record("pause", agent_turn, text="a breakpoint")
            if self._script.decision == "wait":
                return None
            answers = {pause.id: answer_to(pause, self._script.decision, play.mode) for pause in pauses}
            play.has_paused = True
            play.record("resume", agent_turn, text=", ".join(map(as_json, answers.values())))
            result = self._invoke(Command(resume=answers) if answers else None)
        return play.give_up("it keeps pausing, whatever the made-up answer", place=self._root.agent.place)

    def _config(self) -> dict[str, Any]:
        configurable = {**self._invocation.configurable, "thread_id": self._thread}
        configurable.pop("checkpoint_id", None)
        # One task at a time, so that every play of a script has the same steps.
        return {"configurable": configurable, "recursion_limit": RECURSION_LIMIT, "max_concurrency": 1}

    def _invoke(self, given: Any) -> dict[str, Any]:
        arguments = {
            "config": self._config(),
            "context": self._invocation.context,
            "durability": durability_with_one_worker(),
        }
        if self._runner:
            return dict(self._runner.run(self._graph.ainvoke(given, **arguments), context=contextvars.copy_context()))
        return dict(self._graph.invoke(given, **arguments))

    def _is_at_breakpoint(self) -> bool:
        has_any = any(
            agent.graph.interrupt_before_nodes or agent.graph.interrupt_after_nodes for agent in self._root.agents
        )
        return has_any and bool(self._graph.get_state(self._config()).next)


def _explain(error: BaseException, play: Play) -> None:
    """Of what leaves the graph, only a tool's own failure is as it should be."""
    if isinstance(error, PlayEnded) or any(isinstance(cause, ScriptedFailure) for cause in (error, error.__cause__)):
        return
    if isinstance(error, InvalidUpdateError) and (match := _CONFLICT.search(str(error))):
        _conflict(match[1], play)
    crash = failures.crash_of(error)
    if isinstance(error, ProbeStopped):
        play.give_up("a hook waits for input, exits, or calls a model that is no chat model", place=crash.place)
    play.give_up(f"it raised {crash}", VALUES_ADVICE if crash.place else "", crash.place)


def _conflict(key: str, play: Play) -> None:
    if len(writers := play.writers.get(key, [])) < 2:
        return
    agent, names = writers[-1][0], list(dict.fromkeys(name for _, name, _ in writers))
    places = list(dict.fromkeys(place.labelled("it is written here") for _, _, place in writers if place))
    place = state_declaration(agent, key) or (places.pop(0) if places else agent.place)
    play.end_with_fault(Fault("conflict", agent.route, listed(names), place, subject=key, related=tuple(places[:3])))


@contextlib.contextmanager
def _watching(site: Site | None, play: Play) -> Iterator[None]:
    """Notes whether one expression is evaluated."""
    if site is None:
        yield
        return

    def in_frame(frame: FrameType, event: str, _argument: object) -> Any:
        if event == "opcode" and frames.site_at(frame.f_code, frame.f_lasti) == site:
            play.reached_watched = True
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
