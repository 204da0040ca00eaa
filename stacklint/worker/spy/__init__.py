"""Records every call of `create_agent` and `create_deep_agent`, before it is made: a crash is a result too."""

import inspect
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from os import getcwd  # Bound now: `langgraph dev` makes the one in `os` raise inside its event loop.
from pathlib import Path
from typing import Any

from stacklint.snapshot import Place, Site
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.worker.library import names
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

probing: ContextVar[bool] = ContextVar("probing", default=False)
"""What is built while this is set is ours, not the user's."""


@dataclass(eq=False)
class ConstructorCall:
    arguments: dict[str, Any]
    place: Place
    order: int = field(default_factory=lambda: next(current.clock))
    folder: Path = field(default_factory=lambda: Path(getcwd()))  # noqa: PTH109
    thread: int = field(default_factory=threading.get_ident)


@dataclass(eq=False)
class DeepCall(ConstructorCall):
    build: "Build | None" = None
    lookups: list[Any] = field(default_factory=list)
    """The harness profiles that it resolved: its own, then one for each declarative subagent."""
    from_profile: list[Any] = field(default_factory=list)
    replaced: list[tuple[Any, Any, Any]] = field(default_factory=list)
    """For each replacement: the object in the stack, the object that the user passed, and the default."""


@dataclass(eq=False)
class Build(ConstructorCall):
    internal: bool = False
    """A deepagents middleware made it, for a subagent or for its own use."""
    model: Any = None
    graph: Any = None
    deep: DeepCall | None = None


@dataclass(eq=False)
class UserGraph:
    graph: Any
    place: Place
    is_prebuilt: bool
    order: int = field(default_factory=lambda: next(current.clock))


@dataclass
class UserGraphs:
    compiled: list[UserGraph] = field(default_factory=list)
    are_enough: bool = False
    """The target has no agent to build, so a graph counts as one."""


@dataclass(frozen=True)
class TaskSetup:
    """What the library's `SubAgentMiddleware` was given, even through a subclass, and the agents that it built."""

    arguments: dict[str, Any]
    builds: list[Build]

    def __deepcopy__(self, _memo: object) -> "TaskSetup":
        return self


_TASK_SETUP = "_stacklint_setup"
"""An attribute of the middleware, so that a copy has it too."""

deep_calls: list[DeepCall] = []
builds: list[Build] = []
compiled_graphs: list[Any] = []
user_graphs = UserGraphs()
current_deep_call: ContextVar[DeepCall | None] = ContextVar("current_deep_call", default=None)


def install() -> None:
    for name, replacement in {"create_agent": _create_agent, "create_deep_agent": _create_deep_agent}.items():
        intercept_in(CONSTRUCTORS[name], name, replacement)
    intercept_in(names.APPLY_CUSTOM.owner, names.APPLY_CUSTOM.name, _note_replacements, optional=True)
    intercept_in("deepagents.middleware.subagents", "SubAgentMiddleware.__init__", _note_task_setup)
    intercept_in("langgraph.graph.state", "StateGraph.compile", _compile)


def crashed_sites() -> set[Site]:
    crashed: list[ConstructorCall] = [build for build in builds if build.graph is None]
    crashed += [call for call in deep_calls if call.build is None]
    return {site for call in crashed for site in call.place.sites[:1]}


def forget(is_void: Callable[[ConstructorCall], bool]) -> None:
    """For the calls that crashed on a made-up value."""
    builds[:] = [build for build in builds if not is_void(build)]
    deep_calls[:] = [call for call in deep_calls if not is_void(call)]


def has_agent() -> bool:
    has_graph = user_graphs.are_enough and bool(user_graphs.compiled)
    return has_graph or any(build.graph is not None and not build.internal for build in builds)


def places_of_agents() -> list[Place]:
    return [(build.deep or build).place for build in builds if build.graph is not None and not build.internal]


def task_setup_of(layer: Any) -> TaskSetup | None:
    setup: TaskSetup | None = vars(layer).get(_TASK_SETUP)
    return setup


def _bound(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments by name. Containers are copied, since the user may go on to change them."""
    arguments = dict(zip(frames.positional_names(function), args, strict=False)) | kwargs
    return {name: value.copy() if type(value) in (list, dict) else value for name, value in arguments.items()}


def _create_deep_agent(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if probing.get():
        return original(*args, **kwargs)
    call = DeepCall(_bound(original, args, kwargs), frames.here(frames.positional_names(original)))
    deep_calls.append(call)
    token = current_deep_call.set(call)
    try:
        return original(*args, **kwargs)
    finally:
        current_deep_call.reset(token)


def _create_agent(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if probing.get():
        return original(*args, **kwargs)
    caller = frames.module_of(next(frames.stack()))
    build = Build(_bound(original, args, kwargs), frames.here(frames.positional_names(original)))
    build.internal = caller.startswith("deepagents.middleware")
    if (deep := current_deep_call.get()) and caller == "deepagents.graph":
        build.deep, deep.build = deep, build
    builds.append(build)
    inspect.signature(original).bind(*args, **kwargs)
    build.model = build.arguments["model"]
    if isinstance(build.model, str):
        build.model = sys.modules[original.__module__].init_chat_model(build.model)
    passed = dict(zip(build.place.parameters, args, strict=False)) | kwargs
    build.graph = original(**passed | {"model": build.model})
    # deepagents passes a subagent's own list, by which the subagent is recognised later.
    build.arguments["tools"] = passed.get("tools") if build.internal else build.arguments.get("tools")
    return build.graph


def _note_replacements(original: Callable[..., Any], /, base: Any, custom: Any, **kwargs: Any) -> Any:
    stack = original(base, custom, **kwargs)
    if call := current_deep_call.get():
        defaults = {default.name: default for default in base}
        passed = {layer.name: layer for layer in custom}
        call.replaced += [
            (layer, passed[layer.name], defaults[layer.name])
            for layer in stack
            if layer.name in defaults and layer.name in passed
        ]
    return stack


def _note_task_setup(original: Callable[..., None], layer: Any, /, *args: Any, **kwargs: Any) -> None:
    start, thread = next(current.clock), threading.get_ident()
    original(layer, *args, **kwargs)
    own = [build for build in list(builds) if build.order > start and build.thread == thread]
    vars(layer)[_TASK_SETUP] = TaskSetup(_bound(original, args, kwargs), own)


def _compile(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    graph = original(*args, **kwargs)
    if not probing.get():
        compiled_graphs.append(graph)
        caller = next(frames.stack())
        is_prebuilt = frames.module_of(caller).startswith("langgraph.prebuilt")
        if frames.is_user_frame(caller) or is_prebuilt:
            place = frames.here(("model", "tools") if is_prebuilt else ())
            user_graphs.compiled += [UserGraph(graph, place, is_prebuilt)] if place.sites else []
    return graph
