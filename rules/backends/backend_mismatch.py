"""The file tools work on other files than the rest of the agent.

## Why it matters
Each middleware has a backend of its own. A `FilesystemMiddleware` that replaces the default does not inherit the
agent's `backend=`: without one of its own it keeps files in the thread's state, so the model sees none of yours, and
what it writes never reaches them. Skills that load from one backend while the file tools use another are listed in
the prompt, and then cannot be read.

## Example
```python
create_deep_agent(model, backend=disk, middleware=[FilesystemMiddleware(tool_token_limit_before_evict=5000)])
```

## Use instead
```python
files = FilesystemMiddleware(backend=disk, tool_token_limit_before_evict=5000)
create_deep_agent(model, backend=disk, middleware=[files])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, Unsure, rule
from stacklint.kit import possible_supplier
from stacklint.snapshot import Backend
from stacklint.snapshot.context import SkillSource


@rule(Severity.ERROR, supersedes=["skill-unreadable"])
def backend_mismatch(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.backend is None:
        return
    tools = agent.layers_of("FilesystemMiddleware")[-1]
    if ignored := list(_ignored_backend(agent, tools, agent.backend)):
        yield from ignored
    elif "read_file" in agent.tools and agent.tools["read_file"].source == tools.name:
        for source in agent.context.skill_sources:
            if source.read_from and _needs_a_copy(source, source.read_from):
                reason = f"`read_file` finds the skills in `{source.path}` only if they are copied to its backend"
                yield Unsure(reason, at=source.place)
            elif source.read_from and _is_out_of_reach(source, source.read_from):
                may_be_given = source.skills and source.read_from.kind == "state" and source.backend.on_disk
                excuse = possible_supplier("files", agent, snapshot, source.path) if may_be_given else None
                yield from excuse.doubts if excuse else [_skills_elsewhere(source, source.read_from, agent, tools)]


def _ignored_backend(agent: Agent, tools: Middleware, used: Backend) -> Iterator[Finding]:
    given = agent.context.given_backend
    # A subagent may be given files of its own on purpose.
    is_deliberate = agent.kind == "declarative" and used.kind != "state"
    if given is None or tools.origin != "replacement" or is_deliberate:
        return
    lasting = [leaf for leaf in given.leaves() if leaf.kind != "state"]
    if lost := [leaf for leaf in lasting if not any(_may_be_same(leaf, other) for other in used.leaves())]:
        yield Finding(
            f"`{tools.name}` ignores the agent's `backend=`",
            at=tools.place.argument("backend").labelled(f"the file tools work on {used.label}"),
            related=[
                tools.listed_at.labelled("it replaces the default here"),
                given.place.labelled("not used by them"),
            ],
            notes=[f"the model cannot see {lost[0].label}, and what it writes does not go there"],
            help="pass the agent's backend to this middleware too, as `backend=`",
            subject=tools.name,
        )


def _may_be_same(one: Backend, other: Backend) -> bool:
    """A backend of an unknown class may wrap any other."""
    if other.kind == "other" or (one.kind == "other" and other.kind != "state"):
        return True
    if one.on_disk and other.on_disk:
        return one.root == other.root
    namespaces = {one.namespace, other.namespace}
    return one.kind == other.kind and (None in namespaces or len(namespaces) == 1)


def _needs_a_copy(source: SkillSource, read_from: Backend) -> bool:
    """Skills are often copied into a sandbox when a run starts, and another backend may wrap theirs."""
    return read_from.kind in ("sandbox", "other") and source.advertised and bool(source.skills)


def _is_out_of_reach(source: SkillSource, read_from: Backend) -> bool:
    if read_from.kind in ("sandbox", "other") or not source.advertised:
        return False
    if source.skills:
        return any(skill.out_of_reach for skill in source.skills)
    return source.status == "unread" and not _may_be_same(source.backend, read_from)


def _skills_elsewhere(source: SkillSource, read_from: Backend, agent: Agent, tools: Middleware) -> Finding:
    loader = agent.layer(source.middleware) or tools
    fell_back = tools.origin != "default" and read_from.kind == "state"
    culprit, other = (tools, loader) if fell_back or loader.origin == "default" else (loader, tools)
    related = [layer.argument for layer in (culprit, other) if layer.argument]
    if other.origin != "default":
        related.insert(0, other.place.argument("backend").labelled(f"`{other.name}` uses another"))
    missing = next((skill.path for skill in source.skills if skill.out_of_reach), None)
    return Finding(
        f"the skills in `{source.path}` load from a backend that the file tools do not use",
        at=culprit.place.argument("backend").labelled(f"`{culprit.name}` uses one backend"),
        related=[*related, source.place.labelled("skills are listed from here")],
        notes=[
            f"they load from {source.backend.label}, but `read_file` looks in {read_from.label}",
            *([f"the model is told to read `{missing}`, which is not there"] if missing else []),
        ],
        help="give both the same backend, or add a `CompositeBackend` route from the file tools to the skills",
        subject=source.path,
    )
