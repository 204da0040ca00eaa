"""What rules say of an agent: its skills and memory, its place in its tree, and its rehearsed faults."""

import shlex
from collections.abc import Iterator

from stacklint.kit.declaring import Finding, Severity, Unsure
from stacklint.kit.excuses.resources import possible_supplier
from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.context import ContextPath
from stacklint.snapshot.rehearsal import Fault, FaultKind, Scene


def unread_documents(agent: Agent) -> list[Unsure]:
    """An `Unsure` for each entry of `skills=` or `memory=` that is cut short."""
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


def sought_in_state(what: str, entry: ContextPath, agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    """The verdict on a path of `skills=` or `memory=` that is on disk, where the backend is the thread's state."""
    if excuse := possible_supplier("files", agent, snapshot, entry.path):
        yield from excuse.doubts
        return
    yield Finding(
        f"{what} `{entry.path}` is on disk, but the agent looks for it in the thread's state",
        at=entry.place.labelled("nothing loads from here"),
        related=[entry.backend.place.labelled("its backend never reads the disk")],
        notes=["a `StateBackend`, which is the default, holds only the `files` that a run is given or writes"],
        help="pass `backend=FilesystemBackend(root_dir=..., virtual_mode=True)`, and give the path from that root",
        severity=Severity.WARNING,
        subject=entry.path,
    )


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
