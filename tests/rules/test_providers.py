"""Which hosts are judged, and Claude through Bedrock's clients."""

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from stacklint.worker.providers import host_of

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
