"""What became of a target: why it failed, or which parts of it were not seen, each under a lasting name."""

import ast
import hashlib
from collections import Counter
from collections.abc import Iterator, ValuesView
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePath

from stacklint.kit.code.hooks import user_hooks
from stacklint.lint.places.locate import Locator
from stacklint.lint.results.report import RootResult, Span, TargetResult, Unseen
from stacklint.lint.scenarios import merged_result, scenarios_of
from stacklint.paths import shown
from stacklint.snapshot import Agent, Graph, Place, Problem, Snapshot, Source
from stacklint.snapshot.request import MAX_JSON_DEPTH
from stacklint.wording import listed

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Gaps:
    """Names the gaps of one target, by the function that each is in, so that a name survives an edit of its line.

    A gap also answers to the name with a digest of its line, which users' settings hold. The policy's gaps have only
    that one: to vouch for a route is to vouch for the code as it is.
    """

    def __init__(self, snapshot: Snapshot, locator: Locator) -> None:
        self._snapshot, self._locator = snapshot, locator
        self._located: dict[Problem, Unseen] = {}
        self._by_line: Counter[str] = Counter()
        self._by_scope: Counter[str] = Counter()

    def located(self, problem: Problem) -> Unseen:
        if problem not in self._located:
            span = self._span(problem.place)
            names = self._names(problem, span)
            entries = tuple(
                entry
                for entry in self._snapshot.accepted_gaps
                if any(name == entry or fnmatchcase(name, entry) for name in names)
            )
            self._located[problem] = Unseen(
                problem.message, problem.help, span, names[0], bool(entries), problem.settings, entries
            )
        return self._located[problem]

    def _names(self, problem: Problem, span: Span | None) -> list[str]:
        """The one that is offered comes first."""
        file = PurePath(span.path).name if span else ""
        line = _digest("".join(span.text.split())) if span else ""
        by_line = _numbered(self._by_line, problem.kind, problem.subject or file, line)
        if problem.kind == "assumed" and problem.subject:
            return [_numbered(self._by_scope, problem.kind, self._assumptions()), by_line]
        if span is None or problem.kind == "untried":
            return [by_line]
        scopes = self._scopes_around(span)
        if problem.kind == "unsure" and (hook := next(filter(None, map(self._hooks.get, scopes)), None)):
            return [f"unsure:{hook}", f"unsure:{problem.subject}:{hook}", by_line]
        return [_numbered(self._by_scope, problem.kind, problem.subject, self._where(span)), by_line]

    def _assumptions(self) -> str:
        """A digest of them all. A result counts by its function, since its own name quotes the line."""
        names = set()
        for each in self._snapshot.assumed:
            span = self._span(each.place) if each.kind == "result" else None
            names.add((self._where(span), span) if span else (each.key, None))
        return _digest("\0".join(sorted(name for name, _ in names)))

    def _where(self, span: Span) -> str:
        scope = ".".join(scope.name for scope in self._scopes_around(span))
        return f"{PurePath(span.path).name}:{scope or '<module>'}"

    def _scopes_around(self, span: Span) -> list[_Definition]:
        """The classes and functions around a span, outermost first."""
        source = self._sources.get(span.path)
        if source is None:
            return []
        line = span.line + next((cell.first_line - 1 for cell in source.cells if cell.number == span.cell), 0)
        return [
            node
            for node in source.nodes
            if isinstance(node, _Definition)
            and min(each.lineno for each in (node, *node.decorator_list)) <= line <= (node.end_lineno or 0)
        ]

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {shown(path): source for path, source in self._snapshot.sources.items()}

    @cached_property
    def _hooks(self) -> dict[ast.AST, str]:
        """The file and title of the hook that a function is, or that alone calls it."""
        hooks = [hook for agent in self._snapshot.agents for hook in user_hooks(agent, self._snapshot)]
        names = {hook: f"{PurePath(hook.source.path).name}:{hook.title}" for hook in hooks}
        users: dict[ast.AST, set[str]] = {}
        for hook, name in names.items():
            for body in hook.bodies:
                users.setdefault(body.node, set()).add(name)
        helpers = {function: min(own) for function, own in users.items() if len(own) == 1}
        return helpers | {hook.function: name for hook, name in names.items()}

    def result(self) -> TargetResult:
        snapshot = self._snapshot
        return TargetResult(
            snapshot.target,
            tuple(agent.name for agent in snapshot.agents if agent.assembled or agent.kind != "node"),
            self.located(snapshot.failure) if snapshot.failure else None,
            tuple(map(self.located, (*snapshot.unseen, *_unparsed(snapshot), *_too_deep(snapshot)))),
            entry=snapshot.entry,
            notes=snapshot.notes,
            placeholders=snapshot.placeholders,
            versions=snapshot.versions,
            assumed=tuple(Unseen(str(each), span=self._span(each.place)) for each in snapshot.assumed),
            settings_key=snapshot.settings_key or snapshot.target,
            accept_entries=snapshot.accepted_gaps,
            rehearsed=any(root.scenes for root in snapshot.roots),
            settings_file=shown(snapshot.settings_file or "pyproject.toml"),
            roots=(
                *(self._root(root) for root in snapshot.roots if root.assembled or root.subagents),
                *map(self._graph, snapshot.graphs),
            ),
        )

    def _graph(self, graph: Graph) -> RootResult:
        own = [gap for gap in self._snapshot.gaps if gap.kind == "node" and gap.subject.startswith(f"{graph.name}.")]
        own += [gap for agent in graph.agents for gap in agent.gaps]
        return RootResult(
            graph.name, self._span(graph.place), (), tuple(self.located(gap).name for gap in own), "graph"
        )

    def _root(self, root: Agent) -> RootResult:
        snapshot = self._snapshot
        own = [gap for agent in root.walk() for gap in agent.gaps]
        own += [gap for gap in snapshot.gaps if gap.kind == "site" and root.is_made_up and _is_at(gap, root)]
        if made_up := _made_up(root, snapshot):
            own += [gap for gap in snapshot.gaps if gap.kind == "assumed"]
        return RootResult(root.name, self._span(root.place), made_up, tuple(self.located(gap).name for gap in own))

    def _span(self, place: Place | None) -> Span | None:
        return next(iter(self._locator.spans(place)), None) if place else None


