"""The function behind a node, a router or a tool, and what its expressions say of the state."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from stacklint.kit.code.ingredients import appended_to
from stacklint.kit.code.search import code_of, project_of
from stacklint.snapshot import Snapshot, Tool
from stacklint.snapshot.graph import END, Node, Router
from stacklint.syntax.items import COLLECTIONS
from stacklint.syntax.results import passes_result_on
from stacklint.syntax.scopes import class_member, last_name
from stacklint.syntax.values import Body, Value

UNKNOWN = object()
"""In place of a constant that cannot be read."""


@dataclass(frozen=True)
class Item:
    """One part of a list."""

    value: Value
    is_spread: bool = False
    """It is a list that cannot be read, and stands for all of its items."""
    repeats: bool = False
    """A loop or a comprehension adds it any number of times."""


@dataclass(frozen=True, eq=False)
class Code:
    body: Body
    state_parameters: tuple[str, ...] = ()
    constants: Mapping[str, str] = field(default_factory=dict)

    def is_state(self, origin: Value) -> bool:
        if isinstance(origin.node, ast.Attribute) and origin.node.attr == "state":
            owners = origin.at(origin.node.value).origins()
            return any(self._parameter(owner) not in ("", "self", *self.state_parameters) for owner in owners)
        return self._parameter(origin) in self.state_parameters and self._injected_key(origin) is None

    def key_read(self, origin: Value) -> str | None:
        """The key of the state that an expression reads, or that a tool's parameter is given."""
        owner, key = self.lookup(origin) or (None, None)
        return key if owner and any(map(self.is_state, owner.parts())) else self._injected_key(origin)

    def lookup(self, value: Value) -> tuple[Value, str] | None:
        """The `x` and the key of `x["key"]`, `x.get("key")`, `x.key` or `getattr(x, "key")`."""
        match value.node:
            case ast.Attribute(value=owner, attr=name) if not value.is_called:
                return value.at(owner), name
            case (
                ast.Subscript(value=owner, slice=key)
                | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[key, *_])
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, key, *_])
            ):
                return (value.at(owner), text) if (text := self.text_of(value.at(key))) else None
        return None

    @cached_property
    def reads(self) -> dict[str, Value]:
        """The keys of the state that it or its helpers read."""
        loads = (each for each in self.body.walk() if not isinstance(getattr(each.node, "ctx", None), ast.Store))
        return {key: value for value in loads if (key := self.key_read(value))}

    @cached_property
    def stores(self) -> dict[str, list[Value]]:
        """What it assigns to each key of the state that it was given."""
        found: dict[str, list[Value]] = {}
        for target in self.body.walk():
            is_stored = isinstance(getattr(target.node, "ctx", None), ast.Store)
            if is_stored and isinstance(target.parent, ast.Assign) and (key := self.key_read(target)):
                found.setdefault(key, []).append(target.at(target.parent.value))
        return found

    def text_of(self, value: Value) -> str | None:
        """The one string that it always is."""
        found = {constant for constant, _ in self.constants_of(value)}
        return text if len(found) == 1 and isinstance(text := found.pop(), str) else None

    def constants_of(self, value: Value) -> list[tuple[object, Value]]:
        """Each constant that it may be, with where that is written. See `_chosen_from`."""
        origins = (origin for origin in value.unfolded(_chosen_from) if not _chosen_from(origin))
        return [(each, origin) for origin in origins for each in _outcomes(origin) or [self._constant(origin)]]

    def _constant(self, origin: Value) -> object:
        if isinstance(origin.node, ast.Constant):
            return origin.node.value
        if (name := origin.library_name() or "").startswith("langgraph.") and name.endswith(".END"):
            return END
        if isinstance(origin.node, ast.Attribute):
            return self.constants.get(ast.unparse(origin.node), UNKNOWN)
        return self.constants.get(origin.node.arg, UNKNOWN) if isinstance(origin.node, ast.arg) else UNKNOWN

    def _parameter(self, origin: Value) -> str:
        return origin.node.arg if isinstance(origin.node, ast.arg) and origin.body.node is self.body.node else ""

    def _injected_key(self, origin: Value) -> str | None:
        annotation = getattr(origin.node, "annotation", None) if self._parameter(origin) else None
        for node in ast.walk(annotation) if annotation else ():
            if last_name(node) == "InjectedState" and (key := origin.at(node).argument("field", 0)):
                return next(iter(key.strings()), "")
        return None


def code_behind(part: Node | Router, snapshot: Snapshot) -> Code | None:
    """None if the user did not write it, or if a decorator or a subclass of theirs may change what it returns."""
    project, wiring = project_of(snapshot), part.wiring
    body = project.body_of(part.function) if part.function else None
    wrappers = map(project.body_of, wiring.wrappers)
    if (
        body is None
        or body.is_generator
        or wiring.is_overridden
        or not all(each and passes_result_on(each) for each in wrappers)
    ):
        return None
    return Code(body, (wiring.state_parameter,) if wiring.state_parameter else (), wiring.constants)


def code_of_tool(tool: Tool, snapshot: Snapshot) -> Code | None:
    bodies = (body for function in tool.functions for body in code_of(function, snapshot)[:1])
    states = tuple(each.name for each in tool.parameters if each.framework_type == "InjectedState")
    return Code(body, states) if (body := next(bodies, None)) else None


def items_of(origin: Value) -> list[Item] | None:
    """The items of a list that is written out, added up, appended to or made by a comprehension. Else None."""
    if _joined(origin) is None:
        return None
    found, seen, pending = [], set(), [Item(origin, is_spread=True)]
    while pending:
        item = pending.pop()
        if not item.is_spread:
            found.append(item)
            continue
        for each in item.value.origins():
            if each.identity not in seen:
                seen.add(each.identity)
                parts = _joined(each)
                found += [Item(each, is_spread=True, repeats=item.repeats)] if parts is None else []
                pending += [Item(p.value, p.is_spread, p.repeats or item.repeats) for p in reversed(parts or ())]
    return found


