"""Failures, gaps and notes: what goes to stderr, whatever the command and the format."""

from collections.abc import Iterable, Iterator

import click

from stacklint.lint.results.report import Skip, TargetResult, Unseen
from stacklint.output.frames import render_footers, render_frames, title
from stacklint.output.terminal import one_line
from stacklint.wording import listed, to_json

_BRIEF = ("assumed", "not-run")
"""The kinds of gap that a large application has many of."""


def render_target_messages(targets: Iterable[TargetResult], *, verbose: bool = False, strict: bool = False) -> str:
    """`strict` is `--fail-on-partial`: each gap that fails the run is shown, with the way to accept it."""
    blocks, notes = [], []
    placeholders: set[str] = set()
    for target in targets:
        if target.failure:
            blocks.append(_problem("error", "red", target, target.failure))
        blocks += [_gap(target, gap, verbose=verbose) for gap in target.gaps if verbose or not gap.accepted]
        blocks += _skips(target, verbose=verbose, strict=strict)
        if strict and target.open_gaps and not target.failure:
            blocks.append(
                _how_to_accept(target, target.open_gaps, "not everything was seen, and `fail-on-partial` is on")
            )
        elif untried := [gap for gap in target.open_gaps if gap.kind == "untried"]:
            blocks.append(_how_to_accept(target, untried, "a route that could not be tried is no pass"))
        own = list(target.notes)
        if verbose:
            own += [f"assumed {each.message}" + (f" at {each.span}" if each.span else "") for each in target.assumed]
        elif target.assumed and all(gap.kind != "assumed" for gap in target.gaps):
            own.append(f"assumed {', '.join(each.message for each in target.assumed)}")
        if target.entry not in ("", "import") and not target.target.endswith(f":{target.entry.strip('`')}"):
            own.append(f"built by {target.entry}")
        notes += [f"{target.target}: {note}" for note in own]
        placeholders.update(target.placeholders)
    if placeholders:
        notes.append(f"placeholders stood in for {', '.join(sorted(placeholders))}")
    if notes:
        blocks.append("\n".join(f"{click.style('note', bold=True)}: {one_line(note)}" for note in notes))
    return "\n\n".join(blocks)


def _gap(target: TargetResult, gap: Unseen, *, verbose: bool) -> str:
    if gap.kind in _BRIEF and not verbose:
        where = f" ({gap.span})" if gap.span else ""
        return title("partial", "yellow", f"{target.target}: {' '.join(gap.message.split())}{where}")
    return _problem(*(("error", "red") if gap.fails_the_run else ("partial", "yellow")), target, gap)


def _skips(target: TargetResult, *, verbose: bool, strict: bool) -> Iterator[str]:
    by_gap: dict[object, list[Skip]] = {}
    for skip in target.skips:
        if verbose or (strict and not skip.cause.accepted and skip.cause not in target.gaps):
            by_gap.setdefault(skip.cause.identity, []).append(skip)
    for own in by_gap.values():
        cause = own[0].cause
        rules = ", ".join(dict.fromkeys(skip.rule for skip in own))
        agents = listed(dict.fromkeys(skip.agent for skip in own if skip.agent))
        reasons = "; ".join(dict.fromkeys(skip.cause.message for skip in own))
        message = f"{rules}{f' for {agents}' if agents else ''}: {reasons}"
        shown = Unseen(message) if cause in target.gaps else Unseen(message, cause.help, cause.span)
        yield _problem("skipped", "yellow", target, shown)


def _how_to_accept(target: TargetResult, gaps: Iterable[Unseen], message: str) -> str:
    entries = [f"    {to_json(gap.name)},  # {' '.join(gap.message.split())}" for gap in gaps]
    settings = "\n".join(["accept-gaps = [", *entries, "]"])
    return _problem("error", "red", target, Unseen(message, "accept these gaps", settings=settings))


def advice_on(problem: Unseen, target: TargetResult) -> list[str]:
    """The problem's help, and then any lines to paste into the settings."""
    if not problem.settings:
        return [problem.help]
    header = f"[tool.stacklint.target.{to_json(target.settings_key)}]"
    return [f"{problem.help}, in {target.settings_file}:", header, *problem.settings.split("\n")]


def _problem(kind: str, colour: str, target: TargetResult, problem: Unseen) -> str:
    advice, *settings = advice_on(problem, target)
    footers = [("help", advice)]
    body = render_frames(problem.span, (), footers, colour) if problem.span else render_footers(footers)
    body += map(one_line, settings)
    return "\n".join([title(kind, colour, f"{target.target}: {' '.join(problem.message.split())}"), *body])
