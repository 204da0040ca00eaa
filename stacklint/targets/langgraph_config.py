"""`langgraph.json`: the graphs that the LangGraph server runs."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from stacklint.errors import StacklintError
from stacklint.paths import shown

FILE_NAME = "langgraph.json"

_IMAGE_FILES = ("*Dockerfile*", "*compose*.y*ml", "docker/*Dockerfile*")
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


@dataclass(frozen=True)
class ServerConfig:
    folder: Path
    graphs: tuple[Graph, ...]
    paths: tuple[Path, ...]
    env: dict[str, str]
    env_file: Path | None


def read_server_config(file: Path) -> ServerConfig:
    try:
        content = msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=_ConfigFile)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise StacklintError(f"cannot read {shown(file)}: {error}") from error
    except RecursionError as error:
        raise StacklintError(f"cannot read {shown(file)}: it is nested too deeply") from error
    folder = file.parent
    local = [(folder / entry).resolve() for entry in content.dependencies if (folder / entry).is_dir()]
    paths = tuple(dict.fromkeys(path for base in (folder, *local) for path in (base, base / "src") if path.is_dir()))
    graphs = []
    for entry in content.graphs.values():
        location, colon, name = (entry if isinstance(entry, str) else entry.path).rpartition(":")
        if not colon:
            raise StacklintError(f"{shown(file)}: the graph `{name}` is not of the form `FILE:NAME`")
        if location.endswith(".py"):
            graphs.append(Graph((folder / location).resolve(), name))
        elif "/" not in location:  # Any other file is JavaScript.
            graphs.append(Graph(module_file(location, paths) or location, name))
    env_file = folder / content.env if isinstance(content.env, str) else None
    return ServerConfig(folder, tuple(graphs), paths, content.env if isinstance(content.env, dict) else {}, env_file)


def _listed_in_image(text: str) -> list[str]:
    return [entry for listing in _IMAGE_GRAPHS.findall(text) for entry in _IMAGE_ENTRY.findall(listing)]


def served_by_image(folder: Path) -> ServerConfig | None:
    """The graphs in the `LANGSERVE_GRAPHS` of a Dockerfile or a Compose file, which has their paths in the image."""
    files = (file for pattern in _IMAGE_FILES for file in folder.glob(pattern) if file.is_file())
    graphs = []
    for entry in (entry for file in files for entry in _listed_in_image(file.read_text("utf-8", "replace"))):
        location, _, name = entry.rpartition(":")
        parts = PurePosixPath(location).parts
        endings = (folder.joinpath(*parts[start:]) for start in range(len(parts)) if parts[start] != "/")
        found = next(filter(Path.is_file, endings), None) or module_file(location, (folder, folder / "src"))
        graphs += [Graph(found.resolve(), name)] if found else []
    return ServerConfig(folder, tuple(graphs), (), {}, None) if graphs else None


def module_file(module: str, folders: tuple[Path, ...]) -> Path | None:
    relative = module.replace(".", "/")
    candidates = (folder / name for folder in folders for name in (f"{relative}/__init__.py", f"{relative}.py"))
    return next((file.resolve() for file in candidates if file.is_file()), None)
