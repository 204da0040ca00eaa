"""The user's code that a library may call during any run, though no tool or hook names it."""

import ast
import functools
import gc
import logging
from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import last_name
from stacklint.worker.source.code import imported_sources, namespace_of
from stacklint.worker.source.functions import is_users, subclasses_of

_REGISTERING = ("with_listeners", "with_alisteners", "receiver", "connect", "connect_via", "listens_for")
"""Of LangChain's runnables, and of the signals and events of Django, Blinker and SQLAlchemy."""


@functools.cache
def users_callbacks() -> list[Any]:
    return [*_handlers(), *{id(each): each for each in _listeners()}.values()]


def _handlers() -> list[Any]:
    """A class stands for its objects if it has none yet."""
    kinds = dict.fromkeys(filter(is_users, (*subclasses_of(BaseCallbackHandler), *subclasses_of(logging.Handler))))
    if not kinds:
        return []
    gc.unfreeze()  # The collector does not search what is frozen, as all is that the target has made.
    objects = [each for each in gc.get_referrers(*kinds) if type(each) in kinds]
    gc.freeze()
    return [*objects, *(kind for kind in kinds if kind not in map(type, objects))]


def _listeners() -> Iterator[Any]:
    sources = {each.path: each for word in ("listen", "receiver", ".connect") for each in imported_sources(word)}
    for source in sources.values():
        values = map(namespace_of(source).get, (name for node in source.nodes for name in _registered_at(node)))
        yield from (each for each in values if callable(each) and is_users(each))


def _registered_at(node: ast.AST) -> list[str]:
    if isinstance(node, FunctionNode):
        return [node.name for each in node.decorator_list if last_name(each) in _REGISTERING]
    if isinstance(node, ast.Call) and last_name(node) in _REGISTERING:
        given = [*node.args[:1], *(each.value for each in node.keywords)]
        functions = [getattr(each.body, "func", each) if isinstance(each, ast.Lambda) else each for each in given]
        return [each.id for each in functions if isinstance(each, ast.Name)]
    return []
