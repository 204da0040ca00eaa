"""Following an expression back to where its value was written."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from stacklint.snapshot import Site, Source
from stacklint.syntax.builders import FunctionNode, called_name

MAX_HOPS = 25


@dataclass(frozen=True)
class Node:
    """A piece of syntax, with the calls through which its function was reached."""

    source: Source
    syntax: ast.AST
    callers: tuple[Site, ...] = ()

    def at(self, syntax: ast.AST) -> "Node":
        return replace(self, syntax=syntax)

    def ancestors(self) -> Iterator[ast.AST]:
        syntax = self.syntax
        while syntax in self.source.parents:
            syntax = self.source.parents[syntax]
            yield syntax


class Follower:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources
        self._modules = {source.module: source for source in sources.values()}
        self._ends: dict[str, dict[tuple[int | None, int | None], list[ast.AST]]] = {}
        self._bindings: dict[ast.AST, dict[str, list[ast.AST]]] = {}

    def node_at(self, sites: tuple[Site, ...]) -> Node | None:
        """The expression that a frame was executing. A call over several lines matches only by its end."""
        site, source = sites[0], self.sources.get(sites[0].path)
        if source is None:
            return None
        if source.path not in self._ends:
            ends = self._ends[source.path] = {}
            for syntax in source.nodes:
                if isinstance(syntax, ast.expr | ast.Import | ast.ImportFrom | ast.Raise):
                    ends.setdefault((syntax.end_lineno, syntax.end_col_offset), []).append(syntax)
        ending = self._ends[source.path].get((site.end_line, site.end_column), [])
        exact = [syntax for syntax in ending if source.site_of(syntax) == site]
        found = exact or [syntax for syntax in reversed(ending) if isinstance(syntax, ast.Call)]
        return Node(source, found[0], sites[1:]) if found else None

    def origin(self, node: Node) -> Node:
        """Where the value was written: through assignments, imports, parameters and attributes."""
        for _ in range(MAX_HOPS):
            if (earlier := self._hop(node)) is None:
                break
            node = earlier
        return node

    def returned_by(self, call: Node) -> Node | None:
        """The expression that a call of one of the user's functions returns."""
        if not isinstance(call.syntax, ast.Call):
            return None
        function = self.origin(call.at(call.syntax.func))
        if not isinstance(function.syntax, FunctionNode):
            return None
        values = [
            inner.value for inner in _scope_nodes(function.syntax) if isinstance(inner, ast.Return) and inner.value
        ]
        callers = (call.source.site_of(call.syntax), *call.callers)
        return self.origin(Node(function.source, values[0], callers)) if len(values) == 1 else None

    def stored_entry(self, mapping: Node, key: str) -> tuple[Node, Node] | None:
        """The key and the value of a later `name[key] = value`, for a mapping that was assigned to `name`."""
        names, statements = _scope_of_variable(mapping)
        for statement in reversed(statements):
            match statement:
                case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name), slice=ast.Constant() as stored)]):
                    if name in names and stored.value == key:
                        return mapping.at(stored), mapping.at(statement.value)
        return None

    def edits_of(self, value: Node) -> Iterator[Node]:
        """Each later `name.method(...)` and `name += ...`, for a value that was assigned to `name`."""
        names, statements = _scope_of_variable(value)
        for statement in statements:
            match statement:
                case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name() as variable)) as call):
                    edit: ast.AST = call
                case ast.AugAssign(target=ast.Name() as variable):
                    edit = statement
                case _:
                    continue
            if variable.id in names and self.origin(value.at(variable)).syntax is value.syntax:
                yield value.at(edit)

    def _hop(self, node: Node) -> Node | None:
        match node.syntax:
            case ast.Name(id=name):
                return self._lookup(node, name)
            case ast.Await(value=value) | ast.NamedExpr(value=value):
                return node.at(value)
            case ast.Call(args=[_, value]) as call if called_name(call) == "cast":
                return node.at(value)
            case ast.Attribute(value=ast.Name(id="self"), attr=name):
                owner = next((above for above in node.ancestors() if isinstance(above, ast.ClassDef)), None)
                member = class_member(owner, name) if owner else None
                assigned = getattr(member, "value", None)
                return Node(node.source, assigned) if assigned else None
            case ast.Attribute(value=ast.Name(id=alias), attr=name):
                holder = self._lookup(node, alias)
                if holder and isinstance(holder.syntax, ast.ClassDef):
                    constant = getattr(class_member(holder.syntax, name), "value", None)
                    return Node(holder.source, constant) if constant else None
                return self._module_attribute(node, alias, name)
        return None

    def _lookup(self, node: Node, name: str) -> Node | None:
        scopes = [above for above in node.ancestors() if isinstance(above, FunctionNode | ast.Module)]
        for depth, scope in enumerate(scopes):
            callers = node.callers if depth == 0 else ()
            bindings = self._bindings_in(scope).get(name, [])
            if depth == 0:
                line = getattr(node.syntax, "lineno", 0)
                bindings = [binding for binding in bindings if getattr(binding, "end_lineno", 0) < line]
            if bindings:
                return self._bound_value(Node(node.source, bindings[-1], callers), name)
            if isinstance(scope, FunctionNode) and name in _parameter_names(scope):
                return self._argument_for(Node(node.source, scope, callers), name)
        return None

    def _bindings_in(self, scope: ast.AST) -> dict[str, list[ast.AST]]:
        if scope not in self._bindings:
            bindings = self._bindings[scope] = {}
            for statement in sorted(_scope_nodes(scope), key=lambda inner: getattr(inner, "lineno", 0)):
                for name in _bound_names(statement):
                    bindings.setdefault(name, []).append(statement)
        return self._bindings[scope]

    def _bound_value(self, binding: Node, name: str) -> Node | None:
        match binding.syntax:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return binding
            case ast.ImportFrom(names=aliases) as statement:
                original = next(alias.name for alias in aliases if (alias.asname or alias.name) == name)
                return self._global(_absolute_module(binding.source, statement), original)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs = zip(targets, values, strict=False)
                return next((binding.at(value) for target, value in pairs if getattr(target, "id", "") == name), None)
            case ast.Assign(targets=[ast.Name(), *_], value=value) | ast.AnnAssign(value=ast.expr() as value):
                return binding.at(value)
        return None

    def _global(self, module: str, name: str) -> Node | None:
        source = self._modules.get(module)
        bindings = self._bindings_in(source.tree).get(name) if source and source.tree else None
        return self._bound_value(Node(source, bindings[-1]), name) if source and bindings else None

    def _module_attribute(self, node: Node, alias: str, name: str) -> Node | None:
        for statement in self._bindings_in(node.source.tree).get(alias, []) if node.source.tree else ():
            if isinstance(statement, ast.Import | ast.ImportFrom):
                module = next(entry.name for entry in statement.names if (entry.asname or entry.name) == alias)
                if isinstance(statement, ast.ImportFrom):
                    module = f"{_absolute_module(node.source, statement)}.{module}"
                return self._global(module, name)
        return None

    def _argument_for(self, function: Node, name: str) -> Node | None:
        """What the caller passed for a parameter, or its default."""
        assert isinstance(function.syntax, FunctionNode)
        call = self.node_at(function.callers) if function.callers else None
        arguments = function.syntax.args
        positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
        if call and isinstance(call.syntax, ast.Call):
            callee = self.origin(call.at(call.syntax.func)).syntax
            if function.syntax.name not in (called_name(call.syntax), "__init__") and callee is not function.syntax:
                return None
            if arguments.kwarg and arguments.kwarg.arg == name:
                return call
            passed = dict(
                zip([each for each in positional if each not in ("self", "cls")], call.syntax.args, strict=False)
            )
            passed |= {keyword.arg or "**": keyword.value for keyword in call.syntax.keywords}
            if any(isinstance(value, ast.Starred) for value in call.syntax.args) or (
                name not in passed and "**" in passed
            ):
                return None
            if name in passed:
                return call.at(passed[name])
        defaults: dict[str, ast.expr | None] = dict(
            zip(reversed(positional), reversed(arguments.defaults), strict=False)
        )
        defaults |= {
            parameter.arg: value for parameter, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        }
        default = defaults.get(name)
        return Node(function.source, default) if default else None


