"""The syntax of the hooks that the user wrote. Rules of any family start from `user_hooks`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from stacklint.kit.code import forwarding, jumps, overrides, updates
from stacklint.kit.declaring import Unsure
from stacklint.snapshot import Agent, Hook, Middleware, Place, Snapshot, Source
from stacklint.syntax.mappings import Entry
from stacklint.syntax.results import passes_result_on
from stacklint.syntax.scopes import FunctionNode
from stacklint.syntax.values import Body, Project, Value


@dataclass(frozen=True, eq=False)
class HookSyntax:
    STATE: ClassVar = ("state", "request.state", "request.runtime.state")
    """The paths by which a hook reaches the agent's state."""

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
        return self.body.walk()

    def doubts(self) -> list[Unsure]:
        """One for each call that is given the request or the state, and that lies too deep to be followed."""
        return [
            Unsure(f"`{self.title}` calls too many helpers to be followed past here", at=call.line())
            for call in self.body.unfollowed()
            if any(self.stands_for(call.at(node), "request", *self.STATE) for node in ast.walk(call.node))
        ]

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
        return list(self._handler_calls)

    @cached_property
    def _handler_calls(self) -> list[Value]:
        return [
            value
            for value in self.walk()
            if isinstance(value.node, ast.Call)
            and isinstance(value.node.func, ast.Name)
            and self.paths_of(value.at(value.node.func)) == {"handler"}
        ]

    def calls_handler(self, value: Value) -> bool:
        """It is a call that runs the handler, or gives it to code that we must assume runs it."""
        return forwarding.calls_handler(self, value)

    @property
    def can_skip_handler(self) -> bool:
        """Whether some path returns a value before the handler was called, as a guard or a cache does.

        A wrapper that always forwards is no guard, even if it turns the handler's errors into an answer.
        """
        return self.handler is not None and forwarding.can_skip_handler(self, self.body)

    def is_override(self, value: Value) -> bool:
        """It is a call of `override` on the request, or on such a copy of it."""
        return value.node in self._overrides

    @cached_property
    def _overrides(self) -> set[ast.AST]:
        return overrides.overrides_in(self)

    def overridden(self, field: str) -> Iterator[Value]:
        """Each value that the hook gives to one field of a copy of its request."""
        return overrides.overridden(self, field)

    def new_prompts(self) -> list[Value]:
        """Each system prompt that it makes."""
        if self.hook.decorator == "dynamic_prompt":
            return self.body.returned
        return [*self.overridden("system_message"), *self.overridden("system_prompt")]

    @property
    def returns_directly(self) -> bool:
        """What it returns reaches LangChain as it is: no decorator of the user's may change it."""
        wrappers = [self.body.project.body_of(function) for function in self.hook.calling.wrappers]
        return not self.body.is_generator and all(wrapper and passes_result_on(wrapper) for wrapper in wrappers)

    def answers(self) -> list[Value]:
        """The returned expressions, if it `returns_directly`."""
        return self.body.returned if self.returns_directly else []

    def returned_updates(self) -> Iterator[Value]:
        """What a state hook returns, and the `update` of each `Command` that any hook returns."""
        return updates.returned_updates(self)

    def returned_entries(self) -> list[Entry]:
        """The same, key by key."""
        return [entry for update in self.returned_updates() for entry in update.entries(self.body)]

    def jumps(self) -> Iterator[jumps.Jump]:
        return jumps.jumps_of(self)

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


def user_hooks(owner: Agent | Middleware, snapshot: Snapshot) -> Iterator[HookSyntax]:
    """Each hook that the user wrote, of a stack or of one layer, also inherited ones and both of two twins."""
    for layer in owner.middleware if isinstance(owner, Agent) else [owner]:
        yield from _hooks_of(layer, snapshot)


def _hooks_of(layer: Middleware, snapshot: Snapshot) -> Iterator[HookSyntax]:
    project = Project(snapshot.sources, layer.members.methods)
    for hook in layer.hooks:
        body = project.body_of(hook.function) if hook.function else None
        if hook.function and body and isinstance(body.node, FunctionNode):
            yield HookSyntax(layer, hook, body.node, hook.function.definition, body)
