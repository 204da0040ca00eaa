"""One run of one hook: what it was given, what it changed, and what went wrong in it."""

import contextlib
import itertools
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
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.rehearsal import changes
from stacklint.worker.probe.rehearsal.changes import MessageDigest, RequestState
from stacklint.worker.probe.rehearsal.crashes import is_deliberate, read_crash
from stacklint.worker.probe.rehearsal.decision_inputs import DecisionInputs, stored_keys
from stacklint.worker.probe.rehearsal.play import MessageEdit, Suspicion, current_play, current_turn
from stacklint.worker.probe.rehearsal.repeats import ignores_first_result, pauses_on_result
from stacklint.worker.probe.rehearsal.saving import why_unsaved
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.conversions import as_json
from stacklint.worker.source.code import site_of, statement_at
from stacklint.worker.source.flow import bindings, feeding
from stacklint.worker.source.functions import syntax_of
from stacklint.worker.spy.creations import place_of

MAX_ROUNDS = 40
MAX_SOURCES = 3
DOUBLINGS = 6

current_hook_call: ContextVar["HookCall | None"] = ContextVar("current_firing", default=None)
"""The hook whose own code is running. None inside its handler, unless another hook runs there."""
_enclosing: ContextVar["HookCall | None"] = ContextVar("enclosing", default=None)


