"""What is amiss in a `SKILL.md` that the library has skipped. The library alone decides whether one loads."""

import codecs
import re

from stacklint.snapshot.context import SkippedSkill

_FRONTMATTER = re.compile(r"---\s*\n(.*?)\n---\s*\n", re.DOTALL)


def examine(path: str, content: bytes) -> SkippedSkill:
    if content.startswith(codecs.BOM_UTF8):
        return SkippedSkill(path, flaw="byte order mark")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return SkippedSkill(path, flaw="encoding")
    if match := _FRONTMATTER.match(text):
        return _examine_frontmatter(path, match[1])
    if _FRONTMATTER.match(text.lstrip()):
        return SkippedSkill(path, flaw="leading space")
    return SkippedSkill(path, flaw="unclosed" if text.startswith("---") else "no frontmatter")


def _examine_frontmatter(path: str, frontmatter: str) -> SkippedSkill:
    import yaml  # type: ignore[import-untyped, unused-ignore]  # deepagents depends on it.

    try:
        fields = yaml.safe_load(frontmatter)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "unreadable"
        where = f" on line {mark.line + 2}" if mark else ""
        return SkippedSkill(path, flaw="yaml", detail=f"{where} ({problem})")
    if not isinstance(fields, dict):
        return SkippedSkill(path, flaw="no mapping")
    missing = tuple(key for key in ("name", "description") if not str(fields.get(key, "")).strip())
    return SkippedSkill(path, flaw="missing keys" if missing else "other", missing_keys=missing)
