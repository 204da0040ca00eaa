"""`langgraph.json`: the graphs that the LangGraph server runs."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from stacklint.errors import StacklintError
from stacklint.job import Listing
from stacklint.paths import shown

FILE_NAME = "langgraph.json"

_IMAGE_FILES = ("*Dockerfile*", "*compose*.y*ml")
_IMAGE_FOLDERS = ("docker", ".docker", ".devcontainer", "deploy", "deployment", "deployments", "infra", "ops")
_SOURCE_FOLDER = re.compile(r"""(?:\b(?:build|context):|^\s*(?:COPY|ADD)(?: +--\S+)*) +["']?([\w./-]+)""", re.MULTILINE)
_IMAGE_GRAPHS = re.compile(r"^[^#\n]*LANGSERVE_GRAPHS\b[^{]*(\{(?:[^{}]|\{[^{}]*\})*\})", re.MULTILINE)
_IMAGE_ENTRY = re.compile(r"[\w./-]+:\w+")


class _GraphTable(msgspec.Struct):
    path: str


class _ConfigFile(msgspec.Struct):
    graphs: dict[str, str | _GraphTable]
    dependencies: list[str] = []
    env: str | dict[str, str] | None = None


@dataclass(frozen=True)
class Graph:
    location: Path | str
    """A file, or the dotted name of a module that is not in the project."""
    name: str
    listing: Listing | None = None
    """None if only an image lists it."""


@dataclass(frozen=True)
class ServerConfig:
    folder: Path
    graphs: tuple[Graph, ...]
    paths: tuple[Path, ...]
    env: dict[str, str]
    env_file: Path | None


def read_server_config(file: Path) -> ServerConfig:
    try:
        text = file.read_text(encoding="utf-8-sig")
        content = msgspec.json.decode(text, type=_ConfigFile)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise StacklintError(f"cannot read {shown(file)}: {error}") from error
    except RecursionError as error:
        raise StacklintError(f"cannot read {shown(file)}: it is nested too deeply") from error
    folder = file.parent
    local = [(folder / entry).resolve() for entry in content.dependencies if (folder / entry).is_dir()]
    paths = tuple(dict.fromkeys(path for base in (folder, *local) for path in (base, base / "src") if path.is_dir()))
    graphs = []
    for entry in content.graphs.values():
        written = entry if isinstance(entry, str) else entry.path
        location, colon, name = written.rpartition(":")
        if not colon:
            raise StacklintError(f"{shown(file)}: the graph `{name}` is not of the form `FILE:NAME`")
        line = text.count("\n", 0, max(text.find(json.dumps(written, ensure_ascii=False)), 0)) + 1
        listing = Listing(location, name, str(file), line)
        module = None if "/" in location else module_file(location, paths)
        # The server takes `agent.py` for a module, and fails. A rule says so, and the file is still inspected.
        if location.endswith(".py") and not module:
            graphs.append(Graph((folder / location).resolve(), name, listing))
        elif "/" not in location:  # Any other file is JavaScript.
            graphs.append(Graph(module or location, name, listing))
    env_file = folder / content.env if isinstance(content.env, str) else None
    return ServerConfig(folder, tuple(graphs), paths, content.env if isinstance(content.env, dict) else {}, env_file)


def served_by_images(root: Path, folders: Sequence[Path]) -> ServerConfig | None:
    """The graphs in the `LANGSERVE_GRAPHS` of each Dockerfile and Compose file in or next to one of the folders."""
    graphs = [graph for folder in folders for file in _image_files(folder) for graph in _graphs_in_image(file, folder)]
    return ServerConfig(root, tuple(dict.fromkeys(graphs)), (), {}, None) if graphs else None


def _image_files(folder: Path) -> Iterator[Path]:
    own = [folder / name for name in _IMAGE_FOLDERS if os.path.isdir(folder / name)]  # noqa: PTH112
    homes = [folder, *own, *(inner for each in own for inner in each.glob("*/"))]
    return (file for home in homes for pattern in _IMAGE_FILES for file in home.glob(pattern))


def _graphs_in_image(file: Path, folder: Path) -> Iterator[Graph]:
    """An entry has its path in the image. That ends as the file's does, seen from a folder that is copied there."""
    try:
        text = file.read_text("utf-8", "replace")
    except OSError:
        return
    for listing in _IMAGE_GRAPHS.finditer(text):
        # Of several services, the one that is built nearest to the listing is most likely its own.
        sources = sorted(_SOURCE_FOLDER.finditer(text), key=lambda each: abs(each.start() - listing.start()))
        bases = [*(base / each[1] for each in sources for base in (file.parent, folder)), file.parent, folder]
        for entry in _IMAGE_ENTRY.findall(listing[1]):
            location, _, name = entry.rpartition(":")
            parts = PurePosixPath(location.lstrip("/")).parts
            endings = (base.joinpath(*parts[start:]) for start in range(len(parts)) for base in bases)
            packages = tuple(path for base in bases for path in (base, base / "src"))
            if found := next(filter(os.path.isfile, endings), None) or _module_in(location, packages):
                yield Graph(found.resolve(), name)


def _module_in(location: str, folders: tuple[Path, ...]) -> Path | None:
    try:
        return None if "/" in location else module_file(location, folders)
    except OSError:
        return None


def module_file(module: str, folders: tuple[Path, ...]) -> Path | None:
    relative = module.replace(".", "/")
    candidates = (folder / name for folder in folders for name in (f"{relative}/__init__.py", f"{relative}.py"))
    return next((file.resolve() for file in candidates if file.is_file()), None)
