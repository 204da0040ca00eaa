"""Patching the functions that take a path. Audit events can refuse a call, but cannot send it elsewhere."""

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard import overlay
from stacklint.worker.runtime.patching import intercept

_CAPABILITIES = (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids)
_EARLY_BINDERS = ("bz2", "glob", "io", "tarfile", "tempfile", "tokenize")
"""Standard modules that keep such a function under a name of their own."""

_replacements: dict[int, Any] = {}


def redirect(
    owner: Any, name: str, replacement: Callable[..., Any], when: Callable[[], bool] = overlay.is_active
) -> None:
    """`intercept` a function, if this system has it. Its errors name the path as the target knows it."""
    if not (before := getattr(owner, name, None)):
        return

    def redirected(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not when():
            return original(*args, **kwargs)
        try:
            return replacement(original, *args, **kwargs)
        except OSError as error:
            for field in ("filename", "filename2"):
                if isinstance(path := getattr(error, field), str):
                    setattr(error, field, overlay.as_known(path))
            raise

    intercept(owner, name, redirected)
    after = _replacements[id(before)] = getattr(owner, name)
    for functions in _CAPABILITIES:
        if before in functions:
            functions.add(after)


def rebind_early_users() -> None:
    for module in filter(None, map(sys.modules.get, _EARLY_BINDERS)):
        classes = [
            each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__
        ]
        for owner in (module, *classes):
            for name, value in list(vars(owner).items()):
                if after := _replacements.get(id(value.__func__ if isinstance(value, staticmethod) else value)):
                    setattr(owner, name, after)
                elif inspect.isfunction(value) and value.__defaults__:
                    value.__defaults__ = tuple(_replacements.get(id(each), each) for each in value.__defaults__)
