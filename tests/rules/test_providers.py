"""Which hosts are judged, and Claude through Bedrock's clients."""

import inspect

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from stacklint import StacklintError
from stacklint.kit.queries import providers
from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.settings import load_project
from stacklint.snapshot.wire import HOSTS
from stacklint.worker.providers import _HOSTNAMES, host_of

AZURE = {"model": "gpt-4.1", "api_version": "2025-01-01-preview"}


@pytest.mark.parametrize(
    ("client", "settings", "host"),
    [
        (ChatOpenAI, {"model": "gpt-4.1"}, "openai"),
        (ChatOpenAI, {"model": "deepseek-v4-pro", "base_url": "https://api.deepseek.com/v1"}, "deepseek"),
        (ChatOpenAI, {"model": "gpt-4.1", "base_url": "https://shop.openai.azure.com/openai/v1"}, "azure"),
        (ChatOpenAI, {"model": "gpt-4.1", "base_url": "https://api.openai.com.example.com/v1"}, None),
        (AzureChatOpenAI, AZURE | {"azure_endpoint": "https://shop.cognitiveservices.azure.com"}, "azure"),
        (AzureChatOpenAI, AZURE | {"azure_endpoint": "https://gateway.example.com"}, None),
        (ChatAnthropic, {"model": "claude-opus-4-7", "base_url": "http://localhost:4000"}, None),
    ],
)
def test_the_host_decides(client, settings, host):
    assert host_of(client(api_key="unused", **settings)) == host


def test_claude_on_bedrock_is_judged_by_what_each_client_sends(project):
    project.write(
        "agent.py",
        """
        from langchain.agents import create_agent
        from langchain.messages import SystemMessage
        from langchain_aws import ChatBedrock, ChatBedrockConverse

        AWS = {"region_name": "us-east-1", "aws_access_key_id": "a", "aws_secret_access_key": "b"}
        OPUS, THINKING = "us.anthropic.claude-opus-4-7", {"thinking": {"type": "enabled", "budget_tokens": 2000}}
        removed = create_agent(ChatBedrockConverse(model=OPUS, temperature=0, **AWS))
        over = create_agent(ChatBedrock(model="anthropic.claude-haiku-4-5", max_tokens=9, model_kwargs=THINKING, **AWS))
        marks = SystemMessage([{"type": "text", "text": "Rule."}, {"cachePoint": {"type": "default"}}] * 5)
        marked = create_agent(ChatBedrockConverse(model=OPUS, **AWS), system_prompt=marks)
        nova = create_agent(ChatBedrockConverse(model="us.amazon.nova-pro-v1:0", **AWS), system_prompt=marks)
        """,
    )

    report = project.json("check", "--select", "providers")

    found = [(finding["rule"], finding["agent"]) for finding in report["findings"]]
    assert found == [("model-setting-refused", "over"), ("too-many-cache-marks", "marked")]
    assert report["targets"][0]["status"] == "ok"


