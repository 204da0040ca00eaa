"""The chat model or the HTTP client that an expression in a hook stands for."""

import ast
import re
from dataclasses import replace

from stacklint.kit.code.hooks import HookSyntax
from stacklint.kit.code.ingredients import ingredients
from stacklint.snapshot.options import Referent
from stacklint.syntax.candidates import stored_in
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

_MODEL = Referent(("langchain_core.BaseChatModel",))
MAKES_A_MODEL = re.compile(r"langchain\w*\..*\b(init_chat_model|(Azure)?Chat(?!Prompt|Message|Gen|Result)\w+)")
_WRAPS = ("bind", "bind_tools", "with_config", "with_retry", "with_fallbacks", "with_structured_output")


def referent_of(hook: HookSyntax, value: Value) -> Referent | None:
    """The model or client that a value is, whether it existed when the agent was built or the hook makes it."""
    return _referent(hook, value, set())


def _referent(hook: HookSyntax, value: Value, seen: set[object]) -> Referent | None:
    if hook.stands_for(value, "request.model"):
        return _MODEL
    if value.identity in seen:
        return None
    seen.add(value.identity)
    origins = value.origins(stop=lambda step: _live(hook, step) is not None)
    return next(filter(None, (_live(hook, origin) or _made(hook, origin, seen) for origin in origins)), None)


def _live(hook: HookSyntax, value: Value) -> Referent | None:
    match value.node:
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            return hook.layer.referents.get(f"self.{name}")
        case ast.Attribute(attr=name):
            return hook.layer.referents.get(name)
        case ast.Name(id=name, ctx=ast.Load()) as variable if name in hook.layer.referents:
            is_local = any(binding.body.node is value.body.node for binding in value.body.bindings_of(variable))
            return None if is_local else hook.layer.referents[name]
    return None


def _made(hook: HookSyntax, origin: Value, seen: set[object]) -> Referent | None:
    inner: list[Value] = []
    match origin.node, origin.parent:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)), _ if method in _WRAPS:
            model = _referent(hook, origin.at(owner), seen)
            is_reply = model is not None and model.replies_in_blocks and method != "with_structured_output"
            return model and replace(model, tags=(*model.tags, *_tags_in(origin)), replies_in_blocks=is_reply)
        case ast.Call(), _:
            name = next(iter(origin.library_names()), "")
            if MAKES_A_MODEL.fullmatch(name):
                return replace(_MODEL, tags=_tags_in(origin))
            return Referent((f"{name.partition('.')[0]}.{origin.called()}",)) if name else None
        case ast.BinOp(op=ast.BitOr(), left=left, right=right), _:
            steps = (_referent(hook, origin.at(step), seen) for step in (right, left))
            return next((replace(step, replies_in_blocks=False) for step in steps if step and step.is_model), None)
        case ast.Name(), ast.withitem(context_expr=made):
            inner = [origin.at(made)]
        case ast.Attribute(), _:
            inner = list(stored_in(origin))
    return next(filter(None, (_referent(hook, each, seen) for each in inner)), None)


def _tags_in(call: Value) -> tuple[str, ...]:
    """Each string and each library's constant among the arguments that can hold tags."""
    assert isinstance(call.node, ast.Call)
    given = [keyword.value for keyword in call.node.keywords if keyword.arg in ("tags", "config", None)]
    given += call.node.args if last_name(call.node) == "with_config" else []
    parts = [part for each in given for part in ingredients(call.at(each))]
    return tuple(tag for part in parts for tag in (*part.strings(), *filter(None, [part.library_name()])))
