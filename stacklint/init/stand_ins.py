"""Stand-ins for the calls that need a service, and so kept an agent or one of its hooks from running."""

import ast
import re
from collections.abc import Iterator

from stacklint.init.conventions import in_memory
from stacklint.init.index import Index, origin_of
from stacklint.init.recipe import Recipe, StandIn, blank, called
from stacklint.init.signatures import method_of
from stacklint.snapshot import Place, Snapshot
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import ancestors, assigned_value, last_name
from stacklint.syntax.values import Value

_PREPARING = ("setup", "wait", "open", "ping", "create_all")
"""Methods of a library's client that only make the service ready."""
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
        self._builders = {each.body.node for each in (*route, *index.construction_sites()) if each}

    def add(self) -> None:
        found = [each for place in failed_calls(self._snapshot) for each in self._for(place)]
        self._recipe.stand_ins = list({each.name: each for each in found}.values())

    def _for(self, place: Place) -> list[StandIn]:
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
        if (definition and definition.node in self._builders) or not (name := self._name(callee, definition)):
            return None
        use = call.source.parents[call.parent] if isinstance(call.parent, ast.Await) else call.parent
        note = self._index.line_of(call)
        if not definition and isinstance(use, ast.Expr) and called_name(node) in _PREPARING:
            return StandIn(name, ast.Constant(None), note, is_ready=True)
        promised = getattr(definition and definition.node, "returns", None)
        description = f"{origin_of(callee) or name} {ast.unparse(promised) if promised else ''}"
        if isinstance(use, ast.Expr):
            return StandIn(name, ast.Constant(None), note, is_ready=False)
        if (result := in_memory(self._recipe, description)) is None:
            return StandIn(name, _suggestion(promised), note, is_ready=False)
        before = self._with_setup(result, call)
        result = ast.Name(_IN_MEMORY) if before else result
        if isinstance(use, ast.withitem):
            result = called(self._recipe.imported("contextlib", "nullcontext"), result)
        return StandIn(name, result, note, is_ready=True, before=before)

    def _with_setup(self, in_memory: ast.expr, call: Value) -> tuple[ast.stmt, ...]:
        """A database's checkpointer or store has a `setup` method, which the project may call."""
        setups = [each for each in call.body.nodes if isinstance(each, ast.Call) and called_name(each) == "setup"]
        if not setups:
            return ()
        is_awaited = isinstance(call.source.parents[setups[0]], ast.Await)
        mock = self._recipe.imported("unittest.mock", "AsyncMock" if is_awaited else "Mock")
        return tuple(ast.parse(f"{_IN_MEMORY} = {ast.unparse(in_memory)}; {_IN_MEMORY}.setup = {mock.id}()").body)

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
