"""The model is told of a skill that it cannot read.

## Why it matters
The system prompt holds only a skill's name and description, and tells the model to read `SKILL.md` for the rest.
Skills are listed whatever the permissions say, so a rule that denies the read leaves the model with an error in
place of the instructions. With no tool that reads files at all, which is a warning, it can only guess.

## Example
```python
create_deep_agent(
    model,
    backend=backend,
    skills=["/skills/"],
    permissions=[FilesystemPermission(["read", "write"], ["/skills/**"], "deny")],
)
```

## Use instead
```python
create_deep_agent(
    model,
    backend=backend,
    skills=["/skills/"],
    permissions=[FilesystemPermission(["write"], ["/skills/**"], "deny")],
)
```
"""

import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, Tool, Unsure, rule
from stacklint.kit import code_of, listed
from stacklint.snapshot.catalogue import SHELL_TOOL
from stacklint.snapshot.context import SkillSource

_NO_READERS = ("FilesystemMiddleware", "SubAgentMiddleware", "AsyncSubAgentMiddleware", "TodoListMiddleware")
_READS_ANYTHING = {"bash", "cat", "command", "editor", "execute", "shell", "skill", "terminal"}
_READING = {"read", "load", "open", "view", "get", "fetch", "return", "show", "print", "content", "text"}
_FILES = {"file", "filename", "filepath", "path", "skill", "document", "markdown"}
_FILE_CALLS = {"open", "read_text", "read_bytes", "aread", "read", "download_files", "adownload_files"}


@rule(Severity.ERROR)
def skill_unreadable(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    sources = [source for source in agent.context.skill_sources if _is_advertised(source, agent)]
    if not sources or not (findings := list(_faults(sources, agent, snapshot))):
        return
    others = list(_other_tools(agent))
    if any(layer.is_a("ShellToolMiddleware") for layer in filter(None, map(agent.supplier_of, others))):
        return
    readers = [name for name in others if _words(name) & _READS_ANYTHING or _may_read_files(name, agent)]
    readers += [tool.name for tool in agent.tools.values() if _opens_files(tool, snapshot)]
    if reader := next(iter(readers), None):
        yield Unsure(f"the tool `{reader}` may be able to read the skills", at=sources[0].place)
    elif snapshot.tools_unknown:
        yield Unsure("a server that was not contacted may have a tool that reads the skills", at=sources[0].place)
    else:
        yield from findings


def _faults(sources: list[SkillSource], agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if "read_file" in agent.tools and "read_file" not in agent.profile.excluded_tools.entries:
        for source in sources:
            yield from _denied(source, agent)
    elif SHELL_TOOL not in agent.offered_tools:
        yield _no_reader(sources[0], agent, snapshot)


def _is_advertised(source: SkillSource, agent: Agent) -> bool:
    if source.skills and agent.request:
        return any(skill.path in agent.request.system_prompt for skill in source.skills)
    return source.advertised and (bool(source.skills) or source.status == "unread")


def _other_tools(agent: Agent) -> Iterator[str]:
    sources = {layer.name for name in _NO_READERS for layer in agent.layers_of(name)}
    return (name for name in agent.known_tools if name not in agent.tools or agent.tools[name].source not in sources)


def _may_read_files(name: str, agent: Agent) -> bool:
    """Whether a tool's wording suggests that it reads files, judged generously."""
    sent = agent.request.tool(name) if agent.request else None
    description = agent.tools[name].description if name in agent.tools else sent.description if sent else ""
    parameters = sent.parameters.get("properties", {}) if sent else {}
    words = _words(" ".join([name, description, *parameters]))
    return bool(words & _READING and words & _FILES)


def _opens_files(tool: Tool, snapshot: Snapshot) -> bool:
    """Whether a tool's code opens files, for a reader whose wording does not give it away."""
    code = code_of(tool.definition, snapshot)
    return any(value.called() in _FILE_CALLS for body in code for value in body.walk())


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)}


def _denied(source: SkillSource, agent: Agent) -> Iterator[Finding]:
    by_rule: dict[Place, list[str]] = {source.denied_by: []} if source.denied_by and not source.skills else {}
    for skill in source.skills:
        if skill.denied_by and agent.context.skills[skill.name] == skill:
            by_rule.setdefault(skill.denied_by, []).append(skill.name)
    for permission, names in by_rule.items():
        what = listed(names) if names else f"the skills in `{source.path}`"
        yield Finding(
            f"the model is told to read {what}, but a permission denies it",
            at=permission.labelled("this denies the read"),
            related=[
                permission.argument("operations").labelled("it covers `read`"),
                permission.argument("paths").labelled("and the skills"),
                source.place.labelled("skills are listed from here"),
            ],
            notes=[f"{agent.route_to('read_file')} answers with `permission denied`"],
            help=f"put a rule that allows `read` on `{source.path.lstrip('.').rstrip('/')}/**` before this one",
            subject=source.path,
        )


def _no_reader(source: SkillSource, agent: Agent, snapshot: Snapshot) -> Finding:
    exclusions = [
        registration.field("excluded_tools").labelled("`read_file` is excluded here")
        for registration in snapshot.profiles.registrations
        if "read_file" in agent.tools and "read_file" in registration.profile.excluded_tools.entries
    ]
    layer = agent.layer(source.middleware)
    stack = (
        [layer.place, agent.place.argument("middleware").labelled("no file tools")] if layer and layer.argument else []
    )
    return Finding(
        "the model is told to read its skills, but has no tool that reads files",
        at=source.place.labelled("skills are listed from here"),
        related=[*exclusions, *stack],
        notes=[f"{agent.route_to()} is offered {listed(agent.offered_tools) or 'no tools'}"],
        help="take `read_file` out of `excluded_tools`"
        if "read_file" in agent.tools
        else "add `FilesystemMiddleware(backend=...)`, with the same backend as the skills",
        severity=Severity.WARNING,
        subject=source.path,
    )
