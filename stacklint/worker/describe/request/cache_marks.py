"""The cache marks of a request, each with the place that it comes from."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from stacklint.snapshot import Place
from stacklint.snapshot.wire import CacheMark
from stacklint.worker.describe.stack.hooks import hook_names, user_function
from stacklint.worker.describe.taps import TappedRequest
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.creations import creation_of, place_of
from stacklint.worker.spy.tree import LiveAgent

Section = Literal["tools", "system", "messages", "request"]
_Mark = tuple[Section, str]


def describe_cache_marks(
    agent: LiveAgent, sightings: list[TappedRequest], body: Mapping[str, Any], model: Place
) -> tuple[CacheMark, ...]:
    sent = list(_marks(body.get("tools"), body.get("system"), body.get("messages"), body))
    brought = list(_brought(agent, sightings)) if sent else []

    def origin(section: Section, ttl: str) -> Place | None:
        # Away from Anthropic's own API, a client turns the request's mark into marks on blocks.
        for wanted in (section, "request"):
            if found := next((each for each in brought if each[0] == (wanted, ttl)), None):
                if wanted == section:
                    brought.remove(found)
                return found[1]
        return model

    return tuple(CacheMark(section, ttl, origin(section, ttl)) for section, ttl in sent)


def _brought(agent: LiveAgent, sightings: list[TappedRequest]) -> Iterator[tuple[_Mark, Place | None]]:
    """The marks that the agent starts with, and those that each wrapper adds."""
    first = sightings[0]
    for tool in first.tools:
        place = place_of(tool, agent.argument("tools"))
        yield from ((mark, place) for mark in _marks([tool], None, None, {}))
    prompt = agent.argument("system_prompt")
    yield from ((mark, prompt) for mark in _marks(None, first.system, None, {}))
    editors = (layer for layer in agent.middleware if any("before_" in name for name in hook_names(layer)))
    editor = next(filter(None, (_written(layer) for layer in reversed(list(editors)))), agent.place)
    yield from ((mark, editor) for mark in _marks(None, None, first.request.messages, {}))
    had = _counted(first)
    for sighting in sightings[1:]:
        has = _counted(sighting)
        yield from ((mark, _chosen(sighting.after)) for mark in (has - had).elements())
        had = has


def _counted(sighting: TappedRequest) -> Counter[_Mark]:
    return Counter(_marks(sighting.tools, sighting.system, sighting.request.messages, sighting.choices))


def _written(layer: Any) -> Place | None:
    return definition_of(type(layer)) or next(
        filter(None, (definition_of(user_function(layer, name)[0]) for name in hook_names(layer))), None
    )


def _chosen(layer: Any) -> Place | None:
    creation = creation_of(layer)
    return _written(layer) or (creation.place if creation and creation.direct else None)


def _marks(tools: Any, system: Any, messages: Any, top: Mapping[str, Any]) -> Iterator[_Mark]:
    sections: dict[Section, Any] = {"tools": tools, "system": system, "messages": messages}
    for section, content in sections.items():
        yield from ((section, ttl) for ttl in _lifetimes(content))
    yield from (("request", ttl) for ttl in _lifetimes({"cache_control": top.get("cache_control")}))


def _lifetimes(part: Any) -> Iterator[str]:
    """The lifetime of each mark in a body, or in the messages and tools that it is made from. Never
    inside a schema or a call's arguments."""
    if isinstance(part, list | tuple):
        for item in part:
            yield from _lifetimes(item)
    elif isinstance(part, Mapping):
        yield from _lifetimes(part.get("content"))
        if isinstance(mark := part.get("cache_control") or part.get("cachePoint"), Mapping):
            yield str(mark.get("ttl") or "5m")
    elif inner := getattr(part, "content", None) or getattr(part, "extras", None):
        yield from _lifetimes(inner)
