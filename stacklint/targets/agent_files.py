"""Finding the files that build an agent, without running any."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stacklint.job import ProjectNames
from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls, building_definitions, called_name, other_names_of
from stacklint.syntax.factories import IMPORTING, METHOD, REGISTER_PROFILE, factories_in, uses_of
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.given import decorated_as_tools, given_as_tools, keys_bound_in
from stacklint.syntax.graph_sites import MENTION, graph_calls
from stacklint.syntax.handovers import Flow, flows_in
from stacklint.syntax.scopes import bindings_in, bound_name, parameter_names

_CONSTRUCTOR = re.compile(rb"\bcreate_(deep_)?agent\b")
_TOOL_LIST = re.compile(rb"(tools|TOOLS)\w*[^=\n]{0,40}=\s*[\[(]")
_GRAPH = re.compile(MENTION.pattern.encode())

_Offered = set[tuple[str, str]]
"""Pairs of the last part of a module's name, and a name that can be imported from it."""


class Factories(NamedTuple):
    """A file's names for the factories of other files."""

    called: tuple[str, ...] = ()
    deciding: tuple[str, ...] = ()
    """Those whose callers may decide who reaches a tool. Only for a policy."""


def agent_files(files: list[Path], *, for_policy: bool = False) -> tuple[dict[Path, Factories], ProjectNames]:
    """First the files that use another file's factory, then those with a constructor, and last those with a graph.

    A file that cannot be parsed here may do either, so it must not pass unseen.
    """
    search = _Search(files)
    builders, with_graphs = search.files_with_sites()
    called = {file: names for file, names in search.callers().items() if file not in builders}
    deciding = search.deciders([*builders, *with_graphs]) if for_policy else {}
    order = (*sorted({*called, *deciding} - {*builders}), *builders, *with_graphs)
    found = {file: Factories(called.get(file, ()), deciding.get(file, ())) for file in order}
    return found, search.project_names() if for_policy else ProjectNames()


class _Search:
    def __init__(self, files: list[Path]) -> None:
        self._contents = {file: _content(file) for file in files}
        self._sources: dict[Path, Source | None] = {}
        self._factories: _Offered = set()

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
                self._factories |= _offered_by(file, {each.name for each in (*definitions, *_graph_factories(source))})
        return builders, with_graphs

    def callers(self) -> dict[Path, tuple[str, ...]]:
        followed: _Offered = set()
        while new := self._factories - followed:  # A file that imports a factory offers it too.
            followed |= new
            names = "|".join(sorted({name for _, name in new}))
            mention = re.compile(rf"import(\s*\([^)]*|[^\n]*)\b({names})\b|\b({names})\(|import \*".encode())
            for file in self._holding({name for _, name in new}):
                if mention.search(self._contents[file]) and (source := self._parsed(file)):
                    self._factories |= _offered_by(file, _with_wrappers(source, _imported(source, new)))
        callers = {}
        for file, source in self._sources.items():
            called = _factories_called(source, self._factories) if source else set()
            if called or ((source is None or source.gaps) and _imports_factory(self._contents[file], self._factories)):
                callers[file] = tuple(sorted(called))
        return callers

    def deciders(self, with_sites: list[Path]) -> dict[Path, tuple[str, ...]]:
        """The files that use a factory of `syntax.factories` from another file."""
        offered: _Offered = set()
        holders: _Offered = set()
        methods: dict[str, set[str]] = defaultdict(set)  # With the names of their parameters.
        found, pending = {}, with_sites
        has_profiles = any(REGISTER_PROFILE.encode() in content for content in self._contents.values())
        while pending:
            known, known_methods = offered | holders, set(methods)
            for file, source in ((each, own) for each in pending if (own := self._parsed(each))):
                taken = _reached(source, offered)
                is_linked = bool(taken or _reached(source, holders))
                taken |= {name for name, words in methods.items() if is_linked or _is_given(name, words, source)}
                names = factories_in(source, taken, has_profiles=has_profiles)
                for node in (each for each in source.nodes if isinstance(each, FunctionNode)):
                    if METHOD + node.name in names:
                        methods[METHOD + node.name] |= {"self", *parameter_names(node)}
                offered |= _offered_by(file, names - methods.keys())
                if methods:
                    holders |= _offered_by(file, _holders_in(source, names | _reached(source, holders)))
                if taken and uses_of(names - factories_in(source, has_profiles=has_profiles) | taken, source):
                    found[file] = tuple(sorted(taken))
            new = {name for _, name in (offered | holders) - known} | (methods.keys() - known_methods)
            pending = self._holding({name.removeprefix(METHOD) for name in new}) if new else []
        return found

    def project_names(self) -> ProjectNames:
        listing = [file for file, content in self._contents.items() if _TOOL_LIST.search(content)]
        tools = {name for source in self._parsed_all([*self._sources, *listing]) for name in given_as_tools(source)}
        binding = self._parsed_all(self._holding({"with_config"}))
        keys = {key for source in binding for key in keys_bound_in(source)}
        return ProjectNames(sorted(tools), sorted(keys), self._late_holders(tools))

    def _late_holders(self, listed: set[str]) -> dict[str, list[str]]:
        made = {name for source in self._parsed_all(self._holding({"@tool"})) for name in decorated_as_tools(source)}
        flows: dict[str, list[Flow]] = defaultdict(list)
        bindings = (bindings_in(source.tree) for source in self._parsed_all(self._sources) if source.tree)
        defined = {name for own in bindings for name, nodes in own.items() if not isinstance(nodes[0], ast.alias)}
        holding = {name: {name} for name in listed & defined | made}
        late: dict[str, set[str]] = defaultdict(set)
        pending = set(holding)
        unread = {file: set(re.findall(rb"\w+", content)) for file, content in self._contents.items() if pending}
        while pending:
            words = {name.partition(".")[0].encode() for name in pending}
            for file in [file for file, own in unread.items() if not words.isdisjoint(own)]:
                del unread[file]
                for flow in (each for source in self._parsed_all([file]) for each in flows_in(source)):
                    flows[flow.origin].append(flow)
                    pending |= {flow.origin} & holding.keys()
            reached, pending = [flow for name in pending for flow in flows[name]], set()
            for origin, holder, is_late in reached:
                late[holder] |= holding[origin] if is_late else set()
                pending |= {holder} if holding[origin] - holding.setdefault(holder, set()) else set()
                holding[holder] |= holding[origin]
        return {holder: sorted(tools) for holder, tools in sorted(late.items()) if tools}

    def _parsed_all(self, files: Iterable[Path]) -> list[Source]:
        return list(filter(None, map(self._parsed, dict.fromkeys(files))))

    def _holding(self, names: set[str]) -> list[Path]:
        words = [b"import *", *(name.encode() for name in names)]
        return [file for file, content in self._contents.items() if any(word in content for word in words)]

    def _parsed(self, file: Path) -> Source | None:
        if file not in self._sources:
            try:
                source = read_source(str(file))
                self._sources[file] = source if source.tree else None
            except UnreadableSource:
                self._sources[file] = None
        return self._sources[file]


