"""Finding the files that build an agent, without running any."""

import ast
import re
from pathlib import Path

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls, building_definitions, called_name, other_names_of
from stacklint.syntax.factories import METHOD, factories_in, instances_in, uses_of
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.graph_sites import MENTION, graph_calls

_CONSTRUCTOR = re.compile(rb"\bcreate_(deep_)?agent\b")
_GRAPH = re.compile(MENTION.pattern.encode())

_Offered = set[tuple[str, str]]
"""Pairs of the last part of a module's name, and a name that can be imported from it."""


def agent_files(files: list[Path], *, for_policy: bool = False) -> dict[Path, tuple[str, ...]]:
    """First the files that call another file's factory, each with its names for those; then those with a constructor,
    and last those that only compile a graph.

    A file that cannot be parsed here may do either, so it must not pass unseen. A policy holds for every build, so
    for one each use counts that `syntax.factories` finds.
    """
    search = _Search(files, for_policy)
    builders, with_graphs = search.files_with_sites()
    search.follow_imports()
    callers = search.callers()
    others = {file: names for file, names in sorted(callers.items()) if file not in builders}
    known = callers if for_policy else others
    return others | {file: known.get(file, ()) for file in (*builders, *with_graphs)}


class _Search:
    def __init__(self, files: list[Path], for_policy: bool) -> None:
        self._contents = {file: _content(file) for file in files}
        self._is_for_policy = for_policy
        self._sources: dict[Path, Source | None] = {}
        self._factories: _Offered = set()
        self._holders: _Offered = set()
        """Objects whose methods may be factories."""
        self._methods: set[str] = set()

    def files_with_sites(self) -> tuple[list[Path], list[Path]]:
        builders, with_graphs = [], []
        for file, content in self._contents.items():
            has_constructor = b"create_" in content and _CONSTRUCTOR.search(content)
            may_compile = (b".compile(" in content or b"create_react_agent" in content) and _GRAPH.search(content)
            source = self._parsed(file) if has_constructor or may_compile else None
            if has_constructor and (source is None or source.gaps or builder_calls(source)):
                builders.append(file)
            elif source and graph_calls(source):
                with_graphs.append(file)
            if source:
                definitions = [each for found in building_definitions(source) for each in found]
                self._offer(file, source, {each.name for each in (*definitions, *_graph_factories(source))})
        return builders, with_graphs

    def follow_imports(self) -> None:
        """A file that imports a factory offers it too."""
        followed: _Offered = set()
        while new := (self._factories | self._holders) - followed:
            followed |= new
            names = {name for _, name in new}
            words, either = [b"import *", *(name.encode() for name in names)], "|".join(sorted(map(re.escape, names)))
            mention = re.compile(rf"import(\s*\([^)]*|[^\n]*)\b({either})\b|\b({either})\(|import \*".encode())
            for file, content in self._contents.items():
                is_mentioned = any(word in content for word in words) and mention.search(content)
                if is_mentioned and (source := self._parsed(file)):
                    self._holders |= _offered_by(file, _imported(source, self._holders))
                    self._offer(file, source, _with_wrappers(source, _imported(source, self._factories)))

    def callers(self) -> dict[Path, tuple[str, ...]]:
        callers = {}
        for file, source in self._sources.items():
            called = _factories_called(source, self._factories) if source else set()
            if source and self._is_for_policy:
                taken = self._taken_by(source)
                through_those = factories_in(source, taken) - factories_in(source)
                called |= taken if uses_of(taken | through_those, source) else set()
            is_unread = source is None or source.gaps
            if called or (is_unread and _imports_factory(self._contents[file], self._factories)):
                callers[file] = tuple(sorted(called))
        return callers

    def _offer(self, file: Path, source: Source, names: set[str]) -> None:
        if self._is_for_policy:
            names = names | factories_in(source, self._taken_by(source))
            self._methods |= {name for name in names if name.startswith(METHOD)}
            self._holders |= _offered_by(file, instances_in(source, names))
        self._factories |= _offered_by(file, names - self._methods)

    def _taken_by(self, source: Source) -> set[str]:
        """A method's name alone says too little, so it counts only beside an import of something that builds."""
        imported = _imported(source, self._factories) | _factories_called(source, self._factories)
        return imported | self._methods if imported or _imported(source, self._holders) else set()

    def _parsed(self, file: Path) -> Source | None:
        if file not in self._sources:
            try:
                source = read_source(str(file))
                self._sources[file] = source if source.tree else None
            except UnreadableSource:
                self._sources[file] = None
        return self._sources[file]


def _graph_factories(source: Source) -> list[FunctionNode | ast.ClassDef]:
    """The functions and classes that compile a graph, and take arguments by which a caller may change it."""
    calls = set(graph_calls(source))
    definitions = (node for node in getattr(source.tree, "body", ()) if isinstance(node, FunctionNode | ast.ClassDef))
    return [node for node in definitions if calls and _takes_arguments(node) and not calls.isdisjoint(ast.walk(node))]


def _takes_arguments(definition: FunctionNode | ast.ClassDef) -> bool:
    makers = (definition, *(node for node in definition.body if getattr(node, "name", "") == "__init__"))
    return any(ast.unparse(node.args) not in ("", "self", "cls") for node in makers if isinstance(node, FunctionNode))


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


def _offered_by(file: Path, names: set[str]) -> _Offered:
    return {(module, name) for name in names for module in (file.stem, file.parent.name)}


def _imported(source: Source, factories: _Offered) -> set[str]:
    def module_of(node: ast.ImportFrom) -> str:
        folders = Path(source.path).parents
        return (node.module or folders[min(node.level, len(folders)) - 1].name).rpartition(".")[2]

    imports = ((module_of(node), node.names) for node in source.nodes if isinstance(node, ast.ImportFrom))
    return {
        alias.asname or name
        for written, aliases in imports
        for module, name in factories
        if module == written
        for alias in aliases
        if alias.name in (name, "*")
    }


def _factories_called(source: Source, factories: _Offered) -> set[str]:
    imported = _imported(source, factories)
    imported |= other_names_of(imported, source) if imported else set()
    calls = [node for node in source.nodes if isinstance(node, ast.Call)]
    names = {name for _, name in factories}
    callees = (call.func for call in calls if isinstance(call.func, ast.Attribute) and call.func.attr in names)
    modules = {node.asname: node.name.rpartition(".")[2] for node in source.nodes if isinstance(node, ast.alias)}
    dotted = {(modules.get(each[-2], each[-2]), each[-1]) for each in (ast.unparse(one).split(".") for one in callees)}
    return imported.intersection(map(called_name, calls)) | {name for _, name in dotted & factories}


def _imports_factory(content: bytes, factories: _Offered) -> bool:
    modules = {module.encode() for module, name in factories if name.encode() in content}
    return any(re.search(rb"\b(from|import)\b[^\n]*\b%s\b" % re.escape(module), content) for module in modules)


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b"create_agent"  # It becomes a target, which then says why it cannot be read.
