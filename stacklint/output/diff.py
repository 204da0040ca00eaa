"""What `stacklint diff` prints, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import click

from stacklint.compare.change import Comparison, LockChange, TokenChange, merged
from stacklint.compare.costs import CONVERSATIONS, Cost, CostChange
from stacklint.compare.moved_text import shown_lines
from stacklint.lint.results.report import Diagnostic, TargetResult
from stacklint.output import json
from stacklint.output.diff_verdict import COST_HEADERS, COST_TITLE, cost_row, money_lines
from stacklint.output.terminal import dim, heading, one_line, table
from stacklint.output.text import render_finding
from stacklint.wording import abridged, counted

MAX_PLACES = 6
MAX_UNCOMPARED = 8
WIDER = "Wider powers"
TOKEN_HEADERS = ("agent", "before", "after", "change", "method")
_SIGNS = {"added": ("+", "green"), "removed": ("-", "red"), "unseen": ("?", "yellow")}
_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan", "~": "magenta"}


@dataclass(frozen=True)
class Difference:
    comparison: Comparison
    targets: Sequence[TargetResult]
    new_findings: Sequence[Diagnostic] = ()
    gone_findings: Sequence[Diagnostic] = ()
    costs: Sequence[CostChange] = ()
    notes: Sequence[str] = ()
    base: str = ""
    """The ref and the commit of `--base`."""
    is_linted: bool = False
    """Both sides were built, so their findings were compared."""

    @property
    def verdict(self) -> list[tuple[str, str]]:
        """Each line with its label. What was not compared is never said to have none."""
        is_whole = all(target.status == "ok" for target in self.targets)
        none = "none" if is_whole else "none in what was seen" if self.comparison.targets else "unknown"
        widening = sum(change.widens for change in merged(self.comparison.changes))
        lines = [(WIDER, f"{widening:,}" if widening else none)]
        if self.is_linted:
            levels = Counter(str(finding.severity).replace("info", "hint") for finding in self.new_findings)
            found = ", ".join(counted(levels[each], each) for each in ("error", "warning", "hint") if levels[each])
            gone = f" ({len(self.gone_findings):,} gone)" if self.gone_findings else ""
            lines.append(("New findings", (found or none) + gone))
        return [*lines, *money_lines(self.costs, [self.place(cost) for cost in self.costs])]

    def cost_rows(self) -> list[tuple[str, ...]]:
        """The verdict says all about a single agent."""
        return [cost_row(cost, self.place(cost)) for cost in self.costs] if len(self.costs) > 1 else []

    def sections(self) -> Iterator[tuple[str, list[tuple[LockChange, list[str]]]]]:
        """Each title, with its changes and the agents that each applies to."""
        sections: dict[str, list[tuple[LockChange, list[str]]]] = {}
        for change, copies in merged(self.comparison.changes).items():
            title = WIDER if change.widens else "Changed texts" if change.diff else "Other changes"
            places = abridged([self.place(copy) for copy in copies], MAX_PLACES)
            sections.setdefault(title, []).append((change, places))
        yield from sections.items()

    def place(self, change: LockChange | TokenChange | CostChange) -> str:
        route = " -> ".join(change.route)
        return f"{change.target}: {route}" if route and len(self.comparison.targets) > 1 else route or change.target

    def token_rows(self) -> list[tuple[str, ...]]:
        return [
            (self.place(row), f"{row.before:,}", f"{row.after:,}", f"{row.after - row.before:+,}", row.method)
            for row in self.comparison.tokens
            if row.before != row.after
        ]

    @property
    def summary(self) -> str:
        changes = merged(self.comparison.changes)
        releases = "; ".join(f"{old} -> {new}" for old, new in self.comparison.libraries)
        found = counted(len(changes), "change") if changes else "No changes"
        sentences = [f"{found} in {counted(self.comparison.agents, 'agent')}{f' ({releases})' if releases else ''}."]
        if not self.comparison.targets:
            sentences = []
        if widening := sum(change.widens for change in changes):
            sentences.append(f"{widening} {'widens' if widening == 1 else 'widen'} what an agent can do.")
        if self.new_findings:
            sentences.append(f"{counted(len(self.new_findings), 'new finding')}.")
        if self.gone_findings:
            sentences.append(f"{counted(len(self.gone_findings), 'finding')} gone.")
        for status, phrase in (("partial", "not seen in full"), ("failed", "failed, and so not compared")):
            if names := {target.target for target in self.targets if target.status == status}:
                sentences.append(f"{counted(len(names), 'target')} {phrase}.")
        return " ".join(sentences)


def render_text(difference: Difference) -> str:
    blocks = []
    for title, entries in difference.sections():
        blocks.append("\n".join([heading(title), *(line for entry in entries for line in _change_lines(*entry))]))
    if rows := difference.token_rows():
        blocks.append(f"{heading('Tokens in each request')}\n{table(rows, TOKEN_HEADERS, right=[1, 2, 3])}")
    if difference.new_findings:
        blocks += [heading("New findings"), *map(render_finding, difference.new_findings)]
    if gone := difference.gone_findings:
        lines = [one_line(f"  - {each.rule} at {each.span}: {each.message}") for each in gone]
        blocks.append("\n".join([heading("Findings that are gone"), *lines]))
    if uncompared := abridged(list(difference.comparison.uncompared), MAX_UNCOMPARED):
        blocks.append("\n".join([heading("Cannot be compared"), *(one_line(f"  ? {each}") for each in uncompared)]))
    if rows := difference.cost_rows():
        blocks.append(f"{heading(COST_TITLE)}\n{table(rows, COST_HEADERS, right=[1, 2, 3, 4])}")
    money = money_lines(difference.costs, [difference.place(cost) for cost in difference.costs])
    ending = [difference.summary, *(f"{label}: {text}." for label, text in money)]
    return "\n\n".join([*blocks, "\n".join(map(one_line, ending))])


def _change_lines(change: LockChange, places: list[str]) -> Iterator[str]:
    sign, colour = ("!", "yellow") if change.widens else _SIGNS.get(change.kind.rpartition("-")[2], ("~", "cyan"))
    where = dim(one_line(f"[{', '.join(places)}]"))
    yield f"  {click.style(sign, fg=colour, bold=True)} {one_line(change.message)}  {where}"
    for line in shown_lines(change):
        yield f"    {dim('│')} {click.style(one_line(line), fg=_LINE_COLOURS.get(line[0]))}"


def render_json(difference: Difference) -> str:
    comparison = difference.comparison
    return json.document(
        changes=[_change(change) for change in comparison.changes],
        tokens=[
            {**_place(row), "before": row.before, "after": row.after, "method": row.method} for row in comparison.tokens
        ],
        libraries=[{"before": old, "after": new} for old, new in comparison.libraries],
        new_findings=[json.finding(finding) for finding in difference.new_findings],
        gone_findings=[json.finding(finding) for finding in difference.gone_findings],
        costs=[
            {**_place(row), "conversations": CONVERSATIONS, "before": _cost(row.before), "after": _cost(row.after)}
            for row in difference.costs
        ],
        uncompared=comparison.uncompared,
        notes=difference.notes,
        targets=[json.target(target) for target in difference.targets],
    )


def _change(change: LockChange) -> dict[str, Any]:
    return {
        **_place(change),
        "kind": change.kind,
        "name": change.name,
        "widens": change.widens,
        "message": change.message,
        "diff": "\n".join(change.diff) or None,
    }


def _cost(cost: Cost | None) -> dict[str, Any] | None:
    if cost is None:
        return None
    breaker = cost.breaker and asdict(cost.breaker)
    return {
        "dollars": cost.dollars,
        "cached_share": cost.cached_share,
        "breaker": breaker,
        "unknown": cost.unknown or None,
    }


def _place(change: LockChange | TokenChange | CostChange) -> dict[str, Any]:
    return {"target": change.target, "agent": change.route[-1] if change.route else "", "route": change.route}
