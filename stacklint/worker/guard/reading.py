"""The target finds what it has written, and not what it has deleted."""

import contextlib
import functools
import genericpath
import importlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, Self

from stacklint.worker.guard import exemption, overlay
from stacklint.worker.guard.overlay import is_touched, readable
from stacklint.worker.guard.redirection import redirect
from stacklint.worker.runtime.patching import intercept_in

_scandir = os.scandir


def install() -> None:
    for name in ("stat", "access", "statvfs", "listxattr", "getxattr", "chdir"):
        redirect(os, name, _look_up, is_touched)
    redirect(io, "open_code", _look_up, is_touched)
    redirect(os, "lstat", _look_at_link, is_touched)
    redirect(os, "readlink", _read_link, is_touched)
    redirect(os, "scandir", _scan, is_touched)
    redirect(os, "listdir", _list, is_touched)
    redirect(os, "getcwd", lambda original: overlay.as_known(original()), is_touched)
    for method in ("load_verify_locations", "load_cert_chain"):
        intercept_in("ssl", f"SSLContext.{method}", _load_certificates)
    for name in ("exists", "lexists", "isdir", "isfile", "islink"):
        # On Windows these are native, and do not call `os.stat`.
        setattr(os.path, name, getattr(genericpath, name, getattr(os.path, name)))


def expect_new_modules() -> None:
    """The import system has a module `os` of its own. It gets the slower, patched one only when it may need it."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    machinery._os, machinery._io = os, io
    importlib.machinery.PathFinder.invalidate_caches()


def _look_up(original: Callable[..., Any], /, path: Any = None, *args: Any, **kwargs: Any) -> Any:
    return original(readable(path, kwargs.get("dir_fd"), follow=kwargs.get("follow_symlinks", True)), *args, **kwargs)


def _look_at_link(original: Callable[..., os.stat_result], /, path: Any, **kwargs: Any) -> os.stat_result:
    return original(readable(path, kwargs.get("dir_fd"), follow=False), **kwargs)


def _read_link(original: Callable[..., Any], /, path: Any, **kwargs: Any) -> Any:
    return _typed_like(path, original(readable(path, kwargs.get("dir_fd"), follow=False), **kwargs))


def _load_certificates(original: Callable[..., None], context: Any, /, *args: Any, **kwargs: Any) -> None:
    if is_touched():
        args = (*map(readable, args[:2]), *args[2:])
        kwargs = {name: readable(value) if name.endswith(("file", "path")) else value for name, value in kwargs.items()}
    original(context, *args, **kwargs)


def _typed_like(path: Any, name: Any) -> Any:
    return os.fsencode(name) if isinstance(path, bytes) else name


class _FolderMember:
    """An `os.DirEntry` of either layer, under the folder's name as the target gave it."""

    def __init__(self, found: os.DirEntry[str], folder: Any) -> None:
        self._found = found
        self.name = _typed_like(folder, found.name)
        self.path = self.name if isinstance(folder, int) else os.path.join(folder, self.name)

    def __fspath__(self) -> Any:
        return self.path

    def __getattr__(self, name: str) -> Any:
        # A link may lead into the other layer.
        if name in ("is_dir", "is_file", "stat") and self._found.is_symlink():
            return functools.partial(self._ask_target, name)
        return getattr(self._found, name)

    def _ask_target(self, question: str, *, follow_symlinks: bool = True) -> Any:
        if not follow_symlinks:
            return getattr(self._found, question)(follow_symlinks=False)
        ask: Any = {"is_dir": os.path.isdir, "is_file": os.path.isfile, "stat": os.stat}[question]
        return ask(overlay.as_known(self._found.path))


class _Listing(contextlib.AbstractContextManager["_Listing"]):
    def __init__(self, children: list[_FolderMember]) -> None:
        self._children = iter(children)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _FolderMember:
        return next(self._children)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._children = iter(())


def _scan(original: Callable[..., Any], /, path: Any = None) -> Any:
    children = _children(path)
    return original(path) if children is None else _Listing(children)


def _list(original: Callable[..., Any], /, path: Any = None) -> Any:
    children = _children(path)
    return original(path) if children is None else [child.name for child in children]


def _children(path: Any) -> list[_FolderMember] | None:
    """None if the system's own answer is right."""
    folder = "." if path is None else path if isinstance(path, int) else os.fspath(path)
    try:
        entry = overlay.locate(folder)
    except overlay.UnknownFolder:
        return None
    if entry.is_free or folder in ("", b""):
        return None
    found = {each.name: each for each in _older_children(entry)} if not entry.is_hidden and not entry.is_copied else {}
    with exemption.real_files():
        has_copy = os.path.isdir(entry.copy)
    if has_copy or entry.actual == entry.copy:
        with _scandir(entry.copy) as added:
            found |= {each.name: each for each in added}
    return [_FolderMember(each, folder) for each in found.values()]


def _older_children(folder: overlay.DiskEntry) -> Iterator[os.DirEntry[str]]:
    with _scandir(folder.path) as children:
        for child in children:
            if not overlay.is_hidden(child.path):
                yield child
