"""All that an agent was built with: its own arguments, and those of its model, layers, tools, gates and backends."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any
from urllib.parse import urlsplit

from stacklint.snapshot.assumption import MARKER
from stacklint.snapshot.particulars import ASKS, CLASS, CODE, OPAQUE, SCOPED_BY, LayerDetail, Particulars
from stacklint.worker.describe.backends.backend import file_backend, kind_of
from stacklint.worker.describe.stack.hooks import called_and_decorator, hook_names, user_hooks
from stacklint.worker.describe.stack.wrapped import bare, peeled
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a, is_configurable_model
from stacklint.worker.lock_details import version_2
from stacklint.worker.lock_details.code import HookCode
from stacklint.worker.lock_details.structures import Walker
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.source.functions import is_users, members_of
from stacklint.worker.spy.creations import creation_of
from stacklint.worker.spy.nesting import functions_of
from stacklint.worker.spy.tree import LiveAgent, as_list, builder_of

_ENDPOINTS = ("azure_endpoint", "anthropic_api_url", "endpoint_url", "base_url", "api_base", "openai_api_base")
# The lock holds the following in other forms.
_OF_AGENT = (
    "model", "tools", "system_prompt", "middleware", "subagents", "permissions", "backend", "interrupt_on", "name",
    "description", "runnable", "response_format", "checkpointer", "store",
)  # fmt: skip
_OF_TOOL = ("name", "description", "args_schema", "func", "coroutine", "parameters", "input_schema", "function")
_OF_A_SERVER = ("_meta", "mcp")  # A recorded list of tools lacks these.
_OF_BACKEND = ("root_dir", "virtual_mode", "default", "routes")
_OF_LAYER = {
    "HumanInTheLoopMiddleware": ("interrupt_on",),
    "SubAgentMiddleware": ("subagents",),
    "FilesystemMiddleware": ("backend",),
}
_HOLDS_BACK = re.compile(
    r"(^|[._])(limits?|max|maximum|quota|budget|allow(ed|list)?|(white|black|block|deny)list|blocked|denied|forbidden"
    r"|read_?only|dry_run|threshold|cap|ceiling|authori[sz]ed)($|[._])",
    re.IGNORECASE,
)
_SCOPE = re.compile(r"user|identity|tenant|thread|org|customer|account|session|owner|workspace", re.IGNORECASE)


def particulars_of(agent: LiveAgent, own_layers: set[str], graphs: Sequence[Any], *, is_forced: bool) -> Particulars:
    """`own_layers` names those that are not the library's defaults. `graphs` has each copy of those that run it."""
    structures = {"agent": _own_settings(agent, graphs)}
    if agent.graph is None:
        return Particulars(structures=structures)
    structures |= {
        **dict(_tools(agent, own_layers)),
        **dict(_gates(agent)),
        **dict(_backends(file_backend(agent), "/")),
    }
    model, layers = bare(agent.model), {str(layer.name): layer for layer in agent.middleware}
    return Particulars(
        _endpoint(model),
        _model_settings(agent, model),
        {name: _detail(layer, agent, name in own_layers) for name, layer in layers.items()},
        is_forced,
        {subject: structure for subject, structure in structures.items() if structure},
        Particulars(
            model_settings=version_2.model_settings(model),
            layers={name: version_2.layer_detail(layer, agent, name in own_layers) for name, layer in layers.items()},
        ),
    )


def _endpoint(model: Any) -> str:
    known = getattr(model, "__dict__", {})
    urls = [getattr(known.get("root_client"), "base_url", None), *(known.get(name) for name in _ENDPOINTS)]
    host = urlsplit(str(next(filter(None, urls), ""))).netloc.rpartition("@")[2]
    return "" if host.endswith(".invalid") or MARKER in host else host


def _model_settings(agent: LiveAgent, model: Any) -> dict[str, Any]:
    walker, given = Walker(), agent.build.model if agent.build else None
    settings = walker.model(model) if is_a(model, "BaseChatModel") else {}
    settings = {"base_url" if name in _ENDPOINTS else name: value for name, value in settings.items()}
    for wrapper in list(peeled(agent.model))[:-1]:
        settings[type(wrapper).__name__] = walker.fields(wrapper, ("bound", "runnable", "default"))
    if is_configurable_model(given):
        settings["configurable_fields"] = walker.plain(names.CONFIGURABLE_FIELDS.of(given))
    return settings


def _detail(layer: Any, agent: LiveAgent, is_own: bool) -> LayerDetail:
    hooks = [function for owner, _, function in user_hooks(agent) if owner is layer]
    # A decorator may have been given a partial, a bound method or an object, which hold values of their own.
    given = [
        called for called, decorator in (called_and_decorator(layer, each) for each in hook_names(layer)) if decorator
    ]
    without = [name for kind, own in _OF_LAYER.items() if is_a(layer, kind) for name in own]
    if (backend := members_of(layer).get(names.MEMORY_BACKEND.name)) and backend is file_backend(agent):
        without.append("backend")
    walker, functions = Walker(), [each for each in given if type(each) is FunctionType]
    detail = walker.detail(layer, *functions, *hooks, without=without, is_given=is_own)
    others = walker.members({"hook": next((each for each in given if type(each) is not FunctionType), None)})
    return replace(detail, stops_calls=bool(hooks) and detail.stops_calls, reads=detail.reads | others)


