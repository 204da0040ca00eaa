"""The skills and memory of an agent, and when it summarizes, for `stacklint show`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from stacklint.output.terminal import heading, table
from stacklint.snapshot import Agent
from stacklint.snapshot.context import BareString, ContextPath, SkillSource, Summarizer
from stacklint.wording import counted


@dataclass(frozen=True)
class _ContextItem:
    path: str
    loaded: bool | None
    """None if only a real run can tell."""
    detail: str = ""
    name: str = ""

    @property
    def status(self) -> str:
        return {True: "loaded", False: "not loaded", None: "unknown"}[self.loaded]


def context_sections(agent: Agent) -> Iterator[str]:
    if skills := _skills(agent):
        rows = [(item.status, item.name or "-", item.path, item.detail) for item in skills]
        yield f"{heading('Skills')}\n{table(rows)}"
    if memory := _memory(agent):
        yield f"{heading('Memory')}\n{table((item.status, item.path, item.detail) for item in memory)}"
    if summarizers := agent.context.summarizers:
        window = _window(agent)
        title = f"Summarization (the model's window is {f'{window:,} tokens' if window else 'unknown'})"
        yield f"{heading(title)}\n{table((each.middleware, _when(each, window)) for each in summarizers)}"


def context_json(agent: Agent) -> dict[str, Any]:
    window = _window(agent)
    return {
        "skills": [asdict(item) for item in _skills(agent)],
        "memory": [{"path": item.path, "loaded": item.loaded, "detail": item.detail} for item in _memory(agent)],
        "context_window": window,
        "summarization": [
            {
                "middleware": each.middleware,
                "trigger": None if each.clauses is None else [asdict(clause) for clause in each.clauses],
                "detail": _when(each, window),
            }
            for each in agent.context.summarizers
        ],
    }


def _window(agent: Agent) -> int | None:
    return agent.model.window if agent.model else None


def _skills(agent: Agent) -> list[_ContextItem]:
    context = agent.context
    probed = agent.request.loaded_skills if agent.request else {}
    loaded = {name: skill.path for name, skill in context.skills.items()} | probed
    details = {skill.path: "but a permission denies reading it" for skill in context.skills.values() if skill.denied_by}
    items = [_ContextItem(path, True, details.get(path, ""), name) for name, path in loaded.items()]
    for source in context.skill_sources:
        items += _skills_left_out(source, loaded)
    return items + [_split(bare) for bare in context.bare_skills]


def _skills_left_out(source: SkillSource, loaded: dict[str, str]) -> Iterator[_ContextItem]:
    for skill in source.skills:
        if loaded[skill.name] != skill.path:
            yield _ContextItem(skill.path, False, "a later skill has the same name", skill.name)
    for skipped in source.skipped:
        yield _ContextItem(skipped.path, False, skipped.reason)
    folder = f"{source.path.rstrip('/')}/"
    if source.status != "found" and not any(path.startswith(folder) for path in loaded.values()):
        yield _absent(source)


def _memory(agent: Agent) -> list[_ContextItem]:
    files = agent.context.memory_files
    sizes = {file.path: file.characters for file in files if file.status == "found"}
    sizes |= {path: len(text) for path, text in agent.request.loaded_memory.items()} if agent.request else {}
    return [
        *(_ContextItem(path, True, counted(size, "character")) for path, size in sizes.items()),
        *(_absent(file) for file in files if file.path not in sizes),
        *(_split(bare) for bare in agent.context.bare_memory),
    ]


def _absent(entry: ContextPath) -> _ContextItem:
    detail = f"{entry.reason}, so every run raises" if entry.status == "raises" else entry.reason
    return _ContextItem(entry.path, None if entry.status == "unread" else False, detail)


def _split(bare: BareString) -> _ContextItem:
    return _ContextItem(bare.text, False, "is given as a string, not in a list")


def _when(summarizer: Summarizer, window: int | None) -> str:
    if summarizer.clauses is None:
        return "when its own code decides"
    if summarizer.can_fire_within(window):
        return f"at {summarizer.trigger}"
    cause = f"{summarizer.trigger} do not fit the window" if summarizer.clauses else "it has no trigger"
    return f"only when the window is full: {cause}" if summarizer.guards_window and window else f"never: {cause}"
