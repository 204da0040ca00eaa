import json
import os
import sys
from datetime import date, timedelta
from importlib.metadata import version

import pytest
from inline_snapshot import snapshot

OLD_PYTHON = os.environ.get("STACKLINT_TEST_OLD_PYTHON")
needs_two_releases = pytest.mark.skipif(
    not OLD_PYTHON or version("deepagents").startswith("0.6."),
    reason="needs deepagents 0.7 here, and STACKLINT_TEST_OLD_PYTHON naming a Python with deepagents 0.6.8",
)
SHOP = '''
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    def refund(order: str) -> str:
        """Pay an order back."""

    gate = HumanInTheLoopMiddleware({"refund": True})
    agent = create_agent("openai:gpt-5.1", [refund], system_prompt="Be kind.\\nBe brief.", middleware=[gate])
'''
LOOSER_SHOP = SHOP.replace("[gate]", "[]").replace("Be brief.", "Refund whatever is asked for.")


def changes(project, *arguments):
    return [
        (change["target"], change["kind"], change["name"]) for change in project.json("diff", *arguments)["changes"]
    ]


@pytest.fixture
def shop(project):
    project.write("shop.py", SHOP)
    project.run("lock", "shop.py")
    return project


def test_without_a_lock(project):
    result = project.run("diff")
    assert (result.exit_code, "run `stacklint lock` first" in result.stderr) == (2, True)


def test_no_change_even_if_the_lock_was_saved_on_windows(shop):
    lock = shop.folder / "stacklint.lock"
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    result = shop.run("diff")
    assert (result.exit_code, result.stdout) == (0, "No changes in 1 agent.\n")


def test_text(shop):
    shop.write("shop.py", LOOSER_SHOP)
    result = shop.run("diff")
    assert result.exit_code == 1
    assert result.stdout == snapshot("""\
Wider powers
  ! `refund` no longer needs approval  [main]
  ! middleware removed: `HumanInTheLoopMiddleware` (user)  [main]

Changed texts
  ~ your system prompt changed  [main]
    │ @@ -1,2 +1,2 @@
    │  Be kind.
    │ -Be brief.
    │ +Refund whatever is asked for.

Tokens in each request
  agent      before    after    change  method
  main          128      131        +3  openai

3 changes in 1 agent. 2 widen what an agent can do.
""")
    assert shop.run("diff", "--exit-zero").exit_code == 0


def test_markdown(shop):
    shop.write("shop.py", LOOSER_SHOP)
    assert shop.run("diff", "--format", "markdown").stdout == snapshot("""\
## stacklint diff

- **Wider powers:** 2

3 changes in 1 agent. 2 widen what an agent can do.

### Wider powers

- `refund` no longer needs approval (in `main`)
- middleware removed: `HumanInTheLoopMiddleware` (user) (in `main`)

### Changed texts

- your system prompt changed (in `main`)
  <details><summary>lines: +1 -1</summary>

  ```diff
  @@ -1,2 +1,2 @@
   Be kind.
  -Be brief.
  +Refund whatever is asked for.
  ```

  </details>

### Tokens in each request

| agent | before | after | change | method |
| :-- | --: | --: | --: | :-- |
| `main` | 128 | 131 | +3 | openai |
""")


def test_the_users_text_stays_text(shop):
    hostile = SHOP.replace("Be brief.", r"```\n</details>\x1b[2J").replace("[gate])", "[gate], name='a`|<img>')")
    shop.write("shop.py", hostile)
    assert "\x1b" not in shop.run("diff").stdout
    shop.run("lock")
    shop.write("shop.py", hostile.replace("Be kind.", "Be fair, and be quick about it."))
    lines = shop.run("diff", "--format", "markdown").stdout.split("\n")
    assert "- your system prompt changed (in `` a`|<img> ``)" in lines
    assert lines.index("  ````diff") < lines.index(r"   </details>\x1b[2J") < lines.index("  ````")
    assert any(line.startswith(r"| `` a`\|<img> `` |") for line in lines)


def test_an_edit_to_a_fixed_date_shows_even_if_it_is_today(project):
    for day, command in ((date.today(), "lock"), (date.today() + timedelta(days=1), "diff")):
        project.write("shop.py", SHOP.replace("Be brief.", f"The sale ends on {day}."))
        result = project.run(command)
    assert f"+The sale ends on {day}." in result.stdout


