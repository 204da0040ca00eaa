"""The syntax of the hooks that the user wrote. Rules of any family start from `user_hooks`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.snapshot import Agent, Hook, Middleware, Place, Site, Snapshot, Source
from stacklint.syntax.flow import header_nodes
from stacklint.syntax.scopes import FunctionNode, last_name
from stacklint.syntax.values import Body, Project, Value, is_super

CATCH_ALL = ("Exception", "BaseException")
STATE = ("state", "request.state", "request.runtime.state")
"""The paths by which a hook reaches the agent's state."""

_LOG_CALLS = ("print", "pprint", "debug", "info", "warning", "error", "exception", "critical", "log")


@dataclass(frozen=True, eq=False)
class HookSyntax:
    layer: Middleware
    hook: Hook
    function: FunctionNode
    definition: Place
    """The function, shown by its name."""
    body: Body

    @property
    def source(self) -> Source:
        return self.body.source

    @property
    def nodes(self) -> tuple[ast.AST, ...]:
        """The hook's own nodes in source order, without the inside of nested functions."""
        return self.body.nodes

    @property
    def title(self) -> str:
        """`Class.hook`, or the name of a decorated function."""
        return self.owner if self.hook.decorator else f"{self.owner}.{self.hook.name}"

    @property
    def owner(self) -> str:
        """The decorated function, or the class that defines the method, so that subclasses share one finding."""
        above = self.source.parents[self.function]
        return above.name if isinstance(above, ast.ClassDef) and not self.hook.decorator else self.layer.lineage[0]

    @property
    def state(self) -> str | None:
        """The name of a state hook's first parameter."""
        return None if self.hook.is_wrapper else self._parameter(0)

    @property
    def request(self) -> str | None:
        """The name of the first parameter of a wrapper or a dynamic prompt."""
        return self._parameter(0) if self.hook.is_wrapper else None

    @property
    def handler(self) -> str | None:
        return self._parameter(1) if self.hook.is_wrapper and self.hook.decorator != "dynamic_prompt" else None

    @property
    def bodies(self) -> list[Body]:
        """The hook, and the methods and functions of the user's that it calls, directly or not."""
        return self.body.with_helpers

    def walk(self) -> Iterator[Value]:
        """Every node of `bodies`."""
        return (body.at(node) for body in self.bodies for node in body.nodes)

    def place_of(self, node: ast.AST, label: str = "") -> Place:
        """For one of the hook's own nodes. A `Value` has `place`."""
        return self.body.place_of(node, label)

    def paths_of(self, value: Value, depth: int = 8) -> set[str]:
        """What an expression may stand for, such as `state`, `handler` or `request.tools`, through any alias.

        An item is `[]`, as in `request.tools[]`. Anything that does not come from the hook's parameters is `?`.
        """
        roles = {self.state: "state", self.request: "request", self.handler: "handler"}
        paths = set()
        for origin in value.origins():
            owners, step = {"?"}, "[]"
            match origin.node, origin.body.source.parents.get(origin.node):
                case ast.arg(arg=name), _ if origin.body.node is self.function:
                    owners, step = {roles.get(name, "?")}, ""
                case ast.Attribute(value=owner, attr=attribute), _:
                    owners, step = self._owner_paths(origin.at(owner), attribute, depth), f".{attribute}"
                case ast.Subscript(value=owner, slice=index), _ if depth and not isinstance(index, ast.Slice):
                    owners = self.paths_of(origin.at(owner), depth - 1)
                case ast.Name(ctx=ast.Store()), ast.For(iter=items) if depth:
                    owners = self.paths_of(origin.at(items), depth - 1)
            paths |= {path if path == "?" else path + step for path in owners}
        return paths

    def stands_for(self, value: Value, *paths: str) -> bool:
        """Whether an expression may be one of `paths`."""
        return not self.paths_of(value).isdisjoint(paths)

    def handler_calls(self) -> list[Value]:
        """The calls of the handler, in the hook or in a function that it passes the handler to."""
        return [
            value
            for value in self.walk()
            if isinstance(value.node, ast.Call)
            and isinstance(value.node.func, ast.Name)
            and self.paths_of(value.at(value.node.func)) == {"handler"}
        ]

    def _owner_paths(self, owner: Value, attribute: str, depth: int) -> set[str]:
        """A copy from `override` shares every field that it was not given."""
        paths = set()
        for origin in owner.origins() if depth else ():
            match origin.node:
                case ast.Call(func=ast.Attribute(value=original, attr="override"), keywords=keywords):
                    given = {"system_message" if each.arg == "system_prompt" else each.arg for each in keywords}
                    shares = given.isdisjoint({attribute, None})
                    paths |= self._owner_paths(origin.at(original), attribute, depth - 1) if shares else {"?"}
                case _:
                    paths |= self.paths_of(origin, depth - 1)
        return paths or {"?"}

    def _parameter(self, position: int) -> str | None:
        parameters = self.hook.calling.parameters
        return parameters[position] if position < len(parameters) else None


