"""`diff --base`."""

import site
import venv

import pytest
from support.repositories import commit, git

from stacklint.compare.change import Comparison, LockChange
from stacklint.output.diff import Difference
from stacklint.output.diff_markdown import render_markdown

SHOP = '''
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langgraph.checkpoint.memory import InMemorySaver

    def refund(order: str) -> str:
        """Pay an order back."""

    gate = HumanInTheLoopMiddleware({"refund": True})
    agent = create_agent(
        "openai:gpt-4.1", [refund], system_prompt="Be kind.", middleware=[gate], checkpointer=InMemorySaver()
    )
'''


@pytest.fixture
def shop(project):
    project.write("shop.py", SHOP)
    git("init", "--initial-branch=main")
    commit()
    git("switch", "--create", "topic")
    return project


def changes(project, *arguments):
    return [(each["target"], each["kind"]) for each in project.json("diff", "--base", "main", *arguments)["changes"]]


def files_of(folder):
    return {file: (file.stat().st_mtime_ns, file.is_file() and file.read_bytes()) for file in folder.rglob("*")}


def test_the_merge_base_is_compared_and_the_repository_is_left_alone(shop, tmp_path_factory):
    git("switch", "main")
    shop.write("shop.py", SHOP.replace("Be kind.", "Written since the branch began."))
    commit()
    git("switch", "topic")
    ran = tmp_path_factory.mktemp("marks") / "ran"
    script = shop.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {ran}\n")
    script.chmod(0o755)
    shop.write(".git/info/attributes", "* filter=mark")
    for setting in ("filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"):
        git("config", setting, script)
    shop.write("shop.py", SHOP.replace("[gate]", "[]"))
    before = files_of(shop.folder)

    result = shop.run("diff", "--base", "main", "--format", "markdown")

    assert result.exit_code == 1
    assert result.stdout.split("\n")[2:4] == ["- **Wider powers:** 2", "- **New findings:** none"]
    assert "prompt" not in result.stdout
    assert files_of(shop.folder) == before
    assert not ran.exists()


def test_new_and_gone_findings_and_the_layer_that_breaks_the_cache(shop):
    long = SHOP.replace('"Be kind."', '"Be kind to all. " * 900').replace("[gate]", "layers")
    long = long.replace("gate = ", "layers = [gate := ").replace("True})", "True})]")
    shop.write("shop.py", long.replace('{"refund"', '{"refnud"'))
    commit()
    clock = """
    from itertools import count
    from langchain.agents.middleware import dynamic_prompt
    ticks = count()
    @dynamic_prompt
    def clock(request):
        return f"{next(ticks)} {request.system_prompt}"
    layers.append(clock)
    agent ="""
    shop.write("shop.py", long.replace("\n    agent =", clock).replace(", checkpointer=InMemorySaver()", ""))

    found = shop.json("diff", "--base", "HEAD")

    assert "refnud" in found["gone_findings"][0]["message"]
    assert "checkpointer" in " ".join(each["rule"] + each["message"] for each in found["new_findings"])
    ((before, after),) = ((cost["before"], cost["after"]) for cost in found["costs"])
    assert (before["breaker"], after["breaker"]["middleware"]) == (None, "clock")
    assert after["dollars"] > before["dollars"] > 0
    assert after["cached_share"] < 0.1 < 0.5 < before["cached_share"]


def test_the_tools_are_tried_when_a_guard_has_changed(shop):
    guard = """
    from langchain.agents.middleware import wrap_tool_call
    from langchain.messages import ToolMessage
    @wrap_tool_call
    def gate(request, handler):
        return handler(request) if request.tool_call["name"] == "ship" else ToolMessage("No.", tool_call_id="1")
    agent ="""
    shop.write("shop.py", SHOP.replace("\n    agent =", guard))
    commit()
    shop.write("shop.py", SHOP.replace("\n    agent =", guard.replace("==", "!=")))

    found = shop.json("diff", "--base", "HEAD")["changes"]

    assert [(each["kind"], each["widens"]) for each in found] == [("access-changed", True), ("hook-changed", False)]


def test_a_gate_that_goes_in_one_scenario_widens(shop):
    shop.write("pyproject.toml", "[tool.stacklint.scenario.guest]\nenv = { ROLE = 'guest' }")
    shop.write("shop.py", SHOP.replace("[gate]", "[gate] if __import__('os').getenv('ROLE') else []"))
    commit()
    shop.write("shop.py", SHOP.replace("[gate]", "[]"))

    access, *others = (each["message"] for each in shop.json("diff", "--base", "HEAD")["changes"])

    assert access == "`refund` now runs without asking in the scenario guest; before, it needs approval"
    assert all(each.startswith("in the scenario guest, ") for each in others)


