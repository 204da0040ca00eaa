"""What happened when a script was played through an agent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from stacklint.snapshot.place import Place
from stacklint.snapshot.problem import GapKind, Problem
from stacklint.snapshot.request import SentTool
from stacklint.snapshot.script import FLAWS, Flaw
from stacklint.snapshot.wire import Api

NOT_REHEARSED: GapKind = "not-rehearsed"
"""The kind of the gap that a scene leaves when it cannot go on."""
MAX_OUTLINED = 6

StepKind = Literal["user", "hook", "return", "request", "reply", "tool", "pause", "resume", "raise"]
"""`return` is the end of a subagent's `task`, or a wrapper on its way out that has changed the result."""
FaultKind = Literal[
    "refused", "crash", "unsaved", "conflict", "loop", "repeat", "unrunnable",
    "lost", "drift", "leak", "twins", "error", "reasoning", "dropped",
]  # fmt: skip
Prefix = Literal["model", "tools", "prompt", "messages"]
"""The parts of a request that must stay the same for a provider's cache to be read."""


@dataclass(frozen=True)
class Block:
    """One part of a message."""

    kind: Literal["text", "call", "result", "other"]
    text: str = ""
    """For a call: its arguments as JSON. For `other`: the block's type."""
    call_id: str = ""
    tool: str = ""
    cached: bool = False
    """The block carries a cache mark."""


@dataclass(frozen=True)
class SentMessage:
    role: Literal["user", "assistant", "tool", "system"]
    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True)
class Sent:
    """A request, read from the payload that the provider's class built."""

    model: str
    api: Api | None
    """None if that class builds no payload that we can read. The rest is then what LangChain handed it."""
    messages: tuple[SentMessage, ...] = ()
    """The messages after the system prompt."""
    system: tuple[Block, ...] = ()
    tools: tuple[SentTool, ...] = ()
    cached_tools: tuple[str, ...] = ()
    """The tools that carry a cache mark."""
    caches_all: bool = False
    """The request as a whole carries a cache mark, which the provider puts on its last block."""
    only_marked: bool = False
    """The request turns off the mark that OpenAI puts at its end."""
    forces_tool: bool = False
    continued: bool = False
    """The request names an earlier response, whose messages the provider still has."""
    lacks_reasoning: bool = False
    """The model thinks, and its latest calls are sent back without the reasoning that its provider needs with them."""
    has_unsigned_reasoning: bool = False
    """A thinking block lacks the signature that Claude demands, as one from another model does."""
    doubt: str = ""
    """What is irregular in the conversation, if it is not known whether this provider accepts that."""
    repeats: tuple[Literal["system", "tools"], ...] = ()
    """What is left out because the agent's previous request has it. `Scene.steps` puts it back."""


@dataclass(frozen=True)
class Change:
    """Something that a hook changed."""

    what: Literal["messages", "prompt", "tools", "state", "model", "settings", "call", "result", "jump"]
    summary: str


@dataclass(frozen=True)
class Step:
    kind: StepKind
    agent: tuple[str, ...]
    """The route of the agent in which it happens."""
    middleware: str = ""
    """Whose hook it is. On a request or a reply: the middleware that calls a model for its own ends."""
    hook: str = ""
    """The name without the async prefix."""
    by_user: bool = False
    """The user wrote the hook."""
    depth: int = 0
    """How many hooks and `task` calls it is inside."""
    text: str = ""
    """What was said, returned, asked, decided or raised."""
    tool: str = ""
    """The tool that runs, or whose call the hook wraps."""
    calls: tuple[Block, ...] = ()
    changes: tuple[Change, ...] = ()
    unsettles: tuple[Prefix, ...] = ()
    """Where this hook makes the next request differ from the one before, other than by further messages."""
    request: Sent | None = None
    failed: bool = False
    """The tool raises, as the script asked."""
    place: Place | None = None
    """Where a hook of the user's changed something, returned, paused or raised."""
    flaw: Flaw | None = None
    """What is wrong with a reply, as the script asked."""
    thread: int = 0


