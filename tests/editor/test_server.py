import asyncio
import json
import sys

import pytest
from lsprotocol import types
from support.sources import PRELUDE_LINES, agent_file

from stacklint.editor.trust import Trust, TrustedWorkers
from stacklint.settings import load_project
from stacklint.targets.inspection import find_targets, run_targets
from stacklint.targets.options import LoadOptions

pytestmark = [pytest.mark.long, pytest.mark.asyncio(loop_scope="module")]

SUBCLASS = """\
from deepagents import FilesystemMiddleware, create_deep_agent

\f
class ReadOnlyFiles(FilesystemMiddleware):
    def __init__(self):
        super().__init__(tools=["ls", "read_file"])


note = "审查 🧐"; agent = create_deep_agent("anthropic:claude-haiku-4-5", system_prompt="审查 🧐", middleware=[ReadOnlyFiles()])
"""  # noqa: E501
UNKNOWN_TOOL = agent_file().replace(b"You answer.", "你好 👋 Use the `nope` tool.".encode())
OPAQUE = """
from deepagents import create_deep_agent
from langchain_core.runnables import RunnableLambda

wire = {"name": "wire", "description": "Passes on news.", "runnable": RunnableLambda(lambda state: state)}
agent = create_deep_agent("anthropic:claude-haiku-4-5", system_prompt="You answer.", subagents=[wire])
"""
SKILLED = """
import pathlib
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend

here = pathlib.Path(__file__).parent
disk = FilesystemBackend(here / "files", virtual_mode=True)
prompt = (here / "prompt.md").read_text()
agent = create_deep_agent("anthropic:claude-haiku-4-5", system_prompt=prompt, backend=disk, skills=["/skills/"])
"""


def marker(file):
    """Code that leaves a trace if it runs outside the guard."""
    return f"open({str(file)!r}, 'w').close()\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_finding_has_its_places_its_page_and_a_fix_that_mends_it(editor, line_end):
    editor.write("agent.py", SUBCLASS.replace("\n", line_end).encode("utf-8-sig"))
    editor.open("agent.py")
    (found,) = await editor.diagnostics("agent.py", "subclass-appended")

    assert editor.marked("agent.py", found.range) == "ReadOnlyFiles"
    assert editor.marked("agent.py", found.related_information[-1].location.range) == "ReadOnlyFiles()"
    assert "help: " in found.message
    assert "## Why it matters" in await editor.hover("agent.py", found.range.start)

    fix, _ignore = (await editor.actions("agent.py")).values()
    editor.apply(fix)
    await editor.diagnostics("agent.py")
    assert f'    name = "FilesystemMiddleware"{line_end}' in editor.text("agent.py")


async def test_ignore_here_silences_the_finding(editor):
    editor.write("agent.py", UNKNOWN_TOOL)
    editor.open("agent.py")
    (found,) = await editor.diagnostics("agent.py", "prompt-unknown-tool")
    assert "nope" in editor.marked("agent.py", found.range) and len(editor.marked("agent.py", found.range)) <= 6

    editor.apply((await editor.actions("agent.py"))["Ignore prompt-unknown-tool here"])
    await editor.diagnostics("agent.py")
    assert editor.text("agent.py").endswith('tool.")  # stacklint: ignore[prompt-unknown-tool]\n')


async def test_hints_and_hover_give_the_figures_of_the_tokens_command(editor, project):
    editor.write("agent.py", agent_file())
    editor.open("agent.py")
    hints = await editor.hints("agent.py")
    (counted,) = project.json("tokens", editor.folder / "agent.py")["agents"]

    total, tool = counted["total"], counted["tools"][0]["total"]
    assert hints == {3: f"{tool} tokens", PRELUDE_LINES: f"{total:,} tokens a call"}
    hover = await editor.hover("agent.py", types.Position(PRELUDE_LINES, 10))
    assert "claude-haiku-4-5" in hover and ["ping", str(tool)] in [line.split() for line in hover.splitlines()]
    assert await editor.hover("agent.py", types.Position(0, 0)) is None


