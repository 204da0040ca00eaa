"""The result of linting: plain data, with every place resolved."""

from dataclasses import dataclass, field
from typing import Literal

from stacklint.kit.declaring import Rule, Severity
from stacklint.lint.results.patch import Patch


@dataclass(frozen=True, order=True)
class Span:
    """Columns count characters from 1, and the end is exclusive. In a notebook, lines count from the cell's start."""

    path: str
    """The file's path from the working folder."""
    cell: int = 0
    """The notebook cell, or 0 in a file."""
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    label: str = field(default="", compare=False)
    text: str = field(default="", compare=False)
    """The whole of the first line."""

    def __str__(self) -> str:
        return f"{self.path}:{f'cell {self.cell}:' if self.cell else ''}{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    rule: str
    severity: Severity
    message: str
    help: str
    agent: str
    span: Span
    related: tuple[Span, ...] = ()
    notes: tuple[str, ...] = ()
    fix: Patch | None = None
    stops: tuple[str, ...] = ()
    """The targets whose construction crash it explains."""
    repeats: tuple[str, ...] = ()
    """The message as other targets and agents word it."""
    scenarios: tuple[str, ...] = ()
    """The scenarios in which the finding holds. Empty if it does not depend on one."""


@dataclass(frozen=True)
class Unseen:
    """Why a target failed, or a part of it that was not seen."""

    message: str
    help: str = ""
    span: Span | None = None
    name: str = ""
    """What the `accept-gaps` setting calls it."""
    accepted: bool = False
    settings: str = ""
    """Lines for the target's table of settings that would supply it."""
    accepted_by: tuple[str, ...] = field(default=(), compare=False)
    """The entries of `accept-gaps` that match it."""

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def identity(self) -> object:
        """The doubts about one hook share a name, and are one gap."""
        return self.name if self.kind == "unsure" else self

    @property
    def fails_the_run(self) -> bool:
        """A construction site whose agent was not seen, or a route that the policy could not be tried on."""
        return self.kind in ("site", "untried") and not self.accepted

    def __str__(self) -> str:
        return "; ".join(
            filter(None, (f"{self.span}: {self.message}" if self.span else self.message, self.help, self.settings))
        )


@dataclass(frozen=True)
class Skip:
    """A rule that gave no verdict on an agent."""

    rule: str
    agent: str
    cause: Unseen


@dataclass(frozen=True)
class RootResult:
    """An agent that is no other's subagent, or a graph."""

    name: str
    span: Span | None
    """Where it is built."""
    made_up: tuple[str, ...] = ()
    """What of it is made up, in words."""
    gaps: tuple[str, ...] = ()
    """The names of the gaps that are known to concern it. A gap that no root names may concern any."""
    kind: Literal["agent", "graph"] = "agent"


@dataclass(frozen=True)
class TargetResult:
    target: str
    agents: tuple[str, ...] = ()
    failure: Unseen | None = None
    gaps: tuple[Unseen, ...] = ()
    skips: tuple[Skip, ...] = ()
    entry: str = ""
    notes: tuple[str, ...] = ()
    placeholders: tuple[str, ...] = ()
    versions: dict[str, str] = field(default_factory=dict)
    crash: Unseen | None = None
    """The failure that a finding explains, and so stands in for."""
    broken_rules: tuple[str, ...] = ()
    """The rules that raised."""
    assumed: tuple[Unseen, ...] = ()
    """What was made up, and where."""
    settings_key: str = ""
    rehearsed: bool = False
    scenarios: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    """What became of each, in words."""
    settings_file: str = "pyproject.toml"
    accept_entries: tuple[str, ...] = ()
    """The entries of `accept-gaps` that apply to the target."""
    roots: tuple[RootResult, ...] = ()

    @property
    def graphs(self) -> tuple[str, ...]:
        return tuple(root.name for root in self.roots if root.kind == "graph")

    @property
    def is_side_file(self) -> bool:
        """A file in a folder that gave no agent, and only uses those that other targets build."""
        is_harmless = not (self.agents or self.graphs or self.failure or any(gap.fails_the_run for gap in self.gaps))
        return is_harmless and any(gap.kind == "not-run" for gap in self.gaps)

    @property
    def skipped_rules(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(skip.rule for skip in self.skips))

    @property
    def open_gaps(self) -> tuple[Unseen, ...]:
        """All that was unseen or made a rule hold back, unless the settings accept it. A gateway hides no code."""
        causes = dict.fromkeys((*self.gaps, *(skip.cause for skip in self.skips)))
        first: dict[object, Unseen] = {}
        for cause in (cause for cause in causes if not cause.accepted and cause.kind != "gateway"):
            first.setdefault(cause.identity, cause)
        return tuple(first.values())

    @property
    def status(self) -> Literal["ok", "partial", "failed"]:
        return "failed" if self.failure else "partial" if self.gaps else "ok"

    @property
    def reason(self) -> str | None:
        return str(self.failure) if self.failure else "\n".join(map(str, self.gaps)) or None


@dataclass(frozen=True)
class Report:
    findings: tuple[Diagnostic, ...]
    """Sorted by path and line."""
    targets: tuple[TargetResult, ...]
    fail_on: Severity = Severity.WARNING
    ignored: int = 0
    baselined: int = 0
    fixed: int = 0
    rules: tuple[Rule, ...] = field(default=(), repr=False, compare=False)
    """The rules that were selected."""
    fail_on_partial: bool = False
    seen_sites: tuple[Span, ...] = ()
    """The calls of a constructor whose agent was inspected."""
    unseen_sites: tuple[Span, ...] = ()

    def exit_code(self) -> int:
        failing = [finding for finding in self.findings if finding.severity.at_least(self.fail_on)]
        if any(target.failure or target.broken_rules for target in self.targets):
            return 2
        if any(gap.fails_the_run for target in self.targets for gap in target.gaps):
            return 2
        if self.fail_on_partial and any(target.open_gaps for target in self.targets):
            return 2
        if failing:
            return 1
        nothing_seen = not any(target.agents or target.graphs for target in self.targets)
        return 2 if nothing_seen or any(target.crash for target in self.targets) else 0
