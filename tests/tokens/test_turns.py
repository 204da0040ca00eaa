"""What a conversation can read from the provider's cache, and who keeps it from that."""

from dataclasses import replace
from itertools import pairwise

import pytest

from stacklint.snapshot.priced_script import TURNS
from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.tokens.anthropic import LOOK_BACK
from stacklint.tokens.caching import cached_tokens, pieces_of
from stacklint.tokens.models import counter_for
from stacklint.tokens.prices import price_of

CLAUDE = "anthropic:claude-sonnet-4-6"
PROMPT = "Answer with care. " * 400
HEADER = f'''
    from deepagents import create_deep_agent
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware, dynamic_prompt, wrap_model_call
    from langchain_core.messages import HumanMessage
    from langchain_openai import ChatOpenAI

    def look(query: str) -> str:
        """Look it up."""

    @dynamic_prompt
    def steady(request):
        return f"{{request.system_prompt}} Be kind."

    @dynamic_prompt
    def counting(request):
        return f"{{request.system_prompt}} {{len(request.messages)}} messages so far."

    @wrap_model_call
    def example(request, handler):
        return handler(request.override(messages=[HumanMessage("An example."), *request.messages]))

    @wrap_model_call
    def reminder(request, handler):
        return handler(request.override(messages=[*request.messages, HumanMessage("Stay on task.")]))

    def plain(name, model, *middleware):
        return create_agent(model, [look], system_prompt={PROMPT!r}, middleware=middleware, name=name)
'''
AGENTS = f"""
    deep = create_deep_agent({CLAUDE!r}, [look], middleware=[counting, steady], name="deep")
    reminded = plain("reminded", "deepseek:deepseek-v4-pro", reminder, example)
    summarizer = SummarizationMiddleware("openai:gpt-5", trigger=("messages", 24), keep=("messages", 4))
    summarized = plain("summarized", "openai:gpt-5", steady, summarizer)
    continued = plain("continued", ChatOpenAI(model="gpt-5", use_previous_response_id=True))
"""


def test_the_cache_and_who_breaks_it(project):
    project.write("agent.py", HEADER + AGENTS)
    agents = {agent["name"]: agent for agent in project.json("tokens", "agent.py", "--rehearse")["agents"]}
    played = {name: each["conversation"] for name, each in agents.items() if not each["parent"]}
    requests = {
        name: [each for each in conversation["requests"] if each["turn"] <= TURNS and not each["asked_by"]]
        for name, conversation in played.items()
    }

    def breaks(name):
        return [tuple(each["broken"].values()) for each in requests[name] if each["broken"]]

    assert breaks("deep") == [("prompt", "counting")] * 14
    assert breaks("reminded") == [("messages", "reminder")] * 14
    assert breaks("summarized") == [("messages", "SummarizationMiddleware")]
    assert breaks("continued") == []
    deep = agents["deep"]
    assert {each["cached"] for each in requests["deep"][1:]} == {deep["total"] - deep["system_prompt"]}
    assert all(later["input"] > later["cached"] == first["input"] for first, later in pairwise(requests["continued"]))

    every = played["deep"]["requests"]
    assert [each["agent"] for each in every].count(["deep", "general-purpose"]) == 3
    assert all(each["cached"] + each["written"] == each["input"] for each in every)
    per_million = sum(0.30 * each["cached"] + 3.75 * each["written"] for each in every)
    assert played["deep"]["usd_per_1000_conversations"] == pytest.approx(per_million / 1_000)
    assert played["deep"]["breaker"] == {"agent": ["deep"], "middleware": "counting", "part": "prompt", "requests": 16}
    assert "SummarizationMiddleware" in {each["asked_by"] for each in played["summarized"]["requests"]}


def test_claude_without_a_mark_is_told_so(project):
    project.write("agent.py", f"{HEADER}\n    agent = plain('main', {CLAUDE!r})")
    assert "so Claude caches nothing" in project.run("tokens", "agent.py", "--rehearse").stdout


CLOCKED = f"""
    from datetime import datetime
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    @dynamic_prompt
    def clock(request):
        return f"{{request.system_prompt}} It is {{datetime.now():%H:%M:%S}}."

    @dynamic_prompt
    def minutes(request):
        return f"{{request.system_prompt}} It is {{datetime.now():%H:%M}}."

    helper = dict(name="helper", description="Helps.", system_prompt="Help.", model="anthropic:claude-haiku-4-5")
    deep = create_deep_agent({CLAUDE!r}, system_prompt={PROMPT!r}, middleware=[clock], subagents=[helper], name="deep")
    slow = plain("slow", "openai:gpt-5", minutes)
    routed = plain("routed", ChatOpenAI(model="claude-sonnet-4-6"), AnthropicPromptCachingMiddleware())
    options = dict(prompt_cache_options=dict(mode="explicit"))
    explicit = plain("explicit", ChatOpenAI(model="gpt-5.6", model_kwargs=options))
"""


