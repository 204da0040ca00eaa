"""What a middleware loses of the settings of the default that it replaces."""

from collections.abc import Iterator
from dataclasses import replace

from stacklint.snapshot import Middleware
from stacklint.snapshot.middleware import Settings


def judged_layer(layer: Middleware) -> Middleware:
    if layer.replaced is None:
        return layer
    lost = tuple(_lost_arguments(layer.replaced.own, layer.replaced.default))
    return replace(layer, replaced=replace(layer.replaced, lost=lost))


def _lost_arguments(kept: Settings, given: Settings) -> Iterator[str]:
    if kept.backend and given.backend and not kept.backend.has_same_files(given.backend):
        yield "backend"
    if given.has_permissions and not kept.has_permissions:
        yield "permissions"
    if (set(given.described_tools) - set(kept.described_tools)) & set(kept.tools):
        yield "custom_tool_descriptions"
    if given.has_task_description and not kept.has_task_description:
        yield "task_description"
    if set(given.subagents) - set(kept.subagents) - {"general-purpose"}:
        yield "subagents"
