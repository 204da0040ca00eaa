"""The last part of a job: its rehearsal, and the gaps that this leaves."""

import itertools
from collections.abc import Callable, Iterator

from stacklint.job import Job
from stacklint.snapshot.rehearsal import Scene
from stacklint.snapshot.script import Script
from stacklint.worker.library import names
from stacklint.worker.probe.rehearsal.director import Director
from stacklint.worker.probe.rehearsal.player import Cast, prepare
from stacklint.worker.probe.rehearsal.sealing import seal

__all__ = ["Cast", "rehearse"]

MIN_PLAY_SECONDS = 8


def rehearse(job: Job, casts: list[Cast], progress: Callable[[], None]) -> Iterator[tuple[str, Scene]]:
    """Each scene, with the name of its root agent. Nothing can be probed afterwards."""
    for agent in (agent for cast in casts for agent in cast.agents):
        names.require_for_rehearsal(agent.model)
    seal()
    prepare(casts)
    scripts = [Script.from_dict(script) for script in job.scripts]
    for cast in casts:
        director = Director(cast, max(job.timeout / 2, MIN_PLAY_SECONDS), progress)
        scenes = itertools.chain(director.given_scenes(scripts), director.usual_scenes() if job.rehearse else ())
        yield from ((cast.root.name, scene) for scene in scenes)
