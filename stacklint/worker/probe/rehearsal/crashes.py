"""What an exception in a hook says, by itself, about whose fault it is."""

import ast
import contextlib
import dis
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from stacklint.worker.probe.rehearsal.made_up import GARBLED
from stacklint.worker.runtime import blame, frames
from stacklint.worker.source.code import expression_at, statement_at
from stacklint.worker.source.flow import feeding, keys_stored_in
from stacklint.worker.source.functions import syntax_of

_LIBRARIES = ("langchain", "langgraph", "deepagents")
_CONTAINERS = (str, list, dict, tuple, set, frozenset)
_BLOCK_TYPES = ("text", "tool_use", "function_call", "thinking", "reasoning")
_PROVIDER_KEYS = ("token_usage", "usage", "finish_reason", "stop_reason")
_HARMLESS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Dict, ast.UnaryOp, ast.USub, ast.Load)


@dataclass(frozen=True)
class CrashCause:
    misuse: str = ""
    """How the hook mistakes something that is the same in a real run. Empty if that is not evident."""
    lacks_value: bool = False
    """A key or an object was not there, which an earlier call might have supplied."""
    refuses_answer: bool = False
    """A parser raised on the garbled answer to a pause."""


def is_deliberate(error: BaseException) -> bool:
    last = list(frames.entries(error))[-1]
    operation = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return frames.is_user_frame(last.tb_frame) and operation == "RAISE_VARARGS"


def read_crash(error: BaseException, replies: Sequence[Any], given: Sequence[Any]) -> CrashCause:
    """`replies` are the model's so far, and `given` is what stands in for the caller's context and state."""
    last = list(frames.entries(error))[-1]
    if isinstance(error, ValueError) and GARBLED in f"{error} {getattr(error, 'doc', '')}":
        return CrashCause(refuses_answer=True)
    if "NoneType" in str(error) or re.search(r"\bNone\b", str(error)):
        return CrashCause(lacks_value=True)
    if isinstance(error, LookupError):
        misuse = _wrong_lookup(_operand(last), next(iter(error.args), None), replies)
        return CrashCause(misuse, lacks_value=isinstance(error, KeyError) and not misuse)
    if any(subject is each for subject in (getattr(error, "obj", error), _operand(last)) for each in _within(given)):
        return CrashCause()
    if isinstance(error, AttributeError):
        # Whether a tool returns a `Command` is only read from its source.
        is_library = type(error.obj).__module__.startswith(_LIBRARIES) and error.name not in ("update", "goto")
        is_real = is_library or (type(error.obj) in _CONTAINERS and not _draws_on_outside(error))
        return CrashCause(f"it is given a `{type(error.obj).__name__}` here" if is_real else "")
    package = frames.module_of(last.tb_frame).partition(".")[0]
    is_near = (
        frames.is_user_frame(last.tb_frame) or package in sys.stdlib_module_names or package.startswith(_LIBRARIES)
    )
    if (
        isinstance(error, TypeError)
        and is_near
        and _names_only_known_types(str(error))
        and not _draws_on_outside(error)
    ):
        return CrashCause("a value is not of the type that this line takes")
    return CrashCause()


def _draws_on_outside(error: BaseException) -> bool:
    """Whether the failing statement uses something that a caller, a tool or a person supplies in a real run."""
    for entry in frames.entries(error):
        code = entry.tb_frame.f_code
        if not frames.is_user_frame(entry.tb_frame) or (function := syntax_of(code)) is None:
            continue
        site = frames.site_at(code, entry.tb_lasti)
        failing = expression_at(site) or statement_at(site) or function
        own_keys = {"messages", *keys_stored_in(ast.walk(function))}
        for node in (node for root in feeding(function, [failing]) for node in ast.walk(root)):
            if getattr(node, "attr", getattr(node, "id", "")) in blame.FROM_OUTSIDE or _state_key(node) not in (
                None,
                *own_keys,
            ):
                return True
    return False


def _state_key(node: ast.AST) -> object:
    match node:
        case ast.Subscript(value=owner, slice=key) | ast.Call(func=ast.Attribute(owner, "get"), args=[key, *_]):
            return getattr(key, "value", key) if ast.unparse(owner).endswith("state") else None
    return None


def _wrong_lookup(operand: Any, key: object, replies: Sequence[Any]) -> str:
    if any(operand is reply.tool_calls for reply in replies):
        return "the reply has fewer calls than this line takes for granted"
    if not isinstance(operand, dict):
        return ""
    if key in _PROVIDER_KEYS and any(operand is reply.response_metadata for reply in replies):
        return "this provider's replies have no such key"
    calls = [call for reply in replies for call in reply.tool_calls]
    if operand in calls:
        return "a tool call has no such key"
    if call := next(
        (call for call in reversed(calls) if operand is call["args"] or (operand and operand == call["args"])), None
    ):
        return f"the call of `{call['name']}` has no such argument"
    blocks = (block for reply in replies if isinstance(reply.content, list) for block in reply.content)
    return (
        f"the reply holds a `{operand['type']}` block"
        if operand.get("type") in _BLOCK_TYPES and operand in blocks
        else ""
    )


def _operand(entry: TracebackType) -> Any:
    """What was indexed, if finding that out runs no function of the user's."""
    frame = entry.tb_frame
    node = expression_at(frames.site_at(frame.f_code, entry.tb_lasti)) if frames.is_user_frame(frame) else None
    if isinstance(node, ast.Subscript) and all(map(_is_harmless, ast.walk(node.value))):
        with contextlib.suppress(Exception):
            return eval(compile(ast.Expression(node.value), "<operand>", "eval"), frame.f_globals, dict(frame.f_locals))
    return entry


def _is_harmless(node: ast.AST) -> bool:
    return isinstance(node, _HARMLESS) or (isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get")


def _within(values: Any, depth: int = 3) -> Iterator[Any]:
    for value in values:
        yield value
        inner = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
        if depth:
            yield from _within(value if isinstance(value, list | tuple) else list(inner.values()), depth - 1)


def _names_only_known_types(message: str) -> bool:
    """An object of the user's own may be a placeholder that the application replaces when it starts."""
    own = (
        name
        for module in list(sys.modules.values())
        if frames.is_user_file(getattr(module, "__dict__", {}).get("__file__") or "")
        for name, value in vars(module).items()
        if isinstance(value, type) and frames.definition_of(value)
    )
    quoted = set(re.findall(r"'(\w+)'", message))
    return quoted.isdisjoint({"object", "ellipsis", *own}) and "Mock" not in message and "Namespace" not in message
