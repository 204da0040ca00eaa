"""The project's files and tests by their module names, and where a definition is used in them."""

import ast
import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.snapshot import Site, Snapshot, Source
from stacklint.syntax.blanks import DRIVER_FILE, is_driver
from stacklint.syntax.builders import FunctionNode, builder_calls, called_name
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.scopes import executing, imported_name
from stacklint.syntax.values import Codebase, Value
from stacklint.targets.walk import project_files

MAX_REEXPORTS = 8

_TESTS = ("test_*.py", "*_test.py", "conftest.py", "tests/**/*.py", "test/**/*.py")
_IMPORT = re.compile(r"^[ \t]*(?:from|import) +((?:src\.)?\w+)", re.MULTILINE)


class Index:
    def __init__(self, folder: Path, snapshots: Sequence[Snapshot]) -> None:
        self.folder = folder
        loaded = {path: source for snapshot in snapshots for path, source in snapshot.sources.items()}
        self._roots = {folder, folder / "src", *filter(None, map(_root_of, loaded.values()))}
        folders: list[Path] = []
        files = [file for file in project_files(folder, folders.append) if not is_driver(file.name)]
        self._folders = folders
        tests = sorted({file for each in folders for pattern in _TESTS for file in each.glob(pattern)})
        self.own = list(self._as_imported(list(self._read(files, loaded))))
        self.tests = list(self._read(tests, {}))
        self._test_paths = {source.path for source in self.tests}
        self._calls_of: dict[tuple[ast.AST, bool], list[Value]] = {}
        self.code = Codebase(loaded | {source.path: source for source in (*self.tests, *self.own)})

    @property
    def drivers(self) -> list[Path]:
        """Those that exist by now, in this project and in the ones inside it."""
        return [file for folder in self._folders if (file := folder / DRIVER_FILE).is_file()]

    def _read(self, files: list[Path], loaded: dict[str, Source]) -> Iterator[Source]:
        for file in files:
            with contextlib.suppress(UnreadableSource):
                source = loaded.get(str(file)) or read_source(str(file))
                yield source if _root_of(source) else replace(source, module=self._module_of(file))

    def _as_imported(self, sources: list[Source]) -> Iterator[Source]:
        """A file in `src` has two names. Under the one that the project does not use, it would be a second module."""
        uses = Counter(name for source in sources for name in _IMPORT.findall(source.text))
        for source in sources:
            bare = source.module.removeprefix("src.")
            top = bare.partition(".")[0]
            if Path(source.path).is_relative_to(self.folder / "src") and uses[top] != uses[f"src.{top}"]:
                renamed = replace(source, module=bare if uses[top] > uses[f"src.{top}"] else f"src.{bare}")
                yield renamed if renamed.module != source.module and _root_of(renamed) else source
            else:
                yield source

    def _module_of(self, file: Path) -> str:
        """Empty if no `import` statement could name the file."""
        root = next(
            above
            for above in file.parents
            if above == self.folder
            or not above.name.isidentifier()
            or (above in self._roots and not (above / "__init__.py").exists())
        )
        parts = file.relative_to(root).with_suffix("").parts
        is_importable = file.suffix == ".py" and file.stem.isidentifier()
        return ".".join(parts).removesuffix(".__init__") if is_importable else ""

    def import_folders(self, modules: set[str]) -> list[Path]:
        """The folders that the `paths` setting needs for these modules."""
        roots = {root for source in self.own if source.module in modules and (root := _root_of(source))}
        inside = (root for root in roots - {self.folder, self.folder / "src"} if root.is_relative_to(self.folder))
        return sorted(inside)

    def relative(self, path: str | Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def line_of(self, value: Value) -> str:
        """A package outside the project goes by its module, since its path holds on one machine only."""
        path = Path(value.source.path)
        file = self.relative(path) if path.is_relative_to(self.folder) else value.source.module
        return f"{file}:{getattr(value.node, 'lineno', 1)}"

    def is_test(self, value: Value) -> bool:
        return value.source.path in self._test_paths

    def at(self, site: Site) -> Value | None:
        source = self.code.sources.get(site.path)
        node = executing(source, site) if source else None
        return self.code.value_of(source, node) if source and node else None

    def within(self, value: Value, node: ast.AST) -> Value:
        """Another node of the same file, in its own scope."""
        return self.code.value_of(value.source, node)

    def construction_sites(self) -> Iterator[Value]:
        for source in self.own:
            if "create_agent" in source.text or "create_deep_agent" in source.text:
                yield from (self.code.value_of(source, call) for call in builder_calls(source))

    def nodes_near(self, word: str, *, in_tests: bool = False) -> Iterator[tuple[Source, ast.AST]]:
        """Every node of the files that hold a word. The others are not even parsed."""
        sources = self.tests if in_tests else self.own
        return ((source, node) for source in sources if word in source.text for node in source.nodes)

    def definition(self, value: Value) -> Value | None:
        """The project's function or class that a name stands for."""
        found: list[Value] = []
        if isinstance(value.node, ast.Name):
            found = value.body.bindings_of(value.node)
        elif isinstance(value.node, ast.Attribute) and (dotted := origin_of(value)):
            found = self.code.named(dotted)
        return self.defined_by(found)

    def defined_by(self, bindings: list[Value]) -> Value | None:
        for _ in range(MAX_REEXPORTS):
            if not bindings or not isinstance(node := bindings[0].node, ast.alias):
                break
            bindings = self.code.named(imported_name(bindings[0].source, node))
        return next((each for each in bindings if isinstance(each.node, FunctionNode | ast.ClassDef)), None)

    def calls_of(self, definition: Value, *, in_tests: bool = False) -> list[Value]:
        """The calls of a function, a method or a class. The one that passes the most comes first, a notebook's last."""
        if (key := (definition.node, in_tests)) not in self._calls_of:
            self._calls_of[key] = self._search_calls(definition, in_tests)
        return self._calls_of[key]

    def callers_above(self, functions: Iterable[Value]) -> set[ast.AST]:
        """The functions that call any of these, directly or through others."""
        found: set[ast.AST] = set()
        pending = [each for each in functions if isinstance(each.node, FunctionNode)]
        while pending:
            function = pending.pop()
            if getattr(function.node, "name", "") == "__init__" and isinstance(function.parent, ast.ClassDef):
                function = self.within(function, function.parent)
            for call in self.calls_of(function):
                if isinstance(caller := call.body.node, FunctionNode) and caller not in found:
                    found.add(caller)
                    pending.append(self.within(call, caller))
        return found

    def _search_calls(self, definition: Value, in_tests: bool) -> list[Value]:
        name = getattr(definition.node, "name", "")
        near = self.nodes_near(name, in_tests=in_tests)
        calls = [(source, node) for source, node in near if isinstance(node, ast.Call) and called_name(node) == name]
        inside = ast.walk(definition.node) if isinstance(definition.node, ast.ClassDef) and not in_tests else ()
        own = [node for node in inside if isinstance(node, ast.Call) and called_name(node) == "cls"]
        calls += [(definition.source, node) for node in own]
        calls.sort(key=lambda each: (bool(each[0].cells), -len(each[1].args) - len(each[1].keywords)))
        found = ((self.code.value_of(source, call), call) for source, call in calls)
        return [value for value, call in found if call in own or self._calls(value.at(call.func), definition)]

    def _calls(self, callee: Value, definition: Value) -> bool:
        if callee.body.node is definition.node:
            return False
        if not isinstance(owner := definition.parent, ast.ClassDef):
            if found := self.definition(callee):
                return found.node is definition.node
            # A package may hand its members out through `__getattr__`.
            package = (origin_of(callee) or "").rpartition(".")[0]
            return definition.source.module.startswith(f"{package}.")
        # Whose method it is cannot be told, so the file must at least know the class.
        return isinstance(callee.node, ast.Attribute) and owner.name in callee.source.text


def origin_of(value: Value) -> str | None:
    """The absolute dotted name of something that was imported, or of an attribute of it."""
    if isinstance(value.node, ast.Attribute):
        base = origin_of(value.at(value.node.value))
        return base and f"{base}.{value.node.attr}"
    bindings = value.body.bindings_of(value.node) if isinstance(value.node, ast.Name) else []
    return next((imported_name(each.source, each.node) for each in bindings if isinstance(each.node, ast.alias)), None)


def _root_of(source: Source) -> Path | None:
    """The folder from which the file has its module name."""
    path, parts = Path(source.path).with_suffix(""), tuple(source.module.split("."))
    path = path.parent if path.name == "__init__" else path
    is_spelt = path.parts[-len(parts) :] == parts and all(part.isidentifier() for part in parts)
    return Path(*path.parts[: -len(parts)]) if is_spelt and source.path.endswith(".py") else None
