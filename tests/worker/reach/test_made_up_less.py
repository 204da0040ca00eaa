"""The project's own way to its agent is followed, and only what rests on a made-up value is marked."""

import json
import sys

import pytest
from support.sources import agent_file, tool_names

MAKE = "def make(model, tools):\n    return create_agent(model, tools, system_prompt='You answer.')\n"
REAL = {
    "a constructor behind `cast`": """
        from typing import Any, cast
        def make():
            return cast(Any, create_agent)("openai:gpt-4.1", [ping])
    """,
    "a factory as a callback": MAKE + "def serve(build):\n    build('openai:gpt-4.1', [ping])\n"
    "def main():\n    serve(build=make)",
    "a factory from a table": MAKE + "TABLE = {'a': make}\ndef main():\n    TABLE['a']('openai:gpt-4.1', [ping])",
    "the lifespan inside an app factory": """
        import contextlib, fastapi
        def create_app(title: str):
            @contextlib.asynccontextmanager
            async def lifespan(app):
                app.state.tools = [ping]
                app.state.agent = create_agent("openai:gpt-4.1", app.state.tools)
                yield
            return fastapi.FastAPI(lifespan=lifespan)
    """,
    "a settings object as an argument": """
        from pydantic_settings import BaseSettings
        class Options(BaseSettings):
            model: str = "openai:gpt-4.1"
        def make(options: Options):
            return create_agent(options.model, [ping])
    """,
    "a request that must have a message": """
        async def chat(request):
            if not (await request.json()).get("message"):
                return "a message is required"
            return BUILD
    """,
    "a neighbour in `app.state` that is made up": """
        import socket, types
        app = types.SimpleNamespace(state=types.SimpleNamespace())
        app.state.db = socket.create_connection(("localhost", 9))
        app.state.model = "openai:gpt-4.1"
        agent = create_agent(app.state.model, [ping])
    """,
    "a registry that holds a made-up client": """
        class Registry:
            def __init__(self, db):
                self.db = db
            def tools(self):
                return [ping]
        def make(db):
            return create_agent("openai:gpt-4.1", Registry(db).tools())
    """,
    "a model that is tried out first": """
        from langchain.chat_models import init_chat_model
        def connect():
            try:
                llm = init_chat_model("openai:gpt-4.1")
                llm.invoke("Are you there?")
                return llm
            except Exception:
                return init_chat_model("openai:gpt-4.1-mini")
        agent = create_agent(connect(), [ping])
    """,
    "settings that want any one key": """
        from pydantic_settings import BaseSettings
        class Options(BaseSettings):
            openai_api_key: str | None = None
            relay_api_key: str | None = None
            model: str = "openai:gpt-4.1"
            def model_post_init(self, _):
                assert self.openai_api_key or self.relay_api_key
                assert not self.relay_api_key, "the relay needs a region"
        agent = create_agent(Options().model, [ping])
    """,
}


@pytest.mark.parametrize("body", REAL.values(), ids=list(REAL))
def test_the_real_model_and_tools_are_seen(project, body):
    project.write("agent.py", agent_file(body))

    shown = project.json("show", ".")

    assert tool_names(shown) == [["ping"]]
    assert shown["agents"][0]["assumed"] == []


