"""What the driver takes from the project, and what it leaves blank. Nothing is run."""

import ast
import re
import textwrap

import pytest

from stacklint.init.driver import render_driver, render_function
from stacklint.init.factories import draft_for
from stacklint.init.index import Index
from stacklint.init.plan import plans_for
from stacklint.init.recipe import Recipe
from stacklint.init.stand_ins import StandIns
from stacklint.settings import Project
from stacklint.snapshot import Place, Snapshot
from stacklint.syntax.originals import stale_copies

FACTORY = """
from langchain.agents import create_agent

def build(model, tools, region, checkpointer=None, tracer=None):
    return create_agent(model, tools, checkpointer=checkpointer)
"""


@pytest.fixture
def recipe_of(tmp_path):
    def drafted(**files):
        for name, text in ({"factory": FACTORY} | files).items():
            file = tmp_path / f"{name.replace('__', '/')}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text))
        index = Index(tmp_path, [])
        return draft_for(index, [next(index.construction_sites())], is_clear=False).recipe

    return drafted


@pytest.fixture
def called_with(recipe_of):
    """The function for a caller whose body is these lines."""

    def rendered(*lines, **files):
        body = "".join(f"    {line}\n" for line in lines)
        head = "import os\nfrom lib import Chat, connect\nfrom factory import build\nMODEL = 'm'\n"
        return render_function(
            recipe_of(api=f"{head}def tools_for(user): ...\nasync def handle(request):\n{body}", **files)
        )

    return rendered


def test_values_come_from_the_caller_with_their_lines(called_with):
    text = called_with(
        "tools = tools_for(request.user)",
        "return build(MODEL, tools, 'eu', checkpointer=request.saver, tracer=request.tracer)",
    )

    assert re.sub(r"as of \w+", "as of DIGEST", text) == textwrap.dedent('''\
        def agent_of_build():
            """Calls `build`, factory.py:4."""
            from api import MODEL, tools_for
            from factory import build
            from langgraph.checkpoint.memory import InMemorySaver

            # Copies `build, tools` of `handle` in api.py, as of DIGEST.
            tools = tools_for(  # from api.py:7
                user=...,  # see api.py:7
            )
            return build(
                model=MODEL,  # from api.py:8
                tools=tools,  # from api.py:8
                region="eu",  # from api.py:8
                checkpointer=InMemorySaver(),  # in the place of the application's
                # tracer=...,  # optional; see api.py:8
            )
    ''')


@pytest.mark.parametrize(
    "lines",
    [
        ["tools = []", "tools.append(request.tool)"],
        ["tools = []", "tools += request.tools"],
        ["tools = []", "request.fill(tools)"],
        ["tools = []", "if request.admin: tools = [connect]"],
        ["tools = await connect(request.user)"],
    ],
)
def test_a_part_of_a_value_is_not_passed_for_the_whole(called_with, lines):
    assert "tools=...," in called_with(*lines, "return build(MODEL, tools, 'eu')")


def test_a_global_that_start_up_code_sets_is_blank(recipe_of):
    api = """
        from factory import build
        TOOLS = []
        def start():
            global TOOLS
            TOOLS = fetch()
        def handle():
            return build("m", TOOLS, "eu")
    """

    assert "tools=...," in render_function(recipe_of(api=api))


def test_a_model_that_another_caller_passes_is_not_left_to_the_default(recipe_of):
    factory = FACTORY.replace("model, tools, region,", "tools, region=None, model=None,")
    api = "from factory import *\ndef a():\n    build([], 'eu', tracer=None)\ndef b(m): build([], model=m)\n"

    assert "model=...," in render_function(recipe_of(factory=factory, api=api))


def test_a_test_gives_neither_a_model_nor_tools(recipe_of):
    test = "from factory import build\ndef test_it():\n    build('fake', [], 'eu')\n"

    text = render_function(recipe_of(tests__test_it=test))

    assert "model=...," in text and "tools=...," in text
    assert 'region="eu",  # from a test, tests/test_it.py:3' in text


def test_a_factory_from_a_table_gets_one_field_of_a_bundle(recipe_of):
    worker = """
        from dataclasses import dataclass
        from lib import Redis, make_model

        @dataclass
        class Services:
            redis: Redis
            model: object

        def start():
            return Services(redis=Redis(), model=make_model())

        def work(services: Services, table):
            return table["deep"](model=services.model, tools=[], region="eu")
    """

    text = render_function(recipe_of(worker=worker.replace('table["deep"]', "table.chosen")))

    assert "model = make_model()" in text and "Redis" not in text


def test_a_private_method_is_reached_through_its_class_with_the_real_settings(recipe_of):
    factory = """
        from langchain.agents import create_agent

        class Settings:
            model: str

        def get_settings() -> Settings:
            return Settings()

        class Desk:
            def __init__(self, settings: "Settings"): ...
            async def start(self, thread_id: str):
                return self._build(self.prepare())
            def _build(self, state):
                return create_agent(state.model)
    """

    text = render_function(recipe_of(factory=factory))

    assert text.startswith("async def agent_of_desk():")
    assert "settings = get_settings()" in text and 'await desk.start(\n        thread_id="example",' in text


