"""The Python examples in the docs work as they are written."""

import ast
import inspect
import re
import shutil
import textwrap

import pytest
from support.cases import REPOSITORY

from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.pytest_plugin.session import Inspector

WHOLE = re.compile(r"^(import|from) |^def test_|\bstacklint\.\w+\(", re.MULTILINE)
"""The other examples are a few lines out of a file."""
SUPPORT_AGENT = """
    from deepagents import create_deep_agent
    from langchain.agents.middleware import AgentMiddleware
    from langgraph.checkpoint.memory import InMemorySaver

    class RedactSecrets(AgentMiddleware): ...

    def lookup_order(order_id: str) -> str:
        "Find an order."

    def issue_refund(order_id: str) -> str:
        "Refund an order."

    agent = create_deep_agent(
        "anthropic:claude-sonnet-4-6",
        [lookup_order, issue_refund],
        system_prompt="Never promise a refund.",
        middleware=[RedactSecrets()],
        subagents=[{"name": "researcher", "description": "Looks things up.", "system_prompt": "Search.", "tools": []}],
        interrupt_on={"issue_refund": True},
        checkpointer=InMemorySaver(),
    )
"""


def examples(pages):
    for page in sorted(pages):
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        yield from ((f"{page.name}-{number}", textwrap.dedent(code)) for number, code in enumerate(blocks, 1))


PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("docs/how-to/*.md")]
RUNNABLE = {name: code for name, code in examples(PAGES) if WHOLE.search(code)}


@pytest.mark.parametrize("name", RUNNABLE)
def test_an_example_runs(project, warm_workers, name):
    shutil.copytree(REPOSITORY / "examples", project.folder / "examples")
    project.write("src/support/agent.py", SUPPORT_AGENT)
    fixtures = {"agent_stack": Inspector(project.folder, project.folder, warm_workers).stack}
    defined = {"__name__": "example"}

    exec(compile(RUNNABLE[name], name, "exec"), defined)

    for test in (value for key, value in defined.items() if key.startswith("test_")):
        test(*(fixtures[parameter] for parameter in inspect.signature(test).parameters))


def test_the_examples_of_the_rules_are_python():
    """They are parts of an agent. The fixtures of each rule run whole ones."""
    trees = [ast.parse(code, name) for name, code in examples(REPOSITORY.glob("docs/rules/*.md"))]
    assert trees


def test_the_readme_counts_the_rules_and_links_every_page():
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")

    assert re.findall(r"(\d+) rules", readme) == [str(len(built_in_rules()))]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(REPOSITORY).as_posix()})" not in readme] == []


def test_every_link_between_pages_leads_somewhere():
    pages = [*PAGES, REPOSITORY / "CONTRIBUTING.md"]
    links = ((page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8")))

    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []
