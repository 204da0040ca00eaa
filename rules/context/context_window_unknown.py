"""The model's context window is unknown, so summarization waits for a fixed 170,000 tokens.

## Why it matters
A deep agent summarizes at 85% of the window in the model's `profile`. A model that LangChain has no profile for
gets the fixed trigger instead, and one with a smaller window is sent requests that are too large for it.

This is advice, and a warning for a model behind a custom `base_url`, where small windows are common. The rule is
quiet if genai-prices lists the model with a window that is large enough.

## Example
```python
create_deep_agent(ChatOpenAI(model="qwen3-32b", base_url=url))
```

## Use instead
```python
create_deep_agent(ChatOpenAI(model="qwen3-32b", base_url=url, profile={"max_input_tokens": 32_768}))
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule
from stacklint.kit import price_of

_PROFILE = '`profile={"max_input_tokens": N}`'


@rule(Severity.INFO)
def context_window_unknown(agent: Agent) -> Iterator[Finding]:
    model, summarizers = agent.model, agent.context.summarizers
    if model is None or model.window is not None or agent.automatic:
        return
    stock = next((each for each in summarizers if each.stock and each.window is None), None)
    if stock and not any(each.can_fire_within(None) for each in summarizers if not each.stock):
        if (listed := price_of(model.label, 0)) and listed.window and stock.can_fire_within(listed.window):
            return
        yield Finding(
            f"the context window of `{model.label}` is unknown, so summarization waits for {stock.trigger}",
            at=model.place.labelled("this model has no `max_input_tokens` in its profile"),
            notes=["if its window is smaller, a long conversation is sent although it cannot fit"],
            help=f"build the model with `init_chat_model`, and pass {_PROFILE}"
            if model.spec
            else f"pass {_PROFILE} to the model",
            severity=Severity.WARNING if model.custom_endpoint else Severity.INFO,
        )
