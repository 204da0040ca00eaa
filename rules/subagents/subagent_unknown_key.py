"""A subagent's spec has a key that deepagents ignores.

## Why it matters
A spec is a plain dict, and nothing checks its keys. With `prompt` in place of `system_prompt` the subagent gets none
of its instructions. With `tool` in place of `tools` it inherits every tool of its parent. A spec with a `runnable` is
used as it is, so `interrupt_on` beside it gates nothing. The known keys are read from the installed deepagents.

## Example
```python
researcher = {"name": "researcher", "description": "Collects sources.", "prompt": "Cite everything."}
```

## Use instead
```python
researcher = {"name": "researcher", "description": "Collects sources.", "system_prompt": "Cite everything."}
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, View, rule
from stacklint.kit import listed, nearest
from stacklint.snapshot import Delegation

_WITHOUT = {
    "system_prompt": "the subagent gets none of these instructions",
    "tools": "without `tools`, the subagent inherits every tool of its parent",
    "model": "without `model`, the subagent runs on its parent's model",
    "interrupt_on": "the subagent does not ask for these approvals",
    "permissions": "these permissions are not enforced",
    "runnable": "without `runnable`, deepagents builds a new agent and never runs yours",
}
_BUILD_ARGUMENTS = (
    "system_prompt",
    "tools",
    "model",
    "middleware",
    "interrupt_on",
    "permissions",
    "skills",
    "response_format",
)
_OTHER_WORDS = {
    "prompt": "system_prompt",
    "instructions": "system_prompt",
    "system": "system_prompt",
    "system_message": "system_prompt",
    "llm": "model",
    "desc": "description",
    "graph": "runnable",
    "agent": "runnable",
    "tool_configs": "interrupt_on",
    "output_schema": "response_format",
}
_NO_SLIPS = ("memory", "model", "mode", "model_kwargs", "model_settings", "state_schema", "store")


@rule(Severity.ERROR, needs=View.DECLARED, supersedes=["approval-bypassed", "empty-system-prompt"])
def subagent_unknown_key(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if agent.automatic or (spec := agent.delegation) is None:
        return
    parent, crash = snapshot.parent_of(agent), snapshot.crash
    for key, guess in _unknown_keys(spec).items():
        misplaced = agent.kind != "declarative" and key in _BUILD_ARGUMENTS
        meant = None if misplaced else guess
        crashed = bool(parent and not parent.assembled and crash and crash.is_missing_key(meant))
        effect = f"without `{meant}`, building the agent raises `KeyError`" if crashed else _effect(key, meant)
        yield Finding(
            f"`{key}` is ignored in the spec of the subagent `{spec.name or 'without a name'}`",
            at=spec.place.key(key),
            notes=[effect or f"the installed deepagents reads only {listed(spec.known_keys)} from such a spec"],
            help=_where_it_belongs(agent, key) if misplaced else _next_step(meant),
            # A lost `interrupt_on` is the cause of whichever tool then runs without approval.
            subject=None if "interrupt_on" in (key, meant) else key,
            explains_crash=crashed,
            fix=_rename(spec, key, meant) if meant else None,
        )


def _effect(key: str, meant: str | None) -> str | None:
    return _WITHOUT.get(meant or (key if key in ("interrupt_on", "permissions") else ""))


def _next_step(meant: str | None) -> str:
    if meant:
        return f"rename it to `{meant}`"
    return "remove it; for a setting that a spec lacks, build the subagent yourself and pass it as `runnable`"


def _where_it_belongs(agent: Agent, key: str) -> str:
    if agent.kind == "remote":
        return f"set `{key}` where the server builds that graph"
    return f"a `runnable` is used as it is: set `{key}` where you build it"


def _rename(spec: Delegation, key: str, meant: str) -> Fix:
    """`prompt` is what earlier releases called `system_prompt`. Any other match is a guess."""
    return Fix(f"rename `{key}` to `{meant}`", safe=key == "prompt").rename_key(spec.place, key, meant)


def _unknown_keys(spec: Delegation) -> dict[str, str | None]:
    """Each key that deepagents ignores, with the missing key that it probably stands for."""
    if not spec.known_keys:
        return {}
    missing = [key for key in (*spec.known_keys, "runnable") if key not in spec.keys]
    return {key: _meant(key, missing) for key in spec.keys if key not in spec.known_keys}


def _meant(key: str, missing: list[str]) -> str | None:
    if key in _OTHER_WORDS:
        return _OTHER_WORDS[key] if _OTHER_WORDS[key] in missing else None
    return None if key in _NO_SLIPS else nearest(key, missing)
