"""What became of a target: why it failed, or which parts of it were not seen, each under a lasting name."""

import hashlib
from collections import Counter
from pathlib import PurePath

from stacklint.lint.places.locate import Locator
from stacklint.lint.results.report import Span, TargetResult, Unseen
from stacklint.lint.scenarios import merged_result, scenarios_of
from stacklint.paths import shown
from stacklint.snapshot import Place, Problem, Snapshot


class Gaps:
    """Names the gaps of one target. A name survives the moving of its line, and no two gaps share one."""

    def __init__(self, snapshot: Snapshot, locator: Locator) -> None:
        self._snapshot, self._locator = snapshot, locator
        self._located: dict[Problem, Unseen] = {}
        self._taken: Counter[str] = Counter()

    def located(self, problem: Problem) -> Unseen:
        if problem not in self._located:
            span = self._span(problem.place)
            subject = problem.subject or (PurePath(span.path).name if span else "")
            line = hashlib.sha256("".join(span.text.split()).encode(errors="replace")).hexdigest()[:6] if span else ""
            name = ":".join(filter(None, (problem.kind, subject, line)))
            self._taken[name] += 1
            name += f"#{self._taken[name]}" if self._taken[name] > 1 else ""
            is_accepted = name in self._snapshot.accepted_gaps
            self._located[problem] = Unseen(problem.message, problem.help, span, name, is_accepted, problem.settings)
        return self._located[problem]

    def result(self) -> TargetResult:
        snapshot = self._snapshot
        return TargetResult(
            snapshot.target,
            tuple(agent.name for agent in snapshot.agents),
            self.located(snapshot.failure) if snapshot.failure else None,
            tuple(map(self.located, (*snapshot.unseen, *_unparsed(snapshot)))),
            entry=snapshot.entry,
            notes=snapshot.notes,
            placeholders=snapshot.placeholders,
            versions=snapshot.versions,
            assumed=tuple(Unseen(str(each), span=self._span(each.place)) for each in snapshot.assumed),
            settings_key=snapshot.settings_key or snapshot.target,
            rehearsed=any(root.scenes for root in snapshot.roots),
            settings_file=shown(snapshot.settings_file or "pyproject.toml"),
        )

    def _span(self, place: Place | None) -> Span | None:
        return next(iter(self._locator.spans(place)), None) if place else None


def target_result(snapshot: Snapshot) -> TargetResult:
    """For the commands that do not lint."""
    runs = (snapshot, *scenarios_of(snapshot))
    return merged_result({each.scenario: Gaps(each, Locator(each.sources)).result() for each in runs})


def _unparsed(snapshot: Snapshot) -> list[Problem]:
    """The project's Python may be newer than ours."""
    written = (layer.definition for agent in snapshot.agents for layer in agent.middleware)
    sources = {site.path: snapshot.sources.get(site.path) for place in written if place for site in place.sites}
    advice = f"run stacklint on Python {snapshot.versions.get('python')}, as the project does"
    return [
        Problem(
            f"{shown(path)} cannot be parsed here, so its hooks were not read",
            advice,
            kind="unparsed",
            subject=PurePath(path).name,
        )
        for path, source in sources.items()
        if source is None or source.tree is None
    ]