def _own_settings(agent: LiveAgent, graphs: Sequence[Any]) -> dict[str, Any]:
    walker = Walker()
    given = {str(name): value for name, value in {**(agent.spec or {}), **agent.declared}.items()}
    settings = walker.members({name: given[name] for name in sorted(given) if name not in _OF_AGENT and given[name]})
    if creation_of(strategy := given.get("response_format")):
        settings["response_format"] = {CLASS: type(strategy).__name__} | walker.built(strategy, ("schema",))
    if agent.kind == "opaque":
        nodes = [part for part in agent.parts if type(part) is FunctionType and is_users(part)]
        tools = {f"tool {part.name}": True for part in agent.parts if is_a(part, "BaseTool")}
        settings["runnable"] = walker.code(*nodes) | tools | {"<rest>": f"{OPAQUE}{type(given['runnable']).__name__}>"}
    copies = [graph for graph in graphs if agent.graph is not None and builder_of(graph) is agent.graph.builder]
    if agent.kind != "declarative" and copies:
        for name in ("checkpointer", "store"):
            held = [getattr(graph, name) for graph in (copies if agent.parent else graphs)]
            if (first := next((each for each in held if each is not None), None)) is not None:
                settings[name] = first if type(first) is bool else type(first).__name__
        # What the target passes when it runs the graph is no part of the agent.
        config = copies[-1].config or {}
        settings |= walker.members({name: config.get(name) for name in ("recursion_limit", "max_concurrency")})
        settings |= walker.members({"configurable": config.get("configurable") or None})
    return settings


def _tools(agent: LiveAgent, own_layers: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    assert agent.build
    tools = as_list(agent.build.arguments.get("tools"))
    tools += [tool for each in agent.middleware if each.name in own_layers for tool in getattr(each, "tools", ())]
    walker, seen = Walker(), Counter[str]()
    for tool in tools:
        name = tool_name(tool)
        if isinstance(tool, Mapping):
            name += f" {tool['server_label']}" if "server_label" in tool else ""
            structure = walker.members({str(key): value for key, value in tool.items() if key not in _OF_TOOL})
        elif is_a(tool, "BaseTool"):
            structure = walker.fields(tool, (*_OF_TOOL, "metadata"))
            metadata = {key: value for key, value in (tool.metadata or {}).items() if key not in _OF_A_SERVER}
            structure |= walker.members({"metadata": metadata or None})
        else:
            structure = {}
        structure |= {} if isinstance(tool, Mapping) else _limits_in(tool, walker)
        seen[name] += 1
        yield f"tool {name}{f' #{seen[name]}' if seen[name] > 1 else ''}", structure


def _limits_in(tool: Any, walker: Walker) -> dict[str, Any]:
    """A tool's code is not compared, since most edits to it are none to the agent. What holds a call back there is."""
    code = HookCode(*functions_of(tool), type(tool) if is_a(tool, "BaseTool") else tool)
    limits = walker.members({name: value for name, value in code.values.items() if _HOLDS_BACK.search(name)})
    return limits | ({ASKS: True, "body": {CODE: code.digest}} if "interrupt" in code.words else {})


def _gates(agent: LiveAgent) -> Iterator[tuple[str, dict[str, Any]]]:
    for layer in agent.layers_of("HumanInTheLoopMiddleware"):
        for tool, gate in layer.interrupt_on.items():
            yield f"gate {tool}", Walker().members({key: gate[key] for key in gate if key != "allowed_decisions"})


def _backends(backend: Any, route: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if backend is None:
        return
    if not is_a(backend, "BackendProtocol"):
        yield f"backend {route}", Walker().members({"factory": backend})
        return
    structure = Walker().built(backend, _OF_BACKEND if kind_of(backend) in ("disk", "shell", "composite") else ())
    if kind_of(backend) == "composite":
        yield f"routes {route}", structure
        for prefix, inner in {"/": backend.default, **backend.routes}.items():
            yield from _backends(inner, route.rstrip("/") + prefix)
        return
    if (creation := creation_of(backend)) and (scopes := _scopes(creation.arguments.get("namespace"))):
        structure[SCOPED_BY] = scopes
    yield f"backend {route}", structure


def _scopes(namespace: Any) -> list[str]:
    """The attributes and keys by which a store's namespace tells users or threads apart."""
    found = set()
    for node in (node for piece in HookCode(namespace).pieces for node in ast.walk(piece)):
        match node:
            case (
                ast.Attribute(attr=str(name))
                | ast.Subscript(slice=ast.Constant(value=str(name)))
                | ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_])
                | ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(name)), *_])
            ) if _SCOPE.search(name):
                found.add(name)
    return sorted(found)
