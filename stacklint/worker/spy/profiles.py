"""Records profile registrations and lookups, and asks deepagents' own resolver which keys it tries."""

import fnmatch
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stacklint.snapshot import Lookup, Place
from stacklint.snapshot.catalogue import TODO_TOOL
from stacklint.snapshot.policy import ANY_NAME
from stacklint.snapshot.profile import ProfileKind
from stacklint.worker import spy
from stacklint.worker.library import names
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

HARNESS = names.HARNESS_REGISTRY.owner
PROVIDER = names.PROVIDER_REGISTRY.owner
_REGISTRIES = {"harness": names.HARNESS_REGISTRY, "provider": names.PROVIDER_REGISTRY}
_NEEDED = (names.PROFILE_RESOLVER, names.LOAD_PROFILES, names.HARNESS_REGISTRY)
_DECIDING_FIELDS = ("excluded_tools", "excluded_middleware", "extra_middleware", "general_purpose_subagent")


@dataclass
class Registered:
    kind: ProfileKind
    key: Any
    profile: Any
    place: Place
    order: int
    crashed: bool = True


@dataclass
class Resolved:
    lookup: Lookup
    model: Any
    profile: Any = None
    """None if merging the matched profiles raised."""


registrations: list[Registered] = []
lookups: list[Lookup] = []
_shipped: dict[str, Any] = {}
_swapping = threading.RLock()
"""While one thread has put a stand-in in a registry's place, no other may use that registry."""


def install() -> None:
    intercept_in(HARNESS, "register_harness_profile", _register, optional=True)
    intercept_in(PROVIDER, "register_provider_profile", _register, optional=True)
    intercept_in(HARNESS, names.PROFILE_RESOLVER.name, _resolve_harness, optional=True)
    intercept_in(PROVIDER, "get_provider_profile", _resolve_provider, optional=True)
    intercept_in(HARNESS, "HarnessProfile.materialize_extra_middleware", _materialize, optional=True)


def after_fork() -> None:
    """Another thread may have held the lock."""
    global _swapping
    _swapping = threading.RLock()


def has_profiles() -> bool:
    """Whether there is one by which another model may get other tools or guards, as far as the policy goes."""
    if any(fnmatch.fnmatchcase(TODO_TOOL, each) for each in current.job.tried if each != ANY_NAME):
        return True  # deepagents ships one that adds it.
    profiles = (each.profile for each in registrations if each.kind == "harness")
    return any(getattr(each, field, None) for each in profiles for field in _DECIDING_FIELDS)


def require_lookups() -> None:
    """Raises if the target relies on profiles, and their lookups could not be recorded."""
    may_look_up = hasattr(sys.modules.get("deepagents"), "register_harness_profile")
    needed = list(_NEEDED) if registrations or (may_look_up and spy.deep_calls) else []
    for name in (*needed, *(_REGISTRIES[entry.kind] for entry in registrations)):
        name.get()


def shipped_profiles() -> dict[str, Any]:
    """The harness registry as it was before the user's first registration."""
    if not _shipped and _can_record():
        names.LOAD_PROFILES.get()()
        _shipped.update(names.HARNESS_REGISTRY.get())
    return _shipped


def _can_record() -> bool:
    """The spy runs inside the user's calls, so it must not raise. `require_lookups` does, later."""
    return all(name.is_loaded for name in _NEEDED)


def resolve(model: Any, spec: str | None) -> Resolved | None:
    """What deepagents would resolve for this model now. None if it is not loaded, or has no such resolver."""
    if not _can_record():
        return None
    resolver = names.PROFILE_RESOLVER.get()
    resolved = Resolved(_lookup("harness", lambda: resolver.__wrapped__(model, spec)), model)
    try:
        resolved.profile = resolver.__wrapped__(model, spec)
    except TypeError:
        return resolved
    return resolved


class _RecordingRegistry(dict[str, Any]):
    def __init__(self, entries: dict[str, Any]) -> None:
        super().__init__(entries)
        self.asked: dict[str, None] = {}

    def get(self, key: str, default: Any = None) -> Any:
        self.asked[key] = None
        return super().get(key, default)

    def __contains__(self, key: object) -> bool:
        self.asked[str(key)] = None
        return super().__contains__(key)


def _lookup(kind: ProfileKind, resolver: Callable[[], Any]) -> Lookup:
    """Run the resolver on an empty registry to learn every key that it tries, and on the real one for the hits."""
    shipped_profiles()
    module, name = sys.modules[_REGISTRIES[kind].owner], _REGISTRIES[kind].name
    with _swapping:
        registry = getattr(module, name)
        missing, real = _RecordingRegistry({}), _RecordingRegistry(registry)
        try:
            for stand_in in (missing, real):
                setattr(module, name, stand_in)
                resolver()
        except TypeError:  # A profile that cannot be merged. The user's own call raises it again.
            pass
        finally:
            setattr(module, name, registry)
    matched = tuple(key for key in real.asked if key in registry)
    return Lookup(kind, next(current.clock), tuple(missing.asked), matched)


def _register(original: Callable[..., None], /, key: Any, profile: Any) -> None:
    if any(frames.module_of(frame).startswith("deepagents.profiles.") for frame in frames.stack()):
        return original(key, profile)  # The library loads its own profiles, and those of its plugins.
    shipped_profiles()
    kind: ProfileKind = "harness" if original.__module__ == HARNESS else "provider"
    entry = Registered(kind, key, profile, frames.here(("key", "profile")), next(current.clock))
    registrations.append(entry)
    with _swapping:
        original(key, profile)
    entry.crashed = False
    return None


def _resolve_harness(original: Callable[..., Any], /, model: Any, spec: str | None) -> Any:
    if not spy.probing.get() and (resolved := resolve(model, spec)):
        lookups.append(resolved.lookup)
        if call := spy.current_deep_call.get():
            call.lookups.append(resolved)
    with _swapping:
        return original(model, spec)


def _resolve_provider(original: Callable[..., Any], /, spec: str) -> Any:
    if names.PROVIDER_REGISTRY.is_loaded:
        lookups.append(_lookup("provider", lambda: original(spec)))
    with _swapping:
        return original(spec)


def _materialize(original: Callable[..., list[Any]], /, profile: Any) -> list[Any]:
    extra = original(profile)
    if call := spy.current_deep_call.get():
        call.from_profile += extra
    return extra
