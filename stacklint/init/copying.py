"""Copying an expression of the project's into a recipe, with the imports and the variables that it needs."""

import abc
import ast
import builtins
import copy
from collections.abc import Callable

from stacklint.init.index import Index, origin_of
from stacklint.init.literals import is_plain_argument, is_secret_name, may_copy
from stacklint.init.recipe import FROM_A_TEST, Recipe, blank
from stacklint.init.signatures import INITIALIZERS, method_of
from stacklint.secrets import PLACEHOLDER
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import (
    ancestors,
    assigned_value,
    comprehension_binding,
    imported_name,
    last_name,
    own_nodes,
)
from stacklint.syntax.values import Value

MAX_BLANKS = 2
"""A value that needs more is easier to fill as a whole."""
MAX_DEPTH = 12

_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)


class NotFound(Exception):
    """The value exists only in a real run, or must not be copied."""


class Copier(abc.ABC):
    def __init__(self, index: Index, recipe: Recipe) -> None:
        self.index, self.recipe = index, recipe
        self._copies: dict[object, ast.expr | None] = {}
        self._depth = 0
        self.classes: dict[ast.AST, Value] = {}
        """By each call that constructs one of the project's classes, that class."""

    @abc.abstractmethod
    def parameter(self, written: Value) -> ast.expr:
        """What a parameter of one of the project's functions holds."""

    @abc.abstractmethod
    def field(self, holder: Value, name: str) -> Value | None:
        """What the project passes for this field when it constructs the object."""

    @abc.abstractmethod
    def project_call(self, definition: Value, callee: ast.expr, call: Value) -> ast.expr:
        """A call of one of the project's own functions or classes."""

    def copy(self, value: Value) -> ast.expr:
        copied = self._copy(value)
        copied = copy.copy(copied) if isinstance(copied, ast.Name) else copied  # A try that was given up may share it.
        self.recipe.originals.append((copied, value))
        return copied

    def _copy(self, value: Value) -> ast.expr:
        match node := value.node:
            case ast.Constant() if not may_copy(node, value.source.parents):
                raise NotFound
            case ast.Name():
                return self._name(value, node)
            case ast.Attribute():
                return self._attribute(value, node)
            case ast.Call():
                return self._call(value, node)
            case ast.NamedExpr() | ast.Yield() | ast.YieldFrom():
                raise NotFound
        copied = self._with_parts_copied(value)
        assert isinstance(copied, ast.expr)
        return copied

    def whole(self, value: Value) -> ast.expr:
        """A copy that is worth having. What is awaited and takes a blank is most likely fetched from a service."""
        copied = self.copy(value)
        if self.recipe.blanks_behind(copied) > (0 if isinstance(copied, ast.Await) else MAX_BLANKS):
            raise NotFound
        return copied

    def once(self, key: object, make: Callable[[], ast.expr]) -> ast.expr:
        """Each value is made once, which also ends a circle."""
        if key not in self._copies and self._depth < MAX_DEPTH:
            self._copies[key] = None
            self._depth += 1
            try:
                self._copies[key] = make()
            finally:
                self._depth -= 1
        if (made := self._copies.get(key)) is None:
            raise NotFound
        return made

    def source_note(self, value: Value) -> str:
        return f"{FROM_A_TEST if self.index.is_test(value) else 'from'} {self.index.line_of(value)}"

    def reference(self, definition: Value, name: str) -> ast.Name:
        if not definition.source.module or self.index.is_test(definition):
            raise NotFound
        return self.recipe.imported(definition.source.module, name)

    def argument(self, value: Value, name: str = "") -> ast.expr:
        """A copy, or else a variable that is left blank."""
        try:
            return self._unless_secret(name, self.whole(value))
        except NotFound:
            if isinstance(value.node, ast.Constant) and is_secret_name(name):
                return ast.Constant(PLACEHOLDER)
            if isinstance(value.node, ast.Starred) or self.index.is_test(value):
                raise
        name = name or last_name(value.node)
        key = value.body.node, ast.dump(value.node)
        return self.once(key, lambda: self.recipe.variable(name, blank(), f"see {self.index.line_of(value)}"))

    def _unless_secret(self, name: str, copied: ast.expr) -> ast.expr:
        if is_secret_name(name) and self.recipe.uses_plain_text(copied):
            raise NotFound
        return copied

    def _with_parts_copied(self, value: Value) -> ast.AST:
        def part(node: object) -> object:
            if not isinstance(node, ast.expr | ast.keyword | ast.comprehension | ast.arguments):
                return node
            inner = self.index.within(value, node)
            return self.copy(inner) if isinstance(node, ast.expr) else self._with_parts_copied(inner)

        copied = copy.copy(value.node)
        for name, held in ast.iter_fields(value.node):
            setattr(copied, name, list(map(part, held)) if isinstance(held, list) else part(held))
        return copied

    def _name(self, value: Value, node: ast.Name) -> ast.expr:
        bindings = value.body.bindings_of(node)
        if comprehension_binding(value.source, node) or any(isinstance(b.body.node, ast.Lambda) for b in bindings):
            return ast.Name(node.id)
        if not bindings and hasattr(builtins, node.id) and not node.id.startswith("__") and node.id != "super":
            return ast.Name(node.id)
        if any(_is_filled_later(each) for origin in value.origins() for each in _globals_behind(origin)):
            raise NotFound
        if len(bindings) == 1 and isinstance(bindings[0].node, ast.alias):
            return self._import(bindings[0], bindings[0].node)
        if bindings and all(map(_is_set_by_import, bindings)) and not self.index.is_test(value):
            return self.reference(bindings[0], node.id)
        if len(bindings) != 1 or _is_changed(bindings[0], node.id):
            raise NotFound
        return self.once(bindings[0].node, lambda: self._variable(bindings[0], node.id))

    def _variable(self, binding: Value, name: str) -> ast.expr:
        if isinstance(binding.node, ast.arg):
            return self.parameter(binding)
        if (assigned := assigned_value(binding.source, binding.node)) is None:
            raise NotFound
        copied = self._unless_secret(name, self.whole(binding.at(assigned)))
        return self.recipe.variable(name, copied, self.source_note(binding))

    def _import(self, binding: Value, alias: ast.alias) -> ast.expr:
        dotted = imported_name(binding.source, alias)
        if any(map(_is_set_later, self.index.code.named(dotted))):
            raise NotFound
        if self.index.is_test(binding) and _is_for_tests(dotted, self.index.code.named(dotted), self.index):
            raise NotFound
        if isinstance(binding.parent, ast.Import):
            if "." in alias.name and not alias.asname:
                raise NotFound  # `_attribute` takes the whole name.
            return self.recipe.imported(dotted, alias=alias.asname or "")
        module, _, member = dotted.rpartition(".")
        return self.recipe.imported(module, member) if module else self.recipe.imported(member)

    def _attribute(self, value: Value, node: ast.Attribute) -> ast.expr:
        if any(isinstance(each, ast.alias) and each.name == ast.unparse(node) for each in _imports(value)):
            return self.recipe.imported(ast.unparse(node.value), node.attr)
        if (dotted := origin_of(value)) and any(map(_is_set_later, self.index.code.named(dotted))):
            raise NotFound
        holder = value.at(node.value)
        held = self._own_attribute(holder, node.attr) or self.field(holder, node.attr)
        if held is not None:
            return self.once(
                held.node, lambda: self.recipe.variable(node.attr, self.whole(held), self.source_note(held))
            )
        copied = self.copy(holder)
        owner = self.classes.get(self.recipe.variables.get(getattr(copied, "id", ""), copied))
        if owner and _is_set_by_method(owner, node.attr):
            raise NotFound
        return ast.Attribute(copied, node.attr)

    def _own_attribute(self, holder: Value, name: str) -> Value | None:
        """The value of `self.name`, if only `__init__` sets it."""
        if not isinstance(holder.node, ast.Name) or holder.node.id != "self" or not (owner := self.owner(holder)):
            return None
        uses = [each for each in ast.walk(owner.node) if isinstance(each, ast.Attribute) and each.attr == name]
        stores = [self.index.within(owner, each) for each in uses if isinstance(each.ctx, ast.Store)]
        if not stores:
            return None
        initializer = method_of(self.index, owner, "__init__")
        assigned = assigned_value(owner.source, stores[0].node)
        if len(stores) > 1 or not initializer or stores[0].body.node is not initializer.node or assigned is None:
            raise NotFound
        if any(_changes(owner.source.parents, each, assigned) for each in uses):
            raise NotFound
        return stores[0].at(assigned)

    def owner(self, value: Value) -> Value | None:
        classes = (each for each in ancestors(value.source, value.node) if isinstance(each, ast.ClassDef))
        return next((self.index.within(value, each) for each in classes), None)

    def _call(self, value: Value, node: ast.Call) -> ast.expr:
        if called_name(node) == "cast" and len(node.args) == 2:
            return self.copy(value.at(node.args[1]))
        definition = self.index.definition(value.at(node.func))
        if definition and self.index.is_test(definition):
            return self._result_of_helper(definition, node)
        callee = self.copy(value.at(node.func))
        if definition:
            return self.project_call(definition, callee, value)
        # `list(...)` around a blank tells nothing, while a call of anything else is worth keeping.
        is_builtin = isinstance(callee, ast.Name) and hasattr(builtins, callee.id)
        leading = [self.copy(value.at(each)) if is_builtin else self.argument(value.at(each)) for each in node.args]
        unnamed = (copied for each, copied in zip(node.args, leading, strict=True) if not is_plain_argument(node, each))
        if any(map(self._is_text, unnamed)):
            raise NotFound
        keywords = [
            ast.keyword(key, self.argument(value.at(each.value), key) if key else self.copy(value.at(each.value)))
            for each in node.keywords
            for key in [each.arg]
        ]
        return ast.Call(callee, leading, keywords)

    def _is_text(self, copied: ast.expr) -> bool:
        return isinstance(copied, ast.Name | ast.Constant | ast.Tuple | ast.List) and self.recipe.uses_plain_text(
            copied
        )

    def _result_of_helper(self, helper: Value, call: ast.Call) -> ast.expr:
        """The driver imports no test, so a helper of one is copied."""
        if not isinstance(helper.node, FunctionNode) or call.args or call.keywords:
            raise NotFound
        match [each.value for each in own_nodes(helper.node) if isinstance(each, ast.Return)]:
            case [ast.expr() as result]:
                return self.once(result, lambda: self.copy(self.index.within(helper, result)))
        raise NotFound


