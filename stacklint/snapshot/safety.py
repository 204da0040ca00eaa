"""Approval gates and file permissions."""

from dataclasses import dataclass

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
    """It pauses only when its `when` predicate says so."""


@dataclass(frozen=True)
class Permission:
    operations: tuple[str, ...]
    paths: tuple[str, ...]
    mode: str
    place: Place


@dataclass(frozen=True)
class Safety:
    gates: tuple[Gate, ...] = ()
    permissions: tuple[Permission, ...] = ()
    """The rules that the agent's file tools really apply, in order."""

    def gate(self, tool: str) -> Gate | None:
        return next((gate for gate in self.gates if gate.tool == tool and gate.enabled), None)
