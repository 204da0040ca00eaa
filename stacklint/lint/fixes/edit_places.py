"""Finding the syntax to edit. A finding may settle for a place nearby; an edit may not."""

import ast
import functools
from collections import Counter
from dataclasses import replace

from stacklint.lint.places.locate import Locator
from stacklint.lint.results.patch import Unfixable
from stacklint.snapshot import Place
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import ancestors
from stacklint.syntax.values import Value


class EditPlaces(Locator):
    def written(self, place: Place) -> Value:
        """Where the value at a place was written, which may be an assignment far from its use."""
        if place.kind == "exact" and not place.steps:
            return self._at_site(place)
        located = self.locate(place) if place.sites else None
        if located is None or not located.exact:
            raise Unfixable("the place was not found")
        return located.written

    def passed(self, place: Place) -> Value:
        """The expression that stands at a place, before any name is followed."""
        if not place.steps:
            return self.written(place)
        found = self._step(self.written(replace(place, steps=place.steps[:-1])), place.steps[-1])
        if found is None:
            raise Unfixable("the place was not found")
        return found

    def origin(self, here: Value) -> Value:
        if len(here.candidates()) > 1:
            raise Unfixable("it may have been written in several places")
        return super().origin(here)

    def wrappable(self, place: Place) -> Value:
        """Where wrapping the value changes no other use of it."""
        written, passed = self.written(place), self.passed(place)
        if not _names_of(written):
            return written
        if _is_parameter(passed):
            raise Unfixable("other callers may pass something else")
        return passed

    def is_shared(self, place: Place) -> bool:
        """The value reaches the place through a name that other code reads too."""
        written, passed = self.written(place), self.passed(place)
        if _is_parameter(passed):
            function = next(above for above in ancestors(passed.source, passed.node) if isinstance(above, FunctionNode))
            if _names_read(function)[ast.unparse(passed.node)] > 1:
                return True
        trees = [source.tree for source in self._sources.values() if source.tree]
        return any(sum(_names_read(tree)[name] for tree in trees) > 1 for name in _names_of(written))

    def _at_site(self, place: Place) -> Value:
        site = place.sites[0]
        source = self._sources.get(site.path)
        for syntax in reversed(_by_line(source.tree).get(site.line, ())) if source and source.tree else ():
            if source and source.site_of(syntax) == site:
                return self._project.value_of(source, syntax)
        raise Unfixable("the place was not found")


@functools.lru_cache(maxsize=8)
def _by_line(tree: ast.Module) -> dict[int, list[ast.AST]]:
    found: dict[int, list[ast.AST]] = {}
    for syntax in ast.walk(tree):
        if isinstance(syntax, ast.expr | ast.stmt):
            found.setdefault(syntax.lineno, []).append(syntax)
    return found


@functools.lru_cache(maxsize=64)
def _names_read(tree: ast.AST) -> Counter[str]:
    return Counter(_name(syntax) for syntax in ast.walk(tree) if _is(syntax, ast.Load))


def _names_of(value: Value) -> list[str]:
    """The variables and attributes that a value is assigned to."""
    parent = next((above for above in value.ancestors() if not isinstance(above, ast.Tuple)), None)
    if not isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
        return []
    targets = parent.targets if isinstance(parent, ast.Assign) else [parent.target]
    return [_name(inner) for target in targets for inner in ast.walk(target) if _is(inner, ast.Store)]


def _is_parameter(here: Value) -> bool:
    functions = (above for above in ancestors(here.source, here.node) if isinstance(above, FunctionNode))
    parameters = {inner.arg for each in functions for inner in ast.walk(each.args) if isinstance(inner, ast.arg)}
    return isinstance(here.node, ast.Name) and here.node.id in parameters


def _is(syntax: ast.AST, context: type[ast.expr_context]) -> bool:
    return isinstance(syntax, ast.Name | ast.Attribute) and isinstance(syntax.ctx, context)


def _name(syntax: ast.AST) -> str:
    return syntax.attr if isinstance(syntax, ast.Attribute) else getattr(syntax, "id", "")
