"""Tracing an expression back to the values that it may have.

The trace goes through local names, closures, imports of the user's modules, and into the user's own functions. Where
it cannot go on, the expression at which it stopped is the value, so a caller acts only on values that it recognises.
"""

import ast
import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from stacklint.snapshot import Function, Place, Site, Source
from stacklint.snapshot.hooks import Method
from stacklint.syntax import candidates, catching, dependencies, helpers, mappings, results, steps, uses
from stacklint.syntax.exhaustive import member_choices, names_every_member
from stacklint.syntax.flow import Flow, flow_of, header_nodes
from stacklint.syntax.scopes import (
    AnyFunction,
    Comprehension,
    ScopeNode,
    ancestors,
    bindings_in,
    comprehension_binding,
    executing,
    find_function,
    imported_name,
    last_name,
    own_nodes,
    rebinders_in,
    scope_of,
    spellings_in,
)

_PLAIN_DECORATORS = {"staticmethod", "classmethod", "hook_config", "override", "cache", "lru_cache"}


@dataclass(frozen=True)
class Codebase:
    """What names can lead to."""

    sources: Mapping[str, Source]
    methods: tuple[Method, ...] = ()
    """What `self` has."""
    modules: Mapping[str, str] = field(default_factory=dict)
    """Further names under which files are imported, each with its path."""

    def body_of(self, function: Function) -> "Body | None":
        if function not in self._bodies:
            found = find_function(self.sources, function)
            self._bodies[function] = Body(self, *found) if found else None
        return self._bodies[function]

    @cached_property
    def _bodies(self) -> dict[Function, "Body | None"]:
        return {}

    def body(self, source: Source, scope: ScopeNode) -> "Body":
        return Body(self, source, scope)

    def value_of(self, source: Source, node: ast.AST) -> "Value":
        """Any node of a file, in the scope around it."""
        return Body(self, source, scope_of(source, node)).at(node)

    def value_at(self, sites: Sequence[Site]) -> "Value | None":
        """What the innermost of these recorded frames was executing, with the arguments that its callers gave."""
        value = None
        for site in reversed(sites):
            value = self._executed(site, value)
        return value

    def _executed(self, site: Site, caller: "Value | None") -> "Value | None":
        source = self.sources.get(site.path)
        if source is None or (node := executing(source, site)) is None:
            return None
        body = self.value_of(source, node).body
        if not isinstance(body.node, AnyFunction):
            return body.at(node)
        # Before Python 3.12 a comprehension has a frame of its own.
        if caller and caller.body.node is body.node and isinstance(caller.node, Comprehension):
            return caller.at(node)
        return replace(body, caller=caller, arguments=_recorded_arguments(body, caller)).at(node)

    def spelled(self, name: str) -> list["Value"]:
        """Each node that spells a name: a variable, attribute, keyword, definition or string."""
        if name not in self._spelled:
            sources = [source for source in self.sources.values() if name and name in source.text]
            found = [(source, spellings_in(source.tree).get(name, ())) for source in sources if source.tree]
            self._spelled[name] = [self.value_of(source, node) for source, nodes in found for node in nodes]
        return self._spelled[name]

    @cached_property
    def _spelled(self) -> dict[str, list["Value"]]:
        return {}

    def methods_of(self, definition: Place) -> list["Body"]:
        """Each method of the class that is defined there."""
        source, name = self.sources.get(definition.sites[0].path), definition.qualname.rpartition(".")[2]
        if source is None:
            return []
        classes = [node for node in source.nodes if isinstance(node, ast.ClassDef) and node.name == name]
        return [Body(self, source, each) for node in classes for each in node.body if isinstance(each, AnyFunction)]

    def named(self, dotted: str) -> list["Value"]:
        """One of the user's modules, or what it binds to a name."""
        parent, _, name = dotted.rpartition(".")
        if (module := self._module(parent)) and (bindings := module.final_bindings(name)):
            return bindings
        module = self._module(dotted)
        return [module.at(module.node)] if module else []

    def _module(self, dotted: str) -> "Body | None":
        source = self._by_module.get(dotted)
        return Body(self, source, source.tree) if source and source.tree else None

    @cached_property
    def _by_module(self) -> Mapping[str, Source | None]:
        further = {name: self.sources.get(path) for name, path in self.modules.items()}
        return {source.module: source for source in self.sources.values()} | further