def user_hooks(agent: Agent, snapshot: Snapshot) -> Iterator[HookSyntax]:
    """Each hook in the agent's stack that the user wrote, also inherited ones and both of two twins."""
    for layer in agent.middleware:
        yield from hooks_of(layer, snapshot)


def hooks_of(layer: Middleware, snapshot: Snapshot) -> Iterator[HookSyntax]:
    project = Project(snapshot.sources, layer.members.methods)
    for hook in layer.hooks:
        body = project.body_of(hook.function) if hook.function else None
        if hook.function and body and isinstance(body.node, FunctionNode):
            yield HookSyntax(layer, hook, body.node, hook.function.definition, body)


def can_answer_without_handler(wrapper: HookSyntax) -> bool:
    """Whether some path returns a value before the handler was called, as a guard or a cache does.

    A wrapper that always forwards is no guard, even if it turns the handler's errors into an answer.
    """
    return wrapper.handler is not None and _can_skip_handler(wrapper, wrapper.body)


def _can_skip_handler(wrapper: HookSyntax, body: Body) -> bool:
    def forwards(point: ast.AST) -> bool:
        return any(calls_handler(wrapper, body.at(node)) for node in header_nodes(point))

    def passes(point: ast.AST, step: ast.AST) -> bool:
        if isinstance(step, ast.ExceptHandler) and not isinstance(point, ast.Raise) and catches_all(step):
            attempt = ast.walk(body.source.parents[step])
            return not any(calls_handler(wrapper, body.at(node)) for node in attempt)
        return not forwards(point)

    flow = body.flow
    reached = flow.reached_from(flow.start, passes) if flow else {None}
    answers = [value for value in body.returned if body.point_of(value.node) in reached]
    return any(_has_own_answer(wrapper, answer) for answer in answers)


def _has_own_answer(wrapper: HookSyntax, answer: Value) -> bool:
    match answer.node:
        case ast.IfExp(body=first, orelse=second):
            return _has_own_answer(wrapper, answer.at(first)) or _has_own_answer(wrapper, answer.at(second))
        case ast.BoolOp(values=[first, *_]):
            return _has_own_answer(wrapper, answer.at(first))
        case ast.Constant(value=None):
            return False
    return not any(calls_handler(wrapper, answer.at(node)) for node in ast.walk(answer.node))


def calls_handler(wrapper: HookSyntax, value: Value) -> bool:
    """It is a call that runs the handler, or gives it to code that we must assume runs it."""
    if not isinstance(value.node, ast.Call):
        return False
    callee = value.callee()
    uses = (value.at(node) for node in ast.walk(value.node) if isinstance(node, ast.Name))
    if any(wrapper.stands_for(use, "handler") for use in uses):
        return callee is None or not _can_skip_handler(wrapper, callee)
    closures = (origin for node in (value.node.func, *value.node.args) for origin in value.at(node).origins())
    return any(
        isinstance(node, ast.Name) and node.id == wrapper.handler
        for closure in closures
        if isinstance(closure.node, FunctionNode) and closure.node in wrapper.nodes
        for node in ast.walk(closure.node)
    )


def catches_all(clause: ast.ExceptHandler) -> bool:
    kinds = clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]
    return any(kind is None or last_name(kind) in CATCH_ALL for kind in kinds)


def is_super_call(value: Value) -> bool:
    """It calls a method of a parent class, as `super().before_model(state, runtime)` does."""
    call = value.node
    return isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and is_super(call.func.value)


def is_logged(value: Value) -> bool:
    """It is part of what a call prints or logs."""
    return any(isinstance(above, ast.Call) and last_name(above) in _LOG_CALLS for above in value.ancestors())


def line_of(value: Value, label: str = "") -> Place:
    """The line on which a node starts, for a statement that may go on for many."""
    return Place("exact", (Site(value.body.source.path, getattr(value.node, "lineno", 1)),), label=label)


def elsewhere(value: Value, main: Value, label: str) -> list[Place]:
    """A related place, unless it is on the line that the finding shows anyway."""
    place = line_of(value, label)
    return [] if place.sites == line_of(main).sites else [place]
