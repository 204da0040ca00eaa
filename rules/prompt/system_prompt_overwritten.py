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
from stacklint.kit import Author, HookSyntax, Value, prompt_authors, user_hooks

_MIN_KEPT = 0.5
_WORD = re.compile(r"[a-zA-Z0-9]+|[^\W\d_a-zA-Z]")


@rule(Severity.WARNING, needs=View.SENT)
def system_prompt_overwritten(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    configured = _squeezed(agent.declared.system_prompt or "")
    if not configured or not agent.request:
        return
    for author in prompt_authors(agent, snapshot) if configured not in _squeezed(agent.request.system_prompt) else ():
        is_dropped = configured in _squeezed(author.before) and configured not in _squeezed(author.after)
        if is_dropped and not _edits(author, configured):
            yield _finding(agent, author.middleware.name, _new_prompt_places(author) or [author.definition])
    # A hook that needs the run's context stops the probe, so its source has to tell.
    not_run = {obstacle.middleware for obstacle in agent.probe.obstacles if obstacle.event == "wrap_model_call"}
    for hook in user_hooks(agent, snapshot):
        if hook.layer.name in not_run and hook.hook.decorator == "dynamic_prompt" and _starts_afresh(hook, configured):
            yield _finding(agent, hook.layer.name, [hook.new_prompts()[0].place()])


def _finding(agent: Agent, name: str, places: list[Place]) -> Finding:
    first, *others = places
    return Finding(
        f"`{name}` replaces the agent's `system_prompt` instead of adding to it",
        at=first.labelled("this becomes the whole prompt"),
        related=[
            *(place.labelled("made here") for place in others),
            agent.place.argument("system_prompt").labelled("this is never sent"),
        ],
        help="build on `request.system_prompt`, or drop the unused `system_prompt=`",
        subject=name,
    )


def _starts_afresh(hook: HookSyntax, configured: str) -> bool:
    """Every prompt that it returns is made of other words, and of details of the run."""
    pieces = [piece for prompt in hook.new_prompts() for piece in prompt.pieces()]
    written = " ".join(text for piece in pieces for text in piece.strings())
    is_known = all(isinstance(piece.node, ast.Constant) or _is_a_detail_of_the_run(hook, piece) for piece in pieces)
    return is_known and bool(written.strip()) and not _keeps_most(configured, written)


def _is_a_detail_of_the_run(hook: HookSyntax, piece: Value) -> bool:
    if re.search("prompt|instruction", ast.unparse(piece.node), re.IGNORECASE):
        return False
    match piece.node:
        case ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[_] | [_, ast.Constant()]):
            piece = piece.at(owner)
    return all(path.startswith(("request.runtime.", "request.state")) for path in hook.paths_of(piece))


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _edits(author: Author, configured: str) -> bool:
    """Whether the middleware fills in a template, or rewords the prompt that it was given."""
    reads = any(
        isinstance(value.node, ast.Attribute) and value.node.attr in ("system_prompt", "system_message")
        for _, value in author.walk()
    )
    return (reads or "{" in configured) and _keeps_most(configured, author.after)


def _keeps_most(configured: str, text: str) -> bool:
    words, kept = _WORD.findall(configured), set(_WORD.findall(text))
    return sum(word in kept for word in words) >= _MIN_KEPT * len(words)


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
