"""Tries each tool of each agent, from the root down, and says how far other calls of it could get."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Agent, Problem
from stacklint.snapshot.policy import ANY_NAME, REACHES, Reach, Trial, is_glob
from stacklint.snapshot.script import DELEGATING_TOOL, Call, Reply, Script, Turn
from stacklint.worker.probe.rehearsal.director import Director
from stacklint.worker.probe.rehearsal.inventions import STYLES, Style
from stacklint.worker.probe.rehearsal.player import Cast
from stacklint.worker.probe.rehearsal.sight import user_hooks
from stacklint.worker.probe.trials.doubts import Doubts, lineage_of
from stacklint.worker.probe.trials.fates import Fate, fate_of
from stacklint.worker.spy.tree import LiveAgent

REMOTE_TOOL = "start_async_task"
_HOSTED_SERVERS = ("mcp", "mcp_toolset")
"""OpenAI's and Anthropic's types of tool that stand for all the tools of an MCP server."""
_NUMBERS = (10**9, 0)
"""A limit on an amount lies between these."""


class Trials:
    def __init__(self, cast: Cast, director: Director, described: Mapping[tuple[str, ...], Agent]) -> None:
        self._cast, self._director, self._described = cast, director, described
        self._alike: dict[object, Fate] = {}

    def of(self, agent: LiveAgent, patterns: Sequence[str]) -> Iterator[Trial]:
        if agent.graph is None:
            yield from self._of_unseen(agent)
            return
        described = self._described[agent.route]
        known = dict.fromkeys([*described.offered_tools, *described.tools])
        for tool in known:
            if any(fnmatch.fnmatchcase(tool, each) for each in patterns) and not _is_inert(tool, described):
                yield self._tried(agent, tool)
        sent = described.request.tools if described.request else ()
        if any(tool.built_in and tool.name in _HOSTED_SERVERS for tool in sent):
            message = f"the provider calls an MCP server for `{agent.name}`, so its tools are unknown"
            yield Trial(ANY_NAME, None, "runs", doubt=Problem(message, place=agent.place, kind="hosted"))
        # A hook may supply a tool when it is called, though it is neither registered nor offered at first.
        if any(name.endswith("wrap_tool_call") for _, name, _ in user_hooks(agent)):
            strangers = (self._tried(agent, name) for name in patterns if not is_glob(name) and name not in known)
            yield from (trial for trial in strangers if trial.reached in ("runs", "pauses"))

    def _of_unseen(self, agent: LiveAgent) -> Iterator[Trial]:
        """All that can be tried is the call that hands it work."""
        if agent.parent is None or agent.parent.graph is None or (agent.children and not agent.holds("BaseTool")):
            return
        tool = REMOTE_TOOL if agent.kind == "remote" else DELEGATING_TOOL
        entry = self._tried(agent.parent, tool, {"subagent_type": agent.name})
        if entry.at_most == "refused":
            yield Trial(ANY_NAME, "refused", "refused")
            return
        why = {"remote": "runs on a server", "opaque": "is no `create_agent` graph"}.get(agent.kind, "was not built")
        doubt = Problem(f"`{agent.name}` {why}, so its tools are unknown", place=agent.place, kind="unseen")
        yield Trial(ANY_NAME, None, entry.at_most, doubt=doubt)

    def _tried(self, agent: LiveAgent, name: str, fixed: dict[str, Any] | None = None) -> Trial:
        doubts = Doubts(self._cast, agent, name, self._described)
        if assumed := doubts.assumption():
            return Trial(name, doubt=assumed)
        call = Call(name, fixed, is_last=True)
        fates = [self._fate(agent, call, STYLES[0])]
        # Nothing says what answer a home-made pause wants, or what kind of value a hook that fails does.
        for style in STYLES[1:]:
            if fates[-1].reach is None or doubts.may_be_declined(fates[-1]):
                fates.append(self._fate(agent, call, style))
        fate = max(map(doubts.settled, reversed(fates)), key=_rank)
        if fate.reach is None:
            return Trial(name, None, "pauses" if doubts.always_pauses(fate) else "runs", doubt=fate.trouble)
        others = [fate]
        if not fixed and doubts.weighs_arguments():
            others += [doubts.settled(self._fate(agent, *each)) for each in _other_calls(call, doubts.parameters)]
        best = max(others, key=_rank)
        assert best.reach
        differs = any(each.reach not in (None, best.reach) for each in others)
        at_most, doubt = doubts.limit(best)
        varies = differs or at_most != best.reach or (best.reach == "runs" and doubts.has_conditional_gate)
        return _past_the_body(Trial(name, best.reach, at_most, varies, doubt, best.arguments if varies else ""), doubts)

    def _fate(self, agent: LiveAgent, call: Call, style: Style) -> Fate:
        if (likeness := self._likeness(agent, call)) is None:
            return self._played(agent, call, style)
        if (likeness, style) not in self._alike:
            self._alike[likeness, style] = self._played(agent, call, style)
        return self._alike[likeness, style]

    def _likeness(self, agent: LiveAgent, call: Call) -> object:
        """The libraries' own middleware treats alike all the tools that its settings do not name. None if unsure."""
        described = self._described[agent.route]
        route = [self._described[member.route] for member in lineage_of(agent)]
        layers = [layer for member in route for layer in member.middleware]
        is_stock = all(layer.origin == "default" and not layer.definition for layer in layers)
        tool = described.tools.get(call.tool)
        if (
            not is_stock
            or call.args
            or tool is None
            or tool.is_dict
            or any(each.unknown or not each.assembled for each in route)
        ):
            return None
        if described.safety.gate(call.tool) or call.tool not in described.offered_tools:
            return None
        return agent.route, tool.source

    def _played(self, agent: LiveAgent, call: Call, style: Style) -> Fate:
        hosts = {member.route for member in lineage_of(agent) if member.graph is None}
        script = Script(call.tool, (Turn(replies=(Reply((call,)),)),))
        take = self._director.take(script.from_root(agent.route, hosts), style=style)
        if take.is_blocked:  # A hook that cannot reach its server may fail open, or closed.
            return Fate(None, trouble=take.scene.unplayed and replace(take.scene.unplayed, kind="blocked"))
        return fate_of(take.scene, call.tool, agent.route)


