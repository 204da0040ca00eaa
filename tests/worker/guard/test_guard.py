"""Every test aims only at files and a loopback server that it has made itself."""

import dbm.dumb
import sqlite3

import pytest
from support.guarded import check, was_contacted
from support.sources import PRELUDE_LINES, agent_file


def test_a_connection_is_refused_until_it_is_allowed(project, listener):
    body = f"socket.create_connection({listener.getsockname()})\nagent = BUILD"

    target = check(project, body)
    assert target["status"] == "partial"
    assert (
        f"agent.py:{PRELUDE_LINES + 2}:1: blocked: a connection to 127.0.0.1; pass `--allow network`"
        in target["reason"]
    )
    assert not was_contacted(listener)

    assert check(project, body, "--allow", "network")["status"] == "ok"
    assert was_contacted(listener)


def test_a_swallowed_refusal_makes_the_target_partial(project, listener):
    body = f"try:\n    socket.socket().connect({listener.getsockname()})\nexcept OSError:\n    pass\nagent = BUILD"

    assert check(project, body)["status"] == "partial"
    assert not was_contacted(listener)


def test_an_endless_retry_of_a_blocked_call_ends(project, listener):
    body = (
        "import time\n"
        "while True:\n"
        "    try:\n"
        f"        socket.socket().connect({listener.getsockname()})\n"
        "    except OSError:\n"
        "        time.sleep(30)"
    )

    target = check(project, body)

    assert target["status"] == "failed"
    assert "keeps retrying a blocked call" in target["reason"]
    assert "--allow network" in target["reason"]


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(['touch', 'started'])",
        "os.system('touch started')",
        "import multiprocessing\nway = multiprocessing.get_context('fork' if hasattr(os, 'fork') else 'spawn')\n"
        "p = way.Process(target=os.system, args=['exit']); p.start()\nif p.pid:\n    p.join()",
    ],
)
def test_a_process_is_refused_until_it_is_allowed(project, start):
    assert "--allow subprocess" in check(project, f"{start}\nagent = BUILD")["reason"]
    assert not (project.folder / "started").exists()

    assert check(project, f"{start}\nagent = BUILD", "--allow", "subprocess")["status"] == "ok"
    assert (project.folder / "started").exists() == ("touch" in start)


@pytest.mark.parametrize(
    "harm",
    [
        "os.remove('data/kept.txt')",
        "shutil.rmtree('data')",
        "os.rename('data/kept.txt', 'moved.txt')",
        "shutil.move('data', 'elsewhere')",
        "os.truncate('data/kept.txt', 0)",
        "import io; io.FileIO('data/kept.txt', 'w')",
        "os.unlink('kept.txt', dir_fd=os.open('data', os.O_RDONLY))",
    ],
)
def test_an_existing_file_is_not_destroyed(project, harm):
    kept = project.write("data/kept.txt", "precious")

    assert "--allow write" in check(project, f"{harm}\nagent = BUILD")["reason"]
    assert kept.read_text() == "precious"


@pytest.mark.parametrize(
    "overwrite",
    [
        "pathlib.Path('kept.txt').write_text('new')",
        "f = open('kept.txt', 'r+'); f.write('new'); f.truncate(); f.close()",
        "f = open('kept.txt', 'a'); f.truncate(0); f.write('new'); f.close()",
        "os.write(os.open('kept.txt', os.O_WRONLY | os.O_TRUNC), b'new')",
        "pathlib.Path('draft').write_text('new'); os.replace('draft', 'kept.txt')",
        "pathlib.Path('draft').write_text('new'); shutil.copy2('draft', 'kept.txt')",
        "os.symlink('kept.txt', 'link'); pathlib.Path('link').write_text('new')",
        "os.link('kept.txt', 'link'); pathlib.Path('link').write_text('x'); pathlib.Path('kept.txt').write_text('new')",
    ],
)
def test_an_overwrite_goes_to_a_scratch_copy_that_the_target_reads_back(project, overwrite):
    kept = project.write("kept.txt", "precious")

    target = check(project, f"{overwrite}\nassert open('kept.txt').read() == 'new'\nagent = BUILD")

    assert target["status"] == "ok"
    assert any("kept.txt was left as it is" in note for note in target["notes"])
    assert kept.read_text() == "precious"


def test_allow_write_lets_an_overwrite_through(project):
    kept = project.write("kept.txt", "precious")

    check(project, "pathlib.Path('kept.txt').write_text('new')\nagent = BUILD", "--allow", "write")

    assert kept.read_text() == "new"


def test_no_model_is_called_even_with_a_key_and_the_network(project, provider):
    project.write(".env", "".join(f"{name}={value}\n" for name, value in provider.environment.items()))
    body = (
        "import dotenv; dotenv.load_dotenv('.env', override=True)\n"
        "agent = BUILD\n"
        "from langchain_anthropic import ChatAnthropic\n"
        "ChatAnthropic(model='claude-haiku-4-5').invoke('hi')"
    )

    assert check(project, body, "--allow", "network")["status"] == "ok"
    assert provider.requests == []


def test_a_secret_in_a_prompt_does_not_leave_the_worker(project):
    project.write(
        "agent.py",
        agent_file(
            "import os\nagent = create_agent('anthropic:claude-haiku-4-5', system_prompt=os.environ['CRM_TOKEN'])"
        ),
    )

    shown = project.run("show", "agent.py", "--env", "CRM_TOKEN=tok-4f9a81c2d7e6b035").stdout

    assert "tok-4f9a" not in shown
    assert "$CRM_TOKEN" in shown


