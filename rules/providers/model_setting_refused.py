"""The model is given a setting that it refuses.

## Why it matters
The agent is built without complaint, and its first model call fails.

- Claude takes no `temperature` other than 1 while it is thinking. From Opus 4.7 on, it never does.
- `budget_tokens` must be at least 1,024 and, unless thinking is interleaved, less than `max_tokens`.
- A client raises on some settings itself, and its SDK on a keyword that it does not know.

See [what providers refuse](../providers.md).

## Example
```python
create_deep_agent(init_chat_model("anthropic:claude-opus-4-7", temperature=0))
```

## Use instead
```python
create_deep_agent(init_chat_model("anthropic:claude-opus-4-7"))
```
"""

from collections.abc import Iterator
from typing import NamedTuple

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import first_call, possible_override, refusal_of, setting_place
from stacklint.snapshot import Wire


class _RefusedSetting(NamedTuple):
    setting: str
    what: str
    help: str
    effect: str = "draws a 400"


@rule(Severity.ERROR, needs=View.SENT)
def model_setting_refused(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.request is None or (call := agent.request.call) is None:
        return
    faults = list(_refused_by_the_provider(agent, agent.request.wire)) if agent.request.wire else []
    if call.refused_setting:
        name, crash = call.refused_setting
        advice = "correct its name, or pass it in `extra_body`" if crash.type == "TypeError" else "remove or correct it"
        faults = [_RefusedSetting(name, f"the setting `{name}`", advice, f"raises {crash.summary}")]
    if faults and (excuse := possible_override(agent, snapshot)):
        yield from excuse.doubts
        return
    for fault in faults:
        at = setting_place(agent, snapshot, fault.setting)
        yield Finding(
            f"`{call.name}` does not take {fault.what}",
            at=at.labelled("set here"),
            related=[call.place.labelled("the model")] if fault.setting in call.setters else [],
            notes=[f"{first_call(agent)} {fault.effect}"],
            help=fault.help,
            subject=fault.setting,
        )


def _refused_by_the_provider(agent: Agent, wire: Wire) -> Iterator[_RefusedSetting]:
    if wire.settings.get("temperature", 1) != 1:
        if refusal_of(agent, "temperature"):
            yield _RefusedSetting("temperature", "a `temperature` other than 1", "remove `temperature`")
        elif refusal_of(agent, "temperature-while-thinking"):
            advice = "remove `temperature`, or turn thinking off"
            yield _RefusedSetting("temperature", "a `temperature` other than 1 while it is thinking", advice)
    budget, most = wire.thinking.get("budget_tokens"), wire.settings.get("max_tokens")
    if not isinstance(budget, int) or (refusal := refusal_of(agent, "thinking-budget")) is None:
        return
    is_interleaved = any("interleaved-thinking" in str(beta) for beta in wire.settings.get("betas", ()))
    if budget < refusal.limit:
        yield _RefusedSetting("thinking", f"a `budget_tokens` of {budget:,}", f"raise it to {refusal.limit:,} or more")
    elif isinstance(most, int) and budget >= most and not is_interleaved:
        what = f"a `budget_tokens` of {budget:,} with a `max_tokens` of {most:,}"
        yield _RefusedSetting("thinking", what, "raise `max_tokens` above the budget, since it counts the thinking too")
