"""Resolves a symbolic place to a span. It gets as near as it can, and at worst stays on the call."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from stacklint.lint.places.spans import span_at, span_of
from stacklint.lint.results.report import Span
from stacklint.paths import shown
from stacklint.snapshot import Place, Source
from stacklint.snapshot.place import Step
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.follow import Follower, Node, class_member
from stacklint.syntax.items import COLLECTIONS, items_at

_MAX_NESTING = 8


@dataclass(frozen=True)
class Located:
    node: Node
    use: Node | None = None
    """Where the value is passed, if it was written elsewhere."""
    exact: bool = True
    """Every step was followed."""
    start: Node | None = None


class Locator:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._follower = Follower(sources)

    def spans(self, place: Place) -> list[Span]:
        """The place's span, then the other lines that its value comes from or goes to."""
        if not place.sites:
            return []
        site = place.sites[0]
        located = None if place.kind == "exact" else self.locate(place)
        if located is None:
            source = self._sources.get(site.path)
            return [
                span_at(source, site, place.label) if source else Span(shown(site.path), 0, site.line, 1, site.line)
            ]
        last = place.steps[-1] if place.steps else None
        spans = [span_of(located.node, place.label, last.name if last and last.kind == "text" else "")]
        use = located.use or located.start
        others = [(self._wrapped_value(located.node), "made from this")]
        if use and (located.use or use.syntax not in (located.node.syntax, *located.node.ancestors())):
            others.append((use, "used here"))
        for span in (span_of(node, label) for node, label in others if node):
            if all((span.path, span.cell, span.line) != (known.path, known.cell, known.line) for known in spans):
                spans.append(span)
        return spans

    def _wrapped_value(self, node: Node) -> Node | None:
        """Where `NAMES` was written, for `frozenset(NAMES)`, or the text that a function returns."""
        match node.syntax:
            case ast.Call(args=[inner]) as call if called_name(call) in COLLECTIONS:
                return self._follower.origin(node.at(inner))
        returned = self._follower.returned_by(node)
        return returned if returned and (_text(returned.syntax) or isinstance(returned.syntax, ast.JoinedStr)) else None

    def locate(self, place: Place) -> Located | None:
        node = self._definition(place) if place.kind == "definition" else self._follower.node_at(place.sites)
        if node is None:
            return None
        start, use, exact = node, None, True
        for step in place.steps:
            found = self._step(node, step)
            if found is None:
                exact = False
                continue
            node, exact = self._follower.origin(found), exact or step.kind == "text"
            use = use or (found if node.syntax is not found.syntax else None)
        return Located(node, use, exact, start)

    def _definition(self, place: Place) -> Node | None:
        site, source = place.sites[0], self._sources.get(place.sites[0].path)
        if source is None:
            return None
        name, named = place.qualname.rpartition(".")[2], []
        for syntax in source.nodes:
            if isinstance(syntax, ast.Lambda) and syntax.lineno == site.line and name == "<lambda>":
                return Node(source, syntax)
            if isinstance(syntax, FunctionNode | ast.ClassDef):
                if min(inner.lineno for inner in (syntax, *syntax.decorator_list)) == site.line:
                    return Node(source, syntax)
                if syntax.name == name:
                    named.append(Node(source, syntax))
        # Before Python 3.13 a class does not know its line.
        scopes = [part for part in reversed(place.qualname.split(".")[:-1]) if part != "<locals>"]
        inside = [
            node for node in named if [above.name for above in node.ancestors() if hasattr(above, "name")] == scopes
        ]
        return (inside or named)[-1] if named else None

    def _step(self, node: Node, step: Step) -> Node | None:
        syntax = node.syntax
        match step.kind:
            case "key" if isinstance(syntax, ast.DictComp):
                return self._literal(node, step.name)
            case "argument" | "key":
                entry = self._entry(node, step, _MAX_NESTING)
                return entry and entry[step.kind == "argument"]
            case "item":
                return self._item(node, step)
            case "text":
                return self._literal(node, step.name)
            case "member" if isinstance(syntax, ast.ClassDef):
                member = class_member(syntax, step.name)
                return node.at(member) if member else None
            case "parameter" if isinstance(syntax, FunctionNode | ast.Lambda):
                parameters = (inner for inner in ast.walk(syntax.args) if isinstance(inner, ast.arg))
                return next((node.at(inner) for inner in parameters if inner.arg == step.name), None)
        return None

    def _entry(self, node: Node, step: Step, depth: int) -> tuple[Node, Node] | None:
        """The key and the value of a keyword argument or of a dict's entry. Later ones win."""
        if stored := self._follower.stored_entry(node, step.name):
            return stored
        merged: list[ast.expr] = []
        match node.syntax:
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(reversed(keys), reversed(values), strict=True):
                    if key is None:
                        merged.append(value)
                    elif self._constant(node.at(key)) == step.name:
                        return node.at(key), node.at(value)
            case ast.Call(args=args, keywords=keywords) as call:
                for keyword in keywords:
                    if keyword.arg == step.name:
                        return node.at(keyword), node.at(keyword.value)
                leading = args[: step.position + 1] if step.position is not None else []
                if (
                    leading
                    and len(args) > (step.position or 0)
                    and not any(isinstance(arg, ast.Starred) for arg in leading)
                ):
                    return node.at(leading[-1]), node.at(leading[-1])
                merged = [keyword.value for keyword in keywords if keyword.arg is None]
                merged += args[:1] if called_name(call) in ("dict", "from_dict") else []
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                merged = [right, left]
        inner = [self._follower.origin(node.at(part)) for part in merged] + [self._follower.returned_by(node)]
        by_name = Step(step.kind, step.name)
        return next(filter(None, (self._entry(part, by_name, depth - 1) for part in inner if part and depth)), None)

    def _item(self, node: Node, step: Step) -> Node | None:
        candidates = items_at(self._follower, node, step.position or 0)
        if len(candidates) > 1:
            candidates = [item for item in candidates if item and step.name and step.name in self._names_of(item)]
        return candidates[0] if len(candidates) == 1 else None

    def _names_of(self, item: Node) -> set[object]:
        """What an item may be known by: its `name`, the class that is called, or the function that is defined."""
        origin = self._follower.origin(item)
        entry = self._entry(origin, Step("argument", "name"), _MAX_NESTING)
        made_by = called_name(origin.syntax) if isinstance(origin.syntax, ast.Call) else None
        return {entry and self._constant(entry[1]), made_by, getattr(origin.syntax, "name", None)}

    def _constant(self, node: Node) -> object:
        syntax = self._follower.origin(node).syntax
        return syntax.value if isinstance(syntax, ast.Constant) else None

    def _literal(self, node: Node, fragment: str) -> Node | None:
        near = [inner for inner in self._strings_under(node, _MAX_NESTING, set()) if fragment in _text(inner.syntax)]
        if near:
            return next((inner for inner in near if _text(inner.syntax) == fragment), near[0])
        anywhere = [
            Node(source, syntax)
            for source in self._sources.values()
            if fragment.partition("\n")[0] in source.text
            for syntax in source.nodes
            if _text(syntax) and fragment in _text(syntax) and not isinstance(source.parents[syntax], ast.Expr)
        ]
        equal = [inner for inner in anywhere if _text(inner.syntax) == fragment] or anywhere
        return equal[0] if len(equal) == 1 else None

    def _strings_under(self, node: Node, depth: int, seen: set[ast.AST]) -> Iterator[Node]:
        if (
            node.syntax in seen
            or not depth
            or (isinstance(node.syntax, ast.ClassDef | FunctionNode) and depth < _MAX_NESTING)
        ):
            return
        seen.add(node.syntax)
        for syntax in ast.walk(node.syntax):
            if _text(syntax):
                yield node.at(syntax)
            elif isinstance(syntax, ast.Name | ast.Attribute):
                yield from self._strings_under(self._follower.origin(node.at(syntax)), depth - 1, seen)
            elif returned := self._follower.returned_by(node.at(syntax)):
                yield from self._strings_under(returned, depth - 1, seen)


def _text(syntax: ast.AST) -> str:
    return syntax.value if isinstance(syntax, ast.Constant) and isinstance(syntax.value, str) else ""
