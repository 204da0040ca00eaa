"""The spy's records, kept only as long as their graph. A server may build an agent for every request."""

import threading
import weakref
from bisect import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from stacklint.worker import spy
from stacklint.worker.spy import profiles as spy_profiles
from stacklint.worker.spy.outer_graphs import graphs_in
from stacklint.worker.spy.tree import builder_of

_ATTRIBUTE = "_stacklint"

AnyCall = TypeVar("AnyCall", bound=spy.ConstructorCall)


@dataclass(eq=False)
class Kept:
    """What is known of one graph. It hangs on the builder, which all copies of the graph share."""

    build: spy.Build | None = None
    fingerprint: str = ""
    """Only an agent that the user's code asked for has one."""
    copies: dict[tuple[type, type], Any] = field(default_factory=dict)
    has_run: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # Copying or pickling the builder must work as it always did.

    @property
    def call(self) -> spy.ConstructorCall:
        assert self.build
        return self.build.deep or self.build


_alive: "weakref.WeakValueDictionary[int, Kept]" = weakref.WeakValueDictionary()
_discarding = threading.RLock()


def after_fork() -> None:
    """Another thread may have held the lock."""
    global _discarding
    _discarding = threading.RLock()


def kept_by(graph: Any) -> Kept | None:
    kept: Kept | None = getattr(builder_of(graph), _ATTRIBUTE, None)
    return kept


def keep(graph: Any) -> Kept:
    if (kept := kept_by(graph)) is None:
        kept = Kept()
        setattr(graph.builder, _ATTRIBUTE, kept)
        _alive[id(kept)] = kept
    kept.copies[type(graph.checkpointer), type(graph.store)] = graph
    _discard(spy.compiled_graphs, [graph])
    return kept


def take_calls() -> list[spy.ConstructorCall]:
    """Move this thread's finished calls out of the spy's lists. Gives those that the user's code made."""
    deep_calls, builds = _taken(spy.deep_calls), _taken(spy.builds)
    for build in builds:
        if build.graph is not None:
            keep(build.graph).build = build
    drop_repeated_profiles()
    return [*deep_calls, *(build for build in builds if not (build.deep or build.internal))]


def drop_repeated_profiles() -> None:
    """A fixture that registers a profile for each test has registered one."""
    _drop_repeats(spy_profiles.registrations, lambda entry: (entry.kind, str(entry.key), entry.place.sites[:1]))
    orders = [entry.order for entry in spy_profiles.registrations]
    _drop_repeats(spy_profiles.lookups, lambda each: (each.kind, each.keys, each.matched, bisect(orders, each.order)))


def agents_in(graphs: Iterable[Any]) -> list[Kept]:
    """The user's agents among these graphs, and among those that they run."""
    found: dict[int, Kept | None] = {}
    pending = list(graphs)
    while pending:
        graph = pending.pop()
        if (builder := builder_of(graph)) is not None and id(builder) not in found:
            found[id(builder)] = kept_by(graph)
            pending += graphs_in(builder)
    return [kept for kept in found.values() if kept and kept.fingerprint]


def alive() -> list[Kept]:
    return [kept for reference in _alive.valuerefs() if (kept := reference())]


def _taken(calls: list[AnyCall]) -> list[AnyCall]:
    own = [call for call in list(calls) if call.thread == threading.get_ident()]
    _discard(calls, own)
    return own


def _drop_repeats(records: list[Any], key: Callable[[Any], object]) -> None:
    firsts: dict[object, object] = {}
    _discard(records, [each for each in list(records) if firsts.setdefault(key(each), each) is not each])


def _discard(records: list[Any], unwanted: Iterable[Any]) -> None:
    """In place, since other threads append."""
    with _discarding:
        unwanted_ids = {id(each) for each in unwanted}
        for index in reversed(range(len(records))):
            if id(records[index]) in unwanted_ids:
                del records[index]
