"""Tracing an expression back to the values that it may have.

The trace goes through local names, closures, imports of the user's modules, and into the user's own functions. Where
it cannot go on, the expression at which it stopped is the value, so a caller acts only on values that it recognises.
"""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from stacklint.snapshot import Function, Place, Site, Source
from stacklint.snapshot.hooks import Method
from stacklint.syntax import catching, mappings, results, texts, uses
from stacklint.syntax.flow import Flow, flow_of, header_nodes
from stacklint.syntax.scopes import (
    FunctionNode,
    ScopeNode,
    ancestors,
    assigned_value,
    bindings_in,
    comprehension_binding,
    find_function,
    imported_name,
    last_name,
    own_nodes,
    rebinders_in,
)

MAX_CALL_DEPTH = 4
MAX_HELPERS = 60
MAX_STEPS = 300
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "hook_config", "override", "cache", "lru_cache"}


@dataclass(frozen=True)
class Project:
    """What names can lead to."""

    sources: Mapping[str, Source]
    methods: tuple[Method, ...] = ()
    """What `self` has."""

    def body_of(self, function: Function) -> "Body | None":
        found = find_function(self.sources, function)
        return Body(self, *found) if found else None

    def value_of(self, source: Source, node: ast.AST) -> "Value":
        """Any node of a file, in the function or module around it."""
        scope = next((above for above in ancestors(source, node) if isinstance(above, FunctionNode)), source.tree)
        assert scope
        return Body(self, source, scope).at(node)

    def methods_of(self, definition: Place) -> list["Body"]:
        """Each method of the class that is defined there."""
        source, name = self.sources.get(definition.sites[0].path), definition.qualname.rpartition(".")[2]
        if source is None:
            return []
        classes = [node for node in source.nodes if isinstance(node, ast.ClassDef) and node.name == name]
        return [Body(self, source, each) for node in classes for each in node.body if isinstance(each, FunctionNode)]

    def named(self, dotted: str) -> "Value | None":
        """One of the user's modules, or what it binds to a name."""
        modules = {source.module: source for source in self.sources.values()}
        parent, _, name = dotted.rpartition(".")
        if (source := modules.get(parent)) and source.tree and (bindings := bindings_in(source.tree).get(name)):
            return Value(Body(self, source, source.tree), bindings[-1])
        source = modules.get(dotted)
        return Value(Body(self, source, source.tree), source.tree) if source and source.tree else None


