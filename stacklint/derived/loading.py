"""Which file or folder a path in `memory=` or `skills=` is a slip for, and why a skill was skipped."""

import difflib
from dataclasses import replace
from pathlib import PurePath, PurePosixPath

from stacklint.snapshot.context import Context, MemoryFile, Nearby, SkillSource, SkippedSkill

_SLIP_SIMILARITY = 0.8
_TEMPLATE = "start it with a line `---`, then `name:` and `description:`, then another line `---`"
_WHY_SKIPPED = {
    "unreadable": ("cannot be read ({detail})", "make it a regular, readable file, not a link"),
    "misnamed": ("is not named `SKILL.md`", "rename it to `SKILL.md`"),
    "byte order mark": ("starts with a byte order mark", "save it as UTF-8 without a BOM"),
    "encoding": ("is not saved as UTF-8", "save it as UTF-8"),
    "leading space": ("has blank space before its frontmatter", "make `---` the very first line"),
    "unclosed": ("does not close its frontmatter", "end the frontmatter with a line `---` and a line break"),
    "no frontmatter": ("has no frontmatter", _TEMPLATE),
    "yaml": ("has invalid YAML{detail}", "put quotes around any value that holds `: ` or starts with a symbol"),
    "no mapping": ("has frontmatter that is no list of `key: value` lines", _TEMPLATE),
    "missing keys": ("has no {any_key}", "add {all_keys} to its frontmatter"),
    "other": ("is refused by the loader", "run the agent with logging on to see why"),
}
"""The reason, which completes a sentence that starts with the file, and the remedy."""


def judged_context(context: Context) -> Context:
    memory, skills = map(_memory_file, context.memory_files), map(_skill_source, context.skill_sources)
    return replace(context, memory_files=tuple(memory), skill_sources=tuple(skills))


def explained(skill: SkippedSkill) -> SkippedSkill:
    keys = [f"`{key}`" for key in skill.missing_keys]
    words = {"detail": skill.detail, "any_key": " or ".join(keys), "all_keys": " and ".join(keys)}
    reason, remedy = (text.format(**words) for text in _WHY_SKIPPED[skill.flaw])
    return replace(skill, reason=reason, remedy=remedy)


def _memory_file(entry: MemoryFile) -> MemoryFile:
    wanted = PurePosixPath(entry.path)
    candidates = (
        *(near for near in entry.nearby if near.relation == "same path"),
        *(near for near in entry.nearby if near.relation == "beside" and _is_slip(wanted, PurePath(near.on_host))),
        *(near for near in entry.nearby if near.relation == "namesake"),
    )
    return replace(entry, on_host=candidates[0].on_host, suggestion=candidates[0].path) if candidates else entry


def _is_slip(wanted: PurePath, file: PurePath) -> bool:
    if file.suffix not in (".md", ".txt", wanted.suffix):
        return False
    one, other = wanted.stem.casefold(), file.stem.casefold()
    # `notes-2.md` beside `notes-1.md` is the next of a series.
    is_series = one != other and one.rstrip("0123456789") == other.rstrip("0123456789")
    return not is_series and _likeness(one, other) >= _SLIP_SIMILARITY


def _skill_source(source: SkillSource) -> SkillSource:
    source = replace(source, skipped=tuple(map(explained, source.skipped)))

    def fitness(near: Nearby) -> tuple[bool, float]:
        return near.relation == "same path", _likeness(near.on_host, source.looked_in or source.path)

    meant = max(source.nearby, key=fitness, default=None)
    if meant is None:
        return source
    return replace(source, on_host=meant.on_host, suggestion=meant.path and f"{meant.path.rstrip('/')}/")


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()
