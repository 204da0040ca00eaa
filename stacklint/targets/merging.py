"""From the snapshots of several processes to one, in which each agent stands once."""

import ast
import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from stacklint.inputs.stamps import MISSING
from stacklint.paths import shown
from stacklint.recording import STAGES, Capture
from stacklint.snapshot import Agent, Profiles, Site, Snapshot, Source
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.syntax.builders import builder_calls, called_name
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.wording import counted

MAX_NAMED_SITES = 5

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class CapturedSnapshot:
    capture: Capture
    snapshot: Snapshot


def merged(label: str, captures: Sequence[CapturedSnapshot], *, has_failed: bool) -> list[Snapshot]:
    """More than one only where one cannot hold it: for processes with different profiles, and for a fatal crash."""
    captures = sorted(captures, key=lambda taken: (taken.capture.order, taken.capture.process))
    crashes = [taken for taken in captures if taken.snapshot.crash] if has_failed else []
    captures = [taken for taken in captures if taken not in crashes]
    best = _best_captures(captures)
    last = {taken.capture.process: taken.snapshot.profiles for taken in captures}
    groups: dict[object, list[CapturedSnapshot]] = {}
    for taken in captures:
        registered = frozenset((each.key, each.call.sites[:1]) for each in last[taken.capture.process].registrations)
        groups.setdefault(registered, []).append(taken)
    built = {_end(site) for taken in captures for agent in taken.snapshot.agents for site in agent.place.sites[:1]}
    joined = [_join(group, best, built) for group in groups.values()]
    snapshots = [each for each in joined if each.roots or each.gaps] or [Snapshot(label)]
    snapshots += [replace(taken.snapshot, sources=_sources([taken])) for taken in crashes]
    return [
        replace(each, target=f"{label} ({number})" if number > 1 else label) for number, each in enumerate(snapshots, 1)
    ]


def with_permitted(confined: Snapshot, permitted: Snapshot) -> Snapshot:
    """A job with `--allow` started again without it, to make something up. What it had built for real stays."""
    real = [root for root in permitted.roots if root.assembled]
    stacks = {root.place.sites for root in real}
    if not real:
        return confined if not confined.is_empty or confined.versions or not permitted.failure else permitted
    if not permitted.failure and all(root.place.sites in stacks for root in confined.roots):
        return permitted
    roots = []
    for root in confined.roots:  # Under the names that a run without `--allow` gives them.
        twin = next((each for each in real if each.place.sites == root.place.sites), None)
        real = [each for each in real if each is not twin]
        roots.append(_renamed(twin, root.name) if twin else root)
    sources = permitted.sources | confined.sources
    return replace(
        confined,
        roots=tuple(_named([*roots, *real], sources)) if real else tuple(roots),
        profiles=max(confined.profiles, permitted.profiles, key=_size),
        sources=sources,
        gaps=_once((*permitted.gaps, *confined.gaps)),
        unreached=tuple(site for site in confined.unreached if site in permitted.unreached),
        placeholders=_once((*permitted.placeholders, *confined.placeholders)),
        tools_unknown=confined.tools_unknown or permitted.tools_unknown,
        unknown=permitted.unknown | confined.unknown,
        untried=confined.untried or permitted.untried,
    )


def _best_captures(captures: Sequence[CapturedSnapshot]) -> dict[str, CapturedSnapshot]:
    """For the fingerprint of each agent that is no other's subagent, the capture that knows most of it."""
    adopted = {key for taken in captures for key in taken.capture.adopted}
    best: dict[str, CapturedSnapshot] = {}
    for taken in sorted(captures, key=lambda taken: STAGES.index(taken.capture.stage)):
        for order, key in taken.capture.roots.items():
            if key not in adopted and not (key in best and _is_worse(taken, order, best[key])):
                best[key] = taken
    return best


