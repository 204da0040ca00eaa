"""The agents that the target would have built, had more of it run."""

import ast
import functools
from collections.abc import Collection, Iterator
from typing import TypeVar

from stacklint.snapshot import Place, Problem, Site, Source
from stacklint.syntax.builders import (
    FunctionNode,
    builder_calls,
    building_definitions,
    called_name,
    is_deferred,
)
from stacklint.syntax.factories import names_read_in, uses_of
from stacklint.syntax.influence import flowing_into
from stacklint.syntax.scopes import all_statements, ancestors, bound_name, first_name, last_name
from stacklint.worker import spy
from stacklint.worker.load import request_parts
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.source.code import Code, at_site

_LOOPS = (ast.For, ast.AsyncFor, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
AnyExpression = TypeVar("AnyExpression", bound=ast.expr)
_ADVICE = "build the agents before you run any, or run them under `if __name__ == '__main__':`"


def construction_sites(source: Source) -> list[ast.Call]:
    """A `partial` of a constructor builds nothing by itself. The calls of the name that it is given do."""
    calls = builder_calls(source)
    holders = (source.parents[call] for call in calls if is_deferred(call))
    names = {last_name(target) for holder in holders for target in getattr(holder, "targets", ())}
    later = (
        (node for node in source.nodes if isinstance(node, ast.Call) and called_name(node) in names) if names else ()
    )
    return [*(call for call in calls if not is_deferred(call)), *later]


def unreached_calls(source: Source, imported_factories: Collection[str]) -> list[ast.Call]:
    """Constructors and imported factories that never ran, and further calls of a local factory behind a stop."""
    stacks = (_sites_in(stop.main_thread or stop.place, source) for stop in observed.stops if not stop.has_gone_on)
    stopped = [code for sites in stacks for site in sites[-1:] if (code := at_site(site))]
    local = {definition.name for found in building_definitions(source, imported_factories)[:1] for definition in found}
    calls = construction_sites(source)
    others = source.nodes if imported_factories or stopped else ()
    for call in (node for node in others if isinstance(node, ast.Call) and node not in calls):
        is_behind_stop = called_name(call) in local and any(
            call.lineno > stop.site.line and Code(source, call).scope is stop.scope for stop in stopped
        )
        if called_name(call) in imported_factories or is_behind_stop:
            calls.append(call)
    return _unrun(calls, source)


def unrun_uses(source: Source, factories: Collection[str]) -> list[ast.expr]:
    """A call with nothing but constants is like any other that is written the same."""
    uses = [use for use in uses_of(factories, source) if not _is_served(use, source)]
    missed = _unrun(uses, source)
    ran = [use for use in uses if use not in missed and isinstance(use, ast.Call)]
    parts = {call: (*call.args, *(each.value for each in call.keywords)) for call in ran}
    plain = (call for call in ran if all(isinstance(each, ast.Constant) for each in parts[call]))
    alike = {ast.unparse(call) for call in plain if isinstance(call.func, ast.Name)}
    objects = {getattr(call.func, "value", None) for call in ran}  # `Service(...)` in `Service(...).build()`.
    return [use for use in missed if ast.unparse(use) not in alike and use not in objects]


def _unrun(calls: list[AnyExpression], source: Source) -> list[AnyExpression]:
    names = _other_served_names()
    served = [each for each in source.nodes if isinstance(each, FunctionNode) and each.name in names] if names else []
    served += _chosen_by_stated_user(source)
    ran = {site.end for site in _build_sites(source)}
    ran |= {site.end for made in spy.user_graphs.compiled for site in _sites_in(made.place, source)}
    missed = (call for call in calls if source.site_of(call).end not in ran)
    return [call for call in missed if not any(_holds(each, call.lineno) for each in served)]


def _chosen_by_stated_user(source: Source) -> Iterator[FunctionNode]:
    """The served factories whose every choice of an agent goes by the user, whom the scenario gives."""
    sites = (site for read in request_parts.stated_reads for site in read if not request_parts.reads)
    reads = {code.node: code.scope for code in map(at_site, sites) if code and code.source.path == source.path}
    names_in = functools.partial(names_read_in, harmless_in=lambda _: [])
    for function in {each for each in reads.values() if isinstance(each, FunctionNode)}:
        ends = [each for each in ast.walk(function) if isinstance(each, ast.Return) or each in builder_calls(source)]
        around = {above for each in ends for above in ancestors(source, each) if above in all_statements(function)[1:]}
        tests = [getattr(each, "test", None) or getattr(each, "subject", None) for each in around if _chooses(each)]
        flows = (flowing_into([test], function, test, source, names_in) if test else () for test in tests)
        if function.name in current.job.served and all(
            any(node in reads for part in flow for node in ast.walk(part)) for flow in flows
        ):
            yield function


def _chooses(statement: ast.AST) -> bool:
    return isinstance(statement, ast.If | ast.Match | ast.ExceptHandler | FunctionNode)


def _is_served(use: ast.expr, source: Source) -> bool:
    """As in `graph = partial(build, False)` or `graph = cache(build)`. The target for that name calls it."""
    statement = source.parents[use if isinstance(use, ast.Call) else source.parents[use]]
    return any(last_name(target) in current.job.served for target in getattr(statement, "targets", ()))


def cut_short(source: Source, deciding: Collection[str]) -> Iterator[Problem]:
    """Stops behind which the code that has built agents would have built more. `deciding` are factories."""
    built = [site.line for site in _build_sites(source)]
    varying = [loop for use in uses_of(deciding, source) for loop in ancestors(source, use) if _varies_in(loop, use)]
    for stop in (stop for stop in observed.stops if not source.cells and not stop.was_skipped):
        lines = [site.line for site in _sites_in(stop.place, source)]
        if not lines and stop.during_import and stop.place.sites and not stop.has_gone_on:
            message = f"an imported module {stop.action} here, so the rest of the target did not run"
            yield Problem(message, _ADVICE, stop.place, "cut-short")
        repeats = (_LOOPS, FunctionNode) if stop.is_concurrent else _LOOPS
        for node in (*varying, *(node for node in source.nodes if isinstance(node, repeats) and not stop.has_gone_on)):
            if any(_holds(node, line) for line in lines) and any(_holds(node, line) for line in built):
                message = f"the target {stop.action} here, so the agents of any further round were not built"
                yield Problem(message, _ADVICE, stop.place, "cut-short")
                break


def _varies_in(loop: ast.AST, use: ast.expr) -> bool:
    if not isinstance(loop, (*_LOOPS, ast.While)):
        return False
    changed = {bound_name(each) for each in ast.walk(loop)} | {first_name(getattr(loop, "test", loop))}
    return any(isinstance(each, ast.Name) and each.id in changed for each in ast.walk(use))


def _build_sites(source: Source) -> list[Site]:
    calls: list[spy.ConstructorCall] = [*spy.builds, *spy.deep_calls]
    return [site for call in calls for site in call.place.sites if site.path == source.path]


def _sites_in(place: Place, source: Source) -> list[Site]:
    return [site for site in place.sites if site.path == source.path]


def _other_served_names() -> set[str]:
    """The file's other graphs in `langgraph.json`, each of which is a target of its own."""
    return set(current.job.served) - {current.job.name} if current.job.name else set()


def _holds(node: ast.AST, line: int) -> bool:
    return int(getattr(node, "lineno", 0)) <= line <= int(getattr(node, "end_lineno", 0))
