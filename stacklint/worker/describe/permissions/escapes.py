"""The permissions that an agent or its parent was given, held against what its file tools really do."""

from collections.abc import Iterator
from typing import Any

from stacklint.snapshot.safety import FILE_TOOLS, Escape, Gate
from stacklint.worker.describe.backends.backend import file_backend, same_files
from stacklint.worker.describe.backends.mounts import Mounts
from stacklint.worker.describe.permissions.policy import Entry, Policy, covers, examples
from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base
from stacklint.worker.spy.creations import was_constructed
from stacklint.worker.spy.tree import LiveAgent, as_list


def effective_policy(agent: LiveAgent) -> Policy:
    layer = _file_layer(agent)
    # Older releases have no permissions at all, and a target that made none loses nothing on any release.
    is_used = agent.declaring("permissions").declared.get("permissions") or was_constructed("FilesystemPermission")
    has_rules = layer is not None and (is_used or names.PERMISSIONS.is_in(layer))
    return Policy((names.PERMISSIONS.of(layer) or ()) if has_rules else (), agent.argument("permissions"))


def _given_policy(agent: LiveAgent) -> Policy:
    """The `permissions=` that the agent has or inherits, or else the rules of its own file middleware."""
    rules = as_list(agent.declaring("permissions").declared.get("permissions")) if agent.deep else []
    return Policy(rules, agent.argument("permissions")) if rules else effective_policy(agent)


def _file_layer(agent: LiveAgent) -> Any:
    """Of two sets of tools with equal names, the last one counts."""
    layers = [layer for layer in agent.middleware if library_base(layer, "FilesystemMiddleware")]
    return layers[-1] if layers else None


def escapes(agent: LiveAgent, gates: tuple[Gate, ...]) -> Iterator[Escape]:
    layer = _file_layer(agent)
    if layer is None:
        return
    given, effective = _given_policy(agent), effective_policy(agent)
    # A generated gate pauses only on the paths of the agent's own `interrupt` rules.
    unasked = {tool.name for tool in layer.tools} - {gate.tool for gate in gates if gate.enabled and not gate.generated}
    ungated = unasked - {gate.tool for gate in gates if gate.generated}

    for entry, operation, path in _restricted_paths(given):
        outcome = effective.outcome(operation, path)
        if outcome == "allow" and (tools := _tools(operation, ungated if entry.mode == "interrupt" else unasked)):
            yield Escape(entry.pattern, "replacement", tools, path)
        elif outcome == "interrupt" and (tools := _tools(operation, ungated)):
            yield Escape(entry.pattern, "ungated", tools, path)

    for entry, operation, path in _restricted_paths(_given_policy(agent.parent)) if agent.parent else ():
        is_open = given.outcome(operation, path) == "allow" and not _lifts(given.decider(operation, path), entry)
        if is_open and _shares(agent, path) and (tools := _tools(operation, unasked)):
            yield Escape(entry.pattern, "subagent", tools, path)


def _tools(operation: str, among: set[str]) -> tuple[str, ...]:
    return tuple(tool for tool in FILE_TOOLS[operation] if tool in among)


def _restricted_paths(policy: Policy) -> Iterator[tuple[Entry, str, str]]:
    for entry in policy.restrictions():
        for operation in entry.operations:
            for path in examples(entry.text):
                if policy.decider(operation, path) is entry:
                    yield entry, operation, path


def _lifts(allowing: Entry | None, restriction: Entry) -> bool:
    """A subagent that allows the very paths that its parent restricts, and no more, means to."""
    return allowing is not None and covers(restriction.text, allowing.text)


def _shares(agent: LiveAgent, path: str) -> bool:
    """Whether a path is the same file to a subagent and to its parent."""
    assert agent.parent
    own, parents = (Mounts(file_backend(each)).holder(path) for each in (agent, agent.parent))
    return same_files(own.backend, parents.backend)
