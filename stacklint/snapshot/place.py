"""Symbolic places in the user's source. `stacklint.lint.places` turns them into lines and columns."""

from dataclasses import dataclass, replace
from typing import Literal, Self


@dataclass(frozen=True)
class Site:
    """A position as Python reports it: lines count from 1, columns are UTF-8 bytes from 0."""

    path: str
    line: int
    end_line: int | None = None
    column: int | None = None
    end_column: int | None = None

    @property
    def end(self) -> tuple[int, int]:
        """A frame's position matches a call of several lines only by this."""
        return self.end_line or self.line, self.end_column or 0


@dataclass(frozen=True)
class PlaceStep:
    kind: Literal["argument", "item", "key", "text", "member", "parameter"]
    name: str = ""
    position: int | None = None


@dataclass(frozen=True)
class Place:
    """A call, a definition or an exact span, and the steps that lead from there to one part of it.

    Steps follow names back to their assignment, into other modules and up through the callers' arguments.
    A step that cannot be followed leaves the place where it was, so a place is always safe to narrow.
    """

    kind: Literal["call", "definition", "exact"]
    sites: tuple[Site, ...]
    """For a call: the user's frames, innermost first. Otherwise one site."""
    qualname: str = ""
    """The qualified name of a definition."""
    parameters: tuple[str, ...] = ()
    """The callee's positional parameters, with which `argument` finds an unnamed argument."""
    steps: tuple[PlaceStep, ...] = ()
    label: str = ""

    def labelled(self, label: str) -> Self:
        return replace(self, label=label)

    def argument(self, name: str, position: int | None = None) -> Self:
        """An argument of this call, or the value under a key of this dict."""
        if not self.steps and name in self.parameters:
            position = self.parameters.index(name)
        return self._then(PlaceStep("argument", name, position))

    def item(self, position: int, name: str = "") -> Self:
        """An item of this list. `name` identifies it when the list is computed."""
        return self._then(PlaceStep("item", name, position))

    def key(self, name: str) -> Self:
        """The key itself in this dict, or the keyword itself in this call."""
        return self._then(PlaceStep("key", name))

    def text(self, fragment: str) -> Self:
        """The string literal that holds `fragment`: under this place if possible, else anywhere in the project."""
        return self._then(PlaceStep("text", fragment))

    def member(self, name: str) -> Self:
        """An attribute or method of this class, also one assigned through `self`."""
        return self._then(PlaceStep("member", name))

    def parameter(self, name: str) -> Self:
        """A parameter of this function."""
        return self._then(PlaceStep("parameter", name))

    def _then(self, step: PlaceStep) -> Self:
        return replace(self, steps=(*self.steps, step))
