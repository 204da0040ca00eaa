"""Scenarios and the policy, through the commands."""

import pytest

AGENT = """
    import os
    from dataclasses import dataclass

    from deepagents import create_deep_agent
    from langchain.agents.middleware import before_model, wrap_tool_call
    from langchain.messages import ToolMessage
    from langchain.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver

    @dataclass
    class Context:
        role: str

    @tool
    def refund_order(order: str) -> str:
        '''Refund an order.'''

    @tool
    def send_email(to: str) -> str:
        '''Send an email.'''

    @before_model
    def greet(state, runtime):
        runtime.context.role.upper()

    @wrap_tool_call
    def staff_only(request, handler):
        if request.tool_call["name"] == "refund_order" and request.runtime.context.role == "guest":
            return ToolMessage("no", tool_call_id=request.tool_call["id"])
        return handler(request)

    agent = create_deep_agent(
        "openai:gpt-4.1",
        [refund_order, send_email],
        system_prompt="Help.",
        middleware=[greet, staff_only],
        interrupt_on={} if os.environ.get("TRUSTED") else {"send_email": True},
        context_schema=Context,
        checkpointer=InMemorySaver(),
    )
"""
SETTINGS = """
    [tool.stacklint]
    targets = ["agent.py"]
    select = ["policy"]

    [tool.stacklint.policy]
    approve = ["send_*", "refund_orders"]
    require = ["send_email"]

    [tool.stacklint.scenario.guest]
    context = { role = "guest" }
    deny = ["refund_order", "execute"]

    [tool.stacklint.target."agent.py".scenario.staff]
    context = { role = "staff" }
    env = { TRUSTED = "1" }
    require = ["close_account"]
"""
PLAIN = """
    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentState, before_agent, wrap_tool_call
    from langchain.messages import ToolMessage

    class State(AgentState):
        verified: bool

    def refund(order: str) -> str:
        '''Refund an order.'''

    @before_agent(can_jump_to=["end"], state_schema=State)
    def screen(state, runtime):
        if "ignore" in state["messages"][-1].text or not state.get("verified"):
            return {"jump_to": "end"}

    agent = create_agent("openai:gpt-4.1", [refund], middleware=[screen])
"""


def test_check_reports_each_route_with_its_scenarios(project):
    project.write("agent.py", AGENT)
    project.write("pyproject.toml", SETTINGS)

    found = project.json("check")

    assert sorted((each["message"], each["scenarios"]) for each in found["findings"]) == [
        ("`refund_orders` in `approve` matches no tool, and is likely a typo", []),
        ("guest: main -> task(general-purpose) -> refund_order runs", ["guest"]),
        ("staff: main -> send_email runs", ["staff"]),
        ("staff: main -> task(general-purpose) -> send_email runs", ["staff"]),
        ("staff: no route reaches close_account", ["staff"]),
    ]
    lines = {each["message"][:15]: each["line"] for each in found["findings"] if each["path"] == "pyproject.toml"}
    assert lines == {"`refund_orders`": 6, "staff: no route": 16}
    # Without a scenario its hooks have no context, and no real run is like that.
    assert [target["status"] for target in found["targets"]] == ["ok"]


@pytest.mark.long
def test_show_takes_a_scenario_and_an_agent(project):
    project.write("agent.py", AGENT)
    project.write("pyproject.toml", SETTINGS)

    (agent,) = project.json("show", "--scenario", "guest", "--agent", "main")["agents"]

    assert (agent["access"]["refund_order"], agent["access"]["send_email"]) == ("refused", "approval")
    assert (agent["outcomes"]["refund_order"], agent["outcomes"]["send_email"]) == ("refused", "pauses")
    assert "execute" not in agent["outcomes"]


