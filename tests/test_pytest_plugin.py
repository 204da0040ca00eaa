"""The plugin as a user runs it: in a pytest of its own."""

import os
import subprocess
import sys

import pytest
from support.workflow import APPENDED, CLEAN, configure

pytestmark = pytest.mark.long

USER_TESTS = """
import pytest
from stacklint import Call, StacklintError

def test_stack(agent_stack):
    stack = agent_stack("clean.py")
    stack.assert_order("FilesystemMiddleware", "SubAgentMiddleware")
    assert "read_file" in stack.tools and "execute" not in stack.tools
    assert stack.system_prompt.startswith("Help.")
    assert stack.tokens > sum(stack.tool_tokens.values()) > 500
    assert stack.subagents == ["general-purpose"]
    assert "task" not in stack.subagent("general-purpose").tools
    assert agent_stack("clean.py", "general-purpose").agent.parent_name
    assert stack.findings == []
    assert [finding.rule for finding in agent_stack("faulty.py").findings] == ["subclass-appended"]
    trace = stack.subagent("general-purpose").rehearse("Look.", [Call("ls", result="a.txt"), Call("glob")])
    assert trace.tools_run == ["task", "ls", "glob"]
    assert "a.txt" in [block.text for message in trace.requests[2].messages for block in message.blocks]

def test_what_is_wrong_or_unseen_raises(agent_stack):
    with pytest.raises(AssertionError, match="but the stack is .*FilesystemMiddleware > SubAgentMiddleware"):
        agent_stack("clean.py").assert_order("SubAgentMiddleware", "FilesystemMiddleware")
    with pytest.raises(AssertionError):
        agent_stack("clean.py").assert_order("Missing")
    with pytest.raises(StacklintError, match="the choices are"):
        agent_stack("clean.py", "nobody")
    with pytest.raises(StacklintError, match="no such file"):
        agent_stack("gone.py")
"""
FACTORY = """
from deepagents import create_deep_agent

def build(connection):
    return create_deep_agent(connection.model)
"""


def run_pytest(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "stacklint", "-p", "xdist", *arguments]
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # The other plugins cost seconds.
    return subprocess.run(command, capture_output=True, text=True, env=environment).stdout


def test_the_fixture_and_a_test_for_each_target(project):
    configure(project, 'select = ["stack"]\n[tool.pytest.ini_options]\ntestpaths = ["tests"]')
    project.write("tests/test_agent.py", USER_TESTS)
    project.write("clean.py", CLEAN)
    project.write("faulty.py", APPENDED)
    project.write("factory.py", FACTORY)
    project.write(
        "uses.py",
        """
        from types import SimpleNamespace
        from factory import build

        agent = build(SimpleNamespace(model="anthropic:claude-sonnet-4-6"))
        """,
    )

    output = run_pytest("--stacklint", "-p", "pytest_lsp.plugin")  # It fails on a test without `funcargs`.

    assert "1 failed, 4 passed, 1 skipped" in output, output
    assert "FAILED stacklint::faulty.py" in output
    assert "warning[subclass-appended]: `Patcher` runs beside" in output


def test_xdist_spreads_the_targets_and_one_that_cannot_be_inspected_fails(project):
    configure(project, 'select = ["stack"]\ntargets = ["clean.py", "gone.py"]')
    project.write("clean.py", CLEAN)
    output = run_pytest("--stacklint", "-n", "2", "-m", "stacklint")
    assert "1 failed, 1 passed" in output, output
    assert "there is no such file" in output


def test_unused_it_imports_nothing_and_reads_no_settings(project):
    configure(project, "misspelt = true")
    project.write(
        "test_plain.py",
        """
        import sys

        def test_modules():
            assert [name for name in sys.modules if name.startswith("stacklint.")] == ["stacklint.pytest_plugin"]
        """,
    )
    assert " 1 passed in " in run_pytest()