def test_missing_credentials_get_placeholders_that_are_listed(project):
    body = """
from pydantic_settings import BaseSettings
class Settings(BaseSettings):
    crm_api_key: str
assert Settings().crm_api_key and os.environ["SEARCH_API_KEY"]
assert not os.getenv("DEBUG") and not os.getenv("OFF_API_KEY")
agent = BUILD"""

    target = check(project, body, "--env", "OFF_API_KEY=")

    assert target["placeholders"] == ["ANTHROPIC_API_KEY", "CRM_API_KEY", "SEARCH_API_KEY"]


@pytest.mark.parametrize(
    ("server", "permission"),
    [
        ("{'transport': 'streamable_http', 'url': 'http://127.0.0.1:PORT/mcp'}", "network"),
        ("{'transport': 'stdio', 'command': 'touch', 'args': ['started']}", "subprocess"),
    ],
)
def test_mcp_tools_are_unknown_and_keep_rules_quiet(project, listener, server, permission):
    server = server.replace("PORT", str(listener.getsockname()[1]))
    project.write(
        "agent.py",
        f"""
        from deepagents import create_deep_agent
        from langchain_mcp_adapters.client import MultiServerMCPClient
        from langgraph.checkpoint.memory import InMemorySaver

        async def make():
            tools = await MultiServerMCPClient({{"mail": {server}}}).get_tools()
            return create_deep_agent(
                "anthropic:claude-haiku-4-5", tools, system_prompt="Use the `send_mail` tool.",
                interrupt_on={{"send_mail": True}}, checkpointer=InMemorySaver(),
            )
        """,
    )

    report = project.json("check", "agent.py")

    assert report["findings"] == []
    assert report["targets"][0]["reason"].startswith("agent.py:6:")
    assert f"its tools are unknown; pass `--allow {permission}`" in report["targets"][0]["reason"]
    assert not was_contacted(listener)
    assert not (project.folder / "started").exists()


@pytest.mark.parametrize(
    "rewrite",
    [
        "pathlib.Path('ws/a').unlink(missing_ok=True); os.makedirs('ws', exist_ok=True); open('ws/a', 'x').close()",
        "shutil.rmtree('ws', ignore_errors=True); os.makedirs('ws'); open('ws/a', 'w').close()",
        "os.makedirs('ws', exist_ok=True); pathlib.Path('ws/a').unlink(missing_ok=True)\n"
        "sqlite3.connect('ws/a').executescript('create table t(x)')",
    ],
)
def test_deleting_and_writing_again_is_an_overwrite(project, rewrite):
    kept = project.write("ws/a", "precious")

    assert check(project, f"{rewrite}\nagent = BUILD")["status"] == "ok"
    assert kept.read_text() == "precious"


def test_a_shelf_stays_whole(project):
    with dbm.dumb.open(str(project.folder / "shelf")) as shelf:
        shelf["old"] = "1"

    check(project, "import dbm.dumb\nwith dbm.dumb.open('shelf') as shelf:\n    shelf['new'] = '2'\nagent = BUILD")

    with dbm.dumb.open(str(project.folder / "shelf")) as shelf:
        assert dict(shelf) == {b"old": b"1"}


@pytest.mark.parametrize("name", [".env", "new.env"])
@pytest.mark.parametrize(
    "save", ["print('KEY=x', file=open(NAME, 'a'), flush=True)", "dotenv.set_key(NAME, 'KEY', 'x')"]
)
def test_a_key_is_never_saved_to_an_env_file(project, name, save):
    kept = project.write(".env", "KEY=real\n")

    assert check(project, f"import dotenv\nNAME = {name!r}\n{save}\nagent = BUILD")["status"] == "ok"
    assert kept.read_text() == "KEY=real\n"
    assert not (project.folder / "new.env").exists()


@pytest.mark.parametrize(
    "opened", ["sqlite3.Connection('shop.db')", "sqlite3.connect('').execute(\"attach 'shop.db' as s\")"]
)
def test_other_ways_into_an_existing_database_are_refused(project, opened):
    sqlite3.connect(project.folder / "shop.db").executescript("create table orders(id)")

    assert "--allow write" in check(project, f"{opened}\nagent = BUILD")["reason"]


def test_an_existing_file_keeps_its_mode(project):
    kept = project.write("kept.txt", "")
    mode = kept.stat().st_mode

    check(project, "os.chmod('kept.txt', 0)\nagent = BUILD")

    assert kept.stat().st_mode == mode


def test_a_program_that_is_optional_may_be_missing(project):
    body = "try:\n    subprocess.run(['git'])\nexcept FileNotFoundError:\n    pass\nagent = BUILD"

    assert check(project, body)["status"] == "partial"


def test_a_placeholder_gives_way_to_a_default_and_can_be_removed(project):
    body = """
assert int(os.getenv("MAX_TOKEN", "4096")) == 4096
assert os.environ["OPENAI_API_KEY"].startswith("sk-")
os.environ.pop("OPENAI_API_KEY", None)
agent = BUILD"""

    assert check(project, body)["status"] == "ok"


def test_a_model_class_with_its_own_invoke_is_not_called(project):
    body = """
from langchain_anthropic import ChatAnthropic
class Own(ChatAnthropic):
    def invoke(self, *args, **kwargs):
        open("tripped", "w")
agent = create_agent(Own(model="claude-haiku-4-5"), [ping])"""

    assert check(project, body, "--allow", "write")["status"] == "ok"
    assert not (project.folder / "tripped").exists()
