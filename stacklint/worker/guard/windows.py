"""What Windows does through calls of its own, which raise other audit events or none."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard import files, network, overlay, processes
from stacklint.worker.guard.redirection import redirect
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

_PIPES = "\\\\.\\pipe\\"
_OWN_PIPES = ("python-pipe-", "pyc-")
"""How asyncio and multiprocessing name the pipes between their own two ends."""
_OPEN_EXISTING = 3
_CHANGING_ACCESS = 0x40000000 | 0x10000000 | 0x00010000 | 0x2 | 0x4 | 0x10 | 0x100
"""GENERIC_WRITE, GENERIC_ALL, DELETE, and the rights to write or append data and attributes."""
_DELETE_ON_CLOSE = 0x04000000
_REGISTRY_CHANGES = ("CreateKey", "DeleteKey", "DeleteValue", "LoadKey", "SaveKey", "SetValue")


def install() -> None:
    if sys.platform == "win32":
        patch_proactor()
        redirect(sys.modules["_winapi"], "CopyFile2", _copy_file)


def patch_proactor() -> None:
    """The default event loop connects and sends without an audit event."""
    for method, position in (("connect", 1), ("sendto", 3), ("connect_pipe", 0)):
        intercept_in("asyncio.windows_events", f"IocpProactor.{method}", functools.partial(_connect, position))


def _connect(position: int, original: Callable[..., Any], proactor: Any, /, *args: Any, **kwargs: Any) -> Any:
    network.connect(None, args[position] if len(args) > position else kwargs.get("addr") or kwargs.get("address"))
    return original(proactor, *args, **kwargs)


def _copy_file(original: Callable[..., None], source: Any, target: Any, /, *args: Any) -> None:
    original(overlay.readable(source), files.destination(target, os.O_CREAT | os.O_TRUNC), *args)


def _audit_create_file(name: str, access: int, _sharing: int, disposition: int, flags: int) -> None:
    if name.lower().startswith(_PIPES):
        if not name[len(_PIPES) :].startswith(_OWN_PIPES):
            network.connect(None, name)
    elif access & _CHANGING_ACCESS or disposition != _OPEN_EXISTING or flags & _DELETE_ON_CLOSE:
        files.audit_change("changing", name, follow=True, may_create=True)


def _audit_terminate(*_: object) -> None:
    if current.forbids("subprocess"):
        refuse("subprocess", "a signal to another process")


def _audit_registry(*_: object) -> None:
    if current.forbids("write"):
        refuse("write", "changing the registry")


EVENTS: dict[str, Callable[..., None]] = {
    "_winapi.CopyFile2": lambda _source, target, _flags: files.audit_change(
        "overwriting", target, follow=True, may_create=True
    ),
    "_winapi.CreateFile": _audit_create_file,
    "_winapi.CreateJunction": lambda _target, path: files.audit_creation(path),
    "_winapi.CreateProcess": processes.start,
    "_winapi.TerminateProcess": _audit_terminate,
    **{f"winreg.{change}": _audit_registry for change in _REGISTRY_CHANGES},
}
