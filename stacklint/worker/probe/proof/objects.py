"""Reading and changing values: truth, attributes, items, and the live objects that are constants."""

import enum
import functools
import gc
import inspect
import io
import os
import re
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import is_dataclass, replace
from types import FunctionType, GeneratorType, MappingProxyType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from langchain_core.tools import StructuredTool

from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.constructors import holds_made_up
from stacklint.worker.probe.proof.branches import BranchEvaluator, holds, is_same, parts_of
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES
from stacklint.worker.probe.proof.record_classes import computed_fields, records_in
from stacklint.worker.probe.proof.values import (
    ABSENT,
    SET_ORDER,
    Bound,
    Closure,
    Entries,
    Items,
    Modelled,
    NotKnown,
    NotUnderstood,
    OpenFile,
    Pending,
    Ref,
    Unknown,
    is_simple,
)
from stacklint.worker.runtime.state import current
from stacklint.worker.source.functions import (
    is_users,
    is_users_class,
    members_of,
    package_of,
)

MADE_UP = "a value that was made up"
_INERT_BASES = (
    "object",
    "Generic",
    "ABC",
    "Protocol",
    "SimpleNamespace",
    "BaseModel",
    "BaseSettings",
    *(base.__name__ for base in StructuredTool.__mro__),
)
"""The libraries' classes that have no method which changes a member."""
_SEQUENCES = (list, tuple, set, frozenset)
_MAPPINGS = (dict, OrderedDict, defaultdict, MappingProxyType)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
OWN_VALUES = (Unknown, Ref, Closure, Bound, Modelled, Pending, OpenFile)


