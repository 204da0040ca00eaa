"""The ways in which a run gets past a pause with no person asked."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from langgraph.constants import TAG_HIDDEN

from stacklint.snapshot import Place, Problem, Trial
from stacklint.syntax.builders import called_name
from stacklint.syntax.scopes import AnyFunction, bound_name, first_name, last_name, parameter_names
from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.function_facts import facts_of
from stacklint.worker.probe.proof.reachable import Reachable, is_graph
from stacklint.worker.probe.proof.root_code import RUN_METHODS, members_of_graph
from stacklint.worker.source.code import imported_sources

_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def way_past_pauses(builders: Collection[Any], callers: list[Any]) -> str:
    """Empty if there is none. `callers` are the graphs whose code runs those of the builders."""
    code = Reachable([each for graph in callers for each in members_of_graph(graph)], (), is_graph)
    graphs = [each for each in spy.compiled_graphs if holds(builders, each.builder)]
    breakpoints = [names for each in graphs for names in (each.interrupt_before_nodes, each.interrupt_after_nodes)]
    has_answer = any(is_a(each, "Command") and each.resume is not None for each in code.objects.values())
    if has_answer or any(map(_answers_by_itself, code.functions)) or (any(breakpoints) and _may_continue(code)):
        return "the code that runs it may end its pause, with no person asked"
    if imported_sources("interrupt_before_nodes") or imported_sources("interrupt_after_nodes"):
        return "the project's code may take the breakpoints off a compiled graph"
    if "*" in breakpoints and (imported_sources("TAG_HIDDEN") or imported_sources(TAG_HIDDEN)):
        return f"a breakpoint at `*` does not hold in a run with the tag `{TAG_HIDDEN}`"
    return ""


def with_pause_in_doubt(trial: Trial, way: str, place: Place) -> Trial:
    if not way or trial.at_most != "pauses":
        return trial
    return replace(trial, at_most="runs", varies=True, doubt=Problem(way, place=place, kind="bypass"))


def _answers_by_itself(function: AnyFunction) -> bool:
    answers = (each.value for call in facts_of(function).calls for each in call.keywords if each.arg == "resume")
    return not all(_is_an_answer(each, function) for each in answers)


def _is_an_answer(value: ast.AST, function: AnyFunction, seen: frozenset[str] = frozenset()) -> bool:
    """All of it comes of what `interrupt` or `input` has just given."""
    parts: Sequence[ast.AST] = ()
    match value:
        case ast.Call(func=ast.Name(id="interrupt" | "input")):
            return True
        case ast.Name(id=name) if name not in seen:
            seen, given = seen | {name}, _assigned_to(name, function)
            # An answer from before the loop was given to another question.
            loops = [each for each in facts_of(function).nodes if isinstance(each, _LOOPS) and value in ast.walk(each)]
            parts = given if all(each in ast.walk(loop) for each in given for loop in loops) else ()
        case ast.Dict(values=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
            pass
        case ast.IfExp(test=part) | ast.Compare(left=part) | ast.Subscript(value=part) | ast.ListComp(elt=part):
            parts = [part]
        case ast.Call(func=ast.Attribute(value=part), args=[]):
            parts = [part]
    return bool(parts) and all(_is_an_answer(each, function, seen) for each in parts)


def _may_continue(code: Reachable) -> bool:
    """A run that is given no input goes on from its breakpoint."""
    held = [each for each in code.objects.values() if is_a(each, "Runnable")]
    of_graphs = {name for each in held if is_graph(each) for name in code.names_of(each)}
    of_others = {name for each in held for name in code.names_of(each)} - of_graphs
    for function in code.functions:
        for call in (each for each in facts_of(function).calls if called_name(each).endswith(RUN_METHODS)):
            given = [*call.args[:1], *(each.value for each in call.keywords if each.arg in ("input", None))]
            if called_name(call).endswith("batch"):
                given = [item for each in given for item in getattr(each, "elts", [getattr(each, "elt", each)])]
            is_other = first_name(call) in of_others or last_name(getattr(call.func, "value", call)) in of_others
            if not is_other and not all(_is_an_input(each, function) for each in given):
                return True
    return False


def _is_an_input(value: ast.AST, function: AnyFunction, seen: frozenset[str] = frozenset()) -> bool:
    """It is certainly not None."""
    match value:
        case ast.Name(id=name) if name not in seen:
            given = _assigned_to(name, function)
            is_state = name == "state" and sum(bound_name(each) == name for each in facts_of(function).nodes) == 1
            is_state = is_state and name in parameter_names(function) and not function.args.defaults
            return is_state or (bool(given) and all(_is_an_input(each, function, seen | {name}) for each in given))
        case ast.IfExp(body=first, orelse=second):
            return _is_an_input(first, function, seen) and _is_an_input(second, function, seen)
        case ast.Call():
            return last_name(value) == "dict" or last_name(value)[:1].isupper()
        case ast.Subscript(slice=ast.Constant(value="messages")):
            return True
        case ast.Constant(value=constant):
            return constant is not None
    return isinstance(value, ast.Dict | ast.List | ast.JoinedStr | ast.BinOp)


def _assigned_to(name: str, function: AnyFunction) -> list[ast.expr]:
    """Empty unless plain assignments are all that binds it."""
    nodes = facts_of(function).nodes
    given = [each.value for each in nodes if isinstance(each, ast.Assign) and bound_name(each.targets[0]) == name]
    return given if len(given) == sum(bound_name(each) == name for each in nodes) else []
