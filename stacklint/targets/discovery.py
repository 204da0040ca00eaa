"""From what the user typed to the targets that it stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.job import ProjectNames
from stacklint.paths import shown
from stacklint.settings import SETTINGS_FILE, Project, file_patterns
from stacklint.targets.agent_files import Factories, agent_files
from stacklint.targets.langgraph_config import FILE_NAME, ServerConfig, module_file, read_server_config
from stacklint.targets.scripts import scripts_reaching
from stacklint.targets.walk import project_files

_NAMED = re.compile(r"(.+):([^\W\d][\w.]*)")
_DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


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
    factories: Factories = Factories()
    project_names: ProjectNames = field(default_factory=ProjectNames, compare=False)
    script: str = ""
    """The function that `[project.scripts]` names in it. The file is a target for that alone."""
    listed_in: Path | None = None
    """The folder of the nested project whose `targets` name it."""
    is_rest: bool = False
    """Some of the file's agents have a table of their own, and so are targets of their own."""
    notes: tuple[str, ...] = ()
    """What there is to say about the settings."""

    @property
    def is_incidental(self) -> bool:
        """Nobody named the target, on the command line or in a `langgraph.json`."""
        return self.discovered and self.server is None


class _Search:
    """What the settings, the run's own and those of nested projects, say of the search of a folder."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._excludes = {project.folder.resolve(): file_patterns("exclude", project.settings.exclude)}
        self.has_policy = any(each.has_policy for each in (project.settings, *project.settings.target.values()))
        self.expanding: set[Path] = set()
        """The nested projects whose `targets` are being expanded, since those may name the project's own folder."""

    def is_excluded(self, file: Path | str, but: Path | None = None) -> bool:
        return isinstance(file, Path) and any(
            folder != but and file.is_relative_to(folder) and patterns.match_file(file.relative_to(folder))
            for folder, patterns in self._excludes.items()
        )

    def enter(self, folder: Path) -> Project | None:
        """The folder's own settings, unless they are the run's or are excluded."""
        if folder == self._project.folder or not (folder / SETTINGS_FILE).is_file():
            return None
        found = None if self.is_excluded(folder / SETTINGS_FILE) else self._project.at(folder)
        if found:
            self._excludes[folder] = file_patterns("exclude", found.settings.exclude)
            self.has_policy |= found.settings.has_policy
        return found

    def enter_above(self, folder: Path) -> None:
        for above in reversed(folder.parents):
            if not self._project.folder.is_relative_to(above):
                self.enter(above)


def discover(arguments: Sequence[str], base: Path, project: Project | None = None) -> list[Target]:
    """Relative paths start at `base`. A bad argument becomes a target with an error, so the others still run."""
    return _discover(arguments, base, _Search(project or Project(base)))


def files_that_build(project: Project) -> list[Path]:
    """The files with a construction site that a search of the project would take, were it not for its `targets`."""
    try:
        found = list(_in_folder(project.folder, _Search(project)))
    except StacklintError:
        return []
    return [Path(each.location) for each in found if each.is_incidental and not (each.factories.called or each.script)]


def _discover(arguments: Sequence[str], base: Path, search: _Search) -> list[Target]:
    found: dict[tuple[Path | str, str | None], Target] = {}
    for argument in arguments:
        try:
            targets = list(_expand(argument, base, search))
        except (StacklintError, OSError) as error:
            targets = [Target(argument, argument, error=str(error))]
        for target in targets:
            found.setdefault((target.location, target.name), target)
    return list(found.values())


def _expand(argument: str, base: Path, search: _Search) -> Iterator[Target]:
    named = None if (base / argument).exists() else _NAMED.fullmatch(argument)
    location, name = named.groups() if named else (argument, None)
    path = (base / location).resolve()
    if path.is_dir() and not name:
        yield from _in_folder(path, search)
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


def _in_folder(folder: Path, search: _Search) -> Iterator[Target]:
    search.enter_above(folder)
    folders: list[Path] = []
    files = list(project_files(folder, folders.append))
    nested = _nested(folders, search)
    files = [file for file in files if not search.is_excluded(file)]
    targets: list[Target] = []
    for file in files:
        if file.name == FILE_NAME and nested.keys().isdisjoint(file.parents):
            try:
                targets += _served(read_server_config(file))
            except StacklintError as error:
                targets.append(Target(shown(file), file, error=str(error)))
    targets += [target for own in nested.values() for target in own]
    targets = [each for each in targets if not search.is_excluded(each.location) or each.listed_in]
    taken = {target.location for target in targets}
    code, project_names = agent_files([file for file in files if file.name != FILE_NAME], for_policy=search.has_policy)
    if not taken:  # A graph that is served, or that settings name, gets its real arguments there.
        scripts = scripts_reaching(code, folder).items()
        targets += [Target(shown(file), file, discovered=True, script=name) for file, name in scripts if file in files]
    targets += [
        Target(shown(file), file, discovered=True, factories=names)
        for file, names in code.items()
        if file not in taken and nested.keys().isdisjoint(file.parents)
    ]
    if not targets:
        raise StacklintError(
            "no file in it calls `create_agent` or `create_deep_agent` or compiles a graph, and no langgraph.json"
            " lists a graph"
        )
    yield from (replace(each, project_names=project_names) for each in targets)


def _nested(folders: Sequence[Path], search: _Search) -> dict[Path, list[Target]]:
    """The projects that are not searched, since they list their targets or their settings are broken."""
    nested: dict[Path, list[Target]] = {}
    for folder in folders:
        if not nested.keys().isdisjoint(folder.parents):
            continue
        try:
            project = search.enter(folder)
        except StacklintError as error:
            file = folder / SETTINGS_FILE
            nested[folder] = [Target(shown(file), file, error=str(error).removeprefix(f"{shown(file)}: "))]
            continue
        if project and project.settings.targets and folder not in search.expanding:
            search.expanding.add(folder)
            own = _discover(project.settings.targets, folder, search)
            search.expanding.remove(folder)
            nested[folder] = [
                _listed(target, folder) for target in own if not search.is_excluded(target.location, but=folder)
            ]
    return nested


def _listed(target: Target, folder: Path) -> Target:
    """A nested project's target, under a label that holds in the working folder."""
    location = folder / target.location if target.error else target.location
    return replace(target, label=_label(location, target.name), location=location, listed_in=target.listed_in or folder)


def _label(location: Path | str, name: str | None) -> str:
    text = shown(location) if isinstance(location, Path) else location
    return f"{text}:{name}" if name else text