async def test_unsaved_text_is_not_run_moves_the_hints_and_withholds_the_fix(editor):
    editor.write("agent.py", SUBCLASS)
    editor.open("agent.py")
    await editor.diagnostics("agent.py", "subclass-appended")
    editor.type("agent.py", f"raise SystemExit\n\n{SUBCLASS}")

    assert list(await editor.hints("agent.py")) == [10]
    ((title, ignore),) = (await editor.actions("agent.py")).items()
    assert title == "Ignore subclass-appended here"
    assert [edit.range.start.line for edits in ignore.edit.changes.values() for edit in edits] == [5]


async def test_a_prompt_file_a_skill_and_the_settings_update_the_agent(editor):
    editor.write("pyproject.toml", "[tool.stacklint]\nselect = ['prompt', 'context']")
    editor.write("agent.py", SKILLED)
    editor.write("prompt.md", "You answer.")
    editor.write("files/skills/one/SKILL.md", "---\nname: one\ndescription: One.\n---\n")
    editor.open("agent.py")
    await editor.diagnostics("agent.py")

    editor.save("prompt.md", "Use the `nope` tool.")
    await editor.diagnostics("agent.py", "prompt-unknown-tool")
    editor.save("pyproject.toml", "[tool.stacklint]\nselect = ['context']")
    await editor.diagnostics("agent.py")
    before = await editor.hints("agent.py")
    editor.save("files/skills/one/SKILL.md", f"---\nname: one\ndescription: {'Much longer. ' * 9}\n---\n")
    editor.open("agent.py")
    assert await editor.hints("agent.py") != before

    editor.write("pyproject.toml", "[tool.stacklint]\nselekt = []")  # By another program, so no save is announced.
    (found,) = await editor.diagnostics("pyproject.toml", "settings-invalid")
    assert "did you mean `select`?" in found.message
    editor.save("pyproject.toml", "")
    await editor.diagnostics("pyproject.toml")


async def test_a_failure_shows_at_its_cause_and_in_the_target(editor):
    editor.write("helper.py", "x = 1\nraise KeyError('x')")
    editor.write("agent.py", agent_file("import helper\nagent = BUILD"))
    editor.open("agent.py")
    (cause,) = await editor.diagnostics("helper.py", "target-failed")
    (own,) = await editor.diagnostics("agent.py", "target-failed")
    assert cause.range.start.line == 1
    assert own.related_information[0].location.uri == editor.id("helper.py").uri

    editor.save("agent.py", OPAQUE)
    (gap,) = await editor.diagnostics("agent.py", "target-partial")
    assert editor.marked("agent.py", gap.range).startswith('{"name": "wire"')
    await editor.diagnostics("helper.py")


async def test_a_newer_save_ends_a_run_that_would_outlast_the_test(editor):
    editor.write("pyproject.toml", "[tool.stacklint]\ntimeout = 3600")
    editor.write("agent.py", agent_file())
    editor.open("agent.py")
    await editor.diagnostics("agent.py")
    editor.save("agent.py", agent_file("import threading\nthreading.Event().wait()\nagent = BUILD"))
    await asyncio.sleep(0.5)
    editor.save("agent.py", UNKNOWN_TOOL)
    await editor.diagnostics("agent.py", "prompt-unknown-tool")


async def test_a_project_within_the_workspace_is_checked_by_its_own_settings(editor):
    editor.write("outer.py", UNKNOWN_TOOL)
    editor.write("inner/agent.py", UNKNOWN_TOOL)
    editor.write("inner/pyproject.toml", "[tool.stacklint]\nseverity = { prompt = 'info' }")
    editor.write("tests/test_agent.py", agent_file())
    for name in ("outer.py", "inner/agent.py", "tests/test_agent.py"):
        editor.open(name)

    assert await editor.hints("tests/test_agent.py") == {PRELUDE_LINES: "not checked"}
    (inner,) = await editor.diagnostics("inner/agent.py", "prompt-unknown-tool")
    (outer,) = await editor.diagnostics("outer.py", "prompt-unknown-tool")
    assert inner.severity == types.DiagnosticSeverity.Information != outer.severity


