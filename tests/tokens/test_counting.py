import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages.utils import count_tokens_approximately

from stacklint import StacklintError, count_tokens
from stacklint.snapshot import PromptPart, Request, SentTool
from stacklint.tokens import anthropic, openai, schemas
from stacklint.tokens.agent_cost import request_cost
from stacklint.tokens.models import counter_for
from stacklint.tokens.schema_edits import schema_edits
from stacklint.tokens.vocabularies import o200k

CLAUDE, GPT, GEMINI = "anthropic:claude-sonnet-4-6", "openai:gpt-5", "google_genai:gemini-2.5-flash"
MODELS = [
    *(CLAUDE, GPT, "openai:gpt-4o", GEMINI, "google_genai:gemini-3-flash-preview", "google_vertexai:gemini-2.5-pro"),
    *("deepseek-chat", "qwen3-coder", "qwen3.5-9b", "mistral-small-latest", "llama"),
]
TRAINS = {
    "name": "find_trains",
    "description": "Find trains.\n\nTimes are local.",
    "parameters": {
        "type": "object",
        "properties": {
            "to": {"$ref": "#/$defs/Station", "description": "Where to."},
            "seats": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None},
            "classes": {"type": "array", "items": {"enum": ["first", "second"]}},
        },
        "required": ["to"],
        "$defs": {
            "Station": {
                "type": "object",
                "properties": {"code": {"type": "string", "description": "Three letters."}},
                "required": ["code"],
            }
        },
    },
}


def tool_tokens(model, tool):
    return count_tokens(model, tools=[tool]).tools[0].total


@pytest.mark.parametrize(("model", "nested"), [("openai:gpt-4o", "// Three letters.\n"), (GPT, "")])
def test_openai_bills_a_typescript_type(model, nested):
    rendered = (
        "// Find trains.\n// Times are local.\ntype find_trains = (_: {\n"
        f"// Where to.\nto: {{\n{nested}code: string,\n}},\n"
        "seats?: number | null, // default: null\n"
        'classes?: "first" | "second"[],\n}) => any'
    )
    assert tool_tokens(model, TRAINS) == o200k(rendered)


def test_anthropic_bills_the_json_in_a_tag():
    rendered = '<function>{"description": "Grüße.", "name": "greet", "parameters": {"type": "object"}}</function>\n'
    tool = {"name": "greet", "description": "Grüße.", "input_schema": {"type": "object"}}
    assert tool_tokens(CLAUDE, tool) == 1 + counter_for(CLAUDE).text(rendered)


def test_gemini_2_5_bills_a_python_function():
    rendered = (
        '@dataclasses.dataclass(kw_only=True)\nclass FindTrainsTo:\n  """Where to.\n\n'
        '  Attributes:\n    code: Three letters.\n  """\n  code: str\n\n\n'
        "def find_trains(\n    to: FindTrainsTo,\n    seats: int | None | None = None,\n"
        "    classes: list[Literal['first', 'second']] | None = None,\n) -> dict:\n"
        '  """Find trains.\n\nTimes are local.\n\n  Args:\n    to: Where to.\n    seats: \n    classes: \n  """\n'
    )
    assert tool_tokens(GEMINI, TRAINS) == counter_for(GEMINI).text(rendered)


def test_gemini_3_bills_a_declaration_with_a_token_for_each_quote():
    tool = {"name": "ping", "description": "Check.", "parameters": {"type": "object"}}
    pieces = ("declaration:ping{description:", "Check.", ",parameters:{type:", "object", "}}")
    assert tool_tokens("google_genai:gemini-3-pro-preview", tool) == o200k(*pieces) + 4


