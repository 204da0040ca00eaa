"""What must hold of a scene that was played to its end. Each function gives the first lapse, or None."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stacklint.snapshot.rehearsal import Change, FaultKind, Sent, Step
from stacklint.worker.probe.rehearsal.changes import quoted
from stacklint.worker.probe.rehearsal.made_up import MARKER, marked_question
from stacklint.worker.probe.rehearsal.scripted_model import ANSWER, REMARK

LASTING_TURNS = 3
MIN_LINE = 20
MIN_COPIES = 20
_VARYING = re.compile(r"[0-9a-f-]*\d[0-9a-f.,:-]*")
"""Numbers, ids and times."""


@dataclass(frozen=True)
class Lapse:
    kind: FaultKind
    cause: str
    detail: str
    """What the hook does, as the end of a sentence."""
    at: int
    """The index of the step at which it shows."""
    through: tuple[str, ...]
    """The kinds of `Change` by which a layer may have caused it."""
    middleware: str = ""
    """The layer, if the steps tell."""


def request_lost(steps: Sequence[Step]) -> Lapse | None:
    """A model that a hook asks is taken to repeat what it is shown, so a summary holds the request if its input did."""
    latest, is_passed_on, has_shown_any = "", False, False
    for index, step in enumerate(steps):
        if step.kind == "user":
            latest, is_passed_on = next(iter(_markers(step.text)), ""), False
        elif step.request and step.middleware:
            is_passed_on |= latest in _markers(_text_of(step.request))
        elif step.request and latest and not is_passed_on and not step.request.continued:
            shown = _markers(_text_of(step.request))
            # A hook that hides every one of our questions may be turning down their subject.
            has_shown_any |= latest in shown
            if has_shown_any and latest not in shown:
                return Lapse("lost", "gone", "removes the request that the model is working on", index, ("messages",))
            if latest in shown and _ends_on_an_earlier_question(step.request, latest):
                return Lapse("lost", "moved", "puts an earlier request after the latest", index, ("messages",))
    return None


def _ends_on_an_earlier_question(request: Sent, latest: str) -> bool:
    """One that a hook quotes among words of its own may be meant as a reminder."""
    said = [block.text for each in request.messages if each.role == "user" for block in each.blocks]
    last = next((text for text in reversed(said) if _markers(text)), "")
    return latest not in _markers(last) and MARKER.sub("", last).strip() == MARKER.sub("", marked_question(0))


def reasoning_dropped(steps: Sequence[Step]) -> Lapse | None:
    calls: set[str] = set()
    for index, step in enumerate(steps):
        if step.kind in ("user", "reply") and not step.middleware:
            calls = {call.call_id for call in step.calls}
        elif step.request and step.request.has_unsigned_reasoning and not step.middleware:
            detail = "sends Claude a thinking block that has no signature"
            return Lapse("reasoning", "unsigned", detail, index, ("model", "messages", "result"))
        elif step.request and step.request.lacks_reasoning and not step.middleware:
            sent = {block.call_id for each in step.request.messages for block in each.blocks}
            if calls & sent:
                detail = "removes the model's reasoning from a reply that calls a tool"
                return Lapse("reasoning", "dropped", detail, index, ("messages", "result"))
    return None


def text_crosses_threads(steps: Sequence[Step]) -> Lapse | None:
    owners = {each: step.thread for step in steps if step.kind == "user" for each in _markers(step.text)}
    for index, step in enumerate(steps):
        if step.request and any(
            owners.get(each, step.thread) != step.thread for each in _markers(_text_of(step.request))
        ):
            detail = "puts text of one thread into a request of another"
            return Lapse("leak", "text", detail, index, ("prompt", "messages", "result", "state"))
    return None


def new_thread_differs(steps: Sequence[Step]) -> Lapse | None:
    """The last turn opens a thread as the first did."""
    turns = _turns(steps)
    if len(turns) < 2 or not steps[turns[-1][0]].thread:
        return None
    first, last = _effects(steps, turns[0], with_text=False), _effects(steps, turns[-1], with_text=False)
    for effect, index in (last | first).items():
        if (effect in first) != (effect in last):
            when = "only in the first thread" if effect in first else "in a new thread, because of an earlier one"
            return _lapse_of("leak", "treatment", steps, index, when)
    return None


def late_turn_differs(steps: Sequence[Step]) -> Lapse | None:
    """Something that a hook does in each of the last turns, and did not do in the second."""
    turns = [turn for turn in _turns(steps) if not steps[turn[0]].thread]
    effects = [_effects(steps, turn, with_text=True) for turn in turns]
    if len(turns) <= LASTING_TURNS + 1:
        return None
    shortening = {step.middleware for step in steps if any(each.summary.startswith("removes") for each in step.changes)}
    for effect in effects[-1]:
        is_new = effect not in effects[0] and effect not in effects[1] and effect[0] not in shortening
        if is_new and all(effect in each for each in effects[-LASTING_TURNS:]):
            since = next(number for number, each in enumerate(effects) if effect in each)
            return _lapse_of("drift", "limit", steps, effects[since][effect], f"from turn {since + 1} of a thread on")
    return None


def prompt_piles_up(steps: Sequence[Step]) -> Lapse | None:
    prompts = [
        (index, Counter(line.strip() for block in step.request.system for line in block.text.splitlines()))
        for index, step in enumerate(steps)
        if step.request and not step.middleware
    ]
    for index, lines in prompts:
        for line, copies in (lines - prompts[0][1]).items():
            if copies >= MIN_COPIES and len(line) >= MIN_LINE and ANSWER not in line and REMARK not in line:
                detail = f"adds {quoted(line)} to the prompt again and again, and never takes it out"
                return Lapse("drift", "piles", detail, index, ("prompt",))
    return None


def forgets(steps: Sequence[Step]) -> bool:
    """Whether a request lacks the question of the turn before."""
    asked: list[str] = []
    for step in (step for step in steps if not step.thread):
        asked += _markers(step.text) if step.kind == "user" else []
        if step.request and not step.middleware and not set(asked[-2:]) <= set(_markers(_text_of(step.request))):
            return True
    return False


def first_difference(steps: Sequence[Step], others: Sequence[Step]) -> tuple[int, int] | None:
    """Where two plays first differ in what a model, a tool or a person gets: the index in each."""
    ends = ((len(steps) - 1, None), (len(others) - 1, None))
    for own, other in itertools.zip_longest(_outwards(steps), _outwards(others)):
        own, other = own or ends[0], other or ends[1]
        if own[1] != other[1]:
            return own[0], other[0]
    return None


def deeds_of(steps: Sequence[Step], middleware: str, hook: str) -> Counter[str]:
    """All that one hook did, in words."""
    deeds = Counter[str]()
    for step in (step for step in steps if (step.middleware, step.hook) == (middleware, hook)):
        doing = {"pause": "pauses", "raise": "raises", "hook": "calls its handler again", "return": "skips its handler"}
        deeds.update([doing[step.kind]] if step.text else [])
        # Twins may word a tool's error differently.
        is_result = (each.what == "result" and hook == "wrap_tool_call" for each in step.changes)
        deeds.update(
            "changes a tool's result" if is_one else _in_words(each)
            for each, is_one in zip(step.changes, is_result, strict=True)
        )
    return deeds


def lost_deed(steps: Sequence[Step], control: Sequence[Step], middleware: str, hook: str) -> str | None:
    """What a base class's hook supplies, if the subclass's never supplies anything of that kind."""

    def supplied(played: Sequence[Step]) -> dict[str, str]:
        own = (step for step in played if (step.middleware, step.hook) == (middleware, hook))
        found = (each for step in own for each in step.changes if each.what in ("prompt", "tools", "state"))
        parts = ((each.what, _in_words(each).partition(" = ")[0]) for each in found)
        return {summary if what == "state" else what: summary for what, summary in parts}

    kept = supplied(steps)
    return next((summary for kind, summary in supplied(control).items() if kind not in kept), None)


def _outwards(steps: Sequence[Step]) -> Iterator[tuple[int, object]]:
    for index, step in enumerate(steps):
        if step.request and not step.middleware:
            tools = [tool.name for tool in step.request.tools]
            yield index, (step.request.model, step.request.forces_tool, tools, _VARYING.sub("", _text_of(step.request)))
        elif step.kind in ("user", "tool", "pause"):
            yield index, (step.kind, step.tool)


def _turns(steps: Sequence[Step]) -> list[list[int]]:
    """The indexes of the steps of each turn."""
    turns: list[list[int]] = []
    running: dict[int, list[int]] = {}
    for index, step in enumerate(steps):
        if step.kind == "user":
            turns.append([])
            running[step.thread] = turns[-1]
        running[step.thread].append(index)
    return turns


def _effects(steps: Sequence[Step], turn: list[int], *, with_text: bool) -> dict[tuple[str, str, str], int]:
    """What the user's hooks did to the conversation in one turn, each with the index of its step."""
    return {
        (
            steps[index].middleware,
            steps[index].hook,
            _VARYING.sub("", MARKER.sub("", text)) if with_text else what,
        ): index
        for index in reversed(turn)
        for what, text in _deeds(steps[index])
    }


