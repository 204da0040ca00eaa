"""A method looks like a hook, but LangChain never calls it.

## Why it matters
There are six hooks: `before_agent`, `before_model`, `wrap_model_call`, `after_model`, `wrap_tool_call` and
`after_agent`, each with an async twin prefixed with `a`. Any other name is an ordinary method, so a check in
`before_tool` or `after_tool_call` silently never runs. Hooks are looked up on the class: one that is set only on the
instance does not run either. That is an error, and so is a name that can only have been meant as a hook.

## Example
```python
class Audit(AgentMiddleware):
    def after_tool_call(self, request, result):
        log(request.tool_call, result)
```

## Use instead
```python
class Audit(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        result = handler(request)
        log(request.tool_call, result)
        return result
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Place, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import Excuse, Guess, Value, code_of, guess_hook, last_name, occurrences
from stacklint.kit.excuses.excuse import best_of
from stacklint.snapshot.hooks import HOOK_NAMES


@rule(Severity.WARNING, needs=View.SOURCE)
def hook_unknown(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for layer in agent.middleware:
        if layer.origin == "default":
            continue
        own = _Class(layer, snapshot)
        for name, place, guess in _look_alikes(own):
            if excuse := own.caller_of(name):
                yield from excuse.doubts
            else:
                yield Finding(
                    f"`{name}` is not a hook, so it never runs",
                    at=place.labelled("nothing calls this"),
                    related=[layer.listed_at.labelled("the middleware is installed here")],
                    help=guess.advice,
                    severity=Severity.ERROR if guess.is_certain else None,
                    subject=layer.name,
                )
        for name in _set_on_instance_only(layer):
            if excuse := own.caller_of(name):
                yield from excuse.doubts
            elif assignment := own.assignment_of(name):
                yield Finding(
                    f"`{name}` is set on the instance, where LangChain does not look for hooks",
                    at=assignment.labelled("this never runs"),
                    help=f"define `{name}` on the class, and call the function from there",
                    severity=Severity.ERROR,
                    subject=layer.name,
                )


class _Class:
    """The user's code of one middleware, bases and mixins included."""

    def __init__(self, layer: Middleware, snapshot: Snapshot) -> None:
        self.layer, self._snapshot = layer, snapshot
        self._methods = code_of(layer, snapshot)

    def caller_of(self, name: str) -> Excuse | None:
        """A use inside the method itself, or inside its twin, runs only if something else calls that."""
        twins = set() if name in HOOK_NAMES else {name, f"a{name}", name.removeprefix("a")}
        aliased = {method.function.name for method in self.layer.members.methods if method.name in HOOK_NAMES}
        others = [body for body in self._methods if getattr(body.node, "name", "") not in twins]
        reason = f"this may call `{name}`"
        if name in aliased.difference(HOOK_NAMES):
            return Excuse(reason, self.layer.place, is_certain=True)
        inside = [body.at(node) for body in others for node in ast.walk(body.node)]
        itself = ("self", "cls", "super", "type", *self.layer.lineage)
        callers = [
            Excuse(reason, each.line(), is_certain=last_name(owner) in itself)
            for each in inside
            if (owner := _looked_up_on(each.node, name))
        ]
        callers += [Excuse(reason, each.line()) for each in inside if _looks_up_any(each.node)]
        for use in self._mentions(name) if name not in HOOK_NAMES else ():
            owner = _looked_up_on(use.node, name)
            if owner and (isinstance(use.node, ast.Call) or last_name(owner) not in ("self", "super")):
                callers += self._if_its_object(use.at(owner), reason)
        return best_of(callers)

    def _if_its_object(self, owner: Value, reason: str) -> Iterator[Excuse]:
        """An excuse for each origin of `owner` that may be this middleware. A new object of another class is not."""
        for origin in owner.origins():
            made = origin.called() or getattr(origin.node, "name", "")
            if made in self.layer.lineage or not made[:1].isupper():
                yield Excuse(reason, owner.line(), is_certain=made in self.layer.lineage)

    def assignment_of(self, name: str) -> Place | None:
        """Where the attribute is set: in one of the class's methods if possible, else anywhere in the project."""
        methods = {body.node for body in self._methods}
        found = [
            (each.body.node not in methods, each.place()) for each in self._mentions(name) if _sets(each.node, name)
        ]
        return min(found, key=lambda each: each[0])[1] if found else self.layer.definition and self.layer.place

    def _mentions(self, name: str) -> Iterator[Value]:
        """For a string, the call that it is given to."""
        found = occurrences(self._snapshot, name)
        return (each.at(each.parent) if isinstance(each.node, ast.Constant) else each for each in found)


def _look_alikes(own: _Class) -> Iterator[tuple[str, Place, Guess]]:
    members = own.layer.members
    for method in members.methods:
        if not method.overrides_library and (guess := guess_hook(method.name)):
            yield method.name, method.function.definition, guess
    for name in members.callables:
        if (guess := guess_hook(name)) and guess.is_certain and (assignment := own.assignment_of(name)):
            yield name, assignment, guess


def _set_on_instance_only(layer: Middleware) -> Iterator[str]:
    """LangChain takes a hook from the instance only if the class has it too, or, for a wrapper, has its twin."""
    on_class = {hook.name for hook in layer.hooks}
    on_class |= {prefix + event for event in layer.events if event.startswith("wrap_") for prefix in ("", "a")}
    return (name for name in layer.members.callables if name in HOOK_NAMES and name not in on_class)


def _looked_up_on(node: ast.AST, name: str) -> ast.expr | None:
    """The object, if the node looks the name up on one."""
    match node:
        case ast.Attribute(value=owner, attr=attribute, ctx=ast.Load()) if attribute == name:
            return owner
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=wanted), *_]) if wanted == name:
            return owner
    return None


def _looks_up_any(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="getattr"), args=[ast.Name(id="self"), wanted, *_]):
            return not isinstance(wanted, ast.Constant)
    return False


def _sets(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Attribute(attr=attribute, ctx=ast.Store()):
            return attribute == name
        case ast.Call(func=ast.Name(id="setattr"), args=[_, ast.Constant(value=attribute), _]):
            return attribute == name
    return False
