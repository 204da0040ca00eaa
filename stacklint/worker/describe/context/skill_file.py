"""Explains a `SKILL.md` that the library has skipped. The library alone decides whether one loads."""

import codecs
import re

_FRONTMATTER = re.compile(r"---\s*\n(.*?)\n---\s*\n", re.DOTALL)
_TEMPLATE = "start it with a line `---`, then `name:` and `description:`, then another line `---`"


def why_skipped(content: bytes) -> tuple[str, str]:
    """The reason, which completes a sentence that starts with the file, and the remedy."""
    if content.startswith(codecs.BOM_UTF8):
        return "starts with a byte order mark", "save it as UTF-8 without a BOM"
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return "is not saved as UTF-8", "save it as UTF-8"
    if match := _FRONTMATTER.match(text):
        return _frontmatter_fault(match[1])
    if _FRONTMATTER.match(text.lstrip()):
        return "has blank space before its frontmatter", "make `---` the very first line"
    if text.startswith("---"):
        return "does not close its frontmatter", "end the frontmatter with a line `---` and a line break"
    return "has no frontmatter", _TEMPLATE


def _frontmatter_fault(frontmatter: str) -> tuple[str, str]:
    import yaml  # type: ignore[import-untyped, unused-ignore]  # deepagents depends on it.

    try:
        fields = yaml.safe_load(frontmatter)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "unreadable"
        where = f" on line {mark.line + 2}" if mark else ""
        return (
            f"has invalid YAML{where} ({problem})",
            "put quotes around any value that holds `: ` or starts with a symbol",
        )
    if not isinstance(fields, dict):
        return "has frontmatter that is no list of `key: value` lines", _TEMPLATE
    if missing := [f"`{key}`" for key in ("name", "description") if not str(fields.get(key, "")).strip()]:
        return f"has no {' or '.join(missing)}", f"add {' and '.join(missing)} to its frontmatter"
    return "is refused by the loader", "run the agent with logging on to see why"
