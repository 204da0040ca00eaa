"""Which settings a target takes, and what is said of those that none takes."""

import json

import pytest
from support.workflow import APPENDED, CLEAN, add_rule, configure, rules_found

import stacklint
from stacklint.settings import load_project
from stacklint.targets.inspection import inspect_targets
from stacklint.targets.options import LoadOptions

SHOP = """\
import os
from langchain.agents import create_agent
from langchain.tools import tool

@tool
def refund(order: str) -> str:
    '''Refund an order.'''

def make(*tools):
    return create_agent("openai:gpt-4.1", list(tools), system_prompt="Help.")

"""
OPEN = f"{SHOP}graph = make(refund)\n"
DENY = "policy.deny = ['refund']\n"


def nest(project, settings, source=OPEN, folder="backend"):
    project.write(f"{folder}/agent.py", source)
    project.write(f"{folder}/pyproject.toml", f"[tool.stacklint]\n{settings}")


def targets(project, *arguments):
    return [each["target"] for each in project.json("check", *arguments)["targets"]]


def breaches(project, *arguments):
    findings = project.json("check", *arguments)["findings"]
    return [each["message"] for each in findings if each["rule"] == "policy-violated"]


@pytest.mark.parametrize("arguments", [[], ["backend"], ["backend/agent.py"], ["backend/agent.py:graph"]])
@pytest.mark.parametrize("settings", [DENY, f"[tool.stacklint.target.'agent.py:graph']\n{DENY}"])
def test_a_nested_policy_holds_from_the_root(project, arguments, settings):
    nest(project, settings)
    result = project.run("check", *arguments)
    assert result.exit_code == stacklint.check(*arguments).exit_code() == 1
    assert "refund runs" in result.stdout and "backend/pyproject.toml" in result.stdout


def test_a_target_beside_the_working_folder_takes_its_own_settings(project, monkeypatch):
    nest(project, DENY)
    nest(project, "", folder="other")
    monkeypatch.chdir("other")
    assert breaches(project, "../backend/agent.py") and not breaches(project)


def test_a_caller_outside_does_not_stand_in_for_the_nested_target(project):
    nest(project, DENY, SHOP.replace("*tools", "tools=(refund,)"))
    project.write("app.py", "from backend.agent import make\ngraph = make()")
    assert breaches(project)


def test_every_command_loads_with_the_nested_settings(project):
    source = CLEAN.replace('"Help."', '__import__("os").environ.get("WORD", "none")')
    nest(project, "env.WORD = 'nested'\nmax-tokens = 1\nscenario.guest.env.WORD = 'guest-word'", source)
    assert "nested" in project.run("show", "backend/agent.py").stdout
    assert "guest-word" in project.run("show", "backend/agent.py", "--scenario", "guest").stdout
    assert project.run("trace", "backend/agent.py", "--scenario", "guest").exit_code == 0
    assert project.run("tokens", "backend/agent.py").exit_code == 1
    assert project.run("tokens", "backend/agent.py", "--max-tokens", 10**6).exit_code == 0
    assert project.run("report", "backend").exit_code == 0
    assert "token-budget-exceeded" in (project.folder / "stacklint-report.html").read_text()
    assert project.run("lock").exit_code == project.run("diff").exit_code == 0
    nest(project, "env.WORD = 'changed'", source)
    assert project.run("diff").exit_code == 1


def test_rules_are_chosen_for_each_target_and_flags_override_every_file(project):
    add_rule(project, "yield Finding('house', at=agent.place, help='x')", settings="ignore = ['stack']")
    project.write("agent.py", APPENDED)
    nest(project, "severity.stack = 'info'", APPENDED)
    nest(project, "per-file-ignores.'/agent.py' = ['stack']", APPENDED, "quiet")
    found = [(each["rule"], each["severity"]) for each in project.json("check")["findings"]]
    assert found == [("house-rule", "warning"), ("subclass-appended", "info")]
    assert rules_found(project, "--ignore", "stack") == ["house-rule"]


