"""Each provider's real class, with only the network replaced: what is read, what is answered, and what is refused."""

import contextlib
import socket

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from stacklint.snapshot.pairing import first_breach, first_doubt
from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.providers import client_arguments, host_of, is_redirected, read_request
from stacklint.worker.providers.base import NeutralReply

AWS = {"region_name": "us-east-1", "aws_access_key_id": "a", "aws_secret_access_key": "b"}
KEY = {"api_key": "unused"}
CLAUDE, NOVA = {"model": "us.anthropic.claude-sonnet-4-6", **AWS}, {"model": "us.amazon.nova-pro-v1:0", **AWS}
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
MODELS = {
    "converse-claude": ("langchain_aws:ChatBedrockConverse", CLAUDE),
    "converse-nova": ("langchain_aws:ChatBedrockConverse", NOVA),
    "bedrock-claude": ("langchain_aws:ChatBedrock", CLAUDE | {"streaming": True}),
    "bedrock-nova": ("langchain_aws:ChatBedrock", NOVA | {"beta_use_converse_api": True}),
    "anthropic-bedrock": ("langchain_aws:ChatAnthropicBedrock", CLAUDE),
    "vertex-claude": ("langchain_google_vertexai.model_garden:ChatAnthropicVertex", {"model": "claude-sonnet-4-6"}),
    "vertex-gemini": ("langchain_google_vertexai:ChatVertexAI", {"model": "gemini-2.5-flash"}),
    "mistral": ("langchain_mistralai:ChatMistralAI", KEY | {"model": "mistral-large-latest"}),
    "groq-gpt-oss": ("langchain_groq:ChatGroq", KEY | {"model": "openai/gpt-oss-120b"}),
    "groq-qwen": ("langchain_groq:ChatGroq", KEY | {"model": "qwen/qwen3-32b", "streaming": True}),
    "openrouter-claude": ("langchain_openrouter:ChatOpenRouter", KEY | {"model": "anthropic/claude-sonnet-4.6"}),
    "openrouter-gpt": ("langchain_openrouter:ChatOpenRouter", KEY | {"model": "openai/gpt-5"}),
    "ollama": ("langchain_ollama:ChatOllama", {"model": "qwen3:8b"}),
    "ollama-cloud": ("langchain_ollama:ChatOllama", {"model": "gpt-oss:120b-cloud"}),
}
PROMPT, QUESTION, ANSWER = SystemMessage("Help."), HumanMessage("Hi."), AIMessage("Done.")
CALL = {"name": "search", "args": {"query": "tea"}, "id": "call_1"}
CALLING, RESULT = AIMessage("", tool_calls=[CALL]), ToolMessage("Found.", tool_call_id="call_1", name="search")
BROKEN = (
    [PROMPT, QUESTION, RESULT, ANSWER, QUESTION],
    [PROMPT, QUESTION, CALLING, QUESTION],
    [PROMPT, QUESTION, CALLING, HumanMessage("Careful."), RESULT],
)
VERDICTS = {
    "converse-claude": ["uncalled", "unanswered", "unanswered"],
    "converse-nova": ["uncalled", "unanswered", "doubt"],
    "bedrock-claude": ["uncalled", "unanswered", "passes"],  # This class moves results to the front.
    "bedrock-nova": ["uncalled", "unanswered", "doubt"],
    "anthropic-bedrock": ["uncalled", "unanswered", "unanswered"],
    "vertex-claude": ["uncalled", "unanswered", "unanswered"],
    "vertex-gemini": ["uncalled", "unanswered", "doubt"],
    "mistral": ["uncalled", "unanswered", "unanswered"],
    "groq-gpt-oss": ["uncalled", "doubt", "doubt"],
    "groq-qwen": ["doubt", "doubt", "doubt"],
    "openrouter-claude": ["uncalled", "doubt", "doubt"],
    "openrouter-gpt": ["doubt", "unanswered", "doubt"],
    "ollama": ["passes", "passes", "passes"],
    "ollama-cloud": ["doubt", "doubt", "doubt"],
}
"""On each of `BROKEN`."""
EACH_MODEL = [pytest.param(name, marks=[pytest.mark.long] if "vertex" in name else []) for name in MODELS]


@tool
def search(query: str) -> str:
    """Search the manual."""
    raise AssertionError


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"a client tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def make(name, **more):
    path, settings = MODELS[name]
    module, _, class_name = path.partition(":")
    client = getattr(pytest.importorskip(module), class_name)
    if "vertex" in name:
        anonymous = pytest.importorskip("google.auth.credentials").AnonymousCredentials()
        more |= {"project": "shop", "location": "us-east5", "credentials": anonymous}
    return client(**settings | more)


def built(model, messages):
    bound = model.bind_tools([search])
    call = ChatCall(bound.bound, messages, bound.kwargs)
    return read_request(call, client_arguments(call))


def verdict(model, messages):
    sent, host = built(model, messages).sent, host_of(model)
    if breach := first_breach(sent, host):
        return breach.kind
    return "doubt" if first_doubt(sent, host) else "passes"


@pytest.mark.parametrize("name", EACH_MODEL)
def test_a_scripted_call_is_parsed_and_sent_back(name):
    model = make(name)

    reply = built(model, [PROMPT, QUESTION]).answer(NeutralReply("1", "", [CALL])).generations[0].message
    later = built(model, [PROMPT, QUESTION, reply, RESULT])
    answer = later.answer(NeutralReply("2", "Done.", [])).generations[0].message

    assert reply.tool_calls == [CALL | {"type": "tool_call"}]
    assert (answer.text, answer.usage_metadata["output_tokens"]) == ("Done.", 20)
    assert [block.text for block in later.sent.system] == ["Help."]
    assert [(each.name, list(each.parameters["properties"])) for each in later.sent.tools] == [("search", ["query"])]
    assert [message.blocks[-1].kind for message in later.sent.messages] == ["text", "call", "result"]
    assert verdict(model, [PROMPT, QUESTION, reply, RESULT, answer, QUESTION]) == "passes"


