"""Where code may put a tool once its module is imported, as start-up code does with a global. This goes by names."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import ScopeNode, bindings_in, last_name, own_nodes

_FILLING_METHODS = ("add", "append", "extend", "insert", "put", "register", "set", "setdefault", "update")
_PASSING_ON = (
    "cast",
    "dict",
    "enumerate",
    "from_function",
    "iter",
    "list",
    "next",
    "partial",
    "sorted",
    "tool",
    "tuple",
    "zip",
)
_GIVING_PARTS = ("copy", "get", "items", "pop", "values", "with_config", "with_retry")


class Flow(NamedTuple):
    """A global or an attribute goes by its name. An argument is `function.keyword` or `function.0`, and a result is
    `function.return`. A local variable starts with a dot.
    """

    origin: str
    holder: str
    is_late: bool = False
    """The holder outlives the statement, which may not have run when the agent was built."""


def flows_in(source: Source) -> Iterator[Flow]:
    for scope in (each for each in source.nodes if isinstance(each, FunctionNode | ast.Module)):
        yield from _Scope(scope, source.path).flows()


class _Scope:
    def __init__(self, node: FunctionNode | ast.Module, path: str) -> None:
        self._node, self._name = node, getattr(node, "name", "")
        self._place = f".{path}:{getattr(node, 'lineno', 0)}"
        declarations = (each for each in own_nodes(node) if isinstance(each, ast.Global | ast.Nonlocal))
        shared = {name for each in declarations for name in each.names}
        bindings = bindings_in(node).items() if self._name else ()
        self._own = {name for name, nodes in bindings if not isinstance(nodes[0], ast.alias)} - shared
        loops = (each.target for each in own_nodes(node) if isinstance(each, ast.comprehension | ast.For))
        self._own |= {each.id for target in loops for each in ast.walk(target) if isinstance(each, ast.Name)}

    def flows(self) -> Iterator[Flow]:
        arguments = getattr(self._node, "args", None)
        parameters = [each.arg for each in arguments.args if each.arg not in ("self", "cls")] if arguments else []
        yield from (Flow(f"{self._name}.{index}", self._named(name)) for index, name in enumerate(parameters))
        keywords = [*parameters, *(each.arg for each in arguments.kwonlyargs)] if arguments else []
        yield from (Flow(f"{self._name}.{name}", self._named(name)) for name in keywords)
        for node in own_nodes(self._node):
            match node:
                case ast.Assign(targets=targets, value=value):
                    yield from (flow for target in targets for flow in self._into(target, value))
                case (
                    ast.AnnAssign(target=target, value=ast.expr() as value) | ast.AugAssign(target=target, value=value)
                ):
                    yield from self._into(target, value)
                case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                    yield from self._into(target, value)
                case ast.Return(value=ast.expr() as value):
                    yield from (Flow(each, f"{self._name}.return") for each in self._origins(value))
                case ast.alias(name=name, asname=str(other)):
                    yield Flow(name, other)
                case ast.Call():
                    yield from self._through(node)

    def _through(self, call: ast.Call) -> Iterator[Flow]:
        given = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
        for key, value in given:
            yield from (Flow(each, f"{last_name(call)}.{key}") for each in self._origins(value))
            if isinstance(call.func, ast.Attribute) and call.func.attr in _FILLING_METHODS:
                yield from self._into(call.func.value, value, is_edit=True)

    def _into(self, target: ast.expr, value: ast.expr, *, is_edit: bool = False) -> Iterator[Flow]:
        match target:
            case ast.Tuple(elts=targets):
                yield from (flow for each in targets for flow in self._into(each, value))
            case ast.Subscript(value=container):
                yield from self._into(container, value, is_edit=True)
            case ast.Name(id=name):
                is_late = name not in self._own and (is_edit or bool(self._name) or target.col_offset > 0)
                yield from (Flow(each, self._named(name), is_late) for each in self._origins(value))
            case ast.Attribute(attr=name) if self._name != "__init__":  # A new object stands for its arguments.
                yield from (Flow(each, name, is_late=True) for each in self._origins(value))

    def _named(self, name: str) -> str:
        return f"{self._place}.{name}" if name in self._own else name

    def _origins(self, value: ast.AST) -> Iterator[str]:
        """The names whose values it may be, or hold."""
        parts: list[ast.AST] = []
        match value:
            case ast.Name(id=name):
                yield self._named(name)
            case ast.Attribute(value=owner, attr=name):
                yield name
                parts = [owner] if name in ("func", "coroutine", "invoke", "ainvoke", "run", "arun") else []
            case ast.Call(func=callee):
                yield f"{(name := last_name(callee))}.return"
                keeps_them = name in _PASSING_ON or (name[:1].isupper() and not name.endswith(("Middleware", "Node")))
                parts = [*value.args, *value.keywords] if keeps_them else []
                parts += [getattr(callee, "value", callee)] if name in _GIVING_PARTS else []
            case ast.ListComp(elt=item) | ast.DictComp(value=item) | ast.Subscript(value=item):
                parts = [item]
            case ast.Lambda(body=ast.Call(func=callee)):
                parts = [callee]
            case _ if not isinstance(value, ast.Compare | ast.JoinedStr | ScopeNode):
                parts = list(ast.iter_child_nodes(value))
        yield from (name for part in parts for name in self._origins(part))
