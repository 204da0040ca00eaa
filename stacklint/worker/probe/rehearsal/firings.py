"""One run of one hook: what it was given, what it changed, and what went wrong in it."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import CodeType, FrameType
from typing import Any, NoReturn

from langgraph.errors import GraphBubbleUp

from stacklint.snapshot import Place, Site
from stacklint.snapshot.rehearsal import Change, Fault, FaultKind, StepKind
from stacklint.worker.describe.stack.hooks import user_hooks
from stacklint.worker.guard import failures
from stacklint.worker.library import detect
from stacklint.worker.probe.rehearsal import changes, steadiness
from stacklint.worker.probe.rehearsal.changes import Asking, Print
from stacklint.worker.probe.rehearsal.crashes import is_deliberate, read_crash
from stacklint.worker.probe.rehearsal.repeats import ignores_first_result, pauses_on_result
from stacklint.worker.probe.rehearsal.saving import why_unsaved
from stacklint.worker.probe.rehearsal.sight import Sight, stored_keys
from stacklint.worker.probe.rehearsal.stage import Edit, Suspicion, current_part, theatre
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.conversions import as_json
from stacklint.worker.source.code import site_of, statement_at
from stacklint.worker.source.flow import bindings, feeding
from stacklint.worker.source.functions import syntax_of
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import is_a

MAX_ROUNDS = 40
MAX_SOURCES = 3

current_firing: ContextVar["Firing | None"] = ContextVar("current_firing", default=None)
"""The hook whose own code is running. None inside its handler, unless another hook runs there."""
_enclosing: ContextVar["Firing | None"] = ContextVar("enclosing", default=None)


class Firing:
    def __init__(self, layer: Any, hook: str, function: Any, given: Any) -> None:
        """`function` is None for a library's hook. `given` is the state or the request."""
        self.layer, self.hook, self.function = layer, hook, function
        self.stage, self.part = theatre.now, current_part.get()
        self.outer = enclosing_wrapper()
        self.depth: int = self.outer.depth + 1 if self.outer else 0
        self.used_made_up_tool = False
        self._frame: FrameType | None = None
        self._passed_on: list[BaseException] = []
        self._tool = given.tool_call["name"] if hook == "wrap_tool_call" else ""
        self.stage.firings += 1
        self._step = self.record("hook")
        self._see(given)

    def _see(self, state: Any) -> None:
        self._messages = state.get("messages", []) if isinstance(state, Mapping) else []
        self._before = changes.prints_of(self._messages)
        self._could_save_last = self._can_save(self._messages[-1:])

    def _can_save(self, messages: Any) -> bool:
        return self.function is not None and not why_unsaved(messages, self.stage.serializer, self.part.agent)

    def returned(self, result: Any) -> None:
        update = changes.update_of(result)
        after = changes.updated(changes.prints_of(self._messages), update.get("messages", []))
        self.stage.amend(self._step, changes=(*self._edited(self._before, after), *changes.state_changes(update)))
        if not steadiness.only_grows(self._before, after):
            self.stage.amend(self._step, unsettles=("messages",))
        self._check_saving(update)
        if self.function and self._could_save_last:
            self._check_saved(self._messages[-1:], "messages", self.place())  # It may have been edited in place.
        if update.get("jump_to") in ("model", "tools"):
            self._count_jump()

    def record(self, kind: StepKind, **fields: Any) -> int:
        who = {"middleware": str(self.layer.name), "hook": self.hook, "by_user": self.function is not None}
        place = self.place() if self.function and kind != "hook" else None
        return self.stage.record(kind, self.part, self.depth, tool=self._tool, place=place, **who, **fields)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = current_firing.set(self)
        if self.function:
            sys.setprofile(self._catch_frame)
        try:
            yield
        except GraphBubbleUp as signal:
            if signal not in self._passed_on and is_a(signal, "GraphInterrupt"):
                self._paused(signal)
            raise
        except Exception as error:
            if self.function and failures.first_cause(error) not in self._passed_on:
                self._raised(failures.first_cause(error))
            raise
        finally:
            sys.setprofile(None)
            with contextlib.suppress(ValueError):  # A coroutine that is dropped is closed in another context.
                current_firing.reset(token)

    def _catch_frame(self, frame: FrameType, event: str, _argument: object) -> None:
        """A frame that is held remembers the line on which it returned."""
        if event == "call" and frame.f_code is self.function.__code__:
            self._frame = frame
            sys.setprofile(None)

    def position(self) -> tuple[CodeType, Site] | None:
        """Where the hook, or a helper of it, is now or was last."""
        if self._frame is None:
            return None
        own = list(filter(frames.is_user_frame, frames.stack()))
        frame = own[0] if self._frame in own else self._frame
        return frame.f_code, frames.site_at(frame.f_code, frame.f_lasti)

    def place(self) -> Place:
        position = self.position()
        if position is None:
            return frames.definition_of(self.function) or place_of(self.layer, self.part.agent.place)
        return Place("exact", (position[1],))

    def find(self, kind: FaultKind, detail: str, place: Place | None = None, **fields: Any) -> NoReturn:
        self.stage.find(self._fault(kind, detail, place or self.place(), **fields))

    def _fault(self, kind: FaultKind, detail: str, place: Place, **fields: Any) -> Fault:
        return Fault(kind, self.part.agent.route, detail, place, str(self.layer.name), self.hook, **fields)

    def _edited(self, before: list[Print], after: list[Print]) -> list[Change]:
        found = list(changes.message_changes(before, after))
        if found:
            ids = frozenset(
                call for group in changes.differing(before, after) for each in group for call in each.call_ids
            )
            edit = Edit(self.layer, self.hook, self.place(), self.function is not None, ids, self.function)
            self.stage.edits.setdefault(self.part.agent.route, []).append(edit)
        return found

    def _check_saving(self, update: Mapping[str, Any]) -> None:
        channels = self.part.agent.graph.builder.channels
        for key, value in update.items() if self.function else ():
            if key in channels and not is_a(channels[key], "UntrackedValue"):
                self._check_saved(value, key, self.place())

    def _check_saved(self, value: Any, subject: str, place: Place) -> None:
        if reason := why_unsaved(value, self.stage.serializer, self.part.agent):
            self.find("unsaved", reason, place, subject=subject, related=sources_of(place, self.function))

    def _paused(self, signal: BaseException) -> None:
        place = failures.crash_of(signal).place
        for pause in signal.args[0] if signal.args else ():
            self.record("pause", text=as_json(pause.value))
            if self.function and place:
                self._check_saved(pause.value, "", place)

    def _raised(self, error: BaseException) -> None:
        crash, stage = failures.crash_of(error), self.stage
        if crash.place is None:
            return
        if is_deliberate(error):
            self.record("raise", text=str(crash))
            return
        reading = read_crash(error, stage.replies, stage.given)
        if self.used_made_up_tool or (isinstance(error, KeyError) and self._may_be_added(error)):
            reading = replace(reading, misuse="")
        in_parallel = any(len(reply.tool_calls) > 1 for reply in stage.replies)
        suspicion = Suspicion(reading, in_parallel, stage.has_paused)
        stage.find(self._fault("crash", str(crash), crash.place, cause=reading.misuse), suspicion)

    def _may_be_added(self, error: KeyError) -> bool:
        """Another hook may put the key into a call, when it has the context for that."""
        others = (function for _, _, function in user_hooks(self.part.agent) if function is not self.function)
        return any(str(error).strip("'") in stored_keys(function) for function in others)

    def _count_jump(self) -> None:
        part = self.part
        part.jumps[f"{self.layer.name}.{self.hook}"] += 1
        part.jumps_since_request += 1
        if part.jumps[f"{self.layer.name}.{self.hook}"] == MAX_ROUNDS:
            is_idle = part.jumps_since_request >= MAX_ROUNDS // 2
            cause = "idle" if is_idle else "jump"
            self.looped(f"jumps back {MAX_ROUNDS} times in one turn", self.place(), cause, text_counts=not is_idle)

    def looped(self, detail: str, place: Place, cause: str, *, text_counts: bool = True) -> NoReturn:
        agent, seen = self.part.agent, "what the model says"
        if self.function:
            sight = Sight(agent, text_counts=text_counts)
            enders = [
                (function, layer)
                for layer, name, function in user_hooks(agent)
                if text_counts and "end" in getattr(getattr(layer, name), detect.jump_attribute(), ())
            ]
            found = (sight.of_hook(function, layer) for function, layer in [(self.function, self.layer), *enders])
            if not (seen := next(filter(None, found), "")):
                self.find("loop", detail, place, cause=cause)
        reason = f"`{self.layer.name}.{self.hook}` {detail}, but whether it stops depends on {seen}"
        self.stage.give_up(reason, "if a tool's result would stop it, give that in the `tool-results` setting", place)


