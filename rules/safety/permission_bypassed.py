"""A file permission does not hold for some tool or subagent.

## Why it matters
A subagent's own `permissions` replace its parent's, and a compiled subagent inherits none, so a denied write succeeds
when it is delegated. Before deepagents 0.7.31, a `FilesystemMiddleware` of your own drops `permissions=` as well. And
an `interrupt` rule works through approval gates, which `interrupt_on={"write_file": False}` switches off.

To lift a parent's rule on purpose, give the subagent an `allow` rule for those very paths.

## Example
```python
drafter = {**spec, "permissions": [NO_PUBLISHING]}
create_deep_agent(model, permissions=[NO_SECRETS], subagents=[drafter])
```

## Use instead
```python
drafter = {**spec, "permissions": [NO_SECRETS, NO_PUBLISHING]}
create_deep_agent(model, permissions=[NO_SECRETS], subagents=[drafter])
```
"""

from collections.abc import Iterator
from dataclasses import replace

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import listed
from stacklint.snapshot.safety import Escape


@rule(Severity.WARNING, supersedes=["approval-incomplete"])
def permission_bypassed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if not any(member is agent for member in snapshot.root_of(agent).reachable()):
        return
    for cause, explain in (("subagent", _not_inherited), ("replacement", _dropped), ("ungated", _never_asked)):
        if escapes := _offered(agent, cause):
            first = escapes[0]
            finding = explain(agent, escapes)
            yield replace(
                finding,
                related=[first.pattern.rule.place.labelled("the rule"), *finding.related],
                notes=[f"`{agent.route_to(first.tools[0])}` goes ahead on `{first.example}`", *finding.notes],
            )


def _offered(agent: Agent, cause: str) -> list[Escape]:
    escapes = [
        replace(escape, tools=tuple(tool for tool in escape.tools if tool in agent.offered_tools))
        for escape in agent.safety.escapes
        if escape.cause == cause
    ]
    return [escape for escape in escapes if escape.tools]


def _patterns(escapes: list[Escape]) -> str:
    return listed(dict.fromkeys(escape.pattern.text for escape in escapes))


def _not_inherited(agent: Agent, escapes: list[Escape]) -> Finding:
    has_own = "permissions" in agent.declared.keys
    return Finding(
        f"the permissions for {_patterns(escapes)} do not hold in the subagent `{agent.route_to()}`",
        at=agent.setting("permissions").labelled("these replace the parent's" if has_own else "no permissions"),
        related=[
            *agent.declarations("the subagent"),
            *(permission.place.labelled("its own rule") for permission in agent.safety.permissions[:1]),
        ],
        notes=[
            "a subagent's own list is not merged with its parent's"
            if has_own and agent.kind == "declarative"
            else "a subagent that is built apart from its parent inherits no permissions"
        ],
        help="start the subagent's permissions with the parent's; to lift a rule on purpose, `allow` those very paths",
    )


def _dropped(agent: Agent, escapes: list[Escape]) -> Finding:
    layer = agent.layers_of("FilesystemMiddleware")[-1]
    return Finding(
        f"the permissions for {_patterns(escapes)} do not hold, since the file tools come from your `{layer.name}`",
        at=layer.place.labelled("its tools do not get `permissions=`"),
        related=[layer.argument.labelled("passed here")] if layer.argument else [],
        help="upgrade to deepagents 0.7.31 or later, or pass it the same rules as `_permissions=`"
        if layer.replaced
        else "remove this middleware, or pass it the same rules",
        severity=Severity.ERROR,
        subject=layer.name,
    )


def _never_asked(agent: Agent, escapes: list[Escape]) -> Finding:
    tools = dict.fromkeys(tool for escape in escapes for tool in escape.tools)
    if waivers := [waiver for tool in tools if (waiver := agent.safety.waiver(tool))]:
        return Finding(
            f"`False` for {listed(gate.tool for gate in waivers)} cancels the `interrupt` rule "
            f"for {_patterns(escapes)}",
            at=waivers[0].place.labelled("this switches the rule's gate off"),
            help="remove the entry: the rule already lets every other path through without a pause",
            severity=Severity.ERROR,
        )
    replacement = next((layer for layer in agent.layers_of("HumanInTheLoopMiddleware") if layer.replaced), None)
    layer = replacement or agent.layers_of("FilesystemMiddleware")[-1]
    return Finding(
        f"the `interrupt` rule for {_patterns(escapes)} never pauses {listed(tools, 'or')}",
        at=layer.place.labelled("this replaces the rule's gates" if replacement else "this does not pause by itself"),
        notes=["only `create_deep_agent` turns such a rule into approval gates"],
        help="pass the gates as `interrupt_on=`, in place of this middleware"
        if replacement
        else "pass the rule in `create_deep_agent(permissions=...)`, or gate these tools",
        severity=Severity.ERROR,
    )
