"""The values that have come from outside the project's code, and what tells them from its own text."""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from stacklint import secrets
from stacklint.secrets import Masks, Outside
from stacklint.snapshot.assumption import MARKER
from stacklint.worker.guard import exemption
from stacklint.worker.load.made_up.examples import example_values, is_example
from stacklint.worker.runtime import inputs
from stacklint.worker.runtime.environment import readings
from stacklint.worker.runtime.state import current

MAX_FILE_BYTES = 2**20
_PROSE = (".md", ".txt", ".rst", ".j2", ".jinja", ".jinja2", ".prompt", ".html")
_CODE = (".py", ".ipynb")
_LIBRARIES = ("deepagents", "langchain.agents")


def masks_for(text: str, shown: Collection[str] = (), also_written: str = "") -> Masks:
    """The masks that `text` may need. `shown` are the names of models, tools and agents, which stay."""
    project = _ProjectFiles(also_written)
    values = [each for each in _outside_values(project) if MARKER not in each.value]
    read = {each.value for each in values if each.is_read}

    def is_public(value: str) -> bool:
        is_example_value = value in read and any(value == example for example, _ in example_values().values())
        return value in shown or is_example_value or project.spells_out(value)

    return Masks(text, values, is_public, project.has_written)


def masked_message(text: str) -> str:
    return secrets.mask_known_shapes(masks_for(text).free_text(text, with_private=True))


def is_spelled_out(text: str) -> bool:
    """Whether the text stands as it is in the project's files or in a real variable."""
    project = _ProjectFiles("")
    return any(text in each.value for each in _outside_values(project)) or text in project.own_text


def is_literal(text: str) -> bool:
    return _ProjectFiles("").spells_out(text)


def _outside_values(project: "_ProjectFiles") -> Iterator[Outside]:
    yield from readings.held.copy()
    yield from (Outside(name, value) for name, value in readings.values.copy())
    yield from (Outside(name, value, is_read=False) for name, value in os.environ.copy().items())
    for path in (path for path in project.files if not path.endswith(_CODE) and not is_example(path)):
        text, is_store = _text_of(path), secrets.is_secret_store(path) and not path.endswith(".md")
        name = re.sub(r"\W", "_", Path(path).name.lstrip(".")).upper()
        is_one_word = len(text.split()) == 1 and "=" not in text.rstrip("=\r\n") and text[0] not in "{["
        if is_one_word and (is_store or secrets.random_runs(text)):
            yield Outside(name, text.strip(), is_secret=is_store or secrets.names_secret(Path(path).stem))
        elif is_store:  # A key in PEM, or a format without names.
            yield from (Outside(name, word, is_secret=True) for word in text.split() if secrets.random_runs(word))
        for key, value in secrets.assignments(text):
            is_named = (
                secrets.names_secret(key) or secrets.names_secrets(key) or secrets.unmistakable_keys(value) == [value]
            )
            is_named = is_named and not path.endswith(_PROSE) and not path.endswith(".lock")
            if secrets.is_env_file(path) or is_store or is_named or secrets.mask_known_shapes(value) != value:
                yield Outside(key.upper(), value)
    yield from (each for path in project.files if path.endswith(".py") for each in _keys_in_code(path))


@functools.cache
def _keys_in_code(path: str) -> list[Outside]:
    """Such a file is often kept out of version control, which the lock is not."""
    lines = [line for line in _text_of(path).splitlines() if "=" in line and secrets.unmistakable_keys(line)]
    found = secrets.assignments("\n".join(lines))
    return [
        Outside(name.upper(), value)
        for name, value in found
        if secrets.names_secret(name) and secrets.unmistakable_keys(value)
    ]


class _ProjectFiles:
    """The files that the job has read. Most runs never need the text of the code."""

    def __init__(self, also_written: str) -> None:
        usual = [str(Path(folder, ".env")) for folder in (current.job.root, *current.job.folders)]
        self.files = list(dict.fromkeys([*inputs.files_opened(), *usual]))
        self._also_written = also_written

    @functools.cached_property
    def own_text(self) -> str:
        modules = [vars(sys.modules["__main__"]).get("__file__") or "", current.job.path or ""]
        own = (path for path in (*self.files, *modules) if not secrets.is_env_file(path) and not is_example(path))
        kept = (path for path in own if path.endswith(_CODE) or not secrets.is_secret_store(path))
        return "\n".join(
            map(_text_of, dict.fromkeys([*kept, str(Path(current.job.settings_folder, "pyproject.toml"))]))
        )

    @functools.cached_property
    def _code(self) -> str:
        paths = [*(path for path in self.files if path.endswith(_CODE)), current.job.path or ""]
        return "\n".join(map(_text_of, [*paths, str(Path(current.job.settings_folder, "pyproject.toml"))]))

    def spells_out(self, value: str) -> bool:
        """As a whole string in the code or the settings."""
        return f'"{value}"' in self._code or f"'{value}'" in self._code

    def has_written(self, text: str) -> bool:
        prose = (_text_of(path) for path in self.files if path.endswith(_PROSE) and not secrets.is_secret_store(path))
        return (
            text in self._code
            or text in self._also_written
            or any(text in each for each in prose)
            or text in _library_text()
        )


@functools.cache
def _library_text() -> str:
    names = [name for name in list(sys.modules) if name.startswith(_LIBRARIES)]
    return "\n".join(_text_of(vars(sys.modules[name]).get("__file__") or "") for name in names)


@functools.cache
def _text_of(path: str) -> str:
    """Empty unless it is a file of text. A pipe would never end, and so is not opened."""
    with contextlib.suppress(OSError, ValueError), exemption.real_files():
        if Path(path).is_file() and Path(path).stat().st_size <= MAX_FILE_BYTES:
            text = Path(path).read_text("utf-8-sig", "replace")
            return "" if "\0" in text else text
    return ""
