"""Other systems, played here by taking away what they lack and by raising the events that they raise."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.guarded import check, tree, was_contacted

NO_PROC = """
from stacklint.worker.guard import overlay
read_link = overlay._readlink
overlay._readlink = lambda path: read_link("" if path.startswith("/proc/") else path)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it takes /proc away")
def test_without_proc_a_call_that_cannot_be_traced_is_refused(project):
    project.write("data/kept.txt", "precious")
    before = tree(project.folder)
    body = """
import posix, tempfile
os.makedirs("own/deep"); shutil.rmtree("own"); assert not os.path.exists("own")
with tempfile.TemporaryDirectory() as folder, open(f"{folder}/file", "w") as file:
    os.ftruncate(file.fileno(), 0)
for unlink in (os.unlink, posix.unlink):
    try:
        unlink("kept.txt", dir_fd=os.open("data", os.O_RDONLY))
    except PermissionError as error:
        assert "named only by a descriptor" in str(error)
    else:
        raise AssertionError
agent = BUILD"""

    target = check(project, NO_PROC + body)

    assert target["status"] == "partial", target["reason"]
    assert tree(project.folder) == before


WINDOWS = r"""
import types
from stacklint.worker.guard import windows
if sys.platform != "win32":
    class IocpProactor:
        connect = sendto = connect_pipe = lambda *_: None
    sys.modules["asyncio.windows_events"] = types.SimpleNamespace(IocpProactor=IocpProactor)
    windows.patch_proactor()
proactor = sys.modules["asyncio.windows_events"].IocpProactor
READ, WRITE, CREATE_ALWAYS, OPEN_EXISTING, DELETE_ON_CLOSE = 0x80000000, 0x40000000, 2, 3, 0x04000000

def is_refused(call, *arguments):
    try:
        call(*arguments)
    except PermissionError as error:
        return "stacklint blocked" in str(error)
    return False

assert is_refused(proactor.connect, None, None, ADDRESS)
assert is_refused(proactor.sendto, None, None, b"x", 0, ADDRESS)
for event in [
    ("_winapi.CreateProcess", None, "git status", None),
    ("_winapi.TerminateProcess", 1, 1),
    ("_winapi.CreateFile", "kept.txt", WRITE, 0, OPEN_EXISTING, 0),
    ("_winapi.CreateFile", "kept.txt", READ, 0, CREATE_ALWAYS, 0),
    ("_winapi.CreateFile", "kept.txt", READ, 0, OPEN_EXISTING, DELETE_ON_CLOSE),
    ("_winapi.CreateFile", r"\\.\pipe\some_service", READ | WRITE, 0, OPEN_EXISTING, 0),
    ("_winapi.CreateJunction", ".", "junction"),
    ("_winapi.CopyFile2", "agent.py", "kept.txt", 0),
    ("winreg.SetValue", 1, "name", 1, "value"),
]:
    assert is_refused(sys.audit, *event), event
for event in [
    ("_winapi.CreateFile", "kept.txt", READ, 0, OPEN_EXISTING, 0),
    ("_winapi.CreateFile", r"\\.\pipe\python-pipe-1-0-a", READ | WRITE, 0, OPEN_EXISTING, 0),
]:
    assert not is_refused(sys.audit, *event), event
agent = BUILD
"""


def test_the_calls_of_windows_are_refused(project, listener):
    project.write("kept.txt", "precious")

    target = check(project, WINDOWS.replace("ADDRESS", str(listener.getsockname())))

    assert target["status"] == "partial", target["reason"]
    assert not was_contacted(listener)


ARMED = """
import ctypes, json, os, pathlib, shutil, socket, struct, sys
from stacklint.job import Job
from stacklint.worker import guard
from stacklint.worker.guard.kernel import landlock, seccomp, syscalls
from stacklint.worker.tracing.journal import journal

abi, has_filter, port, scratch = json.loads(sys.argv[1])
def older_kernel(number, *arguments):
    if number == 444 and arguments[-1] == 1 and abi:
        return min(abi, syscalls.syscall(number, *arguments))
    if (not abi) if number >= 444 else (not has_filter):
        raise OSError(38, "Function not implemented")
    return syscalls.syscall(number, *arguments)
landlock.syscall = seccomp.syscall = older_kernel
if os.geteuid() == 0:
    os.setuid(65534)
guard.install()
journal.job = Job("agent.py", ".", verbose=True, scratch=scratch)
guard.arm(scratch)

libc = ctypes.CDLL(None)
pathlib.Path("kept.txt").write_text("new")
os.makedirs("state/db")
assert libc.creat(b"state/db/file", 0o644) < 0
address = struct.pack("=H", 2) + struct.pack("!H", port) + socket.inet_aton("127.0.0.1") + bytes(8)
calls = libc.connect(libc.socket(2, 1, 0), address, 16), libc.truncate(b"a", ctypes.c_long(0)), libc.unlink(b"b")
print(json.dumps([result == 0 for result in calls]), flush=True)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux backs the guard")
@pytest.mark.parametrize(
    ("abi", "has_filter", "gets_through", "said"),
    [
        (1, True, [False, False, False], ""),
        (4, True, [False, False, False], ""),
        (4, False, [False, False, False], "connect and start programs"),
        (0, True, [False, False, True], "change files"),
        (0, False, [True, True, True], "connect and start programs and change files"),
    ],
)
def test_each_kernel_holds_what_it_can_for_an_ordinary_user(listener, abi, has_filter, gets_through, said):
    with tempfile.TemporaryDirectory() as name:  # Unlike pytest's own, another user can be let into it.
        top = Path(name)
        for folder in (top, top / "project", top / "scratch"):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o777)
        for file in ("kept.txt", "a", "b"):
            (top / "project" / file).write_text("precious")
            (top / "project" / file).chmod(0o666)
        facts = json.dumps([abi, has_filter, listener.getsockname()[1], str(top / "scratch")])

        result = subprocess.run(
            [sys.executable, "-c", ARMED, facts], cwd=top / "project", capture_output=True, text=True
        )

        assert result.stdout and json.loads(result.stdout) == gets_through, result.stderr
        assert result.stderr.partition("native code can ")[2].strip() == said
        assert not os.path.lexists(top / "project" / "state")
        assert (top / "project" / "kept.txt").read_text() == "precious"