def test_a_comment_is_not_unused_where_its_rule_is_off(project):
    nest(project, "ignore = ['stack']", f"{CLEAN.rstrip()}  # stacklint: ignore[subclass-appended]\n")
    assert rules_found(project) == []
    project.write("backend/pyproject.toml", "[tool.stacklint]")
    assert rules_found(project) == ["unused-ignore"]


def test_the_exit_code_follows_nested_settings(project):
    nest(project, "fail-on = 'error'", APPENDED)
    assert project.run("check").exit_code == 0
    nest(project, "", APPENDED, "strict")
    assert project.run("check", "strict", "--write-baseline", "strict/known.json").exit_code == 0
    assert project.run("check").exit_code == 1
    nest(project, "baseline = 'known.json'", APPENDED, "strict")
    assert project.run("check", "strict").exit_code == 0


def test_advice_names_the_nested_file_and_its_own_key(project):
    nest(project, "fail-on-partial = true")
    result = project.run("check", "--no-probe")
    assert result.exit_code == 2
    assert "in backend/pyproject.toml:" in result.stderr and '[tool.stacklint.target."agent.py"]' in result.stderr


@pytest.mark.parametrize(
    ("outer", "inner", "found"),
    [
        ("", "targets = ['agent.py']", ["backend/agent.py"]),
        ("", "targets = ['agent:graph']", ["backend/agent.py:graph"]),
        ("", "targets = ['.']\nexclude = ['/demo.py']", ["backend/agent.py"]),
        ("", "targets = ['gone.py']", ["backend/gone.py"]),
        ("", "exclude = ['/demo.py']", ["backend/agent.py"]),
        ("exclude = ['backend/demo.py']", "targets = ['agent.py', 'demo.py']", ["backend/agent.py"]),
        ("exclude = ['backend']", "nonsense = 1", []),
        ("", "nonsense = 1", ["backend/pyproject.toml"]),
    ],
)
def test_a_search_follows_nested_targets_and_exclude(project, outer, inner, found):
    configure(project, outer)
    nest(project, inner)
    project.write("agent.py", CLEAN)
    project.write("backend/demo.py", CLEAN)
    assert sorted(targets(project)) == ["agent.py", *found]


def test_a_broken_file_that_is_not_ours_is_passed_over(project):
    project.write("template/agent.py", CLEAN)
    project.write("template/pyproject.toml", "{{ cookiecutter }}")
    assert project.run("check").exit_code == 0
    project.write("template/pyproject.toml", "[tool.stacklint]".encode("utf-16"))
    assert "not saved as UTF-8" in project.run("check", "template/agent.py").stderr


@pytest.mark.parametrize(
    ("outer", "flags", "writes"), [("", [], False), ("allow = ['write']", [], True), ("", ["--allow", "write"], True)]
)
def test_a_nested_allow_lifts_no_guard_that_the_run_leaves_on(project, outer, flags, writes):
    configure(project, outer)
    nest(project, "allow = ['write']", f"open('made', 'w').close()\n{CLEAN}")
    result = project.run("check", *flags)
    assert (project.folder / "backend" / "made").exists() is writes
    assert ("pass `--allow write`" in result.stderr) is not writes


def test_a_nested_lock_supplies_the_lists_of_servers(project):
    def lock(file, target, *servers):
        listed = [{"name": name, "key": name, "instructions": file} for name in servers]
        project.write(file, json.dumps({"targets": {target: {"servers": listed}}}))

    class Recording:
        def run(self, _python, jobs, _parallel):
            self.servers = {each["name"]: each["instructions"] for each in jobs[0].servers}
            return iter([stacklint.Snapshot(jobs[0].target)])

    nest(project, "")
    lock("stacklint.lock", "backend/agent.py", "both", "outer")
    lock("backend/stacklint.lock", "agent.py", "both")
    list(inspect_targets([], load_project(project.folder), LoadOptions(), workers=(workers := Recording())))
    assert workers.servers == {"both": "backend/stacklint.lock", "outer": "stacklint.lock"}


@pytest.mark.long
def test_the_cache_notices_nested_settings(project):
    project.write("backend/agent.py", OPEN)
    for text, code in [(None, 0), (DENY, 1), (f"{DENY}ignore = ['policy']", 0)]:
        if text:
            project.write("backend/pyproject.toml", f"[tool.stacklint]\n{text}")
        assert [project.spawn("check", "--cache").returncode for _ in range(2)] == [code, code]