class WrapperFiring(Firing):
    def _see(self, request: Any) -> None:
        self._got: list[Print] | None = None
        self._got_update: Mapping[str, Any] = {}
        self._rounds, self._could_save_got = 0, True

    @contextlib.contextmanager
    def handing_on(self, request: Any) -> Iterator[None]:
        """The handler may be called in a thread of the hook's own, which has none of our variables."""
        self._rounds += 1
        found = tuple(self._changes_to(request))
        if self._rounds == 1:
            self.stage.amend(self._step, changes=found)
        else:
            self.record("hook", changes=found, text="again")
        settings: list[tuple[ContextVar[Any], Any]] = [
            (current_part, self.part),
            (current_firing, None),
            (_enclosing, self),
        ]
        tokens = [variable.set(value) for variable, value in settings]
        try:
            yield
        except BaseException as error:
            self._passed_on.append(failures.first_cause(error))
            raise
        finally:
            with contextlib.suppress(ValueError):
                for token in tokens:
                    token.var.reset(token)

    def got(self, result: Any) -> None:
        self._got, self._got_update = changes.messages_in(result), dict(changes.update_of(result))
        self._could_save_got = self._can_save(changes.live_messages(result))

    def returned(self, result: Any) -> None:
        update = {
            key: value
            for key, value in changes.update_of(result).items()
            if key not in self._got_update or self._got_update[key] is not value
        }
        edits = self._edited(self._got or [], changes.messages_in(result))
        found = (*(Change("result", edit.summary) for edit in edits), *changes.state_changes(update))
        if found or not self._rounds:
            self.record("return", changes=found, text="" if self._rounds else "without calling its handler")
        if self.function and self._could_save_got:
            self._check_saved(changes.live_messages(result), "messages", self.place())
        update.pop("messages", None)
        self._check_saving(update)
        for key in update if self.hook == "wrap_tool_call" else ():
            self.stage.writers.setdefault(key, []).append(
                (self.part.agent, f"{self.layer.name}.{self.hook}", self.place())
            )

    def _changes_to(self, request: Any) -> Iterator[Change]:
        raise NotImplementedError