@pytest.mark.parametrize(
    ("model", "arguments", "expected"),
    [
        (CLAUDE, {}, 7 + 498),
        (CLAUDE, {"force_tool": True}, 7 + 590),
        ("claude-haiku-4-5-20251001", {}, 7 + 497),
        ("anthropic:claude-sonnet-4-20250514", {}, 7 + 314),
        ("anthropic:claude-3-5-haiku-latest", {}, 7 + 265),
        ("bedrock:us.anthropic.claude-opus-4-7-v1:0", {}, 11 + 676),
        ("openrouter:anthropic/claude-opus-4.8", {}, 6 + 291),
        ("anthropic:claude-sonnet-5", {}, 6 + 355),
        (GPT, {}, 2 + 4 + 15),
        (GPT, {"api": "chat"}, 2 + 4 + 97),
        ("openai:gpt-4.1", {"api": "chat", "system": "Be brief."}, 3 + 8 + 12),
        ("openai:gpt-4.1", {"force_tool": True}, 3 + 4 + 18),
        (GEMINI, {"system": "Be brief."}, 2),
    ],
)
def test_overhead(model, arguments, expected):
    assert count_tokens(model, messages=["hi"], tools=[TRAINS], **arguments).overhead == expected


def test_a_request_without_tools_has_no_preamble():
    assert count_tokens(CLAUDE, messages=["hi"]).total == 7 + 1
    assert count_tokens("openai:gpt-4o", messages=["hi"]).total == 7 + 1


@pytest.mark.parametrize(
    ("model", "method"),
    [
        ("azure:gpt-4o", "openai"),
        ("o3-mini", "openai"),
        ("google_vertexai:gemini-2.5-pro", "vertex"),
        ("openai:llama-3.3-70b", "rough"),
        ("ollama:gpt-oss:20b", "rough"),
        ("anthropic:glm-4.6", "rough"),
        ("google_genai:models/gemini-2.5-pro", "gemini"),
        ("anthropic:deepseek-v4-pro", "deepseek"),
        ("openai:deepseek-ai/DeepSeek-V3.2", "deepseek"),
        ("bedrock_converse:us.deepseek.r1-v1:0", "deepseek"),
        ("deepseek:Qwen/Qwen3-32B", "qwen"),
        ("deepseek:glm-4.6", "rough"),
        ("ollama:qwen3:8b", "qwen"),
        ("qwen2.5-coder:7b", "qwen"),
        ("openai:qwen-plus", "qwen"),
        ("ollama:hf.co/someone/Qwen3.5-27B-Claude-Distilled:Q4_K_M", "qwen"),
        ("ollama:qwen:7b", "rough"),
        ("openai:Qwen/Qwen2-7B-Instruct", "rough"),
        ("groq:deepseek-r1-distill-llama-70b", "rough"),
        ("ollama:deepseek-r1:1.5b", "rough"),
        ("ollama:deepseek-r1", "rough"),
        ("ollama:deepseek-r1:671b", "deepseek"),
        ("openrouter:mistralai/devstral-2512", "mistral"),
        ("ollama:mistral-small3.2:24b", "mistral"),
        ("openrouter:mistralai/mixtral-8x7b-instruct", "rough"),
        ("ollama:mistral", "rough"),
    ],
)
def test_the_name_of_the_model_chooses_the_method(model, method):
    assert count_tokens(model).method == method


def test_without_ctok_the_method_says_so(monkeypatch):
    monkeypatch.setattr(anthropic, "HAS_CTOK", False)
    english = "Search the web and write a short report."
    assert count_tokens(CLAUDE).method == "anthropic-o200k"
    assert count_tokens(CLAUDE, english).system_prompt == round(1.1 * o200k(english))
    assert count_tokens("claude-opus-4-7", english).system_prompt == round(1.5 * o200k(english))


def test_approx_is_what_langchain_counts():
    request = Request(CLAUDE, None, tools=(SentTool(**TRAINS),))
    expected = count_tokens_approximately([], tools=[{"type": "function", "function": TRAINS}])
    assert request_cost(request, method="approx").total == expected


def test_a_native_response_schema_as_each_provider_bills_it():
    fields = {"required": {"type": "boolean"}}
    schema = {"properties": fields, "required": ["required"], "additionalProperties": False}

    def cost(model):
        return request_cost(Request(model, None, response_schema=schema)).response_schema

    assert cost(GPT) == openai.RESPONSE_HEADER + o200k('{"properties":{"required":{"type":"boolean"}}}')
    assert cost(CLAUDE) == anthropic.RESPONSE_PREAMBLE + counter_for(CLAUDE).text(json.dumps(schema))
    assert cost(GEMINI) == 0


