"""The user's functions behind a tool, and the other tools that do the same under another name."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from stacklint.syntax.scopes import AnyFunction, last_name
from stacklint.syntax.uses import LOG_CALLS
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.function_facts import name_in
from stacklint.worker.probe.proof.run_code import RunCode
from stacklint.worker.probe.proof.tool_functions import bodies_of
from stacklint.worker.source.functions import closure_of, is_users, members_of, syntax_of, wrappers_of

_COMPARED = (str, int, float, bool, tuple, list, dict, set, frozenset)


def _own_functions(tool: Any) -> list[Any]:
    return [each for each in unwrapped_bodies(tool) if is_users(each)]


def unwrapped_bodies(tool: Any) -> list[Any]:
    """Its bodies, and what their decorators wrap."""
    functions = [each for body in bodies_of(tool) for each in wrappers_of(getattr(body, "__func__", body))]
    for function in (each for each in functions if type(each) is FunctionType and is_users(each)):
        held = closure_of(function)
        wrapped = (held[name] for name in _given_all_arguments(syntax_of(function.__code__)) if name in held)
        functions += [each for outer in wrapped for each in wrappers_of(outer) if not holds(functions, each)]
    return functions


def _given_all_arguments(wrapper: AnyFunction | None) -> Iterator[str]:
    """The functions that it calls with its own parameters and nothing else, as a decorator without `wraps` does."""
    nodes = list(ast.walk(wrapper)) if wrapper else []
    parameters = {each.arg for each in nodes if isinstance(each, ast.arg)}
    for call in (each for each in nodes if isinstance(each, ast.Call) and isinstance(each.func, ast.Name)):
        given = {name_in(getattr(each, "value", each)) for each in (*call.args, *call.keywords)}
        yield from [last_name(call)] if parameters and given == parameters else []


def other_names_of(tool: Any, run: RunCode) -> Iterator[str]:
    """Of the tools that are made from the very same function of the user's, or differ only in what they are called."""
    by_function = _tools_by_function(run)
    alike = (each for function in _own_functions(tool) for each in by_function.get(id(function), ()))
    return (each.name for each in alike if each.name != tool.name and _has_same_owner(tool, each))


@functools.cache
def _tools_by_function(run: RunCode) -> dict[int, list[Any]]:
    tools = defaultdict(list)
    for tool in run.project_tools:
        for function in _own_functions(tool):
            tools[id(function)].append(tool)
    return tools


def _has_same_owner(tool: Any, other: Any) -> bool:
    """The methods of two objects may do different things."""
    owners = [next((getattr(body, "__self__", None) for body in bodies_of(each)), None) for each in (tool, other)]
    if owners[0] is not tool or owners[1] is not other:
        return owners[0] is owners[1] or any(each is None for each in owners)
    first, second = _members_read_by(tool), _members_read_by(other)
    return first.keys() == second.keys() and all(_is_equal(first[name], second[name]) for name in first)


def _members_read_by(tool: Any) -> dict[str, Any]:
    """Those of its own that the methods of the user's class name, other than in a line for a log."""
    members = {name: each for base in type(tool).__mro__[::-1] if is_users(base) for name, each in vars(base).items()}
    methods = (getattr(each, "fget", each) for each in members.values())
    functions = (each for method in methods for each in wrappers_of(method) if type(each) is FunctionType)
    nodes = [
        node
        for each in filter(is_users, functions)
        if (syntax := syntax_of(each.__code__))
        for node in ast.walk(syntax)
    ]
    calls = (node for node in nodes if isinstance(node, ast.Call) and last_name(node) in LOG_CALLS)
    logged = {node for call in calls for node in ast.walk(call)}
    read = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and name_in(node.value) == "self" and node not in logged
    }
    return {name: each for name, each in (members | members_of(tool)).items() if name in read}


def _is_equal(first: Any, second: Any) -> bool:
    return first is second or (type(first) is type(second) and type(first) in _COMPARED and first == second)
