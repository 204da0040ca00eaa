"""What a node, a tool or a router returns: an update of the state, and where to go next."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from stacklint.kit.graphs.code import UNKNOWN, Code, Item, items_of, loop_source
from stacklint.syntax.mappings import Entry
from stacklint.syntax.scopes import bindings_in, last_name
from stacklint.syntax.values import Value

_COPYING = ("deepcopy", "copy", "replace", "asdict")
_COPYING_ITSELF = ("model_copy", "model_dump", "dict")


@dataclass(frozen=True)
class Target:
    """One place that a router or a `goto` names."""

    constant: object
    """As it is returned, before any path map. It may be `UNKNOWN`."""
    written: Value
    item: Item
    """The expression that it is one outcome of."""
    payload: Value | None = None
    """What its `Send` gives the node."""
    is_each: bool = False
    """A loop runs through all outcomes of the item."""

    @property
    def is_sent_repeatedly(self) -> bool:
        return self.payload is not None and self.item.repeats and not self.is_each


Choice = tuple[Target, ...]
"""One name, or all that one list may hold."""


@dataclass(frozen=True)
class Update:
    entries: tuple[Entry, ...] = ()
    bases: tuple[Value, ...] = ()
    """What it is made from, other than written dicts: the state, the result of a graph, or anything else."""

    @property
    def is_empty(self) -> bool:
        return not (self.entries or self.bases)


@dataclass(frozen=True)
class Result:
    code: Code
    at: Value
    update: Update = Update()
    goto: Value | None = None
    is_for_parent: bool = False
    is_command: bool = False

    @property
    def choices(self) -> list[Choice]:
        return choices_of(self.code, self.goto) if self.goto else [()]

    @property
    def is_on_error(self) -> bool:
        around = (above for each in (self.at, *self.at.body.calls) for above in each.ancestors())
        return any(isinstance(above, ast.ExceptHandler) for above in around)


def results_of(code: Code) -> list[Result]:
    origins = (origin for returned in code.body.returned for origin in returned.origins())
    found = [_result(code, each) for origin in origins for each in _commands_in(origin) or [origin]]
    return [*found, *(Result(code, point) for point in code.body.empty_exits())]


def _is_command(value: Value) -> bool:
    callee = getattr(value.node, "func", None)
    return (last_name(callee.value) if isinstance(callee, ast.Subscript) else value.called()) == "Command"


def _commands_in(origin: Value) -> list[Value]:
    return [each for item in items_of(origin) or () for each in item.value.origins() if _is_command(each)]


def _result(code: Code, origin: Value) -> Result:
    if not _is_command(origin):
        return Result(code, origin, update_of(code, origin))
    update, goto, graph = (next(origin.keyword_values(name), None) for name in ("update", "goto", "graph"))
    is_for_parent = graph is not None and not all(map(_is_none, graph.origins()))
    return Result(code, origin, update_of(code, update) if update else Update(), goto, is_for_parent, is_command=True)


def _is_none(origin: Value) -> bool:
    return isinstance(origin.node, ast.Constant) and origin.node.value is None


def update_of(code: Code, value: Value) -> Update:
    entries: list[Entry] = []
    bases, seen, pending = [], set(), [value]
    for mapping in pending:
        entries += mapping.entries(code.body)
        for part in (each for each in mapping.parts() if each.identity not in seen):
            seen.add(part.identity)
            if (copied := _copied_by(part)) is not None:
                pending += copied
                entries += _keyword_entries(part)
            elif not _is_written(part):
                bases.append(part)
    if any(map(code.is_state, bases)):
        entries += _attributes_set(code)
    named = (entry if entry.key else replace(entry, key=code.text_of(entry.written)) for entry in entries)
    return Update(tuple({entry.written.node: entry for entry in named}.values()), tuple(bases))


def _is_written(part: Value) -> bool:
    """`parts` and `entries` have said all about it."""
    is_merge = isinstance(part.node, ast.Dict | ast.BinOp) or isinstance(part.parent, ast.AugAssign)
    return is_merge or _is_none(part) or part.called() in ("dict", "copy")


def _copied_by(part: Value) -> list[Value] | None:
    """What a copy, or a call of one of the user's classes of state, starts from. None for anything else."""
    if not isinstance(call := part.node, ast.Call):
        return None
    spread = [part.at(each.value) for each in call.keywords if each.arg is None]
    if isinstance(call.func, ast.Attribute) and call.func.attr in _COPYING_ITSELF:
        if all(each.arg in ("update", "deep") for each in call.keywords):
            return [part.at(call.func.value), *part.keyword_values("update")]
    elif call.args and any(name.rpartition(".")[2] in _COPYING for name in part.library_names()):
        return [part.at(call.args[0]), *spread]
    classes = [each.node for each in part.at(call.func).origins()]
    is_record = all(isinstance(each, ast.ClassDef) and "__init__" not in bindings_in(each) for each in classes)
    return spread if classes and is_record and not call.args else None


