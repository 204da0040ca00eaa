"""The syntax of the hooks that the user wrote. Rules of any family start from `user_hooks`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from stacklint.kit.code.search import project_of
from stacklint.kit.declaring import Unsure
from stacklint.snapshot import Agent, Hook, Middleware, Place, Snapshot, Source
from stacklint.syntax.catching import catches
from stacklint.syntax.mappings import Entry
from stacklint.syntax.results import passes_result_on
from stacklint.syntax.scopes import AnyFunction
from stacklint.syntax.values import Body, Value

_LANGGRAPH_NODES = {"END": "__end__", "START": "__start__"}


@dataclass(frozen=True)
class Jump:
    target: object
    """None if it is computed."""
    written: Value
    """The value under `jump_to`."""
    origin: Value


@dataclass(frozen=True, eq=False)
class HookSyntax:
    STATE: ClassVar = ("state", "request.state", "request.runtime.state")
    """The paths by which a hook reaches the agent's state."""

    layer: Middleware
    hook: Hook
    function: AnyFunction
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
        """Always empty, since helpers are followed to any depth. `docs/custom-rules.md` promises the method."""
        return []

    def place_of(self, node: ast.AST, label: str = "") -> Place:
        """For one of the hook's own nodes. A `Value` has `place`."""
        return self.body.place_of(node, label)

    def paths_of(self, value: Value) -> set[str]:
        """What an expression may stand for, such as `state`, `handler` or `request.tools`, through any alias.

        An item is `[]`, as in `request.tools[]`. Anything that does not come from the hook's parameters is `?`.
        """
        roles = {self.state: "state", self.request: "request", self.handler: "handler"}
        paths: set[str] = set()
        seen: set[object] = set()
        pending: list[tuple[Value, tuple[str, ...]]] = [(origin, ()) for origin in value.origins()]
        while pending:
            origin, steps = pending.pop()
            # `node = node.next` has paths without end. Those that differ only far from the parameter count as one.
            if (key := (origin.identity, steps[:2], len(steps) > 2)) in seen:
                continue
            seen.add(key)
            if isinstance(origin.node, ast.arg) and origin.body.node is self.function and origin.node.arg in roles:
                paths.add("".join((roles[origin.node.arg], *steps)))
            elif above := _step_up(origin, steps):
                pending += [(each, above[1]) for each in origin.at(above[0]).origins()]
            else:
                paths.add("?")
        return paths or {"?"}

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
        """Whether the value is a call that runs the handler, or gives it to code that we must assume runs it."""
        if not isinstance(value.node, ast.Call):
            return False
        callee = value.callee()
        uses = (value.at(node) for node in ast.walk(value.node) if isinstance(node, ast.Name))
        if any(self.stands_for(use, "handler") for use in uses):
            return callee is None or not self._helper_skips(callee)
        closures = (origin for node in (value.node.func, *value.node.args) for origin in value.at(node).origins())
        return any(
            isinstance(node, ast.Name) and node.id == self.handler
            for closure in closures
            if isinstance(closure.node, AnyFunction) and closure.node in self.nodes
            for node in ast.walk(closure.node)
        )

    @property
    def can_skip_handler(self) -> bool:
        """Whether some path returns a value before the handler was called, as a guard or a cache does.

        A wrapper that always forwards is no guard, even if it turns the handler's errors into an answer.
        """
        return self.handler is not None and self._skips_handler(self.body)

    def _skips_handler(self, body: Body) -> bool:
        def passes(point: ast.AST, step: ast.AST) -> bool:
            is_catch_all = isinstance(step, ast.ExceptHandler) and catches(body.at(step), step.type)
            if is_catch_all and not isinstance(point, ast.Raise):
                attempt = ast.walk(body.source.parents[step])
                return not any(self.calls_handler(body.at(node)) for node in attempt)
            return not any(map(self.calls_handler, body.at(point).evaluated()))

        flow = body.flow
        reached = flow.reached_from(flow.start, passes) if flow else {None}
        answers = [value for value in body.returned if body.point_of(value.node) in reached]
        return any(self._has_own_answer(answer) for answer in answers)

    def _has_own_answer(self, answer: Value) -> bool:
        match answer.node:
            case ast.IfExp(body=first, orelse=second):
                return self._has_own_answer(answer.at(first)) or self._has_own_answer(answer.at(second))
            case ast.BoolOp(values=[first, *_]):
                return self._has_own_answer(answer.at(first))
            case ast.Constant(value=None):
                return False
        return not any(self.calls_handler(answer.at(node)) for node in ast.walk(answer.node))

    def _helper_skips(self, helper: Body) -> bool:
        """The deepest helpers are judged first, so that a long chain takes no deep recursion."""
        known = self._skipping
        for body in (*(() if known else reversed(self.bodies)), helper):
            is_given = any(self.stands_for(each, "handler") for each in (body.arguments or {}).values())
            if body.caller and body.caller.identity not in known and (is_given or body is helper):
                known[body.caller.identity] = False
                known[body.caller.identity] = self._skips_handler(body)
        return helper.caller is not None and known[helper.caller.identity]

    @cached_property
    def _skipping(self) -> dict[object, bool]:
        """`can_skip_handler` of its helpers, by their calls."""
        return {}

    def is_override(self, value: Value) -> bool:
        """Whether the value is a call of `override` on the request, or on such a copy of it."""
        return value.node in self._overrides

    @cached_property
    def _overrides(self) -> set[ast.AST]:
        found: list[ast.AST] = []
        made_from: dict[ast.AST, list[ast.AST]] = {}
        for value in self.walk():
            match value.node:
                case ast.Call(func=ast.Attribute(value=original, attr="override")):
                    for origin in value.at(original).origins():
                        calls = found if self.stands_for(origin, "request") else made_from.setdefault(origin.node, [])
                        calls.append(value.node)
        for call in found:
            found += made_from.pop(call, [])
        return set(found)

    def overridden(self, field: str) -> Iterator[Value]:
        """Each value that the hook gives to one field of a copy of its request."""
        for call in filter(self.is_override, self.walk()):
            yield from call.keyword_values(field, self.body)

    def new_prompts(self) -> list[Value]:
        """Each system prompt that it makes."""
        if self.hook.decorator == "dynamic_prompt":
            return self.body.returned
        return [*self.overridden("system_message"), *self.overridden("system_prompt")]

    @property
    def returns_directly(self) -> bool:
        """Whether the hook's result reaches LangChain as it is: no decorator of the user's may change it."""
        wrappers = [self.body.project.body_of(function) for function in self.hook.calling.wrappers]
        return not self.body.is_generator and all(wrapper and passes_result_on(wrapper) for wrapper in wrappers)

    def answers(self) -> list[Value]:
        """The returned expressions, if it `returns_directly`."""
        return self.body.returned if self.returns_directly else []

    def returned_updates(self) -> Iterator[Value]:
        """What a state hook returns, and the `update` of each `Command` that any hook returns."""
        for origin in (origin for answer in self.answers() for origin in answer.origins()):
            if origin.called() == "ExtendedModelResponse":
                command = origin.argument("command", 1)
                yield from filter(None, map(_update_of, command.origins() if command else ()))
            elif origin.called() == "Command":
                yield from filter(None, [_update_of(origin)])
            elif not self.hook.is_wrapper:
                yield origin

    def returned_entries(self) -> list[Entry]:
        """The entries of `returned_updates`."""
        return [entry for update in self.returned_updates() for entry in update.entries(self.body)]

    def jumps(self) -> Iterator[Jump]:
        entries = [] if self.hook.is_wrapper else self.returned_entries()
        for value in dict.fromkeys(entry.value for entry in entries if entry.key == "jump_to"):
            if known := self._seen_value(value):
                yield Jump(known, value, value)
                continue
            for origin in value.certain_origins():
                if not isinstance(origin.node, ast.Constant):
                    yield Jump(self._seen_value(origin) or _library_value(origin), value, origin)
                elif origin.node.value:
                    yield Jump(origin.node.value, value, origin)

    def _seen_value(self, value: Value) -> str | None:
        """What the worker saw in a closure variable or an attribute of the middleware."""
        name = value.node.arg if isinstance(value.node, ast.arg) else ast.unparse(value.node)
        return self.hook.jumps.variables.get(name)

    def _parameter(self, position: int) -> str | None:
        parameters = self.hook.calling.parameters
        return parameters[position] if position < len(parameters) else None