def test_a_clock_ticks_and_each_subagent_is_billed(project):
    project.write("agent.py", HEADER + CLOCKED)
    agents = {each["name"]: each for each in project.json("tokens", "agent.py", "--rehearse")["agents"]}
    deep, slow, explicit = (agents[name]["conversation"] for name in ("deep", "slow", "explicit"))

    assert (deep["breaker"]["middleware"], deep["breaker"]["requests"]) == ("clock", 18)
    assert (slow["breaker"]["middleware"], slow["breaker"]["requests"]) == ("minutes", 2)
    billed = {(each["agent"][-1], each["model"]) for each in deep["requests"]}
    assert billed == {("deep", CLAUDE), ("general-purpose", CLAUDE), ("helper", "anthropic:claude-haiku-4-5")}
    assert explicit["lacks_marks"] and explicit["cached_share"] == 0
    # The tools are still read from the cache, so a token of the prompt is worth ten of theirs.
    first, *_ = savings = agents["deep"]["savings"]
    assert first["kind"] == "cut-repeat"
    dollars = [each["usd_per_1000_conversations"] for each in savings]
    assert dollars == sorted(dollars, reverse=True)
    assert dollars[0] / first["tokens"] == pytest.approx(19 * 3.75 / 1_000)
    assert dollars[-1] / savings[-1]["tokens"] == pytest.approx((3.75 + 18 * 0.30) / 1_000)
    assert "add `AnthropicPromptCachingMiddleware`" not in project.run("tokens", "agent.py:routed", "--rehearse").stdout


def test_another_model_is_priced_as_if_the_agent_were_built_on_it(project):
    agent = "\n    agent = plain('main', {!r}, counting, *{})"
    marking = "[__import__('langchain_anthropic.middleware').middleware.AnthropicPromptCachingMiddleware()]"
    project.write("claude.py", HEADER + agent.format(CLAUDE, marking))
    project.write("gpt.py", HEADER + agent.format("openai:gpt-5", []))
    (built,) = project.json("tokens", "claude.py", "--rehearse")["agents"]
    models = (CLAUDE, "openai:gpt-5", "openai:gpt-5.6")
    compared = project.json("tokens", "gpt.py", "--rehearse", *(f"--model={each}" for each in models))["agents"]
    claude, old, new = (each["conversation"] for each in compared)

    for figure in ("usd_per_1000_conversations", "cached_share"):
        assert claude[figure] == pytest.approx(built["conversation"][figure], rel=0.02)
    assert old["cached_share"] > 0.3 and not any(each["written"] for each in old["requests"])
    assert all(each["written"] == each["input"] for each in new["requests"])


def test_only_an_agent_is_rehearsed(project):
    for arguments in (["tools.json"], ["--run", "true"]):
        assert "--rehearse cannot go with" in project.run("tokens", "--rehearse", *arguments).stderr


def read_from_cache(model, *requests):
    counter = counter_for(model)
    *history, asked = [(sent, pieces_of(sent, counter, None, 0)) for sent in requests]
    return cached_tokens(history, asked, counter)


def request(model, messages, prompt=PROMPT, **fields):
    said = tuple(SentMessage("user", (Block("text", f"Message {number}."),)) for number in range(messages))
    return Sent(model, "messages", said, (Block("text", prompt),), **fields)


def test_claude_finds_an_entry_only_near_a_mark():
    first = request(CLAUDE, 1, caches_all=True)
    near, far = (request(CLAUDE, messages, caches_all=True) for messages in (LOOK_BACK, LOOK_BACK + 1))

    assert read_from_cache(CLAUDE, first, near) > 1_024
    assert read_from_cache(CLAUDE, first, far) == 0
    assert read_from_cache(CLAUDE, first, replace(near, forces_tool=True)) == 0
    assert read_from_cache("claude-haiku-4-5", first, near) == 0


def test_others_read_up_to_the_first_difference():
    first, model = request("gpt-5", 1), "gpt-5"

    assert read_from_cache(model, first, request(model, 2, f"{PROMPT}It is late.")) > 1_024
    assert read_from_cache(model, first, request(model, 2, f"It is late. {PROMPT}")) == 0
    assert read_from_cache(model, first, request("gpt-5-mini", 2)) == 0


def test_from_gpt_5_6_on_an_entry_is_found_only_where_a_request_ended():
    first, model = request("gpt-5.6", 1), "gpt-5.6"

    assert read_from_cache(model, first, request(model, 100)) > 1_024
    assert read_from_cache(model, first, request(model, 2, f"{PROMPT}It is late.")) == 0


@pytest.mark.parametrize(
    ("shortest", "models"),
    [
        (512, "claude-opus-5 claude-fable-5-1 claude-sonnet-5-5 claude-haiku-5-5"),
        (1_024, "claude-opus-4-8 claude-sonnet-5 claude-sonnet-4-6 claude-opus-4-1 gpt-5"),
        (2_048, "claude-opus-4-7 claude-3-5-haiku-latest gemini-2.5-pro google_vertexai:gemini-2.5-flash"),
        (4_096, "claude-opus-4-6 claude-haiku-4-5 gemini-3.1-pro-preview"),
    ],
)
def test_the_shortest_prefix_that_is_cached(shortest, models):
    for model in models.split():
        assert price_of(model, shortest - 1).cached is None
        assert price_of(model, shortest).cached is not None


def test_each_client_of_bedrock_has_its_price():
    clients = ("amazon_bedrock", "anthropic-bedrock", "anthropic-mantle", "bedrock_converse")
    assert {price_of(f"{client}:us.anthropic.claude-sonnet-4-6", 1_000).uncached for client in clients} == {3.3}
