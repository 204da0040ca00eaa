"""Which memory files load, and why the others do not."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal

from stacklint.snapshot.context import MemoryFile, Nearby
from stacklint.worker.describe.backends.local_files import Location, files_under, walk
from stacklint.worker.describe.context.layers import ContextLayer

MAX_READ_BYTES = 10 * 2**20
_USUAL_NAME = "AGENTS.md"


def describe_memory(loader: ContextLayer) -> Iterator[MemoryFile]:
    for position, (path, given) in enumerate(zip(loader.paths, loader.layer.sources, strict=False)):
        location = loader.files.locate(path)
        backend = loader.describe(location.backend)
        entry = MemoryFile(path, loader.place_of(position), loader.layer.name, backend, "unread", location.why_unread)
        if not isinstance(given, str) and entry.backend.virtual_mode:
            yield replace(entry, status="raises", reason=f"is a `{type(given).__name__}`, not a string")
        else:
            yield _load(loader, entry, location) if location.readable else entry


def _load(loader: ContextLayer, entry: MemoryFile, location: Location) -> MemoryFile:
    if (file := location.host_path) and _is_unbounded(file):
        return replace(entry, reason="is too large to be read here, or is no regular file")
    response = loader.files.download(entry.path)
    if response.error == "file_not_found":
        return _missing(loader, entry, location)
    if response.error == "is_directory" and file:
        inside = sorted(
            files_under(file, depth=0), key=lambda inner: (inner.name != _USUAL_NAME, inner.suffix != ".md")
        )
        suggestion = f"{entry.path.rstrip('/')}/{inside[0].name if inside else _USUAL_NAME}"
        return replace(entry, status="raises", reason="is a folder", suggestion=suggestion)
    if response.error:
        return replace(entry, status="raises", reason=f"is refused by the backend ({response.error})")
    try:
        text = response.content.decode()
    except UnicodeDecodeError:
        return replace(entry, status="raises", reason="is not saved as UTF-8")
    loader.keep(entry.path, response.content, entry.place)
    return replace(entry, status="found", reason="", characters=len(text))


def _is_unbounded(file: Path) -> bool:
    """Reading it might never end."""
    if not os.path.exists(file) or file.is_dir():  # noqa: PTH110  # `Path.exists` raises where access is denied.
        return False
    return not file.is_file() or file.stat().st_size > MAX_READ_BYTES


def _missing(loader: ContextLayer, entry: MemoryFile, location: Location) -> MemoryFile:
    if location.root:
        files, is_cut = walk(location.root)
        nearby = tuple(_nearby(loader, entry.path, location.root, location, files))
        reason = f"does not exist in {entry.backend.label}"
        return replace(entry, status="missing", reason=reason, nearby=nearby, is_search_cut=is_cut)
    on_host = loader.files.on_host(entry.path)
    if location.is_state and any(map(os.path.isfile, (on_host, on_host / _USUAL_NAME))):
        return replace(
            entry, status="missing", reason="is on the host, not in the thread's state", on_host=str(on_host)
        )
    return entry


def _nearby(loader: ContextLayer, path: str, root: Path, location: Location, files: list[Path]) -> Iterator[Nearby]:
    wanted = PurePosixPath(location.inner)
    inside = root / location.inner.lstrip("/")
    rootless = path.lstrip("/")
    elsewhere = [loader.files.on_host(path), inside, loader.files.on_host(rootless), root.parent / rootless]
    taken = {loader.files.locate(other).host_path for other in loader.paths}
    found: dict[Literal["same path", "beside", "namesake"], list[Path]] = {
        "same path": list(filter(os.path.isfile, elsewhere)),
        "beside": files_under(inside.parent, depth=0),
        "namesake": [file for file in files if file.name.casefold() == wanted.name.casefold()],
    }
    for relation, related in found.items():
        yield from (Nearby(relation, str(file), location.agent_path(file)) for file in related if file not in taken)
