"""Calls: of code that is followed, of functions whose effect is known, and of all the others."""

import asyncio
import builtins
import copy
import dataclasses
import enum
import functools
import inspect
import logging
import os
import pathlib
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from types import BuiltinMethodType, FunctionType, GeneratorType, MethodType, UnionType
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import Command, interrupt

from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.probe.proof.branches import holds, parts_of
from stacklint.worker.probe.proof.constants import READING_METHODS, Changes
from stacklint.worker.probe.proof.objects import MADE_UP, OWN_VALUES, ObjectEvaluator, may_be_absent
from stacklint.worker.probe.proof.record_classes import is_plain_model, runs_own_code
from stacklint.worker.probe.proof.values import (
    ABSENT,
    SET_ORDER,
    Bound,
    Closure,
    Entries,
    Items,
    Modelled,
    NotKnown,
    OpenFile,
    Pending,
    Ref,
    Unknown,
    is_simple,
)
from stacklint.worker.runtime import frames
from stacklint.worker.source.functions import is_users, package_of

ANSWER = "the answer to its `interrupt`"
MAX_FILE_BYTES = 2**20
_PURE_BUILTINS = frozenset((
    "abs", "bytes", "chr", "divmod", "enumerate", "float", "format", "int", "issubclass", "len", "max", "min", "ord",
    "range", "repr", "round", "slice", "sorted", "str", "sum", "zip",
))  # fmt: skip
_PURE_MODULES = frozenset(
    ("base64", "fnmatch", "json", "math", "re", "shlex", "textwrap", "tomllib", "unicodedata", "urllib.parse")
)
_PURE_FUNCTIONS = frozenset(
    (
        "basename",
        "dirname",
        "isabs",
        "join",
        "normpath",
        "split",
        "splitext",
        "safe_load",
        "eq",
        "ne",
        "contains",
        "not_",
    )
)
_OF_PURE_FUNCTIONS = ("posixpath", "ntpath", "posix", "yaml", "_operator")
_PURE_PATH_METHODS = frozenset(name for name in dir(pathlib.PurePath) if name[0] != "_") | {"resolve", "absolute"}
_FILE_READS = frozenset(("read_text", "read_bytes", "exists", "is_file", "open"))
_RECORDS = ("ToolCallRequest", "ModelResponse")
_HOLDING_CALLS = ("tool_call", "tool_calls", "args", "messages")


@dataclass
class Surroundings:
    """What the evaluated code may ask its process for."""

    packages: frozenset[str] = frozenset()
    """Installed ones whose functions are followed like the user's."""
    project: str = ""
    """The folder whose files are constants. Empty if the run may write files."""
    functions: dict[Any, Callable[[], Any]] = dataclasses.field(default_factory=dict)
    """Such as `get_config`, each with its result."""


