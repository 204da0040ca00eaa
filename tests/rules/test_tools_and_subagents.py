"""What the fixtures cannot say: how many findings one cause gives, who is blamed, and what a fix does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stacklint.rules.tools.schema_dict_emptied import _empty_objects
from support.cases import copy_case

import stacklint

EMPTY = {"type": "object", "additionalProperties": False}


def findings_of(project, case):
    copy_case(case, project.folder)
    return stacklint.check(case).findings


@pytest.mark.parametrize(
    "case",
    [
        "tool-runtime-exposed/bad_postponed_annotation.py",
        "tool-reserved-arg/bad_config.py",
        "too-many-tools/bad_built_ins_count.py",
        "response-format-on-model/bad_model_kwargs.py",
        "subagent-unknown-key/bad_approval_beside_runnable.py",
        "subagent-unknown-key/bad_misspelt_description.py",
        "subagent-unknown-key/bad_prompt_keyword.py",
    ],
)
def test_one_cause_gives_one_finding(project, case):
    assert [finding.rule for finding in findings_of(project, case)] == [case.partition("/")[0]]


def test_a_refused_request_is_put_down_to_the_parameter_at_fault(project):
    project.write(
        "agent.py",
        '''
        from typing import Literal
        from langchain.agents import create_agent
        from pydantic import BaseModel

        class Answer(BaseModel):
            text: str

        def sound(item: str) -> str:
            """Fine."""

        def rate(item: str, stars: Literal[1, 2], tool_call_id: str) -> str:
            """Not on Gemini."""

        create_agent("google_genai:gemini-2.5-flash", [sound, rate], system_prompt="Rate.", response_format=Answer)
        ''',
    )

    assert [finding.message for finding in stacklint.check("agent.py").findings] == [
        "no schema can be made for `stars` of the tool `rate`",
        "`tool_call_id` of the tool `rate` is treated as an argument for the model to fill",
    ]


def test_only_the_prompt_key_is_renamed_without_asking(project):
    file = project.write(
        "agent.py",
        """
        from deepagents import create_deep_agent

        critic = {"name": "critic", "description": "Reviews.", "prompt": "Be strict.", "tool": [], "memory": []}
        agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Write.", subagents=[critic])
        """,
    )

    project.run("check", "--fix", "agent.py")
    assert '"system_prompt": "Be strict.", "tool": [], "memory": []' in file.read_text()

    project.run("check", "--fix", "--unsafe-fixes", "agent.py")
    assert '"system_prompt": "Be strict.", "tools": [], "memory": []' in file.read_text()


@given(st.lists(st.tuples(st.sampled_from(["a", "items", "$ref"]), st.sampled_from(["plain", "list", "union", "ref"]))))
def test_an_empty_object_is_found_however_it_is_nested(levels):
    schema, definitions = EMPTY, {}
    for number, (name, wrapping) in enumerate(reversed(levels)):
        definitions[str(number)] = schema
        wrapped = {
            "plain": schema,
            "list": {"type": "array", "items": schema},
            "union": {"anyOf": [{"type": "null"}, schema]},
            "ref": {"$ref": f"#/$defs/{number}"},
        }
        schema = {**EMPTY, "properties": {name: wrapped[wrapping], "text": {"type": "string"}}}

    assert _empty_objects({**schema, "$defs": definitions}) == [tuple(name for name, _ in levels)]


def test_a_recursive_schema_is_walked_once():
    node = {"properties": {"child": {"$ref": "#/$defs/Node"}, "labels": EMPTY}}

    assert _empty_objects({"$ref": "#/$defs/Node", "$defs": {"Node": node}}) == [("labels",)]