@dataclass(frozen=True)
class Fault:
    """Trouble that a real conversation would have too."""

    kind: FaultKind
    agent: tuple[str, ...]
    detail: str
    """What was observed."""
    place: Place
    middleware: str = ""
    hook: str = ""
    subject: str = ""
    """The state key, tool or API that it is about."""
    cause: str = ""
    """Which variety of its kind it is. For a crash: what the hook has mistaken, if that is evident."""
    related: tuple[Place, ...] = ()
    occasion: Flaw | Literal["answer"] | None = None
    """The flawed reply, or the malformed answer to a pause, without which it does not happen."""

    def __str__(self) -> str:
        hook = f"`{self.middleware}.{self.hook}`"
        if self.cause == "serializer":
            return f"`{self.middleware}` does not keep the thread: {self.detail}"
        sentences = {
            "refused": f"after {hook}, the provider refuses the request: {self.detail}",
            "crash": f"{hook} raises {self.detail}",
            "unsaved": f"{hook} hands over what the checkpointer cannot save: {self.detail}",
            "conflict": f"the state key `{self.subject}` has no reducer, and is written by {self.detail} in one step",
            "repeat": f"{hook} {self.detail}, so the tool runs twice",
        }
        return sentences.get(self.kind, f"{hook} {self.detail}" if self.hook else self.detail)


@dataclass(frozen=True)
class Scene:
    """One script, played to its end, to a fault, or to where it could not go on.

    A scene without steps holds a fault that was read from a class, in code that a rehearsal does not run.
    """

    name: str
    recorded: tuple[Step, ...] = ()
    fault: Fault | None = None
    unplayed: Problem | None = None
    """Why the rest was not rehearsed. We may have caused that, so it is no fault."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._completed())

    @property
    def requests(self) -> tuple[Step, ...]:
        """The agents' own, in order. The `hook` steps since the one before say who changed what."""
        return tuple(step for step in self._completed() if step.request and not step.middleware)

    @property
    def outline(self) -> str:
        """The conversation in one line. A long one is cut at the front."""
        said = [words for step in self.recorded if (words := _in_outline(step))]
        cut = [f"({len(said) - MAX_OUTLINED} earlier steps)"] if len(said) > MAX_OUTLINED + 1 else []
        return " -> ".join([*cut, *said[-MAX_OUTLINED - (not cut) :]])

    def _completed(self) -> Iterator[Step]:
        previous: dict[tuple[str, ...], Sent] = {}
        for step in self.recorded:
            if step.request is None:
                yield step
                continue
            repeated = {name: getattr(previous[step.agent], name) for name in step.request.repeats}
            previous[step.agent] = replace(step.request, repeats=(), **repeated)
            yield replace(step, request=previous[step.agent])


def _in_outline(step: Step) -> str:
    if step.kind != "reply" or step.middleware:
        return {"user": "user", "pause": "pause", "resume": "resume"}.get(step.kind, "it fails" if step.failed else "")
    if step.flaw:
        return FLAWS[step.flaw]
    names = [call.tool for call in step.calls]
    called = " + ".join(names) if len(names) <= 3 else f"{len(names)} tools at once"
    return f"call {called}" if names else "answer"


def gaps_in(scenes: tuple[Scene, ...], agent: str) -> Iterator[Problem]:
    """A gap for each reason, however many scenes it has ended."""
    ended: dict[Problem, list[str]] = {}
    for scene in scenes:
        if scene.unplayed:
            ended.setdefault(scene.unplayed, []).append(scene.name)
    for problem, names in ended.items():
        which = f"the scene `{names[0]}` of {agent}" + (f" and {len(names) - 1} more" if names[1:] else "")
        yield replace(problem, message=f"not rehearsed, in {which}: {problem.message}", subject=agent)
