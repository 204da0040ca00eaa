"""An agent's name has a character that OpenAI refuses in a message.

## Why it matters
LangChain puts the agent's name on each of its replies, and `ChatOpenAI` sends it back with them. Chat Completions
refuses a name with whitespace, a slash, a backslash, a bar or an angle bracket. So the first request works, and the
second draws a 400 that does not mention the agent. A subagent's name counts too.

## Example
```python
create_agent("openai:gpt-4.1", [order_status], name="Order Desk")
```

## Use instead
```python
create_agent("openai:gpt-4.1", [order_status], name="order_desk")
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import Value, refusal_of, user_hooks

_UNNAMED_REPLIES = ("1.0.", "1.1.")
"""The releases of langchain that put no name on a reply."""


@rule(Severity.ERROR, needs=View.SENT)
def agent_name_invalid(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    request = agent.request
    name = request.wire.reply_name if request and request.wire else None
    refusal = refusal_of(agent, "agent-name") if name else None
    if not (request and name and refusal) or re.fullmatch(refusal.allowed, name):
        return
    is_asked_once = agent.parent_name and not request.tools
    if is_asked_once or snapshot.versions.get("langchain", "").startswith(_UNNAMED_REPLIES):
        return
    if edit := next((each for hook in user_hooks(agent, snapshot) for each in hook.walk() if _sets_name(each)), None):
        yield Unsure("this may take the name off the replies", at=edit.place())
        return
    at, plain = agent.place.argument("name"), re.sub(r"[^\w-]+", "_", name).strip("_") or "agent"
    yield Finding(
        f"{refusal.vendor} does not accept `{name}` as the name on a reply",
        at=at.labelled("each reply carries this name"),
        related=[request.call.place.labelled("it uses Chat Completions")] if request.call else [],
        notes=["the first request works, and the second draws a 400"],
        help=f'use only letters, digits, `_` and `-`, as in "{plain}"',
        # A prompt or a graph may refer to the agent by its name.
        fix=Fix(f"rename it to `{plain}`").replace_string(at, name, plain),
    )


def _sets_name(value: Value) -> bool:
    match value.node:
        case ast.Attribute(attr="name", ctx=ast.Store()):
            return True
        case ast.Call() if value.called() in ("model_copy", "copy") and (update := value.argument("update")):
            return any(entry.key == "name" for entry in update.entries())
    return False
