"""What the driver takes from the project, and what it leaves blank. Nothing is run."""

import ast
import textwrap

import pytest

from stacklint.init.driver import render_driver, render_function
from stacklint.init.factories import draft_for
from stacklint.init.index import Index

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
            file.parent.mkdir(exist_ok=True)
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

    assert text == textwrap.dedent('''\
        def agent_of_build():
            """Calls `build`, factory.py:4."""
            from api import MODEL, tools_for
            from factory import build
            from langgraph.checkpoint.memory import InMemorySaver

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
