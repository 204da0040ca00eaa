"""Runs a rebuilt agent up to its first model call, and no further."""

import asyncio
import contextlib
import importlib
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from stacklint.snapshot import Obstacle, Probe, Problem
from stacklint.worker.describe.request.sent import describe_request
from stacklint.worker.describe.stack.hooks import hook_names, user_function
from stacklint.worker.describe.taps import Halted, RequestLog, Tap
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ProbeStopped, probe_graph
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.factories import THREAD_ID
from stacklint.worker.load.made_up.arguments import required, with_required_fields
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.probe.rebuild import Invocation, harmless_hooks, rebuilt, with_hooks
from stacklint.worker.providers.decisions import first_choice
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import observed
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent, concrete

ASYNC_SECONDS = 20
_BEFORE_THE_MODEL = ("before_agent", "before_model", "wrap_model_call")
_CONTEXT_ADVICE = "if it needs run-time values, give them in the target's `context` setting"


def probe(agent: LiveAgent, invocation: Invocation, wait: Callable[[Any], Any]) -> Probe:
    """A hook that fails for want of the declared context gets a made-up one, unless that changes the model or tools."""
    plain, schema = _probe(agent, invocation, wait), agent.root.declared.get("context_schema")
    given = {} if invocation.context is None else invocation.context
    if not (plain.request and any(each.crash for each in plain.obstacles) and schema and isinstance(given, dict)):
        return plain
    with contextlib.suppress(Exception):
        context = with_required_fields(schema, given) if required(schema) and may_make_up() else None
        filled = _probe(agent, replace(invocation, context=context), wait) if context else plain
        if filled.request and (filled.request.model, filled.request.tools) == (
            plain.request.model,
            plain.request.tools,
        ):
            for each in (each for each in plain.obstacles if each not in filled.obstacles):
                message = f"`{each.problem.subject}` ran with a made-up `{schema.__name__}`"
                observed.gaps.append(replace(each.problem, message=message))
            return filled
    return plain


def _probe(agent: LiveAgent, invocation: Invocation, wait: Callable[[Any], Any]) -> Probe:
    """A hook that keeps the run from the model is left out of the next try, and reported."""
    assert agent.build
    with contextlib.suppress(OSError):
        os.chdir(agent.build.folder)
    skipped: dict[int, set[str]] = {}
    obstacles: list[Obstacle] = []
    while True:
        run = _ProbeRun(agent, invocation, skipped)
        error = run.to_the_model(wait)
        if run.trace.calls or run.trace.reached_model:
            rejection = error if isinstance(error, Exception) and not run.trace.calls else None
            if rejection and _lacks_a_model(run.trace, rejection):
                return Probe(describe_request(agent, run.trace, None), _model_unknown(agent), tuple(obstacles))
            return Probe(describe_request(agent, run.trace, rejection), obstacles=tuple(obstacles))
        layer, event = run.culprit()
        if layer is None or event in skipped.get(id(layer), ()):
            cause = failures.problem_of(error).message if error else "it ends before it calls the model"
            reason = Problem(
                f"the request of {agent.name} is unknown: {cause}", _CONTEXT_ADVICE, agent.place, "request", agent.name
            )
            return Probe(reason=reason, obstacles=tuple(obstacles))
        obstacles.append(_obstacle(agent, layer, event, error))
        skipped.setdefault(id(layer), set()).add(event)


def _lacks_a_model(trace: RequestLog, error: Exception) -> bool:
    """A configurable model has no default, and the run's config names none."""
    is_open = trace.last is not None and concrete(trace.last.request.model) is None
    return is_open and isinstance(error, TypeError) and "'model'" in str(error)


def _model_unknown(agent: LiveAgent) -> Problem:
    message = f"the model of {agent.name} is unknown: it has no default, so each run's config chooses it"
    advice = 'name one in the target\'s `context` setting, as in `context.model = "openai:gpt-4.1"`'
    return Problem(message, advice, agent.argument("model"), "request", agent.name)


def _is_stock(layer: Any, class_name: str) -> bool:
    return is_a(layer, class_name) and not frames.definition_of(type(layer))


def _chosen_in_its_place(layer: Any) -> str | None:
    """For a library's middleware that is there to let a model choose: what the probe goes on with."""
    if _is_stock(layer, "LLMToolSelectorMiddleware"):
        return "all the tools that it picks from"
    return f"its first route, `{next(iter(layer.models))}`" if _is_stock(layer, "ModelRouterMiddleware") else None


def _first_routes(layers: list[Any]) -> dict[str, Any]:
    """The state that a router's `before_agent` would write."""
    routers = [layer for layer in layers if _is_stock(layer, "ModelRouterMiddleware")]
    if not routers:
        return {}
    answer = importlib.import_module("langchain_core.decisions.types").ChoiceAnswer
    return {"model_route": answer(**first_choice(routers[-1].models))}


