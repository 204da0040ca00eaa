"""A hook leaves the conversation in a state that the provider refuses.

## Why it matters
Providers demand that each tool call is followed by its result, and that each result follows its call. A hook that trims
the history, strips a call or slips a message in between breaks that, and the request fails with status 400. If the
change is saved in the thread, so does every later turn.

## Example
```python
@wrap_model_call
def recent_only(request, handler):
    return handler(request.override(messages=request.messages[-10:]))
```

## Use instead
```python
@wrap_model_call
def recent_only(request, handler):
    recent = trim_messages(request.messages, max_tokens=10, token_counter=len, start_on="human")
    return handler(request.override(messages=recent or request.messages))
```

## When it runs
With `--rehearse`. It reads the request that the provider's class builds, so it stays quiet where that class repairs the
conversation. It knows OpenAI, Anthropic, Gemini, Bedrock, Vertex, Mistral, OpenRouter, Groq and Ollama, and reports
only what each is known to refuse. It is skipped for any other class, and for an irregular conversation on which the
provider's answer is not known. A refusal that takes a flawed reply, such as an unparsable call, is a warning.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import rehearsed_faults

_ADVICE = {
    "uncalled": "cut the history at a user message, and remove a call and its result together",
    "unanswered": "add messages only after the last result, as in `before_model`; "
    "remove a call from both `tool_calls` and `content`, or give it a `ToolMessage`",
    "misplaced": "keep a user message before the first call",
    "empty": "leave the message out, or give it some text",
    "client": "add the text to the system prompt, or send it as a `HumanMessage`",
    "system": "add the text to the system prompt",
}
_UNPARSABLE = "a call that is not JSON is in `invalid_tool_calls`, and has a result too; keep or remove both"


@rule(Severity.ERROR, supersedes=["system-message-mid-conversation"])
def conversation_refused(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for agent, fault, notes in rehearsed_faults(snapshot, "refused"):
        # Another server may speak the same protocol and be more lenient.
        is_other_server = agent.model is not None and agent.model.custom_endpoint and fault.cause != "client"
        yield Finding(
            str(fault),
            at=fault.place.labelled("this changes the messages"),
            related=fault.related,
            notes=[f"the request goes to {fault.subject}", *notes],
            help=_UNPARSABLE if fault.occasion == "unparsable" else _ADVICE[fault.cause],
            severity=Severity.WARNING if is_other_server or fault.occasion else None,
            agent=agent,
            subject=fault.middleware if fault.cause == "client" else fault.detail,
        )
    for root in snapshot.roots:
        requests = [step.request for scene in root.scenes for step in scene.recorded if step.request]
        is_refused = any(scene.fault and scene.fault.kind == "refused" for scene in root.scenes)
        if unread := next((request for request in requests if request.api is None), None):
            yield Unsure(f"what {unread.model} demands of a conversation is not known", at=root.place, agent=root)
        elif not is_refused and (odd := next((request for request in requests if request.doubt), None)):
            yield Unsure(f"{odd.doubt}, and whether {odd.model} accepts that is not known", at=root.place, agent=root)
