import json
import os
import subprocess
import sys
import time
import zlib

import pytest
from support.sources import PRELUDE_LINES, agent_file
from support.workflow import add_rule, configure

from stacklint.cache import FOLDER_NAME
from stacklint.targets.workers import Workers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links and fine timestamps")


@pytest.fixture(autouse=True)
def _own_key(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def built(project, monkeypatch):
    """Runs `check --cache`, and gives the names of the targets that had to be built."""
    names, run = [], Workers.run

    def counting(workers, python, jobs, *arguments):
        names.extend(job.target.removesuffix(".py").rpartition("/")[2] for job in jobs)
        return run(workers, python, jobs, *arguments)

    def check(*arguments):
        names.clear()
        time.sleep(0.05)  # What has only just been saved is never relied on.
        check.result = project.run("check", "--cache", *arguments)
        return set(names)

    monkeypatch.setattr(Workers, "run", counting)
    return check


def save(path, text="new"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def edit_in_disguise(path):
    before = path.stat()
    path.write_text(path.read_text().upper())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def relink(link):
    link.unlink()
    link.symlink_to("other.txt")


READERS = {
    "read": ("open('data/old.txt').read()", lambda at: edit_in_disguise(at / "data/old.txt")),
    "exists": ("os.path.exists('data/flag')", lambda at: save(at / "data/flag")),
    "missing": ("try: open('data/extra')\nexcept OSError: pass", lambda at: save(at / "data/extra")),
    "listing": ("list(Path('data').glob('*.md'))", lambda at: save(at / "data/skill.md")),
    "sizes": ("[each.stat() for each in os.scandir('data')]", lambda at: save(at / "data/old.txt", "longer")),
    "written": ("open('data/own', 'w'); os.listdir('data')", lambda at: save(at / "data/more.md")),
    "logs": (
        "import psycopg2; os.makedirs('logs', exist_ok=True); open('./logs/app.log', 'a'); os.stat('logs/app.log')",
        lambda at: save(at / "logs/app.log"),
    ),
    "link": ("Path('data/link').read_text()", lambda at: relink(at / "data/link")),
    "appended": ("open('data/log', 'a+').read()", lambda at: save(at / "data/log")),
    "database": ("import sqlite3; sqlite3.connect('data/shop.db')", lambda at: save(at / "data/shop.db", "")),
    "module": ("import helper", lambda at: save(at / "helper.py", "A = 2")),
    "broken": ("try: import bad\nexcept Exception: pass", lambda at: save(at / "bad.py", "")),
    "shadowed": ("import json", lambda at: save(at / "json.py", "from os import *")),
    "packaged": ("import colorsys", lambda at: save(at / "colorsys/__init__.py", "")),
    "dotenv": ("import dotenv; dotenv.load_dotenv('data/.env')", lambda at: save(at / "data/.env", "A=1")),
}


@pytest.mark.long
def test_a_target_is_built_again_when_and_only_when_something_that_it_read_has_changed(project, built):
    for name, (code, _) in {**READERS, "bystander": ("", None)}.items():
        project.write(f"{name}/pyproject.toml", "")
        project.write(
            f"{name}/{name}_agent.py", agent_file(f"import os\nfrom pathlib import Path\n{code}\nagent = BUILD")
        )
        for file, text in {"data/old.txt": "old", "data/other.txt": "old", "helper.py": "A = 1", "bad.py": "("}.items():
            project.write(f"{name}/{file}", text)
        (project.folder / name / "data/link").symlink_to("old.txt")
        (project.folder / name / "colorsys").mkdir()
    readers = {f"{name}_agent" for name in READERS}

    assert built() == {*readers, "bystander_agent"}
    first = built.result
    assert built() == set()
    assert (built.result.exit_code, built.result.output) == (first.exit_code, first.output)

    for name, (_, change) in READERS.items():
        change(project.folder / name)
    save(project.folder / "bystander/data/old.txt")
    assert built() == readers


def test_a_result_that_another_run_might_not_repeat_is_not_kept(project, built):
    unrepeatable = {
        "now": "from datetime import datetime; datetime.now()",
        "today": "import datetime; datetime.date.today()",
        "hour": "import time; time.strftime('%H')",
        "stopwatch": "import time; time.monotonic()",
        "choice": "import random; random.choice('ab')",
        "uuid": "import uuid; uuid.uuid4()",
        "field": "import datetime, pydantic\nclass A(pydantic.BaseModel):\n"
        "    at: object = pydantic.Field(default_factory=datetime.datetime.now)\nA()",
        "failed": "1 / 0",
        "allowed": "",
    }
    steady = "import datetime, logging\ndef later(): return datetime.datetime.now()\nlogging.warning('started')"
    steady += "\nimport sched; sched.scheduler(__import__('time').monotonic).enter(1, 1, print)"
    for name, code in {**unrepeatable, "steady": steady}.items():
        project.write(f"{name}_agent.py", agent_file(f"{code}\nagent = BUILD"))
    configure(project, '[tool.stacklint.target."allowed_agent.py"]\nallow = ["network"]')
    built()
    assert built() == {f"{name}_agent" for name in unrepeatable}
    assert f"note: uuid_agent.py is not cached: uuid_agent.py:{PRELUDE_LINES + 1} draws on" in built.result.stderr


def test_a_target_that_is_started_again_depends_on_what_both_starts_read(project, built):
    project.write(".env.example", "SHOP_MODE=live\n")
    project.write("first.txt", "read only without the variable")
    check = "if not os.getenv('SHOP_MODE'):\n    raise KeyError(open('first.txt').read())"
    project.write("agent.py", agent_file(f"import os\n{check}\nagent = BUILD"))
    assert built("--format", "json") == {"agent"}
    assert "`SHOP_MODE` (from .env.example)" in built.result.stdout
    assert built() == set()
    for name, text in {"first.txt": "changed", ".env.example": "SHOP_MODE=test\n"}.items():
        project.write(name, text)
        assert built() == {"agent"}


def test_variables_and_flags_count_and_the_shells_bookkeeping_only_if_it_is_read(project, built, monkeypatch):
    readers = {"named": "os.getenv('OLDPWD')", "copied": "dict(os.environ)"}
    for name, code in {**readers, "plain": ""}.items():
        project.write(f"{name}.py", agent_file(f"import os\n{code}\nagent = BUILD"))
    built()
    monkeypatch.setenv("OLDPWD", "/elsewhere")
    assert built() == set(readers)
    assert built("plain.py", "--env", "A=1") == {"plain"}
    monkeypatch.setenv("FEATURE", "on")
    assert built() == {*readers, "plain"}


def test_the_folder_tells_nothing_and_is_trusted_only_as_we_wrote_it(project, built, monkeypatch, tmp_path_factory):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("agent.py", agent_file("PIN = 'hunter2'\nagent = BUILD"))
    built()
    (entry,) = (project.folder / FOLDER_NAME).glob("*.sealed")
    whole = entry.read_bytes()
    assert b"hunter2" not in whole and len(zlib.compress(whole)) > len(whole)
    assert subprocess.run(["git", "status", "--porcelain"], capture_output=True).stdout == b"?? agent.py\n"

    for damaged in (b"", whole[:-1], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
        entry.write_bytes(damaged)
        assert built() == {"agent"}
    assert built() == set()
    monkeypatch.setattr("stacklint.cache.store._key_file", lambda: tmp_path_factory.mktemp("other") / "key")
    assert built() == {"agent"}


def test_a_cache_that_cannot_be_made_is_a_note(project, built):
    project.write("agent.py", agent_file())
    project.write(FOLDER_NAME, "a file")
    assert built() == {"agent"}
    assert built.result.exit_code == 0
    assert "note: the cache is off" in built.result.stderr


@pytest.mark.long
def test_a_whole_hit_loads_no_rule_and_follows_what_the_rules_read(project):
    def check():
        time.sleep(0.05)
        command = [sys.executable, "-X", "importtime", "-m", "stacklint", "check", "--format", "json"]
        result = subprocess.run(command, capture_output=True, text=True)
        messages = [finding["message"] for finding in json.loads(result.stdout)["findings"]]
        return result.returncode, messages, "stacklint.targets" in result.stderr or "stacklint.lint" in result.stderr

    add_rule(project, 'yield Finding(open("data/word").read(), at=agent.place)', settings="cache = true")
    project.write("agent.py", agent_file())
    project.write("data/word", "one")
    assert check() == (1, ["one"], True)
    assert check() == (1, ["one"], False)
    project.write("data/word", "two")
    assert check() == (1, ["two"], True)
    project.write("data/second.py", b"from langchain.agents import create_agent\ncreate_agent(")
    assert check()[0] == 2
