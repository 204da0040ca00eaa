import ast
import textwrap

import pytest

from stacklint.lint.places.locate import Locator
from stacklint.snapshot import Place, Source

CONSTANTS = Source("/app/constants.py", "LAYERS = [first, HERE]\n", "app.constants")


def located(code, narrow):
    """The text at a place, starting from the call of `build`. Calls of `outer` are its callers."""
    source = Source("/app/agent.py", textwrap.dedent(code), "app.agent")
    calls = [node for node in source.nodes if isinstance(node, ast.Call)]
    sites = [source.site_of(call) for name in ("build", "outer") for call in calls if ast.unparse(call.func) == name]
    place = narrow(Place("call", tuple(sites), parameters=("model", "layers")))
    span = Locator({each.path: each for each in (source, CONSTANTS)}).spans(place)[0]
    return span.text[span.column - 1 : span.end_column - 1]


@pytest.mark.parametrize(
    "code",
    [
        "build(layers=[first, HERE])",
        "build('模型', (first, HERE))",
        "layers = [old]\nlayers = [first, HERE]\nbuild(layers=layers)\nlayers = [later]",
        "base = [first]\nbuild(layers=[*base, HERE])",
        "build(layers=cast(list[Layer], [first, HERE]))",
        "build(layers=[first, *([HERE] if wanted else [])])",
        "layers = [first]\nif wanted:\n    layers.append(HERE)\nbuild(layers=layers)",
        "layers = [old]\nlayers.append(older)\nlayers = [first]\nlayers += [HERE]\nbuild(layers=layers)",
        "layers = [HERE]\nlayers.insert(0, first)\nbuild(layers=layers)",
        "build(layers=[first] + list((HERE,)))",
        "options = {'layers': [first, HERE]}\nbuild(**options)",
        "options = {}\noptions['layers'] = [first, HERE]\nbuild(**options)",
        "build(**dict({'layers': [first, HERE]}, name=1))",
        "from .constants import LAYERS as imported\nbuild(layers=imported)",
        "from app import constants\nbuild(layers=constants.LAYERS)",
        "class Config:\n    LAYERS = [first, HERE]\nbuild(layers=Config.LAYERS)",
        (
            "class App:\n"
            "    def a(self):\n"
            "        self.layers = [first, HERE]\n"
            "    def b(self):\n"
            "        build(layers=self.layers)"
        ),
        "def make():\n    return [first, HERE]\nbuild(layers=make())",
        "def outer(stack):\n    build(layers=stack)\nouter([first, HERE])",
        "def outer(stack=(first, HERE)):\n    build(layers=stack)\nouter()",
        "def outer(**options):\n    build(**options)\nouter(layers=[first, HERE])",
        "def outer(stack):\n    [build(layers=stack) for _ in range(2)]\nouter([first, HERE])",
        "def make(last=HERE):\n    return [first, last]\nbuild(layers=make())",
        "from .constants import *\nbuild(layers=LAYERS)",
        "layers = [first, HERE]\nif broken:\n    layers = [a, b]\n    raise Error\nbuild(layers=layers)",
        "layers = [a, b]\nif wanted:\n    layers = [first, HERE]\nbuild(layers=layers)",
        "layers = [first, HERE]\ndef outer():\n    build(layers=layers)\nouter()\nlayers = [a, b]",
        "layers = [first, HERE]; build(layers=layers)",
    ],
)
def test_an_item_is_followed_to_where_it_was_written(code):
    assert located(code, lambda call: call.argument("layers").item(1)) == "HERE"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("build(layers=[*unknown(), second])", "[*unknown(), second]"),
        ("build(layers=[*([a] if wanted else []), b, c])", "[*([a] if wanted else []), b, c]"),
        ("layers = [a, b, c]\nlayers.remove(a)\nbuild(layers=layers)", "[a, b, c]"),
        ("build(*arguments)", "build(*arguments)"),
        ("a = b\nb = a\ndef f():\n    build(layers=a)", "a"),
    ],
)
def test_a_step_that_cannot_be_followed_stays_where_it_was(code, expected):
    assert located(code, lambda call: call.argument("layers").item(1)) == expected


@pytest.mark.parametrize(
    "code",
    [
        "build(layers=[*([Retry()] if wanted else []), Cache(), Limit()])",
        "build(layers=[*unknown(), Cache()])",
        "layers = [Cache(), Retry()]\nlayers.insert(0, Audit())\nbuild(layers=layers)",
    ],
)
def test_a_name_picks_among_the_items_that_could_stand_at_a_position(code):
    assert located(code, lambda call: call.argument("layers").item(1, "Cache")) == "Cache()"


def test_a_fragment_is_found_inside_a_long_string():
    code = 'RULES = """第一行\n\t请 call write_todos now"""\nbuild(model=f"{RULES} end")'

    assert located(code, lambda call: call.argument("model").text("write_todos")) == "write_todos"