async def test_allow_is_not_honoured(editor):
    editor.write("pyproject.toml", "[tool.stacklint]\nallow = ['write', 'subprocess']")
    editor.write("agent.py", agent_file("import subprocess\nsubprocess.run(['touch', 'ran'])\nagent = BUILD"))
    editor.open("agent.py")
    assert await editor.hints("agent.py")
    assert ["never honours `allow`" in each.message for each in editor.client.messages] == [True]
    assert not (editor.folder / "ran").exists()


async def test_nested_settings_get_no_more_trust_than_the_outer_ones(editor, tmp_path):
    trace = tmp_path / "ran"
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "own.py").write_text(marker(trace))
    editor.write("pyproject.toml", "[tool.stacklint]\ntargets = ['agent.py', 'inner/agent.py']\nallow = ['subprocess']")
    editor.write("inner/pyproject.toml", f"[tool.stacklint]\nallow = ['subprocess']\nrule-paths = ['{tmp_path}/rules']")
    editor.write("inner/agent.py", agent_file("import subprocess\nsubprocess.run(['touch', 'ran'])\nagent = BUILD"))
    editor.write("agent.py", UNKNOWN_TOOL)
    editor.open("agent.py")
    await editor.diagnostics("inner/agent.py", "target-partial", "target-partial")
    assert any("`rule-paths` is outside" in each.message for each in editor.client.messages)
    assert not trace.exists() and not (editor.folder / "inner" / "ran").exists()


async def test_a_trusted_project_cannot_bring_in_code_from_outside(editor, tmp_path):
    trace = tmp_path / "ran"
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "own.py").write_text(marker(trace))
    (tmp_path / "stranger.py").write_bytes(agent_file())
    (tmp_path / "python").write_text(f"#!{sys.executable}\n{marker(trace)}")
    (tmp_path / "python").chmod(0o755)
    (editor.folder / "linked.py").symlink_to(tmp_path / "stranger.py")
    editor.write("agent.py", agent_file())
    editor.write("pyproject.toml", f"[tool.stacklint]\npython = '{tmp_path}/python'\nrule-paths = ['{tmp_path}/rules']")
    editor.open("agent.py")

    (interpreter,) = await editor.diagnostics("agent.py", "target-failed")
    (link,) = await editor.diagnostics(tmp_path / "stranger.py", "target-failed")
    assert "the interpreter" in interpreter.message and "stranger.py is outside" in link.message
    assert ["`rule-paths` is outside" in each.message for each in editor.client.messages] == [True]
    assert not trace.exists()


async def test_a_clone_that_is_not_trusted_runs_nothing_and_the_way_in_is_said_once(editor, tmp_path, monkeypatch):
    trace = tmp_path / "ran"
    monkeypatch.chdir(tmp_path)
    clone = await editor.start(tmp_path, "--trust", editor.folder, workspace=tmp_path)
    clone.write(".venv/bin/python", f"#!{sys.executable}\n{marker(trace)}")
    (tmp_path / ".venv/bin/python").chmod(0o755)
    clone.write("rules/own.py", marker(trace))
    clone.write(
        "pyproject.toml", f"[tool.stacklint]\nrule-paths = ['rules']\nbefore-import = {json.dumps(marker(trace))}"
    )
    for name in ("one.py", "two.py"):
        clone.write(name, UNKNOWN_TOOL)
        clone.open(name)
        clone.save(name, UNKNOWN_TOOL)
        assert await clone.hints(name) == {}
    await clone.stop()

    (said,) = clone.client.messages
    assert f"stacklint server --trust {tmp_path}" in said.message
    assert not clone.client.diagnostics
    assert not trace.exists()


async def test_a_trusted_package_imports_nothing_that_lies_beside_it(project):
    project.write("pyproject.toml", "")
    project.write("stranger.py", "")
    project.write("mine/__init__.py", "")
    project.write("mine/prompts.py", "")
    project.write("mine/agent.py", "from . import prompts\nimport stranger")
    settings = load_project(project.folder)
    with TrustedWorkers(Trust([project.folder / "mine"]), python_is_chosen=False) as workers:
        (snapshot,) = run_targets(find_targets(["mine/agent.py"], settings), settings, LoadOptions(), workers)
    assert "`stranger`" in snapshot.failure.message.replace("'", "`")
    assert f"{project.folder} is not trusted" in snapshot.failure.help
