"""Which steps of a function may have an effect on the value of an expression. In doubt, one does."""

import ast
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.effects import (
    ONLY_READING,
    OUTSIDE,
    bound_by,
    changes_in,
    head_of,
    is_compound,
    nodes_of_step,
    parts_of_step,
)
from stacklint.syntax.scopes import (
    LOOPS,
    all_statements,
    ancestors,
    bound_name,
    first_name,
    last_name,
    per_scope,
)

_JUMPS = (ast.Break, ast.Continue, ast.Return)
_ANY_MODULE = "what any module of the project keeps"
_MODULE = "the module "


def flowing_into(
    parts: Iterable[ast.AST],
    function: FunctionNode,
    use: ast.AST,
    source: Source,
    names_in: Callable[[Iterable[ast.AST]], set[str]],
) -> set[ast.AST]:
    """With each step that binds or may change a name that they read, and the conditions under which that runs."""
    around = set(ancestors(source, use))
    built = {name for each in around if isinstance(each, ast.Assign | ast.AnnAssign) for name in bound_by(each)}
    pending: dict[ast.AST, set[str]] = {}
    feeding = _names_feeding(use, function) | built
    for statement, changed, calls in zip(
        all_statements(function)[1:], changes_in(function), _giving_calls_in(function), strict=True
    ):
        if statement in around and not is_compound(statement):
            inner = (each for each in nodes_of_step(statement) if isinstance(each, ast.comprehension | ast.NamedExpr))
            pending |= {each: set(filter(None, map(bound_name, ast.walk(each.target)))) for each in inner}
        else:
            stores = (each for each in getattr(statement, "targets", ()) if isinstance(each, ast.Attribute))
            states = {_state_behind(each, source) for each in calls}
            is_for_effect = bound_by(statement) and bound_by(statement).isdisjoint(feeding)
            states |= {_ANY_MODULE} if is_for_effect and any(map(_is_projects, states)) else set()
            states |= {
                first_name(each)
                for each in calls
                if isinstance(each.func, ast.Attribute) and each.func.attr not in ONLY_READING
            }
            pending[statement] = changed | states - {""} if built.isdisjoint(map(first_name, stores)) else {OUTSIDE}

    def read_by(own: set[ast.AST]) -> set[str]:
        read, getters = names_in(own), (each for each in _calls_in(own) if not (each.args or each.keywords))
        states = {_state_behind(each, source) for each in getters if first_name(each) in read}
        return read | states | ({_ANY_MODULE} if any(map(_is_projects, states)) else set())

    found, conditions = set(parts), _Conditions(function, use, source)
    names = {*read_by(found), OUTSIDE}
    while steps := [each for each, changed in pending.items() if changed & names]:
        new = {part for each in steps for part in (*parts_of_step(each), *conditions.new_for(each))}
        names |= read_by(new - found)
        found |= new
        for each in steps:
            del pending[each]
    return found


@per_scope
def _giving_calls_in(function: FunctionNode) -> list[list[ast.Call]]:
    """For each statement in it, the calls that have arguments."""
    return [[call for call in _calls_in([each]) if call.args or call.keywords] for each in all_statements(function)[1:]]


def _calls_in(steps: Iterable[ast.AST]) -> Iterator[ast.Call]:
    return (node for step in steps for node in nodes_of_step(step) if isinstance(node, ast.Call))


def _names_feeding(use: ast.AST, function: FunctionNode) -> set[str]:
    """The variables whose values go into any argument of it."""
    names = {each.id for each in ast.walk(use) if isinstance(each, ast.Name)}
    for statement in sorted(all_statements(function)[1:], key=_line_of, reverse=True):
        if not names.isdisjoint(bound_by(statement)):
            names |= {each.id for each in nodes_of_step(statement) if isinstance(each, ast.Name)}
    return names


def _is_projects(state: str) -> bool:
    package = state.removeprefix(_MODULE).partition(".")[0]
    is_known = package in sys.stdlib_module_names or package.startswith(("langchain", "langgraph", "deepagents"))
    return state.startswith(_MODULE) and not is_known


def _state_behind(call: ast.Call, source: Source) -> str:
    """What a function may keep between calls. Of another module's, one may set what the next gives."""
    if last_name(call)[:1].isupper() or last_name(call) in ONLY_READING or source.tree is None:
        return ""
    origin = _origins_in(source.tree).get(first_name(call), "")
    return origin if isinstance(call.func, ast.Name) or origin != OUTSIDE else ""


@per_scope
def _origins_in(module: ast.Module) -> dict[str, str]:
    origins = {}
    for statement in all_statements(module):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for each in statement.names:
                origins[str(bound_name(each))] = f"{_MODULE}{getattr(statement, 'module', None) or each.name}"
    functions = (each for each in module.body if isinstance(each, FunctionNode))
    return origins | {each.name: OUTSIDE for each in functions if any(OUTSIDE in own for own in changes_in(each))}


class _Conditions:
    """Those around a statement, those that choose a round of its loop, and all that may raise past it or into it."""

    def __init__(self, function: FunctionNode, use: ast.AST, source: Source) -> None:
        self._function, self._source = function, source
        self._around_use = set(ancestors(source, use))
        later = (each for each in all_statements(function) if _line_of(each) > _line_of(use))
        self._returns = sorted((each for each in later if isinstance(each, ast.Return)), key=_line_of, reverse=True)
        """Each may skip a later edit of what was built."""
        self._entered: set[ast.AST] = set()
        self._may_raise: dict[ast.AST, list[ast.AST]] = {}
        """By each block that catches, its statements that have not been given yet, with the first at the end."""

    def new_for(self, statement: ast.AST) -> Iterator[ast.AST]:
        """Without those that an earlier statement shares with it."""
        while self._returns and _line_of(self._returns[-1]) < _line_of(statement):
            yield from (part for block in self._blocks_around(self._returns.pop()) for part in head_of(block))
        for block in (*([statement] if isinstance(statement, LOOPS) else []), *self._blocks_around(statement)):
            if block not in self._entered:
                self._entered.add(block)
                inside = all_statements(block) if isinstance(block, LOOPS) else []
                choosing = (each for each in inside if isinstance(each, _JUMPS) or each in self._around_use)
                skipping = (above for each in choosing for above in self._blocks_around(each))
                yield from (part for each in {block, *skipping} for part in head_of(each))
                body = getattr(block, "body", ()) if _catches(block) else ()
                raising = (each for top in body for each in all_statements(top))
                self._may_raise[block] = sorted(raising, key=_line_of, reverse=True)
            earlier = self._may_raise[block]
            while earlier and _line_of(earlier[-1]) < getattr(statement, "lineno", math.inf):
                yield from parts_of_step(earlier.pop())

    def _blocks_around(self, node: ast.AST) -> Iterator[ast.AST]:
        return itertools.takewhile(lambda each: each is not self._function, ancestors(self._source, node))


def _line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def _catches(block: ast.AST) -> bool:
    managers = (each.context_expr for each in getattr(block, "items", ()))
    return bool(getattr(block, "handlers", None)) or "suppress" in map(last_name, managers)