def _imports(value: Value) -> list[ast.AST]:
    return [alias for node in value.source.nodes if isinstance(node, ast.Import) for alias in node.names]


def _is_for_tests(dotted: str, bindings: list[Value], index: Index) -> bool:
    return any(word in dotted.lower() for word in ("fake", "mock", "stub", "test", "namespace")) or any(
        map(index.is_test, bindings)
    )


def _is_set_by_import(binding: Value) -> bool:
    """A name that a module has once it is imported, unlike one that start-up code or its `__main__` block sets."""
    tests = (each.test for each in binding.ancestors() if isinstance(each, ast.If))
    return isinstance(binding.body.node, ast.Module) and not any("__main__" in ast.unparse(test) for test in tests)


def _is_set_later(binding: Value) -> bool:
    """Whether a function of its module replaces a global, or fills it."""
    if not isinstance(binding.node, ast.Name):
        return False
    is_replaced = any(isinstance(each, ast.Global) and binding.node.id in each.names for each in binding.source.nodes)
    is_container = isinstance(assigned_value(binding.source, binding.node), _CONTAINERS)
    return is_replaced or (is_container and _is_filled_later(binding))


def _is_set_by_method(owner: Value, name: str) -> bool:
    """Then a new object may not have the value that the project's has by now."""
    methods = (each for each in ast.iter_child_nodes(owner.node) if getattr(each, "name", "") not in INITIALIZERS)
    attributes = (node for each in methods for node in ast.walk(each) if isinstance(node, ast.Attribute))
    return any(ast.unparse(each) == f"self.{name}" for each in attributes if isinstance(each.ctx, ast.Store))


