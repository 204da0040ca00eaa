"""The contract with the libraries: each private name that we use exists, and only `worker/library` spells one."""

import ast
import importlib
import inspect
import re
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from support.cases import REPOSITORY, deepagents_is
from support.private_names import PACKAGES, folder_of

from stacklint.worker.library import detect
from stacklint.worker.library.names import TABLE

_PRIVATE = re.compile(r"(?<!\w)_[A-Za-z]\w*")
_STANDARD = {"_asdict", "_fields", "_name", "_replace"}
"""Named tuples and `typing` have these too."""
_DEFINED = re.compile(r"(?:\bdef |\bclass |\bself\.|^ *(?=\w+ *[:=]))(_[A-Za-z]\w*)", re.MULTILINE)


@pytest.mark.parametrize("private", TABLE, ids=lambda private: f"{private.owner}.{private.name}")
def test_the_installed_release_has(private):
    if private.releases and version((needed := Requirement(private.releases)).name) not in needed.specifier:
        pytest.skip(f"only {private.releases} has it")
    module, _, class_name = private.owner.partition(":")

    owner = importlib.import_module(module)

    if class_name:
        bases = getattr(owner, class_name).__mro__
        own = [base for base in bases if base.__module__.startswith(PACKAGES)]
        is_set = re.compile(rf"\bself\.{private.name}\b *[:=]|^    {private.name}:", re.MULTILINE)
        assert private.is_in(bases[0]) or any(is_set.search(inspect.getsource(base)) for base in own)
    else:
        assert private.is_in(owner)


def test_trials_tell_what_the_installed_release_does():
    written, passed_on = detect.keys_handed_back(["structured_response", "cart"])

    assert written == {"cart"}
    assert passed_on == set() if deepagents_is(">=0.7.32") else deepagents_is(">0.7.22") or passed_on == {"cart"}
    assert detect.replaces_by_name() == deepagents_is(">=0.7")
    assert detect.guards_window() == deepagents_is(">=0.7.14")
    assert (detect.jump_attribute(), detect.whole_state_channel()) == ("__can_jump_to__", "__root__")


def test_no_private_name_is_spelt_outside_the_library_package():
    folders = filter(None, map(folder_of, PACKAGES))
    files = [file for folder in folders for file in folder.rglob("*.py")]
    theirs = {name for file in files for name in _DEFINED.findall(file.read_text(encoding="utf-8"))}
    theirs -= _STANDARD
    keys = {private.name for private in TABLE} | {detect.jump_attribute(), detect.whole_state_channel()}
    ours = [file for top in ("stacklint", "rules") for file in (REPOSITORY / top).rglob("*.py")]

    spelt = [
        f"{file.relative_to(REPOSITORY)}:{line}: {name}"
        for file in ours
        if not file.is_relative_to(REPOSITORY / "stacklint/worker/library")
        for line, name in private_names_in(file.read_text(encoding="utf-8"), theirs, keys)
    ]

    assert spelt == []


@pytest.mark.parametrize(
    "line",
    [
        "layer._backend",
        "self.layer._backend",
        'getattr(layer, "_backend", None)',
        'intercept_in("deepagents.graph", "Class._backend", spy)',
        'state["skills_metadata"]',
        "from deepagents.graph import _anything",
        "from langgraph._internal.config import ensure",
        "import langgraph._internal",
        'sys.modules["deepagents._version"]',
        "FilesystemMiddleware(_backend=1)",
    ],
)
def test_the_search_finds_each_way_to_spell_one(line):
    assert list(private_names_in(line, {"_backend"}, {"skills_metadata"}))


def private_names_in(text, theirs, keys):
    tree = ast.parse(text)
    nodes = list(ast.walk(tree))
    prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    prose |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values[1:]}
    other_modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names} - {*PACKAGES}
    for node in nodes:
        match node:
            case ast.Attribute(ast.Call(ast.Name("super"))):
                found = []
            case ast.Attribute(ast.Name(holder)) if holder in {"self", "cls", *other_modules}:
                found = []
            case ast.Call(args=[ast.Name(holder), ast.Constant() as name, *_]) if holder in other_modules:
                prose.add(id(name))
                found = []
            case ast.Attribute(attr=name) | ast.keyword(arg=name):
                found = [name] if name in theirs or name in keys else []
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                paths = [".".join(filter(None, (getattr(node, "module", ""), alias.name))) for alias in aliases]
                found = [name for path in paths if path.startswith(PACKAGES) for name in _PRIVATE.findall(path)]
            case ast.Constant(str(value)) if id(node) not in prose and re.fullmatch(r"[\w.:]+", value):
                private = [name for name in _PRIVATE.findall(value) if name in theirs or value.startswith(PACKAGES)]
                is_of_another_package = "." in value and value[0].islower() and not value.startswith(PACKAGES)
                found = [value] if value in keys else [] if is_of_another_package else private
            case _:
                found = []
        yield from ((node.lineno, name) for name in found)
