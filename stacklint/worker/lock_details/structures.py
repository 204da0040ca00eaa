"""Any value as JSON, in whole, so that a change to any part of it shows.

No `repr` is taken, and none of the user's code is run. What stands under a name for secrets is masked, and what cannot
be looked into is marked as opaque, so that `diff` can name both.
"""

import collections
import configparser
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import inspect
import ipaddress
import itertools
import json
import os
import re
import tomllib
import uuid
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath
from types import MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from stacklint.secrets import UNNAMED, is_env_file, is_secret_store, names_credential, names_secret
from stacklint.snapshot.particulars import CLASS, CODE, ENVIRONMENT, OPAQUE, LayerDetail
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.outside import is_literal
from stacklint.worker.lock_details import texts
from stacklint.worker.lock_details.code import HookCode, data_of, is_code
from stacklint.worker.providers.base import names_of
from stacklint.worker.runtime.frames import is_user_file
from stacklint.worker.source.functions import is_users, members_of, package_of
from stacklint.worker.spy.creations import creation_of

MAX_NESTING = 8
MAX_ITEMS = 200
MAX_VALUES = 20_000
MAX_FILE_BYTES = 2**20
_MAPPINGS = (dict, MappingProxyType, collections.ChainMap, collections.UserDict, configparser.SectionProxy)
_SEQUENCES = (list, tuple, collections.deque)
_SPELLED_OUT = (PurePath, uuid.UUID, datetime.date, datetime.time, datetime.tzinfo, range)
_ADDRESSES = (ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network)
_INERT_PACKAGES = (
    "logging", "structlog", "loguru", "rich", "opentelemetry", "_thread", "threading", "asyncio", "_asyncio",
    "_contextvars", "typing", "typing_extensions", "_abc", "weakref", "_weakrefset", "itertools",
)  # fmt: skip
"""Their objects decide nothing."""
_OPEN_PACKAGES = ("langchain", "deepagents", "argparse", "string")
"""Their plain objects hold settings. Those of other packages may hold connections and credentials."""
_DATA_FILE = re.compile(r"[^\n\0]{1,300}\.(json|toml|ya?ml|ini|cfg|conf|csv|tsv|txt|md|j2|jinja2?|rego|cedar)")
_WRITTEN_FILE = re.compile(r"(^|[\W_])(logs?|audit|traces?|cache|history|usage|output|state)[\W_]", re.IGNORECASE)
"""A hook writes such a file, so it differs between machines."""
_WRITING = {"write", "write_text", "write_bytes", "writelines", "writerow", "dump", "safe_dump"}
_READING = {"open", "read_text", "read_bytes"}
_READS_ALL = {"getattr", "vars", "asdict", "model_dump", "dict", "__dict__"}
_NAMES_OF_MODEL = ("model", "model_name", "model_id")


