"""Patching a module at the moment it is imported, before anyone has bound its names.

A library may rename what is patched. That is never silent: see `Interception`.
"""

import functools
import importlib.abc
import importlib.machinery
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import BuiltinFunctionType, ModuleType
from typing import Any

from stacklint.snapshot import Problem
from stacklint.worker.runtime import frames

ModulePatch = Callable[[Any], None]

real_exit = os._exit
_waiting: dict[str, list[ModulePatch]] = defaultdict(list)
_required: list["Interception"] = []
_FILE_LOADERS = (
    importlib.machinery.SourceFileLoader,
    importlib.machinery.SourcelessFileLoader,
    importlib.machinery.ExtensionFileLoader,
)


@dataclass
class Interception:
    """A wish to intercept one function, under any of the names that releases have given it."""

    names: tuple[tuple[str, str], ...]
    """Pairs of a module, and a function or `Class.method` in it."""
    is_applied: bool = False

    @property
    def is_missing(self) -> bool:
        """The library is in use, and has the function under none of the names."""
        package = getattr(sys.modules.get(self.names[0][0].partition(".")[0]), "__dict__", {}).get("__file__")
        if self.is_applied or not package or frames.is_user_file(package):
            return False
        return not any(_is_yet_to_run(module) for module, _ in self.names)


def when_imported(name: str, patch: ModulePatch) -> None:
    if name in sys.modules:
        _patch_late(sys.modules[name], patch)
        return
    if not _waiting:
        sys.meta_path.insert(0, _PatchingFinder())
    _waiting[name].append(patch)


def intercept(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Send calls of `owner.name` to `replacement(original, *args, **kwargs)`. A missing name raises."""
    original = getattr(owner, name)
    written = inspect.getattr_static(owner, name, None) if isinstance(owner, type) else None
    binding = type(written) if isinstance(written, classmethod | staticmethod) else None
    if binding:
        original = inspect.getattr_static(owner, name).__func__

    @functools.wraps(original)
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    if isinstance(owner, ModuleType) and isinstance(original, BuiltinFunctionType):
        setattr(owner, name, _Builtin(intercepted, owner.__name__, name))
    else:
        setattr(owner, name, binding(intercepted) if binding else intercepted)


class _Builtin(staticmethod):  # type: ignore[type-arg]
    """Like a built-in function, it does not become a method in a class, and is copied and pickled by its name."""

    def __init__(self, function: Callable[..., Any], module: str, name: str) -> None:
        super().__init__(function)
        self.__module__, self._name = module, name

    def __reduce__(self) -> str:
        return self._name


def intercept_in(module: str, path: str, replacement: Callable[..., Any], *, optional: bool = False) -> Interception:
    """`intercept` a function or a `Class.method` of a module that may be imported later, or never.

    If the library lacks the module or the name, that is a gap. `optional` is for a name that only some releases
    have, or whose absence the caller reports itself, from `is_missing`.
    """
    return intercept_any([(module, path)], replacement, optional=optional)


def intercept_any(
    names: Sequence[tuple[str, str]], replacement: Callable[..., Any], *, optional: bool = False
) -> Interception:
    """`intercept_in` each of these alternatives that exists. It is a gap only if none does."""
    interception = Interception(tuple(names))

    def patch(path: str, loaded: ModuleType) -> None:
        *classes, name = path.split(".")
        owner = getattr(loaded, classes[0], None) if classes else loaded
        if owner is not None and hasattr(owner, name):
            intercept(owner, name, replacement)
            interception.is_applied = True

    for module, path in names:
        when_imported(module, functools.partial(patch, path))
    if not optional:
        _required.append(interception)
    return interception


def missed_interceptions() -> Iterator[Problem]:
    for interception in _required:
        if interception.is_missing:
            name = ".".join(interception.names[0])
            package = name.partition(".")[0]
            yield Problem(
                f"this release of {package} has no `{name}`, so stacklint could not watch its calls",
                "upgrade stacklint, or report this",
                kind="library-changed",
                subject=name,
            )


def _is_yet_to_run(module: str) -> bool:
    """Whether the module exists and has not finished its import. Finding out imports nothing."""
    if module in sys.modules:
        return bool(getattr(getattr(sys.modules[module], "__spec__", None), "_initializing", False))
    package, *parts = module.split(".")
    folders = getattr(sys.modules.get(package), "__path__", None)
    for part in parts:
        spec = importlib.machinery.PathFinder.find_spec(part, list(folders)) if folders else None
        if spec is None:
            return False
        folders = spec.submodule_search_locations
    return True


def _patch_late(module: ModuleType, patch: ModulePatch) -> None:
    """Patch a module that is already loaded, and replace by identity what others have imported from it."""
    before = dict(vars(module))
    patch(module)
    for name, old in before.items():
        if (new := vars(module)[name]) is not old:
            for other in list(sys.modules.values()):
                if getattr(other, "__dict__", {}).get(name) is old:
                    setattr(other, name, new)


class _PatchingFinder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _waiting:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and isinstance(spec.loader, _FILE_LOADERS):
            intercept(spec.loader, "exec_module", _execute_and_patch)
        return spec


def _execute_and_patch(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    execute(module)
    for patch in _waiting[module.__name__]:
        patch(module)