def test_new_moved_and_deleted_files_and_other_dependencies(shop):
    shop.write("old.py", SHOP.replace("Be kind.", "Old."))
    commit()
    git("branch", "--force", "main")
    shop.write("moved/shop.py", SHOP)
    shop.write("new.py", SHOP.replace("Be kind.", "New."))
    shop.write("requirements.txt", "langchain")
    for name in ("shop.py", "old.py"):
        (shop.folder / name).unlink()

    found = shop.json("diff", "--base", "main")

    assert [(each["target"], each["kind"]) for each in found["changes"]] == [
        ("new.py", "agent-added"),
        ("old.py", "agent-removed"),
    ]
    assert "the dependencies differ (`requirements.txt`)" in found["notes"][0]
    assert changes(shop, "new.py") == [("new.py", "agent-added")]


def test_ignored_files_and_new_settings_hold_for_both_sides(shop):
    shop.write(".gitignore", "local/")
    shop.write("local/prompt.txt", "Be kind.")
    prompt = "open('local/prompt.txt').read() + __import__('os').environ['TONE'] + __file__"
    shop.write("shop.py", SHOP.replace('"Be kind."', prompt))
    commit()
    shop.write("pyproject.toml", "[tool.stacklint]\ntargets = ['shop.py']\nenv = { TONE = 'calm' }")

    result = shop.run("diff", "--base", "HEAD")

    assert (result.exit_code, result.stdout.split("\n")[0]) == (0, "No changes in 1 agent."), result.stdout


def test_a_base_that_does_not_build_is_named_and_not_compared(shop):
    shop.write("shop.py", f"{SHOP}\n    1 / 0")
    commit()
    shop.write("shop.py", SHOP)

    result = shop.run("diff", "--base", "HEAD", "--exit-zero", "--format", "markdown")

    assert result.exit_code == 2
    assert "error: shop.py (at HEAD (" in result.stderr
    assert "**Wider powers:** unknown" in result.stdout
    assert "added" not in result.stdout


def test_what_git_cannot_give_is_said(shop, monkeypatch, tmp_path_factory):
    def error(ref):
        result = shop.run("diff", "--base", ref)
        assert result.exit_code == 2
        return result.stderr

    assert "git knows no commit `mian`" in error("mian")
    assert "git knows no commit `--all`" in error("--all")
    commit()
    monkeypatch.chdir(tmp_path_factory.mktemp("clone"))
    assert "needs a git repository" in error("main")
    git("clone", "--depth=1", "--no-single-branch", shop.folder.as_uri(), ".")
    assert "did you mean `origin/main`?" in error("main")
    assert "too shallow" in error("origin/main")


SETUPTOOLS_FINDER = """
import importlib.util, sys
MAPPING = {{"{name}": "{folder}/{name}"}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.append(Finder)
"""


@pytest.mark.long
def test_the_old_side_imports_the_old_code_however_it_is_installed(shop):
    names = ["on_path", "by_pth", "by_setuptools", "by_finder", "installed"]
    folders = {name: shop.folder / "libs" / f"{name}_home" for name in names}
    environment = shop.folder / ".venv"
    venv.create(environment, symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    lines = [*site.getsitepackages(), folders["by_pth"]]
    for name, module in {"by_setuptools": "__editable___a_finder", "by_finder": "_redirector"}.items():
        (packages / f"{module}.py").write_text(SETUPTOOLS_FINDER.format(name=name, folder=folders[name]))
        lines.append(f"import {module}")
    (packages / "all.pth").write_text("\n".join(map(str, lines)))
    record = packages.relative_to(shop.folder) / "installed-1.dist-info"
    shop.write(record / "direct_url.json", f'{{"url": "{folders["installed"].as_uri()}", "dir_info": {{}}}}')
    shop.write(record / "RECORD", "installed/__init__.py,,")
    shop.write(record.parent / "installed/__init__.py", "TEXT = 'new installed'")
    shop.write(".gitignore", ".venv\n__pycache__")
    shop.write("shop.py", SHOP.replace('"Be kind."', f"'\\n'.join(__import__(name).TEXT for name in {names})"))
    for age in ("old", "new"):
        for name, folder in folders.items():
            shop.write(folder / name / "__init__.py", f"TEXT = '{age} {name}'")
        if age == "old":
            commit()

    result = shop.spawn("diff", "--base", "HEAD", env={"PYTHONPATH": str(folders["on_path"])})

    assert [name for name in names if f"-old {name}" not in result.stdout] == [], result.stderr
    assert [name for name in names if f"+new {name}" not in result.stdout] == []


def test_a_comment_always_fits_and_says_what_it_leaves_out():
    text = tuple(f"+{'名' * 200} @team" for _ in range(500))
    many = [LockChange("tool-added", "a", f"tool @{number} {'x ' * 900}", number < 300, text) for number in range(900)]

    comment = render_markdown(Difference(Comparison(tuple(many), (), 1, ("a.py",), ()), []))

    assert len(comment.encode()) < 65_000
    assert comment.count("more do not fit here") == 2
    assert "tool @1" not in comment
