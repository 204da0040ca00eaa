"""All that some live functions and objects can get at: through their globals, their closures and their attributes."""

import ast
import functools
import inspect
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import Context
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from stacklint.syntax.scopes import AnyFunction
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.function_facts import facts_of
from stacklint.worker.probe.proof.imports import lazy_members, may_name_users_module, modules_named, users_module
from stacklint.worker.probe.proof.later_objects import LaterObjects, users_classes_with, users_functions_called
from stacklint.worker.probe.proof.members import (
    CLASS_RECORDS,
    MAKING,
    held_natively,
    members_of_class,
    run_when_called,
)
from stacklint.worker.source.functions import (
    closure_of,
    codes_in,
    is_users,
    is_users_class,
    members_of,
    package_of,
    syntax_of,
)

CORE_PACKAGES = ("langchain", "langchain_core", "langgraph", "deepagents", "stacklint")
_ATOMS = (str, bytes, int, float, bool, type(None))
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_PLAIN_COLLECTIONS = frozenset((dict, *_COLLECTIONS))
_CHAINS = (
    "RunnableSequence", "RunnableParallel", "RunnableBranch", "RunnableAssign", "RunnableBindingBase",
    "RunnableWithFallbacks", "RunnableEachBase",
)  # fmt: skip
_NOT_ENTERED = ("logging", "asyncio", "threading")


