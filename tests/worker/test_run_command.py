"""`--run`. Each command imports the libraries afresh, so each test shows several things."""

import json
import os
import shlex
import signal
import socket
import sqlite3
import subprocess
import sys

import pytest

from stacklint.targets.command import STARTUP

PYTHON = shlex.quote(sys.executable)
KEY = "sk-live-0123456789abcdef"
FACTORY = """
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel

ASK = {"messages": [("user", "hi")]}


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


class Audit(AgentMiddleware):
    def before_modle(self, state, runtime): ...


def make(*middleware, **options):
    return create_agent(Model(messages=iter(["pong"])), middleware=[Audit(), *middleware], **options)
"""

only_with_forks = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is no probe")
pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform == "win32", reason="they need a POSIX shell"),
]


@pytest.fixture
def app(project):
    project.write("factory.py", FACTORY)
    return project


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


def test_the_command_behaves_as_it_always_does(app):
    app.write("site/sitecustomize.py", "import builtins\nbuiltins.theirs = 'their sitecustomize ran'")
    app.write("old.txt", "old")
    app.write(
        "main.py",
        """
        import gc, os, pathlib, sys, weakref
        from factory import ASK, make

        print(theirs, "|", make().invoke(ASK)["messages"][-1].content, "|", input(), "|", os.getenv("MY_API_KEY"))
        print("stacklint" in sys.modules, flush=True)
        pathlib.Path("old.txt").write_text("new")
        dropped = weakref.ref(make())
        gc.collect()
        os._exit(3 if dropped() is None else 4)
        """,
    )
    command = [sys.executable, "-m", "stacklint", "check", "--format=json", "--run"]

    result = subprocess.run(
        [*command, f"PYTHONPATH=site {PYTHON} main.py && true"], input="typed\n", capture_output=True, text=True
    )

    report = json.loads(result.stdout)
    assert result.stderr.startswith("their sitecustomize ran | pong | typed | None\nFalse\n")
    assert (app.folder / "old.txt").read_text() == "new"
    assert (result.returncode, rules(report)) == (2, ["hook-unknown"])
    assert report["targets"][0]["reason"].startswith("the command exited with status 3;")


