"""The target works on the disk as it pleases, reads its work back, and leaves nothing."""

import contextlib
import sqlite3

import duckdb
import pytest
from support.guarded import check, tree

EVERYDAY = """
import bz2, glob, io, logging, shelve, tarfile, tempfile, zipfile
from pathlib import Path
here = Path.cwd()
os.environ["HOME"] = os.environ["USERPROFILE"] = str(here / "home")
(Path.home() / ".cache" / "app").mkdir(parents=True)
logging.FileHandler("data/log.txt").stream.write("")
with open("data/log.txt", "a") as log:
    log.write("b")
assert log.name == "data/log.txt" and Path("data/log.txt").read_text() == "ab"
Path("out/deep").mkdir(parents=True)
assert Path("out/deep").resolve() == here / "out" / "deep"
shutil.copytree("data", "out/data")
assert glob.glob("*/*/log.txt") == [str(Path("out/data/log.txt"))]
assert len(list(here.rglob("log.txt"))) == 2
with tempfile.NamedTemporaryFile(dir="data") as draft, tempfile.TemporaryDirectory(dir="."):
    assert Path(draft.name).name in os.listdir("data")
assert os.listdir("data") == ["log.txt"]
for pack in ("zip", "bztar"):
    shutil.unpack_archive(shutil.make_archive("packed", pack, "data"), pack)
    assert Path(pack, "log.txt").read_text() == "ab"
Path("generated.py").write_text("VALUE = 7")
import generated
with shelve.open("out/shelf") as shelf:
    shelf["key"] = generated.VALUE
os.chdir("out")
assert Path.cwd() == here / "out" and Path("../data/log.txt").read_text() == "ab"
Path("note").write_text("n")
os.chdir(here)
assert Path("out/note").read_text() == "n"
try:
    open("out/absent/file", "w")
except FileNotFoundError as error:
    assert error.filename.startswith(str(here)), error
agent = BUILD
"""


def test_everyday_work_is_read_back_and_leaves_nothing(project):
    project.write("data/log.txt", "a")
    (project.folder / "home").mkdir()
    before = tree(project.folder)

    target = check(project, EVERYDAY)

    assert target["status"] == "ok", target["reason"]
    assert tree(project.folder) == before


RANDOM_WORK = """
import random
from pathlib import Path

def outcome(operation, root, first, second):
    try:
        return operation(root / first, root / second)
    except OSError as error:
        return "refused" if "stacklint blocked" in str(error) else "failed"

def write(mode):
    def operation(path, other):
        with open(path, mode) as file:
            file.write(other.name)
    return operation

OPERATIONS = [
    write("w"), write("a"), write("x"), write("r+"),
    lambda a, b: a.mkdir(), lambda a, b: a.mkdir(parents=True, exist_ok=True), lambda a, b: a.touch(),
    lambda a, b: a.unlink(), lambda a, b: a.rmdir(), lambda a, b: shutil.rmtree(a),
    lambda a, b: os.replace(a, b), lambda a, b: a.symlink_to(b), lambda a, b: a.symlink_to(b.name),
    lambda a, b: shutil.copyfile(a, b) and None, lambda a, b: a.read_text(), lambda a, b: sorted(os.listdir(a)),
    lambda a, b: os.utime(a), lambda a, b: os.chmod(a, 0o755),
    lambda a, b: (a.exists(), a.is_dir(), a.is_symlink()),
]

def state(root):
    return {
        os.path.relpath(path, root): path.is_symlink() or path.is_dir() or path.read_text()
        for folder, folders, files in os.walk(root) for path in map(Path(folder).joinpath, folders + files)
    }

import tempfile
for seed in range(SEEDS):
    dice, guarded = random.Random(seed), Path(f"tree{seed}").resolve()
    plain = Path(shutil.copytree(guarded, Path(tempfile.mkdtemp(), "tree")))
    for step in range(60):
        number = dice.randrange(len(OPERATIONS))
        paths = ["/".join(dice.choices("abc", k=dice.randint(1, 3))) for _ in range(2)]
        if (got := outcome(OPERATIONS[number], guarded, *paths)) != "refused":
            assert got == outcome(OPERATIONS[number], plain, *paths), (seed, step, number, paths, got)
    assert state(guarded) == state(plain), seed
    shutil.rmtree(guarded)
    guarded.mkdir()
from stacklint.worker.runtime.state import observed
assert {refusal.action.split()[0] for refusal in observed.blocked} <= {"moving", "overwriting"}, observed.blocked
agent = BUILD
"""


@pytest.mark.skipif("sys.platform == 'win32'", reason="symbolic links need a privilege")
def test_random_work_ends_as_it_does_in_a_plain_folder(project):
    """The scratch folder is not overlaid, so the system itself is the oracle there."""
    seeds = 12
    for seed in range(seeds):
        for name in ("a/a/a", "a/b", "b"):
            project.write(f"tree{seed}/{name}", name)
    before = tree(project.folder)

    target = check(project, RANDOM_WORK.replace("SEEDS", str(seeds)))

    assert "blocked: deleting" in target["reason"]  # A failed assertion would be named instead.
    assert target["agents"]
    assert tree(project.folder) == before


DATABASES = """
import duckdb
os.makedirs("state")
for connect, suffix in ((sqlite3.connect, ".db"), (duckdb.connect, ".duck")):
    for name in (stem + suffix for stem in ("old", "new", "state/new")):
        database = connect(name)
        database.execute("create table if not exists orders(id int)")
        database.execute("insert into orders values (8)")
        database.commit()
        database.close()
        assert os.path.getsize(name)
        assert connect(name).execute("select sum(id) from orders").fetchall() == [(15 if "old" in name else 8,)]
assert sqlite3.connect("file:other.db?mode=ro", uri=True).execute("select id from orders").fetchall() == [(7,)]
agent = BUILD
"""


def test_databases_work_and_stay_as_they_are(project):
    for connect, name in ((sqlite3.connect, "old.db"), (sqlite3.connect, "other.db"), (duckdb.connect, "old.duck")):
        with contextlib.closing(connect(name)) as database:
            if name == "other.db":
                database.execute("pragma journal_mode=wal")
            database.execute("create table orders as select 7 as id")
    before = tree(project.folder)

    target = check(project, DATABASES)

    assert target["status"] == "ok", target["reason"]
    assert tree(project.folder) == before
