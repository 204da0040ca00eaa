"""The model is given a setting that it refuses.

## Why it matters
The agent is built without complaint, and its first model call fails.

- While it is thinking, Claude takes no `temperature` other than 1, no `top_k`, and no `top_p` under 0.95. From Opus 4.7
  on, it takes none of the three at any time. Claude 4.1 to 4.6 take `temperature` or `top_p`, and not both.
- From Opus 4.7 on, thinking is adaptive and has no `budget_tokens`. Before Claude 4.6, it cannot be adaptive.
- `budget_tokens` must be at least 1,024 and, unless thinking is interleaved, less than `max_tokens`.
- OpenAI's o-series takes no `temperature` or `top_p`. Nor does a model take a `temperature` if its profile says so.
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

_LEAST_TOP_P_WHILE_THINKING = 0.95
_NEUTRAL_TOP_P = 0.99
"""Reports differ on whether a model that has dropped `top_p` still lets this much pass."""


class _RefusedSetting(NamedTuple):
    setting: str
    what: str
    help: str
    effect: str = "draws a 400"


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def model_setting_refused(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.request is None or (call := agent.request.call) is None:
        return
    wire = agent.request.wire
    faults = [*_refused_sampling(agent, wire), *_refused_thinking(agent, wire)] if wire else []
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


def _refused_sampling(agent: Agent, wire: Wire) -> Iterator[_RefusedSetting]:
    settings = wire.settings
    top_p = settings["top_p"] if isinstance(settings.get("top_p"), int | float) else 1
    # A profile describes the model while it reasons.
    if settings.get("temperature", 1) != 1 and settings.get("reasoning_effort") != "none":
        what = "a `temperature` other than 1"
        if refusal_of(agent, "temperature"):
            yield _RefusedSetting("temperature", what, "remove `temperature`")
        elif refusal_of(agent, "temperature-while-thinking"):
            yield _while_thinking("temperature", what)
    if top_p < _NEUTRAL_TOP_P and refusal_of(agent, "top_p"):
        yield _RefusedSetting("top_p", "a `top_p`", "remove `top_p`")
    elif top_p < _LEAST_TOP_P_WHILE_THINKING and refusal_of(agent, "top_p-while-thinking"):
        yield _while_thinking("top_p", f"a `top_p` under {_LEAST_TOP_P_WHILE_THINKING}")
    elif {"temperature", "top_p"} <= settings.keys() and refusal_of(agent, "temperature-with-top_p"):
        yield _RefusedSetting("top_p", "a `top_p` together with a `temperature`", "remove one of the two")
    if "top_k" in settings and refusal_of(agent, "top_k"):
        yield _RefusedSetting("top_k", "a `top_k`", "remove `top_k`")
    elif "top_k" in settings and refusal_of(agent, "top_k-while-thinking"):
        yield _while_thinking("top_k", "a `top_k`")


def _while_thinking(setting: str, what: str) -> _RefusedSetting:
    return _RefusedSetting(setting, f"{what} while it is thinking", f"remove `{setting}`, or turn thinking off")


def _refused_thinking(agent: Agent, wire: Wire) -> Iterator[_RefusedSetting]:
    kind = wire.thinking.get("type")
    if kind == "enabled" and refusal_of(agent, "budgeted-thinking"):
        advice = 'use `thinking={"type": "adaptive"}`, and steer it with `effort`'
        yield _RefusedSetting("thinking", "thinking with a `budget_tokens`", advice)
        return
    if kind == "adaptive" and refusal_of(agent, "adaptive-thinking"):
        advice = 'use `thinking={"type": "enabled", "budget_tokens": N}`'
        yield _RefusedSetting("thinking", "adaptive thinking", advice)
    budget, most = wire.thinking.get("budget_tokens"), wire.settings.get("max_tokens")
    if not isinstance(budget, int) or (refusal := refusal_of(agent, "thinking-budget")) is None:
        return
    is_interleaved = any("interleaved-thinking" in str(beta) for beta in wire.settings.get("betas", ()))
    if budget < refusal.limit:
        yield _RefusedSetting("thinking", f"a `budget_tokens` of {budget:,}", f"raise it to {refusal.limit:,} or more")
    elif isinstance(most, int) and budget >= most and not is_interleaved:
        what = f"a `budget_tokens` of {budget:,} with a `max_tokens` of {most:,}"
        yield _RefusedSetting("thinking", what, "raise `max_tokens` above the budget, since it counts the thinking too")
