"""What the `agent_stack` fixture returns: one agent, as plain values to assert on."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, get_args

from stacklint.errors import StacklintError
from stacklint.lint.project import lint_project
from stacklint.lint.results.report import Diagnostic
from stacklint.pytest_plugin.trace import ScriptLine, Trace, turns_of
from stacklint.settings import Project
from stacklint.snapshot import Agent, Request, Snapshot
from stacklint.snapshot.script import Decision, Script
from stacklint.tokens.agent_cost import agent_cost
from stacklint.tokens.cost import AgentCost
from stacklint.wording import listed


class AgentStack:
    """What was not seen raises `StacklintError`, so that `"execute" not in stack.tools` cannot pass by accident."""

    def __init__(self, agent: Agent, snapshot: Snapshot, project: Project, play: Callable[[Script], Snapshot]) -> None:
        self.agent, self.snapshot, self._project, self._play = agent, snapshot, project, play

    def __repr__(self) -> str:
        return f"<stack of {self.agent.route_to()} in {self.snapshot.target}>"

    @property
    def middleware(self) -> list[str]:
        """The names, outermost first."""
        if not self.agent.assembled:
            raise StacklintError(f"stacklint cannot look into `{self.agent.name}`")
        return [layer.name for layer in self.agent.middleware]

    @property
    def tools(self) -> list[str]:
        """The names of the tools that the model is offered."""
        return list(self._request.tool_names)

    @property
    def system_prompt(self) -> str:
        return self._request.system_prompt

    @property
    def tokens(self) -> int:
        """What every call to the model costs before the conversation."""
        return self._cost.total

    @property
    def tool_tokens(self) -> dict[str, int]:
        return {tool.name: tool.total for tool in self._cost.tools}

    @property
    def subagents(self) -> list[str]:
        return [subagent.name for subagent in self.agent.subagents]

    @cached_property
    def findings(self) -> list[Diagnostic]:
        """The findings of the whole target, under the project's settings."""
        report = lint_project([self.snapshot], self._project)
        if report.exit_code() == 2:
            raise StacklintError(f"{self.snapshot.target}: {report.targets[0].reason}")
        return list(report.findings)

    def subagent(self, name: str) -> "AgentStack":
        return AgentStack(choose_agent(self.agent.subagents, name), self.snapshot, self._project, self._play)

    def rehearse(
        self,
        *script: ScriptLine,
        decision: Decision = "approve",
        context: dict[str, Any] | None = None,
        state: dict[str, Any] | None = None,
    ) -> Trace:
        """Play a conversation in which this agent's model gives these replies. A fault in it fails the test."""
        __tracebackhide__ = True
        if decision not in get_args(Decision):
            raise StacklintError(f"`decision` must be {listed(get_args(Decision), 'or')}, not {decision!r}")
        played = self._play(Script("script", turns_of(script), self.agent.route, decision, context, state))
        traces = [Trace(root, root.scenes[0]) for root in played.roots if root.scenes]
        if not traces:
            raise StacklintError(
                f"`{self.agent.name}` was not rehearsed: {'; '.join(gap.message for gap in played.gaps)}"
            )
        if unplayed := traces[0].scene.unplayed:
            raise StacklintError(f"{traces[0]}\n" + "; ".join(filter(None, (unplayed.message, unplayed.help))))
        if traces[0].scene.fault:
            raise AssertionError(str(traces[0]))
        return traces[0]

    def assert_order(self, *names: str) -> None:
        """Asserts that the named middleware are in the stack, in this order. Others may stand between them."""
        __tracebackhide__ = True
        if [name for name in self.middleware if name in names] != list(names):
            raise AssertionError(f"expected {' > '.join(names)}, but the stack is {' > '.join(self.middleware)}")

    @property
    def _request(self) -> Request:
        if self.agent.request is None:
            reason = self.agent.probe.reason
            because = f": {reason.message}" if reason else ""
            raise StacklintError(f"no request of `{self.agent.name}` was captured{because}")
        return self.agent.request

    @cached_property
    def _cost(self) -> AgentCost:
        return agent_cost(self.agent)


def choose_agent(agents: Sequence[Agent], name: str | None) -> Agent:
    __tracebackhide__ = True
    matching = [agent for agent in agents if name in (None, agent.name)]
    if len(matching) == 1:
        return matching[0]
    problem = f"{len(matching) or 'no'} agents are named `{name}`" if name else "name one agent"
    raise StacklintError(f"{problem}; the choices are {listed(agent.name for agent in agents) or 'none'}")
