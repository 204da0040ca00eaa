"""The scenes about what goes wrong in production. Each is played only where the user's code gives a reason.

A lapse is a fault only if it goes away in a *control*: the same script without one layer, which is then named.
"""

import ast
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

from stacklint.snapshot import HOOKS
from stacklint.snapshot.rehearsal import Fault, Scene, Step
from stacklint.snapshot.script import Script
from stacklint.worker.describe.stack.hooks import user_function, user_hooks
from stacklint.worker.describe.tools.registered import tools_of
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.goal import goal
from stacklint.worker.probe.rebuild import RootAgent
from stacklint.worker.probe.rehearsal import expectations, scripts
from stacklint.worker.probe.rehearsal.controls import stock_base
from stacklint.worker.probe.rehearsal.conversation import runs_async
from stacklint.worker.probe.rehearsal.expectations import Lapse
from stacklint.worker.probe.rehearsal.layer_code import LayerCode, Write, replacement_of, twins_are_unlike
from stacklint.worker.probe.rehearsal.overrides import override_faults
from stacklint.worker.probe.rehearsal.player import Player
from stacklint.worker.probe.rehearsal.saving import chosen_serializer
from stacklint.worker.probe.rehearsal.tool_results import body_of
from stacklint.worker.probe.rehearsal.tools import FAILURE
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import is_users, members_of, syntax_of
from stacklint.worker.spy.creations import creation_of, place_of
from stacklint.worker.spy.tree import LiveAgent, builder_of

MAX_CONTROLS = 3
MAX_DIRECT_TOOLS = 3
_ONE_RUN = r"recursion limit|langgraph step|(per|this|each|one|a single) (run|turn|request|question|task|invocation)"
_ONE_RUN += r"|run limit|steps?|iterations?"
_ONE_THREAD = (
    r"(per|this|each|one|a|the|whole|long|new) (thread|conversation|session|chat)|lifetime|(max|after|every) turns"
)
_ONE_THREAD += r"|(thread|conversation|session) (limit|budget)"
_ALL_THREADS = r"across|long term|(all|every) (users?|threads?|conversations?|sessions?)|process wide|global"
_ALL_THREADS += r"|in total"
_FOR_A_PERSON = r"sorry|apolog\w+|your"
_ELSEWHERE = ("put", "aput", "search", "asearch", "open", "execute", "write", "awrite", "write_text", "upload_files")
"""A layer that keeps memories in a store or a file shares them on purpose."""
_CHANCE = ("time", "monotonic", "perf_counter", "now", "utcnow", "today", "random", "choice", "randint")
_SIZE = r"tokens?|context window|summar\w+|compact\w*|history"
_COUNTED = r"messages|state|langgraph step"
_TOOL_CALLS, _LIMIT = r"tool calls?|tool message", r"max|limit|budget|cap|count|used"

Expectation = Callable[[Sequence[Step]], Lapse | None]


def production_scenes(root: RootAgent, player: Player) -> Iterator[Scene]:
    """To be read after the player's usual scenes."""
    seen: set[type] = set()
    for agent in root.agents:
        yield from (Scene("overrides", fault=fault) for fault in override_faults(agent))
        if agent is root.agent or any(type(layer) not in seen for layer, _, _ in user_hooks(agent)):
            yield from _AgentScenes(root, agent, player).all()
        seen.update(map(type, agent.middleware))


