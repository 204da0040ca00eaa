"""The faults that a rehearsal met."""

import shlex
from collections.abc import Iterator

from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.rehearsal import Fault, FaultKind, Scene


def rehearsed_faults(snapshot: Snapshot, kind: FaultKind) -> Iterator[tuple[Agent, Fault, list[str]]]:
    """Each fault once, with its agent and with notes on the shortest conversation that shows it."""
    agents = {agent.route: agent for agent in snapshot.agents}
    shortest: dict[object, tuple[Fault, Scene]] = {}
    scenes = (scene for root in snapshot.roots for scene in root.scenes)
    for scene in sorted(scenes, key=lambda scene: len(scene.recorded)):
        if (fault := scene.fault) and fault.kind == kind:
            shortest.setdefault((fault.agent[0], fault.place), (fault, scene))
    for fault, scene in shortest.values():
        command = shlex.join(["stacklint", "trace", snapshot.target, "--scene", scene.name])
        yield agents[fault.agent], fault, [f"seen after: {scene.outline}", f"`{command}` shows each step"]
