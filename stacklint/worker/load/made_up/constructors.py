"""The arguments of a constructor, once anything was assumed: which rest on that, and what to pass for a stand-in."""

import ast
import sys
from collections.abc import Callable, Mapping
from typing import Any

from stacklint.snapshot import Assumption, Site
from stacklint.snapshot.assumption import MARKER
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.factories import deciding_parts
from stacklint.syntax.graph_sites import graph_calls
from stacklint.syntax.scopes import last_name
from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up import standins
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import Dependence, Focus
from stacklint.worker.load.made_up.standins import AnyKey, StandIn
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.source.code import Code, at_site
from stacklint.worker.source.writers import statements_in
from stacklint.worker.spy.tree import concrete

LISTS = ("tools", "middleware", "subagents")

_MAY_BE_LEFT_OUT = (*LISTS, "model", "checkpointer", "store", "backend", "interrupt_on", "permissions", "skills")
_IN_PLACE: dict[str, Callable[[], Any]] = {
    "model": standins.chat_model,
    "checkpointer": standins.checkpointer,
    "store": standins.store,
    **dict.fromkeys(("system_prompt", "name", "description"), lambda: MARKER),
    **dict.fromkeys(LISTS, list),
}


def install() -> None:
    """After the spy's, so that the spy sees what is really passed."""
    for name, module in CONSTRUCTORS.items():
        intercept_in(module, name, _construct)
    intercept_in("langgraph.graph.state", "StateGraph.compile", _compile, optional=True)


def holds_made_up(value: Any, depth: int = 3) -> bool:
    if isinstance(value, str):
        texts = (each.text for each in assumptions.made if each.is_telling)
        is_from_example = len(value) > len("false") and any(str(value) in text for text in assumptions.example_files)
        return (
            MARKER in value
            or is_from_example
            or any(text in str(value) or text.endswith(f":{value}") for text in texts)
        )
    if isinstance(value, Mapping):
        parts = [*value, *value.values()]
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        known = getattr(value, "__dict__", {})
        parts = [known.get(name) for name in ("model_name", "model", "model_id", "default", "routes")]
        parts.append(str(known.get("cwd", "")))
    return depth > 0 and any(part is not None and holds_made_up(part, depth - 1) for part in parts)


