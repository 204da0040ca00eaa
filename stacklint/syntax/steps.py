"""One step of the trace: from a name to its binding, from a call to the function that it runs."""

from __future__ import annotations

import ast
from itertools import takewhile
from typing import TYPE_CHECKING

from stacklint.syntax.scopes import (
    AnyFunction,
    ancestors,
    assigned_value,
    bindings_in,
    bound_name,
    imported_name,
    last_name,
)

if TYPE_CHECKING:
    from stacklint.syntax.values import Body, Value


def is_super(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) == "super"


def earlier(value: Value) -> list[Value]:
    body = value.body
    match node := value.node:
        case ast.Name(ctx=ast.Load()):
            return body.bindings_of(node)
        case ast.Name():
            assigned = assigned_value(body.source, node)
            return [value.at(assigned)] if assigned else []
        case ast.arg(arg=name) if body.arguments and name in body.arguments:
            return [body.arguments[name]]
        case ast.alias():
            return [each for each in body.project.named(imported_name(body.source, node)) if each.node is not node]
        case ast.Await(value=inner) | ast.NamedExpr(value=inner):
            return [value.at(inner)]
        case ast.IfExp(body=first, orelse=second):
            return [value.at(first), value.at(second)]
        case ast.BoolOp(values=operands):
            return [value.at(operand) for operand in operands]
        case ast.Call(args=[_, inner]) if last_name(node) == "cast":
            return [value.at(inner)]
        case ast.Call():
            callee = value.callee()
            return callee.returned if callee and callee.is_plain else []
        case ast.Attribute(ctx=ast.Load()):
            return _attribute(value, node)
    return []


def _attribute(value: Value, node: ast.Attribute) -> list[Value]:
    """A constant of one of the user's modules or classes."""
    if isinstance(node.value, ast.Name) and node.value.id == "self":
        return _class_constant(value, node.attr)
    owner = static_owner(value.at(node.value))
    if owner and isinstance(owner.node, ast.Module):
        return value.body.project.named(f"{owner.source.module}.{node.attr}")
    if owner and isinstance(owner.node, ast.ClassDef):
        inside = value.body.project.body(owner.source, owner.node)
        return [inside.at(binding) for binding in bindings_in(owner.node).get(node.attr, [])[-1:]]
    return []


def static_owner(value: Value) -> Value | None:
    """What a dotted name stands for, if no variable is involved. So `node = node.next` cannot loop."""
    if isinstance(value.node, ast.Attribute):
        found = _attribute(value, value.node)
    else:
        found = value.body.bindings_of(value.node) if isinstance(value.node, ast.Name) else []
    if len(found) != 1:
        return None
    seen = set()
    while isinstance(found[0].node, ast.alias) and found[0].node not in seen and (imported := earlier(found[0])):
        seen.add(found[0].node)
        found = imported
    return found[0] if len(found) == 1 else None


def _class_constant(reader: Value, name: str) -> list[Value]:
    """`self.name`, if one class body of its family sets it, and nothing else may."""
    spelled = reader.body.project.spelled(name)
    settings = [each for each in spelled if isinstance(each.body.node, ast.ClassDef) and bound_name(each.node)]
    family = _family(reader) if any(isinstance(each.node, ast.Name) for each in settings) else set()
    settings = [each for each in settings if getattr(each.body.node, "name", "") in family]
    if len(settings) != 1 or not isinstance(settings[0].node, ast.Name):
        return []
    stores = (
        each.at(each.node.value)
        for each in spelled
        if isinstance(each.node, ast.Attribute) and isinstance(each.node.ctx, ast.Store)
    )
    return [] if any(_may_be_of(owner, family) for owner in stores) else settings


def _family(reader: Value) -> set[str]:
    """The names of the class around, of the user's classes that derive from it, and of the bases of all these."""
    project = reader.body.project
    family = [owner.name] if (owner := class_around(reader)) else []
    for name in family:
        heirs = (class_around(each) for each in project.spelled(name))
        family += {each.name for each in heirs if each and name in _bases(each)} - {*family}
    for name in family:
        classes = (each.node for each in project.spelled(name) if isinstance(each.node, ast.ClassDef))
        family += {base for each in classes for base in _bases(each)} - {*family}
    return set(family)


def _bases(owner: ast.ClassDef) -> set[str]:
    return {last_name(base.value if isinstance(base, ast.Subscript) else base) for base in owner.bases} - {""}


def class_around(value: Value) -> ast.ClassDef | None:
    return next((above for above in ancestors(value.source, value.node) if isinstance(above, ast.ClassDef)), None)


def _may_be_of(owner: Value, family: set[str]) -> bool:
    """Whether an object may be of the family. Only the `self` of another class, or a new object of one, is not."""
    if not isinstance(owner.node, ast.Name):
        return True
    if owner.node.id in ("self", "cls"):
        return (around := class_around(owner)) is None or around.name in family
    made = [assigned_value(each.source, each.node) for each in owner.body.bindings_of(owner.node)]
    classes = [last_name(each) if isinstance(each, ast.Call) else "" for each in made]
    return not classes or any(name in family or not name[:1].isupper() for name in classes)


def function_behind(callee: Value) -> tuple[Body | None, int]:
    """The function, and how many of its parameters are bound already."""
    project = callee.body.project
    match callee.node:
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name) if not project.methods:
            return _method_beside(callee, name)
        case ast.Attribute(value=owner, attr=name) if is_super(owner) or last_name(owner) in ("self", "cls"):
            methods = [(project.body_of(each.function), each) for each in project.methods if each.name == name]
            if is_super(owner):
                around = {callee.body.node, *ancestors(callee.body.source, callee.body.node)}
                position = next((index for index, (body, _) in enumerate(methods) if body and body.node in around), -1)
                methods = methods[position + 1 :]
            return (methods[0][0], 0 if methods[0][1].is_static else 1) if methods else (None, 0)
    found = static_owner(callee)
    if found and isinstance(found.node, ast.FunctionDef | ast.AsyncFunctionDef):
        is_class_method = any(last_name(each) == "classmethod" for each in found.node.decorator_list)
        return project.body(found.source, found.node), int(is_class_method)
    return None, 0


def _method_beside(callee: Value, name: str) -> tuple[Body | None, int]:
    """A method of the class around, where no object was recorded that could tell of overrides."""
    owner = class_around(callee)
    method = bindings_in(owner).get(name, [None])[-1] if owner else None
    if not isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef):
        return None, 0
    is_static = any(last_name(each) == "staticmethod" for each in method.decorator_list)
    return callee.body.project.body(callee.source, method), int(not is_static)


def arguments_of(function: Body, call: Value | None, bound: int) -> dict[str, Value]:
    """What each parameter gets from a call, or from its default. `*` and `**` may stand for any."""
    assert isinstance(function.node, AnyFunction)
    signature = function.node.args
    names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    defaults = [
        *zip(reversed(names), reversed(signature.defaults), strict=False),
        *zip((each.arg for each in signature.kwonlyargs), signature.kw_defaults, strict=True),
    ]
    arguments = {name: function.project.value_of(function.source, each) for name, each in defaults if each}
    if call is None or not isinstance(call.node, ast.Call):
        return arguments
    leading = list(takewhile(lambda each: not isinstance(each, ast.Starred), call.node.args))
    passed: dict[str | None, ast.expr] = dict(zip(names[bound:], leading, strict=False))
    passed |= {keyword.arg: keyword.value for keyword in call.node.keywords}
    is_open = None in passed or len(leading) < len(call.node.args)
    return ({} if is_open else arguments) | {name: call.at(each) for name, each in passed.items() if name}
