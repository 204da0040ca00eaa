"""What a run of the agents can change. A value that none of their tools and hooks can change is a constant.

This goes by names, in all the code that those can reach. A name is *rebound* if some of it assigns to a global or an
attribute of that name. It is *touched* if its value may get to anything but a use that is known to only read it.
"""

import ast
import functools
import gc
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import BuiltinMethodType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import AnyFunction, bound_name, last_name
from stacklint.worker.probe.proof.branches import holds
from stacklint.worker.probe.proof.function_facts import facts_of, name_in, reads_state
from stacklint.worker.probe.proof.members import MAKING
from stacklint.worker.probe.proof.reachable import Reachable, as_written
from stacklint.worker.source.flow import keys_stored_in
from stacklint.worker.source.functions import codes_in, is_users

READING_METHODS = frozenset((
    "copy", "count", "difference", "get", "index", "intersection", "isdisjoint", "issubset", "issuperset", "items",
    "keys", "symmetric_difference", "union", "values",
))  # fmt: skip
CHANGING_METHODS = (
    frozenset(name for kind in (list, dict, set) for name in dir(kind) if name[0] != "_") - READING_METHODS
)
_CONTAINER_METHODS = READING_METHODS | CHANGING_METHODS
_SCALAR_RESULTS = frozenset((
    "all", "any", "bool", "critical", "debug", "dumps", "endswith", "error", "exception", "float", "fnmatch",
    "fnmatchcase", "format", "hasattr", "info", "int", "interrupt", "isinstance", "join", "len", "override", "print",
    "repr", "startswith", "str", "warning", "AIMessage", "HumanMessage", "SystemMessage", "ToolMessage",
    "bind_tools", "convert_to_openai_tool", "render_text_description",
))  # fmt: skip
"""Functions that only read their arguments, and give none of their parts back."""
_COPYING = frozenset((
    "cast", "dict", "enumerate", "frozenset", "getattr", "iter", "list", "max", "min", "next", "reversed",
    "set", "sorted", "sum", "tuple", "zip", *READING_METHODS,
))  # fmt: skip
"""Functions that only read their arguments, and may give parts of them back."""
_FILLING = ("add", "append", "difference_update", "extend", "insert", "intersection_update", "update")
_SUPERCLASS = re.compile(r"super\(|([\w.]+\.)?[A-Z]\w*\.__init__")
"""Any other call of `__init__` makes an object anew."""
ANY_ITEM = "an item under a computed key"
_SPECIAL_EDITS = ("__s", "__d", "__i")
"""As in `__setitem__`, `__delitem__` and `__ior__`."""
_ANY_MEMBER = "a member by a computed name"
_OWN = ("self", "cls")
_CHANGING_ANYTHING = frozenset(("exec", "eval", "reload"))
_WRITING_FILES = frozenset((
    "write_text", "write_bytes", "write", "writelines", "dump", "safe_dump", "unlink", "remove", "rename", "touch",
    "truncate", "shutil", "subprocess", "system", "popen", "create_subprocess_exec", "create_subprocess_shell",
    "to_csv", "to_json", "save", "set_key", "symlink_to", "urlretrieve", "mkdir", "makedirs", "rmdir", "link",
    "symlink", "hardlink_to", "renames", "FileHandler", "upload_files", "aupload_files", "awrite", "edit", "aedit",
))  # fmt: skip
_RUNNING = frozenset(name for name in dir(Runnable) if not name.startswith(("_", "get_"))) - {"name"}
_RUNNING |= {"run", "arun", "func", "coroutine"}
"""What runs a tool, or makes something that does."""
_TELLING_NAMES = frozenset((*_CHANGING_ANYTHING, *_WRITING_FILES, "__init__", "globals", "load_dotenv"))
_CHANGES = (ast.Attribute, ast.Subscript, ast.AugAssign, ast.Call)
_FLOWS = (
    ast.stmt, ast.NamedExpr, ast.comprehension, ast.withitem, ast.alias, ast.arguments, ast.Yield, ast.YieldFrom,
    ast.Lambda,
)  # fmt: skip

ValueName = str | tuple[AnyFunction, str]
"""A global, an attribute or a function's result by its name, or a local variable."""