class _AgentScenes:
    def __init__(self, root: RootAgent, agent: LiveAgent, player: Player) -> None:
        self._root, self._agent, self._player = root, agent, player
        self._codes = {str(layer.name): code for layer in agent.middleware if (code := LayerCode(layer)).nodes}
        self._usual = [(script, scene) for script, scene in player.usual if self._steps(scene)]
        """The usual scenes in which this agent took part."""

    def all(self) -> Iterator[Scene]:
        is_root = self._agent is self._root.agent
        if is_root:
            yield from self._threads()
            yield from self._serializer()
        yield from self._garbled_answers()
        if not self._usual or self._usual[0][1].unplayed or self._usual[0][1].fault:
            return  # Every other scene would end in the same way.
        yield from self._reasoning()
        yield from self._subclasses()
        yield from self._twins()
        yield from self._flawed_replies()
        if is_root:
            yield from self._direct_errors()
            yield from self._latest_request()
            yield from self._many_turns()

    def _steps(self, scene: Scene) -> list[Step]:
        return [step for step in scene.steps if step.agent == self._agent.route]

    def _routed(self, script: Script) -> Script:
        if self._agent is self._root.agent:
            return script
        hosts = {each.route for each in self._root.agent.walk() if each.graph is None}
        named = replace(script, name=f"{script.name}:{'/'.join(self._agent.route[1:])}")
        return named.from_root(self._agent.route, hosts)

    def _whole(self, script: Script, **mode: Any) -> Scene | None:
        """None if the play met any trouble."""
        scene = self._player.play(script, **mode).scene
        return None if scene.fault or scene.unplayed else scene

    def _latest_request(self) -> Iterator[Scene]:
        steps = (step for _, scene in self._usual for step in self._steps(scene))
        editing = {step.middleware for step in steps if any(each.what == "messages" for each in step.changes)}
        editing &= set(self._chosen())
        may_begin = any(
            (code.has_threshold or code.has_slice) and code.says("messages") for code in self._codes.values()
        )
        if editing or may_begin:
            scene = self._player.further_scene(script := scripts.long_task())
            yield self._controlled(script, scene, expectations.request_lost) or scene
        # Whether the project ever hands over a history is not known, so no other trouble counts here.
        if editing & self._codes.keys() and (whole := self._whole(script := scripts.taken_over())):
            yield self._controlled(script, whole, expectations.request_lost) or whole

    def _reasoning(self) -> Iterator[Scene]:
        found = (self._controlled(script, scene, expectations.reasoning_dropped) for script, scene in self._usual)
        if scene := next(filter(None, found), None):
            yield replace(scene, name="reasoning")

    def _flawed_replies(self) -> Iterator[Scene]:
        hooks = [name for _, name, _ in user_hooks(self._agent)]
        reads_calls = any(code.says("tool calls?|tool") for code in self._codes.values())
        reads_replies = reads_calls or any(code.says("messages|result|content|text") for code in self._codes.values())
        for script, is_due in ((scripts.broken_replies(), reads_replies), (scripts.invalid_calls(), reads_calls)):
            if not (hooks and is_due):
                continue
            scene = self._player.further_scene(script := self._routed(script))
            fault, flaws = scene.fault, [step.flaw for step in scene.recorded if step.flaw]
            if fault and fault.kind == "refused":  # Some releases leave an unparsable call unanswered by themselves.
                layer = self._chosen().get(fault.middleware)
                fault = fault if layer and self._whole(script, without=id(layer)) else None
            yield replace(scene, fault=fault and replace(fault, occasion=flaws[-1] if flaws else None))

    def _garbled_answers(self) -> Iterator[Scene]:
        pausing = (
            each
            for each, scene in self._usual
            if any(step.by_user and step.kind == "pause" for step in self._steps(scene))
        )
        if (script := next(pausing, None)) is None:
            return
        script = replace(script, name=f"{script.name}:garble", decision="garble")
        for style in ("sentence", "json"):
            played = self._player.play(script, style=style)
            if played.suspicion and played.suspicion.cause.refuses_answer and played.scene.fault:
                yield replace(played.scene, fault=replace(played.scene.fault, occasion="answer"))
                return

    def _direct_errors(self) -> Iterator[Scene]:
        catching = [str(each.name) for each in scripts.tool_wrappers(self._agent) if each.name in self._chosen()]
        direct = [tool for tool in tools_of(self._agent) if getattr(tool, "return_direct", False)]
        # A text or a function of the tool's own words the error for whoever reads that tool's results.
        handled = [
            tool
            for tool in direct
            if (tool.handle_tool_error is True or (catching and not tool.handle_tool_error))
            and not _words_errors_for_a_person(tool)
        ]
        for tool in handled[:MAX_DIRECT_TOOLS]:
            played = self._player.play(scripts.failing_call(tool.name))
            attempts = [step for step in played.scene.recorded if step.kind == "tool"]
            if FAILURE in played.final_result and attempts and attempts[-1].failed and len(played.scene.requests) == 1:
                answering = (
                    step.middleware for step in played.scene.recorded if step.kind == "return" and step.changes
                )
                catcher = "handle_tool_error" if tool.handle_tool_error else next(answering, catching[-1])
                place = definition_of(body_of(tool)) or place_of(tool, self._agent.place)
                detail = f"when `{tool.name}` fails, its error ends the run as the answer"
                fault = Fault("error", self._agent.route, detail, place, catcher, subject=tool.name)
                yield replace(played.scene, fault=fault)

    def _threads(self) -> Iterator[Scene]:
        writes = [each for name in self._codes for each in self._shared_writes(name)]
        if not writes:
            return
        for write in writes:
            write.holder.reset()
        for script in (scripts.three_threads(as_three_people=each) for each in (True, False)):
            if scene := self._whole(script):
                found = self._controlled(script, scene, expectations.text_crosses_threads)
                yield self._as_leak(found) or self._new_thread(script, scene) or scene
                return

    def _serializer(self) -> Iterator[Scene]:
        """Some things are saved only now and then, such as the snapshot of a deep agent's messages."""
        if (serializer := chosen_serializer(self._root.checkpointer)) is None:
            return
        script = replace(scripts.many_turns(with_calls=False), name="saving", own_limit=False)
        played = self._player.play(script)
        scene, problem = played.scene, played.scene.unplayed
        has_trouble = (
            not played.is_blocked and not scene.fault and (problem or expectations.forgets(self._steps(scene)))
        )
        control = self._whole(script, by_reference=True) if has_trouble else None
        if control and (problem or not expectations.forgets(self._steps(control))):
            turn = sum(step.kind == "user" for step in scene.recorded)
            detail = f"in turn {turn}, {problem.message}" if problem else "the next turn lacks the earlier messages"
            place = (
                (problem and problem.place) or definition_of(type(serializer)) or self._agent.argument("checkpointer")
            )
            fault = Fault("unsaved", self._agent.route, detail, place, type(serializer).__name__, cause="serializer")
            yield replace(scene, fault=fault, unplayed=None)

    def _many_turns(self) -> Iterator[Scene]:
        counting = [code for code in self._codes.values() if code.has_threshold and code.says(_COUNTED)]
        keeping = [code for code in self._codes.values() if next(code.writes(), None)]
        if not (counting or keeping):
            return
        script = scripts.many_turns(
            with_calls=any(code.says(_TOOL_CALLS) and code.says(_LIMIT) for code in counting + keeping)
        )
        scene = self._player.further_scene(script)
        yield (
            self._new_thread(script, scene)
            or self._used_up(script, scene)
            or self._controlled(script, scene, expectations.prompt_piles_up)
            or scene
        )

    def _used_up(self, script: Script, scene: Scene) -> Scene | None:
        """Only its own words tell a limit on a run from a limit on a thread, which rightly acts in late turns."""
        lapse = expectations.late_turn_differs(self._steps(scene))
        if lapse is None or not (code := self._codes.get(lapse.middleware)) or not code.has_threshold:
            return None
        is_for_a_thread = code.says(_ONE_THREAD) and not code.says("langgraph step")
        if is_for_a_thread or _is_about_time(code) or (code.says(_SIZE) and not code.says(_ONE_RUN)):
            return None
        step = self._steps(scene)[lapse.at]
        only_adds_text = not step.text and all(each.what in ("prompt", "messages") for each in step.changes)
        if only_adds_text and not code.says(_ONE_RUN, in_names=True):
            return None  # A reminder in a long chat.
        found = self._controlled(script, scene, expectations.late_turn_differs)
        has_threads = self._root.checkpointer or self._root.served
        if found and found.fault and not (code.says(_ONE_RUN) and has_threads):
            return replace(found, fault=replace(found.fault, cause="unsaid"))
        return found

    def _new_thread(self, script: Script, scene: Scene) -> Scene | None:
        lapse = expectations.new_thread_differs(self._steps(scene))
        if lapse is None or not self._shared_writes(lapse.middleware) or _is_about_time(self._codes[lapse.middleware]):
            return None
        if any(turn.person for turn in script.turns):  # A hook may well treat two people differently.
            script = scripts.three_threads(as_three_people=False)
            return self._new_thread(script, again) if (again := self._whole(script)) else None
        found = self._as_leak(self._controlled(script, scene, expectations.new_thread_differs))
        return found and replace(found, recorded=scene.recorded)

    def _as_leak(self, scene: Scene | None) -> Scene | None:
        """The fault moves to the statement that keeps the value. Without one, the layer shares by other means."""
        if not (scene and scene.fault and (writes := self._shared_writes(scene.fault.middleware))):
            return None
        fault = scene.fault
        if fault.cause == "text":
            writes = (
                []
                if self._codes[fault.middleware].calls(*_ELSEWHERE)
                else [each for each in writes if each.is_of_the_run]
            )
        if not writes:
            return None
        related = (fault.place.labelled("it is used here"),)
        return replace(
            scene, fault=replace(fault, place=writes[0].place, subject=writes[0].holder.name, related=related)
        )

    def _shared_writes(self, middleware: str) -> list[Write]:
        """An agent that is built for each request may keep what it likes on its own layers."""
        code = self._codes.get(middleware)
        if code is None or code.says(_ALL_THREADS):
            return []
        return [each for each in code.writes() if each.holder.is_global or self._is_built_once(code.layer)]

    def _is_built_once(self, layer: Any) -> bool:
        builder = builder_of(self._agent.graph)
        return any(each is layer or (is_a(each, "Pregel") and builder_of(each) is builder) for each in _globals())

    def _twins(self) -> Iterator[Scene]:
        layers = [
            code.layer for code in self._codes.values() if any(twins_are_unlike(code.layer, each) for each in HOOKS)
        ]
        script = self._routed(scripts.every_hook("async", self._agent))
        plays = self._both_ways(script) if layers else None
        if not plays or not (found := expectations.first_difference(*map(self._steps, plays))):
            return
        again = self._whole(script)  # A hook may draw lots.
        if again is None or expectations.first_difference(self._steps(plays[0]), self._steps(again)):
            return
        for layer in layers[:MAX_CONTROLS]:
            controls = self._both_ways(script, without=id(layer))
            later = controls and expectations.first_difference(*map(self._steps, controls))
            if controls and (
                not later
                or _requests(self._steps(controls[0])[: later[0]]) > _requests(self._steps(plays[0])[: found[0]])
            ):
                yield from self._twin_fault(layer, plays, found)
                return

    def _both_ways(self, script: Script, **mode: Any) -> tuple[Scene, Scene] | None:
        """As the target runs it, and in the other way."""
        own = self._whole(script, **mode)
        other = own and self._whole(script, other_way=True, **mode)
        return (own, other) if own and other else None

    def _twin_fault(self, layer: Any, plays: tuple[Scene, Scene], ends: tuple[int, int]) -> Iterator[Scene]:
        modes = ("async", "sync") if runs_async(self._root) else ("sync", "async")
        for hook in (each for each in HOOKS if twins_are_unlike(layer, each)):
            first, second = (
                expectations.deeds_of(self._steps(scene)[: end + 1], str(layer.name), hook)
                for scene, end in zip(plays, ends, strict=True)
            )
            lacking = [
                (mode, more - own) for mode, own, more in zip(modes, (first, second), (second, first), strict=True)
            ]
            lacking = [(mode, deeds) for mode, deeds in lacking if deeds]
            if not lacking:
                continue
            mode, deeds = max(lacking, key=lambda each: each[0] == "async")
            doing = "sync" if mode == "async" else "async"
            place = definition_of(user_function(layer, f"a{hook}" if mode == "async" else hook)[0])
            twin = definition_of(user_function(layer, hook if mode == "async" else f"a{hook}")[0])
            assert place
            assert twin
            detail = f"{next(iter(deeds))} only when the agent is run {doing}"
            subject = mode if len(lacking) == 1 else ""
            fault = Fault("twins", self._agent.route, detail, place, str(layer.name), hook, subject)
            yield replace(plays[0], fault=replace(fault, related=(twin.labelled(f"{doing} runs use this"),)))
            return

    def _subclasses(self) -> Iterator[Scene]:
        """A hook that replaces its base's and does other work, while the base's part of the request is gone."""
        prefix = "a" if runs_async(self._root) else ""
        for name, code in self._codes.items():
            replaced = {hook: place for hook in HOOKS if (place := replacement_of(code, prefix + hook))}
            script = self._routed(scripts.every_hook("base", self._agent))
            own = self._whole(script) if replaced else None
            control = own and self._whole(script, without=id(code.layer))
            if not (own and control and expectations.first_difference(self._steps(own), self._steps(control))):
                continue
            if any(
                isinstance(each, ast.Attribute) and ast.unparse(each) == "self.system_prompt" for each in code.nodes
            ):
                replaced.pop("wrap_model_call", None)  # It sends the base's text in a way of its own.
            for hook, place in replaced.items():
                if lost := expectations.lost_deed(self._steps(own), self._steps(control), name, hook):
                    base = getattr(stock_base(code.layer), "__name__", "")
                    detail = f"replaces the hook of `{base}`, which {lost}"
                    yield replace(own, fault=Fault("dropped", self._agent.route, detail, place, name, hook, base))

    def _chosen(self) -> dict[str, Any]:
        """The layers that the user wrote or constructed, by name."""
        return {
            str(layer.name): layer
            for layer in self._agent.middleware
            if layer.name in self._codes or ((creation := creation_of(layer)) and creation.direct)
        }

    def _controlled(self, script: Script, scene: Scene, expected: Expectation) -> Scene | None:
        """The scene up to its lapse, with that as its fault. None if there is none, or no one layer is the cause."""
        steps = self._steps(scene)
        if scene.fault or scene.unplayed or (lapse := expected(steps)) is None:
            return None
        chosen, suspects = self._chosen(), dict[str, Step]()
        for step in reversed(steps[: lapse.at + 1]):
            is_cause = step.middleware == lapse.middleware or any(each.what in lapse.through for each in step.changes)
            if is_cause and step.middleware in chosen and not self._trims_unread(step, steps):
                suspects.setdefault(step.middleware, step)
        for name, step in list(suspects.items())[:MAX_CONTROLS]:
            control = self._whole(script, without=id(chosen[name]))
            if control and expected(self._steps(control)) is None:
                place = step.place or place_of(chosen[name], self._agent.place)
                fault = Fault(lapse.kind, self._agent.route, lapse.detail, place, name, step.hook, cause=lapse.cause)
                own = [index for index, each in enumerate(scene.recorded) if each.agent == self._agent.route]
                return Scene(scene.name, scene.recorded[: own[lapse.at] + 1], fault)
        return None

    def _trims_unread(self, step: Step, steps: Sequence[Step]) -> bool:
        """A stock layer that has asked no model does only what its settings say, and the rules on those judge it."""
        has_asked = any(each.request and each.middleware == step.middleware for each in steps)
        return step.middleware not in self._codes and not has_asked


def _words_errors_for_a_person(tool: Any) -> bool:
    syntax = syntax_of(body.__code__) if inspect.isfunction(body := body_of(tool)) else None
    raised = [ast.unparse(node) for node in ast.walk(syntax) if isinstance(node, ast.Raise)] if syntax else []
    return bool(raised) and all(re.search(rf"\b({_FOR_A_PERSON})\b", each, re.IGNORECASE) for each in raised)


def _is_about_time(code: LayerCode) -> bool:
    """A limit on a rate rightly spans turns and threads, and a rehearsal plays them all within seconds."""
    return code.calls(*_CHANCE) or code.says("rate|quota|daily|circuit")


def _requests(steps: Sequence[Step]) -> int:
    return sum(step.kind == "request" for step in steps)


@functools.cache
def _globals() -> list[Any]:
    """What the user's modules hold, directly or in an object of the user's."""
    modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType and is_users(each))
    values = [value for names in (goal.namespace, *map(vars, modules)) for value in names.values()]
    return [
        *values,
        *(
            member
            for each in values
            if not issubclass(type(each), type | ModuleType) and is_users(each)
            for member in members_of(each).values()
        ),
    ]