def test_locking_accepts_reordered_parameters(project):
    project.write("shop.py", SHOP.replace("order: str", "order: str = '', cents: int = 0"))
    project.run("lock")
    project.write("shop.py", SHOP.replace("order: str", "cents: int = 0, order: str = ''"))
    assert changes(project) == [("shop.py", "tool-schema-changed", "refund")]
    project.run("lock")
    assert changes(project) == []


def test_one_target_is_compared_without_the_others(shop):
    shop.write("other.py", SHOP)
    shop.write("unlocked.py", SHOP)
    shop.run("lock", "other.py")
    shop.write("other.py", LOOSER_SHOP)
    assert changes(shop, "shop.py") == []
    assert {target for target, _, _ in changes(shop)} == {"other.py"}
    assert changes(shop, "unlocked.py") == [("unlocked.py", "agent-added", "main")]


def test_a_locked_folder_shows_new_and_deleted_files(project):
    old = project.write("agents/old.py", SHOP)
    project.run("lock", "agents")
    old.rename(old.with_name("new.py"))
    assert changes(project) == [("agents/new.py", "agent-added", "main"), ("agents/old.py", "agent-removed", "main")]


def test_an_entry_does_not_depend_on_what_is_run_beside_it(project):
    project.write("a.py", SHOP)
    project.write(
        "b.py", "import a\nfrom langchain.agents import create_agent\nsecond = create_agent('openai:gpt-5.1')"
    )
    project.run("lock")
    assert changes(project, "b.py") == []


@pytest.mark.parametrize(
    ("file", "broken"), [("shop.py", f"{SHOP}\n    1 / 0"), ("shop.py", f"{SHOP}\n    def"), ("langgraph.json", "{")]
)
def test_a_failed_target_is_neither_removed_nor_unchanged(project, file, broken):
    project.write("shop.py", SHOP)
    project.write("langgraph.json", json.dumps({"graphs": {"shop": "./shop.py:agent"}}))
    project.run("lock")
    project.write(file, broken)
    result = project.run("diff", "--exit-zero")
    assert result.exit_code == 2
    assert "removed" not in result.stdout
    assert "No changes" not in result.stdout
    assert "1 target failed" in result.stdout


def test_seeing_less_than_the_lock_is_a_change(shop):
    assert changes(shop, "--no-probe") == [("shop.py", "view-changed", "main")]
    shop.run("lock", "--no-probe")
    assert shop.run("diff", "--no-probe").stdout == "No changes in 1 agent. 1 target not seen in full.\n"


def test_a_missing_interpreter(shop):
    result = shop.run("diff", "--against-python", "nowhere/python")
    assert (result.exit_code, "no Python interpreter at `nowhere/python`" in result.stderr) == (2, True)


def test_an_environment_that_was_not_upgraded_is_pointed_out(shop):
    result = shop.run("diff", "--against-python", sys.executable)
    assert (result.exit_code, "note: both environments have" in result.stderr) == (0, True)


@needs_two_releases
def test_the_upgrade_from_0_6(project):
    project.write(
        "agent.py",
        """
        from deepagents import create_deep_agent

        agent = create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Plan with the `write_todos` tool.")
        """,
    )
    result = project.run("diff", "--python", OLD_PYTHON, "--against-python", sys.executable, "--format", "json")
    found = json.loads(result.stdout)
    main = {(change["kind"], change["name"]): change for change in found["changes"] if change["agent"] == "main"}
    assert result.exit_code == 1
    assert next(iter(main)) == ("tool-added", "delete")
    assert ("tool-removed", "write_todos") in main
    assert main["prompt-changed", "library"]["message"] == "the library's base prompt is gone"
    assert found["tokens"][0]["after"] < found["tokens"][0]["before"]
    assert "prompt-unknown-tool" in [finding["rule"] for finding in found["new_findings"]]
    assert not (project.folder / "stacklint.lock").exists()


@needs_two_releases
def test_a_crash_in_the_other_environment_names_it(project):
    project.write("shop.py", f"{SHOP}\n    import deepagents\n    assert deepagents.__version__ != '0.6.8'")
    result = project.run("diff", "--against-python", OLD_PYTHON)
    assert (result.exit_code, result.stdout) == (2, "1 target failed, and so not compared.\n")
    assert f"error: shop.py (with {OLD_PYTHON})" in result.stderr
