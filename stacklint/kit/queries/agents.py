"""What a finding can say of an agent: its unread documents, its place in its tree, and its rehearsed faults."""

import shlex
from collections.abc import Iterator

from stacklint.kit.declaring import Unsure
from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.rehearsal import Fault, FaultKind, Scene


def unread_documents(agent: Agent) -> list[Unsure]:
    """One for each entry of `skills=` or `memory=` that is cut short."""
    context = agent.context
    whole = {document.path for document in context.documents if not document.rest}
    files = [(skill.path, source.place) for source in context.skill_sources for skill in source.skills]
    files += [
        (file.path, file.place)
        for file in context.memory_files
        if file.status == "found" or (file.status == "unread" and file.backend.on_disk)
    ]
    cut = {place: path for path, place in reversed(files) if path not in whole}
    return [Unsure(f"there is too much text here, so not all of `{path}` was read", at=at) for at, path in cut.items()]


def route_note(agent: Agent, tool: str) -> list[str]:
    return [f"the route to the tool is {agent.route_to(tool)}"] if agent.parent_name else []


def first_call(agent: Agent) -> str:
    return "the first delegation" if agent.parent_name else "the first model call"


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
