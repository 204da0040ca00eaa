"""Resolves a symbolic place to a span. It gets as near as it can, and at worst stays on the call."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from stacklint.lint.places.spans import span_at, span_of
from stacklint.lint.results.report import Span
from stacklint.paths import shown
from stacklint.snapshot import Place, Source
from stacklint.snapshot.place import PlaceStep
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.candidates import Unwritten, edits_of, expression_of, nearest_candidate, returned_by
from stacklint.syntax.items import COLLECTIONS, items_at
from stacklint.syntax.scopes import ancestors, class_member
from stacklint.syntax.values import Codebase, Value

_MAX_NESTING = 8


@dataclass(frozen=True)
class Located:
    written: Value
    use: Value | None = None
    """Where the value is passed, if it was written elsewhere."""
    exact: bool = True
    """Every step was followed."""
    start: Value | None = None


class Locator:
    def __init__(self, sources: Mapping[str, Source], settings: Source | None = None) -> None:
        self._sources, self._settings = sources, settings
        self._project = Codebase(sources)

    def origin(self, here: Value) -> Value:
        """A finding settles for the nearest of several candidates."""
        return nearest_candidate(here)

    def spans(self, place: Place) -> list[Span]:
        """The place's span, then the other lines that its value comes from or goes to."""
        if not place.sites:
            return []
        site = place.sites[0]
        located = None if place.kind == "exact" else self.locate(place)
        if located is None:
            is_setting = self._settings is not None and site.path == self._settings.path
            source = self._settings if is_setting else self._sources.get(site.path)
            return [
                span_at(source, site, place.label) if source else Span(shown(site.path), 0, site.line, 1, site.line)
            ]
        last = place.steps[-1] if place.steps else None
        spans = [span_of(located.written, place.label, last.name if last and last.kind == "text" else "")]
        use = located.use or located.start
        others = [(self._wrapped_value(located.written), "made from this")]
        if use and (
            located.use
            or use.node not in (located.written.node, *ancestors(located.written.source, located.written.node))
        ):
            others.append((use, "used here"))
        for span in (span_of(here, label) for here, label in others if here):
            if all((span.path, span.cell, span.line) != (known.path, known.cell, known.line) for known in spans):
                spans.append(span)
        return spans

    def _wrapped_value(self, here: Value) -> Value | None:
        """Where `NAMES` was written, for `frozenset(NAMES)`, or the text that a function returns."""
        match here.node:
            case ast.Call(args=[inner]) as call if called_name(call) in COLLECTIONS:
                return self.origin(here.at(inner))
        returned = returned_by(here, self.origin)
        return returned if returned and (_text(returned.node) or isinstance(returned.node, ast.JoinedStr)) else None

    def locate(self, place: Place) -> Located | None:
        here = self._definition(place) if place.kind == "definition" else self._project.value_at(place.sites)
        if here is None:
            return None
        start, use, exact = here, None, True
        for step, following in zip_longest(place.steps, place.steps[1:]):
            found = self._step(here, step)
            if found is None:
                exact = False
                continue
            holder = self._holder(found, following.name) if following and following.kind == "text" else None
            here = found if step.kind in ("member", "parameter") else holder or self.origin(found)
            exact = exact or step.kind == "text"
            use = use or (found if here.node is not found.node else None)
        return Located(here, use, exact, start)

    def _holder(self, here: Value, fragment: str) -> Value | None:
        """The one of several candidates that holds a text."""
        found = [each for each in here.candidates() if not isinstance(each, Unwritten)]
        holders = [each for each in found if self._literals(each, fragment)] if len(here.candidates()) > 1 else []
        return holders[0] if len(holders) == 1 else None

    def _definition(self, place: Place) -> Value | None:
        site, source = place.sites[0], self._sources.get(place.sites[0].path)
        if source is None:
            return None
        name, named = place.qualname.rpartition(".")[2], []
        for syntax in source.nodes:
            if isinstance(syntax, ast.Lambda) and syntax.lineno == site.line and name == "<lambda>":
                return self._project.value_of(source, syntax)
            if isinstance(syntax, FunctionNode | ast.ClassDef):
                if min(inner.lineno for inner in (syntax, *syntax.decorator_list)) == site.line:
                    return self._project.value_of(source, syntax)
                if syntax.name == name:
                    named.append(self._project.value_of(source, syntax))
        # Before Python 3.13 a class does not know its line.
        scopes = [part for part in reversed(place.qualname.split(".")[:-1]) if part != "<locals>"]
        inside = [
            here
            for here in named
            if [above.name for above in ancestors(source, here.node) if hasattr(above, "name")] == scopes
        ]
        return (inside or named)[-1] if named else None

    def _step(self, here: Value, step: PlaceStep) -> Value | None:
        syntax = here.node
        match step.kind:
            case "key" if isinstance(syntax, ast.DictComp):
                return self._literal(here, step.name)
            case "argument" | "key":
                entry = self._entry(here, step, _MAX_NESTING)
                return entry and entry[step.kind == "argument"]
            case "item":
                return self._item(here, step)
            case "text":
                return self._literal(here, step.name)
            case "member" if isinstance(syntax, ast.ClassDef):
                member = class_member(syntax, step.name)
                return here.at(member) if member else None
            case "parameter" if isinstance(syntax, FunctionNode | ast.Lambda):
                parameters = (inner for inner in ast.walk(syntax.args) if isinstance(inner, ast.arg))
                return next((here.at(inner) for inner in parameters if inner.arg == step.name), None)
        return None

    def _entry(
        self, here: Value, step: PlaceStep, depth: int, *, into_calls: bool = True
    ) -> tuple[Value, Value] | None:
        """The key and the value of a keyword argument or of a dict's entry. Later ones win."""
        for edit in reversed(list(edits_of(here))):
            match edit.node:
                case ast.Assign(targets=[ast.Subscript(slice=stored)], value=assigned):
                    if self._constant(edit.at(stored)) == step.name:
                        return edit.at(stored), edit.at(assigned)
        if caller := _caller_behind_options(here):
            return self._entry(caller, PlaceStep(step.kind, step.name), depth, into_calls=False)
        merged: list[ast.expr] = []
        match here.node:
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(reversed(keys), reversed(values), strict=True):
                    if key is None:
                        merged.append(value)
                    elif self._constant(here.at(key)) == step.name:
                        return here.at(key), here.at(value)
            case ast.Call(args=args, keywords=keywords) as call:
                for keyword in keywords:
                    if keyword.arg == step.name:
                        return here.at(keyword), here.at(keyword.value)
                positional = list(takewhile(lambda arg: not isinstance(arg, ast.Starred), args))
                if step.position is not None and step.position < len(positional):
                    return here.at(positional[step.position]), here.at(positional[step.position])
                merged = [keyword.value for keyword in keywords if keyword.arg is None]
                merged += args[:1] if called_name(call) in ("dict", "from_dict") else []
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                merged = [right, left]
        by_name = PlaceStep(step.kind, step.name)
        for part in merged if depth else ():
            if entry := self._entry(self.origin(here.at(part)), by_name, depth - 1):
                return entry
        returned = returned_by(here, self.origin) if depth and into_calls else None
        return self._entry(returned, by_name, depth - 1) if returned else None

    def _item(self, here: Value, step: PlaceStep) -> Value | None:
        candidates = items_at(self.origin, here, step.position or 0)
        if len(candidates) > 1:
            candidates = [item for item in candidates if item and step.name and step.name in self._names_of(item)]
        return candidates[0] if len(candidates) == 1 else None

    def _names_of(self, item: Value) -> set[object]:
        """What an item may be known by: its `name`, the class that is called, or the function that is defined."""
        origin = self.origin(item)
        entry = self._entry(origin, PlaceStep("argument", "name"), _MAX_NESTING)
        made_by = called_name(origin.node) if isinstance(origin.node, ast.Call) else None
        return {entry and self._constant(entry[1]), made_by, getattr(origin.node, "name", None)}

    def _constant(self, here: Value) -> object:
        syntax = nearest_candidate(here).node
        return syntax.value if isinstance(syntax, ast.Constant) else None

    def _literal(self, here: Value, fragment: str) -> Value | None:
        if near := self._literals(here, fragment):
            return next((inner for inner in near if _text(inner.node) == fragment), near[0])
        anywhere = [
            self._project.value_of(source, syntax)
            for source in self._sources.values()
            if fragment.partition("\n")[0] in source.text
            for syntax in source.nodes
            if _text(syntax) and fragment in _text(syntax) and not isinstance(source.parents[syntax], ast.Expr)
        ]
        equal = [inner for inner in anywhere if _text(inner.node) == fragment] or anywhere
        return equal[0] if len(equal) == 1 else None

    def _literals(self, here: Value, fragment: str) -> list[Value]:
        return [inner for inner in self._strings_under(here, _MAX_NESTING, set()) if fragment in _text(inner.node)]

    def _strings_under(self, here: Value, depth: int, seen: set[ast.AST]) -> Iterator[Value]:
        if (
            here.node in seen
            or not depth
            or (isinstance(here.node, ast.ClassDef | FunctionNode) and depth < _MAX_NESTING)
        ):
            return
        seen.add(here.node)
        for syntax in ast.walk(here.node):
            if _text(syntax):
                yield here.at(syntax)
            elif isinstance(syntax, ast.Name | ast.Attribute):
                for candidate in here.at(syntax).candidates():
                    yield from self._strings_under(expression_of(candidate), depth - 1, seen)
            elif returned := returned_by(here.at(syntax), nearest_candidate):
                yield from self._strings_under(returned, depth - 1, seen)


def _caller_behind_options(here: Value) -> Value | None:
    """For the `options` of `def build(**options)`, the call whose keywords it holds."""
    for binding in here.body.bindings_of(here.node) if isinstance(here.node, ast.Name) else ():
        function = binding.body.node
        if (
            isinstance(function, FunctionNode)
            and function.args.kwarg is binding.node
            and binding.body.arguments is not None
        ):
            return binding.body.caller
    return None


def _text(syntax: ast.AST) -> str:
    return syntax.value if isinstance(syntax, ast.Constant) and isinstance(syntax.value, str) else ""