def _step_up(origin: Value, steps: tuple[str, ...]) -> tuple[ast.expr, tuple[str, ...]] | None:
    """What an origin is a part of, and the steps from there. A copy from `override` shares the fields not given."""
    match origin.node, origin.parent:
        case ast.Attribute(value=owner, attr=attribute), _:
            return owner, (f".{attribute}", *steps)
        case ast.Subscript(value=owner, slice=index), _ if not isinstance(index, ast.Slice):
            return owner, ("[]", *steps)
        case ast.Name(ctx=ast.Store()), ast.For(iter=items):
            return items, ("[]", *steps)
        case ast.Call(func=ast.Attribute(value=original, attr="override"), keywords=keywords), _ if steps:
            given = {"system_message" if each.arg == "system_prompt" else each.arg for each in keywords}
            return (original, steps) if steps[0] != "[]" and given.isdisjoint({steps[0][1:], None}) else None
    return None


def _update_of(command: Value) -> Value | None:
    """A command for another graph updates that graph's state."""
    is_ours = command.called() == "Command" and not command.argument("graph")
    return command.argument("update") if is_ours else None


def _library_value(origin: Value) -> str | None:
    dotted = origin.library_name() or ""
    return _LANGGRAPH_NODES.get(dotted.rpartition(".")[2]) if dotted.startswith("langgraph.") else None


def user_hooks(owner: Agent | Middleware, snapshot: Snapshot, *events: str) -> Iterator[HookSyntax]:
    """Each hook that the user wrote, of a stack or of one layer, also inherited ones and both of two twins.

    With `events`, such as `wrap_tool_call`, only the hooks of these.
    """
    for layer in owner.middleware if isinstance(owner, Agent) else [owner]:
        project = project_of(snapshot, layer.members.methods)
        for hook in (hook for hook in layer.hooks if not events or hook.event in events):
            body = project.body_of(hook.function) if hook.function else None
            if hook.function and body and isinstance(body.node, AnyFunction):
                yield HookSyntax(layer, hook, body.node, hook.function.definition, body)
