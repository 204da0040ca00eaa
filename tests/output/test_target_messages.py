"""What a person reads on stderr."""
# ruff: noqa: E501

import re

import click
from inline_snapshot import snapshot
from support.sources import agent_file

from stacklint.lint.results.report import RootResult, Span, TargetResult, Unseen
from stacklint.output.targets import render_target_messages

SERVER = Unseen("a server was not contacted", "pass `--allow network`", Span("tools.py", line=7), "mcp-tools:tools.py")
MADE_UP = Unseen("made up `llm` (of `build`)", "run `stacklint init`", name="assumed:3fa9c1")
ALWAYS = """
from stacklint import Finding, Severity, rule


@rule(Severity.WARNING)
def always(agent):
    "It always finds fault."
    yield Finding("a fault", at=agent.place)
"""


def blocked(what, line=3, **fields):
    return Unseen(f"blocked: {what}", "let it run", Span("db.py", line=line), f"blocked:{what}:{line}", **fields)


def target(file, *gaps, made_up=(), **fields):
    root = RootResult("main", Span(file, line=5), made_up)
    return TargetResult(file, ("main",), gaps=gaps, roots=(root,), **fields)


def told(*targets, is_verdict=True, **flags):
    return click.unstyle(render_target_messages(targets, is_verdict=is_verdict, **flags))


def test_the_agents_stand_between_the_findings_and_the_summary(project):
    project.write("other.py", agent_file())
    project.write("own/always.py", ALWAYS)
    project.write("pyproject.toml", '[tool.stacklint]\nrule-paths = ["own"]\nselect = ["always"]\n')
    project.write("agent.py", agent_file("def build(llm):\n    return create_agent(llm, [ping])"))

    result = project.run("check", "--format", "concise")

    assert re.sub(r" \(langchain .*?\)", "", result.output) == snapshot("""\
agent.py:10:12: warning[always]: a fault
other.py:9:9: warning[always]: a fault
agent `main` (other.py:9): seen
agent `main` (agent.py:10): made up: model
next: run `stacklint init`, to give real values for what is made up

2 warnings in 2 agents. Not checked past the first request (see --rehearse). 2 of 2 construction sites seen. 1 target not seen in full.
""")
    assert [line.split()[0] for line in result.stderr.splitlines() if line] == ["agent", "agent", "next:"]


def test_many_agents_that_were_seen_take_one_line_and_only_in_a_verdict():
    targets = [target(f"{name}.py") for name in "abcdef"]

    assert told(*targets) == snapshot("agent `main` (a.py:5), agent `main` (b.py:5), 4 more: seen")
    assert told(*targets, is_verdict=False) == ""


def test_a_cause_is_told_once_and_the_weightiest_gives_the_next_step():
    targets = (
        target("a.py", blocked("git"), blocked("git", 9), SERVER),
        target("b.py", blocked("git"), blocked("git", 9), SERVER),
        target("c.py", SERVER, MADE_UP, blocked("curl"), made_up=("model",)),
    )

    assert told(*targets) == snapshot("""\
agent `main` (a.py:5), agent `main` (b.py:5): not seen in full: a server was not contacted (tools.py:7); blocked: git (db.py:3, db.py:9)
agent `main` (c.py:5): made up: model; not seen in full: as above; blocked: curl (db.py:3)
next: for tools.py:7, pass `--allow network`\
""")


def test_the_causes_that_a_line_has_no_room_for_are_counted():
    assert told(target("a.py", *map(blocked, "vwxyz"))) == snapshot("""\
agent `main` (a.py:5): not seen in full: blocked: v (db.py:3); blocked: w (db.py:3); blocked: x (db.py:3); 2 more (see --verbose)
next: for db.py:3, let it run\
""")


def test_a_gap_of_one_agent_is_not_put_on_another():
    roots = (RootResult("a", Span("a.py", line=1), gaps=(SERVER.name,)), RootResult("b", Span("a.py", line=2)))

    assert told(TargetResult("a.py", ("a", "b"), gaps=(SERVER,), roots=roots)) == snapshot("""\
agent `b` (a.py:2): seen
agent `a` (a.py:1): not seen in full: a server was not contacted (tools.py:7)
next: for tools.py:7, pass `--allow network`\
""")


def test_an_agent_with_an_accepted_gap_is_not_called_seen():
    assert told(target("a.py", blocked("git", accepted=True))) == snapshot(
        "agent `main` (a.py:5): not seen in full: the settings accept some gaps"
    )


def test_a_failure_that_several_targets_meet_is_told_once_with_its_own_step():
    failure = Unseen("No module named 'names'", "add its folder", Span("lib.py"), settings='paths = ["libs"]')
    failed = (TargetResult(file, failure=failure, settings_key=file) for file in ("a.py", "b.py"))

    assert told(*failed, target("c.py", SERVER)) == snapshot("""\
agent `main` (c.py:5): not seen in full: a server was not contacted (tools.py:7)

error: a.py, b.py: No module named 'names'
 --> lib.py:1:1
  = help: add its folder, in pyproject.toml:
[tool.stacklint.target."a.py"]
paths = ["libs"]
[tool.stacklint.target."b.py"]
paths = ["libs"]\
""")


def test_how_an_agent_was_built_and_side_files_are_for_verbose():
    built = target("a.py", entry="`build()`", placeholders=("API_KEY",), assumed=(Unseen("`HOST`"),))
    side = TargetResult("plot.py", gaps=(Unseen("it could not be run: ImportError", name="not-run"),))

    assert told(built, side) == "agent `main` (a.py:5): seen"
    assert told(built, side, verbose=True) == snapshot("""\
not seen: plot.py: it could not be run: ImportError

note: a.py: made up `HOST`
note: a.py: built by `build()`
note: made up placeholders for API_KEY
agent `main` (a.py:5): seen\
""")
