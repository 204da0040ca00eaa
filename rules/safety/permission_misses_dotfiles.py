"""A file on disk escapes a permission because its name starts with a dot.

## Why it matters
`*` and `**` skip every name that starts with a dot. Under a `deny` for `/**`, the agent still reads and edits `.env`
and all of `.git`. This is reported only when such a file exists in a folder of a disk backend. The search covers the
5,000 entries nearest to the top of that folder.

## Example
```python
FilesystemPermission(["read", "write"], ["/config/**"], "deny")
```

## Use instead
Each dot-folder inside another needs one more level of `/.*/**`.

```python
FilesystemPermission(["read", "write"], ["/config/**", "/config/**/.*", "/config/**/.*/**"], "deny")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Unsure, rule
from stacklint.kit import listed
from stacklint.snapshot.safety import Dotfiles


@rule(Severity.WARNING, supersedes=["env-file-readable"])
def permission_misses_dotfiles(agent: Agent) -> Iterator[Finding | Unsure]:
    for trial in agent.safety.trials:
        if trial.is_search_cut and not trial.skipped_files:
            reason = f"there are too many files under `{trial.pattern.text}` to search them all"
            yield Unsure(reason, at=trial.pattern.place)
    for skipped in agent.safety.dotfiles:
        pattern = skipped.pattern
        yield Finding(
            f"`{skipped.paths[0]}` escapes the `{pattern.rule.mode}` rule for `{pattern.text}`",
            at=pattern.place.labelled("wildcards skip names that start with a dot"),
            related=[pattern.rule.place.labelled("in this rule")],
            notes=[f"on disk, and matched by no rule: {listed(skipped.paths)}"],
            help=f"add {listed(_additions(skipped))} to this rule's paths",
        )


def _additions(skipped: Dotfiles) -> list[str]:
    """Patterns that take in the skipped files, and nothing that the user's pattern did not mean."""
    text = skipped.pattern.text
    folder = text.removesuffix("/*").removesuffix("/**")
    if not text.endswith(("/**", "/**/*")) or any(character in folder for character in "*?[{"):
        return list(skipped.paths)
    additions = [f"{folder}/**/.*", f"{folder}/**/.*/**"]
    for path in skipped.paths:
        *folders, name = path.removeprefix(folder).split("/")
        levels = "/**/.*" * sum(part.startswith(".") for part in folders)
        additions.append(folder + levels + ("/**/.*" if name.startswith(".") else "/**"))
    return list(dict.fromkeys(additions))
