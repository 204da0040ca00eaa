"""Stand-ins for the calls that need a service, and so kept an agent or one of its hooks from running."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property, partial

from stacklint.init.conventions import in_memory
from stacklint.init.index import Index, origin_of
from stacklint.init.recipe import Recipe, StandIn, blank, called
from stacklint.init.signatures import method_of
from stacklint.snapshot import Place, Snapshot
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import ancestors, assigned_value, last_name
from stacklint.syntax.values import Value

_PREPARING = ("setup", "wait", "open", "ping", "create_all", "create_index", "create_indexes")
"""Methods of a library's client that only make the service ready."""
_PREPARER = re.compile(r"(ensure|create|init|setup|run|apply)_(\w+_)?(index|indexes|indices|tables?|migrations)$")
"""Functions of the project that do the same."""
_OTHER_CONSTRUCTOR = re.compile(r"(\.[A-Z]\w*)\.(from_\w+|create|connect)$")
_ENTERING = ("enter_context", "enter_async_context", "__enter__", "__aenter__")
_IN_MEMORY = "in_memory"
_EMPTY = {"None": "None", "list": "[]", "sequence": "[]", "dict": "{}", "bool": "False", "str": "'example'"}


def failed_calls(snapshot: Snapshot) -> list[Place]:
    skipped = [each.place for each in snapshot.assumed if each.kind == "result" and each.detail.startswith("blocked")]
    problems = [*snapshot.unseen, *filter(None, [snapshot.failure])]
    hooks = [obstacle.problem for agent in snapshot.agents for obstacle in agent.probe.obstacles]
    places = [each.place for each in problems if each.kind == "blocked" or each in hooks]
    return list(filter(None, [*places, *skipped]))


def is_built_at_import(index: Index, snapshot: Snapshot) -> bool:
    """Then a stand-in must be in place before the target is imported."""
    places = [*(root.place for root in snapshot.roots), *failed_calls(snapshot)]
    outermost = (index.at(site) for place in places for site in place.sites[-1:])
    return any(each and isinstance(each.body.node, ast.Module) for each in outermost)