class HookCall:
    def __init__(self, layer: Any, hook: str, function: Any, given: Any) -> None:
        """`function` is None for a library's hook. `given` is the state or the request."""
        self.layer, self.hook, self.function = layer, hook, function
        self.play, self.agent_turn = current_play(), current_turn.get()
        self.outer = enclosing_wrapper()
        self.depth: int = self.outer.depth + 1 if self.outer else 0
        self.used_made_up_tool = False
        self._frame: FrameType | None = None
        self._passed_on: list[BaseException] = []
        self._tool = given.tool_call["name"] if hook == "wrap_tool_call" else ""
        self.play.hook_calls += 1
        self._step = self.record("hook")
        self._see(given)

    def _see(self, state: Any) -> None:
        self._messages = state.get("messages", []) if isinstance(state, Mapping) else []
        self._before = changes.digests_of(self._messages)
        self._could_save_last = self._can_save(self._messages[-1:])

    def _can_save(self, messages: Any) -> bool:
        return self.function is not None and not why_unsaved(messages, self.play.serializer, self.agent_turn.agent)

    def returned(self, result: Any) -> None:
        update = changes.update_of(result)
        after = changes.updated(changes.digests_of(self._messages), update.get("messages", []))
        self._note((*self._edited(self._before, after), *changes.state_changes(update)))
        if not changes.only_grows(self._before, after):
            self.play.amend(self._step, unsettles=("messages",))
        self._check_saving(update)
        if self.function and self._could_save_last:
            self._check_saved(self._messages[-1:], "messages", self.place())  # It may have been edited in place.
        if update.get("jump_to") in ("model", "tools"):
            self._count_jump()

    def _note(self, found: tuple[Change, ...]) -> None:
        self.play.amend(self._step, changes=found, place=self.place() if found and self.function else None)

    def record(self, kind: StepKind, **fields: Any) -> int:
        who = {"middleware": str(self.layer.name), "hook": self.hook, "by_user": self.function is not None}
        place = self.place() if self.function and kind != "hook" else None
        return self.play.record(kind, self.agent_turn, self.depth, tool=self._tool, place=place, **who, **fields)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = current_hook_call.set(self)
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
                current_hook_call.reset(token)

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
            return frames.definition_of(self.function) or place_of(self.layer, self.agent_turn.agent.place)
        return Place("exact", (position[1],))

    def end_with_fault(self, kind: FaultKind, detail: str, place: Place | None = None, **fields: Any) -> NoReturn:
        self.play.end_with_fault(self._fault(kind, detail, place or self.place(), **fields))

    def _fault(self, kind: FaultKind, detail: str, place: Place, **fields: Any) -> Fault:
        return Fault(kind, self.agent_turn.agent.route, detail, place, str(self.layer.name), self.hook, **fields)

    def _edited(self, before: list[MessageDigest], after: list[MessageDigest]) -> list[Change]:
        found = list(changes.message_changes(before, after))
        if found:
            ids = frozenset(
                call for group in changes.differing(before, after) for each in group for call in each.call_ids
            )
            edit = MessageEdit(self.layer, self.hook, self.place(), self.function is not None, ids, self.function)
            self.play.edits.setdefault(self.agent_turn.agent.route, []).append(edit)
        return found

    def _check_saving(self, update: Mapping[str, Any]) -> None:
        channels = self.agent_turn.agent.graph.builder.channels
        for key, value in update.items() if self.function else ():
            if key in channels and not is_a(channels[key], "UntrackedValue"):
                self._check_saved(value, key, self.place())
                self._check_growth(key, value)

    def _check_growth(self, key: str, value: Any) -> None:
        """A value that keeps doubling would also use up our own memory."""
        if isinstance(value, list | tuple | str):
            sizes = self.play.sizes.setdefault((id(self.layer), self.hook, key), [])
            sizes.append(len(value))
            pairs = list(itertools.pairwise(sizes[-DOUBLINGS - 1 :]))
            if len(pairs) == DOUBLINGS and all(0 < 2 * earlier <= later for earlier, later in pairs):
                detail = f"doubles the size of `{key}` each time it runs"
                self.end_with_fault("drift", detail, subject=key, cause="doubles")

    def _check_saved(self, value: Any, subject: str, place: Place) -> None:
        if reason := why_unsaved(value, self.play.serializer, self.agent_turn.agent):
            self.end_with_fault("unsaved", reason, place, subject=subject, related=sources_of(place, self.function))

    def _paused(self, signal: BaseException) -> None:
        place = failures.crash_of(signal).place
        for pause in signal.args[0] if signal.args else ():
            self.record("pause", text=as_json(pause.value))
            if self.function and place:
                self._check_saved(pause.value, "", place)

    def _raised(self, error: BaseException) -> None:
        crash, play = failures.crash_of(error), self.play
        if crash.place is None:
            return
        if is_deliberate(error):
            self.record("raise", text=str(crash))
            return
        cause = read_crash(error, play.replies, play.given)
        if self.used_made_up_tool or (isinstance(error, KeyError) and self._may_be_added(error)):
            cause = replace(cause, misuse="")
        in_parallel = any(len(reply.tool_calls) > 1 for reply in play.replies)
        suspicion = Suspicion(cause, in_parallel, play.has_paused)
        play.end_with_fault(self._fault("crash", str(crash), crash.place, cause=cause.misuse), suspicion)

    def _may_be_added(self, error: KeyError) -> bool:
        """Another hook may put the key into a call, when it has the context for that."""
        others = (function for _, _, function in user_hooks(self.agent_turn.agent) if function is not self.function)
        return any(str(error).strip("'") in stored_keys(function) for function in others)

    def _count_jump(self) -> None:
        agent_turn = self.agent_turn
        agent_turn.jumps[f"{self.layer.name}.{self.hook}"] += 1
        agent_turn.jumps_since_request += 1
        if agent_turn.jumps[f"{self.layer.name}.{self.hook}"] == MAX_ROUNDS:
            is_idle = agent_turn.jumps_since_request >= MAX_ROUNDS // 2
            cause = "idle" if is_idle else "jump"
            self.looped(f"jumps back {MAX_ROUNDS} times in one turn", self.place(), cause, text_counts=not is_idle)

    def looped(self, detail: str, place: Place, cause: str, *, text_counts: bool = True) -> NoReturn:
        agent, seen = self.agent_turn.agent, "what the model says"
        if self.function:
            inputs = DecisionInputs(agent, text_counts=text_counts)
            enders = [
                (function, layer)
                for layer, name, function in user_hooks(agent)
                if text_counts and "end" in getattr(getattr(layer, name), detect.jump_attribute(), ())
            ]
            found = (inputs.of_hook(function, layer) for function, layer in [(self.function, self.layer), *enders])
            if not (seen := next(filter(None, found), "")):
                self.end_with_fault("loop", detail, place, cause=cause)
        reason = f"`{self.layer.name}.{self.hook}` {detail}, but whether it stops depends on {seen}"
        self.play.give_up(reason, "if a tool's result would stop it, give that in the `tool-results` setting", place)