def _rank(fate: Fate) -> int:
    return REACHES.index(fate.reach) if fate.reach else -1


def _other_calls(call: Call, parameters: Mapping[str, Any]) -> Iterator[tuple[Call, Style]]:
    numeric = [name for name, schema in parameters.items() if "'integer'" in str(schema) or "'number'" in str(schema)]
    numeric = [name for name in numeric if parameters[name].get("type") not in ("array", "object")]
    yield from ((replace(call, args=dict.fromkeys(numeric, number)), STYLES[0]) for number in _NUMBERS if numeric)
    yield call, STYLES[-1]  # This one takes the last of each choice, and says no.


def _is_inert(tool: str, agent: Agent) -> bool:
    """The library registers these whatever the backend, and they only answer that it cannot do that."""
    if tool in agent.offered_tools or not agent.is_file_tool(tool):
        return False
    if agent.request and agent.request.hidden_by(tool) == agent.tools[tool].source:
        return True
    backend = agent.backend and (agent.backend.default or agent.backend)
    return tool == "execute" and backend is not None and backend.kind in ("state", "store", "disk")


def _past_the_body(trial: Trial, doubts: Doubts) -> Trial:
    """The body of a tool never runs, so an `interrupt` in it is read from its source."""
    asks, place = doubts.body_asks()
    if asks == "never" or trial.at_most != "runs":
        return trial
    reached: Reach | None = "pauses" if trial.reached == "runs" else trial.reached
    if asks == "always":
        return Trial(trial.tool, reached, "pauses", trial.varies and reached != "pauses", trial.doubt)
    doubt = Problem("the tool itself asks for approval, but perhaps not always, or not first", place=place, kind="body")
    return replace(trial, reached=reached, varies=True, doubt=doubt)
