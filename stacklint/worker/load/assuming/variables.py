"""Values for the variables that a target needs and that are not set.

One that is demanded, as by `os.environ[name]`, is supplied at once. One that is merely asked for may be optional, so
it stays unset unless the target then fails: the job is started again, with the examples.
"""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stacklint.snapshot import Assumption
from stacklint.worker import spy
from stacklint.worker.load.assuming.examples import example_values, missing_files
from stacklint.worker.load.assuming.handlers import has_fallback
from stacklint.worker.load.assuming.ledger import ledger
from stacklint.worker.load.assuming.standins import text_for
from stacklint.worker.tracing import credentials, frames
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept

_ON_THE_WAY = ("os", "collections.abc", "_collections_abc")
_SETTINGS_READERS = ("decouple", "environ", "environs", "starlette")

held_back: set[str] = set()
"""The variables that a second start would supply."""
_tried_folders: set[Path] = set()


def install() -> None:
    intercept(type(os.environ), "__getitem__", _read)


def start_again_if_it_helps(error: BaseException | None = None) -> None:
    if journal.job is None or journal.start_again is None or journal.job.with_examples or spy.has_agent():
        return
    if held_back or (error and any(file.stem in str(error) for file in missing_files())):
        journal.start_again()


def move_beside_script(error: BaseException) -> bool:
    """A script in a subfolder is often started from there. Whether that brings a missing file into reach."""
    assert journal.job
    named = [name for name in re.findall(r"['\"]([^'\"]+)['\"]", str(error)) if not os.path.lexists(name)]
    is_about_a_file = isinstance(error, FileNotFoundError) or "not exist" in str(error)
    inside = (Path(folder) for folder in journal.job.folders if Path(folder).is_relative_to(journal.job.root))
    folder = next((each for each in inside for name in named if is_about_a_file and os.path.lexists(each / name)), None)
    if folder is None or folder in _tried_folders:
        return False
    _tried_folders.add(folder)
    os.chdir(folder)
    ledger.add(Assumption("variable", "PWD", f"{folder.name}, which holds the file that it opens"))
    return True


def supply_example_files() -> None:
    """As the project's README would have the user do. The copies land in the guard's overlay."""
    if journal.job and journal.job.with_examples and journal.forbids("write"):
        for file, example in missing_files().items():
            shutil.copyfile(example, file)
            ledger.words[file.name.lower()] = ledger.add(Assumption("variable", file.name, f"from {example.name}"))
            ledger.example_files.append(example.read_text("utf-8", "replace"))


def supplied(name: str) -> str:
    """The value from the project's examples, or else one that suits the name."""
    value, file = example_values().get(name.upper(), (text_for(name), ""))
    assume(name, f"from {file}" if file else "made up", value)
    return value


def assume(name: str, detail: str, value: str, *aliases: str) -> None:
    if credentials.is_secret(name):
        credentials.placeholders.add(name)
    else:
        credentials.values_read.add(value)
        assumption = ledger.add(Assumption("variable", name, detail, text=value))
        ledger.words |= {word.lower(): assumption for word in (name, *aliases)}
    note_readers()


def note_readers() -> None:
    ledger.files |= {site.path: None for site in frames.here().sites}


def _read(original: Callable[[Any, Any], Any], environment: Any, name: Any, /) -> Any:
    try:
        return original(environment, name)
    except KeyError:
        if journal.job is None or not isinstance(name, str) or name in journal.job.env:
            raise
        if (value := _missing(name)) is None:
            raise
        return value


def _missing(name: str) -> str | None:
    assert journal.job
    is_demanded = True
    for reader in frames.stack():
        if frames.module_of(reader) not in _ON_THE_WAY:
            break
        is_demanded = False
        if reader.f_code.co_name in ("setdefault", "pop") or reader.f_locals.get("default") not in (None, ""):
            return None
    by_user = frames.is_user_frame(reader)
    if not by_user and frames.module_of(reader).partition(".")[0] not in _SETTINGS_READERS:
        return None
    is_listed = name.upper() in example_values()
    if (is_demanded and by_user and not has_fallback(reader, KeyError)) or (is_listed and journal.job.with_examples):
        return supplied(name)
    held_back.update([name] if is_listed else [])
    ledger.unset[name.lower()] = name
    note_readers()
    return None
