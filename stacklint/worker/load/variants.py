"""The other builds that a target's code tells apart: with its optional keys set, or with another `configurable`."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stacklint.secrets import names_credential
from stacklint.snapshot import Snapshot
from stacklint.snapshot.variant import Variant
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Codebase, Value
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import Dependence
from stacklint.worker.load.made_up.optional_keys import is_tested_as_switch
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import at_site, first_line
from stacklint.worker.spy.tree import LiveAgent

_TABLE = "configurable"
_KEPT_OF_START = ("with_examples", "variables", "with_django", "folder", "is_rewriting", "late_chains")
_SAME_TEXT = ("lower", "upper", "casefold", "strip")

_Literal = str | int | float


def with_possible_variants(snapshot: Snapshot, roots: Sequence[LiveAgent]) -> Snapshot:
    keys = _optional_keys(snapshot, roots)
    variants = (*([Variant(keys)] if keys else []), *dict.fromkeys(_configured(snapshot)))
    is_called = current.job.name in current.job.served and goal.has_called_factory
    variants += tuple(Variant(after=name) for name in current.job.other_contexts if is_called)
    start = {name: getattr(current.job.start, name) for name in _KEPT_OF_START}
    return replace(snapshot, possible_variants=variants, start=start) if variants else snapshot


def _optional_keys(snapshot: Snapshot, roots: Sequence[LiveAgent]) -> tuple[str, ...]:
    """Those that an agent may depend on. A key for tracing or for a web server is not worth another import."""
    unset = ((word, name) for word, name in assumptions.unset.items() if names_credential(name))
    tested = (name for word, name in unset if is_tested_as_switch(word, snapshot.sources.values()))
    keys = {*assumptions.optional_keys, *tested}.difference(current.job.env)
    if current.job.tried or current.job.tried_calls:  # A policy's pass may not rest on this search.
        return tuple(sorted(keys))
    causes = set()
    for sites in {agent.call.place.sites for root in roots for agent in root.walk()} if keys else ():
        dependence = Dependence(sites, {}, is_failure=True)
        for call in filter(None, map(at_site, sites)):
            causes |= {cause.name for cause in (*dependence.of(call), *dependence.of_conditions(call))}
        if dependence.has_given_up:
            return tuple(sorted(keys))
    return tuple(sorted(keys & causes))


def _configured(snapshot: Snapshot) -> Iterator[Variant]:
    project = Codebase(snapshot.sources)
    for path, line in sorted(assumptions.configured):
        source = snapshot.sources.get(path)
        functions = (node for node in (source.nodes if source else ()) if isinstance(node, FunctionNode))
        if source is None or (factory := next((each for each in functions if first_line(each) == line), None)) is None:
            continue
        for subject, literals in (each for value in project.body(source, factory).walk() for each in _choices(value)):
            for key, defaults in _reads(subject):
                values = literals or [not each for each in defaults or [False] if isinstance(each, bool)]
                is_free = key not in (current.job.context or ()) and key != "thread_id" and not key.startswith("__")
                yield from (Variant((), key, each) for each in values if is_free and each not in defaults)


def _choices(value: Value) -> Iterator[tuple[Value, list[_Literal]]]:
    """What a node compares with literals. With none, it tests the truth of a switch."""
    found: list[tuple[ast.expr, list[_Literal]]] = []
    match value.node:
        case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[right]):
            found = [(left, _members(value.at(right)))]
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()], comparators=[right]):
            found = [(left, _literals(value.at(right))), (right, _literals(value.at(left)))]
        case ast.Match(subject=subject, cases=cases):
            patterns = (each for case in cases for each in ast.walk(case.pattern) if isinstance(each, ast.MatchValue))
            found = [(subject, [literal for each in patterns for literal in _literals(value.at(each.value))])]
        case ast.Subscript(value=table, slice=key) | ast.Call(func=ast.Attribute(table, "get"), args=[key, *_]):
            found = [] if isinstance(key, ast.Constant) else [(key, _members(value.at(table)))]
        case ast.If(test=test) | ast.IfExp(test=test):
            yield from ((each, []) for each in _operands(value.at(test)) if _is_only_tested(each))
    yield from ((value.at(subject), literals) for subject, literals in found if literals)


def _operands(test: Value) -> list[Value]:
    if isinstance(test.node, ast.UnaryOp | ast.BoolOp):
        parts = test.node.values if isinstance(test.node, ast.BoolOp) else [test.node.operand]
        return [each for part in parts for each in _operands(test.at(part))]
    return [test]


def _is_only_tested(operand: Value) -> bool:
    """A value that is used as well, such as a user's name, is no switch, and `True` would be of the wrong type."""
    if not isinstance(operand.node, ast.Name | ast.Attribute):
        return isinstance(operand.node, ast.Call | ast.Subscript)
    alike = (each for each in operand.body.nodes if isinstance(getattr(each, "ctx", None), ast.Load))
    uses = (operand.at(each) for each in alike if last_name(each) == last_name(operand.node))
    return all(isinstance(use.parent, ast.UnaryOp) or _is_in_test(use) for use in uses)


