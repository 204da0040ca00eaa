"""Nothing that was made up causes a finding, hides a fault, or does harm."""

import re
import socket

import pytest
from support.sources import agent_file, tool_names

DEEP = """\
import os
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend, StoreBackend
MODEL = "anthropic:claude-haiku-4-5"
"""
WOULD_BE = {
    "interrupt-unknown-tool": (
        "def make(extra: list):\n    return create_deep_agent(MODEL, [ping, *extra], interrupt_on={'pay': True})"
    ),
    "interrupt-no-checkpointer": """
        from langgraph.checkpoint.memory import InMemorySaver
        def make(settings):
            options = {"interrupt_on": {"ping": True}}
            if settings.persist:
                options["checkpointer"] = InMemorySaver()
            return create_deep_agent(MODEL, [ping], **options)
    """,
    "skills-not-found": """
        def folder(tenant):
            return f"/skills/{len(tenant)}/"
        def make(tenant: str):
            return create_deep_agent(MODEL, backend=FilesystemBackend(".", virtual_mode=True), skills=[folder(tenant)])
    """,
    "store-missing": """
        from langgraph.store.memory import InMemoryStore
        class Service:
            def __init__(self, name):
                self.kept = None
            def start(self):
                self.kept = InMemoryStore()
            def build(self):
                return create_deep_agent(MODEL, backend=StoreBackend(namespace=lambda _: ("a",)), store=self.kept)
    """,
    "memory-not-found": """
        import subprocess
        subprocess.run(["git", "clone", "notes"], check=True)
        agent = create_deep_agent(MODEL, backend=FilesystemBackend(".", virtual_mode=True), memory=["/notes/a.md"])
    """,
    "thread-limit-no-checkpointer": """
        import socket
        from langchain.agents.middleware import ModelCallLimitMiddleware
        saver = None
        try:
            saver = socket.create_connection(("localhost", 9))
        except OSError:
            print("no database")
        agent = create_deep_agent(MODEL, checkpointer=saver, middleware=[ModelCallLimitMiddleware(thread_limit=9)])
    """,
    "context-window-unknown": "agent = create_deep_agent('openai:' + os.environ['CHAT'])",
}


@pytest.mark.parametrize(("rule", "body"), WOULD_BE.items(), ids=WOULD_BE)
def test_a_finding_that_would_rest_on_an_assumption_is_skipped(project, rule, body):
    project.write("agent.py", DEEP.encode() + agent_file(body))

    report = project.json("check", "--select", rule)

    assert report["findings"] == []
    assert (report["targets"][0]["status"], report["targets"][0]["skipped_rules"]) == ("partial", [rule])


def test_a_fault_beside_an_assumption_is_still_found(project):
    body = """
        def make(llm, customer: str):
            def lookup() -> str:
                "Look the customer up."
                return customer
            prompt = f"Help {customer}. Always call the `refund` tool."
            return create_deep_agent(llm, [lookup], system_prompt=prompt, interrupt_on={"lookup": True})
    """
    project.write("agent.py", DEEP.encode() + agent_file(body))

    found = {finding["rule"] for finding in project.json("check")["findings"]}

    assert found == {"prompt-unknown-tool", "interrupt-no-checkpointer"}
    assert project.json("show", "agent.py")["agents"][0]["assumed"] == ["model", "system_prompt"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def make(llm):\n    return create_agent(llm, [pnig])", "NameError"),
        ("def make(llm):\n    return create_agent(llm, system_prompt={'a': 'b'}['c'])", "KeyError"),
        (
            "def text(llm):\n    return open('prompt.md').read()\ndef make(llm):\n    text(llm)\n    BUILD",
            "FileNotFound",
        ),
        ("def make(llm):\n    return create_agent(llm, promt='x')", "TypeError"),
        ("def make(desk):\n    {'a': 1}[desk]\n    BUILD\ndef main(x):\n    make('b')", "KeyError"),
        ("def make(llm):\n    BUILD\ndef main():\n    make(mdoel)", "NameError"),
        ("import socket\nsocket.create_connection(('localhost', 9))\nimport absent\nBUILD", "ModuleNotFoundError"),
        ("def make(name: str):\n    '{name} {\"a\": 1}'.format(name=name)\n    BUILD", "KeyError"),
        ("def text(name): ...\ndef make(name: str):\n    text(nmae=name)\n    BUILD", "TypeError"),
        ("def text(): ...\ndef make():\n    text().strip()\n    BUILD", "AttributeError"),
        ("import sys\ntry:\n    open('prompt.md')\nexcept OSError:\n    sys.exit(1)\nBUILD", "FileNotFoundError"),
    ],
    ids=[
        "name",
        "key",
        "file",
        "keyword",
        "real argument",
        "caller",
        "behind a client",
        "braces",
        "helper's keyword",
        "none",
        "logged",
    ],
)
def test_a_real_fault_still_stops_the_target(project, body, cause):
    project.write("agent.py", agent_file(body))

    report = project.json("check", "--ignore", "nonexistent-api")

    assert report["targets"][0]["status"] == "failed"
    assert cause in report["targets"][0]["reason"]


