import json
import os
import signal
import subprocess

import pytest
from support.workflow import CLEAN, CRASHING, add_rule, commented, configure

import stacklint.cli.check

POLITE = """
prompt = agent.place.argument("system_prompt")
if "Help." in agent.system_prompt:
    yield Finding("be polite", at=prompt, fix=Fix("say please", safe={safe}).replace_text(prompt, "Help.", {new!r}))
"""
FIXED = CLEAN.replace("Help.", "Please help.")


def add_polite_rule(project, new="Please help.", safe=True):
    add_rule(project, POLITE.format(new=new, safe=safe), settings='select = ["custom"]')


def test_a_fix_keeps_the_encoding_the_line_ends_and_the_mode(project):
    def saved(text):
        return f"# coding: shift_jis\n# 日本語\n{text}".replace("\n", "\r\n").encode("shift_jis")

    add_polite_rule(project)
    agent = project.write("agent.py", saved(CLEAN))
    agent.chmod(0o750)
    assert project.run("check").stdout.endswith("1 fixable with --fix.\n")

    result = project.run("check", "--fix")

    assert (result.exit_code, agent.read_bytes(), agent.stat().st_mode & 0o777) == (0, saved(FIXED), 0o750)
    assert result.stdout.endswith("1 fixed.\n")


def test_an_unsafe_fix_needs_both_flags(project):
    add_polite_rule(project, safe=False)
    agent = project.write("agent.py", CLEAN)
    for flag in ("--fix", "--unsafe-fixes"):
        assert project.run("check", flag).stdout.endswith("1 fixable with --fix --unsafe-fixes.\n")
        assert agent.read_text() == CLEAN
    project.run("check", "--fix", "--unsafe-fixes")
    assert agent.read_text() == FIXED


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_diff_changes_nothing_and_git_can_apply_it(project, line_end):
    add_polite_rule(project)
    before, after = (text.rstrip().replace("\n", line_end).encode() for text in (CLEAN, FIXED))
    agent = project.write("agent.py", before)
    result = project.run("check", "--diff")
    assert (result.exit_code, agent.read_bytes()) == (1, before)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=result.stdout_bytes, check=True)
    assert agent.read_bytes() == after


def test_an_ignored_finding_is_not_fixed(project):
    add_polite_rule(project)
    source = commented(CLEAN, 3, "# stacklint: ignore[house-rule]")
    agent = project.write("agent.py", source)
    project.run("check", "--fix")
    assert agent.read_text() == source


@pytest.mark.parametrize(
    ("new", "check", "reason"),
    [
        ("Help. Please.", "", "the finding stayed"),
        ("Please.", "assert 'Help' in PROMPT", "agent.py then failed: AssertionError"),
        ("SHOUT", "", "it led to `shouting`"),
    ],
)
def test_a_fix_that_does_not_hold_is_rolled_back(project, new, check, reason):
    add_polite_rule(project, new)
    shouting = 'if "SHOUT" in agent.system_prompt:\n    yield Finding("no", at=agent.place, severity=Severity.ERROR)'
    add_rule(project, shouting, name="shouting", settings='select = ["custom"]')
    source = f'PROMPT = "Help."\n{check}\n' + CLEAN.replace('"Help."', "PROMPT")
    agent = project.write("agent.py", source)

    result = project.run("check", "--fix")

    assert (result.exit_code, agent.read_text()) == (1, source)
    assert "rolled back" in result.stderr
    assert reason in result.stderr
    assert "fix" not in result.stdout.splitlines()[-1]


@pytest.mark.long
def test_one_bad_fix_does_not_hold_back_the_good_ones(project):
    add_polite_rule(project)
    bad = 'PROMPT = "Help."\nassert "Help" in PROMPT\n' + CLEAN.replace('"Help."', "PROMPT")
    files = [project.write(name, text) for name, text in (("a.py", CLEAN), ("b.py", bad), ("c.py", CLEAN))]
    assert project.json("check", "--fix")["fixed"] == 2
    assert [file.read_text() for file in files] == [FIXED, bad, FIXED]


def test_an_interrupt_leaves_no_unverified_fix(project, monkeypatch):
    add_polite_rule(project)
    agent = project.write("agent.py", CLEAN)
    snapshots_of = stacklint.cli.check.snapshots_of

    def interrupted_once_fixed(*arguments):
        if agent.read_text() == FIXED:
            raise KeyboardInterrupt
        return snapshots_of(*arguments)

    monkeypatch.setattr(stacklint.cli.check, "snapshots_of", interrupted_once_fixed)
    assert (project.run("check", "--fix").exit_code, agent.read_text()) == (130, CLEAN)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
@pytest.mark.long
def test_a_closed_terminal_leaves_no_unverified_fix(project):
    hang_up = 'if "Please" in agent.system_prompt:\n    import os, signal\n    os.kill(os.getpid(), signal.SIGHUP)'
    add_rule(project, hang_up + POLITE.format(new="Please help.", safe=True), settings='select = ["custom"]')
    agent = project.write("agent.py", CLEAN)
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under `nohup`, the command would inherit its deafness.
    try:
        assert (project.spawn("check", "--fix").returncode, agent.read_text()) == (130, CLEAN)
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_file_outside_the_project_is_left_alone(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("elsewhere") / "prompts.py"
    outside.write_text('PROMPT = "Help."\n')
    add_rule(
        project,
        POLITE.format(new="Please.", safe=True),
        settings=f'select = ["custom"]\npaths = [{json.dumps(str(outside.parent))}]',
    )
    project.write("agent.py", "from prompts import PROMPT\n" + CLEAN.replace('"Help."', "PROMPT"))
    result = project.run("check", "--fix")
    assert (result.exit_code, outside.read_text()) == (1, 'PROMPT = "Help."\n')
    assert "it is outside the project" in result.stderr


def test_a_read_only_file_is_left_alone(project):
    add_polite_rule(project)
    agent = project.write("agent.py", CLEAN)
    agent.chmod(0o444)
    assert "it is read-only" in project.run("check", "--fix").stderr
    assert agent.read_text() == CLEAN


def test_a_notebook_is_left_alone(project):
    add_polite_rule(project)
    content = json.dumps({"cells": [{"cell_type": "code", "source": CLEAN}]})
    notebook = project.write("agent.ipynb", content)
    (finding,) = project.json("check", "--fix")["findings"]
    assert (finding["fixable"], notebook.read_text()) == (False, content)


def test_fixing_a_crash_goes_on_to_what_it_hid(project):
    configure(project, 'select = ["excluded-not-a-set"]')
    second = 'register_harness_profile("anthropic", HarnessProfile(excluded_tools=("glob",)))\n'
    agent = project.write("agent.py", CRASHING.replace("agent = ", f"{second}agent = "))
    result = project.run("check", "--fix")
    assert result.exit_code == 0
    assert agent.read_text().count("excluded_tools=frozenset({") == 2
