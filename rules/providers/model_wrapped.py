"""The agent is given a wrapper around its model, where it needs the model itself.

## Why it matters
`with_retry`, `with_fallbacks` and `bind` return a runnable that is no chat model. So does `init_chat_model` with
`configurable_fields`, or with no model. `create_deep_agent` takes it for a string, also as a subagent's model, and
raises an obscure `AttributeError`. `create_agent` accepts it, but needs `bind_tools` as soon as there is a tool, and
raises at the first call if that is missing, as it is after `with_retry`.

## Example
```python
create_agent(ChatOpenAI(model="gpt-4.1").with_retry(), [order_status])
```

## Use instead
```python
create_agent(ChatOpenAI(model="gpt-4.1"), [order_status], middleware=[ModelRetryMiddleware()])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import first_call, setting_place
from stacklint.snapshot import Crash

_INSTEAD = {
    "with_retry": "add `ModelRetryMiddleware()`",
    "with_fallbacks": "add `ModelFallbackMiddleware(...)`",
    "init_chat_model": "choose another for a run in a `wrap_model_call` hook, with `request.override(model=...)`",
    "bind_tools": "give the tools in `tools=`",
    "with_structured_output": "give the schema in `response_format=`",
}


@rule(Severity.ERROR, needs=View.DECLARED, supersedes=["response-format-unsupported", "tool-schema-unsupported"])
def model_wrapped(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    method = agent.model.wrapper if agent.model else None
    crash, request = snapshot.crash, agent.request
    given = agent.place.argument("model")
    if method and not agent.assembled and agent.kind in ("deep", "declarative"):
        if crash and crash.type in ("AttributeError", "TypeError"):
            what = "a configurable model" if method == "init_chat_model" else f"a model after `{method}`"
            yield Finding(
                f"a deep agent cannot take {what}",
                at=given.labelled("this is no chat model"),
                related=[agent.setting("model").labelled("passed here")],
                notes=[f"building it raises {crash.summary}"],
                help=_next_step(method),
                explains_crash=True,
            )
    elif request and request.rejection and _lacks_bind_tools(request.rejection):
        by_hook = request.call is not None and "model" in request.call.setters
        yield Finding(
            "the agent has tools, and its model has no `bind_tools`",
            at=(setting_place(agent, snapshot, "model") if by_hook else given).labelled("this cannot be given tools"),
            notes=[f"{first_call(agent)} raises {request.rejection.summary}"],
            help=_next_step(None if by_hook else method),
        )


def _lacks_bind_tools(crash: Crash) -> bool:
    if crash.type == "NotImplementedError":
        return crash.functions[-1:] == ("bind_tools",)
    return crash.type == "AttributeError" and "'bind_tools'" in crash.message


def _next_step(method: str | None) -> str:
    if method is None:
        return "pass a plain chat model that supports tool calling"
    return f"pass the plain model, and {_INSTEAD.get(method, 'give the settings to its constructor')}"
