"""The tools of MCP servers, recorded once."""

import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from support import mcp_server

SECOND_MAJOR = os.environ.get("STACKLINT_TEST_MCP2_PYTHON")
SECRET = "Zq81hushhushhushhushhush77"
CLIENTS = {
    "adapters": """
        from langchain_mcp_adapters.client import MultiServerMCPClient
        async def listed():
            server = {"transport": "http", "url": URL, "headers": {"Authorization": "hush"}}
            return await MultiServerMCPClient({"shop": server}).get_tools()
    """,
    "langchain": """
        from langchain.mcp import MCPAdapter
        async def listed():
            return await MCPAdapter(URL).list_tools()
    """,
}
AGENT = """
        from langchain.agents import create_agent
        async def make():
            return create_agent("openai:gpt-4.1", await listed(), system_prompt="Help.")
"""


@pytest.fixture
def server():
    names, asked = ["lookup", "refund"], []
    with mcp_server.http_server(names, asked) as running:
        running.names, running.asked = names, asked
        running.url = f"http://127.0.0.1:{running.server_port}/s/{SECRET}/mcp?api_key=hush"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.long
def test_a_paged_list_is_recorded_and_then_serves_offline(project, server, client):
    if client == "langchain" and not SECOND_MAJOR:
        pytest.skip("needs STACKLINT_TEST_MCP2_PYTHON naming a Python with langchain[mcp] and langchain-openai")
    python = ["--python", SECOND_MAJOR] if client == "langchain" else []
    project.write("agent.py", f"        URL = {server.url!r}{CLIENTS[client].rstrip(' ')}{AGENT}")
    project.write("pyproject.toml", '[tool.stacklint]\ntargets = ["agent.py"]\npolicy.deny = ["refund"]')
    assert project.run("check", *python).exit_code == 2

    project.run("lock", "--allow", "network", *python)
    server.asked.clear()
    server.names.append("erase")
    checked = project.run("check", "--format", "concise", *python)
    relocked = project.json("lock", *python)

    assert "main -> refund runs" in checked.stdout
    assert "recorded in the lock" in checked.stderr
    assert (server.asked, relocked["written"], relocked["targets"][0]["status"]) == ([], False, "ok")
    assert "hush" not in (project.folder / "stacklint.lock").read_text()
    changes = project.json("diff", "--allow", "network", *python)["changes"]
    assert [(each["kind"], each["name"]) for each in changes] == [
        ("tool-added", "erase"),
        ("server-tool-added", "erase"),
    ]


@pytest.mark.long
def test_a_recording_does_not_stand_for_a_server_that_is_started_otherwise(project):
    project.write("server.py", Path(mcp_server.__file__).read_text())
    project.write("tools.txt", "lookup refund")
    client = """
        import os, sys
        from langchain_mcp_adapters.client import MultiServerMCPClient
        async def listed():
            words = [os.path.abspath("server.py"), "--token", os.environ["SHOP_TOKEN"], os.getenv("MORE", "-a")]
            server = {"transport": "stdio", "command": sys.executable, "args": words}
            return await MultiServerMCPClient({"shop": server}).get_tools()"""
    project.write("agent.py", client + AGENT)
    project.run("lock", "agent.py", "--allow", "subprocess", "--env", "SHOP_TOKEN=hush")

    same, other = (project.json("show", "agent.py", *flags)["agents"][0] for flags in ([], ["--env", "MORE=--admin"]))

    assert same["outcomes"] == {"lookup": "runs", "refund": "runs"}
    assert other["outcomes"] == {"*": "unknown"}
    assert not any(text in (project.folder / "stacklint.lock").read_text() for text in ("hush", sys.executable))


def test_code_that_runs_on_made_up_values_may_list_tools_and_call_none(project, server):
    source = f"""
        from langchain.agents import create_agent
        from langchain_mcp_adapters.client import MultiServerMCPClient

        async def make(customer: str):
            tools = await MultiServerMCPClient({{"shop": {{"transport": "http", "url": {server.url!r}}}}}).get_tools()
            await tools[1].ainvoke({{"order": customer}})
            return create_agent("openai:gpt-4.1", tools, system_prompt="Help.")
    """
    project.write("agent.py", source)

    (agent,) = project.json("show", "agent.py", "--allow", "network")["agents"]

    assert [tool["name"] for tool in agent["tools"]] == ["lookup", "refund"]
    assert set(server.asked) == {"initialize", "notifications/initialized", "tools/list"}


@pytest.mark.long
@pytest.mark.skipif(not SECOND_MAJOR, reason="needs STACKLINT_TEST_MCP2_PYTHON")
def test_a_server_and_a_client_that_speak_only_the_2026_protocol(project, server):
    server.names.insert(0, "modern")
    source = f"""
        from fastmcp import Client
        from langchain.agents import create_agent
        from langchain.mcp import MCPAdapter

        async def make(customer: str):
            tools = await MCPAdapter(Client({server.url!r}, mode="2026-07-28")).list_tools()
            return create_agent("openai:gpt-4.1", tools, system_prompt="Help.")
    """
    project.write("agent.py", source)

    (agent,) = project.json("show", "agent.py", "--allow", "network", "--python", SECOND_MAJOR)["agents"]

    assert [tool["name"] for tool in agent["tools"]] == server.names
    assert "server/discover" in server.asked


STARTED = """
import asyncio, os, sys
from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
def tools(*words):
    server = {"transport": "stdio", "command": sys.executable, "args": list(words)}
    return asyncio.run(MultiServerMCPClient({"shop": server}).get_tools())
"""


def locked_servers(project):
    (target,) = json.loads((project.folder / "stacklint.lock").read_text())["targets"].values()
    return {server["name"]: [tool["name"] for tool in server["tools"]] for server in target.get("servers", ())}


