"""The state of one play: what has happened so far, and how it ends."""

import itertools
from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from stacklint.snapshot import Place, Problem
from stacklint.snapshot.rehearsal import NOT_REHEARSED, Fault, Scene, Sent, Step, StepKind
from stacklint.snapshot.script import Call, Reply, Script
from stacklint.worker.probe.rehearsal.crashes import CrashCause
from stacklint.worker.probe.rehearsal.made_up import PlayMode, SchemaFiller
from stacklint.worker.probe.rehearsal.scripted_model import ModelHistory, ScriptedModel
from stacklint.worker.runtime.state import observed
from stacklint.worker.spy.tree import LiveAgent

STAND_IN_ADVICE = "replace it with a stand-in in the target's `before-import` setting"
MAX_STEPS = 50_000


class PlayEnded(BaseException):
    """Ends a play, past any middleware that would retry or carry on."""


class ScriptedFailure(ConnectionError):
    """What a tool raises when the script says that it fails."""


@dataclass(frozen=True)
class Suspicion:
    """A crash, which is a fault only if replays bear that out."""

    cause: CrashCause
    in_parallel: bool
    after_pause: bool


@dataclass(frozen=True)
class PlayResult:
    """One play of a script."""

    scene: Scene
    suspicion: Suspicion | None = None
    hook_calls: int = 0
    """How many hooks had been called by its end."""
    reached_watched: bool = False
    is_blocked: bool = False
    """The guard or the deadline ended it, as they would in any style."""
    last_calls: Reply | None = None
    """The root agent's latest reply that called a tool."""
    final_result: str = ""
    """The text of the tool's result on which the last turn ended, if it did."""
    """The last message of the last turn is a tool's result."""


@dataclass(frozen=True)
class MessageEdit:
    """A hook's change to the messages."""

    layer: Any
    hook: str
    place: Place
    by_user: bool
    call_ids: frozenset[str] = frozenset()
    function: Any = None


@dataclass(eq=False)
class AgentTurn:
    """One agent's share of a turn."""

    agent: LiveAgent
    model: ScriptedModel
    depth: int = 0
    thread: int = 0
    requests: int = 0
    jumps: Counter[str] = field(default_factory=Counter)
    jumps_since_request: int = 0
    forced: int = 0


current_turn: ContextVar[AgentTurn] = ContextVar("current_part")


