"""What the fixtures cannot show: severities, advice, and one finding for each cause."""

import re

import pytest
from support.cases import copy_case

import stacklint


def findings(project, case):
    copy_case(case, project.folder)
    return list(stacklint.check(case).findings)


@pytest.mark.parametrize(
    ("case", "severity", "words"),
    [
        ("approval-bypassed/bad_gate_in_middleware.py", "error", "main -> general-purpose -> ship_parcel"),
        ("approval-bypassed/bad_own_gates_replace.py", "warning", "main -> courier -> ship_parcel"),
        ("approval-bypassed/bad_gated_on_one_subagent.py", "warning", "main -> ship_parcel"),
        ("guard-not-inherited/bad_call_limit.py", "warning", "main -> general-purpose -> ship_parcel"),
        ("permission-bypassed/bad_false_on_subagent.py", "error", "`False` for `write_file`"),
        ("permission-bypassed/bad_wider_allow.py", "warning", "main -> clerk"),
        ("permission-shadowed/bad_one_operation_by_braces.py", "error", "never applies to a read:"),
        ("permission-invalid-value/bad_block_mode.py", "error", 'write "deny"'),
        ("interrupt-invalid-decision/bad_deny_in_constant.py", "error", 'write "reject" for "deny"'),
        ("interrupt-invalid-decision/bad_message_key.py", "error", 'write "description" for "message"'),
        ("interrupt-unknown-tool/bad_wrong_case_on_subagent.py", "error", 'did you mean "ship_parcel"?'),
        ("interrupt-unknown-tool/bad_function_as_key.py", "error", '"ship_parcel"'),
    ],
)
def test_one_cause_gives_one_finding(project, case, severity, words):
    (finding,) = [each for each in findings(project, case) if each.rule == case.partition("/")[0]]

    assert finding.severity == severity
    assert words in f"{finding.message} {finding.help}"


def test_a_cancelled_permission_is_not_also_an_incomplete_approval(project):
    project.write(
        "agent.py",
        """
        from deepagents import FilesystemPermission, create_deep_agent
        from deepagents.backends import FilesystemBackend

        clerk = {"name": "clerk", "description": "Counts.", "system_prompt": "Count.", "permissions": []}
        agent = create_deep_agent(
            "openai:gpt-4.1",
            backend=FilesystemBackend(".", virtual_mode=True),
            permissions=[FilesystemPermission(["write"], ["/books/**"], "interrupt")],
            interrupt_on={"write_file": True},
            subagents=[clerk],
        )
        """,
    )

    rules = {finding.rule for finding in stacklint.check("agent.py").findings}

    assert "permission-bypassed" in rules
    assert "approval-incomplete" not in rules


def test_the_advised_patterns_close_the_gap_for_dotfiles(project):
    source = """
        from deepagents import FilesystemPermission, create_deep_agent
        from deepagents.backends import FilesystemBackend

        rules = [FilesystemPermission(["read"], {}, "deny")]
        agent = create_deep_agent("openai:gpt-4.1", backend=FilesystemBackend("files", True), permissions=rules)
        """

    def gaps(patterns):
        project.write("agent.py", source.format(patterns))
        return [each for each in stacklint.check("agent.py").findings if each.rule == "permission-misses-dotfiles"]

    for name in (".env", ".a/b", ".a/.b", "x/.a/y/.b/c"):
        project.write(f"files/{name}", "text")

    (finding,) = gaps(["/**"])

    assert gaps(["/**", *re.findall("`(.+?)`", finding.help)]) == []
