"""An approval gate lists a decision, or has a key, that LangChain does not know.

## Why it matters
The decisions are `approve`, `edit`, `reject` and `respond`, and nothing checks the list when the agent is built. With
`"accept"` in it, the reviewer cannot approve: `accept` is no decision, `approve` is not allowed, and both raise
`ValueError` on resume. An unknown key, such as `message` for `description`, is ignored.

## Example
```python
interrupt_on = {"send_email": {"allowed_decisions": ["accept", "deny"], "message": "Send it?"}}
```

## Use instead
```python
interrupt_on = {"send_email": {"allowed_decisions": ["approve", "reject"], "description": "Send it?"}}
```
"""

import re
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import listed, nearest
from stacklint.snapshot import Gate

_SYNONYMS = {
    **dict.fromkeys(("accept", "allow", "confirm", "yes"), "approve"),
    **dict.fromkeys(("deny", "decline", "ignore", "cancel", "no"), "reject"),
    **dict.fromkeys(("modify", "change"), "edit"),
    **dict.fromkeys(("reply", "answer"), "respond"),
    **dict.fromkeys(("message", "prompt", "reason"), "description"),
    **dict.fromkeys(("condition", "if"), "when"),
}
_REFUSED_CONFIG = re.compile(r"Invalid `interrupt_on` config for tool '(.+?)':")


@rule(Severity.ERROR)
def interrupt_invalid_decision(snapshot: Snapshot) -> Iterator[Finding]:
    for agent in snapshot.agents:
        for gate in agent.safety.written_gates:
            yield from _unknown_decisions(gate, agent.safety.vocabulary.decisions)
            yield from _unknown_keys(gate, agent.safety.vocabulary.gate_keys)
    crash = snapshot.crash
    if crash and crash.place and (refused := _REFUSED_CONFIG.match(crash.message)):
        yield Finding(
            f"the gate on `{refused[1]}` has no `allowed_decisions`, so the agent cannot be built",
            at=crash.place.argument("interrupt_on").argument(refused[1]).labelled("no decision is allowed"),
            notes=[str(crash)],
            help='write `{"allowed_decisions": ["approve", "reject"]}`, or `True` to allow every decision',
            explains_crash=True,
        )


def _unknown_decisions(gate: Gate, known: tuple[str, ...]) -> Iterator[Finding]:
    if known and (unknown := [decision for decision in gate.decisions if decision not in known]):
        decisions = gate.mapping.argument(gate.tool).argument("allowed_decisions")
        yield Finding(
            f"the gate on `{gate.tool}` allows {listed(unknown)}, which LangChain does not know as a decision",
            at=decisions.text(unknown[0]).labelled("resuming with this raises ValueError"),
            related=[gate.place.labelled("the gate")],
            notes=[f"the decisions are {listed(known)}"],
            help=_next_step(unknown, known),
            subject=gate.tool,
        )


def _unknown_keys(gate: Gate, known: tuple[str, ...]) -> Iterator[Finding]:
    if known and (unknown := [key for key in gate.keys if key not in known]):
        yield Finding(
            f"LangChain ignores {listed(unknown)} in the gate on `{gate.tool}`",
            at=gate.mapping.argument(gate.tool).key(unknown[0]).labelled("unknown key"),
            related=[gate.place.labelled("the gate")],
            notes=[f"the keys of a gate are {listed(known)}"],
            help=_next_step(unknown, known),
            subject=gate.tool,
        )


def _next_step(unknown: list[str], known: tuple[str, ...]) -> str:
    steps = []
    for word in unknown:
        meant = nearest(_SYNONYMS.get(word.casefold(), word), known)
        steps.append(f'write "{meant}" for "{word}"' if meant else f'remove "{word}"')
    return ", and ".join(steps)