class CallEvaluator(ObjectEvaluator):
    def __init__(self, changes: Changes, surroundings: Surroundings) -> None:
        super().__init__(changes)
        self.surroundings = surroundings
        self.protected: set[Ref] = set()
        """The request and the call in it. A library that is handed them is trusted not to rename the call."""
        self.may_ask = False
        """There is an `interrupt` on some way through the code."""
        self._escaping: set[int] = set()

    def enter(self, function: FunctionType | Closure, arguments: list[Any], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    def call(self, function: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        self.step()
        if isinstance(function, Unknown) and function.options:
            return self.for_each_option(function, lambda option: self.call(option, arguments, named))
        if isinstance(function, Modelled):
            return function.run(arguments, named)
        if isinstance(function, BuiltinMethodType) and is_simple(function.__self__) and function.__self__ is not None:
            function = Bound(function.__name__, function.__self__)
        if isinstance(function, MethodType):
            function = Bound(function.__func__, function.__self__)
        if isinstance(function, Bound):
            return self._call_method(function, arguments, named)
        if isinstance(function, functools.partial):
            given = [self.constant(each, "") for each in function.args]
            keywords = {name: self.constant(each, name) for name, each in function.keywords.items()}
            return self.call(function.func, [*given, *arguments], keywords | named)
        if type(function).__name__ == "_lru_cache_wrapper":
            return self.cached(function, arguments, named)
        if isinstance(function, Closure) or self._is_followed(function):
            return self.enter(function, arguments, named)
        if (result := self._call_known(function, arguments, named)) is not ABSENT:
            return result
        method = inspect.getattr_static(self.kind_of(function) or object, "__call__", None)
        if self._is_followed(method):
            return self.call(method, [function, *arguments], named)
        return self.call_unseen(function, [*arguments, *named.values()])

    def _is_followed(self, function: Any) -> bool:
        if not isinstance(function, FunctionType):
            return False
        module = str(function.__globals__.get("__name__"))
        return (
            is_users(function)
            or module in self.surroundings.packages
            or package_of(function) in self.surroundings.packages
        )

    def call_unseen(self, function: Any, arguments: list[Any]) -> Unknown:
        name = (
            getattr(function, "__name__", None)
            if isinstance(function, FunctionType | type | BuiltinMethodType)
            else None
        )
        why = f"the result of `{name}`" if name else self.why(function)
        self.on_effect()
        self.may_throw(Unknown(why))
        for argument in (argument for argument in arguments if isinstance(argument, Modelled)):
            # It may call the handler, as an executor or a retrying wrapper does.
            requests = (
                [each for each in arguments if each in self.protected]
                if any(isinstance(each, Ref) for each in arguments)
                else []
            )
            self.perhaps(why, functools.partial(argument.run, requests[:1] or [Unknown(why)], {}))
        given = [each for each in (function, *arguments) if not isinstance(each, Modelled)]
        self.hand_over(given, why, to_user=any(map(self._may_be_users, given)))
        self.may_throw(Unknown(why))
        return Unknown(why)

    def _may_be_users(self, value: Any) -> bool:
        value = value.function if isinstance(value, Bound) else value
        return isinstance(value, Unknown) or (not isinstance(value, OWN_VALUES) and is_users(value))

    def hand_over(self, values: Iterable[Any], why: str, *, to_user: bool) -> None:
        """To code that is not followed. The user's may edit the call, if any code of the run edits such a thing."""
        protected = self.protected
        if to_user and not self.changes.edited.isdisjoint(_HOLDING_CALLS):
            self.protected = set()
        try:
            for value in values:
                self.escape(value, why)
        finally:
            self.protected = protected

    def escape(self, value: Any, why: str) -> None:
        if id(value) in self._escaping or is_simple(value):
            return
        self._escaping.add(id(value))
        try:
            self._escape(value, why)
        finally:
            self._escaping.discard(id(value))

    def _escape(self, value: Any, why: str) -> None:
        content = self.content(value)
        may_rename = (
            self.changes.may_rebind("tool")
            or self.changes.may_rebind("tool_call")
            or "name" in self.changes.stored_keys
        )
        if (
            isinstance(value, Ref)
            and value in self.protected
            and not may_rename
            and isinstance(content, Items | Entries)
        ):
            for part in parts_of(content):
                self.escape(part, why) if isinstance(part, Ref) else None
        elif isinstance(content, Items | Entries):
            self.forget(value, why)
        elif isinstance(content, Unknown):
            for option in content.options:
                self.escape(option, why)
        elif isinstance(value, Bound):
            self.escape(value.holder, why)
        elif isinstance(value, Pending):
            self.perhaps(why, value.run)
        elif isinstance(value, Modelled):
            self.perhaps(why, lambda: value.run([Unknown(why)], {}))
        elif isinstance(value, Closure):
            self.perhaps(why, lambda: self.escape(self.enter(value, [], {"**": Unknown(why)}), why))

    def _call_known(self, function: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        """`ABSENT` if nothing is known of it."""
        if isinstance(function, Unknown | Ref | OpenFile | Pending) or not isinstance(
            function, type | FunctionType | BuiltinMethodType
        ):
            return ABSENT
        name, module = function.__name__, function.__module__ or ""
        if function is interrupt:
            if any(self.content(each) is not content for each, content in self.lasting.items()):
                self.on_effect()
            self.may_throw(GraphInterrupt)
            self.has_asked = self.may_ask = True
            return Unknown(ANSWER)
        if function in self.surroundings.functions:
            is_earlier = self.open_caches > 0
            return Unknown("the run that has filled a cache") if is_earlier else self.surroundings.functions[function]()
        if function is print or (module == "logging" and isinstance(function, FunctionType)):
            self.on_effect() if function is print else None
            is_named = name == "getLogger" and not named and all(type(each) is str for each in arguments)
            return logging.getLogger(*arguments) if is_named else Unknown("a logger")
        if function is os.getenv:
            return self._read_variable("get", arguments, named)
        if function is open and arguments:
            return self._read_file("open", arguments[0], arguments[1:], named)
        if function is asyncio.to_thread and arguments:
            return Pending(lambda: self.call(arguments[0], arguments[1:], named))
        if function is typing.cast and len(arguments) == 2:
            return arguments[1]
        if (
            function is dataclasses.asdict
            and len(arguments) == 1
            and dataclasses.is_dataclass(arguments[0])
            and is_users(arguments[0])
        ):
            fields = {each.name: self.attribute(arguments[0], each.name) for each in dataclasses.fields(arguments[0])}
            return self.compute(dict, self.new(Entries(dict, fields)))
        if function is functools.partial and arguments:
            return Modelled(lambda more, others: self.call(arguments[0], [*arguments[1:], *more], named | others))
        if function in (dataclasses.replace, copy.copy) and len(arguments) == 1:
            return self._copied(arguments[0], named)
        if (
            getattr(builtins, name, None) is function
            and (result := self._call_builtin(name, arguments, named)) is not ABSENT
        ):
            return result
        is_pure = module in _PURE_MODULES or (name in _PURE_FUNCTIONS and module in _OF_PURE_FUNCTIONS)
        is_pure |= isinstance(function, type) and issubclass(function, pathlib.PurePath | enum.Enum)
        if (is_pure and name != "dump") or (getattr(builtins, name, None) is function and name in _PURE_BUILTINS):
            return self._call_pure(function, arguments, named)
        return self._make(function, arguments, named) if isinstance(function, type) else ABSENT

    def _call_pure(self, function: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        if any(self._is_followed(each.function if isinstance(each, Bound) else each) for each in named.values()):
            self.on_effect()  # It calls the function, as `max` does its `key`.
        result = self.compute(function, *arguments, **named)
        for argument in (*arguments, *named.values()) if isinstance(result, Unknown) else ():
            if function not in (str, repr, len) and function.__module__ != "json" and not isinstance(argument, Unknown):
                self.escape(argument, result.why)  # Its result may hold it, or it may be a function that gets called.
        return replace(result, kind=str) if isinstance(result, Unknown) and function in (str, repr) else result

    def _call_builtin(self, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        first, content = (arguments[0], self.content(arguments[0])) if arguments else (ABSENT, None)
        match name, len(arguments):
            case "bool", 1:
                return Unknown(self.why(first)) if (truth := self.truth(first)) is None else truth
            case "isinstance", 2:
                return self._is_instance(first, arguments[1])
            case "getattr", 2 | 3 if isinstance(arguments[1], str):
                return self.attribute(*arguments)
            case "hasattr", 2 if isinstance(arguments[1], str):
                found = self.is_identical(
                    self.attribute(first, arguments[1], marker := self.new(Entries(object))), marker
                )
                is_there = isinstance(content, Entries) and arguments[1] in content.known and content.kind is not dict
                return True if is_there else found if isinstance(found, Unknown) else not found
            case "dict", 0 | 1 if not arguments or (isinstance(content, Entries) and content.kind is dict):
                return self._copied(first if arguments else self.new(Entries(dict)), named)
            case "list" | "tuple" | "set" | "frozenset", 0:
                return self.new(Items(getattr(builtins, name)))
            case "set" | "frozenset" | "dict" | "list" | "tuple" | "any" | "all" | "next" | "reversed" | "iter", 1 | 2:
                if isinstance(content, Items) and (len(arguments) == 1 or name == "next") and name != "dict":
                    self.consume(first)
                    return self._over_items(name, content, arguments[1:])
                return self._call_pure(getattr(builtins, name), arguments, named)
        return ABSENT

    def _over_items(self, name: str, items: Items, default: list[Any]) -> Any:
        why = self.why(*parts_of(items))
        if name in ("any", "all"):
            truths = [self.truth(item) for item in items.certain]
            if (name == "any") in truths:
                return name == "any"
            truths += [] if items.is_whole else [self.truth(items.others)]
            return name == "all" if set(truths) <= {name == "all"} else Unknown(why)
        if name == "next" and items.is_shuffled:
            return self.one_of([each for each in parts_of(items) if each is not ABSENT], SET_ORDER)
        items = replace(items, is_from_set=items.is_shuffled)
        if name == "next":
            if items.certain and (items.is_whole or items.keeps_start):
                return items.certain[0]
            options = [
                *items.certain[:1],
                *([] if items.is_whole else [items.others]),
                *([] if items.certain else [ABSENT]),
            ]
            return self.present(self.one_of(options, why), default[0] if default else ABSENT, StopIteration)
        if name == "reversed":
            ends = {"keeps_start": items.keeps_end, "keeps_end": items.keeps_start}
            return self.new(replace(items, kind=GeneratorType, certain=items.certain[::-1], **ends))
        return self.collection(GeneratorType if name == "iter" else getattr(builtins, name), items)

    def collection(self, kind: type, items: Items) -> Any:
        if kind not in (set, frozenset):
            return self.new(replace(items, kind=kind))
        simple = dict.fromkeys(item for item in items.certain if is_simple(item))
        others = [each for each in parts_of(items) if each is not ABSENT and not is_simple(each)]
        others += [items.others] if not items.is_whole and is_simple(items.others) else []
        if others and items.is_whole and all(self.kind_of(each) is tuple or is_a(each, "BaseTool") for each in others):
            return self.compute(kind, self.new(replace(items, kind=list)))
        rest = self.one_of(others, self.why(*others)) if others else ABSENT
        return self.new(Items(kind, tuple(simple) or items.certain[:1], rest))

    def _is_instance(self, value: Any, classes: Any) -> Any:
        if isinstance(value, Unknown) and value.options:
            return self.for_each_option(value, lambda option: self._is_instance(option, classes))
        wanted = self.content(classes)
        wanted = wanted.certain if isinstance(wanted, Items) and wanted.is_whole else wanted
        try:
            return Unknown(self.why(value)) if (kind := self.kind_of(value)) is None else issubclass(kind, wanted)
        except TypeError:
            return self.unknown(classes)

    def _copied(self, value: Any, changed: dict[str, Any]) -> Any:
        if not isinstance(content := self.content(value), Entries) or (
            content.kind is not dict and is_users(content.kind)
        ):
            return self.call_unseen(copy.copy, [value, *changed.values()])
        ref = self.new(replace(content, known=content.known | changed))
        self.protected.update([ref] if value in self.protected else [])
        return ref

    def _make(self, kind: type, arguments: list[Any], named: dict[str, Any]) -> Any:
        maker = inspect.getattr_static(kind, "__init__")
        if any(base.__name__ == "BaseMessage" for base in kind.__mro__) and not is_users(kind):
            defaults = {"tool_calls": self.new(Items(list))} if kind.__name__ == "AIMessage" else {}
            return self.new(
                Entries(kind, defaults | dict(zip(["content"], arguments, strict=False)) | named, Unknown("a message"))
            )
        if any(base.__name__ == "BaseSettings" for base in kind.__mro__) and not arguments and not named:
            return self._read_settings(kind)
        if is_users(kind) and is_plain_model(kind) and not arguments:
            return self._validated(kind, named)
        if issubclass(kind, BaseException) and not self._is_followed(maker):
            return self.new(Entries(kind, {}, Unknown("an exception")))
        is_plain = type(kind) is type and not is_users(inspect.getattr_static(kind, "__new__"))
        if (
            is_plain
            and self._is_followed(maker)
            and all(is_users(base) or package_of(base) == "builtins" for base in kind.__mro__)
        ):
            self.call(maker, [made := self.new(Entries(kind)), *arguments], named)
            return made
        is_record = (
            dataclasses.is_dataclass(kind)
            and not hasattr(kind, "__post_init__")
            and (is_users(kind) or kind is Command or kind.__name__ in _RECORDS)
        )
        if is_record or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            try:
                given = inspect.signature(kind).bind(*arguments, **named)
            except TypeError:
                self.throw(TypeError)
            defaults = {each.name: each.default for each in given.signature.parameters.values()}
            known = {name: each if is_simple(each) else Unknown(f"`{name}`") for name, each in defaults.items()}
            return self.new(Entries(kind, known | given.arguments))
        return ABSENT

    def _validated(self, model: Any, given: dict[str, Any]) -> Ref:
        """Pydantic may convert a value, unless it is of the very type that its field asks for."""
        why = f"what `{model.__name__}` makes of a value"
        self.may_throw(Unknown(why))

        def checked(value: Any, field: Any) -> Any:
            choices = (field.annotation, *typing.get_args(field.annotation))
            is_choice = typing.get_origin(field.annotation) in (None, typing.Literal, typing.Union, UnionType)
            fits = holds(choices, value) or holds(choices, type(value))
            if is_choice and fits and is_simple(value) and not field.metadata:
                return value
            self.escape(value, why)
            return Unknown(self.why(value) if isinstance(value, Unknown) else why)

        fields = model.model_fields.items()
        known = {name: checked(given.get(name, field.default), field) for name, field in fields}
        return self.new(Entries(model, known))

    def _call_method(self, method: Bound, arguments: list[Any], named: dict[str, Any]) -> Any:
        name, holder, content = method.function, method.holder, self.content(method.holder)
        if not isinstance(name, str):
            if isinstance(content, logging.Logger | logging.LoggerAdapter) or package_of(name) in (
                "loguru",
                "structlog",
            ):
                return self.unknown(named["extra"]) if "extra" in named else Unknown("a logger")  # A key may be taken.
            if (
                isinstance(content, Entries)
                and not is_users(name)
                and name.__name__ in ("override", "model_copy")
                and not arguments
            ):
                update = self.content(named.get("update")) if name.__name__ == "model_copy" else Entries(dict, named)
                if update is None or (isinstance(update, Entries) and not update.rest):
                    return self._copied(holder, update.known if update else {})
            return self.call(name, [holder, *arguments], named)
        if holder is os.environ:
            return self._read_variable(name, arguments, named)
        if isinstance(content, pathlib.PurePath) and name in ("resolve", "absolute") and self.changes.changes_folder:
            return self.unknown(Unknown("the working folder, which a tool or a hook may change"))
        if isinstance(content, pathlib.PurePath) and name not in _PURE_PATH_METHODS:
            return self._read_file(name, holder, arguments, named)
        if (
            isinstance(content, Entries | Items)
            and (result := self._call_container(name, holder, arguments)) is not ABSENT
        ):
            return result
        if isinstance(content, Entries | Items) and name not in READING_METHODS:
            return self._change_container(name, holder, arguments, named)
        result = self.compute(
            lambda own, *given, **keywords: getattr(own, name)(*given, **keywords), holder, *arguments, **named
        )
        if isinstance(result, Unknown) and isinstance(content, Entries | Items):
            self.escape(holder, result.why)
        for argument in arguments if isinstance(result, Unknown) else ():
            self.escape(argument, result.why) if isinstance(argument, Closure | Modelled | Bound) else None
        return result

    def _call_container(self, name: str, holder: Ref, arguments: list[Any]) -> Any:
        content = self.content(holder)
        if name == "copy":
            return self._copied(holder, {}) if isinstance(content, Entries) else self.new(content)
        if isinstance(content, Entries) and name == "get" and len(arguments) in (1, 2):
            return self.item(holder, arguments[0], [*arguments, None][1])
        is_whole = isinstance(content, Entries) and not (
            content.rest or any(map(may_be_absent, content.known.values()))
        )
        if is_whole and name in ("keys", "values", "items"):
            pairs = [(self.computed(key), each) for key, each in content.known.items()]
            parts = {"keys": lambda pair: pair[0], "values": lambda pair: pair[1]}.get(
                name, lambda pair: self.new(Items(tuple, pair))
            )
            return self.new(Items(frozenset if name == "keys" else list, tuple(map(parts, pairs))))
        if isinstance(content, Items) and name in ("append", "add") and len(arguments) == 1:
            longer = replace(
                content,
                certain=(*content.certain, arguments[0]),
                keeps_end=False,
                keeps_start=content.keeps_start and bool(content.certain),
            )
            self.heap[holder] = self.content(self.collection(content.kind, longer))
            return None
        return ABSENT

    def _change_container(self, name: str, holder: Ref, arguments: list[Any], named: dict[str, Any]) -> Any:
        try:
            own = self.plain(holder)
            parts = [*parts_of(self.content(holder)), *arguments]
        except NotKnown:
            own, parts = None, []
        is_flat = own is not None and all(each is ABSENT or is_simple(each) or each in arguments for each in parts)
        is_flat = is_flat and not (name == "pop" and getattr(self.content(holder), "is_shuffled", False))
        result = self.compute(getattr(own, name), *arguments, **named) if is_flat else self.unknown(holder)
        if isinstance(result, Unknown):
            self.forget(holder, result.why)
            for argument in (*arguments, *named.values()):
                self.escape(argument, result.why)
        else:
            self.heap[holder] = self.content_of(own, self.computed)
        return result

    def _read_settings(self, kind: Any) -> Any:
        """Pydantic settings come from the scenario's variables and the project's files."""
        reads_files = any(value for key, value in kind.model_config.items() if key.endswith(("_file", "_dir")))
        if (reads_files or runs_own_code(kind)) and not self.surroundings.project:
            return self.unknown(Unknown(f"`{kind.__name__}`, whose files a tool or a hook may change"))
        if self.changes.may_change(os.environ, "environ") or assumptions.made:
            return ABSENT
        try:
            return kind()
        except Exception:
            return ABSENT

    def _read_variable(self, method: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        name = arguments[0] if arguments else None
        if method not in ("get", "__getitem__", "__contains__") or not isinstance(name, str):
            return self.call_unseen(os.getenv, arguments)
        if self.changes.may_change(os.environ, "environ"):
            return Unknown(self.changes.doubt_about(f"the variable `{name}`"))
        variables = os.environ.copy()
        if name not in variables and (method == "__getitem__" or any(each.name == name for each in assumptions.made)):
            return self.unknown(Unknown(MADE_UP))
        default = [*arguments[1:], named.get("default")][0]
        return name in variables if method == "__contains__" else variables.get(name, default)

    def _read_file(self, method: str, path: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        mode = [*arguments, named.get("mode", "r")][0] if method == "open" else "r"
        if method not in _FILE_READS or not isinstance(path, str | pathlib.PurePath) or mode not in ("r", "rb", "rt"):
            return self.call_unseen(open, [path, *arguments])
        file = pathlib.Path(path).resolve()
        is_own = (
            self.surroundings.project
            and file.is_relative_to(self.surroundings.project)
            and frames.is_user_file(str(file))
        )
        if not is_own or (file.exists() and not (file.is_file() and file.stat().st_size <= MAX_FILE_BYTES)):
            return self.unknown(Unknown(f"the file `{file.name}`, which may change"))
        if method != "open":
            return self.compute(getattr(file, method), *arguments, **named)
        read = file.read_bytes if mode == "rb" else functools.partial(file.read_text, named.get("encoding"))
        return OpenFile(self.compute(read))
