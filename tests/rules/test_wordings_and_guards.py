"""The ways to word a prompt, and to single out a tool in a wrapper, that decide whether there is a fault."""

import pytest
from support.cases import FIXTURES
from support.sources import agent_file

import stacklint

PROMPTS = {
    "Do not browse the web, run long commands, or call write_todos.": False,
    "Never use the shell, the browser or `write_todos`.": False,
    "Do not use the shell, write_todos, or the browser.": False,
    "Avoid the shell, the browser, and write_todos.": False,
    "write_todos, ls, and grep are forbidden.": False,
    "Answer with a plan. Allowed actions:\n- read_file\n- write_file": False,
    "Do not guess, use read_file.": True,
    "If you do not know, ask or use read_file.": True,
    "Never guess, but ask or use read_file.": True,
    "As your first action, call read_file.": True,
    "You have read_file and write_file.": True,
}
GUARD = """if not self.enabled or request.tool_call.get("name", "") != "render_film":"""


def test_a_prohibition_holds_for_its_whole_list_and_a_planner_may_name_actions(project):
    calls = [f'create_agent("openai:gpt-4.1", system_prompt={text!r}, name="a{n}")' for n, text in enumerate(PROMPTS)]
    project.write("agent.py", agent_file("\n".join(f"a{n} = {call}" for n, call in enumerate(calls))))

    found = {each.agent for each in stacklint.check("agent.py").findings if each.rule == "prompt-unknown-tool"}

    assert {text: f"a{n}" in found for n, text in enumerate(PROMPTS)} == PROMPTS


def test_a_tool_that_the_interpreter_offers_is_known(project):
    source = """
        from langchain_core.tools import tool
        from langchain_quickjs import CodeInterpreterMiddleware

        interpreter = CodeInterpreterMiddleware(ptc=[tool("refund_order")(ping)])
        prompt = "Use the `refund_order` tool, and then the `close_ticket` tool."
        agent = create_agent("openai:gpt-4.1", system_prompt=prompt, middleware=[interpreter])
    """
    project.write("agent.py", agent_file(source))

    (finding,) = stacklint.check("agent.py").findings

    assert "`close_ticket`" in finding.message


@pytest.mark.parametrize(
    ("guard", "is_swallowed"),
    [
        ('if not request.tool_call["name"].startswith("render_"):', False),
        ('is_slow = "render_film" == request.tool_call["name"]\n        if not is_slow:', False),
        ("if not is_slow(request):", False),
        ('match request.tool_call["name"]:\n          case "ask_guest":', False),
        ('match request.tool_call["name"]:\n          case "render_film":', True),
        ('if not self.enabled and request.tool_call["name"] != "render_film":', True),
        ('if not self.enabled or request.tool_call["name"] == "render_film":', True),
    ],
)
def test_a_catch_all_counts_only_for_the_tools_that_reach_it(project, guard, is_swallowed):
    source = (FIXTURES / "interrupt-swallowed/good_only_another_tool.py").read_text()
    helper = 'def is_slow(request):\n    return request.tool_call["name"] in {"render_film"}\n'
    assert GUARD in source
    project.write("agent.py", helper + source.replace(GUARD, guard))

    report = stacklint.check("agent.py")

    assert ("interrupt-swallowed" in {each.rule for each in report.findings}) == is_swallowed
    assert (report.targets[0].status, report.targets[0].skips) == ("ok", ())
