"""One line for each root agent: where it is built, and what of it was not seen or is made up."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import click

from stacklint.lint.results.report import RootResult, Span, TargetResult, Unseen
from stacklint.output.terminal import one_line
from stacklint.snapshot.assumption import MARKER
from stacklint.wording import abridged, shortened

MAX_CAUSES = 3
MAX_CAUSE_CHARACTERS = 160
MAX_MADE_UP = 7
MAX_SEEN_LINES = 3
_WHOLE_AGENT = ("site", "unreached", "graph")
_BY_WEIGHT = (*_WHOLE_AGENT, "no-probe", "mcp-tools", "assumed", "request", "hook")
"""The kinds of gap that hide most come first. An MCP server is often why tools are made up."""


@dataclass(frozen=True)
class _Entry:
    """A root agent, a site that gave none, or a target that has gaps and neither."""

    label: str
    gaps: tuple[Unseen, ...]
    made_up: tuple[str, ...] = ()
    remark: str = ""
    """Why it is not simply seen, though it may have no gap to tell."""

    @property
    def is_seen(self) -> bool:
        return not (self.gaps or self.made_up or self.remark)


def agent_lines(targets: Sequence[TargetResult], *, is_verdict: bool) -> list[str]:
    """Agents of which the same is to be said share a line. Those that were seen have one only in a verdict."""
    entries = [entry for target in targets for entry in _entries(target)]
    seen = list(dict.fromkeys(entry.label for entry in entries if entry.is_seen and is_verdict))
    if len(seen) > MAX_SEEN_LINES:
        seen = [", ".join(abridged(seen, MAX_SEEN_LINES))]
    lines = [f"{_bold(label)}: seen" for label in seen]
    alike: dict[object, list[_Entry]] = {}
    for entry in (entry for entry in entries if entry.gaps or entry.made_up or (entry.remark and is_verdict)):
        alike.setdefault((entry.made_up, entry.remark, *map(_cause, entry.gaps)), []).append(entry)
    told: set[object] = set()
    for group in alike.values():
        fails = is_verdict and any(gap.fails_the_run for entry in group for gap in entry.gaps)
        labels = _bold(", ".join(dict.fromkeys(entry.label for entry in group)))
        error = f"{click.style('error', fg='red', bold=True)}: " if fails else ""
        lines.append(f"{error}{labels}: {one_line('; '.join(_clauses(group[0], told)))}")
    return lines


def faults(target: TargetResult) -> list[Unseen]:
    """The gaps that are told in full, like a failure, since each fails a check and needs a step of its own."""
    return [gap for gap in target.gaps if gap.kind in ("untried", "broken") and not gap.accepted]


def brief_gaps(target: TargetResult) -> list[Unseen]:
    """The gaps that its lines tell of, the weightiest first."""
    gaps = () if target.is_side_file else target.gaps
    return sorted((gap for gap in gaps if not gap.accepted and gap not in faults(target)), key=weight)


def weight(gap: Unseen) -> int:
    return _BY_WEIGHT.index(gap.kind) if gap.kind in _BY_WEIGHT else len(_BY_WEIGHT)


def line_of(span: Span) -> str:
    return str(span).rpartition(":")[0]


def _entries(target: TargetResult) -> Iterator[_Entry]:
    claimed = {name for root in target.roots for name in root.gaps}
    gaps = brief_gaps(target)
    unbuilt = [gap for gap in gaps if gap.kind in _WHOLE_AGENT and gap.name not in claimed]
    shared = [gap for gap in gaps if gap.name not in claimed and gap not in unbuilt]
    accepts_made_up = any(gap.kind == "assumed" and gap.accepted for gap in target.gaps)
    for root in target.roots:
        made_up = () if accepts_made_up else root.made_up
        own = tuple(gap for gap in gaps if gap.name in root.gaps or gap in shared)
        yield _Entry(_label(root.name, root.span, target, root.kind), own, made_up, _remark(root, target, claimed))
    for gap in unbuilt:
        yield _Entry(
            _label("", gap.span, target, "graph" if gap.kind == "graph" else "agent"),
            (gap, *(() if target.roots else shared)),
        )
    if shared and not (target.roots or unbuilt):
        yield _Entry(target.target, tuple(shared))


def _remark(root: RootResult, target: TargetResult, claimed: set[str]) -> str:
    if target.failure or faults(target):
        return "see the error below"
    accepted = [gap for gap in target.gaps if gap.accepted and (gap.name in root.gaps or gap.name not in claimed)]
    return "the settings accept some gaps" if accepted else ""


def _label(name: str, span: Span | None, target: TargetResult, kind: str) -> str:
    agent = f"{kind} `{name}`" if name and MARKER not in name else kind
    if span is None:
        return f"{agent} ({target.target})"
    is_own_file = target.target in (span.path, f"{span.path}:{name}")
    return f"{agent} ({line_of(span)}{'' if is_own_file else f', from {target.target}'})"


def _cause(gap: Unseen) -> object:
    """What is the same in two gaps that need to be told only once."""
    if gap.kind == "assumed":
        return gap.kind
    return gap.message if gap.kind in _WHOLE_AGENT else (gap.message, gap.span)


def _clauses(entry: _Entry, told: set[object]) -> Iterator[str]:
    whole = [gap for gap in entry.gaps if gap.kind in _WHOLE_AGENT]
    assumed = [gap for gap in entry.gaps if gap.kind == "assumed"]
    others = [gap for gap in entry.gaps if gap not in (*whole, *assumed)]
    if whole:
        yield f"not seen: {whole[0].message}"
    elif entry.made_up:
        yield f"made up: {', '.join(abridged(list(entry.made_up), MAX_MADE_UP))}"
    elif assumed:
        yield assumed[0].message
    if others:
        yield f"{'also' if whole else 'not seen in full'}: {'; '.join(_causes(others, told))}"
    if entry.remark:
        yield entry.remark if entry.gaps or entry.made_up else f"not seen in full: {entry.remark}"


def _causes(gaps: Iterable[Unseen], told: set[object]) -> list[str]:
    """Each message with its places. `told` holds what earlier lines have said, and gains what this one does."""
    new: dict[str, list[Unseen]] = {}
    repeats = []
    for gap in gaps:
        if _cause(gap) in told:
            repeats = ["as above"]
        else:
            new.setdefault(gap.message, []).append(gap)
    causes = list(repeats)
    for message, own in list(new.items())[:MAX_CAUSES]:
        told.update(map(_cause, own))
        places = ", ".join(abridged(list(dict.fromkeys(line_of(gap.span) for gap in own if gap.span)), 2))
        causes.append(shortened(" ".join(message.split()), MAX_CAUSE_CHARACTERS) + (f" ({places})" if places else ""))
    return causes + [f"{len(new) - MAX_CAUSES} more (see --verbose)"] * (len(new) > MAX_CAUSES)


def _bold(text: str) -> str:
    return click.style(one_line(text), bold=True)