class WrapperCall(HookCall):
    def _see(self, request: Any) -> None:
        self._got: list[MessageDigest] | None = None
        self._got_update: Mapping[str, Any] = {}
        self._rounds, self._could_save_got = 0, True

    @contextlib.contextmanager
    def handing_on(self, request: Any) -> Iterator[None]:
        """The handler may be called in a thread of the hook's own, which has none of our variables."""
        self._rounds += 1
        found = tuple(self._changes_to(request))
        if self._rounds == 1:
            self._note(found)
        else:
            self.record("hook", changes=found, text="again")
        settings: list[tuple[ContextVar[Any], Any]] = [
            (current_turn, self.agent_turn),
            (current_hook_call, None),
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
            self.play.writers.setdefault(key, []).append(
                (self.agent_turn.agent, f"{self.layer.name}.{self.hook}", self.place())
            )

    def _changes_to(self, request: Any) -> Iterator[Change]:
        raise NotImplementedError


class ModelHookCall(WrapperCall):
    def _see(self, request: Any) -> None:
        super()._see(request)
        self._request = request
        is_same = isinstance(self.outer, ModelHookCall) and self.outer.passed_request is request
        self.received: RequestState = (
            self.outer.passed if isinstance(self.outer, ModelHookCall) and is_same else RequestState.of(request)
        )

    def _changes_to(self, request: Any) -> Iterator[Change]:
        if not is_a(request, "ModelRequest"):
            self.passed_request = None
            return
        self.passed_request, self.passed, self.passed_at = request, RequestState.of(request), self.place()
        yield from self.received.changes_to(self.passed)
        for name in set(self.passed.tools) - set(self.received.tools) if self.function else ():
            detail = f"offers the model `{name}`, which the agent cannot run"
            self.play.added_tools[name] = self._fault("unrunnable", detail, self.passed_at, subject=name)
        key = (self.agent_turn.agent.route, id(self.layer))
        now = (changes.outline(self.received), changes.outline(self.passed))
        self.play.amend(self._step, unsettles=changes.unsettled(self.play.outlines.get(key, now), now))
        self.play.outlines[key] = now


@dataclass(frozen=True)
class _Completion:
    call: str
    request: Any
    position: tuple[CodeType, Site] | None


class ToolHookCall(WrapperCall):
    def _see(self, request: Any) -> None:
        super()._see(request)
        self._call = {**request.tool_call, "args": as_json(request.tool_call["args"])}
        self._completed: list[_Completion] = []

    def _changes_to(self, request: Any) -> Iterator[Change]:
        call = getattr(request, "tool_call", None)
        self._pending = _Completion(as_json(call), request, self.position())
        self._completions_before = self.play.completions[self._call["id"]]
        if isinstance(call, Mapping) and call.get("name") != self._call["name"]:
            yield Change("call", f"calls `{call.get('name')}` instead")
        if isinstance(call, Mapping) and as_json(call.get("args")) != self._call["args"]:
            yield Change("call", f"changes the arguments to {changes.excerpt(as_json(call.get('args')))}")

    def got(self, result: Any) -> None:
        super().got(result)
        if self.play.completions[self._call["id"]] == self._completions_before:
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
            self.end_with_fault(
                "repeat", "calls its handler again", place, subject=self._tool, cause="again", related=related
            )

    def _paused(self, signal: BaseException) -> None:
        super()._paused(signal)
        position = self._completed[0].position if self._completed else None
        place = failures.crash_of(signal).place
        if position and place and not pauses_on_result(*position, place.sites[-1]):
            related = (Place("exact", (position[1],), label="it has already run here"),)
            fault = self._fault(
                "repeat", "pauses after its handler has run", place, cause="resume", subject=self._tool, related=related
            )
            self.play.repeats_on_resume[self._call["id"]] = fault


def _is_same_call(first: _Completion, second: _Completion) -> bool:
    parts = ("tool", "state", "runtime")
    return first.call == second.call and all(
        getattr(first.request, agent_turn) is getattr(second.request, agent_turn) for agent_turn in parts
    )


def enclosing_wrapper() -> HookCall | None:
    """The wrapper whose handler is running, in this agent."""
    wrapper = _enclosing.get()
    return wrapper if wrapper and wrapper.agent_turn is current_turn.get() else None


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
