"""Builds the selected targets, and records them as the lock would."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from msgspec import structs

from stacklint.compare.lockfile import FILE_NAME, VERSION, LockedServer, Targets
from stacklint.compare.record import record_target
from stacklint.compare.selection import TargetSelection
from stacklint.compare.volatile import Copy
from stacklint.settings import Project
from stacklint.snapshot import Agent, Snapshot
from stacklint.targets.inspection import Progress, run_targets, without_repeats
from stacklint.targets.options import LoadOptions
from stacklint.targets.tables import project_of, settings_key
from stacklint.targets.workers import Runner, Workers


@dataclass(frozen=True)
class Survey:
    snapshots: Sequence[Snapshot]
    targets: Targets
    """The targets that did not fail."""
    failed: frozenset[str]
    unsettled: frozenset[str]
    """The arguments of which a target failed."""
    settled: frozenset[str]
    """The arguments of which no target failed, so that all that they hold is known."""
    nested: dict[Path, Targets]
    """By the lock of each nested project, its targets that use MCP servers, as that lock would hold them."""
    roots: dict[tuple[str, tuple[str, ...]], Agent]
    """By target and route. One that several targets have comes under the first."""
    sources: dict[str, Snapshot]
    """What each of `targets` was recorded from."""

    def applied_to(self, locked: Targets) -> Targets:
        """The lock brought up to date. What failed, and what was not asked for, stays as it is."""
        kept = {key: entry for key, entry in locked.items() if key in self.failed or entry.found_in not in self.settled}
        return kept | self.targets

    def counterpart_in(self, locked: Targets) -> Targets:
        """The part of the lock that `targets` can be compared with: the same targets, and those that are gone."""
        remaining = self.applied_to(locked)
        own = {key: entry for key, entry in locked.items() if key in self.targets or key not in remaining}
        return {
            key: structs.replace(entry, servers=tuple(map(self._renamed, entry.servers))) for key, entry in own.items()
        }

    def _renamed(self, locked: LockedServer) -> LockedServer:
        """An earlier release gave some servers another name and key."""
        servers = (server for each in self.snapshots for run in (each, *each.scenarios) for server in run.servers)
        now = next((server for server in servers if server.first_key == locked.key), None)
        return structs.replace(locked, name=now.name, key=now.key) if now else locked


def survey(
    selection: TargetSelection,
    project: Project,
    options: LoadOptions,
    locked: Targets,
    progress: Progress | None,
    *,
    as_locked: bool = False,
    runner: Runner | None = None,
    copy: Copy | None = None,
) -> Survey:
    """With `as_locked`, a target whose entry is older is recorded in version 2, to be compared with it."""
    snapshots = []
    targets: Targets = {}
    failed: dict[str, str] = {}
    nested: dict[Path, Targets] = {}
    roots: dict[tuple[str, tuple[str, ...]], Agent] = {}
    sources = {}
    now, asked = datetime.now(), [selected.target for selected in selection.targets]
    with contextlib.nullcontext(runner) if runner else Workers() as workers:
        running, kept = itertools.tee(run_targets(asked, project, options, workers))
        settled = {snapshot.target: snapshot for snapshot in without_repeats(asked, running, progress)}
    for selected, snapshot in zip(selection.targets, kept, strict=True):
        novel = settled.get(snapshot.target)
        if novel is None and selected.key not in locked:
            continue
        if novel and snapshot.failure and not novel.failure and selected.key not in locked:
            snapshots.append(novel)  # It could not be run, and other targets hold its agents.
            continue
        snapshots.append(snapshot if snapshot.failure else novel or snapshot)
        if any(run.failure for run in (snapshot, *snapshot.scenarios)):
            failed[selected.key] = selected.found_in
            continue
        # With the agents that other targets have too: an entry must not depend on what was run beside it.
        whole = sources[selected.key] = replace(novel or snapshot, roots=snapshot.roots, graphs=snapshot.graphs)
        # A file that has only graphs is no new target to a lock that could hold none.
        formats = [locked[selected.key].format] if selected.key in locked else [each.format for each in locked.values()]
        is_older = as_locked and bool(formats) and max(formats) < VERSION
        if is_older and selected.key not in locked and not snapshot.roots:
            continue
        version = 2 if is_older and selected.key in locked else VERSION
        targets[selected.key] = record_target(whole, selected.found_in, project.folder, now, version, copy)
        roots |= {(selected.key, root.route): root for root in (novel.roots if novel else ())}
        if targets[selected.key].servers and (own := project_of(selected.target, project)) is not project:
            key = settings_key(selected.target, own)
            nested.setdefault(own.folder / FILE_NAME, {})[key] = record_target(whole, key, own.folder, now)
    unsettled = frozenset(failed.values())
    return Survey(
        snapshots,
        targets,
        frozenset(failed),
        unsettled,
        frozenset(selection.arguments) - unsettled,
        nested,
        roots,
        sources,
    )
