"""Tries each pattern of a list of file permissions with the library's matcher, and against the disk."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from stacklint.snapshot.safety import PatternTrial, Respelling
from stacklint.worker.describe.backends.mounts import Mounts
from stacklint.worker.describe.permissions import globs
from stacklint.worker.describe.permissions.policy import PermissionEntry, PermissionList, covers, examples

MAX_SKIPPED_FILES = 100
"""One is enough for a finding."""
_CONTENTLESS = (".gitkeep", ".keep", ".DS_Store")


def try_patterns(policy: PermissionList, mounts: Mounts) -> Iterator[PatternTrial]:
    positions = {id(entry): position for position, entry in enumerate(policy.entries)}
    for entry in policy.entries:
        paths = examples(entry.text)
        yield PatternTrial(
            entry.pattern,
            entry.operations,
            {
                name: {path: positions.get(id(policy.decider(name, path))) for path in paths}
                for name in entry.operations
            },
            covers(entry.text, "/**"),
            _reading(policy, entry, mounts),
            tuple(itertools.islice(_skipped_files(policy, entry, mounts), MAX_SKIPPED_FILES)),
            _may_skip_files(entry) and mounts.has_too_many_files(globs.anchor(entry.text)),
            globs.alternatives_of(entry.text) is None,
        )


def _reading(policy: PermissionList, entry: PermissionEntry, mounts: Mounts) -> Respelling | None:
    seen_as = _as_the_agent_sees(entry.text, mounts)
    text = seen_as or entry.text
    if text.endswith("/") or (not globs.is_glob(text) and mounts.is_folder(text)):
        text = text.rstrip("/").removesuffix("/**") + "/**"
    if text == entry.text or not (paths := examples(text)):
        return None
    outcomes = tuple(policy.outcome(operation, paths[0]) for operation in entry.operations)
    return Respelling("host path" if seen_as else "folder", text, paths[0], outcomes)


def _as_the_agent_sees(pattern: str, mounts: Mounts) -> str | None:
    """The virtual form of a pattern that is written as a path on the host."""
    if mounts.holder(pattern).prefix != PurePosixPath("/"):
        return None
    anchor = globs.anchor(pattern)
    on_host = Path(os.path.realpath(anchor), pattern.removeprefix(anchor).lstrip("/"))
    for mount in mounts.on_disk:
        # Under the root `/app`, a folder `/app/app` makes `/app/**` a sound virtual pattern.
        if on_host.is_relative_to(mount.base) and not mounts.is_folder(mount.base.as_posix()):
            return mount.to_agent(on_host) + ("/" if pattern.endswith("/") else "")
    return None


def _may_skip_files(entry: PermissionEntry) -> bool:
    return entry.pattern.rule.restricts and globs.is_glob(entry.text)


def _skipped_files(policy: PermissionList, entry: PermissionEntry, mounts: Mounts) -> Iterator[str]:
    for path in mounts.dotfiles_under(globs.anchor(entry.text)) if _may_skip_files(entry) else ():
        if PurePosixPath(path).name not in _CONTENTLESS and any(
            policy.decider(operation, path, with_dots=True) is entry and policy.decider(operation, path) is None
            for operation in entry.operations
        ):
            yield path