class Reachable:
    """The user's code and that of `packages` is followed. Of a library, only the values that it was given.

    A member of a module or of a plain object waits until some code takes it by name, or may hand its owner on.
    """

    def __init__(self, roots: Iterable[Any], packages: Iterable[str], stops_at: Callable[[Any], bool]) -> None:
        self.objects: dict[int, Any] = {}
        self.functions: dict[AnyFunction, FunctionType] = {}
        self.unread: list[str] = []
        """The user's functions whose source is missing, or that load a module by a name that they compute."""
        self.parameters: set[str] = set()
        """The parameters that have a value before any call: a default, or an argument of a partial."""
        self.libraries: set[str] = set()
        """The packages, other than the user's, from which the code names anything."""
        self.reflects = False
        """Some of the code looks a member or a global up by a name that it computes."""
        self._names: dict[int, set[str]] = defaultdict(set)
        self._holders: dict[int, set[int]] = defaultdict(set)
        """By object, the containers and the objects of a library that it is in."""
        self._packages, self._stops_at = set(packages), stops_at
        self._used: set[str] = set()
        self._classified: set[int] = set()
        self._taken: set[str] = set()
        """The names behind a dot, and those that are imported."""
        self._waiting: dict[str, list[Any]] = defaultdict(list)
        """The members of the user's modules and plain objects that no code has taken so far."""
        self._unopened: dict[int, Any] = {}
        """Those that have such members."""
        self._used_whole: set[object] = set()
        self._attributes: set[int] = set()
        self._of_opened: set[int] = set()
        self._handing_self_on: set[str] = set()
        """The names of the classes of which a method uses its object as a whole."""
        self._later = LaterObjects()
        self._pending: deque[Any] = deque()
        for value in roots:
            self._add(id(value), value)
        self._roots = set(self.objects)
        while self._pending or self._add_implied():
            self._visit(self._pending.popleft())

    def _add_implied(self) -> bool:
        """What no code names, though it may get to run."""
        if "__subclasses__" in self._used:
            classes = [each for each in self.objects.values() if issubclass(type(each), type) and is_users(each)]
            heirs = (heir for each in classes for heir in type.__subclasses__(each) if id(heir) not in self.objects)
            self._add_named(("__subclasses__", heir) for heir in heirs)
        unset = self._names.get(id(None), set())
        for name, is_traced in self._later.new_methods(self.functions, unset):
            for kind in users_classes_with(name):
                self._offer_members(kind, members_of_class(kind, left_out=() if is_traced else MAKING))
            self._add_named((name, each) for each in (users_functions_called(name) if is_traced else ()))
        while handed_on := [key for key, each in self._unopened.items() if self._may_be_handed_on(each)]:
            for key in handed_on:
                self._open(self._unopened.pop(key))
        return bool(self._pending)

    def _open(self, value: Any) -> None:
        members = {} if issubclass(type(value), type) else members_of(value)
        self._of_opened.update(self._add_members(each for each in members.items() if each[0] != "__builtins__"))
        if issubclass(type(value), type):
            self._add(id(value), value)
        elif not issubclass(type(value), ModuleType):
            self._add_held(value, [type(value)])

    def _may_be_handed_on(self, value: Any) -> bool:
        """To a library, which may call any method, or to a look-up by a computed name."""
        key, kind = id(value), type(value)
        is_held = any(type(self.objects[each]) is not MethodType for each in self._holders.get(key, ()))
        is_given = key in self._roots or is_held or not self._used_whole.isdisjoint(self._names.get(key, ()))
        if self.reflects and (key in self._of_opened or "__dict__" in self._used):
            return True
        if issubclass(kind, ModuleType):
            return is_given and self.reflects
        bases = (value if issubclass(kind, type) else kind).__mro__
        return is_given or "__dict__" in self._used or any(each.__name__ in self._handing_self_on for each in bases)

    def is_only_a_variable(self, value: Any) -> bool:
        """No object, class or module has it as a member, or has something that it is in."""
        around = self._with_holders(value)
        return id(value) in self.objects and around.isdisjoint(self._attributes) and around.isdisjoint(self._roots)

    @functools.cached_property
    def agent_packages(self) -> set[str]:
        """The installed packages that it uses, whose code is not read, and that are written for LangGraph."""
        functions = (each for each in self.objects.values() if type(each) is FunctionType and not is_users(each))
        return set(filter(_uses_langgraph, self.other_packages | set(map(package_of, functions)) - self._packages))

    @functools.cached_property
    def other_packages(self) -> set[str]:
        """The installed ones that it names, and whose code is neither read nor known."""
        return self.libraries - sys.stdlib_module_names - {*CORE_PACKAGES, *self._packages, "pydantic"}

    def names_of(self, value: Any) -> set[str]:
        """The variables and attributes that hold it, or hold something that it is in."""
        return {name for each in self._with_holders(value) for name in self._names.get(each, ())}

    def is_step_of_chain(self, value: Any) -> bool:
        """As in `prompt | model | tool`. Whatever a model is bound to has become a schema by then."""
        holders = (self.objects[each] for each in self._with_holders(value) - {id(value)})
        return any(is_a(each, kind) for each in holders for kind in _CHAINS)

    def _with_holders(self, value: Any) -> set[int]:
        pending, seen = [id(value)], {id(value)}
        for each in pending:
            new = self._holders.get(each, seen) - seen
            pending += new
            seen |= new
        return seen

    def names_by_owner(self) -> tuple[set[str], set[str]]:
        """The names that hold something of the user's, and those that hold a library's function or object."""
        users, others = set[str](), set[str]()
        for key, value in self.objects.items():
            if (names := self._names.get(key)) and type(value) not in _ATOMS:
                inner = inspect.getattr_static(value, "__wrapped__", None)
                is_read = any(is_users(each) or package_of(each) in self._packages for each in (value, inner))
                (users if is_read else others).update(names)
        return users, others

    @functools.cached_property
    def tools(self) -> list[Any]:
        return [each for each in self.objects.values() if is_a(each, "BaseTool")]

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for syntax in self.functions for node in facts_of(syntax).nodes]

    @functools.cached_property
    def calls(self) -> list[ast.Call]:
        return [call for syntax in self.functions for call in facts_of(syntax).calls]

    @functools.cached_property
    def methods_called(self) -> set[tuple[str, str]]:
        """Each with the last name of what it is called on."""
        return set().union(*(facts_of(syntax).methods_called for syntax in self.functions))

    @functools.cached_property
    def definers(self) -> dict[AnyFunction, list[FunctionType]]:
        """By each function that is written inside another, those around it."""
        definers = defaultdict(list)
        for syntax, function in self.functions.items():
            for inner in facts_of(syntax).functions:
                definers[inner].append(function)
        return dict(definers)

    @functools.cached_property
    def words(self) -> set[str]:
        """The names, attributes and texts in its code, and what the libraries call the things that it has renamed."""
        written = self._used
        named = (each for key, each in self.objects.items() if not written.isdisjoint(self._names.get(key, ())))
        things = [each for each in named if type(each) is FunctionType or issubclass(type(each), type)]
        things += (type(each) for each in self.objects.values() if type(each).__module__ == "langgraph.types")
        return written | {each.__name__ for each in things if package_of(each) in CORE_PACKAGES}

    def _add_named(self, members: Iterable[tuple[str, Any]]) -> list[int]:
        keys = []
        for name, value in list(members):
            keys.append(key := id(value))  # Each call of `id` runs the audit hooks.
            self._names[key].add(as_written(name))
            if key not in self._classified and not name.startswith("__"):
                self._classified.add(key)
                self.libraries.update([] if is_users(value) else [package_of(value)])
            self._add(key, value)
        return keys

    def _add_members(self, members: Iterable[tuple[str, Any]]) -> list[int]:
        self._attributes.update(keys := self._add_named(members))
        return keys

    def _add_held(self, holder: Any, parts: Iterable[Any]) -> None:
        if parts := list(parts):
            holder_key = id(holder)
            for part in parts:
                self._holders[key := id(part)].add(holder_key)
                self._add(key, part)

    def _add(self, key: int, value: Any) -> None:
        if key not in self.objects:
            self.objects[key] = value
            if type(value) not in _ATOMS:
                self._pending.append(value)

    def _visit(self, value: Any) -> None:
        kind = type(value)  # Not `isinstance`, which would wake a lazy proxy.
        if kind in _PLAIN_COLLECTIONS:
            self._add_held(value, [*value, *value.values()] if kind is dict else value)
            return
        if kind is FunctionType:
            self._visit_function(value)
            return
        if self._stops_at(value):
            return
        if issubclass(kind, (dict, MappingProxyType, *_COLLECTIONS)):
            is_mapping = issubclass(kind, dict | MappingProxyType)
            self._add_held(value, [*value.keys(), *value.values()] if is_mapping else value)
        if issubclass(kind, MethodType | BuiltinMethodType):
            self._add_held(value, [value.__self__, getattr(value, "__func__", None)])
        elif issubclass(kind, functools.partial):
            self._add_held(value, [value.func, *value.args, *value.keywords.values()])
            code = getattr(value.func, "__code__", None)
            given = dict(zip(code.co_varnames if code else (), value.args, strict=False)) | value.keywords
            self.parameters.update(given)
            self._add_named(given.items())
        elif issubclass(kind, property | staticmethod | classmethod):
            self._add_held(value, [getattr(value, part, None) for part in ("fget", "fset", "__func__")])
        elif issubclass(kind, ModuleType):
            if is_users(value):
                self._unopened[id(value)] = value
                self._offer(members_of(value).items())
        else:
            self._visit_object(value)

    def _visit_object(self, value: Any) -> None:
        is_class = issubclass(type(value), type)
        kind: type = value if is_class else type(value)
        packages = () if is_a(value, "BaseChatModel") else self._packages  # A provider's may bring middleware too.
        own = [base for base in kind.__mro__ if is_users_class(base) or package_of(base) in packages]
        left_out = CLASS_RECORDS if is_class else (*CLASS_RECORDS, *MAKING)
        written = [each for base in own for each in vars(base).items() if each[0] not in left_out]
        if own and not is_class and all(map(is_users_class, kind.__mro__[:-1])):
            self._offer_members(value, [*written, *members_of(value).items()])
            return
        self._add_members(written)  # A library may call any method of a subclass, such as a hook or `_run`.
        if is_a(value, "AgentMiddleware"):  # A decorator makes a class whose methods hold the user's function.
            methods = (each for base in kind.__mro__ if base not in own for each in vars(base).values())
            self._add_held(value, (each for each in methods if getattr(each, "__closure__", None)))
        self._add_held(value, () if is_class else run_when_called(kind))
        members = {} if is_class else members_of(value)
        if issubclass(kind, tuple) and not is_class:
            members |= dict(zip(getattr(kind, "_fields", ()), value, strict=False))
        if own or issubclass(kind, SimpleNamespace | tuple):
            self._add_members(members.items())
        elif package_of(kind) not in _NOT_ENTERED and kind is not Context:
            self._add_held(value, () if is_class else [*members.values(), *held_natively(value)])

    def _visit_function(self, function: FunctionType) -> None:
        code, given = function.__code__, {**closure_of(function), **(function.__kwdefaults__ or {})}
        parameters = code.co_varnames[: code.co_argcount]
        given |= dict(zip(reversed(parameters), reversed(function.__defaults__ or ()), strict=False))
        self._add_held(function, vars(function).values())
        if not (is_users(function) or package_of(function) in self._packages):
            self._add_held(function, given.values())
            return
        self.parameters.update(given)
        self._add_named(each for each in given.items() if each[0] != "__class__")
        if (syntax := syntax_of(code)) is None:
            is_generated = code.co_filename.startswith("<")
            self.unread += [] if is_generated else [function.__qualname__]
            return
        self.functions[syntax] = function
        facts = facts_of(syntax)
        variables, loaded = facts.variables, facts.modules_looked_up
        if any(may_name_users_module(each) for each in loaded if each != "__name__") and is_users(function):
            self.unread.append(function.__qualname__)
        if "__name__" in loaded or not variables.isdisjoint(("globals", "eval", "exec")):
            variables = frozenset(function.__globals__) - {"__builtins__"}
            self._used_whole |= variables
        variables -= {*code.co_varnames, *code.co_cellvars, *given}
        named = {name: function.__globals__[name] for name in variables & function.__globals__.keys()}
        found = [*named.items(), *self._imported_in(syntax, function)]
        self._add_named(found)
        modules = {name for name, each in found if type(each) is ModuleType and is_users(each)}
        if modules or facts.imports:
            self._add_members(lazy_members(facts, function))
        self._later.note(facts, dict(found), variables.intersection(code.co_names))
        new = facts.names_taken - self._taken
        self._taken |= new
        self._used |= facts.words
        self._used_whole |= facts.used_whole
        if not facts.used_whole.isdisjoint(("self", "cls", "__class__")):
            self._handing_self_on.update(code.co_qualname.split(".")[:-1])
        self.reflects |= facts.reflects or not modules.isdisjoint(facts.used_whole)
        self._add_members((name, each) for name in new & self._waiting.keys() for each in self._waiting.pop(name))

    def _offer_members(self, owner: Any, members: Iterable[tuple[str, Any]]) -> None:
        """Python calls the special methods with no mention of their names."""
        self._unopened[id(owner)] = owner
        members = [each for each in members if each[0] not in ("__dict__", "__weakref__")]
        self._add_members(each for each in members if each[0].endswith("__"))
        self._offer(each for each in members if not each[0].endswith("__"))

    def _offer(self, members: Iterable[tuple[str, Any]]) -> None:
        for name, member in members:
            if as_written(name) in self._taken:
                self._add_members([(name, member)])
            else:
                self._waiting[as_written(name)].append(member)

    def _imported_in(self, syntax: AnyFunction, function: FunctionType) -> Iterator[tuple[str, ModuleType]]:
        for node in facts_of(syntax).imports:
            for name in modules_named(node, function):
                if module := sys.modules.get(name) or users_module(name):
                    aliases = (each for each in node.names if f".{name}".endswith(f".{each.name}"))
                    yield next((each.asname or each.name for each in aliases), "__module__"), module
                package = name.partition(".")[0]
                self.libraries.update([] if is_users(sys.modules.get(package)) else [package])


def is_graph(value: Any) -> bool:
    return is_a(value, "Pregel")


def graphs_held_by(owner: Any) -> list[Any]:
    """Not those inside them."""
    return list(filter(is_graph, Reachable([owner], (), is_graph).objects.values()))


@functools.cache
def _uses_langgraph(package: str) -> bool:
    """The MCP adapters hand on only what the user's own interceptors return."""
    if package in (*CORE_PACKAGES, *sys.stdlib_module_names, "langchain_mcp_adapters"):
        return False
    modules = [each for name, each in list(sys.modules.items()) if name.partition(".")[0] == package]
    members = [each for module in modules for each in list(members_of(module).values())]
    codes = (code for each in members if type(each) is FunctionType for code in codes_in(each.__code__))
    is_imported_late = any(name.startswith("langgraph") for code in codes for name in code.co_names)
    return is_imported_late or any(package_of(each) == "langgraph" for each in members)


@functools.cache
def as_written(name: str) -> str:
    """Python stores `self.__seen` of a class `Guard` as `_Guard__seen`."""
    return re.sub(r"^_[A-Z]\w*?(?=__\w+(?<!__)$)", "", name)