@dataclass(frozen=True, eq=False)
class Body:
    """A function, class or module of the user's. A function knows the call through which it was reached."""

    project: Project
    source: Source
    node: ScopeNode
    caller: "Value | None" = None
    arguments: Mapping[str, "Value"] = field(default_factory=dict)

    @property
    def nodes(self) -> tuple[ast.AST, ...]:
        """In source order, without the inside of nested functions."""
        return own_nodes(self.node)

    @property
    def flow(self) -> Flow | None:
        return flow_of(self.node) if isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef) else None

    @cached_property
    def callers(self) -> tuple["Body", ...]:
        """Innermost first."""
        return (self.caller.body, *self.caller.body.callers) if self.caller else ()

    @property
    def returned(self) -> list["Value"]:
        """The expression of each `return` that has one."""
        if isinstance(self.node, ast.Lambda):
            return [self.at(self.node.body)]
        return [self.at(node.value) for node in self.nodes if isinstance(node, ast.Return) and node.value]

    @cached_property
    def with_helpers(self) -> list["Body"]:
        """This function, and the user's methods and functions that it calls, directly or not."""
        bodies = [self]
        for body in bodies:
            calls = [body.at(node) for node in body.nodes if isinstance(node, ast.Call)]
            bodies += filter(None, (call.callee() for call in calls if len(bodies) < MAX_HELPERS))
        return bodies

    def walk(self) -> Iterator["Value"]:
        """Every node of `with_helpers`."""
        return (body.at(node) for body in self.with_helpers for node in body.nodes)

    def empty_exits(self) -> list["Value"]:
        """The points after which it returns None. For `return helper(...)`, those of the helper."""
        return results.empty_exits(self)

    @property
    def is_plain(self) -> bool:
        """A call of it gives what it returns: it is no generator, and no decorator stands in between."""
        decorators = {last_name(each) for each in getattr(self.node, "decorator_list", ())}
        return decorators <= _PLAIN_DECORATORS and not self.is_generator

    @property
    def is_generator(self) -> bool:
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in self.nodes)

    def at(self, node: ast.AST) -> "Value":
        return Value(self, node)

    def place_of(self, node: ast.AST, label: str = "") -> Place:
        return self.source.place_of(node, label)

    def point_of(self, node: ast.AST) -> ast.AST | None:
        """The point of `flow` that evaluates a node. Parameters are bound at its start."""
        if (flow := self.flow) is None:
            return None
        return next((each for each in (node, *ancestors(self.source, node)) if each in flow.successors), flow.start)

    def bindings_of(self, name: ast.Name) -> list["Value"]:
        """The bindings that a name may refer to, at the place where it is read."""
        if private := comprehension_binding(self.source, name):
            return [self.at(private)]
        if bindings := bindings_in(self.node).get(name.id):
            return [self.at(binding) for binding in self._reaching(name, bindings)]
        for scope in ancestors(self.source, self.node):
            if isinstance(scope, FunctionNode | ast.Module) and (bindings := bindings_in(scope).get(name.id)):
                unknown = Body(self.project, self.source, scope)
                outer = next((body for body in self.callers if body.node is scope), unknown)
                kept = bindings[-1:] if scope is self.source.tree else bindings
                return [*map(outer.at, kept), *self._rebindings(name.id, scope)]
        return []

    def _reaching(self, name: ast.Name, bindings: list[ast.AST]) -> list[ast.AST]:
        flow, point = self.flow, self.point_of(name)
        if flow is None or point is None or point not in flow.reachable:
            return bindings
        points = {binding: self.point_of(binding) or point for binding in bindings}
        latest = flow.latest_before(point, set(points.values()))
        walrus = [each for each in bindings if isinstance(self.source.parents[each], ast.NamedExpr)]
        return [each for each in bindings if points[each] in latest or (each in walrus and points[each] is point)]

    def _rebindings(self, name: str, scope: ScopeNode) -> Iterator["Value"]:
        """What functions inside `scope` assign to its variable, under `global` or `nonlocal`."""
        for function in rebinders_in(scope).get(name, ()):
            yield from map(Body(self.project, self.source, function).at, bindings_in(function).get(name, ()))


