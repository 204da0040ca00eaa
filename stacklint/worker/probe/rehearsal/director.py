"""Plays the scripts of a root agent, and replays them to learn whose fault any trouble is."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from stacklint.snapshot.rehearsal import Scene
from stacklint.snapshot.script import Reply, Script, Turn
from stacklint.worker.probe.rehearsal.inventions import STYLES, Manner, Style
from stacklint.worker.probe.rehearsal.isolation import isolated
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.player import VALUES_ADVICE, Cast, play
from stacklint.worker.probe.rehearsal.scenes import scripts_for
from stacklint.worker.probe.rehearsal.stage import Stage, Take, unplayed

_numbers = itertools.count(1)


class Director:
    def __init__(self, cast: Cast, seconds: float, progress: Callable[[], None]) -> None:
        self._cast, self._seconds, self._progress = cast, seconds, progress
        self._style: Style = STYLES[0]
        """The style changes if the agent turns out to need values of another kind."""
        self._known: dict[object, Scene] = {}
        """The verdict on each trouble, which other scenes tend to meet again."""
        assert cast.root.build
        with contextlib.suppress(OSError):
            os.chdir(cast.root.build.folder)
        with contextlib.suppress(Exception):  # Each play then fails with the reason.
            observed_graph(cast.root)

    def given_scenes(self, scripts: Sequence[Script]) -> Iterator[Scene]:
        for script in scripts:
            routes = [agent.route for agent in self._cast.root.walk()]
            hosts = {agent.route for agent in self._cast.root.walk() if agent.graph is None}
            if named := [route for route in routes if route[len(route) - len(script.agent) :] == script.agent]:
                played = script.from_root(named[0], hosts)
                yield self._judged(played, self.take(played))

    def usual_scenes(self) -> Iterator[Scene]:
        for script in scripts_for(self._cast.root):
            scene = self._shortest(script)
            yield scene
            if (scene.unplayed and not scene.requests) or (
                scene.fault and scene.fault.kind == "loop" and not scene.fault.agent[1:]
            ):
                return  # Every other scene would end in the same way.
            if any(step.kind == "pause" for step in scene.recorded) and script.name != "long":
                yield self._shortest(replace(script, name=f"{script.name}:reject", decision="reject"))

    def take(self, script: Script, **manner: Any) -> Take:
        self._progress()
        stage = Stage(script, replace(Manner(self._style), **manner), next(_numbers), self._cast.results)
        return isolated(stage, functools.partial(play, self._cast, stage), self._seconds)

    def _shortest(self, script: Script) -> Scene:
        """A fault is shown by the latest calls alone, if that is enough."""
        take = self.take(script)
        if known := self._known.get(key := _trouble(take.scene)):
            return replace(take.scene, fault=known.fault, unplayed=known.unplayed)
        scene = self._judged(script, take)
        if _trouble(scene):
            self._known[key] = scene
        if not (scene.fault and take.last_calls) or scene.fault.kind == "loop" or len(scene.requests) <= 2:
            return scene
        bare = Reply(tuple(replace(call, replies=()) for call in take.last_calls.calls))
        for reply in [bare] if bare == take.last_calls else [bare, take.last_calls]:
            shorter = self.take(replace(script, turns=(Turn(replies=(reply,)),))).scene
            if _trouble(shorter) == _trouble(scene):
                return replace(shorter, fault=scene.fault)
        return scene

    def _judged(self, script: Script, take: Take, *, may_restyle: bool = True) -> Scene:
        """A crash is a fault if the shape of an ordinary reply causes it, or if it is misuse whatever the values."""
        scene, suspicion = take.scene, take.suspicion
        if take.is_blocked or not (suspicion or (scene.unplayed and may_restyle)):
            return scene
        others = {style: self.take(script, style=style) for style in STYLES if style != self._style}
        has_trouble_anyway = suspicion and all(_trouble(other.scene) for other in others.values())
        if has_trouble_anyway and (
            _is_steady_misuse(take, list(others.values())) or self._passes_when_plain(script, take)
        ):
            return scene
        # An agent may get further with other values, and what it meets there counts.
        further = [style for style, other in others.items() if other.firings > take.firings and other.scene.fault]
        if may_restyle and (
            styles := [style for style, other in others.items() if not _trouble(other.scene)] or further
        ):
            self._style = styles[0]
            return self._judged(script, others[self._style], may_restyle=False)
        if (fault := scene.fault) is None:
            return scene
        problem = unplayed(f"{fault}, perhaps because of a made-up value", VALUES_ADVICE, fault.place)
        return replace(scene, fault=None, unplayed=problem)

    def _passes_when_plain(self, script: Script, take: Take) -> bool:
        assert take.suspicion
        assert take.scene.fault
        if take.suspicion.reading.lacks_value and take.suspicion.in_parallel:
            return False  # One call may need what another leaves behind, and then no model would make both at once.
        plain = self.take(script, plain=True, watched=take.scene.fault.place.sites[0])
        return plain.passed_watched and not _trouble(plain.scene)


def _is_steady_misuse(take: Take, others: list[Take]) -> bool:
    """A play that ends earlier says nothing about this crash, unless our answer to a pause may be behind both."""
    assert take.suspicion
    comparable = [other for other in others if other.firings >= take.firings or take.suspicion.after_pause]
    return bool(take.suspicion.reading.misuse) and all(
        _trouble(other.scene) == _trouble(take.scene) for other in comparable
    )


def _trouble(scene: Scene) -> object:
    """Equal for the same trouble, and None if there was none."""
    fault = scene.fault
    return scene.unplayed or (fault and (fault.kind, fault.agent, fault.place, fault.kind == "crash" and fault.detail))
