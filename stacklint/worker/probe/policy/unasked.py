"""The ways in which a run gets past a pause with no person asked."""

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from langgraph.constants import TAG_HIDDEN
from langgraph.types import Command

from stacklint.snapshot import Place, Problem, Trial
from stacklint.syntax.builders import called_name
from stacklint.syntax.scopes import LOOPS, AnyFunction, bound_name, first_name, last_name, parameter_names
from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.dependence import passed_to
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.function_facts import facts_of
from stacklint.worker.probe.proof.reachable import Reachable, is_graph
from stacklint.worker.probe.proof.root_code import RUN_METHODS
from stacklint.worker.probe.proof.run_code import members_of_graph
from stacklint.worker.source.code import imported_sources

_EDITING_A_RUN = ("update_state", "aupdate_state", "bulk_update_state", "abulk_update_state")


def way_past_pauses(builders: Collection[Any], callers: list[Any]) -> str:
    """Empty if there is none. `callers` are the graphs and other runnables whose code runs those of the builders."""
    members = (members_of_graph(each) if is_graph(each) else [each] for each in callers)
    code = Reachable([each for own in members for each in own], (), is_graph)
    graphs = [each for each in spy.compiled_graphs if holds(builders, each.builder)]
    breakpoints = [names for each in graphs for names in (each.interrupt_before_nodes, each.interrupt_after_nodes)]
    has_answer = any(type(each) is Command and each.resume is not None for each in code.objects.values())
    is_steered = not code.words.isdisjoint(_EDITING_A_RUN) or any(map(_steers_by_itself, code.functions))
    if has_answer or is_steered or (any(breakpoints) and _may_continue(code)):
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


def _steers_by_itself(function: AnyFunction) -> bool:
    """With an answer of its own, or with a `Command` for another graph than the one that it is a node of."""
    facts = facts_of(function)
    answers = (each.value for call in facts.calls for each in call.keywords if each.arg == "resume")
    commands = {call for call in facts.calls if last_name(call) == "Command"}
    steering = {call for call in commands if call.args or any(each.arg != "resume" for each in call.keywords)}
    inputs = [each for call in facts.calls if called_name(call).endswith(RUN_METHODS) for each in _inputs_of(call)]
    inputs += [each for value in inputs if isinstance(value, ast.Name) for each in _values_of(value.id, function)]
    is_sent = any(node in steering for value in inputs for node in ast.walk(value))
    return is_sent or not all(_is_an_answer(each, function) for each in answers)


def _inputs_of(run: ast.Call) -> list[ast.expr]:
    given = [*run.args[:1], *(each.value for each in run.keywords if each.arg in ("input", "inputs", None))]
    if called_name(run).endswith("batch"):
        return [item for each in given for item in getattr(each, "elts", [getattr(each, "elt", each)])]
    return given


def _is_an_answer(value: ast.AST, function: AnyFunction, seen: frozenset[str] = frozenset()) -> bool:
    """All of it comes of what `interrupt` or `input` has just given."""
    parts: Sequence[ast.AST] = ()
    match value:
        case ast.Call(func=ast.Name(id="interrupt" | "input")):
            return True
        case ast.Name(id=name) if name not in seen:
            seen, given = seen | {name}, _assigned_to(name, function)
            # An answer from before the loop was given to another question.
            loops = [each for each in facts_of(function).nodes if isinstance(each, LOOPS) and value in ast.walk(each)]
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
        facts = facts_of(function)
        calls = {call.func: call for call in facts.calls}
        runs = (each for each in facts.nodes if isinstance(each, ast.Attribute) and each.attr.endswith(RUN_METHODS))
        for run in runs:
            is_other = first_name(run) in of_others or last_name(run.value) in of_others
            has_input = run in calls and all(_is_an_input(each, function, code) for each in _inputs_of(calls[run]))
            if not (is_other or has_input):
                return True
    return False


def _is_an_input(
    value: ast.AST, function: AnyFunction, code: Reachable, seen: frozenset[ast.AST] = frozenset()
) -> bool:
    """It is certainly not None."""
    match value:
        case ast.Name(id=name) if value not in seen:
            given = [(each, function) for each in _assigned_to(name, function)]
            if is_state := _is_state(name, function):
                given = list(_passed_as(name, function, code))
            return bool(is_state or given) and all(_is_an_input(*each, code, seen | {value}) for each in given)
        case ast.IfExp(body=first, orelse=second):
            return all(_is_an_input(each, function, code, seen) for each in (first, second))
        case ast.Call():
            return last_name(value) == "dict" or last_name(value)[:1].isupper()
        case ast.Subscript(slice=ast.Constant(value="messages")):
            return True
        case ast.Constant(value=constant):
            return constant is not None
    return isinstance(value, ast.Dict | ast.List | ast.JoinedStr | ast.BinOp)


def _is_state(name: str, function: AnyFunction) -> bool:
    """The parameter by which a graph gives a node its state."""
    is_kept = sum(bound_name(each) == name for each in facts_of(function).nodes) == 1
    return name == "state" and is_kept and name in parameter_names(function) and not function.args.defaults


def _passed_as(name: str, function: AnyFunction, code: Reachable) -> Iterator[tuple[ast.expr, AnyFunction]]:
    """What the user's own calls give for a parameter, each with the function in which it stands."""
    if isinstance(function, ast.Lambda):
        return
    for caller in code.functions:
        calls = (each for each in facts_of(caller).calls if last_name(each) == function.name)
        yield from ((passed_to(function, each).get(name, each), caller) for each in calls)


def _assigned_to(name: str, function: AnyFunction) -> list[ast.expr]:
    """Empty unless plain assignments are all that binds it."""
    given = _values_of(name, function)
    return given if len(given) == sum(bound_name(each) == name for each in facts_of(function).nodes) else []


def _values_of(name: str, function: AnyFunction) -> list[ast.expr]:
    assignments = (each for each in facts_of(function).nodes if isinstance(each, ast.Assign))
    return [each.value for each in assignments if bound_name(each.targets[0]) == name]