@dataclass(frozen=True)
class Value:
    """An expression, or the node that binds a name."""

    body: Body
    node: ast.AST

    def at(self, node: ast.AST) -> "Value":
        """Another node of the same function."""
        return Value(self.body, node)

    def place(self, label: str = "") -> Place:
        return self.body.place_of(self.node, label)

    @property
    def parent(self) -> ast.AST:
        return self.body.source.parents[self.node]

    def ancestors(self) -> Iterator[ast.AST]:
        """The nodes around it, inside its function, innermost first."""
        return takewhile(lambda above: above is not self.body.node, ancestors(self.body.source, self.node))

    def line(self, label: str = "") -> Place:
        """The line on which it starts, for a statement that may go on for many."""
        return Place("exact", (Site(self.body.source.path, getattr(self.node, "lineno", 1)),), label=label)

    def related_to(self, main: "Value", label: str) -> list[Place]:
        """Its line as a related place, unless that is the line which the finding shows anyway."""
        place = self.line(label)
        return [] if place.sites == main.line().sites else [place]

    def earlier(self) -> list["Value"]:
        """One step back. Empty for an origin."""
        return _earlier(self)

    def origins(self, stop: Callable[["Value"], bool] = lambda _: False) -> list["Value"]:
        """Where the trace ends, or where `stop` ends it."""
        seen: set[tuple[ast.AST, ast.AST | None]] = set()
        found, pending = [], [self]
        while pending:
            value = pending.pop()
            key = (value.node, value.body.caller.node if value.body.caller else None)
            if key in seen:
                continue
            seen.add(key)
            earlier = value.earlier() if len(seen) < MAX_STEPS and not stop(value) else []
            pending += reversed(earlier)
            found += [] if earlier else [value]
        return found

    def certain_origins(self) -> list["Value"]:
        """The origins that really arrive. Of a variable with several, a test in between may have ruled some out."""
        return results.certain_origins(self)

    def arms(self) -> Iterator["Value"]:
        """The expression, or each alternative of a conditional one."""
        match self.node:
            case ast.IfExp(body=first, orelse=second):
                yield from self.at(first).arms()
                yield from self.at(second).arms()
            case ast.Await(value=inner):
                yield from self.at(inner).arms()
            case _:
                yield self

    def parts(self) -> Iterator["Value"]:
        """The origins of a dict, and of each dict that is merged into it."""
        return mappings.parts_of(self)

    def entries(self, within: Body | None = None) -> list[mappings.Entry]:
        """Those of a dict, with the ones that are set on it later by `within`, or else by its own function."""
        return mappings.entries_of(self, within or self.body)

    def entries_set(self) -> list[mappings.Entry]:
        """What this node sets on a dict, as `d[key] = value`, `d.update(...)` and `d.setdefault(...)` do."""
        return mappings.entries_set_by(self)

    def pieces(self) -> Iterator["Value"]:
        """The literals and other values that a text, or a system message, is put together from."""
        return texts.pieces_of(self)

    def printed(self) -> Iterator["Value"]:
        """The values whose printed form becomes part of a text, where they are printed."""
        return texts.printed_into(self)

    @property
    def variable(self) -> "Value | None":
        """The variable to which it is assigned, awaited or not."""
        name = uses.variable_of(next((above for above in self.ancestors() if not isinstance(above, ast.Await)), None))
        return self.at(name) if name else None

    def uses(self) -> Iterator["Value"]:
        """The reads that may see this binding of a variable."""
        return uses.uses_of(self)

    def is_only_logged(self, *, through_variables: bool = True) -> bool:
        """It is printed or logged, or goes into a variable that serves for nothing else."""
        return uses.ends_in_a_log(self, uses.MAX_HOPS if through_variables else 0)

    def catcher(self, *classes: str) -> "Value | None":
        """The `except` or `suppress` that stops an exception raised here. Name its class, and its bases."""
        return catching.catcher_of(self, classes)

    def evaluated(self) -> Iterator["Value"]:
        """The nodes that a statement evaluates itself, without the statements under it."""
        return map(self.at, header_nodes(self.node))

    def is_reached(self, passes: Callable[["Value", "Value"], bool]) -> bool:
        """Whether a path gets here, from the outermost caller, by the steps between statements that `passes` allows."""
        if flow := self.body.flow:
            reached = flow.reached_from(flow.start, lambda point, step: passes(self.at(point), self.at(step)))
            if self.body.point_of(self.node) not in reached:
                return False
        return self.body.caller is None or self.body.caller.is_reached(passes)

    def leads_to(self, later: "Value") -> bool:
        """Whether a path goes from here to another node of the same function."""
        flow, point = self.body.flow, self.body.point_of(self.node)
        if flow is None or point is None or later.body is not self.body:
            return False
        return self.body.point_of(later.node) in flow.reached_from(point)

    def strings(self) -> list[str]:
        """The string literals among its origins."""
        constants = [origin.node.value for origin in self.origins() if isinstance(origin.node, ast.Constant)]
        return [constant for constant in constants if isinstance(constant, str)]

    def library_name(self) -> str | None:
        """The dotted name of an origin that was imported from a library."""
        if isinstance(self.node, ast.alias):
            return imported_name(self.body.source, self.node)
        if isinstance(self.node, ast.Attribute):
            owner = _static_owner(self.at(self.node.value)) or self.at(self.node.value)
            dotted = owner.library_name()
            return dotted and f"{dotted}.{self.node.attr}"
        return None

    def called(self) -> str:
        """The name of what this call calls, as its library has it, whatever it was imported as."""
        if not isinstance(self.node, ast.Call):
            return ""
        callee = _static_owner(self.at(self.node.func))
        dotted = callee.library_name() if callee else None
        return dotted.rpartition(".")[2] if dotted else last_name(self.node)

    def argument(self, name: str, position: int | None = None) -> "Value | None":
        """An argument of this call, by its keyword or else by its position."""
        if not isinstance(self.node, ast.Call):
            return None
        named = [keyword.value for keyword in self.node.keywords if keyword.arg == name]
        unnamed = self.node.args[position:] if position is not None else []
        return next(map(self.at, (*named, *unnamed)), None)

    @property
    def is_super_call(self) -> bool:
        """It calls a method of a parent class, as `super().before_model(state, runtime)` does."""
        call = self.node
        return isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and is_super(call.func.value)

    def callee(self) -> Body | None:
        """The user's function that this call runs, with the arguments bound."""
        if not isinstance(self.node, ast.Call) or len(self.body.callers) >= MAX_CALL_DEPTH:
            return None
        function, bound = _function_behind(self.at(self.node.func))
        if function is None or not isinstance(function.node, FunctionNode):
            return None
        if any(function.node is body.node for body in (self.body, *self.body.callers)):
            return None
        names = [each.arg for each in (*function.node.args.posonlyargs, *function.node.args.args)][bound:]
        starred = [index for index, each in enumerate(self.node.args) if isinstance(each, ast.Starred)]
        passed = dict(zip(names, self.node.args[: min(starred, default=None)], strict=False))
        passed |= {keyword.arg: keyword.value for keyword in self.node.keywords if keyword.arg}
        return replace(function, caller=self, arguments={name: self.at(each) for name, each in passed.items()})


