"""The catalogue of public names holds for the installed release, and the source names nothing beside it."""

import ast
import importlib
import re

import pytest
from support.cases import REPOSITORY, needs_deepagents

from stacklint.snapshot import catalogue

pytestmark = needs_deepagents(f">={catalogue.CHECKED_RELEASES['deepagents']}")
_CLASS = re.compile(r"[A-Z]\w+(Middleware|Backend|BackendProtocol|Emulator)")
_ENDINGS = {"PromptCachingMiddleware", "ToolExclusionMiddleware"}
"""Several classes end in the first. The second is private, and only spares a proof its source."""


@pytest.mark.parametrize("module", catalogue.CLASSES)
def test_each_class_is_exported(module):
    exported = vars(importlib.import_module(module))
    assert [name for name in catalogue.CLASSES[module] if not isinstance(exported.get(name), type)] == []


@pytest.mark.parametrize(("name", "module"), catalogue.CONSTRUCTORS.items())
def test_each_constructor_is_defined_where_it_is_watched(name, module):
    assert getattr(importlib.import_module(module), name).__module__ == module


def test_the_built_in_tools_are_those_of_a_deep_agent(tmp_path):
    from deepagents import create_deep_agent
    from deepagents.backends import LocalShellBackend
    from langchain.agents.middleware import TodoListMiddleware
    from support.guards import Scripted

    remote = {"name": "far", "description": "Far.", "graph_id": "far"}
    options = {"backend": LocalShellBackend(tmp_path, virtual_mode=True), "middleware": [TodoListMiddleware()]}

    near, far = (create_deep_agent(Scripted(), subagents=each, **options).nodes["tools"] for each in ([], [remote]))

    assert set(near.bound.tools_by_name) == catalogue.BUILT_IN_TOOLS
    assert catalogue.REMOTE_TOOL in far.bound.tools_by_name


def test_the_source_names_no_other_class():
    files = [file for top in ("stacklint", "rules") for file in (REPOSITORY / top).rglob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}

    named = set(filter(_CLASS.fullmatch, texts))

    assert named - _ENDINGS - {name for names in catalogue.CLASSES.values() for name in names} == set()


RENAMED = """
import langchain.agents.middleware as exported
from langchain.agents import create_agent
from langchain.agents.middleware import human_in_the_loop

Gate = human_in_the_loop.Gate = exported.HumanInTheLoopMiddleware
Gate.__name__ = "Gate"
{removal}
agent = create_agent("openai:gpt-4.1", system_prompt="Help.", middleware=[Gate({{"refund": True}})])
"""


def test_a_renamed_class_is_known_by_its_alias(project):
    project.write("agent.py", RENAMED.format(removal=""))
    assert "interrupt-unknown-tool" in [each["rule"] for each in project.json("check", "agent.py")["findings"]]


def test_a_renamed_class_without_an_alias_is_a_gap(project):
    project.write("agent.py", RENAMED.format(removal="del exported.HumanInTheLoopMiddleware"))

    (target,) = project.json("check", "agent.py")["targets"]

    assert [gap["name"].partition(":")[0] for gap in target["gaps"]] == ["library"]
    assert "interrupt-unknown-tool" in target["skipped_rules"]
