"""Other systems, played here by taking away what they lack and by raising the events that they raise."""

import errno
import json
import ntpath
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.guarded import check, tree, was_contacted
from support.sources import agent_file

from stacklint import atomic
from stacklint.inputs import stamps
from stacklint.job import Job
from stacklint.targets.workers import Workers
from stacklint.worker.guard import overlay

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
from stacklint.worker.runtime.state import current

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
current.job = Job("agent.py", ".", verbose=True, scratch=scratch)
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


@pytest.mark.long
def test_any_text_can_be_printed_under_a_legacy_code_page(project):
    project.write(
        "agent.py", agent_file("import sys\nprint('\\N{ROCKET}')\nprint('\\N{ROCKET}', file=sys.stderr)\nBUILD")
    )
    result = project.spawn("tokens", "agent.py", env={"PYTHONIOENCODING": "cp1252", "STACKLINT_START_METHOD": "spawn"})
    assert result.returncode == 0, result.stderr
    assert "\N{FULL BLOCK}" in result.stdout


@pytest.mark.skipif(os.name != "posix", reason="a link plays the short name")
def test_the_scratch_folder_goes_by_its_real_name(tmp_path, monkeypatch):
    (tmp_path / "runneradmin").mkdir()
    (tmp_path / "RUNNER~1").symlink_to("runneradmin")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "RUNNER~1"))
    with Workers() as workers:
        assert workers.scratch.parent == tmp_path.resolve() / "runneradmin"


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_job_does_not_outlive_a_supervisor_that_is_killed_without_notice(project, monkeypatch, method):
    monkeypatch.setenv("STACKLINT_START_METHOD", method)
    file = project.write(
        "agent.py", "import os, tempfile, time\ntempfile.mkdtemp(f'.{os.getpid()}.pid')\ntime.sleep(99)"
    )
    with Workers() as workers:
        workers.run(sys.executable, [Job("agent.py", str(project.folder), str(file))])
        wait_for(lambda: any(workers.scratch.glob("*/*.pid")))
        status = Path("/proc", next(workers.scratch.glob("*/*.pid")).name.split(".")[1], "stat")
        workers._supervisors[sys.executable].kill()
        wait_for(lambda: not status.exists() or ") Z " in status.read_text())


def wait_for(condition):
    deadline = time.monotonic() + 50
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


CUT = """
import os, socket, sys
from stacklint.worker.guard import descriptors
scratch, outside = sys.argv[1:]
own, foreign = open(os.path.join(scratch, "own"), "w"), open(outside, "w")
near, far = socket.socketpair()
os.path.isdir = lambda path: False
descriptors.close_sockets()
descriptors.cut_open_ones(scratch)
for file in (own, foreign):
    print("text", file=file, flush=True)
assert near.fileno() == -1
"""


def test_open_files_and_sockets_are_cut_without_a_list_of_descriptors(tmp_path):
    (scratch := tmp_path.resolve() / "scratch").mkdir()
    subprocess.run([sys.executable, "-c", CUT, scratch, tmp_path / "foreign"], check=True)
    assert ((scratch / "own").read_text(), (tmp_path / "foreign").read_text()) == ("text\n", "")


def test_on_windows_a_deep_copy_gets_the_prefix_for_long_paths(monkeypatch):
    monkeypatch.setattr(overlay, "os", SimpleNamespace(path=ntpath, sep="\\"))
    monkeypatch.setattr(overlay, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(overlay._overlay, "mirror", "C:\\Temp\\job\\disk")
    for path, is_long in (("D:\\shop\\a.txt", False), ("D:\\shop" + "\\folder" * 33, True)):
        copy = overlay._copy_of(path)
        assert (copy.startswith("\\\\?\\C:"), overlay.as_known(copy)) == (is_long, path)


def test_on_windows_an_edit_that_keeps_its_time_and_size_changes_the_stamp(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "sys", SimpleNamespace(platform="win32", base_prefix=sys.base_prefix))
    (file := tmp_path / "prompt.md").write_text("old")
    before, status = stamps.stamp(str(file)), file.stat()
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamps.stamp(str(file)) == before
    file.write_text("new")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamps.stamp(str(file)) != before


def test_on_windows_a_file_outside_the_project_is_locked_until_that_works(tmp_path, monkeypatch):
    calls = []

    def locking(_descriptor, mode, _size):
        calls.append(mode)
        if len(calls) == 1:
            raise OSError(errno.EDEADLK, "Resource deadlock avoided")

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(locking=locking, LK_LOCK="lock", LK_UNLCK="unlock"))
    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="win32"))
    with atomic.exclusively(tmp_path / "stacklint.lock"):
        assert (calls, list(tmp_path.iterdir())) == (["lock", "lock"], [])
    assert calls[-1] == "unlock"