STATE = "import socket, types\napp = types.SimpleNamespace(state=types.SimpleNamespace())\n"
FETCH = "socket.create_connection(('localhost', 9)).tools"
MADE_UP = {
    "the attribute itself": f"{STATE}app.state.more = {FETCH}\ncreate_agent('openai:gpt-4.1', [ping, *app.state.more])",
    "the holder as a whole": f"{STATE}app.state.more = {FETCH}\n"
    "create_agent('openai:gpt-4.1', [ping, *vars(app.state).get('more', [])])",
    "a loop that skips some": """
        def make(allowed: list[str]):
            tools = []
            for each in [ping]:
                if each.__name__ not in allowed:
                    continue
                tools.append(each)
            return create_agent("openai:gpt-4.1", tools)
    """,
    "a filter that closes over it": """
        def make(role: str):
            def allowed(tool):
                return role != "guest"
            return create_agent("openai:gpt-4.1", list(filter(allowed, [ping])))
    """,
    "a method of the settings": """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            pings: bool
            def may_ping(self):
                return self.pings
        settings = Settings()
        create_agent("openai:gpt-4.1", [ping] if settings.may_ping() else [])
    """,
    "the settings as a dict": """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            pings: bool
        create_agent("openai:gpt-4.1", [ping] if Settings().model_dump()["pings"] else [])
    """,
    "a helper that appends": """
        def register(tools, role):
            if role == "admin":
                tools.append(ping)
        def make(role: str):
            tools = []
            register(tools, role)
            return create_agent("openai:gpt-4.1", tools)
    """,
    "another name for the list": """
        def make(extra: list):
            options = {"tools": [ping], "model": "openai:gpt-4.1"}
            tools = options["tools"]
            tools.extend(extra)
            return create_agent(**options)
    """,
    "a registry that asks its client": """
        class Registry:
            def __init__(self, db):
                self.db = db
            def tools(self):
                return [ping, *self.db.rows()]
        def make(db):
            return create_agent("openai:gpt-4.1", Registry(db).tools())
    """,
}


@pytest.mark.parametrize("body", MADE_UP.values(), ids=list(MADE_UP))
def test_tools_that_rest_on_a_made_up_value_are_marked(project, body):
    project.write("agent.py", agent_file(body))

    assert project.json("show", ".")["agents"][0]["assumed"] == ["tools"]


def test_a_prompt_hook_that_reads_a_made_up_argument_is_marked(project):
    body = """
        from langchain.agents.middleware import dynamic_prompt
        def make(persona: str):
            @dynamic_prompt
            def prompt(request):
                return "You are " + persona
            return create_agent("openai:gpt-4.1", [ping], middleware=[prompt])
    """
    project.write("agent.py", agent_file(body))

    assert project.json("show", ".")["agents"][0]["assumed"] == ["system_prompt"]


@pytest.mark.parametrize(
    "files",
    [
        {"shop/pyproject.toml": "", "shop/words.py": "", "shop/agent.py": "import shop.words"},
        {
            "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['lib']",
            "lib/words.py": "",
            "agent.py": "import words",
        },
    ],
    ids=["a root that is imported by its name", "pytest's pythonpath"],
)
def test_imports_start_where_the_project_starts_them(project, files):
    for name, text in files.items():
        project.write(name, agent_file(f"{text}\nagent = BUILD") if name.endswith("agent.py") else text)

    assert tool_names(project.json("show", ".")) == [["ping"]]


@pytest.fixture
def commands(project):
    scripts = "chat = 'shop.cli:main'\nwipe = 'shop.admin:wipe'\nversion = 'shop.about:main'"
    project.write("pyproject.toml", f"[project]\nname = 'shop'\n[project.scripts]\n{scripts}")
    project.write("src/shop/__init__.py", "")
    project.write(
        "src/shop/factory.py",
        agent_file("class Maker:\n    def make(self, model, tools):\n        create_agent(model, tools)"),
    )
    project.write(
        "src/shop/session.py",
        "from .factory import Maker, ping\nstart = lambda: Maker().make('openai:gpt-4.1', [ping])",
    )
    project.write("src/shop/cli.py", "def main():\n    from shop import session\n    session.start()")
    project.write("src/shop/admin.py", "open('wiped', 'w')\ndef wipe(): ...")
    project.write(
        "src/shop/about.py", "import shop.factory\ndef main():\n    open('ran', 'w')\n    raise SystemExit(1)"
    )
    return project


def test_a_command_of_the_project_gives_the_real_arguments(commands):
    result = commands.run("check", "--format", "json")

    (target,) = (each for each in json.loads(result.stdout)["targets"] if each["agents"])
    assert (target["target"], target["status"], result.exit_code) == ("src/shop/cli.py", "ok", 0)


def test_a_command_stays_a_target_in_a_lock_and_after_init(commands):
    assert [commands.run(each).exit_code for each in ("lock", "diff")] == [0, 0]

    assert "Nothing is left to do" in commands.run("init").stdout
    assert '"src/shop/cli.py:main"' in (commands.folder / "pyproject.toml").read_text()


