"""What an agent's backend holds, as far as that can be read without leaving this machine."""

import copy
import itertools
import math
import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stacklint.worker.describe.backends import stores
from stacklint.worker.describe.backends.backend import instance_of, kind_of
from stacklint.worker.library import names, releases
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.state import observed
from stacklint.worker.spy.tree import LiveAgent, builder_of

MAX_WALKED_ENTRIES = 10_000
_FOLDERS_ABOVE = 3
"""How far above the working folder a program is taken to start, where no repository marks the top."""
_NOT_THE_USERS = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__", "site-packages"})


@dataclass(frozen=True)
class Location:
    """Where a path leads, after any routes."""

    backend: Any
    prefix: str
    """The part of the path that the routes took."""
    inner: str
    readable: bool

    @property
    def root(self) -> Path | None:
        return Path(self.backend.cwd) if kind_of(self.backend) in ("disk", "shell") else None

    @property
    def is_state(self) -> bool:
        return kind_of(self.backend) == "state"

    @property
    def host_path(self) -> Path | None:
        if self.root is None:
            return None
        return self.root / (self.inner.lstrip("/") if self.backend.virtual_mode else self.inner)

    @property
    def why_unread(self) -> str:
        if self.root:
            return "is under a route that ignores its `root_dir`"
        holder = {"state": "the thread's state", "store": "the store"}.get(kind_of(self.backend))
        return f"is looked up in {holder or f'a `{type(self.backend).__name__}`'} when the agent runs"

    def agent_path(self, host_path: Path) -> str | None:
        """The name under which this backend shows a file of the host, if it does."""
        if self.root is None:
            return None
        if not self.backend.virtual_mode:
            return str(host_path)
        if not host_path.is_relative_to(self.root):
            return None
        return "/".join([self.prefix, *host_path.relative_to(self.root).parts]) or "/"


class LocalFiles:
    def __init__(self, backend: Any, agent: LiveAgent) -> None:
        self.original = instance_of(backend)
        self._agent = agent
        self.view = self._readable(self.original)
        """A backend for the library's loaders, in which whatever cannot be read here is empty."""

    def locate(self, path: str) -> Location:
        backend, inner = self.original, path
        while kind_of(backend) == "composite":
            backend, inner = names.ROUTE.of(backend)(inner)
        is_routed = inner != path
        prefix = path.removesuffix(inner).rstrip("/") if is_routed else ""
        ignores_root = is_routed and not getattr(backend, "virtual_mode", True)
        return Location(backend, prefix, inner, self._readable_leaf(backend) is not None and not ignores_root)

    def download(self, path: str) -> Any:
        return self.view.download_files([path])[0]

    def on_host(self, path: str, *, look_above: bool = False) -> Path:
        """The path as a user who thinks of the host means it: from the working folder, or else from their file.

        They may start the program from a folder above its project, as far up as the top of the repository.
        """
        folders = [self._agent.call.folder, *(Path(site.path).parent for site in self._agent.place.sites[:1])]
        climbed = [folders[0], *folders[0].parents]
        top = next((level for level, folder in enumerate(climbed) if os.path.exists(folder / ".git")), _FOLDERS_ABOVE)  # noqa: PTH110
        folders += climbed[1 : top + 1] if look_above else []
        readings = [Path(os.path.realpath(folder / os.path.expanduser(path))) for folder in folders]  # noqa: PTH111
        return next(filter(os.path.exists, readings), readings[0])

    def _readable(self, backend: Any) -> Any:
        from deepagents.backends import CompositeBackend

        if kind_of(backend) == "composite":
            routes = {prefix: self._readable(inner) for prefix, inner in backend.routes.items()}
            return CompositeBackend(self._readable(backend.default), routes)
        return self._readable_leaf(backend) or stores.scratch_backend({})

    def _readable_leaf(self, backend: Any) -> Any:
        match kind_of(backend):
            case "disk" | "shell":
                return backend
            case "state":
                return stores.scratch_backend(self._files_given())
            case "store":
                return self._store_in_memory(backend)
        return None

    def _files_given(self) -> dict[str, Any]:
        """The `files` with which the target began to run the agent."""
        builder = builder_of(self._agent.root.graph)
        states = (stop.state for stop in observed.stops if builder_of(stop.graph) is builder)
        files = next((state.get("files") for state in states if isinstance(state, dict)), None)
        return files if isinstance(files, dict) else {}

    def _store_in_memory(self, backend: Any) -> Any:
        store = (
            stores.given_store(backend)
            if stores.has_own_store(backend)
            else getattr(self._agent.root.graph, "store", None)
        )
        namespace, _ = stores.describe_namespace(backend, self._agent.place)
        if not is_a(store, "InMemoryStore") or namespace is None:
            return None
        bound = copy.copy(backend)
        releases.bind_store(bound, store, lambda _: namespace)
        return bound


def files_under(folder: Path, depth: float = math.inf) -> list[Path]:
    return walk(folder, depth)[0]


def walk(folder: Path, depth: float = math.inf) -> tuple[list[Path], bool]:
    """The nearest files first, and whether it gave up early, since the folder may be a whole disk."""
    files, pending, budget = [], deque([(folder, 0)]), MAX_WALKED_ENTRIES
    while pending and budget > 0:
        current, level = pending.popleft()
        entries = _entries(current, budget)
        budget -= len(entries)
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                files.append(Path(entry.path))
            elif level < depth and entry.name not in _NOT_THE_USERS:
                pending.append((Path(entry.path), level + 1))
    return files, budget <= 0


def _entries(folder: Path, limit: int) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(itertools.islice(entries, limit), key=lambda entry: entry.name)
    except OSError:
        return []