@pytest.mark.parametrize("arguments", [[], ["backend/agent.py"]])
def test_an_outer_table_holds_until_there_are_nearer_settings_and_then_says_so(project, arguments):
    configure(project, f"[tool.stacklint.target.'backend/agent.py']\n{DENY}")
    project.write("backend/agent.py", OPEN)
    project.write("backend/pyproject.toml", "[project]\ndependencies = ['stacklint']")
    assert project.run("check", *arguments).exit_code == 1
    nest(project, "")
    result = project.run("check", *arguments)
    assert result.exit_code == 2 and "takes its settings from backend/pyproject.toml" in result.stderr


def test_an_outer_policy_is_not_dropped_in_silence(project):
    configure(project, DENY)
    nest(project, "")
    assert project.run("check").exit_code == 2
    project.write("agent.py", CLEAN)
    result = project.run("check")
    assert result.exit_code == 0 and "the policy in pyproject.toml does not apply" in result.stderr


@pytest.mark.parametrize("arguments", [[], ["agent.py"], ["agent.py", "agent.py:guest"]])
def test_a_named_table_holds_for_that_agent_alone(project, arguments):
    project.write("agent.py", f"{SHOP}staff = make(refund)\nguest = make(*[refund] * ('LEAK' in os.environ))")
    configure(project, f"[tool.stacklint.target.'agent.py:guest']\n{DENY}")
    assert project.run("check", *arguments).exit_code == 0
    configure(project, "[tool.stacklint.target.'agent.py:guest'.scenario.leak]\nenv.LEAK = '1'\ndeny = ['refund']")
    assert breaches(project, *arguments) == ["leak: guest -> refund runs"]


def test_each_agent_of_a_split_file_is_reported_once_and_can_be_locked(project):
    project.write("agent.py", f"{SHOP}staff = make(refund)\nguest = make()")
    configure(project, f"[tool.stacklint.target.'agent.py:guest']\n{DENY}")
    for arguments in ([], ["agent.py"]):
        assert [list(each.agents) for each in stacklint.check(*arguments).targets] == [["guest"], ["staff"]]
    assert len(stacklint.capture("agent.py").roots) == 2
    assert project.run("lock").exit_code == project.run("diff", "agent.py:guest").exit_code == 0


def test_agents_from_one_loop_are_not_lost_to_a_named_table(project):
    project.write("agent.py", f"{SHOP}guest, staff = [make(*tools) for tools in ([], [refund])]")
    configure(project, f"{DENY}[tool.stacklint.target.'agent.py:guest']\nenv.A = 'b'")
    assert breaches(project) == ["staff -> refund runs"]


def test_a_table_for_a_name_that_is_gone_fails(project):
    project.write("agent.py", OPEN)
    configure(project, f"[tool.stacklint.target.'agent.py:grpah']\n{DENY}")
    result = project.run("check")
    assert result.exit_code == 2 and "the module has no `grpah`" in result.stderr


@pytest.mark.parametrize("key", ["helpers.py", "some.module:graph"])
@pytest.mark.parametrize(("table", "code"), [(DENY, 2), ("scenario.guest.deny = ['x']", 2), ("env.A = 'b'", 0)])
def test_a_table_that_applied_to_nothing_is_reported_in_a_whole_run(project, key, table, code):
    project.write("agent.py", CLEAN)
    project.write("helpers.py", "")
    configure(project, f"[tool.stacklint.target.'{key}']\n{table}")
    result = project.run("check")
    assert result.exit_code == code and f'[tool.stacklint.target."{key}"]' in result.stderr
    result = project.run("check", "agent.py")
    assert result.exit_code == 0 and key not in result.stderr


def test_a_nested_policy_without_a_target_is_reported(project):
    project.write("agent.py", CLEAN)
    nest(project, DENY, "")
    result = project.run("check")
    assert result.exit_code == 2 and "backend/pyproject.toml: the policy" in result.stderr