def _obstacle(agent: LiveAgent, layer: Any, event: str, error: BaseException | None) -> Obstacle:
    hooks = (user_function(layer, name)[0] for name in hook_names(layer) if name.endswith(event))
    place = next(filter(None, map(frames.definition_of, hooks)), place_of(layer, agent.place))
    if isinstance(error, ProbeStopped) and (chosen := _chosen_in_its_place(layer)):
        note = f"`{layer.name}` asks a model, so the request was captured with {chosen}"
        observed.notes += [] if note in observed.notes else [note]
        return Obstacle(layer.name, event, Problem(note, place=place), is_by_design=True)
    crash, advice = None, ""
    if isinstance(error, ProbeStopped):
        cause = f"{error.action} itself"
    elif error is None:
        cause = "ends the turn before the model is called"
    elif refusal := failures.refusal_behind(error):
        cause, advice = f"was {refusal.problem.message}", refusal.problem.help
        place = refusal.place if refusal.place.sites else place
    else:
        crash = failures.crash_of(error)
        cause, place = f"raised {crash}", crash.place or place
        advice = _CONTEXT_ADVICE if crash.place else ""
    message = f"the request was captured without `{layer.name}.{event}`, which {cause}"
    return Obstacle(layer.name, event, Problem(message, advice, place, "hook", f"{layer.name}.{event}"), crash)


class _ProbeRun:
    def __init__(self, agent: LiveAgent, invocation: Invocation, skipped: dict[int, set[str]]) -> None:
        self.trace = RequestLog()
        self._agent, self._invocation = agent, invocation
        self._stack = [_without(layer, skipped.get(id(layer), set())) for layer in agent.middleware]
        self._nodes: list[str] = []

    def to_the_model(self, wait: Callable[[Any], Any]) -> BaseException | None:
        try:
            graph = self._build()
            if self._invocation.needs_async(self._stack, _BEFORE_THE_MODEL):
                wait(self._run_async(graph))
            else:
                probe_graph.set(graph)
                for task in graph.stream(**self._arguments(graph)):
                    self._nodes.append(task["name"])
        except BaseException as raised:
            error = failures.first_cause(raised)
            return error.error if isinstance(error, Halted) else error
        return None

    def culprit(self) -> tuple[Any, str]:
        """The middleware and the hook that ran last."""
        layers = {layer.name: layer for layer in self._agent.middleware}
        if self.trace.last:
            wrappers = [layers[layer.name] for layer in self._stack if _wraps_model(layer)]
            position = len(self.trace.traversals[-1]) - 1
            return (wrappers[position] if position < len(wrappers) else None), "wrap_model_call"
        name, _, event = (self._nodes[-1] if self._nodes else "").rpartition(".")
        return layers.get(name), event

    async def _run_async(self, graph: Any) -> None:
        probe_graph.set(graph)
        async with asyncio.timeout(ASYNC_SECONDS):
            async for task in graph.astream(**self._arguments(graph)):
                self._nodes.append(task["name"])

    def _build(self) -> Any:
        wrappers = [layer for layer in self._stack if _wraps_model(layer)]
        by_user = any(
            frames.definition_of(user_function(layer, name)[0]) for layer in wrappers for name in hook_names(layer)
        )
        stack: list[Any] = [Tap(self.trace, 0, None, innermost=not wrappers, calls=2 if by_user else 1)]
        for layer in self._stack:
            stack.append(layer)
            if _wraps_model(layer):
                stack.append(Tap(self.trace, len(stack), layer, innermost=layer is wrappers[-1], calls=1))
        no_breakpoints = {"interrupt_before": None, "interrupt_after": None}
        store = self._invocation.safe_store()
        return rebuilt(self._agent, stack, checkpointer=InMemorySaver(), store=store, **no_breakpoints)

    def _arguments(self, graph: Any) -> dict[str, Any]:
        invocation = self._invocation
        state = _first_routes(self._agent.middleware) | invocation.state
        return {
            "input": {**state, "messages": [HumanMessage(invocation.message or "hi")]},
            "config": {"configurable": {**invocation.configurable, "thread_id": THREAD_ID}, "recursion_limit": 200},
            "context": invocation.context,
            "stream_mode": "tasks",
            "durability": "exit",
            # A hook may jump past the model. Nothing behind it may run.
            "interrupt_before": [node for node in graph.nodes if node == "tools" or ".after_" in node],
        }


def _wraps_model(layer: Any) -> bool:
    return any(name.endswith("wrap_model_call") for name in hook_names(layer))


def _without(layer: Any, events: set[str]) -> Any:
    kept = [name for name in harmless_hooks(layer) if events.isdisjoint((name, name[1:]))]
    return layer if kept == hook_names(layer) else with_hooks(layer, {name: getattr(layer, name) for name in kept})