@dataclass(frozen=True, eq=False)
class Body:
    """A function, class or module of the user's. A function knows the call through which it was reached."""

    project: Codebase
    source: Source
    node: ScopeNode
    caller: "Value | None" = None
    arguments: Mapping[str, "Value"] | None = None
    """What its parameters hold. None if no call is known to fill them."""

    @property
    def nodes(self) -> tuple[ast.AST, ...]:
        """The scope's nodes in source order, without the inside of nested functions."""
        return own_nodes(self.node)

    @cached_property
    def flow(self) -> Flow | None:
        return None if isinstance(self.node, ast.Lambda) else flow_of(self.node, self._exhaustive)

    @cached_property
    def _exhaustive(self) -> frozenset[ast.AST]:
        """The `member_choices` of a function that name every member of one of the user's enums."""
        found = set()
        for statement, members in member_choices(self.node).items() if isinstance(self.node, AnyFunction) else ():
            # The class is looked up from outside the function, since a lookup inside needs `flow`.
            owner = steps.static_owner(self.project.value_of(self.source, self.node).at(members[0].value))
            if names_every_member(members, owner.node if owner else None):
                found.add(statement)
        return frozenset(found)

    @property
    def open_choices(self) -> set[ast.AST]:
        """The `member_choices` that leave a member out, or whose class cannot be read. `flow` has a path past each."""
        return member_choices(self.node).keys() - self._exhaustive

    @cached_property
    def calls(self) -> tuple["Value", ...]:
        """The calls through which the function was reached, innermost first."""
        calls, call = [], self.caller
        while call:
            calls.append(call)
            call = call.body.caller
        return tuple(calls)

    @cached_property
    def call_stack(self) -> tuple["Body", ...]:
        """The function itself, then its callers."""
        return (self, *(call.body for call in self.calls))

    @cached_property
    def _running(self) -> frozenset[ast.AST]:
        return frozenset(body.node for body in self.call_stack)

    @cached_property
    def _callees(self) -> dict[ast.AST, "Body | None"]:
        return {}

    @cached_property
    def _origins(self) -> dict[ast.AST, list["Value"]]:
        return {}

    @property
    def returned(self) -> list["Value"]:
        """The expression of each `return` that has one."""
        if isinstance(self.node, ast.Lambda):
            return [self.at(self.node.body)]
        return [self.at(node.value) for node in self.nodes if isinstance(node, ast.Return) and node.value]

    @cached_property
    def with_helpers(self) -> list["Body"]:
        """This function, and the user's methods and functions that it calls, directly or not."""
        return helpers.with_helpers(self)

    def walk(self) -> Iterator["Value"]:
        """Every node of `with_helpers`."""
        return itertools.chain.from_iterable(body._values for body in self.with_helpers)

    @cached_property
    def _values(self) -> list["Value"]:
        return list(map(self.at, self.nodes))

    def dependencies(self) -> Iterator["Value"]:
        """Those of every node of `walk`, once each."""
        return dependencies.dependencies_of(self.walk(), into_definitions=False)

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
        if name.id in bindings_in(self.node):
            others = self._rebindings(name.id, self.node) if isinstance(self.node, ast.Module) else ()
            return [*self._reaching(name.id, name), *others]
        for scope in ancestors(self.source, self.node):
            if isinstance(scope, AnyFunction | ast.Module) and (bindings := bindings_in(scope).get(name.id)):
                call = next((each for each in self.calls if each.body.node is scope), None)
                outer = call.body if call else Body(self.project, self.source, scope)
                if isinstance(scope, ast.Module):
                    kept = (outer._reaching(name.id, call.node) if call else []) or outer.final_bindings(name.id)
                else:
                    kept = list(map(outer.at, bindings))
                return [*kept, *self._rebindings(name.id, scope)]
        stars = bindings_in(self.source.tree).get("*", []) if self.source.tree else []
        modules = [imported_name(self.source, star)[:-1] for star in reversed(stars) if isinstance(star, ast.alias)]
        return next(filter(None, (self.project.named(module + name.id) for module in modules)), [])

    def final_bindings(self, name: str) -> list["Value"]:
        """The bindings of a name that a module may be left with, once it has run."""
        bindings = bindings_in(self.node).get(name, [])
        return self._reaching(name, self.flow.end) if len(bindings) > 1 and self.flow else list(map(self.at, bindings))

    def _reaching(self, name: str, reader: ast.AST) -> list["Value"]:
        """Which of this scope's own bindings of a name are in force where it is read."""
        bindings = bindings_in(self.node)[name]
        # Most names of a module are bound once, and its paths are costly.
        is_constant = len(bindings) == 1 and isinstance(self.node, ast.Module)
        flow, point = (None, None) if is_constant else (self.flow, self.point_of(reader))
        if not (flow and point and point in flow.reachable):
            return list(map(self.at, bindings))
        if name not in flow.bindings:
            placed: dict[ast.AST, list[tuple[int, ast.AST]]] = {}
            for index, binding in enumerate(bindings):
                placed.setdefault(self.point_of(binding) or binding, []).append((index, binding))
            flow.bindings[name] = frozenset(placed), placed
        points, placed = flow.bindings[name]
        latest = [each for earlier in flow.latest_before(point, points) for each in placed[earlier]]
        walrus = [each for each in placed.get(point, ()) if isinstance(self.source.parents[each[1]], ast.NamedExpr)]
        return [self.at(binding) for _, binding in sorted({*latest, *walrus})]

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

    @property
    def source(self) -> Source:
        return self.body.source

    def place(self, label: str = "") -> Place:
        return self.body.place_of(self.node, label)

    @property
    def parent(self) -> ast.AST:
        """The node around this one. A module is its own."""
        return self.source.parents.get(self.node, self.node)

    @property
    def is_called(self) -> bool:
        """Whether the value is the function of a call."""
        return isinstance(self.parent, ast.Call) and self.parent.func is self.node

    @property
    def is_in_loop(self) -> bool:
        return any(isinstance(above, ast.For | ast.While) for above in self.ancestors())

    def ancestors(self) -> Iterator[ast.AST]:
        """The nodes around it, inside its function, innermost first."""
        return takewhile(lambda above: above is not self.body.node, ancestors(self.body.source, self.node))

    def line(self, label: str = "") -> Place:
        """The line on which it starts, for a statement that may go on for many."""
        return Place("exact", (Site(self.body.source.path, getattr(self.node, "lineno", 1)),), label=label)

    def related_to(self, main: "Value", label: str) -> list[Place]:
        """The value's line as a related place, unless that is the line which the finding shows anyway."""
        place = self.line(label)
        return [] if place.sites == main.line().sites else [place]

    def earlier(self) -> list["Value"]:
        """One step back. Empty for an origin."""
        return steps.earlier(self)

    @property
    def identity(self) -> tuple[ast.AST, ast.AST | None]:
        """The node, and the call of its function. A trace takes each once, so it ends, and needs no limit."""
        return self.node, self.body.caller.node if self.body.caller else None

    def origins(self, stop: Callable[["Value"], bool] | None = None) -> list["Value"]:
        """Where the trace ends, or where `stop` ends it."""
        if stop is None and self.node in self.body._origins:
            return list(self.body._origins[self.node])
        seen: set[object] = set()
        found, pending = [], [self]
        while pending:
            value = pending.pop()
            if value.identity in seen:
                continue
            seen.add(value.identity)
            if stop is None and value.node in value.body._origins:
                found += value.body._origins[value.node]
                continue
            earlier = [] if stop and stop(value) else value.earlier()
            pending += reversed(earlier)
            found += [] if earlier else [value]
        found = list({each.identity: each for each in found}.values())
        if stop is None:
            self.body._origins[self.node] = found
        return list(found)

    def unfolded(self, parts: Callable[["Value"], Iterable["Value"]]) -> Iterator["Value"]:
        """Each origin, followed by those of its `parts`, to any depth. An origin is taken apart only once."""
        opened: set[object] = set()
        pending = self.origins()[::-1]
        while pending:
            yield (origin := pending.pop())
            if origin.identity not in opened:
                opened.add(origin.identity)
                pending += reversed([each for part in parts(origin) for each in part.origins()])

    def candidates(self) -> "list[Value | candidates.Unwritten]":
        """Each expression that may have been written for it, the nearest first. Calls and conditions stay whole."""
        return candidates.candidates_of(self)

    def dependencies(self, *, into_definitions: bool = False) -> Iterator["Value"]:
        """Every node that it may be made from, on any branch. With `into_definitions`, the code that it names too."""
        return dependencies.dependencies_of([self], into_definitions)

    @property
    def is_open_parameter(self) -> bool:
        """Whether the value is a parameter that the trace did not reach through a call, so any caller may fill it."""
        return isinstance(self.node, ast.arg) and self.node.arg not in ("self", "cls") and self.body.caller is None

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
        """The entries of a dict, with the ones that are set on it later by `within`, or else by its own function."""
        return mappings.entries_of(self, within or self.body)

    def entries_set(self) -> list[mappings.Entry]:
        """What this node sets on a dict, as `d[key] = value`, `d.update(...)` and `d.setdefault(...)` do."""
        return mappings.entries_set_by(self)

    def pieces(self) -> Iterator["Value"]:
        """The literals and other values that a text, or a system message, is put together from."""
        return (origin for origin in self.unfolded(_text_parts) if not _text_parts(origin))

    def printed(self) -> Iterator["Value"]:
        """The values whose printed form becomes part of a text, where they are printed."""
        return (origin.at(each) for origin in self.unfolded(_text_parts) for each in _printed_by(origin.node))

    @property
    def variable(self) -> "Value | None":
        """The variable to which it is assigned, awaited or not."""
        name = uses.variable_of(next((above for above in self.ancestors() if not isinstance(above, ast.Await)), None))
        return self.at(name) if name else None

    def uses(self) -> Iterator["Value"]:
        """The reads that may see this binding of a variable."""
        return uses.uses_of(self)

    def is_only_logged(self, *, through_variables: bool = True) -> bool:
        """Whether the value is printed or logged, or goes into a variable that serves for nothing else."""
        return uses.ends_in_a_log(self, through_variables=through_variables)

    def catcher(self, *classes: str) -> "Value | None":
        """The `except` or `suppress` that stops an exception raised here. Name its class, and its bases."""
        return catching.catcher_of(self, classes)

    def evaluated(self) -> Iterator["Value"]:
        """The nodes that a statement evaluates itself, without the statements under it."""
        return map(self.at, header_nodes(self.node))

    def is_reached(self, passes: Callable[["Value", "Value"], bool] | None = None) -> bool:
        """Whether a path gets here, from the outermost caller, by the steps between statements that `passes` allows."""
        return all(each._is_reached_in_its_body(passes) for each in (self, *self.body.calls))

    def is_reached_when(self, outcomes: Callable[["Value"], Container[bool]]) -> bool:
        """Whether a path gets here, given the `outcomes` that the test of each `if` can have."""

        def passes(point: Value, step: Value) -> bool:
            if not isinstance(point.node, ast.If):
                return True
            return (step.node is point.node.body[0]) in outcomes(point.at(point.node.test))

        return self.is_reached(passes)

    def _is_reached_in_its_body(self, passes: Callable[["Value", "Value"], bool] | None) -> bool:
        if (flow := self.body.flow) is None:
            return True
        reached = flow.reachable
        if passes:
            reached = flow.reached_from(flow.start, lambda point, step: passes(self.at(point), self.at(step)))
        return self.body.point_of(self.node) in reached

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
            owner = steps.static_owner(self.at(self.node.value)) or self.at(self.node.value)
            dotted = owner.library_name()
            return dotted and f"{dotted}.{self.node.attr}"
        return None

    def library_names(self) -> list[str]:
        """The `library_name` of each origin that has one. For a call, those of the function that it calls."""
        named = self.at(self.node.func) if isinstance(self.node, ast.Call) else self
        return [name for origin in named.origins() if (name := origin.library_name())]

    def called(self) -> str:
        """The name of what this call calls, as its library has it, whatever it was imported as."""
        if not isinstance(self.node, ast.Call):
            return ""
        callee = steps.static_owner(self.at(self.node.func))
        dotted = callee.library_name() if callee else None
        return dotted.rpartition(".")[2] if dotted else last_name(self.node)

    def argument(self, name: str, position: int | None = None) -> "Value | None":
        """An argument of this call, by its keyword or else by its position."""
        if not isinstance(self.node, ast.Call):
            return None
        named = [keyword.value for keyword in self.node.keywords if keyword.arg == name]
        unnamed = self.node.args[position:] if position is not None else []
        return next(map(self.at, (*named, *unnamed)), None)

    def keyword_values(self, name: str, within: Body | None = None) -> Iterator["Value"]:
        """What this call gets for a keyword, written out or among the `entries` of a `**`."""
        for keyword in self.node.keywords if isinstance(self.node, ast.Call) else ():
            if keyword.arg == name:
                yield self.at(keyword.value)
            elif keyword.arg is None:
                yield from (entry.value for entry in self.at(keyword.value).entries(within) if entry.key == name)

    @property
    def is_super_call(self) -> bool:
        """Whether the value calls a method of a parent class, as `super().before_model(state, runtime)` does."""
        call = self.node
        return isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and steps.is_super(call.func.value)

    def callee(self) -> Body | None:
        """The user's function that this call runs, with the arguments bound."""
        if not isinstance(self.node, ast.Call):
            return None
        if self.node not in self.body._callees:
            self.body._callees[self.node] = self._entered(self.at(self.node.func))
        return self.body._callees[self.node]

    def _entered(self, callee: "Value") -> Body | None:
        function, bound = steps.function_behind(callee)
        if function is None or not isinstance(function.node, AnyFunction) or function.node in self.body._running:
            return None
        return replace(function, caller=self, arguments=steps.arguments_of(function, self, bound))


