"""The permissions that an agent or its parent was given, held against what its file tools really do."""

import itertools
from collections.abc import Iterator
from typing import Any

from stacklint.snapshot.safety import OpenPath, Restriction
from stacklint.worker.describe.backends.backend import describe_backend, file_backend
from stacklint.worker.describe.backends.mounts import Mounts
from stacklint.worker.describe.permissions.policy import PermissionEntry, PermissionList, covers, examples
from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base
from stacklint.worker.spy.creations import was_constructed
from stacklint.worker.spy.tree import LiveAgent, as_list


def effective_permissions(agent: LiveAgent) -> PermissionList:
    layer = file_layer(agent)
    # Older releases have no permissions at all, and a target that made none loses nothing on any release.
    is_used = agent.declaring("permissions").declared.get("permissions") or was_constructed("FilesystemPermission")
    has_rules = layer is not None and (is_used or names.PERMISSIONS.is_in(layer))
    return PermissionList((names.PERMISSIONS.of(layer) or ()) if has_rules else (), agent.argument("permissions"))


def _given_permissions(agent: LiveAgent) -> PermissionList:
    """The `permissions=` that the agent has or inherits, or else the rules of its own file middleware."""
    rules = as_list(agent.declaring("permissions").declared.get("permissions")) if agent.deep else []
    return PermissionList(rules, agent.argument("permissions")) if rules else effective_permissions(agent)


def file_layer(agent: LiveAgent) -> Any:
    """Of two sets of tools with equal names, the last one counts."""
    layers = [layer for layer in agent.middleware if library_base(layer, "FilesystemMiddleware")]
    return layers[-1] if layers else None


def file_tools(agent: LiveAgent) -> tuple[str, ...]:
    layer = file_layer(agent)
    return () if layer is None else tuple(str(tool.name) for tool in layer.tools)


def restrictions(agent: LiveAgent) -> Iterator[Restriction]:
    """Holds the permissions given to the agent against those in force, and its parent's against its own."""
    if file_layer(agent) is None:
        return
    given = _given_permissions(agent)
    comparisons = [(agent, given, effective_permissions(agent))]
    comparisons += [(agent.parent, _given_permissions(agent.parent), given)] if agent.parent else []
    for owner, restricting, deciding in comparisons:
        for entry in restricting.restrictions():
            if passages := tuple(_passages(entry, restricting, deciding, agent, owner)):
                yield Restriction(entry.pattern, owner is not agent, passages)


def _passages(
    entry: PermissionEntry, among: PermissionList, deciding: PermissionList, agent: LiveAgent, owner: LiveAgent
) -> Iterator[OpenPath]:
    for operation, path in itertools.product(entry.operations, examples(entry.text)):
        if among.decider(operation, path) is not entry:
            continue
        outcome, decider = deciding.outcome(operation, path), deciding.decider(operation, path)
        if outcome == "interrupt":
            yield OpenPath(operation, path, "interrupt")
        elif outcome == "allow":
            is_within = decider is not None and covers(entry.text, decider.text)
            yield OpenPath(operation, path, "allow", is_within, owner is agent or _is_same_file(agent, owner, path))


def _is_same_file(agent: LiveAgent, parent: LiveAgent, path: str) -> bool:
    own, parents = (Mounts(file_backend(each)).holder(path).backend for each in (agent, parent))
    if own is parents:
        return True
    one, other = describe_backend(own, agent.place), describe_backend(parents, agent.place)
    return one is None or other is None or one.has_same_files(other)
