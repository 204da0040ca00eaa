"""The state of the evaluator, and how the paths through a hook part and meet again."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from stacklint.snapshot import Site
from stacklint.worker.probe.proof.values import ABSENT, BranchEnded, Entries, Frame, Items, NotUnderstood, Ref, Unknown

MAX_OPTIONS = 200
MAX_STEPS = 300_000
_SLIPS = (AttributeError, LookupError, NameError, TypeError)
"""Such an error refuses nothing on purpose, and may come from a flaw in our picture of the hook's arguments."""
_PLAIN = (str, bytes, int, float, bool, tuple, frozenset)

Content = Items | Entries | Unknown


@dataclass
class Branch:
    variables: dict[str, Any]
    """Of the scope in which the path goes on."""
    heap: dict[Ref, Content]
    has_asked: bool = False
    """A person has answered an `interrupt` on every way here."""
    doubt: tuple[str, Site | None] | None = None
    """The unknown test by which it came here, and not to a refusal or a pause."""
    value: Any = None
    """What is returned or raised."""


@dataclass
class Departures:
    """The paths that have left a block in one way, to go on in `scope`."""

    scope: Frame
    paths: list[Branch] = field(default_factory=list)


class BranchEvaluator:
    def __init__(self) -> None:
        self.scope = Frame(None, frozenset())
        self.heap: dict[Ref, Content] = {}
        self.first_contents: dict[Ref, Content] = {}
        """What each `Ref` holds on any path that has not changed it."""
        self.has_asked = False
        self.doubt: tuple[str, Site | None] | None = None
        self.site: Site | None = None
        self.handlers: list[Departures] = []
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise NotUnderstood(f"more code than the {MAX_STEPS:,} steps that are followed")

    def new(self, content: Content) -> Ref:
        self.first_contents[ref := Ref()] = content
        return ref

    def content(self, value: Any) -> Any:
        return (self.heap.get(value) or self.first_contents[value]) if isinstance(value, Ref) else value

    def escape(self, value: Any, why: str) -> None:
        """Code that is not followed has got hold of it."""
        raise NotImplementedError

    def here(self, scope: Frame | None = None, value: Any = None) -> Branch:
        return Branch(dict((scope or self.scope).variables), dict(self.heap), self.has_asked, self.doubt, value)

    def leave(self, exits: Departures, value: Any = None) -> NoReturn:
        exits.paths.append(self.here(exits.scope, value))
        raise BranchEnded

    def throw(self, error: Any) -> NoReturn:
        """`error` is the class of an exception, or unknown."""
        if self.handlers:
            self.leave(self.handlers[-1], error)
        if isinstance(error, type) and issubclass(error, _SLIPS):
            raise NotUnderstood(f"a step that may fail with `{error.__name__}`")
        raise BranchEnded

    def may_throw(self, error: Any) -> None:
        if self.handlers:
            doubt = (error.why, self.site) if isinstance(error, Unknown) else ("a pause that it catches", self.site)
            self.handlers[-1].paths.append(replace(self.here(self.handlers[-1].scope, error), doubt=doubt))

    @contextlib.contextmanager
    def catching(self) -> Iterator[list[Branch]]:
        self.handlers.append(exits := Departures(self.scope))
        try:
            yield exits.paths
        finally:
            self.handlers.pop()

    def resume(self, path: Branch) -> None:
        self.scope.variables, self.heap = dict(path.variables), dict(path.heap)
        self.has_asked, self.doubt = path.has_asked, path.doubt

    def to_its_end(self, run: Callable[[], Any]) -> list[Branch]:
        """The path behind `run` with its value, if it gets there."""
        try:
            return [self.here(value=run())]
        except BranchEnded:
            return []

    def either(self, why: str, *ways: Callable[[], Any]) -> Any:
        start, doubt, ends = self.here(), (why, self.site), []
        for way in ways:
            self.resume(replace(start, doubt=doubt))
            ends += self.to_its_end(way)
        value = self.meet(ends, why)
        if (
            len(ends) == len(ways)
            and len({end.has_asked for end in ends}) == 1
            and {end.doubt for end in ends} == {doubt}
        ):
            self.doubt = start.doubt  # This test has made no difference so far.
        return value

    def perhaps(self, why: str, run: Callable[[], Any]) -> None:
        self.either(why, run, lambda: None)

    def meet(self, paths: Sequence[Branch], why: str = "") -> Any:
        """Go on with what is true on all of these paths. Returns their value."""
        if not paths:
            raise BranchEnded
        self.resume(paths[0])
        if len(paths) == 1:
            return paths[0].value
        doubts = [path.doubt for path in sorted(paths, key=lambda path: path.has_asked) if path.doubt]
        why = why or (doubts[0][0] if doubts else "something that is not known")
        self.has_asked, self.doubt = all(path.has_asked for path in paths), next(iter(doubts), None)
        for ref in {ref: None for path in paths for ref in path.heap}:
            self.heap[ref] = self._common([path.heap.get(ref) or self.first_contents[ref] for path in paths], why)
        for name in {name: None for path in paths for name in path.variables}:
            self.scope.variables[name] = self.one_of([path.variables.get(name, ABSENT) for path in paths], why)
        return self.one_of([path.value for path in paths], why)

    def one_of(self, values: Iterable[Any], why: str) -> Any:
        options: list[Any] = []
        for value in (values := list(values)):
            for option in value.options or [value] if isinstance(value, Unknown) else [value]:
                options += [] if any(is_same(option, other) for other in options) else [option]
            if len(options) > MAX_OPTIONS:
                for each in values:
                    self.escape(each, why)
                return Unknown(why)
        if len(options) == 1:
            return options[0]
        # The same options as one of them had, so that a loop is seen to settle.
        same = (each for each in values if isinstance(each, Unknown) and len(each.options) == len(options))
        return next(same, None) or Unknown(why, tuple(options))

    def _common(self, contents: list[Content], why: str) -> Content:
        first = contents[0]
        if all(each is first for each in contents):
            return first
        items = [each for each in contents if isinstance(each, Items)]
        if len(items) == len(contents):
            shared = [item for item in items[0].certain if all(holds(each.certain, item) for each in items)]
            others = [each.others for each in items if not each.is_whole]
            others += [item for each in items for item in each.certain if not holds(shared, item)]
            is_alike = all(
                len(each.certain) == len(shared) and all(map(is_same, each.certain, shared)) for each in items
            )
            if is_alike and not others:
                return first
            return Items(
                items[0].kind,
                tuple(shared) if is_alike else _once(shared),
                self.one_of([*others, *([] if is_alike else shared[1:])], why),
            )
        entries = [each for each in contents if isinstance(each, Entries)]
        if len(entries) == len(contents):
            keys = {key: None for each in entries for key in each.known}
            known = {
                key: self.one_of([each.known.get(key, each.rest or ABSENT) for each in entries], why) for key in keys
            }
            return Entries(entries[0].kind, known, next((each.rest for each in entries if each.rest), None))
        for part in (part for each in contents if not isinstance(each, Unknown) for part in parts_of(each)):
            self.escape(part, why)
        return next(each for each in contents if isinstance(each, Unknown))


def is_same(first: Any, second: Any) -> bool:
    return first is second or (type(first) is type(second) and type(first) in _PLAIN and bool(first == second))


def holds(items: Iterable[Any], item: Any) -> bool:
    return any(is_same(each, item) for each in items)


def parts_of(content: Items | Entries) -> list[Any]:
    return [*content.certain, content.others] if isinstance(content, Items) else list(content.known.values())


def _once(items: list[Any]) -> tuple[Any, ...]:
    """Only one item keeps its place where the order differs between paths."""
    return tuple(items[:1])
