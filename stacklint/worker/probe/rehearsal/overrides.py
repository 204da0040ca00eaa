"""What a subclass of a stock class leaves out, read from the two classes. A rehearsal does not run these methods."""

import ast
import dataclasses
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

from stacklint.snapshot import HOOKS, Place
from stacklint.snapshot.hooks import HOOK_NAMES
from stacklint.snapshot.rehearsal import Fault
from stacklint.wording import listed
from stacklint.worker.describe.backends.backend import file_backend
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.rehearsal.controls import has_own_hook, stock_base
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.code import site_of
from stacklint.worker.source.flow import feeding, names_in
from stacklint.worker.source.functions import codes_in, syntax_of
from stacklint.worker.spy.tree import LiveAgent

_OWN_NOTICE = re.compile(r"more|truncat|remain|continu|offset", re.IGNORECASE)
_FILE_TOOLS = ("ls", "read", "write", "edit", "delete", "glob", "grep", "execute")
"""The methods of a backend that the model's tools call."""
_DOWNLOADERS = {"MemoryMiddleware": names.MEMORY_BACKEND, "SkillsMiddleware": names.SKILLS_BACKEND}


def override_faults(agent: LiveAgent) -> Iterator[Fault]:
    for layer in filter(stock_base, agent.middleware):
        yield from _lone_twins(layer, agent)
        yield from _keys_dropped(layer, agent)
    if agent.model is not None:
        yield from _lone_twins(agent.model, agent, (names.GENERATE.name, names.AGENERATE.name))
        yield from _unstreamed(agent.model, agent)
    for backend in _backends(file_backend(agent)):
        yield from _lone_twins(backend, agent, (*_FILE_TOOLS, *(f"a{name}" for name in _FILE_TOOLS)))
        yield from _window_untold(backend, agent)
    for layer, held in ((layer, held) for kind, held in _DOWNLOADERS.items() for layer in agent.layers_of(kind)):
        yield from _cannot_download(held.of(layer), layer, agent)


def _backends(backend: Any) -> Iterator[Any]:
    if is_a(backend, "CompositeBackend"):
        yield from (each for inner in (backend.default, *backend.routes.values()) for each in _backends(inner))
    if backend is not None:
        yield backend


def _lone_twins(subject: Any, agent: LiveAgent, among: tuple[str, ...] = ()) -> Iterator[Fault]:
    """A method that is overridden for one of sync and async, where the base does the other's work by itself."""
    kind = type(subject)
    own = {name for base in kind.__mro__ if definition_of(base) for name in vars(base)}
    for name in sorted(own.intersection(among) if among else own):
        method, stock = inspect.getattr_static(kind, name), _stock_member(kind, name)
        place = definition_of(inspect.unwrap(method)) if inspect.isfunction(method) else None
        if place is None or not inspect.isfunction(stock):
            continue
        is_async = inspect.iscoroutinefunction(stock)
        twin = re.sub(r"^(_?)a", r"\1", name) if is_async else re.sub(r"^(_?)", r"\1a", name)
        other = _stock_member(kind, twin)
        if twin in own or not inspect.isfunction(other) or inspect.iscoroutinefunction(other) == is_async:
            continue
        # A hook that the base lacks has rules of its own, or is run for both.
        is_new_hook = name in HOOK_NAMES and not has_own_hook(stock_base(subject), twin)
        # A hook of the user's for the other way need not call the base's helper at all.
        has_own_way = name not in HOOK_NAMES and not own.isdisjoint(
            HOOKS if is_async else {f"a{each}" for each in HOOKS}
        )
        used = {each for code in codes_in(inspect.unwrap(method).__code__) for each in code.co_names}
        is_wrapper = twin in used  # It only runs its twin in another way.
        if not (is_new_hook or has_own_way or is_wrapper) and not _leads_to(kind, twin, name, set()):
            mode = "sync" if is_async else "async"
            detail = f"`{kind.__name__}` overrides `{name}`, but {mode} runs use the `{twin}` of its base class"
            place = place.labelled(f"{mode} runs never call this")
            yield Fault("twins", agent.route, detail, place, kind.__name__, subject=mode, cause=twin)


