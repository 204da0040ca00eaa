"""What goes to stderr, whatever the command and the format: notes, the agents, failures and the next step."""

from collections.abc import Iterator, Sequence

import click

from stacklint.lint.results.report import Skip, TargetResult, Unseen
from stacklint.output.agent_lines import agent_lines, brief_gaps, faults, line_of, weight
from stacklint.output.frames import render_footers, render_frames, title
from stacklint.output.terminal import one_line
from stacklint.wording import listed, to_json


def render_target_messages(
    targets: Sequence[TargetResult], *, is_verdict: bool = False, verbose: bool = False, strict: bool = False
) -> str:
    """In a verdict, as `check` gives one, a gap may fail the run. Under `strict`, `--fail-on-partial`, each does."""
    details = [block for target in targets for block in _details(target, verbose=verbose, strict=strict)]
    lines = [*_notes(targets, verbose=verbose), *agent_lines(targets, is_verdict=is_verdict)]
    errors = list(_errors(targets))
    step = list(_next_step(targets, is_verdict=is_verdict, has_error=bool(errors)))
    accepting = []
    for target in targets if is_verdict else ():
        if block := _how_to_accept(target, strict=strict):
            accepting.append(block)
        else:
            step += _how_to_pass_sites(target)
    blocks = [*details, lines, *errors, step] if errors else [*details, [*lines, *step]]
    return "\n\n".join("\n".join(block) for block in (*blocks, *accepting) if block)


def advice_on(problem: Unseen, target: TargetResult) -> list[str]:
    """The problem's help, and then any lines to paste into the settings."""
    if not problem.settings:
        return [problem.help]
    return [f"{problem.help}, in {target.settings_file}:", _header(target), *problem.settings.split("\n")]


def term_for(gap: Unseen) -> str:
    return "made up" if gap.kind == "assumed" else "not seen"


def _header(target: TargetResult) -> str:
    return f"[tool.stacklint.target.{to_json(target.settings_key)}]"


def _details(target: TargetResult, *, verbose: bool, strict: bool) -> Iterator[list[str]]:
    for gap in target.gaps if verbose else ():
        if gap not in faults(target):
            yield _problem(term_for(gap), "yellow", [target], gap)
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
        yield _problem("skipped", "yellow", [target], shown)


def _notes(targets: Sequence[TargetResult], *, verbose: bool) -> list[str]:
    holders: dict[str, list[str]] = {}
    for target in targets:
        for note in (*target.notes, *(_how_it_was_built(target) if verbose else ())):
            holders.setdefault(note, []).append(target.target)
    notes = [f"{', '.join(names)}: {note}" for note, names in holders.items()]
    if verbose and (placeholders := sorted({name for target in targets for name in target.placeholders})):
        notes.append(f"made up placeholders for {', '.join(placeholders)}")
    return [f"{click.style('note', bold=True)}: {one_line(note)}" for note in notes]


def _how_it_was_built(target: TargetResult) -> Iterator[str]:
    yield from (f"made up {each.message}" + (f" at {each.span}" if each.span else "") for each in target.assumed)
    if target.entry not in ("", "import") and not target.target.endswith(f":{target.entry.strip('`')}"):
        yield f"built by {target.entry}"
    yield from target.variants


def _errors(targets: Sequence[TargetResult]) -> Iterator[list[str]]:
    """Each failure in full, and once for all the targets that meet it."""
    alike: dict[object, tuple[Unseen, list[TargetResult]]] = {}
    for target in targets:
        for error in (*filter(None, [target.failure]), *faults(target)):
            key = error.message, error.span, error.help, error.settings, error.settings and target.settings_file
            alike.setdefault(key, (error, []))[1].append(target)
    return (_problem("error", "red", meeting, error) for error, meeting in alike.values())


def _next_step(targets: Sequence[TargetResult], *, is_verdict: bool, has_error: bool) -> Iterator[str]:
    """The help of the weightiest gap. Beside an error, which has its own, only if that gap fails the run too."""
    gaps = [(gap, target) for target in targets for gap in brief_gaps(target) if gap.help]
    gaps = [(gap, target) for gap, target in gaps if not has_error or (is_verdict and gap.fails_the_run)]
    if gaps:
        gap, target = min(gaps, key=lambda each: weight(each[0]))
        advice, *settings = advice_on(gap, target)
        place = f"for {line_of(gap.span)}, " if gap.span and gap.kind != "site" else ""
        yield f"{click.style('next', fg='cyan', bold=True)}: {one_line(place + advice)}"
        yield from map(one_line, settings)


def _how_to_pass_sites(target: TargetResult) -> Iterator[str]:
    """The alternative to the next step. If other gaps fail the run too, `_how_to_accept` lists them all."""
    if names := [gap.name for gap in target.gaps if gap.fails_the_run]:
        entry = f"add `accept-gaps = {to_json(names)}` to `{_header(target)}` in {target.settings_file}"
        yield f"{click.style('or', fg='cyan', bold=True)}: to pass without seeing it, {one_line(entry)}"


def _how_to_accept(target: TargetResult, *, strict: bool) -> list[str]:
    if strict and target.open_gaps and not target.failure:
        gaps, message = target.open_gaps, "not everything was seen, and `fail-on-partial` is on"
    elif any(gap.kind == "untried" for gap in target.open_gaps):
        gaps = tuple(gap for gap in target.open_gaps if gap.fails_the_run)
        message = "a route that could not be tried is no pass"
    else:
        return []
    entries = [f"    {to_json(gap.name)},  # {' '.join(gap.message.split())}" for gap in gaps]
    settings = "\n".join(["accept-gaps = [", *entries, "]"])
    return _problem("error", "red", [target], Unseen(message, "accept these gaps", settings=settings))


def _problem(kind: str, colour: str, targets: Sequence[TargetResult], problem: Unseen) -> list[str]:
    footers = [("help", advice_on(problem, targets[0])[0])]
    body = render_frames(problem.span, (), footers, colour) if problem.span else render_footers(footers)
    body += (one_line(line) for target in targets for line in advice_on(problem, target)[1:])
    names = ", ".join(dict.fromkeys(target.target for target in targets))
    return [title(kind, colour, f"{names}: {' '.join(problem.message.split())}"), *body]