def is_super(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) == "super"


def _earlier(value: Value) -> list[Value]:
    body = value.body
    match node := value.node:
        case ast.Name(ctx=ast.Load()):
            return body.bindings_of(node)
        case ast.Name():
            assigned = assigned_value(body.source, node)
            return [value.at(assigned)] if assigned else []
        case ast.arg(arg=name) if name in body.arguments:
            return [body.arguments[name]]
        case ast.alias():
            imported = body.project.named(imported_name(body.source, node))
            return [imported] if imported and imported.node is not node else []
        case ast.Await(value=inner) | ast.NamedExpr(value=inner):
            return [value.at(inner)]
        case ast.IfExp(body=first, orelse=second):
            return [value.at(first), value.at(second)]
        case ast.BoolOp(values=operands):
            return [value.at(operand) for operand in operands]
        case ast.Call(args=[_, inner]) if last_name(node) == "cast":
            return [value.at(inner)]
        case ast.Call():
            callee = value.callee()
            return callee.returned if callee and callee.is_plain else []
        case ast.Attribute(ctx=ast.Load()):
            return _attribute(value, node)
    return []


def _attribute(value: Value, node: ast.Attribute) -> list[Value]:
    """A constant of one of the user's modules or classes."""
    if isinstance(node.value, ast.Name) and node.value.id == "self":
        return _class_constant(value.body, node.attr)
    owner = _static_owner(value.at(node.value))
    if owner and isinstance(owner.node, ast.Module):
        member = value.body.project.named(f"{owner.body.source.module}.{node.attr}")
        return [member] if member else []
    if owner and isinstance(owner.node, ast.ClassDef):
        inside = Body(value.body.project, owner.body.source, owner.node)
        return [inside.at(binding) for binding in bindings_in(owner.node).get(node.attr, [])[-1:]]
    return []


def _static_owner(value: Value) -> Value | None:
    """What a dotted name stands for, if no variable is involved. So `node = node.next` cannot loop."""
    if isinstance(value.node, ast.Attribute):
        found = _attribute(value, value.node)
    else:
        found = value.body.bindings_of(value.node) if isinstance(value.node, ast.Name) else []
    if len(found) != 1:
        return None
    for _ in range(MAX_CALL_DEPTH):
        if not isinstance(found[0].node, ast.alias) or not (imported := _earlier(found[0])):
            break
        found = imported
    return found[0]


def _class_constant(body: Body, name: str) -> list[Value]:
    """`self.name`, if one class body sets it and nothing else in the project does."""
    settings: list[Value] = []
    for source in body.project.sources.values():
        for node in source.nodes if name in source.text else ():
            if isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Store):
                return []
            if isinstance(node, ast.ClassDef):
                settings += map(Body(body.project, source, node).at, bindings_in(node).get(name, []))
    return settings if len(settings) == 1 and isinstance(settings[0].node, ast.Name) else []


def _function_behind(callee: Value) -> tuple[Body | None, int]:
    """The function, and how many of its parameters are bound already."""
    project = callee.body.project
    match callee.node:
        case ast.Attribute(value=owner, attr=name) if is_super(owner) or last_name(owner) in ("self", "cls"):
            methods = [(project.body_of(each.function), each) for each in project.methods if each.name == name]
            if is_super(owner):
                around = {callee.body.node, *ancestors(callee.body.source, callee.body.node)}
                position = next((index for index, (body, _) in enumerate(methods) if body and body.node in around), -1)
                methods = methods[position + 1 :]
            return (methods[0][0], 0 if methods[0][1].is_static else 1) if methods else (None, 0)
    found = _static_owner(callee)
    if found and isinstance(found.node, ast.FunctionDef | ast.AsyncFunctionDef):
        is_class_method = any(last_name(each) == "classmethod" for each in found.node.decorator_list)
        return Body(project, found.body.source, found.node), int(is_class_method)
    return None, 0