def _globals_behind(value: Value) -> list[Value]:
    """The names under which a module holds a list, a set or a dict."""
    is_held = isinstance(value.node, _CONTAINERS) and isinstance(value.body.node, ast.Module)
    targets = getattr(value.parent, "targets", None) or [getattr(value.parent, "target", None)]
    return [value.at(each) for each in targets if is_held and isinstance(each, ast.Name)]


def _is_filled_later(name: Value) -> bool:
    """Whether a function of its module adds to a global, other than the decorator of a registry."""
    functions = [each for each in name.source.nodes if isinstance(each, FunctionNode)]
    decorators = {last_name(each) for function in functions for each in function.decorator_list}
    later = (
        each for each in ast.iter_child_nodes(name.body.node) if getattr(each, "name", None) not in (None, *decorators)
    )
    uses = (node for each in later for node in ast.walk(each) if isinstance(node, ast.Name))
    return any(_changes(name.source.parents, each, None) for each in uses if each.id == last_name(name.node))


def _is_changed(binding: Value, name: str) -> bool:
    """Whether the first value of a variable is not all of it, as with a list that is appended to."""
    assigned = assigned_value(binding.source, binding.node)
    uses = (each for each in ast.walk(binding.body.node) if isinstance(each, ast.Name) and each.id == name)
    return any(_changes(binding.source.parents, each, assigned) for each in uses)


def _changes(parents: dict[ast.AST, ast.AST], use: ast.AST, first: ast.expr | None) -> bool:
    above = parents[use]
    if isinstance(above, ast.Attribute | ast.Subscript) and above.value is use:
        if not isinstance(above.ctx, ast.Load):
            return True
        if not isinstance(call := parents[above], ast.Call) or call.func is not above:
            return False
    elif isinstance(first, _CONTAINERS) and isinstance(above, ast.Call | ast.keyword):
        call = parents[above] if isinstance(above, ast.keyword) else above
    else:
        return False
    return isinstance(parents[parents[call]] if isinstance(parents[call], ast.Await) else parents[call], ast.Expr)
