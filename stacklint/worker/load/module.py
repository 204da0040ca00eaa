"""The target's module: finding it, running it, and what it then holds."""

import ast
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.snapshot import Cell, Source
from stacklint.syntax.builders import FunctionNode, building_definitions
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.worker.load import frameworks, importing
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.env_file import server_variables
from stacklint.worker.load.made_up import variables
from stacklint.worker.load.made_up.code import use_source
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.load.unreached import unreached_calls
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.restarts import start_again


class TargetModule:
    def __init__(self, job: Job, wait: Callable[[Any], Any]) -> None:
        self.job, self.wait = job, wait
        self.source: Source | None = None
        self._has_unfinished_cell = False

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(sys.modules.get(self.source.module), "__dict__", {}) if self.source else {}

    def prepare(self) -> None:
        job = self.job
        if job.env_file and Path(job.env_file).is_file():
            os.environ.update(server_variables(job.env_file))
        os.environ.update(job.env)
        importing.enter_project(job)
        variables.follow_start()
        frameworks.prepare(job)
        if job.before_import:
            importing.execute_setting(job.before_import, "before-import", {}, self.wait)
        if path := job.path or (job.module and importing.find_module(job)):
            self.source = read_source(path, importing.module_name(job, path))
            use_source(self.source)

    def run(self) -> None:
        assert self.source
        try:
            if self.job.start.with_django:
                frameworks.start_django()
            if self.job.module:
                importlib.import_module(self.job.module)
            else:
                importing.execute_script(self.source, vars(importing.new_module(self.source)))
        except Exception as error:
            if frameworks.needs_django(error) and not self.job.start.with_django:
                start_again(with_django=True)
            raise

    def run_setup(self) -> None:
        importing.execute_setting(self.job.setup or "", "setup", self.namespace, self.wait)

    def cells(self, source: Source) -> Iterator[Attempt]:
        namespace = vars(importing.new_module(source))
        namespace["display"] = lambda *_, **__: None
        blocks: dict[Cell | None, list[ast.stmt]] = {}
        for statement in source.tree.body if source.tree else ():
            blocks.setdefault(source.cell_at(statement.lineno), []).append(statement)
        for cell, block in blocks.items():
            if self._has_unfinished_cell and not may_make_up():  # A real run would not get here, or with other values.
                return
            yield Attempt("the notebook's cells", functools.partial(self._run_cell, source, block), cell=cell)

    def _run_cell(self, source: Source, block: list[ast.stmt]) -> None:
        before, self._has_unfinished_cell = self._has_unfinished_cell, True
        importing.execute_block(source, block, self.namespace, self.wait)
        self._has_unfinished_cell = before

    def imported_factories(self) -> set[str]:
        """The names under which the module has imported another of the user's factories."""
        by_file: dict[str, dict[str, str]] = {}
        modules = [value for value in list(self.namespace.values()) if inspect.ismodule(value)]
        own = [vars(module) for module in modules if frames.is_user_file(getattr(module, "__file__", None) or "")]
        for name, value in [entry for names in (self.namespace, *own) for entry in list(names.items())]:
            if (inspect.isfunction(value) or inspect.isclass(value)) and (place := frames.definition_of(value)):
                by_file.setdefault(place.sites[0].path, {})[value.__name__] = name
        return set(self.job.factories) | {
            names[definition.name]
            for path, names in by_file.items()
            if self.source and path != self.source.path
            for definitions in _definitions_in(path)
            for definition in definitions
            if definition.name in names
        }

    def unreached(self) -> list[ast.Call]:
        return unreached_calls(self.source, self.imported_factories()) if self.source else []


@functools.cache
def _definitions_in(path: str) -> list[list[FunctionNode | ast.ClassDef]]:
    try:
        return building_definitions(read_source(path))
    except UnreadableSource:
        return []