def _deeds(step: Step) -> Iterator[tuple[str, str]]:
    if not step.by_user:
        return
    if step.kind == "raise" or (step.kind == "return" and step.text):
        yield step.kind, "raises" if step.kind == "raise" else f"returns {step.text}"
    for change in step.changes:
        # Each turn calls another tool, and has more old messages to tidy. Neither says anything about the turn.
        is_upkeep = step.hook == "wrap_tool_call" or (
            change.what == "messages" and change.summary.startswith("rewrites")
        )
        if change.what not in ("state", "model") and not is_upkeep:
            yield change.what, _in_words(change)


def _in_words(change: Change) -> str:
    return re.sub(r" \([^()]*characters?\)$", "", change.summary)


def _lapse_of(kind: FaultKind, cause: str, steps: Sequence[Step], index: int, when: str) -> Lapse:
    step = steps[index]
    deeds = " and ".join(text for _, text in _deeds(step))
    return Lapse(kind, cause, f"{deeds} {when}", index, (), step.middleware)


def _markers(text: str) -> list[str]:
    return [each.lower() for each in MARKER.findall(text)]


def _text_of(request: Sent) -> str:
    blocks = (*request.system, *(block for message in request.messages for block in message.blocks))
    return "\n".join(block.text for block in blocks)