class StandIns:
    def __init__(self, index: Index, snapshot: Snapshot, recipe: Recipe, *, is_early: bool = False) -> None:
        self._index, self._snapshot, self._recipe, self._is_early = index, snapshot, recipe, is_early
        route = (index.at(site) for agent in snapshot.agents for site in agent.place.sites)
        calls = [each for each in (*route, *index.construction_sites()) if each]
        self._builders: dict[ast.AST, Value] = {each.body.node: each.at(each.body.node) for each in calls}

    @cached_property
    def _leading(self) -> set[ast.AST]:
        """The functions that build an agent, and those that call them. With a stand-in for one, there would be none."""
        return {*self._builders, *self._index.callers_above(self._builders.values())}

    def add(self) -> None:
        found = [each for place in failed_calls(self._snapshot) for each in self.for_place(place)]
        self._recipe.stand_ins = list({each.name: each for each in found}.values())

    def for_place(self, place: Place) -> list[StandIn]:
        """A ready one, or else for the innermost of the project's functions, whose result is easy to write."""
        steps = [value for site in place.sites if (value := self._index.at(site))]
        calls = [step.at(step.node.value) if isinstance(step.node, ast.Await) else step for step in steps]
        found = [
            (each, self._definition(call.at(call.node.func)))
            for call in calls
            if isinstance(call.node, ast.Call) and (each := self._for_call(call, call.node))
        ]
        best = [each for each, _ in found if each.is_ready] or [each for each, definition in found if definition]
        return (
            best[:1]
            or [each for step in steps[:1] for each in self._for_helper(step)]
            or [each for each, _ in found[:1]]
        )

    def _for_call(self, call: Value, node: ast.Call) -> StandIn | None:
        callee = call.at(node.func)
        definition = self._definition(callee)
        inside = (call.at(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))
        if any(each.node in self._leading for each in filter(None, map(self._definition, inside))):
            return None
        if not (name := self._name(callee, definition)):
            return None
        is_awaited = isinstance(call.parent, ast.Await)
        use = call.source.parents[call.parent] if is_awaited and call.parent else call.parent
        is_awaited &= not (definition and isinstance(definition.node, ast.AsyncFunctionDef))
        offer = partial(StandIn, name, note=self._index.line_of(call), is_awaited=is_awaited)
        if isinstance(use, ast.Expr):
            is_ready = _only_prepares(definition.node) if definition else called_name(node) in _PREPARING
            return offer(ast.Constant(None), is_ready=is_ready)
        promised = getattr(definition and definition.node, "returns", None)
        made = _OTHER_CONSTRUCTOR.sub(r"\1", origin_of(callee) or name)
        is_unpacked = isinstance(use, ast.Assign) and isinstance(use.targets[0], ast.Tuple | ast.List)
        result = None if is_unpacked else in_memory(self._recipe, made, ast.unparse(promised) if promised else "")
        if result is None:
            return offer(_suggestion(promised), is_ready=False)
        before = self._with_setup(result, call)
        result = ast.Name(_IN_MEMORY) if before else result
        if _is_entered(use, call.source.nodes):
            result = called(self._recipe.imported("contextlib", "nullcontext"), result)
        return offer(result, is_ready=True, before=before)

    def _with_setup(self, in_memory: ast.expr, call: Value) -> tuple[ast.stmt, ...]:
        """A database's checkpointer or store has a `setup` method, which the project may call."""
        setups = [each for each in call.body.nodes if isinstance(each, ast.Call) and called_name(each) == "setup"]
        if not setups:
            return ()
        is_awaited = isinstance(call.source.parents[setups[0]], ast.Await)
        mock = self._recipe.imported("unittest.mock", "AsyncMock" if is_awaited else "Mock")
        kind = ast.unparse(in_memory).removesuffix("()")  # A subclass, since a store takes no new attribute.
        return tuple(ast.parse(f"{_IN_MEMORY} = type({kind!r}, ({kind},), {{'setup': {mock.id}()}})()").body)

    def _for_helper(self, step: Value) -> Iterator[StandIn]:
        """For the calls of the function around a failed step."""
        function = step.body.node
        if not isinstance(function, FunctionNode) or function in self._builders or function.name.startswith("__"):
            return
        definition = self._index.within(step, function)
        calls = [call for call in self._index.calls_of(definition) if call.source.path in self._snapshot.sources]
        calls = [call for call in calls if call.body.node in self._builders] or calls
        found = (self._for_call(call, call.node) for call in calls if isinstance(call.node, ast.Call))
        yield from filter(None, found)

    def _definition(self, callee: Value) -> Value | None:
        if (function := self._index.definition(callee)) or not isinstance(callee.node, ast.Attribute):
            return function
        holder = callee.at(callee.node.value)
        if last_name(holder.node) == "self":
            classes = (each for each in ancestors(callee.source, callee.node) if isinstance(each, ast.ClassDef))
            owner = next((self._index.within(callee, each) for each in classes), None)
        else:
            owner = self._index.definition(_class_behind(holder) or holder)
        return method_of(self._index, owner, callee.node.attr) if owner else None

    def _name(self, callee: Value, definition: Value | None) -> str | None:
        """The name under which the call looks its function up."""
        node, module = callee.node, callee.source.module
        if definition and isinstance(owner := definition.parent, ast.ClassDef) and isinstance(node, ast.Attribute):
            return self._own(definition, f"{owner.name}.{node.attr}")
        if isinstance(node, ast.Attribute):
            holder = callee.at(node.value)
            origin = origin_of(_class_behind(holder) or holder)
            return origin and f"{origin}.{node.attr}"
        bindings = callee.body.bindings_of(node) if isinstance(node, ast.Name) else []
        if not bindings or not isinstance(bindings[0].node, ast.alias | FunctionNode):
            return None
        if self._is_early or not isinstance(bindings[0].body.node, ast.Module):
            return origin_of(callee) or (self._own(definition, last_name(node)) if definition else None)
        return f"{module}.{last_name(node)}" if module else None

    def _own(self, definition: Value, name: str) -> str | None:
        """Before the import, a patch of the target's own file would be what imports it."""
        outermost = {site.path for root in self._snapshot.roots for site in root.place.sites[-1:]}
        is_out_of_reach = self._is_early and definition.source.path in outermost
        is_nested = isinstance(definition.body.node, FunctionNode)
        return None if is_out_of_reach or is_nested or not (module := definition.source.module) else f"{module}.{name}"


