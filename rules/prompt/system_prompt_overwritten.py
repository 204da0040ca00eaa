"""A hook discards the `system_prompt` that the agent was given.

## Why it matters
What a `@dynamic_prompt` returns, and what a wrapper passes to `override`, becomes the whole system prompt. Unless the
hook builds on the request's own prompt, the configured instructions never reach the model.

## Example
```python
@dynamic_prompt
def tone(request):
    return "Use a friendly tone."
```

## Use instead
```python
@dynamic_prompt
def tone(request):
    return f"{request.system_prompt}\\nUse a friendly tone."
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, View, rule

from .authors import Author, prompt_authors

_MIN_KEPT = 0.5
_WORD = re.compile(r"[a-zA-Z0-9]+|[^\W\d_a-zA-Z]")


@rule(Severity.WARNING, needs=View.SENT)
def system_prompt_overwritten(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    configured = _squeezed(agent.declared.system_prompt or "")
    if not configured or not agent.request or configured in _squeezed(agent.request.system_prompt):
        return
    for author in prompt_authors(agent, snapshot):
        if (
            configured in _squeezed(author.before)
            and configured not in _squeezed(author.after)
            and not _edits(author, configured)
        ):
            first, *others = _new_prompt_places(author) or [author.definition]
            yield Finding(
                f"`{author.middleware.name}` replaces the agent's `system_prompt` instead of adding to it",
                at=first.labelled("this becomes the whole prompt"),
                related=[
                    *(place.labelled("made here") for place in others),
                    agent.place.argument("system_prompt").labelled("this is never sent"),
                ],
                help="build on `request.system_prompt`, or drop the unused `system_prompt=`",
                subject=author.middleware.name,
            )


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _edits(author: Author, configured: str) -> bool:
    """It fills in a template, or rewords the prompt that it was given."""
    reads = any(
        isinstance(value.node, ast.Attribute) and value.node.attr in ("system_prompt", "system_message")
        for _, value in author.walk()
    )
    words, kept = _WORD.findall(configured), set(_WORD.findall(author.after))
    return (reads or "{" in configured) and sum(word in kept for word in words) >= _MIN_KEPT * len(words)


def _new_prompt_places(author: Author) -> list[Place]:
    for hook in author.hooks:
        if hook.hook.decorator == "dynamic_prompt":
            return [value.place() for value in hook.body.returned[:1]]
    for _, value in author.walk():
        match value.node:
            case ast.keyword(arg="system_prompt" | "system_message", value=prompt):
                return [
                    value.place(),
                    *(origin.place() for origin in value.at(prompt).origins() if origin.node is not prompt),
                ]
            case ast.Attribute(attr="system_prompt" | "system_message", ctx=ast.Store()):
                return [value.place()]
    return []
