"""Playing one call of a tool through a route, in each way that may make a difference."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Agent
from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.script import Call, Reply, Script, Turn
from stacklint.worker.probe.policy.call_results import CallResult, call_result, rank
from stacklint.worker.probe.proof.root_code import is_stock, lineage_of
from stacklint.worker.probe.rehearsal.made_up import STYLES, ValueStyle
from stacklint.worker.probe.rehearsal.player import Player
from stacklint.worker.spy.tree import LiveAgent

_NUMBERS = (10**9, 0)
"""A limit on an amount lies between these."""


class Plays:
    def __init__(self, player: Player, described: Mapping[tuple[str, ...], Agent], *, is_stateless: bool) -> None:
        self._player, self._described, self._is_stateless = player, described, is_stateless
        self._alike: dict[object, CallResult] = {}

    def first(self, agent: LiveAgent, call: Call) -> CallResult:
        results = [self._result(agent, call, STYLES[0])]
        # Nothing says what answer a home-made pause wants, or what kind of value a hook that fails does.
        for style in STYLES[1:]:
            if results[-1].reach is None or results[-1].may_be_declined:
                results.append(self._result(agent, call, style))
        return max((each.settled for each in reversed(results)), key=rank)

    def with_other_arguments(self, agent: LiveAgent, call: Call, parameters: Mapping[str, Any]) -> Iterator[CallResult]:
        numeric = [
            name for name, schema in parameters.items() if "'integer'" in str(schema) or "'number'" in str(schema)
        ]
        numeric = [name for name in numeric if parameters[name].get("type") not in ("array", "object")]
        for number in _NUMBERS if numeric else ():
            yield self._result(agent, replace(call, args=dict.fromkeys(numeric, number)), STYLES[0]).settled
        yield self._result(agent, call, STYLES[-1]).settled  # This one takes the last of each choice, and says no.

    def in_other_ways(self, agent: LiveAgent, call: Call) -> Iterator[CallResult]:
        """Both sync and async, and as the second call of a reply. Only those that get through."""
        if all(is_stock(layer) for member in lineage_of(agent) for layer in member.middleware):
            return
        described = self._described[agent.route]
        others = (name for name in described.offered_tools if name not in (call.tool, DELEGATING_TOOL))
        beside = next((name for name in others if name in described.tools and not described.safety.gate(name)), None)
        replies = [((call,), True), *(((Call(beside), call), each) for each in (False, True) if beside)]
        results = (self._played(agent, calls, other_way=other_way) for calls, other_way in replies)
        yield from (result for result in results if result.reach in ("pauses", "runs"))

    def _result(self, agent: LiveAgent, call: Call, style: ValueStyle) -> CallResult:
        if (likeness := self._likeness(agent, call)) is None:
            return self._played(agent, (call,), style=style)
        if (likeness, style) not in self._alike:
            self._alike[likeness, style] = self._played(agent, (call,), style=style)
        return self._alike[likeness, style]

    def _likeness(self, agent: LiveAgent, call: Call) -> object:
        """The libraries' own middleware treats alike all the tools that its settings do not name. None if unsure."""
        described = self._described[agent.route]
        route = [self._described[member.route] for member in lineage_of(agent)]
        is_default = all(
            layer.origin == "default" and not layer.definition for each in route for layer in each.middleware
        )
        tool = described.tools.get(call.tool)
        if not is_default or call.args or tool is None or tool.is_dict:
            return None
        if any(each.unknown or not each.assembled for each in route):
            return None
        if described.safety.gate(call.tool) or call.tool not in described.offered_tools:
            return None
        return agent.route, tool.source

    def _played(self, agent: LiveAgent, calls: tuple[Call, ...], **mode: Any) -> CallResult:
        hosts = {member.route for member in lineage_of(agent) if member.graph is None}
        script = Script(calls[-1].tool, (Turn(replies=(Reply(calls),)),))
        played = self._player.play(script.from_root(agent.route, hosts), is_stateless=self._is_stateless, **mode)
        if played.is_blocked:  # A hook that cannot reach its server may fail open, or closed.
            return CallResult(None, trouble=played.scene.unplayed and replace(played.scene.unplayed, kind="blocked"))
        return call_result(played.scene, calls[-1].tool, agent.route)