class Walker:
    def __init__(self) -> None:
        self._room = MAX_VALUES
        self._open: list[int] = []
        self._words: set[str] = set()
        """Those of the user's code that reads the present value. Empty if only a library does."""
        self._files: dict[Path, None] = {}
        self._folders: dict[Path, None] = {}

    def detail(
        self, subject: Any, *functions: Any, without: Collection[str] = (), is_given: bool = True
    ) -> LayerDetail:
        """A middleware or a backend: its arguments, the user's code in it, and all else that this code reads."""
        code, creation = HookCode(type(subject), *functions), creation_of(subject) if is_given else None
        given = creation.arguments | ({"*": creation.more} if creation.more else {}) if creation else {}
        attributes = {
            name: value
            for name, value in data_of(subject).items()
            if name in code.words and value is not given.get(name.lstrip("_")) and name not in without
        }
        given = given | dict(_set_later(subject, given) if is_given else ())
        with self._reading(code):
            arguments = self.members({name: given[name] for name in sorted(given) if name not in without})
            reads = self._reads(code, {f"self.{name}": attributes[name] for name in sorted(attributes)})
        return LayerDetail(arguments, code.digest, code.stops_calls, reads)

    def built(self, subject: Any, without: Collection[str] = ()) -> dict[str, Any]:
        detail = self.detail(subject, without=without)
        return ({CODE: detail.code} if detail.code else {}) | detail.arguments | detail.reads

    def fields(self, subject: Any, without: Collection[str] = ()) -> dict[str, Any]:
        """The fields of a library's pydantic object that differ from their defaults."""
        creation, members = creation_of(subject), members_of(subject)
        given, kept = creation.arguments if creation else {}, {}
        for name, field in getattr(type(subject), "model_fields", {}).items():
            aliases = [name, field.alias, *getattr(field.validation_alias, "choices", [field.validation_alias])]
            is_given = any(isinstance(alias, str) and given.get(alias) is not None for alias in aliases)
            value, is_container = members.get(name), field.default_factory in (dict, list)
            # The class fills the others by itself: with a client, or from the environment.
            is_own = is_given or not (field.exclude or texts.holds_secrets(name) or field.default_factory)
            is_own = is_own and (is_given or type(value) is not str or is_literal(value))
            if (is_own or is_container) and name not in without and not _is_default(value, field.default):
                kept[name] = value if is_given or _is_data(value) else None
        return self.members(kept)

    def model(self, model: Any) -> dict[str, Any]:
        own = {key: each for key, each in (model.metadata or {}).items() if not key.endswith("versions")}
        settings = self.fields(model, (*_NAMES_OF_MODEL, "metadata")) | self.members({"metadata": own or None})
        return (self.code(type(model)) if is_users(model) else {}) | settings

    def code(self, *subjects: Any) -> dict[str, Any]:
        code = HookCode(*subjects)
        with self._reading(code):
            return ({CODE: code.digest} if code.digest else {}) | self._reads(code, {})

    def members(self, members: Mapping[str, Any]) -> dict[str, Any]:
        plain = {name: self.plain(value, name) for name, value in members.items()}
        return {name: value for name, value in plain.items() if value is not None}

    def plain(self, value: Any, name: str = "", *, is_secret: bool = False) -> Any:
        kind = type(value)  # Not `isinstance`, which would wake a lazy proxy.
        is_secret = is_secret or texts.holds_secrets(name)
        self._room -= 1
        if value is None or kind is bool:
            return value
        if issubclass(kind, enum.Enum):
            return self.plain(members_of(value).get("_value_"), name, is_secret=is_secret)
        if (simple := _simple(value)) is not None:
            return self._scalar(simple, name, is_secret=is_secret)
        if is_a(value, "SecretStr") or is_a(value, "SecretBytes"):
            return texts.masked_secret(value.get_secret_value())
        if (package_of(kind) in _INERT_PACKAGES and not is_code(value)) or kind is object:
            return None
        if id(value) in self._open:
            return f"<the same {kind.__name__}>"
        if self._room < 0 or len(self._open) >= MAX_NESTING:
            return f"{OPAQUE}{kind.__name__}>"
        self._open.append(id(value))
        try:
            return self._whole(value, name, is_secret=is_secret)
        except Exception:  # Such as a container that another thread changes.
            return f"{OPAQUE}{kind.__name__}>"
        finally:
            self._open.pop()

    def _scalar(self, value: str | int | float, name: str, *, is_secret: bool) -> Any:
        if not isinstance(value, str):
            is_count = not names_secret(name) and name.lower().endswith("tokens")
            return UNNAMED if is_secret and not is_count else texts.safe_number(value, name)
        if is_secret:
            return texts.masked_secret(value)
        if _DATA_FILE.fullmatch(value):
            self._files[Path(value)] = None
        elif os.path.isabs(value) and "\0" not in value:  # noqa: PTH117
            self._folders[Path(value)] = None
        return texts.safe_text(texts.unescaped_if_secret(value))

    def _whole(self, value: Any, name: str, *, is_secret: bool) -> Any:
        kind = type(value)
        if value is os.environ:
            return {ENVIRONMENT: True}
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return self._mapping(dict(zip(kind._fields, value, strict=True)), name, is_secret=is_secret)
        if issubclass(kind, (*_MAPPINGS, configparser.RawConfigParser)):
            return self._mapping(
                dict(dict.items(value) if issubclass(kind, dict) else value), name, is_secret=is_secret
            )
        if base := next((each for each in (*_SEQUENCES, set, frozenset) if issubclass(kind, each)), None):
            held = list(base.__iter__(value))
            names = _labels(held) if base in _SEQUENCES else [""] * len(held)
            items = [self.plain(item, label, is_secret=is_secret) for item, label in zip(held, names, strict=True)]
            items = items if base in _SEQUENCES else sorted(items, key=str)
            return [*items[:MAX_ITEMS], *([_rest(items[MAX_ITEMS:])] if items[MAX_ITEMS:] else [])]
        if is_secret and not callable(value):
            return UNNAMED
        return self._callable(value) if is_code(value) or kind is functools.partial else self._object(value)

    def _mapping(self, held: dict[Any, Any], name: str, *, is_secret: bool) -> Any:
        if texts.lists_secrets(name) and held:
            return [UNNAMED] * len(held)
        found: dict[str, Any] = {}
        if is_secret and (copied := _copied_variables(held)):
            found, held = {ENVIRONMENT: True}, {key: item for key, item in held.items() if key not in copied}
        for key, item in held.items():
            label = plain if isinstance(plain := self.plain(key), str) else json.dumps(plain)
            found[label] = self.plain(item, label, is_secret=is_secret)
        items = list(found.items())
        return dict(items[:MAX_ITEMS]) | ({"<rest>": _rest(items[MAX_ITEMS:])} if items[MAX_ITEMS:] else {})

    def _callable(self, value: Any) -> Any:
        if type(value) is functools.partial:
            return self.members({"function": value.func, "*": value.args or None, **value.keywords})
        if type(value) is MethodType:
            return self.members({"function": value.__func__, "self": value.__self__})
        return self.code(value) or value.__name__

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, ModuleType):
            constants = {name: each for name, each in vars(value).items() if name.isupper()}
            return self.members(constants) if is_users(value) else value.__name__
        if is_a(value, "BaseTool"):
            return value.name
        if is_a(value, "BaseChatModel"):
            return {CLASS: ":".join(names_of(value))} | self.model(value)
        named = {CLASS: kind.__name__}
        if is_a(value, "AgentMiddleware") or is_a(value, "BackendProtocol"):
            return named | self.built(value)
        if is_users(value):
            return named | self._own(value)
        if dataclasses.is_dataclass(kind):
            return named | self.members(_shown_fields(value, members_of(value)))
        if is_a(value, "BaseModel"):
            return named | self.fields(value)
        if kind is SimpleNamespace or package_of(kind) in _OPEN_PACKAGES:
            return named | self.members(members_of(value))
        return f"{OPAQUE}{kind.__name__}>"

    def _own(self, value: Any) -> dict[str, Any]:
        """Where the user's code reads the object, only the attributes that it names."""
        code, members = HookCode(type(value)), _shown_fields(value, data_of(value))
        is_record = dataclasses.is_dataclass(type(value)) or is_a(value, "BaseModel")
        takes_all = is_record and (not self._words or bool(self._words & _READS_ALL))
        with self._reading(code):
            if not takes_all or is_a(value, "BaseSettings"):
                members = {name: each for name, each in members.items() if name in self._words}
            # Without methods, the values say all.
            has_methods = any(hasattr(type(each), "__get__") and _is_own(each) for each in vars(type(value)).values())
            return ({CODE: code.digest} | self._reads(code, {}) if has_methods else {}) | self.members(members)

    @contextlib.contextmanager
    def _reading(self, code: HookCode) -> Iterator[None]:
        outer, self._words = self._words, self._words | code.words
        try:
            yield
        finally:
            self._words = outer

    def _reads(self, code: HookCode, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """With each file of data that the code or its values name, since a hook may read that on every call."""
        outer, self._files, self._folders = (self._files, self._folders), {}, {}
        values = {**code.values, **attributes}
        reads = self.members({label: each for label, each in values.items() if not _is_credential(label, each)})
        named = [*self._files, *(Path(text) for text, _ in code.texts if _DATA_FILE.fullmatch(text))]
        near = [folder for _, own in code.texts for folder in (own, own.parent)]
        below = [own / text for text, own in code.texts if text.isidentifier()] if named else []
        folders = list(dict.fromkeys([Path.cwd(), *self._folders, *near, *below]))
        may_write = not code.words.isdisjoint(_WRITING)
        read = (each for each in named if code.pieces and not (may_write and _WRITTEN_FILE.search(each.name)))
        for path in dict.fromkeys(read):
            with contextlib.suppress(OSError):
                if file := next((folder / path for folder in folders if (folder / path).is_file()), None):
                    reads |= {f"file {path.name}": self._content(file)} if is_user_file(str(file)) else {}
        self._files, self._folders = outer
        if code.words & _READING and not may_write and not any(label.startswith("file ") for label in reads):
            reads["<a file>"] = f"{OPAQUE}read as it runs>"
        if code.words & {"environ", "getenv"}:
            reads["<a variable>"] = f"{OPAQUE}read as it runs>"
        return reads if code.is_whole else reads | {"<rest>": f"{OPAQUE}code>"}

    def _content(self, file: Path) -> Any:
        if is_env_file(str(file)) or is_secret_store(str(file)):
            return UNNAMED
        if file.stat().st_size > MAX_FILE_BYTES:
            return f"{OPAQUE}file>"
        text = file.read_text("utf-8-sig", "replace")
        with contextlib.suppress(ValueError, RecursionError):
            if file.suffix in (".json", ".toml"):
                return self.plain(json.loads(text) if file.suffix == ".json" else tomllib.loads(text))
        return f"<digest {texts.digest_of(text)}>"


def _simple(value: Any) -> str | int | float | None:
    kind = type(value)
    if issubclass(kind, str):
        return str.__str__(value)
    if issubclass(kind, int | float):
        return int.__int__(value) if issubclass(kind, int) else float.__float__(value)
    if kind in (decimal.Decimal, fractions.Fraction):
        return int(number) if (number := float(value)).is_integer() else number
    if kind is datetime.timedelta:
        return float(value.total_seconds())
    if issubclass(kind, datetime.datetime) and value.microsecond:
        return texts.CLOCK
    if kind is re.Pattern:
        flags = "".join(each for each in "aimsx" if value.flags & re.RegexFlag[each.upper()])
        return f"{f'(?{flags})' if flags else ''}{_simple(value.pattern)}"
    if kind is bytes:
        return str(value.decode(errors="backslashreplace"))
    is_address = issubclass(kind, _ADDRESSES) or is_a(value, "_BaseUrl") or is_a(value, "URL")
    return str(value) if (issubclass(kind, _SPELLED_OUT) or is_address) and not is_users(value) else None


def _labels(items: list[Any]) -> list[str]:
    """A header may be given as a pair, and a key as the argument after its flag."""
    words = [each if type(each) is str else "" for each in items]
    if len(words) == 2 and words[0].lower() in ("authorization", "cookie", "x-api-key"):
        return ["", words[0]]
    pairs = itertools.pairwise(["", *words])
    return [flag.lstrip("-") if flag.startswith("--") and not word.startswith("-") else "" for flag, word in pairs]


def _is_credential(label: str, value: Any) -> bool:
    """One that the environment supplies is set on some machines, and on others not."""
    return names_credential(label.rpartition(".")[2]) and (
        value is None or (type(value) is str and not (value and is_literal(value)))
    )


def _rest(items: list[Any]) -> str:
    return f"<{len(items)} more, digest {texts.digest_of(json.dumps(items))}>"


def _copied_variables(held: Mapping[Any, Any]) -> set[str]:
    """Which variables there are differs between machines, so a copy of the environment counts as one entry."""
    copied = {name for name in os.environ if name in held}
    return copied if len(copied) > max(len(os.environ) // 2, 3) else set()


def _shown_fields(value: Any, members: dict[str, Any]) -> dict[str, Any]:
    """A field that is kept out of its `repr` is taken for a secret."""
    declared = getattr(type(value), "__dataclass_fields__", None) or getattr(type(value), "model_fields", {})
    hidden = {name for name, field in declared.items() if not getattr(field, "repr", True)}
    kept = {name: each for name, each in members.items() if not name.startswith(("model_config", "_abc_"))}
    return {name: UNNAMED if name in hidden and each is not None else each for name, each in kept.items()}


def _is_own(member: Any) -> bool:
    function = member.fget if type(member) is property else getattr(member, "__func__", member)
    return is_users(getattr(function, "func", function))


def _is_data(value: Any) -> bool:
    return _simple(value) is not None or type(value) in (dict, list, tuple, set) or is_code(value) or _runs(value)


def _runs(value: Any) -> bool:
    return is_a(value, "Runnable") or is_users(value)


def _is_default(value: Any, default: Any) -> bool:
    if type(value) in (dict, list, tuple) and not value:
        return type(default) not in (dict, list, tuple) or not default
    return value is default or (type(value) in (str, int, float, tuple) and value == default)


def _set_later(subject: Any, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The settings of a library's class that a subclass, or an assignment, has changed."""
    members = members_of(subject)
    stock = next((base for base in type(subject).__mro__ if not is_users(base) and "__init__" in vars(base)), object)
    for name, parameter in _parameters(stock).items():
        value, expected = members.get(name, members.get(f"_{name}")), given.get(name, parameter.default)
        is_plain = type(value) in (bool, int, float) or (type(value) is str and type(expected) is str)
        if is_plain and expected is not parameter.empty and (expected is None or _simple(expected) != value):
            yield name, value


@functools.cache
def _parameters(kind: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind.__init__).parameters
