"""A hook sends the printed form of the system message, or a plain string in its place.

## Why it matters
`request.system_message` is a message object. Formatted into a string, it gives the model
`content='...' additional_kwargs={}`; its `.content` may be a list of blocks, which prints no better. And a plain string
given as `system_message=` goes out with the user role, or crashes Anthropic's prompt caching.

## Example
```python
text = f"{request.system_message}\\nAnswer in French."
return handler(request.override(system_message=text))
```

## Use instead
```python
text = f"{request.system_message.text}\\nAnswer in French."
return handler(request.override(system_message=SystemMessage(text)))
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, View, rule
from stacklint.kit import Author, HookSyntax, prompt_authors, shortened, user_hooks

_PRINTED = re.compile(r"""additional_kwargs=\{|\{'(?:type': 'text', 'text|text': .*?, 'type)': ['"]""")
_MESSAGE_PATHS = {"request.system_message", "request.system_message.content", "request.system_message.content_blocks"}


@rule(Severity.ERROR, needs=View.SENT, supersedes=["system-prompt-overwritten"])
def system_message_stringified(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    observed = {author.middleware.name: found for author in prompt_authors(agent, snapshot) if (found := _seen(author))}
    yield from observed.values()
    # The probe makes the first call of a run, so it misses a branch that is taken later.
    for hook in user_hooks(agent, snapshot, "wrap_model_call"):
        if hook.layer.name not in observed and (found := _written(hook)):
            yield found


def _seen(author: Author) -> Finding | None:
    name = author.middleware.name
    if len(_PRINTED.findall(author.after)) > len(_PRINTED.findall(author.before)):
        places = [place for hook in author.hooks[:1] for place in _printing_places(hook)]
        return _printed(name, places or [author.definition], [f"the prompt begins {shortened(author.after, 60)!r}"])
    return _plain_string(name, _assignment(author)) if author.change.system_is_str else None


def _written(hook: HookSyntax) -> Finding | None:
    for piece in (piece for prompt in hook.new_prompts() for piece in prompt.printed()):
        if hook.paths_of(piece) == {"request.system_message"}:
            return _printed(hook.layer.name, [piece.place()], [])
    messages = hook.overridden("system_message")
    strings = (message for message in messages if all(_is_string(origin.node) for origin in message.origins()))
    return next((_plain_string(hook.layer.name, message.place()) for message in strings), None)


def _printed(name: str, places: list[Place], notes: list[str]) -> Finding:
    *earlier, last = places
    return Finding(
        f"`{name}` sends the model the printed form of the system message",
        at=last.labelled("this is not a string"),
        related=[place.labelled("printed here too") for place in earlier],
        notes=notes,
        help="use `request.system_message.text`",
        subject=name,
    )


def _plain_string(name: str, place: Place) -> Finding:
    return Finding(
        f"`{name}` passes a plain string as `system_message`, so it is not sent as a system message",
        at=place.labelled("this must be a `SystemMessage`"),
        help="wrap it in `SystemMessage(...)`, or pass it as `system_prompt=`",
        subject=name,
    )


def _printing_places(hook: HookSyntax) -> list[Place]:
    printed = dict.fromkeys(each for value in hook.walk() if _may_print(value.node) for each in value.printed())
    return [value.place() for value in printed if hook.paths_of(value) & _MESSAGE_PATHS and not value.is_only_logged()]


def _may_print(node: ast.AST) -> bool:
    return isinstance(node, ast.FormattedValue | ast.BinOp | ast.Call)


def _is_string(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(op=ast.Add() | ast.Mod(), left=left, right=right):
            return _is_string(left) or _is_string(right)
        case ast.JoinedStr() | ast.Constant(value=str()):
            return True
    return False


def _assignment(author: Author) -> Place:
    for _, value in author.walk():
        match value.node:
            case ast.keyword(arg="system_message") | ast.Attribute(attr="system_message", ctx=ast.Store()):
                return value.place()
    return author.definition
