"""Builds the selected targets, and records them as the lock would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from stacklint.compare.lockfile import Targets
from stacklint.compare.record import record_target
from stacklint.compare.selection import Selection
from stacklint.settings import Project
from stacklint.snapshot import Snapshot
from stacklint.targets.inspection import Progress, run_targets
from stacklint.targets.options import LoadOptions
from stacklint.targets.overlap import Overlap
from stacklint.targets.workers import Workers


@dataclass(frozen=True)
class Survey:
    snapshots: Sequence[Snapshot]
    targets: Targets
    """Those that did not fail."""
    failed: frozenset[str]
    settled: frozenset[str]
    """The arguments of which no target failed, so that all that they hold is known."""

    def applied_to(self, locked: Targets) -> Targets:
        """The lock brought up to date. What failed, and what was not asked for, stays as it is."""
        kept = {key: entry for key, entry in locked.items() if key in self.failed or entry.found_in not in self.settled}
        return kept | self.targets

    def counterpart_in(self, locked: Targets) -> Targets:
        """The part of the lock that `targets` can be compared with: the same targets, and those that are gone."""
        remaining = self.applied_to(locked)
        return {key: entry for key, entry in locked.items() if key in self.targets or key not in remaining}


def survey(
    selection: Selection, project: Project, options: LoadOptions, locked: Targets, progress: Progress | None = None
) -> Survey:
    snapshots = []
    targets: Targets = {}
    failed: dict[str, str] = {}
    overlap, now = Overlap(), datetime.now()
    with Workers() as workers:
        running = run_targets([selected.target for selected in selection.targets], project, options, workers)
        for done, (selected, snapshot) in enumerate(zip(selection.targets, running, strict=True), 1):
            if progress:
                progress(done, len(selection.targets))
            novel = overlap.novel(snapshot, discovered=selected.target.discovered)
            if novel is None and selected.key not in locked:
                continue
            snapshots.append(novel or snapshot)
            if snapshot.failure:
                failed[selected.key] = selected.found_in
                continue
            # With the agents that other targets have too: an entry must not depend on what was run beside it.
            whole = replace(novel or snapshot, roots=snapshot.roots)
            targets[selected.key] = record_target(whole, selected.found_in, project.folder, now)
    return Survey(snapshots, targets, frozenset(failed), frozenset(selection.arguments) - set(failed.values()))
