"""Where a list of file permissions does something other than it seems to say."""

from collections.abc import Iterator
from dataclasses import replace

from stacklint.snapshot.catalogue import FILE_TOOLS
from stacklint.snapshot.safety import Dotfiles, Escape, Miss, Pattern, PatternTrial, Safety, Shadow

MAX_DOTFILES = 5


def shadows(safety: Safety) -> Iterator[Shadow]:
    for position, trial in enumerate(safety.trials):
        found = {name: shadow for name in trial.operations if (shadow := _shadow(safety, position, name))}
        # A closing rule is there for whatever is left, so it need not be reached for every operation.
        is_closing = trial.pattern.rule.restricts and trial.covers_all
        if found and not (is_closing and len(found) < len(trial.operations)):
            by, example = next(iter(found.values()))
            yield Shadow(trial.pattern, by, tuple(found), example)


def _shadow(safety: Safety, position: int, operation: str) -> tuple[Pattern, str] | None:
    """If earlier patterns take every path of this one: one of them with another mode, and a path that it takes."""
    trial, contrary = safety.trials[position], None
    for path, decider in trial.deciders[operation].items():
        if decider is None or decider == position:
            return None
        by = safety.trials[decider].pattern
        modes = {by.rule.mode, trial.pattern.rule.mode}
        if contrary is None and len(modes) > 1 and modes <= set(safety.vocabulary.modes):
            contrary = by, path
    return contrary


def misses(safety: Safety) -> Iterator[Miss]:
    for trial in safety.trials:
        reading, mode = trial.reading, trial.pattern.rule.mode
        if reading is None or mode not in safety.vocabulary.modes:
            continue
        if reading.cause == "folder" and _only_lets_it_list(safety, trial):
            continue
        if outcome := next((outcome for outcome in reading.outcomes if outcome != mode), None):
            yield Miss(trial.pattern, reading.cause, reading.text, reading.example, outcome)


def _only_lets_it_list(safety: Safety, trial: PatternTrial) -> bool:
    """Allowing a bare folder lets `ls` see the way down to what another pattern allows."""
    text = trial.pattern.text
    allowed = (other.pattern.text for other in safety.trials if other.pattern.rule.mode == "allow")
    return trial.pattern.rule.mode == "allow" and any(
        other != text and other.startswith(text.rstrip("/") + "/") for other in allowed
    )


def dotfiles(safety: Safety) -> Iterator[Dotfiles]:
    for trial in safety.trials:
        if trial.skipped_files:
            yield Dotfiles(trial.pattern, trial.skipped_files[:MAX_DOTFILES])


def escapes(safety: Safety) -> tuple[Escape, ...]:
    """Each escape once, with the first of its examples."""
    first: dict[Escape, Escape] = {}
    for escape in _escapes(safety):
        first.setdefault(replace(escape, example=""), escape)
    return tuple(first.values())


def _escapes(safety: Safety) -> Iterator[Escape]:
    # A generated gate pauses only on the paths of the agent's own `interrupt` rules.
    unasked = set(safety.file_tools) - {gate.tool for gate in safety.written_gates}
    ungated = unasked - {gate.tool for gate in safety.gates if gate.generated}
    for restriction in safety.restrictions:
        pattern = restriction.pattern
        for passage in restriction.passages:
            if restriction.of_parent:
                # A subagent that allows the very paths that its parent restricts, and no more, means to.
                if passage.outcome == "allow" and passage.is_same_file and not passage.is_allowed_within:
                    yield from _escape(Escape(pattern, "subagent", (), passage.path), passage.operation, unasked)
            elif passage.outcome == "allow":
                among = ungated if pattern.rule.mode == "interrupt" else unasked
                yield from _escape(Escape(pattern, "replacement", (), passage.path), passage.operation, among)
            else:
                yield from _escape(Escape(pattern, "ungated", (), passage.path), passage.operation, ungated)


def _escape(escape: Escape, operation: str, among: set[str]) -> Iterator[Escape]:
    if tools := tuple(tool for tool in FILE_TOOLS[operation] if tool in among):
        yield replace(escape, tools=tools)
