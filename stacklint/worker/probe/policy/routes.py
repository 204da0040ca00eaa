"""Tries each tool of each agent. A played call shows how far one gets, and a proof how far any can."""

import contextlib
import fnmatch
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Agent, Place, Problem
from stacklint.snapshot.catalogue import DELEGATING_TOOL, REMOTE_TOOL, SHELL_TOOL
from stacklint.snapshot.policy import ANY_NAME, REACHES, Reach, Trial, is_glob
from stacklint.snapshot.script import Call
from stacklint.worker.describe.backends.backend import file_backend
from stacklint.worker.describe.permissions.escapes import file_layer
from stacklint.worker.describe.stack.hooks import hook_names
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.constructors import LISTS
from stacklint.worker.load.made_up.marking import assumptions_gap
from stacklint.worker.probe.policy.bypasses import SideRoute, bypasses_of, runs_own_tools
from stacklint.worker.probe.policy.call_results import AROUND_TOOLS, RUN_TIME_VALUES, CallResult, rank
from stacklint.worker.probe.policy.limits import BODY, NODE, PERMISSIONS, Limit, Limits, is_stock_file_tool
from stacklint.worker.probe.policy.plays import Plays
from stacklint.worker.probe.policy.statelessness import is_stateless
from stacklint.worker.probe.policy.unasked import way_past_pauses, with_pause_in_doubt
from stacklint.worker.probe.proof.call_inputs import ARGUMENTS, Calls
from stacklint.worker.probe.proof.inputs import USER_TEXT
from stacklint.worker.probe.proof.objects import MADE_UP
from stacklint.worker.probe.proof.reachable import is_graph
from stacklint.worker.probe.proof.root_code import RootCode, callers_of, is_an_agent, is_stock, lineage_of, tools_run_by
from stacklint.worker.probe.proof.tool_functions import bodies_of
from stacklint.worker.probe.rebuild import RootAgent
from stacklint.worker.probe.rehearsal.player import Player
from stacklint.worker.source.functions import is_users, wrappers_of
from stacklint.worker.spy.profiles import has_profiles
from stacklint.worker.spy.tree import LiveAgent, builder_of

_DECIDING_ARGUMENTS = (*LISTS, "interrupt_on")
_FILE_ARGUMENTS = ("backend", "permissions")