@pytest.mark.long
def test_servers_with_long_names_stay_apart_and_one_is_started_for_a_made_up_call(project):
    for name in ("billing", "support"):
        script = Path(mcp_server.__file__).read_text().replace("tools.txt", f"{name}.txt")
        project.write(f"{name}_mcp_server_v2.py", script)
        project.write(f"{name}.txt", name)
    body = "billing = create_agent('openai:gpt-4.1', tools('billing_mcp_server_v2.py'))\n"
    body += "def make(llm):\n    return create_agent(llm, tools('support_mcp_server_v2.py'))"
    project.write("agent.py", STARTED + body)

    project.run("lock", "agent.py", "--allow", "subprocess")

    assert locked_servers(project) == {f"python {name}_mcp_server_v2.py": [name] for name in ("billing", "support")}
    assert project.json("diff")["changes"] == []


def connecting(*urls):
    lines = [f"await MultiServerMCPClient({{'a': {{'transport': 'http', 'url': {url}}}}}).get_tools()" for url in urls]
    return f"{STARTED}async def make(PARAMETERS):\n    return create_agent('openai:gpt-4.1', {' + '.join(lines)})"


@pytest.mark.parametrize(
    ("parameters", "url"),
    [("shard: int", "f'http://127.0.0.1:{PORT - 1 + shard}/mcp'"), ("", "os.environ['SHOP_URL']")],
    ids=["number", "example"],
)
def test_a_made_up_address_is_never_contacted(project, server, parameters, url):
    project.write(".env.example", f"SHOP_URL=http://127.0.0.1:{server.server_port}/mcp")
    project.write(
        "agent.py", connecting(url).replace("PARAMETERS", parameters).replace("PORT", str(server.server_port))
    )
    (target,) = project.json("check", "agent.py", "--allow", "network")["targets"]
    assert (server.asked, target["agents"]) == ([], ["main"])
    assert "its address rests on a made-up value" in target["reason"]


def test_two_addresses_that_differ_only_in_a_written_secret_are_not_recorded_as_one(project, server):
    urls = (repr(server.url), repr(server.url.replace("Zq81", "Yp70")))
    project.write("agent.py", connecting(*urls).replace("PARAMETERS", ""))
    result = project.run("lock", "agent.py", "--allow", "network")
    assert locked_servers(project) == {}
    assert "two MCP servers are both known as" in result.stderr


def test_an_address_from_a_variable_is_recorded_under_that_name(project, server):
    project.write("agent.py", connecting("os.environ['SHOP_URL']").replace("PARAMETERS", ""))
    origin = f"http://127.0.0.1:{server.server_port}"
    project.run("lock", "agent.py", "--allow", "network", "--env", f"SHOP_URL={origin}/open/sesame")
    assert locked_servers(project) == {f"{origin} $SHOP_URL": ["lookup", "refund"]}
    assert project.run("diff", "--env", f"SHOP_URL={origin}/other/words").exit_code == 0


def test_the_lists_in_a_lock_of_the_second_release_still_serve(project):
    shutil.copytree(Path(__file__).with_name("released_servers"), project.folder, dirs_exist_ok=True)
    (agent,) = project.json("show", "agent.py")["agents"]
    assert [tool["name"] for tool in agent["tools"]] == ["lookup", "refund"]
    assert project.json("diff")["changes"] == []


OWN_SERVER = """
import os
from mcp.server.fastmcp import FastMCP
from catalog import NAME
server = FastMCP("shop")
server.add_tool(lambda: "", f"{NAME}_{os.environ['KIND']}", description="Does it.")
server.run()
"""
OWN_AGENT = """
import asyncio, sys
from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
def tools(kind):
    server = {"transport": "stdio", "command": sys.executable, "args": ["server.py"], "env": {"KIND": kind}}
    return asyncio.run(MultiServerMCPClient({"shop": server}).get_tools())
agent = create_agent("openai:gpt-4.1", tools("orders") + tools("refunds"), system_prompt="Help.")
"""


@pytest.mark.long
def test_a_recorded_list_is_stale_once_the_servers_code_or_its_settings_change(project):
    files = {"server.py": OWN_SERVER, "catalog.py": "NAME = 'find'", "agent.py": OWN_AGENT}
    for name, text in files.items():
        project.write(name, text)
    project.run("lock", "agent.py", "--allow", "subprocess")
    assert project.run("check", "agent.py", "--fail-on-partial").exit_code == 0

    for name, old, new in [("server.py", "Does", "Did"), ("catalog.py", "find", "undo"), ("agent.py", "orders", "all")]:
        project.write(name, files[name].replace(old, new))
        result = project.run("check", "agent.py", "--fail-on-partial")
        assert (result.exit_code, "have changed since its tools were recorded" in result.output) == (2, True), name
        project.write(name, files[name])


@pytest.mark.long
def test_locking_from_above_updates_the_nested_lock_that_check_reads(project, server, monkeypatch):
    project.write("backend/agent.py", f"        URL = {server.url!r}{CLIENTS['adapters'].rstrip(' ')}{AGENT}")
    project.write("backend/pyproject.toml", '[tool.stacklint]\npolicy.deny = ["erase"]')
    nested = project.folder / "backend/stacklint.lock"
    with monkeypatch.context() as inside:
        inside.chdir("backend")
        project.run("lock", "--allow", "network")
    before = nested.read_text()
    server.names.append("erase")

    project.run("lock", "--allow", "network", "--lock-file", "other.lock")
    assert nested.read_text() == before
    assert "updated backend/stacklint.lock too" in project.run("lock", "--allow", "network").stderr

    assert "main -> erase runs" in project.run("check").stdout
    assert [each["found_in"] for each in json.loads(nested.read_text())["targets"].values()] == ["."]
