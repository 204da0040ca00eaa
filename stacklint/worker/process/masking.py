"""Taking the secrets out of a snapshot, field by field. Names and other facts stay as they are."""

import json
import os
from collections.abc import Iterator
from typing import Any

from stacklint.secrets import Masks, mask_known_shapes
from stacklint.snapshot import Snapshot
from stacklint.worker.load.outside import masks_for

_MESSAGES = frozenset(("message", "help", "notes", "detail", "reason", "error", "cause"))
_FREE_TEXT = frozenset((
    "text", "description", "system_prompt", "system_before", "system_after", "cached_system", "second_system",
    "base_system_prompt", "system_prompt_suffix", "task_description", "instructions", "summary", "namespace",
    "endpoint", "root", "default", "const", "enum", "examples",
))  # fmt: skip
"""The last four are keys of a JSON schema."""
_TEXTS_BY_KEY = frozenset(("loaded_memory", "tool_description_overrides"))
_ARGUMENTS = frozenset(("arguments", "model_settings", "reads", "structures"))
"""Fields that hold any JSON, in which a key or a number too may be the value of a variable."""


def masked(encoded: str, snapshot: Snapshot, *, is_for_lock: bool) -> str:
    """`encoded` is the JSON of the snapshot."""
    data = json.loads(encoded)
    sources = data.pop("sources", {})
    served = json.dumps([each.tools for each in snapshot.servers], ensure_ascii=False)
    masks = masks_for(json.dumps(data, ensure_ascii=False), set(_names(snapshot)), served)
    data = _Walk(masks, is_for_lock=is_for_lock).over(data, "")
    if masks.used and not is_for_lock:
        nodes = (node for graph in data.get("graphs", ()) for node in graph.get("nodes", ()))
        for request in _requests([*data.get("roots", ()), *(node["agent"] for node in nodes if node.get("agent"))]):
            request["masks"] = masks.used
    for source in sources.values():
        source["text"] = masks.source(source["text"])
    return json.dumps(data | {"sources": sources}, ensure_ascii=False, separators=(",", ":"))


class _Walk:
    def __init__(self, masks: Masks, *, is_for_lock: bool) -> None:
        self._masks, self._is_for_lock = masks, is_for_lock
        self._done: dict[tuple[str, str], str] = {}

    def over(self, value: Any, field: str) -> Any:
        if isinstance(value, dict) and field in _ARGUMENTS:
            return {self.over(key, field): self.over(item, field) for key, item in value.items()}
        if isinstance(value, dict):
            inner = "text" if field in _TEXTS_BY_KEY else None
            return {self.over(key, ""): self.over(item, inner or key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.over(item, field) for item in value]
        if isinstance(value, str) and (self._masks or field in _MESSAGES):
            if (value, field) not in self._done:  # Subagents and scenes repeat most texts.
                self._done[value, field] = self._text(value, field)
            return self._done[value, field]
        if type(value) is int and field in _ARGUMENTS and (mask := self._masks.whole(str(value))) != str(value):
            return mask
        return value

    def _text(self, text: str, field: str) -> str:
        if field in _MESSAGES:
            return mask_known_shapes(self._masks.free_text(text, with_private=True))
        if field in _ARGUMENTS:
            result = self._masks.free_text(self._masks.whole(text), with_private=self._is_for_lock)
        elif field in _FREE_TEXT:
            result = self._masks.free_text(text, with_private=self._is_for_lock)
        else:
            result = self._masks.keys(text)
        return text if result != text and os.path.isabs(text) and os.path.exists(text) else result  # noqa: PTH110, PTH117


def _names(snapshot: Snapshot) -> Iterator[str]:
    for agent in snapshot.agents:
        models = [agent.request.model if agent.request else ""]
        models += [agent.model.label, agent.model.identifier] if agent.model else []
        yield from (part for model in models for part in (model, *model.split(":", 1)))
        yield from (agent.name, *agent.tools, *agent.offered_tools, *(layer.name for layer in agent.middleware))


def _requests(agents: Any) -> Iterator[dict[str, Any]]:
    for agent in agents:
        yield from filter(None, [agent.get("probe", {}).get("request")])
        yield from _requests(agent.get("subagents", ()))
