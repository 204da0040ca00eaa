import json

import pytest
from pydantic import PydanticInvalidForJsonSchema, ValidationError
from support.provider import call, delegate

# The loopback provider accepts any request. Where a provider's limit is the harm, the test ends at the request.


def tool_result(result):
    return next(message.text for message in result["messages"] if message.type == "tool")


def test_tool_name_collision_keeps_only_the_last(harm):
    agent = harm.load("tool-name-collision/bad_two_clients.py").agent

    result = harm.run(agent, call("search", query="Emma"))

    assert len(harm.requests[0].body["tools"]) == 1
    assert tool_result(result) == "found on the science shelf"


def test_tool_name_collision_takes_a_built_in_away(harm):
    agent = harm.load("tool-name-collision/bad_builtin.py").agent

    assert list(harm.first_request(agent).tools["read_file"]["parameters"]["properties"]) == ["page"]


def test_tool_name_invalid_is_sent_unchanged(harm):
    too_long = harm.load("tool-name-invalid/bad_too_long.py").agent

    assert [len(name) for name in harm.first_request(too_long).tools] == [71]


def test_tool_name_invalid_can_come_from_a_schemas_title(harm):
    agent = harm.load("tool-name-invalid/bad_schema_title.py").agent

    harm.run(agent, call("Contact Card", email="kim@example.com"))

    assert list(harm.requests[0].tools) == ["Contact Card"]


def test_tool_no_description_sends_nothing(harm):
    agent = harm.load("tool-no-description/bad_blank_docstring.py").agent

    assert harm.first_request(agent).tools["stock"]["description"] == ""


def test_tool_no_description_sends_langchains_own_docstring(harm):
    agent = harm.load("tool-no-description/bad_subclass.py").agent

    assert "run_manager" in harm.first_request(agent).tools["stock"]["description"]


@pytest.mark.parametrize(
    ("case", "error"),
    [("bad_arbitrary_class", PydanticInvalidForJsonSchema), ("bad_args_schema_on_gemini", ValidationError)],
)
def test_tool_schema_unsupported_raises_on_the_first_call(harm, case, error):
    agent = harm.load(f"tool-schema-unsupported/{case}.py").agent

    with pytest.raises(error):
        harm.run(agent)
    assert harm.requests == []


def test_tool_schema_unsupported_waits_for_the_delegation(harm):
    agent = harm.load("tool-schema-unsupported/bad_subagent_only.py").agent

    assert harm.run(agent)["messages"][-1].text == "ok"
    with pytest.raises(PydanticInvalidForJsonSchema):
        harm.run(agent, delegate("sorter"))


def test_tool_runtime_exposed_asks_the_model_for_the_runtime(harm):
    agent = harm.load("tool-runtime-exposed/bad_bare_runtime.py").agent

    assert "runtime" in harm.first_request(agent).tools["recall"]["parameters"]["required"]


def test_tool_runtime_exposed_crashes_if_optional(harm):
    agent = harm.load("tool-runtime-exposed/bad_postponed_annotation.py").agent

    with pytest.raises(PydanticInvalidForJsonSchema):
        harm.run(agent)


def test_tool_runtime_exposed_never_gets_an_optional_config(harm):
    agent = harm.load("tool-runtime-exposed/bad_optional_config.py").agent

    assert tool_result(harm.run(agent, call("whoami", greeting="Hello"))) == "Hello anonymous"


@pytest.mark.parametrize(
    ("case", "reply"),
    [
        ("bad_config", call("deploy", service="web", config="staging")),
        ("bad_args", call("format_command", program="ls", v__args=["-l"])),
        ("bad_run_manager", call("assign", run_manager="Kim")),
        ("bad_underscore", call("fetch", _id="7")),
        ("bad_decorated_method", call("fetch", self="archive", title="Emma")),
    ],
)
def test_tool_reserved_arg_raises(harm, case, reply):
    loaded = harm.load(f"tool-reserved-arg/{case}.py")

    with pytest.raises(TypeError, match="argument"):
        harm.run(getattr(loaded, "agent", None) or loaded.writer, reply)


@pytest.mark.parametrize(
    ("case", "reply", "expected"),
    [
        ("bad_config_in_args_schema", call("deploy", service="web", config="live"), "deployed with None"),
        ("bad_callbacks", call("schedule", callbacks=["555-0100"]), "got a CallbackManager"),
        ("bad_runtime", call("latest_version", runtime="Python"), "Error invoking tool"),
    ],
)
def test_tool_reserved_arg_loses_the_models_value(harm, case, reply, expected):
    agent = harm.load(f"tool-reserved-arg/{case}.py").agent

    assert tool_result(harm.run(agent, reply)).startswith(expected)


def test_too_many_tools_are_all_sent(harm):
    loaded = harm.load("too-many-tools/bad_built_ins_count.py")

    request = harm.first_request(loaded.agent)

    assert "messages" in request.body
    assert len(loaded.sensors) <= 128 < len(request.tools)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("bad_bare_union", "Unsupported schema type"),
        ("bad_untitled_schema", "title"),
        ("bad_int_enum_on_gemini", "enum"),
    ],
)
def test_response_format_unsupported_raises_on_the_first_call(harm, case, message):
    agent = harm.load(f"response-format-unsupported/{case}.py").agent

    with pytest.raises(ValueError, match=message):
        harm.run(agent)


def test_response_format_name_collision_parses_the_call_as_the_answer(harm):
    agent = harm.load("response-format-name-collision/bad_class_name.py").planner

    result = harm.run(agent, call("Forecast", city="Oslo"), call("Forecast", summary="Unknown."))

    assert "Failed to parse structured output" in tool_result(result)
    assert "sunny" not in str(result["messages"])


@pytest.mark.filterwarnings("ignore:tool_choice is forced")
def test_response_format_not_forced_leaves_no_structured_response(harm):
    agent = harm.load("response-format-not-forced/bad_thinking_factory.py").tracker

    result = harm.run(agent, "It has shipped.")

    assert "tool_choice" not in harm.requests[0].body
    assert result.get("structured_response") is None


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [("bad_json_mode", ValueError, "not strict"), ("bad_responses_api", TypeError, "text_format")],
)
def test_response_format_on_model_is_refused_by_the_sdk(harm, case, error, message):
    agent = harm.load(f"response-format-on-model/{case}.py").agent

    with pytest.raises(error, match=message):
        harm.run(agent)
    assert harm.requests == []


def test_schema_dict_emptied_in_the_response(harm):
    agent = harm.load("schema-dict-emptied/bad_json_schema.py").agent

    harm.run(agent, json.dumps({"votes": {}}))

    votes = harm.requests[0].body["output_config"]["format"]["schema"]["properties"]["votes"]
    assert votes == {"type": "object", "properties": {}, "additionalProperties": False}


def test_schema_dict_emptied_in_a_tool(harm):
    agent = harm.load("schema-dict-emptied/bad_tool_argument.py").crm

    harm.run(agent, json.dumps({"text": "Done."}))

    fields = harm.requests[0].tools["update_contact"]["parameters"]["properties"]["fields"]
    assert fields == {"type": "object", "additionalProperties": False}