def test_each_entry_refuses_its_own_models_and_no_others(project):
    project.write(
        "agent.py",
        """
        from langchain.agents import create_agent
        from langchain.agents.structured_output import ToolStrategy
        from langchain_anthropic import ChatAnthropic as Claude
        from langchain_aws import ChatBedrock, ChatBedrockConverse as Converse
        from langchain_core.tools import StructuredTool
        from langchain_openai import ChatOpenAI as GPT

        AWS = {"region_name": "us-east-1", "aws_access_key_id": "a", "aws_secret_access_key": "b"}
        THINKS = {"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 2000}}
        FORCED = ToolStrategy({"title": "Answer", "type": "object", "properties": {}})
        SONNET, DEEPSEEK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "https://api.deepseek.com"
        QWEN = {"model": "qwen-plus", "base_url": "https://dashscope.aliyuncs.com/compatible-mode/v1"}
        KIMI = {"model": "kimi-k2.6", "base_url": "https://api.moonshot.ai/v1"}

        def named(name):
            return [StructuredTool.from_function(lambda: "", name=name, description="Look up.")]

        bad_top_p = create_agent(Claude(model="claude-opus-4-7", top_p=0.9))
        bad_top_k = create_agent(Claude(model="claude-opus-4-8", top_k=5))
        bad_top_k_thinking = create_agent(Claude(top_k=5, **THINKS))
        bad_top_p_thinking = create_agent(Claude(top_p=0.9, **THINKS))
        good_top_p_thinking = create_agent(Claude(top_p=0.95, **THINKS))
        bad_adaptive = create_agent(Claude(model="claude-haiku-4-5", thinking={"type": "adaptive"}))
        good_adaptive = create_agent(Claude(model="claude-sonnet-4-6", thinking={"type": "adaptive"}))
        good_both = create_agent(Claude(model="claude-sonnet-4-20250514", temperature=0, top_p=0.9))
        bad_both = create_agent(Converse(model=SONNET, temperature=0, top_p=0.9, **AWS))
        bad_profile = create_agent(GPT(model="gpt-4.1", temperature=0, profile={"temperature": False}))
        good_no_reasoning = create_agent(
            GPT(model="gpt-5.2", temperature=0, reasoning={"effort": "none"}, profile={"temperature": False})
        )
        bad_chat = create_agent(GPT(model="gpt-6-sol", use_responses_api=False), named("look"))
        bad_long = create_agent(Converse(model="us.amazon.nova-pro-v1:0", **AWS), named("x" * 65))
        good_long = create_agent(ChatBedrock(model=SONNET, **AWS), named("y" * 65))
        bad_dot = create_agent(GPT(model="deepseek-chat", base_url=DEEPSEEK), named("orders.look"))
        good_any_length = create_agent(GPT(model="deepseek-chat", base_url=DEEPSEEK), named("z" * 200))
        bad_qwen = create_agent(GPT(extra_body={"enable_thinking": True}, **QWEN), response_format=FORCED)
        good_qwen = create_agent(GPT(**QWEN), response_format=FORCED)
        bad_kimi = create_agent(GPT(**KIMI), response_format=FORCED)
        good_kimi = create_agent(GPT(extra_body={"thinking": {"type": "disabled"}}, **KIMI), response_format=FORCED)
        """,
    )

    report = project.json("check", "--select", "providers,tool-name-invalid")

    [target] = report["targets"]
    assert target["status"] == "ok"
    assert {each["agent"] for each in report["findings"]} == {name for name in target["agents"] if "bad" in name}


@pytest.mark.parametrize(
    ("hosts", "found", "is_skipped"),
    [
        ("", [], True),
        ('"llm.example.com:9000" = "anthropic"', [], True),
        ('"LLM.example.com" = "Anthropic"', ["model-setting-refused"], False),
        ('"llm.example.com" = "anthropic", "llm.example.com:4000" = "other"', [], False),
    ],
)
def test_a_gateway_is_named_until_the_settings_say_what_is_behind_it(project, hosts, found, is_skipped):
    project.write("pyproject.toml", f"[tool.stacklint]\nhosts = {{ {hosts} }}")
    project.write(
        "agent.py",
        """
        from langchain.agents import create_agent
        from langchain_anthropic import ChatAnthropic

        agent = create_agent(ChatAnthropic(model="claude-opus-4-7", top_k=5, base_url="https://llm.example.com:4000"))
        """,
    )

    report = project.json("check")

    [target] = report["targets"]
    assert ([each["rule"] for each in report["findings"]], target["status"]) == (found, "ok")
    assert ("model-setting-refused" in target["skipped_rules"]) is is_skipped
    assert project.run("check", "--fail-on-partial").exit_code == len(found)


@pytest.mark.parametrize(
    ("hosts", "message"),
    [
        ('"anthropic"', "`hosts` is a table"),
        ('{ llm.example.com = "anthropic" }', "a name with periods needs quotes"),
        ('{ "https://llm.example.com/v1" = "anthropic" }', "`https://llm.example.com/v1` is no host name"),
        ('{ "*.example.com" = "anthropic" }', "is no host name"),
        ('{ "llm.example.com" = "claude" }', "`claude` is no provider for `llm.example.com`; use `anthropic`, "),
        ('{ "llm.example.com" = ["openai"] }', "is no provider"),
        ('{ LLM = "openai", llm = "azure" }', "given twice"),
    ],
)
def test_a_mistake_in_hosts_is_named(tmp_path, hosts, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.stacklint]\nhosts = {hosts}")

    with pytest.raises(StacklintError) as raised:
        load_project(tmp_path)

    assert message in str(raised.value)


def test_the_lists_of_hosts_and_of_the_tables_rules_are_complete():
    asking = {
        rule.name for rule in built_in_rules() if "refusal_of(" in inspect.getsource(inspect.getmodule(rule.check))
    }

    assert (set(HOSTS), set(providers._RULES)) == (set(_HOSTNAMES), asking)
