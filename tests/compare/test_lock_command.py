import json
import shutil

import pytest

MODEL = "anthropic:claude-sonnet-4-6"
VOLATILE = '''
    import os, tempfile, uuid
    from datetime import datetime
    from pathlib import Path

    from deepagents import create_deep_agent
    from deepagents.backends import FilesystemBackend
    from langchain_core.tools import tool

    HERE = Path(__file__).parent

    @tool(description=f"Search the news up to {datetime.now():%B %d, %Y}.")
    def news(query: str, folder: str = str(HERE / "news")) -> str: ...

    agent = create_deep_agent(
        "anthropic:claude-sonnet-4-6",
        [news],
        system_prompt=f"""Now: {datetime.now().isoformat()}. Prices are those of 2024-01-31.
    Work in {HERE}, {Path.home()} or {tempfile.gettempdir()}.
    Session {uuid.uuid4()}, key {os.environ["SHOP_API_KEY"]}.""",
        backend=FilesystemBackend(root_dir=HERE, virtual_mode=True),
    )
'''


def plain(prompt):
    return f"from langchain.agents import create_agent\nagent = create_agent({MODEL!r}, system_prompt={prompt!r})\n"


def locked(project):
    return json.loads((project.folder / "stacklint.lock").read_bytes())["targets"]


def prompts(project):
    return {key: target["agents"][0]["prompt"][0]["lines"][0] for key, target in locked(project).items()}


@pytest.mark.long
def test_two_checkouts_get_the_same_bytes(project, monkeypatch):
    project.write("one/agent.py", VOLATILE)
    shutil.copytree(project.folder / "one", project.folder / "another checkout")
    locks = []
    for folder, arguments in (("one", ["--env", "SHOP_API_KEY=k3y-Of-The-Shop-123"]), ("another checkout", [])):
        monkeypatch.chdir(project.folder / folder)
        assert project.run("lock", "agent.py", *arguments).exit_code == 0
        locks.append((project.folder / folder / "stacklint.lock").read_bytes())
    assert locks[0] == locks[1]
    main = json.loads(locks[0])["targets"]["agent.py"]["agents"][0]
    assert main["prompt"][0]["lines"] == [
        "Now: <date>T<time>. Prices are those of 2024-01-31.",
        "Work in <project>, <home> or <tmp>.",
        "Session <id>, key $SHOP_API_KEY.",
    ]
    news = next(tool for tool in main["tools"] if tool["name"] == "news")
    assert news["description"] == ["Search the news up to <date>."]
    assert news["parameters"]["properties"]["folder"]["default"] == "<project>/news"
    assert main["backends"][0]["root"] == "<project>"


def test_locking_one_target_keeps_the_others(project):
    project.write("a.py", plain("A"))
    project.write("b.py", plain("B"))
    assert project.run("lock").stdout == "Locked 2 agents of 2 targets in stacklint.lock.\n"
    project.write("a.py", plain("new A"))
    project.write("b.py", plain("new B"))
    project.run("lock", "./a.py")
    assert prompts(project) == {"a.py": "new A", "b.py": "B"}
    assert locked(project)["a.py"]["found_in"] == "."


def test_a_failed_target_keeps_its_entry(project):
    project.write("a.py", plain("A"))
    project.write("b.py", plain("B"))
    project.run("lock")
    project.write("a.py", plain("new A"))
    project.write("b.py", "raise RuntimeError('no')\n" + plain("new B"))
    result = project.run("lock")
    assert (result.exit_code, prompts(project)) == (2, {"a.py": "new A", "b.py": "B"})
    assert "`b.py` could not be seen" in result.stdout


def test_nothing_is_written_if_all_fails(project):
    assert project.run("lock", "missing.py").exit_code == 2
    assert not (project.folder / "stacklint.lock").exists()


@pytest.mark.parametrize("arguments", [["."], ["a.py", "b.py"]])
def test_a_deleted_file_is_dropped(project, arguments):
    project.write("a.py", plain("A"))
    file = project.write("b.py", plain("B"))
    project.run("lock", *arguments)
    file.unlink()
    assert project.run("lock", "b.py").exit_code == 2
    assert "Dropped `b.py`" in project.run("lock").stdout
    assert prompts(project) == {"a.py": "A"}


def test_every_spelling_of_a_target_is_one_entry(project, monkeypatch):
    project.write("pyproject.toml", '[tool.stacklint]\ntargets = ["shop/graph.py:agent"]')
    file = project.write("shop/graph.py", plain("A"))
    project.run("lock")
    assert project.json("lock", "shop.graph:agent", f"{file}:agent")["written"] is False
    monkeypatch.chdir(file.parent)
    assert project.json("lock", "graph.py:agent")["written"] is False
    assert project.run("diff").exit_code == 0
    assert list(locked(project)) == ["shop/graph.py:agent"]


@pytest.mark.parametrize("command", ["lock", "diff"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is damaged: it is empty"),
        (b'{"version": 1, "targets": {"a.py": {"fou', "is damaged: Input data was truncated"),
        (b'{"version": 1, "targets": {"a.py": {"found_in": 3}}}', "is damaged: Expected `str`, got `int`"),
        (b"[]", "is damaged: Expected `object`"),
        ('{"version": 1}'.encode("utf-16"), "is damaged: it is not UTF-8"),
        (b'{"version": 4, "graphs": []}', "has format version 4, and this stacklint reads up to 3; upgrade"),
        (b'{\n<<<<<<< HEAD\n"version": 1\n=======\n>>>>>>> topic\n}', "stacklint.lock:2 holds a merge conflict"),
    ],
)
def test_a_lock_that_cannot_be_read_is_named_and_left_alone(project, command, content, cause):
    project.write("a.py", plain("A"))
    file = project.write("stacklint.lock", content)
    result = project.run(command, "a.py")
    assert (result.exit_code, file.read_bytes()) == (2, content)
    assert cause in result.stderr