def _joined(origin: Value) -> list[Item] | None:
    match origin.node, origin.parent:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items), _:
            written = [
                Item(origin.at(each.value), is_spread=True) if isinstance(each, ast.Starred) else Item(origin.at(each))
                for each in items
            ]
            return [*written, *_added(origin)]
        case ast.ListComp(elt=item, generators=loops) | ast.GeneratorExp(elt=item, generators=loops), _:
            is_single = all(_has_one_item(each) for loop in loops for each in origin.at(loop.iter).origins())
            is_single = is_single or any(map(_picks_one, loops))
            return [Item(origin.at(item), repeats=not is_single), *_added(origin)]
        case ast.BinOp(op=ast.Add(), left=left, right=right), _:
            return [*(Item(origin.at(each), is_spread=True) for each in (left, right)), *_added(origin)]
        case ast.Call(func=ast.Name(id=name), args=[inner]), _ if name in COLLECTIONS:
            return [Item(origin.at(inner), is_spread=True), *_added(origin)]
        case ast.Call(func=ast.Attribute(value=inner, attr="copy"), args=[]), _:
            return [Item(origin.at(inner), is_spread=True), *_added(origin)]
        case ast.Name() as target, ast.AugAssign(op=ast.Add(), value=added):
            earlier = [Item(each, is_spread=True) for each in origin.body.bindings_of(target)]
            return [*earlier, Item(origin.at(added), is_spread=True, repeats=_is_repeated(origin))]
    return None


def _added(container: Value) -> Iterator[Item]:
    for added in appended_to(container, map(container.at, container.body.nodes)) if container.variable else ():
        yield Item(added, is_spread=last_name(added.parent) == "extend", repeats=_is_repeated(added))


def _is_repeated(value: Value) -> bool:
    loops = (above for above in value.ancestors() if isinstance(above, ast.For | ast.AsyncFor | ast.While))
    return any(not any(isinstance(node, ast.Break | ast.Return) for node in ast.walk(loop)) for loop in loops)


def _picks_one(loop: ast.comprehension) -> bool:
    """As in `for name in NAMES if name == kind`."""
    tests = (each for each in loop.ifs if isinstance(each, ast.Compare) and isinstance(each.ops[0], ast.Eq))
    return any(ast.unparse(loop.target) in map(ast.unparse, (test.left, *test.comparators)) for test in tests)


def _has_one_item(collection: Value) -> bool:
    if isinstance(collection.node, ast.Subscript):
        return ast.unparse(collection.node.slice) in (":1", "0:1", "-1:")
    return isinstance(collection.node, ast.List) and len(collection.node.elts) == 1


def loop_source(origin: Value) -> Value | None:
    """What a loop's variable runs through."""
    loop = origin.parent
    return (
        origin.at(loop.iter) if isinstance(loop, ast.For | ast.comprehension) and loop.target is origin.node else None
    )


def _outcomes(origin: Value) -> list[object]:
    is_test = isinstance(origin.node, ast.Compare) or isinstance(getattr(origin.node, "op", None), ast.Not)
    return [True, False] if is_test else []


def _chosen_from(origin: Value) -> list[Value]:
    """The expressions of which it is one: the member behind `.value`, the values of a table, the items of a loop."""
    if choices := _model_choices(origin):
        return choices
    match origin.node:
        case ast.Attribute(value=member, attr="value"):
            return [origin.at(member)]
        case ast.Subscript(value=table, slice=key, ctx=ast.Load()):
            return _looked_up(origin.at(table), origin.at(key))
        case ast.Call(func=ast.Attribute(value=table, attr="get"), args=[key, *default]):
            values = _looked_up(origin.at(table), origin.at(key))
            return [*values, *map(origin.at, default)] if values else []
    sources = source.origins() if (source := loop_source(origin)) else []
    is_written = all(isinstance(each.node, ast.List | ast.Tuple) for each in sources)
    return [each.at(item) for each in sources for item in getattr(each.node, "elts", ())] if is_written else []


def _model_choices(origin: Value) -> list[Value]:
    """The members of a `Literal`, for a field of what `with_structured_output(Schema)` has given."""
    match origin.node:
        case (
            ast.Attribute(value=owner, attr=name) | ast.Subscript(value=owner, slice=ast.Constant(value=str() as name))
        ):
            replies = origin.at(owner).origins()
        case _:
            return []
    for method in ("invoke", "with_structured_output"):
        call = replies[0] if len(replies) == 1 else None
        if not (call and isinstance(call.node, ast.Call) and last_name(call.node) in (method, f"a{method}")):
            return []
        schema = call.argument("schema", 0)
        replies = call.at(getattr(call.node.func, "value", call.node)).origins()
    for kind in schema.origins() if schema else ():
        member = class_member(kind.node, name) if isinstance(kind.node, ast.ClassDef) else None
        annotation = member.annotation if isinstance(member, ast.AnnAssign) else None
        if isinstance(annotation, ast.Subscript) and last_name(annotation.value) == "Literal":
            return list(map(kind.at, getattr(annotation.slice, "elts", [annotation.slice])))
    return []


def _looked_up(table: Value, key: Value) -> list[Value]:
    origins, keys = table.origins(), key.strings()
    if not all(isinstance(each.node, ast.Dict) and all(each.node.keys) for each in origins):
        return []
    is_fixed = len(keys) == len(key.origins())
    return [entry.value for entry in table.entries() if not is_fixed or entry.key in keys]