def _is_in_test(use: Value) -> bool:
    whole = use.at(use.parent) if isinstance(use.parent, ast.BoolOp) else use
    return getattr(whole.parent, "test", None) is whole.node


def _literals(value: Value) -> list[_Literal]:
    """A member of an enum counts by its value. What may be anything else as well is no literal."""
    if isinstance(value.node, ast.Attribute) and value.node.attr == "value":
        value = value.at(value.node.value)
    origins = value.origins()
    constants = [each.node.value for each in origins if isinstance(each.node, ast.Constant)]
    return [each for each in constants if isinstance(each, _Literal)] if len(constants) == len(origins) else []


def _members(table: Value) -> list[_Literal]:
    found = []
    for origin in table.origins():
        parts = origin.node.keys if isinstance(origin.node, ast.Dict) else getattr(origin.node, "elts", ())
        found += [literal for part in parts if part for literal in _literals(origin.at(part))]
    return found


def _reads(subject: Value) -> Iterator[tuple[str, list[_Literal]]]:
    """Each key of `configurable` that a value may be, with the defaults that it has."""
    origins = [each for each in subject.unfolded(_converted) if not _converted(each)]
    fallbacks = [literal for each in origins for literal in _literals(each)]
    for origin in origins:
        owner, key, default = _lookup(origin)
        if owner and isinstance(origin.node, ast.Attribute):
            made = (each for each in owner.origins() if isinstance(each.node, ast.Call))
            if any(_lookup(part)[1] == _TABLE for each in made for part in each.dependencies()):
                yield key, [*fallbacks, *_field_defaults(origin, key)]
        elif owner and any(_lookup(each)[1] == _TABLE for each in owner.unfolded(_converted)):
            yield key, [*fallbacks, *(_literals(default) if default else ())]


def _converted(value: Value) -> list[Value]:
    match value.node:
        case ast.Call(func=ast.Name(id="str" | "bool" | "int" | "dict"), args=[inner]):
            return [value.at(inner)]
        case ast.Call(func=ast.Attribute(value=inner, attr=method), args=[]) if method in _SAME_TEXT:
            return [value.at(inner)]
    return []


def _lookup(value: Value) -> tuple[Value | None, str, Value | None]:
    """What is looked into, the key, and the default."""
    match value.node:
        case ast.Attribute(value=owner, attr=name):
            return value.at(owner), name, None
        case ast.Subscript(value=owner, slice=key) | ast.Call(func=ast.Attribute(owner, "get"), args=[key, *_]):
            return value.at(owner), next(iter(value.at(key).strings()), ""), value.argument("default", 1)
    return None, "", None


def _field_defaults(reader: Value, name: str) -> list[_Literal]:
    fields = (each for each in reader.body.project.spelled(name) if isinstance(each.body.node, ast.ClassDef))
    values = (value for field in fields if isinstance(field.node, ast.Name) for value in field.origins())
    return [literal for value in values for literal in _literals(value.argument("default") or value)]
