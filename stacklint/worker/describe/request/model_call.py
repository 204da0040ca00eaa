"""The model that gets a request: who chose its settings, and which of them are lost or refused."""

import inspect
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import HumanMessage

from stacklint.snapshot import Crash
from stacklint.snapshot.wire import ModelCall
from stacklint.worker.describe.stack.wrapped import bare, peeled
from stacklint.worker.describe.taps import TappedRequest
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names, releases
from stacklint.worker.library.classes import is_a
from stacklint.worker.providers import client_arguments, gateway_of, host_of, replies_in_blocks
from stacklint.worker.providers.base import BuiltRequest, identifier_of
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent, concrete

_NO_SETTINGS = ("tools", "tool_choice", "response_format", "ls_structured_output_format")


def describe_model_call(
    agent: LiveAgent, sightings: list[TappedRequest], call: ChatCall | None, built: BuiltRequest, *, rejected: bool
) -> ModelCall:
    given = sightings[-1].request.model
    model = bare(concrete(given))
    is_string = isinstance(agent.declaring("model").declared.get("model"), str) and model is agent.model
    name = identifier_of(model)
    bound = {key: value for layer in reversed(list(peeled(given))) for key, value in _bound_to(layer).items()}
    return ModelCall(
        name,
        agent.argument("model") if is_string else place_of(model, agent.argument("model")),
        host_of(model),
        dict(_accepts(model, name)),
        replies_in_blocks(model),
        dict(_setters(sightings)),
        tuple(_lost_arguments(bound, call, built)) if call else (),
        tuple(_lost_tools(bound, call, built)) if call else (),
        (_refused_by_client(call) if rejected else _refused_by_sdk(built)) if call else None,
        gateway_of(model),
    )


def _accepts(model: Any, name: str) -> Iterator[tuple[str, bool]]:
    profile = releases.capabilities_of(model)
    yield from ((key, profile[key]) for key in ("temperature", "tool_choice") if isinstance(profile.get(key), bool))
    if "claude-" in name and names.ALLOWS_FORCED_TOOL.is_loaded and profile.get("tool_choice") is not False:
        yield "tool_choice", bool(names.ALLOWS_FORCED_TOOL.get()(name[name.index("claude-") :]))


def _setters(sightings: list[TappedRequest]) -> Iterator[tuple[str, str]]:
    for before, after in itertools.pairwise(sightings):
        changed = (key for key, value in after.choices.items() if before.choices.get(key) is not value)
        yield from ((str(key), after.after.name) for key in changed)


def _bound_to(layer: Any) -> Mapping[str, Any]:
    return layer.kwargs if is_a(layer, "RunnableBindingBase") else {}


def _lost_arguments(bound: Mapping[str, Any], call: ChatCall, built: BuiltRequest) -> Iterator[str]:
    sent = {**built.body, **call.options}
    for key, value in bound.items():
        is_default = value is None or (key == "tool_choice" and value in ("auto", {"type": "auto"}))
        is_kept = key in call.options or sent.get(key) == value or getattr(call.model, key, None) == value
        if not (is_default or is_kept or key == "tools" or key.startswith(("ls_", "_"))):
            is_parallel = key == "tool_choice" and isinstance(value, Mapping) and value.get("type") == "auto"
            yield "parallel_tool_calls" if is_parallel else key
    if any(map(_is_strict, bound.get("tools") or ())) and not any(map(_is_strict, sent.get("tools") or ())):
        yield "strict"


def _is_strict(tool: Any) -> bool:
    return isinstance(tool, Mapping) and tool.get("function", tool).get("strict") is True


def _lost_tools(bound: Mapping[str, Any], call: ChatCall, built: BuiltRequest) -> Iterator[str]:
    sent = {tool_name(tool) for tool in (*(call.options.get("tools") or ()), *(built.body.get("tools") or ()))}
    return (name for name in map(tool_name, bound.get("tools") or ()) if name not in sent)


def _refused_by_client(call: ChatCall) -> tuple[str, Crash] | None:
    """The setting that the client names when it refuses even a request with nothing else in it."""
    options = {key: value for key, value in call.options.items() if key not in _NO_SETTINGS}
    try:
        client_arguments(ChatCall(call.model, [HumanMessage("hi")], options))
    except ValueError as error:
        given = {*options, *call.model.model_fields_set, *getattr(call.model, "model_kwargs", ())} - {"model"}
        named = next((word for word in re.findall(r"\w+", str(error)) if word in given), None)
        return (named, failures.crash_of(error)) if named else None
    except Exception:  # The request's rejection tells of it.
        return None
    return None


def _refused_by_sdk(built: BuiltRequest) -> tuple[str, Crash] | None:
    """A keyword that the client does not know ends up in `model_kwargs`, and from there in the call of the SDK."""
    model = built.model
    client = next(base for base in type(model).__mro__ if not definition_of(base))
    if client.__name__ not in built.passes_to_sdk or definition_of(names.GENERATE.of(type(model))):
        return None
    extra = [key for key in (*model.model_kwargs, *built.call.options) if key in built.arguments]
    # Every deep agent on Claude has a `cache_control`, and asking the SDK costs an import.
    extra = [key for key in extra if key not in _NO_SETTINGS and (built.api, key) != ("messages", "cache_control")]
    taken = inspect.signature(built.sdk_method()).parameters.values() if extra else ()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken):
        return None
    unknown = next((key for key in extra if all(key != parameter.name for parameter in taken)), None)
    return (
        (unknown, Crash("TypeError", f"create() got an unexpected keyword argument {unknown!r}")) if unknown else None
    )