def _keyword_entries(call: Value) -> Iterator[Entry]:
    for keyword in getattr(call.node, "keywords", ()) if last_name(call.node) not in _COPYING_ITSELF else ():
        yield from [Entry(keyword.arg, call.at(keyword), call.at(keyword.value), call)] if keyword.arg else []


def _attributes_set(code: Code) -> Iterator[Entry]:
    """`state.key = value`, for a state that is a dataclass or a Pydantic model."""
    for key, values in code.stores.items():
        for value in values:
            for target in map(value.at, getattr(value.parent, "targets", ())):
                if isinstance(target.node, ast.Attribute):
                    yield Entry(key, target, value, target.at(target.node.value))


def choices_of(code: Code, value: Value, *, certain: bool = False) -> list[Choice]:
    """With `certain`, a value that a test on the way may have ruled out is `UNKNOWN`."""
    found: list[Choice] = []
    for origin in value.certain_origins() if certain else value.origins():
        use = _use_of(code, origin, value)
        if len(origin.origins()) > 1:
            found.append((Target(UNKNOWN, origin, Item(origin)),))
        elif (items := items_of(origin)) is None:
            found += [(target,) for target in _targets(code, Item(origin), use)]
        else:
            found.append(tuple(target for item in items for target in _targets(code, item, use)))
    return found


def _targets(code: Code, item: Item, use: Value) -> Iterator[Target]:
    for origin in item.value.origins():
        name, payload = origin, None
        if origin.called() == "Send" and (node := origin.argument("node", 0)):
            name, payload = node, origin.argument("arg", 1) or origin
        is_each = any(map(loop_source, name.origins()))
        for constant, written in code.constants_of(name):
            inside = next((each for each in (written, name, item.value) if _is_inside(code, each)), use)
            yield Target(UNKNOWN if item.is_spread else constant, inside, item, payload, is_each)


def _is_inside(code: Code, value: Value) -> bool:
    return value.body.call_stack[-1].node is code.body.node


def _use_of(code: Code, origin: Value, value: Value) -> Value:
    """Where the function itself names an origin: a shared constant is not where the choice is made."""
    uses = value.origins(stop=lambda step: not all(_is_inside(code, each) for each in step.earlier()))
    return next((use for use in uses if any(each.node is origin.node for each in use.origins())), value)


def go_together(first: Target, second: Target) -> bool:
    """Whether two targets of one choice can be in the list at once."""
    one, other = first.item.value, second.item.value
    if one.node is other.node:
        return first.item.repeats or (first.is_each and not isinstance(one.parent, ast.ListComp | ast.GeneratorExp))
    if one.body is other.body and one.body.flow and not (one.leads_to(other) or other.leads_to(one)):
        return False
    return not (_is_fallback(one) or _is_fallback(other) or are_exclusive(one, other))


def are_exclusive(one: Value, other: Value) -> bool:
    """They stand under opposite tests, or under tests of one thing for two values."""
    tests, others = _demands_around(one), _demands_around(other)
    return any(others.get(subject, constant) != constant for subject, constant in tests.items())


def _is_fallback(item: Value) -> bool:
    """It is added to a list only while that is empty."""
    owner = getattr(getattr(item.parent, "func", None), "value", None)
    name, demands = ast.unparse(owner) if owner else "", _demands_around(item)
    return demands.get(f"bool({name})") == "False" or demands.get(f"len({name})") == "0"


def _demands_around(value: Value) -> dict[str, str]:
    """What the `if`s whose bodies hold it take for granted: the value of each expression, as text."""
    demands = {}
    for inner, above in pairwise((value.node, *value.ancestors())):
        match above.test if isinstance(above, ast.If) and inner in above.body else None:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
                demands[ast.unparse(left)] = ast.unparse(right)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                demands[f"bool({ast.unparse(operand)})"] = "False"
            case ast.expr() as test:
                demands[f"bool({ast.unparse(test)})"] = "True"
    return demands
