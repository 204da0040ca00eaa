"""What a reviewer would want to know. `released/stacklint.lock` was written by release 0.1, and is never edited."""

import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from stacklint.cli import lock as lock_command
from stacklint.compare.lockfile import read_lock

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def desk(project):
    shutil.copytree(RELEASED, project.folder, dirs_exist_ok=True)
    return project


def edit(project, name, *pairs):
    text = (project.folder / name).read_text()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    project.write(name, text)


def changes(project):
    return {(each["kind"], each["name"], each["widens"]) for each in project.json("diff")["changes"]}


@pytest.mark.long
def test_a_released_lock_shows_only_what_has_really_changed(desk):
    if read_lock(RELEASED / "stacklint.lock")["desk.py"].library != f"deepagents {version('deepagents')}":
        pytest.skip("the lock holds the prompts of another release of deepagents")
    # It was written without langchain-aws, which the tests have, and for which deepagents adds a layer.
    installed_since = {("middleware-added", "BedrockPromptCachingMiddleware", False)}
    assert changes(desk) == installed_since

    edit(desk, "desk.py", ("Settle it.", "Pay."))

    assert changes(desk) == {*installed_since, ("prompt-changed", "user", False)}


@pytest.mark.long
def test_limits_settings_hooks_skills_and_access_are_locked(desk):
    (desk.folder / "tenant.py").unlink()
    desk.write("pyproject.toml", '[tool.stacklint.scenario.guest]\ncontext = { role = "guest" }\n')
    desk.write("skills/refunds/pay.sh", "echo 1")
    desk.run("lock")
    remark = ("    return handler(request)", "    # Fine.\n    return (\n        handler(request)\n    )")
    edit(desk, "desk.py", remark, ("may_call(name, role):", "may_call(name: str, role):\n    'Says so.'"))
    assert changes(desk) == set()

    desk.write("skills/refunds/pay.sh", "echo 2")
    model = ("temperature=0", 'temperature=1, base_url="https://me:hush@gateway.example/v1"')
    edit(desk, "desk.py", ("run_limit=5", "run_limit=50"), ('role == "staff"', "role"), model)

    assert changes(desk) == {
        ("middleware-argument-changed", "ToolCallLimitMiddleware", True),
        ("access-changed", "refund", True),
        ("hook-changed", "staff_only", False),
        ("endpoint-changed", "gateway.example", False),
        ("model-setting-changed", "temperature", False),
        ("skill-changed", "/skills/refunds/SKILL.md", False),
    }


def test_two_runs_at_once_keep_both_targets(project, monkeypatch):
    for name in ("a.py", "b.py"):
        project.write(name, 'from langchain.agents import create_agent\nagent = create_agent("openai:gpt-4.1")')
    survey = lock_command.survey

    def overtaken(*arguments):
        monkeypatch.setattr(lock_command, "survey", survey)
        project.run("lock", "b.py")
        return survey(*arguments)

    monkeypatch.setattr(lock_command, "survey", overtaken)
    project.run("lock", "a.py")

    assert list(read_lock(project.folder / "stacklint.lock")) == ["a.py", "b.py"]


GUARDED = """
import os, re
from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallLimitMiddleware, wrap_tool_call

HIDDEN = re.compile(re.escape(os.environ["DB_PASSWORD"]))

@wrap_tool_call
def %s(request, handler):
    if HIDDEN.search(str(request.tool_call)):
        raise PermissionError
    return handler(request)

limit = ToolCallLimitMiddleware(run_limit=%s if os.getenv("STAGE") else 5)
agent = create_agent("openai:gpt-4.1", middleware=[limit, %s])
"""


def test_a_scenarios_limit_shows_a_new_name_widens_nothing_and_an_escaped_secret_stays_out(project):
    project.write("pyproject.toml", '[tool.stacklint.scenario.prod]\nenv = { STAGE = "prod" }')
    project.write("agent.py", GUARDED % ("guard", 30, "guard"))
    secret = ("--env", "DB_PASSWORD=Summer.Rain-2024")
    project.run("lock", "agent.py", *secret)
    project.write("agent.py", GUARDED % ("scrub", 3000, "scrub"))

    changes = project.json("diff", "agent.py", *secret)["changes"]

    assert "Rain" not in (project.folder / "stacklint.lock").read_text(encoding="utf-8")
    assert [(each["message"], each["widens"]) for each in changes] == [
        ("in the scenario prod, `run_limit` of `ToolCallLimitMiddleware` is now 3000; was 30", True),
        ("`scrub` was called `guard`", False),
    ]
