"""The ways to get a target to build its agents, in the order in which they are tried."""

import ast
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stacklint.job import Job
from stacklint.snapshot import Problem, Source
from stacklint.snapshot.served import ListedGraph
from stacklint.syntax.builders import builder_calls, building_definitions
from stacklint.syntax.graph_sites import graph_calls
from stacklint.syntax.scopes import last_name
from stacklint.worker import spy
from stacklint.worker.load import frameworks
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.customary import customary_attempts
from stacklint.worker.load.factories import call_factory, missing_arguments, serve_earlier_request
from stacklint.worker.load.goal import goal
from stacklint.worker.load.listed_graphs import describe_listed
from stacklint.worker.load.made_up.arguments import written_function
from stacklint.worker.load.made_up.standins import StandIn
from stacklint.worker.load.module import TargetModule
from stacklint.worker.load.reach.attempts import ChainAttempts
from stacklint.worker.load.unreached import construction_sites
from stacklint.worker.runtime.state import EntryError, observed
from stacklint.worker.source.code import Code, first_line, source_of


class Loader:
    def __init__(self, job: Job, wait: Callable[[Any], Any]) -> None:
        self.job = job
        self.module = TargetModule(job, wait)
        self.named: Any = None
        """The graph, or the model, that the target's name gave."""
        self.built_by_name: list[spy.Build] = []
        self.listed_graphs: tuple[ListedGraph, ...] = ()
        self.chains = ChainAttempts(wait, searches_project=not job.discovered)
        goal.only_named = job.only_named
        self._is_web_app = False
        self._unbuilt_factories: list[Any] = []

    def attempts(self) -> Iterator[Attempt]:
        """Lazy: each step looks at what the ones before it achieved."""
        job, module = self.job, self.module
        yield Attempt("prepare", "", module.prepare)
        if (source := goal.source) is None:
            return
        if source.path.endswith(".ipynb"):
            yield from module.cells(source)
        else:
            yield Attempt("import", "import", module.run)
        spy.user_graphs.are_enough = not (builder_calls(source) or goal.imported_factories())
        real = {name: value for name in job.served if not isinstance(value := goal.namespace.get(name), StandIn)}
        self.listed_graphs = tuple(describe_listed(job, source.path, real))
        if job.setup:
            yield Attempt("named", "the `setup` setting", module.run_setup)
        if job.name:
            yield Attempt("named", f"`{job.name}`", functools.partial(self._take, job.name))
        if job.profile_of is not None:
            return
        if not job.name or self._is_web_app:
            served = [Attempt("customary", f"`{name}`", functools.partial(self._take, name)) for name in job.served]
            yield from customary_attempts(module.wait, source, served)
        yield from self._chain_attempts(source)
        if job.name not in job.served[:-1]:
            yield from self._attempts_at(Code(source, call) for call in goal.unbuilt_graphs())

    def _chain_attempts(self, source: Source) -> Iterator[Attempt]:
        before = len(spy.builds)
        yield from self._attempts_at(call for factory in self._unbuilt_factories for call in self._calls_of(factory))
        self.built_by_name += spy.builds[before:]
        # The graphs that are listed for one file share its other sites, so the last of them takes those.
        if goal.only_named or (self.job.name in self.job.served[:-1]) or (self.job.setup and spy.has_agent()):
            return
        unreached = [Code(source, call) for call in goal.unreached()]
        sites = construction_sites(source)
        yield from self._attempts_at(call for call in unreached if call.node in sites)
        # Each other file answers for its own sites. Its callers only tell what it is really given.
        yield from self._attempts_at(call for call in unreached if not spy.has_agent())
        yield from self._attempts_at(Code(source, use) for use in goal.untried() if isinstance(use, ast.Call))

    def _attempts_at(self, calls: Iterable[Code]) -> Iterator[Attempt]:
        return (Attempt("call chain", label, run) for label, run in self.chains.steps(calls))

    def _calls_of(self, factory: Any) -> Iterator[Code]:
        """The calls in a factory that may be the one that builds its agent, until one has."""
        code = getattr(written_function(factory), "__code__", None)
        if code is None or (source := source_of(code.co_filename)) is None:
            return
        definitions = building_definitions(source, goal.imported_factories())
        names = {each.name for found in definitions for each in found} | goal.imported_factories()
        every = (Code(source, node) for node in source.nodes if isinstance(node, ast.Call))
        own = [call for call in every if any(first_line(scope) == code.co_firstlineno for scope in call.scopes)]
        own.sort(key=lambda call: call.site.end, reverse=True)
        likely = [call for call in own if call.node in builder_calls(source) or last_name(call.node) in names]
        likely = likely or [call for call in own if call.node in graph_calls(source)]
        before = len(spy.builds)
        yield from (call for call in likely or own[:1] if len(spy.builds) == before)

    def _take_lazy(self, name: str) -> None:
        """As `from module import name` would. The LangGraph server looks only at the module's variables."""
        try:
            goal.namespace[name] = goal.namespace["__getattr__"](name)
        except AttributeError as error:
            if name not in str(error):
                raise

    def _take(self, name: str) -> None:
        first, *rest = name.split(".")
        if first not in goal.namespace and "__getattr__" in goal.namespace and name not in self.job.served:
            self._take_lazy(first)
        if first not in goal.namespace:
            is_bound_later = goal.source and re.search(rf"\b{re.escape(first)}\b", goal.source.text)
            if spy.has_agent() and observed.stops and is_bound_later:
                observed.gaps.append(
                    Problem(f"the target stops before it sets `{first}`, so other agents are shown", kind="cut-short")
                )
                return
            graphs = [key for key, value in goal.namespace.items() if hasattr(type(value), "get_subgraphs")]
            hint = f"its graphs are: {', '.join(graphs)}" if graphs else ""
            raise EntryError(Problem(f"the module has no `{first}`", hint))
        value = functools.reduce(getattr, rest, goal.namespace[first])
        if isinstance(value, StandIn):
            return
        if frameworks.is_web_app(value):
            self._is_web_app, goal.only_named = True, False
            return
        if callable(value) and not hasattr(value, "invoke"):
            if missing_arguments(value):
                self._unbuilt_factories += [] if self.job.setup and spy.has_agent() else [value]
                return
            goal.has_called_factory = bool(inspect.signature(value).parameters)
            if self.job.after:
                serve_earlier_request(value, self.module.wait)
            before = len(spy.builds)
            value = call_factory(value, self.module.wait)
            self.built_by_name = spy.builds[before:]
        is_data = value is None or isinstance(value, str | int | float | dict | list)
        if is_data and not self.built_by_name and self.job.profile_of is None:
            raise EntryError(Problem(f"`{name}` gives a value of type {type(value).__name__}, not an agent"))
        self.named = value
