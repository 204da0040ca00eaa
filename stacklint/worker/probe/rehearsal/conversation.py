"""Plays one script through a root agent, in one mode."""

import asyncio
import contextlib
import contextvars
import itertools
import re
import sys
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from types import FrameType
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.errors import InvalidUpdateError
from langgraph.types import Command

from stacklint.snapshot import Site
from stacklint.snapshot.rehearsal import Fault
from stacklint.snapshot.script import QUESTION, Turn
from stacklint.wording import listed
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ProbeStopped
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.releases import durability_with_one_worker
from stacklint.worker.load.factories import THREAD_ID
from stacklint.worker.load.made_up.arguments import with_required_fields
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.probe.rebuild import RootAgent, with_default_context
from stacklint.worker.probe.rehearsal.decision_inputs import state_declaration
from stacklint.worker.probe.rehearsal.made_up import answer_to, for_person, question
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.play import AgentTurn, Play, PlayEnded, ScriptedFailure, current_turn
from stacklint.worker.probe.rehearsal.priced import clock_for
from stacklint.worker.probe.rehearsal.saving import saver_with, serializer_of
from stacklint.worker.probe.rehearsal.scripted_model import ANSWER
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


def runs_async(root: RootAgent) -> bool:
    return root.invocation.needs_async(layer for agent in root.agents for layer in agent.middleware)


class _ScriptRun:
    def __init__(self, root: RootAgent, play: Play) -> None:
        self._root, self._play, self._script = root, play, play.script
        invocation = root.invocation
        if (context := self._script.context) is not None:
            invocation = replace(invocation, context=context, configurable=invocation.configurable | context)
        schema = root.agent.declared.get("context_schema")
        invocation = with_default_context(invocation, schema)
        if self._script.turns[0].person and schema and isinstance(invocation.context, dict | None) and may_make_up():
            invocation = replace(invocation, context=with_required_fields(schema, invocation.context or {}))
        self._invocation = invocation
        self._state = invocation.state | (self._script.state or {})
        play.given = [self._invocation.context, self._invocation.configurable, *self._state.values()]
        play.serializer = serializer_of(root.checkpointer)
        store = invocation.safe_store()
        # In its simplest shape, a saved value comes back as the very object.
        saver = saver_with(None if play.mode.plain or play.mode.by_reference else play.serializer)
        self._graph = observed_graph(root.agent).copy({"checkpointer": saver, "store": store})
        self._runner = asyncio.Runner() if runs_async(root) != play.mode.other_way else None
        earlier = [each for asked in self._script.history for each in (HumanMessage(asked), AIMessage(ANSWER))]
        self._histories: dict[int, list[Any]] = {0: earlier}
        """What the next turn of each thread passes in, before its own message."""
        self._thread_ids = {turn.thread: f"{THREAD_ID}{'+' * turn.thread}" for turn in self._script.turns}

    def all_turns(self) -> None:
        turns = self._script.turns
        for number, (turn, following) in enumerate(itertools.zip_longest(turns, turns[1:])):
            if following and following.overlaps:
                self._at_once((turn, following))
            elif not turn.overlaps:
                if (result := self._turn(turn)) is None:
                    return
                messages = list(result.get("messages", ()))
                self._play.final_result = "".join(
                    str(each.content) for each in messages[-1:] if is_a(each, "ToolMessage")
                )
                if not (self._root.checkpointer or self._root.served):  # The caller keeps the conversation.
                    self._histories[turn.thread] = messages
                    self._thread_ids[turn.thread] = f"{THREAD_ID}-{number}"

    def _begin(self, turn: Turn) -> tuple[AgentTurn, dict[str, Any]]:
        """The turn of the root agent, and its input."""
        play = self._play
        if turn.message == QUESTION and self._invocation.message is not None:
            turn = replace(turn, message=self._invocation.message)
        agent_turn = replace(play.begin_turn(self._root.agent, turn.replies), thread=turn.thread)
        self._switch_to(agent_turn)
        play.summarized = set() if turn.summarized and not play.mode.plain else None
        play.record("user", agent_turn, text=turn.message)
        messages = [*self._histories.pop(turn.thread, ()), HumanMessage(question(turn.message, play.mode))]
        return agent_turn, {**for_person(self._state, turn.person), "messages": messages}

    def _switch_to(self, agent_turn: AgentTurn) -> None:
        self._play.root_turn = agent_turn
        current_turn.set(agent_turn)

    def _turn(self, turn: Turn) -> dict[str, Any] | None:
        play, (agent_turn, given) = self._play, self._begin(turn)
        result = self._invoke(given, turn)
        for _ in range(MAX_PAUSES):
            pauses = result.get("__interrupt__") or ()
            if not pauses and not self._is_at_breakpoint(turn):
                return result
            if not pauses:
                play.record("pause", agent_turn, text="a breakpoint")
            if self._script.decision == "wait":
                return None
            answers = {pause.id: answer_to(pause, self._script.decision, play.mode) for pause in pauses}
            play.has_paused = True
            play.record("resume", agent_turn, text=", ".join(map(as_json, answers.values())))
            result = self._invoke(Command(resume=answers) if answers else None, turn)
        return play.give_up("it keeps pausing, whatever the made-up answer", place=self._root.agent.place)

    def _at_once(self, turns: tuple[Turn, ...]) -> None:
        """A stream goes on only when it is read, so the runs alternate in the same way in every play."""
        stream = self._graph.astream if self._runner else self._graph.stream
        runs: deque[tuple[AgentTurn, Any]] = deque()
        for turn in turns:
            agent_turn, given = self._begin(turn)
            runs.append((agent_turn, stream(given, stream_mode="updates", **self._arguments(turn))))

        async def alternate() -> None:
            while runs:
                self._switch_to(runs[0][0])
                runs.rotate(-1) if await anext(runs[0][1], None) else runs.popleft()

        if self._runner:
            self._runner.run(alternate(), context=contextvars.copy_context())
        while runs:
            self._switch_to(runs[0][0])
            runs.rotate(-1) if next(runs[0][1], None) else runs.popleft()

    def _arguments(self, turn: Turn) -> dict[str, Any]:
        invocation = self._invocation
        configurable = for_person(invocation.configurable, turn.person) | {"thread_id": self._thread_ids[turn.thread]}
        configurable.pop("checkpoint_id", None)
        limit = invocation.recursion_limit if self._script.own_limit else None
        return {
            # One task at a time, so that every play of a script has the same steps.
            "config": {"configurable": configurable, "recursion_limit": limit or RECURSION_LIMIT, "max_concurrency": 1},
            "context": for_person(invocation.context, turn.person),
            "durability": durability_with_one_worker(),
        }

    def _invoke(self, given: Any, turn: Turn) -> dict[str, Any]:
        arguments = self._arguments(turn)
        if self._runner:
            return dict(self._runner.run(self._graph.ainvoke(given, **arguments), context=contextvars.copy_context()))
        return dict(self._graph.invoke(given, **arguments))

    def _is_at_breakpoint(self, turn: Turn) -> bool:
        has_any = any(
            agent.graph.interrupt_before_nodes or agent.graph.interrupt_after_nodes for agent in self._root.agents
        )
        return has_any and bool(self._graph.get_state(self._arguments(turn)["config"]).next)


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