class ModelFiring(WrapperFiring):
    def _see(self, request: Any) -> None:
        super()._see(request)
        self._request = request
        is_same = isinstance(self.outer, ModelFiring) and self.outer.passed_request is request
        self.received: Asking = (
            self.outer.passed if isinstance(self.outer, ModelFiring) and is_same else Asking.of(request)
        )

    def _changes_to(self, request: Any) -> Iterator[Change]:
        if not is_a(request, "ModelRequest"):
            self.passed_request = None
            return
        self.passed_request, self.passed, self.passed_at = request, Asking.of(request), self.place()
        yield from self.received.changes_to(self.passed)
        key = (self.part.agent.route, id(self.layer))
        now = (steadiness.outline(self.received), steadiness.outline(self.passed))
        self.stage.amend(self._step, unsettles=steadiness.unsettled(self.stage.outlines.get(key, now), now))
        self.stage.outlines[key] = now


@dataclass(frozen=True)
class _Completion:
    call: str
    request: Any
    position: tuple[CodeType, Site] | None


class ToolFiring(WrapperFiring):
    def _see(self, request: Any) -> None:
        super()._see(request)
        self._call = {**request.tool_call, "args": as_json(request.tool_call["args"])}
        self._completed: list[_Completion] = []

    def _changes_to(self, request: Any) -> Iterator[Change]:
        call = getattr(request, "tool_call", None)
        self._pending = _Completion(as_json(call), request, self.position())
        self._completions_before = self.stage.completions[self._call["id"]]
        if isinstance(call, Mapping) and call.get("name") != self._call["name"]:
            yield Change("call", f"calls `{call.get('name')}` instead")
        if isinstance(call, Mapping) and as_json(call.get("args")) != self._call["args"]:
            yield Change("call", f"changes the arguments to {changes.excerpt(as_json(call.get('args')))}")

    def got(self, result: Any) -> None:
        super().got(result)
        if self.stage.completions[self._call["id"]] == self._completions_before:
            return
        now = self._pending
        first = next((each for each in self._completed if _is_same_call(each, now)), None)
        self._completed.append(now)
        if not (first and first.position and now.position):
            return
        if ignores_first_result(*first.position, now.position[1]):
            earlier = Place("exact", (first.position[1],), label="it has already run here")
            related = () if first.position == now.position else (earlier,)
            place = Place("exact", (now.position[1],))
            self.find("repeat", "calls its handler again", place, subject=self._tool, cause="again", related=related)

    def _paused(self, signal: BaseException) -> None:
        super()._paused(signal)
        position = self._completed[0].position if self._completed else None
        place = failures.crash_of(signal).place
        if position and place and not pauses_on_result(*position, place.sites[-1]):
            related = (Place("exact", (position[1],), label="it has already run here"),)
            fault = self._fault(
                "repeat", "pauses after its handler has run", place, cause="resume", subject=self._tool, related=related
            )
            self.stage.repeats_on_resume[self._call["id"]] = fault


def _is_same_call(first: _Completion, second: _Completion) -> bool:
    parts = ("tool", "state", "runtime")
    return first.call == second.call and all(
        getattr(first.request, part) is getattr(second.request, part) for part in parts
    )


def enclosing_wrapper() -> Firing | None:
    """The wrapper whose handler is running, in this agent."""
    wrapper = _enclosing.get()
    return wrapper if wrapper and wrapper.part is current_part.get() else None


def sources_of(place: Place, function: Any) -> tuple[Place, ...]:
    """The lines of a hook that make what it hands over at a place."""
    syntax = syntax_of(function.__code__) if function and place.sites else None
    statement = statement_at(place.sites[0]) if syntax else None
    if syntax is None or statement is None:
        return ()
    fed = feeding(syntax, [statement])
    values = {value.lineno: value for _, value in bindings(syntax) if value in fed and value.lineno < statement.lineno}
    nearest = sorted(values.items())[-MAX_SOURCES:]
    return tuple(Place("exact", (site_of(value, place.sites[0].path),), label="made from this") for _, value in nearest)
