"""Masks what differs between runs and machines: the clock, local paths, random ids and secrets.

A value that the project itself spells out is the author's. It stays, so that an edit to it shows.
"""

import ast
import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from stacklint.compare.clock import CUE, TIME, Clock
from stacklint.compare.lockfile import FILE_NAME
from stacklint.secrets import PLACEHOLDER, is_env_file, mask_known_shapes
from stacklint.snapshot import Snapshot

MAX_INPUT_BYTES = 2**20
_CUE_REACH = 60
_CONTEXT = 8

_PLACEHOLDER = rf"(?:sk-(?:ant-)?)?{PLACEHOLDER}-(\w+)"
_UUID = r"(?<![0-9a-f])[0-9a-f]{8}(-?)[0-9a-f]{4}\1[147][0-9a-f]{3}\1[89ab][0-9a-f]{3}\1[0-9a-f]{12}(?![0-9a-f])"
_HEX = r"(?<![0-9A-Za-z])[0-9a-f]{8,}(?![0-9A-Za-z])"
_ID_CUE = re.compile(r"(?<![a-z])(id|session|run|trace|request|thread|nonce)\b[\W_]{0,4}$|(session|run)_$", re.I)
_UNIX_TIME = r"(?<![\w.])\d{10}(?:\d{3}|\d{9}|\.\d+)?(?!\w)"
_SITE_PACKAGES = r"(?:[A-Za-z]:)?(?:[/\\][\w.@+~-]+)*[/\\]site-packages"
_REST_OF_PATH = r"(?![\w-]|\.\w)(?P<rest>(?:[/\\][\w.@+~-]*[\w@+~-])*)"
_TEMPORARY_NAME = r"(?:(?<=/tmp)|(?<=[-_]))[a-z0-9_]{8}(?=$|[/.])"


class Copy(Protocol):
    """The project was built in a copy of its folder."""

    def as_original(self, text: str) -> str: ...


class LockMasks:
    def __init__(self, snapshot: Snapshot, project: Path, now: datetime, copy: Copy | None = None) -> None:
        self._snapshot = snapshot
        self._clock = Clock(now)
        self._date, self._part_of_date = self._clock.date, self._clock.part_of_date
        self._copy = copy
        self._project = Path(self._as_original(str(project)))
        self._masked: dict[str, str] = {}

    def text(self, text: str) -> str:
        if text not in self._masked:  # Subagents repeat most of their parent's texts.
            plain = self._as_original(text.replace("\r\n", "\n"))
            self._masked[text] = self._ids(self._readings(self._paths(self._secrets(plain))))
        return self._masked[text]

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def structure(self, value: Any) -> Any:
        """Here a key too may be a path or an id."""
        if isinstance(value, dict):
            return {self.text(key): self.structure(item) for key, item in value.items()}
        return [self.structure(item) for item in value] if isinstance(value, list) else self.json(value)

    def _as_original(self, text: str) -> str:
        return self._copy.as_original(text) if self._copy else text

    def _secrets(self, text: str) -> str:
        """The worker has written `$NAME` for a credential that is set."""
        return mask_known_shapes(re.sub(_PLACEHOLDER, r"$\1", text))

    def _paths(self, text: str) -> str:
        for folder, mask in self._folders:
            for match in reversed(list(folder.finditer(text))):
                if match[0] not in self._written:
                    rest = match["rest"].replace("\\", "/")
                    if mask == "<tmp>":
                        rest = self._replace(_TEMPORARY_NAME, "<id>", rest)
                    text = f"{text[: match.start()]}{mask}{rest}{text[match.end() :]}"
        return text

    def _readings(self, text: str) -> str:
        text = self._replace(self._date, "<date>", text)
        text = re.sub(self._part_of_date, self._mask_part_of_date, text)
        text = self._replace(TIME, "<time>", text, lambda match: _follows(CUE, match))
        return self._replace(_UNIX_TIME, "<time>", text, lambda match: self._clock.is_recent(match[0]))

    def _mask_part_of_date(self, match: re.Match[str]) -> str:
        # Any project may hold "Friday" somewhere. It is the author's here only if the words before it are written too.
        is_written = _lead(match, _CONTEXT) + match[0] in self._written
        return "<date>" if _follows(CUE, match) and not is_written else match[0]

    def _ids(self, text: str) -> str:
        text = self._replace(_UUID, "<id>", text)
        text = self._replace(r"(?<= at )0x[0-9a-fA-F]{6,}", "<id>", text)
        return self._replace(_HEX, "<id>", text, lambda match: _follows(_ID_CUE, match))

    def _replace(self, pattern: str, mask: str, text: str, when: Callable[[re.Match[str]], bool] = bool) -> str:
        return re.sub(pattern, lambda match: mask if when(match) and match[0] not in self._written else match[0], text)

    @cached_property
    def _folders(self) -> list[tuple[re.Pattern[str], str]]:
        """A folder comes before any that holds it."""
        patterns = [(_SITE_PACKAGES, "<site-packages>")]
        for folder, mask in sorted(_local_folders(self._project).items(), key=lambda entry: -len(entry[0])):
            # In a container the project may be `/workspace`, which is also a common name in an agent's own file tree.
            is_virtual = mask != "<tmp>" and len(Path(folder).parts) == 2 and f"{folder}/" in self._written
            if not is_virtual:
                patterns.append((re.escape(folder), mask))
        return [(re.compile(rf"(?<![\w.>~-]){pattern}{_REST_OF_PATH}"), mask) for pattern, mask in patterns]

    @cached_property
    def _written(self) -> str:
        return "\n".join(_written_texts(self._snapshot))


def _follows(cue: re.Pattern[str], match: re.Match[str]) -> bool:
    return bool(cue.search(_lead(match, _CUE_REACH)))


def _lead(match: re.Match[str], length: int) -> str:
    """What precedes a match in its line."""
    return match.string[max(match.start() - length, 0) : match.start()].rpartition("\n")[2]


def _local_folders(project: Path) -> dict[str, str]:
    """The mask for each spelling of a folder. `/tmp` counts on every machine, so that all of them agree on it."""
    repository = next((folder for folder in (project, *project.parents) if (folder / ".git").exists()), project)
    named = {
        "/tmp": "<tmp>",
        tempfile.gettempdir(): "<tmp>",
        str(Path.home()): "<home>",
        str(repository): "<repository>",
        str(project): "<project>",
    }
    return {
        spelling: mask
        for folder, mask in named.items()
        for spelling in (folder, os.path.realpath(folder), Path(folder).as_posix())
        if Path(spelling).name
    }


def _written_texts(snapshot: Snapshot) -> Iterator[str]:
    """The constants in the project's code, and the other files that the run read, such as prompts and skills."""
    for source in snapshot.sources.values():
        constants = [str(node.value) for node in source.nodes if isinstance(node, ast.Constant)]
        header = source.tree and ast.get_docstring(source.tree, clean=False)  # It often says when the file was made.
        yield from (text for text in constants if text != header) if source.tree else [source.text]
    for file in map(Path, snapshot.inputs):
        # A `.env` belongs to one machine.
        if str(file) in snapshot.sources or file.name == FILE_NAME or is_env_file(file.name):
            continue
        with contextlib.suppress(OSError, UnicodeDecodeError):
            if file.is_file() and file.stat().st_size <= MAX_INPUT_BYTES:
                yield file.read_text(encoding="utf-8")
