"""An agent that is reached through two targets is reported once."""

from dataclasses import replace

from stacklint.snapshot import Agent, Place, Problem, Site, Snapshot


class Overlap:
    """Remembers which of the user's calls have led to an agent in the targets so far."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, int | None]] = set()
        self._served: set[object] = set()

    def novel(self, snapshot: Snapshot, *, discovered: bool) -> Snapshot | None:
        """The snapshot without what was seen before. None if a file found in a folder adds nothing."""
        unreached = tuple(site for site in snapshot.unreached if not self._was_seen(site))
        roots = tuple(root for root in snapshot.roots if not (discovered and self._repeats(root)))
        self._seen |= {_key(site) for agent in snapshot.agents for site in agent.place.sites}
        self._served |= {_fingerprint(root) for root in snapshot.roots if root.served}
        covered = snapshot.roots or snapshot.unreached
        if discovered and covered and not roots and not unreached:
            return None
        gaps = () if snapshot.failure else tuple(map(_unreached, unreached))
        return replace(snapshot, roots=roots, unreached=unreached, gaps=(*snapshot.gaps, *gaps))

    def _repeats(self, root: Agent) -> bool:
        if root.served:  # Two graphs may come from one line of one factory.
            return _fingerprint(root) in self._served
        return bool(root.place.sites) and self._was_seen(root.place.sites[-1])

    def _was_seen(self, site: Site) -> bool:
        return _key(site) in self._seen


def _fingerprint(root: Agent) -> object:
    return root.place.sites, root.system_prompt, tuple(root.tools), root.model and root.model.label


def _key(site: Site) -> tuple[str, int | None]:
    # A frame's position matches a call that spans several lines only by its end.
    return site.path, site.end_line


def _unreached(site: Site) -> Problem:
    advice = "name its factory as `FILE:NAME`, or call it from the target's `setup` setting"
    return Problem("this agent was not built, so it was not inspected", advice, Place("call", (site,)))
