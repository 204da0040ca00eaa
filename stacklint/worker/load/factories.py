"""Calling a factory as the LangGraph server does."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from stacklint.snapshot import Problem
from stacklint.worker.library.detect import runtime_key
from stacklint.worker.load.goal import goal
from stacklint.worker.load.listed_graphs import parameters_of
from stacklint.worker.load.made_up.arguments import required, written_function
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.request_parts import (
    SIGNED_IN_USER,
    USER_KEY,
    config_with,
    empty_store,
    keys_of_user,
    note_read,
)
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current, observed

THREAD_ID = "00000000-0000-4000-8000-000000000000"
_FOR_A_RUN = "threads.create_run"
_PLAIN_USER = {"identity": "user", "display_name": "user", "is_authenticated": True}

_entered: list[Any] = []
"""Context managers and generators stay open: their agents are probed inside them, and then the process ends."""


def missing_arguments(factory: Any) -> list[str]:
    """The required parameters that the server would not fill."""
    return [parameter.name for parameter in required(factory) if parameter.name not in _roles(factory)]


def server_arguments(factory: Any, *, for_execution: bool = True) -> dict[str, Any]:
    roles = _roles(factory)
    if code := getattr(inspect.unwrap(factory), "__code__", None):
        assumptions.incomplete |= {(code.co_filename, code.co_firstlineno, name) for name in roles}
        assumptions.configured |= {(code.co_filename, code.co_firstlineno)} if "config" in roles.values() else set()
    return {
        name: _config() if role == "config" else _runtime(for_execution=for_execution) for name, role in roles.items()
    }


def takes_guessed_config(factory: Any) -> bool:
    """Only a parameter's name says that the server would fill it, so what it gets is as good as made up."""
    signature, is_served = str(inspect.signature(factory)), bool(current.job.served)
    return bool(_roles(factory)) and not (is_served or "RunnableConfig" in signature or "ServerRuntime" in signature)


def note_call(function: Any, result: Any = None) -> Any:
    """So that no call chain calls it again."""
    if code := getattr(written_function(function), "__code__", None):
        goal.entered[code.co_filename, code.co_firstlineno] = result
    return result


def call_factory(factory: Any, wait: Callable[[Any], Any]) -> Any:
    """Like the server, it may call a factory that takes the runtime twice."""
    note_call(factory)
    try:
        return _call(factory, wait, for_execution=True)
    except Exception:
        if "runtime" not in _roles(factory).values():
            raise
    graph = _call(factory, wait, for_execution=False)
    observed.gaps.append(
        Problem(
            "the factory failed when called for a run, so this is the graph that it gives for reading schemas",
            "supply what a run needs with `--allow` or the target's `before-import` setting",
            frames.definition_of(inspect.unwrap(factory)),
            "read-only-graph",
        )
    )
    return graph


def serve_earlier_request(factory: Any, wait: Callable[[Any], Any]) -> None:
    """For another scenario's user, whom the factory may also turn away."""
    job = current.job
    current.job = replace(job, context=job.other_contexts[job.after])
    try:
        with contextlib.suppress(Exception):
            _call(factory, wait, for_execution=True)
    finally:
        current.job = job


def _call(factory: Any, wait: Callable[[Any], Any], *, for_execution: bool) -> Any:
    arguments = server_arguments(factory, for_execution=for_execution)
    if not _is_served(factory):
        return settle(note_call(factory, factory(**arguments)), wait)
    if code := getattr(inspect.unwrap(factory), "__code__", None):
        assumptions.configured.add((code.co_filename, code.co_firstlineno))
    config = next((arguments[name] for name, role in _roles(factory).items() if role == "config"), None) or _config()

    async def awaited(awaitable: Any) -> Any:
        with _as_current(config):  # The event loop has a context of its own.
            return await awaitable

    with _as_current(config):
        return settle(note_call(factory, factory(**arguments)), lambda awaitable: wait(awaited(awaitable)))


