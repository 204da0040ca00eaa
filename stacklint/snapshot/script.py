"""A conversation to rehearse, as plain data: what the user says, and what the model and the tools answer."""

from dataclasses import dataclass, replace
from typing import Any, Literal

ANY_TOOL = "*"
"""In place of a tool's name: the offered tool that has been called least."""
EVERY_TOOL = "**"
"""In place of a tool's name: each offered tool that can be called beside others, twice if it takes arguments."""
DELEGATING_TOOL = "task"
QUESTION = "Please help me with this."

Decision = Literal["approve", "reject", "wait"]
"""The answer to every pause. `wait` gives none, which ends the conversation there."""


@dataclass(frozen=True)
class Call:
    """The model calls a tool. One that is named is called even if the request does not offer it."""

    tool: str = ANY_TOOL
    args: dict[str, Any] | None = None
    """Those that are left out are made up from the tool's schema."""
    result: Any = None
    """What the tool returns. Without it: the `tool-results` setting, or else a made-up value."""
    fails: bool = False
    """The tool raises."""
    replies: tuple["Reply", ...] = ()
    """For `task`: those of the subagent's model."""

    @classmethod
    def to_subagent(cls, name: str, *replies: "Reply") -> "Call":
        return cls(DELEGATING_TOOL, {"subagent_type": name}, replies=replies)


@dataclass(frozen=True)
class Reply:
    """One reply of the model. Several calls in it are parallel. When the replies run out, the model answers."""

    calls: tuple[Call, ...] = ()
    text: str | None = None
    """Made up if it is None."""

    def inside(self, subagents: tuple[str, ...]) -> "Reply":
        """The root agent's reply that leads through these subagents to this one."""
        return Reply((Call.to_subagent(subagents[0], self.inside(subagents[1:])),)) if subagents else self


@dataclass(frozen=True)
class Turn:
    message: str = QUESTION
    replies: tuple[Reply, ...] = ()
    summarized: bool = False
    """Each summarizer that can fire does so once in this turn, however short the conversation."""


@dataclass(frozen=True)
class Script:
    name: str
    turns: tuple[Turn, ...]
    root: str | None = None
    """The name of the root agent that plays it. None stands for each."""
    decision: Decision = "approve"
    context: dict[str, Any] | None = None
    """In place of the target's."""
    state: dict[str, Any] | None = None
    """Passed beside the message of each turn."""
    long_results: bool = False
    """Made-up results fill a page, so that a limit in tokens is reached."""

    @classmethod
    def calling(cls, tool: str, route: tuple[str, ...], message: str = QUESTION, **options: Any) -> "Script":
        """One call of a tool by the agent at the end of `route`, which starts at a root agent."""
        turn = Turn(message, (Reply((Call(tool),)).inside(route[1:]),))
        return cls(" -> ".join((*route, tool)), (turn,), route[0], **options)

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> "Script":
        turns = tuple(Turn(**turn | {"replies": _replies(turn)}) for turn in raw["turns"])
        return replace(cls(**raw), turns=turns)


def _replies(owner: dict[str, Any]) -> tuple[Reply, ...]:
    return tuple(
        Reply(tuple(Call(**call | {"replies": _replies(call)}) for call in reply["calls"]), reply["text"])
        for reply in owner["replies"]
    )
