"""Where a value was written, for whoever points at it or edits it. It takes the steps that rules take."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stacklint.syntax.scopes import ScopeNode, assigned_value, last_name, own_nodes, per_scope
from stacklint.syntax.steps import class_around

if TYPE_CHECKING:
    from stacklint.syntax.values import Body, Value

_MUTABLE = ast.List | ast.ListComp | ast.Dict | ast.DictComp | ast.Set


@dataclass(frozen=True)
class Unwritten:
    """A value that is written nowhere in the project: a parameter, a loop variable, a library's name."""

    at: Value
    """The last expression on the way to it."""


Choice = Callable[["Value"], "Value"]
"""Takes one candidate of a value."""


def candidates_of(value: Value) -> list[Value | Unwritten]:
    written: list[Value] = []
    unknown: list[Unwritten] = []
    augmented: list[Unwritten] = []
    seen: set[ast.AST] = set()
    pending = [(value, value)]
    while pending:
        step, last = pending.pop()
        if step.node in seen:
            continue
        seen.add(step.node)
        if not _stands_for_another(step):
            written.append(step)
            continue
        last = last if _is_binding(step.node) else step
        earlier = _earlier(step)
        if isinstance(step.parent, ast.AugAssign) and _is_binding(step.node):
            augmented.append(Unwritten(last))
        if not earlier or (isinstance(step.node, ast.Attribute) and _may_be_set_elsewhere(step)):
            unknown.append(Unwritten(last))
        pending += [(each, last) for each in sorted(earlier, key=lambda each: _nearness(each, step))]
    # `+=` edits a list in place, and makes a new value of anything else.
    unknown += [] if all(isinstance(each.node, _MUTABLE) for each in written) else augmented
    return [*written, *dict.fromkeys(unknown)] or [Unwritten(value)]


def nearest_candidate(value: Value) -> Value:
    return expression_of(value.candidates()[0])


def expression_of(candidate: Value | Unwritten) -> Value:
    return candidate.at if isinstance(candidate, Unwritten) else candidate


def returned_by(call: Value, choose: Choice) -> Value | None:
    """What a call of one of the user's functions gives, if that has one `return`."""
    returned = callee.returned if (callee := call.callee()) else []
    return choose(returned[0]) if len(returned) == 1 else None


def stored_in(attribute: Value) -> list[Value]:
    """What is assigned to the same `self.agent` in its class, or to the same `app.state.agent` in its file."""
    source, written = attribute.source, ast.unparse(attribute.node)
    scope = (class_around(attribute) if written.startswith("self.") else None) or source.tree
    targets = _attribute_targets(scope).get(written, []) if scope else []
    values = [assigned_value(source, target) for target in targets]
    return [attribute.body.project.value_of(source, value) for value in values if value]


def passed_as(function: Body, parameter: str) -> Iterator[Value]:
    """What each call of a function in the project gives to one parameter."""
    for call in function.project.spelled(getattr(function.node, "name", "")):
        callee = call.at(call.parent).callee() if call.is_called else None
        if callee and callee.node is function.node and callee.arguments and parameter in callee.arguments:
            yield callee.arguments[parameter]


def edits_of(value: Value) -> Iterator[Value]:
    """Each `name.method(...)`, `name += ...` and `name[key] = ...`, for a value that was assigned to `name`."""
    name = last_name(value.variable.node) if value.variable else ""
    for variable, edit in _edits(value.body.node).get(name, []):
        if any(expression_of(each).node is value.node for each in value.at(variable).candidates()):
            yield value.at(edit)


def _stands_for_another(value: Value) -> bool:
    if isinstance(value.node, ast.Call):
        return last_name(value.node) == "cast" and len(value.node.args) == 2
    return _is_binding(value.node) or isinstance(value.node, ast.Name | ast.Attribute | ast.Await | ast.NamedExpr)


def _is_binding(node: ast.AST) -> bool:
    is_target = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    return is_target or isinstance(node, ast.arg | ast.alias | ast.Module | ast.ExceptHandler | ast.MatchAs)


def _earlier(value: Value) -> list[Value]:
    match value.node, value.parent:
        case ast.Name(ctx=ast.Store()) as name, ast.AugAssign():
            return value.body.bindings_of(name)
        case ast.Attribute(value=owner, attr=name), _:
            is_own = isinstance(owner, ast.Name) and owner.id == "self"
            return value.earlier() or [*(_in_class_body(value, name) if is_own else ()), *stored_in(value)]
    return value.earlier()


def _in_class_body(value: Value, name: str) -> list[Value]:
    owner = class_around(value)
    return value.body.project.body(value.source, owner).final_bindings(name) if owner else []


def _may_be_set_elsewhere(attribute: Value) -> bool:
    """An object that is not `self` gets its attributes from code that we do not see, too."""
    return not attribute.earlier() and not ast.unparse(attribute.node).startswith("self.")


def _nearness(binding: Value, reader: Value) -> tuple[bool, bool, int]:
    """A rank that is highest for the last binding above the reader, in the reader's own scope."""
    line, is_own = getattr(binding.node, "lineno", 0), binding.body.node is reader.body.node
    is_top_level = isinstance(binding.body.node, ast.Module)
    return is_own or is_top_level, not is_own or line <= getattr(reader.node, "lineno", 0), line


@per_scope
def _attribute_targets(scope: ast.AST) -> Mapping[str, list[ast.Attribute]]:
    targets: dict[str, list[ast.Attribute]] = {}
    for node in ast.walk(scope):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            targets.setdefault(ast.unparse(node), []).append(node)
    return targets


@per_scope
def _edits(scope: ScopeNode) -> Mapping[str, list[tuple[ast.Name, ast.AST]]]:
    edits: dict[str, list[tuple[ast.Name, ast.AST]]] = {}
    for statement in own_nodes(scope):
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name() as name)) as call):
                edits.setdefault(name.id, []).append((name, call))
            case (
                ast.AugAssign(target=ast.Name() as name) | ast.Assign(targets=[ast.Subscript(value=ast.Name() as name)])
            ):
                edits.setdefault(name.id, []).append((name, statement))
    return edits
