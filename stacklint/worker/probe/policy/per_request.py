"""Whether what a server passes to a factory, and no scenario has fixed, may decide who reaches a tool."""

import ast
import fnmatch
import functools
from collections.abc import Iterator, Sequence
from typing import cast

from stacklint.snapshot import Place, Problem, Site
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.snapshot.policy import ANY_NAME
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.effects import lasting_edits
from stacklint.syntax.factories import deciding_nodes, deciding_parts, harmless_parts, names_read_in
from stacklint.syntax.influence import flowing_into
from stacklint.syntax.scopes import bindings_in, first_name, last_name, parameter_names
from stacklint.worker.load import request_parts
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import passed_to
from stacklint.worker.load.made_up.marking import assumptions_gap
from stacklint.worker.load.request_parts import SIGNED_IN_USER, USER_KEY
from stacklint.worker.probe.policy.tool_runs import tools_named
from stacklint.worker.probe.proof.function_facts import facts_of
from stacklint.worker.probe.proof.reachable import Reachable, is_graph
from stacklint.worker.probe.proof.run_code import project_names
from stacklint.worker.probe.proof.values import is_simple
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import Code, at_site, first_line, namespace_of
from stacklint.worker.source.writers import function_called, statements_in, writers_in
from stacklint.worker.spy.profiles import has_profiles


def decided_by_request(sites: Sequence[Site], *, may_ask: bool, of_backend: bool = False) -> Problem | None:
    """`sites` led to a constructor. What a tool is made from matters only if its code `may_ask`."""
    stack = [code for site in sites if (code := at_site(site))] if request_parts.reads or assumptions.made else []
    if not stack or not isinstance(call := stack[0].node, ast.Call):
        return None
    backends = [each.value for each in call.keywords if each.arg == "backend"]
    tools = [*call.args[1:2], *(each.value for each in call.keywords if each.arg == "tools")] if not may_ask else []
    others = [each for each in deciding_parts(call, has_profiles=has_profiles()) if each not in (*backends, *tools)]
    deciding = {*_flowing(stack, backends if of_backend else others)}
    for_tools, for_their_choice = {*_flowing(stack, tools)}, {*_flowing(stack, tools, only_choice=True)}
    deciding |= for_tools if _names_a_tool(for_tools - for_their_choice, stack) else for_their_choice
    if any(_is_made_up(each, stack) for each in deciding if isinstance(each, ast.Name)):
        return assumptions_gap()
    is_chosen = (current.job.only_named or _imports_its_result()) and not any(map(_is_in_served_factory, stack))
    for read, what in request_parts.reads.items():
        codes = [code for site in read if (code := at_site(site))]
        is_lost = is_chosen or not any(map(_is_in_served_factory, codes))
        if is_lost or any(_tested_at(code.node) in deciding for code in codes):
            advice = f"give each kind of user a scenario, with `context.{USER_KEY}`" if what == SIGNED_IN_USER else ""
            message = f"the factory may choose its tools or guards by {what}, which each request sets anew"
            return Problem(message, advice, Place("call", read), "signed-in" if advice else "depends")
    return None


def kept_between_requests(sites: Sequence[Site], code: Reachable) -> Problem | None:
    """What a served factory keeps of one request holds for the next, which may be another user's."""
    stack = [each for site in sites if (each := at_site(site))]
    for read in (*request_parts.reads, *request_parts.stated_reads):
        for use in (each for site in read if (each := at_site(site)) and isinstance(each.scope, FunctionNode)):
            for statement, names in lasting_edits(cast(FunctionNode, use.scope)):
                edit = use.at(statement)
                if current.job.other_contexts and _is_keyed(statement):
                    continue  # A variant for each other scenario shows whether the keys keep the users apart.
                tests = (getattr(above, "test", None) for _, above in edit.steps_up())
                if _tested_at(use.node) not in set(_flowing([edit], [statement, *filter(None, tests)])):
                    continue
                values = (namespace_of(use.source).get(name) for name in names)
                is_in_agent = any(id(each) in code.objects and not is_simple(each) for each in values)
                if (
                    is_in_agent
                    or names & _names_deciding(stack, but=statement)
                    or any(statement is each.statement for each in stack)
                ):
                    message = "the factory keeps something of one request, which may then hold for another user"
                    return Problem(message, place=edit.place, kind="depends")
    return None


def _is_keyed(statement: ast.AST) -> bool:
    keys = (each.slice for each in getattr(statement, "targets", ()) if isinstance(each, ast.Subscript))
    return any(not isinstance(each, ast.Constant) for each in keys)


def _names_deciding(stack: list[Code], but: ast.AST | None = None) -> set[str]:
    calls = [each.node for each in stack[:1] if isinstance(each.node, ast.Call)]
    nodes = {each for call in calls for each in _flowing(stack, deciding_parts(call))} - {
        *(ast.walk(but) if but else ())
    }
    return {each.id for each in nodes if isinstance(each, ast.Name)}


def added_later(sites: Sequence[Site]) -> Iterator[tuple[str, Problem]]:
    """The tools that code which has not run may put into a list that the agent is built from."""
    holders = project_names().late_holders
    stack = [each for site in sites if (each := at_site(site))] if holders else []
    is_built_later = any(isinstance(each.scope, FunctionNode) for each in stack)
    for name in sorted(_names_deciding(stack) & holders.keys()) if is_built_later else ():
        is_global = any(name in namespace_of(each.source) for each in stack)
        cause = Problem(f"other code may add it to `{name}`", place=Place("call", tuple(sites)), kind="bypass")
        yield from ((tool, cause) for each in holders[name] if is_global for tool in tools_named(each))