@pytest.mark.parametrize(
    "lines",
    [
        ["model = Chat(model='gpt', api_key='hunter2')"],
        ["model = Chat(api_key=connect('hunter2'))"],
        ["password = 'hunter2'", "model = Chat(password)"],
        ["model = connect('ann', 'hunter2')"],
        ["model = Chat(url='postgresql://ann:hunter2@db/x')"],
        ["model = Chat(url='https://x.example/?token=hunter2')"],
        ["model = Chat(extra={'Authorization': 'hunter2'})"],
        ["model = Chat(name=os.getenv('DB_PASSWORD', 'hunter2'))"],
        ["model = Chat(name=os.getenv('DB_PASSWORD') or 'hunter2')"],
        ["model = Chat(name='sk-hunter2hunter2hunter2')"],
        ["word = 'hunter2'", "model = Chat(api_key=word)"],
        ["word = 'hunter2'", "model = connect(request.user, word)"],
        ["word = 'hunter2'", "password = word", "model = Chat(name=password)"],
    ],
)
def test_no_secret_is_copied(called_with, lines):
    assert "hunter2" not in called_with(*lines, "return build(model, [], 'eu')")


def test_the_name_of_a_model_or_a_variable_is_no_secret(called_with):
    model = 'Chat(model="claude-sonnet-4-5-20250929", api_key=os.environ["API_KEY"])'

    text = called_with(f"return build({model}, [], 'eu')")

    assert f"model={model}," in text


def test_the_users_text_stays_text(recipe_of):
    prompt = '"""\'\nimport os  # \\'
    caller = f"from factory import build\ndef handle():\n    build('m', [], {prompt!r})\n"

    tree = ast.parse(render_driver([recipe_of(**{"a\nimport os": caller})]))

    assert prompt in [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert not any(isinstance(node, ast.Import) for node in ast.walk(tree))


def test_the_calls_with_other_arguments_are_named(called_with):
    text = called_with("if request.guest: return build(MODEL, [], 'eu')", "return build(MODEL, [connect], 'eu')")

    assert "return build(  # called with other arguments at api.py:7" in text


@pytest.mark.parametrize(
    ("filling", "tools"),
    [
        ("def start():\n    TOOLS.append(print)", "..."),
        ("def register(each):\n    TOOLS.append(each)\n@register\ndef ping(): ...", "TOOLS"),
    ],
)
def test_a_global_list_is_whole_only_if_the_import_fills_it(recipe_of, filling, tools):
    api = "from factory import build\nfrom shelf import TOOLS\ndef handle():\n    return build('m', TOOLS, 'eu')"

    assert f"tools={tools}," in render_function(recipe_of(api=api, shelf=f"TOOLS = []\n{filling}"))


@pytest.mark.parametrize(
    "value",
    [
        "['server', '--password', 'swordfish']",
        "{'login': ('admin', 'swordfish')}",
        "'mysql -uroot -pswordfish'",
        "'Sign in with the password swordfish3.'",
        "{'pin': 482913}",
    ],
)
def test_a_password_of_plain_words_or_digits_is_not_copied(called_with, value):
    text = called_with(f"return build(MODEL, [], {value})")

    assert "swordfish" not in text and "482913" not in text


@pytest.mark.parametrize(
    ("loader", "call"),
    [
        (
            "async def load(path=None) -> Config:\n    return parse({})\ndef parse(data): return Config(**data)",
            "await load()",
        ),
        (
            "    @classmethod\n    def from_env(cls): return cls(model=os.environ['M'])\nConfig.from_env()",
            "Config.from_env()",
        ),
    ],
)
def test_the_projects_loader_is_called_and_not_copied(recipe_of, loader, call):
    factory = "from langchain.agents import create_agent\nfrom conf import Config\n"
    factory += "def build(config: Config): create_agent(config.model)"

    text = render_function(recipe_of(factory=factory, conf=f"class Config:\n    model: str\n{loader}"))

    assert f"= {call}" in text and "..." not in text


@pytest.mark.parametrize(("imports", "tools"), [("import state", "state.TOOLS"), ("from state import TOOLS", "TOOLS")])
def test_another_modules_global_that_start_up_code_sets_is_blank(recipe_of, imports, tools):
    api = f"from factory import build\ndef handle():\n    {imports}\n    build('m', {tools}, 'eu')"
    state = "TOOLS = None\ndef start():\n    global TOOLS\n    TOOLS = fetch()"

    assert "tools=...," in render_function(recipe_of(api=api, state=state))


@pytest.mark.parametrize(("package", "is_package"), [("app", True), ("src.app", False)])
def test_a_module_in_src_has_the_name_that_the_project_imports(recipe_of, tmp_path, package, is_package):
    files = {"src__app__making": FACTORY, "api": f"from {package}.making import build"}
    (tmp_path / "src").mkdir()
    if is_package:
        (tmp_path / "src/__init__.py").touch()

    assert f"from {package}.making import build" in render_function(recipe_of(factory="", **files))


@pytest.mark.parametrize(
    ("parameter", "model", "called"), [("name: str", "name", "handle"), ("request", "request.model", "build")]
)
def test_the_caller_is_called_if_its_blanks_are_as_easy(tmp_path, parameter, model, called):
    (tmp_path / "factory.py").write_text(f"{FACTORY}def handle({parameter}):\n    return build({model}, [print], 'eu')")
    index = Index(tmp_path, [])
    site = next(index.construction_sites())
    caller = index.calls_of(index.within(site, site.body.node))[0]

    assert draft_for(index, [site, caller], is_clear=True).factory.node.name == called


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("[connect]", "[connect, os.remove]", True),
        ("log(1)", "tools.append(os.remove)", True),
        ("'eu')", "'eu', tracer=1)", True),
        ("def handle", "def other", True),
        ("log(1)", "log(2)\n\n    # A remark.", False),
        ("'eu')", '\n"eu",\n)', False),
    ],
)
def test_a_copy_is_stale_once_its_original_means_something_else(called_with, tmp_path, old, new, is_stale):
    driver, api = tmp_path / "stacklint_agents.py", tmp_path / "api.py"
    driver.write_text(called_with("tools = [connect]", "log(1)", "return build(MODEL, tools, 'eu')"))
    assert not list(stale_copies(driver))

    api.write_text(api.read_text().replace(old, new))

    notes = list(stale_copies(driver))
    assert len(notes) == is_stale
    for note in notes:
        driver.write_text(driver.read_text().replace(*re.search(r"replace (\w+) with (\w+)$", note).groups()))
    assert not list(stale_copies(driver))