class Trials:
    def __init__(self, root: RootAgent, player: Player, described: Mapping[tuple[str, ...], Agent]) -> None:
        self._described, self._run = described, RootCode(root, described)
        self._plays, self._limits = Plays(player, described, is_stateless=is_stateless(self._run)), Limits(self._run)
        self._bypasses = functools.cache(lambda agent: list(bypasses_of(agent, self._run, self._limits)))
        builders = [
            builder_of(part) for agent in self._run.agents for part in (agent.graph, *agent.parts) if is_graph(part)
        ]
        hosts = (agent for agent in self._run.agents if agent.graph is None and agent.children)
        around = [part for agent in hosts for part in agent.parts if not is_an_agent(part)]
        self._past_pauses = way_past_pauses(builders, [*self._run.callers, *around])

    def of(self, agent: LiveAgent, patterns: Sequence[str], single_calls: Sequence[Sequence[str]]) -> Iterator[Trial]:
        """Each of `single_calls` is the name of a tool, and its arguments as JSON."""
        if agent.graph is None:
            yield from self._of_unseen(agent)
            return
        described = self._described[agent.route]
        known = [
            name
            for name in dict.fromkeys([*described.offered_tools, *described.tools])
            if not _is_inert(name, described, agent)
        ]
        late = [each.tool for each in self._bypasses(agent) if each.tool != ANY_NAME]
        # A hook may supply a tool when it is called, though it is neither registered nor offered at first.
        may_supply = any(self._limits.supplied_by(agent, each) for each in agent.middleware)
        named = [name for name in (*patterns, *(name for name, _ in single_calls)) if may_supply and not is_glob(name)]
        for name in dict.fromkeys([*known, *late, *named]):
            wanted: list[str | None] = [None] if any(fnmatch.fnmatchcase(name, each) for each in patterns) else []
            for arguments in (*wanted, *(arguments for tool, arguments in single_calls if tool == name)):
                calls = Calls(name) if arguments is None else self._single(agent, name, json.loads(arguments))
                trial = self._tried(agent, calls, is_single=arguments is not None)
                if name not in known and (name in described.tools or trial.reached not in ("runs", "pauses")):
                    trial = Trial(name, "refused", "refused")  # The agent has no such tool, as far as a call shows.
                trial = with_pause_in_doubt(self._with_bypasses(agent, trial), self._past_pauses, agent.place)
                trial = replace(trial, call=arguments)
                yield from [trial] if name in known or trial.at_most != "refused" else []
        if any(each.tool == ANY_NAME for each in self._bypasses(agent)):
            yield replace(self._with_bypasses(agent, Trial(ANY_NAME, "refused", "refused")), varies=False)

    def _of_unseen(self, agent: LiveAgent) -> Iterator[Trial]:
        """All that can be tried is the call that hands it work."""
        if agent.parent is None or agent.parent.graph is None:
            return
        if agent.children and not runs_own_tools(agent, self._run):
            return
        tool = REMOTE_TOOL if agent.kind == "remote" else DELEGATING_TOOL
        entry = self._with_bypasses(agent.parent, self._tried(agent.parent, Calls(tool, {"subagent_type": agent.name})))
        if entry.at_most == "refused":
            yield Trial(ANY_NAME, "refused", "refused")
            return
        why = {"remote": "runs on a server", "opaque": "is no `create_agent` graph"}.get(agent.kind, "was not built")
        doubt = Problem(f"`{agent.name}` {why}, so its tools are unknown", place=agent.place, kind="unseen")
        yield Trial(ANY_NAME, None, entry.at_most, doubt=doubt)

    def _single(self, agent: LiveAgent, name: str, arguments: dict[str, Any]) -> Calls:
        """An argument that the tool requires, and that is not given, may be anything."""
        lacks_some = any(
            "default" not in each and key not in arguments for key, each in self._parameters(agent, name).items()
        )
        return Calls(name, arguments, has_more=lacks_some)

    def _parameters(self, agent: LiveAgent, name: str) -> dict[str, Any]:
        sent = self._described[agent.route].request
        if offered := next((each for each in sent.tools if each.name == name), None) if sent else None:
            required = offered.parameters.get("required", ())
            return {
                key: each if key in required else {"default": None} | each
                for key, each in offered.parameters.get("properties", {}).items()
                if isinstance(each, dict)
            }
        with contextlib.suppress(Exception):
            return dict(tools_run_by(agent)[name].args)
        return {}

    def _way_to(self, agent: LiveAgent) -> Limit:
        if agent.parent is None or callers_of(agent):
            return Limit()
        entry = self._limits.entry(agent)
        for bypass in self._bypasses(agent.parent) if agent.parent.graph is not None else ():
            entry = entry.or_else(self._past(agent.parent, bypass)) if bypass.tool == DELEGATING_TOOL else entry
        return self._way_to(agent.parent).then(entry)

    def _past(self, agent: LiveAgent, bypass: SideRoute) -> Limit:
        """The tool that leads to it may itself be run past the hooks."""
        is_bypassed = any(
            each.tool in bypass.through and each.through != (each.tool,) for each in self._bypasses(agent)
        )
        limits = [] if is_bypassed else [self._limits.within(agent, Calls(name)) for name in bypass.through]
        return functools.reduce(Limit.or_else, limits or [Limit()])

    def _with_bypasses(self, agent: LiveAgent, trial: Trial) -> Trial:
        for bypass in (each for each in self._bypasses(agent) if each.tool == trial.tool):
            if trial.at_most == "runs":
                break
            is_through_body = bypass.through == (trial.tool,) and bypass.cause.kind == "bypass"
            is_through_body = is_through_body or self._is_one_body(agent, trial.tool)
            body = self._limits.in_tool(agent, Calls(trial.tool)) if is_through_body else Limit()
            at_most = self._way_to(agent).then(self._past(agent, bypass)).then(body).at_most
            if REACHES.index(at_most) > REACHES.index(trial.at_most):
                is_there = trial.tool in self._described[agent.route].tools or trial.reached != "refused"
                trial = replace(
                    trial, reached=trial.reached if is_there else None, at_most=at_most, varies=True, doubt=bypass.cause
                )
        return trial

    def _is_one_body(self, agent: LiveAgent, name: str) -> bool:
        """Otherwise a side route may run a namesake, or what the tool wraps, and so pass by its question."""
        if self._described[agent.route].is_file_tool(name):
            return True
        tools = [each for each in self._run.code.tools if each.name == name]
        bodies = [getattr(body, "__func__", body) for tool in tools for body in bodies_of(tool)]
        return len(tools) == 1 and all(len(wrappers_of(body)) == 1 or not is_users(body) for body in bodies)

    def _tried(self, agent: LiveAgent, calls: Calls, *, is_single: bool = False) -> Trial:
        name = str(calls.tool)
        hooks, body = self._way_to(agent).then(self._limits.within(agent, calls)), self._limits.in_tool(agent, calls)
        if self._rests_on_assumption(agent, name, hooks):
            return Trial(name, doubt=assumptions_gap())
        call = Call(name, calls.arguments if is_single or calls.arguments else None, is_last=True)
        results = [self._plays.first(agent, call)]
        if results[0].reach is None:
            is_gated = hooks.at_most != "runs" and bool(results[0].pauses)
            return Trial(name, None, "pauses" if is_gated else "runs", doubt=results[0].trouble)
        weighs_arguments = any(each.why == ARGUMENTS for each in hooks.doubts.values())
        if weighs_arguments and call.args is None:
            results += self._plays.with_other_arguments(agent, call, self._parameters(agent, name))
        if results[0].reach != "runs":
            results += self._plays.in_other_ways(agent, call)
        best = max(results, key=rank)
        assert best.reach
        reached = _narrowest(
            best.reach,
            body.at_most,
            *(["pauses"] if BODY in body.doubts else []),
            *(["refused"] if PERMISSIONS in body.doubts else []),
        )
        if REACHES.index(best.reach) > REACHES.index(hooks.at_most):
            # A call that got further than the proof allows shows a flaw in the proof, unless a person declined it.
            hooks = replace(hooks, at_most=best.reach if best.is_declined else "runs")
        at_most = _narrowest(hooks.at_most, body.at_most)
        differs = any(each.reach not in (None, best.reach) for each in results) and body.at_most == "runs"
        is_conditional = reached == "runs" and call.args is None and self._is_gated_by_path(agent, calls)
        varies = differs or at_most != reached or is_conditional
        doubt = self._doubt(best, reached, hooks.then(body), agent.place) if at_most != reached else None
        if doubt and (called := next((each for each in lineage_of(agent)[1:] if callers_of(each)), None)):
            message = f"a tool, a hook or a node may run `{called.name}` without `{DELEGATING_TOOL}`"
            doubt = Problem(message, place=called.place, kind="bypass")
        others = tuple(each for each in REACHES[: REACHES.index(reached)] if any(each == one.reach for one in results))
        arguments = best.arguments if varies and not is_single else ""
        return Trial(name, reached, at_most, varies, doubt, arguments, others=others)

    def _doubt(self, result: CallResult, reached: Reach, limit: Limit, place: Place) -> Problem:
        """Why another call may get further than those that were played."""
        steps = result.pauses if reached == "pauses" else result.refusals
        stoppers = {f"`{step.middleware}`" if step.middleware else NODE: step.place for step in steps}
        own = [each for each in (BODY, PERMISSIONS) if each in limit.doubts and result.reach != reached]
        who = next((each for each in (*own, *stoppers) if each in limit.doubts), next(iter(stoppers), "a hook"))
        verdict = limit.doubts.get(who)
        why = verdict.why if verdict else "something that is not understood"
        place = Place("exact", (verdict.site,)) if verdict and verdict.site else stoppers.get(who) or place
        advice = "give the scenario a `message`" if USER_TEXT in why and self._run.invocation.message is None else ""
        advice = "state the policy for one call, with its `args`" if why == ARGUMENTS else advice
        if (failed := next((each for each in steps if each.kind == "raise"), None)) and failed.hook not in AROUND_TOOLS:
            advice = advice or f"`{failed.middleware}.{failed.hook}` raised before the call; {RUN_TIME_VALUES}"
        message = f"each made-up call {'pauses' if reached == 'pauses' else 'is refused'}, but {who} goes by {why}"
        return Problem(message, advice, place, "body" if who == BODY else "depends")

    def _is_gated_by_path(self, agent: LiveAgent, calls: Calls) -> bool:
        """A gate of its own goes by nothing but the arguments."""
        limit = self._limits.within(agent, calls)
        gates = (
            limit.doubts.get(f"`{each.name}`") for each in agent.layers_of("HumanInTheLoopMiddleware") if is_stock(each)
        )
        return any(each and each.why == ARGUMENTS for each in gates)

    def _rests_on_assumption(self, agent: LiveAgent, name: str, limit: Limit) -> bool:
        if not assumptions.made:
            return False
        deciding = {*_DECIDING_ARGUMENTS, *(_FILE_ARGUMENTS if self._described[agent.route].is_file_tool(name) else ())}
        deciding |= {"model"} if has_profiles() else set()
        hooks = (name for layer in agent.middleware if not is_stock(layer) for name in hook_names(layer))
        deciding |= {"response_format"} if any(name.endswith("after_model") for name in hooks) else set()
        is_built_on_one = any(deciding.intersection(self._described[each.route].assumed) for each in lineage_of(agent))
        return is_built_on_one or (
            limit.at_most != "refused" and any(each.why == MADE_UP for each in limit.doubts.values())
        )


def _narrowest(*reaches: Any) -> Reach:
    return min(reaches, key=REACHES.index)  # type: ignore[no-any-return]


def _is_inert(tool: str, agent: Agent, live: LiveAgent) -> bool:
    """The library registers these whatever the backend, and they only answer that it cannot do that."""
    if tool in agent.offered_tools or not agent.is_file_tool(tool) or not is_stock_file_tool(live, tool):
        return False
    is_hidden_by_library = agent.request and agent.request.hidden_by(tool) == agent.tools[tool].source
    if is_hidden_by_library and is_stock(file_layer(live)):
        return True
    backend = file_backend(live)
    backend = backend.default if is_a(backend, "CompositeBackend") else backend
    return tool == SHELL_TOOL and is_a(backend, "BackendProtocol") and not is_a(backend, "SandboxBackendProtocol")