@pytest.mark.parametrize(
    ("definition", "name"),
    [
        ({"type": "web_search_20250305", "name": "web_search"}, "web_search"),
        ({"type": "code_interpreter", "container": {"type": "auto"}}, "code_interpreter"),
        ({"google_search": {}}, "google_search"),
    ],
)
def test_a_providers_own_tool_is_labelled(definition, name):
    (tool,) = count_tokens(GPT, tools=[definition]).tools
    assert (tool.name, tool.countable, tool.total) == (name, False, 0)


def test_a_deferred_tool_is_billed_as_its_provider_shows_it():
    def costs(model, **arguments):
        plain, deferred = count_tokens(model, tools=[TRAINS, {**TRAINS, "defer_loading": True}], **arguments).tools
        assert deferred.total + deferred.deferred == plain.total
        return deferred

    assert costs(CLAUDE).total == 0
    assert costs(GPT).total == tool_tokens(GPT, {**TRAINS, "parameters": {}})
    assert costs(GPT, api="chat").deferred == costs("deepseek-chat").deferred == 0


@pytest.mark.parametrize("model", MODELS)
def test_special_tokens_and_broken_characters_are_text(model):
    assert count_tokens(model, "<|endoftext|>").system_prompt > 3
    assert count_tokens(model, "天气 \ud800").system_prompt > 1


@pytest.mark.parametrize("model", MODELS)
def test_a_recursive_schema_is_counted_once(model):
    node = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/Node"}}}}
    parameters = {"properties": {"root": {"$ref": "#/$defs/Node"}, "again": {"$ref": "#"}}, "$defs": {"Node": node}}
    assert 5 < tool_tokens(model, {"name": "walk", "parameters": parameters}) < 250


def test_references_that_double_at_each_level_stay_bounded():
    definitions = {
        f"D{level}": {"properties": {side: {"$ref": f"#/$defs/D{level + 1}"} for side in "ab"}} for level in range(40)
    }
    tool = {"name": "deep", "parameters": {"$ref": "#/$defs/D0", "$defs": definitions}}
    assert tool_tokens(GPT, tool) < 20 * schemas.MAX_REFERENCES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tools": ["search"]}, "tool 1 is not an object"),
        ({"tools": [TRAINS, {"description": "x"}]}, 'tool 2 has no "name"'),
        ({"tools": [{"name": "a", "parameters": {"default": {1}}}]}, "`a` is not JSON"),
        ({"tools": [{"name": "a", "args": {"properties": {}}}]}, 'its schema under "args"'),
        ({"messages": [{"role": "user"}]}, "must be a string"),
        ({"api": "completions"}, '"chat" or "responses"'),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(StacklintError, match=message):
        count_tokens(GPT, **arguments)


KEYWORDS = st.sampled_from(["type", "properties", "items", "anyOf", "enum", "required", "$ref", "description", "a"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["object", "array", "#", "#/a", "string"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
    max_leaves=12,
)
PARTS = st.builds(PromptPart, st.sampled_from(["user", "library", "memory"]), st.text(max_size=30))


@given(st.sampled_from(MODELS), st.dictionaries(KEYWORDS, VALUES), st.text(max_size=30), st.lists(PARTS, max_size=5))
def test_rows_add_up_to_the_whole_whatever_the_schema(model, schema, description, parts):
    tool, counter = SentTool("tool", description, schema), counter_for(model)
    request = Request(model, None, tuple(parts), (tool,), response_schema=schema)

    cost = request_cost(request)

    assert cost.system_prompt == counter.text(request.system_prompt)
    assert cost.tools[0].total == counter.tool(tool)
    assert min(cost.tools[0].description, cost.tools[0].schema, *(part.tokens for part in cost.prompt)) >= 0


@given(st.dictionaries(KEYWORDS, VALUES))
def test_a_schema_of_any_shape_can_be_advised_on(inner):
    inner |= {"title": "Inner", "enum": list(range(10))}
    schema = {"properties": {"one": inner, "two": inner}}
    request, original = Request(GPT, None, tools=(SentTool("tool", "", schema),)), json.dumps(schema)

    edits = {edit.kind: edit.request.tools[0].parameters for edit in schema_edits(request, request.tools)}

    assert "title" not in edits["drop-titles"]["properties"]["two"]
    assert "enum" not in edits["drop-enum"]["properties"]["two"]
    assert json.dumps(schema) == original
