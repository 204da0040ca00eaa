"""The last part of a job: the trials of its tools, and its rehearsal. A plain check never imports this."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from stacklint.snapshot import Agent, Trial
from stacklint.snapshot.rehearsal import Scene
from stacklint.snapshot.script import Script
from stacklint.worker.probe.policy.routes import Trials
from stacklint.worker.probe.rebuild import Invocation, RootAgent
from stacklint.worker.probe.rehearsal import patches
from stacklint.worker.probe.rehearsal.player import Player
from stacklint.worker.probe.rehearsal.production import production_scenes
from stacklint.worker.runtime.state import current
from stacklint.worker.spy.tree import LiveAgent

MIN_PLAY_SECONDS = 8


class Rehearsal:
    def __init__(self, roots: list[RootAgent], progress: Callable[[], None]) -> None:
        patches.install([agent for root in roots for agent in root.agents])
        self._roots, self._progress = roots, progress

    def _players(self, roots: Iterable[RootAgent]) -> Iterator[tuple[RootAgent, Player]]:
        seconds = max(current.job.timeout / 2, MIN_PLAY_SECONDS)
        return ((root, Player(root, seconds, self._progress)) for root in roots)

    def trials(
        self, described: Mapping[tuple[str, ...], Agent], invocation_of: Callable[[LiveAgent], Invocation]
    ) -> Iterator[tuple[tuple[str, ...], tuple[Trial, ...]]]:
        """The route of each agent, with the trials of its tools."""
        job = current.job
        roots = (replace(root, invocation=invocation_of(root.agent)) for root in self._roots)
        for root, player in self._players(roots) if job.tried or job.tried_calls else ():
            trials = Trials(root, player, described)
            for agent in root.agent.walk():
                yield agent.route, tuple(trials.of(agent, job.tried, job.tried_calls))

    def scenes(self) -> Iterator[tuple[str, Scene]]:
        """Each scene, with the name of its root agent."""
        job = current.job
        scripts = [Script.from_dict(script) for script in job.scripts]
        for root, player in self._players(self._roots):
            usual = itertools.chain(player.usual_scenes(), production_scenes(root, player)) if job.rehearse else ()
            yield from ((root.agent.name, scene) for scene in itertools.chain(player.given_scenes(scripts), usual))
