"""Finding the files in a folder that build an agent, without running any."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import pathspec

from stacklint.snapshot import Source
from stacklint.syntax.builders import (
    FunctionNode,
    builder_calls,
    building_definitions,
    called_name,
    factory_handed_on,
    other_names_of,
)
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.graph_sites import MENTION, factory_methods, graph_calls, graph_factories
from stacklint.targets.langgraph_config import FILE_NAME

_SKIPPED_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages", "test", "tests"})
_TEST_FILE = re.compile(r"test_.*|.*_test\.py|conftest\.py")
_CONSTRUCTOR = re.compile(rb"\bcreate_(deep_)?agent\b")

_GRAPH = re.compile(MENTION.pattern.encode())

_GitIgnores = list[tuple[Path, pathspec.GitIgnoreSpec]]


def project_files(folder: Path, entering: Callable[[Path], None] = lambda _: None) -> Iterator[Path]:
    """Scripts, notebooks and `langgraph.json` files, except tests, environments and what git ignores."""
    repository = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    inherited = [
        entry for above in reversed(folder.parents) if above.is_relative_to(repository) for entry in _ignores(above)
    ]
    # A folder that was named is inspected even if git ignores all of it.
    yield from _walk(folder, [] if _is_ignored(folder, "/", inherited) else inherited, entering)


def _walk(folder: Path, inherited: _GitIgnores, entering: Callable[[Path], None]) -> Iterator[Path]:
    entering(folder)
    ignores = [*inherited, *_ignores(folder)]
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in _SKIPPED_FOLDERS and not _is_installed(path) and not _is_ignored(path, "/", ignores):
                yield from _walk(path, ignores, entering)
        elif _may_hold_agents(path) and entry.is_file() and not _is_ignored(path, "", ignores):
            yield path


def _is_installed(folder: Path) -> bool:
    """An environment, or the copy of the project that `pip install .` leaves in `build/lib`."""
    marks = [folder / "pyvenv.cfg", folder / "conda-meta"]
    if folder.parent.name == "build" and folder.name.partition(".")[0] == "lib":
        marks += [folder.parents[1] / name for name in ("pyproject.toml", "setup.py")]
    return any(map(os.path.exists, marks))


def _may_hold_agents(path: Path) -> bool:
    return (path.suffix in (".py", ".ipynb") or path.name == FILE_NAME) and not _TEST_FILE.fullmatch(path.name)


def _ignores(folder: Path) -> _GitIgnores:
    """As in git, a line that is no pattern matches nothing, and nor does a file that cannot be read."""
    file = folder / ".gitignore"
    try:
        lines = file.read_text("utf-8-sig", "replace").split("\n") if file.is_file() else []
    except OSError:
        return []
    with warnings.catch_warnings(action="ignore"):  # `re` warns of sets such as `[[a]`.
        return [(folder, pathspec.GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))] if lines else []


def _is_pattern(line: str) -> bool:
    try:
        pathspec.GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(path: Path, suffix: str, ignores: _GitIgnores) -> bool:
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + suffix).include for base, spec in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def agent_files(files: list[Path], *, for_policy: bool = False) -> dict[Path, tuple[str, ...]]:
    """First the files that call another file's factory, each with its names for those; then those with a constructor,
    and last those that only compile a graph.

    A file that cannot be parsed here may do either, so it must not pass unseen. A policy holds for every build, so
    for one a file also counts that gets at a factory through an object, a table or a subclass, or hands it on.
    """
    builders: dict[Path, tuple[str, ...]] = {}
    factories: set[tuple[str, str]] = set()
    with_graphs: list[Path] = []
    methods: set[str] = set()
    for file in files:
        content = _content(file)
        has_constructor = _CONSTRUCTOR.search(content)
        source = _parsed(file) if has_constructor or _GRAPH.search(content) else None
        if has_constructor and (source is None or source.gaps or builder_calls(source)):
            builders[file] = ()
        elif source and graph_calls(source):
            with_graphs.append(file)
        if source:
            factories |= _offered_by(file, {each.name for found in building_definitions(source) for each in found})
            factories |= _offered_by(file, {each.name for each in graph_factories(source)})
        if source and for_policy:
            factories |= _offered_by(file, _holders_in(source))
            methods |= factory_methods(source)
    if not factories:
        return builders | dict.fromkeys(with_graphs, ())
    others: dict[Path, Source | None] = {}
    new = set(factories)
    while new:  # A file that imports a factory offers it too.
        names = "|".join(sorted({name for _, name in new}))
        mention = re.compile(rf"import(\s*\([^)]*|[^\n]*)\b({names})\b|\b({names})\(|import \*".encode())
        others |= {file: _parsed(file) for file in files if file not in others and mention.search(_content(file))}
        passed_on = (
            _offered_by(file, _with_wrappers(source, _imported(source, new)))
            for file, source in others.items()
            if source
        )
        new = set().union(*passed_on) - factories
        factories |= new
    callers = {}
    for file, source in sorted((each for each in others.items() if each[0] not in builders), key=lambda each: each[0]):
        called = _factories_called(source, factories) if source else ()
        if source and for_policy:
            called = tuple(sorted({*called, *_factories_used(source, _imported(source, factories), methods)}))
        if called or ((source is None or source.gaps) and _imports_factory(_content(file), factories)):
            callers[file] = called
    return callers | builders | {file: callers.get(file, ()) for file in with_graphs}


def _holders_in(source: Source) -> set[str]:
    """The module's tables of factories, and its objects of a class that builds."""
    definitions = [*(each for found in building_definitions(source) for each in found), *graph_factories(source)]
    classes = {each.name for each in definitions if isinstance(each, ast.ClassDef)}
    assignments = (node for node in getattr(source.tree, "body", ()) if isinstance(node, ast.Assign))
    made = (node for node in assignments if isinstance(node.value, ast.Call) and called_name(node.value) in classes)
    objects = {ast.unparse(target) for node in made for target in node.targets}
    return objects | other_names_of({each.name for each in definitions}, source)


