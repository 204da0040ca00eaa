"""What the fixtures cannot show: evidence, severities, fixes, and files that git does not keep."""

import os

import pytest
from deepagents.backends import CompositeBackend
from deepagents.backends.utils import validate_path
from hypothesis import given
from hypothesis import strategies as st

import stacklint
from stacklint.derived.loading import explained
from stacklint.snapshot.backend import plain_prefix
from stacklint.worker.describe.backends import local_files
from stacklint.worker.describe.backends.stores import scratch_backend
from stacklint.worker.describe.context.skills import examine

SKILL = "---\nname: triage\ndescription: Sort bug reports.\n---\nCall `label_report`.\n"
HEAD = """\
from pathlib import Path
from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend, StoreBackend
from deepagents.backends.utils import create_file_data
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI

disk = FilesystemBackend("files", virtual_mode=True)
class Summary(SummarizationMiddleware): pass
"""


def write_agent(project, arguments, model='"openai:gpt-4o"', then=""):
    return project.write("agent.py", f"{HEAD}agent = create_deep_agent({model}, {arguments})\n{then}\n")


def findings(project, *arguments, **options):
    write_agent(project, *arguments, **options)
    report = project.json("check", "--select", "context,backends", "agent.py")
    assert "could not be inspected" not in (report["targets"][0]["reason"] or "")
    return report["findings"]


def rules(found):
    return [(finding["rule"], finding["severity"]) for finding in found]


def test_documents_hold_the_text_of_memory_and_skills(project):
    project.write("files/skills/triage/SKILL.md", SKILL)
    project.write("files/AGENTS.md", "é" * 200_000)
    write_agent(project, 'backend=disk, skills=["/skills/"], memory=["/AGENTS.md", "/later.md"]')

    memory, skill = stacklint.capture("agent.py").roots[0].context.documents

    assert (skill.path, skill.text) == ("/skills/triage/SKILL.md", SKILL)
    assert (memory.path, set(memory.text)) == ("/AGENTS.md", {"é"})
    assert len(memory.text) < 200_000


def test_relative_host_paths_on_the_default_backend_are_warnings(project):
    project.write("skills/triage/SKILL.md", SKILL)
    project.write("AGENTS.md", "Be brief.")

    found = findings(project, 'skills=["./skills/"], memory=["./AGENTS.md"]')

    assert sorted(rules(found)) == [("memory-not-found", "warning"), ("skills-not-found", "warning")]


def test_files_given_at_invoke_are_checked_too(project):
    files = '{"/skills/triage/SKILL.md": create_file_data("# Triage")}'

    found = findings(project, 'skills=["/skills/"]', then=f'agent.invoke({{"messages": [], "files": {files}}})')

    assert rules(found) == [("skill-invalid", "error")]


def test_skills_that_a_hook_puts_on_disk_are_not_missing(project):
    project.write(
        "agent.py",
        f"""
        from deepagents.backends import FilesystemBackend
        from deepagents.middleware import FilesystemMiddleware, SkillsMiddleware
        from langchain.agents import create_agent
        from langchain.agents.middleware import before_agent

        disk = FilesystemBackend("files", virtual_mode=True)

        @before_agent
        def sync(state, runtime):
            disk.write("/skills/triage/SKILL.md", {SKILL!r})

        skills = SkillsMiddleware(backend=disk, sources=["/skills/", "/skils/"])
        agent = create_agent("openai:gpt-4o", middleware=[sync, FilesystemMiddleware(backend=disk), skills])
        """,
    )

    (finding,) = project.json("check", "--select", "context", "agent.py")["findings"]

    assert finding["message"] == "no skill loads from `/skils/`"


def test_a_broken_route_is_the_one_cause(project):
    project.write("files/triage/SKILL.md", SKILL)
    backend = 'CompositeBackend(FilesystemBackend(".", virtual_mode=True), {"skills/": disk})'

    assert rules(findings(project, f'backend={backend}, skills=["/skills/"]')) == [("backend-route-invalid", "error")]


def test_a_misnamed_file_beside_working_skills_is_reported(project):
    project.write("files/triage/SKILL.md", SKILL)
    project.write("files/deploy/SKILLS.md", SKILL)

    (finding,) = findings(project, 'backend=disk, skills=["/"]')

    assert finding["help"] == "rename it to `SKILL.md`"


@pytest.mark.parametrize(
    ("entry", "reason"),
    [('"/latin.md"', "not saved as UTF-8"), ('"../AGENTS.md"', "refused"), ('Path("latin.md")', "not a string")],
)
def test_memory_that_raises_is_an_error(project, entry, reason):
    project.write("files/latin.md", "café".encode("latin-1"))

    (finding,) = findings(project, f"backend=disk, memory=[{entry}]")

    assert finding["severity"] == "error"
    assert reason in finding["message"]


def test_the_next_file_of_a_series_is_no_slip(project):
    project.write("files/journal-1.md", "Day one.")

    assert findings(project, 'backend=disk, memory=["/journal-2.md"]') == []


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_opened(project):
    (project.folder / "files").mkdir()
    os.mkfifo(project.folder / "files" / "AGENTS.md")
    write_agent(project, 'backend=disk, memory=["/AGENTS.md"]')

    assert project.json("check", "--no-probe", "agent.py")["targets"][0]["agents"] == ["main", "general-purpose"]