def target_result(snapshot: Snapshot) -> TargetResult:
    """What became of a target, for the commands that do not lint."""
    runs = (snapshot, *scenarios_of(snapshot))
    return merged_result({each.scenario: Gaps(each, Locator(each.sources)).result() for each in runs})


def _is_at(gap: Problem, agent: Agent) -> bool:
    return gap.place is not None and gap.place.sites == agent.place.sites[:1]


def _made_up(root: Agent, snapshot: Snapshot) -> tuple[str, ...]:
    """Its arguments that are, and its subagents'. Else the steps that were passed over, which may concern any agent."""
    below = [each.name for each in root.walk() if not set(each.assumed) <= set(root.assumed)]
    arguments = (*root.assumed, f"part of {listed(below)}") if below else root.assumed
    return arguments or tuple(dict.fromkeys(each.subject for each in snapshot.assumed if each.kind == "result"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def _numbered(taken: Counter[str], *parts: str) -> str:
    name = ":".join(filter(None, parts))
    taken[name] += 1
    return f"{name}#{taken[name]}" if taken[name] > 1 else name


def _too_deep(snapshot: Snapshot) -> Iterator[Problem]:
    for agent in snapshot.agents:
        if request := agent.request:
            level: list[object] = [request.response_schema, *(tool.parameters for tool in request.tools)]
            for _ in range(MAX_JSON_DEPTH + 1):
                inner = (each.values() if isinstance(each, dict) else each for each in level)
                level = [item for items in inner if isinstance(items, list | ValuesView) for item in items]
            if level:
                message = f"a schema is nested more than {MAX_JSON_DEPTH} deep, and was not read to its end"
                yield Problem(message, place=agent.place, kind="too-deep")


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