def _is_worse(later: CapturedSnapshot, order: int, earlier: CapturedSnapshot) -> bool:
    """By the exit, a temporary folder that the agent reads may be gone, or a test's patch undone."""
    if later.capture.stage != "exit":
        return False
    read = (path for path, stamp in earlier.snapshot.inputs.items() if stamp != MISSING)
    own = replace(later.snapshot, roots=tuple(root for root in later.snapshot.roots if root.order == order), gaps=())
    return len(own.unseen) > len(earlier.snapshot.unseen) or not all(map(os.path.exists, read))


def _join(group: list[CapturedSnapshot], best: dict[str, CapturedSnapshot], built: set[object]) -> Snapshot:
    chosen = [
        (taken, root)
        for taken in group
        for root in taken.snapshot.roots
        if best.get(taken.capture.roots.get(root.order, "")) is taken
    ]
    used = [taken.snapshot for taken in group if not taken.capture.roots or any(taken is each for each, _ in chosen)]
    sources = _sources(group)
    roots = sorted((root for _, root in chosen), key=lambda root: (root.order, str(root.place.sites[:1])))
    gaps = [gap for each in used for gap in each.gaps]
    gaps += [replace(each.failure, kind="crash") for each in used if each.crash and each.failure]
    lookups = _once(lookup for taken in group for lookup in taken.snapshot.profiles.lookups)
    unbuilt = tuple(site for site in _sites(sources.values()) if _end(site) not in built)
    return replace(
        group[-1].snapshot,
        roots=tuple(_named(roots, sources)),
        profiles=replace(max((each.snapshot.profiles for each in group), key=_size), lookups=lookups),
        sources=sources,
        versions={name: version for each in used for name, version in each.versions.items()},
        failure=None,
        crash=None,
        gaps=_once(gaps),
        unreached=unbuilt,
        sites=unbuilt,
        notes=(*_once(note for each in used for note in each.notes), *_unbuilt_note(unbuilt)),
        placeholders=_once(name for each in used for name in each.placeholders),
        tools_unknown=any(each.tools_unknown for each in used),
        inputs={path: stamp for each in used for path, stamp in each.inputs.items()},
        unknown={fact: cause for each in used for fact, cause in each.unknown.items()},
    )


def _size(profiles: Profiles) -> int:
    return len(profiles.registrations)


def _sources(group: Sequence[CapturedSnapshot]) -> dict[str, Source]:
    sources = {path: source for taken in group for path, source in taken.snapshot.sources.items()}
    for path in {path for taken in group for path in taken.capture.files} - sources.keys():
        with contextlib.suppress(UnreadableSource):
            sources[path] = read_source(path)
    return sources


def _sites(sources: Iterable[Source]) -> Iterator[Site]:
    for source in sources:
        if any(name in source.text for name in CONSTRUCTORS):
            yield from (source.site_of(call) for call in builder_calls(source) if called_name(call) != "partial")


def _end(site: Site) -> object:
    return site.path, site.end


def _unbuilt_note(sites: Sequence[Site]) -> Iterator[str]:
    if sites:
        places = [f"{shown(site.path)}:{site.line}" for site in sites[:MAX_NAMED_SITES]]
        more = ", ..." if len(sites) > MAX_NAMED_SITES else ""
        yield f"it did not reach {counted(len(sites), 'call')} that would build an agent: {', '.join(places)}{more}"


def _named(roots: list[Agent], sources: dict[str, Source]) -> Iterator[Agent]:
    """The roots, named as for a file: by the given name, else the variable if there are several, else `main`."""
    seen: Counter[str] = Counter()
    for root in roots:
        name = root.name.partition("#")[0]
        if name == "main" and len(roots) > 1:
            name = _variable(root, sources) or name
        seen[name] += 1
        yield _renamed(root, name if seen[name] == 1 else f"{name}#{seen[name]}")


def _variable(root: Agent, sources: dict[str, Source]) -> str | None:
    for site in root.place.sites:
        for node in sources[site.path].nodes if site.path in sources else ():
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(end_lineno=line)) if line == site.end_line:
                    return name
    return None


def _renamed(agent: Agent, root_name: str) -> Agent:
    subagents = tuple(_renamed(subagent, root_name) for subagent in agent.subagents)
    return replace(agent, route=(root_name, *agent.route[1:]), subagents=subagents)


def _once(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))
