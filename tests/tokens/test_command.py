import csv
import io
import json
from importlib.metadata import version

import pytest
from inline_snapshot import snapshot

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Get the weather in a city."}
MCP = [{**WEATHER, "inputSchema": SCHEMA, "outputSchema": SCHEMA}]
AGENT = '''
    from deepagents import create_deep_agent
    from deepagents.backends import FilesystemBackend
    from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
    from pydantic import BaseModel

    class Answer(BaseModel):
        text: str

    def weather(city: str) -> str:
        """Get the weather in a city."""

    agent = create_deep_agent(
        model="anthropic:claude-sonnet-4-6",
        system_prompt="You plan trips.",
        tools=[weather, {"type": "web_search_20250305", "name": "web_search"}],
        memory=["/AGENTS.md"],
        backend=FilesystemBackend(root_dir=".", virtual_mode=True),
        response_format=STRATEGY(Answer),
    )
'''


def tool_file(project, content=MCP):
    return project.write("tools.json", json.dumps(content)).name


def trip_agent(project, strategy="ToolStrategy"):
    project.write("AGENTS.md", "The user likes trains.")
    return project.write("agent.py", AGENT.replace("STRATEGY", strategy)).name


@pytest.mark.parametrize("strategy", ["ToolStrategy", "ProviderStrategy"])
def test_every_part_has_a_row_and_the_rows_add_up(project, strategy):
    main, subagent = project.json("tokens", trip_agent(project, strategy))["agents"]

    tools = {tool["name"]: tool for tool in main["tools"]}
    assert (subagent["name"], subagent["parent"]) == ("general-purpose", main["name"])
    assert (tools["weather"]["source"], tools["grep"]["source"]) == ("user", "FilesystemMiddleware")
    assert not tools["web_search"]["countable"]
    assert {"user", "profile suffix", "MemoryMiddleware"} <= {part["source"] for part in main["system_prompt_parts"]}
    assert main["response_schema"] > 0
    for agent in (main, subagent):
        assert all(tool["total"] == tool["description"] + tool["schema"] for tool in agent["tools"])
        assert agent["system_prompt"] == sum(part["tokens"] for part in agent["system_prompt_parts"])
        assert agent["total"] == agent["overhead"] + agent["system_prompt"] + sum(t["total"] for t in agent["tools"])


def test_by_source_groups_the_tools_and_the_prompt(project):
    main = project.json("tokens", trip_agent(project), "--by", "source")["agents"][0]

    sources = {row["source"]: row["total"] for row in main["sources"]}
    own = [tool["total"] for tool in main["tools"] if tool["source"] == "user"]
    assert sources["user"] == sum(own) + main["system_prompt_parts"][0]["tokens"]
    assert sum(sources.values()) == main["total"]


def test_in_a_folder_without_agents_it_counts_the_stock_agent_and_says_so(project):
    result = project.run("tokens", "--model", "mistralai:mistral-large-latest")

    assert result.exit_code == 0
    assert "the stock deep agent" in result.stderr
    assert "read_file" in result.stdout
    assert "mistral: " in result.stdout


def test_with_no_target_it_counts_the_configured_ones(project):
    project.write("pyproject.toml", f'[tool.stacklint]\ntargets = ["{trip_agent(project)}"]')
    assert project.json("tokens")["agents"][0]["target"] == "agent.py"


@pytest.mark.skipif(version("deepagents") != "0.7.12", reason="the figures are of that release")
def test_approx_gives_langchains_figures_for_the_stock_agent(project):
    tools = project.json("tokens", "--method", "approx")["agents"][0]["tools"]
    assert sorted(tool["total"] for tool in tools) == [117, 159, 184, 274, 409, 445, 490, 576]


def test_the_window_is_that_of_the_models_profile(project):
    project.write(
        "agent.py",
        """
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model="gpt-4o", profile={"max_input_tokens": 1000})
        agent = create_agent(model, system_prompt="one two three")
        """,
    )
    assert "1.0% of 1,000 tokens" in project.run("tokens", "agent.py").stdout


def test_the_client_tells_what_is_billed(project):
    project.write(
        "agent.py",
        '''
        from langchain.agents import create_agent
        from langchain.tools import tool
        from langchain_google_genai import ChatGoogleGenerativeAI
        from langchain_openai import ChatOpenAI

        @tool(extras={"defer_loading": True})
        def refund(order: int) -> str:
            """Refund an order."""

        deepseek = {"model": "deepseek-v4-pro", "base_url": "http://127.0.0.1/v1"}
        quick = ChatOpenAI(**deepseek, extra_body={"thinking": {"type": "disabled"}})
        vertex = ChatGoogleGenerativeAI(model="gemini-2.5-flash", vertexai=True, api_key="key")
        agents = [
            create_agent(model, [refund], name=name)
            for name, model in [
                ("claude", "anthropic:claude-sonnet-4-6"),
                ("gpt", ChatOpenAI(model="gpt-5.4", use_responses_api=True)),
                ("thinking", ChatOpenAI(**deepseek)),
                ("quick", quick),
                ("vertex", vertex),
            ]
        ]
        ''',
    )
    agents = {agent["name"]: agent for agent in project.json("tokens", "agent.py")["agents"]}

    assert [name for name, agent in agents.items() if agent["tools"][0]["deferred"]] == ["claude", "gpt"]
    assert agents["claude"]["total"] == agents["claude"]["overhead"]
    assert agents["thinking"]["total"] - agents["quick"]["total"] == 79
    assert (agents["quick"]["method"], agents["vertex"]["method"]) == ("deepseek", "vertex")