def test_the_applications_own_fallback_comes_before_a_stand_in(project):
    project.write("cache.py", "import socket\nclient = socket.create_connection(('localhost', 9))")
    body = (
        "try:\n    from cache import client\nexcept OSError:\n    client = None\nassert client is None\nagent = BUILD"
    )
    project.write("agent.py", agent_file(body))

    (target,) = project.json("check")["targets"]

    assert (target["agents"], target["assumed"]) == (["main"], [])


def test_what_the_user_allows_is_not_allowed_to_made_up_arguments(project):
    kept = project.write("orders.txt", "kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        body = f"""
            import socket
            def refund(order: str):
                open("orders.txt", "w").close()
                socket.create_connection({server.getsockname()!r})
                BUILD
        """
        project.write("agent.py", agent_file(body))

        report = project.json("check", "--allow", "network,write")

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (report["targets"][0]["agents"], kept.read_text()) == (["main"], "kept")


def test_a_script_that_cannot_run_is_a_side_file_and_fails_only_a_strict_run(project):
    project.write("agent.py", agent_file("def make():\n    return BUILD"))
    project.write("plot.py", "from agent import make\nimport absent\nmake()")

    result = project.run("check")

    assert result.exit_code == 0
    assert "plot.py" not in result.stderr
    assert "1 of 1 construction site seen. 1 side file not seen" in result.stdout
    assert "plot.py: it could not be run" in project.run("check", "--verbose").stderr
    assert project.run("check", "--fail-on-partial").exit_code == 2
    assert project.run("check", "agent.py", "plot.py").exit_code == 2


def test_a_caller_that_does_not_parse_fails_the_run(project):
    project.write("agent.py", agent_file("def make():\n    return BUILD"))
    project.write("main.py", "from agent import make\n<<<<<<< HEAD\nmake()\n")

    assert project.run("check").exit_code == 2


def test_a_site_that_nothing_reaches_is_named_and_fails_until_it_is_excluded(project):
    project.write("agent.py", agent_file())
    project.write("old/agent.py", agent_file("agent = BUILD\ndef later():\n    import absent\n    BUILD"))

    result = project.run("check")
    assert result.exit_code == 2
    assert "2 of 3 construction sites seen; not `old/agent.py:12`" in result.stdout
    assert "No module named 'absent'" in result.stderr

    project.write("pyproject.toml", '[tool.stacklint]\nexclude = ["old/"]')
    assert project.run("check").exit_code == 0


def test_the_settings_that_a_failure_prints_get_past_it(project):
    project.write("libs/shared/names.py", "")
    project.write("app/agent.py", agent_file("import names\nagent = BUILD"))

    failed = project.run("check")
    project.write("pyproject.toml", re.search(r"^\[tool.*\n.*", failed.stderr, re.MULTILINE)[0])

    assert (failed.exit_code, project.run("check").exit_code) == (2, 0)


def test_a_made_up_model_keeps_the_defaults_that_its_factories_give(project):
    source = """
        from pydantic import BaseModel, Field

        class Options(BaseModel):
            features: list[str] = Field(default_factory=lambda: ["ping"])

        def make(options: Options):
            return create_agent("anthropic:claude-haiku-4-5", [ping for _ in options.features])
    """
    project.write("agent.py", agent_file(source))

    assert tool_names(project.json("show", "agent.py")) == [["ping"]]