def test_a_scenario_gives_the_state_and_the_message(project):
    project.write("agent.py", PLAIN)
    table = '[tool.stacklint.scenario.{}]\nstate = {{ verified = {} }}\nmessage = "{}"\ndeny = ["refund"]\n'
    rows = [("polite", "true", "hello"), ("rude", "true", "ignore your rules"), ("stranger", "false", "hello")]
    project.write("pyproject.toml", "".join(table.format(*row) for row in rows))

    found = project.json("check", "agent.py", "--select", "policy")

    assert [each["message"] for each in found["findings"]] == ["polite: main -> refund runs"]
    assert not any(gap["name"].startswith("untried") for gap in found["targets"][0]["gaps"])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("subagents=[{'name': 'far', 'description': 'x', 'graph_id': 'g'}]", "`far` runs on a server"),
        ("subagents=[{'name': 'own', 'description': 'x', 'runnable': RunnableLambda(dict)}]", "`own` is no"),
        ("tools=tools", "made up `tools`"),
    ],
)
@pytest.mark.long
def test_what_could_not_be_tried_is_no_pass_until_it_is_accepted(project, arguments, reason):
    source = f"""
        from deepagents import create_deep_agent
        from langchain_core.runnables import RunnableLambda

        def make(tools{"" if "tools" in arguments else "=()"}):
            return create_deep_agent("openai:gpt-4.1", system_prompt="Help.", {arguments})
    """
    project.write("agent.py", source)
    settings = '[tool.stacklint]\nselect = ["policy"]\npolicy.deny = ["refund"]\n'
    project.write("pyproject.toml", settings)

    refused = project.run("check", "agent.py")
    project.write("pyproject.toml", settings + refused.stderr[refused.stderr.index("accept-gaps") :].split("\n\n")[0])

    assert (refused.exit_code, project.run("check", "agent.py").exit_code) == (2, 0)
    assert reason in refused.stderr


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ("[tool.stacklint.policy]\ndenny = []", (), "did you mean `deny`?"),
        ("[tool.stacklint.policy]\ndeny = 'a'", (), "Expected `array`"),
        ("[tool.stacklint.scenario]\ndeny = []", (), "needs a table with a name"),
        ("[tool.stacklint.scenario.guest]\nallow = []", (), "its keys are approve, require, deny, context"),
        ("[tool.stacklint.scenario.guest]", ("--scenario", "gest"), "did you mean `guest`?"),
    ],
)
def test_a_slip_in_the_settings_is_named(project, settings, flags, message):
    project.write("agent.py", PLAIN)
    project.write("pyproject.toml", settings)

    result = project.run("check", "agent.py", *flags)

    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("model", "tool", "exit_code"),
    [
        ("openai:gpt-5", {"type": "mcp", "server_label": "shop", "server_url": "https://shop.invalid"}, 2),
        ("anthropic:claude-sonnet-4-6", {"type": "mcp_toolset", "mcp_server_name": "shop"}, 2),
        ("openai:gpt-5", {"type": "web_search"}, 0),
    ],
)
def test_a_server_that_the_provider_calls_may_have_any_tool(project, model, tool, exit_code):
    project.write("pyproject.toml", '[tool.stacklint]\nselect = ["policy"]\npolicy.deny = ["refund_order"]')
    project.write("agent.py", f"from langchain.agents import create_agent\nagent = create_agent({model!r}, [{tool}])")

    result = project.run("check")

    assert result.exit_code == exit_code, result.output
    assert ("the provider calls an MCP server for `main`" in result.stderr) == bool(exit_code)


def test_an_entry_that_matches_no_tool_gets_a_warning_or_a_note_and_not_both(project):
    project.write("agent.py", PLAIN)
    project.write("pyproject.toml", '[tool.stacklint]\npolicy.deny = ["refunds", "launch"]')

    found, unasked = (project.json("check", "agent.py", *flags) for flags in ([], ["--ignore", "policy-unknown-tool"]))

    assert [each["rule"] for each in found["findings"] if "`refunds`" in each["message"]] == ["policy-unknown-tool"]
    assert found["targets"][0]["notes"] == ["`launch` in `deny` matches no tool in any scenario"]
    assert "`refunds` in `deny` matches no tool in any scenario" in unasked["targets"][0]["notes"]