def _is_made_up(variable: ast.Name, stack: list[Code]) -> bool:
    """A parameter of a function that no code has called."""
    made_up = {*assumptions.names, *assumptions.earlier_names}
    scopes = ((code.source.path, scope) for code in stack for scope in code.scopes if isinstance(scope, FunctionNode))
    having = (scope for path, scope in scopes if (path, first_line(scope), variable.id) in made_up)
    return any(variable in facts_of(scope).nodes for scope in having)


def _flowing(stack: list[Code], parts: Sequence[ast.AST], *, only_choice: bool = False) -> Iterator[ast.AST]:
    """The syntax that may have an effect on those parts of the first call, in each function that led to it."""
    for use, caller in zip(stack, [*stack[1:], None], strict=True):
        harmless_in = functools.partial(_harmless_in, use, only_choice=only_choice)
        names_in = functools.partial(names_read_in, harmless_in=harmless_in)
        flowing = {*parts, *(_choosing_result(use) if current.job.only_named or _imports_its_result() else ())}
        for function in (each for each in use.scopes if isinstance(each, FunctionNode)):
            flowing = flowing_into(flowing, function, use.node, use.source, names_in)
        yield from deciding_nodes(flowing, harmless_in)
        parts = _given_by(caller.node, use.scope, names_in(flowing)) if caller else []


def _imports_its_result() -> bool:
    """Whether a served factory may return an agent of a file that this run has not imported."""
    codes = (code for read in request_parts.reads for site in read if (code := at_site(site)))
    for function in {code.scope for code in codes if _is_in_served_factory(code)}:
        bindings = bindings_in(cast(FunctionNode, function))
        results = (each.value for each in statements_in(function) if isinstance(each, ast.Return) and each.value)
        plain = (first_name(each) for each in results if last_name(each) not in CONSTRUCTORS)
        if any(isinstance(binding, ast.alias) for name in plain for binding in bindings.get(name, ())):
            return True
    return False


def _choosing_result(use: Code) -> Iterator[ast.AST]:
    """What decides which agent a function returns. Of a named target, only that one is tried."""
    around = {above for _, above in use.steps_up()}
    for result in (each for each in statements_in(use.scope) if isinstance(each, ast.Return)):
        above = (each for _, each in (use if result in around else use.at(result)).steps_up())
        yield from filter(None, (getattr(each, "test", None) or getattr(each, "subject", None) for each in above))
        yield from [] if result in around else [result]


def _names_a_tool(nodes: set[ast.AST], stack: list[Code]) -> bool:
    """Then a tool that is made from those values may be handed it."""
    names = {each.id for each in nodes if isinstance(each, ast.Name)}
    spaces = [namespace_of(each.source) for each in stack]
    code = Reachable([space[name] for space in spaces for name in names & space.keys()], (), is_graph)
    tried = [*current.job.tried, *(name for name, _ in current.job.tried_calls)]
    named = {*names, *(tool.name for tool in code.tools), *(each.__name__ for each in code.functions.values())}
    return any(fnmatch.filter(named, each) for each in tried if each != ANY_NAME) or bool(
        code.tools and ANY_NAME in tried
    )


def _given_by(call: ast.AST, function: ast.AST, names: set[str]) -> list[ast.AST]:
    """The arguments of a call that become those names, or all of it if that is not plain."""
    call = call.value if isinstance(call, ast.Await) else call
    if not (isinstance(call, ast.Call) and isinstance(function, FunctionNode) and last_name(call) == function.name):
        return [call]
    passed = passed_to(function, call)
    is_plain = passed.keys() <= parameter_names(function) and len(passed) == len(call.args) + len(call.keywords)
    is_plain = is_plain and not any(isinstance(each, ast.Starred) for each in call.args)
    return [call.func, *(value for name, value in passed.items() if name in names)] if is_plain else [call]


def _harmless_in(use: Code, node: ast.AST, *, only_choice: bool) -> list[ast.AST]:
    """A tool that is made from a value is there whatever the value is."""
    if only_choice and "tool" in map(last_name, getattr(node, "decorator_list", ())):
        return list(getattr(node, "body", ()))
    if only_choice and isinstance(node, ast.List):
        return [each for each in node.elts if isinstance(each, ast.Call) and _makes_one_tool(use.at(each), each)]
    return harmless_parts(node, has_profiles=has_profiles())


def _makes_one_tool(code: Code, call: ast.Call) -> bool:
    """As a function does that defines a tool of a fixed name, and returns it."""
    if (function := function_called(code, call)) is None:
        return False
    results = [each.value for each in statements_in(function.node) if isinstance(each, ast.Return)]
    writers = writers_in(function.node).get(getattr(results[0], "id", ""), []) if len(results) == 1 else []
    if len(writers) != 1 or not isinstance(made := writers[0], FunctionNode):
        return False
    given = (node for each in made.decorator_list for node in ast.walk(each) if isinstance(node, ast.Name))
    bindings = bindings_in(cast(FunctionNode, function.node))
    return all(isinstance(binding, ast.alias) for each in given for binding in bindings.get(each.id, ()))


def _is_in_served_factory(code: Code) -> bool:
    """Otherwise nothing tells where the value went, as after a read in another thread."""
    served = {*assumptions.configured, *(each[:2] for each in assumptions.incomplete)}
    return (code.source.path, first_line(code.scope)) in served


def _tested_at(node: ast.AST) -> ast.AST:
    """Python puts a test of truth, and a step of a loop, down to the whole statement."""
    parts = (getattr(node, name, None) for name in ("test", "iter", "subject")) if isinstance(node, ast.stmt) else ()
    return next(filter(None, parts), node)
