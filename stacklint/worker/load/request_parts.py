"""The parts of a request that a factory is given empty. For a policy, each notes where it is read."""

import itertools
import re
from collections.abc import Callable
from typing import Any

from stacklint.snapshot import Site
from stacklint.worker import spy
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import imported_sources, source_of

USER_KEY = "langgraph_auth_user"
SIGNED_IN_USER = "the signed-in user"
_STORED = "what is in the store"
_OF_USER = "langgraph_auth_"
_USER_FIELD = re.compile(rf"""(?<!["']){_OF_USER}|alias\s*=\s*["']{_OF_USER}""")
_READING_ONE = ("__contains__", "__getitem__", "get", "pop", "setdefault")
_READING_ALL = ("__add__", "__eq__", "__iter__", "__len__", "__or__", "__ror__", "copy", "items", "keys", "values")

reads: dict[tuple[Site, ...], str] = {}
"""What was read, by the user's calls that led to it."""
stated_reads: set[tuple[Site, ...]] = set()
"""Of the user that a scenario gives."""


def note_read(what: str) -> None:
    if what and current.job.has_policy and not spy.probing.get():
        is_stated = what == SIGNED_IN_USER and USER_KEY in (current.job.context or ())
        stated_reads.add(frames.here().sites) if is_stated else reads.setdefault(frames.here().sites, what)


def keys_of_user(user: Any) -> dict[str, Any]:
    """Those that the server derives from it."""
    fields = user if isinstance(user, dict) else {}
    derived = {"user_id": fields.get("identity", "user"), "permissions": fields.get("permissions", [])}
    return {_OF_USER + name: value for name, value in derived.items() if user is not None}


def config_with(configurable: dict[str, Any]) -> dict[str, Any]:
    if not current.job.has_policy:
        return {"configurable": configurable, "metadata": {}}
    config: dict[str, Any] = _Config(configurable=_Configurable(configurable), metadata=_Metadata(), tags=_Tags())
    return config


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
    """A subclass that stays one when it is copied. `read_by` gets the key, if only one is read."""

    def watching(name: str) -> Callable[..., Any]:
        def method(self: Any, *given: Any) -> Any:
            if not spy.probing.get() and not _is_passed_on():
                note_read(read_by(*given[: name in _READING_ONE]))
            if name == "copy":
                return type(self)(dict.items(self) if base is dict else list.__iter__(self))
            return getattr(base, name)(self, *given)

        return method

    names = (name for name in (*_READING_ONE, *_READING_ALL) if hasattr(base, name))
    pickling = {"__reduce_ex__": lambda self, _: (base, (base(self),))}
    return type(base.__name__, (base,), {name: watching(name) for name in names} | pickling)


def _is_passed_on() -> bool:
    """As by `with_config`. Not by `ensure_config` in a file that names a part: native code may read the copy."""
    below = list(itertools.takewhile(lambda frame: not frames.is_user_frame(frame), frames.stack()))
    names = {frame.f_code.co_name for frame in below}
    if "ensure_config" in names and below[-1].f_code.co_name == "ensure_config":
        return not re.search(r"""["'](metadata|tags)["']""", _callers_text()) and not _has_user_field()
    return not names.isdisjoint(("ensure_config", "with_config")) or not frames.here().sites


def _callers_text() -> str:
    sources = (source_of(site.path) for site in frames.here().sites[:1])
    return "".join(source.text for source in sources if source)


def _has_user_field() -> bool:
    """Whether the project has a field or a parameter that a key of the user may fill."""
    return any(_USER_FIELD.search(source.text) for source in imported_sources(_OF_USER))


def _read_of_config(key: Any = None) -> str:
    if key == "configurable":
        return _read_of_all_keys(is_fetched=True)
    return f"the `{key}` of the config" if key else ""


def _read_of_all_keys(*, is_fetched: bool = False) -> str:
    may_take_user = _has_user_field() if is_fetched else bool(imported_sources(_OF_USER))
    return SIGNED_IN_USER if may_take_user else ""


def _read_of_configurable(*key: Any) -> str:
    if not key:
        return _read_of_all_keys()
    is_given_alone = key[0] != USER_KEY and key[0] in (current.job.context or ())
    return SIGNED_IN_USER if str(key[0]).startswith(_OF_USER) and not is_given_alone else ""


_Config = _watched(dict, _read_of_config)
_Configurable = _watched(dict, _read_of_configurable)
_Metadata = _watched(dict, lambda *_: _read_of_config("metadata"))
_Tags = _watched(list, lambda *_: _read_of_config("tags"))
