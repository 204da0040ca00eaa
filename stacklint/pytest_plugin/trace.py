"""What `agent_stack(...).rehearse(...)` takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from stacklint.errors import StacklintError
from stacklint.output.trace import render_scene
from stacklint.snapshot import Agent
from stacklint.snapshot.rehearsal import Scene, Sent, Step
from stacklint.snapshot.script import Call, Reply, Turn

ScriptLine = str | Call | Reply | Sequence[Call]
"""A string is what the user says. A call, or a list of parallel calls, is a reply of the model."""


def turns_of(lines: Sequence[ScriptLine]) -> tuple[Turn, ...]:
    __tracebackhide__ = True
    turns: list[Turn] = []
    for line in lines:
        if isinstance(line, str):
            turns.append(Turn(line))
        else:
            turn = turns.pop() if turns else Turn()
            turns.append(Turn(turn.message, (*turn.replies, _reply(line))))
    return tuple(turns) or (Turn(),)


def _reply(line: object) -> Reply:
    __tracebackhide__ = True
    if isinstance(line, Reply):
        return line
    calls = tuple(line) if isinstance(line, list | tuple) else (line,)
    if not all(isinstance(call, Call) for call in calls):
        raise StacklintError(f"a script holds strings, `Call`s, lists of `Call`s and `Reply`s, not {line!r}")
    return Reply(calls)


@dataclass(frozen=True, repr=False)
class Trace:
    root: Agent
    scene: Scene

    def __repr__(self) -> str:
        return f"<trace of {self.root.name}: {self.scene.outline}>"

    def __str__(self) -> str:
        return click.unstyle(render_scene(self.root, self.scene))

    @property
    def steps(self) -> list[Step]:
        return list(self.scene.steps)

    @property
    def requests(self) -> list[Sent]:
        """The requests of the agents themselves, as the provider would get them."""
        return [step.request for step in self.scene.requests if step.request]

    @property
    def hooks(self) -> list[str]:
        """Each hook as `Middleware.hook`, in the order in which they fired."""
        return [
            f"{step.middleware}.{step.hook}" for step in self.scene.recorded if step.kind == "hook" and not step.text
        ]

    @property
    def tools_run(self) -> list[str]:
        """The tools that would have run, once for each time."""
        return [step.tool for step in self.scene.recorded if step.kind == "tool"]

    @property
    def pauses(self) -> list[str]:
        """What each interrupt asked, as text or JSON."""
        return [step.text for step in self.scene.recorded if step.kind == "pause"]