def class_member(owner: ast.ClassDef, name: str) -> ast.AST | None:
    """A method or an assignment in the class body, or else an assignment to `self.name`."""
    for statement in owner.body:
        if name in _bound_names(statement) or (
            isinstance(statement, ast.AnnAssign) and ast.unparse(statement.target) == name
        ):
            return statement
    for inner in ast.walk(owner):
        targets = (
            inner.targets
            if isinstance(inner, ast.Assign)
            else [inner.target]
            if isinstance(inner, ast.AnnAssign)
            else []
        )
        if any(ast.unparse(target) == f"self.{name}" for target in targets):
            return inner
    return None


def _scope_of_variable(value: Node) -> tuple[list[str], list[ast.AST]]:
    """The names that a value is assigned to, and the statements of their scope."""
    assignment = value.source.parents.get(value.syntax)
    names = _bound_names(assignment) if isinstance(assignment, ast.Assign | ast.AnnAssign) else []
    scopes = (above for above in value.ancestors() if isinstance(above, FunctionNode | ast.ClassDef | ast.Module))
    scope = next(scopes, None)
    return names, list(_scope_nodes(scope)) if names and scope else []


def _scope_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The statements of a scope, without those of the scopes inside it."""
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, ast.expr):
            yield child
            if not isinstance(child, FunctionNode | ast.ClassDef):
                yield from _scope_nodes(child)


def _bound_names(statement: ast.AST) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name for alias in aliases]
        case ast.Assign(targets=targets):
            written = [inner for target in targets for inner in ast.walk(target) if isinstance(inner, ast.Name)]
            return [inner.id for inner in written if isinstance(inner.ctx, ast.Store)]
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()):
            return [name]
    return []


def _parameter_names(function: FunctionNode) -> set[str]:
    return {inner.arg for inner in ast.walk(function.args) if isinstance(inner, ast.arg)}


def _absolute_module(source: Source, statement: ast.ImportFrom) -> str:
    if not statement.level:
        return statement.module or ""
    package = source.module.split(".") + (["__init__"] if source.path.endswith("__init__.py") else [])
    return ".".join([*package[: -statement.level], *filter(None, [statement.module])])