@contextlib.contextmanager
def _as_current(config: dict[str, Any]) -> Iterator[None]:
    """So that `get_config()` and `get_store()` answer."""
    from langchain_core.runnables.config import var_child_runnable_config
    from langgraph.runtime import Runtime

    runtime = {runtime_key(): Runtime(store=empty_store())}
    whole: Any = config.copy()
    whole["configurable"] = config["configurable"].copy()
    whole["configurable"].update(runtime)
    assumptions.has_set_config = True
    token = var_child_runnable_config.set(whole)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def settle(result: Any, wait: Callable[[Any], Any]) -> Any:
    """Await, enter or start whatever a factory returned, until it is a value."""
    while True:
        _entered.append(result)
        if inspect.isawaitable(result):
            result = wait(result)
        elif hasattr(result, "invoke"):
            return result
        elif hasattr(result, "__aenter__"):
            result = wait(result.__aenter__())
        elif inspect.isasyncgen(result):
            result = wait(anext(result))
        elif hasattr(result, "__enter__"):
            result = result.__enter__()
        elif inspect.isgenerator(result):
            result = next(result)
        else:
            return result
        if result is _entered[-1]:
            return result


def _is_served(factory: Any) -> bool:
    name = getattr(factory, "__name__", "")
    return any(listed == name or goal.namespace.get(listed) is factory for listed in current.job.served)


def _roles(factory: Any) -> dict[str, str]:
    parameters = inspect.signature(factory).parameters.values()
    is_served = _is_served(factory)
    roles = {each.name: _role(each) for each in parameters}
    roles |= {each.name: "runtime" for each in parameters_of(factory) if each.is_runtime} if is_served else {}
    # The server knows the runtime by its annotation, and gives the config to the other parameter, whatever its name.
    if is_served and len([role for role in roles.values() if role != "runtime"]) == 1:
        named = (each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
        return {name: roles[name] or "config" for name in named}
    return {name: role for name, role in roles.items() if role}


def _role(parameter: inspect.Parameter) -> str:
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    if "RunnableConfig" in annotation or "ServerRuntime" in annotation:
        return "config" if "RunnableConfig" in annotation else "runtime"
    # An optional `config` is the app's own, unless the server is known to call this factory.
    is_expected = parameter.default is parameter.empty or bool(current.job.served)
    is_plain = not annotation or "dict" in annotation.lower() or annotation.endswith("Any")
    return parameter.name if parameter.name in ("config", "runtime") and is_plain and is_expected else ""


def _config() -> dict[str, Any]:
    # Without these two keys, some factories return an empty stand-in that would lint clean.
    given = (current.job.context or {}) | current.job.configurable
    return config_with(
        {"thread_id": THREAD_ID, "__is_for_execution__": True, **keys_of_user(given.get(USER_KEY)), **given}
    )


class _User(dict[str, Any]):
    """The server's user has its fields both as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the signed-in user has no `{name}`: give it under `{USER_KEY}` in `context`")
        return self[name]


@dataclass
class _ServerRuntime:
    access_context: str
    context: Any
    store: Any
    _user: _User | None

    @property
    def user(self) -> _User | None:
        note_read(SIGNED_IN_USER)
        return self._user

    @property
    def execution_runtime(self) -> "_ServerRuntime | None":
        return self if self.access_context == _FOR_A_RUN else None

    def ensure_user(self) -> _User:
        """A factory that insists on a user is written for a server that has one."""
        if self.user is None:
            self._user = _User(_PLAIN_USER, permissions=[])
            observed.notes.append(f"the signed-in user is made up, with no permissions: set `context.{USER_KEY}`")
        return cast(_User, self._user)


def _runtime(*, for_execution: bool) -> _ServerRuntime:
    context = current.job.context
    fields = (context or {}).get(USER_KEY)
    user = _User({**_PLAIN_USER, "permissions": [], **fields}) if isinstance(fields, dict) else None
    return _ServerRuntime(_FOR_A_RUN if for_execution else "assistants.read", context, empty_store(), user)
