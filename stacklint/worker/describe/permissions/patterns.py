"""Where a list of file permissions does something other than it seems to say."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from stacklint.snapshot.safety import Dotfiles, Miss, Shadow
from stacklint.worker.describe.backends.mounts import Mounts
from stacklint.worker.describe.permissions import globs
from stacklint.worker.describe.permissions.policy import Entry, Policy, covers, examples, known_modes

MAX_DOTFILES = 5

_CONTENTLESS = (".gitkeep", ".keep", ".DS_Store")


def shadows(policy: Policy) -> Iterator[Shadow]:
    for entry in policy.entries:
        found = {name: shadow for name in entry.operations if (shadow := _shadow(policy, entry, name))}
        # A closing rule is there for whatever is left, so it need not be reached for every operation.
        is_closing = entry.pattern.rule.restricts and covers(entry.text, "/**")
        if found and not (is_closing and len(found) < len(entry.operations)):
            by, example = next(iter(found.values()))
            yield Shadow(entry.pattern, by.pattern, tuple(found), example)


def _shadow(policy: Policy, entry: Entry, operation: str) -> tuple[Entry, str] | None:
    """If earlier entries take every path of this one: one of them with another mode, and a path that it takes."""
    contrary = None
    for path in examples(entry.text):
        decider = policy.decider(operation, path)
        if decider is None or decider is entry:
            return None
        if contrary is None and decider.mode != entry.mode and {decider.mode, entry.mode} <= set(known_modes()):
            contrary = decider, path
    return contrary


def misses(policy: Policy, mounts: Mounts) -> Iterator[Miss]:
    for entry in policy.entries:
        if entry.mode not in known_modes():
            continue
        seen_as = _as_the_agent_sees(entry.text, mounts)
        corrected = seen_as or entry.text
        if corrected.endswith("/") or (not globs.is_glob(corrected) and mounts.is_folder(corrected)):
            if not seen_as and _only_lets_it_list(policy, entry):
                continue
            corrected = corrected.rstrip("/").removesuffix("/**") + "/**"
        if corrected == entry.text:
            continue
        for example, operation in itertools.product(examples(corrected)[:1], entry.operations):
            if (outcome := policy.outcome(operation, example)) != entry.mode:
                yield Miss(entry.pattern, "host path" if seen_as else "folder", corrected, example, outcome)
                break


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


def _only_lets_it_list(policy: Policy, entry: Entry) -> bool:
    """Allowing a bare folder lets `ls` see the way down to what another pattern allows."""
    inside = entry.text.rstrip("/") + "/"
    return entry.mode == "allow" and any(
        other.mode == "allow" and other.text != entry.text and other.text.startswith(inside) for other in policy.entries
    )


def dotfiles(policy: Policy, mounts: Mounts) -> Iterator[Dotfiles]:
    for entry in policy.restrictions():
        if globs.is_glob(entry.text):
            skipped = (path for path in mounts.dotfiles_under(globs.anchor(entry.text)) if _skips(policy, entry, path))
            if paths := tuple(itertools.islice(skipped, MAX_DOTFILES)):
                yield Dotfiles(entry.pattern, paths)


def _skips(policy: Policy, entry: Entry, path: str) -> bool:
    return PurePosixPath(path).name not in _CONTENTLESS and any(
        policy.decider(operation, path, with_dots=True) is entry and policy.decider(operation, path) is None
        for operation in entry.operations
    )