@pytest.mark.parametrize(
    ("line", "ready"),
    [
        (
            "saver = await stack.enter_async_context(PostgresSaver.from_conn_string(URL))",
            "nullcontext(InMemorySaver())",
        ),
        ("manager = PostgresSaver.from_conn_string(URL); manager.__enter__()", "nullcontext(InMemorySaver())"),
        ("saver = PostgresSaver(URL)", "InMemorySaver()"),
        ("await client.ping()", "None, awaited=True"),
        ("ensure_ttl_index(client)", "None"),
        ("create_tables(client)", None),
        ("prompt = fetch_prompt()", None),
        ("rows = PostgresSaver.list(URL)", None),
        ("tools, saver = tools_and_checkpointer()", None),
        ("asyncio.run(run())", None),
    ],
)
def test_a_stand_in_is_ready_only_if_it_fits_and_cannot_shape_the_agent(tmp_path, line, ready):
    (tmp_path / "factory.py").write_text(
        f"async def main():\n    {line}\n{FACTORY}"
        "import asyncio\nfrom lib import PostgresSaver, Redis, tools_and_checkpointer\n"
        "from checkpointer import fetch_prompt\nclient = Redis()\n"
        "def ensure_ttl_index(db): db.create_index('at')\ndef create_tables(db):\n    global TABLES\n"
        "async def run(): build()\n"
    )
    index, recipe = Index(tmp_path, []), Recipe("", "example")
    source = index.own[0]
    calls = [each for each in ast.walk(source.tree.body[0].body[0]) if isinstance(each, ast.Call)]
    place = Place("exact", tuple(map(source.site_of, reversed(calls))))

    recipe.stand_ins = StandIns(index, Snapshot("", sources={source.path: source}), recipe).for_place(place)

    active = re.findall(r"^ +stand_in\(\S+ result=(.*)\)  #", render_function(recipe), re.MULTILINE)
    assert active == ([ready] if ready else [])
    assert bool(recipe.stand_ins) == ("run()" not in line)


def test_a_field_that_a_method_sets_is_not_read_from_a_new_object(recipe_of):
    api = """
        from factory import build
        class Session:
            def __init__(self):
                self.model, self.tools = "m", None
            def start(self):
                self.tools = fetch()
        def handle(session: Session):
            return build(session.model, session.tools, "eu")
    """

    text = render_function(recipe_of(api=api))

    assert "model=session.model," in text and "tools=...," in text


def test_a_factory_that_the_main_agents_calls_gets_no_function(tmp_path):
    main = """
class Delegation:
    def __init__(self, model):
        self.helper = build(model, [], "eu")
def main_agent(model):
    return create_agent(model, middleware=[Delegation(model)])
"""
    (tmp_path / "factory.py").write_text(FACTORY + main)

    (plan,) = plans_for(Index(tmp_path, []), Project(tmp_path), [], [], is_named=False)

    assert plan.targets == ["stacklint_agents.py:agent_of_main_agent"]
