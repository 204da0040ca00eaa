"""The modules of the user's that a function may import when it is called, and what they hand out only then."""

import ast
import contextlib
import functools
import importlib.util
import sys
from types import FunctionType, ModuleType
from typing import Any

from stacklint.worker.probe.proof.function_facts import FunctionFacts, name_in
from stacklint.worker.runtime import frames
from stacklint.worker.source.functions import is_users


def may_name_users_module(name: object) -> bool:
    """Unless it is written out as far as the end of a package's name, and that is none of the user's."""
    start = name.values[0] if isinstance(name, ast.JoinedStr) and name.values else name
    if not (isinstance(start, ast.Constant) and isinstance(start.value, str)):
        return True
    package, dot, _ = start.value.partition(".")
    return not package or not (dot or start is name) or _is_users_package(package)


def modules_named(statement: ast.Import | ast.ImportFrom, function: FunctionType) -> list[str]:
    """For `from a import b`, both `a` and `a.b`."""
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    with contextlib.suppress(ImportError):
        relative = "." * statement.level + (statement.module or "")
        origin = importlib.util.resolve_name(relative, function.__globals__.get("__package__"))
        return [origin, *(f"{origin}.{alias.name}" for alias in statement.names)]
    return []


def users_module(name: str) -> ModuleType | None:
    """One that a function imports only when it is called. The guard is on, as it is for any import."""
    with contextlib.suppress(Exception):
        if _is_users_package(name.partition(".")[0]):
            return importlib.import_module(name)
    return None


def _is_users_package(name: str) -> bool:
    with contextlib.suppress(ImportError, ValueError):
        if top := importlib.util.find_spec(name):
            return frames.is_user_file(top.origin or next(iter(top.submodule_search_locations or ()), ""))
    return False


@functools.cache
def lazy_members(facts: FunctionFacts, function: FunctionType) -> list[tuple[str, Any]]:
    """What the function takes from a module that has a `__getattr__`."""
    taken = [(function.__globals__.get(str(name_in(each.value))), each.attr) for each in facts.attributes]
    for statement in facts.imports:
        names = modules_named(statement, function)
        if isinstance(statement, ast.ImportFrom):
            taken += [(sys.modules.get(origin), alias.name) for origin in names[:1] for alias in statement.names]
        else:
            for alias in statement.names:
                parts = alias.name.split(".")
                paths = (".".join(parts[: index + 1]) for index in range(len(parts)))
                bound = {alias.asname: alias.name} if alias.asname else dict(zip(parts, paths, strict=True))
                own = (each for each in facts.attributes if name_in(each.value) in bound)
                taken += [(sys.modules.get(bound[str(name_in(each.value))]), each.attr) for each in own]
    found = []
    for module, name in taken:
        if type(module) is ModuleType and "__getattr__" in vars(module) and is_users(module):
            with contextlib.suppress(Exception):
                found.append((name, getattr(module, name)))
    return found
