"""Plays the scripts of a root agent, and replays them to learn whose fault any trouble is."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stacklint.snapshot.rehearsal import Fault, Scene
from stacklint.snapshot.script import Reply, Script, Turn
from stacklint.worker.probe.rehearsal.inventions import OTHER_STYLES, Manner
from stacklint.worker.probe.rehearsal.isolation import isolated
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.player import VALUES_ADVICE, Cast, play
from stacklint.worker.probe.rehearsal.scenes import scripts_for
from stacklint.worker.probe.rehearsal.stage import Stage, Take, unplayed

_USUAL = Manner()
_numbers = itertools.count(1)


class Director:
    def __init__(self, cast: Cast, seconds: float, progress: Callable[[], None]) -> None:
        self._cast, self._seconds, self._progress = cast, seconds, progress
        self._known: dict[object, Scene] = {}
        assert cast.root.build
        with contextlib.suppress(OSError):
            os.chdir(cast.root.build.folder)
        with contextlib.suppress(Exception):  # Each play then fails with the reason.
            observed_graph(cast.root)

    def given_scenes(self, scripts: Sequence[Script]) -> Iterator[Scene]:
        for script in scripts:
            routes = (agent.route for agent in self._cast.root.walk())
            if route := next(
                (route for route in routes if route[len(route) - len(script.agent) :] == script.agent), None
            ):
                played = script.from_root(route)
                yield self._judged(played, self._take(played))

    def usual_scenes(self) -> Iterator[Scene]:
        for script in scripts_for(self._cast.root):
            scene = self._shortened(script)
            yield scene
            is_stuck = scene.unplayed and not any(
                step.kind == "reply" and not step.middleware for step in scene.recorded
            )
            if is_stuck or (scene.fault and scene.fault.kind == "loop" and len(scene.fault.agent) == 1):
                return
            if any(step.kind == "pause" for step in scene.recorded) and script.name != "long":
                yield self._shortened(replace(script, name=f"{script.name}:reject", decision="reject"))

    def _take(self, script: Script, manner: Manner = _USUAL) -> Take:
        self._progress()
        stage = Stage(script, manner, next(_numbers), self._cast.results)
        return isolated(stage, functools.partial(play, self._cast, stage), self._seconds)

    def _shortened(self, script: Script) -> Scene:
        """A fault is shown by the latest calls alone, if that is enough."""
        take = self._take(script)
        if (key := _identity(take.scene.fault)) in self._known:
            return replace(take.scene, fault=self._known[key].fault, unplayed=self._known[key].unplayed)
        scene = self._judged(script, take)
        if key and (scene.fault or scene.unplayed):
            self._known[key] = scene
        if scene.fault is None:
            return scene
        if not take.last_calls or scene.fault.kind == "loop" or _length(scene) <= 2:
            return scene
        bare = Reply(tuple(replace(call, replies=()) for call in take.last_calls.calls))
        for reply in [bare] if bare == take.last_calls else [bare, take.last_calls]:
            shorter = self._take(replace(script, turns=(Turn(replies=(reply,)),))).scene
            if _identity(shorter.fault) == key:
                return replace(shorter, fault=scene.fault)
        return scene

    def _judged(self, script: Script, take: Take) -> Scene:
        """A crash is a fault if the shape of an ordinary reply causes it, or if it is misuse whatever the values."""
        fault, suspicion = take.scene.fault, take.suspicion
        if fault is None or suspicion is None:
            return take.scene
        # One call may need what another leaves behind, and then no model would make both at once.
        if not (suspicion.reading.lacks_value and suspicion.in_parallel):
            plain = self._take(script, Manner(plain=True, watched=fault.place.sites[0]))
            if _is_clean(plain) and plain.passed_watched:
                return replace(take.scene, fault=replace(fault, cause=suspicion.reading.misuse))
        others = []
        for style in OTHER_STYLES:
            others.append(self._take(script, Manner(style)))
            if _is_clean(others[-1]):
                return others[-1].scene
        # A play that ends earlier says nothing about this crash.
        comparable = [other for other in others if other.firings >= suspicion.firings]
        is_steady = all(_identity(other.scene.fault) == _identity(fault) for other in comparable)
        if suspicion.reading.misuse and is_steady and (len(comparable) == len(others) or not suspicion.after_pause):
            return replace(take.scene, fault=replace(fault, cause=suspicion.reading.misuse))
        reason = f"`{fault.middleware}.{fault.hook}` raised {fault.detail}, perhaps because of a made-up value"
        return replace(take.scene, fault=None, unplayed=unplayed(reason, VALUES_ADVICE, fault.place))


def _is_clean(take: Take) -> bool:
    return take.scene.fault is None and take.scene.unplayed is None


def _identity(fault: Fault | None) -> object:
    return fault and (fault.kind, fault.agent, fault.place, fault.detail if fault.kind == "crash" else "")


def _length(scene: Scene) -> int:
    return sum(step.kind == "reply" for step in scene.recorded)
