"""The snapshot that rules get: reading a field of an unknown fact raises, so no rule can take it for empty."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from stacklint.snapshot import Agent, Fact, Problem, Snapshot
from stacklint.snapshot.assumption import MARKER
from stacklint.snapshot.facts import FIELDS

_WITHHELD = "_withheld"


class UnknownFact(BaseException):
    """Not an `Exception`, so that a rule's own `except` cannot carry on without the fact."""

    def __init__(self, cause: Problem) -> None:
        self.cause = cause


def withheld(snapshot: Snapshot) -> Snapshot:
    """What is unknown of the target is unknown of each agent. What is unknown of one agent clouds the target's."""
    anywhere = {fact: cause for agent in snapshot.agents for fact, cause in agent.unknown.items()} | snapshot.unknown
    if holders := tuple(_agent(holder, {}) for holder in snapshot.unrun.holders):
        snapshot = replace(snapshot, unrun=replace(snapshot.unrun, holders=holders))
    if not anywhere:
        return snapshot
    roots = tuple(_agent(root, snapshot.unknown) for root in snapshot.roots)
    graphs = tuple(graph.with_agents(lambda agent: _agent(agent, {})) for graph in snapshot.graphs)
    guarded: Snapshot = _without_facts(replace(snapshot, roots=roots, graphs=graphs), "snapshot", anywhere)
    return guarded


def assumption_behind(texts: Sequence[str], snapshot: Snapshot) -> Problem | None:
    """A finding that quotes a made-up value rests on it, whichever way the value took to get there."""
    values = (
        [
            MARKER,
            "StandIn",
            "AnyKey",
            "AssumedChatModel",
            "AssumedSandbox",
            *(each.text for each in snapshot.assumed if each.is_telling),
        ]
        if snapshot.assumed
        else []
    )
    if not any(value in text for value in values for text in texts):
        return None
    gaps = (gap for gap in snapshot.gaps if gap.kind == "assumed")
    return next(gaps, Problem("a finding would rest on a made-up value", "see `--verbose`", kind="assumed"))


def _agent(agent: Agent, inherited: Mapping[Fact, Problem]) -> Agent:
    unknown = {**inherited, **agent.unknown}
    subagents = tuple(_agent(subagent, inherited) for subagent in agent.subagents)
    guarded: Agent = _without_facts(replace(agent, subagents=subagents, unknown=unknown), "agent", unknown)
    return guarded


def _without_facts(holder: Any, root: str, unknown: Mapping[Fact, Problem]) -> Any:
    for fact, cause in unknown.items():
        for first, *path in (field.split(".") for field in FIELDS[fact]):
            holder = _without(holder, path, cause) if first == root else holder
    return holder


def _without(holder: Any, path: list[str], cause: Problem) -> Any:
    if holder is None:
        return None
    if isinstance(holder, tuple):
        return tuple(_without(item, path, cause) for item in holder)
    name, *rest = path
    hidden = vars(holder).get(_WITHHELD, {})
    copy: Any = object.__new__(type(holder) if _WITHHELD in vars(holder) else _guarded_class(holder.__class__))
    vars(copy).update(_values(holder), **{_WITHHELD: hidden if rest else {name: cause} | hidden})
    if rest:
        vars(copy)[name] = _without(vars(copy)[name], rest, cause)
    return copy


def _values(holder: Any) -> dict[str, Any]:
    """A decoded instance holds no value for a field that has its default."""
    return {field.name: object.__getattribute__(holder, field.name) for field in fields(holder)}


@functools.cache
def _guarded_class(plain: type) -> type:
    def read(holder: Any, name: str) -> Any:
        if cause := object.__getattribute__(holder, "__dict__").get(_WITHHELD, {}).get(name):
            raise UnknownFact(cause)
        return object.__getattribute__(holder, name)

    # Comparing two values is no reading of a fact.
    members = {
        "__getattribute__": read,
        "__eq__": lambda holder, other: isinstance(other, plain) and _values(holder) == _values(other),
        "__hash__": lambda holder: hash(tuple(_values(holder).values())),
    }
    return type(plain.__name__, (plain,), members)
