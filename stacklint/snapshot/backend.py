"""Where an agent's files live."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from stacklint.snapshot.place import Place

BackendKind = Literal["state", "store", "disk", "shell", "sandbox", "composite", "other"]


def plain_prefix(prefix: str) -> str:
    """The folder that a prefix stands for, as the file tools spell it."""
    parts = re.split(r"[/\\]", prefix)
    literal = next((parts[:index] for index, part in enumerate(parts) if "*" in part), parts)
    return "".join(f"/{part}" for part in literal if part not in ("", ".", "..", "~")) + "/"


@dataclass(frozen=True)
class NamespaceFault:
    kind: Literal["not-callable", "signature", "value"]
    error: str
    """What the first write raises."""
    place: Place
    label: str | None = None
    """The label that has a period, if that is the fault."""
    function: Place | None = None
    """The function that returned the value."""


@dataclass(frozen=True)
class Backend:
    kind: BackendKind
    class_name: str
    place: Place
    root: str | None = None
    """The folder of a `disk` or `shell` backend."""
    virtual_mode: bool | None = None
    default: "Backend | None" = None
    routes: dict[str, "Backend"] = field(default_factory=dict)
    garbled_routes: dict[str, str] = field(default_factory=dict)
    """By prefix: the wrong path under which `ls` lists the route's file `a.md`."""
    has_own_store: bool = False
    namespace: tuple[str, ...] | None = None
    """A store's namespace, if it is the same on every run."""
    namespace_fault: NamespaceFault | None = None

    @property
    def on_disk(self) -> bool:
        return self.kind in ("disk", "shell")

    @property
    def ignores_root(self) -> bool:
        """Whether the backend takes an absolute path as the host's, which is what a route hands it."""
        return self.virtual_mode is False and self.root != "/"

    @property
    def label(self) -> str:
        if self.on_disk:
            return f"the folder {self.root}"
        return {"state": "the thread's state", "store": "the store"}.get(self.kind, f"a `{self.class_name}`")

    def has_same_files(self, other: "Backend") -> bool:
        """Whether two backends hold the same files, as far as can be told. An unknown kind is given the benefit."""
        if "other" in (self.kind, other.kind):
            return True
        if self.on_disk and other.on_disk:
            return (self.root, self.virtual_mode) == (other.root, other.virtual_mode)
        if self.kind != other.kind or self.routes.keys() != other.routes.keys():
            return False
        pairs = [(self.default, other.default), *((inner, other.routes[key]) for key, inner in self.routes.items())]
        return all(one.has_same_files(another) for one, another in pairs if one and another)

    def is_broken_route(self, prefix: str) -> bool:
        return plain_prefix(prefix) not in (prefix, f"{prefix}/") or prefix in self.garbled_routes

    def leaves(self) -> list["Backend"]:
        """The backends that hold files, without the composites that lead to them."""
        return [backend for backend in self.walk() if backend.kind != "composite"]

    def walk(self) -> Iterator["Backend"]:
        yield self
        for inner in (self.default, *self.routes.values()):
            if inner:
                yield from inner.walk()
