"""Whether plays may share a process: none can leave anything behind for the next, nor keep that waiting."""

import ast
import enum
import logging
import re
import types
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.root_code import RootCode, is_stock
from stacklint.worker.source.functions import is_users_class

_WAITING = ("sleep", "wait", "acquire", "join", "result")
_UNCHANGED_BY_READING = frozenset((
    str, bytes, int, float, bool, types.NoneType, tuple, frozenset, list, set, dict, types.MappingProxyType, re.Pattern,
    types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.ModuleType, types.GetSetDescriptorType,
    property, staticmethod, classmethod, logging.Logger, logging.Filterer, *enum.Enum.__mro__, *AgentMiddleware.__mro__,
))  # fmt: skip
"""Unlike an iterator, a queue, a cache or a `defaultdict`."""


def is_stateless(run: RootCode) -> bool:
    is_known = all(agent.graph is not None for agent in run.agents)
    return is_known and not run.callbacks and all(_is_stateless_layer(layer, run) for layer in run.layers)


def _is_stateless_layer(layer: Any, run: RootCode) -> bool:
    if not (code := run.code_of(layer)).functions:
        return is_stock(layer)
    if code.other_packages or code.agent_packages or not code.words.isdisjoint(_WAITING):
        return False
    changes, may_wait = Changes(code), any(isinstance(node, ast.While) for node in code.nodes)
    may_change = changes.touched or changes.edited or changes.may_rebind("", layer) or changes.writes_files
    return not (may_wait or may_change) and all(each is layer or _is_plain(each) for each in code.objects.values())


def _is_plain(value: Any) -> bool:
    kind: type = type(value)
    is_not_entered = issubclass(kind, type) or is_a(value, "BaseTool")
    return is_not_entered or all(base in _UNCHANGED_BY_READING or is_users_class(base) for base in kind.__mro__)
