"""The page that `stacklint report` writes. It has no script, and loads nothing."""

import itertools
import re
from collections.abc import Sequence

import jinja2
from markdown_it import MarkdownIt

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Report, Skip, Span, TargetResult, Unseen
from stacklint.output.access import WORDS, access_tables
from stacklint.output.graphs import links, role_of, shown_name
from stacklint.output.html_agents import dearest_tools, savings_of, views_of
from stacklint.output.html_arguments import arguments_of
from stacklint.output.show import hidden_tools, hook_order
from stacklint.output.targets import advice_on, term_for
from stacklint.output.terminal import spelt_out
from stacklint.output.text import summary
from stacklint.output.tokens_rows import ACTIONS, dollars, facts, savings_note
from stacklint.output.trace import trace_rows
from stacklint.snapshot import Snapshot
from stacklint.tokens.prices import CALLS
from stacklint.wording import counted

HEADING_CHARACTERS = 24
"""How many fit on a line of a column's heading that is turned on its side."""


def render_html(title: str, snapshots: Sequence[Snapshot], report: Report) -> str:
    numbers = itertools.count(1)
    roots = [view for snapshot in snapshots for view in views_of(snapshot, numbers)]
    views = [view for root in roots for view in root.walk()]
    graphs = [graph for snapshot in snapshots for graph in snapshot.graphs]
    broken = {finding.rule for finding in report.findings}
    page = _environment().get_template("report.html")
    text = page.render(
        title=title,
        roots=roots,
        views=views,
        report=report,
        graphs=graphs,
        nothing_seen=not (report.findings or graphs) and not any(view.agent.assembled for view in views),
        findings=sorted(report.findings, key=lambda finding: list(Severity).index(finding.severity)),
        rules=[rule for rule in report.rules if rule.name in broken],
        tables=[table for snapshot in snapshots for table in access_tables(snapshot)],
        unloaded=[
            run for snapshot in snapshots for run in (snapshot, *snapshot.scenarios) if _is_unloaded(run, snapshot)
        ],
        scenario=next((snapshot.scenario for snapshot in snapshots if snapshot.scenario), ""),
        dearest=dearest_tools(views),
        savings=savings_of(views),
        summary=summary(report).replace(" (see --verbose)", ""),
        largest_total=max((view.cost.total for view in views if view.cost), default=0),
    )
    return spelt_out(text)


def _is_unloaded(run: Snapshot, target: Snapshot) -> bool:
    """Whether a table is missing for one of a target's scenarios, or for the run with none."""
    return bool(run.failure) and run.is_empty and bool(run.scenario or target.scenarios)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stacklint.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    functions = (advice_on, arguments_of, facts, hidden_tools, hook_order, savings_note, skips_by_cause, trace_rows)
    environment.globals |= {function.__name__: function for function in (*functions, links, role_of, shown_name)}
    environment.globals |= {"term_for": term_for, "ACTIONS": ACTIONS, "CALLS": CALLS, "WORDS": WORDS}
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "dollars": lambda amount: "" if amount is None else dollars(amount),
        "heading_lines": lambda agent: sum(len(name) // HEADING_CHARACTERS + 1 for name in agent.route[1:]),
        "percent_of": _percent_of,
        "rule_page": _rule_page,
        "split_code": re.compile(r"`([^`]+)`").split,
        "split_span": _split_span,
    }
    return environment


def skips_by_cause(target: TargetResult) -> dict[Unseen, list[Skip]]:
    grouped: dict[Unseen, list[Skip]] = {}
    for skip in target.skips:
        grouped.setdefault(skip.cause, []).append(skip)
    return grouped


def _rule_page(page: str) -> str:
    """A rule's page as HTML. A user may have written it, so it can hold no HTML, and loads and links nothing."""
    markdown = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference"])
    return re.sub(r"<(/?)h\d>", r"<\1h4>", markdown.render(page))


def _percent_of(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "0%"


def _split_span(span: Span) -> tuple[str, str, str]:
    """The span's first line in three parts: before, in and after the span."""
    start, end = span.column - 1, span.end_column - 1 if span.end_line == span.line else len(span.text)
    return span.text[:start].lstrip(), span.text[start:end], span.text[end:]
