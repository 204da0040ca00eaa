"""A rehearsed conversation, step by step."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import click

from stacklint.output.terminal import dim, heading, one_line
from stacklint.snapshot import Agent
from stacklint.snapshot.rehearsal import Scene, Sent, Step
from stacklint.snapshot.script import FLAWS
from stacklint.tokens.conversation import sent_tokens
from stacklint.wording import counted, shortened

MAX_TEXT = 100
_RAIL = "│ "
_COLOURS = {
    "user": "green",
    "reply": "cyan",
    "tool": "magenta",
    "return": "magenta",
    "pause": "yellow",
    "resume": "yellow",
    "raise": "red",
}


@dataclass(frozen=True)
class TraceRow:
    """One line of a trace, for the terminal and the page alike."""

    margin: str = ""
    text: str = ""
    colour: str | None = None
    bold: bool = False
    dim: bool = False
    remark: str = ""
    """Follows the text, without its style."""


def render_scene(root: Agent, scene: Scene, target: str = "") -> str:
    title = ": ".join(filter(None, (target, root.name, scene.name)))
    return "\n".join([heading(title), *map(_on_terminal, trace_rows(root, scene))])


def _on_terminal(row: TraceRow) -> str:
    text = click.style(row.text, row.colour, bold=row.bold or None, dim=row.dim or None)
    return f"{dim(row.margin)}{text}{row.remark}"


def trace_rows(root: Agent, scene: Scene) -> Iterator[TraceRow]:
    route, numbers = root.route, itertools.count(1)
    depths: list[int] = []
    for step, *folded in _folded(scene.steps):
        depths = [depth for depth in depths if depth < step.depth]
        rails, is_a_persons = _RAIL * len(depths), step.kind in ("user", "resume")
        depths.append(step.depth)
        if is_a_persons:
            yield TraceRow()
        elif step.agent != route:
            yield TraceRow(f"  {rails}", one_line(f"[{' -> '.join(step.agent)}]"), bold=True)
        route = step.agent
        if folded:
            yield TraceRow(f"  {rails}", one_line(f"{step.hook} of {_names([step, *folded])}, as before"), dim=True)
            continue
        title, *details = map(one_line, _described(step, next(numbers) if step.request else 0))
        title = f"(thread {step.thread + 1}) {title}" if step.thread else title
        yield _title_row(step, rails if is_a_persons else f"  {rails}", title)
        yield from (TraceRow(f"  {rails}    ", detail) for detail in details)
    yield TraceRow()
    yield from _ending(scene)


def _folded(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """The library's hooks share a line where they only do what they did the last time."""
    last: dict[object, object] = {}

    def run_of(step: Step) -> object:
        key = (step.kind, step.agent, step.middleware, step.hook)
        is_known, last[key] = last.get(key) == step.changes, step.changes
        is_quiet = step.kind == "hook" and is_known and not (step.by_user or step.text)
        return (step.agent, step.thread, step.hook) if is_quiet else object()

    return (list(run) for _, run in itertools.groupby(steps, run_of))


def _names(steps: Sequence[Step]) -> str:
    return " > ".join(step.middleware.removesuffix("Middleware") for step in steps)


def _described(step: Step, number: int) -> list[str]:
    """A title, and a line for each detail. `number` counts the requests."""
    if step.request:
        whose = f" by {step.middleware}" if step.middleware else ""
        return [f"request {number}{whose} to {step.request.model}: {_tokens(step.request)}"]
    if step.kind == "reply":
        said = [f"model says {_quoted(step.text)}"] if step.text else []
        lines = [*said, *(f"model calls {call.tool} {_cut(call.text)}" for call in step.calls)] or ["model is silent"]
        return [*lines, f"this is {FLAWS[step.flaw]}"] if step.flaw else lines
    hook = f"{step.middleware}.{step.hook}"
    titles = {
        "user": f"user says {_quoted(step.text)}",
        "hook": f"{hook}{f' ({step.tool})' if step.tool else ''}{' calls its handler again' if step.text else ''}",
        "return": f"{hook} returns {step.text}".rstrip()
        if step.hook
        else f"tool {step.tool} gives {_quoted(step.text)}",
        "tool": f"tool {step.tool} "
        + ("fails" if step.failed else f"gives {_quoted(step.text)}" if step.text else "starts"),
        "pause": f"{hook if step.middleware else 'the run'} pauses: {_cut(step.text)}",
        "resume": f"person answers {_cut(step.text)}".rstrip(),
        "raise": f"{hook} raises {_cut(step.text)}",
    }
    return [titles[step.kind], *(change.summary for change in step.changes)]


def _title_row(step: Step, margin: str, title: str) -> TraceRow:
    if step.hook and step.kind in ("hook", "return"):
        return TraceRow(margin, title, bold=step.by_user, dim=not (step.by_user or step.changes or step.text))
    return TraceRow(margin, title, _COLOURS.get(step.kind, "blue"))


def _tokens(request: Sent) -> str:
    sizes = sent_tokens(request)
    names = {"tools": counted(len(request.tools), "tool"), "messages": counted(len(request.messages), "message")}
    parts = ", ".join(f"{names.get(part, part)} {size:,}" for part, size in sizes.items() if part != "model")
    return f"{counted(sizes.total(), 'token')} ({parts})"


def _ending(scene: Scene) -> Iterator[TraceRow]:
    requests = [step.request for step in scene.steps if step.request]
    tokens = sum(sent_tokens(request).total() for request in requests)
    total = f"{counted(len(requests), 'request')}, {counted(tokens, 'input token')}."
    if scene.fault:
        yield TraceRow("", one_line(f"Stopped at a fault: {scene.fault}"), "red", bold=True)
        yield TraceRow("", f"{total} `stacklint check --rehearse` explains such faults.")
    elif scene.unplayed:
        yield TraceRow("", "The rest was not rehearsed.", "yellow", bold=True, remark=f" {total}")
    else:
        yield TraceRow("", f"{total} Replies and tool results are made up; no model or tool ran.")


def _cut(text: str) -> str:
    words = " ".join(text.split())
    return shortened(words, MAX_TEXT)


def _quoted(text: str) -> str:
    return f'"{_cut(text)}"'


def scene_json(root: Agent, scene: Scene, target: str) -> dict[str, Any]:
    fault = scene.fault and {"kind": scene.fault.kind, "agent": scene.fault.agent, "message": str(scene.fault)}
    return {
        "target": target,
        "agent": root.name,
        "scene": scene.name,
        "steps": list(_steps_json(scene)),
        "fault": fault,
        "not_rehearsed": scene.unplayed and scene.unplayed.message,
    }


def _steps_json(scene: Scene) -> Iterator[dict[str, Any]]:
    for step in scene.steps:
        request = step.request and {
            "model": step.request.model,
            "api": step.request.api,
            "tokens": sent_tokens(step.request).total(),
            "system": [asdict(block) for block in step.request.system],
            "tools": [tool.name for tool in step.request.tools],
            "messages": [asdict(message) for message in step.request.messages],
        }
        fields = ("kind", "agent", "depth", "middleware", "hook", "by_user", "tool", "text", "failed")
        parts = {name: [asdict(part) for part in getattr(step, name)] for name in ("calls", "changes")}
        yield {name: getattr(step, name) for name in fields} | parts | {"request": request}
