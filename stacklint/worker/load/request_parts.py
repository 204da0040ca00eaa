"""The parts of a request that a factory is given empty. For a policy, each notes where it is read."""

from collections.abc import Callable
from typing import Any

from stacklint.snapshot import Site
from stacklint.worker import spy
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import source_of

USER_KEY = "langgraph_auth_user"
SIGNED_IN_USER = "the signed-in user"
_STORED = "what is in the store"
_OF_USER = "langgraph_auth_"
_READING_ONE = ("__contains__", "__getitem__", "get", "pop", "setdefault")
_READING_ALL = ("__eq__", "__iter__", "__len__", "items", "keys", "values")

reads: dict[Site, str] = {}
"""What was read, by each of the user's calls that led to it."""


def note_read(what: str) -> None:
    if current.job.has_policy and not spy.probing.get():
        reads.update(dict.fromkeys(frames.here().sites, what))


def config_with(configurable: dict[str, Any]) -> dict[str, Any]:
    if not current.job.has_policy:
        return {"configurable": configurable, "metadata": {}}
    return {"configurable": _Configurable(configurable), "metadata": _Metadata(), "tags": _Tags()}


def empty_store() -> Any:
    from langgraph.store import memory

    class InMemoryStore(memory.InMemoryStore):
        def batch(self, ops: Any) -> Any:
            note_read(_STORED)
            return super().batch(ops)

        async def abatch(self, ops: Any) -> Any:
            note_read(_STORED)
            return await super().abatch(ops)

    return InMemoryStore() if current.job.has_policy else memory.InMemoryStore()


def _watched(base: Any, read_by: Callable[..., str]) -> Any:
    """A subclass that stays one when it is copied. The libraries read all of a config, and choose no tool by it."""

    def watching(name: str) -> Callable[..., Any]:
        def method(self: Any, *given: Any) -> Any:
            caller = next(frames.stack())
            keys = given[:1] if name in _READING_ONE else ()
            if frames.is_user_frame(caller) and (what := read_by(caller.f_code.co_filename, *keys)):
                note_read(what)
            return getattr(base, name)(self, *given)

        return method

    methods = {name: watching(name) for name in (*_READING_ONE, *_READING_ALL) if hasattr(base, name)}
    contents = dict.items if base is dict else list.__iter__
    return type(base.__name__, (base,), methods | {"copy": lambda self: type(self)(contents(self))})


def _user_read_by(path: str, *key: Any) -> str:
    """Code that takes all the keys reads the user only if its file names one of those."""
    if key:
        return SIGNED_IN_USER if str(key[0]).startswith(_OF_USER) and key[0] not in (current.job.context or ()) else ""
    is_named = (source := source_of(path)) is not None and _OF_USER in source.text
    return SIGNED_IN_USER if is_named and USER_KEY not in (current.job.context or ()) else ""


_Configurable = _watched(dict, _user_read_by)
_Metadata = _watched(dict, lambda *_: "the `metadata` of the config")
_Tags = _watched(list, lambda *_: "the `tags` of the config")