class Play:
    root_turn: AgentTurn

    def __init__(self, script: Script, mode: PlayMode, number: int, results: dict[str, Any]) -> None:
        self.script, self.mode, self.results = script, mode, results
        self.filler = SchemaFiller(mode.style)
        self.serializer: Any = None
        """The user's, if the agent has a checkpointer."""
        self.given: list[Any] = []
        self.replies: list[Any] = []
        self.scripted: dict[str, Call] = {}
        """By call id."""
        self.agent_turns: dict[str, AgentTurn] = {}
        """By the id of the `task` call, which starts again at each resume."""
        self.attempts: Counter[str] = Counter()
        self.completions: Counter[str] = Counter()
        self.repeats_on_resume: dict[str, Fault] = {}
        """What is at fault if the call with this id completes again."""
        self.edits: dict[tuple[str, ...], list[MessageEdit]] = {}
        self.outlines: dict[tuple[tuple[str, ...], int], Any] = {}
        """What each model wrapper last got and passed on, by the agent's route and the identity of the layer."""
        self.writers: dict[str, list[tuple[LiveAgent, str, Place | None]]] = {}
        """Who wrote each state key for the calls of the latest reply."""
        self.histories: dict[tuple[str, ...], ModelHistory] = {}
        self.summarized: set[int] | None = None
        """The summarizers that have fired, while one is due."""
        self.keeps_little = False
        """The summary that is due keeps only the latest reply."""
        self.sizes: dict[tuple[int, str, str], list[int]] = {}
        """The length of each value that a hook has written, by the identity of its layer, its name and the key."""
        self.added_tools: dict[str, Fault] = {}
        """What is at fault if the tool with this name, which a wrapper has offered, cannot run."""
        self.hook_calls = 0
        self.reached_watched = self.has_paused = False
        self.final_result = ""
        self.waits = Counter[int]()
        """How many sleeps were cut short, by the number of replies before them."""
        self.last_calls: Reply | None = None
        self._ids = (f"{number}{count:03}" for count in itertools.count(1))
        self._steps: list[Step] = []
        self._last_sent: dict[tuple[str, ...], Sent] = {}
        self._refusals = observed.times_blocked.copy()
        self._ending: PlayResult | None = None

    def begin(self) -> None:
        _begun[:] = [self]

    def new_id(self) -> str:
        """Plays share the scratch copy of an audit table, so each has ids of its own."""
        return next(self._ids)

    def begin_turn(self, agent: LiveAgent, replies: tuple[Reply, ...], depth: int = 0) -> AgentTurn:
        return AgentTurn(
            agent,
            ScriptedModel(agent, replies, self.histories.setdefault(agent.route, ModelHistory()), self.mode),
            depth,
        )

    def record(self, kind: StepKind, agent_turn: AgentTurn, depth: int = 0, **fields: Any) -> int:
        if self._ending:
            raise PlayEnded
        if len(self._steps) > MAX_STEPS:
            self.give_up("it does not come to an end")
        if sent := fields.get("request"):
            last, self._last_sent[agent_turn.agent.route] = self._last_sent.get(agent_turn.agent.route), sent
            repeats = [name for name in ("system", "tools") if last and getattr(last, name) == getattr(sent, name)]
            fields["request"] = replace(sent, repeats=tuple(repeats), **dict.fromkeys(repeats, ()))
        depth += agent_turn.depth
        self._steps.append(Step(kind, agent_turn.agent.route, depth=depth, thread=agent_turn.thread, **fields))
        return len(self._steps) - 1

    def amend(self, index: int, **fields: Any) -> None:
        self._steps[index] = replace(self._steps[index], **fields)

    def end_with_fault(self, fault: Fault, suspicion: Suspicion | None = None) -> NoReturn:
        self._end(PlayResult(Scene(self.script.name, tuple(self._steps), fault), suspicion))

    def give_up(self, reason: str, advice: str = "", place: Place | None = None) -> NoReturn:
        self._end(PlayResult(Scene(self.script.name, tuple(self._steps), unplayed=unplayed(reason, advice, place))))

    def finish(self) -> NoReturn:
        self._end(PlayResult(Scene(self.script.name, tuple(self._steps))))

    def result(self) -> PlayResult:
        ending = self._ending or self._unless_refused(PlayResult(Scene(self.script.name, tuple(self._steps))))
        return replace(
            ending,
            hook_calls=self.hook_calls,
            reached_watched=self.reached_watched,
            last_calls=self.last_calls,
            final_result=self.final_result,
        )

    def _end(self, played: PlayResult) -> NoReturn:
        self._ending = self._ending or self._unless_refused(played)
        raise PlayEnded

    def _unless_refused(self, played: PlayResult) -> PlayResult:
        """Even a refusal that a hook swallows sends it down a path that a real run does not take."""
        refusal = next(iter(observed.times_blocked.copy() - self._refusals), None)
        if refusal is None:
            return played
        problem = unplayed(f"blocked {refusal.action}", STAND_IN_ADVICE, refusal.place if refusal.place.sites else None)
        return PlayResult(replace(played.scene, fault=None, unplayed=problem), is_blocked=True)


def unplayed(reason: str, advice: str = "", place: Place | None = None) -> Problem:
    return Problem(reason, advice, place, NOT_REHEARSED)


_begun: list[Play] = []
"""Not a context variable, since a hook may start threads of its own."""


def current_play() -> Play:
    return _begun[-1]
