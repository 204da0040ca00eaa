"""The last part of a job: its trials and its rehearsal."""

import itertools
from collections.abc import Callable, Iterator, Mapping

from stacklint.job import Job
from stacklint.snapshot import Agent, Trial
from stacklint.snapshot.rehearsal import Scene
from stacklint.snapshot.script import Script
from stacklint.worker.library import names
from stacklint.worker.probe.policy.routes import Trials
from stacklint.worker.probe.rehearsal.director import Director
from stacklint.worker.probe.rehearsal.player import Cast, prepare
from stacklint.worker.probe.rehearsal.sealing import seal

__all__ = ["Cast", "Rehearsal"]

MIN_PLAY_SECONDS = 8


class Rehearsal:
    """Nothing can be probed once there is one."""

    def __init__(self, job: Job, casts: list[Cast], progress: Callable[[], None]) -> None:
        for agent in (agent for cast in casts for agent in cast.agents):
            names.require_for_rehearsal(agent.model)
        seal()
        prepare(casts)
        self._job, self._casts, self._progress = job, casts, progress

    def _directors(self) -> Iterator[tuple[Cast, Director]]:
        seconds = max(self._job.timeout / 2, MIN_PLAY_SECONDS)
        return ((cast, Director(cast, seconds, self._progress)) for cast in self._casts)

    def trials(self, described: Mapping[tuple[str, ...], Agent]) -> Iterator[tuple[tuple[str, ...], tuple[Trial, ...]]]:
        """Those of each agent, with its route."""
        for cast, director in self._directors() if self._job.tried or self._job.tried_calls else ():
            trials = Trials(cast, director, described)
            for agent in cast.root.walk():
                yield agent.route, tuple(trials.of(agent, self._job.tried, self._job.tried_calls))

    def scenes(self) -> Iterator[tuple[str, Scene]]:
        """Each scene, with the name of its root agent."""
        scripts = [Script.from_dict(script) for script in self._job.scripts]
        for cast, director in self._directors():
            usual = director.usual_scenes() if self._job.rehearse else ()
            yield from ((cast.root.name, scene) for scene in itertools.chain(director.given_scenes(scripts), usual))
