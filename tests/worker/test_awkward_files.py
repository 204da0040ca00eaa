import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.sources import PRELUDE_LINES, agent_file, tool_names

from stacklint.job import Job
from stacklint.syntax.files import MAX_SOURCE_BYTES
from stacklint.worker.load import importing

TRIPWIRE = "open('tripped', 'w')"


def only_target(project, *options):
    (target,) = project.json("check", "agent.py", *options)["targets"]
    return target


@pytest.mark.parametrize(
    "body",
    [
        f"try:\n    BUILD.invoke(ASK)\nexcept:\n    {TRIPWIRE}\nfinally:\n    {TRIPWIRE}",
        (
            "agent = BUILD\n"
            "while True:\n"
            "    try:\n"
            "        list(agent.stream(ASK))\n"
            "    except BaseException:\n"
            f"        {TRIPWIRE}"
        ),
        f"import atexit\natexit.register(lambda: {TRIPWIRE})\nagent = BUILD\ninput()\n{TRIPWIRE}",
        f"import os\nagent = BUILD\nos._exit(3)\n{TRIPWIRE}",
        f"import sys\nagent = BUILD\nsys.exit(3)\n{TRIPWIRE}",
        "import os, sys\nprint('noise')\nos.write(1, b'\\xff{')\nprint('noise', file=sys.stderr)\nagent = BUILD",
    ],
    ids=["bare except", "retry loop", "input", "os._exit", "sys.exit", "prints"],
)
def test_what_was_built_is_kept_and_nothing_after_a_stop_runs(project, body):
    project.write("agent.py", agent_file(body))

    assert tool_names(project.json("show", "agent.py", "--allow", "write")) == [["ping"]]
    assert not (project.folder / "tripped").exists()


def test_the_probe_runs_while_a_temporary_folder_still_exists(project):
    project.write(
        "agent.py",
        """
        import pathlib, tempfile
        from deepagents import create_deep_agent
        from deepagents.backends import FilesystemBackend
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "AGENTS.md").write_text("Remember the milk.")
            disk = FilesystemBackend(folder, virtual_mode=True)
            agent = create_deep_agent("anthropic:claude-haiku-4-5", backend=disk, memory=["/AGENTS.md"])
            agent.invoke({"messages": []})
        """,
    )

    assert "Remember the milk." in project.json("show", "agent.py")["agents"][0]["system_prompt"]


def test_the_probe_runs_in_the_folder_of_construction(project):
    project.write("data/prompt.txt", "From the data folder.")
    body = """
        import os
        from langchain.agents.middleware import dynamic_prompt
        os.chdir("data")
        reads = dynamic_prompt(lambda request: open("prompt.txt").read())
        agent = create_agent("anthropic:claude-haiku-4-5", middleware=[reads])
        os.chdir("..")
    """
    project.write("agent.py", agent_file(body))

    assert project.json("show", "agent.py")["agents"][0]["system_prompt"] == "From the data folder."


@pytest.mark.long
def test_verbose_shows_what_the_target_prints_on_stderr(project):
    project.write("agent.py", "print('their output')")

    result = project.spawn("check", "agent.py", "--verbose")

    assert "their output" in result.stderr
    assert "their output" not in result.stdout


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"import sys\nsys.exit(0)\n", "agent.py:2:1: the target exits (0) before it builds an agent"),
        (b"import os\nos._exit(0)\n", "agent.py:2:1: the target exits before it builds an agent"),
        (b"x = 1\nraise RuntimeError('no key')\n", "agent.py:2:1: RuntimeError: no key"),
        (b"x = 1\ndef broken(:\n", "agent.py:2:1: SyntaxError"),
        (b"x = 1\nimport not_installed\n", "agent.py:2:1: ModuleNotFoundError: No module named 'not_installed'"),
        (b"x = 1\n", "no agent was built; tried import"),
        (b"name = input()\n", "agent.py:1:8: the target waits for input before it builds an agent"),
        (b"import ctypes\nctypes.string_at(0)\n", "agent.py:2:1: the interpreter died (Segmentation fault)"),
        ("x = '中'".encode("gbk"), "cannot read it: its text is not UTF-8"),
        (b"#" * (MAX_SOURCE_BYTES + 1), "larger than the limit of 5 MiB"),
    ],
    ids=["exit", "os._exit", "raises", "syntax", "package", "no agent", "input", "crash", "encoding", "size"],
)
@pytest.mark.long
def test_a_failure_names_the_line_and_never_hides_another_target(project, source, expected):
    project.write("agent.py", source)
    project.write("good.py", agent_file())

    result = project.run("check", "agent.py", "good.py", "--exit-zero")
    bad, good = project.json("check", "agent.py", "good.py")["targets"]

    assert result.exit_code == 2
    assert "Traceback" not in result.stderr
    assert expected in bad["reason"]
    assert (bad["status"], good["status"]) == ("failed", "ok")


