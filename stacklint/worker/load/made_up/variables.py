"""Values for the variables that a target needs and that are not set.

One that is demanded, as by `os.environ[name]`, is supplied at once. One that is merely asked for may be optional, so
it stays unset unless the target then fails: the job is started again, with the examples or with that variable.
"""

import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from stacklint.secrets import names_credential
from stacklint.snapshot import Assumption
from stacklint.worker import spy
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.load.made_up.examples import example_values, missing_files
from stacklint.worker.load.made_up.standins import text_for
from stacklint.worker.runtime import credentials, frames
from stacklint.worker.runtime.environment import VariableRead, readings
from stacklint.worker.runtime.restarts import may_start_again, start_again
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.source.handlers import has_fallback


def start_again_with_examples(error: BaseException | None = None) -> None:
    """Returns only if that would not help."""
    observed.wants_confinement |= bool(readings.withheld) and not spy.has_agent()
    if not current.has_job or current.job.start.with_examples or spy.has_agent() or not may_start_again():
        return
    if not assumptions.held_back and not (error and any(file.stem in str(error) for file in missing_files())):
        return
    if not current.job.permissions or may_make_up():  # Placeholders for credentials need no confinement.
        start_again(with_examples=True)


def start_again_with(names: Collection[str]) -> None:
    """Returns only if these variables cannot be made up, or have been."""
    known = current.job.start.variables
    if not set(names) <= set(known) and may_start_again() and may_make_up():
        start_again(variables=sorted({*known, *names}), is_rewriting=True)  # A made-up value often fails further on.


def start_again_beside_script(error: BaseException) -> None:
    """A script in a subfolder is often started from there. Returns only if that brings no missing file into reach."""
    if current.job.start.folder or not (isinstance(error, FileNotFoundError) or "not exist" in str(error)):
        return
    named = [name for name in re.findall(r"['\"]([^'\"]+)['\"]", str(error)) if not os.path.lexists(name)]
    inside = (Path(folder) for folder in current.job.folders if Path(folder).is_relative_to(current.job.root))
    folder = next((each for each in inside for name in named if os.path.lexists(each / name)), None)
    if folder and may_start_again() and may_make_up():
        start_again(folder=str(folder))


def follow_start() -> None:
    """The example files are copied as the project's README would have the user do. They land in the overlay."""
    start = current.job.start
    if start.folder:
        os.chdir(start.folder)
        assumptions.add(Assumption("variable", "PWD", f"{Path(start.folder).name}, which holds the file that it opens"))
    for file, example in missing_files().items() if start.with_examples else ():
        if may_make_up():
            shutil.copyfile(example, file)
            assumptions.words[file.name.lower()] = assumptions.add(
                Assumption("variable", file.name, f"from {example.name}")
            )
            assumptions.example_files.append(example.read_text("utf-8", "replace"))


def may_supply(name: str) -> bool:
    return names_credential(name) or spy.probing.get() or may_make_up()


def supplied(name: str) -> str:
    """The value from the project's examples, or else one that suits the name."""
    if names_credential(name) and name.upper() not in example_values():
        return credentials.placeholder(name)
    value, file = example_values().get(name.upper(), (text_for(name), ""))
    assume(name, f"from {file}" if file else "made up", value)
    return value


def assume(name: str, detail: str, value: str, *aliases: str) -> None:
    if names_credential(name):
        readings.placeholders.add(name)
    else:
        readings.defaults.add(value)
        assumption = assumptions.add(Assumption("variable", name, detail, text=value))
        assumptions.words |= {word.lower(): assumption for word in (name, *aliases)}
    note_readers()


def note_readers() -> None:
    assumptions.files |= {site.path: None for site in frames.here().sites}


def value_for(lookup: VariableRead) -> str | None:
    name, start = lookup.name, current.job.start
    has_own_answer = lookup.default not in (None, "") or "setdefault" in lookup.ways or "pop" in lookup.ways
    if lookup.value is not None or has_own_answer or not lookup.is_for_project:
        return None
    is_listed = name.upper() in example_values() and name not in assumptions.optional_keys
    is_due = (is_listed and start.with_examples) or name in start.variables
    is_demanded = not lookup.ways and lookup.by_user and not has_fallback(lookup.reader, KeyError)
    if (is_due or is_demanded) and may_supply(name):
        return supplied(name)
    assumptions.held_back.update([name] if is_listed else [])
    assumptions.unset[name.lower()] = name
    note_readers()
    return None
