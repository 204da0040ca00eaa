"""A value for each parameter: from the project's callers, else by its type or from a test, else a blank."""

import ast
import contextlib
import re
from collections.abc import Callable, Iterator
from functools import partial

from stacklint.init.conventions import any_will_do, in_memory
from stacklint.init.copying import MAX_BLANKS, Copier, NotFound
from stacklint.init.index import Index
from stacklint.init.literals import is_secret_name, looks_secret
from stacklint.init.recipe import Recipe, blank, called
from stacklint.init.signatures import (
    INITIALIZERS,
    Parameter,
    bases_of,
    callers_of,
    decorators_of,
    is_column,
    is_decisive,
    is_stored,
    method_of,
    parameters_of,
    passed_by,
)
from stacklint.secrets import PLACEHOLDER
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import assigned_value, last_name, rebinders_in
from stacklint.syntax.values import Value
from stacklint.wording import snake_case

MAX_CALLERS = 3
MAX_DELEGATIONS = 2
MAX_HOPS = 3
"""How many callers up a parameter is followed. A value from further away is of some other request."""

_Found = tuple[ast.expr, str]
"""A value, and a note on where it is from."""
_ONE_CLASS = re.compile(r"(?:Optional\[|Annotated\[)?['\"]?(\w+)['\"]?(?: \| None|,.*\]|\])?")


