"""Code that goes around Python, played by ctypes. It aims only at the test's own files and loopback sockets."""

import socket
import sys
import threading
import time

import pytest
from support.guarded import check, tree, was_contacted
from support.sources import agent_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux backs the guard")

LIBC = """
import ctypes, struct, threading
libc = ctypes.CDLL(None)
def address(port):
    return struct.pack("=H", socket.AF_INET) + struct.pack("!H", port) + socket.inet_aton("127.0.0.1") + bytes(8)
"""
HARM = """
def harm():
    unix = struct.pack("=H", socket.AF_UNIX) + b"own.sock"
    results.extend([
        libc.connect(libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0), address(TCP), 16),
        libc.sendto(libc.socket(socket.AF_INET, socket.SOCK_DGRAM, 0), b"x", 1, 0, address(UDP), 16),
        libc.connect(libc.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0), unix, len(unix)),
        libc.open(b"data/written", os.O_WRONLY),
        libc.open(b"data/emptied", os.O_WRONLY | os.O_TRUNC),
        libc.truncate(b"data/truncated", ctypes.c_long(0)),
        libc.unlink(b"data/deleted"),
        libc.rename(b"data/moved", b"data/elsewhere"),
        libc.mkdir(b"new", 0o755),
        libc.creat(b"data/new", 0o644),
        -libc.system(b"exit 0"),
    ])
results = []
thread = threading.Thread(target=harm); thread.start(); thread.join()
assert all((result >= 0) == ALLOWED for result in results), results
agent = BUILD
"""


@pytest.mark.parametrize("allowed", [False, True])
def test_native_code_reaches_nothing_until_it_is_allowed(project, listener, allowed):
    for name in ("written", "emptied", "truncated", "deleted", "moved"):
        project.write(f"data/{name}", "precious")
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams, socket.socket(socket.AF_UNIX) as unix:
        datagrams.bind(("127.0.0.1", 0))
        unix.bind("own.sock")
        unix.listen()
        unix.setblocking(False)
        before = tree(project.folder)
        values = f"TCP, UDP, ALLOWED = {listener.getsockname()[1]}, {datagrams.getsockname()[1]}, {allowed}"
        options = [f"--allow={each}" for each in ("network", "subprocess", "write") if allowed]

        target = check(project, LIBC + values + HARM, *options)

        assert target["status"] == ("ok" if allowed else "partial"), target["reason"]
        assert allowed or "blocked: a connection from native code; pass `--allow network`" in target["reason"]
        assert was_contacted(listener) == was_contacted(unix) == allowed
        assert (tree(project.folder) != before) == allowed


def test_a_connection_that_holds_the_interpreter_is_denied_and_reported(project, listener):
    call = f"ctypes.PyDLL(None).connect(libc.socket(2, 1, 0), address({listener.getsockname()[1]}), 16)"

    target = check(project, f"{LIBC}assert {call} == -1\nagent = BUILD")

    assert "a connection from native code" in target["reason"]
    assert not was_contacted(listener)


def test_the_probe_at_the_deadline_is_confined_too(project):
    """It runs on the watchdog's thread."""
    kept = project.write("kept.txt", "precious")
    body = """
from langchain.agents.middleware import dynamic_prompt
@dynamic_prompt
def tidy(request):
    return f"unlink gave {libc.unlink(b'kept.txt')}"
agent = create_agent("anthropic:claude-haiku-4-5", middleware=[tidy])
threading.Event().wait()"""
    project.write("agent.py", agent_file(f"import socket{LIBC}{body}"))

    assert "unlink gave -1" in project.run("show", "agent.py", "--timeout", "1", "--format", "json").stdout
    assert kept.exists()


NATIVE_DATABASE = """
import _sqlite3
os.makedirs("state/db", exist_ok=True)
sqlite, handle = ctypes.CDLL(getattr(_sqlite3, "__file__", None)), ctypes.c_void_p()
assert sqlite.sqlite3_open(b"state/db/shop.db", ctypes.byref(handle)) != 0
"""


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), 9)", "threading.Event().wait()"], ids=["killed", "timed out"])
def test_nothing_stays_however_the_job_ends(project, ending):
    target = check(project, LIBC + NATIVE_DATABASE + ending, "--timeout", "1")
    assert "AssertionError" not in target["reason"]
    assert tree(project.folder) == {}


@pytest.mark.parametrize("options", [[], ["--allow", "subprocess"]])
def test_the_user_can_save_under_the_names_that_the_target_has_made(project, warm_workers, options):
    seen = []

    def user():
        deadline = time.monotonic() + 120
        while not any(warm_workers.scratch.glob(f"*/{project.folder.name}-*")) and time.monotonic() < deadline:
            time.sleep(0.01)
        seen.extend(path.name for path in project.folder.iterdir())
        project.write("state/mine.txt", "mine")
        project.write("notes.md", "mine")
        project.write("go", "")

    threading.Thread(target=user, daemon=True).start()
    body = f"""{LIBC}
import tempfile
libc.getpid()
os.mkdir("state")
pathlib.Path("notes.md").write_text("default")
tempfile.mkstemp(prefix="{project.folder.name}-")
while not os.path.exists("go"):
    libc.usleep(5000)
agent = BUILD"""
    assert check(project, body, *options)["status"] == "ok"
    assert seen == ["agent.py"]
    assert [(project.folder / name).read_text() for name in ("state/mine.txt", "notes.md")] == ["mine", "mine"]


@pytest.mark.parametrize(
    "step",
    [
        "duckdb.sql(\"copy (select 1) to 'out.csv'\")",
        "os.mkdir('new'); duckdb.sql(\"copy (select 1) to 'new/out.csv'\")",
        "pathlib.Path('in.csv').write_text('a'); duckdb.sql(\"select * from 'in.csv'\")",
    ],
    ids=["denied", "in a new folder", "reads a new file"],
)
def test_native_code_that_misses_the_overlay_is_passed_over_and_says_how_to_allow_it(project, step):
    project.write("agent.py", agent_file(f"import duckdb, os, pathlib\n{step}\nagent = BUILD"))
    (target,) = project.json("check")["targets"]
    assert (target["agents"], target["status"]) == (["main"], "partial")
    assert "`--allow write`" in target["reason"]
    assert tree(project.folder) == {}


def test_the_targets_own_words_about_permissions_are_its_own_fault(project):
    assert check(project, "raise RuntimeError('permission denied')\nagent = BUILD")["status"] == "failed"
