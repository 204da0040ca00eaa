"""A skills source leads to no skill.

## Why it matters
A source is a path inside the agent's backend, not on your machine. If it is mistyped, or is a host path while the
backend is the default one or is in virtual mode, the agent starts as usual and the model is told that it has no
skills.

On a disk backend this is an error. On the default backend, which keeps files in the thread's state, it is a warning,
and is reported only if the skills exist on the host and the agent is never given `files`. An empty folder, a store
and a sandbox may be filled later, and are not reported. Where the project may pass `files` whose paths are not seen to
be in the folder, or may copy the folder into place, the rule is reported as skipped.

## Example
```python
create_deep_agent(model, skills=["/home/me/project/skills"])
```

## Use instead
```python
backend = FilesystemBackend(root_dir="/home/me/project", virtual_mode=True)
create_deep_agent(model, backend=backend, skills=["/skills/"])
```
"""

import ast
from collections.abc import Iterator
from pathlib import PurePath, PurePosixPath

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Excuse, Value, occurrences
from stacklint.kit.queries.agents import sought_in_state
from stacklint.snapshot.context import SkillSource

_COPYING = ("copytree", "extractall", "unpack_archive", "symlink_to", "upload_files", "aupload_files")
_WRITING = ("write_text", "write_bytes")


@rule(Severity.ERROR)
def skills_not_found(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for source in agent.context.skill_sources:
        if source.status not in ("missing", "raises") or agent.context.is_misrouted(source.path):
            continue
        if excuse := _filled_by_a_hook(source, snapshot) or _copied_later(source, snapshot):
            yield from excuse.doubts
        elif source.backend.on_disk:
            yield Finding(
                f"no skill loads from `{source.path}`",
                at=source.place.labelled("every run raises on it" if source.status == "raises" else "no skill here"),
                related=[source.backend.place.labelled("it is looked up in this backend")],
                notes=[f"it {source.reason}", *_host_path_notes(source)],
                help=source.advice or "name a folder in the backend that holds `<skill>/SKILL.md`",
                subject=source.path,
            )
        elif source.on_host:
            yield from sought_in_state("the skills source", source, agent, snapshot)


def _filled_by_a_hook(source: SkillSource, snapshot: Snapshot) -> Excuse | None:
    """The probe loaded a skill from there that did not exist when the agents were built."""
    known = {skill.path for agent in snapshot.agents for skill in agent.context.skills.values()}
    loaded = (path for agent in snapshot.agents if agent.request for path in agent.request.loaded_skills.values())
    folders = {PurePosixPath("/", path).parent.parent for path in loaded if path not in known}
    own = {PurePosixPath("/", path) for path in (source.path, source.looked_in) if path}
    if all(folder.name != PurePosixPath(source.path).name for folder in folders):
        return None
    return Excuse(f"a hook may fill `{source.path}`", source.place, is_certain=not own.isdisjoint(folders))


def _copied_later(source: SkillSource, snapshot: Snapshot) -> Excuse | None:
    """Code that may fill the folder. That is always a guess, since a copy that has not run yet may never run.

    Unless the skills are found under another path, any copy may bring the folder along.
    """
    if source.status != "missing" or not source.backend.on_disk:
        return None
    copies = [each.at(each.parent) for each in occurrences(snapshot, *_COPYING) if isinstance(each.parent, ast.Call)]
    reason = f"this may copy the skills to `{source.path}`"
    for copy in copies:
        if _may_lead_to(copy, PurePosixPath(source.path).name):
            return Excuse(reason, copy.line())
    writes = [each.at(each.parent) for each in occurrences(snapshot, *_WRITING) if isinstance(each.parent, ast.Call)]
    for write in writes if source.on_host is None and source.reason.startswith("does not exist") else ():
        if PurePosixPath(source.path).name in (getattr(each.node, "value", None) for each in write.dependencies()):
            return Excuse(f"this may write the skills to `{source.path}`", write.line())
    if source.on_host is None and _is_application_data(source, snapshot):
        return Excuse("the folder is outside the project, where a setup command may fill it", source.backend.place)
    return Excuse(reason, copies[0].line()) if copies and source.on_host is None else None


def _may_lead_to(copy: Value, folder: str) -> bool:
    """Whether a copy names the folder, and not only as what is copied to a place that is written out."""
    target = copy.argument("dst", 1) if copy.called() == "copytree" else None
    is_written_out = target is not None and all(isinstance(each.node, ast.Constant) for each in target.origins())
    parts = (target if target and is_written_out else copy).dependencies()
    texts = (each.node.value for each in parts if isinstance(each.node, ast.Constant))
    return any(folder in PurePosixPath(str(text)).parts for text in texts)


def _is_application_data(source: SkillSource, snapshot: Snapshot) -> bool:
    """The backend lies in a hidden folder that holds none of the project's code, such as `~/.app`."""
    root = PurePath(source.backend.root or "")
    hidden = [folder for folder in (root, *root.parents) if folder.name.startswith(".")]
    files = [PurePath(path) for path in snapshot.sources]
    return bool(hidden) and not any(
        file.is_relative_to(hidden[0]) or hidden[0].is_relative_to(file.parent) for file in files
    )


def _host_path_notes(source: SkillSource) -> Iterator[str]:
    if source.backend.virtual_mode and source.on_host == source.path.rstrip("/"):
        yield "in virtual mode a path starts at the backend's root, not at the root of this machine"
    elif not source.backend.virtual_mode and source.path.startswith("/"):
        yield "without virtual mode an absolute path starts at the root of this machine, not at `root_dir`"