def _recorded_arguments(function: Body, call: Value | None) -> Mapping[str, Value] | None:
    """With no frame of the user's above it, it was stacklint that called it, and the defaults hold."""
    if call is None:
        return steps.arguments_of(function, None, 0)
    if (callee := call.callee()) and callee.node is function.node:
        return callee.arguments
    # The frame may be that of a decorator, which passes other arguments on.
    name = getattr(function.node, "name", None)
    if not isinstance(call.node, ast.Call) or name not in (last_name(call.node), "__init__"):
        return None
    return steps.arguments_of(function, call, int(not {"self", "cls"}.isdisjoint(bindings_in(function.node))))


def _text_parts(text: Value) -> list[Value]:
    parts = _printed_by(text.node)
    match text.node:
        case ast.JoinedStr(values=values):
            parts = values
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            parts = [left, right]
        case ast.BinOp(op=ast.Mod(), left=template) | ast.Call(func=ast.Attribute(value=template, attr="format")):
            parts = [template, *parts]
        case ast.Call(args=args, keywords=keywords) if text.called() == "SystemMessage":
            parts = [*args, *(keyword.value for keyword in keywords if keyword.arg == "content")]
    return list(map(text.at, parts))


def _printed_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.FormattedValue(value=printed) | ast.BinOp(op=ast.Mod(), right=printed):
            return printed.elts if isinstance(printed, ast.Tuple) else [printed]
        case ast.Call(func=ast.Name(id="str" | "repr") | ast.Attribute(attr="format"), args=args, keywords=keywords):
            return [*args, *(keyword.value for keyword in keywords)]
    return []
