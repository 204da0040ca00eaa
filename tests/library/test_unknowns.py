"""What cannot be read costs its own topic, and is said in plain words."""

import stacklint
from stacklint.snapshot import Fact

SHELL = """
    from langchain.agents import create_agent
    from langchain.agents.middleware import ShellToolMiddleware, SummarizationMiddleware

    shell, summaries = ShellToolMiddleware(), SummarizationMiddleware("openai:gpt-4.1")
    {change}
    agent = create_agent("openai:gpt-4.1", middleware=[shell, summaries])
"""


def rules_of(report):
    return {finding["rule"] for finding in report["findings"]}


def test_a_missing_name_skips_its_rules_and_no_others(project):
    project.write("agent.py", SHELL.format(change="shell._policy = vars(shell).pop('_execution_policy')"))

    report = project.json("check", "agent.py")

    (target,) = report["targets"]
    assert rules_of(report) == {"summarization-never-triggers"}
    assert "shell-without-approval" in target["skipped_rules"]
    assert [gap["name"] for gap in target["gaps"]] == ["library:shell-tools"]
    assert target["reason"].startswith("the shell tools cannot be read on langchain 1.")


def test_an_error_of_ours_is_never_shown_raw_and_all_such_losses_share_one_gap(project):
    project.write("agent.py", SHELL.format(change="del shell._execution_policy; summaries._get_profile_limits = 1"))

    snapshot = stacklint.capture("agent.py")

    (agent,), (gap,) = snapshot.agents, snapshot.unseen
    assert agent.unknown == {Fact.HOST_SHELLS: gap, Fact.SUMMARIZERS: gap}
    assert gap.message.startswith("the shell tools and summarizers cannot be read on")
    assert agent.request.tool_names == ("shell",)


def test_an_error_in_the_users_code_is_shown_at_its_line(project):
    project.write("skills/notes/SKILL.md", "---\nname: notes\ndescription: Notes.\n---\n")
    project.write(
        "agent.py",
        """
        from deepagents import create_deep_agent
        from deepagents.backends import FilesystemBackend

        class Locked(FilesystemBackend):
            def download_files(self, paths):
                raise SystemExit("locked")

        backend = Locked(".", virtual_mode=True)
        agent = create_deep_agent("openai:gpt-4.1", system_prompt="Help.", backend=backend, skills=["/skills/"])
        """,
    )

    (target,) = project.json("check", "agent.py", "--no-probe")["targets"]

    (gap,) = [gap for gap in target["gaps"] if gap["name"].startswith("raised:skills")]
    assert gap["reason"] == "the skills could not be inspected: this raised SystemExit: locked"
    assert gap["place"]["line"] == 6
    assert "skills-not-found" in target["skipped_rules"]