def _holders_in(source: Source, names: set[str]) -> set[str]:
    """The module's variables and functions that mention one of the names, and so may give an object that builds."""
    statements = (each for each in getattr(source.tree, "body", ()) if not isinstance(each, ast.ClassDef))
    words = {each: {bound_name(node) or getattr(node, "id", "") for node in ast.walk(each)} for each in statements}
    holding = (each for each, own in words.items() if own & names)
    bound = (bound_name(node) for each in holding for node in (each, *ast.iter_child_nodes(each)))
    return set(filter(None, bound))


def _is_given(method: str, parameters: set[str], source: Source) -> bool:
    """A method's name alone says too little. The call must name only its parameters, or be on an object handed in."""
    nodes = source.nodes if method in source.text else ()
    calls = [node for node in nodes if isinstance(node, ast.Call) and METHOD + called_name(node) == method]
    handed_in = {node.arg for node in source.nodes if isinstance(node, ast.arg)} if calls else set()
    name = method.removeprefix(METHOD)
    is_common = name == "execute" or any(hasattr(kind, name) for kind in (dict, list, set, str))
    return any(
        call.keywords or (call.args and not is_common and ast.unparse(call.func).partition(".")[0] in handed_in)
        for call in calls
        if {each.arg for each in call.keywords} <= parameters and len(call.args) < len(parameters)
    )


def _reached(source: Source, offered: _Offered) -> set[str]:
    loose = offered if IMPORTING in source.text else ()
    loaded = {name for module, name in loose if re.search(rf"""\b{re.escape(module)}["']""", source.text)}
    return _imported(source, offered) | _dotted(source, source.nodes, offered) | loaded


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
    return imported.intersection(map(called_name, calls)) | _dotted(source, [call.func for call in calls], factories)


def _dotted(source: Source, nodes: Iterable[ast.AST], offered: _Offered) -> set[str]:
    """The names that these nodes take from a module, as in `agents.build`."""
    names = {name for _, name in offered}
    written = (ast.unparse(each).split(".") for each in nodes if isinstance(each, ast.Attribute) and each.attr in names)
    modules = {node.asname: node.name.rpartition(".")[2] for node in source.nodes if isinstance(node, ast.alias)}
    return {name for *_, module, name in written if (modules.get(module, module), name) in offered}


def _imports_factory(content: bytes, factories: _Offered) -> bool:
    modules = {module.encode() for module, name in factories if name.encode() in content}
    return any(re.search(rb"\b(from|import)\b[^\n]*\b%s\b" % re.escape(module), content) for module in modules)


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b"create_agent"  # It becomes a target, which then says why it cannot be read.
