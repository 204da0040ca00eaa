"""The functions that run when a tool is called."""

from typing import Any

from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES
from stacklint.worker.probe.rehearsal.tools import ENTRIES
from stacklint.worker.source.functions import is_users, package_of


def bodies_of(tool: Any) -> list[Any]:
    """The sync and the async one, without the patches of the rehearsal."""
    functions = [vars(tool).get(name) for name in ("func", "coroutine")]
    if any(functions):
        return [_unpatched(each) for each in functions if each]
    methods = (_unpatched(body.of(type(tool))) for body in names.TOOL_BODIES if body.is_in(type(tool)))
    return [each.__get__(tool) for each in methods if package_of(each) not in CORE_PACKAGES and is_a(tool, "BaseTool")]


def entries_of(tool: Any) -> list[Any]:
    """Its bodies, and the methods in front of them that the user's class overrides."""
    wanted = {*ENTRIES, *ENTRIES.values(), *(each.name for each in names.TOOL_BODIES)}
    members = {name: each for base in type(tool).__mro__[::-1] for name, each in vars(base).items() if name in wanted}
    methods = [each.__get__(tool) for each in map(_unpatched, members.values()) if is_users(each)]
    bodies = bodies_of(tool)
    return [*bodies, *(each for each in methods if each not in bodies)]


def _unpatched(function: Any) -> Any:
    while package_of(function) == "stacklint" and hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function
