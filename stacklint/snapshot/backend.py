"""Where an agent's files live."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from stacklint.snapshot.place import Place

BackendKind = Literal["state", "store", "disk", "shell", "sandbox", "composite", "other"]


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

    def walk(self) -> Iterator["Backend"]:
        yield self
        for inner in (self.default, *self.routes.values()):
            if inner:
                yield from inner.walk()
