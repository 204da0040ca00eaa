"""The project's files that may run a target's agents, though the target never imports them. They are only read."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from stacklint.inputs.stamps import stamp
from stacklint.job import Job
from stacklint.settings import Project, file_patterns
from stacklint.snapshot import Snapshot
from stacklint.snapshot.source import Callers
from stacklint.syntax.files import MAX_SOURCE_BYTES, UnreadableSource, read_source
from stacklint.targets.walk import project_files

MAX_ENTRIES = 5000
"""The most folders and files of a project that are searched."""
MAX_IMPORTS = 3
"""How many imports may lie between a caller and the file that builds the agent."""

_OF_INTEREST = re.compile(r"resume\s*=|thread_id|with_config|recursion_limit")
# A pattern, since parsing every file of a project would take seconds.
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)", re.MULTILINE)
_IMPORTED_NAME = re.compile(r"(?:^|[(,\n])\s*([\w.]+)")


class _TooLarge(Exception):
    pass


class CallerSearch:
    """Reads each project once, however many targets it has."""

    def __init__(self) -> None:
        self._projects: dict[tuple[str, Path], _Files] = {}

    def with_callers(self, snapshot: Snapshot, job: Job, project: Project) -> Snapshot:
        places = [*(root.place for root in snapshot.roots), *(graph.place for graph in snapshot.graphs)]
        homes = {site.path for place in places for site in place.sites if site.path.endswith(".py")}
        if not homes:
            return snapshot
        files = self._projects.setdefault((job.root, project.folder), _Files(Path(job.root), project))
        modules, near = _importers(files, homes, job.paths)
        unloaded = [path for path in near if not (path in snapshot.sources and snapshot.sources[path].module)]
        if not any(_OF_INTEREST.search(files.texts[path]) for path in unloaded):
            return snapshot
        sources = {}
        for path in unloaded:
            with contextlib.suppress(UnreadableSource):
                sources[path] = read_source(path, files.module_of(path))
        inputs = {path: stamp(path) for path in sources} | snapshot.inputs if snapshot.inputs else {}
        return replace(snapshot, callers=Callers(sources, modules), inputs=inputs)


def _importers(files: "_Files", homes: set[str], folders: list[str]) -> tuple[dict[str, str], list[str]]:
    """The file behind each name that they import, and they themselves, with the helpers that may hold a payload."""
    found: dict[str, dict[str, str]] = {}
    level = homes
    for _ in range(MAX_IMPORTS):
        stems = {Path(path).parent.name if path.endswith("__init__.py") else Path(path).stem for path in level}
        naming = (path for path, words in files.imported_words.items() if path not in found and words & stems)
        imports = {path: dict(files.imports(path, folders)) for path in naming}
        fresh = {path: named for path, named in imports.items() if not level.isdisjoint(named.values())}
        found, level = found | fresh, set(fresh)
    pairs = {pair for named in found.values() for pair in named.items()}
    modules = dict(sorted(pairs))
    # Two scripts may each import an `agent` of their own.
    modules |= {name: "" for name, path in pairs if modules[name] != path}
    helpers = (path for _, path in sorted(pairs) if _OF_INTEREST.search(files.texts[path]))
    return modules, list(dict.fromkeys([*found, *helpers]))


class _Files:
    """The Python files of a project, without tests and without what `exclude` names."""

    def __init__(self, root: Path, project: Project) -> None:
        self._root, self._project = root, project

    @cached_property
    def texts(self) -> dict[str, str]:
        excluded, folder = file_patterns("exclude", self._project.settings.exclude), self._project.folder.resolve()
        met: list[Path] = []
        texts = {}

        def count(entry: Path) -> None:
            met.append(entry)
            if len(met) > MAX_ENTRIES:
                raise _TooLarge

        with contextlib.suppress(_TooLarge):
            for file in project_files(self._root, count):
                count(file)
                is_excluded = (
                    len(excluded) and file.is_relative_to(folder) and excluded.match_file(file.relative_to(folder))
                )
                with contextlib.suppress(OSError):
                    if file.suffix == ".py" and not is_excluded and file.stat().st_size <= MAX_SOURCE_BYTES:
                        texts[str(file)] = file.read_text("utf-8", "replace")
        return texts

    @cached_property
    def _statements(self) -> dict[str, list[tuple[str, str]]]:
        return {path: _IMPORT.findall(text) for path, text in self.texts.items()}

    @cached_property
    def imported_words(self) -> dict[str, set[str]]:
        lines = {path: " ".join(map(" ".join, statements)) for path, statements in self._statements.items()}
        return {path: set(re.findall(r"\w+", text)) for path, text in lines.items()}

    def module_of(self, path: str) -> str:
        return ".".join(Path(path).relative_to(self._root).with_suffix("").parts).removesuffix(".__init__")

    def imports(self, path: str, folders: list[str]) -> Iterator[tuple[str, str]]:
        """Each of the project's modules that a file imports: its absolute dotted name, and its file."""
        package = Path(path).relative_to(self._root).parts[:-1]
        above = (self._root.joinpath(*package[:length]) for length in range(len(package), -1, -1))
        bases = [*(str(each) for each in above if str(each / "__init__.py") not in self.texts), *folders]
        for module, names in self._statements[path]:
            dots = len(module) - len(module.lstrip("."))
            start = [*(package[: len(package) - dots + 1] if dots else ()), *filter(None, module.split("."))]
            for parts in (start, *([*start, *name.split(".")] for name in _IMPORTED_NAME.findall(names))):
                stems = (os.sep.join([base, *parts]) for base in ([str(self._root)] if dots else bases))  # noqa: PTH118
                candidates = (file for stem in stems for file in (f"{stem}{os.sep}__init__.py", f"{stem}.py"))
                if parts and (file := next(filter(self.texts.__contains__, candidates), None)):
                    yield ".".join(parts), file
