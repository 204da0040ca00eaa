"""Remembers where the user constructed middleware, models, tools, backends and profiles, and with what."""

import functools
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from stacklint.snapshot import Place, Site
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import when_imported

_TRACKED = {
    "langchain.agents.middleware.types": ("AgentMiddleware",),
    "langchain.agents.structured_output": ("ToolStrategy", "ProviderStrategy"),
    "langchain_core.language_models.chat_models": ("BaseChatModel",),
    "langchain_core.tools.base": ("BaseTool",),
    "deepagents.backends.protocol": ("BackendProtocol",),
    "deepagents.middleware.filesystem": ("FilesystemPermission",),
    "deepagents.profiles.harness.harness_profiles": ("HarnessProfile", "HarnessProfileConfig"),
    "deepagents.profiles.provider.provider_profiles": ("ProviderProfile",),
}


@dataclass(frozen=True)
class Creation:
    subject: Any
    """Held so that its `id` is never reused."""
    place: Place
    arguments: dict[str, Any]
    direct: bool
    """The user called the class itself, not a library that did."""
    more: tuple[Any, ...] = ()
    """What went to `*args`."""


_creations: dict[int, Creation] = {}
_by_site: dict[Site, deque[int]] = defaultdict(deque)
_class_names: set[str] = set()


def creation_of(subject: Any) -> Creation | None:
    return _creations.get(id(subject))


def was_constructed(class_name: str) -> bool:
    return class_name in _class_names


def place_of(subject: Any, fallback: Place) -> Place:
    creation = creation_of(subject)
    return creation.place if creation else fallback


def install(limit: int | None = None) -> None:
    """With `limit`, only that many from one call are remembered, so that a long-lived process does not grow."""
    for module in _TRACKED:
        when_imported(module, functools.partial(_track_classes, limit))


def _track_classes(limit: int | None, module: Any) -> None:
    for name in _TRACKED[module.__name__]:
        if base := getattr(module, name, None):
            _track(base, limit)


def _track(base: Any, limit: int | None) -> None:
    # `__new__`, because a subclass need not call `super().__init__()`.
    def new(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (args or kwargs) and cls.__init__ is object.__init__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        subject = super(base, cls).__new__(cls)
        callers = list(frames.stack())
        direct = bool(callers) and frames.is_user_frame(callers[0])
        names = frames.positional_names(cls.__init__)
        if place := frames.call_place(callers, names if direct else ()):
            arguments = dict(zip(names, args, strict=False)) | kwargs
            _creations[id(subject)] = Creation(subject, place, arguments, direct, args[len(names) :])
            _class_names.add(cls.__name__)
            made_here = _by_site[place.sites[0]]
            made_here.append(id(subject))
            if limit and len(made_here) > limit:
                del _creations[made_here.popleft()]
        return subject

    if base.__init__ is not object.__init__:
        new.__wrapped__ = base.__init__  # type: ignore[attr-defined]  # Keeps `inspect.signature(base)` intact.
    base.__new__ = staticmethod(new)
