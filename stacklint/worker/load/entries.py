"""The ways to get a target to build its agents, in the order in which they are tried."""

import ast
import functools
import importlib
import inspect
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.snapshot import Cell, Problem, Source
from stacklint.syntax.builders import FunctionNode, builder_calls, building_definitions
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.scopes import last_name
from stacklint.worker import spy
from stacklint.worker.load import frameworks, importing
from stacklint.worker.load.assuming.arguments import written_function
from stacklint.worker.load.assuming.code import Code, first_line, source_of, use_source
from stacklint.worker.load.assuming.ledger import ledger
from stacklint.worker.load.assuming.standins import StandIn
from stacklint.worker.load.env_file import server_variables
from stacklint.worker.load.factories import call_factory, missing_arguments, settle
from stacklint.worker.load.forcing.attempts import Forcing
from stacklint.worker.load.forcing.excuses import is_excused
from stacklint.worker.load.forcing.goals import pursuit, was_built
from stacklint.worker.load.forcing.resuming import resuming
from stacklint.worker.load.unreached import construction_sites, unreached_calls
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import EntryError, journal

THREAD_WAIT_SECONDS = 5

_WEB_APPS = ("Starlette", "Flask", "Quart", "Litestar", "Sanic", "ASGIHandler", "WSGIHandler", "Application")


@dataclass(frozen=True)
class Attempt:
    label: str
    run: Callable[[], object]
    essential: bool = False
    """If it raises, the target has failed."""
    cell: Cell | None = None
    is_forced: bool = False