def test_a_store_that_is_not_in_memory_is_never_touched(project):
    store = """
class Remote(BaseStore):
    def batch(self, ops):
        Path("touched").touch()
    abatch = batch
"""
    project.write("stores.py", f"from pathlib import Path\nfrom langgraph.store.base import BaseStore\n{store}")
    backend = 'StoreBackend(namespace=lambda runtime: ("notes",))'
    arguments = f'backend={backend}, skills=["/skills/"], memory=["/a.md"], store=__import__("stores").Remote()'

    project.write("pyproject.toml", "[tool.stacklint]\nallow = ['write']")

    assert findings(project, arguments) == []
    assert not (project.folder / "touched").exists()


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ('("tokens", 120_000)', [("summarization-stacked", "warning")]),
        ('("tokens", 400_000)', [("summarization-stacked", "warning")]),
        ('("tokens", 105_000)', [("summarization-stacked", "info")]),
        ('("messages", 500)', [("summarization-stacked", "info")]),
        ('("fraction", 0.5)', [("summary-drops-history", "info")]),
        ("None", [("summarization-never-triggers", "warning")]),
    ],
)
def test_a_second_summarizer_is_graded_by_its_trigger(project, trigger, expected):
    assert rules(findings(project, f'middleware=[Summary("openai:gpt-4o", trigger={trigger})]')) == expected


@pytest.mark.parametrize(("endpoint", "severity"), [("None", "info"), ('"https://llm.example.com/v1"', "warning")])
def test_an_unknown_window_is_graver_behind_a_custom_endpoint(project, endpoint, severity):
    found = findings(project, "", model=f'ChatOpenAI(model="house", base_url={endpoint})')

    assert rules(found) == [("context-window-unknown", severity)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('skills="/skills/"', 'skills=["/skills/"]'),
        ('memory="/skills/triage/SKILL.md"', 'memory=["/skills/triage/SKILL.md"]'),
        ('skills=["/skills/triage"]', 'skills=["/skills/"]'),
        ('skills=["./skills/triage/SKILL.md"]', 'skills=["./skills/"]'),
    ],
)
def test_safe_fixes_leave_nothing_to_report(project, before, after):
    project.write("files/skills/triage/SKILL.md", SKILL)
    file = write_agent(project, f"backend=disk, {before}")

    result = project.run("check", "--select", "context", "--fix", "agent.py")

    assert f"backend=disk, {after})" in file.read_text()
    assert result.exit_code == 0


@pytest.mark.parametrize("argument", ['skills=["/skills/triage/"]', 'skills="/skills/,/other/"'])
def test_no_fix_is_safe_where_the_intent_is_open(project, argument):
    project.write("files/skills/triage/SKILL.md", SKILL)
    project.write("files/skills/deploy/SKILL.md", SKILL.replace("triage", "deploy"))
    file = write_agent(project, f"backend=disk, {argument}")

    result = project.run("check", "--select", "context", "--fix", "agent.py")

    assert argument in file.read_text()
    assert result.exit_code == 1


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (SKILL.encode("utf-8-sig"), "byte order mark"),
        (SKILL.encode("utf-16"), "not saved as UTF-8"),
        (f"\n{SKILL}".encode(), "blank space"),
        (b"---\nname: a\ndescription: b\n---", "does not close"),
        (b"---\nname: a\ndescription: Use when: b\n---\n", "invalid YAML on line 3"),
        (b"---\njust text\n---\n", "`key: value`"),
        (b"---\nname: a\n---\n", "has no `description`"),
        (b"", "has no frontmatter"),
    ],
)
def test_a_skipped_file_is_explained(content, reason):
    assert reason in explained(examine("SKILL.md", content)).reason


def test_a_walk_is_bounded_and_skips_links_and_environments(tmp_path, monkeypatch):
    for name in ("a/near.md", "a/b/far.md", ".venv/lib.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "b" / "loop").symlink_to(tmp_path)

    assert [file.name for file in local_files.files_under(tmp_path)] == ["near.md", "far.md", "loop"]
    assert [file.name for file in local_files.files_under(tmp_path, depth=1)] == ["near.md"]
    monkeypatch.setattr(local_files, "MAX_WALKED_ENTRIES", 4)
    assert [file.name for file in local_files.files_under(tmp_path)] == ["near.md"]


@given(st.lists(st.sampled_from(["/", "/", "memories", "a", ".", "*", "**", "\\"]), max_size=6).map("".join))
def test_the_suggested_prefix_routes_in_the_library(prefix):
    meant = plain_prefix(prefix)
    routed = scratch_backend({"/a.md": {"content": "a", "encoding": "utf-8"}})
    backend = CompositeBackend(scratch_backend({}), {meant: routed})

    assert plain_prefix(meant) == meant
    assert backend.download_files([validate_path(f"{meant}a.md")])[0].content == b"a"
