"""From what the user typed to the targets that it stands for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.paths import shown
from stacklint.targets.langgraph_config import FILE_NAME, ServerConfig, module_file, read_server_config
from stacklint.targets.walk import agent_files, project_files

_NAMED = re.compile(r"(.+):([^\W\d][\w.]*)")
_DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")

Exclusion = Callable[[Path], bool]


@dataclass(frozen=True)
class Target:
    label: str
    location: Path | str
    """A file, or the dotted name of an installed module."""
    name: str | None = None
    server: ServerConfig | None = None
    """The `langgraph.json` that it was found through."""
    discovered: bool = False
    error: str | None = None
    factories: tuple[str, ...] = ()
    """The names by which it calls the factories of other files."""

    @property
    def is_incidental(self) -> bool:
        """Nobody named it, on the command line or in a `langgraph.json`."""
        return self.discovered and self.server is None


def discover(arguments: Sequence[str], base: Path, is_excluded: Exclusion = lambda _: False) -> list[Target]:
    """Relative paths start at `base`. A bad argument becomes a target with an error, so the others still run."""
    found: dict[tuple[Path | str, str | None], Target] = {}
    for argument in arguments:
        try:
            targets = list(_expand(argument, base, is_excluded))
        except (StacklintError, OSError) as error:
            targets = [Target(argument, argument, error=str(error))]
        for target in targets:
            found.setdefault((target.location, target.name), target)
    return list(found.values())


def _expand(argument: str, base: Path, is_excluded: Exclusion) -> Iterator[Target]:
    named = None if (base / argument).exists() else _NAMED.fullmatch(argument)
    location, name = named.groups() if named else (argument, None)
    path = (base / location).resolve()
    if path.is_dir() and not name:
        yield from _in_folder(path, is_excluded)
    elif path.is_file() and path.suffix == ".json" and not name:
        if not (graphs := list(_served(read_server_config(path)))):
            raise StacklintError("it lists no Python graph")
        yield from graphs
    elif path.is_file():
        if path.suffix not in (".py", ".ipynb", ""):
            raise StacklintError("it is not a Python file, a notebook or a langgraph.json")
        yield Target(argument if base == Path.cwd() else _label(path, name), path, name)
    elif name and _DOTTED.fullmatch(location) and not location.endswith((".py", ".ipynb")):
        yield Target(argument, module_file(location, (base, base / "src")) or location, name)
    else:
        raise StacklintError("there is no such file or folder")


def _served(server: ServerConfig) -> Iterator[Target]:
    for graph in server.graphs:
        error = "there is no such file" if isinstance(graph.location, Path) and not graph.location.is_file() else None
        yield Target(_label(graph.location, graph.name), graph.location, graph.name, server, True, error)


def _in_folder(folder: Path, is_excluded: Exclusion) -> Iterator[Target]:
    files = [file for file in project_files(folder) if not is_excluded(file)]
    targets: list[Target] = []
    for file in files:
        if file.name == FILE_NAME:
            try:
                targets += _served(read_server_config(file))
            except StacklintError as error:
                targets.append(Target(shown(file), file, error=str(error)))
    targets = [each for each in targets if not (isinstance(each.location, Path) and is_excluded(each.location))]
    served = {target.location for target in targets}
    code = agent_files([file for file in files if file.name != FILE_NAME])
    targets += [
        Target(shown(file), file, discovered=True, factories=names)
        for file, names in code.items()
        if file not in served
    ]
    if not targets:
        raise StacklintError(
            "no file in it calls `create_agent` or `create_deep_agent`, and no langgraph.json lists a graph"
        )
    yield from targets


def _label(location: Path | str, name: str | None) -> str:
    text = shown(location) if isinstance(location, Path) else location
    return f"{text}:{name}" if name else text