def command_line(index: Index, snapshot: Snapshot) -> list[ast.expr]:
    """The required arguments of `argparse` that were made up, with a blank for each value."""
    wanted = {each.name for each in snapshot.assumed if each.kind == "argument" and not each.place}
    found: dict[str, list[ast.expr]] = {}
    for source, node in index.nodes_near("add_argument") if wanted else ():
        if source.path in snapshot.sources and isinstance(node, ast.Call) and called_name(node) == "add_argument":
            spellings = [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
            flag = next((each for each in spellings if each.startswith("--")), "".join(spellings[:1]))
            named = (getattr(each.value, "value", "") for each in node.keywords if each.arg == "dest")
            if (name := next(named, flag.lstrip("-").replace("-", "_"))) in wanted:
                found[name] = [ast.Constant(flag), blank()] if flag.startswith("-") else [blank()]
    return [each for parts in found.values() for each in parts]


def _only_prepares(function: ast.AST) -> bool:
    """It is named so, and sets nothing that outlives it."""
    is_setting = (
        isinstance(each, ast.Global)
        or (isinstance(each, ast.Attribute | ast.Subscript) and isinstance(each.ctx, ast.Store))
        or (isinstance(each, ast.Call) and called_name(each) in ("append", "extend", "add", "update", "register"))
        for each in ast.walk(function)
    )
    return _PREPARER.search(getattr(function, "name", "")) is not None and not any(is_setting)


def _is_entered(use: ast.AST | None, nodes: list[ast.AST]) -> bool:
    """Whether the result of a call is used as a context manager, at once or through a variable."""
    if not isinstance(use, ast.Assign | ast.AnnAssign):
        return isinstance(use, ast.withitem) or (use is not None and last_name(use) in _ENTERING)
    entered = [each.context_expr for each in nodes if isinstance(each, ast.withitem)]
    for call in (each for each in nodes if isinstance(each, ast.Call) and called_name(each) in _ENTERING):
        entered += [*call.args, getattr(call.func, "value", call.func)]
    return ast.unparse(use.targets[0] if isinstance(use, ast.Assign) else use.target) in map(ast.unparse, entered)


def _class_behind(holder: Value) -> Value | None:
    """The `Pool` of `pool = Pool(...)`."""
    bindings = holder.body.bindings_of(holder.node) if isinstance(holder.node, ast.Name) else []
    made = assigned_value(bindings[0].source, bindings[0].node) if len(bindings) == 1 else None
    return bindings[0].at(made.func) if isinstance(made, ast.Call) and last_name(made)[:1].isupper() else None


def _suggestion(promised: ast.expr | None) -> ast.expr:
    """The plainest value of the type that a function returns."""
    text = ast.unparse(promised) if promised else ""
    if isinstance(promised, ast.Subscript) and text.lower().startswith("tuple[") and "..." not in text:
        parts = [_suggestion(each) for each in getattr(promised.slice, "elts", [promised.slice])]
        return blank() if any(getattr(each, "value", None) is ... for each in parts) else ast.Tuple(parts)
    kind = "None" if re.search(r"^Optional\[|(^|\| )None$", text) else text.partition("[")[0].lower()
    return ast.parse(_EMPTY.get(kind, "..."), mode="eval").body
