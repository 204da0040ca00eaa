"""The entries of `accept-gaps` that match nothing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.lint.results.report import Report, TargetResult
from stacklint.lint.rulebook.selection import RuleSelection
from stacklint.lint.scenarios import POLICY_RULE
from stacklint.settings import Project
from stacklint.snapshot.rehearsal import NOT_REHEARSED

_OF_A_SEARCH = ("site", "not-run")
"""The kinds of gap that only a file which was found in a folder has. A file that was named has `unreached`."""
_CUT_OFF = ("no-probe", "cut-short")


def with_unmatched_entries(report: Report, project: Project, scope: Sequence[Path], own: Sequence[str]) -> Report:
    """A note for each entry that the run could have matched. `scope` is what it covered, as for ignore comments.

    `own` are the targets that take the settings of `project`.
    """
    causes = (cause for each in report.targets for cause in (*each.gaps, *(skip.cause for skip in each.skips)))
    matched = {entry for cause in causes for entry in cause.accepted_by}
    holders: dict[str, list[TargetResult]] = {}
    for target in (each for each in report.targets if each.target in own):
        for entry in (entry for entry in target.accept_entries if entry not in matched):
            holders.setdefault(entry, []).append(target)
    notes: dict[str, list[str]] = {}
    for entry, targets in holders.items():
        if all(_is_covered(entry, each, project, scope) and _was_tried(entry, each, project) for each in targets):
            notes.setdefault(targets[0].target, []).append(f"the `accept-gaps` entry `{entry}` matches no gap")
    noted = (
        replace(each, notes=tuple(dict.fromkeys((*each.notes, *notes.get(each.target, ()))))) for each in report.targets
    )
    return replace(report, targets=tuple(noted))


def _is_covered(entry: str, target: TargetResult, project: Project, scope: Sequence[Path]) -> bool:
    """The run had every target that the entry applies to."""
    folder, kind = project.folder.resolve(), entry.partition(":")[0]
    name, _, agent = target.settings_key.partition(":")
    file = (folder / name).resolve()
    if entry in project.settings.accept_gaps:
        return any(folder.is_relative_to(path) for path in scope)
    if kind in _OF_A_SEARCH:
        return any(path in file.parents for path in scope)
    if kind == "unreached":
        return file in scope
    own = project.settings.target.get(target.settings_key)
    return bool(agent and own and entry in own.accept_gaps) or any(file.is_relative_to(path) for path in scope)


def _was_tried(entry: str, target: TargetResult, project: Project) -> bool:
    """The target was loaded in each scenario, and whatever could give such a gap has run."""
    if target.failure or target.crash or any(gap.kind in _CUT_OFF for gap in target.gaps):
        return False
    keys = (target.settings_key, target.settings_key.partition(":")[0])
    tables = (project.settings, *filter(None, map(project.settings.target.get, keys)))
    if any(name not in target.scenarios for table in tables for name in table.scenario):
        return False
    selection = RuleSelection(project)
    unrun = selection.known.keys() - {rule.name for rule in selection.rules}
    unrun |= {*target.broken_rules, *(skip.rule for skip in target.skips if skip.cause in target.gaps)}
    match entry.split(":"):
        case ["untried", *_]:
            return POLICY_RULE not in unrun or (POLICY_RULE in target.skipped_rules)
        case ["unsure", rule, *_] if rule in selection.known:
            return rule not in unrun
        case [kind, *_] if kind == "unsure" or any(wildcard in kind for wildcard in "*?["):
            return not unrun
        case [kind, *_] if kind == NOT_REHEARSED:
            return target.rehearsed
    return True
