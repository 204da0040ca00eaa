"""One agent as the report shows it: its bill, and whose each part of its prompt is."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.output.tokens_rows import new_savings
from stacklint.snapshot import USER, Agent, Snapshot
from stacklint.tokens.authors import owner_of
from stacklint.tokens.cost import AgentCost, ToolCost
from stacklint.tokens.savings import Saving
from stacklint.tokens.sheets import Bill, CountOptions, Sheet, agent_sheets

MAX_DEAREST = 8
_PROFILE_FIELDS = {"profile base": "base_system_prompt", "profile suffix": "system_prompt_suffix"}
_LOADERS = {"MemoryMiddleware": "your memory files", "SkillsMiddleware": "the list of your skills"}


@dataclass(frozen=True)
class OwnedText:
    text: str
    owner: str
    """`yours`, `library`, or `mixed` where the library's words surround the user's."""
    label: str


@dataclass(frozen=True)
class AgentView:
    agent: Agent
    snapshot: Snapshot
    anchor: str
    sheet: Sheet | None
    """None if no request was captured."""
    children: tuple["AgentView", ...]

    @property
    def bill(self) -> Bill | None:
        return self.sheet.bills[0] if self.sheet else None

    @property
    def cost(self) -> AgentCost | None:
        return self.bill.cost if self.bill else None

    def dollars(self, tokens: int) -> float | None:
        """The share of the request's uncached price that these tokens make up."""
        bill = self.bill
        return bill.price.uncached * tokens / bill.cost.total if bill and bill.price and bill.cost.total else None

    def walk(self) -> Iterator["AgentView"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def prompt_parts(self) -> list[OwnedText]:
        if self.agent.request is None:
            whole = OwnedText(self.agent.system_prompt, "mixed", "as `create_agent` got it, before any middleware")
            return [whole] if whole.text else []
        groups = itertools.groupby(self.agent.request.prompt, lambda part: part.source)
        return [OwnedText("".join(part.text for part in parts), *self.author(source)) for source, parts in groups]

    def author(self, source: str) -> tuple[str, str]:
        """The owner and the label of a part of the prompt."""
        layer = self.agent.layer(source)
        if source == USER:
            return "yours", "your `system_prompt`"
        if field := _PROFILE_FIELDS.get(source):
            registered = self.snapshot.profiles.behind(self.agent.profile_lookup)
            if any(getattr(entry.profile, field) for entry in registered):
                return "yours", f"`{field}` of your profile"
            return "library", f"`{field}` of a built-in profile"
        if source == "library" and self.agent.automatic:
            registered = self.snapshot.profiles.behind(self.agent.profile_lookup)
            if any(entry.profile.general_purpose_subagent.get("system_prompt") for entry in registered):
                return "yours", "`general_purpose_subagent` of your profile"
        if layer is None:
            return "library", "the library's own prompt" if source == "library" else f"added by `{source}`"
        if content := next((what for name, what in _LOADERS.items() if layer.is_a(name)), None):
            words = "your text for" if layer.prompt_author == "user" else "the words of"
            return "yours" if layer.prompt_author == "user" else "mixed", f"{content}, in {words} `{source}`"
        if layer.prompt_author == "user":
            return "yours", f"your text for `{source}`"
        owner = owner_of(self.agent, source)
        return owner, f"added by {'your ' if layer.definition and owner != 'library' else ''}`{source}`"


@dataclass(frozen=True)
class CostlyTool:
    cost: ToolCost
    view: AgentView
    """The agent in which it costs most."""
    agents: int
    """How many send it."""


def views_of(snapshot: Snapshot, numbers: Iterator[int]) -> list[AgentView]:
    """One for each root, and for each node that calls a model."""
    sheets = {sheet.route: sheet for sheet in agent_sheets(snapshot, CountOptions())}

    def view_of(agent: Agent) -> AgentView:
        anchor = f"agent-{next(numbers)}"
        return AgentView(agent, snapshot, anchor, sheets.get(agent.route), tuple(map(view_of, agent.subagents)))

    return list(map(view_of, (*snapshot.roots, *(node for node in snapshot.node_agents if node.assembled))))


def dearest_tools(views: Sequence[AgentView]) -> list[CostlyTool]:
    def rank(cost: ToolCost, view: AgentView) -> tuple[float, int]:
        return round(view.dollars(cost.total) or 0, 6) if is_priced else 0, cost.total

    is_priced = all(view.bill.price for view in views if view.bill)
    uses: dict[str, list[tuple[ToolCost, AgentView]]] = {}
    for view in views:
        for tool in view.cost.tools if view.cost else ():
            if tool.total:
                uses.setdefault(tool.name, []).append((tool, view))
    tools = [CostlyTool(*max(own, key=lambda use: rank(*use)), len(own)) for own in uses.values()]
    return sorted(tools, key=lambda tool: rank(tool.cost, tool.view), reverse=True)[:MAX_DEAREST]


def savings_of(views: Sequence[AgentView]) -> list[tuple[Saving, AgentView]]:
    """The savings of `stacklint tokens`, the most dollars first. The same advice for another agent comes last."""
    counted = [view for view in views if view.sheet]
    found = zip(counted, new_savings([view.sheet for view in counted if view.sheet]), strict=True)
    # The page prices calls, also where a conversation was played.
    savings = [(replace(saving, usd_per_1000_conversations=None), view) for view, own in found for saving in own]
    is_priced = all(saving.dollars is not None for saving, _ in savings)
    savings.sort(key=lambda entry: (-(entry[0].dollars or 0) if is_priced else 0, -entry[0].tokens))
    largest = {(saving.kind, saving.subject): saving for saving, _ in reversed(savings)}
    return sorted(savings, key=lambda entry: largest[entry[0].kind, entry[0].subject] is not entry[0])
