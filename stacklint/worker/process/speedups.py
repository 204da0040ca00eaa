"""Sparing the libraries work whose answer is known. Each speedup gives what the long way would.

To rule them out as the cause of a fault, set `STACKLINT_SPEEDUPS=off`.
"""

import copy
import dis
import functools
import importlib.metadata
import os
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from stacklint.worker import spy
from stacklint.worker.runtime.patching import intercept, intercept_in, when_imported
from stacklint.worker.runtime.state import current

_TAPS = "stacklint.worker.describe.taps"
_SYSTEM_ROOTS = os.environ.get("SSL_CERT_FILE")

_disassembled: dict[int, tuple[CodeType, list[dis.Instruction]]] = {}
_scans: dict[tuple[str, ...], Any] = {}
"""All the entry points, by the `sys.path` that they were found on."""
_schemas: dict[object, tuple[Any, object]] = {}
"""By what it is made from: a schema's class, and a copy of its JSON as it first was."""
_schemas_of_tools: dict[object, tuple[Any, Any]] = {}


def install() -> None:
    if os.environ.get("STACKLINT_SPEEDUPS") == "off":
        return
    intercept(dis, "get_instructions", _instructions)
    intercept(importlib.metadata, "entry_points", _entry_points)
    intercept_in("langchain.agents.factory", "traceable", _traceable, optional=True)
    intercept_in("ssl", "SSLContext.load_verify_locations", _load_roots, optional=True)
    when_imported("langchain_core.tools.base", _share_schemas)


def scan_entry_points() -> None:
    """deepagents looks for its plugins twice in each job, and reads a file of every installed package to do so."""
    if not _scans:
        _scans[tuple(sys.path)] = importlib.metadata.entry_points()


@functools.cache
def make_stock_schemas() -> None:
    """The schemas of the file tools, which nearly every job asks for."""
    probing = spy.probing.set(True)
    try:
        for tool in sys.modules["deepagents"].FilesystemMiddleware().tools:
            tool.tool_call_schema  # noqa: B018
    finally:
        spy.probing.reset(probing)


def _entry_points(original: Callable[..., Any], /, **selection: Any) -> Any:
    # The cache must see those files being read.
    if str(selection.get("group")).startswith("deepagents.") and not current.job.is_cached:
        for path, found in _scans.items():
            added = [entry for entry in sys.path if entry not in path]
            if set(path) <= set(sys.path) and not any(importlib.metadata.distributions(path=added)):
                return found.select(**selection)
    return original(**selection)


def _load_roots(original: Callable[..., None], context: Any, /, cafile: Any = None, *args: Any, **kwargs: Any) -> None:
    """Each HTTP client reads the usual certificates anew, though it will make no connection."""
    is_usual = str(cafile).endswith(f"certifi{os.sep}cacert.pem") or (cafile and cafile == _SYSTEM_ROOTS)
    if not (is_usual and current.has_job and "network" not in current.job.allow) or any((*args, *kwargs.values())):
        original(context, cafile, *args, **kwargs)


def _instructions(original: Callable[..., Iterator[dis.Instruction]], /, *args: Any, **kwargs: Any) -> Any:
    """LangGraph disassembles each node of each graph that it compiles."""
    if kwargs or len(args) != 1 or not isinstance(code := args[0], CodeType):
        return original(*args, **kwargs)
    if id(code) not in _disassembled:
        _disassembled[id(code)] = code, list(original(code))
    return iter(_disassembled[id(code)][1])


def _traceable(original: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Up to four hooks of each layer are decorated, and few are ever called. Our taps need no tracing at all."""

    def when_called(hook: Any) -> Any:
        if getattr(hook, "__module__", None) == _TAPS:
            return hook
        traced = functools.cache(lambda: original(**options)(hook))
        return lambda request, handler: traced()(request, handler)

    is_wrapper = not args and str(options.get("name")).endswith(("wrap_model_call", "wrap_tool_call"))
    return when_called if is_wrapper else original(*args, **options)


def _share_schemas(module: Any) -> None:
    """Each agent has file tools of its own, and Pydantic would make the same schemas for each."""
    written = vars(module.BaseTool).get("tool_call_schema")
    if isinstance(written, property) and written.fget:
        module.BaseTool.tool_call_schema = written.getter(functools.partial(_schema, written.fget))


def _schema(original: Callable[[Any], Any], tool: Any) -> Any:
    arguments = tool.args_schema
    is_stock = type(tool).__module__.startswith("langchain_core.") and isinstance(arguments, type)
    if not (is_stock and arguments.__module__.startswith("deepagents.")):
        return original(tool)
    # The user may have edited the fields, or a schema's JSON. Neither may reach another agent.
    recipe = type(tool), tool.name, tool.description, arguments
    if not spy.probing.get():
        _schemas_of_tools[id(tool), recipe] = tool, original(tool)
    elif (id(tool), recipe) not in _schemas_of_tools:
        made_from = recipe, repr(arguments.model_fields)
        schema, pristine = _schemas.get(made_from, (None, None))
        if schema is None or schema.model_json_schema() != pristine:
            schema = original(tool)
            _schemas[made_from] = schema, copy.deepcopy(schema.model_json_schema())
        _schemas_of_tools[id(tool), recipe] = tool, schema
    return _schemas_of_tools[id(tool), recipe][1]