def _factories_used(source: Source, imported: set[str], methods: set[str]) -> set[str]:
    calls = [node for node in source.nodes if isinstance(node, ast.Call)] if imported else []
    classes = (node for node in source.nodes if isinstance(node, ast.ClassDef))
    heirs = {node.name for node in classes if imported.intersection(map(ast.unparse, node.bases))}
    handed_on = imported.intersection(map(factory_handed_on, calls))
    return handed_on | (heirs | methods).intersection(map(called_name, calls))


def _with_wrappers(source: Source, factories: set[str]) -> set[str]:
    """A function that hands a parameter on to a factory, and whose default would hide what its callers pass."""
    wrappers = set()
    for node in (each for each in getattr(source.tree, "body", ()) if factories and isinstance(each, FunctionNode)):
        names = [each.arg for each in node.args.args]
        optional = {*names[len(names) - len(node.args.defaults) :], *(each.arg for each in node.args.kwonlyargs)}
        calls = (each for each in ast.walk(node) if isinstance(each, ast.Call) and called_name(each) in factories)
        if any(isinstance(each, ast.Name) and each.id in optional for call in calls for each in ast.walk(call)):
            wrappers.add(node.name)
    return factories | wrappers


def _offered_by(file: Path, names: set[str]) -> set[tuple[str, str]]:
    return {(module, name) for name in names for module in (file.stem, file.parent.name)}


def _imported(source: Source, factories: set[tuple[str, str]]) -> set[str]:
    return {
        alias.asname or name
        for node in source.nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        for module, name in factories
        if alias.name in (name, "*") and (node.module or "").rpartition(".")[2] == module
    }


def _factories_called(source: Source, factories: set[tuple[str, str]]) -> tuple[str, ...]:
    imported = _imported(source, factories)
    imported |= other_names_of(imported, source) if imported else set()
    calls = [node for node in source.nodes if isinstance(node, ast.Call)]
    dotted = {tuple(ast.unparse(call.func).split(".")[-2:]) for call in calls if isinstance(call.func, ast.Attribute)}
    modules = {node.asname: node.name.rpartition(".")[2] for node in source.nodes if isinstance(node, ast.alias)}
    dotted = {(modules.get(each[0], each[0]), each[-1]) for each in dotted}
    return tuple(sorted(imported.intersection(map(called_name, calls)) | {name for *_, name in dotted & factories}))


def _imports_factory(content: bytes, factories: set[tuple[str, str]]) -> bool:
    modules = {module.encode() for module, name in factories if name.encode() in content}
    return any(re.search(rb"\b(from|import)\b[^\n]*\b%s\b" % re.escape(module), content) for module in modules)


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b"create_agent"  # It becomes a target, which then says why it cannot be read.


def _parsed(file: Path) -> Source | None:
    try:
        source = read_source(str(file))
    except UnreadableSource:
        return None
    return source if source.tree else None
