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

from .authors import Author, prompt_authors

_PRINTED = re.compile(r"""additional_kwargs=\{|\{'(?:type': 'text', 'text|text': .*?, 'type)': ['"]""")
_MESSAGE_PATHS = {"request.system_message", "request.system_message.content", "request.system_message.content_blocks"}


@rule(Severity.ERROR, needs=View.SENT, supersedes=["system-prompt-overwritten"])
def system_message_stringified(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for author in prompt_authors(agent, snapshot):
        name = author.middleware.name
        if len(_PRINTED.findall(author.after)) > len(_PRINTED.findall(author.before)):
            *earlier, last = _printing_places(author) or [author.definition]
            yield Finding(
                f"`{name}` sends the model the printed form of the system message",
                at=last.labelled("this is not a string"),
                related=[place.labelled("printed here too") for place in earlier],
                notes=[f"the prompt begins {author.after[:60]!r}"],
                help="use `request.system_message.text`",
                subject=name,
            )
        elif author.change.system_is_str:
            yield Finding(
                f"`{name}` passes a plain string as `system_message`, so it is not sent as a system message",
                at=_assignment(author).labelled("this must be a `SystemMessage`"),
                help="wrap it in `SystemMessage(...)`, or pass it as `system_prompt=`",
                subject=name,
            )


def _printing_places(author: Author) -> list[Place]:
    """Where the message is turned into text, in the first of two twin hooks. A log line is a bare statement."""
    places = []
    for hook, value in author.walk():
        match value.node:
            case ast.FormattedValue(value=printed) | ast.BinOp(op=ast.Mod(), right=printed):
                candidates = printed.elts if isinstance(printed, ast.Tuple) else [printed]
            case ast.Call(
                func=ast.Name(id="str" | "repr") | ast.Attribute(attr="format"), args=args, keywords=keywords
            ):
                candidates = [*args, *(keyword.value for keyword in keywords)]
            case _:
                continue
        if hook is author.hooks[0] and not isinstance(_statement(value.node, value.body.source.parents), ast.Expr):
            places += [value.at(each).place() for each in candidates if hook.paths_of(value.at(each)) & _MESSAGE_PATHS]
    return places


def _statement(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.AST:
    while not isinstance(node, ast.stmt):
        node = parents[node]
    return node


def _assignment(author: Author) -> Place:
    for _, value in author.walk():
        match value.node:
            case ast.keyword(arg="system_message") | ast.Attribute(attr="system_message", ctx=ast.Store()):
                return value.place()
    return author.definition