class ObjectEvaluator(BranchEvaluator):
    def __init__(self, changes: Changes) -> None:
        super().__init__()
        self.changes = changes
        self.acts_unasked = False
        self.effects = self.open_caches = 0
        self.live_context: Any = ABSENT
        self.is_as_made: dict[Ref, Callable[[], bool]] = {}
        """For each generator, which is evaluated where it is written: whether it would still give the same."""
        self.lasting: dict[Ref, Any] = {}
        """What a cache keeps beyond this call, each with the content that it was handed out with."""
        self.for_many: set[Ref] = set()
        """Each of these stands for any number of objects, such as all the earlier replies."""
        self._constants: dict[int, tuple[Any, Any]] = {}
        self._originals: dict[int, tuple[Any, Any]] = {}
        """What each result of `plain` stands for. A function such as `enumerate` hands back what it was given."""

    def call(self, function: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    @functools.cached_property
    def _made_with_context(self) -> dict[int, Collection[str]]:
        return {id(each): given for each, given in records_in(self.live_context, current.job.context)}

    def on_effect(self) -> None:
        """Something happens outside the evaluated code."""
        self.acts_unasked |= not self.has_asked
        self.effects += 1

    def cached(self, cache: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        """The function may have run long before: nobody is asked now, and a tool may have changed its result since."""
        function = cache.func if isinstance(cache, functools.cached_property) else cache.__wrapped__
        self.open_caches += 1
        try:
            had_asked, result = self.has_asked, self.call(function, arguments, named)
        finally:
            self.open_caches -= 1
        self.has_asked, pending = had_asked, [result]
        is_shared = self.changes.may_change_result(cache)
        for value in pending:
            content = self.content(value)
            parts = (
                parts_of(content)
                if isinstance(content, Items | Entries)
                else content.options
                if isinstance(content, Unknown)
                else ()
            )
            pending += [each for each in parts if isinstance(each, Ref | Unknown) and not holds(pending, each)]
            if is_shared and self.kind_of(value) in (list, dict, set):
                self.forget(value, self.changes.doubt_about(f"the result of `{function.__name__}`"))
            if isinstance(content, Entries) and content.kind is not dict:
                changed = self.changes.rebound | (self.changes.touched & content.known.keys())
                whys = {name: Unknown(self.changes.doubt_about(f"`{name}`")) for name in changed}
                known = content.known | {name: replace(why, options=(why, ABSENT)) for name, why in whys.items()}
                self.heap[value] = (
                    Unknown("a cached object")
                    if self.changes.may_rebind("", content.kind) or self.changes.may_rebind("", cache)
                    else replace(content, known=known)
                )
        self.lasting |= {each: self.content(each) for each in pending if isinstance(each, Ref)}
        return result

    def constant(self, value: Any, name: str) -> Any:
        """A live value that was found under this name."""
        if isinstance(value, str) and holds_made_up(value):
            return Unknown(MADE_UP)
        if type(value) is MappingProxyType:  # Its mapping may be changed under another name.
            return self.constant(gc.get_referents(value)[0], name)
        is_named_tuple = isinstance(value, tuple) and hasattr(value, "_fields")
        if type(value) not in (*_SEQUENCES, *_MAPPINGS) or is_named_tuple:
            return value
        if type(value) not in (tuple, frozenset) and self.changes.may_change(value, name):
            return Unknown(self.changes.doubt_about(f"`{name}`"))
        if id(value) not in self._constants:
            self._constants[id(value)] = value, (ref := self.new(Unknown(f"`{name}`")))
            self.first_contents[ref] = self.content_of(value, functools.partial(self.constant, name=name))
        return self._constants[id(value)][1]

    def computed(self, value: Any) -> Any:
        """The result of a function that depends on nothing but its arguments."""
        if id(value) in self._originals:
            return self._originals[id(value)][1]
        if isinstance(value, Iterator):
            return self.new(Items(GeneratorType, tuple(map(self.computed, self._counted(value)))))
        if type(value) in (*_SEQUENCES, *_MAPPINGS, *_VIEWS):
            return self.new(self.content_of(value, self.computed))
        is_known = is_simple(value) or isinstance(value, (type, FunctionType, *OWN_VALUES)) or is_a(value, "BaseTool")
        return value if is_known else Unknown(f"a `{type(value).__name__}`")

    def _counted(self, items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            self.step()
            yield item

    def content_of(self, value: Any, convert: Callable[[Any], Any]) -> Items | Entries | Unknown:
        if not isinstance(value, _MAPPINGS):
            return Items(type(value) if type(value) in _SEQUENCES else list, tuple(map(convert, value)))
        if not all(is_simple(part) for key in value for part in (key if type(key) is tuple else [key])):
            return Unknown("a mapping whose keys are objects")
        rest = Unknown("a key that a `defaultdict` makes up") if type(value) is defaultdict else None
        return Entries(dict, {key: convert(item) for key, item in value.items()}, rest)

    def plain(self, value: Any) -> Any:
        """As a Python value of its own. Raises `NotKnown` if any part of it is not known."""
        self.step()
        content = self.content(value)
        if isinstance(content, Items) and content.is_whole:
            self.consume(value)
            items = list(map(self.plain, content.certain))
            return iter(items) if content.kind is GeneratorType else self._standing_for(value, content.kind(items))
        if isinstance(content, Entries) and content.kind is dict and not content.rest:
            return self._standing_for(value, {key: self.plain(item) for key, item in content.known.items()})
        if isinstance(content, OpenFile):
            return io.StringIO(content.content) if isinstance(content.content, str) else io.BytesIO(content.content)
        is_own_class = isinstance(content, type) and not is_users(type(content))
        if is_simple(content) or is_own_class or is_a(content, "BaseTool"):
            return content
        raise NotKnown(Unknown(self.why(value)))

    def _standing_for(self, original: Ref, container: Any) -> Any:
        self._originals[id(container)] = container, original
        return container

    def consume(self, value: Any) -> None:
        if isinstance(content := self.content(value), Items) and content.kind is GeneratorType:
            if not self.is_as_made.get(value, lambda: True)():
                raise NotUnderstood("a generator that is used after something has changed")
            self.heap[value] = Unknown("a generator that is used twice")

    def why(self, *values: Any) -> str:
        """What is not known of them."""
        pending, seen = list(values), set()
        for value in pending:
            if isinstance(content := self.content(value), Unknown):
                return content.why
            if isinstance(content, Items | Entries) and value not in seen:
                seen.add(value)
                pending += [*parts_of(content), *filter(None, [getattr(content, "rest", None)])]
        odd = next(
            (
                each
                for each in pending
                if each is not ABSENT and not is_simple(each) and not isinstance(each, OWN_VALUES)
            ),
            None,
        )
        return f"a `{type(odd).__name__}`" if odd is not None else "a value that is not followed"

    def unknown(self, *values: Any) -> Unknown:
        """The result of an operation on them, which may also fail."""
        self.may_throw(result := Unknown(self.why(*values)))
        return result

    def compute(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        try:
            given = list(map(self.plain, arguments)), {name: self.plain(value) for name, value in named.items()}
        except NotKnown as error:
            return self.unknown(error.value)
        except TypeError:  # A set of lists, which a real run would not have made.
            return self.unknown()
        try:
            result = function(*given[0], **given[1])
            result = iter(list(self._counted(result))) if isinstance(result, Iterator) else result
        except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError, re.error) as error:
            self.throw(type(error))
        return self.computed(result)

    def for_each_option(self, value: Unknown, run: Callable[[Any], Any]) -> Any:
        ways = (functools.partial(run, option) for option in value.options if option is not ABSENT)
        return self.either(value.why, *ways)

    def truth(self, value: Any) -> bool | None:
        content = self.content(value)
        if isinstance(content, Unknown):
            answers = {self.truth(option) for option in content.options if option is not ABSENT}
            return answers.pop() if len(answers) == 1 else False if content.is_false else content.is_true or None
        if isinstance(content, Items):
            return True if content.certain or content.kind is GeneratorType else False if content.is_whole else None
        if isinstance(content, Entries) and content.kind is dict:
            is_filled = any(not may_be_absent(item) for item in content.known.values())
            return True if is_filled else None if content.rest or content.known else False
        kind = content.kind if isinstance(content, Entries) else type(content)
        if not isinstance(content, Entries) and is_simple(content):
            return bool(content)
        return None if hasattr(kind, "__bool__") or hasattr(kind, "__len__") else True

    def kind_of(self, value: Any) -> type | None:
        content = self.content(value)
        if isinstance(content, Items | Entries | Unknown):
            return content.kind
        return None if isinstance(content, OWN_VALUES) else type(content)

    def attribute(self, holder: Any, name: str, default: Any = ABSENT) -> Any:
        content = self.content(holder)
        if isinstance(content, Unknown) and content.options:
            return self.for_each_option(content, lambda option: self.attribute(option, name, default))
        if isinstance(content, Unknown) and not (content.kind is str and hasattr(str, name)):
            return self.unknown(content)
        if isinstance(content, Items | OpenFile | Unknown) or (isinstance(content, Entries) and content.kind is dict):
            is_there = isinstance(content, OpenFile) or hasattr(content.kind, name)
            found = Bound(name, holder) if is_there else ABSENT
        elif isinstance(content, Entries):
            found = content.known.get(name, ABSENT)
            is_field = content.rest and name in getattr(content.kind, "__dataclass_fields__", ())  # Not its default.
            found = self._of_class(holder, content.kind, name) if found is ABSENT and not is_field else found
            found = content.rest or ABSENT if found is ABSENT else found
        elif isinstance(content, OWN_VALUES):
            return self.unknown(content)
        else:
            found = self._of_live(content, name)
        return self.present(found, default, AttributeError)

    def present(self, found: Any, default: Any, error: type) -> Any:
        """`default` for what is absent, or else the error."""
        if not may_be_absent(found):
            return found
        if found is ABSENT:
            return self.throw(error) if default is ABSENT else default
        if default is ABSENT:
            self.may_throw(Unknown(found.why))
        options = [default if option is ABSENT else option for option in found.options]
        return self.one_of([option for option in options if option is not ABSENT], found.why)

    def _of_live(self, holder: Any, name: str) -> Any:
        if holder is os.environ:
            return Bound(name, holder)
        is_context = holder is self.live_context
        given = self._made_with_context.get(id(holder))
        if given is not None and name in computed_fields(type(holder), given):
            return Unknown(f"`{name}`, which is computed for each run")
        if (
            (self.changes.may_rebind_in_context(holder, name) if is_context else self.changes.may_rebind(name, holder))
            and not is_simple(holder)
            and (is_users(holder) or not isinstance(holder, type | ModuleType))
        ):
            return Unknown(self.changes.doubt_about(f"`{name}`"))
        if isinstance(holder, ModuleType):
            found = vars(holder).get(name, Unknown(f"`{holder.__name__}.{name}`"))
            is_fixed = callable(found) or isinstance(found, ModuleType | enum.Enum) or found is os.environ
            return (
                self.constant(found, name) if is_users(holder) or is_fixed else Unknown(f"`{holder.__name__}.{name}`")
            )
        if (
            is_simple(holder)
            and not is_users(inspect.getattr_static(holder, name, None))
            and not _has_own_property(holder, name)
        ):
            found = getattr(holder, name, ABSENT)
            if isinstance(holder, enum.Enum) and not callable(found):
                return self.constant(found, name)
            return Bound(name, holder) if callable(found) else found if found is ABSENT else self.computed(found)
        if isinstance(holder, type):
            found = inspect.getattr_static(holder, name, ABSENT)
            if isinstance(holder, enum.EnumType) and name in holder.__members__:
                return holder[name]
            if isinstance(found, classmethod | staticmethod):
                return self._bound(holder, holder, name, found)
            return (
                Unknown(f"`{name}`")
                if found is ABSENT or inspect.isdatadescriptor(found)
                else self.constant(found, name)
            )
        return self._of_instance(holder, name)

    def _of_instance(self, holder: Any, name: str) -> Any:
        kind, members = type(holder), members_of(holder)
        if isinstance(holder, tuple) and name in getattr(holder, "_fields", ()):
            return self.constant(getattr(holder, name), name)
        is_record = is_dataclass(holder) or isinstance(holder, SimpleNamespace) or is_a(holder, "BaseModel")
        is_followed = is_users(holder) or is_record or is_a(holder, "AgentMiddleware")
        if not is_followed or is_users(inspect.getattr_static(kind, "__getattribute__")):
            method = inspect.getattr_static(kind, name, None)
            return Bound(method, holder) if isinstance(method, FunctionType) else Unknown(f"`{kind.__name__}.{name}`")
        if name in members and not isinstance(inspect.getattr_static(kind, name, None), property):
            bases = (base for base in kind.__mro__ if not is_users_class(base) and base.__name__ not in _INERT_BASES)
            is_libraries = any(not (is_a(holder, "AgentMiddleware") and _is_read(base)) for base in bases)
            # The libraries' own code is not searched for what it changes.
            if is_libraries and (type(members[name]) in (list, dict, set) or self.changes.may_change_itself(holder)):
                return Unknown(f"`{kind.__name__}.{name}`")
            return self.constant(members[name], name)
        found = self._of_class(holder, kind, name)
        has_fallback = hasattr(kind, "__getattr__") and is_users(inspect.getattr_static(kind, "__getattr__"))
        return Unknown(f"`{name}`") if found is ABSENT and has_fallback else found

    def _of_class(self, holder: Any, kind: type, name: str) -> Any:
        found = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), ABSENT)
        if found is ABSENT or isinstance(found, MemberDescriptorType):
            return ABSENT
        return (
            Unknown(self.changes.doubt_about(f"`{name}`"))
            if self.changes.may_rebind(name, kind if isinstance(holder, Ref) else holder) and is_users(kind)
            else self._bound(holder, kind, name, found)
        )

    def _bound(self, holder: Any, kind: type, name: str, member: Any) -> Any:
        if isinstance(member, staticmethod):
            return member.__func__
        if isinstance(member, classmethod):
            return Bound(member.__func__, kind)
        if isinstance(member, property | functools.cached_property):
            return (
                self.call(member.fget, [holder], {})
                if isinstance(member, property)
                else self.cached(member, [holder], {})
            )
        if isinstance(member, FunctionType) or hasattr(member, "cache_info"):
            return Bound(member, holder)
        return Unknown(f"`{name}`") if hasattr(type(member), "__get__") else self.constant(member, name)

    def item(self, holder: Any, key: Any, default: Any = ABSENT) -> Any:
        content = self.content(holder)
        if isinstance(content, Unknown) and content.options:
            return self.for_each_option(content, lambda option: self.item(option, key, default))
        if holder is os.environ:
            return self.call(Bound("__getitem__", holder), [key], {})
        if isinstance(content, Entries) and content.kind is dict:
            try:
                found = content.known.get(
                    self.plain(key), (content.rest and Unknown(content.rest.why, (content.rest, ABSENT))) or ABSENT
                )
            except (NotKnown, TypeError):
                found = self.one_of([*content.known.values(), content.rest or ABSENT, ABSENT], self.why(key))
            return self.present(found, default, KeyError)
        if isinstance(content, Items) and content.kind in (list, tuple):
            return self._of_sequence(content, key)
        return self.compute(lambda whole, part: whole[part], holder, key)

    def _of_sequence(self, items: Items, key: Any) -> Any:
        if items.is_shuffled:
            items = Items(
                items.kind, (), self.one_of([each for each in parts_of(items) if each is not ABSENT], SET_ORDER)
            )
        if type(key) is slice and items.is_whole:
            return self.new(replace(items, certain=items.certain[key]))
        if type(key) is int and items.is_whole:
            return items.certain[key] if -len(items.certain) <= key < len(items.certain) else self.throw(IndexError)
        if type(key) is int and items.certain and ((key == 0 and items.keeps_start) or (key == -1 and items.keeps_end)):
            return items.certain[key]
        why = self.unknown(key, items.others).why
        any_item = self.one_of([each for each in parts_of(items) if each is not ABSENT] or [Unknown(why)], why)
        return self.new(Items(items.kind, (), any_item)) if self.kind_of(key) is slice else any_item

    def contains(self, holder: Any, item: Any) -> Any:
        content = self.content(holder)
        if isinstance(content, Unknown) and content.options:
            return self.for_each_option(content, lambda option: self.contains(option, item))
        if isinstance(content, Items) and self._is_single(item) and holds(content.certain, item):
            self.consume(holder)
            return True
        if isinstance(content, Items) and content.is_whole and not content.certain:
            return False
        if isinstance(content, Entries) and content.kind is dict and is_simple(item):
            found = content.known.get(item, Unknown(content.rest.why, (ABSENT,)) if content.rest else ABSENT)
            return False if found is ABSENT else Unknown(found.why) if may_be_absent(found) else True
        if holder is os.environ:
            return self.call(Bound("__contains__", holder), [item], {})
        return self.compute(lambda whole, part: part in whole, holder, item)

    def _is_single(self, value: Any) -> bool:
        return (
            value.is_single if isinstance(value, Unknown) else not (isinstance(value, Ref) and value in self.for_many)
        )

    def is_identical(self, first: Any, second: Any) -> Any:
        if first is second and not self._is_single(first):
            return Unknown(self.why(first))
        for one, other in ((first, second), (second, first)):
            if isinstance(one, Unknown) and one is not other:
                answers = {self.is_identical(option, other) for option in one.options if option is not ABSENT}
                if len(answers) == 1 and isinstance(answer := answers.pop(), bool):
                    return answer
                return False if other is None and (one.is_true or one.kind) else Unknown(one.why)
        is_by_chance = first is not second and is_same(first, second)
        return (
            Unknown("whether two equal values are one object")
            if is_by_chance or (isinstance(first, Ref) and isinstance(second, Ref) and first is not second)
            else first is second
        )

    def store(self, holder: Any, key: Any, value: Any, *, is_attribute: bool) -> None:
        """With `ABSENT` as the value, it deletes."""
        content = self.content(holder)
        is_plain_object = isinstance(content, Entries) and (content.kind is not dict) == is_attribute
        if (
            is_plain_object
            and self._is_single(holder)
            and is_simple(key)
            and not is_users(inspect.getattr_static(content.kind, "__setattr__"))
            and not (is_attribute and isinstance(inspect.getattr_static(content.kind, key, None), property))
        ):
            known = content.known | {key: value}
            self.heap[holder] = replace(content, known={key: each for key, each in known.items() if each is not ABSENT})
            return
        why = self.unknown(holder, key).why
        self.on_effect() if not isinstance(holder, Ref) or holder in self.lasting else None
        self.forget(holder, why)
        self.escape(value, why)

    def forget(self, value: Any, why: str) -> None:
        """Gives up what is known of a value, which code that is not followed may have changed."""
        if isinstance(content := self.content(value), Items | Entries):
            self.heap[value] = Unknown(why, kind=content.kind)
            for part in parts_of(content):
                self.escape(part, why)
        for option in content.options if isinstance(content, Unknown) else ():
            self.forget(option, why)


def _is_read(layer_class: type) -> bool:
    """The class is made by a decorator, or comes from a package whose middleware is read like the user's."""
    return package_of(layer_class) not in CORE_PACKAGES or layer_class.__module__.endswith("middleware.types")


def may_be_absent(value: Any) -> bool:
    return value is ABSENT or (isinstance(value, Unknown) and any(option is ABSENT for option in value.options))


def _has_own_property(holder: Any, name: str) -> bool:
    found = inspect.getattr_static(type(holder), name, None)
    return isinstance(found, property) and is_users(found.fget)