@only_with_forks
def test_the_probe_reaches_nothing_that_the_process_holds_and_tells_no_secret(app):
    app.write(
        "main.py",
        """
        import contextlib, ctypes, mmap, os, socket, sqlite3, sys
        from langchain.agents.middleware import dynamic_prompt
        from factory import ASK, make

        pid, port = os.getpid(), int(sys.argv[1])
        connection = socket.create_connection(("127.0.0.1", port))
        log, shared = open("log.txt", "w", buffering=1), mmap.mmap(-1, 1)
        database = sqlite3.connect("notes.db", isolation_level=None, check_same_thread=False)
        database.executescript("pragma journal_mode=wal; create table notes (text)")
        os.register_at_fork(after_in_child=lambda: socket.create_connection(("127.0.0.1", port)))

        @dynamic_prompt
        def personal(request):
            who = "command" if os.getpid() == pid else "probe"
            for act in (
                lambda: connection.sendall(who.encode()),
                lambda: (ctypes.CDLL(None).getpid, os.mkdir("cache"), open(f"cache/{who}", "w")),
                lambda: print(who, file=log),
                lambda: database.execute("insert into notes values (?)", [who]),
                lambda: shared.write_byte(1) if who == "probe" else None,
            ):
                with contextlib.suppress(Exception):
                    act()
            context = request.runtime.context
            return f"For {context['user']}, with {context['access_token']} and {os.environ['SHOP_KEY']}."

        agent = make(personal)
        agent.invoke(ASK, context={"user": "Ada", "access_token": "tok-" + "9" * 20})
        sys.exit(shared[0])
        """,
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = app.run("show", "--format=json", "--run", f"SHOP_KEY={KEY} {PYTHON} main.py {server.getsockname()[1]}")
        with server.accept()[0] as connection:
            assert connection.recv(100) == b"command"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    assert result.exit_code == 0, result.stderr
    assert "For Ada, with $ACCESS_TOKEN and $SHOP_KEY." in result.stdout
    assert KEY not in result.output
    assert [file.name for file in (app.folder / "cache").iterdir()] == ["command"]
    assert (app.folder / "log.txt").read_text() == "command\n"
    assert sqlite3.connect("notes.db").execute("select * from notes").fetchall() == [("command",)]


@only_with_forks
def test_a_test_suite_gives_each_agent_once_as_it_was_when_it_ran(app):
    app.write(
        "test_agents.py",
        """
        import multiprocessing, tempfile, time
        import pytest
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import START, MessagesState, StateGraph
        from factory import ASK, make

        @pytest.mark.parametrize("number", range(30))
        def test_same(number, tmp_path):
            make(name="same", system_prompt=f"It is {time.time()}. Work in {tmp_path}.").invoke(ASK)

        def test_hosted():
            def pay() -> str:
                "Pay."
            agent = make(HumanInTheLoopMiddleware({"pay": True}), name="hosted", tools=[pay])
            StateGraph(MessagesState).add_node(agent).add_edge(START, "hosted").compile(InMemorySaver())

        def test_child():
            child = multiprocessing.get_context("fork").Process(target=make, kwargs={"name": "child"})
            child.start()
            child.join()
        """,
    )

    report = app.json("check", "--run", f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q -W error")

    (target,) = report["targets"]
    assert (target["status"], target["agents"]) == ("ok", ["same", "hosted", "child"])
    assert rules(report) == ["hook-unknown"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_server_is_linted_when_it_is_stopped(app, number):
    app.write("server.py", "import time, factory\nfactory.make()\nprint('ready', flush=True)\ntime.sleep(100)")
    command = [sys.executable, "-m", "stacklint", "check", "--format=json", "--run", f"{PYTHON} server.py; true"]
    # The second case is also that of a system with no fork.
    environment = os.environ | ({"STACKLINT_START_METHOD": "spawn"} if number == signal.SIGTERM else {})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        assert process.stderr.readline() == "ready\n"
        process.send_signal(number)
        output, errors = process.communicate(timeout=60)

    assert (process.returncode, rules(json.loads(output))) == (1, ["hook-unknown"])
    assert ("the probe needs a fork" in errors) == (number == signal.SIGTERM or sys.platform != "linux")


def test_a_crash_in_construction_is_explained_and_the_run_still_fails(app):
    app.write("main.py", "import factory\nfactory.make(factory.Audit())")

    result = app.run("check", "--format=json", "--run", f"{PYTHON} main.py")

    assert result.exit_code == 2
    assert "middleware-name-collision" in rules(json.loads(result.stdout))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (f"{PYTHON} -c pass", "the command built no agent"),
        (f"{PYTHON} -I -c pass", "the command started no Python that stacklint could follow"),
        ("exit 5", "the command exited with status 5 before it built an agent"),
    ],
)
def test_no_agent_is_a_failure(project, command, reason):
    result = project.run("check", "--run", command)

    assert result.exit_code == 2
    assert reason in result.stderr


def test_a_python_that_imports_no_agent_library_loads_nothing_of_ours(tmp_path):
    script = "import sys; print(sorted(sys.modules), sys.path)"
    recorded = os.environ | {"PYTHONPATH": str(STARTUP), "STACKLINT_RECORDING": str(tmp_path)}

    plain, watched = (subprocess.check_output([sys.executable, "-c", script], env=env) for env in (None, recorded))

    assert watched == plain
    assert (tmp_path / "started").exists()


@pytest.mark.parametrize("others", [["--fix"], ["--watch"], ["agent.py"], ["--python", "python"]])
def test_what_cannot_go_with_it_is_refused_before_it_runs(project, others):
    result = project.run("check", "--run", "touch ran", *others)

    assert (result.exit_code, (project.folder / "ran").exists()) == (2, False)


def test_it_is_no_setting(project):
    project.write("pyproject.toml", '[tool.stacklint]\nrun = "touch ran"')

    assert (project.run("check").exit_code, (project.folder / "ran").exists()) == (2, False)
