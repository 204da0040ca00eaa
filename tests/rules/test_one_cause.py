def test_an_ungated_shell_in_subagents_is_one_finding(project):
    project.write(
        "agent.py",
        """
        from deepagents import create_deep_agent
        from deepagents.backends import LocalShellBackend
        from langchain.agents.middleware import HumanInTheLoopMiddleware

        coder = {"name": "coder", "description": "Writes code.", "system_prompt": "Write it."}
        agent = create_deep_agent(
            "openai:gpt-4.1",
            backend=LocalShellBackend(root_dir=".", virtual_mode=True),
            subagents=[coder],
            middleware=[HumanInTheLoopMiddleware({"execute": True})],
        )
        """,
    )

    report = project.json("check", "--select", "approval-bypassed,shell-without-approval")

    assert [finding["rule"] for finding in report["findings"]] == ["approval-bypassed"]
