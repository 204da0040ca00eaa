"""The ways to a call that did not run, the most faithful first: through its callers, then with made-up arguments."""

import ast
import itertools
from collections.abc import Callable, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls, called_name, other_names_of
from stacklint.worker.load.goal import CallChain
from stacklint.worker.source.code import Code

MAX_CALLER_DEPTH = 3
MAX_CHAINS_THROUGH_CALLERS = 3

Elsewhere = Callable[[str], list[Source]]
"""The other files that mention a name."""


def chains_to(call: Code, elsewhere: Elsewhere) -> list[CallChain]:
    through_callers = itertools.islice(_ways(call, MAX_CALLER_DEPTH, elsewhere), MAX_CHAINS_THROUGH_CALLERS)
    return [CallChain(points) for points in dict.fromkeys([*through_callers, *_ways(call, 0, elsewhere)])]


def _ways(point: Code, depth: int, elsewhere: Elsewhere) -> Iterator[tuple[Code, ...]]:
    function = point.at(point.scope)
    if not isinstance(function.node, FunctionNode):
        yield (point,)
        return
    is_nested = not all(isinstance(above, ast.ClassDef | ast.Module) for _, above in function.steps_up())
    is_inner_step = function.owner is not None and function.node.name.startswith("_")
    if depth and (is_nested or is_inner_step or needs_arguments(function)):
        others = (lambda _: []) if is_nested else elsewhere
        for caller in itertools.islice(_callers(function, function.node, others), 2):
            yield from ((point, *rest) for rest in _ways(caller, depth - 1, lambda _: []))
    if is_nested:
        yield from ((point, *rest) for rest in _ways(function, depth, elsewhere))
    else:
        yield (point,)


def _callers(function: Code, node: FunctionNode, elsewhere: Elsewhere) -> Iterator[Code]:
    name = function.owner.name if function.owner and node.name in ("__init__", "__post_init__") else node.name

    def calls_in(source: Source) -> Iterator[Code]:
        names = {name, *(other_names_of([name], source) if function.owner is None else ())}
        calls = (each for each in source.nodes if isinstance(each, ast.Call) and called_name(each) in names)
        found = (Code(source, call) for call in calls if call not in builder_calls(source))
        return (call for call in found if node not in call.scopes)

    yield from calls_in(function.source)
    if function.owner is None or name != node.name:  # A method's name alone says too little about whose it is.
        yield from (call for source in elsewhere(name) for call in calls_in(source) if _may_be_imported(call))


def _may_be_imported(call: Code) -> bool:
    """Another file's own function, or a method of one of its objects, only shares the name."""
    assert isinstance(call.node, ast.Call)
    root = call.node.func
    while isinstance(root, ast.Attribute):
        root = root.value
    aliases = (node for node in call.source.nodes if isinstance(node, ast.alias))
    imported = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    return isinstance(root, ast.Name) and (root.id in imported or ("*" in imported and root is call.node.func))


def needs_arguments(function: Code) -> bool:
    members = function.owner.body if function.owner else []
    for each in (function.node, *(member for member in members if getattr(member, "name", "") == "__init__")):
        assert isinstance(each, FunctionNode)
        positional = [one for one in (*each.args.posonlyargs, *each.args.args) if one.arg not in ("self", "cls")]
        if len(positional) > len(each.args.defaults) or None in each.args.kw_defaults:
            return True
    return any(isinstance(member, ast.AnnAssign) and member.value is None for member in members)
