"""Which calls of a constructor a run has seen an agent come from."""

from stacklint.lint.places.spans import span_at
from stacklint.lint.results.report import Span, TargetResult
from stacklint.snapshot import Site, Snapshot


class Sites:
    def __init__(self) -> None:
        self._written: dict[tuple[str, tuple[int, int]], Span] = {}
        self._seen: set[tuple[str, tuple[int, int]]] = set()

    def add(self, snapshot: Snapshot, result: TargetResult) -> None:
        inspected = (agent for agent in snapshot.agents if agent.kind in ("deep", "plain"))
        built = [site for agent in inspected if agent.assembled or result.crash for site in agent.place.sites[:1]]
        self._seen.update(map(_key, built))
        for site in (*built, *(snapshot.sites or ())):
            if source := snapshot.sources.get(site.path):
                self._written[_key(site)] = span_at(source, site)

    def spans(self, *, seen: bool) -> tuple[Span, ...]:
        return tuple(sorted(span for key, span in self._written.items() if (key in self._seen) is seen))


def _key(site: Site) -> tuple[str, tuple[int, int]]:
    return site.path, site.end
