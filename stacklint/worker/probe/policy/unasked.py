"""The ways in which a run gets past a pause with no person asked."""

import ast
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from langgraph.constants import TAG_HIDDEN

from stacklint.snapshot import Place, Problem, Trial
from stacklint.syntax.builders import called_name
from stacklint.syntax.scopes import bound_name
from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.reachable import Reachable, is_graph
from stacklint.worker.probe.proof.root_code import RUN_METHODS, members_of_graph
from stacklint.worker.source.code import imported_sources


def way_past_pauses(builders: Collection[Any], callers: list[Any]) -> str:
    """Empty if there is none. `callers` are the graphs whose code runs those of the builders."""
    code = Reachable([each for graph in callers for each in members_of_graph(graph)], (), is_graph)
    has_answer = any(is_a(each, "Command") and each.resume is not None for each in code.objects.values())
    if has_answer or any(map(_resumes_unasked, code.functions)):
        return "the code that runs it may end its pause, with no person asked"
    if imported_sources("interrupt_before_nodes") or imported_sources("interrupt_after_nodes"):
        return "the project's code may take the breakpoints off a compiled graph"
    graphs = (each for each in spy.compiled_graphs if holds(builders, each.builder))
    stops_at_any = any("*" in (each.interrupt_before_nodes, each.interrupt_after_nodes) for each in graphs)
    if stops_at_any and (imported_sources("TAG_HIDDEN") or imported_sources(TAG_HIDDEN)):
        return f"a breakpoint at `*` does not hold in a run with the tag `{TAG_HIDDEN}`"
    return ""


def with_pause_in_doubt(trial: Trial, way: str, place: Place) -> Trial:
    if not way or trial.at_most != "pauses":
        return trial
    return replace(trial, at_most="runs", varies=True, doubt=Problem(way, place=place, kind="bypass"))


def _resumes_unasked(function: ast.AST) -> bool:
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    inputs = (
        each
        for call in calls
        if called_name(call).endswith(RUN_METHODS)
        for each in (*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "input"))
    )
    answers = (each.value for call in calls for each in call.keywords if each.arg == "resume")
    is_continued = any(_may_be_none(each, function) for each in inputs)
    return is_continued or not all(_holds_answer(each, function) for each in answers)


def _holds_answer(value: ast.AST, function: ast.AST) -> bool:
    """What `interrupt` or `input` gave, on every way to it."""
    match value:
        case ast.Call(func=ast.Name(id="interrupt" | "input")):
            return True
        case ast.Name(id=name):
            bound = [each for each in ast.walk(function) if bound_name(each) == name]
            given = _assigned_to(name, function)
            return len(given) == len(bound) > 0 and all(_holds_answer(each, each) for each in given)
        case ast.IfExp(test=test) | ast.BoolOp(values=[test, *_]):
            return _holds_answer(test, function)
    return any(_holds_answer(each, function) for each in ast.iter_child_nodes(value))


def _may_be_none(value: ast.AST, function: ast.AST) -> bool:
    """A run that is given no input goes on from its breakpoint."""
    match value:
        case ast.Name(id=name):
            return any(_may_be_none(each, each) for each in _assigned_to(name, function))
        case ast.IfExp(body=first, orelse=second):
            return _may_be_none(first, function) or _may_be_none(second, function)
        case ast.Tuple(elts=items):
            return any(_may_be_none(each, function) for each in items)
    return isinstance(value, ast.Constant) and value.value is None


def _assigned_to(name: str, function: ast.AST) -> list[ast.expr]:
    assignments = (each for each in ast.walk(function) if isinstance(each, ast.Assign))
    return [each.value for each in assignments if name in map(bound_name, ast.walk(each.targets[0]))]
