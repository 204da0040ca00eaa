"""Each kind of edit, on the ways in which people write the same thing. None: no fix is offered."""

import ast

import pytest

from stacklint import Fix, Place
from stacklint.lint.fixes.edits import resolve
from stacklint.lint.results.patch import changed_text
from stacklint.snapshot import Site, Source

FIX = Fix("change it")


def fixed(text, make_fix, path="/app/agent.py"):
    """`make_fix` gets the place of the call `f(...)`, else of the last class or function."""
    source = Source(path, text)
    calls = [node for node in source.nodes if isinstance(node, ast.Call)]
    sites = [source.site_of(call) for name in ("f", "build") for call in calls if ast.unparse(call.func) == name]
    if sites:
        place = Place("call", tuple(sites))
    else:
        named = [node for node in source.nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        node = next(node for node in named if node.name in ("Mine", "hook"))
        place = Place("definition", (Site(path, 0),), node.name)
    patch = resolve(make_fix(place), {path: source})
    return patch and changed_text(text, patch.changes)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('f(x="/a")', 'f(x=["/a"])'),
        ('f(x=str(BASE / "a"))', 'f(x=[str(BASE / "a")])'),
        ('A = "/a"\nf(x=A)\nprint(A)', 'A = "/a"\nf(x=[A])\nprint(A)'),
        ('f(**{"x": f"/{a}"})', 'f(**{"x": [f"/{a}"]})'),
        ('def build(p):\n    f(x=p)\nbuild("/a")', 'def build(p):\n    f(x=p)\nbuild(["/a"])'),
        ('A = "/a"\ndef build(p):\n    f(x=p)\nbuild(A)', None),
        ('f(x=settings.get("a"))', None),
        ("f(**options)", None),
        ('A = "/a"\nif c:\n    A = ["/b"]\nelif d:\n    A = "/d"\nf(x=A)', None),
        ('A = ["/a"]\nif c:\n    A = "/b"\ndef g():\n    f(x=A)', None),
        ('def build(p):\n    if c:\n        p = "/b"\n    f(x=p)', None),
        ('A = "/a"\ndef reset():\n    global A\n    A = []\nf(x=A)', None),
        ('A = ["/a"]\nA = "/b"\nf(x=A)', 'A = ["/a"]\nA = "/b"\nf(x=[A])'),
    ],
)
def test_to_list(before, after):
    assert fixed(before, lambda call: FIX.to_list(call.argument("x"))) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('f(x=[\n    "a",  # why\n])', 'f(x=frozenset({\n    "a",  # why\n}))'),
        ('f(x=("a",))', 'f(x=frozenset({"a"}))'),
        ("f(x=[])", "f(x=frozenset([]))"),
        ('f(x=("a"))', 'f(x=(frozenset({"a"})))'),
        ('f(x=frozenset("a"))', 'f(x=frozenset({"a"}))'),
        ('f(x=frozenset(("a")))', 'f(x=frozenset(({"a"})))'),
        ('A = "a", "b"\nf(x=A)', 'A = "a", "b"\nf(x=frozenset(A))'),
        ("f(x=[a for a in b])", "f(x=frozenset([a for a in b]))"),
        ('f(x=frozenset(["a"]))', None),
        ("f(x=load())", None),
    ],
)
def test_to_frozenset(before, after):
    assert fixed(before, lambda call: FIX.to_frozenset(call.argument("x"))) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(x='old')", "f(x='it\\'s')"),
        ('A = "old"\nf(x=A)', 'A = "it\'s"\nf(x=A)'),
        ('A = "old"\nf(x=A)\nChat(model=A)', None),
        ('def build(p):\n    f(x=p)\n    Chat(p)\nbuild("old")', None),
        ('f(x="older")', None),
        ('f(x=f"{a}old")', None),
    ],
)
def test_replace_string(before, after):
    assert fixed(before, lambda call: FIX.replace_string(call.argument("x"), "old", "it's")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(x={'prompt': 1})", "f(x={'system_prompt': 1})"),
        ("S = Spec(prompt = 1)\nf(x=S)", "S = Spec(system_prompt = 1)\nf(x=S)"),
        ('f(x={"prompt": 1, "system_prompt": 2})', None),
        ("f(x=dict(prompt=1, system_prompt=2))", None),
        ('K = "prompt"\nf(x={K: 1})', None),
    ],
)
def test_rename_key(before, after):
    assert fixed(before, lambda call: FIX.rename_key(call.argument("x"), "prompt", "system_prompt")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('f(x="a <b> c <b>")', 'f(x="a {b} c {b}")'),
        ('f(x=f"{a}: <b>")', 'f(x=f"{a}: {{b}}")'),
        ('f(x=("<b>"  # it\'s <b>\n     f"{a}<b>"))', 'f(x=("{b}"  # it\'s <b>\n     f"{a}{{b}}"))'),
        ('T = dedent("""\n  <b>\n""")\nf(x=T)', 'T = dedent("""\n  {b}\n""")\nf(x=T)'),
        ('f(x="<" "b>")', None),
        (r'f(x="\x3cb>")', None),
    ],
)
def test_replace_text(before, after):
    assert fixed(before, lambda call: FIX.replace_text(call.argument("x"), "<b>", "{b}")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('f(x="a")', r'f(x="a\n{b}")'),
        ('f(x=f"{a}")', r'f(x=f"{a}\n{{b}}")'),
        ('f(x="""a""")', 'f(x="""a\n{b}""")'),
        ('f(x=A + "a")', r'f(x=A + "a\n{b}")'),
        ('f(x=r"a")', None),
        ('f(x="a".format())', None),
    ],
)
def test_append_text(before, after):
    assert fixed(before, lambda call: FIX.append_text(call.argument("x"), "\n{b}")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("class Mine(B):\n\tpass", 'class Mine(B):\n\tname = "N"'),
        ('class Mine(B):\n    """Doc."""', 'class Mine(B):\n    """Doc."""\n\n    name = "N"'),
        ('class Mine(B):\n  "Doc."\n\n  a = 1\n', 'class Mine(B):\n  "Doc."\n\n  name = "N"\n\n  a = 1\n'),
        (
            "class Mine(B):\n    # Why.\n    @a\n    def b(self): ...",
            'class Mine(B):\n    name = "N"\n\n    # Why.\n    @a\n    def b(self): ...',
        ),
        ("class Mine(B):\n    name: str = 'n'  # ours", 'class Mine(B):\n    name: str = "N"  # ours'),
        ("class Mine(B):\n    @property\n    def name(self): ...", None),
        ("class Mine(B): pass", None),
    ],
)
def test_set_attribute(before, after):
    assert fixed(before, lambda definition: FIX.set_attribute(definition, "name", "N")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from m import a\n@a\ndef hook(): ...", "from m import a, d\n@a\n@d(1)\ndef hook(): ..."),
        ("from m import d\ndef hook(): ...", "from m import d\n@d(1)\ndef hook(): ..."),
        (
            "from m import (\n  a,  # x\n)\ndef hook(): ...",
            "from m import (\n  a,  # x\n  d,\n)\n@d(1)\ndef hook(): ...",
        ),
        (
            "import a\n\nclass C:\n\tdef hook(): ...",
            "import a\nfrom m import d\n\nclass C:\n\t@d(1)\n\tdef hook(): ...",
        ),
        ("import a\nd = 1\ndef hook(): ...", None),
    ],
)
def test_add_decorator(before, after):
    assert fixed(before, lambda function: FIX.add_decorator(function, "d(1)", module="m")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@d", '@d(k=["end"])'),
        ("@m.d()", '@m.d(k=["end"])'),
        ("from m import d as e\n@e(a=1)", 'from m import d as e\n@e(a=1, k=["end"])'),
        ('@d(k=["tools"])', '@d(k=["tools", "end"])'),
        ("@d(k=[])", '@d(k=["end"])'),
        ("@d(\n    a=1,\n)", '@d(\n    a=1,\n    k=["end"],\n)'),
        ("@d(k=TARGETS)", None),
        ("@d(**options)", None),
        ("@other", None),
    ],
)
def test_extend_decorator(before, after):
    rest = "\ndef hook(): ..."
    result = fixed(before + rest, lambda function: FIX.extend_decorator(function, "d", "k", ["end"]))
    assert result == (after and after + rest)


@pytest.mark.parametrize(("before", "after"), [("if a: (f())", "if a: r = (f())"), ("print(f())", None)])
def test_insert_before(before, after):
    assert fixed(before, lambda call: FIX.insert_before(call, "r = ")) == after


def test_a_fix_is_all_or_nothing():
    assert fixed('f(x="a")', lambda call: FIX.to_list(call.argument("x")).to_list(call.argument("y"))) is None


def test_a_notebook_is_never_edited():
    assert fixed('f(x="a")', lambda call: FIX.to_list(call.argument("x")), "/app/agent.ipynb") is None


def test_a_string_that_is_added_to_is_edited_only_inside():
    text = 'A = "one"\nA += " two"\nf(x=A)'

    assert fixed(text, lambda call: FIX.append_text(call.argument("x"), "!")) is None
    assert fixed(text, lambda call: FIX.replace_text(call.argument("x"), "one", "1")) == text.replace("one", "1")
