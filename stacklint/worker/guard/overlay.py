"""The disk as the target sees it: the real files, under a scratch folder that mirrors their paths.

A file has a *path*, by which the target knows it, and perhaps a *copy* in the mirror. A real path is *hidden* once the
target has deleted it. A path is *free* if it lies in the scratch folder or is a device, and so needs no copy.

The invariant: no real file changes, and the target reads back whatever it wrote.

    open("/app/log.txt", "a")     copies the file to SCRATCH/disk/app/log.txt, and opens the copy
    os.listdir("/app")            lists the real folder and its mirror together
    os.remove("/app/log.txt")     deletes the copy, and hides the real file

Nothing here may call the patched functions of `os` on a real path, so the originals are bound first.
"""

import errno
import os
import shutil
import stat
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from stacklint.worker.guard import exemption
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime.state import current

MAX_COPY_BYTES = 512 * 2**20
_MAX_LINKS = 40
_MIRROR_FOLDER = "disk"
_LONG_PATH, _MAX_SHORT_PATH = "\\\\?\\", 240
"""Windows refuses a path of about 260 characters, unless it has this prefix."""
_DEVICES = ("/proc/", "/dev/fd/", "\\\\.\\")
_lstat, _stat, _readlink, _getcwd = os.lstat, os.stat, os.readlink, os.getcwd


@dataclass
class _Overlay:
    scratch: str = ""
    mirror: str = ""
    is_touched: bool = False
    hidden: set[str] = field(default_factory=set)
    """Real paths that the target has deleted, or of which it has a whole copy."""


_overlay = _Overlay()
_copying = threading.RLock()
opened: dict[int, str] = {}
"""What each descriptor was last opened on for writing, for systems that cannot say."""


def start(scratch: str) -> None:
    scratch = os.path.realpath(scratch)
    _overlay.is_touched = not current.forbids("subprocess")  # A fork may write first.
    _overlay.scratch, _overlay.mirror = scratch + os.sep, os.path.join(scratch, _MIRROR_FOLDER)


def expect_forks() -> None:
    """Forks share the mirror, and one of them may write first."""
    _overlay.is_touched = True


def is_active() -> bool:
    return bool(_overlay.scratch) and not exemption.state.is_exempt


def is_touched() -> bool:
    """Until the first write, reads need no detour."""
    return _overlay.is_touched and not exemption.state.is_exempt


@dataclass(frozen=True, slots=True)
class DiskEntry:
    path: str
    """Absolute and without links, as the target knows it."""
    is_hidden: bool = False
    """What the real disk has there does not count."""
    is_roundabout: bool = False
    """The system would not find it by the name that was given."""

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def copy(self) -> str:
        return _copy_of(self.path)

    @property
    def parent(self) -> "DiskEntry":
        return locate(os.path.dirname(self.path))

    @property
    def is_free(self) -> bool:
        """In the scratch folder already, or no file at all."""
        return (self.path + os.sep).startswith((_overlay.scratch, *_DEVICES))

    @property
    def older_mode(self) -> int:
        """The mode of what was there before the run, or 0."""
        return 0 if self.is_hidden or self.is_free else _mode(self.path)

    @property
    def is_copied(self) -> bool:
        """A folder of the mirror only adds to the real folder of its name."""
        mode = 0 if self.is_free else _mode(self.copy)
        return bool(mode) and not (stat.S_ISDIR(mode) and stat.S_ISDIR(self.older_mode))

    @property
    def actual(self) -> str:
        return self.copy if self.is_hidden or self.is_copied else self.path

    @property
    def mode(self) -> int:
        return _mode(self.actual)


class UnknownFolder(Exception):
    """This system cannot say where a file descriptor leads."""


def locate(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> DiskEntry:
    """Resolve a path step by step, since a link in either layer may lead into the other."""
    if isinstance(path, int):
        return locate(as_known(path_of(path)))
    start = named = _absolute(path, dir_fd)
    if not os.path.isabs(path):  # The working folder may be a new one.
        start = as_known(named)
    is_roundabout = start != named
    if start.startswith(_DEVICES[1:]):
        return DiskEntry(start)
    trail: list[tuple[str, bool]] = []
    pending: list[str] = []
    _turn_to(start, trail, pending)
    links_left = _MAX_LINKS
    while pending:
        if (part := pending.pop()) == "..":
            is_roundabout = True
            del trail[max(len(trail) - 1, 1) :]
            continue
        step = os.path.join(trail[-1][0], part)
        hidden = trail[-1][1] or step in _overlay.hidden
        target = None if hidden else _link_target(step)
        if _overlay.is_touched and (mode := _mode(copy := _copy_of(step))):
            target = _link_target(copy) if stat.S_ISLNK(mode) else None
            is_roundabout = is_roundabout or bool(target)
        if not target or not (pending or follow):
            trail.append((step, hidden))
        elif links_left := links_left - 1:
            _turn_to(as_known(target), trail, pending)
        else:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), os.fspath(path))
    return DiskEntry(*trail[-1], is_roundabout)


