"""What became of the one call that a scene was played for."""

from dataclasses import dataclass, replace

from stacklint.snapshot import Problem
from stacklint.snapshot.policy import REACHES, Reach
from stacklint.snapshot.rehearsal import Scene, Step
from stacklint.worker.probe.rehearsal.play import unplayed

AROUND_TOOLS = ("after_model", "wrap_tool_call")
RUN_TIME_VALUES = "if it needs run-time values, give them in the `context` or `state` of each scenario"


@dataclass(frozen=True)
class CallResult:
    reach: Reach | None
    pauses: tuple[Step, ...] = ()
    """Where a person was asked on the way. It is a `resume` step if no hook asked."""
    refusals: tuple[Step, ...] = ()
    """The hooks that may have stopped it."""
    trouble: Problem | None = None
    arguments: str = ""
    is_declined: bool = False

    @property
    def may_be_declined(self) -> bool:
        """The hook that asked has stopped the call, perhaps only for the made-up answer."""
        askers = {step.middleware for step in self.pauses if step.by_user or not step.middleware}
        stoppers = {step.middleware for step in self.refusals}
        return self.reach in (None, "refused") and bool(askers) and (not stoppers or bool(askers & stoppers))

    @property
    def settled(self) -> "CallResult":
        return replace(self, reach="pauses", is_declined=True) if self.may_be_declined else self


def rank(result: CallResult) -> int:
    return REACHES.index(result.reach) if result.reach else -1


def call_result(scene: Scene, tool: str, route: tuple[str, ...]) -> CallResult:
    pauses: list[Step] = []
    refusals: list[Step] = []
    has_called: set[tuple[str, ...]] = set()
    asker: Step | None = None
    is_over = False
    arguments = ""
    for step in scene.recorded:
        if step.agent == route and _starts(tool, step):
            return CallResult("pauses" if pauses else "runs", tuple(pauses), (), None, arguments)
        if step.kind == "request" and not step.middleware and step.agent in has_called:
            is_over = True
            break
        if step.kind == "reply" and not step.middleware and step.calls and route[: len(step.agent)] == step.agent:
            has_called.add(step.agent)
            arguments, refusals = step.calls[-1].text, []
        elif step.kind == "pause":
            asker = step
        elif step.kind == "resume":
            # A hook that asks before the model has spoken asks about something else.
            if has_called and (asker is None or asker.hook in ("", *AROUND_TOOLS)):
                pauses.append(asker or step)
            asker = None
        elif _may_stop(step):
            refusals.append(step)
    trouble = scene.unplayed or (
        unplayed(str(scene.fault), RUN_TIME_VALUES, scene.fault.place) if scene.fault else None
    )
    is_ended = bool(refusals) and (refusals[-1].kind == "raise" or _jumps(refusals[-1]))
    if is_ended or (refusals and (is_over or not trouble)) or (route in has_called and (is_over or not trouble)):
        return CallResult("refused", tuple(pauses), tuple(refusals))
    return CallResult(
        None, tuple(pauses), trouble=trouble or Problem("the made-up conversation does not get that far", kind="route")
    )


def _starts(tool: str, step: Step) -> bool:
    """A tool that the provider runs can be used as soon as a request offers it."""
    offered = step.request.tools if step.request and not step.middleware else ()
    return (step.kind, step.tool) == ("tool", tool) or any(each.built_in and each.name == tool for each in offered)


def _jumps(step: Step) -> bool:
    return any(change.what == "jump" and "end" in change.summary for change in step.changes)


def _may_stop(step: Step) -> bool:
    if step.kind == "return":
        return bool(step.middleware) and "without calling" in step.text
    edits_the_call = step.hook in AROUND_TOOLS and any(
        each.what in ("messages", "jump", "call") for each in step.changes
    )
    return step.kind == "raise" or (step.kind == "hook" and (_jumps(step) or edits_the_call))
