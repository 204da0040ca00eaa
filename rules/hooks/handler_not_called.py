"""A wrapper never calls its handler.

## Why it matters
`handler(request)` is the rest of the stack, and at its end the model or the tool. A wrapper that returns the request
instead crashes the run. One that answers by itself keeps every tool from running, and one that calls the model
directly sends it no tools and no system prompt. To mark a stub as deliberate, name the parameter `_handler`.
Where only a name, a comment or a canned reply suggests a stub, the rule is reported as skipped.

## Example
```python
@wrap_model_call
def recent_only(request, handler):
    return request.model.invoke(request.messages[-20:])
```

## Use instead
```python
@wrap_model_call
def recent_only(request, handler):
    return handler(request.override(messages=request.messages[-20:]))
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import HookSyntax, Value, last_name, snake_case, user_hooks

_STUB_WORDS = re.compile(
    r"(?<![a-z])(stub|fake|mock|dummy|canned|offline|dry[-_ ]?run|emulat|simulat|replay|maintenance|on purpose"
    r"|deliberate|intentional|deny|block|disabl|refus|reject)"
)
_DIRECT_CALLS = ("invoke", "ainvoke", "stream", "astream")


@rule(
    Severity.WARNING,
    needs=View.SOURCE,
    supersedes=["hook-bad-return", "hook-returns-nothing", "override-discarded", "system-prompt-overwritten"],
)
def handler_not_called(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for hook in user_hooks(agent, snapshot):
        if not hook.handler or _uses_handler(hook):
            continue
        crashes = _returns_no_answer(hook)
        if not crashes and (not hook.body.returned or hook.handler.startswith("_")):
            continue
        if not crashes and _looks_like_a_stub(hook):
            yield Unsure(
                f"`{hook.title}` never calls `{hook.handler}`, and may be a stub",
                at=hook.definition,
                help=f"if that is meant, name the parameter `_{hook.handler}`",
            )
            continue
        raised = [
            f"the probe raised {obstacle.crash}"
            for obstacle in agent.probe.obstacles
            if crashes
            and obstacle.crash
            and (obstacle.middleware, obstacle.event) == (hook.layer.name, hook.hook.event)
        ]
        *earlier, last = hook.body.returned or [hook.body.at(_last_statement(hook))]
        call = f"{'await ' if hook.hook.is_async else ''}{hook.handler}({hook.request})"
        yield Finding(
            f"`{hook.title}` never calls `{hook.handler}`",
            at=last.line("it ends here instead"),
            related=[
                hook.definition.parameter(hook.handler).labelled("this runs the rest of the stack"),
                *(place for answer in earlier for place in answer.related_to(last, "or here")),
            ],
            notes=raised or [_consequence(hook, crashes)],
            help=f"end it with `return {call}`",
            severity=Severity.ERROR if crashes else None,
            subject=hook.layer.name,
        )


def _uses_handler(hook: HookSyntax) -> bool:
    """To return the handler itself, or to print it, is no use of it."""
    uses = [node for node in ast.walk(hook.function) if isinstance(node, ast.Name) and node.id == hook.handler]
    return not all(_is_idle(hook.body.at(use)) for use in uses)


def _is_idle(use: Value) -> bool:
    is_printed = isinstance(use.parent, ast.Call) and not use.is_called
    is_printed = is_printed and isinstance(use.at(use.parent).parent, ast.Expr) and use.is_only_logged()
    return is_printed or isinstance(use.parent, ast.Return | ast.FormattedValue)


def _returns_no_answer(hook: HookSyntax) -> bool:
    origins = [origin for value in hook.body.returned for origin in value.origins()]
    hands_back = any(hook.stands_for(origin, "request", "handler") or hook.is_override(origin) for origin in origins)
    return hands_back or bool(hook.body.empty_exits())


def _looks_like_a_stub(hook: HookSyntax) -> bool:
    if _calls_directly(hook):
        return False
    # A canned reply in place of the model's hardly goes unnoticed.
    if hook.hook.event == "wrap_model_call":
        return True
    owner = hook.source.parents[hook.function]
    docstring = ast.get_docstring(owner) if isinstance(owner, ast.ClassDef) else None
    text = hook.source.lines[hook.function.lineno - 1 : hook.function.end_lineno]
    return bool(_STUB_WORDS.search(snake_case(" ".join([hook.owner, hook.layer.name, docstring or "", *text]))))


def _calls_directly(hook: HookSyntax) -> bool:
    return any(isinstance(value.node, ast.Call) and last_name(value.node) in _DIRECT_CALLS for value in hook.walk())


def _consequence(hook: HookSyntax, crashes: bool) -> str:
    if crashes:
        return "what it returns is no answer, so the run crashes"
    if hook.hook.event == "wrap_model_call":
        return "a direct call of the model skips the later middleware, and lacks the agent's tools and system prompt"
    return "the later middleware is skipped" if _calls_directly(hook) else "no tool ever runs"


def _last_statement(hook: HookSyntax) -> ast.AST:
    return hook.function.body if isinstance(hook.function, ast.Lambda) else hook.function.body[-1]