def test_deferred_tools_are_listed_apart(project):
    file = tool_file(project, [*MCP, {**MCP[0], "name": "forecast", "defer_loading": True}])
    request, deferred, *_ = project.run("tokens", file).stdout.split("\n\n")

    assert "weather" in request and "forecast" not in request
    assert "not in the total" in deferred and "forecast" in deferred


def test_an_agent_without_a_request_is_never_counted_as_free(project):
    project.write("agent.py", "from deepagents import create_deep_agent\ncreate_deep_agent(model=1 / 0)")
    result = project.run("tokens", "agent.py")
    assert (result.exit_code, result.stdout) == (2, "")
    assert project.run("tokens", "agent.py", "--no-probe").exit_code == 2


def test_the_table(project):
    tools = [*MCP, {"name": "天气", "description": "查询天气。" + "城市名称必须完整。" * 6}, {"type": "web_search"}]
    assert project.run("tokens", tool_file(project, tools), "--model", "local:qwen").stdout == snapshot("""\
tools.json
  part        supplied by      description    schema          total    share
  天气        user                      34        11             45    57.0%  ███████████▍
  weather     user                       7        27             34    43.0%  ████████▋
  web_search  user                                    not countable
  overhead    provider                                            0
  total                                 41        38             79

  model     local:qwen
  method    rough: o200k of the JSON, without the model's template; such counts fell 30-60% short of small bills
  price     not known for this model
  left out  1 tool that the provider defines, and bills on top of this

  Where to save
  Each is measured alone, for one call.

  30 tokens: keep only the first sentence of the description of `天气`
      "description": "查询天气。"
""")


def test_comparing_models_in_markdown(project):
    arguments = ("--model", "local:gpt-5", "--model", "local:gemini-2.5-pro", "--format", "markdown")
    tools = [{**MCP[0], "name": "a|`b` <img>"}]
    assert project.run("tokens", tool_file(project, tools), *arguments).stdout == snapshot("""\
## `tools.json`

| part | supplied by | `gpt-5` | `gemini-2.5-pro` |
| :-- | :-- | --: | --: |
| `` a\\|`b` <img> `` | `user` | 28 | 43 |
| overhead | provider | 17 | 0 |
| total |  | 45 | 43 |

- **model**: `local:gpt-5`
- **method**: openai: OpenAI's rendering and tokenizer; within 3% of 9 in 10 recorded bills
- **price**: not known for this model

- **model**: `local:gemini-2.5-pro`
- **method**: gemini: Gemini's rendering, a stand-in tokenizer; within 5% of 9 in 10 recorded bills
- **price**: not known for this model
""")


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", " =x", "\t=x"])
def test_no_cell_of_the_csv_is_a_formula(project, name):
    file = tool_file(project, [{**MCP[0], "name": name}])

    rows = list(csv.DictReader(io.StringIO(project.run("tokens", file, "--format", "csv").stdout)))

    assert rows[0]["name"] == "'" + name.replace("\t", " ")
    assert sum(int(row["total"]) for row in rows) == project.json("tokens", file)["agents"][0]["total"]


def test_a_tools_name_cannot_drive_the_terminal(project):
    result = project.run("tokens", tool_file(project, [{"name": "a\x1b[2J\nb"}]), "--max-tool-tokens", 1)
    assert "a\\x1b[2J\\nb" in result.stdout
    assert "a\\x1b[2J\\nb" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        {"tools": MCP},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}},
        [{"type": "function", "function": {**WEATHER, "parameters": SCHEMA}}],
        [{"type": "function", **WEATHER, "parameters": SCHEMA}],
        [{**WEATHER, "input_schema": SCHEMA}],
    ],
)
def test_every_form_of_tool_list_counts_the_same(project, content):
    expected = project.json("tokens", tool_file(project))["agents"]
    assert project.json("tokens", tool_file(project, content))["agents"] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_tool_file_as_windows_saves_it(project, encoding):
    expected = project.json("tokens", tool_file(project))["agents"]
    project.write("tools.json", json.dumps(MCP).encode(encoding))
    assert project.json("tokens", "tools.json")["agents"] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        ('[{"name": "a",}]', "line 1 column"),
        ("[" * 100_000, "not valid JSON"),
        ('{"name": "my-package"}', "neither a list of tools"),
        ('{"tools": []}', "list of tools is empty"),
        ('[{"name": "a", "inputSchema": "{}"}]', "the schema of the tool `a` is not an object"),
    ],
    ids=range(6),
)
def test_a_bad_tool_file_gets_one_clear_error(project, content, message):
    if content:
        project.write("tools.json", content)
    result = project.run("tokens", "tools.json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_one_page_of_a_servers_list_is_partial(project):
    (target,) = project.json("tokens", tool_file(project, {"tools": MCP, "nextCursor": "2"}))["targets"]
    assert target["status"] == "partial"
