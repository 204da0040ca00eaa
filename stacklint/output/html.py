"""The page that `stacklint report` writes. It has no script, and loads nothing."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jinja2

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Report, Span
from stacklint.output.show import hidden_tools, hook_order
from stacklint.output.text import summary
from stacklint.snapshot import Agent, PromptPart, Snapshot
from stacklint.tokens.agent_cost import AgentCost, agent_cost
from stacklint.wording import counted


@dataclass(frozen=True)
class AgentView:
    agent: Agent
    anchor: str
    cost: AgentCost | None
    """None if no request was captured."""
    children: tuple["AgentView", ...]

    def walk(self) -> Iterator["AgentView"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def reachable_tools(self) -> list[str]:
        """What it or any agent below it is offered."""
        return list(dict.fromkeys(name for agent in self.agent.walk() for name in agent.offered_tools))

    @property
    def prompt_parts(self) -> list[PromptPart]:
        if self.agent.request is None:
            return [PromptPart("as assembled", self.agent.system_prompt)] if self.agent.system_prompt else []
        groups = itertools.groupby(self.agent.request.prompt, lambda part: part.source)
        return [PromptPart(source, "".join(part.text for part in parts)) for source, parts in groups]


def render_html(title: str, snapshots: Sequence[Snapshot], report: Report) -> str:
    numbers = itertools.count(1)
    trees = [(snapshot.target, _view(root, numbers)) for snapshot in snapshots for root in snapshot.roots]
    totals = [view.cost.total for _, root in trees for view in root.walk() if view.cost]
    template = _environment().get_template("report.html")
    return template.render(
        title=title,
        trees=trees,
        report=report,
        findings=sorted(report.findings, key=lambda finding: list(Severity).index(finding.severity)),
        summary=summary(report),
        largest_total=max(totals, default=0),
    )


def _view(agent: Agent, numbers: Iterator[int]) -> AgentView:
    anchor, cost = f"agent-{next(numbers)}", agent_cost(agent) if agent.request else None
    return AgentView(agent, anchor, cost, tuple(_view(subagent, numbers) for subagent in agent.subagents))


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stacklint.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"hook_order": hook_order, "hidden_tools": hidden_tools}
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "percent_of": _percent_of,
        "split_code": re.compile(r"`([^`]+)`").split,
        "split_span": _split_span,
    }
    return environment


def _percent_of(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "0%"


def _split_span(span: Span) -> tuple[str, str, str]:
    """Its line before, in and after the span."""
    start, end = span.column - 1, span.end_column - 1 if span.end_line == span.line else len(span.text)
    return span.text[:start].lstrip(), span.text[start:end], span.text[end:]