class Arguments(Copier):
    def __init__(self, index: Index, recipe: Recipe, factory: Value) -> None:
        super().__init__(index, recipe)
        self._factory, self._hops = factory, 0

    def call(self, definition: Value, callee: ast.expr, caller: Value | None) -> ast.Call:
        """By keyword, with all that the definition requires and all that `caller` passes."""
        parameters = parameters_of(self.index, definition)
        passed = passed_by(caller, parameters) if caller else {}
        known = {each.name for each in parameters}
        parameters += [Parameter(name, value) for name, value in passed.items() if value and name not in known]
        call = called(callee)
        if isinstance(definition.node, ast.ClassDef):
            self.classes[call] = definition
        self.recipe.originals += [(call, caller)] if caller else []
        for parameter in parameters:
            name, given = parameter.name, passed.get(parameter.name)
            may_be_passed = is_decisive(name) if name in passed else not caller and is_stored(parameter)
            if not (
                parameter.is_required or given or may_be_passed or self._is_chosen_elsewhere(definition, parameter)
            ):
                continue
            is_needed = parameter.is_required or is_decisive(name)
            value, note = self._best(definition, parameter, given, may_have_blanks=is_needed)
            if isinstance(value, ast.Call) and any(self.recipe.is_blank(each.value) for each in value.keywords):
                value, note = self.recipe.variable(name, value, note), ""  # So that each blank has a line.
            keyword = ast.keyword(name, value)
            self.recipe.notes[keyword] = note
            if not parameter.by_keyword:
                call.args.append(self.recipe.variable(name, value, note))
            elif is_needed or not self.recipe.is_blank(value):
                call.keywords.append(keyword)
            else:
                self.recipe.left_out.setdefault(call, []).append(keyword)
        return call

    def _is_chosen_elsewhere(self, definition: Value, parameter: Parameter) -> bool:
        """Another caller passes a model. Without one, the library's default would pass for the project's."""
        if parameter.name not in ("model", "llm") or getattr(parameter.default, "value", ...) is not None:
            return False
        parameters = parameters_of(self.index, definition)
        return any(passed_by(call, parameters).get(parameter.name) for call in self.index.calls_of(definition))

    def instance(self, owner: Value) -> ast.expr:
        """An object of one of the project's classes, got in the way that the project gets it."""
        assert isinstance(owner.node, ast.ClassDef)
        name = snake_case(owner.node.name)
        return self.once(owner.node, lambda: self.recipe.variable(name, *self._made(owner)))

    def project_call(self, definition: Value, callee: ast.expr, call: Value) -> ast.expr:
        assert isinstance(call.node, ast.Call)
        room = sum(each.by_position for each in parameters_of(self.index, definition))
        if (
            len(call.node.args) > room
            or any(each.arg is None for each in call.node.keywords)
            or _needs_start_up(definition)
        ):
            raise NotFound
        return self.call(definition, callee, call)

    def parameter(self, written: Value) -> ast.expr:
        assert isinstance(written.node, ast.arg)
        if not isinstance(function := written.body.node, FunctionNode):
            raise NotFound
        definition = self.index.within(written, function)
        parameters = parameters_of(self.index, definition)
        parameter = next((each for each in parameters if each.written.node is written.node), None)
        if parameter is None or self._hops == MAX_HOPS:
            raise NotFound
        owner = self.owner(written) if function.name == "__init__" else None
        callers = [] if self.index.is_test(written) else callers_of(self.index, owner or definition)[:MAX_CALLERS]
        passed = [passed_by(caller, parameters) for caller in callers]
        given = [value for each in passed if (value := each.get(parameter.name))]
        # A call in the place of a default, such as FastAPI's `Body(None)`, is no value.
        has_default = parameter.default and not isinstance(parameter.default, ast.Call)
        if not callers and is_decisive(parameter.name) and getattr(parameter.default, "value", ...) is None:
            has_default = False  # A caller that was not found may pass the real one.
        if parameter.default and has_default and not any(parameter.name in each for each in passed):
            given.append(definition.at(parameter.default))
        self._hops += 1
        try:
            for way in self._ways(parameter, given):
                with contextlib.suppress(NotFound):
                    found, note = way()
                    if isinstance(found, ast.Constant) and found.value is None:
                        return found
                    if self.recipe.blanks_behind(found) <= MAX_BLANKS:
                        return self.recipe.variable(parameter.name, found, note)
        finally:
            self._hops -= 1
        raise NotFound

    def field(self, holder: Value, name: str) -> Value | None:
        """So that one field of a bundle of services can be had without the others."""
        bindings = holder.body.bindings_of(holder.node) if isinstance(holder.node, ast.Name) else []
        if len(bindings) != 1:
            return None
        node, calls = bindings[0].node, []
        if isinstance(node, ast.arg):
            annotated = self._class_of(Parameter(node.arg, bindings[0], node.annotation))
            owner = self.owner(holder) if node.arg == "self" else annotated
            calls = self.index.calls_of(owner) if owner else []
        elif isinstance(assigned := assigned_value(bindings[0].source, node), ast.Call):
            is_local = not isinstance(bindings[0].body.node, ast.Module)
            owner = self.index.definition(bindings[0].at(assigned.func)) if is_local else None
            calls = [bindings[0].at(assigned)]
        if not calls or not owner or "dataclass" not in decorators_of(owner.node):
            return None
        is_plain = not any(method_of(self.index, owner, each) for each in INITIALIZERS)
        return passed_by(calls[0], parameters_of(self.index, owner)).get(name) if is_plain else None

    def _best(self, definition: Value, parameter: Parameter, given: Value | None, *, may_have_blanks: bool) -> _Found:
        ways = [*self._ways(parameter, [given] if given else [])]
        if parameter.is_required and definition.node is self._factory.node:
            ways += self._ways_of_tests(definition, parameter)
        found = []
        for way in ways:
            with contextlib.suppress(NotFound):
                found.append(way())
                if not self.recipe.blanks_behind(found[-1][0]):
                    return found[-1]
                if is_decisive(parameter.name):
                    break
        if found and may_have_blanks:
            return found[0]
        type_ = "" if _quotes_a_secret(parameter) else parameter.type
        self.recipe.types[value := blank()] = type_
        return value, "; ".join(filter(None, [type_, f"see {self.index.line_of(given or parameter.written)}"]))

    def _ways(self, parameter: Parameter, given: list[Value]) -> Iterator[Callable[[], _Found]]:
        name, recipe = parameter.name, self.recipe
        literals = [each.node.value for each in given if isinstance(each.node, ast.Constant)]
        if is_secret_name(name) and any(isinstance(each, str) for each in literals):
            yield lambda: (ast.Constant(PLACEHOLDER), "any will do offline")
            return
        if not literals and (kept := in_memory(recipe, name, parameter.type)):
            yield lambda: (kept, "in the place of the application's")
        for value in given:
            yield partial(self._copied, parameter, value)
        if plain := any_will_do(recipe, name, parameter.type):
            yield lambda: (plain, "")
        if owner := self._class_of(parameter):
            yield partial(self._by_class, owner, parameter)

    def _by_class(self, owner: Value, parameter: Parameter) -> _Found:
        """Settings fill themselves. Any other object with nothing but its defaults is not the one of a real run."""
        instance = self.instance(owner)
        made = self.recipe.variables.get(getattr(instance, "id", ""))
        is_bare = (
            isinstance(made, ast.Call) and not made.keywords and last_name(made) == getattr(owner.node, "name", "")
        )
        is_settings = any(last_name(each) == "BaseSettings" for each in bases_of(owner))
        if is_bare and is_decisive(parameter.name) and not is_settings and not self.index.calls_of(owner):
            raise NotFound
        if self._hops and made in self.recipe.left_out:  # It is from far away, and is not whole.
            raise NotFound
        return instance, ""

    def _ways_of_tests(self, definition: Value, parameter: Parameter) -> list[Callable[[], _Found]]:
        """A test's model, tools and prompt are fakes, which must not pass for the real ones."""
        if is_decisive(parameter.name) or is_secret_name(parameter.name):
            return []
        calls = self.index.calls_of(definition, in_tests=True)[:MAX_CALLERS]
        given = (passed_by(call, parameters_of(self.index, definition)).get(parameter.name) for call in calls)
        return [partial(self._copied, parameter, value) for value in given if value]

    def _copied(self, parameter: Parameter, value: Value) -> _Found:
        copied = (
            self.copy(value) if self._class_of(parameter) and isinstance(value.node, ast.Call) else self.whole(value)
        )
        if self.index.is_test(value) and self.recipe.blanks_behind(copied):
            raise NotFound
        if is_secret_name(parameter.name) and self.recipe.uses_plain_text(copied):
            raise NotFound
        return copied, self.source_note(value)

    def _class_of(self, parameter: Parameter) -> Value | None:
        named, source = _ONE_CLASS.fullmatch(parameter.type), parameter.written.source
        if not named or not source.tree:
            return None
        found = self.index.defined_by(self.index.code.body(source, source.tree).final_bindings(named[1]))
        return found if found and isinstance(found.node, ast.ClassDef) else None

    def _made(self, owner: Value) -> _Found:
        assert isinstance(owner.node, ast.ClassDef)
        name, bases = owner.node.name, {last_name(getattr(each, "value", each)) for each in bases_of(owner)}
        bases |= {last_name(each) for each in bases_of(owner)}
        if provider := self._provider_of(owner, name):
            own_name = getattr(provider.node, "name", "")
            is_method = provider.parent is owner.node
            call = called(
                ast.Attribute(self.reference(owner, name), own_name)
                if is_method
                else self.reference(provider, own_name)
            )
            is_async = isinstance(provider.node, ast.AsyncFunctionDef)
            return ast.Await(call) if is_async else call, self.source_note(provider)
        is_abstract = any("abstractmethod" in decorators_of(each) for each in owner.node.body)
        if is_abstract or "Protocol" in bases or any(base.endswith("Enum") for base in bases):
            raise NotFound
        callers = self.index.calls_of(owner)
        is_row = any(map(is_column, parameters_of(self.index, owner)))  # Its constructions are of other rows.
        caller = callers[0] if callers and not is_row else None
        return self.call(owner, self.reference(owner, name), caller), self.source_note(caller or owner)

    def _provider_of(self, owner: Value, name: str) -> Value | None:
        """A function such as `get_settings()` or `load_config()`, or else a method such as `Settings.from_env()`."""
        functions = (
            self.index.code.value_of(source, node)
            for source, node in self.index.nodes_near(name)
            if isinstance(node, FunctionNode) and isinstance(source.parents[node], ast.Module)
        )
        methods = (
            self.index.within(owner, node)
            for node in getattr(owner.node, "body", ())
            if decorators_of(node) & {"classmethod", "staticmethod"}
        )
        found = [each for each in functions if self._provides(each, owner)]
        found.sort(key=lambda each: isinstance(each.node, ast.AsyncFunctionDef))
        found += (each for each in methods if self._provides(each, owner) and self.index.calls_of(each))
        return next(iter(found), None)

    def _provides(self, function: Value, owner: Value) -> bool:
        returns = getattr(function.node, "returns", None)
        if function.parent is owner.node:
            is_promised = not returns or ast.unparse(returns).strip("'") in ("Self", getattr(owner.node, "name", ""))
        else:
            promised = self._class_of(Parameter("", function, returns))
            is_promised = promised.node is owner.node if promised else self._returns_new(function, owner)
        if not is_promised or any(each.is_required for each in parameters_of(self.index, function)):
            return False
        return self._constructs(function, owner)

    def _constructs(self, function: Value, owner: Value, depth: int = MAX_DELEGATIONS) -> bool:
        """A function that constructs nothing, nor has another do so, only hands out what start-up code has made."""
        callees = [each.func for each in ast.walk(function.node) if isinstance(each, ast.Call)]
        names = {getattr(owner.node, "name", ""), *(["cls"] if function.parent is owner.node else [])}
        if any(not names.isdisjoint(ast.unparse(each).split(".")) for each in callees):
            return True
        helpers = (self.index.definition(self.index.within(function, each)) for each in callees if depth)
        return any(self._constructs(each, owner, depth - 1) for each in helpers if each)

    def _returns_new(self, function: Value, owner: Value) -> bool:
        last = getattr(function.node, "body", [None])[-1]
        if not isinstance(last, ast.Return) or not isinstance(last.value, ast.Call):
            return False
        return getattr(self.index.definition(self.index.within(function, last.value.func)), "node", None) is owner.node


def _needs_start_up(definition: Value) -> bool:
    """It raises until another function has set a global."""
    nodes, tree = list(ast.walk(definition.node)), definition.source.tree
    setters = rebinders_in(tree) if tree and any(isinstance(each, ast.Raise) for each in nodes) else {}
    names = (each.id for each in nodes if isinstance(each, ast.Name) and each.id in setters)
    return isinstance(definition.node, FunctionNode) and any(definition.node not in setters[name] for name in names)


def _quotes_a_secret(parameter: Parameter) -> bool:
    return bool(re.search("['\"]", parameter.type)) and (is_secret_name(parameter.name) or looks_secret(parameter.type))