@pytest.mark.long
def test_a_loop_after_building_keeps_the_agent_and_names_the_line(project):
    project.write("agent.py", agent_file("agent = BUILD\nwhile True: pass"))

    target = only_target(project, "--timeout", "3")

    assert (target["status"], target["agents"]) == ("partial", ["main"])
    assert f"agent.py:{PRELUDE_LINES + 2}:" in target["reason"]


@pytest.mark.long
def test_a_program_that_waits_is_left_early_unless_it_has_more_to_build(project):
    program = """
        import asyncio

        async def main():
            agent = BUILD
            {}

        if __name__ == "__main__":
            asyncio.run(main())
    """
    project.write("bot.py", agent_file(program.format("while True: await asyncio.sleep(0.2)")))
    project.write("slow.py", agent_file(program.format("await asyncio.sleep(7); later = BUILD")))
    factory = "import asyncio\nasync def make():\n    BUILD\n    await asyncio.sleep(7)\n    return BUILD"
    project.write("named.py", agent_file(factory))

    bot, slow, named = project.json("check", "bot.py", "slow.py", "named.py:make", "--jobs", "3")["targets"]

    assert (bot["status"], len(bot["agents"])) == ("partial", 1)
    assert "built its agents, and was then still waiting here after 5 s" in bot["reason"]
    assert (slow["status"], len(slow["agents"])) == ("ok", 2)
    assert named["status"] == "ok"


@pytest.mark.long
def test_a_program_that_waits_for_good_before_it_builds_is_left_early(project):
    program = """
        import asyncio

        async def main():
            await asyncio.Event().wait()
            agent = BUILD

        if __name__ == "__main__":
            asyncio.run(main())
    """
    project.write("agent.py", agent_file(program))

    assert "the target was still waiting here after" in only_target(project)["reason"]


@pytest.mark.long
def test_native_code_that_never_returns_is_killed_with_its_line(project):
    project.write("agent.py", "import re\nre.match('(a+)+b', 'a' * 60)\n")

    assert "agent.py:2:1: the target was still running" in only_target(project, "--timeout", "0.5")["reason"]


@pytest.mark.parametrize(("name", "neighbour"), [("deepagents.py", None), ("agent.py", "email.py")])
@pytest.mark.long
def test_shadowing_fails_as_in_plain_python_and_is_named(project, name, neighbour):
    project.write(
        name, "from deepagents import create_deep_agent\nagent = create_deep_agent('anthropic:claude-haiku-4-5')"
    )
    if neighbour:
        project.write(neighbour, "")

    result = project.run("check", name)

    assert subprocess.run([sys.executable, name], capture_output=True).returncode == 1
    assert result.exit_code == 2
    assert f"{neighbour or name} shadows the module" in result.stderr


@pytest.mark.long
def test_a_variable_that_a_library_reads_at_import_counts(project):
    project.write(
        "agent.py",
        "from langchain.agents import create_agent\nfrom langgraph._internal._config import DEFAULT_RECURSION_LIMIT\n"
        "agent = create_agent('anthropic:claude-haiku-4-5', name=f'limit_{int(DEFAULT_RECURSION_LIMIT)}')",
    )

    assert "limit_3" in project.run("show", "agent.py", "--env", "LANGGRAPH_DEFAULT_RECURSION_LIMIT=3").stdout