def _unstreamed(model: Any, agent: LiveAgent) -> Iterator[Fault]:
    """A model's override for whole replies, where its base streams by other means."""
    kind, streams = type(model), (names.STREAM.name, names.ASTREAM.name)
    own = {name: member for base in kind.__mro__[::-1] if definition_of(base) for name, member in vars(base).items()}
    if getattr(model, "disable_streaming", True) or not own.keys().isdisjoint(streams):
        return
    for name in filter(own.__contains__, (names.GENERATE.name, names.AGENERATE.name)):
        streamer = _stock_member(kind, streams[0])
        if (place := definition_of(own[name])) and streamer not in (None, names.STREAM.get()):
            detail = f"`{kind.__name__}` overrides `{name}`, but streamed runs use the `{streams[0]}` of its base class"
            mode = "always" if getattr(model, "streaming", False) else "streamed"
            place = place.labelled("streamed runs never call this")
            yield Fault("twins", agent.route, detail, place, kind.__name__, subject=mode, cause=streams[0])
            return


def _keys_dropped(layer: Any, agent: LiveAgent) -> Iterator[Fault]:
    """A `state_schema` that does not extend the base's, so that what the base writes is thrown away."""
    base: Any = stock_base(layer)
    missing = sorted(getattr(base.state_schema, "__annotations__", {}).keys() - agent.graph.builder.channels.keys())
    if missing and layer.state_schema is not base.state_schema and (place := definition_of(type(layer))):
        detail = f"the `state_schema` of `{layer.name}` lacks the {listed(missing)} of `{base.__name__}`"
        schema = base.state_schema.__name__
        yield Fault(
            "dropped", agent.route, detail, place.member("state_schema"), str(layer.name), subject=schema, cause="state"
        )


def _stock_member(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base) and not definition_of(base)), None)


def _leads_to(kind: type, name: str, target: str, visited: set[str]) -> bool:
    """Whether a stock method may call this one."""
    visited.add(name)
    if not inspect.isfunction(method := _stock_member(kind, name)):
        return False
    used = {each for code in codes_in(inspect.unwrap(method).__code__) for each in code.co_names}
    return target in used or any(_leads_to(kind, each, target, visited) for each in used - visited)


def _cannot_download(backend: Any, layer: Any, agent: LiveAgent) -> Iterator[Fault]:
    """The protocol's own method only raises, and nothing makes a subclass replace it."""
    kind = type(backend)
    methods = [inspect.getattr_static(backend, name, None) for name in ("download_files", "adownload_files")]
    is_inherited = all(getattr(each, "__module__", "") == "deepagents.backends.protocol" for each in methods)
    if is_inherited and not stock_base(layer) and (place := definition_of(kind)):
        detail = f"`{kind.__name__}` has no `download_files`, by which `{layer.name}` reads its files"
        yield Fault("dropped", agent.route, detail, place, kind.__name__, cause="download")


def _window_untold(backend: Any, agent: LiveAgent) -> Iterator[Fault]:
    """A `read` that returns some lines of a file, without the fields by which its base says that more follow."""
    kind = type(backend)
    result = getattr(sys.modules.get("deepagents.backends.protocol"), "ReadResult", None)
    has_field = dataclasses.is_dataclass(result) and hasattr(result, "next_offset")
    method, stock = inspect.getattr_static(kind, "read", None), _stock_member(kind, "read")
    is_stock_subclass = stock is not None and not stock.__module__.endswith(".protocol")
    syntax = syntax_of(method.__code__) if has_field and is_stock_subclass and definition_of(method) else None
    if not isinstance(syntax, ast.FunctionDef):
        return
    nodes = [node for statement in syntax.body[bool(ast.get_docstring(syntax)) :] for node in ast.walk(statement)]
    made = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("ReadResult")]
    fields = {getattr(node, "attr", getattr(node, "arg", "")) for node in nodes}
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    if fields & {"next_offset", "total_lines", None} or any(map(_OWN_NOTICE.search, texts)):
        return
    for call in made:
        if "limit" in names_in(feeding(syntax, [each.value for each in call.keywords if each.arg == "file_data"])):
            detail = f"`{kind.__name__}.read` returns a window of a file, and drops the sign that more lines follow"
            place = Place("exact", (site_of(call, method.__code__.co_filename),))
            yield Fault("dropped", agent.route, detail, place, kind.__name__, cause="window")
            return
