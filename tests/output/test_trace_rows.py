"""The page and the terminal show a rehearsal in the same rows."""

import html
import re

import pytest

AGENT = """
    from langchain.agents import create_agent
    from langchain.agents.middleware import after_model

    def ping(): "Answer with pong."

    @after_model
    def audit(state, runtime):
        state["messages"][-1].tool_calls[0]

    agent = create_agent("openai:gpt-5.1", [ping], system_prompt="Hi.", middleware=[audit])
"""


@pytest.mark.long
def test_the_page_has_the_lines_that_trace_prints(project):
    project.write("agent.py", AGENT)
    project.run("report", "agent.py", "--rehearse", "-o", "page.html")
    page = (project.folder / "page.html").read_text()
    name, rows = re.search(r'steps of the scene (.*?)">(.*?)</div>', page, re.DOTALL).groups()

    printed = project.run("trace", "agent.py", "--scene", name).stdout

    lines = [html.unescape(re.sub("<.*?>", "", row)) for row in re.findall("<p>(.*)</p>", rows)]
    assert lines == printed.splitlines()[2:]
    assert '<span class="red bold">Stopped at a fault' in page
