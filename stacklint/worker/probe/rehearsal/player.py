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
from stacklint.worker.probe.rebuild import RootAgent
from stacklint.worker.probe.rehearsal.conversation import VALUES_ADVICE, run_script
from stacklint.worker.probe.rehearsal.isolation import isolated
from stacklint.worker.probe.rehearsal.made_up import STYLES, PlayMode, ValueStyle
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.play import Play, PlayResult, unplayed
from stacklint.worker.probe.rehearsal.priced import fitted
from stacklint.worker.probe.rehearsal.scripts import scripts_for

_numbers = itertools.count(1)


class Player:
    def __init__(self, root: RootAgent, seconds: float, progress: Callable[[], None]) -> None:
        self._root, self._seconds, self._progress = root, seconds, progress
        self._style: ValueStyle = STYLES[0]
        """The style changes if the agent turns out to need values of another kind."""
        self._known: dict[object, Scene] = {}
        """The verdict on each trouble, which other scenes tend to meet again."""
        self.usual: list[tuple[Script, Scene]] = []
        """What `usual_scenes` has played so far."""
        assert root.agent.build
        with contextlib.suppress(OSError):
            os.chdir(root.agent.build.folder)
        with contextlib.suppress(Exception):  # Each play then fails with the reason.
            observed_graph(root.agent)

    def given_scenes(self, scripts: Sequence[Script]) -> Iterator[Scene]:
        for script in (fitted(each, self._root.agent) for each in scripts):
            routes = [agent.route for agent in self._root.agent.walk()]
            hosts = {agent.route for agent in self._root.agent.walk() if agent.graph is None}
            if named := [route for route in routes if route[len(route) - len(script.agent) :] == script.agent]:
                routed = script.from_root(named[0], hosts)
                yield self._judged(routed, self.play(routed))

    def usual_scenes(self) -> Iterator[Scene]:
        for script in scripts_for(self._root.agent):
            scene = self._shortest(script)
            self.usual.append((script, scene))
            yield scene
            if (scene.unplayed and not scene.requests) or (
                scene.fault and scene.fault.kind == "loop" and not scene.fault.agent[1:]
            ):
                return  # Every other scene would end in the same way.
            if any(step.kind == "pause" for step in scene.recorded) and script.name != "long":
                yield self._shortest(replace(script, name=f"{script.name}:reject", decision="reject"))

    def play(self, script: Script, *, is_stateless: bool = False, **mode: Any) -> PlayResult:
        self._progress()
        play = Play(script, replace(PlayMode(self._style), **mode), next(_numbers), self._root.results)
        return isolated(play, functools.partial(run_script, self._root, play), self._seconds, is_stateless=is_stateless)

    def further_scene(self, script: Script) -> Scene:
        """Without the trouble that an earlier scene has shown, and without an end that the script may well deserve."""
        played = self.play(script)
        is_meant = played.scene.unplayed and not played.is_blocked
        if is_meant or _trouble(played.scene) in self._known:
            return replace(played.scene, fault=None, unplayed=None)
        return self._judged(script, played, may_restyle=False)

    def _shortest(self, script: Script) -> Scene:
        """A fault is shown by the latest calls alone, if that is enough."""
        played = self.play(script)
        if known := self._known.get(key := _trouble(played.scene)):
            return replace(played.scene, fault=known.fault, unplayed=known.unplayed)
        scene = self._judged(script, played)
        if _trouble(scene):
            self._known[key] = scene
        if not (scene.fault and played.last_calls) or scene.fault.kind == "loop" or len(scene.requests) <= 2:
            return scene
        bare = Reply(tuple(replace(call, replies=()) for call in played.last_calls.calls))
        for reply in [bare] if bare == played.last_calls else [bare, played.last_calls]:
            shorter = self.play(replace(script, turns=(Turn(replies=(reply,)),))).scene
            if _trouble(shorter) == _trouble(scene):
                return replace(shorter, fault=scene.fault)
        return scene

    def _judged(self, script: Script, played: PlayResult, *, may_restyle: bool = True) -> Scene:
        """A crash is a fault if the shape of an ordinary reply causes it, or if it is misuse whatever the values."""
        scene, suspicion = played.scene, played.suspicion
        if played.is_blocked or not (suspicion or (scene.unplayed and may_restyle)):
            return scene
        others = {style: self.play(script, style=style) for style in STYLES if style != self._style}
        has_trouble_anyway = suspicion and all(_trouble(other.scene) for other in others.values())
        if has_trouble_anyway and (
            _is_steady_misuse(played, list(others.values())) or self._passes_when_plain(script, played)
        ):
            return scene
        # An agent may get further with other values, and what it meets there counts.
        further = [
            style for style, other in others.items() if other.hook_calls > played.hook_calls and other.scene.fault
        ]
        if may_restyle and (
            styles := [style for style, other in others.items() if not _trouble(other.scene)] or further
        ):
            self._style = styles[0]
            return self._judged(script, others[self._style], may_restyle=False)
        if (fault := scene.fault) is None:
            return scene
        problem = unplayed(f"{fault}, perhaps because of a made-up value", VALUES_ADVICE, fault.place)
        return replace(scene, fault=None, unplayed=problem)

    def _passes_when_plain(self, script: Script, played: PlayResult) -> bool:
        assert played.suspicion
        assert played.scene.fault
        if played.suspicion.cause.lacks_value and played.suspicion.in_parallel:
            return False  # One call may need what another leaves behind, and then no model would make both at once.
        plain = self.play(script, plain=True, watched=played.scene.fault.place.sites[0])
        return plain.reached_watched and not _trouble(plain.scene)


def _is_steady_misuse(played: PlayResult, others: list[PlayResult]) -> bool:
    """A play that ends earlier says nothing about this crash, unless our answer to a pause may be behind both."""
    assert played.suspicion
    comparable = [other for other in others if other.hook_calls >= played.hook_calls or played.suspicion.after_pause]
    return bool(played.suspicion.cause.misuse) and all(
        _trouble(other.scene) == _trouble(played.scene) for other in comparable
    )


def _trouble(scene: Scene) -> object:
    """Equal for the same trouble, and None if there was none."""
    fault = scene.fault
    return scene.unplayed or (fault and (fault.kind, fault.agent, fault.place, fault.kind == "crash" and fault.detail))