@pytest.mark.parametrize("name", EACH_MODEL)
def test_only_what_a_provider_is_known_to_refuse_is_a_breach(name):
    model = make(name)

    assert [verdict(model, messages) for messages in BROKEN] == VERDICTS[name]


@pytest.mark.parametrize(
    "name", ["converse-claude", "bedrock-claude", "mistral", "groq-gpt-oss", "openrouter-gpt", "ollama"]
)
def test_what_is_read_is_what_a_server_gets(name, provider):
    model = make(name, **{"endpoint_url" if name == "bedrock-claude" else "base_url": provider.url})
    assert is_redirected(model) == (name != "ollama")
    messages = [PROMPT, QUESTION, CALLING, RESULT]

    request = built(model, messages)
    request.answer(NeutralReply("1", "Done.", []))
    assert provider.requests == []
    with contextlib.suppress(Exception):  # The server does not speak this API, and only records.
        model.bind_tools([search]).invoke(messages)

    read = request.arguments if name == "converse-claude" else request.body
    [received] = provider.requests
    assert [each["role"] for each in received.messages] == [each["role"] for each in read["messages"]]
    assert received.messages[-1]["content"] == read["messages"][-1]["content"]


def test_a_subclass_never_gets_to_send_in_its_own_way():
    class Relayed(type(make("converse-claude"))):
        def _generate(self, *args, **kwargs):
            raise AssertionError

    assert verdict(Relayed(**CLAUDE), [QUESTION]) == "passes"


def test_converse_is_read_with_its_cache_points_and_answers_with_its_thoughts():
    model = make("converse-claude", additional_model_request_fields=THINKING)
    point = {"cachePoint": {"type": "default"}}
    prompt = SystemMessage([{"type": "text", "text": "Rules."}, point, {"type": "text", "text": "Today."}])

    request = built(model, [prompt, QUESTION])
    reply = request.answer(NeutralReply("1", "Done.", [])).generations[0].message

    assert [(block.text, block.cached) for block in request.sent.system] == [("Rules.", True), ("Today.", False)]
    assert [block["type"] for block in reply.content] == ["reasoning_content", "text"]


def test_a_namesake_of_a_known_class_is_judged_by_its_address():
    class ChatGroq(ChatOpenAI):
        pass

    model = ChatGroq(model="qwen/qwen3-8b", base_url="https://openrouter.ai/api/v1", **KEY)

    assert (host_of(model), verdict(model, BROKEN[0])) == ("openrouter", "doubt")


@given(st.lists(st.sampled_from(["system", "user", "answer", "call", "result"]), max_size=7))
@example(["result", "answer"])
@example(["user", "call", "result", "system"])
def test_mistrals_own_validator_refuses_each_breach_that_is_reported(kinds):
    validators = pytest.importorskip("mistral_common.protocol.instruct.validator")
    theirs = pytest.importorskip("mistral_common.protocol.instruct.messages")
    errors = pytest.importorskip("mistral_common.exceptions")
    call = {"id": "abcdefghi", "function": {"name": "search", "arguments": "{}"}}
    text = (Block("text", "a"),)
    pairs = {
        "system": (theirs.SystemMessage(content="a"), SentMessage("system", text)),
        "user": (theirs.UserMessage(content="a"), SentMessage("user", text)),
        "answer": (theirs.AssistantMessage(content="a"), SentMessage("assistant", text)),
        "call": (theirs.AssistantMessage(tool_calls=[call]), SentMessage("assistant", (Block("call", call_id="1"),))),
        "result": (
            theirs.ToolMessage(content="a", tool_call_id="abcdefghi"),
            SentMessage("tool", (Block("result", call_id="1"),)),
        ),
    }
    kinds = [*kinds, "user"]
    start = next(index for index, kind in enumerate(kinds) if kind != "system")
    sent = Sent("mistral", "chat", tuple(pairs[kind][1] for kind in kinds[start:]), text * start)

    if first_breach(sent, "mistral"):
        for validator in (validators.MistralRequestValidatorV3, validators.MistralRequestValidatorV13):
            with pytest.raises(errors.InvalidMessageStructureException):
                validator(validators.ValidationMode.serving).validate_messages([pairs[kind][0] for kind in kinds])


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "found", "skipped"),
    [
        ("converse-nova", ["conversation-refused"], []),
        ("groq-qwen", [], ["conversation-refused"]),
        ("ollama", [], []),
    ],
)
def test_a_window_is_rehearsed_to_a_finding_a_doubt_or_a_pass(project, name, found, skipped):
    path, settings = MODELS[name]
    module, _, class_name = path.partition(":")
    pytest.importorskip(module)
    project.write(
        "agent.py",
        f'''
        from langchain.agents import create_agent
        from langchain.agents.middleware import wrap_model_call
        from {module} import {class_name}

        def search(query: str) -> str:
            """Search the manual."""

        @wrap_model_call
        def recent(request, handler):
            return handler(request.override(messages=request.messages[-10:]))

        agent = create_agent({class_name}(**{settings}), [search], system_prompt="Help.", middleware=[recent])
        ''',
    )

    report = project.json("check", "--rehearse", "--ignore", "request-lost")  # It also cuts off a long task's request.

    [target] = report["targets"]
    assert [finding["rule"] for finding in report["findings"]] == found
    assert (target["status"], target["skipped_rules"]) == ("ok", skipped)
