"""Patching a module at the moment it is imported, before anyone has bound its names."""

import functools
import importlib.abc
import importlib.machinery
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

Patch = Callable[[Any], None]

real_exit = os._exit
_waiting: dict[str, list[Patch]] = defaultdict(list)


def when_imported(name: str, patch: Patch) -> None:
    if name in sys.modules:
        _patch_late(sys.modules[name], patch)
        return
    if not _waiting:
        sys.meta_path.insert(0, _Finder())
    _waiting[name].append(patch)


def intercept(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Send calls of `owner.name` to `replacement(original, *args, **kwargs)`. A missing name is left alone."""
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    setattr(owner, name, intercepted)


def intercept_in(module: str, path: str, replacement: Callable[..., Any]) -> None:
    """`intercept` a function or a `Class.method` of a module that may be imported later, or never."""
    *classes, name = path.split(".")

    def patch(loaded: ModuleType) -> None:
        intercept(getattr(loaded, classes[0], None) if classes else loaded, name, replacement)

    when_imported(module, patch)


def _patch_late(module: ModuleType, patch: Patch) -> None:
    """Patch a module that is already loaded, and replace by identity what others have imported from it."""
    before = dict(vars(module))
    patch(module)
    for name, old in before.items():
        if (new := vars(module)[name]) is not old:
            for other in list(sys.modules.values()):
                if getattr(other, "__dict__", {}).get(name) is old:
                    setattr(other, name, new)


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _waiting:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            intercept(spec.loader, "exec_module", _execute_and_patch)
        return spec


def _execute_and_patch(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    execute(module)
    for patch in _waiting[module.__name__]:
        patch(module)
