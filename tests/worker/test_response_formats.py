"""What the snapshot says of a request with a response format is what the provider's client really sends."""

import contextlib
import runpy

import pytest

import stacklint
from stacklint.snapshot import RESPONSE_FORMAT

AGENT = '''
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
    from langchain.chat_models import init_chat_model
    from pydantic import BaseModel

    class Line(BaseModel):
        options: dict[str, str] | None = None

    class Order(BaseModel):
        """An order."""
        lines: list[Line]

    def stock(item: str, filters: dict[str, int], shelf: int = 0) -> str:
        """Count an item."""

    agent = create_agent(init_chat_model({model}), [stock], response_format={response_format})
'''
MODELS = {
    "messages": '"anthropic:claude-sonnet-4-6"',
    "chat": '"openai:gpt-4.1"',
    "responses": '"openai:gpt-4.1", use_responses_api=True',
    "gemini": '"google_genai:gemini-2.5-flash"',
}
FORMATS = ("ToolStrategy(Order)", "ProviderStrategy(Order)", "ProviderStrategy(Order, strict=True)", "Order")


def dig(body, *keys):
    for key in keys:
        body = (body or {}).get(key)
    return body


def native_schema(api, body):
    paths = {
        "messages": ("output_config", "format", "schema"),
        "chat": ("response_format", "json_schema", "schema"),
        "responses": ("text", "format", "schema"),
        "gemini": ("generationConfig", "responseJsonSchema"),
    }
    return dig(body, *paths[api])


def is_forced(body):
    return (
        body.get("tool_choice") in ("required", {"type": "any"})
        or dig(body, "toolConfig", "functionCallingConfig", "mode") == "ANY"
    )


@pytest.mark.parametrize("response_format", FORMATS)
@pytest.mark.parametrize("api", MODELS)
@pytest.mark.long
def test_the_snapshot_equals_the_wire(project, provider, api, response_format):
    file = project.write("agent.py", AGENT.format(model=MODELS[api], response_format=response_format))
    agent = runpy.run_path(str(file))["agent"]
    with contextlib.suppress(Exception):  # The scripted reply fits no schema. Only the request matters.
        agent.invoke({"messages": "hi"}, {"recursion_limit": 2})
    received = provider.requests[0]

    snapshot = stacklint.capture("agent.py")

    request = snapshot.agents[0].request
    schema = native_schema(api, received.body)
    assert (request.api, request.rejection) == (api, None)
    assert request.response_schema == schema
    assert request.response_strategy == ("provider" if schema else "tool")
    assert request.forces_tool == is_forced(received.body)
    assert [tool.name for tool in request.tools if tool.source == RESPONSE_FORMAT] == ([] if schema else ["Order"])
    if api == "gemini":
        declared = [function for tool in received.body["tools"] for function in tool["functionDeclarations"]]
        assert request.tool_names == tuple(function["name"] for function in declared)
    else:
        sent = {tool.name: {"description": tool.description, "parameters": tool.parameters} for tool in request.tools}
        assert sent == received.tools


def test_an_untitled_schema_has_the_same_name_on_every_run(project):
    untitled = 'ToolStrategy({"type": "object", "properties": {"text": {"type": "string"}}})'
    project.write("agent.py", AGENT.format(model=MODELS["chat"], response_format=untitled))

    snapshot = stacklint.capture("agent.py")

    assert snapshot.agents[0].request.tool_names == ("stock", "response_format_0000")
