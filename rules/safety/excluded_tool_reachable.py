"""A tool is taken away from an agent, but its subagent still has it.

## Why it matters
An agent without `write_file` writes all the same, by delegating. A harness profile follows each agent's own model, so
a subagent on another model is not covered. An allow-list in `FilesystemMiddleware(tools=...)` reaches only the
automatic `general-purpose` subagent, and a hook that filters tools, your own or the built-in ones, reaches none.

A subagent is taken to have the tool on purpose if it lists it, gates it, or has its own file middleware or
permissions. If it only names the tool in its prompt, or is named or described for that work, as a writer is beside a
planner, the rule is reported as skipped.

## Example
```python
register_harness_profile("openai:gpt-4.1", READ_ONLY)
create_deep_agent("openai:gpt-4.1", subagents=[{**analyst, "model": "anthropic:claude-haiku-4-5"}])
```

## Use instead
```python
for key in ("openai:gpt-4.1", "anthropic:claude-haiku-4-5"):
    register_harness_profile(key, READ_ONLY)
```
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint import Agent, Finding, Middleware, Place, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, user_hooks
from stacklint.snapshot.catalogue import SHELL_TOOL, WRITE_TOOLS

_WRITING = re.compile(r"(?<![a-z])(writ(e|es|er|ing)|edit(s|or|ing)?|sav(e|es|ing)|implement\w*|coder)(?![a-z])")
_RUNNING = re.compile(r"(?<![a-z])(execut(e|es|or|ing)|run(s|ner|ning)?|shell|commands?)(?![a-z])")
_CHANGING = re.compile(
    r"(?<![a-z])(delete|remove|drop|purge|wipe|erase|destroy|cancel|refund|pay|wire|transfer|charge|send|post|publish"
    r"|deploy|update|write|create|insert|grant|revoke|reset|ban|approve|issue|execute|run|restart|kill|buy|sell)(?![a-z])"
)
_JOBS = {**dict.fromkeys(WRITE_TOOLS, _WRITING), SHELL_TOOL: _RUNNING}
"""The tools that change things, and the words for a subagent whose job is to use them."""


@dataclass(frozen=True)
class _Exclusion:
    place: Place
    setting: str
    """What the subagent would have to set to be covered."""
    note: str
    help: str
    is_hook: bool = False
    is_certain: bool = True
    """Otherwise the hook may hide the tool for another reason than to withhold it."""


@rule(Severity.WARNING)
def excluded_tool_reachable(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for subagent in agent.delegates:
        reachable: dict[_Exclusion, list[str]] = {}
        for tool in subagent.offered_tools:
            if tool in agent.offered_tools or _is_deliberate(subagent, tool):
                continue
            exclusion = _by_profile(agent, tool, snapshot) or _by_middleware(agent, subagent, tool, snapshot)
            if exclusion is None:
                continue
            if exclusion.is_certain and (subagent.automatic or not _is_its_job(subagent, tool)):
                reachable.setdefault(exclusion, []).append(tool)
            else:
                yield Unsure(
                    f"a subagent has a tool that is taken from `{agent.name}` here, perhaps on purpose",
                    at=exclusion.place,
                )
        for exclusion, tools in reachable.items():
            excluded = exclusion.place.labelled(f"taken from `{agent.name}` here")
            kept = subagent.setting(exclusion.setting).labelled(f"`{subagent.name}` is not covered")
            yield Finding(
                f"`{agent.name}` has no {listed(tools, 'or')}, but the subagent `{subagent.route_to()}` does",
                at=excluded if subagent.automatic else kept,
                related=[excluded, *subagent.declarations("the subagent")],
                notes=[f"the model can call {listed(subagent.route_to(tool) for tool in tools)}", exclusion.note],
                help=exclusion.help,
                agent=subagent,
                # A hook that hides a tool and refuses its calls too is one fault, which guard-not-inherited reports.
                subject=tools[0] if exclusion.is_hook else exclusion.setting,
            )


def _by_profile(agent: Agent, tool: str, snapshot: Snapshot) -> _Exclusion | None:
    for registration in snapshot.profiles.behind(agent.profile_lookup):
        if tool in registration.profile.excluded_tools.entries:
            return _Exclusion(
                registration.field("excluded_tools"),
                "model",
                f"the profile is registered for `{registration.key}`, and each subagent follows its own model's",
                "register the profile for the subagent's model too, or restrict the subagent",
            )
    return None


def _by_middleware(agent: Agent, subagent: Agent, tool: str, snapshot: Snapshot) -> _Exclusion | None:
    layers = agent.layers_of("FilesystemMiddleware") if subagent.is_file_tool(tool) else ()
    if layers and layers[-1].origin == "replacement" and tool not in agent.tools:
        return _Exclusion(
            layers[-1].place.argument("tools"),
            "middleware",
            "of all subagents, only the automatic `general-purpose` inherits a replaced `FilesystemMiddleware`",
            "give the subagent a `FilesystemMiddleware` with the same `tools=`",
        )
    hider = agent.layer(agent.request.hidden_by(tool) or "") if agent.request else None
    if hider is None or hider.origin != "user" or not hider.definition or subagent.layer(hider.name):
        return None
    is_file_tool = subagent.is_file_tool(tool)
    if tool in (_JOBS if is_file_tool else [each.name for each in agent.user_tools]):
        return _Exclusion(
            hider.listed_at,
            "middleware",
            f"`{hider.name}` hides tools from one agent only: subagents do not inherit `middleware=`",
            "add the middleware to the subagent too; to do so for `general-purpose`, declare it yourself",
            is_hook=True,
            is_certain=is_file_tool or _is_withheld(agent, subagent, tool, hider, snapshot),
        )
    return None


def _is_withheld(agent: Agent, subagent: Agent, tool: str, hider: Middleware, snapshot: Snapshot) -> bool:
    """Hooks also hide the user's tools to save tokens, until a later turn, or to make the agent delegate."""
    own = [each.name for each in agent.user_tools]
    hides_all = not any(name in agent.offered_tools for name in own)
    if _CHANGING.search(tool.lower()):
        return subagent.automatic or not hides_all
    follows_the_run = any(
        hook.stands_for(value, "request.state", "request.messages")
        for hook in user_hooks(hider, snapshot)
        for value in hook.walk()
        if isinstance(value.node, ast.Attribute)
    )
    return subagent.automatic and not hides_all and not follows_the_run


def _is_deliberate(subagent: Agent, tool: str) -> bool:
    supplier = subagent.supplier_of(tool)
    if supplier.origin != "default" if supplier else "tools" in subagent.declared.keys:
        return True
    if "permissions" in subagent.declared.keys and subagent.is_file_tool(tool):
        return True
    return "interrupt_on" in subagent.declared.keys and any(gate.tool == tool for gate in subagent.safety.gates)


def _is_its_job(subagent: Agent, tool: str) -> bool:
    description = subagent.delegation.description if subagent.delegation else ""
    role = f"{subagent.name} {description}".casefold()
    text = f"{role} {subagent.declared.system_prompt}"
    # `delete` and `execute` are also everyday words, as in "never delete anything".
    is_named = tool in text if "_" in tool else f"`{tool}`" in text
    return is_named or (tool in _JOBS and _JOBS[tool].search(role) is not None)