def affected(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> DiskEntry:
    """`locate` for a call that changes something. What cannot be told is refused."""
    try:
        if path in ("", b""):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return locate(path, dir_fd, follow=follow)
    except UnknownFolder:
        _refuse_unknown()


def on_disk(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> DiskEntry:
    """What a call reaches if it goes straight to the system."""
    with exemption.real_files():
        try:
            named = path_of(path) if isinstance(path, int) else _absolute(path, dir_fd)
        except UnknownFolder:
            _refuse_unknown()
        folder, name = os.path.split(named)
        return DiskEntry(os.path.realpath(named) if follow else os.path.join(os.path.realpath(folder), name))


def _refuse_unknown() -> NoReturn:
    refuse("write", "a change to a file that is named only by a descriptor")


def as_known(path: str) -> str:
    """A path in the mirror, as the target knows it."""
    if not _overlay.mirror or not path.removeprefix(_LONG_PATH).startswith(_overlay.mirror + os.sep):
        return path
    inner = path.removeprefix(_LONG_PATH)[len(_overlay.mirror) :]
    if sys.platform != "win32":
        return inner
    drive, _, rest = inner[1:].partition(os.sep)
    return drive.replace("%", ":").replace("#", os.sep) + os.sep + rest


def readable(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> Any:
    """Where to read `path` from."""
    if not isinstance(path, str | bytes | os.PathLike) or not path:
        return path
    try:
        entry = locate(path, dir_fd, follow=follow)
    except (UnknownFolder, FileNotFoundError):  # The second, if the working folder is gone.
        return path
    actual = entry.actual
    return actual if actual != entry.path or entry.is_roundabout else path


def writable(entry: DiskEntry, *, keep_content: bool) -> str:
    """Where to write to a file, which may be new."""
    if entry.is_free or entry.is_copied:
        return entry.actual
    mode = entry.older_mode
    if mode and not stat.S_ISREG(mode):
        return entry.path
    copy = make_room(entry)
    if not mode:
        return copy
    if keep_content and is_too_large(entry):
        refuse("write", f"changing {entry.name}, which is too large for a scratch copy")
    with _copying:
        if not _mode(copy):
            draft = Path(_overlay.scratch, "copying")
            if keep_content:
                shutil.copyfile(entry.path, draft)
            draft.touch()
            draft.chmod(stat.S_IMODE(mode) | stat.S_IRUSR | stat.S_IWUSR)
            draft.replace(copy)
    return copy


def is_too_large(entry: DiskEntry) -> bool:
    return stat.S_ISREG(entry.older_mode) and not entry.is_copied and _stat(entry.path).st_size > MAX_COPY_BYTES


def make_room(entry: DiskEntry) -> str:
    """Where to create something. If its folder exists in neither layer, the system will say so."""
    if entry.is_free:
        return entry.path
    _overlay.is_touched = True
    if stat.S_ISDIR((parent := entry.parent).older_mode):
        os.makedirs(parent.copy, exist_ok=True)
    return entry.copy


def hide(entry: DiskEntry) -> None:
    """Drop the real file or folder from the target's view, and its copy too."""
    _overlay.is_touched = True
    _overlay.hidden.add(entry.path)
    if stat.S_ISDIR(mode := _mode(entry.copy)):
        with exemption.real_files():
            shutil.rmtree(entry.copy)
    elif mode:
        os.unlink(entry.copy)


def is_hidden(path: str) -> bool:
    return path in _overlay.hidden


def copied_folder(entry: DiskEntry) -> str:
    """Where native code may work on a whole folder, which may be new."""
    if not stat.S_ISDIR(entry.older_mode):
        os.makedirs(entry.path, exist_ok=True)
        return entry.actual
    if sum(file.lstat().st_size for file in Path(entry.path).rglob("*")) > MAX_COPY_BYTES:
        refuse("write", f"changing {entry.name}, which is too large for a scratch copy")
    with _copying:
        draft = shutil.copytree(entry.path, Path(_overlay.scratch, "copying"), ignore_dangling_symlinks=True)
        hide(entry)
        os.rename(draft, make_room(entry))
    return entry.copy


def _absolute(path: Any, dir_fd: int | None) -> str:
    named = os.fsdecode(path)
    if sys.platform == "win32":
        return os.path.abspath(named.removeprefix(_LONG_PATH))  # Windows resolves `..` and `NUL` by the text alone.
    if named.startswith("/"):
        return named
    return f"{_getcwd() if dir_fd is None or dir_fd < 0 else path_of(dir_fd)}/{named}"


def _copy_of(path: str) -> str:
    if sys.platform != "win32":
        return _overlay.mirror + path
    drive, rest = os.path.splitdrive(path)
    copy = os.path.join(_overlay.mirror, drive.replace(":", "%").replace(os.sep, "#")) + rest
    return _LONG_PATH + copy if len(copy) > _MAX_SHORT_PATH else copy


def _turn_to(path: str, trail: list[tuple[str, bool]], pending: list[str]) -> None:
    drive, rest = os.path.splitdrive(path)
    if rest.startswith(os.sep):
        trail[:] = [(drive + os.sep, False)]
    pending.extend(part for part in reversed(rest.split(os.sep)) if part not in ("", "."))


def _mode(path: str) -> int:
    if current.recorder:  # A file that is appended to, or opened as a database, is looked at here alone.
        current.recorder.look_up(path)
    try:
        return _lstat(path).st_mode
    except OSError:
        return 0


def _link_target(path: str) -> str | None:
    try:
        return _readlink(path).removeprefix(_LONG_PATH)
    except (OSError, ValueError):  # The second, for a reparse point that is no link.
        return None


def path_of(descriptor: int) -> str:
    status = os.fstat(descriptor)
    if not status.st_nlink or not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return _overlay.scratch  # It has no name on any disk.
    path = _link_target(f"/proc/self/fd/{descriptor}")
    if sys.platform == "darwin":
        import fcntl

        path = os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
    path = path or opened.get(descriptor)
    if not path or not _mode(path) or not os.path.samestat(_stat(path), status):
        raise UnknownFolder
    return path


def holds_only_a_copy(path: str) -> bool:
    """The target has made this file or a folder above it, so native code, which sees the real disk, misses it."""
    if not is_touched():
        return False
    entry = locate(path)
    return any(each.is_copied and not each.older_mode for each in (entry, entry.parent))
