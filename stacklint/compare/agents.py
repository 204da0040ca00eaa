"""The changes between two records of one agent."""

from collections.abc import Iterator

from stacklint.compare.change import LockChange
from stacklint.compare.lockfile import LockedAgent, LockedMiddleware, LockedTool
from stacklint.compare.particulars import layer_changes, setting_changes, structure_changes
from stacklint.compare.powers import backend_changes, gate_changes, permission_changes
from stacklint.compare.sequences import line_diff, moved, schema_diff

_GUARDS = ("HumanInTheLoopMiddleware", "PIIMiddleware", "ToolCallLimitMiddleware", "ModelCallLimitMiddleware")


def agent_changes(old: LockedAgent, new: LockedAgent, *, tools_unseen: bool = False) -> Iterator[LockChange]:
    """Compares only what was seen on both sides. With `tools_unseen`, a missing tool may still be there."""
    if old.seen != new.seen:
        message = f"stacklint now sees its {new.seen}, and before saw its {old.seen}; the rest was not compared"
        yield LockChange("view-changed", new.route[-1], message.replace("its part", "part"))
    if diff := line_diff(old.description, new.description):
        yield LockChange("description-changed", new.route[-1], "the subagent's description changed", diff=diff)
    if old.seen == new.seen or "name" not in (old.seen, new.seen):
        yield from structure_changes(old, new)
    if "name" in (old.seen, new.seen):
        return
    if old.seen == new.seen:
        yield from _model_changes(old, new)
        yield from _prompt_changes(old, new)
        yield from _tool_changes(old, new, tools_unseen=tools_unseen)
    yield from setting_changes(old, new)
    yield from gate_changes(old, new)
    yield from permission_changes(old, new)
    yield from backend_changes(old, new)
    yield from _stack_changes(old, new)


def _model_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    if old.model != new.model:
        yield LockChange("model-changed", new.model, f"the model is now `{new.model}`; was `{old.model}`")
    elif old.api and new.api and old.api != new.api:  # None only says that the request could not be read.
        yield LockChange(
            "model-changed", new.model, f"the model is now called through the {new.api} API; was {old.api}"
        )
    if old.forces_tool != new.forces_tool:
        message = f"the model {'must now' if new.forces_tool else 'no longer has to'} call a tool"
        yield LockChange("tool-choice-changed", "tool_choice", message)
    if diff := schema_diff(old.response_schema, new.response_schema):
        yield LockChange("response-schema-changed", "response_format", "the response schema changed", diff=diff)


def _tool_changes(old: LockedAgent, new: LockedAgent, *, tools_unseen: bool) -> Iterator[LockChange]:
    before, after = ({tool.name: tool for tool in agent.tools} for agent in (old, new))
    gated = {gate.tool for gate in new.gates}
    for name, tool in (before | after).items():
        if name not in before:
            message = f"tool added: `{name}`, from {_supplier(tool)}{', behind approval' if name in gated else ''}"
            yield LockChange("tool-added", name, message, widens=tool.source != "response_format")
        elif name in after:
            yield from _tool_edits(before[name], tool)
        elif tools_unseen:
            yield LockChange("tool-unseen", name, f"tool not seen this time: `{name}`")
        else:
            yield LockChange("tool-removed", name, f"tool removed: `{name}`, from {_supplier(tool)}")
    for name in moved(list(before), list(after)):
        yield LockChange("tool-moved", name, f"tool moved: `{name}` {_position(name, list(after))}")


def _tool_edits(old: LockedTool, new: LockedTool) -> Iterator[LockChange]:
    name = new.name
    if _supplier(old) != _supplier(new):
        yield LockChange("tool-source-changed", name, f"`{name}` now comes from {_supplier(new)}; was {_supplier(old)}")
    if diff := line_diff(old.description, new.description):
        yield LockChange("tool-description-changed", name, f"the description of `{name}` changed", diff=diff)
    if diff := schema_diff(old.parameters, new.parameters):
        yield LockChange("tool-schema-changed", name, f"the parameters of `{name}` changed", diff=diff)


def _supplier(tool: LockedTool) -> str:
    supplier = "`tools=`" if tool.source == "user" else f"`{tool.source}`"
    return f"{supplier}, run by the provider" if tool.built_in else supplier


def _stack_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    before, after = ({layer.name: layer for layer in agent.middleware} for agent in (old, new))
    added = {layer.code: name for name, layer in after.items() if layer.code and name not in before}
    renamed = {name: added.pop(each.code) for name, each in before.items() if name not in after and each.code in added}
    before = {renamed.get(name, name): layer for name, layer in before.items()}
    for was, name in renamed.items():
        yield LockChange("middleware-changed", name, f"`{name}` was called `{was}`")
    for name, layer in (before | after).items():
        if name not in before:
            yield LockChange("middleware-added", name, f"middleware added: `{name}` ({layer.origin})")
        elif name not in after:
            message = f"middleware removed: `{name}` ({layer.origin})"
            yield LockChange("middleware-removed", name, message, widens=name.startswith(_GUARDS) or layer.stops_calls)
        elif _layer(before[name]) != _layer(layer):
            yield LockChange("middleware-changed", name, f"`{name}` is now {_layer(layer)}; was {_layer(before[name])}")
        if name in before and name in after:
            yield from layer_changes(before[name], layer, is_prompt_told=_parts(old).get(name) != _parts(new).get(name))
    for name in moved(list(before), list(after)):
        yield LockChange("middleware-moved", name, f"middleware moved: `{name}` {_position(name, list(after))}")


def _layer(layer: LockedMiddleware) -> str:
    return f"{layer.origin} middleware with {layer.hooks or 'no hooks'}"


def _position(name: str, names: list[str]) -> str:
    index = names.index(name)
    return f"now follows `{names[index - 1]}`" if index else "is now first"


def _prompt_changes(old: LockedAgent, new: LockedAgent) -> list[LockChange]:
    if old.system_prompt == new.system_prompt:
        return []
    before, after = _parts(old), _parts(new)
    changes = []
    for source in before | after:
        if diff := line_diff(before.get(source, []), after.get(source, [])):
            verb = "is gone" if source not in after else "is new" if source not in before else "changed"
            changes.append(LockChange("prompt-changed", source, f"{_part_name(source)} {verb}", diff=diff))
    if not changes or moved(list(before), list(after)):
        whole = line_diff(old.system_prompt.split("\n"), new.system_prompt.split("\n"))
        return [LockChange("prompt-changed", "system prompt", "the system prompt changed", diff=whole)]
    return changes


def _parts(agent: LockedAgent) -> dict[str, list[str]]:
    """The lines of each source, without the blank ones that join it to its neighbours."""
    parts: dict[str, list[str]] = {}
    for part in agent.prompt:
        if text := "\n".join(part.lines).strip("\n"):
            parts.setdefault(part.source, []).extend(text.split("\n"))
    return parts


def _part_name(source: str) -> str:
    names = {"user": "your system prompt", "library": "the library's base prompt", "as assembled": "the system prompt"}
    return names.get(source, f"the prompt text from `{source}`")
