"""The target's module: finding it and running it."""

import ast
import functools
import importlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.paths import shown
from stacklint.snapshot import Cell, Problem, Source
from stacklint.syntax.files import read_source
from stacklint.worker.load import frameworks, importing
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up import variables
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.runtime.restarts import start_again
from stacklint.worker.runtime.state import EntryError
from stacklint.worker.source.code import use_source


class TargetModule:
    def __init__(self, job: Job, wait: Callable[[Any], Any]) -> None:
        self.job, self.wait = job, wait
        self._has_unfinished_cell = False

    def prepare(self) -> None:
        job = self.job
        _refuse_old_langchain()
        if job.env_file and Path(job.env_file).is_file():
            os.environ.update(server_variables(job.env_file))
        os.environ.update(job.env)
        importing.enter_project(job)
        variables.follow_start()
        frameworks.prepare(job)
        if job.before_import:
            importing.execute_setting(job.before_import, "before-import", {}, self.wait)
        if path := job.path or (job.module and importing.find_module(job)):
            goal.source = read_source(path, importing.module_name(job, path))
            use_source(goal.source)

    def run(self) -> None:
        assert goal.source
        try:
            if self.job.start.with_django:
                frameworks.start_django()
            if self.job.module:
                importlib.import_module(self.job.module)
            else:
                importing.execute_script(goal.source, vars(importing.new_module(goal.source)))
        except Exception as error:
            if frameworks.needs_django(error) and not self.job.start.with_django:
                start_again(with_django=True)
            raise

    def run_setup(self) -> None:
        importing.execute_setting(self.job.setup or "", "setup", goal.namespace, self.wait)

    def cells(self, source: Source) -> Iterator[Attempt]:
        namespace = vars(importing.new_module(source))
        namespace["display"] = lambda *_, **__: None
        blocks: dict[Cell | None, list[ast.stmt]] = {}
        for statement in source.tree.body if source.tree else ():
            blocks.setdefault(source.cell_at(statement.lineno), []).append(statement)
        for cell, block in blocks.items():
            if self._has_unfinished_cell and not may_make_up():  # A real run would not get here, or with other values.
                return
            yield Attempt("cell", "the notebook's cells", functools.partial(self._run_cell, source, block), cell)

    def _run_cell(self, source: Source, block: list[ast.stmt]) -> None:
        before, self._has_unfinished_cell = self._has_unfinished_cell, True
        importing.execute_block(source, block, goal.namespace, self.wait)
        self._has_unfinished_cell = before


def server_variables(path: str) -> dict[str, str]:
    import dotenv

    subject = f"{shown(path)}, which langgraph.json names,"
    misencoded = Problem(f"{subject} is not saved as UTF-8", "save it as UTF-8, which the LangGraph server expects")
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise EntryError(Problem(f"{subject} cannot be read: {error.strerror}")) from error
    except UnicodeError as error:
        raise EntryError(misencoded) from error
    if "\0" in text:  # UTF-16 without its mark.
        raise EntryError(misencoded)
    return {name: value for name, value in dotenv.dotenv_values(stream=io.StringIO(text)).items() if value}


def _refuse_old_langchain() -> None:
    """The supervisor has imported it, if it is installed."""
    version = str(getattr(sys.modules.get("langchain_core"), "__version__", ""))
    if version.startswith("0."):
        raise EntryError(
            Problem(f"LangChain before 1.0 is not supported, and this project has langchain-core {version}")
        )
