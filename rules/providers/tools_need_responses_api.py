"""Tools go to OpenAI's Chat Completions API while the model reasons.

## Why it matters
On Chat Completions, GPT-5.4 and 5.5 refuse function tools together with a `reasoning_effort`. GPT-5.6 and GPT-6 reason
by default, and so refuse them unless the effort is `"none"`. Every request draws a 400. `ChatOpenAI` uses that API
unless it is told otherwise, is given `reasoning=`, or is recent enough to know GPT-6. A deep agent's `"openai:..."`
string already uses the Responses API.

## Example
```python
create_deep_agent(ChatOpenAI(model="gpt-5.4", reasoning_effort="high"))
```

## Use instead
```python
create_deep_agent(ChatOpenAI(model="gpt-5.4", reasoning_effort="high", use_responses_api=True))
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import first_call, possible_override, refusal_of, setting_place


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def tools_need_responses_api(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    request = agent.request
    if not (request and request.tools and request.call and request.wire):
        return
    effort = request.wire.settings.get("reasoning_effort")
    if effort != "none" and refusal_of(agent, "tools-while-reasoning" if effort else "tools-by-default"):
        if excuse := possible_override(agent, snapshot):
            yield from excuse.doubts
            return
        model = request.call.place
        yield Finding(
            f"`{request.call.name}` takes no tools on Chat Completions while it reasons",
            at=setting_place(agent, snapshot, "reasoning_effort").labelled("this turns reasoning on")
            if effort
            else model.labelled("it reasons by default"),
            related=[model.labelled("the model")] if "reasoning_effort" in request.call.setters else [],
            notes=[f"{first_call(agent)} draws a 400"],
            help="build the model with `use_responses_api=True`",
            # Replies then come as blocks, which the user's code may not expect.
            fix=Fix("use the Responses API").add_argument(model, "use_responses_api", "True"),
        )
