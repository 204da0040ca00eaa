"""Importing the target the way its project runs it."""

import ast
import functools
import importlib
import importlib.util
import inspect
import linecache
import os
import site
import sys
from collections.abc import Callable
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from stacklint.job import Job
from stacklint.snapshot import Source
from stacklint.syntax.blanks import is_driver
from stacklint.worker.load.base_imports import redirect_imports
from stacklint.worker.load.goal import goal
from stacklint.worker.load.skipping.compiling import compiled, is_rewriting
from stacklint.worker.runtime import frames

Wait = Callable[[Any], Any]
"""Runs an awaitable to its end."""

_PRIVATE_NAME = "__stacklint_target__"
_LOADED_AT_STARTUP = {"abc", "codecs", "encodings", "io", "os", "posixpath", "site", "stacklint", "stat", "time"}


def shadowed_modules(job: Job) -> dict[str, str]:
    """The files beside a script that hide a standard or installed module, by that module's name."""
    if not job.paths:
        return {}
    folder = Path(job.paths[0])
    found = {}
    for name in _installed_names().intersection(entry.removesuffix(".py") for entry in os.listdir(folder)):  # noqa: PTH208
        for file in (f"{name}.py", f"{name}/__init__.py"):
            is_installed_itself = (
                "/" in file and name not in sys.stdlib_module_names and str(folder) in _editable_folders()
            )
            if (folder / file).is_file() and not is_installed_itself:
                found[name] = file
    return found


@functools.cache
def _editable_folders() -> frozenset[str]:
    """A package in one of these may keep its data under the same name in site-packages."""
    files = (file for folder in site.getsitepackages() for file in Path(folder).glob("*.pth"))
    return frozenset(line.strip() for file in files for line in file.read_text("utf-8", "replace").splitlines())


@functools.cache
def _installed_names() -> frozenset[str]:
    folders = [Path(folder) for folder in site.getsitepackages() if Path(folder).is_dir()]
    installed = {entry.name.removesuffix(".py") for folder in folders for entry in folder.iterdir()}
    return frozenset((installed | sys.stdlib_module_names) - _LOADED_AT_STARTUP - set(sys.builtin_module_names))


class _OnePackage(FileFinder):
    def __init__(self, folder: str, package: str) -> None:
        super().__init__(folder, (SourceFileLoader, SOURCE_SUFFIXES))
        self._package = package

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        return super().find_spec(fullname, target) if fullname == self._package else None


def enter_project(job: Job) -> None:
    os.chdir(job.root)
    sys.argv = [job.path or job.target]
    if hidden := shadowed_modules(job):
        for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
            del sys.modules[name]
    installed = next((index for index, entry in enumerate(sys.path) if entry in site.getsitepackages()), len(sys.path))
    sys.path[installed:installed] = job.paths[1:]
    sys.path[:0] = job.paths[:1]
    if job.only_package:
        sys.path_importer_cache[job.paths[0]] = _OnePackage(job.paths[0], (job.module or "").partition(".")[0])
    # A member of a package may import its neighbours as a script would, but they must hide nothing that is installed.
    package = f"{(job.module or '').partition('.')[0]}.py"
    inside = (Path(folder) for folder in job.folders if Path(folder).is_relative_to(job.root))
    sys.path += [str(folder) for folder in inside if not (folder / package).exists()]
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    redirect_imports(job)
    importlib.invalidate_caches()
    if job.path:
        frames.claim(job.path)


def find_module(job: Job) -> str:
    """The file of a target that is given as a dotted name."""
    assert job.module
    if (top := importlib.util.find_spec(job.module.partition(".")[0])) is not None:
        for location in top.submodule_search_locations or [top.origin or ""]:
            frames.claim(location)
    spec = importlib.util.find_spec(job.module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {job.module!r}", name=job.module)
    return spec.origin


def module_name(job: Job, path: str) -> str:
    if job.module:
        return job.module
    stem = Path(path).stem
    is_free = stem.isidentifier() and stem not in sys.modules and stem not in _installed_names()
    return stem if is_free and path.endswith(".py") else _PRIVATE_NAME


def new_module(source: Source) -> ModuleType:
    module = sys.modules[source.module] = ModuleType(source.module)
    module.__file__ = source.path
    # `inspect` must see a notebook's code, not its JSON.
    linecache.cache[source.path] = (len(source.text), None, source.text.splitlines(keepends=True), source.path)
    return module


def execute_script(source: Source, namespace: dict[str, Any]) -> None:
    if source.tree and (is_rewriting() or is_driver(source.path)):
        exec(compiled(source, source.tree.body), namespace)
    else:
        exec(compile(source.text, source.path, "exec", dont_inherit=True), namespace)


def import_file(source: Source) -> None:
    """Another of the user's files, under the name that the project would import it by."""
    file = Path(source.path)
    base = next((Path(entry) for entry in sys.path if entry and file.is_relative_to(entry)), file.parent)
    importlib.import_module(".".join(file.relative_to(base).with_suffix("").parts).removesuffix(".__init__"))


def execute_setting(code: str, name: str, namespace: dict[str, Any], wait: Wait) -> None:
    """The setting's code may use `await`."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | getattr(namespace.get("annotations"), "compiler_flag", 0)
    _run(compile(code, f"<{name} setting>", "exec", flags, dont_inherit=True), namespace, wait)


def execute_block(source: Source, statements: list[ast.stmt], namespace: dict[str, Any], wait: Wait) -> None:
    _run(compiled(source, statements), namespace, wait)


def is_main_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)


def run_main_block(source: Source, block: ast.stmt, namespace: dict[str, Any], wait: Wait) -> None:
    """The block's test sees the name of a script, and may still say no."""
    assert isinstance(block, ast.If)
    goal.entered[source.path, block.lineno] = None
    test = compile(ast.Expression(block.test), source.path, "eval", dont_inherit=True)
    is_import_only = isinstance(block.test, ast.Compare) and isinstance(block.test.ops[0], ast.NotEq | ast.NotIn)
    if eval(test, namespace, {"__name__": "__main__"}):
        execute_block(source, block.body, namespace, wait)
    elif is_import_only:
        execute_block(source, block.orelse, namespace, wait)


def _run(code: CodeType, namespace: dict[str, Any], wait: Wait) -> None:
    if inspect.iscoroutine(result := eval(code, namespace)):
        wait(result)
