"""A checkpointer, a store or a model that an agent lacks in this run, and may get in another."""

import ast
from collections.abc import Iterator
from typing import Literal

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.code.search import call_of, occurrences
from stacklint.kit.excuses.excuse import Excuse, best_of
from stacklint.kit.excuses.files import file_suppliers
from stacklint.kit.excuses.relevance import relevance_of, relevance_of_host
from stacklint.snapshot import Agent, Snapshot
from stacklint.syntax.candidates import stored_in
from stacklint.syntax.scopes import AnyFunction, assigned_value, last_name
from stacklint.syntax.values import Value

_WORDS = {"checkpointer": ("checkpoint", "saver"), "store": ("store",)}
_LITERALS = ast.Constant | ast.JoinedStr | ast.List | ast.Tuple | ast.Set | ast.Dict


def possible_supplier(
    resource: Literal["checkpointer", "store", "files"], agent: Agent, snapshot: Snapshot, path: str | None = None
) -> Excuse | None:
    """The code that may give the agent the resource later. `files` are those in its state, and must hold `path`."""
    if resource == "files":
        return best_of(file_suppliers(agent, snapshot, path))
    root = snapshot.root_of(agent)
    searches = (_through_its_call, _set_on_the_graph, _given_to_a_host)
    return best_of(excuse for search in searches for excuse in search(resource, root, snapshot))


def _through_its_call(resource: str, root: Agent, snapshot: Snapshot) -> Iterator[Excuse]:
    """A factory hands on what its caller gives, or the variable that was passed is filled at start-up."""
    if (call := call_of(root, snapshot)) is None or not isinstance(call.node, ast.Call):
        return
    frames: list[ast.AST] = [body.node for body in call.body.call_stack]
    is_factory = isinstance(frames[-1], AnyFunction)
    by_caller = f"the factory's caller may supply a {resource} here"
    for options in (call.at(keyword.value) for keyword in call.node.keywords if keyword.arg is None):
        for step in options.dependencies() if is_factory else ():
            if step.is_open_parameter and _may_hold(resource, step):
                yield Excuse(by_caller, step.line(), is_certain=True)
    for value in call.keyword_values(resource):
        for step in value.dependencies() if is_factory else ():
            if step.is_open_parameter:
                yield Excuse(by_caller, step.line(), is_certain=_may_hold(resource, step))
        for origin in value.origins():
            for filler in stored_in(origin) if isinstance(origin.node, ast.Attribute) else [origin]:
                runs_apart = isinstance(filler.body.node, AnyFunction) and filler.body.node not in frames
                if runs_apart and not filler.body.caller and isinstance(filler.node, ast.Call | ast.Await):
                    yield Excuse(f"a {resource} is filled in here", filler.line(), is_certain=True)
            yield from _set_elsewhere(resource, origin, frames, snapshot)


def _may_hold(resource: str, parameter: Value) -> bool:
    """Whether the parameter is named for the resource, or takes any options."""
    signature = getattr(parameter.body.node, "args", None)
    is_options = getattr(signature, "kwarg", None) is parameter.node
    return is_options or any(word in getattr(parameter.node, "arg", "").lower() for word in _WORDS[resource])


def _set_elsewhere(resource: str, origin: Value, frames: list[ast.AST], snapshot: Snapshot) -> Iterator[Excuse]:
    """The trace ended in a function that did not run, or at an attribute that is assigned under some name."""
    reason = f"a {resource} may be filled in here"
    if isinstance(origin.node, ast.Attribute):
        for target in occurrences(snapshot, origin.node.attr):
            value = assigned_value(target.source, target.node)
            is_set = isinstance(target.node, ast.Attribute) and value and not isinstance(value, _LITERALS)
            if is_set and not any(each.is_open_parameter for each in target.at(value or target.node).origins()):
                yield Excuse(reason, target.line())
    elif isinstance(origin.node, ast.Name | ast.arg) and origin.body.node not in frames and not origin.body.caller:
        yield from [Excuse(reason, origin.line())] if isinstance(origin.body.node, AnyFunction) else ()


def _set_on_the_graph(resource: str, root: Agent, snapshot: Snapshot) -> Iterator[Excuse]:
    for name in occurrences(snapshot, resource):
        owner, value = _assignment(name)
        if owner is None or last_name(owner) == "self":
            continue
        if value is None or not all(isinstance(each.node, _LITERALS) for each in name.at(value).origins()):
            yield from relevance_of(name.at(owner), root).excuses(f"a {resource} may be put on the agent here", name)


def _assignment(name: Value) -> tuple[ast.expr | None, ast.expr | None]:
    """The object and the value of `graph.store = x`, `setattr(graph, "store", x)` or `graph.copy({"store": x})`."""
    if isinstance(name.node, ast.Attribute):
        is_set = isinstance(name.node.ctx, ast.Store)
        return name.node.value if is_set else None, assigned_value(name.source, name.node)
    match next((above for above in name.ancestors() if isinstance(above, ast.Call)), None):
        case ast.Call(func=ast.Name(id="setattr"), args=[owner, attribute, value]) if attribute is name.node:
            return owner, value
        case ast.Call(func=ast.Attribute(value=owner, attr="copy")) if isinstance(name.node, ast.Constant):
            return owner, None
    return None, None


def _given_to_a_host(resource: str, root: Agent, snapshot: Snapshot) -> Iterator[Excuse]:
    """A workflow, a parent that is built later, or one with a subagent that cannot be looked into, has one."""
    reason = f"this graph has a {resource}, and may run the agent"
    for keyword in occurrences(snapshot, resource):
        if isinstance(keyword.node, ast.keyword) and not isinstance(keyword.node.value, _LITERALS):
            host = keyword.at(keyword.parent)
            if (
                last_name(host.node) in ("compile", "entrypoint")
                or host.source.site_of(host.node) in snapshot.unreached
            ):
                yield from relevance_of_host(_parts_of(host), root).excuses(reason, host)
    for other in snapshot.roots:
        if other is not root and any(member.kind == "opaque" for member in other.walk()):
            has_one = other.has_store if resource == "store" else other.has_checkpointer
            if has_one and (call := call_of(other, snapshot)):
                yield from relevance_of_host(_parts_of(call), root).excuses(reason, call)


def _parts_of(host: Value) -> list[Value]:
    """What may hold an agent: the builder of a graph, the function of an entry point, subagents and tools."""
    match host.node, host.parent:
        case ast.Call(func=ast.Attribute(value=builder, attr="compile")), _:
            return [host.at(builder)]
        case ast.Call(), ast.FunctionDef() | ast.AsyncFunctionDef() if last_name(host.node) == "entrypoint":
            return [host.at(host.parent)]
        case ast.Call(), ast.Call(args=functions) if last_name(host.node) == "entrypoint":
            return list(map(host.at, functions))
        case ast.Call(args=args, keywords=keywords), _:
            holders = [
                keyword.value for keyword in keywords if keyword.arg in ("subagents", "tools", "middleware", None)
            ]
            return list(map(host.at, [*args[1:], *holders]))
    return []


def possible_override(agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """A wrapper that the request was captured without, and that chooses the model or its settings."""
    skipped = (agent.layer(each.middleware) for each in agent.probe.obstacles if each.event == "wrap_model_call")
    for layer in filter(None, skipped):
        reason = f"`{layer.name}` did not run, and may choose another model or other settings"
        if layer.definition is None and "Router" in layer.name:
            return Excuse(reason, layer.listed_at)
        for hook in user_hooks(layer, snapshot):
            if choice := next((each for name in ("model", "model_settings") for each in hook.overridden(name)), None):
                return Excuse(reason, choice.line())
    return None
