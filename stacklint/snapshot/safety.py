"""Approval gates, file permissions, and the other things that hold an agent back."""

from dataclasses import dataclass, field
from typing import Literal

from stacklint.snapshot.checkpointer import Checkpointer
from stacklint.snapshot.hooks import Override
from stacklint.snapshot.place import Place


@dataclass(frozen=True)
class Gate:
    """One entry of an `interrupt_on` mapping, as the agent's stack has it."""

    tool: str
    enabled: bool
    mapping: Place
    """The `interrupt_on` that holds it."""
    decisions: tuple[str, ...] = ()
    conditional: bool = False
    """The gate pauses only when its `when` predicate says so."""
    generated: bool = False
    """deepagents made it from a permission whose mode is `interrupt`."""
    in_middleware: bool = False
    """The user made the middleware that holds it, so no subagent inherits it."""
    keys: tuple[str, ...] = ()
    """The keys of its config."""
    per_call: bool = False
    """Each call is a pause of its own, which takes one decision and no list."""

    @property
    def place(self) -> Place:
        return self.mapping.key(self.tool)


@dataclass(frozen=True)
class Permission:
    operations: tuple[str, ...]
    paths: tuple[str, ...]
    mode: str
    place: Place
    unknown_operations: tuple[str, ...] = ()

    @property
    def restricts(self) -> bool:
        return self.mode in ("deny", "interrupt")


@dataclass(frozen=True)
class Pattern:
    """One of the paths of a permission."""

    rule: Permission
    text: str

    @property
    def place(self) -> Place:
        return self.rule.place.argument("paths", 1).item(self.rule.paths.index(self.text))


@dataclass(frozen=True)
class Respelling:
    """A pattern that names a folder or a path on the host, spelt so that it matches the files there."""

    cause: Literal["folder", "host path"]
    text: str
    example: str
    outcomes: tuple[str, ...]
    """The mode that `example` gets today, for each of the pattern's operations."""


@dataclass(frozen=True)
class PatternTrial:
    """What the library's matcher makes of one pattern among the others."""

    pattern: Pattern
    operations: tuple[str, ...]
    """The operations for which the library consults the pattern."""
    deciders: dict[str, dict[str, int | None]] = field(hash=False)
    """By operation, for example paths of the pattern: the position of the first pattern that matches."""
    covers_all: bool = False
    reading: Respelling | None = None
    skipped_files: tuple[str, ...] = ()
    """Files on disk that it would decide if wildcards took leading dots, and that nothing decides now."""
    is_search_cut: bool = False
    """There are too many files under it, so `skipped_files` may lack some."""
    is_untried: bool = False
    """The pattern's braces have too many alternatives, so it has no example paths."""


@dataclass(frozen=True)
class OpenPath:
    """A restricted path that is not refused to this agent."""

    operation: str
    path: str
    outcome: Literal["allow", "interrupt"]
    is_allowed_within: bool = False
    """The agent's own rule that allows it matches nothing outside the restriction."""
    is_same_file: bool = True
    """To this agent and to the one that was given the restriction."""


@dataclass(frozen=True)
class Restriction:
    """A pattern that the agent or its parent was given, held against the agent's own rules."""

    pattern: Pattern
    of_parent: bool
    passages: tuple[OpenPath, ...]


@dataclass(frozen=True)
class Shadow:
    """A pattern that is never reached, since an earlier one of another mode matches first."""

    pattern: Pattern
    by: Pattern
    operations: tuple[str, ...]
    example: str


@dataclass(frozen=True)
class Miss:
    """A pattern that cannot match the files that it is meant for."""

    pattern: Pattern
    cause: Literal["folder", "host path"]
    corrected: str
    example: str
    outcome: str
    """The mode that `example` gets instead."""


@dataclass(frozen=True)
class Dotfiles:
    """Files on disk that a pattern skips only because a name in their path starts with a dot."""

    pattern: Pattern
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Escape:
    """File tools of one agent that go ahead where a permission says to refuse or to ask."""

    pattern: Pattern
    cause: Literal["subagent", "replacement", "ungated"]
    """The agent has other rules than its parent; its file middleware lacks its rules; or nothing pauses the tool."""
    tools: tuple[str, ...]
    example: str


@dataclass(frozen=True)
class EnvFile:
    """The project's `.env`, where the agent's `read_file` finds it and no permission stands in the way."""

    path: str
    """As the agent sees it."""
    backend: Place
    presence: Literal["on disk", "example", "absent"]
    """`example`: a checkout has only the `.env.example` to copy it from."""


@dataclass(frozen=True)
class DeniedResults:
    """A pattern that keeps `read_file` from the folder to which large tool results are moved."""

    pattern: Pattern
    folder: str


@dataclass(frozen=True)
class HostShell:
    """A tool that runs commands on the agent's own machine."""

    tool: str
    provider: str
    place: Place
    override: Override | None = None
    """The user's own `execute`."""


@dataclass(frozen=True)
class Guard:
    """A middleware that may stand between the model and its tools."""

    middleware: str
    kind: Literal["pii", "limit", "screen", "hook"]
    tools: tuple[str, ...] = ()
    """The tools that it singles out. Empty if it treats all alike."""
    pii_type: str = ""


@dataclass(frozen=True)
class Vocabulary:
    """The words that the installed libraries accept. Empty where they are unknown."""

    decisions: tuple[str, ...] = ()
    gate_keys: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Safety:
    gates: tuple[Gate, ...] = ()
    permissions: tuple[Permission, ...] = ()
    """The rules that the agent's file tools really apply, in order."""
    shadows: tuple[Shadow, ...] = ()
    misses: tuple[Miss, ...] = ()
    dotfiles: tuple[Dotfiles, ...] = ()
    escapes: tuple[Escape, ...] = ()
    host_shells: tuple[HostShell, ...] = ()
    guards: tuple[Guard, ...] = ()
    roots_over_home: tuple[str, ...] = ()
    """The roots of its disk backends that are the home folder, or lie above it."""
    vocabulary: Vocabulary = Vocabulary()
    trials: tuple[PatternTrial, ...] = ()
    """A trial for each pattern of `permissions`, in order."""
    restrictions: tuple[Restriction, ...] = ()
    file_tools: tuple[str, ...] = ()
    """The tools that `permissions` apply to."""
    shells: tuple[HostShell, ...] = ()
    """`host_shells`, and the subclasses that may run their commands elsewhere."""
    checkpointer: Checkpointer | None = None
    """The agent's own checkpointer, from which a paused or a later run resumes."""
    env_file: EnvFile | None = None
    denied_results: DeniedResults | None = None

    def gate(self, tool: str) -> Gate | None:
        return next((gate for gate in self.gates if gate.tool == tool and gate.enabled), None)

    @property
    def written_gates(self) -> tuple[Gate, ...]:
        """The enabled gates that the user wrote."""
        return tuple(gate for gate in self.gates if gate.enabled and not gate.generated)

    def waiver(self, tool: str) -> Gate | None:
        """The entry that sets a tool to `False`."""
        return next((gate for gate in self.gates if gate.tool == tool and not gate.enabled), None)