class Loader:
    def __init__(self, job: Job, wait: Callable[[Any], Any]) -> None:
        self.job = job
        self.wait = wait
        self.source: Source | None = None
        self.named: Any = None
        """The graph, or the model, that the target's name gave."""
        self.built_by_name: list[spy.Build] = []
        self.forcing = Forcing(wait, searches_project=not job.discovered)
        self.only_named = job.only_named
        self._is_web_app = False
        self._unbuilt_factories: list[Any] = []
        pursuit.lacks_agents = self._lacks_agents

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(sys.modules.get(self.source.module), "__dict__", {}) if self.source else {}

    def attempts(self) -> Iterator[Attempt]:
        """Lazy: each step looks at what the ones before it achieved."""
        job = self.job
        yield Attempt("prepare", self._prepare, essential=True)
        if self.source is None:
            return
        if self.source.path.endswith(".ipynb"):
            yield from self._cells(self.source)
        else:
            yield Attempt("import", self._import, essential=True)
        if job.setup:
            yield Attempt("the `setup` setting", functools.partial(self._snippet, job.setup, "setup"), essential=True)
        if job.name:
            yield Attempt(f"`{job.name}`", functools.partial(self._take, job.name), essential=True)
        if job.profile_of is not None:
            return
        if not job.name or self._is_web_app:
            yield from self._plain_attempts(self.source)
        yield from self._forced_attempts(self.source)

    def _plain_attempts(self, source: Source) -> Iterator[Attempt]:
        for group in (self._threads, self._served, self._factories, self._lifespans, self._main_block):
            for attempts in group(source):
                if spy.has_agent():
                    return
                yield from attempts

    def _forced_attempts(self, source: Source) -> Iterator[Attempt]:
        before = len(spy.builds)
        yield from self._force(call for factory in self._unbuilt_factories for call in self._calls_of(factory))
        self.built_by_name += spy.builds[before:]
        # The graphs that are listed for one file share its other sites, so the last of them takes those.
        if self.only_named or (self.job.name in self.job.served[:-1]) or (self.job.setup and spy.has_agent()):
            return
        unreached = [Code(source, call) for call in self.unreached()]
        sites = construction_sites(source)
        yield from self._force(call for call in unreached if call.node in sites)
        # Each other file answers for its own sites. Its callers only tell what it is really given.
        yield from self._force(call for call in unreached if not spy.has_agent())

    def _force(self, calls: Iterable[Code]) -> Iterator[Attempt]:
        return (Attempt(label, run, is_forced=True) for label, run in self.forcing.steps(calls))

    def _calls_of(self, factory: Any) -> Iterator[Code]:
        """The calls in a factory that may be the one that builds its agent, until one has."""
        code = getattr(written_function(factory), "__code__", None)
        if code is None or (source := source_of(code.co_filename)) is None:
            return
        definitions = building_definitions(source, self.imported_factories())
        names = {each.name for found in definitions for each in found} | self.imported_factories()
        every = (Code(source, node) for node in source.nodes if isinstance(node, ast.Call))
        own = [call for call in every if any(first_line(scope) == code.co_firstlineno for scope in call.scopes)]
        own.sort(key=lambda call: call.site.end, reverse=True)
        likely = [call for call in own if call.node in builder_calls(source) or last_name(call.node) in names]
        before = len(spy.builds)
        yield from (call for call in likely or own[:1] if len(spy.builds) == before)

    def unreached(self) -> list[ast.Call]:
        return unreached_calls(self.source, self.imported_factories()) if self.source else []

    def _lacks_agents(self) -> bool:
        if self.source is None or self.job.profile_of is not None:
            return False
        if self.job.name and self.job.name.partition(".")[0] not in self.namespace:
            return True
        unbuilt = (call for call in construction_sites(self.source) if not was_built(self.source.site_of(call)))
        return not spy.has_agent() or (not self.only_named and any(unbuilt))

    def _prepare(self) -> None:
        job = self.job
        if job.env_file and Path(job.env_file).is_file():
            os.environ.update(server_variables(job.env_file))
        os.environ.update(job.env)
        importing.enter_project(job)
        frameworks.prepare(job)
        if job.before_import:
            importing.execute(job.before_import, "<before-import setting>", {}, self.wait)
        if path := job.path or (job.module and importing.find_module(job)):
            self.source = read_source(path, importing.module_name(job, path))
            use_source(self.source)

    def _import(self) -> None:
        try:
            self._import_once()
        except Exception as error:
            if not frameworks.needs_django(error):
                raise
            frameworks.start_django()
            self._import_once()

    def _import_once(self) -> None:
        assert self.source
        if self.job.module:
            importlib.import_module(self.job.module)
        else:
            namespace = vars(importing.new_module(self.source))
            run = functools.partial(importing.execute_script, self.source, namespace)
            resuming(run, self.source.path, namespace)

    def _snippet(self, code: str, setting: str) -> None:
        importing.execute(code, f"<{setting} setting>", self.namespace, self.wait)

    def _cells(self, source: Source) -> Iterator[Attempt]:
        namespace = vars(importing.new_module(source))
        namespace["display"] = lambda *_, **__: None
        blocks: dict[Cell | None, list[ast.stmt]] = {}
        for statement in source.tree.body if source.tree else ():
            blocks.setdefault(source.cell_at(statement.lineno), []).append(statement)
        for cell, block in blocks.items():
            run = functools.partial(importing.execute, block, source.path, namespace, self.wait)
            run = functools.partial(resuming, run, source.path, namespace, self.wait)
            yield Attempt("the notebook's cells", run, cell=cell)

    def _take(self, name: str) -> None:
        first, *rest = name.split(".")
        if first not in self.namespace:
            is_bound_later = self.source and re.search(rf"\b{re.escape(first)}\b", self.source.text)
            if spy.has_agent() and journal.stops and is_bound_later:
                journal.gaps.append(
                    Problem(f"the target stops before it sets `{first}`, so other agents are shown", kind="cut-short")
                )
                return
            graphs = [key for key, value in self.namespace.items() if hasattr(type(value), "get_subgraphs")]
            hint = f"its graphs are: {', '.join(graphs)}" if graphs else ""
            raise EntryError(Problem(f"the module has no `{first}`", hint))
        value = functools.reduce(getattr, rest, self.namespace[first])
        if isinstance(value, StandIn):
            return
        if any(base.__name__ in _WEB_APPS for base in type(value).__mro__):
            self._is_web_app, self.only_named = True, False
            return
        if callable(value) and not hasattr(value, "invoke"):
            if missing_arguments(value):
                self._unbuilt_factories += [] if self.job.setup and spy.has_agent() else [value]
                return
            before = len(spy.builds)
            try:
                value = call_factory(value, self.wait)
            except BaseException as error:
                if len(spy.builds) > before or not is_excused(error):
                    raise
                self._unbuilt_factories.append(value)
                return
            self.built_by_name = spy.builds[before:]
        is_data = value is None or isinstance(value, str | int | float | dict | list)
        if is_data and not self.built_by_name and self.job.profile_of is None:
            raise EntryError(Problem(f"`{name}` gives a value of type {type(value).__name__}, not an agent"))
        self.named = value

    def _call(self, name: str, factory: Any) -> Attempt:
        return Attempt(f"`{name}()`", functools.partial(call_factory, factory, self.wait))

    def _threads(self, _source: Source) -> Iterator[list[Attempt]]:
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.main_thread() and thread is not threading.current_thread():
                yield [Attempt("import", functools.partial(thread.join, THREAD_WAIT_SECONDS))]

    def _served(self, _source: Source) -> Iterator[list[Attempt]]:
        yield [Attempt(f"`{name}`", functools.partial(self._take, name)) for name in self.job.served]

    def _factories(self, source: Source) -> Iterator[list[Attempt]]:
        """Those that build an agent themselves come first, since their callers tend to run it too."""
        for definitions in building_definitions(source, self.imported_factories()):
            ledger.is_midway |= not spy.has_agent()
            attempts = []
            for definition in definitions:
                factory = self.namespace.get(definition.name)
                if not (inspect.isroutine(factory) or inspect.isclass(factory)):
                    continue
                if missing_arguments(factory) and not _alternative_constructors(definition):
                    continue
                if isinstance(definition, ast.ClassDef):
                    attempts.append(Attempt(f"`{definition.name}()`", functools.partial(self._use_class, definition)))
                else:
                    attempts.append(self._call(definition.name, factory))
            yield attempts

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

    def _use_class(self, definition: ast.ClassDef) -> None:
        assert self.source
        cls = self.namespace[definition.name]
        instance = cls if missing_arguments(cls) else call_factory(cls, self.wait)
        for methods in building_definitions(self.source, self.imported_factories(), within=definition):
            for method in methods:
                if spy.has_agent():
                    return
                # Reading a property may be what builds the agent.
                bound = getattr(instance, method.name)
                if callable(bound) and not spy.has_agent() and not missing_arguments(bound):
                    call_factory(bound, self.wait)

    def _lifespans(self, _source: Source) -> Iterator[list[Attempt]]:
        for name, app in list(self.namespace.items()):
            if any(base.__name__ == "Starlette" for base in type(app).__mro__):
                yield [Attempt(f"the lifespan of `{name}`", functools.partial(self._start_app, app))]

    def _start_app(self, app: Any) -> None:
        settle(app.router.lifespan_context(app), self.wait)

    def _main_block(self, source: Source) -> Iterator[list[Attempt]]:
        for statement in source.tree.body if source.tree else ():
            if isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test):
                run = functools.partial(importing.execute, statement.body, source.path, self.namespace, self.wait)
                yield [Attempt("the `__main__` block", run)]


def _alternative_constructors(definition: ast.stmt) -> bool:
    """Whether it is a class with methods that can be called without an instance."""
    members = definition.body if isinstance(definition, ast.ClassDef) else []
    decorators = {ast.unparse(each) for member in members for each in getattr(member, "decorator_list", ())}
    return not decorators.isdisjoint({"classmethod", "staticmethod"})


@functools.cache
def _definitions_in(path: str) -> list[list[FunctionNode | ast.ClassDef]]:
    try:
        return building_definitions(read_source(path))
    except UnreadableSource:
        return []