@pytest.mark.long
def test_a_library_that_the_target_puts_first_on_the_path_is_the_one_checked(project):
    project.write("vendor/deepagents/__init__.py", "NAME = 'vendored'")
    project.write(
        "agent.py",
        "import sys\nsys.path.insert(0, 'vendor')\nimport deepagents\nfrom langchain.agents import create_agent\n"
        "agent = create_agent('anthropic:claude-haiku-4-5', name=getattr(deepagents, 'NAME', 'installed'))",
    )

    assert "vendored" in project.run("show", "agent.py").stdout


FAULTY = """\
from deepagents import HarnessProfile, create_deep_agent, register_harness_profile
名字 = "中文"; register_harness_profile("Anthropic", HarnessProfile())
agent = create_deep_agent("anthropic:claude-haiku-4-5", system_prompt=名字)
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.py", f"#\n{FAULTY}".encode()),
        ("bom.py", f"#\n{FAULTY}".encode("utf-8-sig")),
        ("crlf.py", f"#\n{FAULTY}".replace("\n", "\r\n").encode()),
        ("gbk.py", f"# coding: gbk\n{FAULTY}".encode("gbk")),
        ("我的 项目/1.5 agent.v2.py", f"#\n{FAULTY}".encode()),
    ],
    ids=["plain", "bom", "crlf", "gbk", "path"],
)
def test_a_file_gives_the_same_result_however_it_is_saved(project, name, content):
    project.write(name, content)

    (finding,) = project.json("check", name)["findings"]

    assert (finding["rule"], finding["path"], finding["line"], finding["column"]) == (
        "profile-key-unmatched",
        name,
        3,
        37,
    )


def test_equal_findings_of_many_agents_merge(project):
    body = """
        for _ in range(200):
            create_agent('anthropic:claude-haiku-4-5', system_prompt='Use the `nope` tool.')
    """
    project.write("agent.py", agent_file(body))

    report = project.json("check", "agent.py")

    assert len(report["targets"][0]["agents"]) == 200
    assert [finding["rule"] for finding in report["findings"]] == ["prompt-unknown-tool"]


def test_a_capture_past_the_limit_is_refused(project):
    project.write(
        "agent.py", agent_file("agent = create_agent('anthropic:claude-haiku-4-5', system_prompt='x' * 2**26)")
    )

    assert "larger than the limit of 64 MiB" in only_target(project, "--no-probe")["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_no_worker_outlives_the_command(project, signal_number):
    project.write(
        "agent.py",
        "import os, time\nprint(os.getpid(), os.getppid(), file=open('pids', 'w'), flush=True)\ntime.sleep(600)",
    )
    command = subprocess.Popen(
        [sys.executable, "-m", "stacklint", "check", "agent.py", "--allow", "write"], stderr=subprocess.PIPE
    )
    pids = project.folder / "pids"
    wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))

    command.send_signal(signal_number)

    assert b"Traceback" not in command.communicate()[1]
    wait_until(lambda: not any(is_running(int(pid)) for pid in pids.read_text().split()))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(("is_editable", "hidden"), [(True, {}), (False, {"shop": "shop/__init__.py"})])
def test_an_editable_package_does_not_shadow_its_own_data(tmp_path, monkeypatch, is_editable, hidden):
    for folder in ("src/shop", "packages/shop"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "src/shop/__init__.py").touch()
    (tmp_path / "packages/shop.pth").write_text(f"{tmp_path / 'src'}\n" if is_editable else "")
    monkeypatch.setattr(importing.site, "getsitepackages", lambda: [str(tmp_path / "packages")])
    for name in ("_installed_names", "_editable_folders"):
        monkeypatch.setattr(importing, name, getattr(importing, name).__wrapped__)

    assert importing.shadowed_modules(Job("", "", paths=[str(tmp_path / "src")])) == hidden
