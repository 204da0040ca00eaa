"""The approval gates and the file permissions that are really in force."""

from collections.abc import Iterator
from typing import Any

from stacklint.snapshot import Gate, Permission, Safety
from stacklint.worker.creations import creation_of, place_of
from stacklint.worker.describe.values import strings
from stacklint.worker.tree import LiveAgent


def describe_safety(agent: LiveAgent) -> Safety:
    permissions = tuple(
        Permission(
            strings(rule.operations), strings(rule.paths), str(rule.mode), place_of(rule, agent.argument("permissions"))
        )
        for rule in effective_permissions(agent)
    )
    return Safety(tuple(_gates(agent)), permissions)


def effective_permissions(agent: LiveAgent) -> list[Any]:
    layers = agent.layers_of("FilesystemMiddleware")
    return list(getattr(layers[-1], "_permissions", None) or ()) if layers else []


def _gates(agent: LiveAgent) -> Iterator[Gate]:
    for layer in agent.layers_of("HumanInTheLoopMiddleware"):
        creation = creation_of(layer)
        mapping = (
            creation.place.argument("interrupt_on") if creation and creation.direct else agent.argument("interrupt_on")
        )
        # The middleware drops the entries that are `False`.
        given = creation.arguments.get("interrupt_on", {}) if creation else {}
        for tool in {**given, **layer.interrupt_on}:
            config = layer.interrupt_on.get(tool, {})
            yield Gate(str(tool), bool(config), mapping, strings(config.get("allowed_decisions")), "when" in config)