def test_a_command_never_runs_with_permissions(commands):
    commands.run("check", "--allow", "write")

    assert not {"wiped", "ran"} & {file.name for file in commands.folder.iterdir()}


def test_a_class_that_hands_its_arguments_on_gets_those_of_its_base(project):
    body = """
        class Plugin:
            def __init__(self, name: str):
                self.name = name
        class Bot(Plugin):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
            def answer(self):
                return BUILD
    """
    project.write("agent.py", agent_file(body))

    assert tool_names(project.json("show", ".")) == [["ping"]]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux starts a program for this")
def test_a_native_library_is_found_without_a_process(project):
    project.write("agent.py", agent_file("import ctypes.util\nassert ctypes.util.find_library('m')\nagent = BUILD"))

    assert project.json("check")["targets"][0]["status"] == "ok"


def test_a_hook_gets_the_declared_context_and_the_gap_says_so(project):
    body = """
        from dataclasses import dataclass
        from langchain.agents.middleware import dynamic_prompt
        @dataclass
        class Context:
            user: str
        @dynamic_prompt
        def greet(request):
            return f"Greet {request.runtime.context.user}. Always call the `ping_all` tool first."
        agent = create_agent("openai:gpt-4.1", [ping], middleware=[greet], context_schema=Context)
    """
    project.write("agent.py", agent_file(body))

    report = project.json("check")

    assert [each["rule"] for each in report["findings"]] == ["prompt-unknown-tool"]
    assert "made-up `Context`" in json.dumps(report["targets"])


def test_a_stop_in_a_thread_of_the_event_loop_leaves_the_other_sites_in_reach(project):
    body = """
        import asyncio
        async def first():
            await asyncio.to_thread(BUILD.invoke, ASK)
        async def second(llm):
            BUILD
    """
    project.write("agent.py", agent_file(body))

    assert tool_names(project.json("show", ".")) == [["ping"], ["ping"]]


SEARCH = "def search() -> str:\n    'Search.'\n"
WITH = "agent = create_agent('openai:gpt-4.1', tools)"
KEYS = {
    "tested directly": (f"tools = [ping]\nif os.getenv('FIND_API_KEY'):\n    tools.append(search)\n{WITH}", []),
    "tested by name": (f"KEY = os.environ.get('FIND_TOKEN')\ntools = [ping, search] if KEY else [ping]\n{WITH}", []),
    "an early return": (
        "def more():\n    if not os.getenv('FIND_API_KEY'):\n        return []\n    return [search]\n"
        f"tools = [ping, *more()]\n{WITH}",
        [],
    ),
    "tested by a helper": (
        f"def has(name):\n    return bool(os.getenv(name))\ntools = [ping, search] if has('A_KEY') else [ping]\n{WITH}",
        [],
    ),
    "fetched if missing": (
        f"if not os.getenv('FIND_API_KEY'):\n    os.environ['FIND_API_KEY'] = 'x'\ntools = [ping, search]\n{WITH}",
        ["search"],
    ),
    "demanded": (f"if not os.getenv('FIND_API_KEY'):\n    raise KeyError\ntools = [ping, search]\n{WITH}", ["search"]),
    "the only agent is behind it": (
        f"if os.getenv('FIND_API_KEY'):\n    tools = [ping, search]\n    {WITH}",
        ["search"],
    ),
    "the first of two will do": (
        "tools = []\nif os.getenv('A_API_KEY'):\n    tools.append(ping)\n"
        f"if os.getenv('B_API_KEY'):\n    tools.append(search)\nif tools:\n    {WITH}",
        [],
    ),
}


@pytest.mark.parametrize(("body", "more"), KEYS.values(), ids=list(KEYS))
def test_an_optional_key_switches_nothing_on_unless_the_build_needs_it(project, body, more):
    project.write("agent.py", agent_file(f"import os\n{SEARCH}{body}"))

    shown = project.json("show", ".")

    assert tool_names(shown) == [["ping", *more]]
    assert ("built without" in json.dumps(shown["targets"])) == (not more)