def _construct(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if (
        spy.probing.get()
        or not (assumptions.made or assumptions.is_midway or observed.blocked)
        or not frames.is_user_frame(next(frames.stack()))
    ):
        return original(*args, **kwargs)
    names = frames.positional_names(original)
    if len(args) > len(names):
        return original(*args, **kwargs)
    given, sites = dict(zip(names, args, strict=False)) | kwargs, frames.here().sites
    dependence, call = Dependence(sites, _caught_refusals()), at_site(sites[0])
    assumed = [
        name
        for name in dict.fromkeys([*given, *_MAY_BE_LEFT_OUT])
        if _is_made_up(name, given.get(name))
        or (call and _rests_on_assumption(dependence, call, name, names, members=name in LISTS))
    ]
    has_made_up_prompt = call and "system_prompt" not in assumed and _prompt_hook_rests_on_assumption(dependence, call)
    assumptions.arguments_at[sites] = (*assumed, "system_prompt") if has_made_up_prompt else tuple(assumed)
    has_backend = "backend" in assumed and not _is_absent(given.get("backend"))
    if call and has_backend and not _rests_on_assumption(dependence, call, "backend", names, members=True):
        assumptions.known_backend_classes.add(sites)
    if "backend" in assumed and "backend" in given:
        given["backend"] = _with_sandbox(given["backend"])
    return original(**_usable(given, assumed))


def _compile(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    is_asked = current.has_job and current.job.has_policy and not spy.probing.get()
    sites = frames.here().sites if is_asked and (assumptions.made or assumptions.is_midway or observed.blocked) else ()
    call = at_site(sites[0]) if sites else None
    if call and isinstance(call.node, ast.Call) and call.node in graph_calls(call.source):
        dependence = Dependence(sites, _caught_refusals())
        if [assumptions.add(cause) for part in deciding_parts(call.node) for cause in dependence.of(call.at(part))]:
            assumptions.graphs.add(sites)
    return original(*args, **kwargs)


def _with_sandbox(backend: Any) -> Any:
    """In the place of a backend that could not be had, where what was made up speaks of a sandbox."""
    steps = (ast.unparse(code.statement) for code in map(at_site, assumptions.sites) if code)
    if not any("sandbox" in text.lower() for text in (*(each.name for each in assumptions.made), *steps)):
        return backend
    if is_a(backend, "CompositeBackend") and _is_absent(backend.default):
        backend.default = standins.sandbox()
    return standins.sandbox() if _is_absent(backend) else backend


def _caught_refusals() -> dict[Site, Assumption]:
    """The fallback that the user's own `except` took is not the one that a run with its servers takes."""
    caught: dict[Site, Assumption] = {}
    for refusal in observed.blocked:
        codes = [code for site in refusal.place.sites if (code := at_site(site))]
        if any(isinstance(above, ast.Try) for code in codes for _, above in code.steps_up()):
            assumption = Assumption("result", codes[0].quoted, refusal.problem.message, codes[0].place)
            caught |= dict.fromkeys(refusal.place.sites, assumption)
    return caught


def _prompt_hook_rests_on_assumption(dependence: Dependence, call: Code) -> bool:
    """A `dynamic_prompt` inside the factory may read the factory's arguments."""
    inner = statements_in(call.scope) if isinstance(call.scope, FunctionNode) else ()
    hooks = (each for each in inner if "dynamic_prompt" in map(last_name, getattr(each, "decorator_list", ())))
    return any(assumptions.add(cause) for hook in hooks for cause in dependence.of_result(call.at(hook)))


def _rests_on_assumption(
    dependence: Dependence, call: Code, name: str, positional: tuple[str, ...], *, members: bool
) -> bool:
    if not isinstance(call.node, ast.Call):
        return False
    written = dict(zip(positional, call.node.args, strict=False)) | {
        each.arg: each.value for each in call.node.keywords
    }
    if name in written:
        causes = dependence.of(call.at(written[name]), Focus(members=members))
    else:
        unpacked = [call.at(each.value) for each in call.node.keywords if each.arg is None]
        causes = [cause for code in unpacked for cause in dependence.of(code, Focus(name, members))]
    return any(map(assumptions.add, causes))


def _is_made_up(name: str, value: Any) -> bool:
    if name in LISTS:
        return _is_absent(value) or any(map(_is_unusable, value if isinstance(value, list | tuple) else ()))
    return _is_absent(value) or holds_made_up(value)


def _usable(given: Mapping[str, Any], assumed: list[str]) -> dict[str, Any]:
    usable: dict[str, Any] = {}
    for name, value in given.items():
        is_blank = name in assumed and name in ("model", "system_prompt") and not value
        if _is_absent(value) or is_blank or (name == "model" and name in assumed and not _is_model(value)):
            usable |= {name: _IN_PLACE[name]()} if name in _IN_PLACE else {}
        elif name in LISTS and isinstance(value, list | tuple):
            items = [item for item in value if not _is_unusable(item)]
            usable[name] = [_usable_spec(item) for item in items] if name == "subagents" else items
        else:
            usable[name] = value
    return usable


def _usable_spec(spec: Any) -> Any:
    if not isinstance(spec, dict) or not holds_made_up(spec):
        return spec
    return _usable(spec, [name for name, value in spec.items() if holds_made_up(value)])


def _is_absent(value: Any) -> bool:
    return isinstance(value, StandIn) or (isinstance(value, AnyKey) and not value)


def _is_unusable(item: Any) -> bool:
    """A stand-in, or what its name made us take for a model or a list."""
    is_guess = is_a(item, "AssumedChatModel") or (isinstance(item, list) and not item)
    return _is_absent(item) or is_guess or (isinstance(item, dict) and _is_absent(item.get("runnable")))


def _is_model(value: Any) -> bool:
    if not isinstance(value, str):
        return hasattr(concrete(value), "bind_tools")
    try:
        sys.modules["langchain.chat_models"].init_chat_model(value)
    except Exception:
        return False
    return True