class Uses:
    """What some functions do with values, by the names of those. Values get to them on any way through all the code."""

    def __init__(self, direct: list[set[ValueName]], behind: Callable[[set[ValueName]], set[str]]) -> None:
        self._touched, self._run, self._called, self._asked, self._edited = direct
        self._behind = behind
        self.runs_anything = bool(self._run)

    @functools.cached_property
    def touched(self) -> set[str]:
        return self._behind(self._touched | self._edited)

    @functools.cached_property
    def runs(self) -> set[str]:
        """As a tool is run."""
        return self._behind(self._run)

    @functools.cached_property
    def called(self) -> set[str]:
        return self._behind(self._called)

    @functools.cached_property
    def asked(self) -> set[str]:
        """One of its methods is called that no container has, as in `task.delay()`."""
        return self._behind(self._asked)


class Changes:
    def __init__(self, code: Reachable, elsewhere: "Changes | None" = None) -> None:
        """`elsewhere` is what all agents and graphs of the process change. Only its plain edits count."""
        self._code, self._elsewhere = code, elsewhere
        self.rebound: set[str] = set()
        self._rebound_in: dict[str, set[ValueName]] = defaultdict(set)
        self.stored_keys: set[object] = set()
        """The keys of the mappings that are assigned to."""
        self.unfollowed = next(iter(code.unread), "")
        """A function that may change anything, since it runs code that is not read."""
        self.changes_folder = "chdir" in code.words
        self.writes_files = bool(code.unread) or self.changes_folder
        self._sources: dict[ValueName, set[ValueName]] = defaultdict(set)
        self._rebound_globals: set[tuple[str, str]] = set()
        self._opened: set[ValueName] = set()
        self._reflected: set[ValueName] = set()
        self._naming_globals = ""
        self._by_name: dict[str, list[AnyFunction]] = defaultdict(list)
        for syntax, function in code.functions.items():
            owner = _owner_of(function)
            for name in {*code.names_of(function), function.__name__, owner if function.__name__ == "__init__" else ""}:
                self._by_name[name].append(syntax)
        classes = (each for each in code.objects.values() if issubclass(type(each), type) and is_users(each))
        reusing = (each for each in classes if is_users(each.__new__) or is_users(type(each)))
        self._making_again = [vars(base).get(name) for each in reusing for base in each.__mro__ for name in MAKING]
        """The constructors that may be given an older object, as that of a singleton is."""
        self._of_user, self._of_libraries = code.names_by_owner()
        self._direct: dict[AnyFunction, tuple[set[ValueName], ...]] = {}
        """By function: what it touches, runs, calls, asks and edits."""
        for syntax in code.functions:
            self._direct[syntax] = self._read(syntax)
        self._touched, self._run, self._called, self._asked, self._edited = self._joined(code.functions)
        self.edited = self._names_behind(self._edited) | self.rebound
        """The names whose values the code that was read changes itself."""
        self.uses = uses = self.uses_by(code.functions)
        self.touched, self.runs, self.called, self.asked = uses.touched, uses.runs, uses.called, uses.asked
        lent = self._holders_behind(self._touched)
        self.lends_runtime = any((each if isinstance(each, str) else each[1]).endswith("runtime") for each in lent)
        self._opened |= set() if self.touched.isdisjoint(("vars", "__dict__")) else self._reflected
        self._opened = self._holders_behind(self._opened)
        """What holds the objects of which any attribute may be set."""
        is_any_module = "globals" in self.touched or "modules" in self._opened
        self.unfollowed = self.unfollowed or (self._naming_globals if is_any_module else "")
        methods = (each for each in code.objects.values() if type(each) is BuiltinMethodType)
        self._handed_out = {id(each.__self__) for each in methods if each.__name__ in CHANGING_METHODS}
        partials = (each for each in code.objects.values() if type(each) is functools.partial)
        self._handed_out |= {
            id(given)
            for each in partials
            if type(each.func) is not FunctionType
            for given in (*each.args, *each.keywords.values())
        }

    def uses_by(self, functions: Iterable[AnyFunction]) -> Uses:
        return Uses(self._joined(functions), self._names_behind)

    def _joined(self, functions: Iterable[AnyFunction]) -> list[set[ValueName]]:
        direct = [self._direct[each] for each in functions]
        return [set().union(*(each[index] for each in direct)) for index in range(5)]

    @property
    def changes_anything(self) -> bool:
        return bool(self.unfollowed)

    def doubt_about(self, what: str) -> str:
        """Completes "it goes by ..."."""
        if self.unfollowed:
            return f"{what}, and `{self.unfollowed}` runs code that is not read, which may change anything"
        return f"{what}, which a tool or a hook may change"

    def may_rebind(self, name: str, holder: Any = None) -> bool:
        """`holder` has the attribute. None stands for what a hook or a tool is called with."""
        if self._elsewhere and holder is not None and self._elsewhere.assigns_to(name, holder):
            return True
        return self.changes_anything or as_written(name) in self.rebound or self._is_open(holder)

    def assigns_to(self, name: str, holder: Any) -> bool:
        """Whether an assignment to that name may be one to this very holder's."""
        if as_written(name) not in self.rebound:
            return False
        if issubclass(type(holder), ModuleType) and (holder.__name__, name) in self._rebound_globals:
            return True
        return self._is_among(holder, self._holders_behind(self._rebound_in[as_written(name)]))

    def _is_open(self, holder: Any) -> bool:
        """Whether some code may set an attribute of it by a computed name."""
        if not self._opened:
            return False
        if holder is not None:
            return self._is_among(holder, self._opened)
        variables = (each for each in self._opened if isinstance(each, tuple))
        given = (each for each in variables if each[1] in _parameters(each[0]) and not self._sources[each])
        return not self._opened.isdisjoint(("runtime", "get_runtime")) or any(name not in _OWN for _, name in given)

    def _is_among(self, value: Any, holders: set[ValueName]) -> bool:
        kind = value if issubclass(type(value), type) else type(value)
        variables = (each for each in holders if isinstance(each, tuple))
        owners = {_owner_of(self._code.functions[function]) for function, name in variables if name in _OWN}
        names = {*self._code.names_of(value), *self._code.names_of(kind), _ANY_MEMBER}
        if issubclass(kind, ModuleType):
            names = {*self._code.names_of(value), value.__name__.rpartition(".")[2]}
        return not (holders.isdisjoint(names) and owners.isdisjoint(base.__name__ for base in kind.__mro__))

    def may_rebind_in_context(self, context: Any, name: str) -> bool:
        """Another object may have a field of the same name, but a run gets at its context only as `context`."""
        holders, names = self._names_behind(self._rebound_in[name]), {"context", *self._code.names_of(context)}
        lineage = {base.__name__ for base in type(context).__mro__}
        is_own = "self" in holders and not lineage.isdisjoint(map(_owner_of, self._code.functions.values()))
        is_open = self._is_open(context) or "context" in self._opened or bool(self._opened and names & self.touched)
        is_lent = bool(self._code.other_packages and names & self.touched)
        is_lent |= bool(self._code.agent_packages and self.lends_runtime)
        is_named = bool(holders and names & (holders | self.touched))
        return self.changes_anything or is_open or is_own or is_named or (is_lent and not _is_frozen(type(context)))

    def may_change(self, container: Any, name: str) -> bool:
        if self._elsewhere and self._elsewhere.edits(container):
            return True
        names = {as_written(name), *self._code.names_of(container)}
        names |= set() if self._code.is_only_a_variable(container) else {_ANY_MEMBER}
        return self.changes_anything or id(container) in self._handed_out or not self.touched.isdisjoint(names)

    def may_change_itself(self, holder: Any) -> bool:
        """Some code calls a method of it, or hands it on."""
        return not self._code.names_of(holder).isdisjoint(self.asked | self.touched)

    def edits(self, container: Any) -> bool:
        """By itself, whatever a library may do with it."""
        return not self.edited.isdisjoint(self._code.names_of(container))

    def may_change_result(self, cached: Any) -> bool:
        """Of a function that hands the same containers to each caller."""
        held = [each for each in gc.get_referents(cached) if each is not getattr(cached, "__dict__", None)]
        for value in held:
            parts = value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
            held += [each for each in parts if type(each) in (list, dict, set, tuple) and not holds(held, each)]
        name = getattr(cached, "attrname", None) or cached.__name__
        return any(
            self.may_change(each, name) for each in (cached, *held) if each is cached or type(each) in (list, dict, set)
        )

    def _names_behind(self, holders: set[ValueName]) -> set[str]:
        return {each for each in self._holders_behind(holders) if isinstance(each, str)}

    def _holders_behind(self, holders: set[ValueName]) -> set[ValueName]:
        new, seen = holders, set(holders)
        while new := set().union(*(self._sources[each] for each in new if each in self._sources)) - seen:
            seen |= new
        return seen

    def _read(self, function: AnyFunction) -> tuple[set[ValueName], ...]:
        self._touched, self._run, self._called, self._asked, self._edited = direct = tuple(
            set[ValueName]() for _ in range(5)
        )
        scope = _scope_of(function, self._code.functions[function].__code__)
        self.rebound |= scope.shared
        self._rebound_globals |= {(self._code.functions[function].__module__, name) for name in scope.shared}
        self._function, self._locals = function, scope.own
        is_shared = self._code.functions[function] in self._making_again or "__dict__" in facts_of(function).words
        self._makes_new_object = getattr(function, "name", "") in MAKING and not is_shared
        # A comprehension or an inner function may have a variable of the same name.
        self._also_global = self._code.functions[function].__globals__.keys() & scope.also_outside
        self._own_containers = scope.containers - self._also_global
        # A default, or an argument of a partial, is known by its parameter's name.
        for parameter in _parameters(function):
            self._sources[function, parameter].update({parameter} & self._code.parameters)
        for node in scope.flows:
            self._note_flow(node)
        for node in scope.changes:
            self._note_change(node)
        return direct

    def _note_flow(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                self._flow(targets, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target=target, value=value):
                self._flow([target], value)
            case ast.AugAssign(target=target, value=value):
                self._flow([target], value)
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                self._flow([node.target], node.iter)
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                self._flow([target], value)
            case ast.Match(subject=value, cases=cases):  # Its captures are not followed.
                is_taken = any(getattr(each, "name", None) for case in cases for each in ast.walk(case.pattern))
                self._touched.update(self._holders(value) if is_taken else ())
            case ast.alias(name=name, asname=str(other)):
                self._sources[other].add(name)
            case ast.arguments(defaults=defaults, kw_defaults=others):  # Those of a function inside this one.
                self._touched.update(
                    holder
                    for each in (*defaults, *others)
                    if each and node is not self._function.args
                    for holder in self._holders(each)
                )
            case (
                ast.Return(value=value) | ast.Yield(value=value) | ast.YieldFrom(value=value) | ast.Lambda(body=value)
            ) if value:
                nested = (each.name for each in facts_of(self._function).functions if isinstance(each, FunctionNode))
                for name in {*self._code.names_of(self._code.functions[self._function]), *nested}:
                    self._sources[name].update(self._holders(value))
                    # Python calls such a method unseen, so nothing tells where its result goes.
                    self._touched.update([name] if name.startswith("__") and name != "__wrapped__" else [])

    def _note_change(self, node: ast.AST) -> None:
        name = getattr(node, "id", None) or getattr(node, "attr", None)
        function = self._code.functions[self._function]
        is_builtin = isinstance(node, ast.Name) or name not in ("exec", "eval")
        is_made_anew = name == "__init__" and not _SUPERCLASS.match(ast.unparse(node))
        if is_made_anew or (name in _CHANGING_ANYTHING and is_builtin and is_users(function)):
            self.unfollowed = self.unfollowed or function.__qualname__
        self._naming_globals = function.__qualname__ if name in ("globals", "modules") else self._naming_globals
        self._reflected.update(
            self._holders(node.value) if isinstance(node, ast.Attribute) and name == "__dict__" else ()
        )
        self._touched.update(["environ"] if name == "load_dotenv" else [])
        self.writes_files |= name in _WRITING_FILES
        match node:
            case ast.Attribute(value=holder, attr=attribute, ctx=ast.Store() | ast.Del()):
                is_new = self._makes_new_object and getattr(holder, "id", "") == "self"
                self.rebound.update([] if is_new else [attribute])
                self._rebound_in[attribute].update([] if is_new else [*self._holders(holder), str(name_in(holder))])
            case ast.Subscript(value=holder, slice=key, ctx=ast.Store() | ast.Del()):
                self._note_edit(holder)
                self.stored_keys.add(getattr(key, "value", None) if isinstance(key, ast.Constant) else ...)
            case ast.AugAssign(target=target):
                self._note_edit(target)
            case ast.Attribute(value=holder, attr=name) if name in CHANGING_METHODS or name.startswith(_SPECIAL_EDITS):
                self._note_edit(holder)
            case ast.Attribute(value=holder, attr=attribute) if attribute.lstrip("_") in _RUNNING:
                self._run.update(self._holders(holder))
            case ast.Call():
                self._called.update(self._holders(node.func))
                if isinstance(node.func, ast.Attribute) and node.func.attr not in _CONTAINER_METHODS:
                    self._asked.update(self._holders(node.func.value))
                self._note_call(node, called_name(node))

    def _note_edit(self, holder: ast.expr) -> None:
        """An edit of a copy leaves the original as it was."""
        self._edited.update(() if getattr(holder, "id", None) in self._own_containers else self._holders(holder))

    def _note_call(self, call: ast.Call, name: str) -> None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        if name in ("setdefault", "pop", "update", "setitem", "__setitem__"):
            self.stored_keys.update(_texts(call.args[:2]) or [...], (each.arg for each in call.keywords))
            self.stored_keys.update(keys_stored_in(call.args))
        self._reflected.update(holder for each in call.args for holder in self._holders(each) if name == "vars")
        if name == "__setattr__":  # Of `object`, of `super()` or of the object itself.
            self._opened.update(
                self._holders(call.args[0] if len(call.args) > 2 else getattr(call.func, "value", call))
            )
            self._opened.update((self._function, each) for each in _OWN if each in self._locals)
        if name in ("setattr", "delattr", "getattr") and len(call.args) > 1:
            attribute = call.args[1].value if isinstance(call.args[1], ast.Constant) else None
            self._run.update(self._holders(call.args[0]) if attribute in _RUNNING else ())
            if name != "getattr":
                self.rebound.add(str(attribute))
                self._rebound_in[str(attribute)].update(self._holders(call.args[0]), ["self"])
                self._opened.update(self._holders(call.args[0]) if attribute is None else ())
            elif attribute is None or attribute in CHANGING_METHODS:
                self._touched.update(self._holders(call.args[0]))
        elif name == "open":
            modes = [
                *call.args[isinstance(call.func, ast.Name) :][:1],
                *(k.value for k in call.keywords if k.arg == "mode"),
            ]
            self.writes_files |= any(getattr(mode, "value", None) not in ("r", "rb", "rt") for mode in modes)
        elif name == "replace" and len(call.args) == 1 + (ast.unparse(call.func) == "os.replace"):
            self.writes_files = True
        self._called.update(holder for each in call.keywords if each.arg == "key" for holder in self._holders(each))
        is_named = name in self._by_name and (name not in self._locals or isinstance(call.func, ast.Attribute))
        for function in self._by_name[name] if is_named else ():
            self._pass(call, function)
        if is_named and self._is_users_callee(call.func):
            return
        if name in _FILLING and getattr(filled := getattr(call.func, "value", call), "id", 0) in self._own_containers:
            for argument in arguments:
                self._flow([filled], argument)
        elif name not in _SCALAR_RESULTS | _COPYING and not name.endswith(("Error", "Exception")):
            given = {holder for argument in arguments for holder in self._holders(argument)}
            self._touched.update(given)
            # An executor calls one of its arguments with the others.
            named = (last_name(each) for each in arguments if isinstance(each, ast.Name | ast.Attribute))
            for function in (each for name in named for each in self._by_name.get(name, ())):
                for parameter in _parameters(function):
                    self._sources[function, parameter].update(given)

    def _is_users_callee(self, callee: ast.expr) -> bool:
        """Otherwise it may be a library's function or method of the same name."""
        if not isinstance(callee, ast.Attribute):
            return last_name(callee) not in self._of_libraries
        owner = last_name(callee.value)
        is_local = isinstance(callee.value, ast.Name) and owner in self._locals
        return owner in (*_OWN, "super") or (
            not is_local and owner in self._of_user and owner not in self._of_libraries
        )

    def _pass(self, call: ast.Call, function: AnyFunction) -> None:
        parameters = [each for each in _parameters(function) if each not in ("self", "cls")]
        is_plain = not (
            function.args.vararg
            or function.args.kwarg
            or any(isinstance(a, ast.Starred) or name_in(a) == "self" for a in call.args)
        )
        given: list[tuple[Iterable[str], ast.expr]] = [
            (parameters[index : index + 1] if is_plain else parameters, value) for index, value in enumerate(call.args)
        ]
        given += [([each.arg] if each.arg and is_plain else parameters, each.value) for each in call.keywords]
        for names, value in given:
            for name in names:
                self._sources[function, name].update(self._holders(value))

    def _flow(self, targets: Iterable[ast.AST], value: ast.expr) -> None:
        for target in targets:
            for holder in self._holders(target):
                self._sources[holder].update(self._holders(value))

    def _holders(self, node: ast.AST) -> Iterator[ValueName]:
        """The names whose value an expression may be, or may be a part of."""
        match node:
            case ast.Name(id=name):
                yield from [(self._function, name)] if name in self._locals else []
                yield from [name] if name not in self._locals or name in self._also_global else []
            case ast.Attribute(attr=name):
                yield name
            case ast.Subscript(value=holder, slice=key):
                yield from (*self._holders(holder), *(_texts([key]) or [ANY_ITEM]))
            case ast.Compare() | ast.JoinedStr() | ast.Constant() | ast.UnaryOp():
                return
            case ast.Call() if called_name(node) not in _SCALAR_RESULTS or called_name(node) in self._by_name:
                yield from self._holders(node.func)
                is_method = called_name(node) in _CONTAINER_METHODS or called_name(node) == "model_copy"
                parts = [*node.args, *node.keywords] if called_name(node) in _COPYING else []
                parts += [node.func.value] if is_method and isinstance(node.func, ast.Attribute) else []
                yield from (holder for part in parts for holder in self._holders(part))
                yield from (texts := _texts(node.args[:2] if called_name(node) in ("getattr", "get") else []))
                yield from [ANY_ITEM] if called_name(node) == "get" and not texts else []
                is_lookup = called_name(node) in ("getattr", "attrgetter") and not texts
                yield from [ANY_ITEM if reads_state(node) else _ANY_MEMBER] if is_lookup else []
            case ast.Call():
                return
            case _:
                yield from (holder for part in ast.iter_child_nodes(node) for holder in self._holders(part))


def _owner_of(function: FunctionType) -> str:
    """The name of a method's class."""
    return function.__qualname__.split(".")[-2:][0]


class _Scope(NamedTuple):
    shared: set[str]
    """Its `global` and `nonlocal` names."""
    own: set[str]
    also_outside: set[str]
    containers: set[str]
    flows: Sequence[ast.AST]
    changes: Sequence[ast.AST]


@functools.cache
def _scope_of(function: AnyFunction, code: CodeType) -> _Scope:
    nodes = facts_of(function).nodes
    shared = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own = (own | {node.arg for node in nodes if isinstance(node, ast.arg)}) - shared
    flows = [node for node in nodes if isinstance(node, _FLOWS)]
    changes = [node for node in nodes if isinstance(node, _CHANGES) or getattr(node, "id", "") in _TELLING_NAMES]
    outside = {name for each in codes_in(code) for name in each.co_names} & own
    return _Scope(shared, own, outside, _holding_new_containers(nodes) & own, flows, changes)


def _holding_new_containers(nodes: list[ast.AST]) -> set[str]:
    """The variables of a function that never get anything but a container which it has just made."""
    own: set[ast.AST] = set()
    for node in nodes:
        match node:
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
                own.update([target] if _is_new_container(value) else [])
    edited = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    bound = [(name, node) for node in nodes if node not in edited and (name := bound_name(node))]
    return {name for name, _ in bound} - {name for name, node in bound if node not in own}


def _is_new_container(value: ast.expr) -> bool:
    match value:
        case ast.Call(func=ast.Name(id=name)):
            return name in ("dict", "list", "set", "sorted")
        case ast.Call(func=ast.Attribute(attr=name)):
            return name in ("copy", "difference", "intersection", "union")
    return isinstance(value, ast.List | ast.Set | ast.Dict | ast.ListComp | ast.SetComp | ast.DictComp | ast.BinOp)


@functools.cache
def _parameters(function: AnyFunction) -> list[str]:
    arguments = function.args
    every = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
    return [each.arg for each in every if each]


def _texts(nodes: Iterable[ast.expr]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _is_frozen(kind: type) -> bool:
    is_frozen_model = getattr(kind, "model_config", {}).get("frozen")
    return issubclass(kind, tuple) or bool(
        is_frozen_model or getattr(vars(kind).get("__dataclass_params__"), "frozen", 0)
    )