def test_a_key_that_is_given_switches_its_feature_on(project):
    project.write("agent.py", agent_file(f"import os\n{SEARCH}{KEYS['tested directly'][0]}"))

    assert tool_names(project.json("show", ".", "--env", "FIND_API_KEY=x")) == [["ping", "search"]]


CAUGHT = """\
import subprocess
try:
    WIDTH = int(subprocess.check_output(["tput", "cols"]))
except OSError:
    WIDTH = 80
"""
IN_A_HELPER = (
    "import subprocess\ndef width():\n    try:\n        return int(subprocess.check_output(['tput', 'cols']))\n"
    "    except OSError:\n        return 80\n"
)
HOOK = "from langchain.agents.middleware import dynamic_prompt\n@dynamic_prompt\ndef wide(_):\n    return str(WIDTH)\n"
BLOCKS = {
    "printed": (f"{CAUGHT}BANNER = '=' * WIDTH\nprint(BANNER)\nagent = BUILD", "ok"),
    "returned and printed": (f"{IN_A_HELPER}if width() > 80:\n    print('wide')\nagent = BUILD", "ok"),
    "in the prompt": (
        f"{CAUGHT}TEXT = f'Wrap at {{WIDTH}}.'\ncreate_agent('openai:gpt-4.1', system_prompt=TEXT)",
        "partial",
    ),
    "read by a hook": (f"{CAUGHT}{HOOK}create_agent('openai:gpt-4.1', middleware=[wide])", "partial"),
    "decides on a tool": (f"{IN_A_HELPER}tools = []\nif width() > 80:\n    tools.append(ping)\n{WITH}", "partial"),
    "changes a client": (
        "import socket\nclient = socket.socket()\ntry:\n    done = client.connect(('localhost', 9))\n"
        "except OSError:\n    done = None\nagent = BUILD",
        "partial",
    ),
    "an outer call was to follow": (
        "import os\n" + CAUGHT.replace("int(", "os.environ.setdefault('W', ") + "print(WIDTH)\nagent = BUILD",
        "partial",
    ),
    "a result that nothing reads": (f"{CAUGHT}agent = BUILD", "partial"),
    "all the globals": (
        f"{CAUGHT}print(WIDTH)\ncreate_agent('openai:gpt-4.1', system_prompt='{{WIDTH}}'.format(**globals()))",
        "partial",
    ),
    "more was to follow": (CAUGHT.replace("except", "    ping()\nexcept") + "agent = BUILD", "partial"),
}


@pytest.mark.parametrize(("body", "status"), BLOCKS.values(), ids=list(BLOCKS))
def test_a_caught_block_is_a_gap_only_if_it_may_reach_an_agent(project, body, status):
    project.write("agent.py", agent_file(body))

    assert project.json("check")["targets"][0]["status"] == status


def test_a_remote_sandbox_that_cannot_start_still_gives_the_agent_its_shell(project):
    source = """
        import httpx
        from deepagents import create_deep_agent
        from deepagents.backends import LangSmithSandbox
        def start():
            return LangSmithSandbox(httpx.post("http://127.0.0.1:9/boxes").json())
        agent = create_deep_agent("anthropic:claude-sonnet-4-6", backend=start())
    """
    project.write("agent.py", source)

    main = project.json("show", "agent.py")["agents"][0]

    assert (main["assumed"], "execute" in [tool["name"] for tool in main["tools"]]) == (["backend"], True)


def test_a_generator_that_a_stop_has_left_running_is_not_resumed(project):
    source = """
        from langchain.agents import create_agent
        def answers(question):
            first = create_agent("anthropic:claude-sonnet-4-6", name="first")
            yield "started"
            yield first.invoke({"messages": [question]})
            if question == "again":
                yield create_agent("anthropic:claude-sonnet-4-6", name="second")
    """
    project.write("agent.py", source)

    (target,) = project.json("check", "agent.py")["targets"]

    assert (target["agents"], "already executing" in target["reason"]) == (["first"], False)
