"""The objects that start-up code, or the caller of a run, may supply. They are found by the names of their methods."""

import builtins
import functools
from collections.abc import Iterable, Mapping
from io import TextIOWrapper
from pathlib import Path
from types import FunctionType, GetSetDescriptorType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

from stacklint.syntax.scopes import AnyFunction, last_name
from stacklint.worker.probe.proof.function_facts import FunctionFacts, facts_of
from stacklint.worker.probe.proof.members import members_of_class
from stacklint.worker.source.code import users_namespaces
from stacklint.worker.source.functions import is_users, is_users_class

_GIVEN_TO_A_RUN = ("configurable", "context", "state")
_READING_METHODS = frozenset((*dir(str), *dir(tuple), *dir(MappingProxyType)))
_OF_RUNNABLES = ("invoke", "ainvoke", "stream", "astream", "astream_events", "batch", "abatch", "run", "arun", "bind")
_COMMON_METHODS = frozenset(_OF_RUNNABLES).union(*map(dir, (str, list, dict, set, Path, TextIOWrapper)))
"""Most objects that have one of these are a library's."""


class LaterObjects:
    def __init__(self) -> None:
        self._undefined: set[str] = set()
        self._taken: set[str] = set()
        """The attributes that are read of an object whose class is not known."""
        self._given_out: set[tuple[str, bool]] = set()

    def note(self, facts: FunctionFacts, found: Mapping[str, Any], wanted: frozenset[str]) -> None:
        """Of the globals that a function has `wanted`, those are `found` that have a value by now."""
        self._undefined |= wanted.difference(found, vars(builtins))
        known = {"self", "cls", *(name for name, each in found.items() if _is_settled(each))}
        self._taken.update(name for owner, name in facts.members_taken if owner not in known)

    def new_methods(
        self, functions: Mapping[AnyFunction, FunctionType], unset: Iterable[str]
    ) -> list[tuple[str, bool]]:
        """Each with whether its object is traced to something that a run is given, or that has no value yet."""
        unset = {*unset, *self._undefined}
        holders = {*_GIVEN_TO_A_RUN, *unset}
        holders |= {each.__name__ for syntax, each in functions.items() if facts_of(syntax).words & holders}
        traced: set[str] = set()
        for facts in (each for each in map(facts_of, functions) if each.words & holders):
            traced.update(*(facts.methods_asked.get(each, ()) for each in facts.words & holders))
            traced.update(["__call__"] if unset.intersection(map(last_name, facts.calls)) else [])
        methods = {(name, True) for name in traced - _READING_METHODS}
        methods |= {(name, False) for name in self._taken - _COMMON_METHODS}
        new, self._given_out = methods - self._given_out, methods | self._given_out
        return sorted(new)


def _is_settled(variable: Any) -> bool:
    """Start-up code replaces a placeholder, and not a module, a class or an object of a library."""
    return variable is not None and (issubclass(type(variable), ModuleType | type) or not is_users(variable))


@functools.cache
def users_classes_with(method: str) -> list[type]:
    """Of the imported modules. Those that inherit it count, since they may override what it calls."""
    return [kind for kind, methods in _users_classes().items() if method in methods]


@functools.cache
def _users_classes() -> dict[type, set[str]]:
    values = (each for space in users_namespaces() for each in list(space.values()))
    classes = (each for each in values if issubclass(type(each), type) and is_users_class(each))
    return {kind: {name for name, each in members_of_class(kind) if _is_method(each)} for kind in classes}


def _is_method(member: Any) -> bool:
    """However it is decorated."""
    return hasattr(type(member), "__get__") and type(member) not in (MemberDescriptorType, GetSetDescriptorType)


def users_functions_called(name: str) -> list[FunctionType]:
    """At the top level of an imported module, which may stand in for an object."""
    values = () if name in _COMMON_METHODS else (space.get(name) for space in users_namespaces())
    return [each for each in values if type(each) is FunctionType and is_users(each)]
