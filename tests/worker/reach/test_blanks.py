"""A `...` in stacklint_agents.py is made up: it neither crashes the build nor counts as real."""

import pytest

APP = """
    from langchain.agents import create_agent

    def build(*, model, tools: list, prompt: str):
        return create_agent(model, tools, system_prompt=prompt)

    class Desk:
        def __init__(self, prompt):
            self.prompt = prompt

        def build(self):
            return create_agent("openai:gpt-4.1", [], system_prompt=f"Be kind. {len(self.prompt)}")
"""


def shown(project, body, file="stacklint_agents.py"):
    project.write("app.py", APP)
    project.write(file, f"from app import *\n\ndef agent():\n    {body}\n")
    return project.json("show", f"{file}:agent")


@pytest.mark.parametrize(
    ("body", "assumed"),
    [
        ("return build(model=..., tools=[], prompt='Help.')", ["model"]),
        ("return build(model='openai:gpt-4.1', tools=..., prompt='Help.')", ["tools"]),
        ("tools = ...; return build(model='openai:gpt-4.1', tools=tools, prompt='Help.')", ["tools"]),
        ("return create_agent('openai:gpt-4.1', tools=...)", ["tools"]),
        ("text = ...; return Desk(text).build()", ["system_prompt"]),
        ("return build(model='openai:gpt-4.1', tools=[], prompt='Help.')", []),
    ],
)
def test_only_what_rests_on_a_blank_is_made_up(project, body, assumed):
    answer = shown(project, body)

    assert [agent["assumed"] for agent in answer["agents"]] == [assumed]
    assert answer["targets"][0]["status"] == ("partial" if assumed else "ok")


def test_a_blank_is_made_up_where_the_project_is_a_package(project):
    project.write("shop/__init__.py", "")

    answer = shown(project, "return build(model=..., tools=[], prompt='Help.')", "shop/stacklint_agents.py")

    assert answer["agents"][0]["assumed"] == ["model"]


def test_any_other_file_means_its_ellipsis(project):
    answer = shown(project, "return build(model='openai:gpt-4.1', tools=..., prompt='Help.')", "main.py")

    assert answer["targets"][0]["status"] == "failed"
